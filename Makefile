# Any python3 installs uv. uv then finds or downloads the interpreter that .python-version names.
PYTHON ?= python3
VENV ?= .venv
UV_HOME ?= .uv
UV := $(UV_HOME)/bin/uv
BIN := $(VENV)/bin

.PHONY: demo test lint studio

demo: $(VENV)/has-base
	$(BIN)/parsingdst track examples/demo.jsonl --schema examples/demo.yaml

test: $(VENV)/has-dev
	$(BIN)/pytest

lint: $(VENV)/has-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

studio: $(VENV)/has-studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true LANGSMITH_TRACING=false $(BIN)/langgraph dev

$(UV):
	$(PYTHON) -m venv $(UV_HOME)
	$(UV_HOME)/bin/python -m pip install --quiet uv

# --clear replaces an environment that was made with another interpreter.
$(VENV)/has-python: .python-version | $(UV)
	$(UV) venv --quiet --clear $(VENV)
	@touch $@

# One stamp for each extra, so that the demo installs no more than it needs.
.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: pyproject.toml $(VENV)/has-python
	$(UV) pip install --quiet --python $(VENV) --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
