# Needs only Python 3.11+ and make. Everything is installed into .venv/ and .tools/.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests start many processes, and each would compile all that it imports anew.
unexport PYTHONDONTWRITEBYTECODE

UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
FETCHED_UV := $(filter .tools/%,$(UV))
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraints requirements.lock \
	--editable . --requirements pyproject.toml

.PHONY: demo install test test-slow lint chaos matrix lowest langgraph-server ai-sdk bench wheel \
	lock schema

demo: $(VENV)/.demo
	$(BIN)/eventstore demo

install: $(VENV)/.dev

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow" $(ARGS)

# The sweeps and the long runs.
test-slow: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m slow $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: $(VENV)/.dev
	$(BIN)/python -m tests.chaos $(ARGS)

# PostgreSQL 14 and 18 with Python 3.11 and 3.13; it fetches those that are missing with micromamba.
matrix: $(VENV)/.dev
	$(BIN)/python -m tests.deployment.matrix $(ARGS)

# What needs no framework or SDK, on the lowest version of each dependency in pyproject.toml.
LOWEST ?= .tools/lowest
LOWEST_TESTS ?= tests/core tests/audit --ignore tests/audit/test_erasure_by_kind.py \
	tests/consumers/test_search.py tests/consumers/test_subscriptions.py \
	tests/migrations/test_migrations.py tests/assembly/test_signals.py tests/cli/test_terminal.py \
	tests/cli/test_transfer.py tests/deployment/test_addresses.py tests/deployment/test_engines.py
lowest: | $(FETCHED_UV)
	$(UV) venv --quiet --clear $(LOWEST)
	$(UV) pip compile --quiet pyproject.toml --resolution lowest-direct --no-deps \
		--python $(LOWEST) --output-file $(LOWEST)/floors.txt
	$(UV) pip install --quiet --python $(LOWEST) --constraints $(LOWEST)/floors.txt \
		--editable ".[embedded]" --group test
	$(LOWEST)/bin/pytest $(LOWEST_TESTS) $(ARGS)

# The recipe for `langgraph.json`. LangGraph's server needs other versions than the lock file has.
LANGGRAPH_VENV ?= .tools/langgraph
langgraph-server: $(VENV)/.dev
	$(UV) venv --quiet --clear --python $(BIN)/python $(LANGGRAPH_VENV)
	$(UV) pip install --quiet --python $(LANGGRAPH_VENV) --editable ".[langgraph]" \
		"langgraph-cli[inmem]==0.4.40" langgraph-api==0.16.7
	LANGGRAPH_PROGRAM=$(abspath $(LANGGRAPH_VENV))/bin/langgraph \
		$(BIN)/pytest -m slow tests/adapters/langgraph_saver/test_server.py $(ARGS)

# Two replicas of the support agent, against the AI SDK's real client. It needs Node 22 on PATH.
ai-sdk: $(VENV)/.dev
	cd tests/examples/ai_sdk && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	NEEDS_NODE=1 $(BIN)/pytest -m slow tests/examples/test_ai_sdk.py $(ARGS)

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

# Rewrites migrations/schema.sql from the migrations.
schema: $(VENV)/.dev
	$(BIN)/python -m tests.migrations

wheel: | $(FETCHED_UV)
	$(UV) build $(ARGS)

# Keeps the present pins where it can; `make lock ARGS=--upgrade` moves them.
lock: | $(FETCHED_UV)
	$(UV) pip compile --quiet pyproject.toml --universal --python-version 3.11 --all-extras \
		--group dev --group bench --no-annotate --custom-compile-command "make lock" \
		--output-file requirements.lock $(ARGS)

$(VENV)/.demo: NEEDS := --extra embedded --extra ui
$(VENV)/.dev: NEEDS := --all-extras --group dev
$(VENV)/.bench: NEEDS := --all-extras --group dev --group bench
$(VENV)/.demo $(VENV)/.dev $(VENV)/.bench: pyproject.toml requirements.lock | $(BIN)/python $(FETCHED_UV)
	$(INSTALL) $(NEEDS)
	@touch $@

$(BIN)/python: | $(FETCHED_UV)
	$(UV) venv --quiet --allow-existing $(VENV)

# A Python may have pip, ensurepip, or both: Debian packages each apart from the interpreter.
.tools/bin/uv:
	@if $(PYTHON) -m pip --version >/dev/null 2>&1; then python="$(PYTHON)"; \
	elif $(PYTHON) -m venv .tools/pip >/dev/null 2>&1; then python=.tools/pip/bin/python; \
	else echo "$(PYTHON) has neither pip nor ensurepip. Install uv or pip" \
		"(Debian, Ubuntu: apt install python3-pip)." >&2; exit 1; fi; \
	echo "Fetching uv into .tools/"; \
	"$$python" -m pip install --quiet --upgrade --target .tools "uv>=0.8"
