"""What a page says about one operator, and about each of its versions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from opdocgen.base import all_of, counted
from opdocgen.base.ranges import version_order
from opdocgen.changes import Entry, Level
from opdocgen.changes.report import Texts, change_list
from opdocgen.changes.wording import Line, lines, most_serious_first, opset_range
from opdocgen.history import ValueStatus, published
from opdocgen.history.operators import Event
from opdocgen.history.published import Value
from opdocgen.history.revisions import version_in
from opdocgen.history.support import ProviderHistory, ValueRange, idle_types
from opdocgen.model import (
    DEFAULT_DOMAIN,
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
from opdocgen.model.kernels import Coverage, KernelSet
from opdocgen.model.providers import short_provider
from opdocgen.model.release import Example, first_runtime
from opdocgen.model.variables import data_variables
from opdocgen.notes import BuiltInFacts
from opdocgen.pages import explanation, phrases
from opdocgen.pages.site import Site
from opdocgen.pages.support_table import SupportTable, gap_words, key, member_since, runs_now
from opdocgen.text import (
    PARTLY,
    UNKNOWN,
    YES,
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
    """A value is dated only if an earlier release did otherwise. Each date has a clause of its own."""
    by_date: dict[str, list[Inline]] = {}
    for value, own in sorted(ranges.items(), key=lambda each: version_order(each[1][-1].first if each[1][1:] else "")):
        by_date.setdefault(f" since {own[-1].first}" if own[1:] else "", []).append(code(literal(value)))
    return joined((phrase(_all_of(values), date) for date, values in by_date.items()), ", and ")


def _all_of(parts: Sequence[Inline]) -> Inline:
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
    words = phrase("Of the values that were tried, the CPU ", joined(clauses, ". It "), ".")
    if None in current and current[None][-1].status is ValueStatus.RUNS:
        words = phrase(words, " It also runs a made-up value, so a run does not show that a value works.")
    return [Paragraph(words)]


def _beyond_the_table(found: Coverage) -> list[Block]:
    """Lists a provider's kernels only if its types do not mix freely, or it limits a variable that has no rows."""
    schema = found.schema
    in_table = {each.name for each in data_variables(schema)}
    limited = {
        name: types
        for name, types in found.combinations[0].items()
        if name not in in_table and len(types) < len(schema.resolve(name))
    }
    title = strong(short_provider(found.provider))
    if len(found.combinations) > 1:
        items = tuple((Paragraph(phrases.combination(row, schema)),) for row in found.combinations)
        return [*paragraph(title, " has kernels for these combinations:"), ItemList(items)]
    return paragraph(title, " has a kernel only for ", phrases.combination(limited, schema), ".") if limited else []


def _kernel_facts(kernel_sets: Sequence[KernelSet], schema: Schema) -> Iterator[Block]:
    for kernel_set in (each for each in kernel_sets if each.states_types):
        title, coverage = strong(short_provider(kernel_set.provider)), kernel_set.coverage(schema)
        for found in coverage:
            if len(coverage) > 1 and (blocks := _beyond_the_table(found)):
                yield from paragraph(f"At opsets {opset_range(found.first_opset, found.last_opset)}:") + blocks
            elif len(coverage) == 1:
                yield from _beyond_the_table(found)
            if found.note and not found.partial:  # else it is a remark of the table
                yield from paragraph(title, f": {' '.join(found.note.split())}")
        if coverage and (idle := idle_types(kernel_set, schema, coverage)):
            types = phrases.combination(idle, coverage[-1].schema, ", or ")
            yield from paragraph(title, " registers a kernel on which no node ran, for ", types, ".")
        if not coverage and (notes := kernel_set.refusal_notes(schema)):
            yield from paragraph(title, f" does not support it: {'; '.join(notes)}")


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


_STANDARD_OPSET = re.compile(r'"" : (\d+)')
_TEST_NAME = re.compile(r'"(test_[^"\n]+)"')
_SETUP_TITLE = "Run this first: the imports and helpers of the examples below"


def _example_title(example: Example, *, is_onnx_test: bool) -> str:
    """onnx's examples are methods with names such as `export_d`, and the tests that they make have better ones."""
    tests = list(dict.fromkeys(re.sub(r"\{[^{}]*\}", "", each) for each in _TEST_NAME.findall(example.code)))
    if not (is_onnx_test and tests):
        return " ".join(example.name.split()) or "example"
    words = tests[0].removeprefix("test_").replace("_", " ").split()
    return f"From onnx's tests: {' '.join(words)}" + (f", with {counted(len(tests), 'case')}" if tests[1:] else "")


def _event_lines(event: Event, operator: Operator) -> list[Line]:
    """Words what a release did. Where the operator has several versions, a line names those that it holds for."""
    alike: dict[Line, list[int]] = {}
    for entry in event.entries:
        is_of_a_version = len(operator.versions) > 1 and (
            entry.old_version is None or entry.old_version == entry.new_version
        )
        for line in lines(entry.changes):
            is_named = is_of_a_version and not line.kind.endswith(("operator-added", "version-added"))
            alike.setdefault(line, []).extend([entry.new_version or 0] * is_named)
    return most_serious_first(
        replace(line, words=phrase(f"version{'s' * bool(own[1:])} {all_of(list(map(str, sorted(own))))}: ", line.words))
        if own
        else line
        for line, own in alike.items()
    )


def _caution(title: str, found: Sequence[Line]) -> list[Block]:
    """A change may be told in several sentences, so two or more are listed."""
    ended = [phrase(line.words, "" if plain(line.words).endswith(".") else ".") for line in found]
    if len(ended) == 1:
        return paragraph(strong(title), " ", ended[0])
    return [*paragraph(strong(title)), ItemList(tuple((Paragraph(each),) for each in ended))]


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
        if self._site.addresses.has_roles:
            return f"{phrases.sphinx_anchor(self._schema)}-{name}", ""
        return f"version-{self._schema.version}-{name}", name if self._schema is self._operator.latest else ""

    def _section(self, title: str, blocks: Sequence[Block], anchor: str) -> list[Block]:
        return [Section(title, tuple(blocks), *self.anchors(anchor))] if blocks else []

    @property
    def summary(self) -> Inline:
        return self.notes.summary(self._bare)

    @property
    def lead(self) -> list[Block]:
        """The one sentence that opens a page."""
        return (list(self.notes.lead) or paragraph(self.summary)) if self.is_first else []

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

    @cached_property
    def _support(self) -> SupportTable:
        return SupportTable(self._site.history, self._past, self._bare, self._site.opsets.get(self._bare.domain))

    def _version_link(self, version: int, words: str) -> Inline:
        if self._site.addresses.has_roles:
            return self._site.link(self._operator, words, version)
        has_all_versions = self._site.addresses.is_site
        return (Span("reference", words, f"#version-{version}"),) if has_all_versions else phrase(words)

    def _elsewhere(self, columns: Sequence[ProviderHistory]) -> Iterator[Inline]:
        """Points to the nearest version that each of these providers does run."""
        version, versions = self._bare.version, self._bare_operator.versions
        others = [each for each in reversed(versions) if each.version < version]
        others += [each for each in versions if each.version > version]
        titles: dict[Schema, list[str]] = {}
        for column in columns:
            if other := next((each for each in others if runs_now(column, each)), None):
                titles.setdefault(other, []).append(column.title)
        for other, own in titles.items():
            reach = f"up to opset {other.until}" if other.version < version else f"from opset {other.version}"
            link = self._version_link(other.version, f"Version {other.version}")
            yield phrase(" ", link, f" ({reach}) runs on {all_of(own)}.")

    @property
    def runs(self) -> list[Block]:
        """One line on where it runs, which links to the table."""
        support, addresses = self._support, self._site.addresses
        if not support.columns:
            return []
        running, unknown = support.having(YES, PARTLY), support.having(UNKNOWN)
        words = f"Runs on {all_of([each.title for each in running])}" if running else "No provider runs this version"
        if unknown and not running:
            words = "Whether it runs cannot be told"
        if listing := [each.title for each in unknown if each not in running and runs_now(each, self._schema)]:
            words = f"{words}, and is listed by {all_of(listing)}" if running else f"Listed by {all_of(listing)}"
        anchor = ""
        if addresses.has_roles:
            anchor = self.anchors("support")[0]
        elif addresses.suffix == ".html":
            anchor = self.anchors("compatibility")[0]
        elif addresses.is_site and self.is_first:
            anchor = "support"
        lacking = [each for each in support.columns if each not in running and each not in unknown]
        pointers = self._elsewhere(lacking) if self._schema is self._operator.latest or not running else ()
        return paragraph((Span("reference", words, f"#{anchor}"),) if anchor else words, ".", *pointers)

    @property
    def support(self) -> list[Block]:
        """A site gives the key once, and `show` and a lone directive have none to point to."""
        blocks, site = self._support.blocks, self._site
        if not self._support.columns:
            return self._section("Support", blocks, "compatibility")
        if site.addresses.is_site:
            blocks = [*blocks, Paragraph((site.key_link,))]
        elif site.is_plain:
            blocks = [*blocks, *key(self._support.known)]
        elif site.addresses.has_roles:
            blocks = [*blocks, Details("How to read this", tuple(key(self._support.known)))]
        return self._section("Support", blocks, "compatibility")

    @property
    def cautions(self) -> list[Block]:
        """What breaks on the way to this version and from it, and the releases that broke this one in place."""
        blocks, version = [], self._bare.version
        for entry in self._past.entries.values():
            if version in (entry.old_version, entry.new_version) and (found := _breaking(entry)):
                is_next = entry.old_version == version
                title = (
                    f"Breaking in version {entry.new_version}:"
                    if is_next
                    else f"Breaking, from version {entry.old_version} to this one:"
                )
                blocks += _caution(title, found)
        releases: list[str] = []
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
        """A site gives that once."""
        return [] if self._site.addresses.is_site else paragraph(phrases.signature_key(self._schema))

    @property
    def whole_description(self) -> list[Block]:
        """The schema's own text, or that of the notes where it has none."""
        return list(prose(self._bare.doc, self._bare)) if self._bare.doc.strip() else self._noted

    @property
    def description(self) -> list[Block]:
        """A first paragraph that is the lead is not repeated."""
        blocks = self.whole_description
        return blocks[1:] if self.lead == blocks[:1] else blocks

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

    def _members(self, title: str, kind: str, members: Sequence[tuple[str, Inline, Sequence[Block]]]) -> list[Block]:
        anchors = phrases.anchors_of(kind, (name for name, _, _ in members))
        items = tuple(
            Definition(name, facts, tuple(description), *self.anchors(anchor))
            for (name, facts, description), anchor in zip(members, anchors, strict=True)
        )
        return self._section(title, [DefinitionList(items)] if items else [], f"{kind}s")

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
        """What the kernels tell beyond the support table, which for most operators is nothing."""
        facts = tuple(_kernel_facts(self._site.kernel_sets_for([self._operator]), self._schema))
        if self._site.is_plain:
            return self._section("Kernels", facts, "kernels")
        return [Details("Kernels", facts, style="kernels")] if facts else []

    @property
    def bodies(self) -> list[Block]:
        blocks = [block for body in self._schema.bodies for block in _body(body, is_plain=self._site.is_plain)]
        return self._section("Function Body", blocks, "function-body")

    @property
    def _newest_opset(self) -> int:
        return self._site.opsets.get(DEFAULT_DOMAIN) or self._site.bare.opsets[DEFAULT_DOMAIN]

    @cached_property
    def _examples(self) -> list[Details]:
        """The notes' examples that the documented onnxruntime can run, and then those of the sources."""
        runtime, is_open, found = first_runtime(self._site.bare.releases), self._site.is_plain, []
        for note in self.notes.notes:
            since = note.facts.examples_since if isinstance(note.facts, BuiltInFacts) else ""
            is_runnable = runtime is None or version_order(since) <= version_order(runtime.version)
            opsets = (int(each) for example in note.examples for each in _STANDARD_OPSET.findall(example.text))
            # The pages may end before the opset of one of ours, with an older onnx or where they were cut short.
            is_too_new = since and note.domain == DEFAULT_DOMAIN and max(opsets, default=0) > self._newest_opset
            if is_runnable and not is_too_new:
                found += [
                    Details(each.title, self.notes.example(note, each), True, "example") for each in note.examples
                ]
        if setups := dict.fromkeys(example.setup for example in self._operator.examples if example.setup):
            found.append(
                Details(_SETUP_TITLE, tuple(Code(each, "python") for each in setups), is_open, "setup example")
            )
        for example in self._operator.examples:
            blocks = (Code(example.code, "python"),) if example.code.strip() else ()
            found.append(Details(_example_title(example, is_onnx_test=bool(setups)), blocks, is_open, "example"))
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
            blocks += paragraph(strong(f"In {event.name}{gap}")) + change_list(
                _event_lines(event, self._operator), texts
            )
        return blocks

    def releases(self, texts: Texts | None = None) -> list[Block]:
        """What each release did to the operator, for a page that has no room for its whole history."""
        return self._section("Changes by Release", self._releases(texts or self._texts), "releases")

    @property
    def history(self) -> list[Block]:
        """The operator's past up to this version, newest first."""
        blocks, versions = self._releases(self._texts), self._operator.versions
        for schema in (each for each in reversed(versions) if each.version <= self._schema.version):
            link = self._version_link(schema.version, f"Version {schema.version}")
            title = link if versions[1:] else phrase(f"Opset {schema.version}")
            remark = " (onnxruntime extension)" if schema.extension else ""
            changes = VersionPage(self._site, self._operator, schema).changes
            if not changes:
                was_an_extension = not schema.extension and schema is not versions[0]
                remark += " introduces the operator" + (" to the standard." if was_an_extension else ".")
            blocks += paragraph(strong(title), remark) + changes
        return [Section("History", tuple(blocks), "history")]
