"""What a page says about one operator, and about each of its versions."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base.ranges import version_order
from opdocgen.base.words import all_of, counted
from opdocgen.changes import Entry, Level
from opdocgen.changes.schemas import version_entry
from opdocgen.changes.wording import Line, lines, most_serious_first, opset_range
from opdocgen.history import ExecutionMode
from opdocgen.history.operators import History
from opdocgen.history.published import Value
from opdocgen.history.support import ValueRange, supported_types
from opdocgen.model.catalog import Operator
from opdocgen.model.datatypes import holds_type_number
from opdocgen.model.kernels import Coverage, KernelSet, last_opset
from opdocgen.model.providers import short_provider
from opdocgen.model.release import Example
from opdocgen.model.schema import (
    PACKAGES,
    Attribute,
    AttributeType,
    Determinism,
    FunctionBody,
    Member,
    Parameter,
    ParameterOption,
    Scalar,
    Schema,
    SupportLevel,
    is_known_optional,
    literal,
)
from opdocgen.notes import BuiltInFacts
from opdocgen.notes.showing import PageNotes, Related
from opdocgen.pages import phrases
from opdocgen.pages.phrases import node_call
from opdocgen.pages.support_table import gap_words, member_since, support_table
from opdocgen.text import (
    Block,
    Code,
    Inline,
    ItemList,
    Paragraph,
    code,
    diagram,
    joined,
    listing,
    phrase,
    plain,
    strong,
)
from opdocgen.text.parser import prose


class MemberEntry(Struct, frozen=True):
    """One attribute, input, output or type constraint."""

    name: str
    facts: Inline
    """Its type, default and the like, on one line."""
    description: Sequence[Block]


class MemberSection(Struct, frozen=True):
    """All members of one kind, under their heading."""

    title: str
    members: list[MemberEntry]

    @property
    def short_title(self) -> str:
        """The title without its count, as in "Inputs"."""
        return self.title.partition(" (")[0]

    @property
    def anchor(self) -> str:
        return self.short_title.lower().replace(" ", "-")

    def anchored_members(self) -> list[tuple[str, MemberEntry]]:
        """Gives each member an anchor of its own, such as `input-X`."""
        anchored: dict[str, MemberEntry] = {}
        for member in self.members:
            anchor = f"{self.anchor.removesuffix('s')}-{re.sub(r'[^A-Za-z0-9_.-]', '_', member.name)}"
            while anchor in anchored:
                anchor += "_"
            anchored[anchor] = member
        return list(anchored.items())


def attribute_facts(attribute: Attribute, allowed: Sequence[Scalar]) -> Inline:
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


def parameter_facts(parameter: Parameter, position: int) -> Inline:
    """Gives a line such as "`T`, position 2, optional"."""
    words = f", position {position}"
    if is_known_optional(parameter):
        words += ", optional"
    elif parameter.option is ParameterOption.VARIADIC:
        words += f", variadic ({parameter.min_arity} or more)"
    if not parameter.homogeneous:
        words += ", heterogeneous"
    if parameter.differentiable is not None:
        words += ", differentiable" if parameter.differentiable else ", non-differentiable"
    return phrase(code(parameter.type) if parameter.type else "any type", words)


def counted_title(title: str, parameters: Sequence[Parameter], fewest: int, most: int | None) -> str:
    """Adds how many values a node may give, where that is not fixed: "Inputs (2 - 3)"."""
    if fewest == most or not all(parameter.option_is_known for parameter in parameters):
        return title
    return f"{title} ({fewest} - {'∞' if most is None else most})"


def _listed(runs: Mapping[int | str, Sequence[ValueRange]]) -> Inline:
    """A value is dated only if an earlier release did the opposite."""
    parts = [
        phrase(code(literal(value)), f" (since {own[-1].first})" if own[1:] else "") for value, own in runs.items()
    ]
    return phrase(joined(parts[:-1]), " and ", parts[-1]) if parts[1:] else parts[0]


def values_sentence(runs: Mapping[Value, Sequence[ValueRange]]) -> list[Block]:
    """Speaks of the last release that was probed. A flag whose two values have always loaded needs no word."""
    if not runs:
        return []
    release = max((own[-1].last for own in runs.values()), key=version_order)
    current = {value: own for value, own in runs.items() if own[-1].last == release}
    named = {value: own for value, own in current.items() if value is not None}
    loading = {value: own for value, own in named.items() if own[-1].loads}
    refused = {value: own for value, own in named.items() if value not in loading}
    has_turned = any(own[1:] for own in named.values())
    if not named or (named.keys() == {0, 1} and not (refused or has_turned)):
        return []
    clauses = [phrase(verb, _listed(own)) for verb, own in (("loads ", loading), ("refuses ", refused)) if own]
    words = phrase(f"On the CPU, onnxruntime {release} ", joined(clauses, ". It "), ".")
    if None in current and current[None][-1].loads:
        words = phrase(words, " It also loads a made-up value, so loading does not show that a value works.")
    return [Paragraph(words)]


def expected_kernel_sets(kernel_sets: Sequence[KernelSet], operators: Sequence[Operator]) -> Sequence[KernelSet]:
    """Gives the builds to speak of. For a user's own operators with no kernels there are none."""
    for operator in operators:
        if operator.latest.source in PACKAGES or any(each.rows(operator.key) for each in kernel_sets):
            return kernel_sets
    return []


def _claim(found: Coverage, states_types: bool) -> list[Block]:
    noun = "opset" if found.first_opset == found.last_opset else "opsets"
    words = f", {noun} {opset_range(found.first_opset, found.last_opset)}, in {found.build}"
    if found.partial:
        words += ", partial"
    if found.note:
        words += f" ({' '.join(found.note.split())})"
    if not states_types:
        return [Paragraph(phrase(strong(short_provider(found.provider)), f"{words}, whose table states no types."))]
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


def kernel_section(kernel_sets: Sequence[KernelSet], operator: Operator, schema: Schema) -> list[Block]:
    """Tells what each build has, and then which builds have nothing."""
    claims: list[Block] = []
    remarks: list[Inline] = []
    for kernel_set in expected_kernel_sets(kernel_sets, [operator]):
        if coverage := kernel_set.coverage(schema):
            for found in coverage:
                claims += _claim(found, kernel_set.states_types)
            if coverage[-1].missing:
                claims.append(_missing_types(coverage[-1]))
        elif any(support.mode is ExecutionMode.NOTHING for support in supported_types(kernel_set, schema)):
            remarks.append(
                phrase(f"{short_provider(kernel_set.provider)}: needs no kernel in {kernel_set.build.label}.")
            )
        elif kernel_set.knows(schema):
            remarks.append(_without_kernel(kernel_set, operator, schema))
    return [*claims, Paragraph(joined(remarks, " "))] if remarks else claims


class BodyEntry(Struct, frozen=True):
    """A function body. One that onnx could not build for a sample node has a title and nothing more."""

    title: str
    text: str | None
    boxes: list[diagram.Box]
    """The diagram, which is empty for a large body."""
    is_open: bool = True
    """Whether it is shown at once, and not folded away under its title."""

    @property
    def mermaid(self) -> str:
        return diagram.mermaid(self.boxes)

    @property
    def svg(self) -> str:
        return diagram.svg(self.boxes)


def body_entry(body: FunctionBody, *, is_plain: bool) -> BodyEntry:
    """Titles a body with its opset and its size, and says what node a sample is for."""
    title = f"From opset {body.opset}"
    if body.depends_on_node and not body.text:
        title += ", the body depends on the node: onnx builds it from the node's attributes and input types."
        return BodyEntry(title, None, [])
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
    return BodyEntry(title, body.text, [] if is_plain else boxes, is_open=is_plain or bool(boxes))


_TEST_NAME = re.compile(r'"(test_[^"\n]+)"')
SETUP_TITLE = "Run this first: the imports and helpers of the examples below"


class ExampleEntry(Struct, frozen=True):
    """One example under its title."""

    title: str
    blocks: Sequence[Block]
    is_open: bool = False
    """Whether it is shown at once. The others are folded away under their titles."""

    @property
    def is_setup(self) -> bool:
        return self.title == SETUP_TITLE


def _title(example: Example) -> str:
    """onnx's examples are methods with names such as `export_d`, and the tests that they make have better ones."""
    tests = list(dict.fromkeys(re.sub(r"\{[^{}]*\}", "*", each) for each in _TEST_NAME.findall(example.code)))
    if example.setup and tests:
        return tests[0] + ("*" if tests[0].endswith("_") else "") + (f" and {len(tests) - 1} more" if tests[1:] else "")
    return " ".join(example.name.split()) or "example"


def example_entries(
    operator: Operator, notes: PageNotes, runtime_version: str, *, all_open: bool
) -> list[ExampleEntry]:
    """Gives the notes' examples that the documented onnxruntime can run, and then those of the sources."""
    entries = []
    for note in notes.notes:
        since = note.facts.examples_since if isinstance(note.facts, BuiltInFacts) else ""
        if version_order(since) <= version_order(runtime_version):
            entries += [ExampleEntry(each.title, notes.example(note, each), is_open=True) for each in note.examples]
    if setups := list(dict.fromkeys(example.setup for example in operator.examples if example.setup)):
        entries.append(ExampleEntry(SETUP_TITLE, [Code(setup, "python") for setup in setups], all_open))
    for example in operator.examples:
        blocks = [Code(example.code, "python")] if example.code.strip() else []
        entries.append(ExampleEntry(_title(example), blocks, all_open))
    return entries


class ReleaseChanges(Struct, frozen=True):
    """What one release did to the operator."""

    title: str
    lines: list[Line]


class VersionChanges(Struct, frozen=True):
    """What one version of the operator brought."""

    schema: Schema
    remark: str
    """What follows the words "Version 3"."""
    lines: list[Line]
    """How it differs from the version before. There are none for the version that introduces the operator."""
    anchor: str = ""
    """Where the version stands on the same page, if it does."""

    @property
    def title(self) -> str:
        return f"Version {self.schema.version}"


class HistorySection(Struct, frozen=True):
    """The operator's past. Both lists have the newest first."""

    releases: list[ReleaseChanges]
    versions: list[VersionChanges]


def version_changes(operator: Operator, schema: Schema) -> VersionChanges:
    remark = " (onnxruntime extension)" if schema.extension else ""
    entry = version_entry(operator, schema)
    if entry.old_version is not None:
        return VersionChanges(schema, remark, lines(entry.changes))
    remark += " introduces the operator"
    if not schema.extension and schema.version > operator.versions[0].version:
        remark += " to the standard"  # onnxruntime had it before
    return VersionChanges(schema, f"{remark}.", [])


def _entry_lines(entry: Entry, operator: Operator) -> list[Line]:
    """Words what a release did to one version, which is named where the operator has several."""
    if len(operator.versions) == 1 or entry.old_version != entry.new_version:
        return lines(entry.changes)
    prefix = f"version {entry.new_version}: "
    return [replace(line, words=phrase(prefix, line.words)) for line in lines(entry.changes)]


def release_changes(operator: Operator, history: History) -> list[ReleaseChanges]:
    """Gives what each release did to the operator, newest first."""
    releases = []
    for event in history.of(operator).events:
        title = f"In {event.name}"
        if event.after_gap:
            title += f" or earlier: {gap_words(event.after_gap, event.version)}"
        worded = [line for entry in event.entries for line in _entry_lines(entry, operator)]
        releases.append(ReleaseChanges(title, most_serious_first(worded)))
    return releases


def _breaking(entry: Entry) -> list[Line]:
    """Gives the breaking changes, without the deprecation, which the status line already states."""
    return lines(
        [each for each in entry.changes if each.level is Level.BREAKING and each.kind != "operator-deprecated"]
    )


def breaking_changes(operator: Operator, schema: Schema, history: History) -> list[Block]:
    """Gives what breaks on the way from the version before, and names the releases that broke this one in place."""
    blocks: list[Block] = []
    entry = version_entry(operator, schema)
    if found := _breaking(entry):
        opening = strong(f"Breaking, since version {entry.old_version}:")
        words = joined((line.words for line in found), "; ")
        blocks.append(Paragraph(phrase(opening, " ", words, "" if plain(words).endswith(".") else ".")))
    releases = []
    for event in reversed(history.of(operator).events):
        if any(each.old_version == each.new_version == schema.version and _breaking(each) for each in event.entries):
            releases.append(event.name)
    if releases:
        named = all_of([releases[0], *(each.removeprefix("onnxruntime ") for each in releases[1:])])
        blocks.append(
            Paragraph(phrase(strong("Breaking:"), f" this version changed in {named}, as its history tells."))
        )
    return blocks


def history_section(operator: Operator, last: Schema, history: History, *, has_links: bool) -> HistorySection:
    """Tells the operator's past up to the version `last`."""
    versions = []
    for schema in reversed(operator.versions):
        if schema.version <= last.version:
            anchor = f"#version-{schema.version}" if has_links else ""
            versions.append(replace(version_changes(operator, schema), anchor=anchor))
    return HistorySection(release_changes(operator, history), versions)


def _when_in_effect(schema: Schema) -> str:
    if schema.until is None:
        return f"from opset {schema.version}"
    if schema.until == schema.version:
        return f"in opset {schema.version}"
    return f"in opsets {schema.version} to {schema.until}"


class VersionPage:
    """One version of an operator. Each part is worked out when it is asked for, since most formats show only some."""

    def __init__(
        self,
        operator: Operator,
        bare_operator: Operator,
        bare: Schema,
        notes: PageNotes,
        history: History,
        kernel_sets: Sequence[KernelSet],
        chosen_opset: int | None,
        *,
        is_plain: bool,
    ) -> None:
        """`bare` is the version as its source has it, without the notes, and so is `bare_operator`."""
        schema = operator.at(bare.version)
        assert schema
        self.operator = operator
        self.schema = schema
        self._bare_operator = bare_operator
        self._bare = bare
        self._notes = notes
        self._history = history
        self._past = history.of(bare_operator)
        self._kernel_sets = kernel_sets
        self._chosen_opset = chosen_opset
        self._is_plain = is_plain
        self.is_first = is_plain or schema is operator.latest
        """Whether the version opens its page, and so has the parts that a page gives only once."""

    @property
    def status(self) -> Inline:
        """Says when the version is in effect, and who defined it."""
        schema = self.schema
        parts: list[str | Inline] = []
        if schema.deprecated:
            parts += strong("Deprecated."), " "
            if successors := self._notes.successors:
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
        if schema.determinism is Determinism.NON_DETERMINISTIC:
            parts.append(" Marked as non-deterministic.")
        if schema.any_attribute and not schema.attributes:
            parts.append(" The source does not list its attributes, so a node may need some that are not shown.")
        if not all(parameter.option_is_known for parameter in schema.parameters):
            parts.append(" The library lets a node leave out any input or output, so it cannot tell which are needed.")
        return phrase(*parts)

    @cached_property
    def compatibility(self) -> list[Block]:
        """The support table, under the name that templates know it by."""
        schema, opset = self._bare, self._chosen_opset
        is_in_effect = opset and schema.version <= opset <= (schema.until or opset)
        return support_table(self._history, self._past, schema, opset if is_in_effect else None)

    @cached_property
    def cautions(self) -> list[Block]:
        """The breaking changes that made the version what it is."""
        return breaking_changes(self._bare_operator, self._bare, self._history)

    @property
    def signature(self) -> str:
        return phrases.signature(self.schema)

    @property
    def signature_key(self) -> Inline:
        return phrases.signature_key(self.schema)

    @property
    def node_call(self) -> str:
        return node_call(self.schema, self._notes.allowed)

    @property
    def summary(self) -> Inline:
        return self._notes.summary(self._bare)

    @cached_property
    def description(self) -> Sequence[Block]:
        """The schema's own text, or that of the notes where it has none."""
        return prose(self._bare.doc, self._bare) if self._bare.doc.strip() else self._notes.text

    @cached_property
    def note(self) -> Sequence[Block]:
        """What the notes add after the description."""
        return self._notes.text if self._bare.doc.strip() else ()

    @property
    def related(self) -> list[Related]:
        """The links after the description. A deprecated version names its successors in its status."""
        return self._notes.related(with_successors=not self.schema.deprecated)

    @cached_property
    def attributes(self) -> MemberSection:
        own = {attribute.name: position for position, attribute in enumerate(self._bare.attributes)}
        entries = []
        for attribute in self.schema.attributes:
            facts = attribute_facts(attribute, self._notes.allowed(attribute.name))
            if (link := self._notes.types_link) and holds_type_number(self.schema, attribute):
                facts = phrase(facts, ", ", (link,))
            description = self._notes.of_attribute(attribute.name)
            if attribute.name in own:
                facts = phrase(facts, self._since("attributes", own[attribute.name]))
                description[:0] = self._prose(self._bare.attributes[own[attribute.name]])
                description += values_sentence(self._past.values(self._bare, attribute.name))
            entries.append(MemberEntry(attribute.name, facts, description))
        return MemberSection("Attributes", entries)

    @cached_property
    def inputs(self) -> MemberSection:
        title = counted_title("Inputs", self.schema.inputs, self.schema.min_inputs, self.schema.max_inputs)
        return MemberSection(title, self._parameters("inputs", self.schema.inputs))

    @cached_property
    def outputs(self) -> MemberSection:
        title = counted_title("Outputs", self.schema.outputs, self.schema.min_outputs, self.schema.max_outputs)
        return MemberSection(title, self._parameters("outputs", self.schema.outputs))

    @cached_property
    def constraints(self) -> MemberSection:
        constraints = self.schema.type_constraints
        entries = [MemberEntry(each.name, phrases.type_list(each.types), self._prose(each)) for each in constraints]
        return MemberSection("Type Constraints", entries)

    @cached_property
    def kernels(self) -> list[Block]:
        return kernel_section(self._kernel_sets, self.operator, self.schema)

    @cached_property
    def bodies(self) -> list[BodyEntry]:
        return [body_entry(body, is_plain=self._is_plain) for body in self.schema.bodies]

    def _parameters(self, side: str, parameters: Sequence[Parameter]) -> list[MemberEntry]:
        entries = []
        for position, parameter in enumerate(parameters):
            facts = phrase(parameter_facts(parameter, position), self._since(side, position))
            own = self._prose(getattr(self._bare, side)[position])
            entries.append(
                MemberEntry(parameter.name, facts, [*own, *self._notes.of_parameter(self._bare, side, position)])
            )
        return entries

    def _prose(self, member: Member) -> Sequence[Block]:
        return prose(member.description, self._bare)

    def _since(self, kind: str, position: int) -> str:
        arrival = self._past.member_arrival(self._bare, kind, position)
        return member_since(arrival, self._history) if arrival else ""
