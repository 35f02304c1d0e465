"""Writes reStructuredText with no raw HTML. Only a link to an operator needs our Sphinx extension."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from urllib.parse import quote

from opdocgen.text import (
    Anchor,
    Block,
    Code,
    DefinitionList,
    Details,
    Diagram,
    Image,
    ItemList,
    Math,
    Outline,
    Paragraph,
    Quote,
    Section,
    Span,
    Table,
    indent,
    one_line,
    phrase,
    visible,
)

# Runs of dashes and dots are escaped as well, or Sphinx would turn them into dashes and an ellipsis.
_SIGN = re.compile(r"[\\*`|@]|_(?![^\W_])|:(?! |$)|(?<=-)-|(?<=\.)\.|(?<=\. )\.")
_BLOCK_START = re.compile(r"^(?=[^\w\\\s]|(?i:\d+|[a-z]|[ivxlcdm]+)[.)](?:\s|$))")
_TAG_MARKS = {"i": "*", "em": "*", "b": "**", "strong": "**"}
_SEPARATOR = "\\ "
THEME_CLASSES = {"gh-light-mode-only": "only-light", "gh-dark-mode-only": "only-dark"}


def _words(value: str) -> str:
    return _SIGN.sub(r"\\\g<0>", one_line(value))


def _starting_a_line(escaped: str) -> str:
    # A line of nothing but backslashes would be a transition.
    return _SEPARATOR + escaped if escaped.startswith("\\\\") else _BLOCK_START.sub(r"\\", escaped)


def text(value: object) -> str:
    """Escapes a text so that it stays text anywhere in a line."""
    return _starting_a_line(_words(str(value)))


def field_name(identifier: str) -> str:
    """Escapes a Python name that reST would take for a reference."""
    return identifier.replace("_", "\\_") if identifier.endswith("_") else identifier


def role_text(value: object) -> str:
    """Escapes the text between the backticks of a role or a link."""
    return _words(str(value).strip()).replace("<", "\\<") or '""'


def code(value: object) -> str:
    content = one_line(str(value)).strip() or '""'
    if "`" in content or "\\" in content:
        return ":literal:`" + re.sub(r"[\\`]", r"\\\g<0>", content) + "`"
    return f"``{content}``"


def code_block(value: str, language: str = "text") -> str:
    # The option line fixes the block's margin, so that an indented first line keeps its place.
    return f".. code-block:: {language}\n   :force:\n\n" + indent(visible(value), "   ", "   ")


def link(label: object, target: str) -> str:
    address = quote(target, safe="/:#?&=%@+,;~!$*()")
    return f"`{role_text(label)} <{re.sub(r'_$', '%5F', address)}>`__"


def _styled(value: str, mark: str) -> Iterator[tuple[str, bool]]:
    words = value.strip()
    if not (mark and words):
        yield _words(value), False
        return
    yield value[: len(value) - len(value.lstrip())], False
    yield f"{mark}{_words(words)}{mark}", True
    yield value[len(value.rstrip()) :], False


def _pieces(spans: Iterable[Span], open_marks: list[str]) -> Iterator[tuple[str, bool]]:
    """Gives each piece, and whether it is markup. reST cannot nest markup, so the innermost wins."""
    for span in spans:
        match span.kind:
            case "em" | "strong":
                open_marks.append(_TAG_MARKS[span.kind])
            case "/em" | "/strong":
                open_marks.pop()
            case "code":
                yield code(span.text), True
            case "math":
                guard = "{}" if span.text.endswith("\\") else ""  # a backslash would escape the closing backtick
                yield f":math:`{span.text}{guard}`", True
            case "link" | "reference" | "image":
                yield link(span.text, span.target), True
            case "operator":
                yield f":onnx:link:`{role_text(span.text)} <{quote(span.target, safe='')}>`", True
            case "document":
                yield f":doc:`{role_text(span.text)} <{span.target}>`", True
            case "tag" if span.target not in _TAG_MARKS:
                yield f":{span.target}:`{role_text(span.text)}`", True
            case "tag":
                yield from _styled(span.text, _TAG_MARKS[span.target])
            case _:
                yield from _styled(span.text or " ", open_marks[-1] if open_marks else "")


def inline(spans: Iterable[Span], open_marks: list[str] | None = None) -> str:
    """Writes one line. `open_marks` carries emphasis over from the line before."""
    line: list[str] = []
    after_markup = False
    for piece, is_markup in _pieces(spans, [] if open_marks is None else open_marks):
        if not piece:
            continue
        if not line and not is_markup:
            piece = _starting_a_line(piece.lstrip())
        elif line and (is_markup or after_markup):
            # Markup is recognised only next to a space or certain punctuation.
            touches_before = is_markup and not line[-1].endswith(" ")
            touches_after = after_markup and not piece.startswith((" ", ",", ".", ";", ")", ": "))
            if touches_before or touches_after:
                line.append(_SEPARATOR)
        if piece:
            line.append(piece)
            after_markup = is_markup
    return "".join(line).rstrip()


def _paragraph(spans: Iterable[Span]) -> str:
    open_marks: list[str] = []
    runs = groupby(spans, lambda span: span.kind == "break")
    lines = [inline(run, open_marks) for is_break, run in runs if not is_break]
    return "\n".join(f"| {line}" for line in lines) if len(lines) > 1 else "".join(lines)


def _image(description: str, target: str) -> str:
    """Sphinx would take a fragment for part of the file's name. Its themes have classes for those of GitHub."""
    path, _, fragment = target.partition("#")
    address = one_line(path).replace("\\", "\\\\").replace(" ", "\\ ")
    theme = f"\n   :class: {THEME_CLASSES[fragment]}" if fragment in THEME_CLASSES else ""
    return f".. image:: {address}{theme}\n   :alt: {one_line(description)}".rstrip()


def as_list(block: DefinitionList | Outline) -> ItemList:
    """In reST and in Sphinx, both are plain lists."""
    if isinstance(block, DefinitionList):
        return ItemList(
            tuple(
                (Paragraph(phrase((Span("code", each.term),), ": ", each.facts)), *each.blocks) for each in block.items
            )
        )
    items = []
    for each in block.items:
        nested = [Outline(each.items)] if each.items else []
        items.append((Paragraph(each.line), *nested, *each.blocks))
    return ItemList(tuple(items))


def _block(block: Block) -> str:
    match block:
        case Paragraph(spans):
            return _paragraph(spans)
        case Code(value, language):
            return code_block(value, language)
        case Math(tex):
            return f".. math::\n\n   {tex}"
        case Image(description, target):
            return _image(description, target)
        case Anchor(name):
            return f".. _{name}:"
        case Quote(blocks):
            # The empty comment ends whatever came before, which the indented lines would otherwise join.
            return "..\n\n" + indent(write(blocks), "   ", "   ")
        case ItemList(items, start):
            markers = ["- " if start is None else f"{start + i}. " for i in range(len(items))]
            pairs = zip(markers, items, strict=True)
            return "\n\n".join(indent(write(item), marker, " " * len(marker)) for marker, item in pairs)
        case Section(title, blocks) | Details(title, blocks):
            return f".. rubric:: {text(title)}\n\n{write(blocks)}"
        case DefinitionList() | Outline():
            return _block(as_list(block))
        case Diagram():
            return ""  # the body's text is next to it
        case Table(rows):
            cells = []
            for row in rows:
                for column, each in enumerate(row):
                    marker = "     - " if column else "   * - "
                    cells.append(indent(_paragraph(each), marker, " " * len(marker)))
            return f".. list-table::\n   :header-rows: {int(len(rows) > 1)}\n\n" + "\n".join(cells)


def write(blocks: Sequence[Block], level: int = 2) -> str:
    """A section gets a rubric, which has no level."""
    return "\n\n".join(map(_block, blocks))
