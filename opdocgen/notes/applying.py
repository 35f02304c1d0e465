"""Lays notes over schemas. A note fills in what a source left bare, and never changes a signature."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from opdocgen.model.catalog import Catalog
from opdocgen.model.schema import (
    PACKAGES,
    Attribute,
    AttributeType,
    OperatorKey,
    Parameter,
    Schema,
    is_unnamed,
    sorted_attributes,
)
from opdocgen.notes import AttributeNote, FrontMatter, MemberNote, Note, built_in_notes, built_in_topics

SIDES = ("inputs", "outputs")


@dataclass(frozen=True, slots=True)
class Notes:
    """The notes that one set of pages shows."""

    written: dict[OperatorKey, Note] = field(default_factory=dict, hash=False)
    """The user's, once they are checked."""
    with_built_in: bool = True

    def on(self, schema: Schema) -> list[Note]:
        """Gives the package's own note first. That one is not about a user's operator of the same name."""
        built_in = built_in_notes().get(schema.key) if self.with_built_in and schema.source in PACKAGES else None
        return [note for note in (built_in, self.written.get(schema.key)) if note]

    def topics(self, schema: Schema) -> list[FrontMatter]:
        """Gives whatever has a category or aliases for the operator, with the user's last."""
        built_in = built_in_topics().get(schema.name) if self.with_built_in and schema.source in PACKAGES else None
        written = self.written.get(schema.key)
        return [each for each in (built_in, written and written.facts) if each]

    def category(self, schema: Schema) -> str:
        return next((each.category for each in reversed(self.topics(schema)) if each.category), "")


def position_of(member: MemberNote, index: int, parameters: Sequence[Parameter]) -> int | None:
    """Finds the input or output that the entry at `index` of a note's list is about."""
    names = [parameter.name for parameter in parameters]
    if member.name and member.name in names:
        return names.index(member.name)
    if index < len(parameters) and (not member.name or is_unnamed(parameters, index)):
        return index
    return None


def parameter_notes(members: Sequence[MemberNote], parameters: Sequence[Parameter]) -> dict[int, MemberNote]:
    """Gives the entries that are about these parameters, by position."""
    placed = {position_of(member, index, parameters): member for index, member in enumerate(members)}
    return {position: member for position, member in placed.items() if position is not None}


def _parameters(parameters: tuple[Parameter, ...], members: Sequence[MemberNote]) -> tuple[Parameter, ...]:
    filled = list(parameters)
    for position, member in parameter_notes(members, parameters).items():
        own = parameters[position]
        description = own.description if own.description.strip() else member.description
        filled[position] = replace(own, name=member.name or own.name, description=description)
        if member.option and not own.option_is_known:
            filled[position] = replace(filled[position], option=member.option, option_is_known=True)
    return tuple(filled)


def _attributes(schema: Schema, members: Sequence[AttributeNote]) -> tuple[Attribute, ...]:
    by_name = {attribute.name: attribute for attribute in schema.attributes}
    for member in members:
        if member.name not in by_name and schema.any_attribute:
            by_name[member.name] = Attribute(member.name, required=bool(member.required))
        if own := by_name.get(member.name):
            type_ = member.type if own.type is AttributeType.UNDEFINED else own.type
            # A version in which the attribute is required, or has another type, has no such default.
            takes_default = own.default is None and not own.required and type_ == member.type
            by_name[member.name] = replace(
                own,
                type=type_,
                default=member.default if takes_default else own.default,
                description=own.description if own.description.strip() else member.description,
            )
    return sorted_attributes(by_name.values())


def with_note(schema: Schema, note: Note) -> Schema:
    """Fills in the names, texts, types and defaults that the schema lacks."""
    return replace(
        schema,
        doc=schema.doc if schema.doc.strip() else note.text,
        inputs=_parameters(schema.inputs, note.facts.inputs),
        outputs=_parameters(schema.outputs, note.facts.outputs),
        attributes=_attributes(schema, note.facts.attributes) if note.facts.attributes else schema.attributes,
    )


def with_notes(catalog: Catalog, written: dict[OperatorKey, Note]) -> Catalog:
    """Gives the catalog as the user's notes complete it, for listing and linting."""
    if not written:
        return catalog

    def completed(schemas: tuple[Schema, ...]) -> tuple[Schema, ...]:
        return tuple(with_note(each, written[each.key]) if each.key in written else each for each in schemas)

    operators = tuple(replace(operator, versions=completed(operator.versions)) for operator in catalog.operators)
    # A kernel's variables are named after the members of its own release's schema.
    releases = [
        release if release.package in PACKAGES else replace(release, schemas=completed(release.schemas))
        for release in catalog.releases
    ]
    return Catalog(operators, tuple(releases))
