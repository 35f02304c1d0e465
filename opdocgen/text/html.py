"""Writes HTML."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape, unescape
from typing import TYPE_CHECKING
from urllib.parse import quote

from opdocgen.text import (
    SIGNS,
    Anchor,
    Block,
    Code,
    Definition,
    DefinitionList,
    Details,
    Diagram,
    Image,
    Inline,
    ItemList,
    Math,
    Outline,
    OutlineItem,
    Paragraph,
    Quote,
    Section,
    Span,
    Table,
    is_signed_word,
    one_line,
    visible,
)
from opdocgen.text.diagram import svg

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


# The converter also passes on links, styles and classes.
_ATTRIBUTES = {
    *("accent", "columnalign", "depth", "display", "displaystyle", "fence", "form", "height", "linethickness"),
    *("lspace", "mathvariant", "maxsize", "minsize", "rspace", "scriptlevel", "separator", "stretchy", "width"),
}


def _written(element: "Element") -> str:
    """Writes an element, since the converter's own writer leaves the content of a text command unescaped."""
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    inside = escape(unescape(element.text or "")) + "".join(map(_written, element))
    return f"<{element.tag}{attributes}>{inside}</{element.tag}>"


@lru_cache(maxsize=1024)
def mathml(tex: str, *, is_block: bool) -> str:
    """Converts a formula, or shows it as code if that fails."""
    from latex2mathml.converter import convert_to_element  # most texts have no math

    try:
        written = _written(convert_to_element(tex, display="block" if is_block else "inline"))
    except Exception:  # its errors have no common base class
        return f"<code>{escape(tex)}</code>"
    return written.replace("<math", f'<math alttext="{escape(tex)}"', 1)


_MARKS = {"em": "<em>", "/em": "</em>", "strong": "<strong>", "/strong": "</strong>", "break": "<br>"}
_OUTSIDE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)


def text(value: object) -> str:
    """Escapes a text so that it stays text, in an attribute too."""
    return escape(one_line(str(value)))


def breakable(name: str) -> str:
    """Lets a long name wrap between its words."""
    return "<wbr>".join(map(text, re.split(r"(?<=[a-z_])(?=[A-Z])", name)))


def code(value: object) -> str:
    return "<code>" + (text(value).strip() or '""') + "</code>"


def code_block(value: str, language: str = "text", style: str = "") -> str:
    # A box that scrolls must be reachable by keyboard.
    opening = '<pre tabindex="0" class="setup">' if style == "setup" else '<pre tabindex="0">'
    return f'{opening}<code class="language-{text(language)}">{escape(visible(value), quote=False)}</code></pre>'


_SHORT_SIGNATURE = 38  # which fits on a phone
_SIGNATURE_PIECE = re.compile(r'"(?:\\.|[^"\\])*"|[^"()\[\],]+|.', re.DOTALL)


def signature(value: str) -> str:
    """Wraps each parameter in a span, so that a narrow screen can give it a line of its own."""
    pieces, depth = [], 0
    for piece in _SIGNATURE_PIECE.findall(visible(value)):
        before, depth = depth, depth + (piece in "([") - (piece in ")]")
        if before and not depth:
            pieces.append("</span>")
        pieces.append(escape(piece, quote=False))
        if depth == 1 and (piece == "," or not before):
            pieces.append("</span><span>" if before else "<span>")
    is_regular = depth == 0 and pieces.count("<span>") == pieces.count("</span>") and len(value) > _SHORT_SIGNATURE
    return "".join(pieces) if is_regular else escape(visible(value), quote=False)


def _address(target: str) -> str:
    return escape(quote(target, safe="/:#?&=%@+,;~!$*()"))


def link(label: object, target: str) -> str:
    return f'<a href="{_address(target)}">{text(label)}</a>'


def _image(description: str, target: str) -> str:
    """A page makes no outside request, so an image on the web is a link."""
    if _OUTSIDE.match(target):
        return link(description or target, target)
    return f'<img src="{_address(target)}" alt="{text(description)}">'


@lru_cache(maxsize=16384)  # the same names, types and marks stand on every page
def _span(span: Span) -> str:
    match span.kind:
        case "text" | "label" | "wrap":
            return text(span.text)
        case "code":
            return code(span.text)
        case "sign":
            name, by_opset = SIGNS[span.text], span.target and f' data-opsets="{escape(span.target)}"'
            return f'<span class="sign {name}" role="img" aria-label="{name}"{by_opset}>{span.text}</span>'
        case "math":
            return mathml(span.text, is_block=False)
        case "link" | "reference":
            return link(span.text, span.target)
        case "image":
            return _image(span.text, span.target)
        case "tag":
            return f"<{span.target}>{text(span.text)}</{span.target}>"
        case _:
            return _MARKS[span.kind]


def inline(spans: Iterable[Span]) -> str:
    return "".join(map(_span, spans))


def _row(cells: Sequence[Inline], tag: str, *, has_label: bool = False) -> str:
    written = [f'<th scope="row">{inline(cells[0])}</th>'] if has_label else []
    for cell in cells[has_label:]:
        keep_whole = ' class="one-word"' if is_signed_word(cell) else ""
        written.append(f"<{tag}{keep_whole}>{inline(cell)}</{tag}>")
    return f"<tr>{''.join(written)}</tr>"


def heading(level: int, anchor: str, title: str, aside: str = "") -> str:
    """Makes a heading that links to itself."""
    small = f" <small>{text(aside)}</small>" if aside else ""
    return f'<h{level} id="{text(anchor)}"><a href="#{quote(anchor, safe="")}">{text(title)}</a>{small}</h{level}>'


def alias(anchor: str) -> str:
    """An anchor with no number means the version in effect. Without the script, that is the newest."""
    return f'<span class="unnumbered" id="{anchor}"></span>' if anchor else ""


def _definition(item: Definition) -> str:
    term = f'{alias(item.alias)}<a href="#{item.anchor}">{code(item.term)}</a> <span>{inline(item.facts)}</span>'
    return f'<div id="{item.anchor}"><dt>{term}</dt>\n<dd>{write(item.blocks)}</dd></div>'


def _outline(item: OutlineItem) -> str:
    level = f'<span class="level {item.level}">{item.level.capitalize()}</span> ' if item.level else ""
    items = f"<ul>{''.join(map(_outline, item.items))}</ul>" if item.items else ""
    return f"<li>{level}{inline(item.words)}{items}{' ' * bool(item.blocks)}{write(item.blocks)}</li>"


def _details(block: Details) -> str:
    attributes = "".join(
        f' {name}="{value}"' for name, value in (("class", block.style), ("id", block.anchor)) if value
    )
    content = f"<div>{write(block.blocks)}</div>" if block.style == "text-change" else write(block.blocks)
    return f"<details{attributes}{' open' * block.is_open}><summary>{text(block.summary)}</summary>{content}</details>"


def _block(block: Block, level: int) -> str:
    match block:
        case Paragraph(spans):
            return f"<p>{inline(spans)}</p>"
        case Code(value, _, "signature"):
            return f'<pre tabindex="0"><code class="language-text">{signature(value)}</code></pre>'
        case Code(value, language, style):
            return code_block(value, language, style)
        case Math(tex):
            return f'<div class="scroll" tabindex="0">{mathml(tex, is_block=True)}</div>'
        case Image(description, target):
            return f"<p>{_image(description, target)}</p>"
        case Anchor(name):
            return f'<span id="{name}"></span>'
        case Quote(blocks):
            return f"<blockquote>{write(blocks)}</blockquote>"
        case ItemList(items, start):
            inside = "\n".join(f"<li>{write(item)}</li>" for item in items)
            return f"<ul>{inside}</ul>" if start is None else f'<ol start="{start}">{inside}</ol>'
        case Section(title, blocks, anchor, second, style):
            plain = f'<h{level} class="{style}">{text(title)}</h{level}>'
            return f"{alias(second)}{heading(level, anchor, title) if anchor else plain}\n{write(blocks, level + 1)}"
        case Details():
            return _details(block)
        case DefinitionList(definitions):
            return "\n".join(['<dl class="members">', *map(_definition, definitions), "</dl>"])
        case Outline(lines):
            return "\n".join(['<ul class="changes">', *map(_outline, lines), "</ul>"])
        case Diagram(boxes):
            return svg(boxes)
        case Table(rows, style):
            body = "\n".join(_row(row, "td", has_label=style == "support") for row in rows[1:])
            table = f"<table><thead>{_row(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
            return f'<div class="{f"scroll {style}".strip()}" tabindex="0">{table}</div>'


def write(blocks: Sequence[Block], level: int = 2) -> str:
    """`level` is that of the headings of sections."""
    return "\n".join(_block(block, level) for block in blocks)
