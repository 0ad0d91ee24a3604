PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNELS := $(wildcard $(addprefix skcalib/_kernels/*.,pyx pxd h))
# PyPI's default PyTorch for Linux brings gigabytes of CUDA. pip takes a CPU build of
# this version instead wherever its configuration offers one.
TORCH ?= torch==2.13.0

.PHONY: demo test lint doc bench clean

demo: $(VENV)/.has-report
	$(BIN)/skcalib demo

test: $(VENV)/.has-test
	$(BIN)/pytest -n 2 $(PYTEST_ARGS)

lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

doc: $(VENV)/.has-doc
	$(BIN)/sphinx-build -W --keep-going -b html doc doc/_build/html

bench: $(VENV)/.has-bench
	$(BIN)/python -m asv_benchmarks.side_by_side

clean:
	rm -rf $(VENV) build dist doc/_build doc/generated doc/gallery skcalib/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp per extra, so that each target installs only what it needs.
$(VENV)/.has-%: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[report,$*]" $(if $(filter bench,$*),"$(TORCH)")
	touch $@
