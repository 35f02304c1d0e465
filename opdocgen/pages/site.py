"""The variable `site` of every template, which hands out the pages of one catalog."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from opdocgen.changes.schemas import version_entry
from opdocgen.changes.wording import Line, lines
from opdocgen.compatibility import ModelSummary
from opdocgen.compatibility.report import model_section
from opdocgen.history.operators import History
from opdocgen.history.published import as_published, other_wheels
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import Coverage, kernel_sets
from opdocgen.model.merging import narrowed
from opdocgen.model.release import Release, first_runtime
from opdocgen.model.schema import OperatorKey, Schema
from opdocgen.notes.applying import Notes, with_notes
from opdocgen.notes.showing import Addresses, PageNotes, SiteLinks
from opdocgen.pages import Identity, indexes
from opdocgen.pages.changelog import DomainChangelog
from opdocgen.pages.filters import Filters, filters
from opdocgen.pages.indexes import ReleaseTable, TypesPage, release_tables, types_page
from opdocgen.pages.kernel_table import KernelTable, kernel_table
from opdocgen.pages.matrix import Matrix, matrices
from opdocgen.pages.operator import (
    ExampleEntry,
    HistorySection,
    ReleaseChanges,
    VersionChanges,
    VersionPage,
    example_entries,
    expected_kernel_sets,
    history_section,
    release_changes,
    version_changes,
)
from opdocgen.pages.redirects import old_labels
from opdocgen.pages.support_data import support_data
from opdocgen.pages.support_page import DomainComparison, SupportPage, compared, support_page
from opdocgen.pages.support_table import opset_needs
from opdocgen.search import Searchable, searchable
from opdocgen.selection import Selection
from opdocgen.text import Block
from opdocgen.text.names import file_names


class Site:
    """The pages of one catalog, each worked out when a template asks for it.

    `catalog`, `domains`, `path`, `changes` and `kernels` are documented, so users' templates rely on them.
    """

    def __init__(
        self,
        catalog: Catalog,
        earlier: Sequence[Catalog] | None = None,
        notes: Notes | None = None,
        addresses: Addresses | None = None,
        opsets: Mapping[str, int] | None = None,
        model: ModelSummary | None = None,
        identity: Identity | None = None,
        *,
        is_plain: bool = False,
    ) -> None:
        """`earlier` are the catalogs of earlier releases, oldest first, or None for the built-in history.

        `opsets` are those that the reader has asked about, which by default are where the catalog was cut short.
        `is_plain` is for `show`, which prints one version alone, where nothing can be folded, drawn or linked to.
        """
        self._is_plain = is_plain
        self.changed_texts = "open" if is_plain else "folded"
        self._opsets = opsets or (catalog.releases[0].scope.opsets if catalog.releases else {})
        self._model = model
        self.identity = identity or Identity()
        self._changelogs: dict[str, DomainChangelog] = {}
        self._rows: dict[OperatorKey, indexes.OperatorRow] = {}
        self.earlier = earlier
        self.notes = notes or Notes()
        self._addresses = addresses or Addresses()
        self._last_page: VersionPage | None = None
        self.bare = as_published(catalog) if earlier is None else catalog
        """The catalog without the notes. That is what is saved and compared."""
        self.catalog = with_notes(self.bare, self.notes.written)
        self.domains = self.catalog.domains
        self._other_wheels = other_wheels(self.bare) if earlier is None else []
        self._kernel_sets = kernel_sets([*self.catalog.releases, *self._other_wheels])

    @cached_property
    def _bare_operators(self) -> dict[OperatorKey, Operator]:
        return {operator.key: operator for operator in self.bare.operators}

    def _bare_operator(self, operator: Operator) -> Operator:
        return self._bare_operators[operator.key] if operator.key in self.notes.written else operator

    def _bare_version(self, operator: Operator, schema: Schema) -> tuple[Operator, Schema]:
        bare = self._bare_operator(operator)
        return bare, bare.at(schema.version) or schema

    def _notes_on(self, operator: Operator) -> PageNotes:
        return PageNotes(self.notes.on(operator.latest), self._links)

    @cached_property
    def _links(self) -> SiteLinks:
        return self._links_by(self._addresses)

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
    def _history(self) -> History:
        bare_kernels = (
            kernel_sets([*self.bare.releases, *self._other_wheels]) if self.notes.written else self._kernel_sets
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
        for timeline in self._history.timelines.values():
            keys.update(timeline.keys)
        return keys

    def narrowed(self, operators: Sequence[Operator]) -> "Site":
        """Gives a site of these operators alone, with no earlier releases."""
        kept = []
        for operator in operators:
            versions = tuple(self._bare_version(operator, schema)[1] for schema in operator.versions)
            kept.append(replace(operator, versions=versions))
        return Site(narrowed(self.bare, kept), (), self.notes, self._addresses)

    def selected(self, selection: Selection) -> "Site":
        selection = replace(selection, history=self.earlier is None)
        return Site(selection.apply(self.bare), self.earlier, self.notes, self._addresses)

    # Where pages lie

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

    # One operator

    def version_page(self, operator: Operator, schema: Schema) -> VersionPage:
        """Gives the page of one version. Each section's template asks for it again, so the last one is kept."""
        page = self._last_page
        if page is None or page.operator is not operator or page.schema is not schema:
            bare_operator, bare = self._bare_version(operator, schema)
            notes, opset = self._notes_on(operator), self._opsets.get(operator.domain)
            page = VersionPage(
                operator, bare_operator, bare, notes, self._history, self._kernel_sets, opset, is_plain=self._is_plain
            )
        self._last_page = page
        return page

    def opset_choices(self, operator: Operator) -> dict[int, str]:
        """Gives the opsets that have the operator, newest first, each with a sentence on the release that it needs."""
        opsets = [each for each in self.filters.opsets(operator.domain) if each >= operator.versions[0].version]
        speaking = [column for column in self._history.providers if column.has_data_for(operator.latest)]
        return {opset: opset_needs(speaking, operator.domain, opset) for opset in opsets}

    def examples(self, operator: Operator) -> list[ExampleEntry]:
        runtime = first_runtime(self.bare.releases)
        version = runtime.version if runtime else ""
        return example_entries(operator, self._notes_on(operator), version, all_open=self._is_plain)

    def history(self, operator: Operator, last: Schema) -> HistorySection:
        return history_section(*self._bare_version(operator, last), self._history, has_links=not self._is_plain)

    def release_changes(self, operator: Operator) -> list[ReleaseChanges]:
        return release_changes(self._bare_operator(operator), self._history)

    def version_changes(self, operator: Operator, schema: Schema) -> VersionChanges:
        return version_changes(*self._bare_version(operator, schema))

    def changes(self, operator: Operator, schema: Schema) -> list[Line]:
        """Tells how a version differs from the one before it."""
        return lines(version_entry(*self._bare_version(operator, schema)).changes)

    def kernels(self, operator: Operator, schema: Schema) -> list[Coverage]:
        return [found for kernel_set in self._kernel_sets for found in kernel_set.coverage(schema)]

    def old_labels(self, operator: Operator) -> dict[int | None, str]:
        return old_labels(operator) if self.identity.keeps_onnx_addresses else {}

    @cached_property
    def _neighbours(self) -> dict[OperatorKey, tuple[Operator | None, Operator | None]]:
        found: dict[OperatorKey, tuple[Operator | None, Operator | None]] = {}
        for operators in self.domains.values():
            row = [None, *(each.operator for group in self.operator_groups(operators) for each in group.rows), None]
            found |= {
                each.key: (before, after) for before, each, after in zip(row, row[1:], row[2:], strict=False) if each
            }
        return found

    def neighbours(self, operator: Operator) -> tuple[Operator | None, Operator | None]:
        """Gives the operators before and after it in its domain's list."""
        return self._neighbours[operator.key]

    # Many operators

    @property
    def introduction(self) -> str:
        return indexes.introduction(self.domains, self.has_providers)

    def landing(self, domain: str = "") -> list[Block]:
        """Gives the user's text for the top of a domain's index, or of the home page."""
        notes = [note for note in self.identity.landings if note.domain == domain]
        return PageNotes(notes, self._links if domain else self._links_by(self._addresses.from_top())).text

    @cached_property
    def release_tables(self) -> list[ReleaseTable]:
        """There are none without the built-in history, or for a user's own operators."""
        standard = {each.domain for each in self.bare.operators if each.latest.defined_by == "onnx"}
        opsets = {domain: newest for domain, newest in self.bare.opsets.items() if domain in standard}
        return (
            release_tables(opsets, self._history.cpu, self._history.runtime_releases(limits_only=True))
            if self.earlier is None
            else []
        )

    def model_section(self) -> list[Block]:
        """It is empty unless the pages are the reference of one model."""
        return model_section(self._model) if self._model else []

    def domain_rows(self) -> list[indexes.DomainRow]:
        return [indexes.domain_row(domain, operators) for domain, operators in self.domains.items()]

    def operator_rows(self, operators: Iterable[Operator]) -> list[indexes.OperatorRow]:
        return list(map(self._row, operators))

    def _row(self, operator: Operator) -> indexes.OperatorRow:
        row = self._rows.get(operator.key)
        if row is None or row.operator is not operator:
            row = indexes.operator_row(operator, self.version_page(operator, operator.latest).summary)
        self._rows[operator.key] = row
        return row

    def operator_groups(self, operators: Iterable[Operator]) -> list[indexes.OperatorGroup]:
        by_category: dict[str, list[indexes.OperatorRow]] = {}
        for row in self.operator_rows(operators):
            by_category.setdefault(self.notes.category(row.operator.latest), []).append(row)
        return indexes.operator_groups(by_category)

    def categories(self, domain: str) -> list[str]:
        """Gives the titles of a domain's groups, or those of all domains."""
        lists = [self.domains[domain]] if domain else self.domains.values()
        return sorted({group.title for operators in lists for group in self.operator_groups(operators)} - {""})

    @cached_property
    def filters(self) -> Filters:
        return filters(self.catalog, self._kernel_sets, self._history.providers, self._history.runtime_releases())

    def searchable(self, operator: Operator) -> Searchable:
        return searchable(operator, self.notes)

    def source_rows(self) -> list[indexes.SourceRow]:
        return indexes.source_rows([*self.bare.releases, *self._other_wheels])

    def changelog(self, domain: str) -> DomainChangelog:
        if domain not in self._changelogs:
            operators = self.bare.domains.get(domain, [])
            self._changelogs[domain] = DomainChangelog(domain, operators, self._history, self.release_tables)
        return self._changelogs[domain]

    def changelogs(self) -> list[DomainChangelog]:
        """Gives the changelog of each domain, and of any whose operators are all gone."""
        changelogs = map(
            self.changelog,
            dict.fromkeys([*self.domains, *(domain for keys in self._history.keys.values() for domain, _ in keys)]),
        )
        return [each for each in changelogs if each.domain in self.domains or each.releases]

    def types_page(self) -> TypesPage:
        return types_page(self.catalog)

    def has_matrices(self, operators: Sequence[Operator]) -> bool:
        expected = expected_kernel_sets(self._kernel_sets, operators)
        return any(each.knows(operator.versions[0]) for each in expected for operator in operators)

    def matrices(self, operators: Sequence[Operator]) -> list[Matrix]:
        return matrices(expected_kernel_sets(self._kernel_sets, operators), operators, self._opsets)

    def support_pages(self) -> list[SupportPage]:
        return [support_page(kernel_set, self.catalog) for kernel_set in self._kernel_sets]

    def support_comparison(self, pages: Sequence[SupportPage]) -> list[DomainComparison]:
        return compared(pages, {domain: [each.name for each in listed] for domain, listed in self.domains.items()})

    @property
    def has_providers(self) -> bool:
        return bool(self._history.providers)

    def support_data(self) -> str:
        return support_data(self.bare, self._history.providers)

    def kernel_tables(self) -> dict[str, list[KernelTable]]:
        """Gives the tables of each provider, one for each build."""
        tables: dict[str, list[KernelTable]] = {}
        for kernel_set in self._kernel_sets:
            tables.setdefault(kernel_set.provider, []).append(kernel_table(kernel_set, self.catalog.operators))
        return tables
