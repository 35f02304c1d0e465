"""Puts changes into words, and folds those that differ only in their subject."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from string import Formatter

from opdocgen.analysis.changes.kinds import KINDS, Change, KernelTypes, Level, PlacedParameter, TurnedMember
from opdocgen.analysis.changes.types import ANY
from opdocgen.catalog import datatypes
from opdocgen.catalog.defaults import Verbatim, literal
from opdocgen.catalog.schema import Attribute, ParameterOption, Schema
from opdocgen.rendering.pages.words import changed_words, words_of
from opdocgen.rendering.prose.tree import Inline, Span, code, listing, phrase, plain, strong, with_links

_FOLDED_KINDS = {
    "types-gained",
    "types-lost",
    "types-tied",
    "types-untied",
    "type-variable-changed",
    "differentiability-changed",
}
_GISTS = {
    "types-gained": "gains {new}",
    "differentiability-changed": "differentiability goes from {old} to {new}",
    "type-variable-changed": "{old} is now written {new}",
}


@dataclass(frozen=True, slots=True)
class Line:
    """One or more changes of one kind, in words. `details` are the items beneath it."""

    kind: str
    level: Level
    words: Inline
    gist: Inline
    """The words to use for many operators at once, which name no parameter where that does no harm."""
    details: tuple[Inline, ...]
    subjects: tuple[str | None, ...]

    @property
    def grade(self) -> Inline:
        """The level, as it stands at the start of the line."""
        return strong("Breaking") if self.level is Level.BREAKING else phrase(self.level.capitalize())


def _types(types: Sequence[str]) -> Inline:
    if types == [ANY]:
        return (Span("text", ANY),)
    tensors = [type_ for type_ in types if datatypes.split(type_)[0] == "tensor(*)"]
    others = datatypes.compact(type_ for type_ in types if type_ not in tensors)
    return listing([*map(datatypes.element_of, tensors), *others])


def _value(kind: str, value: object) -> Inline:
    if kind.startswith("default-"):
        assert isinstance(value, int | float | str | Verbatim | list)
        return listing([literal(tuple(value) if isinstance(value, list) else value)])
    if not isinstance(value, list):
        return listing([] if value in (None, "") else [value])
    return listing(value) if kind in ("types-tied", "types-untied") else _types(value)


def _attribute(attribute: Attribute) -> Inline:
    if attribute.default is None:
        return phrase(attribute.type)
    return phrase(f"{attribute.type}, default ", code(literal(attribute.default)))


def _parameter(placed: PlacedParameter) -> Inline:
    variadic = ", variadic" if placed.parameter.option is ParameterOption.VARIADIC else ""
    types = datatypes.compact(placed.types) or ["any type"]
    return phrase(f"position {placed.position}{variadic}, ", listing(types))


def _kernel_types(kernel_types: KernelTypes) -> Inline:
    described = []
    for combination in kernel_types.combinations:
        variables = [f"{name} = {', '.join(datatypes.compact(types))}" for name, types in combination.items()]
        if variables:
            described.append(", ".join(variables))
    return phrase(
        "for some of " if kernel_types.partly else "for ", listing(described) if described else "its fixed types"
    )


def _detail(change: Change) -> Inline:
    match change.detail:
        case Attribute() as attribute:
            return _attribute(attribute)
        case PlacedParameter() as placed:
            return _parameter(placed)
        case TurnedMember(attribute, placed) if change.kind == "attribute-to-input":
            need = "required" if placed.parameter.fewest else "optional"
            return phrase(f"position {placed.position}, {need}; was ", _attribute(attribute))
        case TurnedMember(attribute):
            return _attribute(attribute)
        case KernelTypes() as kernel_types:
            return _kernel_types(kernel_types)
        case Schema(deprecated=True):
            return phrase(", already deprecated")
    return ()


def values(change: Change) -> tuple[object, object]:
    """Gives the old and the new value for a program to read. A member that came or went is described in words."""
    match change.detail:
        case TurnedMember(attribute, placed) if change.kind == "attribute-to-input":
            return plain(_attribute(attribute)), placed.parameter.description
        case TurnedMember(attribute, placed):
            return f"position {placed.position}", plain(_attribute(attribute))
        case Attribute() | PlacedParameter() if change.kind.endswith("-added"):
            return None, plain(_detail(change))
        case Attribute() | PlacedParameter():
            return plain(_detail(change)), None
    return change.old, change.new


def _fill(change: Change, wording: str, subjects: Sequence[str | None]) -> Iterator[Span]:
    """Fills in the fields of a wording from `KINDS`."""
    for text, field, _, _ in Formatter().parse(wording):
        if text:
            yield Span("text", text)
        if field == "subject":
            yield from listing(subjects)
        elif field == "role" and change.kind == "text-changed" and change.subject is not None:
            yield from phrase(f"description of {change.role} ", listing(subjects))
        elif field == "role":
            yield Span("text", change.role)
        elif field == "old":
            yield from _value(change.kind, change.old)
        elif field == "new":
            yield from _value(change.kind, change.new)
        elif field == "detail":
            yield from _detail(change)


def _items_beneath(change: Change) -> tuple[Inline, ...]:
    if change.kind == "text-changed":
        return changed_words(str(change.old), str(change.new))
    if change.kind == "attribute-to-input" and isinstance(change.detail, TurnedMember):
        # An input has no default but the one that its description states.
        said = " ".join(words_of(change.detail.input.parameter.description))
        return (tuple(with_links(f"“{said}”")),) if said else ()
    return tuple((Span("text", f"{line.level} on upgrade: "), *line.words) for line in lines(change.nested))


def _line(change: Change, subjects: Sequence[str | None]) -> Line:
    wording = KINDS[change.kind].wording
    words = tuple(_fill(change, wording, subjects))
    gist = tuple(_fill(change, _GISTS[change.kind], subjects)) if change.kind in _GISTS else words
    return Line(change.kind, change.level, words, gist, _items_beneath(change), tuple(subjects))


def lines(changes: Iterable[Change]) -> list[Line]:
    """Words the changes, with the most serious first."""
    groups: dict[object, list[Change]] = {}
    for position, change in enumerate(changes):
        if change.kind in _FOLDED_KINDS:
            groups.setdefault((change.kind, repr(change.old), repr(change.new)), []).append(change)
        else:
            groups[position] = [change]
    worded = []
    for group in groups.values():
        worded.append(_line(group[0], [change.subject for change in group]))
    return sorted(worded, key=lambda line: list(Level).index(line.level))


def message(change: Change) -> str:
    """Words one change as plain text, with the items beneath it."""
    line = _line(change, [change.subject])
    if not line.details:
        return plain(line.words)
    return f"{plain(line.words)}: {'; '.join(map(plain, line.details))}"
