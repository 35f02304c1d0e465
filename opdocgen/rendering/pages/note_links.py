"""Where the images, links and footnotes of a note lead, once its text stands on a page."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from msgspec import Struct

from opdocgen.catalog.notes import Note, NoteImage, footnote_anchor
from opdocgen.model.catalog import Operator
from opdocgen.model.schema import OperatorKey, folded_key, qualified_name
from opdocgen.text import Span
from opdocgen.text.names import fingerprint


def _beside_the_domains(image: NoteImage) -> str:
    return f"../{image.copy_path}"


class Addresses(Struct, frozen=True):
    """How the pages of one format reach what a note points to."""

    image: Callable[[NoteImage], str] = _beside_the_domains
    page: Callable[[str], str] | None = None
    """Gives the address of an operator's page from its path. It is None where operators have no pages of their own."""
    has_roles: bool = False
    """Whether our Sphinx extension reads the pages, and finds an operator wherever the project documents it."""
    types: Span | None = None
    """The link from an operator's page to that of the data types, if there is one."""
    top: str = "../"
    """The way from the page to the top of the site."""

    def from_top(self) -> "Addresses":
        """Gives the addresses for a page that is in no domain's folder."""
        image, page = self.image, self.page
        return Addresses(
            lambda each: image(each).removeprefix("../"),
            (lambda path: page(path).removeprefix("../")) if page else None,
            self.has_roles,
            self.types,
            top="",
        )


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
        path = self._find_page(page) if addresses.types else None
        if path and addresses.has_roles:
            return Span("document", label, addresses.top + path)
        if not (path and addresses.page):
            return Span("text", label)
        address = re.sub(r"(?<![^/])index\.md$", "README.md", addresses.page(path))
        has_it = not address.endswith("changelog.md")  # in Markdown, that is a format of its own
        return Span("link", label, address + fragment) if has_it else Span("text", label)

    def to_operator(self, label: str, key: OperatorKey, anchor: str) -> Span:
        """Links to another operator. Where that has no page, the label is left as text."""
        operator = self.by_name.get(qualified_name(*key)) or self._operators.get(folded_key(key))
        if self.addresses.has_roles:
            return Span("operator", label, operator.qualified_name if operator else qualified_name(*key))
        if operator is None or self.addresses.page is None:
            return Span("text", label)
        if operator.key in self._notes and anchor in self._notes[operator.key].anchors:
            anchor = _page_anchor(key, anchor)
        return Span("link", label, self.addresses.page(self._path_of(operator)) + (f"#{anchor}" if anchor else ""))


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
                return self._site.addresses.image(image) + sign + fragment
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
