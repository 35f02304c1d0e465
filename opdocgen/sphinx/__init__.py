"""The Sphinx extension: `extensions = ["opdocgen.sphinx"]`."""

from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from opdocgen import __version__
from opdocgen.catalog.schema import PACKAGES
from opdocgen.sphinx import figures, library
from opdocgen.sphinx.domain import OnnxDomain, find_outdated, warn_of_missing


def _add_style(app: Sphinx) -> None:
    if app.builder.format == "html":
        app.config.html_static_path = [
            *app.config.html_static_path,
            str(Path(__file__).with_name("opdocgen.css")),
        ]
        app.add_css_file("opdocgen.css")


def _trim_navigation(app: Sphinx, doctree: nodes.document) -> None:
    """Keeps operator pages out of the sidebar, which themes such as furo draw in full on every page.

    They stay in the document's own toctree, for the previous and next links and for one-file builders.
    """
    unlisted = [
        each["entries"] for each in doctree.findall(addnodes.toctree) if "onnx-unlisted" in each.parent["classes"]
    ]
    for toctree in list(app.env.tocs[app.env.docname].findall(addnodes.toctree)):
        if toctree["entries"] in unlisted:
            entries = toctree.parent
            entries.remove(toctree)
            if not entries.children and entries.parent:
                entries.parent.remove(entries)


def setup(app: Sphinx) -> ExtensionMetadata:
    # No setting forces a full rebuild: find_outdated rereads exactly the pages that they affect.
    app.add_config_value("opdocgen_sources", list(PACKAGES), "", (list, tuple, str))
    app.add_config_value("opdocgen_templates", None, "", (str, Path, type(Path()), type(None)))
    app.add_config_value("opdocgen_notes", None, "", (str, Path, type(Path()), type(None)))
    app.add_config_value("opdocgen_history", True, "", (bool, list, tuple, str))
    app.add_domain(OnnxDomain)
    figures.register(app)
    app.connect("builder-inited", _add_style)
    app.connect("env-get-outdated", library.start_build, priority=400)
    app.connect("env-get-outdated", find_outdated)
    app.connect("env-before-read-docs", library.load_before_forking)
    app.connect("doctree-read", _trim_navigation, priority=900)
    app.connect("warn-missing-reference", warn_of_missing)
    return {"version": __version__, "env_version": 2, "parallel_read_safe": True, "parallel_write_safe": True}
