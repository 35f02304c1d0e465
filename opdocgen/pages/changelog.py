"""What a changelog says about one domain: its releases, and then its opsets."""

from functools import cached_property, lru_cache, partial

from msgspec import Struct

from opdocgen import pages
from opdocgen.changes.report import report
from opdocgen.changes.schemas import between_opsets
from opdocgen.history.operators import Event
from opdocgen.history.revisions import version_in
from opdocgen.model import DEFAULT_DOMAIN, Schema, reference
from opdocgen.model.catalog import Operator
from opdocgen.pages.site import Site
from opdocgen.pages.support_table import gap_words
from opdocgen.text import Block, paragraph


class Chapter(Struct, frozen=True):
    """One opset, or one release."""

    step: int | str
    """The opset's number, or a name such as "onnxruntime 1.22.0"."""
    title: str
    unique_title: str
    """It also names the domain, where a page of several would have the title twice."""
    short_title: str
    """For a row of links."""
    anchor: str
    facts: str
    """When the opset came, or what the release loads."""
    event: Event | None


class DomainChangelog:
    """The changelog of one domain. Every list has the newest first."""

    def __init__(self, site: Site, domain: str) -> None:
        self.domain = domain
        self._site = site
        self._operators = site.bare.domains.get(domain, [])
        tables = [each for each in site.release_tables if each.domain in (domain, "")]
        self._facts = {row.cells[0]: row.facts for table in tables for row in table.rows}

    @cached_property
    def releases(self) -> list[Chapter]:
        """A release has two chapters if only some of its changes are known to have come with it."""
        chapters = []
        for event in self._site.history.domain_events(self.domain):
            name, number = event.name, version_in(event.name)
            anchor, facts = f"{reference(self.domain)}-{name.replace(' ', '-')}", self._facts.get(number, "")
            chapters.append(Chapter(name, name, f"{name} for {self.domain}", number, anchor, facts, event))
        return chapters

    @cached_property
    def new_versions(self) -> dict[int, list[tuple[Operator, Schema]]]:
        """The versions that each opset brings. onnxruntime's extensions are no part of an opset's history."""
        by_opset: dict[int, list[tuple[Operator, Schema]]] = {}
        for operator in self._operators:
            for schema in operator.versions:
                if not schema.extension:
                    by_opset.setdefault(schema.version, []).append((operator, schema))
        return {opset: by_opset[opset] for opset in sorted(by_opset, reverse=True)}

    @property
    def opsets(self) -> list[Chapter]:
        chapters = []
        for opset in self.new_versions:
            title, anchor = f"Opset {opset}", f"{reference(self.domain)}-opset-{opset}"
            unique_title = title if self.domain == DEFAULT_DOMAIN else f"{title} of {self.domain}"
            chapters.append(Chapter(opset, title, unique_title, title, anchor, self._facts.get(str(opset), ""), None))
        return chapters

    @property
    def remark(self) -> str:
        has_standard = any(operator.latest.defined_by == "onnx" for operator in self._operators)
        return pages.STANDARD_RELEASES if has_standard and self.releases else ""

    def blocks(self, chapter: Chapter) -> list[Block]:
        event, remark = chapter.event, ""
        if event and event.after_gap:
            remark = f"These changes came {gap_words(event.after_gap, event.version)}."
        opset = 0 if event else int(chapter.step)
        entries = event.entries if event else between_opsets(self._operators, opset - 1, opset).entries
        sections = report(entries, partial(self._site.link, top=""), news_first=True)
        return [*paragraph(remark), *(sections or paragraph("No changes."))]


@lru_cache(maxsize=1)
def domain_changelog(site: Site, domain: str) -> DomainChangelog:
    """Sphinx asks for each release of a domain in turn."""
    return DomainChangelog(site, domain)


def changelogs(site: Site) -> list[DomainChangelog]:
    domains = dict.fromkeys([*site.domains, *(domain for keys in site.history.keys.values() for domain, _ in keys)])
    found = (DomainChangelog(site, domain) for domain in domains)
    return [each for each in found if each.domain in site.domains or each.releases]
