"""Writes GitHub Markdown, in the forms that Python-Markdown (MkDocs) reads the same way where there is one."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from urllib.parse import quote

from opdocgen.text import (
    Anchor,
    Block,
    Code,
    Definition,
    DefinitionList,
    Details,
    Diagram,
    Image,
    ItemList,
    Math,
    Outline,
    OutlineItem,
    Paragraph,
    Quote,
    Section,
    Span,
    Table,
    indent,
    one_line,
    visible,
)
from opdocgen.text.diagram import mermaid

_SIGNS = (
    r"[\\`$~|]",  # markup wherever they stand
    r"(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])",  # emphasis
    r"<(?![ =])|&(?=#?\w+;|#?\w*$)",  # HTML
    r"\](?=[(:])|!$",  # links and images
    r"\[(?=\^)|(?<=\[)[!^]",  # GitHub's footnotes and alerts
    r"(?<=\{)[{%#]",  # Liquid and Jinja, which some sites run over their pages
    r"(?<=\bwww)\.|:(?=//)|(?<!\w)@(?=\w)",  # what GitHub links by itself
)
_SKIP_WORDS = r"(?=[^\w ]|_)"  # makes the search quick
_SIGN = re.compile(f"{_SKIP_WORDS}(?:{'|'.join(_SIGNS)})")
_SIGN_OR_BRACE = re.compile(f"{_SKIP_WORDS}(?:{'|'.join(_SIGNS)}|[{{])")
_MAY_BE_SIGN = re.compile(r"[\\`$~|*_<&\[\]!{@]")  # most texts have none, and this search is far quicker
_BLOCK_START = re.compile(r"^(?:[-+*#>=\[]|\d+[.)](?= |$))")
# Python-Markdown knows no backslash escape for these.
_ENTITIES = {"<": "&lt;", "&": "&amp;", **{sign: f"&#{ord(sign)};" for sign in "$~|%^:@="}}
_MARKS = {"em": "*", "/em": "*", "strong": "**", "/strong": "**", "break": "<br>", "wrap": "\n"}
_TICKS = re.compile(r"`+")


def _escaped(match: re.Match[str]) -> str:
    digits, sign = match[0][:-1], match[0][-1]
    return digits + _ENTITIES.get(sign, f"\\{sign}")


def text(value: object) -> str:
    """Escapes a text so that it stays text anywhere in a line, and in a table."""
    return _BLOCK_START.sub(_escaped, _words(str(value)))


def _words(value: str) -> str:
    if not (_MAY_BE_SIGN.search(value) or "www." in value or "://" in value) and value.isprintable():
        return str(value)
    # Python-Markdown's attr_list makes HTML attributes of braces that follow markup or end a line.
    could_be_attributes = value.startswith("{") or value.rstrip().endswith("}")
    return (_SIGN_OR_BRACE if could_be_attributes else _SIGN).sub(_escaped, one_line(value))


def backticks(value: str, fewest: int) -> str:
    """Gives a run of backticks that is longer than any in `value`, and so can enclose it."""
    longest = max(map(len, _TICKS.findall(value))) if "`" in value else 0
    return "`" * max(fewest, longest + 1)


def code(value: object) -> str:
    content = one_line(str(value)).strip() or '""'
    ticks, padding = backticks(content, 1), " " if "`" in content else ""
    return f"{ticks}{padding}{content}{padding}{ticks}"


def code_block(value: str, language: str = "text") -> str:
    fence = backticks(value, 3)
    return f"{fence}{language}\n{visible(value)}\n{fence}"


def link(label: object, target: str) -> str:
    escaped = re.sub(r"(\\.)|([\[\]])", lambda match: match[1] or f"\\{match[2]}", _words(str(label)))
    return f"[{escaped}]({quote(target, safe='/:#?&=%@+,;~!$*')})"


def cell(markdown: str) -> str:
    """Makes our own Markdown fit a table cell: only code still holds bare pipes."""
    return markdown.replace("|", "\\|").replace("\n", "<br>")


@lru_cache(maxsize=4096)  # the same names, types and marks stand on every page
def _span(span: Span) -> str:
    match span.kind:
        case "text":
            return _words(span.text)
        case "sign":
            return span.text
        case "label":
            return text(span.text)
        case "code":
            return code(span.text)
        case "math":
            return f"$`{span.text}`$"
        case "image":
            return "!" + link(span.text, span.target)
        case "link" if span.text == span.target and "://" in span.text:
            return f"<{span.target}>"
        case "link" | "reference":
            return link(span.text, span.target)
        case "tag":
            return f"<{span.target}>{_words(span.text)}</{span.target}>"
        case _:
            return _MARKS[span.kind]


def inline(spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    for span in spans:
        piece = _span(span)
        if not pieces and span.kind == "text":
            piece = _BLOCK_START.sub(_escaped, piece)
        elif pieces and span.kind == "code" and pieces[-1].endswith("`"):
            pieces.append("<!-- -->")  # the backticks of two spans would run together
        pieces.append(piece)
    return "".join(pieces)


def _list(block: ItemList) -> str:
    items = []
    for i, item in enumerate(block.items):
        marker = "- " if block.start is None else f"{block.start + i}. "
        items.append(indent(write(item), marker.ljust(4), " " * max(4, len(marker))))
    return ("\n" if all(len(item) == 1 for item in block.items) else "\n\n").join(items)


def _definition(item: Definition) -> str:
    line = f"**{code(item.term)}**: {inline(item.facts)}"
    return indent(f"{line}\n\n{write(item.blocks)}" if item.blocks else line, "-   ", "    ")


def _outline(item: OutlineItem) -> str:
    lines = [inline(item.line), *map(_outline, item.items)]
    if item.blocks:
        beneath = write(item.blocks)
        lines.append(beneath if isinstance(item.blocks[0], Details) else f"\n{beneath}\n")
    return indent("\n".join(lines), "-   ", "    ")


def _details(block: Details) -> str:
    if block.is_open:
        return f"**{text(block.summary)}**\n\n{write(block.blocks)}"
    summary = escape(one_line(block.summary), quote=False).replace('"', "&#34;").replace("'", "&#39;")
    # Python-Markdown reads a fence inside HTML by itself, and anything else only with this attribute.
    opening = '<details markdown="1">' if block.style in ("text-change", "links", "kernels") else "<details>\n"
    return f"{opening}<summary>{summary}</summary>\n\n{write(block.blocks)}\n\n</details>"


def _block(block: Block, level: int) -> str:
    match block:
        case Paragraph(spans):
            return inline(spans)
        case Code(value, language):
            return code_block(value, language)
        case Math(tex):
            return code_block(tex, "math")
        case Image(description, target):
            return "!" + link(description, target)
        case Anchor(name):
            return f'<a name="{name}"></a>'
        case Quote(blocks):
            return indent(write(blocks), "> ", "> ")
        case ItemList():
            return _list(block)
        case Section(title, blocks):
            return f"{'#' * level} {text(title)}\n\n{write(blocks, level + 1)}"
        case Details():
            return _details(block)
        case DefinitionList(definitions):
            return "\n\n".join(map(_definition, definitions))
        case Outline(items):
            return "\n".join(map(_outline, items))
        case Diagram(boxes):
            return code_block(mermaid(boxes), "mermaid")
        case Table(rows, style):
            head, *body = (f"| {' | '.join(cell(inline(each)) for each in row)} |" for row in rows)
            centred = len(rows[0]) - 2 if style == "matrix" else 0
            return "\n".join([head, "|" + " --- |" * (len(rows[0]) - centred) + " :-: |" * centred, *body])


def write(blocks: Sequence[Block], level: int = 2) -> str:
    """`level` is that of the headings of sections."""
    pieces = []
    for i, block in enumerate(blocks):
        if i and isinstance(block, ItemList) and isinstance(blocks[i - 1], ItemList):
            pieces.append("<!-- -->")  # or the two lists would become one
        pieces.append(_block(block, level))
    return "\n\n".join(pieces)
