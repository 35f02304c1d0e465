"""What the templates need beyond reST: folded blocks and diagrams. Builders other than HTML get plain ones."""

import json
from html import escape

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.writers.html5 import HTML5Translator

from opdocgen.text.diagram import Box, svg


class Fold(nodes.General, nodes.Element):
    """A block that a reader opens. Its first child is a paragraph with the title."""


class Diagram(nodes.General, nodes.Element):
    """A function body. Each of its `boxes` has the fields of a `Box`, in order."""


class FoldDirective(SphinxDirective):
    """Folds its content away under the title that is its argument."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True

    def run(self) -> list[nodes.Node]:
        title, _ = self.parse_inline(self.arguments[0])
        return [Fold("", nodes.paragraph("", "", *title), *self.parse_content_to_nodes())]


class DiagramDirective(SphinxDirective):
    """Takes one box on each line, as JSON."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        return [Diagram("", boxes=[json.loads(line) for line in self.content])]


def _flatten(app: Sphinx, doctree: nodes.document, _: str) -> None:
    if app.builder.format != "html":
        for diagram in list(doctree.findall(Diagram)):
            diagram.replace_self([])  # the body's text is next to it
        for fold in list(doctree.findall(Fold)):
            fold.replace_self(nodes.container("", *fold.children))


def _visit_diagram(translator: HTML5Translator, node: Diagram) -> None:
    translator.body.append(svg([Box(*box) for box in node["boxes"]]))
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
