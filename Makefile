PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs bench serve-cluster clean

# The demo needs only the plain install.
demo: $(VENV)/.plain
	@PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo.sh

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check . tests/services/beside
	$(BIN)/ruff format --check . tests/services/beside
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.plain
	$(BIN)/hotseat types --markdown > docs/types.md

bench: $(VENV)/.dev
	@PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python benchmarks/run_all.py $(BENCHMARKS)

serve-cluster: $(VENV)/.dev
	@PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python examples/serve_cluster.py

clean:
	rm -rf $(VENV) .demo dist

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hotseat needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml | $(BIN)/pip
	@echo "Installing hotseat into $(VENV) ..."
	@$(BIN)/pip install --quiet --quiet --disable-pip-version-check --editable .
	@$(BIN)/python -m compileall -q src
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	@echo "Installing hotseat and its test tools into $(VENV) ..."
	@$(BIN)/pip install --quiet --quiet --disable-pip-version-check --editable '.[dev]'
	@$(BIN)/python -m compileall -q src
	@touch $@ $(VENV)/.plain
