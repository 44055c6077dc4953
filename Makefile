PYTHON ?= python3
VENV ?= .venv
DATA ?= $(or $(AUTOSEGDOSE_TEST_DATA),../shared/data)
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
INSTALLED := $(VENV)/installed
BENCHMARKS ?= contour files geometry dvh gamma
TORCH := torch==2.13.0

.PHONY: demo test lint validate benchmark weights

demo: $(INSTALLED)
	$(BIN)/autosegdose demo

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

validate: $(INSTALLED)
	$(PIP) --editable ".[crosscheck]"
	$(BIN)/pytest -m validation -s

# The plain U-Net needs none of the packages that it asks for, and torchvision would replace torch.
benchmark: $(INSTALLED) build/peers
	$(PIP) --no-deps dynamic-network-architectures==0.3.1
	$(PIP) --editable ".[crosscheck]" surface-distance==0.1
	for name in $(BENCHMARKS); do \
	  PYTHONPATH=Testing $(BIN)/python Testing/benchmarks/$${name}_speed.py || exit; done

build/peers:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet rt-utils==1.2.7 dicompyler-core==0.5.6 pydicom==2.4.5 scikit-image

weights: $(INSTALLED)
	$(BIN)/python Resources/training/rebuild_starter.py "$(DATA)/train"

# On Linux the default torch brings gigabytes of CUDA, which only a GPU can use.
$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	if [ "$$(uname)" != Linux ] || nvidia-smi >/dev/null 2>&1; then $(PIP) "torch>=2.2"; \
	else $(PIP) $(TORCH)+cpu 2>/dev/null || \
	  $(PIP) $(TORCH) --index-url https://download.pytorch.org/whl/cpu; fi
	$(PIP) --editable ".[dev]"
	touch $@
