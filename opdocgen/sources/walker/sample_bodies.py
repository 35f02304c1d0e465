"""Has onnx build a body that depends on the node, for the plainest node that it takes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

_TYPES = {"float": 1, "int64": 7, "uint8": 2}
_INT = 2  # among the types of attributes
_SAMPLE_INT = 2
_SAMPLE_DIMENSION = 4
_RANKS = (4, 3, 2)


def _input_type(schema: Any, parameter: Any) -> str:
    constraints = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    allowed = constraints.get(parameter.type_str, [parameter.type_str])
    return next((name for name in _TYPES if f"tensor({name})" in allowed), "float")


def _nodes(schema: Any, protos: Any, input_count: int) -> Iterator[tuple[Any, list[Any], list[str]]]:
    """Gives nodes with their input types, and what each has beyond default attributes and float inputs."""
    inputs = schema.inputs[:input_count]
    outputs = schema.outputs[: max(schema.min_output, 1)]
    node = protos.NodeProto(op_type=schema.name, domain=schema.domain)
    node.input[:], node.output[:] = ([each.name for each in side] for side in (inputs, outputs))
    remarks = ["all optional inputs"] if input_count > max(schema.min_input, 1) else []
    for name, attribute in sorted(schema.attributes.items()):
        if attribute.required and int(attribute.type.value) != _INT:
            return
        if attribute.required:
            node.attribute.add(name=name, type=_INT, i=_SAMPLE_INT)
            remarks.append(f"{name} = {_SAMPLE_INT}")
    types = [protos.TypeProto() for _ in inputs]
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


def sample_body(schema: Any, opset: int, protos: Any) -> tuple[Any, str] | None:
    """Gives the function, and how its node differs from the default one."""
    counts = dict.fromkeys([max(schema.min_input, 1), len(schema.inputs)])
    for node, types, remarks in chain.from_iterable(_nodes(schema, protos, count) for count in counts):
        arguments = node.SerializeToString(), [each.SerializeToString() for each in types]
        try:
            built = schema.get_context_dependent_function_with_opset_version(opset, *arguments)
        except Exception:  # a builder raises whatever it likes on a node that it does not take
            continue
        function = protos.FunctionProto.FromString(built)
        if function.node:
            return function, ", ".join(remarks)
    return None
