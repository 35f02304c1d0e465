"""Writes the pages that keep onnx_sphinx.py's addresses alive. As documents, they would take longer than all others."""

from pathlib import Path, PurePosixPath

import msgspec
from sphinx.application import Sphinx

from opdocgen.formats.redirects import Redirect
from opdocgen.formats.sphinx import REDIRECTS
from opdocgen.formats.templating import Templates
from opdocgen.text import html


def write_redirects(app: Sphinx, error: Exception | None) -> None:
    """Only the `html` builder has addresses like the old ones."""
    if error or app.builder.name != "html":
        return
    for docname in app.env.found_docs:
        folder = PurePosixPath(docname).parent
        path = Path(app.srcdir, folder, REDIRECTS)
        if PurePosixPath(docname).name == "index" and path.is_file():
            templates = Templates(html)
            for each in msgspec.json.decode(path.read_bytes(), type=list[Redirect]):
                text = templates.render("html/redirect.html.jinja", redirect=each, base_url="")
                Path(app.outdir, folder, Path(each.file).name).write_bytes(text.encode())
