# Every target sets up what it needs in .venv. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# Pip compiles what it installs, but not an editable project.
COMPILE := $(BIN)/python -m compileall -q rag_assets
RESOLVE := $(BIN)/uv pip compile --quiet --python $(BIN)/python pyproject.toml
OLDEST := .venv/oldest
LIGHT_EXTRAS := http sftp s3 celery

.PHONY: demo test test-walkthroughs test-extras test-oldest check-dependencies lint

demo: .venv/.installed
	$(BIN)/python examples/demo.py

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n 2 -m "not walkthrough"

test-walkthroughs: .venv/.installed-dev
	$(BIN)/python -m pytest -n 2 -m walkthrough

# The tests that need heavy libraries, such as torch, and their models.
test-extras: .venv/.installed-extras
	$(BIN)/python -m pytest -n 2 tests/extras

# The tests again, with every dependency at its lower bound. TESTS=tests/unit runs only those.
test-oldest: .venv/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(RESOLVE) --resolution lowest-direct --only-binary :all: $(LIGHT_EXTRAS:%=--extra %) >$(OLDEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(OLDEST) --constraint $(OLDEST)/pins.txt --editable '.[dev]'
	$(OLDEST)/bin/python -m pytest -n 2 $(TESTS)

# Whether rag-assets, with every extra, can be installed beside the libraries that its users also have.
check-dependencies: .venv/.installed-dev
	$(RESOLVE) --extra all .ci/neighbours.txt >/dev/null

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pip comes last into a new environment, so an interrupted one is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing rag-assets into .venv. The first time takes a minute or two."
	$(INSTALL) .
	$(COMPILE)
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing rag-assets and its development tools into .venv. The first time takes a minute or two."
	$(INSTALL) '.[dev]'
	$(COMPILE)
	@touch $@ .venv/.installed

.venv/.installed-extras: .venv/.installed-dev
	@echo "Installing every extra into .venv. The first time takes a few minutes."
	$(INSTALL) '.[dev,dev-extras,all]'
	@touch $@
