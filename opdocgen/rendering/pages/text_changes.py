"""What changed between two texts: whole sentences, rows and formulas, old and new, with the changed words in bold."""

import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from msgspec import Struct

from opdocgen.rendering.prose.tree import (
    Block,
    Code,
    Inline,
    ItemList,
    Paragraph,
    Quote,
    Span,
    Table,
    emphasised,
    phrase,
)

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?= +[^a-z ])")
_WORD = re.compile(r"\s+|\S+")
_MOST_PAIRS = 250_000  # matching takes quadratic time, and worse where items repeat
Row = tuple[Inline, ...]


class _TableRow(Struct, frozen=True):
    head: Row
    cells: Row


_Unit = Paragraph | _TableRow | Block
"""A sentence, a row, or a block that is not taken apart."""


def _sentences(spans: Inline) -> Iterator[Paragraph]:
    """Emphasis is dropped, so that bold can mean changed."""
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
    """Gives the stretches that differ."""
    if len(old) * len(new) > _MOST_PAIRS:
        return [(slice(0, len(old)), slice(0, len(new)))]
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(slice(i, j), slice(k, m)) for tag, i, j, k, m in opcodes if tag != "equal"]


def _words(unit: _Unit) -> list[Span]:
    if isinstance(unit, _TableRow):
        return [word for cell in unit.cells for word in _words(Paragraph(cell))]
    return [word for word in _split(unit.spans) if word.text.strip()] if isinstance(unit, Paragraph) else []


def _split(spans: Inline) -> Iterator[Span]:
    for span in spans:
        if span.kind == "text":
            yield from (Span("text", word) for word in _WORD.findall(span.text))
        elif span.text or span.kind == "break":
            yield span


def _likeness(unit: _Unit) -> Hashable:
    """Code marks come and go as texts are tidied, and would drown the words."""
    if isinstance(unit, Code):
        return "".join(unit.text.split())
    return "".join("".join(word.text.split()) for word in _words(unit)) or unit


def _in_bold(spans: Inline, changed: Iterator[bool]) -> Inline:
    """`changed` tells of each word in turn."""
    marked: list[Span] = []
    pieces = list(_split(spans))
    flags: list[bool | None] = [next(changed) if piece.text.strip() else None for piece in pieces]
    for position, flag in enumerate(flags):
        if flag is None:  # a space is bold only between two changed words
            flags[position] = 0 < position < len(flags) - 1 and bool(flags[position - 1] and flags[position + 1])
    for is_changed, run in groupby(zip(flags, pieces, strict=True), lambda pair: pair[0]):
        joined: list[Span] = []
        for is_text, alike in groupby((piece for _, piece in run), lambda piece: piece.kind == "text"):
            listed = list(alike)
            joined += [Span("text", "".join(piece.text for piece in listed))] if is_text else listed
        marked += [Span("strong"), *joined, Span("/strong")] if is_changed else joined
    return tuple(marked)


def _side(label: str, units: Sequence[_Unit], stretches: Sequence[slice]) -> Iterator[Block]:
    flags = [False] * sum(len(_words(unit)) for unit in units)
    for stretch in stretches:
        flags[stretch] = [True] * len(flags[stretch])
    changed = iter(flags)
    opening: Inline = emphasised(label)
    for kind, run in groupby(units, lambda unit: unit.head if isinstance(unit, _TableRow) else type(unit)):
        alike = list(run)
        sentences = [_in_bold(each.spans, changed) for each in alike if isinstance(each, Paragraph)]
        if opening or sentences:
            spaced = phrase(opening, *(part for sentence in sentences for part in (" ", sentence)))
            yield Paragraph(spaced if opening else spaced[1:])
        opening = ()
        if isinstance(kind, tuple):
            rows = [each.cells for each in alike if isinstance(each, _TableRow)]
            yield Table((kind, *(tuple(_in_bold(cell, changed) for cell in row) for row in rows)))
        else:
            yield from (each for each in alike if not isinstance(each, Paragraph | _TableRow))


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
            old_words, new_words = ([word.text for unit in units for word in _words(unit)] for units in (old, new))
            edits = _edits(old_words, new_words)
            yield from _side("Was:", old, [dropped for dropped, _ in edits])
            yield from _side("Now:", new, [added for _, added in edits])


def changed_passages(old: Sequence[Block], new: Sequence[Block]) -> tuple[Block, ...]:
    before, after = list(_units(old)), list(_units(new))
    blocks: list[Block] = []
    for dropped, added in _edits(list(map(_likeness, before)), list(map(_likeness, after))):
        blocks += _passage(before[dropped], after[added])
    return tuple(blocks) or (Paragraph(phrase("Only the layout changes.")),)
