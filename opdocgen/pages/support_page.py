"""The page of the operators that one provider supports, and of those that it does not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from opdocgen.base import OpdocgenError, counted, limits
from opdocgen.base.ranges import consecutive
from opdocgen.changes.wording import opset_range
from opdocgen.history import ExecutionMode, TypeSupport
from opdocgen.history.support import OperatorSupport, Status, operator_support, running
from opdocgen.model import Schema, datatypes
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import Coverage, KernelSet
from opdocgen.model.providers import short_provider
from opdocgen.model.variables import ANY_TYPE, data_variables, is_untyped
from opdocgen.pages import phrases
from opdocgen.pages.support_table import type_words
from opdocgen.text import LINE_BREAK, Block, Details, Inline, Section, Span, Table, code, joined, paragraph, phrase
from opdocgen.text.parser import parse_line

NO, CANNOT_TELL, NOT_STATED = "No", "Cannot tell", "Not stated"
_MODES = {ExecutionMode.FUNCTION: "through its body", ExecutionMode.CAST: "through casts"}
_ONNX_PAGES = "https://onnx.ai/onnx/operators/"
_CONTRIB_PAGE = "https://github.com/microsoft/onnxruntime/blob/main/docs/ContribOperators.md#com.microsoft.{}"


class _Row(Struct, frozen=True):
    """The status of one operator, at the chosen opset or else at the last one at which it runs."""

    schema: Schema
    status: Status
    opsets: str
    types: Inline
    notes: Inline
    own_notes: Inline
    """Those of the notes that the provider's own table gives."""


class _Domain(Struct, frozen=True):
    name: str
    remark: str
    counts: dict[int, Counter[Status]]
    """The statuses of what a model of each opset may use, newest first. There are none unless all opsets are stated."""
    rows: list[_Row]


def _ranges(opsets: Sequence[int], open_from: int | None = None) -> str:
    """Writes opsets as in "1 to 5, 7". A run that reaches `open_from` is written with no end."""
    return ", ".join(opset_range(run[0], None if run[-1] == open_from else run[-1]) for run in consecutive(opsets))


def _by_opsets(said: Iterable[tuple[Coverage, Inline]], newest: int, supported: list[int]) -> list[Inline]:
    """Gives each distinct text once. One that holds at only some of the supported opsets names those."""
    opsets: dict[Inline, set[int]] = {}
    for found, words in said:
        opsets.setdefault(words, set()).update(range(found.first_opset, min(found.last_opset or newest, newest) + 1))
    return [
        words if len(where) == len(supported) else phrase(f"{_ranges(sorted(where))}: ", words)
        for words, where in opsets.items()
        if words and where
    ]


def _note(found: Coverage) -> Inline:
    words = parse_line(found.note)
    return phrase("Partial", ": " if words else "", words) if found.partial else words


def _type_list(types: Sequence[str], allowed: Sequence[str]) -> Inline:
    """Gives the shorter of what runs and what does not. Beside tensors, sequences and the like are only mentioned."""
    tensors = [each for each in types if each.startswith("tensor(")]
    lacking = [each for each in allowed if each not in types and each.startswith("tensor(")]
    if tensors and len(tensors) < len(types):
        words = _type_list(tensors, [*tensors, *lacking]) if lacking else phrase("All tensors")
        return phrase(words, "; also some sequences, optionals or maps")
    is_shorter = 0 < len(lacking) < len(tensors) - 2 and len(types) + len(lacking) == len(allowed)
    return phrase("All but ", type_words(lacking)) if is_shorter else type_words(types)


def _types(found: Sequence[TypeSupport], schema: Schema) -> Iterator[Inline]:
    """Gives the main variable, and each other one that has neither the same types nor all that it allows."""
    main = datatypes.ordered(each.type for each in found if not each.parameter)
    for variable in data_variables(schema):
        types = datatypes.ordered(each.type for each in found if each.parameter == variable.parameter)
        is_whole = types == (ANY_TYPE,) or (types[3:] and set(variable.types) <= set(types))
        if not types or (variable.parameter and (is_whole or types == main)):
            continue
        if is_whole:
            yield phrase("All" if ANY_TYPE not in types or is_untyped(schema) else NOT_STATED)
        else:
            words = _type_list([each for each in types if each != ANY_TYPE], variable.types)
            yield phrase(code(variable.name), ": ", words) if variable.parameter else words


def _runtime_notes(found: Sequence[TypeSupport], status: Status) -> Iterator[Inline]:
    main = [each for each in found if not each.parameter]
    for mode, words in _MODES.items():
        if types := datatypes.ordered(each.type for each in main if each.mode is mode):
            yield phrase("Runs " if len(types) == len(main) else phrase(type_words(types), " "), words)
    if words := phrases.partly(found):
        yield phrase(f"Partial: {words}" if status is Status.PARTIAL else words[:1].upper() + words[1:])


def _row(support: OperatorSupport, kernel_set: KernelSet, newest: int, chosen_opset: int | None) -> _Row:
    supported, versions = support.supported_opsets(newest), support.operator.versions
    opset = chosen_opset or max(supported, default=newest)
    status, schema = support.status_at(opset), support.operator.at(opset) or versions[-1]
    found = [each for each in running(support.supports[schema.version]) if each.includes(opset)]
    coverage = [each for version in versions for each in kernel_set.coverage(version)]
    reasons = list(map(parse_line, dict.fromkeys(note for each in versions for note in kernel_set.refusal_notes(each))))
    own = [*_by_opsets(((each, parse_line(each.note)) for each in coverage), newest, supported), *reasons]
    notes = [*_by_opsets(((each, _note(each)) for each in coverage), newest, supported), *reasons]
    if kernel_set.known_provider:
        notes = list(_runtime_notes(found, status))
        own = notes[-1:] if status is Status.PARTIAL else []
    if supported and versions[-1].deprecated:
        notes.append(phrase(f"Deprecated from opset {versions[-1].version}"))
    if supported and schema.extension:
        notes.append(phrase("An onnxruntime extension"))
    is_open = any(each.last_opset is None for each in support.all_running)
    opsets = _ranges(supported, newest if is_open else None)
    if opsets and any("opsets" in each.unstated for each in support.all_running):
        opsets = NOT_STATED
    types = joined(_types(found, kernel_set.own_copy(schema) or schema), LINE_BREAK)
    return _Row(schema, status, opsets, types, joined(notes, LINE_BREAK), joined(own, LINE_BREAK))


def _domain(domain: str, supports: list[OperatorSupport], kernel_set: KernelSet, catalog: Catalog) -> _Domain:
    newest, remark = catalog.opsets[domain], ""
    if newest > limits.SUPPORT_OPSETS:
        raise OpdocgenError(f"{domain} has opsets past {limits.SUPPORT_OPSETS:,}, too many to count; use --exclude")
    if not kernel_set.loads(domain, newest):
        newest = kernel_set.release.newest_loadable_opset(domain) or newest
        remark = f"{kernel_set.release.label} loads opset {newest} at most."
    chosen = kernel_set.release.scope.opsets.get(domain)
    wanted = [each for each in supports if not chosen or each.is_counted_at(chosen) or each.runs_at(chosen)]
    rows = [_row(each, kernel_set, newest, chosen) for each in wanted]
    opsets = () if any(row.opsets == NOT_STATED for row in rows) else range(newest, 0, -1)
    counts = {n: Counter(each.status_at(n) for each in supports if each.is_counted_at(n)) for n in opsets}
    return _Domain(domain, remark, {opset: count for opset, count in counts.items() if count}, rows)


def _domains(kernel_set: KernelSet, catalog: Catalog) -> dict[str, _Domain | None]:
    """Gives None for a domain in which nothing runs."""
    domains: dict[str, _Domain | None] = {}
    for domain, operators in catalog.domains.items():
        if supports := list(filter(None, (operator_support(kernel_set, operator) for operator in operators))):
            has_rows = kernel_set.known_provider is None and any(kernel_set.rows(each.key) for each in operators)
            runs = any(found for support in supports for found in support.supports.values())
            domains[domain] = _domain(domain, supports, kernel_set, catalog) if has_rows or runs else None
    return domains


def _linked(schema: Schema) -> Inline:
    """Leads to the operator's specification, where it has a public one."""
    address = ""
    if schema.defined_by == "onnx":
        address = _ONNX_PAGES + phrases.onnx_page_name(*schema.key)
    elif schema.defined_by == "onnxruntime" and schema.domain == "com.microsoft":
        address = _CONTRIB_PAGE.format(schema.name)
    return (Span("link", schema.name, address),) if address else phrase(schema.name)


def _count(count: Counter[Status] | None) -> Inline:
    if count is None:
        return phrase("Not loaded")
    partial, unknown = count[Status.PARTIAL], count[Status.UNKNOWN]
    words = f"{count[Status.SUPPORTED] + partial} of {count.total()}"
    return phrase(words, f", {partial} partial" if partial else "", f", {unknown} not known" if unknown else "")


def _counts(columns: dict[str, _Domain]) -> list[Block]:
    counts = {title: each.counts for title, each in columns.items() if each.counts}
    rows = [(phrase("Opset"), *map(phrase, counts))]
    for opset in sorted({opset for each in counts.values() for opset in each}, reverse=True):
        rows.append((phrase(str(opset)), *(_count(each.get(opset)) for each in counts.values())))
    return [Details("How many operators run at each opset", (Table(tuple(rows)),))] if rows[2:] else []


def _section(domain: _Domain) -> Section:
    """An operator that does not run gets a row only if there is something to say of it."""
    listed = [row for row in domain.rows if row.opsets or row.notes]
    runs = sum(row.status in (Status.SUPPORTED, Status.PARTIAL) for row in domain.rows)
    rows = [tuple(map(phrase, ("Operator", "Opsets", "Types", "Notes")))]
    rows += ((_linked(row.schema), phrase(row.opsets or NO), row.types, row.notes) for row in listed)
    blocks = paragraph(f"It supports {runs} of {counted(len(domain.rows), 'operator')}. {domain.remark}".strip())
    blocks += [Table(tuple(rows))] if listed else []
    for status, words in ((Status.UNSUPPORTED, "Not supported"), (Status.UNKNOWN, CANNOT_TELL)):
        if names := [row.schema.name for row in domain.rows if row.status is status and not (row.opsets or row.notes)]:
            blocks += paragraph(f"{words}: {', '.join(names)}.")
    return Section(domain.name, (*blocks, *_counts({"Operators": domain})))


def support_page(kernel_set: KernelSet, catalog: Catalog) -> list[Block]:
    """Gives a section for each domain in which anything runs, and names the others."""
    domains = _domains(kernel_set, catalog)
    without = ", ".join(name for name, each in domains.items() if each is None)
    return [
        *paragraph(f"This is as in {kernel_set.label}. {kernel_set.caveat}".strip()),
        *paragraph(without and f"No operator of these domains is supported: {without}."),
        *map(_section, filter(None, domains.values())),
    ]


def _cell(row: _Row | None) -> Inline:
    if row is None:
        return phrase(NO)
    opsets = "Listed" if row.opsets == NOT_STATED else row.opsets
    words = {Status.UNSUPPORTED: NO, Status.UNKNOWN: CANNOT_TELL, Status.PARTIAL: f"{opsets}, partial"}
    return joined(filter(None, [phrase(words.get(row.status, opsets)), row.own_notes]), LINE_BREAK)


def _operators(columns: dict[str, _Domain], operators: Sequence[Operator]) -> Table:
    by_name = [{row.schema.name: row for row in domain.rows} for domain in columns.values()]
    rows = [(phrase("Operator"), *map(phrase, columns))]
    for operator in operators:
        if any(operator.name in each for each in by_name):
            rows.append((_linked(operator.latest), *(_cell(each.get(operator.name)) for each in by_name)))
    return Table(tuple(rows))


def compared(kernel_sets: Sequence[KernelSet], catalog: Catalog) -> list[Block]:
    """Gives a section for each domain, with a column for each provider that runs any of it."""
    providers, pages = [each.provider for each in kernel_sets], {}
    blocks: list[Block] = []
    for each in kernel_sets:
        title = short_provider(each.provider)
        blocks += paragraph(f"{title} is as in {each.label}. {each.caveat}".strip())
        pages[title if providers.count(each.provider) == 1 else f"{title} in {each.label}"] = _domains(each, catalog)
    for name, operators in catalog.domains.items():
        columns = {title: domain for title, page in pages.items() if (domain := page.get(name))}
        remarks = list(dict.fromkeys(domain.remark for domain in columns.values() if domain.remark))
        if absent := [title for title, page in pages.items() if name in page and title not in columns]:
            remarks.append(f"No operator of this domain is supported by {', '.join(absent)}.")
        tables = [_operators(columns, operators), *_counts(columns)] if columns else []
        if tables or remarks:
            blocks.append(Section(name, (*paragraph(" ".join(remarks)), *tables)))
    return blocks
