"""What a page says about one version of an operator."""

from collections.abc import Sequence
from functools import cached_property

from opdocgen.history.support import value_runs
from opdocgen.history.timeline import Arrival, History, MemberPlace
from opdocgen.model.catalog import Operator
from opdocgen.model.datatypes import holds_type_number
from opdocgen.model.kernels import KernelSet
from opdocgen.model.schema import Determinism, Member, Parameter, Schema, SupportLevel
from opdocgen.notes.showing import PageNotes, Related
from opdocgen.rendering.pages import phrases
from opdocgen.rendering.pages.attribute_values import values_sentence
from opdocgen.rendering.pages.bodies import BodyEntry, body_entry
from opdocgen.rendering.pages.history import breaking_changes
from opdocgen.rendering.pages.kernels import kernel_section
from opdocgen.rendering.pages.members import MemberEntry, MemberSection, attribute_facts, counted_title, parameter_facts
from opdocgen.rendering.pages.node_call import node_call
from opdocgen.rendering.pages.support_table import member_since, support_table
from opdocgen.text import Block, Inline, code, joined, phrase, strong
from opdocgen.text.parser import prose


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
        return support_table(self._history, schema, opset if is_in_effect else None)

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
                description += values_sentence(value_runs(self._bare, attribute.name, self._history.cpu_releases))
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

    @cached_property
    def _arrivals(self) -> dict[MemberPlace, Arrival]:
        arrivals = self._history.member_arrivals(self._bare)
        if not self._history.is_built_in:
            return arrivals
        # The table says when the operator came, so only what came later is marked.
        later = {}
        for place, arrival in arrivals.items():
            if arrival.before and arrival.before.operator(self.schema.key, self.schema.version):
                later[place] = arrival
        return later

    def _since(self, kind: str, position: int) -> str:
        arrival = self._arrivals.get((kind, position))
        return member_since(arrival, self._history) if arrival else ""
