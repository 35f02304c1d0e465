"""The directives. Each parses the reST of its answer, in a MyST page as in any other."""

import copy
from typing import ClassVar, cast
from urllib.parse import unquote

from docutils import nodes
from docutils.parsers.rst import directives, states
from docutils.statemachine import StringList
from docutils.utils import new_document
from msgspec import structs
from sphinx import addnodes
from sphinx.directives import ObjectDescription
from sphinx.util.docutils import LoggingReporter, SphinxDirective
from sphinx.util.typing import OptionSpec

from opdocgen.base import OpdocgenError, unknown
from opdocgen.model import qualified_name
from opdocgen.pages.operator import definitions
from opdocgen.pages.phrases import member_anchors, sphinx_anchor
from opdocgen.selection import Selection, is_opset
from opdocgen.sphinx.inventory import Location, inventory_of
from opdocgen.sphinx.library import (
    Answer,
    ChangelogRequest,
    OperatorRequest,
    ReleaseRequest,
    Request,
    TableRequest,
    library_of,
    logger,
)
from opdocgen.sphinx.writer import Writer
from opdocgen.text import Block, DefinitionList, Section, one_line

_SELECTION = (
    "domains",
    "ops",
    "exclude",
    "support-level",
    "no-deprecated",
    "opset",
    "model",
    "type",
    "provider",
)


class _AnyOption(dict[str, object]):
    """Lets every option through, so that a mistyped one gets our warning with its "did you mean"."""

    def __bool__(self) -> bool:
        return True

    def __missing__(self, name: str) -> object:
        return directives.unchanged


def _words(text: str | None) -> tuple[str, ...]:
    return tuple(map(unquote, (text or "").replace(",", " ").split()))


def _opset(text: str) -> int:
    if not is_opset(text):
        raise OpdocgenError(f"{text!r} is no opset; write a number such as 17")
    return int(text)


def _without_anchors(block: Block) -> Block:
    if not (isinstance(block, Section) and (items := definitions([block]))):
        return block
    return structs.replace(block, blocks=(DefinitionList(tuple(structs.replace(each, anchor="") for each in items)),))


class _Directive(SphinxDirective):
    """Turns its options into a request, and the answer into nodes."""

    option_spec: ClassVar[OptionSpec] = cast(OptionSpec, _AnyOption())
    final_argument_whitespace = True
    known_options: ClassVar[tuple[str, ...]] = _SELECTION

    def request(self) -> Request:
        raise NotImplementedError

    def wrap(self, content: list[nodes.Node]) -> list[nodes.Node]:
        # Quotes and dashes in a schema are facts, not typography.
        return [nodes.container("", *content, classes=["onnx"], support_smartquotes=False)]

    def selection(self, domains: str = "") -> Selection:
        options = self.options
        model = None
        if options.get("model"):
            _, model = self.env.relfn2path(options["model"])
            self.env.note_dependency(model)
        return Selection.of(
            domains=_words(domains) + _words(options.get("domains")),
            ops=_words(options.get("ops")),
            exclude=_words(options.get("exclude")),
            support_level=options.get("support-level"),
            deprecated="no-deprecated" not in options,
            opset=_words(options.get("opset")),
            model=model,
            type=options.get("type"),
            provider=options.get("provider"),
        )

    def run(self) -> list[nodes.Node]:
        try:
            answer = self._answer()
        except OpdocgenError as error:
            logger.warning("%s: %s", self.name, error, location=self.get_location(), type="onnx")
            return []
        return self.wrap(self._parse(answer))

    def _answer(self) -> Answer:
        for option in self.options:
            if option not in self.known_options:
                raise unknown("option", option, self.known_options)
        request, library, docname = self.request(), library_of(self.env), self.env.docname
        answer = library.answer(docname, request)
        # An error is noted too, so that the page is read again once its cause is gone.
        inventory_of(self.env).note_answer(docname, library.state(docname), request, answer)
        if isinstance(answer, OpdocgenError):
            raise answer
        return answer

    def _parse(self, answer: Answer) -> list[nodes.Node]:
        source, line = self.get_source_info()
        lines = answer.text.split("\n")
        document = new_document(source or "", copy.copy(self.state.document.settings))
        document["onnx_parts"] = answer.parts
        document.reporter = LoggingReporter.from_reporter(document.reporter)  # or -W would not see a fault
        # Every line is the directive's own, so that a warning points to a place that the author can find.
        content = StringList(lines, items=[(source or "", (line or 1) - 1)] * len(lines))
        states.RSTStateMachine(states.state_classes, "Body").run(content, document, match_titles=False)
        for node in document.findall(include_self=False):
            # A node that still pointed to this document would take the whole environment into the page's pickle.
            node.document = self.state.document
        return list(document.children)


class PartDirective(SphinxDirective):
    """Stands for some blocks of the answer that is being parsed."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        if "onnx_parts" not in self.state.document:
            raise self.error("onnx:part is only for opdocgen's own use; write onnx:operator instead")
        blocks = self.state.document["onnx_parts"][int(self.arguments[0])]
        return Writer(self.state.document, self.env.docname).write_later(blocks)


class OperatorDirective(_Directive, ObjectDescription[str]):
    """Shows one version of one operator. Sphinx's base class gives it its signature and its index entries."""

    has_content = False
    required_arguments = 1
    known_options = ("opset", "brief", "no-index", "no-index-entry", "no-contents-entry")

    def request(self) -> OperatorRequest:
        opset = _opset(self.options["opset"] or "") if "opset" in self.options else None
        return OperatorRequest(unquote(self.arguments[0].strip()), opset, "brief" in self.options)

    def _parse(self, answer: Answer) -> list[nodes.Node]:
        """Only the first showing of a version on a page has the anchors of its parts."""
        _, self._schema = self.request().resolve(library_of(self.env).site(self.env.docname))
        anchor = sphinx_anchor(self._schema)
        self._is_first = self.env.new_serialno(f"onnx {anchor}") == 0
        # A user's template may leave members out.
        there = {item.anchor for part in answer.parts for block in part for item in definitions([block])}
        members = {(kind, name): f"{anchor}-{own}" for kind, name, own in member_anchors(self._schema)}
        self._members = {member: own for member, own in members.items() if own in there}
        parts = answer.parts if self._is_first else [list(map(_without_anchors, part)) for part in answer.parts]
        return super()._parse(Answer(answer.text, parts))

    def wrap(self, content: list[nodes.Node]) -> list[nodes.Node]:
        self._body = content
        return ObjectDescription.run(self)

    def get_signatures(self) -> list[str]:
        return [one_line(qualified_name(self._schema.domain, self._schema.name))]

    def handle_signature(self, sig: str, signode: addnodes.desc_signature) -> str:
        signode += addnodes.desc_addname("", one_line(f"{self._schema.domain}."))
        signode += addnodes.desc_name("", one_line(self._schema.name))
        signode += addnodes.desc_annotation("", f" (version {self._schema.version})")
        signode.parent["support_smartquotes"] = False
        return sig

    def add_target_and_index(self, name: str, sig: str, signode: addnodes.desc_signature) -> None:
        schema, anchor = self._schema, sphinx_anchor(self._schema)
        domain, operator, docname = one_line(schema.domain), one_line(schema.name), self.env.docname
        place = Location(
            domain=domain,
            name=operator,
            version=schema.version,
            until=schema.until,
            is_reference=library_of(self.env).is_generated(docname),
            pinned="opset" in self.options,
            docname=docname,
            line=self.lineno,
            anchor=anchor,
            members=self._members,
        )
        inventory_of(self.env).note_place(place)
        if anchor in self.state.document.ids:
            return
        signode["ids"].append(anchor)
        self.state.document.note_explicit_target(signode)
        if "no-index-entry" not in self.options:
            words = f"{operator} (ONNX operator in {domain})".replace(";", ",")  # `;` would start a subentry
            self.indexnode["entries"].append(("single", f"{words}; version {schema.version}", anchor, "", None))

    def transform_content(self, content_node: addnodes.desc_content) -> None:
        content_node += self._body
        content_node["onnx_is_listed"] = not self.options.keys() & {"brief", "no-contents-entry"}
        if not self._is_first:
            return
        for rubric in (each for each in self._body if isinstance(each, nodes.rubric)):
            part = nodes.make_id(rubric.astext().partition("(")[0])
            parts = [part, "kernels"] if part == "support" else [part]  # the kernels are folded away in that part
            rubric["ids"] += (f"{sphinx_anchor(self._schema)}-{each}" for each in parts)

    def _object_hierarchy_parts(self, sig_node: addnodes.desc_signature) -> tuple[str, ...]:
        return (sphinx_anchor(self._schema),)

    def _toc_entry_name(self, sig_node: addnodes.desc_signature) -> str:
        if library_of(self.env).is_generated(self.env.docname):
            return ""  # such a page has a heading for each version
        return one_line(f"{self._schema.short_name}-{self._schema.version}")


class OperatorsDirective(_Directive):
    """Shows the summary table of the selected operators."""

    optional_arguments = 1
    table = "operators"

    def request(self) -> Request:
        return TableRequest(self.table, self.selection(" ".join(self.arguments)))


class KernelsDirective(OperatorsDirective):
    """Shows the kernel matrix of the selected operators."""

    table = "kernels"


class TypesDirective(OperatorsDirective):
    """Shows the data types and the promotion table."""

    table = "types"


class ChangelogDirective(_Directive):
    """Shows the changes between opsets."""

    optional_arguments = 1
    known_options = tuple(name for name in _SELECTION if name != "opset")

    def request(self) -> Request:
        opsets = tuple(map(_opset, _words(" ".join(self.arguments))))
        if len(opsets) == 1:
            opsets = (max(opsets[0] - 1, 0), opsets[0])
        return ChangelogRequest(opsets, self.selection())


class ReleaseDirective(_Directive):
    """Serves the generated changelog, which alone has earlier releases to read."""

    required_arguments = 1
    known_options = ()

    def request(self) -> Request:
        return ReleaseRequest(*map(unquote, self.arguments))
