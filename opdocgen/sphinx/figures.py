"""What the templates need beyond reST: folded blocks and diagrams. Builders other than HTML get plain ones."""

import json
from html import escape

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.writers.html5 import HTML5Translator

_BOX_HEIGHT, _ROW_HEIGHT, _GAP, _CHARACTER_WIDTH = 26, 54, 24, 8


class Fold(nodes.General, nodes.Element):
    """Its first child is a paragraph with the title."""


class Diagram(nodes.General, nodes.Element):
    """Its `boxes` are a label, whether that is a value, and the positions of the boxes that lead to it."""


class FoldDirective(SphinxDirective):
    required_arguments = 1
    final_argument_whitespace = True
    has_content = True

    def run(self) -> list[nodes.Node]:
        title, _ = self.parse_inline(self.arguments[0])
        return [Fold("", nodes.paragraph("", "", *title), *self.parse_content_to_nodes())]


class DiagramDirective(SphinxDirective):
    has_content = True

    def run(self) -> list[nodes.Node]:
        return [Diagram("", boxes=[json.loads(line) for line in self.content])]


def _flatten(app: Sphinx, doctree: nodes.document, _: str) -> None:
    if app.builder.format != "html":
        for diagram in list(doctree.findall(Diagram)):
            diagram.replace_self([])  # the body's text is next to it
        for fold in list(doctree.findall(Fold)):
            fold.replace_self(nodes.container("", *fold.children))


def _svg(boxes: list[tuple[str, bool, list[int]]]) -> str:
    rows: list[int] = []
    for _, _, sources in boxes:
        rows.append(max((rows[source] + 1 for source in sources), default=0))
    for i in reversed(range(len(boxes))):
        # A box sits just above its first reader, which keeps edges short.
        rows[i] = min((rows[j] - 1 for j, box in enumerate(boxes) if i in box[2]), default=rows[i])
    widths = [_CHARACTER_WIDTH * len(label) + 20 for label, _, _ in boxes]
    spans = {row: sum(w + _GAP for w, r in zip(widths, rows, strict=True) if r == row) for row in set(rows)}
    width = max(spans.values()) + 160
    free = {row: (width - span + _GAP) / 2 for row, span in spans.items()}
    centres = []
    for box_width, row in zip(widths, rows, strict=True):
        centres.append((free[row] + box_width / 2, 2 + row * _ROW_HEIGHT))
        free[row] += box_width + _GAP
    edges, shapes = [], []
    for i, (label, is_value, sources) in enumerate(boxes):
        x, y = centres[i]
        for source in sources:
            from_x, from_y = centres[source][0], centres[source][1] + _BOX_HEIGHT
            # An edge that passes other rows bows out to the side of them.
            bow = 0 if rows[i] - rows[source] == 1 else (-1 if from_x <= width / 2 else 1) * 110
            edges.append(f'<path d="M{from_x} {from_y}C{from_x + bow} {from_y + 16} {x + bow} {y - 16} {x} {y}"/>')
        size = f'width="{widths[i]}" height="{_BOX_HEIGHT}" rx="{13 if is_value else 3}"'
        shapes.append(f'<rect x="{x - widths[i] / 2}" y="{y}" {size}/>')
        shapes.append(f'<text x="{x}" y="{y + 17}">{escape(label)}</text>')
    size = f'width="{width}" viewBox="0 0 {width} {max(rows) * _ROW_HEIGHT + _BOX_HEIGHT + 4}"'
    about = 'class="onnx-diagram" role="img" aria-label="The function body, from top to bottom"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {about} {size}>{"".join(edges + shapes)}</svg>'


def _visit_diagram(translator: HTML5Translator, node: Diagram) -> None:
    translator.body.append(_svg(node["boxes"]))
    raise nodes.SkipNode


def _visit_fold(translator: HTML5Translator, node: Fold) -> None:
    translator.body.append(f'<details class="onnx-fold"><summary>{escape(node[0].astext())}</summary>')
    for child in node.children[1:]:
        child.walkabout(translator)
    translator.body.append("</details>")
    raise nodes.SkipNode


def register(app: Sphinx) -> None:
    app.add_node(Fold, html=(_visit_fold, None))
    app.add_node(Diagram, html=(_visit_diagram, None))
    app.connect("doctree-resolved", _flatten)
