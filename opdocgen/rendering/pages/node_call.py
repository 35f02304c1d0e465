"""The call of `make_node` that a reader can copy."""

import json
import keyword
import math
from collections.abc import Callable, Sequence

from opdocgen.model.schema import (
    DEFAULT_DOMAIN,
    Attribute,
    AttributeType,
    Parameter,
    ParameterOption,
    Scalar,
    Schema,
    is_known_optional,
)

_OWN_ARGUMENTS = ("op_type", "inputs", "outputs", "name", "doc_string", "domain", "overload")
_PLACEHOLDERS = {
    AttributeType.FLOAT: "1.0",
    AttributeType.STRING: '""',
    AttributeType.TENSOR: 'helper.make_tensor("value", 1, [1], [0.0])',
    AttributeType.GRAPH: 'helper.make_graph([], "graph", [], [])',
    AttributeType.SPARSE_TENSOR: "helper.SparseTensorProto()",
    AttributeType.TYPE_PROTO: "helper.make_tensor_type_proto(1, None)",
}
_MOST_REPEATS = 8


def python_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def value_names(parameters: Sequence[Parameter], taken: Sequence[str] = ()) -> list[str]:
    """Names the values that a node must give, and one at least. One that is skipped is the empty string."""
    needed = [at for at, each in enumerate(parameters) if not is_known_optional(each)] or [0]
    names: list[str] = []
    for position, parameter in enumerate(parameters[: needed[-1] + 1]):
        name = parameter.name.removesuffix("...") or "value"
        while name in names or name in taken:
            name += "_"
        if parameter.option is ParameterOption.VARIADIC:
            names += [f"{name}{number}" for number in range(min(max(parameter.fewest, 1), _MOST_REPEATS))]
        else:
            names.append(name if position in needed else "")
    return names


def _placeholder(attribute: Attribute, allowed: Sequence[Scalar]) -> str:
    value = _PLACEHOLDERS.get(attribute.type.item, "1")
    if allowed and isinstance(allowed[0], str):
        value = python_string(allowed[0])
    elif allowed and isinstance(allowed[0], int | float) and math.isfinite(allowed[0]):
        value = str(allowed[0])
    return f"[{value}]" if attribute.type.is_list else value


def node_call(schema: Schema, allowed: Callable[[str], Sequence[Scalar]]) -> str:
    """Writes the call with all that a node must have. `allowed` gives the values that notes allow for an attribute."""
    inputs = value_names(schema.inputs)
    arguments = [f"{python_string(schema.name)},"]
    for side, names in (("inputs", inputs), ("outputs", value_names(schema.outputs, inputs))):
        arguments.append(f"{side}=[{', '.join(map(python_string, names))}],")
    if schema.domain != DEFAULT_DOMAIN:
        arguments.append(f"domain={python_string(schema.domain)},")
    afterwards = []
    for attribute in schema.attributes:
        if not attribute.required:
            continue
        name, value = attribute.name, _placeholder(attribute, allowed(attribute.name))
        if name.isidentifier() and name.isascii() and not keyword.iskeyword(name) and name not in _OWN_ARGUMENTS:
            arguments.append(f"{name}={value},  # required: set your own")
        else:
            afterwards.append(f"node.attribute.append(helper.make_attribute({python_string(name)}, {value}))")
    call = ["node = helper.make_node(", *(f"    {argument}" for argument in arguments), ")"]
    return "\n".join(["from onnx import helper", "", *call, *afterwards])
