PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-hatline
	@mkdir -p build
	$(BIN)/python examples/houses.py build/houses.csv
	$(BIN)/hatline fit build/houses.csv "price ~ size + age + city"

# Where there is npm, the tests also audit the explorer with axe-core.
test: .venv/has-test $(if $(shell command -v npm),node_modules/has-tools)
	$(BIN)/pytest -n 2

lint: .venv/has-test node_modules/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome check --error-on-warnings
	node_modules/.bin/tsc

# make bench ONLY="arrays frames" runs just those sections.
bench: .venv/has-test .venv/has-bench
	$(BIN)/python benchmarks/run.py $(ONLY)

.venv/has-hatline: pyproject.toml requirements/pins.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable . --constraint requirements/pins.txt
	touch $@

node_modules/has-tools: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@

.venv/has-%: requirements/%.txt .venv/has-hatline
	$(BIN)/pip install --quiet --requirement $< --constraint requirements/pins.txt
	touch $@
