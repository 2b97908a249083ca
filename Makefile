PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m uv pip install --quiet --compile-bytecode --python $(BIN)/python
EVERYTHING := --editable ".[ja,parquet,sklearn,zh]"

.PHONY: demo test lint benchmark

demo: $(VENV)/.package
	$(BIN)/ldavi demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n logical --maxprocesses 8 $(PYTEST_ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: $(VENV)/.benchmark
	$(BIN)/python scripts/benchmark.py $(ARGS)

$(VENV)/.uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	touch $@

$(VENV)/.package: pyproject.toml $(VENV)/.uv
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.benchmark: $(VENV)/.%: pyproject.toml $(VENV)/.uv
	$(INSTALL) $(EVERYTHING) --group $*
	touch $@
