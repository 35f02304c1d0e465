"""What keeps some valid nodes of a type from running, where others of that type run."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import cycle

from msgspec import Struct

from opdocgen.base import one_of
from opdocgen.model import AttributeType, Schema, literal
from opdocgen.model.graph import NodeSignature


class Trait(StrEnum):
    """What tells the nodes that do not run."""

    VALUE = "value"
    """The attribute has one of the values."""
    OTHER_VALUES = "other values"
    """The attribute's list is not these names, in this order and repeated as needed, in any letter case."""
    GIVEN = "given"
    """The node has the attribute, input or output."""
    RANK = "rank"
    """The first input has one of these ranks."""
    UNEVEN = "uneven"
    """The two halves of the attribute's list differ."""
    OPTION = "option"
    """The provider is used without this option."""
    PROCESSOR = "processor"
    """The processor lacks these instructions."""
    STATED = "stated"
    """The subject says it in words, and no model shows it."""


class Effect(StrEnum):
    """What becomes of such a node."""

    FALLS_BACK = "falls back"
    REFUSED = "is refused"
    FAILS = "fails when run"


def _is_uneven(items: tuple[object, ...]) -> bool:
    return items[: len(items) // 2] != items[len(items) // 2 :]


def list_traits(signature: NodeSignature) -> tuple[object, ...]:
    """Gives all that a condition can tell of the node's lists."""
    lists = [(each.type, each.value) for each in signature.attributes.values() if isinstance(each.value, tuple)]
    return tuple(items if type_ is AttributeType.STRINGS else _is_uneven(items) for type_, items in lists)


class Condition(Struct, frozen=True, array_like=True):
    """One thing that a provider lacks."""

    effect: Effect
    trait: Trait
    subject: str
    values: tuple[int | str, ...] = ()
    is_read: bool = False
    """Whether it was read in onnxruntime's source, and not found by a run."""

    @property
    def circumstance(self) -> str:
        """Such as `with mode = "cubic"`."""
        values = one_of([literal(value) for value in self.values]) if self.values else ""
        return {
            Trait.VALUE: f"with {self.subject} = {values}",
            Trait.OTHER_VALUES: f"with {self.subject} other than {literal(self.values)}",
            Trait.GIVEN: f"with {self.subject}",
            Trait.RANK: f"with {self.subject} of rank {values}",
            Trait.UNEVEN: f"with {self.subject} that differ at the two ends",
            Trait.OPTION: f"without the provider option {self.subject}",
            Trait.PROCESSOR: f"on a processor without {self.subject}",
            Trait.STATED: self.subject,
        }[self.trait]

    def holds_for(self, signature: NodeSignature, schema: Schema) -> bool | None:
        """Tells whether a node meets it in a default session, or None where the model does not show that."""
        given = signature.attributes.get(self.subject)
        default = next((each.default for each in schema.attributes if each.name == self.subject), None)
        value = given.value if given else default
        items = value if isinstance(value, tuple) else (value,)
        match self.trait:
            case Trait.VALUE:
                return any(item in self.values for item in items)
            case Trait.OTHER_VALUES:
                return bool(given) and any(str(a).lower() != str(b).lower() for a, b in zip(items, cycle(self.values)))
            case Trait.GIVEN:
                sides = (schema.inputs, signature.inputs), (schema.outputs, signature.outputs)
                names = [each.name for side in sides for each, type_ in zip(*side, strict=False) if type_ is not None]
                return bool(given) or self.subject in names
            case Trait.RANK:
                return None if signature.rank is None else signature.rank in self.values
            case Trait.UNEVEN:
                return bool(given) and _is_uneven(items)
        return True if self.trait is Trait.OPTION else None


def condition_words(conditions: Iterable[Condition]) -> str:
    """Such as `fails when run with mode = "cubic" or with Indices; falls back with clip (read, not run)`."""
    alike: dict[tuple[Effect, bool], list[str]] = {}
    for each in dict.fromkeys(conditions):
        alike.setdefault((each.effect, each.is_read), []).append(each.circumstance)
    return "; ".join(
        f"{effect} {', or '.join(circumstances)}" + (" (read in the source, not run)" if is_read else "")
        for (effect, is_read), circumstances in alike.items()
    )
