"""The support pages of several providers, side by side."""

from collections.abc import Sequence

from msgspec import Struct

from opdocgen.history.support import Status
from opdocgen.rendering.pages.support_cells import CANNOT_TELL, NO
from opdocgen.rendering.pages.support_page import DomainSupport, OpsetCount, SupportPage, SupportRow
from opdocgen.text import LINE_BREAK, Inline, Table, joined, phrase


class DomainComparison(Struct, frozen=True):
    """The counts and the operators of one domain, with a column for each provider that runs any of it."""

    name: str
    remarks: list[str]
    tables: list[Table]
    """The counts and the operators, or nothing where no provider runs any."""


def _count(count: OpsetCount | None) -> Inline:
    if count is None:
        return phrase("Not loaded")
    partial = f", {count.partial} of them partial" if count.partial else ""
    return phrase(f"{count.supported + count.partial} of {count.operators}{partial}")


def _counts(columns: dict[str, DomainSupport]) -> Table:
    by_opset = [{count.opset: count for count in domain.counts} for domain in columns.values()]
    rows = [(phrase("Opset"), *map(phrase, columns))]
    for opset in sorted({opset for counts in by_opset for opset in counts}, reverse=True):
        rows.append((phrase(str(opset)), *(_count(counts.get(opset)) for counts in by_opset)))
    return Table(tuple(rows))


def _cell(row: SupportRow | None) -> Inline:
    if row is None:
        return phrase(NO)
    words = {Status.UNSUPPORTED: NO, Status.UNKNOWN: CANNOT_TELL, Status.PARTIAL: f"{row.opsets}, partial"}
    return joined(filter(None, [phrase(words.get(row.status, row.opsets)), row.kernel_notes]), LINE_BREAK)


def _operators(columns: dict[str, DomainSupport], names: Sequence[str]) -> Table:
    by_name = [{row.name: row for row in domain.rows} for domain in columns.values()]
    rows = [(phrase("Operator"), *map(phrase, columns))]
    for name in names:
        if any(name in each for each in by_name):
            rows.append((phrase(name), *(_cell(each.get(name)) for each in by_name)))
    return Table(tuple(rows))


def compared(pages: Sequence[SupportPage], operators_by_domain: dict[str, list[str]]) -> list[DomainComparison]:
    providers = [page.provider for page in pages]
    found = []
    for name, operators in operators_by_domain.items():
        columns: dict[str, DomainSupport] = {}
        for page in pages:
            title = page.provider if providers.count(page.provider) == 1 else f"{page.provider} in {page.build}"
            for domain in page.domains:
                if domain.name == name:
                    columns[title] = domain
        remarks = list(dict.fromkeys(domain.remark for domain in columns.values() if domain.remark))
        if absent := [page.provider for page in pages if name in page.without]:
            remarks.append(f"No operator of this domain is supported by {', '.join(absent)}.")
        tables = [_counts(columns), _operators(columns, operators)] if columns else []
        if tables or remarks:
            found.append(DomainComparison(name, remarks, tables))
    return found
