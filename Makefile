PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-hatline
	@mkdir -p build
	$(BIN)/python examples/houses.py build/houses.csv
	$(BIN)/hatline fit build/houses.csv "price ~ size + age + city"

test: .venv/has-test
	$(BIN)/pytest -n 2

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench ONLY="arrays frames" runs just those sections.
bench: .venv/has-test .venv/has-bench
	$(BIN)/python benchmarks/run.py $(ONLY)

.venv/has-hatline: pyproject.toml requirements/pins.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable . --constraint requirements/pins.txt
	touch $@

.venv/has-%: requirements/%.txt .venv/has-hatline
	$(BIN)/pip install --quiet --requirement $< --constraint requirements/pins.txt
	touch $@
