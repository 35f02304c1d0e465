"""Records of schemas and function bodies, whichever package's spelling they have."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from itertools import chain
from typing import Any

from . import Record

_PLAIN_ATTRIBUTE_TYPES = (1, 2, 3, 6, 7, 8)  # a float, an int, a string, or a list of them


def protos() -> Any:
    """Gives onnx, for its message classes. It is imported late, since a release of onnxruntime comes without it."""
    return import_module("onnx")


def _text(owner: Any, name: str) -> str:
    try:
        return getattr(owner, name) or ""
    except UnicodeDecodeError as error:
        return error.object.decode(errors="backslashreplace")


def has_description(schema: Any) -> bool:
    return bool(_text(schema, "doc"))


def body_record(function: Any, opset: int) -> Record:
    return {
        "opset": opset,
        "text": import_module("onnx.printer").to_text(function),
        "inputs": list(function.input),
        "outputs": list(function.output),
        "nodes": [
            {"operator": node.op_type, "inputs": list(node.input), "outputs": list(node.output)}
            for node in function.node
        ],
    }


def _schema_body_record(function: Any, opset: int) -> Record:
    function.attribute.sort()  # onnx lists them in the order of a hash table, which differs between compilers
    return body_record(function, opset)


def _bodies(schema: Any) -> list[Record]:
    bodies = []
    for opset in getattr(schema, "function_opset_versions", ()):
        function = protos().FunctionProto.FromString(schema.get_function_with_opset_version(opset))
        bodies.append(_schema_body_record(function, opset))
    for opset in getattr(schema, "context_dependent_function_opset_versions", ()):
        bodies.append({"opset": opset, "depends_on_node": True})
        if sample := sample_body(schema, opset):
            bodies[-1] |= {**_schema_body_record(sample[0], opset), "sample_differs_in": sample[1]}
    return bodies


def default_record(serialized: bytes, type_: int, with_onnx: bool = True) -> Record:
    """Gives the bytes of an AttributeProto, and its text if it is a tensor, a graph or a type."""
    if not serialized or type_ in _PLAIN_ATTRIBUTE_TYPES or not with_onnx:
        return {"default": serialized.hex()}
    attribute = protos().AttributeProto.FromString(serialized)
    text_format = import_module("google.protobuf.text_format")
    items: list[Any] = []
    for field, value in attribute.ListFields():
        if field.message_type:
            is_repeated = not hasattr(value, "ListFields")
            items += value if is_repeated else [value]
    texts = []
    for item in items:
        if isinstance(item, protos().TensorProto):
            array = import_module("onnx.numpy_helper").to_array(item)
            element = protos().TensorProto.DataType.Name(item.data_type).lower()
            numbers = ", ".join(repr(x) if array.dtype == object else str(x) for x in array.flat)
            texts.append(f"{element}{list(item.dims) or ''} {{{numbers}}}")
        else:
            texts.append(text_format.MessageToString(item, as_one_line=True))
    return {"default": serialized.hex(), "default_texts": texts}


def type_and_homogeneity(parameter: Any) -> tuple[str, bool]:
    """Reads the two fields of an input or output that onnx and onnxruntime spell differently."""
    if hasattr(parameter, "type_str"):
        return parameter.type_str, parameter.is_homogeneous
    return parameter.typeStr, parameter.isHomogeneous


def _parameters(parameters: list[Any], fewest: int) -> list[Record]:
    records = []
    for position, parameter in enumerate(parameters):
        type_, is_homogeneous = type_and_homogeneity(parameter)
        option = parameter.option.name.lower()
        # Only onnx tells whether a parameter is differentiable.
        category = parameter.differentiation_category.name if hasattr(parameter, "type_str") else ""
        records.append(
            {
                "name": parameter.name,
                "type": type_,
                "option": option,
                "homogeneous": is_homogeneous,
                # onnxruntime does not expose min_arity, but the schema's minimum implies it.
                "min_arity": fewest - position if option == "variadic" else 1,
                "differentiable": {"Differentiable": True, "NonDifferentiable": False}.get(category),
                "description": _text(parameter, "description"),
            }
        )
    return records


def schema_record(schema: Any, with_onnx: bool = True) -> Record:
    """Gives a schema as plain data. Unless `with_onnx` is set, onnx is not imported for it."""
    determinism = getattr(schema, "node_determinism", None)
    return {
        "name": schema.name,
        "domain": schema.domain,
        "version": schema.since_version,
        "file": schema.file,
        "line": schema.line,
        "support_level": schema.support_level.name.lower(),
        "deprecated": schema.deprecated,
        "determinism": None if determinism is None else determinism.name.lower().replace("non", "non-"),
        "doc": _text(schema, "doc"),
        "attributes": [
            {
                "name": attribute.name,
                "type": (type_ := int(attribute.type.value)),
                "required": attribute.required,
                "description": _text(attribute, "description"),
                **default_record(attribute._default_value, type_, with_onnx),
            }
            for attribute in schema.attributes.values()
        ],
        "inputs": _parameters(schema.inputs, schema.min_input),
        "outputs": _parameters(schema.outputs, schema.min_output),
        "type_constraints": [
            {
                "name": constraint.type_param_str,
                "types": list(constraint.allowed_type_strs),
                "description": _text(constraint, "description"),
            }
            for constraint in schema.type_constraints
        ],
        "bodies": _bodies(schema),
    }


_TYPES = {"float": 1, "int64": 7, "uint8": 2}
_INT = 2  # among the types of attributes
_SAMPLE_INT = 2
_SAMPLE_DIMENSION = 4
_RANKS = (4, 3, 2)


def _input_type(schema: Any, parameter: Any) -> str:
    constraints = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    allowed = constraints.get(parameter.type_str, [parameter.type_str])
    return next((name for name in _TYPES if f"tensor({name})" in allowed), "float")


def _nodes(schema: Any, input_count: int) -> Iterator[tuple[Any, list[Any], list[str]]]:
    """Gives nodes with their input types, and what each has beyond default attributes and float inputs."""
    inputs = schema.inputs[:input_count]
    outputs = schema.outputs[: max(schema.min_output, 1)]
    node = protos().NodeProto(op_type=schema.name, domain=schema.domain)
    node.input[:], node.output[:] = ([each.name for each in side] for side in (inputs, outputs))
    remarks = ["all optional inputs"] if input_count > max(schema.min_input, 1) else []
    for name, attribute in sorted(schema.attributes.items()):
        if attribute.required and int(attribute.type.value) != _INT:
            return
        if attribute.required:
            node.attribute.add(name=name, type=_INT, i=_SAMPLE_INT)
            remarks.append(f"{name} = {_SAMPLE_INT}")
    types = [protos().TypeProto() for _ in inputs]
    for parameter, type_ in zip(inputs, types, strict=True):
        name = _input_type(schema, parameter)
        type_.tensor_type.elem_type = _TYPES[name]
        if name != "float":
            remarks.append(f"{name} for {parameter.name}")
    yield node, types, remarks
    # Some builders need a shape, of a rank that depends on the operator.
    for rank in _RANKS:
        for type_ in types:
            del type_.tensor_type.shape.dim[:]
            for _ in range(rank):
                type_.tensor_type.shape.dim.add(dim_value=_SAMPLE_DIMENSION)
        yield node, types, [*remarks, f"the shape {[_SAMPLE_DIMENSION] * rank}"]


def sample_body(schema: Any, opset: int) -> tuple[Any, str] | None:
    """Gives the function, and how its node differs from the default one."""
    counts = dict.fromkeys([max(schema.min_input, 1), len(schema.inputs)])
    for node, types, remarks in chain.from_iterable(_nodes(schema, count) for count in counts):
        arguments = node.SerializeToString(), [each.SerializeToString() for each in types]
        try:
            built = schema.get_context_dependent_function_with_opset_version(opset, *arguments)
        except Exception:  # a builder raises whatever it likes on a node that it does not take
            continue
        function = protos().FunctionProto.FromString(built)
        if function.node:
            return function, ", ".join(remarks)
    return None
