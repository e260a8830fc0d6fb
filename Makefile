PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Two test processes are enough; numerical libraries would otherwise start a thread a core in each.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist worksteal
BENCHMARK := OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks
PAPER := OMP_NUM_THREADS=1 $(BIN)/python -m paper_repro $(if $(PRICE),--price "$(PRICE)")
READ_SAVE_LOAD := $(patsubst %,tests/test_%.py,formats encodings file_limits causes output storage datasets)

.PHONY: demo test test-lowest test-slow test-docs test-notebooks notebooks docs lint accuracy decisions speed scale paper paper-posterior paper-quick

demo: $(VENV)/installed
	$(BIN)/bayescrowd demo

test: $(VENV)/installed-dev
	$(PYTEST) $(TESTS)

# The lowest versions have wheels only for the oldest Python: make test-lowest PYTHON=python3.11
# Old libraries use what their own newer dependencies deprecate, which is no fault here.
test-lowest:
	$(MAKE) .venv-lowest/installed-lowest VENV=.venv-lowest
	$(subst $(BIN),.venv-lowest/bin,$(PYTEST)) -W ignore::DeprecationWarning $(or $(TESTS),$(READ_SAVE_LOAD))

test-slow: $(VENV)/installed-dev
	$(PYTEST) -m slow $(TESTS)

test-docs: $(VENV)/installed-dev
	$(PYTEST) -m docs $(TESTS)

test-notebooks: $(VENV)/installed-dev
	$(PYTEST) -m notebooks $(TESTS)

notebooks: $(VENV)/installed-dev
	$(BIN)/python -m tests.test_notebooks

docs: $(VENV)/installed-docs
	rm -rf site
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs --doctree-dir build/doctrees . site
	@echo "Open site/index.html in a browser."

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

accuracy: $(VENV)/installed-benchmark
	$(BENCHMARK).accuracy
	$(BENCHMARK).designs
	$(BENCHMARK).mixed_designs
	$(BENCHMARK).gold
	$(BENCHMARK).selection
	$(BENCHMARK).coverage
	$(BENCHMARK).random_gold
	$(BENCHMARK).informed
	$(BENCHMARK).judges
	$(BENCHMARK).rankings
	$(BENCHMARK).thin_links
	$(BENCHMARK).answers numbers tags rankings

decisions: $(VENV)/installed
	$(BENCHMARK).verdicts
	$(BENCHMARK).review
	$(BENCHMARK).budget

speed: $(VENV)/installed-benchmark
	$(BENCHMARK).speed
	$(BENCHMARK).answers nascar
	$(BENCHMARK).default
	$(BIN)/python -m benchmarks.reading
	$(BENCHMARK).limits
	$(BENCHMARK).kernels
	$(BENCHMARK).own_code

scale: $(VENV)/installed
	$(BENCHMARK).scale
	$(BENCHMARK).answers large
	$(BENCHMARK).classes
	$(BENCHMARK).memory

paper: $(VENV)/installed-dev
	$(PAPER)

paper-posterior: $(VENV)/installed-dev
	$(PAPER) --posterior

paper-quick: $(VENV)/installed-dev
	$(PAPER) --quick

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("bayescrowd needs Python 3.11 or newer; name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/installed

$(VENV)/installed-docs: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[docs]'
	@touch $@ $(VENV)/installed

# The package's own dependencies at their lower bounds in pyproject.toml, and the newest test tools that allow them.
$(VENV)/installed-lowest: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --resolution lowest-direct --extra dask $< > $(VENV)/lowest.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint $(VENV)/lowest.txt --editable '.[test]'
	@touch $@

$(VENV)/installed-benchmark: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[benchmark]'
	@touch $@ $(VENV)/installed
