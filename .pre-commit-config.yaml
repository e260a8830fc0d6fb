# The hooks run the tools of the active environment, so they need no network and agree with `make lint`.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude --fix
        language: system
        types_or: [python, jupyter]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, jupyter, markdown]
        require_serial: true
      - id: lint-imports
        name: imports point down
        entry: lint-imports --no-cache
        language: system
        files: ^(bayescrowd/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^((bayescrowd|benchmarks|paper_repro)/.*\.py|pyproject\.toml)$
        pass_filenames: false
        stages: [pre-push]

default_install_hook_types: [pre-commit, pre-push]
default_stages: [pre-commit]
