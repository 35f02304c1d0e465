"""Records of schemas and function bodies, whichever package's spelling they have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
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
