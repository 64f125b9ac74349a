PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

# Some images set this. The server and the tests start many processes, and each would compile the code again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-postgres lint format

# Serve, with the data in ./data. Options go in ARGS, as in: make run ARGS="--port 8080"
run: $(INSTALLED)
	$(BIN)/stowplan serve --data-dir data $(ARGS)

install: $(INSTALLED)-dev

# A module's tests stay in one process, since they share the servers that it starts and often wait for.
test: $(INSTALLED)-dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

test-postgres: $(INSTALLED)-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --postgres $(ARGS)

lint: $(INSTALLED)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

format: $(INSTALLED)-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Stowplan needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@$(BIN)/python -m compileall -q planner
	@touch $@

$(INSTALLED)-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@$(BIN)/python -m compileall -q planner
	@touch $@ $(INSTALLED)
