PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNELS := $(wildcard $(addprefix skcalib/_kernels/*.,pyx pxd h))
# PyPI's PyTorch for Linux brings gigabytes of CUDA. pip takes a CPU build of this
# version instead wherever its configuration offers one.
TORCH ?= torch==2.13.0

# pip compiles nothing here, so without a cache each process would compile its imports.
unexport PYTHONDONTWRITEBYTECODE

INSTALL_demo := --editable ".[report]"
INSTALL_dev := --editable ".[report,dask,onnx,test,doc]" $(PINS)
# Intel Macs and macOS 13 have no such wheel. Their tests run without the networks.
OPTIONAL_dev := "$(TORCH)" tqdm $(PINS)
INSTALL_bench := --editable ".[formats,torch,bench]" "$(TORCH)"
# Later pyarrow, which Dask brings, needs NumPy 2.
OLDEST := joblib==1.4.2 mapie==1.4.0 numpy==1.26.4 scikit-learn==1.7.0 scipy==1.13.0 pyarrow==19.0.1

.PHONY: demo test lint doc wheel test-checked test-oldest bench clean

demo: $(VENV)/.has-demo
	$(BIN)/skcalib demo

# Two test processes already fill two cores.
test: $(VENV)/.has-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile $(PYTEST_ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

doc: $(VENV)/.has-dev
	$(BIN)/sphinx-build -q -W --keep-going -b html doc doc/_build/html

wheel:
	rm -rf dist
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(PYTHON) -m venv "$$scratch/env" && \
	"$$scratch/env/bin/pip" install --quiet --no-compile build && \
	"$$scratch/env/bin/python" -m build --quiet && \
	"$$scratch/env/bin/pip" install --quiet --no-compile dist/*.whl && \
	cd "$$scratch" && env/bin/skcalib demo

# The kernels are built in place, so the next target must build them again.
test-checked:
	rm -f $(VENV)/.has-*
	SKCALIB_BOUNDSCHECK=1 $(MAKE) test; status=$$?; rm -f $(VENV)/.has-*; exit $$status

test-oldest:
	$(MAKE) test VENV=.venv-oldest PINS="$(OLDEST)"

bench: $(VENV)/.has-bench
	$(BIN)/python -m asv_benchmarks.side_by_side

clean:
	rm -rf .venv* build dist doc/_build doc/generated doc/gallery skcalib/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile $(INSTALL_$*)
	$(if $(OPTIONAL_$*),$(BIN)/python -m pip install --quiet --no-compile $(OPTIONAL_$*) \
		|| echo "PyTorch cannot be installed here: the networks' tests are left out.")
	touch $@
