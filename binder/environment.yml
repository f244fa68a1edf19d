# conda env create -f environment.yml && conda activate pcutools && pip install --no-deps -e .
name: pcutools
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pytorch-cpu>=2.11
  - numpy>=2.0
  - scipy>=1.15
  - numba>=0.61
  - sympy>=1.13
  - pandas>=2.2
  - pyarrow>=17
  - matplotlib-base>=3.9
  - ipywidgets>=8.1.2
  - anywidget>=0.9.13
  - traitlets>=5.14
  - scikit-learn>=1.6
  - tqdm>=4.66
  - joblib>=1.4
  - threadpoolctl>=3.5
  - pooch>=1.8
  - python-calamine>=0.6
  - beautifulsoup4>=4.12
  - jupyterlab>=4.4
  - pysindy>=2.1
  - nbval>=0.11
  - anndata>=0.11
  - scanpy>=1.11
  - python-igraph>=0.11
  - networkx>=3.2
  - rdata>=1.0
