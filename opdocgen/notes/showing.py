"""What the notes add to an operator's page, and where their images, links and footnotes lead from there."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import msgspec
from msgspec import Struct

from opdocgen.base.files import fingerprint
from opdocgen.model import DEFAULT_DOMAIN, PACKAGES, OperatorKey, Scalar, Schema, folded_key, qualified_name
from opdocgen.model.catalog import Operator
from opdocgen.notes import (
    PARSED,
    BuiltInFacts,
    FrontMatter,
    Maker,
    Note,
    NoteExample,
    NoteImage,
    footnote_anchor,
    heading_anchor,
    parameter_notes,
)
from opdocgen.text import (
    Anchor,
    Block,
    Inline,
    ItemList,
    Paragraph,
    Span,
    Table,
    code,
    emphasised,
    joined,
    paragraph,
    phrase,
    summarise,
)
from opdocgen.text.parser import summary, summary_of_its_own


class Addresses(Struct, frozen=True):
    """How the pages of one format reach each other, and what a note points to."""

    image: Callable[[NoteImage], str] | None = None
    """Gives the address of an image, unless that is its copy in the output folder."""
    suffix: str = ""
    """That of the file of an operator's page. It is empty where operators have no pages of their own."""
    is_site: bool = False
    """Whether there are indexes, a changelog and a page of data types too."""
    has_roles: bool = False
    """Whether our Sphinx extension reads the pages, and finds an operator wherever the project documents it."""
    cross_reference: Callable[[str], str] | None = None
    """Gives the address of a page from its path, if the format has a way of its own."""
    top: str = "../"
    """The way from the page to the top of the output folder."""
    is_committed: bool = True
    """Whether people keep the pages in a repository, where a link to a tag would change with each release."""

    def of_image(self, image: NoteImage) -> str:
        return self.image(image) if self.image else self.top + image.copy_path

    def of_page(self, path: str) -> str:
        return self.cross_reference(path) if self.cross_reference else self.top + path + self.suffix


def _page_anchor(key: OperatorKey, anchor: str) -> str:
    """Names an anchor so that it is unique on a page of many operators, and among the labels of a Sphinx project."""
    return f"note-{fingerprint(f'{qualified_name(*folded_key(key))}#{anchor}')}"


class SiteLinks:
    """What the notes of one site can link to."""

    def __init__(
        self,
        notes: Mapping[OperatorKey, Note],
        by_name: Mapping[str, Operator],
        addresses: Addresses,
        path_of: Callable[[Operator], str],
        find_page: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        """`find_page` gives the path of one of the site's own pages, if it has that."""
        self._find_page = find_page
        self._notes = notes
        self._path_of = path_of
        self.by_name = by_name
        self.addresses = addresses

    @cached_property
    def _operators(self) -> dict[OperatorKey, Operator]:
        return {folded_key(operator.key): operator for operator in self.by_name.values()}

    @cached_property
    def linked(self) -> set[str]:
        """The anchors that some note links to. No other heading gets one."""
        targets = (note.target_of(address) for note in self._notes.values() for address in note.links)
        return {_page_anchor(*target) for target in targets if target}

    def to_page(self, label: str, page: str, fragment: str) -> Span:
        """Links to an index or another page of the whole site. Where there is none, the label is left as text."""
        addresses = self.addresses
        path = self._find_page(page) if addresses.is_site else None
        if path and addresses.has_roles:
            return Span("document", label, addresses.top + path)
        if not path:
            return Span("text", label)
        address = re.sub(r"(?<![^/])index\.md$", "README.md", addresses.of_page(path))
        has_it = not address.endswith("changelog.md")  # in Markdown, that is a format of its own
        return Span("link", label, address + fragment) if has_it else Span("text", label)

    def to_version(self, operator: Operator, words: str, version: int | None = None, top: str | None = "../") -> Inline:
        """Links to an operator's page from `top`, which is None within its own folder."""
        if self.addresses.has_roles:
            return (Span("operator", words, operator.qualified_name + (f"-{version}" if version else "")),)
        if not (self.addresses.suffix and operator.qualified_name in self.by_name):
            return (Span("label", words),)
        path = self._path_of(operator) + self.addresses.suffix + (f"#version-{version}" if version else "")
        return (Span("reference", words, path.partition("/")[2] if top is None else top + path),)

    def to_operator(self, label: str, key: OperatorKey, anchor: str) -> Span:
        """Links to another operator. Where that has no page, the label is left as text."""
        operator = self.by_name.get(qualified_name(*key)) or self._operators.get(folded_key(key))
        if self.addresses.has_roles:
            return Span("operator", label, operator.qualified_name if operator else qualified_name(*key))
        if operator is None or not self.addresses.suffix:
            return Span("text", label)
        if operator.key in self._notes and anchor in self._notes[operator.key].anchors:
            anchor = _page_anchor(key, anchor)
        return Span("link", label, self.addresses.of_page(self._path_of(operator)) + (f"#{anchor}" if anchor else ""))


class NoteLinks:
    """Answers the parser's questions for one note."""

    def __init__(self, note: Note, site: SiteLinks) -> None:
        self._note = note
        self._site = site

    def image(self, address: str) -> str:
        """Keeps a fragment, by which GitHub shows an image in one theme only."""
        for image in self._note.images:
            if image.reference == address:
                _, sign, fragment = address.partition("#")
                return self._site.addresses.of_image(image) + sign + fragment
        return address

    def link(self, label: str, address: str) -> Span:
        if page := self._note.page_of(address):
            return self._site.to_page(label, page, "".join(address.partition("#")[1:]))
        target = self._note.target_of(address)
        if target is None:
            return Span("link", label, address)
        key, anchor = target
        if folded_key(key) == folded_key(self._note.key) and anchor:
            return Span("link", label, f"#{_page_anchor(key, anchor) if anchor in self._note.anchors else anchor}")
        return self._site.to_operator(label, key, anchor)

    def anchor(self, anchor: str) -> str | None:
        name = _page_anchor(self._note.key, anchor)
        return name if name in self._site.linked else None

    def footnote(self, label: str) -> str | None:
        anchor = footnote_anchor(label)
        return _page_anchor(self._note.key, anchor) if anchor in self._note.anchors else None


@cache
def _parsed_texts() -> dict[str, msgspec.Raw]:
    return msgspec.json.decode(PARSED.read_bytes(), type=dict[str, msgspec.Raw])


@cache
def _decoder() -> msgspec.json.Decoder[tuple[Block, ...]]:
    return msgspec.json.Decoder(tuple[Block, ...])


def _linked(block: Block, links: NoteLinks) -> Block:
    """Makes the links of a block that was parsed ahead lead where they should from this page."""

    def spans(inline: Inline) -> Inline:
        return tuple(links.link(each.text, each.target) if each.kind == "link" else each for each in inline)

    match block:
        case Paragraph(inline):
            return Paragraph(spans(inline))
        case ItemList(items, start):
            return ItemList(tuple(tuple(_linked(each, links) for each in item) for item in items), start)
        case Table(rows):
            return Table(tuple(tuple(map(spans, row)) for row in rows))
    return block


_UNSET = FrontMatter()


def _is_ours(note: Note) -> bool:
    return isinstance(note.facts, BuiltInFacts)


def _provenance(note: Note, facts: BuiltInFacts, has_the_summary: bool) -> str:
    words = "The summary and what follows are" if has_the_summary else "What follows is"
    words += " opdocgen's note, and no part of the schema."
    if facts.reference or (facts.was_run and note.domain != DEFAULT_DOMAIN):
        return f"{words} It was checked against the CPU kernel."
    return words if note.domain == DEFAULT_DOMAIN else f"{words} Its formula was read from the source, and not run."


class PageNotes:
    """The notes on one operator."""

    def __init__(self, notes: Sequence[Note], links: SiteLinks) -> None:
        self.notes = notes
        self._links = links

    def _parsed(self, note: Note, text: str) -> Sequence[Block]:
        if not text.strip():
            return ()
        links = NoteLinks(note, self._links)
        if _is_ours(note):
            blocks = _decoder().decode(_parsed_texts()[fingerprint(text)])
            return [_linked(each, links) for each in blocks] if "](" in text else blocks
        from opdocgen.notes.markdown import parse_markdown  # most runs have no notes but ours

        return parse_markdown(text, links)

    def having(self, key: str) -> Note | None:
        """Finds the note that sets a key. The user's takes the place of ours."""
        return next((each for each in reversed(self.notes) if getattr(each.facts, key) != getattr(_UNSET, key)), None)

    def last(self, key: str) -> Any:
        note = self.having(key)
        return getattr(note.facts if note else _UNSET, key)

    @staticmethod
    def mark(note: Note, words: str) -> list[Block]:
        """Says that something is our own, if it is."""
        return paragraph(emphasised(words)) if _is_ours(note) else []

    def _marked(self, note: Note, text: str, bare: Schema) -> Sequence[Block]:
        """Sets our remark apart from the schema's text above it. A library's schemas have no text."""
        blocks = self._parsed(note, text)
        if not (blocks and _is_ours(note) and bare.source in PACKAGES):
            return blocks
        mark = emphasised("opdocgen's note:")
        if isinstance(blocks[0], Paragraph):
            return Paragraph(phrase(mark, " ", blocks[0].spans)), *blocks[1:]
        return Paragraph(mark), *blocks

    def text(self, remark: str = "") -> list[Block]:
        """`remark` is added to what marks our own."""
        blocks: list[Block] = []
        for note in (each for each in self.notes if each.has_text):
            if isinstance(note.facts, BuiltInFacts):
                blocks += self.mark(note, _provenance(note, note.facts, self.having("summary") is note) + remark)
            elif blocks:
                blocks += paragraph(emphasised("That is the end of opdocgen's note."))
            blocks += self._parsed(note, note.text)
        return blocks

    @property
    def lead(self) -> Sequence[Block]:
        """The summary that a note gives."""
        note = self.having("summary")
        return self._parsed(note, note.facts.summary) if note else ()

    def differences(self, bare: Schema) -> Sequence[Block]:
        note = self.having("differences")
        if note and note is not self.having("equivalent"):
            return self._marked(note, note.facts.differences, bare)
        return self._parsed(note, note.facts.differences) if note else ()

    @property
    def makers(self) -> list[tuple[Maker, Sequence[Block]]]:
        return [(each, self._parsed(note, each.description)) for note in self.notes for each in note.facts.made_by]

    def example(self, note: Note, example: NoteExample) -> tuple[Block, ...]:
        anchor = NoteLinks(note, self._links).anchor(heading_anchor(example.title))
        return *([Anchor(anchor)] if anchor else []), *self._parsed(note, example.text)

    def summary(self, bare: Schema) -> Inline:
        """Gives a note's summary, or the first sentence of the schema's text or else of the notes, for any page."""
        blocks = self.lead
        if not (blocks or summary_of_its_own(bare)):
            blocks = [block for note in self.notes for block in self._parsed(note, note.text)]
        if not blocks:
            return summary(bare)
        spans = []
        for span in summarise(blocks):
            if span.kind != "link" or "://" in span.target:
                spans.append(span)
            elif not (span.text.startswith("[") and span.text.endswith("]")):  # a footnote's mark
                spans.append(Span("text", span.text))  # its address holds only from the operator's own page
        return tuple(spans)

    def of_attribute(self, bare: Schema, name: str) -> list[Block]:
        blocks: list[Block] = []
        for note in self.notes:
            for member in note.facts.attributes:
                if member.name == name:
                    blocks += self._marked(note, member.description, bare)
        return blocks

    def allowed(self, name: str) -> tuple[Scalar, ...]:
        members = [member for note in self.notes for member in note.facts.attributes if member.name == name]
        return next((member.allowed for member in reversed(members) if member.allowed), ())

    def of_parameter(self, bare: Schema, side: str, position: int) -> list[Block]:
        blocks: list[Block] = []
        for note in (each for each in self.notes if getattr(each.facts, side)):
            if member := parameter_notes(getattr(note.facts, side), getattr(bare, side)).get(position):
                blocks += self._marked(note, member.description, bare)
        return blocks

    def group(self, bare: Schema, side: str) -> tuple[str, ...]:
        """Names the values of one group, if those of the variadic input or output come in groups."""
        parameters = getattr(bare, side)
        last = (parameter_notes(getattr(each.facts, side), parameters).get(len(parameters) - 1) for each in self.notes)
        return next((member.group for member in reversed(list(last)) if member and member.group), ())

    def names(self, key: str) -> list[str]:
        return list(dict.fromkeys(name for note in self.notes for name in getattr(note.facts, key)))

    def _label(self, target: str) -> str:
        """A standard operator goes by its name alone, unless that is the name of this page too."""
        name = target.removeprefix(f"{DEFAULT_DOMAIN}.")
        return target if name == self.notes[0].name else name

    @property
    def successors(self) -> list[Inline]:
        """Links to what replaces the operator."""
        links: list[Inline] = []
        for target in self.names("replaced_by"):
            domain, _, name = target.rpartition(".")
            label = self._label(target)
            is_address = "://" in target
            links.append(
                (Span("link", target, target) if is_address else self._links.to_operator(label, (domain, name), ""),)
            )
        return links

    def _link(self, target: str) -> Inline:
        if "://" in target:
            return (Span("reference", target, target),)
        words, operator = self._label(target), self._links.by_name.get(target)
        addresses = self._links.addresses
        return (
            self._links.to_version(operator, words)
            if operator and (addresses.suffix or addresses.has_roles)
            else code(words)
        )

    def related(self, *, with_successors: bool) -> list[Block]:
        titled = {"Replaced by: ": self.names("replaced_by") * with_successors, "See also: ": self.names("see_also")}
        return [
            Paragraph(phrase(title, joined(map(self._link, names)), ".")) for title, names in titled.items() if names
        ]
