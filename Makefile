PYTHON ?= python3
PORT ?= 9092
BIN := .venv/bin
UV := $(BIN)/uv
PYTEST := pytest --numprocesses auto --maxprocesses 4 --dist loadfile
QUICK := -m "not (slow or kafka or real_data or browser)"

.PHONY: install install-dev demo test test-quick test-lowest test-docker lint bench broker schemas constraints

$(UV):
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

# These two are made again whenever the dependencies change.
.venv/installed: pyproject.toml constraints.txt | $(UV)
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt --editable ".[dev]"
	touch $@

install: .venv/installed

install-dev: .venv/installed-dev

demo: install
	$(BIN)/recloop demo

test: install-dev
	$(BIN)/$(PYTEST) $(ARGS)

test-quick: install-dev
	$(BIN)/$(PYTEST) $(QUICK) $(ARGS)

# Every test, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: $(UV)
	$(UV) venv --quiet --seed --clear --python .venv .venv-lowest
	$(UV) pip compile --quiet --python .venv-lowest --resolution lowest-direct pyproject.toml > .venv-lowest/lowest.txt
	$(UV) pip install --quiet --python .venv-lowest --constraint .venv-lowest/lowest.txt --editable ".[dev]"
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/numba .venv-lowest/bin/$(PYTEST) $(ARGS)

test-docker: install-dev
	$(BIN)/pytest tests/kafka/compose_checks.py tests/kafka/test_faults.py $(ARGS)

lint: install-dev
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

# Keeps the versions that are listed already. ARGS=--upgrade takes the newest.
constraints: $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
	    --custom-compile-command "make constraints" --output-file constraints.txt pyproject.toml $(ARGS)
