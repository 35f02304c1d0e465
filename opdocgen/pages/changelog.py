"""What a changelog says about one domain: its releases, and then its opsets."""

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.changes import Step
from opdocgen.changes.report import Report, report
from opdocgen.changes.schemas import between_opsets
from opdocgen.history.operators import History
from opdocgen.model.catalog import Operator
from opdocgen.model.schema import DEFAULT_DOMAIN, Schema
from opdocgen.pages import STANDARD_RELEASES
from opdocgen.pages.indexes import ReleaseTable
from opdocgen.pages.support_table import gap_words
from opdocgen.text.names import reference


class Heading(Struct, frozen=True):
    """The heading of one opset or one release."""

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


class DomainChangelog:
    """The changelog of one domain. Every list has the newest first."""

    def __init__(self, domain: str, operators: list[Operator], history: History, tables: list[ReleaseTable]) -> None:
        self.domain = domain
        self._operators = operators
        self._history = history
        self._facts = {row.cells[0]: row.facts for each in tables if each.domain in (domain, "") for row in each.rows}

    def heading(self, step: int | str) -> Heading:
        number = str(step).removeprefix("onnxruntime ")
        if isinstance(step, int):
            title = short_title = f"Opset {step}"
            unique_title = title if self.domain == DEFAULT_DOMAIN else f"{title} of {self.domain}"
            anchor = f"opset-{step}"
        else:
            title, short_title = step, number
            unique_title = f"{step} for {self.domain}"
            anchor = step.replace(" ", "-")
        anchor = f"{reference(self.domain)}-{anchor}"
        return Heading(step, title, unique_title, short_title, anchor, self._facts.get(number, ""))

    @property
    def release_headings(self) -> list[Heading]:
        return [self.heading(name) for name in dict.fromkeys(each.new for each in self.releases)]

    @property
    def opset_headings(self) -> list[Heading]:
        return [self.heading(opset) for opset in self.new_versions]

    @property
    def remark(self) -> str:
        has_standard = any(operator.latest.defined_by == "onnx" for operator in self._operators)
        return STANDARD_RELEASES if has_standard and self.releases else ""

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
