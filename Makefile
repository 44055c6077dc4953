PYTHON ?= python3
VENV ?= .venv
DATA ?= $(or $(AUTOSEGDOSE_TEST_DATA),../shared/data)
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
INSTALLED := $(VENV)/installed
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
	$(BIN)/pytest -m validation -s

# Its plain U-Net needs none of the packages that it asks for, and torchvision would replace torch.
benchmark: $(INSTALLED)
	$(PIP) --no-deps dynamic-network-architectures==0.3.1
	PYTHONPATH=Testing $(BIN)/python Testing/benchmarks/contour_speed.py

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
