"""Puts changes into words. A changed text shows whole sentences, old and new, with the changed words in bold."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby, repeat
from string import Formatter

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import counted
from opdocgen.base.ranges import consecutive
from opdocgen.changes import KINDS, Change, KernelTypes, Level, PlacedParameter
from opdocgen.changes.schemas import ANY
from opdocgen.model import Attribute, Default, ParameterOption, datatypes, literal
from opdocgen.notes import MeaningChange
from opdocgen.text import (
    Block,
    Code,
    Inline,
    ItemList,
    Paragraph,
    Quote,
    Span,
    Table,
    code,
    emphasised,
    joined,
    listing,
    phrase,
    plain,
    plain_blocks,
)
from opdocgen.text.parser import parse, parse_line

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?= +[^a-z ])")
_WORD = re.compile(r"\s+|\S+")
_MOST_PAIRS = 250_000  # matching takes quadratic time, and worse where items repeat
Row = tuple[Inline, ...]


class _TableRow(Struct, frozen=True):
    """One row of a table, with the heading that it needs to be read."""

    head: Row
    cells: Row


_Unit = _TableRow | Block
"""A sentence, a row, or a block that is not taken apart."""


def _sentences(spans: Inline) -> Iterator[Paragraph]:
    """Splits a paragraph into sentences. Emphasis is dropped, so that bold can mean changed."""
    sentences: list[list[Span]] = [[]]
    for span in spans:
        if span.kind == "break":
            sentences.append([])
        elif span.kind == "text":
            first, *others = _SENTENCE_END.split(span.text)
            sentences[-1].append(Span("text", first))
            sentences += ([Span("text", other.lstrip())] for other in others)
        elif span.text:
            sentences[-1].append(span)
    return (Paragraph(tuple(sentence)) for sentence in sentences if any(span.text.strip() for span in sentence))


def _units(blocks: Sequence[Block]) -> Iterator[_Unit]:
    for block in blocks:
        match block:
            case Paragraph(spans):
                yield from _sentences(spans)
            case ItemList(items):
                yield from _units([inner for item in items for inner in item])
            case Quote(inner):
                yield from _units(inner)
            case Table(rows):
                yield from (_TableRow(rows[0], cells) for cells in rows[1:] or rows)
            case _:
                yield block


def _edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[slice, slice]]:
    """Gives the stretches that differ, each as its place in the old and in the new sequence."""
    if len(old) * len(new) > _MOST_PAIRS:
        return [(slice(0, len(old)), slice(0, len(new)))]
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(slice(i, j), slice(k, m)) for tag, i, j, k, m in opcodes if tag != "equal"]


def _words(unit: _Unit) -> list[str]:
    """Gives the words, of which a span of code or a link is one."""
    if isinstance(unit, _TableRow):
        return [word for cell in unit.cells for word in _words(Paragraph(cell))]
    words = []
    for span in unit.spans if isinstance(unit, Paragraph) else ():
        if span.kind == "text":
            words += span.text.split()
        elif span.text.strip():
            words.append(span.text)
    return words


def _split(spans: Inline) -> Iterator[Span]:
    for span in spans:
        if span.kind == "text":
            yield from (Span("text", word) for word in _WORD.findall(span.text))
        elif span.text or span.kind == "break":
            yield span


def _likeness(unit: _Unit) -> Hashable:
    """Gives a value that is the same for units which differ only in spaces and code marks."""
    if isinstance(unit, Code):
        return "".join(unit.text.split())
    return "".join("".join(_words(unit)).split()) or unit


def _rejoined(pieces: Iterable[Span]) -> Iterator[Span]:
    """Makes one span again of the words and spaces that follow each other."""
    for is_text, run in groupby(pieces, lambda piece: piece.kind == "text"):
        if is_text:
            yield Span("text", "".join(piece.text for piece in run))
        else:
            yield from run


def _in_bold(spans: Inline, changed: Iterator[bool]) -> Inline:
    """Sets the changed words in bold. `changed` tells of each word in turn."""
    pieces = list(_split(spans))
    is_bold = [bool(piece.text.strip()) and next(changed) for piece in pieces]
    # A space is bold only between two changed words.
    for position in range(1, len(pieces) - 1):
        if not pieces[position].text.strip():
            is_bold[position] = is_bold[position - 1] and is_bold[position + 1]
    marked: list[Span] = []
    for is_changed, run in groupby(zip(is_bold, pieces, strict=True), lambda pair: pair[0]):
        words = _rejoined(piece for _, piece in run)
        marked += [Span("strong"), *words, Span("/strong")] if is_changed else words
    return tuple(marked)


def _changed_words(units: Sequence[_Unit], stretches: Sequence[slice]) -> Iterator[bool]:
    """Tells of each word in turn whether it lies in one of the stretches."""
    flags = [False] * sum(len(_words(unit)) for unit in units)
    for stretch in stretches:
        flags[stretch] = [True] * len(flags[stretch])
    return iter(flags)


def _container(unit: _Unit) -> object:
    """Gives the key that groups neighbouring sentences, and the rows of one table."""
    return unit.head if isinstance(unit, _TableRow) else type(unit)


def _side(label: str, units: Sequence[_Unit], stretches: Sequence[slice]) -> list[Block]:
    """Puts the units of the old or the new text together again, under a label such as "Was:"."""
    changed = _changed_words(units, stretches)
    blocks: list[Block] = []
    for _, run in groupby(units, _container):
        sentences: list[Inline] = []
        rows: list[Row] = []
        for unit in run:
            if isinstance(unit, Paragraph):
                sentences.append(_in_bold(unit.spans, changed))
            elif isinstance(unit, _TableRow):
                rows = rows or [unit.head]
                rows.append(tuple(_in_bold(cell, changed) for cell in unit.cells))
            else:
                blocks.append(unit)
        if sentences:
            blocks.append(Paragraph(joined(sentences, " ")))
        if rows:
            blocks.append(Table(tuple(rows)))
    if isinstance(blocks[0], Paragraph):
        return [Paragraph(phrase(emphasised(label), " ", blocks[0].spans)), *blocks[1:]]
    return [Paragraph(emphasised(label)), *blocks]


def _changed_lines(old: Code, new: Code) -> Code:
    before, after = old.text.split("\n"), new.text.split("\n")
    lines = []
    for dropped, added in _edits(before, after):
        lines += [f"- {line}" for line in before[dropped]] + [f"+ {line}" for line in after[added]]
    return Code("\n".join(lines), "diff")


def _passage(old: Sequence[_Unit], new: Sequence[_Unit]) -> Iterator[Block]:
    match old, new:
        case [Code() as before], [Code() as after]:
            yield _changed_lines(before, after)
        case [], _:
            yield from _side("Added:", new, [])
        case _, []:
            yield from _side("Dropped:", old, [])
        case _:
            old_words, new_words = ([word for unit in units for word in _words(unit)] for units in (old, new))
            edits = _edits(old_words, new_words)
            yield from _side("Was:", old, [dropped for dropped, _ in edits])
            yield from _side("Now:", new, [added for _, added in edits])


@lru_cache(maxsize=4096)
def changed_passages(old: str, new: str, link_base: str) -> tuple[Block, ...]:
    """Gives each stretch that differs, as it was and as it is now. A page and the changelog ask for the same pairs."""
    before, after = list(_units(parse(old, link_base))), list(_units(parse(new, link_base)))
    blocks: list[Block] = []
    for dropped, added in _edits(list(map(_likeness, before)), list(map(_likeness, after))):
        blocks += _passage(before[dropped], after[added])
    return tuple(blocks) or (Paragraph(phrase("Only the layout changes.")),)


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
