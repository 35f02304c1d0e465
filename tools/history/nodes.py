"""Builds the one-node models that are put to a runtime, with the values to feed them.

A pattern is a valid node apart from its types. It comes from patterns.yaml.jinja or from onnx's test nodes, or else it
is generated from the schema.
"""

import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import onnx
import yaml
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from opdocgen.model import DEFAULT_DOMAIN, AttributeType, OperatorKey, Schema, datatypes, domain_name, parameter_at
from opdocgen.model.variables import main_variable
from opdocgen.walker.inference import type_text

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
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")
_MOST_VALUES = 5000  # a larger test only takes longer
OLDEST_IR_VERSION = 9  # every release in the history loads it, and none ties a type to a later one
_STANDARD_OPSET = 17  # for the function body of an operator of another domain


@dataclass(frozen=True, eq=False)
class Input:
    """What a node reads at one position. It is converted to the type that is being tried."""

    array: np.ndarray
    type: str = ""
    """The type that it was written for."""
    is_constant: bool = False


@dataclass(frozen=True, eq=False)
class Pattern:
    """A node whose types may be changed."""

    attributes: Mapping[str, AttributeProto]
    inputs: Mapping[int, Input]
    """Those that are given, by position."""
    outputs: int
    output_types: Mapping[int, str] = field(default_factory=dict)
    """Those that it was written for."""
    declares_outputs: bool = False
    """Whether the model states the types of the outputs, for an operator that does not infer them."""
    is_written: bool = False
    is_generated: bool = False


def _input(value: onnx.ValueInfoProto, data: object) -> Input:
    """A value with no data is filled with ones. Of a sequence, the first item is enough."""
    data = data[0] if isinstance(data, list) and data else data
    data = numpy_helper.to_array(data) if isinstance(data, TensorProto) else data
    tensor = value.type.tensor_type
    shape = [each.dim_value or 1 for each in tensor.shape.dim] if tensor.HasField("shape") else None
    if not isinstance(data, np.ndarray | np.generic):
        data = np.ones([1, 1] if shape is None else shape)
    elif shape and data.ndim == 0:
        data = np.full(shape, data)
    return Input(np.asarray(data), type_text(value.type))


def pattern_of(graph: onnx.GraphProto, data: Mapping[str, object]) -> tuple[OperatorKey, Pattern]:
    """An initializer that is an input too is fed, and any other stays a constant."""
    [node] = graph.node
    data = {each.name: each for each in graph.initializer} | dict(data)
    values = {each.name: Input(numpy_helper.to_array(each), is_constant=True) for each in graph.initializer}
    values |= {each.name: _input(each, data.get(each.name)) for each in graph.input}
    inputs = {position: values[name] for position, name in enumerate(node.input) if name}
    stated = {each.name: type_text(each.type) for each in graph.output}
    output_types = {position: stated[name] for position, name in enumerate(node.output) if stated.get(name)}
    pattern = Pattern({each.name: each for each in node.attribute}, inputs, len(node.output), output_types)
    return (domain_name(node.domain), node.op_type), pattern


@cache
def written_lists() -> dict[str, list[str]]:
    template = jinja2.Template(Path(__file__).with_name("patterns.yaml.jinja").read_text(encoding="utf-8"))
    return yaml.safe_load(template.render())


def _written(part: str) -> Iterator[tuple[OperatorKey, Pattern]]:
    for text in written_lists()[part]:
        key, pattern = pattern_of(onnx.parser.parse_graph(f"g {text}"), {})
        yield key, replace(pattern, is_written=part != "contrib")


@cache
def node_cases() -> list[Any]:
    """Gives onnx's tests of nodes. They can be collected only once in a process."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    return [case for case in cases if "_expanded" not in case.name]


def _tests() -> Iterator[tuple[OperatorKey, Pattern]]:
    """Gives the plainest first. A subgraph is typed throughout, and an empty input may skip the work."""
    for case in sorted(node_cases(), key=lambda case: len(case.model.graph.node[0].attribute)):
        graph = case.model.graph
        if len(graph.node) == 1 and not any(each.HasField("g") for each in graph.node[0].attribute):
            key, pattern = pattern_of(
                graph, dict(zip([each.name for each in graph.input], case.data_sets[0][0], strict=False))
            )
            if all(0 < each.array.size <= _MOST_VALUES for each in pattern.inputs.values()):
                yield key, pattern


Patterns = dict[OperatorKey, list[Pattern]]


@cache
def known_patterns() -> Patterns:
    """Collects the patterns that are not generated. The first of an operator that runs is its ordinary node."""
    found: Patterns = {}
    for key, pattern in (*_written("ordinary"), *_written("contrib"), *_tests(), *_written("further")):
        found.setdefault(key, []).append(pattern)
    return found


def fitted(pattern: Pattern, schema: Schema, shape: tuple[int, ...] = (1,)) -> Pattern:
    """Drops what this version does not have, and adds what it requires."""
    types = {each.name: each.type for each in schema.attributes}
    attributes = {
        name: each for name, each in pattern.attributes.items() if types.get(name) is AttributeType.numbered(each.type)
    }
    for each in schema.attributes:
        if each.required and each.name not in attributes and each.type in _PLAIN_VALUES:
            attributes[each.name] = helper.make_attribute(each.name, _PLAIN_VALUES[each.type])
    inputs = {at: each for at, each in pattern.inputs.items() if schema.max_inputs is None or at < schema.max_inputs}
    for position, parameter in enumerate(schema.inputs):
        is_main = position == 0 and parameter.type == main_variable(schema)
        for repeat in range(max(parameter.fewest, is_main)):
            inputs.setdefault(position + repeat, Input(np.ones(shape)))
    outputs = max(min(pattern.outputs, schema.max_outputs or pattern.outputs), schema.min_outputs, 1)
    return replace(pattern, attributes=attributes, inputs=inputs, outputs=outputs)


def patterns_for(schema: Schema) -> list[Pattern]:
    """Gives the known patterns, those first that have all the inputs of this version, and then generated ones."""
    pairs = [(pattern, fitted(pattern, schema)) for pattern in known_patterns().get(schema.key, ())]
    known = [
        own for pattern, own in sorted(pairs, key=lambda pair: bool(pair[1].inputs.keys() - pair[0].inputs.keys()))
    ]
    return known + [fitted(Pattern({}, {}, 1, is_generated=True), schema, (4,) * rank) for rank in (2, 3, 4, 1)]


def own_types(pattern: Pattern, schema: Schema) -> dict[str, str]:
    """Gives the type of each variable as the pattern was written, if this version allows that."""
    stated = [(parameter_at(schema.inputs, position), each.type) for position, each in pattern.inputs.items()]
    stated += [(parameter_at(schema.outputs, position), type_) for position, type_ in pattern.output_types.items()]
    return {each.type: type_ for each, type_ in reversed(stated) if type_ in schema.resolve(each.type)}


def with_attribute(pattern: Pattern, name: str, value: object) -> Pattern:
    return replace(pattern, attributes={**pattern.attributes, name: helper.make_attribute(name, value)})


def _element_number(type_: str) -> int | None:
    return getattr(TensorProto, datatypes.element_of(type_).upper(), None)


@cache
def _type_proto(type_: str, shape: tuple[int, ...] | None) -> onnx.TypeProto:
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


def _tensor(array: np.ndarray, type_: str, name: str) -> TensorProto:
    """Converts values so that none becomes a zero or wraps round, since either may make the node invalid."""
    target = helper.tensor_dtype_to_np_dtype(_element_number(type_))
    if array.dtype != target:
        values = np.ones(array.shape) if array.dtype.kind in "OSU" else np.nan_to_num(np.real(array).astype(float))
        if "float" not in type_ and "double" not in type_:
            values = np.where(values > 0, np.ceil(values), np.floor(values))
            values = np.abs(values) if "uint" in type_ else values
        with warnings.catch_warnings(action="ignore"):
            array = (values.astype(int).astype(str) if "string" in type_ else values).astype(target)
    return numpy_helper.from_array(np.asarray(array), name)


def _model(graph: onnx.GraphProto, opsets: Mapping[str, int]) -> bytes:
    imports = [helper.make_opsetid(*each) for each in {"": _STANDARD_OPSET, **opsets}.items()]
    return onnx.ModelProto(ir_version=OLDEST_IR_VERSION, graph=graph, opset_import=imports).SerializeToString()


@cache
def _feed(value: Input, type_: str) -> str | list[tuple[object, object]]:
    """Gives a model that makes the value, or the items of a map. Python has no sparse tensors, nor other maps."""
    if re.fullmatch(r"map\(\w+, float\)", type_):
        return [("a" if "string" in type_ else 1, 1.0)]
    if "sparse" in type_ or "map(" in type_:
        return ""
    graph = onnx.GraphProto(name="feed", initializer=[_tensor(value.array, type_, "value")])
    if "seq(" in type_:
        graph.node.add(op_type="SequenceConstruct", input=["value"], output=["sequence"])
        graph.output.add(name="sequence")
    else:
        graph.output.add(name="value", type=_type_proto(f"tensor({datatypes.element_of(type_)})", None))
    return _model(graph, {}).hex()


def is_bound(variable: str, pattern: Pattern, schema: Schema) -> bool:
    """Tells whether an input decides the variable's type."""
    return any(parameter_at(schema.inputs, position).type == variable for position in pattern.inputs)


def _attributes(pattern: Pattern, schema: Schema, types: Mapping[str, str]) -> list[AttributeProto]:
    """Makes the attributes that decide the type of the first output agree with the type that was chosen for it."""
    attributes = dict(pattern.attributes)
    variable = schema.outputs[0].type if schema.outputs else ""
    number = _element_number(types[variable]) if variable in types else None
    is_free = not is_bound(variable, pattern, schema)
    for each in schema.attributes if number else ():
        is_given = each.name in attributes
        if each.name in _TYPE_ATTRIBUTES and each.type is AttributeType.INT and (is_free or is_given):
            attributes[each.name] = helper.make_attribute(each.name, number)
        elif is_given and is_free and each.type is AttributeType.TENSOR and variable == main_variable(schema):
            attributes[each.name] = helper.make_attribute(each.name, _tensor(np.ones(1), types[variable], "value"))
    return list(attributes.values())


def _retype_subgraphs(node: onnx.NodeProto, main_type: str | None) -> None:
    """Gives the values of a subgraph that are named `each...` the element type that is being tried."""
    for attribute in node.attribute if main_type else ():
        for value in (*attribute.g.input, *attribute.g.output):
            if value.name.startswith("each"):
                value.type.tensor_type.elem_type = _element_number(main_type)
        for tensor in attribute.g.initializer:
            if tensor.name.startswith("each"):
                tensor.CopyFrom(_tensor(numpy_helper.to_array(tensor), main_type, tensor.name))


class Probe(NamedTuple):
    """A model, and what `session.py` makes each of its inputs from."""

    model: bytes
    feeds: dict[str, object]


def build(
    schema: Schema, pattern: Pattern, types: Mapping[str, str], opset: int, declared: Collection[str] = ()
) -> Probe:
    """`types` has the type of each variable. The model states those of the `declared` ones for its outputs too."""
    domain = "" if schema.domain == DEFAULT_DOMAIN else schema.domain
    graph, feeds = onnx.GraphProto(name="probe"), {}
    node = graph.node.add(op_type=schema.name, domain=domain, attribute=_attributes(pattern, schema, types))
    _retype_subgraphs(node, types.get(main_variable(schema)))
    for position in range(max(pattern.inputs, default=-1) + 1):
        name, value = f"x{position}", pattern.inputs.get(position)
        node.input.append(name if value else "")
        parameter = parameter_at(schema.inputs, position)
        type_ = types.get(parameter.type, parameter.type)
        if value and not parameter.homogeneous and parameter.type != main_variable(schema):
            # Such a list mixes data, which follows the main variable, with other things, which stay as they are.
            is_data = value.type == own_types(pattern, schema).get(main_variable(schema))
            type_ = types[main_variable(schema)] if is_data else value.type or type_
        if value and value.is_constant:
            graph.initializer.append(_tensor(value.array, type_, name))
        elif value:
            graph.input.add(name=name, type=_type_proto(type_, value.array.shape))
            feeds[name] = _feed(value, type_)
    for position in range(pattern.outputs if schema.outputs else 0):
        node.output.append(f"y{position}")
        output, type_ = graph.output.add(name=node.output[-1]), parameter_at(schema.outputs, position).type
        if pattern.declares_outputs or type_ in declared:
            output.type.CopyFrom(_type_proto(types.get(type_, type_), None))
    return Probe(_model(graph, {domain: opset}), feeds)
