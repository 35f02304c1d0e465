"""Reads the examples that onnx ships as test cases, without running them."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import Record

_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_BUILT = re.compile(r"make_node\(\s*(?:op_type=)?[\"'](\w+)[\"']")
# onnx's own function of this name files a case away for its test runner, and fails if it is called twice.
_EXPECT = """\
def expect(node, inputs, outputs, name, opset_imports=None, **options):
    # Each example ends by stating the outputs for some inputs. This runs its node on them.
    from onnx import TensorProto, defs, helper, numpy_helper
    from onnx.reference import ReferenceEvaluator

    arrays = [numpy_helper.to_array(each) if isinstance(each, TensorProto) else each for each in inputs]
    feeds = dict(zip(filter(None, node.input), arrays))
    values = [[helper.make_empty_tensor_value_info(each) for each in side if each] for side in (feeds, node.output)]
    version = defs.get_schema(node.op_type, node.domain).since_version
    opsets = opset_imports or [helper.make_opsetid(node.domain, version)]
    model = helper.make_model(helper.make_graph([node], name, *values), opset_imports=opsets)
    try:
        print(f"{name}: {node.op_type} gives", *ReferenceEvaluator(model).run(None, feeds), sep="\\n")
    except (ImportError, RuntimeError) as error:
        print(f"{name}: onnx cannot run it ({error}), and states", *outputs, sep="\\n")"""


@dataclass(frozen=True)
class _Definition:
    """An import, or a statement at the top of a file that gives a name its value."""

    code: str
    is_import: bool


def _definitions(statements: list[ast.stmt], lines: list[str]) -> dict[str, _Definition]:
    """Finds what gives each name at the top of a file its value."""
    found: dict[str, _Definition] = {}
    for statement in statements:
        if isinstance(statement, ast.If):  # the imports for type checkers
            found |= _definitions(statement.body, lines)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            opening = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
            if opening == "from __future__ ":
                continue
            for alias in statement.names:
                found[alias.asname or alias.name] = _Definition(f"{opening}import {ast.unparse(alias)}", True)
        else:
            first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
            definition = _Definition("\n".join(lines[first - 1 : statement.end_lineno]), False)
            if isinstance(statement, ast.Assign | ast.AnnAssign):
                found |= dict.fromkeys(_NAME.findall(re.split("[=:]", definition.code)[0]), definition)
            elif isinstance(statement, ast.FunctionDef | ast.ClassDef) and not _examples_in(statement):
                found[statement.name] = definition
    return {**found, "expect": _Definition(_EXPECT, False)}


def _needed(code: str, definitions: dict[str, _Definition]) -> list[_Definition]:
    """Gives what the code uses, and what that uses in turn, in the order of the file."""
    names: set[str] = set()
    unread = [code]
    while unread:
        for name in set(_NAME.findall(unread.pop())) & definitions.keys() - names:
            names.add(name)
            if not definitions[name].is_import:
                unread.append(definitions[name].code)
    return [each for name, each in definitions.items() if name in names or name.partition(".")[0] in names]


def _setup(needed: list[_Definition]) -> str:
    distinct = list(dict.fromkeys(needed))
    imports = sorted((each.code for each in distinct if each.is_import), key=lambda line: line.startswith("from "))
    helpers = [each.code for each in distinct if not each.is_import]
    if any(") -> " in helper for helper in helpers):  # an annotation may name what only a type checker knows
        imports.insert(0, "from __future__ import annotations")
    return "\n\n\n".join(filter(None, ["\n".join(imports), *helpers]))


def _examples_in(statement: ast.stmt) -> list[ast.FunctionDef]:
    members = statement.body if isinstance(statement, ast.ClassDef) else []
    return [each for each in members if isinstance(each, ast.FunctionDef) and each.name.startswith("export")]


def _subject(code: str, hints: list[str], by_folded: dict[str, str]) -> str | None:
    """Finds the operator that an example is of. Some class and file names are wrong, so its nodes decide."""
    hinted = [by_folded[hint.lower()] for hint in hints if hint.lower() in by_folded]
    built: list[str] = [name for name in _BUILT.findall(code) if name.lower() in by_folded]
    for name in hinted:
        if name in built:
            return name
    if built:
        return built[-1]
    return hinted[0] if hinted else None


def _file_examples(path: Path, domains: dict[str, str]) -> Iterator[tuple[Record, list[_Definition]]]:
    by_folded = {name.lower(): name for name in domains}
    source = path.read_text(encoding="utf-8")
    lines, statements = source.split("\n"), ast.parse(source).body
    definitions = _definitions(statements, lines)
    for statement in statements:
        for method in _examples_in(statement):
            # The body starts after the signature, which keeps comments above the first statement.
            start = (method.returns and method.returns.end_lineno) or method.lineno
            code = textwrap.dedent("\n".join(lines[start : method.end_lineno]))
            operator = _subject(code, [getattr(statement, "name", ""), path.stem.replace("_", "")], by_folded)
            if operator in domains:
                name = method.name[len("export_") :] or operator.lower()
                record = {"operator": operator, "domain": domains[operator], "name": name, "code": code}
                yield record, _needed(code, definitions)


def find_examples(folder: Path, domains: dict[str, str]) -> list[Record]:
    """Gives the examples in a folder. Each operator's first one gets the imports and helpers of them all."""
    records: list[Record] = []
    needs: dict[str, list[_Definition]] = {}
    for path in sorted(folder.rglob("[!_]*.py")):
        for record, needed in _file_examples(path, domains):
            records.append(record)
            needs.setdefault(record["operator"], []).extend(needed)
    for record in sorted(records, key=lambda record: record["name"]):
        record["setup"] = _setup(needs.pop(record["operator"], []))
    return records
