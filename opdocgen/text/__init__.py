"""The tree of blocks that every page is made of. Every string in it is plain: the writers do all escaping."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

_URL = re.compile(r"\b(https?://(?:[^\s<>()\[\]`\"\\|]|\([^\s<>()`\\|]{0,80}\)){1,500})(?<![.,;:!?'*])")
_SIGNED_WORD = re.compile(r"[-+]\S{1,20}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class Span(Struct, frozen=True, array_like=True):
    """A piece of a line.

    `em` and `strong` open a run that `/em` and `/strong` close, and `tag` is text in the HTML tag `target`. `label` is
    text that could stand at the start of a line too, and `wrap` a space at which the source goes on to a new line.
    A `reference` is a link that shows its label even if that is the address. `operator` and `document` are links that
    Sphinx resolves, to the operator or the page that `target` names. A `sign` is one of `SIGNS`, and its `target` is
    JSON for the script that shows a support table at one opset.
    """

    kind: Literal[
        "text", "label", "code", "math", "break", "wrap", "link", "reference", "operator", "document", "image", "tag",
        "sign", "em", "/em", "strong", "/strong",
    ]  # fmt: skip
    text: str = ""
    target: str = ""


YES, PARTLY, NO, UNKNOWN = "✓", "◐", "✗", "?"
SIGNS = {YES: "yes", PARTLY: "partly", NO: "no", UNKNOWN: "unknown"}
"""The name of each, for a screen reader and a style sheet."""

Inline = tuple[Span, ...]
LINE_BREAK: Inline = (Span("break"),)

WRAP: Inline = (Span("wrap", " "),)


class _Block(Struct, frozen=True, array_like=True, tag=True):
    """With its tag, a block can be stored and read back."""


class Paragraph(_Block, frozen=True):
    """Running text."""

    spans: Inline


class Code(_Block, frozen=True):
    """Lines that keep their layout."""

    text: str
    language: str = "text"
    style: str = ""
    """`signature`, or `setup` for code that the examples of its page need."""


class Math(_Block, frozen=True):
    """A formula on a line of its own."""

    tex: str


class Table(_Block, frozen=True):
    """Rows of cells, of which the first is the heading."""

    rows: tuple[tuple[Inline, ...], ...]
    style: Literal["", "matrix", "operators", "promotion", "support"] = ""


class Quote(_Block, frozen=True):
    """Blocks that are set off as a quotation."""

    blocks: tuple["Block", ...]


class ItemList(_Block, frozen=True):
    """A list that is numbered from `start`, or has bullets if that is None."""

    items: tuple[tuple["Block", ...], ...]
    start: int | None = None


class Image(_Block, frozen=True):
    """A picture. Only a note has these, since a schema's text never loads one."""

    description: str
    target: str


class Anchor(_Block, frozen=True):
    """A place that a link leads to. Its name has only small letters, digits and hyphens, which every markup keeps."""

    name: str


class Section(_Block, frozen=True):
    """Blocks under a heading."""

    title: str
    blocks: tuple["Block", ...]
    anchor: str = ""
    """Only HTML writes this and `alias`, which is a second anchor. Markdown and Sphinx make theirs of the title."""
    alias: str = ""
    style: str = ""


class Details(_Block, frozen=True):
    """Blocks that are folded away under a summary, unless they are open."""

    summary: str
    blocks: tuple["Block", ...]
    is_open: bool = False
    style: Literal["", "example", "setup example", "text-change", "links", "kernels"] = ""
    anchor: str = ""


class Definition(Struct, frozen=True):
    """A name in code, a line of facts about it, and its description."""

    term: str
    facts: Inline
    blocks: tuple["Block", ...]
    anchor: str = ""
    alias: str = ""


class DefinitionList(_Block, frozen=True):
    items: tuple[Definition, ...]


class OutlineItem(Struct, frozen=True):
    """One line, with the lines and the blocks beneath it."""

    words: Inline
    items: tuple["OutlineItem", ...] = ()
    blocks: tuple["Block", ...] = ()
    level: str = ""
    """How serious a change is."""

    @property
    def line(self) -> Inline:
        """The words after the level, for a markup that has no colours."""
        mark = strong if self.level == "breaking" else phrase
        return phrase(mark(self.level.capitalize()), ": ", self.words) if self.level else self.words


class Outline(_Block, frozen=True):
    """A tight list of changes."""

    items: tuple[OutlineItem, ...]


class Box(Struct, frozen=True):
    """A node of a function body, or one of its inputs and outputs."""

    label: str
    is_value: bool
    sources: tuple[int, ...]
    """The positions of the earlier boxes that lead to this one."""


class Diagram(_Block, frozen=True):
    boxes: list[Box]


Prose = Paragraph | Code | Math | Table | Quote | ItemList | Image | Anchor
Block = Prose | Section | Details | DefinitionList | Outline | Diagram


def visible(text: str) -> str:
    """Spells out control characters, which would end a line or drive a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """Spells out line ends and tabs too, for a text that must stay on its line."""
    if text.isprintable():
        return str(text)  # a member of an enum would not be plain text to YAML
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


def is_signed_word(cell: Inline) -> bool:
    """Tells a cell such as -FLT_MAX, which a narrow table would break after its sign."""
    return bool(_SIGNED_WORD.fullmatch("".join([span.text for span in cell])))


def with_links(text: str) -> Iterator[Span]:
    for i, piece in enumerate(_URL.split(text) if "://" in text else [text]):
        if piece:
            yield Span("link", piece, piece) if i % 2 else Span("text", piece)


def code(text: object) -> Inline:
    return (Span("code", str(text)),)


def label(text: str) -> Inline:
    return (Span("label", text),)


def strong(words: str | Inline) -> Inline:
    return Span("strong"), *phrase(words), Span("/strong")


def emphasised(text: str) -> Inline:
    return Span("em"), Span("text", text), Span("/em")


def phrase(*parts: str | Inline) -> Inline:
    """Puts words and spans in a row, as in `phrase("default ", code(1))`."""
    spans: list[Span] = []
    for part in parts:
        if not isinstance(part, str):
            spans += part
        elif part:
            spans.append(Span("text", str(part)))
    return tuple(spans)


def joined(phrases: Iterable[str | Inline], separator: str | Inline = ", ") -> Inline:
    between, spans = phrase(separator), list[Span]()
    for each in phrases:
        spans += between
        spans += phrase(each) if isinstance(each, str) else each
    return tuple(spans[len(between) :])


def paragraph(*parts: str | Inline) -> list[Block]:
    """Gives no paragraph if there are no words."""
    return [Paragraph(spans)] if (spans := phrase(*parts)) else []


def listing(items: Iterable[object]) -> Inline:
    """Sets each item as code, with commas between them."""
    return joined(map(code, items)) or phrase("none")


def plain(spans: Iterable[Span]) -> str:
    """Gives the words with no markup but the backticks of code."""
    pieces = []
    for span in spans:
        if span.kind == "code":
            pieces.append(f"`{span.text}`")
        elif span.kind == "break":
            pieces.append(" ")
        else:
            pieces.append(span.text)
    return "".join(pieces)


def plain_blocks(blocks: Iterable[Block]) -> str:
    pieces = []
    for block in blocks:
        match block:
            case Paragraph(spans):
                pieces.append(plain(spans))
            case Code(text) | Math(text) | Image(text):
                pieces.append(" ".join(text.split()))
            case Table(rows):
                pieces += (" | ".join(map(plain, row)) for row in rows)
            case Quote(inner):
                pieces.append(plain_blocks(inner))
            case ItemList(items):
                pieces += map(plain_blocks, items)
    return " ".join(pieces)


def indent(text: str, first: str, rest: str) -> str:
    """Puts `first` before the first line, and `rest` before each of the others."""
    head, *tail = text.split("\n")
    return "\n".join([(first + head).rstrip(), *((rest + line).rstrip() for line in tail)])


_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bal)(?<!a\.k\.a)(?<!\.)[.!?](?=\s+[^a-z\s]|\s*$)")
_LONGEST = 200


def _is_heading(block: Paragraph) -> bool:
    kinds = [span.kind for span in block.spans]
    return kinds[:1] == ["strong"] and kinds.index("/strong") == len(kinds) - 1


def summarise(blocks: Sequence[Block]) -> Inline:
    """Gives the first sentence on one line and without emphasis. A long one is cut at a word."""
    paragraphs = [block for block in blocks if isinstance(block, Paragraph)] or [Paragraph(())]
    first = next((each for each in paragraphs if not _is_heading(each)), paragraphs[0])
    spans: list[Span] = []
    room = _LONGEST
    for span in first.spans:
        span = Span("text", " ") if span.kind == "break" else span
        if span.kind == "text" and (end := _SENTENCE_END.search(span.text, 0, room + 40)) and end.end() <= room:
            return (*spans, Span("text", span.text[: end.end()]))
        if len(span.text) > room:
            words = span.text[:room].rpartition(" ")[0] if span.kind == "text" else ""
            return (*spans, Span("text", f"{words} …"))
        if span.text:
            spans.append(span)
            room -= len(span.text)
    if spans and spans[-1].kind == "text" and spans[-1].text.endswith(":"):
        spans[-1] = Span("text", f"{spans[-1].text[:-1]} …")
    return tuple(spans)


def tidied(text: str) -> str:
    """Leaves no space at the end of a line, and one line end at that of the text, as hooks want it."""
    return "\n".join(map(str.rstrip, text.split("\n"))).strip("\n") + "\n"
