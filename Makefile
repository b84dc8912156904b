PYTHON ?= python3
PORT ?= 9092
BIN := .venv/bin

.PHONY: install demo test lint bench broker schemas test-docker

# Made again whenever the dependencies change.
.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

install: .venv/installed

demo: install
	$(BIN)/recloop demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.matrix $(ARGS)

broker:
	@exec $(PYTHON) tools/broker.py --port $(PORT)

schemas: install
	$(BIN)/python tools/event_schemas.py

test-docker: install
	$(BIN)/pytest tests/kafka/compose_checks.py tests/kafka/test_faults.py $(ARGS)
