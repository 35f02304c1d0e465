"""A model's nodes, as far as operators and kernels are concerned."""

from collections.abc import Iterator

from msgspec import Struct

from opdocgen.model import (
    AttributeType,
    Default,
    OperatorKey,
    Parameter,
    ParameterOption,
    Schema,
    parameter_at,
    shortest_float32,
)

ValueTypes = tuple[str | None, ...]
"""The type of each input or output. It is empty where it is not known, and None for a value that is left out."""


class NodeAttribute(Struct, frozen=True):
    """An attribute as a node sets it."""

    type: AttributeType
    value: float | str | tuple[int | str, ...] | None
    """It is None for anything but a number, a string or a short list. A long list gives each of its values once."""

    def holds(self, default: Default | None) -> bool:
        value = shortest_float32(self.value) if isinstance(self.value, float) else self.value
        return value is not None and value == default


class FixedBody(Struct, frozen=True):
    """A function body that is the same for every node."""

    opset: int
    """The opset that the body was written for."""
    is_outdated: bool
    """Whether one of its operators has another version at the model's opset."""


class NodeSignature(Struct, frozen=True, eq=False):
    """What some nodes have in common, which is all but their names and wiring."""

    domain: str
    name: str
    opset: int | None
    """The opset that the model imports of the nodes' domain, or None if it imports none."""
    attributes: dict[str, NodeAttribute]
    inputs: ValueTypes
    outputs: ValueTypes
    nodes: tuple[str, ...] = ()
    """The names of the nodes. There are none for a signature that occurs only in onnx's function bodies."""
    rank: int | None = None
    """The rank of the first input, where it was asked for and could be inferred."""
    version: int | None = None
    """The version in effect, if the installed packages know the operator."""
    is_local: bool = False
    """Whether it calls one of the model's own functions, whose nodes are signatures too."""
    has_body: bool | None = None
    """Whether onnx has a function body for it at this opset. It is None for an operator that onnx does not know."""
    body: tuple["NodeSignature", ...] | None = None
    """The signatures in that body, if it could be built."""
    fixed_body: FixedBody | None = None
    declared_outputs: ValueTypes = ()
    """The types that the model itself states for the outputs."""

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.name

    @property
    def is_typed(self) -> bool:
        return "" not in self.inputs and "" not in self.outputs


class Import(Struct, frozen=True):
    """One import of an opset."""

    domain: str
    opset: int
    function: str = ""
    """The local function that has it, if the model itself does not."""


class Model(Struct, frozen=True):
    """What a runtime looks at when it loads a model, without the weights."""

    path: str
    """Of the file itself or, if that is text, of a copy that onnxruntime can read."""
    ir_version: int
    opsets: dict[str, int]
    signatures: tuple[NodeSignature, ...]
    """The signatures of all its nodes, and of those in onnx's function bodies for them."""
    imports: tuple[Import, ...] = ()
    """All of them. Where a domain has several, the model's last is the one in `opsets`."""
    external_values: int = 0
    """How many values its initializers have in other files."""
    transforms_weights: bool = False
    """Whether some node reads one of those and only constants besides, so that a session would work it out ahead."""


def bound_values(parameters: tuple[Parameter, ...], types: ValueTypes) -> Iterator[tuple[Parameter, str]]:
    """Pairs each value that a node gives with the parameter that takes it."""
    takes_more = bool(parameters) and parameters[-1].option is ParameterOption.VARIADIC
    for position, type_ in enumerate(types):
        if type_ is not None and (position < len(parameters) or takes_more):
            yield parameter_at(parameters, position), type_


def variable_types(schema: Schema, inputs: ValueTypes, outputs: ValueTypes) -> dict[str, str]:
    """Gives the first known type of each type variable and parameter, by name. A kernel is chosen by these."""
    types: dict[str, str] = {}
    values = [*bound_values(schema.inputs, inputs), *bound_values(schema.outputs, outputs)]
    for parameter, type_ in values:
        if type_:
            types.setdefault(parameter.type, type_)
    for parameter, type_ in values:
        if type_ and not schema.constraint(parameter.name):
            types.setdefault(parameter.name, type_)
    return types
