"""The files of a new project, as `opdocgen init` writes them."""

import json
from collections.abc import Sequence
from pathlib import Path

from opdocgen.base import log, plain_yaml
from opdocgen.base.files import InputTracker
from opdocgen.lint import lint
from opdocgen.model import PACKAGES, OperatorKey, folded_key
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.notes import SIDES, Notes, with_notes
from opdocgen.output import is_own_name
from opdocgen.sources import Loader, load_notes
from opdocgen.sources.typed_schema import json_schema

CONFIG, HOOKS, OPERATORS, NOTES = "opdocgen.toml", ".pre-commit-config.yaml", "ops.yaml", "notes"
_SCHEMA = "ops.schema.json"
_TARGETS = """
[[targets]]
output = "docs/operators"

[[targets]]
format = "html"
output = "site"
"""
HOOK_ENTRY = """\
  - repo: local
    hooks:
      - id: opdocgen
        name: opdocgen
        entry: opdocgen render --exit-code --output docs/operators
        language: system
        always_run: true
        pass_filenames: false
"""
_OPERATORS = """\
domain: com.example
operators:
  - name: ScaledTanh
    summary: Applies a scaled hyperbolic tangent to each element.
    doc: Computes Y = alpha*tanh(beta*X), element by element.
    category: Activations
    attributes:
      - {name: alpha, default: 1.7159, description: Scales the result.}
      - {name: beta, default: 0.6667, description: Scales the input.}
    inputs:
      - {name: X, type: T, description: A tensor of any shape.}
    outputs:
      - {name: Y, type: T, description: A tensor of the shape of `X`.}
    type_constraints:
      - {name: T, types: [float16, float]}
"""


def _toml(key: str, value: object) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}\n"


def _stub(operator: Operator) -> str:
    """Has a key to fill in for each member that lacks a description. Empty keys leave the page as it is."""
    keys: dict[str, object] = {"summary": "", "category": ""}
    if Notes().completing(operator.latest):
        return (
            f"---\n{plain_yaml.dump(keys)}---\n<!-- Whatever you write here replaces opdocgen's own note whole. -->\n"
        )
    for kind in ("attributes", *SIDES):
        members = getattr(operator.latest, kind)
        if not all(each.description.strip() for each in members):
            keys[kind] = [{"name": each.name, "description": ""} for each in members]
    return f"---\n{plain_yaml.dump(keys)}---\n<!-- Write here, in Markdown, what the operator does. -->\n"


def _stubs(catalog: Catalog) -> dict[str, str]:
    """Where the user's own operators stand beside those of onnx and onnxruntime, only the former get one."""
    operators = [each for each in catalog.operators if each.latest.source not in PACKAGES] or catalog.operators
    stubs: dict[OperatorKey, tuple[str, str]] = {}
    for operator in operators:
        path = f"{NOTES}/{operator.domain}/{operator.name}.md"
        if is_own_name(path) and path.count("/") == 2 and "/." not in path and operator.name.lower() != "readme":
            stubs.setdefault(folded_key(operator.key), (path, _stub(operator)))
        else:
            log.warning("%r gets no note, since no file can have its name", operator.qualified_name)
    return dict(stubs.values())


def project_files(sources: Sequence[str], python: str | None) -> dict[str, str]:
    """Gives the text of each file, by its path. The sources are read first, so that a bad one leaves nothing behind."""
    config = _toml("source", [each.replace("\\", "/") for each in sources] or [OPERATORS])
    files = {HOOKS: f"repos:\n{HOOK_ENTRY}"}
    if not (sources or Path(OPERATORS).exists()):
        operators = f"# yaml-language-server: $schema={_SCHEMA}\n{_OPERATORS}"
        return {CONFIG: config + _TARGETS, **files, OPERATORS: operators, _SCHEMA: json_schema()}
    catalog = Loader().load(sources or [OPERATORS], python)
    stubs = _stubs(catalog) if sources else {}
    notes = load_notes(NOTES if stubs and Path(NOTES).is_dir() else None, catalog, InputTracker())
    config += _toml("python", python.replace("\\", "/")) if python else ""
    config += _toml("notes", NOTES) if stubs else ""
    if failing := sorted({each.rule for each in lint(with_notes(catalog, Notes(notes)), notes, ())}):
        config += "# These rules of `opdocgen lint` fail for now. Take one out to see what it finds.\n"
        config += _toml("ignore", failing)
    return {CONFIG: config + _TARGETS, **files, **stubs}
