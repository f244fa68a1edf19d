# Each target creates .venv and installs what it needs. A stamp file records each install.
PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo lab test test-code test-notebooks lint benchmark gpu binder

demo: .venv/.package
	$(BIN)/python examples/demo.py

# After a reload, JupyterLab shows widgets only in a notebook that it trusts.
lab: .venv/.extra-lab
	$(BIN)/jupyter trust notebooks/[0-9][0-9]_*.ipynb
	$(BIN)/jupyter lab notebooks/10_sweep_explorer.ipynb

# The tests' problems are small, and threads only get in each other's way.
test: export OMP_NUM_THREADS = 1
test: .venv/.extra-test
	$(MAKE) -j2 test-code test-notebooks

test-code:
	$(BIN)/python -m pytest tests

test-notebooks:
	$(BIN)/python -m pytest --nbval-lax --nbval-current-env --nbval-cell-timeout=300 notebooks

lint: .venv/.extra-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy pcutools

benchmark: export OMP_NUM_THREADS = 1
benchmark: .venv/.extra-test
	$(BIN)/python benchmarks/calls.py

# GPU_PYTHON names an interpreter that has the dependencies already, in place of .venv.
gpu: export PYTHONPATH := $(CURDIR)$(if $(PYTHONPATH),:$(PYTHONPATH))
gpu: $(if $(GPU_PYTHON),,.venv/.extra-test)
	$(or $(GPU_PYTHON),$(BIN)/python) benchmarks/gpu.py hardware tests fits trials

binder:
	.ci/check-binder

# torch goes first, so that the package's open range does not pull in another release.
.venv/.torch:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install "$(TORCH)"
	touch $@

.venv/.package: .venv/.torch pyproject.toml
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.extra-%: .venv/.torch pyproject.toml
	$(BIN)/python -m pip install -e ".[$*]"
	touch .venv/.package $@
