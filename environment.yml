# conda env create -f environment.yml && conda activate pcutools && pip install ".[lab,cells]"
name: pcutools
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pytorch-cpu>=2.10
