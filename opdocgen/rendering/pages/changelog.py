"""What a changelog says about one domain: its releases, and then its opsets."""

from functools import cached_property

from msgspec.structs import replace

from opdocgen.analysis.changes.history import History
from opdocgen.analysis.changes.steps import Step, between_opsets
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.schema import Schema
from opdocgen.rendering.pages import legend
from opdocgen.rendering.pages.releases import ReleaseTable
from opdocgen.rendering.pages.report import Report, report
from opdocgen.rendering.pages.support_table import gap_words


class DomainChangelog:
    """The changelog of one domain. Every list has the newest first."""

    def __init__(self, domain: str, operators: list[Operator], history: History, tables: list[ReleaseTable]) -> None:
        self.domain = domain
        self._operators = operators
        self._history = history
        self._facts = {row.cells[0]: row.facts for each in tables if each.domain in (domain, "") for row in each.rows}

    def facts(self, step: int | str) -> str:
        """Says when an opset came, or what a release such as "onnxruntime 1.22.0" loads."""
        return self._facts.get(str(step).removeprefix("onnxruntime "), "")

    @property
    def remark(self) -> str:
        has_standard = any(operator.latest.defined_by == "onnx" for operator in self._operators)
        return legend.STANDARD_RELEASES if has_standard and self.releases else ""

    @cached_property
    def releases(self) -> list[Report]:
        reports = []
        for event in self._history.domain_events(self.domain):
            remark = ""
            if event.after_gap:
                remark = f"These changes came {gap_words(event.after_gap, event.version)}."
            reports.append(replace(report(Step("", event.name, tuple(event.entries)), news_first=True), remark=remark))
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
        return [
            report(between_opsets(self._operators, opset - 1, opset), news_first=True) for opset in self.new_versions
        ]
