"""What the notes add to an operator's page."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from opdocgen.analysis.notes import parameter_notes
from opdocgen.catalog.defaults import Scalar
from opdocgen.catalog.merged import Operator
from opdocgen.catalog.notes import Note, NoteImage
from opdocgen.catalog.schema import DEFAULT_DOMAIN, Schema
from opdocgen.rendering.prose.commonmark import parse_markdown
from opdocgen.rendering.prose.tree import Block

ImageTarget = Callable[[NoteImage], str]
"""Gives the address by which a page loads an image."""


def beside_the_domains(image: NoteImage) -> str:
    return f"../{image.copy_path}"


class RelatedLink(Struct, frozen=True):
    """A link to a web address or to an operator's page. It leads nowhere if that operator has no page here."""

    label: str
    operator: Operator | None = None
    address: str = ""


class Related(Struct, frozen=True):
    """The links under one title, such as "See also"."""

    title: str
    links: list[RelatedLink]


class PageNotes:
    """The notes on one operator."""

    def __init__(self, notes: Sequence[Note], image_target: ImageTarget, by_name: Mapping[str, Operator]) -> None:
        self.notes = notes
        self._targets = {image.reference: image_target(image) for note in notes for image in note.images}
        self._by_name = by_name

    def parsed(self, text: str) -> Sequence[Block]:
        return parse_markdown(text, lambda reference: self._targets.get(reference, reference)) if text else ()

    @property
    def text(self) -> list[Block]:
        return [block for note in self.notes for block in self.parsed(note.text)]

    @property
    def category(self) -> str:
        return next((note.facts.category for note in reversed(self.notes) if note.facts.category), "")

    def of_attribute(self, name: str) -> list[Block]:
        members = [member for note in self.notes for member in note.facts.attributes if member.name == name]
        return [block for member in members for block in self.parsed(member.description)]

    def allowed(self, name: str) -> tuple[Scalar, ...]:
        members = [member for note in self.notes for member in note.facts.attributes if member.name == name]
        return next((member.allowed for member in reversed(members) if member.allowed), ())

    def of_parameter(self, bare: Schema, side: str, position: int) -> list[Block]:
        blocks: list[Block] = []
        for note in self.notes:
            if member := parameter_notes(getattr(note.facts, side), getattr(bare, side)).get(position):
                blocks += self.parsed(member.description)
        return blocks

    def _link(self, target: str) -> RelatedLink:
        if "://" in target:
            return RelatedLink(target, address=target)
        return RelatedLink(target.removeprefix(f"{DEFAULT_DOMAIN}."), self._by_name.get(target))

    @property
    def related(self) -> list[Related]:
        replaced_by = dict.fromkeys(target for note in self.notes for target in note.facts.replaced_by)
        see_also = dict.fromkeys(target for note in self.notes for target in note.facts.see_also)
        titled = {"Replaced by": replaced_by, "See also": see_also}
        return [Related(title, list(map(self._link, targets))) for title, targets in titled.items() if targets]
