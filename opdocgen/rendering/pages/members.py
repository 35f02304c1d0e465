"""What a page says about attributes, inputs, outputs and type constraints."""

import re
from collections.abc import Sequence

from msgspec import Struct

from opdocgen.model.schema import (
    Attribute,
    AttributeType,
    Parameter,
    ParameterOption,
    Scalar,
    is_known_optional,
    literal,
)
from opdocgen.text import Block, Inline, code, listing, phrase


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
