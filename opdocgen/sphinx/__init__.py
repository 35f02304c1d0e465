"""The Sphinx extension: `extensions = ["opdocgen.sphinx"]`."""

from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from opdocgen import __version__
from opdocgen.model import PACKAGES
from opdocgen.sphinx import library, navigation, redirects, writer
from opdocgen.sphinx.domain import OnnxDomain, find_outdated, warn_of_missing


def _add_style(app: Sphinx) -> None:
    if app.builder.format == "html":
        app.config.html_static_path = [
            *app.config.html_static_path,
            *(str(Path(__file__).with_name(name)) for name in ("opdocgen.css", "opdocgen.js")),
        ]
        app.add_css_file("opdocgen.css")
        app.add_js_file("opdocgen.js")


def setup(app: Sphinx) -> ExtensionMetadata:
    # No setting forces a full rebuild: find_outdated rereads exactly the pages that they affect.
    app.add_config_value("opdocgen_sources", list(PACKAGES), "", (list, tuple, str))
    app.add_config_value("opdocgen_templates", None, "", (str, Path, type(Path()), type(None)))
    app.add_config_value("opdocgen_notes", None, "", (str, Path, type(Path()), type(None)))
    app.add_config_value("opdocgen_history", True, "", (bool, list, tuple, str))
    app.add_domain(OnnxDomain)
    writer.register(app)
    app.connect("builder-inited", _add_style)
    app.connect("env-get-outdated", library.start_build, priority=400)
    app.connect("env-get-outdated", find_outdated)
    app.connect("env-before-read-docs", library.load_before_forking)
    app.connect("doctree-read", navigation.trim_sidebar, priority=900)
    app.connect("doctree-read", navigation.list_parts, priority=900)
    app.connect("warn-missing-reference", warn_of_missing)
    app.connect("build-finished", redirects.write_redirects)
    return {"version": __version__, "env_version": 5, "parallel_read_safe": True, "parallel_write_safe": True}
