"""What is known about operators. Nothing after the sources sees an onnx or onnxruntime object."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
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


@dataclass(frozen=True, slots=True)
class Kernel:
    """One registration of an implementation. It takes any one of the listed types for each key."""

    operator: str
    provider: str
    domain: str = DEFAULT_DOMAIN
    first: int = 1
    last: int | None = None
    types: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Example:
    """Python code that shows an operator in use."""

    operator: str
    name: str
    code: str
    domain: str = DEFAULT_DOMAIN


@dataclass(frozen=True, slots=True)
class Package:
    """A source that was read: the providers whose kernels it listed, and its newest opset per domain."""

    name: str
    version: str = ""
    providers: tuple[str, ...] = ()
    opsets: dict[str, int] = field(default_factory=dict, hash=False)
    has_text: bool = True


@dataclass(frozen=True, slots=True)
class Operator:
    """All versions of one operator, oldest first."""

    domain: str
    name: str
    versions: tuple[Schema, ...]
    kernels: tuple[Kernel, ...] = ()
    examples: tuple[Example, ...] = ()

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.name

    @property
    def qualified_name(self) -> str:
        return f"{self.domain}.{self.name}"

    @property
    def short_name(self) -> str:
        return short_name(self.domain, self.name)

    @property
    def latest(self) -> Schema:
        return self.versions[-1]

    def at(self, opset: int | None) -> Schema | None:
        """The version in effect at an opset, or the newest one."""
        if opset is None:
            return self.latest
        return next((schema for schema in reversed(self.versions) if schema.version <= opset), None)


def without_extensions(operator: Operator) -> Operator:
    """May leave no version at all."""
    return replace(operator, versions=tuple(schema for schema in operator.versions if not schema.extension))


@dataclass(frozen=True, slots=True)
class Catalog:
    """Operators, sorted by domain and name, and the packages that they came from."""

    operators: tuple[Operator, ...] = ()
    packages: tuple[Package, ...] = ()

    @property
    def schemas(self) -> Iterator[Schema]:
        return (schema for operator in self.operators for schema in operator.versions)

    @property
    def domains(self) -> dict[str, list[Operator]]:
        grouped: dict[str, list[Operator]] = {}
        for operator in self.operators:
            grouped.setdefault(operator.domain, []).append(operator)
        return grouped

    @property
    def providers(self) -> tuple[str, ...]:
        return tuple(sorted({provider for package in self.packages for provider in package.providers}))

    @property
    def opsets(self) -> dict[str, int]:
        """The newest opset of each domain."""
        newest = {}
        for domain, operators in self.domains.items():
            versions = [operator.latest.version for operator in operators]
            newest[domain] = max(versions + [package.opsets.get(domain, 0) for package in self.packages])
        return newest
