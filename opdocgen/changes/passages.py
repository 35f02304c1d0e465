"""Shows how a text changed: whole sentences, old and new, with the changed words in bold."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby

from msgspec import Struct

from opdocgen.text import (
    Block,
    Code,
    Inline,
    ItemList,
    Paragraph,
    Quote,
    Span,
    Table,
    emphasised,
    joined,
    phrase,
)
from opdocgen.text.parser import parse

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
