# The make targets of .ci/run, as far as a fresh runner has the data for them.
#
# The public data sets are downloaded. The further sets (../shared/sets) and the published estimates
# (../shared/reference) are not in the repository, so the tests that need them are skipped, and pytest lists them.
# `make test-notebooks` needs those sets throughout, and is therefore left to .ci/run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: make lint

  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: make demo
      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/data
          key: data-${{ hashFiles('bayescrowd/io/catalogue.toml') }}
      - name: Download the public data sets
        run: |
          export BAYESCROWD_DATA="$RUNNER_TEMP/data"
          echo "BAYESCROWD_DATA=$BAYESCROWD_DATA" >> "$GITHUB_ENV"
          .venv/bin/python -c 'from bayescrowd.datasets import load, names; [load(n) for n in names() + names("pairs")]'
      - name: Say what is left out
        run: echo "::notice::Not run here - the notebooks, and tests that need ../shared/sets or ../shared/reference."
      # With CI set, a test whose data are absent fails. Without it, that test is skipped and listed.
      - if: matrix.python == '3.12'
        run: env -u CI make test
      - if: matrix.python == '3.12'
        run: make test-docs
      - if: matrix.python == '3.11'
        run: env -u CI make test TESTS="-m 'both_stacks and not slow'"
      - if: matrix.python == '3.11'
        run: env -u CI make test-lowest

  docs:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: make docs
      - uses: actions/upload-artifact@v4
        with:
          name: site-${{ matrix.python }}
          path: site
