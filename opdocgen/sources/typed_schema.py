"""The JSON Schema of a typed file, with which an editor completes it. It follows from the records that are read."""

import json
from typing import Any

import msgspec

from opdocgen.base.conversion import keys_to_type
from opdocgen.model import TypeConstraint
from opdocgen.model.release import Example
from opdocgen.sources.typed import Document, Row, TypedAttribute, TypedOperator, TypedParameter

_TEXT: dict[str, Any] = {"type": "string"}


def _ref(name: str) -> dict[str, Any]:
    return {"$ref": f"#/$defs/{name}"}


def _loosened(node: Any) -> Any:
    """Lets a lone item stand for a list."""
    if isinstance(node, list):
        return list(map(_loosened, node))
    if not isinstance(node, dict):
        return node
    node = {key: _loosened(value) for key, value in node.items()}
    return {"anyOf": [node, node["items"]]} if node.get("type") == "array" else node


def json_schema() -> str:
    _, records = msgspec.json.schema_components([Document, TypedOperator, Row], ref_template="#/$defs/{name}")
    keys = {name: record.get("properties", {}) for name, record in records.items()}
    for cls in (Document, TypedOperator, TypedAttribute, TypedParameter, TypeConstraint, Row, Example):
        record = records[cls.__name__]
        record["properties"] = keys[cls.__name__] = {name: keys[cls.__name__][name] for name in keys_to_type(cls)}
        record["additionalProperties"] = False
    keys["TypedOperator"]["examples"] = {"type": "array", "items": {"anyOf": [_TEXT, _ref("Example")]}}
    keys["TypedAttribute"]["default"]["anyOf"].append({"type": "boolean"})
    keys["Document"]["operators"]["items"] = _ref("TypedOperator")
    keys["Row"]["types"] = {"anyOf": [keys["Row"]["types"], {"type": "array", "items": _TEXT}]}
    keys["Row"]["opsets"] = {"type": "array", "items": {"type": ["string", "integer"]}}
    keys["Document"]["kernels"]["items"] = _ref("Row")
    for name, required in {"Document": [], "Row": ["operator"], "Example": ["code"]}.items():
        records[name]["required"] = required
    for name in ("TypedOperator", "TypedAttribute", "TypedParameter", "Row"):
        records[name]["type"] = ["object", "string"]  # a bare name stands for an entry
    used, definitions = ["Document"], {}
    for name in used:
        definitions[name] = _loosened(records[name])
        used += [
            each for each in records if each not in used and json.dumps(_ref(each))[1:-1] in json.dumps(records[name])
        ]
    is_operator = {"anyOf": [{"type": "array"}, {"required": ["name"]}]}
    forms = {
        "if": is_operator,
        "then": _loosened({"type": "array", "items": _ref("TypedOperator")}),
        "else": _ref("Document"),
    }
    return (
        json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **forms, "$defs": definitions}, indent=1)
        + "\n"
    )
