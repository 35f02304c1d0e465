"""The variable `site` of every template, which hands out the pages of one catalog."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from opdocgen.analysis.changes.history import History
from opdocgen.analysis.changes.steps import version_entry
from opdocgen.analysis.selection import narrowed
from opdocgen.catalog import coverage as kernels
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.schema import PACKAGES, OperatorKey, Schema
from opdocgen.rendering.pages import indexes, tables
from opdocgen.rendering.pages.changelog import DomainChangelog
from opdocgen.rendering.pages.history import HistorySection, VersionChanges, history_section, version_changes
from opdocgen.rendering.pages.names import file_names
from opdocgen.rendering.pages.types import TypesPage, types_page
from opdocgen.rendering.pages.version import VersionPage
from opdocgen.rendering.pages.wording import Line, lines


class Site:
    """`catalog`, `domains`, `path`, `changes` and `kernels` are documented, so users' templates rely on them."""

    def __init__(self, catalog: Catalog, earlier: Sequence[Catalog] = ()) -> None:
        """`earlier` are the catalogs of earlier releases, oldest first."""
        self.catalog = catalog
        self.earlier = earlier
        self.domains = catalog.domains
        self.providers = catalog.providers
        self._history = History(earlier, catalog)

    @cached_property
    def by_name(self) -> dict[str, Operator]:
        return {operator.qualified_name: operator for operator in self.catalog.operators}

    def narrowed(self, operators: Sequence[Operator]) -> "Site":
        """Gives a site of these operators alone, with no earlier releases."""
        return Site(narrowed(self.catalog, operators))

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
        return VersionPage(operator, schema, self._history)

    def history(self, operator: Operator, last: Schema) -> HistorySection:
        return history_section(operator, last, self._history)

    def version_changes(self, operator: Operator, schema: Schema) -> VersionChanges:
        return version_changes(operator, schema)

    def changes(self, operator: Operator, schema: Schema) -> list[Line]:
        """Tells how a version differs from the one before it."""
        return lines(version_entry(operator, schema).changes)

    def kernels(self, operator: Operator, schema: Schema) -> list[kernels.Coverage]:
        return kernels.coverage(operator, schema)

    # Many operators

    def domain_rows(self) -> list[indexes.DomainRow]:
        return [indexes.domain_row(domain, operators) for domain, operators in self.domains.items()]

    def operator_rows(self, operators: Iterable[Operator]) -> list[indexes.OperatorRow]:
        return [indexes.operator_row(operator) for operator in operators]

    def source_rows(self) -> list[indexes.SourceRow]:
        return indexes.source_rows(self.catalog)

    def changelogs(self) -> list[DomainChangelog]:
        return [DomainChangelog(domain, operators, self._history) for domain, operators in self.domains.items()]

    def types_page(self) -> TypesPage:
        return types_page(self.catalog)

    def providers_for(self, operators: Sequence[Operator]) -> tuple[str, ...]:
        """None for a user's own operators with no kernels: a build was never expected to have any."""
        expected = any(operator.kernels or operator.latest.source in PACKAGES for operator in operators)
        return self.providers if expected else ()

    def matrices(self, operators: Sequence[Operator]) -> list[tables.Matrix]:
        return tables.matrices(self.providers_for(operators), operators)
