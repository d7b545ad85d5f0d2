PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
SAMPLE := worker/opinionstream/sample/sample.jsonl

.PHONY: help run test install stack docs lock

help:
	@echo "make run       analyse the bundled sample, then serve its dashboard"
	@echo "make test      lint, type-check and run every test"
	@echo "make install   set up .venv"
	@echo "make stack     run Kafka, Redis and Triton on loopback"
	@echo "make docs      write docs/configuration.md and the JSON Schemas again from the code"
	@echo "make lock      pin the dependencies again after a change to pyproject.toml"

run: $(INSTALLED)
	@mkdir -p build
	$(BIN)/opinionstream analyze $(SAMPLE) > build/sample-events.jsonl
	@$(BIN)/python examples/digest.py build/sample-events.jsonl
	@if [ -t 0 ] && [ -t 1 ]; then exec $(BIN)/opinionstream dashboard $(SAMPLE); \
	else echo "To explore it: $(BIN)/opinionstream dashboard $(SAMPLE)"; fi

test:
	@.ci/packages
	@$(MAKE) --no-print-directory install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest

install: $(INSTALLED)

stack: $(INSTALLED)
	@exec $(BIN)/python -m stack

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file requirements.txt

# Compiled now, as pip does: where PYTHONDONTWRITEBYTECODE is set, every start would compile torch again.
$(INSTALLED): requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --requirements requirements.txt
	$(BIN)/uv pip install --python $(BIN)/python --no-deps --editable .
	@$(BIN)/python -m compileall -q worker training
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt uv
