"""The page of the operators that one provider supports, and of those that it does not."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from opdocgen.base import OpdocgenError, limits
from opdocgen.base.ranges import consecutive
from opdocgen.changes.wording import opset_range
from opdocgen.history import ExecutionMode, TypeSupport
from opdocgen.history.support import OperatorSupport, Status, idle_types, operator_support, running
from opdocgen.model import Schema
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import Combination, Coverage, KernelSet
from opdocgen.model.providers import short_provider
from opdocgen.model.variables import ANY_TYPE, main_variable
from opdocgen.pages import phrases
from opdocgen.text import LINE_BREAK, Inline, Table, joined, phrase
from opdocgen.text.parser import parse_line

NO, CANNOT_TELL = "No", "Cannot tell"
MODES = {
    ExecutionMode.FUNCTION: "through its body",
    ExecutionMode.CAST: "through casts",
    ExecutionMode.NOTHING: "with no kernel",
}


class OpsetCount(Struct, frozen=True):
    """How many operators have each status at one opset."""

    opset: int
    operators: int
    """How many a model of this opset may use."""
    supported: int
    partial: int
    unsupported: int
    unknown: int


class SupportRow(Struct, frozen=True):
    """The status of one operator."""

    name: str
    status: Status
    opsets: str
    gaps: str
    """The later opsets that have the operator, and at which it does not run."""
    types: Inline
    notes: Inline
    kernel_notes: Inline
    """Those of the notes that the provider's own table gives."""


class DomainSupport(Struct, frozen=True):
    """The counts and the operators of one domain."""

    name: str
    remark: str
    counts: list[OpsetCount]
    """Newest first."""
    rows: list[SupportRow]

    @property
    def has_unknown(self) -> bool:
        return any(count.unknown for count in self.counts)


class SupportPage(Struct, frozen=True):
    """What one provider supports in one build."""

    provider: str
    build: str
    domains: list[DomainSupport]
    without: list[str]
    """The domains in which nothing runs."""
    caveat: str


def _ranges(opsets: Sequence[int], open_from: int | None = None) -> str:
    """Writes opsets as in "1 to 5, 7". A run that reaches `open_from` is written with no end."""
    return ", ".join(opset_range(run[0], None if run[-1] == open_from else run[-1]) for run in consecutive(opsets))


def _by_opsets(said: Sequence[tuple[Coverage | TypeSupport, Inline]], newest: int, supported: list[int]) -> Inline:
    """Gives each distinct text once. One that holds at only some of the supported opsets names those."""
    opsets: dict[Inline, set[int]] = {}
    for found, words in said:
        last = min(found.last_opset or newest, newest)
        opsets.setdefault(words, set()).update(range(found.first_opset, last + 1))
    lines = []
    for words, where in opsets.items():
        if words and where:
            lines.append(words if len(where) == len(supported) else phrase(f"{_ranges(sorted(where))}: ", words))
    return joined(lines, LINE_BREAK)


def _note(found: Coverage) -> Inline:
    return parse_line(found.note) or phrase("Partial" if found.partial else "")


def _without_kernels(support: OperatorSupport) -> list[tuple[TypeSupport, Inline]]:
    """Words the types that run in another way than by a kernel."""
    said = []
    for schema in support.operator.versions:
        alike: dict[object, list[TypeSupport]] = {}
        for supported in support.supports[schema.version]:
            if supported.mode in MODES and supported.type != ANY_TYPE and not supported.parameter:
                alike.setdefault(supported.terms, []).append(supported)
        for group in alike.values():
            types = phrases.combination({main_variable(schema): tuple(each.type for each in group)}, schema)
            said.append((group[0], phrase(types, f", {MODES[group[0].mode]}")))
    return said


def _running_combinations(kernel_set: KernelSet, schema: Schema) -> Iterator[tuple[Coverage, Combination]]:
    idle = idle_types(kernel_set, schema)
    for found in kernel_set.coverage(schema):
        for row in found.combinations:
            left = {
                name: tuple(each for each in types if each not in idle.get(name, ())) for name, types in row.items()
            }
            if all(left[name] for name in idle):
                yield found, left


def _conditions(support: OperatorSupport) -> Iterator[tuple[TypeSupport, Inline]]:
    for found in map(running, support.supports.values()):
        words = phrases.partly(found)
        yield from ((each, phrase(words[:1].upper() + words[1:])) for each in found if words)


def _row(support: OperatorSupport, kernel_set: KernelSet, newest: int, chosen_opset: int | None) -> SupportRow:
    supported, schema = support.supported_opsets(newest), support.operator.latest
    status = support.status_at(chosen_opset or max(supported, default=newest))
    coverage = [found for each in support.operator.versions for found in kernel_set.coverage(each)]
    rows = [pair for each in support.operator.versions for pair in _running_combinations(kernel_set, each)]
    types = [(found, phrases.combination(row, found.schema)) for found, row in rows]
    if not kernel_set.states_types:
        types = [(found, phrase("not stated")) for found in coverage]
    refusals = (note for each in support.operator.versions for note in kernel_set.refusal_notes(each))
    reasons = list(map(parse_line, dict.fromkeys(refusals)))
    said = _by_opsets([(found, parse_line(found.note)) for found in coverage], newest, supported)
    notes = [_by_opsets([(found, _note(found)) for found in coverage], newest, supported), *reasons]
    if kernel_set.known_provider:
        notes = [_by_opsets(list(_conditions(support)), newest, supported)]
        said = notes[0] if status is Status.PARTIAL else ()
    if schema.deprecated:
        notes.append(phrase(f"Deprecated from opset {schema.version}"))
    if schema.extension:
        notes.append(phrase("An onnxruntime extension"))
    is_open = any(supported.last_opset is None for supported in support.all_running)
    return SupportRow(
        name=schema.name,
        status=status,
        opsets=_ranges(supported, newest if is_open else None),
        gaps=_ranges(support.gaps(newest)),
        types=_by_opsets([*types, *_without_kernels(support)], newest, supported),
        notes=joined(filter(None, notes), LINE_BREAK),
        kernel_notes=joined(filter(None, [said, *reasons]), LINE_BREAK),
    )


def _count(supports: Sequence[OperatorSupport], opset: int) -> OpsetCount:
    found = Counter(each.status_at(opset) for each in supports if each.is_counted_at(opset))
    return OpsetCount(opset, found.total(), *(found[status] for status in Status))


def _domain(domain: str, supports: list[OperatorSupport], kernel_set: KernelSet, catalog: Catalog) -> DomainSupport:
    newest, remark = catalog.opsets[domain], ""
    if newest > limits.SUPPORT_OPSETS:
        raise OpdocgenError(f"{domain} has opsets past {limits.SUPPORT_OPSETS:,}, too many to count; use --exclude")
    if not kernel_set.loads(domain, newest):
        newest = kernel_set.release.newest_loadable_opset(domain) or newest
        remark = f"{kernel_set.release.label} loads opset {newest} at most."
    chosen_opset = kernel_set.release.scope.opsets.get(domain)
    rows = []
    for support in supports:
        if chosen_opset is None or support.is_counted_at(chosen_opset) or support.runs_at(chosen_opset):
            rows.append(_row(support, kernel_set, newest, chosen_opset))
    counts = [_count(supports, opset) for opset in range(newest, 0, -1)]
    return DomainSupport(domain, remark, [count for count in counts if count.operators], rows)


def support_page(kernel_set: KernelSet, catalog: Catalog) -> SupportPage:
    """Gives a section for each domain in which anything runs, and names the others."""
    domains, without = [], []
    for domain, operators in catalog.domains.items():
        supports = list(filter(None, (operator_support(kernel_set, operator) for operator in operators)))
        has_rows = kernel_set.known_provider is None and any(kernel_set.rows(each.key) for each in operators)
        if has_rows or any(found for support in supports for found in support.supports.values()):
            domains.append(_domain(domain, supports, kernel_set, catalog))
        elif supports:
            without.append(domain)
    return SupportPage(short_provider(kernel_set.provider), kernel_set.label, domains, without, kernel_set.caveat)


class DomainComparison(Struct, frozen=True):
    """The counts and the operators of one domain, with a column for each provider that runs any of it."""

    name: str
    remarks: list[str]
    tables: list[Table]
    """The counts and the operators, or nothing where no provider runs any."""


def _count_cell(count: OpsetCount | None) -> Inline:
    if count is None:
        return phrase("Not loaded")
    partial = f", {count.partial} of them partial" if count.partial else ""
    return phrase(f"{count.supported + count.partial} of {count.operators}{partial}")


def _counts(columns: dict[str, DomainSupport]) -> Table:
    by_opset = [{count.opset: count for count in domain.counts} for domain in columns.values()]
    rows = [(phrase("Opset"), *map(phrase, columns))]
    for opset in sorted({opset for counts in by_opset for opset in counts}, reverse=True):
        rows.append((phrase(str(opset)), *(_count_cell(counts.get(opset)) for counts in by_opset)))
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


def compared(pages: Sequence[SupportPage], operators_by_domain: dict[str, list[Operator]]) -> list[DomainComparison]:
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
        tables = [_counts(columns), _operators(columns, [each.name for each in operators])] if columns else []
        if tables or remarks:
            found.append(DomainComparison(name, remarks, tables))
    return found
