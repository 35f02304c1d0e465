"""The variable `site` of every template, which hands out the pages of one catalog."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from opdocgen.analysis.changes.history import History
from opdocgen.analysis.changes.steps import version_entry
from opdocgen.analysis.published_builds import PublishedBuilds, published_builds
from opdocgen.catalog.coverage import Coverage, kernel_sets
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.merging import narrowed
from opdocgen.catalog.release import Release
from opdocgen.catalog.schema import OperatorKey, Schema
from opdocgen.rendering.pages import indexes
from opdocgen.rendering.pages.changelog import DomainChangelog
from opdocgen.rendering.pages.history import (
    HistorySection,
    ReleaseChanges,
    VersionChanges,
    history_section,
    release_changes,
    version_changes,
)
from opdocgen.rendering.pages.kernel_table import KernelTable, kernel_table
from opdocgen.rendering.pages.kernels import expected_kernel_sets
from opdocgen.rendering.pages.matrix import Matrix, matrices
from opdocgen.rendering.pages.names import file_names
from opdocgen.rendering.pages.types import TypesPage, types_page
from opdocgen.rendering.pages.version import VersionPage
from opdocgen.rendering.pages.wording import Line, lines


class Site:
    """`catalog`, `domains`, `path`, `changes` and `kernels` are documented, so users' templates rely on them."""

    def __init__(self, catalog: Catalog, earlier: Sequence[Catalog] | None = None) -> None:
        """`earlier` are the catalogs of earlier releases, oldest first, or None for the built-in history."""
        self._builds = published_builds(catalog) if earlier is None else PublishedBuilds(catalog)
        self.catalog = self._builds.catalog
        self.earlier = earlier
        self.domains = catalog.domains
        self._kernel_sets = kernel_sets(self._builds.releases)

    @cached_property
    def _history(self) -> History:
        return History(self._builds, self.earlier)

    @cached_property
    def by_name(self) -> dict[str, Operator]:
        return {operator.qualified_name: operator for operator in self.catalog.operators}

    @property
    def releases(self) -> list[tuple[Release, ...]]:
        """Everything that the pages are made from."""
        return [catalog.releases for catalog in (*(self.earlier or ()), self.catalog)]

    @cached_property
    def documented_keys(self) -> set[OperatorKey]:
        """The operators that have a page, and those that the changelog names because they are gone."""
        keys = {operator.key for operator in self.catalog.operators}
        for timeline in self._history.timelines.values():
            keys.update(timeline.keys)
        return keys

    def narrowed(self, operators: Sequence[Operator]) -> "Site":
        """Gives a site of these operators alone, with no earlier releases."""
        return Site(narrowed(self.catalog, operators), earlier=())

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
        return VersionPage(operator, schema, self._history, self._kernel_sets)

    def history(self, operator: Operator, last: Schema) -> HistorySection:
        return history_section(operator, last, self._history)

    def release_changes(self, operator: Operator) -> list[ReleaseChanges]:
        return release_changes(operator, self._history)

    def version_changes(self, operator: Operator, schema: Schema) -> VersionChanges:
        return version_changes(operator, schema)

    def changes(self, operator: Operator, schema: Schema) -> list[Line]:
        """Tells how a version differs from the one before it."""
        return lines(version_entry(operator, schema).changes)

    def kernels(self, operator: Operator, schema: Schema) -> list[Coverage]:
        return [found for kernel_set in self._kernel_sets for found in kernel_set.coverage(schema)]

    # Many operators

    def domain_rows(self) -> list[indexes.DomainRow]:
        return [indexes.domain_row(domain, operators) for domain, operators in self.domains.items()]

    def operator_rows(self, operators: Iterable[Operator]) -> list[indexes.OperatorRow]:
        return [indexes.operator_row(operator) for operator in operators]

    def source_rows(self) -> list[indexes.SourceRow]:
        return indexes.source_rows(self._builds.releases)

    def changelog(self, domain: str) -> DomainChangelog:
        return DomainChangelog(domain, self.domains.get(domain, []), self._history)

    def changelogs(self) -> list[DomainChangelog]:
        """A domain whose operators are all gone has a changelog too."""
        changelogs = map(self.changelog, dict.fromkeys([*self.domains, *self._history.domains()]))
        return [each for each in changelogs if each.domain in self.domains or each.releases]

    def types_page(self) -> TypesPage:
        return types_page(self.catalog)

    def has_matrices(self, operators: Sequence[Operator]) -> bool:
        expected = expected_kernel_sets(self._kernel_sets, operators)
        return any(each.knows(operator.versions[0]) for each in expected for operator in operators)

    def matrices(self, operators: Sequence[Operator]) -> list[Matrix]:
        return matrices(expected_kernel_sets(self._kernel_sets, operators), operators)

    def kernel_tables(self) -> dict[str, list[KernelTable]]:
        """Gives the tables of each provider, one for each build."""
        tables: dict[str, list[KernelTable]] = {}
        for kernel_set in self._kernel_sets:
            tables.setdefault(kernel_set.provider, []).append(kernel_table(kernel_set, self.catalog.operators))
        return tables
