"""The `onnx` domain: what is documented where, and which pages a changed schema or template outdates."""

from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property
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

from opdocgen.base.cache import digest
from opdocgen.base.errors import OpdocgenError, unknown
from opdocgen.catalog.schema import DEFAULT_DOMAIN, Schema
from opdocgen.rendering.prose.tree import one_line
from opdocgen.sphinx import directives, figures
from opdocgen.sphinx.library import library_of, logger
from opdocgen.sphinx.requests import Request


@dataclass(frozen=True, slots=True)
class _Place:
    domain: str
    name: str
    version: int
    pinned: bool
    docname: str
    anchor: str


@dataclass(slots=True)
class _Page:
    state: str = ""
    answers: list[tuple[Request, str]] = field(default_factory=list)
    places: list[_Place] = field(default_factory=list)


class OnnxDomain(Domain):
    name = "onnx"
    label = "ONNX"
    object_types: ClassVar = {"operator": ObjType("operator", "op")}
    directives: ClassVar = {
        "operator": directives.OperatorDirective,
        "operators": directives.OperatorsDirective,
        "changelog": directives.ChangelogDirective,
        "kernels": directives.KernelsDirective,
        "types": directives.TypesDirective,
        "fold": figures.FoldDirective,
        "diagram": figures.DiagramDirective,
    }
    # `link` is plain text, and no warning, where the project does not document the operator.
    roles: ClassVar = {"op": XRefRole(warn_dangling=True), "link": XRefRole(innernodeclass=nodes.inline)}
    initial_data: ClassVar = {"pages": {}}

    @property
    def pages(self) -> dict[str, _Page]:
        pages: dict[str, _Page] = self.data["pages"]
        return pages

    def note_answer(self, docname: str, request: Request, answer: str | OpdocgenError) -> None:
        page = self.pages.setdefault(docname, _Page(library_of(self.env).state(docname)))
        page.answers.append((request, digest(str(answer))))

    def note_operator(self, docname: str, anchor: str, schema: Schema, pinned: bool) -> None:
        place = _Place(one_line(schema.domain), one_line(schema.name), schema.version, pinned, docname, anchor)
        self.pages[docname].places.append(place)
        vars(self).pop("_targets", None)

    def clear_doc(self, docname: str) -> None:
        self.pages.pop(docname, None)
        vars(self).pop("_targets", None)

    def merge_domaindata(self, docnames: Set[str], otherdata: dict[str, Any]) -> None:
        self.pages.update({name: page for name, page in otherdata["pages"].items() if name in docnames})
        vars(self).pop("_targets", None)

    @cached_property
    def _targets(self) -> dict[str, _Place]:
        """By every name that leads to a place. The order decides between rivals, whatever order they were read in."""
        places = sorted(
            (place for page in self.pages.values() for place in page.places),
            key=lambda p: (p.domain != DEFAULT_DOMAIN, p.domain, p.pinned, -p.version, p.docname),
        )
        targets: dict[str, _Place] = {}
        for qualified in (True, False):
            for place in places:
                name = f"{place.domain}.{place.name}" if qualified else place.name
                targets.setdefault(name, place)
                targets.setdefault(f"{name}-{place.version}", place)
        return targets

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
        if place := self._targets.get(one_line(unquote(target))):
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
        for name, place in self._targets.items():
            searched = name == f"{place.domain}.{place.name}"
            yield name or "-", name or "-", "operator", place.docname, place.anchor, 0 if searched else -1

    def explain(self, target: str) -> OpdocgenError:
        return unknown("operator", target, self._targets, "document it with the onnx:operator directive")


def warn_of_missing(_: Sphinx, domain: Domain | None, node: pending_xref) -> bool | None:
    if not isinstance(domain, OnnxDomain):
        return None
    logger.warning("onnx:op: %s", domain.explain(node["reftarget"]), location=node, type="ref", subtype="op")
    return True


def find_outdated(_: Sphinx, env: BuildEnvironment, *known: Collection[str]) -> list[str]:
    """Asks every request again, and names the pages that would now get another answer."""
    domain, library = env.get_domain("onnx"), library_of(env)
    assert isinstance(domain, OnnxDomain)
    outdated = []
    for docname, page in domain.pages.items():
        if any(docname in each for each in known) or page.state == library.state(docname):
            continue
        if any(digest(str(library.answer(docname, request))) != answer for request, answer in page.answers):
            outdated.append(docname)
        else:
            page.state = library.state(docname)
    return outdated
