"""What is known about operators, as plain data. This module has one version of one operator, and its parts."""

import json
import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import quote


@dataclass(frozen=True, slots=True)
class Verbatim:
    """A value with no plain form (a tensor, a graph, bytes that are not UTF-8), as text to show."""

    text: str


Scalar = int | float | str | Verbatim
Default = Scalar | tuple[Scalar, ...]


def shortest_float32(value: float) -> float:
    """Gives the number with the fewest digits that is the same float32, or raises OverflowError."""
    if not math.isfinite(value):
        return value
    bits = struct.pack("<f", value)
    exact: float = struct.unpack("<f", bits)[0]
    for digits in range(1, 10):
        candidate = float(f"{exact:.{digits}g}")
        # Rounding may lead past the largest float32, which cannot be packed.
        if abs(candidate) <= 3.4028235e38 and struct.pack("<f", candidate) == bits:
            return candidate
    return exact


def literal(value: Default) -> str:
    """Writes the value as a reader would type it, such as `1e-12` or `[1, 2]`."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, Verbatim):
        return value.text
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return repr(value)


def finite(value: Default | None) -> Default | None:
    """JSON has no infinity or NaN, so those become `Verbatim`."""

    def scalar(item: Scalar) -> Scalar:
        return Verbatim(repr(item)) if isinstance(item, float) and not math.isfinite(item) else item

    if isinstance(value, tuple):
        return tuple(map(scalar, value))
    return None if value is None else scalar(value)


MAKE_NODE_ARGUMENTS = ("op_type", "inputs", "outputs", "name", "doc_string", "domain", "overload")
"""The keywords of onnx's `make_node` that are no attributes."""
DEFAULT_DOMAIN = "ai.onnx"
PACKAGES = ("onnx", "onnxruntime")

OperatorKey = tuple[str, str]
"""A domain and a name."""


def operator_order(key: OperatorKey) -> tuple[bool, str, str, str]:
    """Sorts by domain, with the default one first, and then by name in any letter case."""
    domain, name = key
    return domain != DEFAULT_DOMAIN, domain, name.lower(), name


def folded_key(key: OperatorKey) -> OperatorKey:
    """Gives the key by which a file's name finds its operator in any letter case."""
    return key[0].casefold(), key[1].casefold()


def domain_name(domain: str) -> str:
    return domain or DEFAULT_DOMAIN


def is_standard(domain: str) -> bool:
    return domain == DEFAULT_DOMAIN or domain.startswith(f"{DEFAULT_DOMAIN}.")


def qualified_name(domain: str, name: str) -> str:
    return f"{domain}.{name}"


def short_name(domain: str, name: str) -> str:
    return name if domain == DEFAULT_DOMAIN else qualified_name(domain, name)


class AttributeType(StrEnum):
    """The kinds of value that an attribute can have, in the order of AttributeProto's numbers."""

    UNDEFINED = "undefined"
    FLOAT = "float"
    INT = "int"
    STRING = "string"
    TENSOR = "tensor"
    GRAPH = "graph"
    FLOATS = "floats"
    INTS = "ints"
    STRINGS = "strings"
    TENSORS = "tensors"
    GRAPHS = "graphs"
    SPARSE_TENSOR = "sparse_tensor"
    SPARSE_TENSORS = "sparse_tensors"
    TYPE_PROTO = "type_proto"
    TYPE_PROTOS = "type_protos"

    @classmethod
    def numbered(cls, number: int) -> "AttributeType":
        return _ATTRIBUTE_TYPES[number]

    @property
    def is_list(self) -> bool:
        return self.endswith("s")

    @property
    def item(self) -> "AttributeType":
        return AttributeType(self.removesuffix("s"))


_ATTRIBUTE_TYPES = tuple(AttributeType)


class ParameterOption(StrEnum):
    """How many values a node gives for an input or output."""

    SINGLE = "single"
    OPTIONAL = "optional"
    VARIADIC = "variadic"


class SupportLevel(StrEnum):
    """Whether an operator is settled, or may still change."""

    COMMON = "common"
    EXPERIMENTAL = "experimental"


class Determinism(StrEnum):
    """Whether the same inputs always give the same outputs."""

    UNKNOWN = "unknown"
    DETERMINISTIC = "deterministic"
    NON_DETERMINISTIC = "non-deterministic"


@dataclass(frozen=True, slots=True)
class Attribute:
    """A named constant of a node."""

    name: str
    """The name by which a node sets it."""
    type: AttributeType = AttributeType.UNDEFINED
    """The kind of value. `UNDEFINED` allows any."""
    required: bool = False
    """Whether every node must set it."""
    default: Default | None = None
    """The value for a node that does not set it, if the schema has one."""
    description: str = ""
    """The schema's text, which is almost Markdown."""


def sorted_attributes(attributes: Iterable[Attribute]) -> tuple[Attribute, ...]:
    """Sorts by name in any letter case, which is the order that every schema has."""
    return tuple(sorted(attributes, key=lambda attribute: (attribute.name.lower(), attribute.name)))


@dataclass(frozen=True, slots=True)
class Parameter:
    """An input or an output. Nodes bind these by position."""

    SAVED_ONLY = ("option_is_known",)
    name: str
    """The name in the schema, which no node refers to."""
    type: str = ""
    """The name of a type constraint, a type such as `tensor(float)`, or the empty string for any type."""
    option: ParameterOption = ParameterOption.SINGLE
    """Whether a node gives exactly one value, may leave it out, or gives any number."""
    homogeneous: bool = True
    """Whether all values of a variadic parameter must have one type. Any other parameter is homogeneous."""
    min_arity: int = 1
    """The fewest values of a variadic parameter. It is 1 for any other."""
    differentiable: bool | None = None
    """None where the schema leaves that undefined. onnxruntime never tells."""
    description: str = ""
    """The schema's text, which is almost Markdown."""
    option_is_known: bool = True
    """False where a custom-op library calls every parameter optional, whether or not its kernel needs it."""

    @property
    def fewest(self) -> int:
        """How many values a node must give."""
        return 0 if self.option is ParameterOption.OPTIONAL else self.min_arity


def is_unnamed(parameters: Sequence[Parameter], position: int) -> bool:
    """Tells a parameter that its source gave no name, and that is called `Input0`, `Output1` and so on."""
    return parameters[position].name in ("", f"Input{position}", f"Output{position}")


def parameter_at(parameters: Sequence[Parameter], position: int) -> Parameter:
    """Gives the parameter that takes a node's value at this position. The last one takes all further values."""
    return parameters[min(position, len(parameters) - 1)]


def is_known_optional(parameter: Parameter) -> bool:
    return parameter.option is ParameterOption.OPTIONAL and parameter.option_is_known


@dataclass(frozen=True, slots=True)
class TypeConstraint:
    """A type variable. All parameters that use it have the same one of its types."""

    name: str
    """The name that parameters use as their type, such as `T`."""
    types: tuple[str, ...]
    """The allowed types, in the spelling and order of `datatypes`."""
    description: str = ""
    """The schema's text, which is almost Markdown."""


Member = Attribute | Parameter | TypeConstraint


@dataclass(frozen=True, slots=True)
class BodyNode:
    """One node of a function body."""

    operator: str
    """The name of its operator."""
    inputs: tuple[str, ...] = ()
    """The names of the values that it reads. An empty name is an input that is left out."""
    outputs: tuple[str, ...] = ()
    """The names of the values that it writes."""


@dataclass(frozen=True, slots=True)
class FunctionBody:
    """The nodes that a runtime can put in the place of an operator for which it has no kernel."""

    opset: int
    """The first opset at which this body is valid."""
    depends_on_node: bool = False
    """Whether onnx builds the body from a node's attributes and types. Then the text, if any, is a sample."""
    text: str = ""
    """The body in ONNX's text syntax."""
    inputs: tuple[str, ...] = ()
    """The names that the body gives to the operator's inputs."""
    outputs: tuple[str, ...] = ()
    """The names that the body gives to the operator's outputs."""
    nodes: tuple[BodyNode, ...] = ()
    """The nodes at the top level, in order, from which a diagram is drawn."""
    sample_differs_in: str = ""
    """What the node of a sample has beyond default attributes and float inputs."""


@dataclass(frozen=True, slots=True)
class SourceLocation:
    """Where an operator is defined."""

    file: str
    """The path in its project's repository."""
    line: int | None = None
    url: str = ""
    """Where the file can be read. That of a schema of onnx or onnxruntime follows from its release."""


@dataclass(frozen=True, slots=True)
class Schema:
    """One version of an operator."""

    SAVED_ONLY = ("until", "source", "extension", "determinism", "bodies", "any_attribute", "location")
    name: str
    """The name that a node gives as its `op_type`."""
    domain: str = DEFAULT_DOMAIN
    """The operator set. The one that ONNX spells as the empty string is called `ai.onnx` here."""
    version: int = 1
    """The first opset in which this version is in effect."""
    until: int | None = None
    """The last opset in which it is in effect, or None if no later version is known."""
    source: str = ""
    """The package or file that it was read from. `defined_by` tells who wrote it."""
    extension: bool = False
    """Whether onnxruntime added it to a standard domain, where onnx does not have it."""
    support_level: SupportLevel = SupportLevel.COMMON
    """Whether it is marked as experimental."""
    deprecated: bool = False
    """Whether this version withdraws the operator."""
    determinism: Determinism | None = None
    """Whether the same inputs give the same outputs, or None where the source cannot tell."""
    doc: str = ""
    """The description, which is almost Markdown."""
    attributes: tuple[Attribute, ...] = ()
    """The attributes, sorted by name."""
    inputs: tuple[Parameter, ...] = ()
    """The inputs, in the order of their positions."""
    outputs: tuple[Parameter, ...] = ()
    """The outputs, in the order of their positions."""
    type_constraints: tuple[TypeConstraint, ...] = ()
    """The type variables that the inputs and outputs use."""
    bodies: tuple[FunctionBody, ...] = ()
    """The function bodies, oldest first. onnxruntime exposes none."""
    any_attribute: bool = False
    """Whether a node may set attributes that are not listed. A custom-op library lists none."""
    location: SourceLocation | None = field(default=None, compare=False)
    """Where onnx or onnxruntime defines it. A schema that has only moved is the same schema."""

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.name

    @property
    def defined_by(self) -> str:
        """Who wrote the schema. onnxruntime compiles onnx's schemas in, and exposes them beside its own."""
        if self.source == "onnxruntime" and is_standard(self.domain) and not self.extension:
            return "onnx"
        return self.source

    @property
    def short_name(self) -> str:
        return short_name(self.domain, self.name)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.inputs + self.outputs

    @property
    def min_inputs(self) -> int:
        return _fewest(self.inputs)

    @property
    def max_inputs(self) -> int | None:
        return _most(self.inputs)

    @property
    def min_outputs(self) -> int:
        return _fewest(self.outputs)

    @property
    def max_outputs(self) -> int | None:
        return _most(self.outputs)

    @property
    def types(self) -> frozenset[str]:
        """Every type that some input or output allows."""
        names = {parameter.type for parameter in self.parameters}
        return frozenset(type_ for name in names for type_ in self.resolve(name))

    def constraint(self, name: str) -> TypeConstraint | None:
        for each in self.type_constraints:
            if each.name == name:
                return each
        return None

    def resolve(self, type_: str) -> tuple[str, ...]:
        """Gives the types that a parameter's `type` stands for, and none if it is not restricted."""
        if constraint := self.constraint(type_):
            return constraint.types
        return (type_,) if type_ else ()


def members_of(schema: Schema) -> tuple[Member, ...]:
    return (*schema.attributes, *schema.inputs, *schema.outputs, *schema.type_constraints)


def takes_any_type(schema: Schema) -> bool:
    """Tells whether some input or output is not restricted to any types."""
    return any(not parameter.type for parameter in schema.parameters)


def unused_constraints(schema: Schema) -> list[TypeConstraint]:
    used = {parameter.type for parameter in schema.parameters}
    return [each for each in schema.type_constraints if each.name not in used]


def _fewest(parameters: tuple[Parameter, ...]) -> int:
    # Values are bound by position, so an optional one before a needed one still takes a place.
    fewest = 0
    for position, parameter in enumerate(parameters):
        if parameter.option is not ParameterOption.OPTIONAL:
            fewest = max(fewest, position + parameter.min_arity)
    return fewest


def _most(parameters: tuple[Parameter, ...]) -> int | None:
    if any(parameter.option is ParameterOption.VARIADIC for parameter in parameters):
        return None
    return len(parameters)


# The only relative links in either package are to onnx's documents.
_UPSTREAM_DOCS = "https://github.com/onnx/onnx/blob/main/docs/"


def link_base(schema: Schema) -> str:
    """Gives where the relative links of the schema's texts lead."""
    return _UPSTREAM_DOCS if schema.source in PACKAGES else ""


def reference(name: str) -> str:
    """Writes a name as one inert word, for an anchor or a directive's argument. `unquote` reads it back."""
    return quote(name, safe="")
