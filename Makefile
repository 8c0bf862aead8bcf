PYTHON ?= python3
BIN := .venv/bin
DEMO := $(BIN)/importer --db build/demo.db
# One worker more than there are cores, since many tests wait for a server.
PARALLEL = -n $(shell expr $$(nproc 2>/dev/null || echo 2) + 1) --dist worksteal

.PHONY: demo test test-lowest lint stress bench bench-service bench-feed dbt-fixture

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[service]'
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv-peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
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
	PATH="$(abspath $(BIN)):$$PATH" scripts/demo-tenant.sh

# The tests start hundreds of processes, and under PYTHONDONTWRITEBYTECODE each would compile the source anew.
test: .venv/.dev
	$(BIN)/python -m compileall -q importer
	$(BIN)/pytest $(PARALLEL)

# Pins each dependency to its floor in pyproject.toml.
.venv-lowest/.installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	sed -nE 's/^[^#]*"([A-Za-z0-9_-]+)(\[[a-z]+\])?>=([0-9.]+).*/\1==\3/p' $< > .venv-lowest/floors.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/floors.txt --editable '.[dev]'
	touch $@

test-lowest: .venv-lowest/.installed
	.venv-lowest/bin/python -m compileall -q importer
	.venv-lowest/bin/pytest $(PARALLEL) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# -rP shows how many kills fell before the commit, and how many after.
stress: .venv/.dev
	IMPORTER_STRESS=full $(BIN)/pytest tests/stress -n auto -raP --show-capture=stdout $(ARGS)

# Each rewrites its figures in docs/benchmarks.md. Options go in ARGS: make bench ARGS="throughput --rounds 5"
bench: .venv/.dev .venv-peers/.installed
	$(BIN)/python -m benchmarks --write $(ARGS)

bench-service bench-feed: bench-%: .venv/.dev
	$(BIN)/python -m benchmarks --write $*

# dbt has its own environment, which no test needs.
.venv-dbt/.installed:
	$(PYTHON) -m venv .venv-dbt
	.venv-dbt/bin/pip install --quiet 'dbt-core~=1.11.0' dbt-duckdb
	touch $@

dbt-fixture: .venv-dbt/.installed
	.venv-dbt/bin/python scripts/build-dbt-fixture.py
