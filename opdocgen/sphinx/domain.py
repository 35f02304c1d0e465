"""The `onnx` domain: what is documented where, and which pages a changed schema or template outdates."""

from collections.abc import Collection, Iterator, Set
from typing import Any, ClassVar
from urllib.parse import unquote

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.builders import Builder
from sphinx.domains import Domain, ObjType
from sphinx.environment import BuildEnvironment
from sphinx.roles import XRefRole
from sphinx.util.nodes import make_refnode

from opdocgen.base import OpdocgenError, unknown
from opdocgen.model import qualified_name
from opdocgen.sphinx import directives
from opdocgen.sphinx.inventory import Inventory, answer_digest, inventory_of
from opdocgen.sphinx.library import library_of, logger
from opdocgen.text import one_line


class OnnxDomain(Domain):
    """Holds the directives and the roles, and resolves links to operators."""

    name = "onnx"
    label = "ONNX"
    object_types: ClassVar = {"operator": ObjType("operator", "op")}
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
    roles: ClassVar = {"op": XRefRole(warn_dangling=True), "link": XRefRole(innernodeclass=nodes.inline)}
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
        targets, name = inventory_of(self.env).targets, one_line(unquote(target))
        # A project that documents only another version still has a page to lead to.
        if place := targets.get(name) or (typ == "link" and targets.get(name.rpartition("-")[0])):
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
        found = self.resolve_xref(env, fromdocname, builder, "op", target, node, contnode)
        return [("onnx:op", found)] if found else []

    def get_objects(self) -> Iterator[tuple[str, str, str, str, str, int]]:
        # Every name is there for intersphinx, and only the qualified one for the search.
        for name, place in inventory_of(self.env).targets.items():
            searched = name == qualified_name(place.domain, place.name)
            yield name or "-", name or "-", "operator", place.docname, place.anchor, 0 if searched else -1

    def explain(self, target: str) -> OpdocgenError:
        return unknown(
            "operator", target, inventory_of(self.env).targets, "document it with the onnx:operator directive"
        )


def warn_of_missing(_: Sphinx, domain: Domain | None, node: pending_xref) -> bool | None:
    if not isinstance(domain, OnnxDomain):
        return None
    logger.warning("onnx:op: %s", domain.explain(node["reftarget"]), location=node, type="ref", subtype="op")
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
