# The opdocgen-system hook, run from this checkout: activate .venv before you commit.
repos:
  - repo: local
    hooks:
      - id: opdocgen-system
        name: opdocgen (system)
        entry: opdocgen render --exit-code
        args: [--config, docs/example/opdocgen.toml]
        language: system
        always_run: true
        pass_filenames: false
