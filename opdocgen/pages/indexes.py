"""The pages that list: domains, operators, sources, data types, opsets and releases."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from msgspec import Struct

from opdocgen.base.words import all_of, one_of
from opdocgen.changes.releases import ReleaseSet
from opdocgen.history import published
from opdocgen.history.providers import ProviderHistory
from opdocgen.model import datatypes
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.datatypes import ELEMENT_TYPES, TYPE_FACTS, ElementType, FloatLayout, TypeFacts
from opdocgen.model.release import Release
from opdocgen.model.schema import DEFAULT_DOMAIN, SupportLevel, operator_order
from opdocgen.text import Inline

_CONTRIB = "the contrib operators, which are onnxruntime's own"
_FAMILIES = {DEFAULT_DOMAIN: "the ONNX standard", "com.microsoft": _CONTRIB, "com.ms": _CONTRIB}


class DomainRow(Struct, frozen=True):
    """One line of the list of domains."""

    name: str
    count: int
    """The number of its operators."""
    newest_version: int


class OperatorRow(Struct, frozen=True):
    """One line of a list of operators."""

    operator: Operator
    marks: str
    """What follows the name, such as " (deprecated)"."""
    versions: str
    summary: Inline


class OperatorGroup(Struct, frozen=True):
    """The operators of one category."""

    title: str
    """The category. It is empty where no operator has one."""
    rows: list[OperatorRow]


class SourceRow(Struct, frozen=True):
    """One line of the list of what was read."""

    name: str
    description: str
    """The name, the providers whose kernels the source lists, and its limits."""


def introduction(domains: Iterable[str], has_runtimes: bool) -> str:
    """Says in two sentences what a site is, and what its domains are."""
    subject = "what each ONNX operator takes, how it has changed, and where it runs"
    if not has_runtimes:
        subject = "what each ONNX operator takes, and how it has changed"
    families: dict[str, list[str]] = {}
    for domain in domains:
        family = next((name for name in _FAMILIES if f"{domain}.".startswith(f"{name}.")), "")
        families.setdefault(_FAMILIES.get(family, ""), []).append(domain)
    clauses = []
    for owner, names in families.items():
        if owner:
            clauses.append(f"{all_of(names)} {'hold' if names[1:] else 'holds'} {owner}")
    grouping = "A domain is a set of operators with versions of its own"
    return f"These pages tell {subject}. {grouping}{': ' if clauses else ''}{', and '.join(clauses)}."


def domain_row(domain: str, operators: list[Operator]) -> DomainRow:
    return DomainRow(domain, len(operators), max(operator.latest.version for operator in operators))


def operator_row(operator: Operator, summary: Inline) -> OperatorRow:
    schema = operator.latest
    marks = ""
    if schema.deprecated:
        marks += " (deprecated)"
    if schema.support_level is SupportLevel.EXPERIMENTAL:
        marks += " (experimental)"
    if schema.extension:
        marks += " (onnxruntime extension)"
    versions = ", ".join(str(each.version) for each in reversed(operator.versions))
    return OperatorRow(operator, marks, versions, summary)


def operator_groups(by_category: Mapping[str, list[OperatorRow]]) -> list[OperatorGroup]:
    """Sorts the categories, and joins those that differ only in letter case."""
    groups: dict[str, OperatorGroup] = {}
    for category in sorted(by_category, key=lambda category: (not category, category.casefold(), category)):
        title = category or ("Other" if groups else "")
        groups.setdefault(title.casefold(), OperatorGroup(title, [])).rows.extend(by_category[category])
    for group in groups.values():
        group.rows.sort(key=lambda row: operator_order(row.operator.key))
    return list(groups.values())


def _source_description(readings: list[Release]) -> str:
    release = readings[0]
    description = release.label
    builds = dict.fromkeys(build for reading in readings for build in reading.builds)
    for position, build in enumerate(builds):
        description += " and" if position else ", with the kernels of"
        description += f" {', '.join(build.providers)}"
        if build.name != release.label:
            description += f" in {build.name}"
        if build.platform:
            description += f" on {build.platform}"
    if release.limits.ir_version:
        description += f". It loads models up to IR version {release.limits.ir_version}"
        if opset := release.limits.opsets.get(DEFAULT_DOMAIN):
            description += f" and opset {opset} of {DEFAULT_DOMAIN}"
    return description


def source_rows(releases: Iterable[Release]) -> list[SourceRow]:
    by_label: dict[str, list[Release]] = {}
    for release in releases:
        by_label.setdefault(release.label, []).append(release)
    return [SourceRow(label, _source_description(readings)) for label, readings in by_label.items()]


class TypeRow(Struct, frozen=True):
    """One element type."""

    name: str
    numpy: str
    """The name in NumPy or, with its package in front, in ml_dtypes."""
    bits: str
    group: str
    operators: list[Operator]
    """Those whose version in effect takes the type as an input."""
    number: int
    explanation: str


class TypesPage(Struct, frozen=True):
    """The element types, and what they promote to."""

    rows: list[TypeRow]
    promotion: dict[str, dict[str, str]]
    """For each pair of NumPy's own numeric types, the type that NumPy promotes them to, in ONNX's names."""


def _figure(value: float) -> str:
    exact = f"{value:.10g}"
    return exact if float(exact) == value else f"about {value:.6g}"


def _float_values(bits: int, layout: FloatLayout) -> str:
    largest, smallest = _figure(layout.largest), _figure(layout.smallest)
    if layout.exponent_bits == bits:
        words = (
            f"All {bits} bits are its exponent, so it holds the powers of two from {smallest} to {largest}, and no 0."
        )
    else:
        words = (
            f"It has a sign, {layout.exponent_bits} bits of exponent and {layout.mantissa_bits} of mantissa. It runs "
            f"from {_figure(-layout.largest)} to {largest}, and its least value above 0 is {smallest}."
        )
    specials = {"NaN": layout.has_nan, "infinity": layout.has_infinity, "negative zero": layout.has_negative_zero}
    has, lacks = ([name for name, is_there in specials.items() if is_there == wanted] for wanted in (True, False))
    clauses = [*([all_of(has)] if has else []), *([f"no {one_of(lacks)}"] if lacks else [])]
    return f"{words} It has {', and '.join(clauses)}."


def _values(element: ElementType, layout: FloatLayout | None) -> str:
    bits = element.bits or 0
    if layout:
        return _float_values(bits, layout)
    if element.group == "signed integer":
        return f"It runs from {-(2 ** (bits - 1)):,} to {2 ** (bits - 1) - 1:,}."
    if element.group == "unsigned integer":
        return f"It runs from 0 to {2**bits - 1:,}."
    if element.group == "complex":
        return f"It is a pair of floats of {bits // 2} bits, the real part first."
    return "It is true or false, in one byte." if element.group == "boolean" else "It is text in UTF-8, of any length."


def _explanation(element: ElementType, facts: TypeFacts) -> str:
    since = f"IR version {facts.ir_version} added it" if facts.ir_version else "ONNX has had it from the start"
    return (
        f"It is TensorProto.{element.name.upper()}, number {facts.number}. {_values(element, facts.layout)} "
        f"{since}, and standard operators take it from opset {facts.opset}."
    )


def _rows(catalog: Catalog) -> list[TypeRow]:
    rows = {}
    for name, element in ELEMENT_TYPES.items():
        numpy_name = element.numpy if element.in_numpy else f"ml_dtypes.{element.numpy}"
        bits, facts = str(element.bits or "varies"), TYPE_FACTS[name]
        rows[name] = TypeRow(name, numpy_name, bits, element.group, [], facts.number, _explanation(element, facts))
    for operator in catalog.operators:
        taken: set[str] = set()
        for type_ in {parameter.type for parameter in operator.latest.inputs}:
            taken.update(map(datatypes.element_of, operator.latest.resolve(type_)))
        for name in taken & rows.keys():
            rows[name].operators.append(operator)
    return list(rows.values())


def _holds(wide: ElementType, narrow: ElementType) -> bool:
    """Tells whether NumPy calls the cast from `narrow` to `wide` safe. It takes a double to hold any integer."""
    assert wide.bits and narrow.bits
    if narrow.group in (wide.group, "boolean"):
        return wide.bits >= narrow.bits
    if wide.group == "signed integer":
        return narrow.group == "unsigned integer" and wide.bits > narrow.bits
    if wide.group not in ("floating", "complex") or narrow.group == "complex":
        return False
    real_bits = wide.bits // 2 if wide.group == "complex" else wide.bits
    if narrow.group == "floating":
        return real_bits >= narrow.bits
    return real_bits >= min(2 * narrow.bits, 64)


def _promotion() -> dict[str, dict[str, str]]:
    """Gives, for each two types, the first that holds both. Importing NumPy for this would take a tenth of a run."""
    types = [each for each in ELEMENT_TYPES.values() if each.in_numpy and each.bits]
    ranked = sorted(types, key=lambda each: (each.group in ("floating", "complex"), each.group == "complex", each.bits))
    table: dict[str, dict[str, str]] = {first.name: {} for first in types}
    for first, second in product(types, types):
        table[first.name][second.name] = next(
            each.name for each in ranked if _holds(each, first) and _holds(each, second)
        )
    return table


def types_page(catalog: Catalog) -> TypesPage:
    return TypesPage(_rows(catalog), _promotion())


_OF_OPSETS = (
    "A model imports one opset of each domain that it uses. The IR version is the one that the opset came with."
)
_OF_RELEASES = "A release refuses a model whose IR version or opset is past these, whatever its nodes are."


class ReleaseRow(Struct, frozen=True):
    """One opset, or one release of onnxruntime."""

    name: str
    """As in "Opset 17" and "onnxruntime 1.22.1"."""
    anchor: str
    cells: list[str]
    facts: str
    """The cells as a sentence."""


class ReleaseTable(Struct, frozen=True):
    title: str
    anchor: str
    introduction: str
    columns: list[str]
    rows: list[ReleaseRow]
    """Newest first."""
    domain: str = ""
    """That of the opsets. It is empty for the releases."""


def _first_runtime(cpu: ProviderHistory, domain: str, opset: int) -> str:
    position = cpu.first_to_load(domain, opset)
    if position is None:
        return f"none up to {cpu.entries[-1].version}"
    return cpu.entries[position].version + ("" if position else " or earlier")


def _opset_table(domain: str, newest: int, cpu: ProviderHistory | None) -> ReleaseTable:
    rows = []
    prefix, suffix = ("", "") if domain == DEFAULT_DOMAIN else (f"{domain}-", f" of {domain}")
    for line in reversed(published.onnx_opsets().values()):
        if line.domain != domain or line.opset > newest:
            continue
        cells = [str(line.opset), line.release, str(line.ir_version)]
        facts = f"It came with onnx {line.release} and IR version {line.ir_version}."
        if cpu:
            cells.append(_first_runtime(cpu, domain, line.opset))
            facts += f" The first onnxruntime to load it: {cells[-1]}."
        rows.append(ReleaseRow(f"Opset {line.opset}{suffix}", f"{prefix}opset-{line.opset}", cells, facts))
    columns = ["Opset", "onnx", "IR version", *(["First onnxruntime"] if cpu else [])]
    return ReleaseTable(f"Opsets of {domain}", f"opsets-{domain}", _OF_OPSETS, columns, rows, domain)


def _release_row(release: Release, domains: Sequence[str]) -> ReleaseRow:
    limits = release.limits
    cells = [release.version, str(limits.ir_version), *(str(limits.opsets.get(domain, "")) for domain in domains)]
    facts = f"It loads up to IR version {limits.ir_version} and opset {limits.opsets.get(DEFAULT_DOMAIN)}."
    return ReleaseRow(f"onnxruntime {release.version}", f"onnxruntime-{release.version}", cells, facts)


def release_tables(
    opsets: Mapping[str, int], cpu: ProviderHistory | None, points: Sequence[ReleaseSet]
) -> list[ReleaseTable]:
    """`opsets` are the newest of each documented domain, and `points` the releases up to the documented one."""
    if cpu:
        # A model of contrib operators imports ai.onnx too.
        opsets = {DEFAULT_DOMAIN: cpu.entries[-1].limits[DEFAULT_DOMAIN], **opsets}
    tables = [table for domain, newest in opsets.items() if (table := _opset_table(domain, newest, cpu)).rows]
    if cpu:
        known = {entry.version for entry in cpu.entries}
        domains = [table.domain for table in tables if table.domain in cpu.entries[-1].limits]
        rows = [_release_row(each.releases[0], domains) for each in reversed(points) if each.version in known]
        columns = ["onnxruntime", "IR version", *(f"Opset of {domain}" for domain in domains)]
        tables.append(ReleaseTable("Releases of onnxruntime", "onnxruntime", _OF_RELEASES, columns, rows))
    return tables
