"""Turns blocks into docutils nodes.

Sphinx walks every node of a page many times while it reads, and then pickles them all. So blocks stay data until their
page is written, unless they hold something that Sphinx collects while it reads.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any
from urllib.parse import quote

from docutils import nodes
from msgspec import Struct, structs
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.writers.html5 import HTML5Translator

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
    Paragraph,
    Quote,
    Section,
    Span,
    Table,
    html,
    is_signed_word,
    one_line,
    phrase,
    rst,
    strong,
    tidied,
    visible,
)
from opdocgen.text.diagram import svg

_STYLES: dict[str, type[nodes.TextElement]] = {
    **dict.fromkeys(("i", "em"), nodes.emphasis),
    **dict.fromkeys(("b", "strong"), nodes.strong),
    "sub": nodes.subscript,
    "sup": nodes.superscript,
}
_TABLE_CLASSES = {
    "matrix": ["longtable", "onnx-matrix"],
    "operators": ["colwidths-given", "longtable", "onnx-operators"],
    "promotion": ["onnx-promotion"],
    "support": ["onnx-support"],
}


class Unwritten(nodes.General, nodes.Element):
    """Has `blocks`, and the `docname` of their page."""


class Fold(nodes.General, nodes.Element):
    """A block that a reader opens. Its first child is a paragraph with the title."""


class Signature(nodes.literal_block):
    """In HTML, each of its parameters can have a line of its own."""


class Drawing(nodes.General, nodes.Element):
    """Has the `svg` of a diagram. As raw HTML, its labels would end up in the search."""


def _is_collected(value: object) -> bool:
    """Tells whether there is a formula, an image or a label in it."""
    if isinstance(value, Span):
        return value.kind == "math"
    if isinstance(value, tuple):
        return any(map(_is_collected, value))
    return isinstance(value, Math | Image | Anchor) or (
        isinstance(value, Struct) and _is_collected(structs.astuple(value))
    )


class Writer:
    """Writes the blocks of one page."""

    def __init__(self, document: nodes.document, docname: str) -> None:
        self._document = document
        self._docname = docname

    def _cross_reference(self, span: Span) -> nodes.Node:
        domain, role = ("onnx", "link") if span.kind == "operator" else ("std", "doc")
        target = quote(span.target, safe="") if span.kind == "operator" else span.target
        words = nodes.inline("", one_line(span.text.strip()) or '""', classes=["xref", domain, f"{domain}-{role}"])
        place = {"refdoc": self._docname, "refdomain": domain, "reftype": role, "reftarget": target}
        return pending_xref("", words, refexplicit=True, refwarn=role == "doc", **place)

    def _span(self, span: Span, style: str) -> list[nodes.Node]:
        """As in reST, markup does not nest, and the innermost wins."""
        words = one_line(span.text)
        match span.kind:
            case "code":
                return [nodes.literal("", words.strip() or '""')]
            case "sign":
                return [nodes.inline("", span.text, classes=["onnx-sign", f"onnx-{SIGNS[span.text]}"])]
            case "math":
                return [nodes.math("", span.text)]
            case "link" | "reference" | "image":
                address = quote(span.target, safe="/:#?&=%@+,;~!$*()")
                return [nodes.reference("", words.strip() or '""', refuri=address)]
            case "operator" | "document":
                return [self._cross_reference(span)]
        style = span.target if span.kind == "tag" else style
        if not (style and words.strip()):
            return [nodes.Text(words)]
        before, inner, after = words.partition(words.strip())
        return [
            *map(nodes.Text, filter(None, [before])),
            _STYLES[style]("", inner),
            *map(nodes.Text, filter(None, [after])),
        ]

    def _paragraph(self, spans: Inline) -> list[nodes.Node]:
        lines: list[list[nodes.Node]] = [[]]
        styles = [""]
        for span in spans:
            if span.kind == "break":
                lines.append([])
            elif span.kind in ("em", "strong"):
                styles.append(span.kind)
            elif span.kind in ("/em", "/strong"):
                styles.pop()
            else:
                lines[-1] += self._span(span, styles[-1]) if span.text or span.kind != "text" else []
        if len(lines := list(filter(None, lines))) > 1:
            return [nodes.line_block("", *(nodes.line("", "", *line) for line in lines))]
        return [nodes.paragraph("", "", *line) for line in lines]

    def _row(self, cells: Sequence[Inline]) -> nodes.row:
        row = nodes.row()
        for cell in cells:
            row.append(nodes.entry("", *self._paragraph(cell), classes=["onnx-one-word"] * is_signed_word(cell)))
        return row

    def _table(self, table: Table) -> nodes.table:
        head, *body = map(self._row, table.rows)
        widths = (30, 12, 58) if table.style == "operators" else [max(100 // len(head), 1)] * len(head)
        columns = [nodes.colspec(colwidth=width) for width in widths]
        if table.style in ("promotion", "support"):
            columns[0]["stub"] = 1
        parts = [nodes.thead("", head), nodes.tbody("", *body)] if body else [nodes.tbody("", head)]
        group = nodes.tgroup("", *columns, *parts, cols=len(columns))
        return nodes.table("", group, classes=list(_TABLE_CLASSES.get(table.style, ())))

    def _definition(self, item: Definition) -> nodes.definition_list_item:
        facts = nodes.inline(
            "", "", *(node for span in item.facts for node in self._span(span, "")), classes=["onnx-facts"]
        )
        name = nodes.literal("", one_line(item.term).strip() or '""')
        term = nodes.term("", "", name, nodes.Text(": "), facts, ids=[item.anchor] if item.anchor else [])
        return nodes.definition_list_item("", term, nodes.definition("", *self.write(item.blocks)))

    def _block(self, block: Block) -> list[nodes.Node]:
        match block:
            case Paragraph(spans):
                return self._paragraph(spans)
            case Code(text, language, style):
                text = tidied(visible(text)).removesuffix("\n")
                literal = (Signature if style == "signature" else nodes.literal_block)(
                    text, text, language=language, force=True
                )
                return [nodes.container("", literal, classes=[f"onnx-{style}"]) if style else literal]
            case Math(tex):
                return [nodes.math_block(tex, tex, docname=self._docname, number=None, label=None, nowrap=False)]
            case Image(description, target):
                # Sphinx would take a fragment for part of the file's name. Its themes have classes for GitHub's.
                path, _, fragment = target.partition("#")
                classes = [rst.THEME_CLASSES[fragment]] if fragment in rst.THEME_CLASSES else []
                return [nodes.image("", uri=one_line(path), alt=one_line(description), classes=classes)]
            case Anchor(name):
                anchor = nodes.target("", "", names=[name])
                self._document.note_explicit_target(anchor)
                return [anchor]
            case Quote(blocks):
                return [nodes.block_quote("", *self.write(blocks))]
            case ItemList(items, start):
                listed = [nodes.list_item("", *self.write(item)) for item in items]
                if start is None:
                    return [nodes.bullet_list("", *listed, bullet="-")]
                numbering = {
                    "enumtype": "arabic",
                    "prefix": "",
                    "suffix": ".",
                    **({"start": start} if start != 1 else {}),
                }
                return [nodes.enumerated_list("", *listed, **numbering)]
            case Table(_, style):  # not every theme lets a wide table scroll, and the script does that for a matrix
                table = self._table(block)
                return [
                    table if style in ("matrix", "operators") else nodes.container("", table, classes=["onnx-table"])
                ]
            case Section(title, blocks):
                return [nodes.rubric("", one_line(title)), *self.write(blocks)]
            case Details(summary, blocks, is_open):
                title_line = self._paragraph(strong(summary) if is_open else phrase(summary))
                return [*title_line, *self.write(blocks)] if is_open else [Fold("", *title_line, *self.write(blocks))]
            case DefinitionList(definitions):
                return [nodes.definition_list("", *map(self._definition, definitions), classes=["onnx-members"])]
            case Outline():
                return self._block(rst.as_list(block))
            case Diagram(boxes):
                return [Drawing(svg=svg(boxes))]

    def write(self, blocks: Iterable[Block]) -> list[nodes.Node]:
        return [node for block in blocks for node in self._block(block)]

    def write_later(self, blocks: Iterable[Block]) -> list[nodes.Node]:
        """Rubrics are written at once too, since a page's table of contents lists them."""
        found: list[nodes.Node] = []
        for block in blocks:
            if isinstance(block, Section):
                found += nodes.rubric("", one_line(block.title)), *self.write_later(block.blocks)
            elif _is_collected(block):
                found += self._block(block)
            elif found and isinstance(found[-1], Unwritten):
                found[-1]["blocks"] += (block,)
            else:
                found.append(Unwritten(blocks=(block,), docname=self._docname))
        return found


class _Writing(SphinxPostTransform):
    default_priority = 5  # before references are resolved

    def run(self, **_: Any) -> None:
        for node in list(self.document.findall(Unwritten)):
            node.replace_self(Writer(self.document, node["docname"]).write(node["blocks"]))


def _flatten(app: Sphinx, doctree: nodes.document, _: str) -> None:
    if app.builder.format != "html":
        for drawing in list(doctree.findall(Drawing)):
            drawing.replace_self([])  # the body's text is next to it
        for fold in list(doctree.findall(Fold)):
            fold.replace_self(nodes.container("", *fold.children))


def _visit_drawing(translator: HTML5Translator, node: Drawing) -> None:
    translator.body.append(node["svg"])
    raise nodes.SkipNode


def _visit_signature(translator: HTML5Translator, node: Signature) -> None:
    marked = html.signature(node.astext())
    translator.body.append(
        f'<div class="highlight-text notranslate"><div class="highlight"><pre>{marked}</pre></div></div>'
    )
    raise nodes.SkipNode


def _visit_fold(translator: HTML5Translator, node: Fold) -> None:
    translator.body.append(f'<details class="onnx-fold"><summary>{escape(node[0].astext())}</summary>')
    for child in node.children[1:]:
        child.walkabout(translator)
    translator.body.append("</details>")
    raise nodes.SkipNode


def register(app: Sphinx) -> None:
    app.add_node(Fold, html=(_visit_fold, None))
    app.add_node(Signature, html=(_visit_signature, None))
    app.add_node(Drawing, html=(_visit_drawing, None))
    app.add_post_transform(_Writing)
    app.connect("doctree-resolved", _flatten)
