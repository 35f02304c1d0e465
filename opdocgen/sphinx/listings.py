"""Long runs of links and marks. Each is one node of data until its page is written, which spares Sphinx most work."""

import json
from collections.abc import Sequence
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.docutils import SphinxDirective

from opdocgen.text import one_line


class Listing(nodes.General, nodes.Element):
    """Has `rows` of text, each of which starts with the target of a link and its label. A target may be empty."""

    def expanded(self) -> nodes.Element:
        raise NotImplementedError

    def _link(self, target: str, label: str) -> nodes.Node:
        if not target:
            return nodes.Text(label)
        words = nodes.inline("", label.strip() or '""', classes=["xref", "onnx", "onnx-link"])
        place = {"refdoc": self["docname"], "refdomain": "onnx", "reftype": "link", "reftarget": target}
        return pending_xref("", words, refexplicit=True, **place)


class Links(Listing):
    """A paragraph of links, with commas between them."""

    def expanded(self) -> nodes.Element:
        first, *others = (self._link(*row) for row in self["rows"])
        paragraph = nodes.paragraph("", self["lead"], first)
        for link in others:
            paragraph += [nodes.Text(", "), link]
        paragraph += nodes.Text(".")
        return paragraph


class Matrix(Listing):
    """A table, whose first row is its head. After the link of a row come the words beside it, and its other cells."""

    def _row(self, row: Sequence[str]) -> nodes.row:
        target, label, remark, *cells = row
        result = nodes.row("", nodes.entry("", nodes.paragraph("", "", self._link(target, label), nodes.Text(remark))))
        for cell in cells:
            result += nodes.entry("", nodes.paragraph("", cell)) if cell else nodes.entry()
        return result

    def expanded(self) -> nodes.Element:
        head, *body = map(self._row, self["rows"])
        columns = [nodes.colspec(colwidth=1) for _ in head.children]
        group = nodes.tgroup("", *columns, nodes.thead("", head), nodes.tbody("", *body), cols=len(columns))
        return nodes.table("", group, classes=["longtable", "onnx-matrix"])


class _ListingDirective(SphinxDirective):
    """Takes one row on each line, as JSON."""

    has_content = True

    def fields(self) -> dict[str, Any]:
        return {"rows": [list(map(one_line, json.loads(line))) for line in self.content], "docname": self.env.docname}


class LinksDirective(_ListingDirective):
    """Its argument stands before the links."""

    optional_arguments = 1
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        return [Links(lead="".join(f"{each}: " for each in self.arguments), **self.fields())]


class MatrixDirective(_ListingDirective):
    def run(self) -> list[nodes.Node]:
        return [Matrix(**self.fields())]


class _Expansion(SphinxPostTransform):
    default_priority = 5  # before references are resolved

    def run(self, **_: Any) -> None:
        for listing in list(self.document.findall(Listing)):
            listing.replace_self(listing.expanded())


def register(app: Sphinx) -> None:
    app.add_post_transform(_Expansion)
