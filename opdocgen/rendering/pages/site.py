"""The variable `site` of every template: the catalog, and what follows from it."""

from collections.abc import Sequence
from functools import cached_property

from opdocgen.analysis.changes.history import History
from opdocgen.analysis.changes.steps import between_opsets, version_entry
from opdocgen.catalog import coverage as kernels
from opdocgen.catalog.datatypes import ElementType
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.schema import PACKAGES, OperatorKey, Schema
from opdocgen.rendering.pages import tables
from opdocgen.rendering.pages.names import file_names
from opdocgen.rendering.pages.report import Report, report
from opdocgen.rendering.pages.wording import Line, lines


class Site:
    def __init__(self, catalog: Catalog, earlier: Sequence[Catalog] = ()) -> None:
        """`earlier` are the catalogs of earlier releases, oldest first."""
        self.catalog = catalog
        self.earlier = earlier
        self.domains = catalog.domains
        self.providers = catalog.providers
        self._history = History(earlier, catalog)

    @cached_property
    def _folders(self) -> dict[str, str]:
        return file_names(self.domains)

    @cached_property
    def _stems(self) -> dict[OperatorKey, str]:
        return {
            (domain, name): stem
            for domain, operators in self.domains.items()
            for name, stem in file_names(operator.name for operator in operators).items()
        }

    @cached_property
    def by_name(self) -> dict[str, Operator]:
        return {operator.qualified_name: operator for operator in self.catalog.operators}

    def folder(self, domain: str) -> str:
        return self._folders[domain]

    def stem(self, operator: Operator) -> str:
        return self._stems[operator.key]

    def path(self, operator: Operator) -> str:
        """Of an operator's page, from the top of the output folder and without a suffix."""
        return f"{self.folder(operator.domain)}/{self.stem(operator)}"

    def changes(self, operator: Operator, schema: Schema) -> list[Line]:
        """How a version differs from the one before it."""
        return lines(version_entry(operator, schema).changes)

    def releases(self, operator: Operator) -> list[tuple[str, list[Line]]]:
        return [
            (str(step.new), lines(change for entry in step.entries for change in entry.changes))
            for step in self._history.steps([operator])
        ]

    def since(self, operator: Operator, schema: Schema) -> dict[tuple[str, int], str]:
        return self._history.since(operator, schema)

    def opsets(self, domain: str) -> list[int]:
        """Those at which the standard's history has an entry, newest first."""
        versions = {s.version for operator in self.domains[domain] for s in operator.versions if not s.extension}
        return sorted(versions, reverse=True)

    def opset_report(self, domain: str, opset: int) -> Report:
        return report(between_opsets(self.domains[domain], opset - 1, opset))

    def release_reports(self, domain: str) -> list[Report]:
        return [report(step) for step in self._history.steps(self.domains[domain])]

    def providers_for(self, operators: Sequence[Operator]) -> tuple[str, ...]:
        """None for a user's own operators with no kernels: a build was never expected to have any."""
        expected = any(operator.kernels or operator.latest.source in PACKAGES for operator in operators)
        return self.providers if expected else ()

    def kernels(self, operator: Operator, schema: Schema) -> list[kernels.Coverage]:
        return kernels.coverage(operator, schema)

    def matrices(self, operators: Sequence[Operator]) -> list[tables.Matrix]:
        return tables.matrices(self.providers_for(operators), operators)

    def type_users(self) -> list[tuple[ElementType, list[Operator]]]:
        return tables.type_users(self.catalog)

    def promotion(self) -> dict[str, dict[str, str]]:
        return tables.promotion()
