"""What earlier releases gave to templates, and ours no longer ask for. A user's may, so each stays as a view."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from opdocgen.analysis.changes.steps import between_opsets
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.datatypes import ELEMENT_TYPES, ElementType
from opdocgen.catalog.providers import short_provider
from opdocgen.catalog.release import Release
from opdocgen.catalog.schema import PACKAGES, Schema
from opdocgen.rendering.pages import diagram, phrases
from opdocgen.rendering.pages.report import Report, report
from opdocgen.rendering.pages.wording import Line, lines
from opdocgen.rendering.prose.tree import LINE_BREAK, Inline

if TYPE_CHECKING:
    from opdocgen.analysis.changes.history import History
    from opdocgen.catalog.catalog import Catalog
    from opdocgen.rendering.pages.changelog import DomainChangelog
    from opdocgen.rendering.pages.types import TypesPage


class _Releases(list[tuple[Release, ...]]):
    """`site.releases` has been both a list of what was read, and a function that gives an operator's changes."""

    def __init__(self, read: list[tuple[Release, ...]], history: Callable[[], History]) -> None:
        super().__init__(read)
        self._history = history

    def __call__(self, operator: Operator) -> list[tuple[str, list[Line]]]:
        changed = []
        for event in self._history().events(operator):
            changed.append((event.name, lines(change for entry in event.entries for change in entry.changes)))
        return changed


class ReleasedSite:
    """The part of `Site` that is there for such templates alone."""

    if TYPE_CHECKING:
        catalog: Catalog

        @property
        def _history(self) -> History: ...

        @property
        def readings(self) -> list[tuple[Release, ...]]: ...

        def changelog(self, domain: str) -> DomainChangelog: ...

        def types_page(self) -> TypesPage: ...

    @property
    def releases(self) -> _Releases:
        return _Releases(self.readings, lambda: self._history)

    @property
    def providers(self) -> tuple[str, ...]:
        return self.catalog.providers

    def providers_for(self, operators: Sequence[Operator]) -> tuple[str, ...]:
        is_expected = any(operator.kernels or operator.latest.source in PACKAGES for operator in operators)
        return self.providers if is_expected else ()

    def since(self, operator: Operator, schema: Schema) -> dict[tuple[str, int], str]:
        arrivals = self._history.member_arrivals(schema)
        return {place: each.point.name + ("" if each.before else " or earlier") for place, each in arrivals.items()}

    def opsets(self, domain: str) -> list[int]:
        return list(self.changelog(domain).new_versions)

    def opset_report(self, domain: str, opset: int) -> Report:
        return report(between_opsets(self.catalog.domains[domain], opset - 1, opset))

    def release_reports(self, domain: str) -> list[Report]:
        return self.changelog(domain).releases

    def type_users(self) -> list[tuple[ElementType, list[Operator]]]:
        return [(ELEMENT_TYPES[row.name], row.operators) for row in self.types_page().rows]

    def promotion(self) -> dict[str, dict[str, str]]:
        return self.types_page().promotion


def _opset_range(schema: Schema) -> str:
    if schema.until in (None, schema.version):
        return phrases.opset_range(schema.version, schema.until)
    return f"[{schema.version}, {schema.until}]"


def _combination(types: Mapping[str, tuple[str, ...]], schema: Schema, joiner: str = " and ") -> Inline:
    return phrases.combination(types, schema, LINE_BREAK if joiner == "\n" else joiner)


RELEASED_FILTERS: dict[str, Callable[..., Any]] = {
    "opset_range": _opset_range,
    "combination": _combination,
    "provider": short_provider,
    "boxes": diagram.boxes,
    "mermaid": lambda body: diagram.mermaid(diagram.boxes(body)),
}
