"""Builds the one-node models that are put to a runtime.

A pattern is a valid node apart from its types. Most are generated from the schema. Where such a node is not valid, the
pattern comes from patterns.yaml, from our own examples or from onnx's test nodes.
"""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import onnx
import yaml
from onnx import AttributeProto, TensorProto, helper

from opdocgen.model import (
    DEFAULT_DOMAIN,
    AttributeType,
    OperatorKey,
    Schema,
    datatypes,
    domain_name,
    is_standard,
    main_variable,
    parameter_at,
)
from opdocgen.notes import built_in_notes

Shape = tuple[int, ...] | None
_PLAIN_VALUES = {
    AttributeType.INT: 1,
    AttributeType.FLOAT: 1.0,
    AttributeType.STRING: "a",
    AttributeType.INTS: [1],
    AttributeType.FLOATS: [1.0],
    AttributeType.STRINGS: ["a"],
    AttributeType.TENSOR: helper.make_tensor("value", TensorProto.FLOAT, [1], [0.0]),
}
# By ONNX's convention, an attribute with one of these names holds the number of the first output's element type.
_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype")
_MOST_PATTERNS = 8  # for one operator, beside the generated ones
OLDEST_IR_VERSION = 9  # every release in the history loads it, and none ties a type to a later one
_STANDARD_OPSET = 17  # for the function body of an operator of another domain


@dataclass(frozen=True)
class Pattern:
    """A node without its types."""

    attributes: tuple[AttributeProto, ...]
    inputs: Mapping[int, Shape]
    """The shape of each input that is given, by position. It is None where it is left open."""
    outputs: int
    declares_outputs: bool = False
    """Whether the model states the types of the outputs, for an operator that does not infer them."""


def _shape(value: onnx.ValueInfoProto) -> Shape:
    tensor = value.type.tensor_type
    return tuple(each.dim_value or 1 for each in tensor.shape.dim) if tensor.HasField("shape") else None


def pattern_of(graph: onnx.GraphProto) -> tuple[OperatorKey, Pattern]:
    [node] = graph.node
    shapes = {each.name: tuple(each.dims) for each in graph.initializer} | {
        each.name: _shape(each) for each in graph.input
    }
    inputs = {position: shapes.get(name) for position, name in enumerate(node.input) if name}
    return (domain_name(node.domain), node.op_type), Pattern(tuple(node.attribute), inputs, len(node.output))


def _example_graphs() -> Iterator[onnx.GraphProto]:
    for note in built_in_notes().values():
        for example in note.examples:
            names: dict[str, object] = {}
            code = example.text.partition("```python\n")[2].partition("session = ")[0]
            with contextlib.redirect_stdout(io.StringIO()):
                exec(code, names)
            yield names["model"].graph


@cache
def node_cases() -> list[Any]:
    """Gives onnx's tests of nodes. They can be collected only once in a process."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    return [case for case in cases if "_expanded" not in case.name]


Patterns = dict[OperatorKey, list[Pattern]]


def known_patterns() -> Patterns:
    """Collects the patterns that are not generated, with the likeliest first."""
    written = yaml.safe_load(Path(__file__).with_name("patterns.yaml").read_text(encoding="utf-8"))
    found: Patterns = {}
    tested = (case.model.graph for case in node_cases())
    for graph in (*(onnx.parser.parse_graph(f"g {text}") for text in written), *_example_graphs(), *tested):
        if len(graph.node) == 1:
            key, pattern = pattern_of(graph)
            if len(found.setdefault(key, [])) < _MOST_PATTERNS and pattern not in found[key]:
                found[key].append(pattern)
    return found


def fitted(pattern: Pattern, schema: Schema) -> Pattern:
    """Drops what this version does not have, and adds what it requires."""
    types = {each.name: each.type for each in schema.attributes}
    attributes = {
        each.name: each for each in pattern.attributes if types.get(each.name) is AttributeType.numbered(each.type)
    }
    for each in schema.attributes:
        if each.required and each.name not in attributes and each.type in _PLAIN_VALUES:
            attributes[each.name] = helper.make_attribute(each.name, _PLAIN_VALUES[each.type])
    inputs = {at: shape for at, shape in pattern.inputs.items() if schema.max_inputs is None or at < schema.max_inputs}
    for position, parameter in enumerate(schema.inputs):
        is_main = position == 0 and parameter.type == main_variable(schema)
        for repeat in range(max(parameter.fewest, is_main)):
            inputs.setdefault(position + repeat, None)
    outputs = max(min(pattern.outputs, schema.max_outputs or pattern.outputs), schema.min_outputs, 1)
    return Pattern(tuple(attributes.values()), inputs, outputs)


def patterns_for(schema: Schema, known: Patterns) -> list[Pattern]:
    """Gives the patterns to try. onnxruntime's own operators may crash on an open shape, so there those come last."""
    generated = fitted(Pattern((), {}, 1), schema)
    shaped = [replace(generated, inputs=dict.fromkeys(generated.inputs, (4,) * rank)) for rank in (2, 3, 4, 1)]
    others = [fitted(pattern, schema) for pattern in known.get(schema.key, ())]
    patterns = [generated, *others, *shaped] if is_standard(schema.domain) else [*others, *shaped, generated]
    return patterns + [replace(pattern, declares_outputs=True) for pattern in patterns]


def _element_number(type_: str) -> int | None:
    return getattr(TensorProto, datatypes.element_of(type_).upper(), None)


@cache
def _type_proto(type_: str, shape: Shape) -> onnx.TypeProto:
    container, inside = re.fullmatch(r"(\w+)\((.*)\)", type_).groups()
    if container == "seq":
        return helper.make_sequence_type_proto(_type_proto(inside, None))
    if container == "optional":
        return helper.make_optional_type_proto(_type_proto(inside, None))
    if container == "map":
        key, value = inside.split(", ", 1)
        return helper.make_map_type_proto(
            _element_number(f"tensor({key})"), _type_proto(datatypes.canonical(value), ())
        )
    make = helper.make_sparse_tensor_type_proto if container == "sparse_tensor" else helper.make_tensor_type_proto
    return make(_element_number(type_), shape)


def _tensor_of(number: int) -> TensorProto:
    if number == TensorProto.STRING:
        return helper.make_tensor("value", number, [1], [b"a"])
    size = helper.tensor_dtype_to_np_dtype(number).itemsize
    return TensorProto(name="value", data_type=number, dims=[1], raw_data=bytes(size))


def _attributes(pattern: Pattern, schema: Schema, types: Mapping[str, str]) -> list[AttributeProto]:
    """Makes the attributes that decide the type of the first output agree with the type that was chosen for it."""
    attributes = {each.name: each for each in pattern.attributes}
    variable = schema.outputs[0].type if schema.outputs else ""
    is_bound = any(parameter_at(schema.inputs, position).type == variable for position in pattern.inputs)
    number = _element_number(types[variable]) if variable in types and not is_bound else None
    for each in schema.attributes if number else ():
        if each.name in _TYPE_ATTRIBUTES and each.type is AttributeType.INT:
            attributes[each.name] = helper.make_attribute(each.name, number)
        elif each.name in attributes and each.type is AttributeType.TENSOR and variable == main_variable(schema):
            attributes[each.name] = helper.make_attribute(each.name, _tensor_of(number))
    return list(attributes.values())


def _retype_subgraphs(node: onnx.NodeProto, main_type: str | None) -> None:
    """Gives the values of a subgraph that are named `each...` the element type that is being tried."""
    for attribute in node.attribute if main_type else ():
        for value in (*attribute.g.input, *attribute.g.output):
            if value.name.startswith("each"):
                value.type.tensor_type.elem_type = _element_number(main_type)


def build(schema: Schema, pattern: Pattern, types: Mapping[str, str], opset: int) -> onnx.ModelProto:
    """Builds the model. `types` has the type of each variable."""
    model = onnx.ModelProto(ir_version=OLDEST_IR_VERSION)
    domain = "" if schema.domain == DEFAULT_DOMAIN else schema.domain
    for name, version in {"": _STANDARD_OPSET, domain: opset}.items():
        model.opset_import.add(domain=name, version=version)
    graph = model.graph
    graph.name = "probe"
    node = graph.node.add(op_type=schema.name, domain=domain, attribute=_attributes(pattern, schema, types))
    _retype_subgraphs(node, types.get(main_variable(schema)))
    for position in range(max(pattern.inputs, default=-1) + 1):
        node.input.append(f"x{position}" if position in pattern.inputs else "")
        if position in pattern.inputs:
            type_ = parameter_at(schema.inputs, position).type
            graph.input.add(name=node.input[-1], type=_type_proto(types.get(type_, type_), pattern.inputs[position]))
    for position in range(pattern.outputs if schema.outputs else 0):
        node.output.append(f"y{position}")
        output, type_ = graph.output.add(name=node.output[-1]), parameter_at(schema.outputs, position).type
        is_main = position == 0 and not (schema.inputs and schema.inputs[0].type == main_variable(schema))
        if pattern.declares_outputs or (is_main and type_ == main_variable(schema)):
            output.type.CopyFrom(_type_proto(types.get(type_, type_), None))
    return model
