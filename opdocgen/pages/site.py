"""The variable `site` of every template, from which each page takes what it says."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from msgspec import structs

from opdocgen.base.files import file_names, relative_address
from opdocgen.changes.schemas import compare, version_entry
from opdocgen.changes.wording import Line, lines
from opdocgen.history.operators import History
from opdocgen.history.published import as_published, other_wheels
from opdocgen.history.revisions import read_ahead
from opdocgen.model import PACKAGES, OperatorKey, Schema, members_of
from opdocgen.model.catalog import Operator
from opdocgen.model.kernels import Coverage, KernelSet, kernel_sets
from opdocgen.model.merging import narrowed
from opdocgen.model.release import Release, Scope
from opdocgen.notes import with_notes
from opdocgen.notes.showing import Addresses, PageNotes, SiteLinks
from opdocgen.pages import Content
from opdocgen.pages.releases import ReleaseTable, release_tables
from opdocgen.selection import Selection
from opdocgen.text import Block, Inline, Span
from opdocgen.text.parser import prose


class Site:
    """All that the pages of one catalog are made from, and where they lie.

    `catalog`, `domains`, `path`, `changes` and `kernels` are documented, so users' templates rely on them.
    """

    def __init__(
        self,
        content: Content,
        addresses: Addresses | None = None,
        opsets: Mapping[str, int] | None = None,
        *,
        is_plain: bool = False,
    ) -> None:
        """`opsets` are those that the reader has asked about, which by default are where the catalog was cut short.

        `is_plain` is for `show`, which prints one version alone, where nothing can be folded, drawn or linked to.
        """
        catalog = content.catalog
        self.earlier, self.notes = content.earlier, content.notes
        self.model, self.identity = content.model, content.identity
        self.addresses = addresses or Addresses(lambda image: relative_address(image.path, content.folder))
        self.opsets = opsets or (catalog.releases[0].scope.opsets if catalog.releases else {})
        self.is_plain = is_plain
        self.bare = as_published(catalog) if self.earlier is None else catalog
        """The catalog without the notes. That is what is saved and compared."""
        self.catalog = with_notes(self.bare, self.notes.written)
        self.domains = self.catalog.domains
        self.other_wheels = other_wheels(self.bare) if self.earlier is None else []
        self.kernel_sets = kernel_sets([*self.catalog.releases, *self.other_wheels])
        self._summaries: dict[OperatorKey, Inline] = {}

    @cached_property
    def _bare_operators(self) -> dict[OperatorKey, Operator]:
        return {operator.key: operator for operator in self.bare.operators}

    def _bare_operator(self, operator: Operator) -> Operator:
        return self._bare_operators[operator.key] if operator.key in self.notes.written else operator

    def bare_version(self, operator: Operator, schema: Schema) -> tuple[Operator, Schema]:
        bare = self._bare_operator(operator)
        return bare, bare.at(schema.version) or schema

    def notes_on(self, operator: Operator) -> PageNotes:
        return PageNotes(self.notes.on(operator.latest), self._links)

    @cached_property
    def _links(self) -> SiteLinks:
        return self._links_by(self.addresses)

    def _links_by(self, addresses: Addresses) -> SiteLinks:
        notes = self.notes.written | {note.key: note for note in self.identity.landings}
        return SiteLinks(notes, self.by_name, addresses, self.path, self._find_page)

    def _find_page(self, page: str) -> str | None:
        domain, _, name = page.rpartition("/")
        if domain:
            folders = {each.casefold(): self.folder(each) for each in self.domains}
            return f"{folders[domain.casefold()]}/{name}" if domain.casefold() in folders else None
        return None if name == "releases" and not self.release_tables else name

    @cached_property
    def history(self) -> History:
        bare_kernels = (
            kernel_sets([*self.bare.releases, *self.other_wheels]) if self.notes.written else self.kernel_sets
        )
        return History(self.bare, self.earlier, bare_kernels)

    @cached_property
    def by_name(self) -> dict[str, Operator]:
        return {operator.qualified_name: operator for operator in self.catalog.operators}

    @property
    def readings(self) -> list[tuple[Release, ...]]:
        """Everything that the pages are made from."""
        return [catalog.releases for catalog in (*(self.earlier or ()), self.bare)]

    @cached_property
    def documented_keys(self) -> set[OperatorKey]:
        """The operators that have a page, and those that the changelog names because they are gone."""
        keys = {operator.key for operator in self.catalog.operators}
        for timeline in self.history.timelines.values():
            keys.update(timeline.keys)
        return keys

    def narrowed(self, operators: Sequence[Operator]) -> "Site":
        """Gives a site of these operators alone, with no earlier releases."""
        kept = []
        for operator in operators:
            versions = tuple(self.bare_version(operator, schema)[1] for schema in operator.versions)
            kept.append(replace(operator, versions=versions))
        return Site(Content(narrowed(self.bare, kept), (), self.notes), self.addresses)

    def selected(self, selection: Selection) -> "Site":
        selection = replace(selection, history=self.earlier is None)
        return Site(Content(selection.apply(self.bare), self.earlier, self.notes), self.addresses)

    @cached_property
    def _folders(self) -> dict[str, str]:
        return file_names(self.domains)

    @cached_property
    def _stems(self) -> dict[OperatorKey, str]:
        stems = {}
        for domain, operators in self.domains.items():
            for name, stem in file_names(operator.name for operator in operators).items():
                stems[domain, name] = stem
        return stems

    def folder(self, domain: str) -> str:
        return self._folders[domain]

    def stem(self, operator: Operator) -> str:
        return self._stems[operator.key]

    def path(self, operator: Operator) -> str:
        """Gives the path of an operator's page, from the top of the output folder and without a suffix."""
        return f"{self.folder(operator.domain)}/{self.stem(operator)}"

    def changes(self, operator: Operator, schema: Schema) -> list[Line]:
        """Tells how a version differs from the one before it."""
        return lines(version_entry(*self.bare_version(operator, schema)).changes)

    def kernels(self, operator: Operator, schema: Schema) -> list[Coverage]:
        return [found for kernel_set in self.kernel_sets for found in kernel_set.coverage(schema)]

    def landing(self, domain: str = "") -> list[Block]:
        """Gives the user's text for the top of a domain's index, or of the home page."""
        notes = [note for note in self.identity.landings if note.domain == domain]
        return PageNotes(notes, self._links if domain else self._links_by(structs.replace(self.addresses, top=""))).text

    def summary(self, operator: Operator) -> Inline:
        if operator.key not in self._summaries:
            self._summaries[operator.key] = self.notes_on(operator).summary(
                self.bare_version(operator, operator.latest)[1]
            )
        return self._summaries[operator.key]

    @property
    def types_link(self) -> Span:
        return self._links.to_page("the number of a data type", "types", "")

    def link(self, operator: Operator, words: str, version: int | None = None, top: str | None = "../") -> Inline:
        return self._links.to_version(operator, words, version, top)

    def kernel_sets_for(self, operators: Sequence[Operator]) -> Sequence[KernelSet]:
        """Gives the builds to speak of. For a user's own operators with no kernels there are none."""
        for operator in operators:
            if operator.latest.source in PACKAGES or any(each.rows(operator.key) for each in self.kernel_sets):
                return self.kernel_sets
        return []

    @cached_property
    def release_tables(self) -> list[ReleaseTable]:
        """There are none without the built-in history, or for a user's own operators."""
        if self.earlier is not None:
            return []
        standard = {each.domain for each in self.bare.operators if each.latest.defined_by == "onnx"}
        opsets = {domain: newest for domain, newest in self.bare.opsets.items() if domain in standard}
        return release_tables(opsets, self.history.cpu, self.history.runtime_releases(Scope(domains=())))


def work_ahead(domains: Collection[str], releases: Iterable[Release]) -> Iterator[None]:
    """Fills the caches of the history and of parsed texts for these domains, or for all, in steps that are short.

    onnxruntime is read long before onnx, and has copies of most of its texts.
    """
    yield from read_ahead(domains)
    for release in releases:
        for (domain, _), versions in release.versions_by_operator.items():
            if not domains or domain in domains:
                for schema in versions.values():
                    for text in (schema.doc, *(member.description for member in members_of(schema))):
                        prose(text, schema)
                for old, new in pairwise(versions.values()):
                    lines(compare(old, new))
                yield
