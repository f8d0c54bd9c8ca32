PYTHON ?= python3
BIN := .venv/bin
DEMO := cd sample_runs && PERFDB_DB=../.venv-demo/demo.db ../.venv-demo/bin/perfdb

.PHONY: demo test lint docs picture

demo: .venv-demo/installed
	rm -f .venv-demo/demo.db*
	$(DEMO) ingest logs
	$(DEMO) compare --commit 4c09e7f..9d64e2b
	@if [ -t 0 ] && [ -t 1 ]; then $(DEMO) tui; fi

# The tests start many processes, and under PYTHONDONTWRITEBYTECODE each would compile the source again.
test: .venv/installed
	$(BIN)/python -m compileall -q --invalidation-mode checked-hash perfdb ingest tui
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python tests/test_command_reference.py
	$(BIN)/python tests/test_format_table.py

picture: .venv/installed
	$(BIN)/python benchmarks/dashboard_picture.py docs/dashboard.svg
	$(BIN)/python benchmarks/report_picture.py docs/report.png

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

.venv/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@
