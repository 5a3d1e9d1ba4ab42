PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install quickstart test test-real lint

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

quickstart: install
	$(BIN)/unskew quickstart

test: install
	$(BIN)/pytest

# Downloads SigLIP. Tests that need real data look in UNSKEW_DATA, and are skipped without it.
test-real: install
	$(BIN)/pytest -m real

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
