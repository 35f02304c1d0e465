# pre-commit passes a hook that only creates files, hence --exit-code. A `files` filter would skip a commit that
# only deletes, and an upgrade of onnx changes no file at all, hence always_run.
- id: opdocgen
  name: opdocgen
  description: Regenerate the operator docs, and fail if that changed anything.
  entry: opdocgen render --exit-code
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: opdocgen-check
  name: opdocgen (check)
  description: Fail if the operator docs are stale, and write nothing.
  entry: opdocgen render --check
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: opdocgen-system
  name: opdocgen (system)
  description: Regenerate the operator docs with the opdocgen, onnx and onnxruntime of your own environment.
  entry: opdocgen render --exit-code
  language: system
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: opdocgen-lint
  name: opdocgen (lint)
  description: Fail on a fault in the operator schemas.
  entry: opdocgen lint
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: opdocgen-diff
  name: opdocgen (breaking changes)
  description: Fail on a change that breaks models. The args are the two points to compare.
  entry: opdocgen diff --fail-on breaking
  args: ["git:HEAD:ops.yaml", ops.yaml]
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: opdocgen-compat
  name: opdocgen (models load)
  description: Fail on a model that the releases named with --against, or else all releases, would refuse.
  entry: opdocgen compat
  language: python
  files: (?i)\.onnx$
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
