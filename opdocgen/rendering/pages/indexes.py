"""The lists that lead to the operators' pages: of domains, of operators, and of the sources that were read."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from opdocgen.base.words import all_of
from opdocgen.model.catalog import Operator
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
