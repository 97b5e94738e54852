# Each target sets up what it needs. PYTHON may be any of 3.11 to 3.13.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick lint benchmarks studies clean

demo: $(VENV)/.all
	mkdir -p demo
	$(BIN)/kavosh generate baskets --baskets 200000 --items 500 --patterns 60 -o demo/baskets.csv
	$(BIN)/kavosh rules demo/baskets.csv --min-support 0.5% --min-confidence 0.6 --prune -o demo/rules.csv
	@head -n 11 demo/rules.csv

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadscope

# For daily work: everything but Hadoop and the tests that install or compile afresh.
quick: lint
	$(BIN)/pytest -m "not hadoop and not slow"

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.benchmarks
	$(BIN)/python -m benchmarks

studies: $(VENV)/.benchmarks
	$(BIN)/python -m benchmarks studies.tpcds studies.vas

clean:
	rm -rf $(VENV) build demo

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# A marker for each extra that has been installed.
$(VENV)/.%: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
