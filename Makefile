# Each target sets up what it needs. PYTHON is 3.15 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := -m pytest --numprocesses 2 --dist loadscope
QUICK := -m "not hadoop and not slow"

.PHONY: demo test quick lint system-packages benchmarks studies clean
.NOTPARALLEL:

demo: $(VENV)/.all
	mkdir -p demo
	$(BIN)/kavosh generate baskets --baskets 200000 --items 500 --patterns 60 -o demo/baskets.csv
	$(BIN)/kavosh rules demo/baskets.csv --min-support 0.5% --min-confidence 0.6 --prune -o demo/rules.csv
	@head -n 11 demo/rules.csv

test: system-packages lint $(VENV)/.full
	$(BIN)/python $(PYTEST)

# For daily work: everything but Hadoop and the slow tests.
quick: system-packages lint
	$(BIN)/python $(PYTEST) $(QUICK)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

system-packages:
	$(PYTHON) tests/support/system_packages.py

benchmarks: $(VENV)/.benchmarks
	$(BIN)/python -m benchmarks

studies: $(VENV)/.benchmarks
	$(BIN)/python -m benchmarks studies.tpcds studies.vas studies.largest

clean:
	rm -rf $(VENV) build demo

$(BIN)/pip:
	$(PYTHON) tests/support/system_packages.py venv
	$(PYTHON) -m venv $(VENV)

# A marker for each extra that has been installed.
$(VENV)/.%: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
