"""Reads the examples that onnx ships as test cases, without running them."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterator
from pathlib import Path

from . import Record


def _operators_built(method: ast.FunctionDef) -> Iterator[str]:
    for node in ast.walk(method):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) == "make_node":
            for value in node.args[:1] + [k.value for k in node.keywords if k.arg == "op_type"]:
                if isinstance(value, ast.Constant) and isinstance(value.value, str):
                    yield value.value


def _subject(method: ast.FunctionDef, hints: list[str], by_folded: dict[str, str]) -> str | None:
    """Class and file names are only hints, since some are wrong: the nodes that are built decide."""
    hinted = [by_folded[hint.lower()] for hint in hints if hint.lower() in by_folded]
    built = [name for name in _operators_built(method) if name.lower() in by_folded]
    return next(iter([name for name in hinted if name in built] or built[-1:] or hinted), None)


def find_examples(folder: Path, domains: dict[str, str]) -> Iterator[Record]:
    by_folded = {name.lower(): name for name in domains}
    for path in sorted(folder.rglob("[!_]*.py")):
        source = path.read_text(encoding="utf-8")
        lines = source.split("\n")
        for cls in ast.parse(source).body:
            if not isinstance(cls, ast.ClassDef):
                continue
            for method in cls.body:
                if not (isinstance(method, ast.FunctionDef) and method.name.startswith("export")):
                    continue
                operator = _subject(method, [cls.name, path.stem.replace("_", "")], by_folded)
                if operator in domains:
                    # The body starts after the signature, which keeps comments above the first statement.
                    start = (method.returns and method.returns.end_lineno) or method.lineno
                    yield {
                        "operator": operator,
                        "domain": domains[operator],
                        "name": method.name[len("export_") :] or operator.lower(),
                        "code": textwrap.dedent("\n".join(lines[start : method.end_lineno])),
                    }
