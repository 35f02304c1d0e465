"""The record of a function that onnxscript's `@script` made."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from . import Record
from .graphs import OptionalInputs, all_nodes
from .models import function_record
from .value_types import type_text

_NESTING = 100  # Python itself allows no deeper blocks


def _allowed_types(constraint: Any) -> list[str]:
    """Gives none for a value with no annotation, for which onnxscript lists every type that it knows."""
    serialize = import_module("onnxscript.ir").serde.serialize_type
    types = sorted(type_text(serialize(each)) for each in constraint.allowed_types)
    return [] if "" in types else types


def script_record(function: Any) -> Record:
    """Gives the function as a schema. Its proto has the names and the body, and only its signature has the types."""
    proto, signature = function.to_function_proto(), function.op_signature
    nodes = list(all_nodes(proto.node, _NESTING))
    record = function_record(proto, function.opset.version, nodes, OptionalInputs([(proto, nodes)]).of(proto))
    record["doc"] = function.function.__doc__ or ""

    declared = {each.name: each for each in signature.params}
    for attribute in record["attributes"]:
        attribute["type"] = int(declared[attribute["name"]].type)
        attribute["required"] = declared[attribute["name"]].required

    parameters = [(each, declared[each["name"]]) for each in record["inputs"]]
    parameters += zip(record["outputs"], signature.outputs, strict=False)
    constraints = {}
    for parameter, formal in parameters:
        types = _allowed_types(formal.type_constraint)
        if len(types) == 1:
            parameter["type"] = types[0]
        elif types:
            parameter["type"] = formal.type_constraint.name
            constraints[parameter["type"]] = {"name": parameter["type"], "types": types}
        if not formal.required:
            parameter["option"] = "optional"
    return {**record, "type_constraints": list(constraints.values())}
