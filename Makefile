PYTHON ?= python3
BIN := .venv/bin
DEMO := $(BIN)/importer --db build/demo.db

.PHONY: demo test lint

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: .venv/.runtime
	mkdir -p build && rm -f build/demo.db*
	$(DEMO) run fixtures/glossary.json
	$(DEMO) sync warehouse fixtures/warehouse.json
	$(DEMO) show --external DWH sales.orders
	$(DEMO) sync warehouse fixtures/warehouse-next-night.json --dry-run
	$(DEMO) sync warehouse fixtures/warehouse-next-night.json
	$(DEMO) undo last
	$(DEMO) jobs

test: .venv/.dev
	$(BIN)/pytest -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
