"""The page of the operators that one provider supports, and of those that it does not."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from opdocgen.analysis.runtimes.operator_support import OperatorSupport, Status, operator_support
from opdocgen.base import limits
from opdocgen.base.errors import OpdocgenError
from opdocgen.base.ranges import runs
from opdocgen.catalog.catalog import Catalog
from opdocgen.catalog.coverage import Coverage, KernelSet, short_provider
from opdocgen.rendering.pages import phrases
from opdocgen.rendering.prose.parser import parse_line
from opdocgen.rendering.prose.tree import LINE_BREAK, Inline, joined, phrase


class OpsetCount(Struct, frozen=True):
    """How many operators have each status at one opset."""

    opset: int
    operators: int
    """How many a model of this opset may use."""
    supported: int
    partial: int
    unsupported: int


class SupportRow(Struct, frozen=True):
    """The status of one operator."""

    name: str
    status: Status
    opsets: str
    gaps: str
    """The later opsets that have the operator, and no kernel for it."""
    types: Inline
    notes: Inline


class DomainSupport(Struct, frozen=True):
    """The counts and the operators of one domain."""

    name: str
    remark: str
    counts: list[OpsetCount]
    """Newest first."""
    rows: list[SupportRow]


class SupportPage(Struct, frozen=True):
    """What one provider supports in one build."""

    provider: str
    build: str
    domains: list[DomainSupport]
    without: list[str]
    """The domains in which it has no kernel at all."""


def _ranges(opsets: Sequence[int], open_from: int | None = None) -> str:
    """Writes opsets as in "1 to 5, 7". A run that reaches `open_from` is written with no end."""
    return ", ".join(phrases.opset_range(run[0], None if run[-1] == open_from else run[-1]) for run in runs(opsets))


def _by_opsets(said: list[tuple[Coverage, Inline]], newest: int, supported: list[int]) -> Inline:
    """Gives each distinct text once. One that holds at only some of the supported opsets names those."""
    opsets: dict[Inline, set[int]] = {}
    for found, words in said:
        opsets.setdefault(words, set()).update(filter(found.includes, range(found.first_opset, newest + 1)))
    lines = []
    for words, where in opsets.items():
        if words and where:
            lines.append(words if len(where) == len(supported) else phrase(f"{_ranges(sorted(where))}: ", words))
    return joined(lines, LINE_BREAK)


def _note(found: Coverage) -> Inline:
    return parse_line(found.note) or phrase("Partial" if found.partial else "")


def _row(support: OperatorSupport, newest: int, chosen_opset: int | None, expands_bodies: bool) -> SupportRow:
    supported, schema = support.supported_opsets(newest), support.operator.latest
    status = support.status_at(chosen_opset or max(supported, default=newest))
    types = []
    for found in support.coverage:
        types += [(found, phrases.combination(row, found.schema)) for row in found.combinations]
    notes = [_by_opsets([(found, _note(found)) for found in support.coverage], newest, supported)]
    if schema.deprecated:
        notes.append(phrase(f"Deprecated from opset {schema.version}"))
    if expands_bodies and schema.bodies and status is Status.UNSUPPORTED:
        notes.append(phrase("Has a function body, which onnxruntime can expand"))
    is_open = any(found.last_opset is None for found in support.coverage)
    return SupportRow(
        name=schema.name,
        status=status,
        opsets=_ranges(supported, newest if is_open else None),
        gaps=_ranges(support.gaps(newest)),
        types=_by_opsets(types, newest, supported),
        notes=joined(filter(None, notes), LINE_BREAK),
    )


def _count(supports: Sequence[OperatorSupport], opset: int) -> OpsetCount:
    found = Counter(each.status_at(opset) for each in supports if each.is_expected_at(opset))
    return OpsetCount(opset, found.total(), found[Status.SUPPORTED], found[Status.PARTIAL], found[Status.UNSUPPORTED])


def _domain(domain: str, supports: list[OperatorSupport], kernel_set: KernelSet, catalog: Catalog) -> DomainSupport:
    newest, remark = catalog.opsets[domain], ""
    if newest > limits.SUPPORT_OPSETS:
        raise OpdocgenError(f"{domain} has opsets past {limits.SUPPORT_OPSETS:,}, too many to count; use --exclude")
    if not kernel_set.loads(domain, newest):
        newest = kernel_set.release.newest_loadable_opset(domain) or newest
        remark = f"{kernel_set.release.label} loads opset {newest} at most."
    chosen_opset = kernel_set.release.scope.opsets.get(domain)
    expands_bodies = kernel_set.release.package == "onnxruntime"
    rows = []
    for support in supports:
        if chosen_opset is None or support.is_expected_at(chosen_opset):
            rows.append(_row(support, newest, chosen_opset, expands_bodies))
    counts = [_count(supports, opset) for opset in range(newest, 0, -1)]
    return DomainSupport(domain, remark, [count for count in counts if count.operators], rows)


def support_page(kernel_set: KernelSet, catalog: Catalog) -> SupportPage:
    """Gives a section for each domain in which the provider has a kernel, and names the others."""
    domains, without = [], []
    for domain, operators in catalog.domains.items():
        supports = list(filter(None, (operator_support(kernel_set, operator) for operator in operators)))
        if any(support.coverage for support in supports):
            domains.append(_domain(domain, supports, kernel_set, catalog))
        elif supports:
            without.append(domain)
    return SupportPage(short_provider(kernel_set.provider), kernel_set.build.label, domains, without)
