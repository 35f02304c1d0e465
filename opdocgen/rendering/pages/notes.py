"""What the notes add to an operator's page."""

from collections.abc import Sequence

from msgspec import Struct

from opdocgen.analysis.notes import parameter_notes
from opdocgen.catalog.notes import BuiltInFacts, Note, NoteExample, heading_anchor
from opdocgen.model.catalog import Operator
from opdocgen.model.schema import DEFAULT_DOMAIN, Scalar, Schema
from opdocgen.rendering.pages.note_links import NoteLinks, SiteLinks
from opdocgen.rendering.prose.commonmark import parse_markdown
from opdocgen.text import Anchor, Block, Inline, Paragraph, Span, summarise
from opdocgen.text.parser import summary, summary_of_its_own

_OUR_MARK = Paragraph(
    (
        Span("em"),
        Span("text", "That is opdocgen's note, from onnxruntime's source, and no part of the schema."),
        Span("/em"),
    )
)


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

    def __init__(self, notes: Sequence[Note], links: SiteLinks) -> None:
        self.notes = notes
        self._links = links

    def _parsed(self, note: Note, text: str) -> Sequence[Block]:
        return parse_markdown(text, NoteLinks(note, self._links)) if text else ()

    @property
    def text(self) -> list[Block]:
        blocks: list[Block] = []
        for note in self.notes:
            blocks += self._parsed(note, note.text)
            if note.text.strip() and isinstance(note.facts, BuiltInFacts):
                blocks.append(_OUR_MARK)
        return blocks

    def example(self, note: Note, example: NoteExample) -> list[Block]:
        anchor = NoteLinks(note, self._links).anchor(heading_anchor(example.title))
        return [*([Anchor(anchor)] if anchor else []), *self._parsed(note, example.text)]

    def summary(self, bare: Schema) -> Inline:
        """Gives the first sentence of the schema's text or else of the notes, for any page to show."""
        if summary_of_its_own(bare) or not self.text:
            return summary(bare)
        spans = []
        for span in summarise(self.text):
            if span.kind != "link" or "://" in span.target:
                spans.append(span)
            elif not (span.text.startswith("[") and span.text.endswith("]")):  # a footnote's mark
                spans.append(Span("text", span.text))  # its address holds only from the operator's own page
        return tuple(spans)

    def of_attribute(self, name: str) -> list[Block]:
        blocks: list[Block] = []
        for note in self.notes:
            for member in note.facts.attributes:
                if member.name == name:
                    blocks += self._parsed(note, member.description)
        return blocks

    def allowed(self, name: str) -> tuple[Scalar, ...]:
        members = [member for note in self.notes for member in note.facts.attributes if member.name == name]
        return next((member.allowed for member in reversed(members) if member.allowed), ())

    def of_parameter(self, bare: Schema, side: str, position: int) -> list[Block]:
        blocks: list[Block] = []
        for note in self.notes:
            if member := parameter_notes(getattr(note.facts, side), getattr(bare, side)).get(position):
                blocks += self._parsed(note, member.description)
        return blocks

    def _link(self, target: str) -> RelatedLink:
        if "://" in target:
            return RelatedLink(target, address=target)
        return RelatedLink(target.removeprefix(f"{DEFAULT_DOMAIN}."), self._links.by_name.get(target))

    @property
    def successors(self) -> list[Inline]:
        """Links to what replaces the operator."""
        links: list[Inline] = []
        for target in dict.fromkeys(target for note in self.notes for target in note.facts.replaced_by):
            domain, _, name = target.rpartition(".")
            label = target.removeprefix(f"{DEFAULT_DOMAIN}.")
            is_address = "://" in target
            links.append(
                (Span("link", target, target) if is_address else self._links.to_operator(label, (domain, name), ""),)
            )
        return links

    @property
    def types_link(self) -> Span | None:
        return self._links.addresses.types

    def related(self, *, with_successors: bool) -> list[Related]:
        replaced_by = dict.fromkeys(target for note in self.notes for target in note.facts.replaced_by)
        see_also = dict.fromkeys(target for note in self.notes for target in note.facts.see_also)
        titled = {"Replaced by": replaced_by if with_successors else {}, "See also": see_also}
        return [Related(title, list(map(self._link, targets))) for title, targets in titled.items() if targets]
