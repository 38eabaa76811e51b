PYTHON ?= python3
VENV ?= .venv
AGENTS ?= .agents
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run demo test test-live test-browser test-install test-agents install-agents
.PHONY: lint bench docs screenshot

run: $(VENV)/.app
	@$(BIN)/mindpane $(ARGS)

demo: $(VENV)/.app
	@$(BIN)/mindpane demo

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

# A local model on one slow core can take minutes over one answer.
test-live: $(VENV)/.dev
	$(BIN)/pytest -q -m live --timeout=600 $(ARGS)

test-browser: $(VENV)/.dev $(VENV)/.browser
	$(BIN)/pytest -q -m browser $(ARGS)

test-install: $(VENV)/.dev
	$(BIN)/pytest -q -m install $(ARGS)

# The tests get a network of their own, which has nothing in it but loopback.
test-agents: $(VENV)/.dev install-agents
	unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' - \
		$(BIN)/pytest -q -m agents --agents=$(abspath $(AGENTS)) $(or $(ARGS),tests/agents)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev $(VENV)/.bench
	@status=0; for script in tests/benchmarks/bench_$(or $(ONLY),*).py; do \
		REAL=$(REAL) PYTHONPATH=tests $(BIN)/python $$script || status=1; done; exit $$status

docs: $(VENV)/.app
	$(BIN)/python scripts/command_reference.py

screenshot: $(VENV)/.app
	$(BIN)/python scripts/screenshot.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.app: pyproject.toml constraints.txt $(wildcard themes/*.json) | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

$(VENV)/.%: $(VENV)/.app
	$(INSTALL) -e '.[$*]'
	@touch $@

install-agents:
	@cmp -s tests/agents/package.json $(AGENTS)/.installed || { \
		mkdir -p $(AGENTS) && cp tests/agents/package.json $(AGENTS) && \
		npm install --prefix $(AGENTS) --no-package-lock --no-audit --no-fund && \
		cp tests/agents/package.json $(AGENTS)/.installed; }
