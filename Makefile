# Each target builds .venv first, if it needs to. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: lab test lint reference notebooks translations figures benchmarks

lab: $(READY)
	$(BIN)/ascendlab lab workbook $(LAB_OPTIONS)

test: $(READY)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile --nbval --nbval-current-env tests notebooks

lint: $(READY)-dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

reference: $(READY)
	$(BIN)/python -m tools.make_reference
	$(BIN)/python tests/public_names.py

notebooks: $(READY)
	$(BIN)/python tools/refresh_notebooks.py

translations: $(READY)
	$(BIN)/python -m tools.translations $(NAMES)

figures: $(READY)
	$(BIN)/python -m tools.make_figures

benchmarks: $(READY)
	$(BIN)/python -m benchmarks

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("ascendlab needs Python 3.11 or later: try make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
	touch $@

$(READY)-dev: $(READY) requirements-dev.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --silent --no-audit --no-fund
