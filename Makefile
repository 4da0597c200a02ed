# Each target installs what it needs into .venv. See docs/install.md.
PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

# Any Python from 3.10 can create .venv: it finds or downloads PYTHON_VERSION. The candidates run outside the clone,
# where .python-version cannot make a version manager's shim fail.
PYTHON ?= $(shell cd / && for name in python$(PYTHON_VERSION) python3 python python3.15; do \
	$$name -c 'import sys; assert sys.version_info >= (3, 10); print(sys.executable)' 2>/dev/null && break; done)

.PHONY: serve test lint schemas wheel stan pins venv install install-dev

serve: install
	exec $(BIN)/goldless serve $(ARGS)

test: install-dev
	path="$$($(BIN)/python -m toolchain.servers)" && PATH="$(CURDIR)/$(BIN):$$path" $(BIN)/pytest --numprocesses 2 $(ARGS)

lint: install-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: install
	$(BIN)/python -m goldless.api.export schemas

wheel: install
	$(PIP) wheel --no-deps --no-build-isolation --wheel-dir dist .

stan: install

# Keeps the versions that still satisfy pyproject.toml; ARGS=--upgrade upgrades them all.
pins: venv
	$(PIP) install --quiet --only-binary :all: uv
	$(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) --only-binary :all: --all-extras \
		--group dev --no-annotate --custom-compile-command "make pins" --output-file constraints.txt $(ARGS) pyproject.toml

install: venv
	@$(BIN)/python -m toolchain.install

install-dev: venv
	@$(BIN)/python -m toolchain.install --dev

venv:
	@"$(or $(PYTHON),$(error Python 3.10 or later is not on PATH. Install it, or pass PYTHON=/path/to/python))" \
		-m toolchain.interpreter
