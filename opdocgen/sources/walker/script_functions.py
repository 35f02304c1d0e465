"""The record of a function of onnxscript, whether it was made by `@script` or is traced."""

from __future__ import annotations

import ast
import inspect
import textwrap
from importlib import import_module
from typing import Any

from . import Record
from .graphs import OptionalInputs, all_nodes
from .models import function_record
from .schemas import default_record
from .value_types import type_text

_NESTING = 100  # Python itself allows no deeper blocks


def _allowed_types(constraint: Any) -> list[str]:
    """Gives none for a value with no annotation, for which onnxscript lists every type that it knows."""
    serialize = import_module("onnxscript.ir").serde.serialize_type
    types = sorted(type_text(serialize(each)) for each in constraint.allowed_types)
    return [] if "" in types else types


def _returned_names(function: Any) -> list[str]:
    """Gives the variables that the last `return` names, and the empty string for any other expression."""
    try:
        last = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].body[-1]  # type: ignore[attr-defined]
    except (OSError, SyntaxError):
        return []
    if not (isinstance(last, ast.Return) and last.value):
        return []
    values = last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]
    return [value.id if isinstance(value, ast.Name) else "" for value in values]


def _name_outputs(record: Record, function: Any) -> None:
    """Names the outputs as the author did. onnxscript's own names, such as `y_1`, depend on the body."""
    names = _returned_names(function)
    taken = {each["name"] for each in record["inputs"]}
    for position, output in enumerate(record["outputs"]):
        name = names[position] if len(names) == len(record["outputs"]) else ""
        output["name"] = name if name and name not in taken else f"Output{position}"
        taken.add(name)


def _with_signature(record: Record, signature: Any, function: Any) -> Record:
    """Adds the types, and all else that only the Python function tells."""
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
    _name_outputs(record, function)
    return {**record, "doc": function.__doc__ or "", "type_constraints": list(constraints.values())}


def script_record(function: Any) -> Record:
    """Gives the function as a schema. Its proto has the names and the body, and only its signature has the types."""
    proto = function.to_function_proto()
    nodes = list(all_nodes(proto.node, _NESTING))
    record = function_record(proto, function.opset.version, nodes, OptionalInputs([(proto, nodes)]).of(proto))
    return _with_signature(record, function.op_signature, function.function)


def _traced_attribute(formal: Any) -> Record:
    if formal.default is None or formal.default.value is None:
        return {"name": formal.name}
    try:
        proto = import_module("onnxscript.ir").serde.serialize_attribute(formal.default)
    except Exception:  # Python lets a default differ from its annotation, and then it has no form in ONNX
        return {"name": formal.name}
    return {"name": formal.name, **default_record(proto.SerializeToString(), proto.type)}


def traced_record(function: Any) -> Record:
    """Gives a traced function as a schema. It builds other nodes for each call, and so has no body."""
    signature = function.op_signature
    record = {
        "name": function.name,
        "domain": function.opset.domain,
        "version": function.opset.version,
        "attributes": [_traced_attribute(each) for each in signature.params if not hasattr(each, "type_constraint")],
        "inputs": [{"name": each.name} for each in signature.params if hasattr(each, "type_constraint")],
        "outputs": [{} for _ in signature.outputs],
    }
    return _with_signature(record, signature, function.func)
