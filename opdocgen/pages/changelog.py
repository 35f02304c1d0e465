"""What a changelog says: each release once, for all domains, and then the opsets of each domain."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial

from msgspec import Struct

from opdocgen import pages
from opdocgen.changes import Entry
from opdocgen.changes.report import report
from opdocgen.changes.schemas import between_opsets
from opdocgen.history.operators import Event
from opdocgen.history.revisions import version_in
from opdocgen.model import DEFAULT_DOMAIN, Schema, reference
from opdocgen.model.catalog import Operator
from opdocgen.notes import heading_anchor
from opdocgen.pages.phrases import sphinx_heading_anchor
from opdocgen.pages.site import Site
from opdocgen.pages.support_table import gap_words
from opdocgen.text import Block, ItemList, Paragraph, Span, joined, paragraph, phrase

_FEWEST_FOR_CONTENTS = 6


class Chapter(Struct, frozen=True):
    """One opset of one domain, or one release."""

    step: int | str
    """The opset's number, or a name such as "onnxruntime 1.22.0"."""
    title: str
    """It names the domain, where a page of several would have the title twice."""
    short_title: str
    """For a row of links."""
    anchors: tuple[str, ...]
    """A release has a further one for each domain that it changed."""
    facts: str
    """When the opset came, or what the release loads."""
    domain: str = ""
    events: tuple[Event, ...] = ()
    """There are two if only some of a release's changes are known to have come with it."""

    @property
    def sphinx_anchors(self) -> list[str]:
        """The further ones of a release, as Sphinx spells them."""
        domains = dict.fromkeys(entry.operator.domain for event in self.events for entry in event.entries)
        return [sphinx_heading_anchor(self.title, "for", each) for each in domains]


class Part(Struct, frozen=True):
    """The releases, or the opsets of one domain, with the newest first."""

    title: str
    remark: str
    chapters: list[Chapter]


def new_versions(operators: Sequence[Operator]) -> dict[int, list[tuple[Operator, Schema]]]:
    """Gives the versions that each opset brings, newest first. onnxruntime's extensions belong to no opset."""
    by_opset: dict[int, list[tuple[Operator, Schema]]] = {}
    for operator in operators:
        for schema in operator.versions:
            if not schema.extension:
                by_opset.setdefault(schema.version, []).append((operator, schema))
    return {opset: by_opset[opset] for opset in sorted(by_opset, reverse=True)}


class Changelog:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._facts = {(table.domain, row.cells[0]): row.facts for table in site.release_tables for row in table.rows}

    @cached_property
    def releases(self) -> list[Chapter]:
        by_name: dict[str, list[Event]] = {}
        for event in self._site.history.events():
            by_name.setdefault(event.name, []).append(event)
        chapters = []
        for name, events in by_name.items():
            number, anchor = version_in(name), reference(name.replace(" ", "-"))
            domains = dict.fromkeys(entry.operator.domain for event in events for entry in event.entries)
            anchors = anchor, *(f"{reference(domain)}-{name.replace(' ', '-')}" for domain in domains)
            is_runtime = name.startswith("onnxruntime ")
            facts = self._facts.get(("", number), "") if is_runtime else ""
            chapters.append(Chapter(name, name, number if is_runtime else name, anchors, facts, "", tuple(events)))
        return chapters

    def _opset(self, domain: str, opset: int) -> Chapter:
        title = f"Opset {opset}" + ("" if domain == DEFAULT_DOMAIN else f" of {domain}")
        anchors, facts = (f"{reference(domain)}-opset-{opset}",), self._facts.get((domain, str(opset)), "")
        return Chapter(opset, title, f"Opset {opset}", anchors, facts, domain)

    @cached_property
    def parts(self) -> list[Part]:
        has_standard = any(operator.latest.defined_by == "onnx" for operator in self._site.bare.operators)
        parts = [Part("Releases", pages.STANDARD_RELEASES * has_standard, self.releases)]
        for domain, operators in self._site.bare.domains.items():
            parts.append(Part(domain, "", [self._opset(domain, opset) for opset in new_versions(operators)]))
        return [each for each in parts if each.chapters]

    @cached_property
    def _has_contents(self) -> bool:
        return sum(len(part.chapters) for part in self.parts) >= _FEWEST_FOR_CONTENTS

    def contents(self, *, by_title: bool) -> list[Block]:
        """Markdown makes its anchors of the titles. A short changelog needs no contents."""
        if not self._has_contents:
            return []

        def link(chapter: Chapter) -> tuple[Span]:
            anchor = heading_anchor(chapter.title) if by_title else reference(chapter.anchors[0])
            return (Span("reference", chapter.short_title.removeprefix("Opset "), f"#{anchor}"),)

        titles = (part.title if part.chapters is self.releases else f"Opsets of {part.title}" for part in self.parts)
        lines = (
            phrase(f"{title}: ", joined(map(link, part.chapters)))
            for title, part in zip(titles, self.parts, strict=True)
        )
        return [ItemList(tuple((Paragraph(line),) for line in lines))]

    def _report(self, entries: Sequence[Entry]) -> list[Block]:
        link, is_long_page = partial(self._site.link, top=""), self._site.addresses.is_site and self._has_contents
        blocks = report(entries, link, is_changelog=True, most_unfolded=0 if is_long_page else 20)
        return blocks or paragraph("No changes.")

    def blocks(self, chapter: Chapter) -> list[Block]:
        if isinstance(opset := chapter.step, int):
            return self._report(between_opsets(self._site.bare.domains[chapter.domain], opset - 1, opset).entries)
        blocks: list[Block] = []
        for event in sorted(chapter.events, key=lambda each: bool(each.after_gap)):
            remark = event.after_gap and f"These changes came {gap_words(event.after_gap, event.version)}."
            blocks += paragraph(remark) + self._report(event.entries)
        return blocks


@lru_cache(maxsize=1)
def changelog_of(site: Site) -> Changelog:
    """Sphinx asks for each release in turn."""
    return Changelog(site)
