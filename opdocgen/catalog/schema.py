"""One version of one operator, and its parts."""

from dataclasses import dataclass
from enum import StrEnum

from opdocgen.catalog.defaults import Default

DEFAULT_DOMAIN = "ai.onnx"
PACKAGES = ("onnx", "onnxruntime")

OperatorKey = tuple[str, str]
"""A domain and a name."""


def domain_name(domain: str) -> str:
    return domain or DEFAULT_DOMAIN


def is_standard(domain: str) -> bool:
    return domain == DEFAULT_DOMAIN or domain.startswith(f"{DEFAULT_DOMAIN}.")


def short_name(domain: str, name: str) -> str:
    return name if domain == DEFAULT_DOMAIN else f"{domain}.{name}"


class AttributeType(StrEnum):
    # In the order of AttributeProto's numbers.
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

    @property
    def is_list(self) -> bool:
        return self.endswith("s")

    @property
    def item(self) -> "AttributeType":
        return AttributeType(self.removesuffix("s"))


class ParameterOption(StrEnum):
    SINGLE = "single"
    OPTIONAL = "optional"
    VARIADIC = "variadic"


class SupportLevel(StrEnum):
    COMMON = "common"
    EXPERIMENTAL = "experimental"


class Determinism(StrEnum):
    UNKNOWN = "unknown"
    DETERMINISTIC = "deterministic"
    NON_DETERMINISTIC = "non-deterministic"


@dataclass(frozen=True, slots=True)
class Attribute:
    """A named constant of a node."""

    name: str
    type: AttributeType = AttributeType.UNDEFINED
    required: bool = False
    default: Default | None = None
    description: str = ""


@dataclass(frozen=True, slots=True)
class Parameter:
    """An input or an output. Its type names a type constraint, is a type itself, or is empty for any."""

    name: str
    type: str = ""
    option: ParameterOption = ParameterOption.SINGLE
    homogeneous: bool = True
    min_arity: int = 1
    differentiable: bool | None = None
    description: str = ""

    @property
    def fewest(self) -> int:
        """How many values a node must give."""
        return 0 if self.option is ParameterOption.OPTIONAL else self.min_arity


@dataclass(frozen=True, slots=True)
class TypeConstraint:
    """A type variable. All parameters that use it have the same one of its types."""

    name: str
    types: tuple[str, ...]
    description: str = ""


Member = Attribute | Parameter | TypeConstraint


@dataclass(frozen=True, slots=True)
class BodyNode:
    """One node of a function body."""

    operator: str
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class FunctionBody:
    """What an operator expands to from an opset on. A body that depends on the node has no text."""

    opset: int
    depends_on_node: bool = False
    text: str = ""
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    nodes: tuple[BodyNode, ...] = ()


@dataclass(frozen=True, slots=True)
class Schema:
    """One version of an operator, in effect from the opset `version` to the opset `until`."""

    name: str
    domain: str = DEFAULT_DOMAIN
    version: int = 1
    until: int | None = None
    source: str = ""
    extension: bool = False
    support_level: SupportLevel = SupportLevel.COMMON
    deprecated: bool = False
    determinism: Determinism | None = None
    doc: str = ""
    attributes: tuple[Attribute, ...] = ()
    inputs: tuple[Parameter, ...] = ()
    outputs: tuple[Parameter, ...] = ()
    type_constraints: tuple[TypeConstraint, ...] = ()
    bodies: tuple[FunctionBody, ...] = ()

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
        return next((each for each in self.type_constraints if each.name == name), None)

    def resolve(self, type_: str) -> tuple[str, ...]:
        """The types that a parameter's `type` stands for; none if it is not restricted."""
        constraint = self.constraint(type_)
        return constraint.types if constraint else (type_,) if type_ else ()


def unused_constraints(schema: Schema) -> list[TypeConstraint]:
    used = {parameter.type for parameter in schema.parameters}
    return [each for each in schema.type_constraints if each.name not in used]


def _fewest(parameters: tuple[Parameter, ...]) -> int:
    # Values are bound by position, so an optional one before a needed one still takes a place.
    needed = (i + p.min_arity for i, p in enumerate(parameters) if p.option is not ParameterOption.OPTIONAL)
    return max(needed, default=0)


def _most(parameters: tuple[Parameter, ...]) -> int | None:
    return None if any(p.option is ParameterOption.VARIADIC for p in parameters) else len(parameters)
