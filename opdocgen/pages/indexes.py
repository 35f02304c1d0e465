"""The pages that list: domains, operators, sources and data types."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from opdocgen import pages
from opdocgen.base import all_of, one_of, read_table
from opdocgen.model import DEFAULT_DOMAIN, PACKAGES, Schema, SupportLevel, datatypes, operator_order, takes_any_type
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.datatypes import ELEMENT_TYPES, ElementType
from opdocgen.model.release import Release
from opdocgen.pages.site import Site
from opdocgen.pages.support_table import key
from opdocgen.text import Block, Details, Paragraph, Section, Table, code, joined, paragraph, phrase

_SPECIALS = ("NaN", "infinity", "negative zero")
_CONTRIB = "the contrib operators, which are onnxruntime's own"
_FAMILIES = {DEFAULT_DOMAIN: "the ONNX standard", "com.microsoft": _CONTRIB, "com.ms": _CONTRIB}


def introduction(site: Site) -> str:
    """Says in two sentences what a site is, and what its domains are."""
    subject = "what each ONNX operator does, how it has changed, and where it runs"
    if not site.history.providers:
        subject = "what each ONNX operator does, and how it has changed"
    families: dict[str, list[str]] = {}
    for domain in site.domains:
        family = next((name for name in _FAMILIES if f"{domain}.".startswith(f"{name}.")), "")
        families.setdefault(_FAMILIES.get(family, ""), []).append(domain)
    clauses = []
    for owner, names in families.items():
        if owner:
            clauses.append(f"{all_of(names)} {'hold' if names[1:] else 'holds'} {owner}")
    grouping = "A domain is a set of operators with versions of its own"
    return f"These pages tell {subject}. {grouping}{': ' if clauses else ''}{', and '.join(clauses)}."


def support_key(site: Site) -> list[Block]:
    return key(site.history.providers)


def marks(schema: Schema) -> str:
    """Gives what follows the name in a list, such as " (deprecated)"."""
    holding = {
        "deprecated": schema.deprecated,
        "experimental": schema.support_level is SupportLevel.EXPERIMENTAL,
        "onnxruntime extension": schema.extension,
    }
    return "".join(f" ({mark})" for mark, holds in holding.items() if holds)


def version_numbers(operator: Operator) -> str:
    return ", ".join(str(each.version) for each in reversed(operator.versions))


def operator_groups(site: Site, operators: Sequence[Operator]) -> dict[str, list[Operator]]:
    """Groups by category, in any letter case. The one title is empty if no operator has a category."""
    categories = {operator.key: site.notes.category(operator.latest) for operator in operators}
    titles: dict[str, str] = {}
    for category in sorted(set(categories.values()), key=lambda each: (not each, each.casefold(), each)):
        title = category or ("Other" if titles else "")
        titles[category] = next((each for each in titles.values() if each.casefold() == title.casefold()), title)
    groups: dict[str, list[Operator]] = {title: [] for title in titles.values()}
    for operator in sorted(operators, key=lambda each: operator_order(each.key)):
        groups[titles[categories[operator.key]]].append(operator)
    return groups


def operator_tables(site: Site, operators: Sequence[Operator]) -> list[Block]:
    blocks: list[Block] = []
    has_one_domain = len({operator.domain for operator in operators}) == 1
    for title, group in operator_groups(site, operators).items():
        rows = [(phrase("Operator"), phrase("Versions"), phrase("Summary"))]
        for operator in group:
            name = site.link(operator, operator.name if has_one_domain else operator.short_name, top=None)
            rows.append(
                (phrase(name, marks(operator.latest)), phrase(version_numbers(operator)), site.summary(operator))
            )
        table = Table(tuple(rows), "operators")
        blocks.append(Section(title, (table,)) if title else table)
    return blocks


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


def sources(site: Site) -> dict[str, str]:
    """Describes what was read, by the name of each release."""
    by_label: dict[str, list[Release]] = {}
    for release in (*site.bare.releases, *site.other_wheels):
        by_label.setdefault(release.label, []).append(release)
    return {name: _source_description(readings) for name, readings in by_label.items()}


class TypeRow(Struct, frozen=True):
    """One element type."""

    name: str
    number: int
    numpy: str
    """The name in NumPy or, with its package in front, in ml_dtypes."""
    bits: str
    group: str
    explanation: str
    operators: list[Operator] = []
    """Those whose version in effect takes the type as an input."""


def _figure(value: float) -> str:
    exact = f"{value:.10g}"
    return exact if float(exact) == value else f"about {value:.6g}"


def _float_values(element: ElementType) -> str:
    bits, largest, smallest = element.bits, _figure(element.largest), _figure(element.smallest)
    words = f"All {bits} bits are its exponent, so it holds the powers of two from {smallest} to {largest}, and no 0."
    if element.exponent_bits < bits:
        words = (
            f"It has a sign, {element.exponent_bits} bits of exponent and {element.mantissa_bits} of mantissa. It runs "
            f"from {_figure(-element.largest)} to {largest}, and its least value above 0 is {smallest}."
        )
    has = [each for each in _SPECIALS if each in element.specials]
    lacks = [each for each in _SPECIALS if each not in has]
    clauses = [*([all_of(has)] if has else []), *([f"no {one_of(lacks)}"] if lacks else [])]
    return f"{words} It has {', and '.join(clauses)}."


def _values(element: ElementType) -> str:
    match element.group:
        case "floating":
            return _float_values(element)
        case "signed integer":
            return f"It runs from {-(2 ** (element.bits - 1)):,} to {2 ** (element.bits - 1) - 1:,}."
        case "unsigned integer":
            return f"It runs from 0 to {2**element.bits - 1:,}."
        case "complex":
            return f"It is a pair of floats of {element.bits // 2} bits, the real part first."
    return "It is true or false, in one byte." if element.group == "boolean" else "It is text in UTF-8, of any length."


def _type_row(element: ElementType) -> TypeRow:
    since = f"IR version {element.ir_version} added it" if element.ir_version else "ONNX has had it from the start"
    explanation = (
        f"{element.purpose} It is TensorProto.{element.name.upper()}, number {element.number}. "
        f"{_values(element)} {since}, and standard operators take it from opset {element.opset}."
    )
    numpy, bits = element.numpy if element.in_numpy else f"ml_dtypes.{element.numpy}", str(element.bits or "varies")
    return TypeRow(element.name, element.number, numpy, bits, element.group, explanation.lstrip())


def _types_in_use(catalog: Catalog) -> Collection[str]:
    """The pages of a user's own operators explain only the types that those have."""
    if any(each.source in PACKAGES or takes_any_type(each) for each in catalog.schemas):
        return ELEMENT_TYPES
    return {datatypes.element_of(type_) for schema in catalog.schemas for type_ in schema.types}


def type_rows(catalog: Catalog) -> list[TypeRow]:
    in_use = _types_in_use(catalog)
    rows = {name: _type_row(element) for name, element in ELEMENT_TYPES.items() if name in in_use}
    for operator in catalog.operators:
        taken: set[str] = set()
        for type_ in {parameter.type for parameter in operator.latest.inputs}:
            taken.update(map(datatypes.element_of, operator.latest.resolve(type_)))
        for name in taken & rows.keys():
            rows[name].operators.append(operator)
    return list(rows.values())


def promotion(types: Sequence[TypeRow]) -> dict[str, dict[str, str]]:
    """Gives the type that NumPy promotes each pair to. It is stored, since importing NumPy takes a tenth of a run."""
    names = {each.name for each in types}
    rows = (row for row in read_table("promotion.csv") if row[""] in names)
    return {row[""]: {other: result for other, result in row.items() if other in names} for row in rows}


def type_blocks(site: Site) -> list[Block]:
    """The whole page of data types, as the directive shows it."""
    types = type_rows(site.catalog)
    promoted = promotion(types)
    rows = [tuple(map(phrase, ("ONNX type", "Number", "NumPy name", "Bits", "Group")))]
    each_type = paragraph(pages.TYPE_USERS)
    for each in types:
        rows.append(
            (code(each.name), phrase(str(each.number)), code(each.numpy), phrase(each.bits), phrase(each.group))
        )
        each_type += paragraph(code(each.name), ": ", each.explanation)
        if links := joined(site.link(operator, operator.short_name) for operator in each.operators):
            each_type.append(Details(f"{each.name} ({len(each.operators)})", (Paragraph(phrase(links, ".")),)))
    cells = [["", *promoted], *([name, *row.values()] for name, row in promoted.items())]
    table = Table(tuple(tuple(map(phrase, row)) for row in cells), "promotion")
    return [
        Table(tuple(rows)),
        Section("Promotion", (Paragraph(phrase(pages.PROMOTION)), table)),
        Section("Each type", tuple(each_type)),
    ]
