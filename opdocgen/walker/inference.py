"""Types as text, and the types of a node's outputs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

from .schemas import protos, type_and_homogeneity

# `type_text` notes each container that it writes, so that `type_proto` needs no parser to go back.
_protos_by_text: dict[str, Any] = {}


@cache
def _element(number: int) -> str:
    types = protos().TensorProto.DataType
    return str(types.Name(number)).lower() if number and number in types.values() else ""


def tensor_type(element: int, kind: str = "tensor") -> str:
    return _element(element) and f"{kind}({_element(element)})"


def type_text(proto: Any) -> str:
    """Writes a TypeProto as text, which is empty if any part of it is not known."""
    kind = proto.WhichOneof("value")
    if kind in ("tensor_type", "sparse_tensor_type"):
        return tensor_type(getattr(proto, kind).elem_type, kind.removesuffix("_type"))
    if kind == "map_type":
        opening, inner = f"map({_element(proto.map_type.key_type)}, ", proto.map_type.value_type
    elif kind in ("sequence_type", "optional_type"):
        opening, inner = "seq(" if kind == "sequence_type" else "optional(", getattr(proto, kind).elem_type
    else:
        return ""
    inside = type_text(inner)
    text = f"{opening}{inside})" if inside else ""
    _protos_by_text.setdefault(text, proto)
    return text


@cache
def type_proto(text: str | None) -> Any:
    """Gives the TypeProto of a text, and an empty one for a type that is not known."""
    proto = protos().TypeProto()
    numbers = {tensor_type(number): number for number in protos().TensorProto.DataType.values()}
    if text in numbers and text:
        proto.tensor_type.elem_type = numbers[text]
    elif text in _protos_by_text and text:
        proto.CopyFrom(_protos_by_text[text])
    return proto


@cache
def _formals(schema: Any, side: str) -> list[tuple[str, list[str]]]:
    """Gives each parameter's type variable and allowed types. The values of a heterogeneous one share no variable."""
    formals = []
    for each in getattr(schema, side):
        variable, is_homogeneous = type_and_homogeneity(each)
        is_tied = each.option.name != "Variadic" or is_homogeneous
        allowed = next((c.allowed_type_strs for c in schema.type_constraints if c.type_param_str == variable), None)
        formals.append((variable if is_tied else "", list(allowed or [variable])))
    return formals


def _formal(schema: Any, side: str, position: int) -> tuple[str, list[str]]:
    formals = _formals(schema, side)
    return formals[min(position, len(formals) - 1)] if formals else ("", [])


def _carried(schema: Any, inputs: Sequence[str | None], count: int) -> list[str]:
    """Gives each output the type of an input with the same variable, or the only type that it allows."""
    bound = {_formal(schema, "inputs", position)[0]: type_ for position, type_ in enumerate(inputs) if type_}
    bound.pop("", None)
    outputs = []
    for position in range(count):
        variable, allowed = _formal(schema, "outputs", position)
        outputs.append(bound.get(variable) or (allowed[0] if len(allowed) == 1 else ""))
    return outputs


def _inferred(schema: Any, node: Any, inputs: Sequence[str | None], opset: int) -> dict[str, str]:
    """Asks onnx, which knows the types that follow from attributes."""
    types = {name: type_proto(type_) for name, type_ in zip(node.input, inputs, strict=True) if name}
    imports = [protos().OperatorSetIdProto(domain=schema.domain, version=opset)]
    try:
        found = import_module("onnx.shape_inference").infer_node_outputs(schema, node, types, opset_imports=imports)
    except Exception:  # its errors have no common base class, and each only means that the types stay unknown
        return {}
    return {name: type_text(proto) for name, proto in found.items()}


def output_types(
    schema: Any, node: Any, inputs: Sequence[str | None], opset: int, subgraph_outputs: Sequence[Sequence[str]]
) -> list[str]:
    """Infers the types of a node's outputs: from its inputs, from its subgraphs, or by asking onnx."""
    outputs = _carried(schema, inputs, len(node.output))
    is_onnx = hasattr(schema, "has_function")
    has_mixed_inputs = "" in inputs and any(inputs)  # some types are known, and some are not
    if subgraph_outputs:
        # A subgraph's last outputs become those of its node, with more dimensions at most.
        for position in range(-min(len(outputs), *map(len, subgraph_outputs)), 0):
            types = {each[position] for each in subgraph_outputs} - {""}
            if len(types) == 1 and types <= set(_formal(schema, "outputs", len(outputs) + position)[1]):
                outputs[position] = outputs[position] or types.pop()
    elif "" in outputs and is_onnx and not has_mixed_inputs:
        inferred = _inferred(schema, node, inputs, opset)
        outputs = [type_ or inferred.get(name, "") for type_, name in zip(outputs, node.output, strict=True)]
    return outputs
