"""The Sphinx extension, `extensions = ["opdocgen.sphinx"]`: the `onnx` domain, and what it hooks into a build."""

from collections.abc import Collection, Iterator, Set
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar
from urllib.parse import unquote

import msgspec
from docutils import nodes
from sphinx import addnodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.builders import Builder
from sphinx.domains import Domain, ObjType
from sphinx.environment import BuildEnvironment
from sphinx.roles import XRefRole
from sphinx.util.nodes import make_refnode
from sphinx.util.typing import ExtensionMetadata

from opdocgen import __version__
from opdocgen.base import OpdocgenError, unknown
from opdocgen.formats.redirects import Redirect
from opdocgen.formats.sphinx import REDIRECTS
from opdocgen.formats.templating import Templates
from opdocgen.model import PACKAGES, qualified_name
from opdocgen.sphinx import directives, library, writer
from opdocgen.sphinx.inventory import Inventory, Location, answer_digest, inventory_of
from opdocgen.sphinx.library import library_of, logger
from opdocgen.text import html, one_line

_MEMBER_KINDS = {"attr": "attribute", "input": "input", "output": "output"}


class _Role(XRefRole):
    def process_link(
        self, env: BuildEnvironment, refnode: nodes.Element, has_explicit_title: bool, title: str, target: str
    ) -> tuple[str, str]:
        """As in the Python domain, `~` shows only the last part of a name."""
        if not has_explicit_title and title.startswith("~"):
            title = title[1:].rpartition(".")[2]
        return title, target.removeprefix("~")


class OnnxDomain(Domain):
    """Holds the directives and the roles, and resolves links to operators."""

    name = "onnx"
    label = "ONNX"
    object_types: ClassVar = {
        "operator": ObjType("operator", "op"),
        **{kind: ObjType(kind, role) for role, kind in _MEMBER_KINDS.items()},
    }
    directives: ClassVar = {
        "operator": directives.OperatorDirective,
        "operators": directives.OperatorsDirective,
        "changelog": directives.ChangelogDirective,
        "release": directives.ReleaseDirective,
        "kernels": directives.KernelsDirective,
        "types": directives.TypesDirective,
        "part": directives.PartDirective,
    }
    # `link` is plain text, and no warning, where the project does not document the operator.
    roles: ClassVar = {
        **{name: _Role(warn_dangling=True) for name in ("op", *_MEMBER_KINDS)},
        "link": XRefRole(innernodeclass=nodes.inline),
    }
    initial_data: ClassVar = {"inventory": Inventory()}  # Sphinx gives each environment a deep copy

    def clear_doc(self, docname: str) -> None:
        inventory_of(self.env).forget(docname)

    def merge_domaindata(self, docnames: Set[str], otherdata: dict[str, Any]) -> None:
        inventory_of(self.env).merge(otherdata["inventory"], docnames)

    def resolve_xref(
        self,
        env: BuildEnvironment,
        fromdocname: str,
        builder: Builder,
        typ: str,
        target: str,
        node: pending_xref,
        contnode: nodes.Element,
    ) -> Any:
        inventory, name = inventory_of(self.env), one_line(unquote(target))
        if typ in _MEMBER_KINDS:
            found = inventory.find_member(_MEMBER_KINDS[typ], name)
            return found and make_refnode(builder, fromdocname, found[0].docname, found[1], contnode)
        # A project that documents only another version still has a page to lead to.
        if place := inventory.find(name) or (typ == "link" and inventory.find(name.rpartition("-")[0])):
            return make_refnode(builder, fromdocname, place.docname, place.anchor, contnode)
        return contnode if typ == "link" else None

    def resolve_any_xref(
        self,
        env: BuildEnvironment,
        fromdocname: str,
        builder: Builder,
        target: str,
        node: pending_xref,
        contnode: nodes.Element,
    ) -> list[tuple[str, nodes.reference]]:
        for role in ("op", *_MEMBER_KINDS):
            if found := self.resolve_xref(env, fromdocname, builder, role, target, node, contnode):
                return [(f"onnx:{role}", found)]
        return []

    def check_consistency(self) -> None:
        """Warns once all is read, so that the order of reading does not decide which of two is the duplicate."""
        first: dict[tuple[str, str, int], Location] = {}
        for place in inventory_of(self.env).places:
            if (other := first.setdefault((place.domain, place.name, place.version), place)) is not place:
                name = f"{qualified_name(place.domain, place.name)}-{place.version}"
                message = "duplicate description of %s, other instance in %s, use :no-index: for one of them"
                logger.warning(message, name, other.docname, location=(place.docname, place.line), type="onnx")

    def get_objects(self) -> Iterator[tuple[str, str, str, str, str, int]]:
        # Every name is there for intersphinx, and only the qualified one for the search.
        for name, place in inventory_of(self.env).targets.items():
            searched = name == qualified_name(place.domain, place.name)
            yield name or "-", name or "-", "operator", place.docname, place.anchor, 0 if searched else -1
            for (kind, member), anchor in place.members.items():
                yield f"{name}.{member}", f"{name}.{member}", kind, place.docname, anchor, -1

    def explain(self, role: str, target: str) -> OpdocgenError:
        kind = _MEMBER_KINDS.get(role, "operator")
        names = (name for name, _, own_kind, *_ in self.get_objects() if own_kind == kind)
        return unknown(kind, target, names, "document it with the onnx:operator directive")


def warn_of_missing(_: Sphinx, domain: Domain | None, node: pending_xref) -> bool | None:
    if not isinstance(domain, OnnxDomain):
        return None
    role = node["reftype"]
    logger.warning(
        "onnx:%s: %s", role, domain.explain(role, node["reftarget"]), location=node, type="ref", subtype=role
    )
    return True


def find_outdated(_: Sphinx, env: BuildEnvironment, *known: Collection[str]) -> list[str]:
    """Asks every request again, and names the pages that would now get another answer."""
    library = library_of(env)
    outdated = []
    for docname, page in inventory_of(env).pages.items():
        if any(docname in each for each in known) or page.state == library.state(docname):
            continue
        if any(answer_digest(library.answer(docname, request)) != answer for request, answer in page.answers):
            outdated.append(docname)
        else:
            page.state = library.state(docname)
    return outdated


def trim_sidebar(app: Sphinx, doctree: nodes.document) -> None:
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


def _entry(docname: str, rubric: nodes.rubric) -> nodes.list_item:
    link = nodes.reference("", rubric.astext(), internal=True, refuri=docname, anchorname=f"#{rubric['ids'][0]}")
    return nodes.list_item("", addnodes.compact_paragraph("", "", link))


def list_parts(app: Sphinx, doctree: nodes.document) -> None:
    """Lists the attributes, inputs and so on under their operator. A directive cannot make sections of them."""
    parts: dict[str, list[nodes.rubric]] = {}
    for content in doctree.findall(addnodes.desc_content):
        if content.get("onnx_is_listed"):
            # An operator with no entry of its own stands under the heading of its version.
            signature = next(content.parent.findall(addnodes.desc_signature))
            owner = signature if signature.get("_toc_name") else content.parent.parent
            rubrics = [each for each in content.children if isinstance(each, nodes.rubric) and each["ids"]]
            parts |= {"": rubrics} if owner.parent is doctree else {f"#{anchor}": rubrics for anchor in owner["ids"]}
    for link in list(app.env.tocs[app.env.docname].findall(nodes.reference)):
        if listed := parts.get(link["anchorname"]):
            item = link.parent.parent
            item.append(nodes.bullet_list("", *(_entry(app.env.docname, rubric) for rubric in listed)))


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
    app.connect("doctree-read", trim_sidebar, priority=900)
    app.connect("doctree-read", list_parts, priority=900)
    app.connect("warn-missing-reference", warn_of_missing)
    app.connect("build-finished", write_redirects)
    return {"version": __version__, "env_version": 6, "parallel_read_safe": True, "parallel_write_safe": True}
