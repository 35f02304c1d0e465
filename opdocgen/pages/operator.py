"""What a page says about one operator, and about each of its versions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from opdocgen.base import all_of, counted
from opdocgen.base.ranges import version_order
from opdocgen.changes import Entry, Level
from opdocgen.changes.report import Texts, change_list
from opdocgen.changes.wording import Line, lines, most_serious_first, opset_range
from opdocgen.history import ExecutionMode, ValueStatus, published
from opdocgen.history.published import Value
from opdocgen.history.revisions import version_in
from opdocgen.history.support import ValueRange, idle_types, supported_types
from opdocgen.model import (
    Attribute,
    AttributeType,
    Determinism,
    FunctionBody,
    Parameter,
    ParameterOption,
    Scalar,
    Schema,
    SourceLocation,
    SupportLevel,
    is_known_optional,
    literal,
)
from opdocgen.model.catalog import Operator
from opdocgen.model.datatypes import holds_type_number
from opdocgen.model.kernels import Coverage, KernelSet, last_opset
from opdocgen.model.providers import short_provider
from opdocgen.model.release import Example, first_runtime
from opdocgen.notes import BuiltInFacts
from opdocgen.pages import explanation, phrases
from opdocgen.pages.site import Site
from opdocgen.pages.support_table import gap_words, member_since, support_table
from opdocgen.text import (
    Block,
    Code,
    Definition,
    DefinitionList,
    Details,
    Diagram,
    Inline,
    ItemList,
    Paragraph,
    Section,
    Span,
    code,
    diagram,
    joined,
    listing,
    paragraph,
    phrase,
    plain,
    strong,
)
from opdocgen.text.parser import prose


def _attribute_facts(attribute: Attribute, allowed: Sequence[Scalar]) -> Inline:
    """Gives a line such as "list of ints, default `[1]`"."""
    words = attribute.type.replace("_", " ")
    if attribute.type is AttributeType.UNDEFINED:
        words = "any type"
    elif attribute.type.is_list:
        words = f"list of {words}"
    if attribute.required:
        words += ", required"
    elif attribute.default is None:
        words += ", optional"
    facts = phrase(words)
    if attribute.default is not None:
        facts = phrase(facts, ", default ", code(literal(attribute.default)))
    if allowed:
        facts = phrase(facts, ", each of " if attribute.type.is_list else ", one of ", listing(map(literal, allowed)))
    return facts


def _parameter_facts(parameter: Parameter, position: int, group: Sequence[str]) -> Inline:
    """Gives a line such as "`T`, position 2, optional"."""
    words = f", position {position}"
    if is_known_optional(parameter):
        words += ", optional"
    elif parameter.option is ParameterOption.VARIADIC:
        words += f", variadic (groups of {len(group)})" if group else f", variadic ({parameter.min_arity} or more)"
    if not parameter.homogeneous:
        words += ", heterogeneous"
    if parameter.differentiable is not None:
        words += ", differentiable" if parameter.differentiable else ", non-differentiable"
    return phrase(code(parameter.type) if parameter.type else "any type", words)


def _counted_title(title: str, parameters: Sequence[Parameter], fewest: int, most: int | None) -> str:
    """Adds how many values a node may give, where that is not fixed: "Inputs (2 - 3)"."""
    if fewest == most or not all(parameter.option_is_known for parameter in parameters):
        return title
    return f"{title} ({fewest} - {'∞' if most is None else most})"


_VERBS = {
    ValueStatus.RUNS: ("runs ", ""),
    ValueStatus.IGNORED: ("takes ", " only in nodes that ignore the attribute"),
    ValueStatus.FAILS: ("loads ", ", and then fails when run"),
    ValueStatus.REFUSED: ("refuses ", ""),
}


def _listed(ranges: Mapping[int | str, Sequence[ValueRange]]) -> Inline:
    """A value is dated only if an earlier release did otherwise."""
    parts = [
        phrase(code(literal(value)), f" (since {own[-1].first})" if own[1:] else "") for value, own in ranges.items()
    ]
    return phrase(joined(parts[:-1]), " and ", parts[-1]) if parts[1:] else parts[0]


def _values_sentence(ranges: Mapping[Value, Sequence[ValueRange]]) -> list[Block]:
    """Speaks of the last release that was probed. A flag whose two values have always run needs no word."""
    if not ranges:
        return []
    release = max((own[-1].last for own in ranges.values()), key=version_order)
    current = {value: own for value, own in ranges.items() if own[-1].last == release}
    named = {value: own for value, own in current.items() if value is not None}
    by_status = {status: {value: own for value, own in named.items() if own[-1].status is status} for status in _VERBS}
    has_turned = any(own[1:] for own in named.values())
    if not named or (by_status[ValueStatus.RUNS].keys() == named.keys() == {0, 1} and not has_turned):
        return []
    clauses = [phrase(_VERBS[status][0], _listed(own), _VERBS[status][1]) for status, own in by_status.items() if own]
    words = phrase(f"Of the values that were tried on the CPU, onnxruntime {release} ", joined(clauses, ". It "), ".")
    if None in current and current[None][-1].status is ValueStatus.RUNS:
        words = phrase(words, " It also runs a made-up value, so a run does not show that a value works.")
    return [Paragraph(words)]


def _claim(found: Coverage) -> list[Block]:
    noun = "opset" if found.first_opset == found.last_opset else "opsets"
    words = f", {noun} {opset_range(found.first_opset, found.last_opset)}, in {found.build}"
    if found.partial:
        words += ", partial"
    if found.note:
        words += f" ({' '.join(found.note.split())})"
    if len(found.combinations) > 1:
        words += ", in these combinations"
    items = tuple((Paragraph(phrases.combination(row, found.schema)),) for row in found.combinations)
    return [Paragraph(phrase(strong(short_provider(found.provider)), f"{words}:")), ItemList(items)]


def _missing_types(found: Coverage) -> Block:
    types = phrases.combination(found.missing, found.schema, ", or ")
    return Paragraph(phrase("Allowed, but with no kernel registered in this build: ", types, "."))


def _without_kernel(kernel_set: KernelSet, operator: Operator, schema: Schema) -> Inline:
    """Says why a build has nothing for this version, and up to which opset it does have a kernel."""
    provider, build = short_provider(kernel_set.provider), kernel_set.build.label
    loads = kernel_set.loads(schema.domain, schema.version)
    limit = f"loads opset {kernel_set.release.newest_loadable_opset(schema.domain)} at most"
    earlier = kernel_set.newest_coverage(operator, schema)
    if notes := kernel_set.refusal_notes(schema):
        return phrase(f"{provider}: not supported in {build} ({'; '.join(notes)}).")
    if not earlier:
        return phrase(f"{provider}: no kernel registered in {build}" + ("." if loads else f", which {limit}."))
    support = f": has a kernel up to opset {last_opset(earlier)} (version {earlier[0].schema.version}), in {build}."
    return phrase(strong(provider), support, " This version has none there." if loads else f" That release {limit}.")


def _kernel_section(kernel_sets: Sequence[KernelSet], operator: Operator, schema: Schema) -> list[Block]:
    """Tells what each build has, and then which builds have nothing."""
    claims: list[Block] = []
    remarks: list[Inline] = []
    for kernel_set in (each for each in kernel_sets if each.states_types):
        if coverage := kernel_set.coverage(schema):
            for found in coverage:
                claims += _claim(found)
            if idle := idle_types(kernel_set, schema):
                types = phrases.combination(idle, coverage[-1].schema, ", or ")
                claims += paragraph("Registered, but no node ran on it: ", types, ".")
            if coverage[-1].missing:
                claims.append(_missing_types(coverage[-1]))
        elif any(support.mode is ExecutionMode.NOTHING for support in supported_types(kernel_set, schema)):
            remarks.append(
                phrase(f"{short_provider(kernel_set.provider)}: needs no kernel in {kernel_set.build.label}.")
            )
        elif kernel_set.knows(schema):
            remarks.append(_without_kernel(kernel_set, operator, schema))
    return [*claims, Paragraph(joined(remarks, " "))] if remarks else claims


def _body(body: FunctionBody, *, is_plain: bool) -> list[Block]:
    """Titles a body with its opset and its size, and says what node a sample is for."""
    title = f"From opset {body.opset}"
    if body.depends_on_node and not body.text:
        return paragraph(
            title, ", the body depends on the node: onnx builds it from the node's attributes and input types."
        )
    if body.depends_on_node:
        title += ", the body depends on the node. For default attributes and float inputs"
        title += f" (with {body.sample_differs_in}), it has" if body.sample_differs_in else ", it has"
    elif body.nodes:
        title += ","
    if body.nodes:
        title += f" {counted(len(body.nodes), 'node')}"
    boxes = diagram.boxes(body)
    if body.nodes and not boxes:
        title += " (no diagram, since it has subgraphs)" if ": graph" in body.text else " (too many for a diagram)"
    if not (is_plain or boxes):
        return [Details(title, (Code(body.text),))]
    return [*paragraph(title, ":"), Code(body.text), *([] if is_plain else [Diagram(boxes)])]


_TEST_NAME = re.compile(r'"(test_[^"\n]+)"')
_SETUP_TITLE = "Run this first: the imports and helpers of the examples below"


def _example_title(example: Example) -> str:
    """onnx's examples are methods with names such as `export_d`, and the tests that they make have better ones."""
    tests = list(dict.fromkeys(re.sub(r"\{[^{}]*\}", "*", each) for each in _TEST_NAME.findall(example.code)))
    if example.setup and tests:
        return tests[0] + ("*" if tests[0].endswith("_") else "") + (f" and {len(tests) - 1} more" if tests[1:] else "")
    return " ".join(example.name.split()) or "example"


def _entry_lines(entry: Entry, operator: Operator) -> list[Line]:
    """Words what a release did to one version, which is named where the operator has several."""
    if len(operator.versions) == 1 or entry.old_version != entry.new_version:
        return lines(entry.changes)
    prefix = f"version {entry.new_version}: "
    return [replace(line, words=phrase(prefix, line.words)) for line in lines(entry.changes)]


def _breaking(entry: Entry) -> list[Line]:
    """Gives the breaking changes, without the deprecation, which the status line already states."""
    return lines(
        [each for each in entry.changes if each.level is Level.BREAKING and each.kind != "operator-deprecated"]
    )


def _when_in_effect(schema: Schema) -> str:
    if schema.until is None:
        return f"from opset {schema.version}"
    if schema.until == schema.version:
        return f"in opset {schema.version}"
    return f"in opsets {schema.version} to {schema.until}"


def definitions(members: Sequence[Block]) -> tuple[Definition, ...]:
    """Takes the members out of their section, for a format that has a place of its own for each."""
    match members:
        case [Section(blocks=(DefinitionList(items),))]:
            return items
    return ()


class VersionPage:
    """One version of an operator. Each part is worked out when it is asked for, since most formats show only some."""

    def __init__(self, site: Site, operator: Operator, schema: Schema) -> None:
        self._site = site
        self._operator, self._schema = operator, schema
        self._bare_operator, self._bare = site.bare_version(operator, schema)
        self.notes = site.notes_on(operator)
        self._past = site.history.of(self._bare_operator)
        self._texts: Texts = "open" if site.is_plain else "folded"
        self.is_first = site.is_plain or schema is operator.latest
        """Whether the version opens its page, and so has the parts that a page gives only once."""

    def anchors(self, name: str) -> tuple[str, str]:
        """Gives the anchor of a part. That of the newest version has a second one, with no number."""
        return f"version-{self._schema.version}-{name}", name if self._schema is self._operator.latest else ""

    def _section(self, title: str, blocks: Sequence[Block], anchor: str) -> list[Block]:
        return [Section(title, tuple(blocks), *self.anchors(anchor))] if blocks else []

    @property
    def summary(self) -> Inline:
        return self.notes.summary(self._bare)

    @property
    def lead(self) -> list[Block]:
        return list(self.notes.lead) if self.is_first else []

    @property
    def source(self) -> SourceLocation | None:
        releases = () if self._site.addresses.is_committed else self._site.bare.releases
        return explanation.source_of(self._schema, self.notes, releases)

    @property
    def status(self) -> list[Block]:
        """Says when the version is in effect, and who defined it."""
        schema = self._schema
        parts: list[str | Inline] = []
        if schema.deprecated:
            parts += strong("Deprecated."), " "
            if successors := self.notes.successors:
                parts += "Replaced by: ", joined(successors, ", "), ". "
        if schema.support_level is SupportLevel.EXPERIMENTAL:
            parts += strong("Experimental."), " "
        if schema.extension:
            parts += strong("An onnxruntime extension"), ", not part of the ONNX standard. "
        parts += f"In effect {_when_in_effect(schema)} of ", code(schema.domain)
        origin = schema.defined_by
        if schema.source != origin:
            origin += f", read from {schema.source}"
        parts.append(f". Defined by {origin}.")
        if source := self.source:
            file = "/".join(source.file.split("/")[-2:]) + (f":{source.line}" if source.line else "")
            is_linked = source.url.startswith(("https://", "http://"))
            parts += " Source: ", (Span("link", file, source.url),) if is_linked else code(file), "."
        if schema.determinism is Determinism.NON_DETERMINISTIC:
            parts.append(" Marked as non-deterministic.")
        if schema.any_attribute and not schema.attributes:
            parts.append(" The source does not list its attributes, so a node may need some that are not shown.")
        if not all(parameter.option_is_known for parameter in schema.parameters):
            parts.append(" The library lets a node leave out any input or output, so it cannot tell which are needed.")
        return paragraph(*parts)

    @property
    def support(self) -> list[Block]:
        return support_table(self._site.history, self._past, self._bare, self._site.opsets.get(self._bare.domain))

    @property
    def cautions(self) -> list[Block]:
        """What breaks on the way from the version before, and the releases that broke this one in place."""
        blocks, entry = [], self._past.entries[self._bare.version]
        if found := _breaking(entry):
            words = joined((line.words for line in found), "; ")
            ending = "" if plain(words).endswith(".") else "."
            blocks += paragraph(strong(f"Breaking, since version {entry.old_version}:"), " ", words, ending)
        releases: list[str] = []
        version = self._bare.version
        for event in reversed(self._past.events):
            if any(each.old_version == each.new_version == version and _breaking(each) for each in event.entries):
                releases.append(version_in(event.name) if releases else event.name)
        if releases:
            blocks += paragraph(
                strong("Breaking:"), f" this version changed in {all_of(releases)}, as its history tells."
            )
        return blocks

    @property
    def signature(self) -> list[Block]:
        return [Code(phrases.signature(self._schema), style="signature")]

    @property
    def signature_key(self) -> list[Block]:
        return paragraph(phrases.signature_key(self._schema))

    @property
    def description(self) -> Sequence[Block]:
        """The schema's own text, or that of the notes where it has none."""
        return prose(self._bare.doc, self._bare) if self._bare.doc.strip() else self._noted

    @property
    def note(self) -> list[Block]:
        """What the notes add after the description. A deprecated version names its successors in its status."""
        blocks = self._noted if self._bare.doc.strip() else []
        return blocks + self.notes.related(with_successors=not self._schema.deprecated)

    @property
    def _noted(self) -> list[Block]:
        later = published.changed_later(self._bare, first_runtime(self._site.bare.releases))
        return self.notes.text(f" It describes onnxruntime {later}, whose signature differs." if later else "")

    @property
    def explanation(self) -> list[Block]:
        """The notes' reference, standard equivalent and makers, which a page gives once."""
        if not self.is_first:
            return []
        equivalent = explanation.equivalent(self.notes, self._bare, has_diagram=not self._site.is_plain)
        return [
            *self._section("Reference", explanation.reference(self.notes), "reference"),
            *self._section("Standard Equivalent", equivalent, "equivalent"),
            *self._section("Where It Comes From", explanation.makers(self.notes), "made-by"),
        ]

    def _members(self, title: str, kind: str, members: Iterable[tuple[str, Inline, Sequence[Block]]]) -> list[Block]:
        """Gives each member an anchor of its own, such as `input-X`."""
        anchored: dict[str, Definition] = {}
        for name, facts, description in members:
            anchor = f"{kind}-{re.sub(r'[^A-Za-z0-9_.-]', '_', name)}"
            while anchor in anchored:
                anchor += "_"
            anchored[anchor] = Definition(name, facts, tuple(description), *self.anchors(anchor))
        return self._section(title, [DefinitionList(tuple(anchored.values()))] if anchored else [], f"{kind}s")

    def _since(self, side: str, position: int) -> str:
        arrival = self._past.member_arrival(self._bare, side, position)
        return member_since(arrival, self._site.history) if arrival else ""

    @property
    def attributes(self) -> list[Block]:
        own = {attribute.name: position for position, attribute in enumerate(self._bare.attributes)}
        members = []
        for attribute in self._schema.attributes:
            facts = _attribute_facts(attribute, self.notes.allowed(attribute.name))
            if self._site.addresses.is_site and holds_type_number(self._schema, attribute):
                facts = phrase(facts, ", ", (self._site.types_link,))
            description = self.notes.of_attribute(self._bare, attribute.name)
            if attribute.name in own:
                facts = phrase(facts, self._since("attributes", own[attribute.name]))
                description[:0] = prose(self._bare.attributes[own[attribute.name]].description, self._bare)
                description += _values_sentence(self._past.values(self._bare, attribute.name))
            members.append((attribute.name, facts, description))
        return self._members("Attributes", "attribute", members)

    def _parameters(self, kind: str, fewest: int, most: int | None) -> list[Block]:
        side, members = f"{kind}s", []
        parameters, group = getattr(self._schema, side), self.notes.group(self._bare, side)
        fewest = max(fewest, len(parameters) - 1 + len(group)) if group else fewest
        for position, parameter in enumerate(parameters):
            facts = phrase(_parameter_facts(parameter, position, group), self._since(side, position))
            own = prose(getattr(self._bare, side)[position].description, self._bare)
            members.append((parameter.name, facts, [*own, *self.notes.of_parameter(self._bare, side, position)]))
        return self._members(_counted_title(side.capitalize(), parameters, fewest, most), kind, members)

    @property
    def inputs(self) -> list[Block]:
        return self._parameters("input", self._schema.min_inputs, self._schema.max_inputs)

    @property
    def outputs(self) -> list[Block]:
        return self._parameters("output", self._schema.min_outputs, self._schema.max_outputs)

    @property
    def constraints(self) -> list[Block]:
        members = [
            (each.name, phrases.type_list(each.types), prose(each.description, self._bare))
            for each in self._schema.type_constraints
        ]
        return self._members("Type Constraints", "type-constraint", members)

    @property
    def node_call(self) -> str:
        notes = self.notes
        return phrases.node_call(self._schema, notes.allowed, notes.last("node"), notes.group(self._bare, "inputs"))

    @property
    def node(self) -> list[Block]:
        return self._section("Make a Node", [Code(self.node_call, "python")], "node")

    @property
    def kernels(self) -> list[Block]:
        kernel_sets = self._site.kernel_sets_for([self._operator])
        return self._section("Kernels", _kernel_section(kernel_sets, self._operator, self._schema), "kernels")

    @property
    def bodies(self) -> list[Block]:
        blocks = [block for body in self._schema.bodies for block in _body(body, is_plain=self._site.is_plain)]
        return self._section("Function Body", blocks, "function-body")

    @cached_property
    def _examples(self) -> list[Details]:
        """The notes' examples that the documented onnxruntime can run, and then those of the sources."""
        runtime, is_open, found = first_runtime(self._site.bare.releases), self._site.is_plain, []
        for note in self.notes.notes:
            since = note.facts.examples_since if isinstance(note.facts, BuiltInFacts) else ""
            if runtime is None or version_order(since) <= version_order(runtime.version):
                found += [
                    Details(each.title, self.notes.example(note, each), True, "example") for each in note.examples
                ]
        if setups := dict.fromkeys(example.setup for example in self._operator.examples if example.setup):
            found.append(
                Details(_SETUP_TITLE, tuple(Code(each, "python") for each in setups), is_open, "setup example")
            )
        for example in self._operator.examples:
            blocks = (Code(example.code, "python"),) if example.code.strip() else ()
            found.append(Details(_example_title(example), blocks, is_open, "example"))
        return [replace(each, anchor=f"example-{number}") for number, each in enumerate(found, start=1)]

    @property
    def examples(self) -> list[Block]:
        return [Section("Examples", tuple(self._examples), "examples")] if self._examples else []

    @property
    def open_examples(self) -> list[Block]:
        """For a format that cannot fold the others away."""
        return [Section(each.summary, each.blocks) for each in self._examples if each.is_open]

    @property
    def changes(self) -> list[Block]:
        """How it differs from the version before, if there is one."""
        entry = self._past.entries[self._bare.version]
        return [] if entry.old_version is None else change_list(lines(entry.changes), self._texts)

    def _releases(self, texts: Texts) -> list[Block]:
        blocks = []
        for event in self._past.events:
            gap = f" or earlier: {gap_words(event.after_gap, event.version)}" if event.after_gap else ""
            worded = [line for entry in event.entries for line in _entry_lines(entry, self._operator)]
            blocks += paragraph(strong(f"In {event.name}{gap}")) + change_list(most_serious_first(worded), texts)
        return blocks

    def releases(self, texts: Texts | None = None) -> list[Block]:
        """What each release did to the operator, for a page that has no room for its whole history."""
        return self._section("Changes by Release", self._releases(texts or self._texts), "releases")

    @property
    def history(self) -> list[Block]:
        """The operator's past up to this version, newest first."""
        blocks, versions = self._releases(self._texts), self._operator.versions
        for schema in (each for each in reversed(versions) if each.version <= self._schema.version):
            title = phrase(words := f"Version {schema.version}")
            if self._site.addresses.has_roles:
                title = self._site.link(self._operator, words, schema.version)
            elif not self._site.is_plain:
                title = (Span("reference", words, f"#version-{schema.version}"),)
            remark = " (onnxruntime extension)" if schema.extension else ""
            changes = VersionPage(self._site, self._operator, schema).changes
            if not changes:
                was_an_extension = not schema.extension and schema is not versions[0]
                remark += " introduces the operator" + (" to the standard." if was_an_extension else ".")
            blocks += paragraph(strong(title), remark) + changes
        return [Section("History", tuple(blocks), "history")]
