"""Puts changes into words."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from string import Formatter

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import counted
from opdocgen.base.ranges import consecutive
from opdocgen.changes import KINDS, Change, KernelTypes, Level, PlacedParameter
from opdocgen.changes.passages import changed_passages
from opdocgen.changes.schemas import ANY
from opdocgen.model import Attribute, Default, ParameterOption, datatypes, literal
from opdocgen.notes import MeaningChange
from opdocgen.text import (
    Block,
    Inline,
    Paragraph,
    Span,
    code,
    joined,
    listing,
    phrase,
    plain,
    plain_blocks,
)
from opdocgen.text.parser import parse, parse_line

_FOLDED_KINDS = {
    "types-gained",
    "types-lost",
    "types-tied",
    "types-untied",
    "type-variable-changed",
}
# These say nothing about what a node does, so a reader gets one line for all of them.
_COSMETIC_KINDS = {"text-tidied", "differentiability-changed"}
_LEVELS = list(Level)
_TEXT_KINDS = {"text-changed", "text-tidied"}
_ONLY_COSMETIC = phrase("only wording or differentiability marks change")
_ALSO_COSMETIC = phrase("some wording or differentiability marks change as well")
_GISTS = {
    "types-gained": "gains {new}",
    "type-variable-changed": "{old} is now written {new}",
}


class Line(Struct, frozen=True):
    """One or more changes of one kind, in words. `details` are the items beneath it."""

    kind: str
    level: Level
    words: Inline
    gist: Inline
    """The words to use for many operators at once, which name no parameter where that does no harm."""
    details: tuple[Inline, ...]
    subjects: tuple[str | None, ...]
    folded: tuple[Block, ...] = ()
    """The texts that changed, for a reader to open."""


@lru_cache(maxsize=1024)
def _types(types: tuple[str, ...]) -> Inline:
    if types == (ANY,):
        return phrase(ANY)
    tensors = [type_ for type_ in types if datatypes.split(type_)[0] == "tensor(*)"]
    others = datatypes.compact(type_ for type_ in types if type_ not in tensors)
    return listing([*map(datatypes.element_of, tensors), *others])


def _value(kind: str, value: object) -> Inline:
    if kind.startswith("default-"):
        return code(literal(msgspec.convert(value, Default)))
    if kind in ("value-gained", "value-lost"):
        assert isinstance(value, list)
        return joined((code(literal(each)) for each in value), " or ")
    if not isinstance(value, list):
        return listing([] if value in (None, "") else [value])
    return listing(value) if kind in ("types-tied", "types-untied") else _types(tuple(value))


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
    for combination, lacking in zip(kernel_types.combinations, kernel_types.lacking or repeat({}), strict=False):
        variables = []
        for name, types in combination.items():
            listed = ", ".join(datatypes.compact(lacking.get(name, types)))
            variables.append(f"{name} = " + (f"all its types{listed and ' but '}" if name in lacking else "") + listed)
        if variables:
            described.append(", ".join(variables))
    opening = "for some of " if kernel_types.partly else "for "
    ranges = ", ".join(opset_range(run[0], run[-1]) for run in consecutive(kernel_types.opsets))
    ending = f" at opset{'s' * (len(kernel_types.opsets) > 1)} {ranges}" if ranges else ""
    if not kernel_types.combinations:
        return phrase(ending)
    return phrase(opening, joined(map(code, described), ", and for ") if described else "its fixed types", ending)


def _meaning(known: MeaningChange, new_version: object) -> Inline:
    if isinstance(new_version, int) and known.version <= new_version:
        return phrase(f"changes its meaning at version {known.version}. ", parse_line(f"{known.what} {known.fix}"))
    opening = f"has another meaning before version {known.version}, which brought this: "
    return phrase(opening, parse_line(f"{known.what} {known.undo}".strip()))


def _detail(change: Change) -> Inline:
    attribute, placed = change.attribute, change.parameter
    if attribute and placed and change.kind == "attribute-to-input":
        need = "required" if placed.parameter.fewest else "optional"
        return phrase(f"position {placed.position}, {need}; was ", _attribute(attribute))
    if attribute:
        return _attribute(attribute)
    if placed:
        return _parameter(placed)
    if change.kernels:
        return _kernel_types(change.kernels)
    return _meaning(change.meaning, change.new) if change.meaning else phrase(change.remark)


def values(change: Change) -> tuple[object, object]:
    """Gives the old and the new value for a program to read. A member that came or went is described in words."""
    attribute, placed = change.attribute, change.parameter
    if attribute and placed and change.kind == "attribute-to-input":
        return plain(_attribute(attribute)), placed.parameter.description
    if attribute and placed:
        return f"position {placed.position}", plain(_attribute(attribute))
    if attribute or placed:
        words = plain(_detail(change))
        return (None, words) if change.kind.endswith("-added") else (words, None)
    return change.old, change.new


def _fill(change: Change, wording: str, subjects: Sequence[str | None]) -> Iterator[Span]:
    """Fills in the fields of a kind's wording."""
    for text, field, _, _ in Formatter().parse(wording):
        if text:
            takes_an = field == "role" and text.endswith(" a ") and change.role.startswith(tuple("AEIOaeio"))
            yield Span("text", f"{text[:-1]}n " if takes_an else text)
        if field == "subject":
            yield from listing(subjects)
        elif field == "role" and change.kind in _TEXT_KINDS and change.subject is not None:
            yield from phrase(f"description of {change.role} ", listing(subjects))
        elif field == "role":
            yield Span("text", change.role)
        elif field == "old":
            yield from _value(change.kind, change.old)
        elif field == "new":
            yield from _value(change.kind, change.new)
        elif field == "detail":
            yield from _detail(change)
        elif field == "remedy" and change.remedy:
            yield Span("text", f"; {change.remedy}")


def _changed_text(change: Change) -> tuple[Block, ...]:
    if change.kind in _TEXT_KINDS:
        return changed_passages(str(change.old), str(change.new), change.link_base)
    if change.kind == "attribute-to-input" and change.parameter:
        # An input has no default but the one that its description states.
        return tuple(parse(change.parameter.parameter.description))
    return ()


def _line(change: Change, subjects: Sequence[str | None]) -> Line:
    words = tuple(_fill(change, KINDS[change.kind].wording, subjects))
    gist = tuple(_fill(change, _GISTS[change.kind], subjects)) if change.kind in _GISTS else words
    beneath = lines(change.nested) if change.nested else ()
    nested = tuple(phrase(f"{line.level} on upgrade: ", line.words) for line in beneath)
    return Line(change.kind, change.level, words, gist, nested, tuple(subjects), _changed_text(change))


def _line_of_texts(changes: Sequence[Change]) -> Line:
    """Makes one line of all the descriptions that change, with each under its name."""
    names = [code(change.subject) if change.subject is not None else phrase("the operator") for change in changes]
    folded: list[Block] = []
    for name, change in zip(names, changes, strict=True):
        folded += Paragraph(phrase("Of ", name, ":")), *_changed_text(change)
    words = phrase("the descriptions of ", joined(names), " change")
    return replace(_line(changes[0], [each.subject for each in changes]), words=words, gist=words, folded=tuple(folded))


def _group_line(group: Sequence[Change], *, is_alone: bool) -> Line:
    subjects = tuple(change.subject for change in group)
    if group[0].kind in _COSMETIC_KINDS:
        words = _ONLY_COSMETIC if is_alone else _ALSO_COSMETIC
        return Line(group[0].kind, Level.COMPATIBLE, words, words, (), subjects)
    are_several_texts = group[0].kind == "text-changed" and len(group) > 1
    line = _line_of_texts(group) if are_several_texts else _line(group[0], subjects)
    if nodes := list(dict.fromkeys(name for change in group for name in change.nodes or ())):
        touched = f" ({node_names(nodes)})"
        return replace(line, words=phrase(line.words, touched), gist=phrase(line.gist, touched))
    return line


def most_serious_first(found: Iterable[Line]) -> list[Line]:
    return sorted(found, key=lambda line: _LEVELS.index(line.level))


def lines(changes: Iterable[Change]) -> list[Line]:
    """Words the changes, with the most serious first."""
    groups: dict[object, list[Change]] = {}
    for position, change in enumerate(changes):
        key: object = position  # most changes get a line of their own
        if change.kind in _FOLDED_KINDS:
            key = change.kind, repr(change.old), repr(change.new)
        elif change.kind in _COSMETIC_KINDS or change.kind == "text-changed":
            key = change.level
        groups.setdefault(key, []).append(change)
    return most_serious_first(_group_line(group, is_alone=len(groups) == 1) for group in groups.values())


def message(change: Change) -> str:
    """Words one change as plain text, with all that stands beneath it."""
    line = _line(change, [change.subject])
    beneath = "; ".join(map(plain, line.details)) or plain_blocks(line.folded)
    return f"{plain(line.words)}: {beneath}" if beneath else plain(line.words)


_NAMED_NODES = 3


def node_names(names: Sequence[str]) -> str:
    """Gives "5 nodes: a, b, c and 2 more"."""
    more = f" and {len(names) - _NAMED_NODES} more" if len(names) > _NAMED_NODES else ""
    return f"{counted(len(names), 'node')}: {', '.join(names[:_NAMED_NODES])}{more}"


def opset_range(first: int, last: int | None) -> str:
    if last is None:
        return f"{first}+"
    return str(first) if first == last else f"{first} to {last}"
