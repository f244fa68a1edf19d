# tasks.py creates .venv and installs what each target needs. It also runs where make does not.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo lab test lint docs benchmark gpu binder

demo lab test lint docs:
	$(PYTHON) tasks.py $@

benchmark: export OMP_NUM_THREADS = 1
benchmark: .venv/.extra-test
	$(BIN)/python benchmarks/calls.py

# GPU_PYTHON names an interpreter that has the dependencies already, in place of .venv.
gpu: export PYTHONPATH := $(CURDIR)$(if $(PYTHONPATH),:$(PYTHONPATH))
gpu: $(if $(GPU_PYTHON),,.venv/.extra-test)
	$(or $(GPU_PYTHON),$(BIN)/python) benchmarks/gpu.py hardware tests fits trials

binder:
	.ci/check-binder

.venv/.extra-%: pyproject.toml
	$(PYTHON) tasks.py install $*
