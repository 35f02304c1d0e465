"""What a changelog says about one domain: its releases, and then its opsets."""

from functools import cached_property

from msgspec.structs import replace

from opdocgen.analysis.changes.history import History
from opdocgen.analysis.changes.steps import Step, between_opsets
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.schema import Schema
from opdocgen.rendering.pages.report import Report, report
from opdocgen.rendering.pages.support_table import gap_words


class DomainChangelog:
    """The changelog of one domain. Every list has the newest first."""

    def __init__(self, domain: str, operators: list[Operator], history: History) -> None:
        self.domain = domain
        self._operators = operators
        self._history = history

    @cached_property
    def releases(self) -> list[Report]:
        reports = []
        for event in self._history.domain_events(self.domain):
            remark = ""
            if event.after_gap:
                remark = f"These changes came {gap_words(event.after_gap, event.version)}."
            reports.append(replace(report(Step("", event.name, tuple(event.entries))), remark=remark))
        return reports

    @cached_property
    def new_versions(self) -> dict[int, list[tuple[Operator, Schema]]]:
        """The versions that each opset brings. onnxruntime's extensions are no part of an opset's history."""
        by_opset: dict[int, list[tuple[Operator, Schema]]] = {}
        for operator in self._operators:
            for schema in operator.versions:
                if not schema.extension:
                    by_opset.setdefault(schema.version, []).append((operator, schema))
        return {opset: by_opset[opset] for opset in sorted(by_opset, reverse=True)}

    @cached_property
    def opsets(self) -> list[Report]:
        return [report(between_opsets(self._operators, opset - 1, opset)) for opset in self.new_versions]
