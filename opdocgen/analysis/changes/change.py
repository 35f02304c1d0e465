"""One change of one operator, as data. Its words come later, from the table of kinds."""

from msgspec import Struct

from opdocgen.analysis.changes.kinds import Kind, Level
from opdocgen.model.kernels import Combination
from opdocgen.model.schema import Attribute, Parameter, Schema
from opdocgen.notes import MeaningChange


class PlacedParameter(Struct, frozen=True):
    """An input or output that only one of two versions has."""

    side: str
    """Either `input` or `output`."""
    position: int
    parameter: Parameter
    types: tuple[str, ...]
    """The types that it allows. It allows any if there are none."""


class TurnedMember(Struct, frozen=True):
    """What is an attribute in one version, and an input of the same name in the other."""

    attribute: Attribute
    input: PlacedParameter


class KernelTypes(Struct, frozen=True):
    """The combinations of types that gain or lose a kernel, without the variables that allow only one type."""

    combinations: tuple[Combination, ...]
    partly: bool
    """Whether only some of the mixes in each combination are meant."""
    opsets: tuple[int, ...] = ()
    """The opsets that are meant, if not all those of the version."""


Detail = Attribute | PlacedParameter | TurnedMember | KernelTypes | MeaningChange | Schema | str


class Change(Struct, frozen=True):
    """One difference in one operator."""

    kind: Kind
    subject: str | None = None
    """The name of the attribute, parameter, constraint or provider that changed."""
    old: object = None
    """The value before the change, as plain JSON data."""
    new: object = None
    """The value after the change, as plain JSON data."""
    role: str = ""
    """The words for `{role}` in the wording: what the subject is, such as `input`, or a provider's short name."""
    detail: Detail | None = None
    """The thing that came or went, where that is more than a value."""
    nested: tuple["Change", ...] = ()
    """How a version that is added differs from the one before it."""
    nodes: tuple[str, ...] | None = None
    """The names of the nodes that it touches, once it is held against a model."""
    remedy: str = ""
    """What to do to those nodes, where they tell."""

    @property
    def level(self) -> Level:
        return self.kind.level
