"""The directives. Each renders a template to reST and parses that, in a MyST page as in any other."""

import copy
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast
from urllib.parse import unquote

from docutils import nodes
from docutils.parsers.rst import directives, states
from docutils.statemachine import StringList
from docutils.utils import new_document
from sphinx import addnodes
from sphinx.util.docutils import LoggingReporter, SphinxDirective
from sphinx.util.typing import OptionSpec

from opdocgen.analysis.selection import Selection, is_opset, parse_opsets, parse_support_level
from opdocgen.base.errors import OpdocgenError, unknown
from opdocgen.rendering.pages.names import fingerprint
from opdocgen.rendering.prose.tree import one_line
from opdocgen.sources.files import read_usage
from opdocgen.sphinx.library import library_of, logger
from opdocgen.sphinx.requests import ChangelogRequest, OperatorRequest, Request, TableRequest

if TYPE_CHECKING:
    from opdocgen.sphinx.domain import OnnxDomain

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


class _Directive(SphinxDirective):
    option_spec: ClassVar[OptionSpec] = cast(OptionSpec, _AnyOption())
    final_argument_whitespace = True
    known_options: ClassVar[tuple[str, ...]] = _SELECTION

    @property
    def domain(self) -> "OnnxDomain":
        return cast("OnnxDomain", self.env.get_domain("onnx"))

    def request(self) -> Request:
        raise NotImplementedError

    def wrap(self, request: Request, content: list[nodes.Node]) -> list[nodes.Node]:
        return [nodes.container("", *content, classes=["onnx"], support_smartquotes=False)]

    def selection(self, domains: str = "") -> Selection:
        options = self.options
        level = parse_support_level((options.get("support-level") or "").strip().lower())
        model = None
        if options.get("model"):
            _, path = self.env.relfn2path(options["model"])
            self.env.note_dependency(path)
            model = read_usage(Path(path))
        return Selection(
            domains=_words(domains) + _words(options.get("domains")),
            ops=_words(options.get("ops")),
            exclude=_words(options.get("exclude")),
            support_level=level,
            deprecated="no-deprecated" not in options,
            opsets=parse_opsets(_words(options.get("opset"))),
            model=model,
            type=options.get("type"),
            provider=options.get("provider"),
        )

    def run(self) -> list[nodes.Node]:
        try:
            for option in self.options:
                if option not in self.known_options:
                    raise unknown("option", option, self.known_options)
            request = self.request()
            answer = library_of(self.env).answer(self.env.docname, request)
            self.domain.note_answer(self.env.docname, request, answer)
            if isinstance(answer, OpdocgenError):
                raise answer
        except OpdocgenError as error:
            logger.warning("%s: %s", self.name, error, location=self.get_location(), type="onnx")
            return []
        return self.wrap(request, self._parse(answer))

    def _parse(self, text: str) -> list[nodes.Node]:
        source, line = self.get_source_info()
        lines = text.split("\n")
        document = new_document(source or "", copy.copy(self.state.document.settings))
        document.reporter = LoggingReporter.from_reporter(document.reporter)  # or -W would not see a fault
        # Every line is the directive's own, so that a warning points to a place that the author can find.
        content = StringList(lines, items=[(source or "", (line or 1) - 1)] * len(lines))
        states.RSTStateMachine(states.state_classes, "Body").run(content, document, match_titles=False)
        return list(document.children)


class OperatorDirective(_Directive):
    required_arguments = 1
    known_options = ("opset", "brief", "no-index")

    def request(self) -> Request:
        opset = _opset(self.options["opset"] or "") if "opset" in self.options else None
        return OperatorRequest(unquote(self.arguments[0].strip()), opset, "brief" in self.options)

    def wrap(self, request: Request, content: list[nodes.Node]) -> list[nodes.Node]:
        assert isinstance(request, OperatorRequest)
        operator, schema = request.resolve(library_of(self.env).site(self.env.docname))
        name = one_line(operator.qualified_name)
        signature = addnodes.desc_signature(name, "")
        self.set_source_info(signature)
        signature += addnodes.desc_addname("", one_line(f"{operator.domain}."))
        signature += addnodes.desc_name("", one_line(operator.name))
        signature += addnodes.desc_annotation("", f" (version {schema.version})")
        index = addnodes.index(entries=[])
        anchor = f"{name}-{schema.version}"
        if not anchor.replace(".", "").replace("-", "").replace("_", "").isalnum() or not anchor.isascii():
            anchor = f"onnx-{fingerprint(anchor)}"
        if "no-index" not in self.options and anchor not in self.state.document.ids:
            signature["ids"].append(anchor)
            self.state.document.note_explicit_target(signature)
            self.domain.note_operator(self.env.docname, anchor, schema, pinned=request.opset is not None)
            words = f"{one_line(operator.name)} (ONNX operator in {one_line(operator.domain)})".replace(";", ",")
            index["entries"].append(("single", f"{words}; version {schema.version}", anchor, "", None))
        body = addnodes.desc_content("", *content)
        description = addnodes.desc("", signature, body, domain="onnx", objtype="operator", desctype="operator")
        description["classes"] += ["onnx", "operator"]
        # Quotes and dashes in a schema are facts, not typography.
        description["support_smartquotes"] = False
        return [index, description]


class OperatorsDirective(_Directive):
    optional_arguments = 1
    template = "sphinx/operators.rst.jinja"

    def request(self) -> Request:
        return TableRequest(self.template, self.selection(" ".join(self.arguments)))


class KernelsDirective(OperatorsDirective):
    template = "sphinx/kernels.rst.jinja"


class TypesDirective(OperatorsDirective):
    template = "sphinx/types.rst.jinja"


class ChangelogDirective(_Directive):
    optional_arguments = 1
    known_options = tuple(name for name in _SELECTION if name != "opset")

    def request(self) -> Request:
        opsets = tuple(map(_opset, _words(" ".join(self.arguments))))
        return ChangelogRequest((max(opsets[0] - 1, 0), *opsets) if len(opsets) == 1 else opsets, self.selection())
