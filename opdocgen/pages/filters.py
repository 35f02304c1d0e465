"""What the filters of the HTML site's operator lists go by."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from opdocgen.base.ranges import consecutive
from opdocgen.changes.releases import ReleaseSet
from opdocgen.history import TypeSupport
from opdocgen.history.providers import ProviderHistory
from opdocgen.history.support import running, supported_types
from opdocgen.model import datatypes
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import full_provider, provider_order, short_provider
from opdocgen.model.schema import ANY_TYPE, PACKAGES, Schema, takes_any_type

_MOST_OPSETS = 100
DOCUMENTED = 0
"""The number of the release that the pages show. Those of the history follow, oldest first."""


class Fact(NamedTuple):
    """A version that exists or, with a provider, runs for some types of its main variable."""

    provider: str
    version: int
    first_opset: int
    last_opset: int | None
    types: tuple[str, ...] | None
    """Element types, or None for any."""


class Filters(Struct, frozen=True):
    """The choices that the filters offer, and the data by which the script applies them."""

    types: list[str]
    providers: list[str]
    releases: list[str]
    """Oldest first."""
    newest_opsets: dict[str, int]
    data: dict[str, object]
    """For the script. Each operator has a list of facts, and each fact the ranges of the releases in which it holds."""

    def opsets(self, domain: str) -> range:
        """Gives the choices for a domain, or for all, newest first."""
        newest = self.newest_opsets[domain] if domain else max(self.newest_opsets.values(), default=0)
        return range(newest, max(newest - _MOST_OPSETS, 0), -1)


def _elements(types: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(datatypes.element_of, types))))


def _allowed(schema: Schema) -> tuple[str, ...] | None:
    return None if takes_any_type(schema) else _elements(schema.types)


def _running_facts(provider: str, schema: Schema, found: Iterable[TypeSupport]) -> Iterable[Fact]:
    by_opsets: dict[tuple[int, int | None], list[str]] = {}
    for support in running(found):
        by_opsets.setdefault((support.first_opset, support.last_opset), []).append(support.type)
    for opsets, types in by_opsets.items():
        yield Fact(short_provider(provider), schema.version, *opsets, None if ANY_TYPE in types else _elements(types))


def _documented_facts(operator: Operator, kernel_sets: Sequence[KernelSet]) -> Iterable[Fact]:
    for schema in operator.versions:
        yield Fact("", schema.version, schema.version, schema.until, _allowed(schema))
        for kernel_set in kernel_sets:
            yield from _running_facts(kernel_set.provider, schema, supported_types(kernel_set, schema))


class _ReleaseFacts:
    """Gives the facts of past releases, each with the number of a release in which it holds."""

    def __init__(self, columns: Sequence[ProviderHistory], points: Sequence[ReleaseSet]) -> None:
        self._columns = [column for column in columns if column.has_history]
        self._points = points
        self._numbers = {point.version: number for number, point in enumerate(points, start=1)}
        self._types: dict[int, tuple[str, ...] | None] = {}
        self._within = cache(self._find_within)

    def _find_within(self, column: ProviderHistory, span: range) -> list[int]:
        return [number for version, number in self._numbers.items() if column.position_beside(version) in span]

    def _of_schema(self, schema: Schema) -> tuple[str, ...] | None:
        # Most releases share their schemas as objects, so each is read once.
        if id(schema) not in self._types:
            self._types[id(schema)] = _allowed(schema)
        return self._types[id(schema)]

    def existing(self, operator: Operator) -> Iterable[tuple[Fact, int]]:
        """The script cuts these off at the newest opset that each release loads."""
        for point in self._points:
            release = point.releases[0]
            versions = release.versions_by_operator.get(operator.key, {})
            numbers = sorted(versions)
            for position, number in enumerate(numbers):
                if number > min(operator.latest.version, release.newest_loadable_opset(operator.domain) or number):
                    break
                last = numbers[position + 1] - 1 if position + 1 < len(numbers) else None
                if not versions[number].deprecated:
                    yield (
                        Fact("", number, number, last, self._of_schema(versions[number])),
                        self._numbers[point.version],
                    )

    def running(self, schema: Schema) -> Iterable[tuple[Fact, int]]:
        for column in self._columns:
            by_span: dict[range, list[TypeSupport]] = {}
            for statement in column.statements(schema):
                by_span.setdefault(column.span(statement), []).append(statement.support)
            for span, found in by_span.items():
                for fact in _running_facts(column.provider, schema, found):
                    yield from ((fact, number) for number in self._within(column, span))


def _holding_releases(
    operator: Operator, kernel_sets: Sequence[KernelSet], in_releases: _ReleaseFacts
) -> dict[Fact, list[int]]:
    """Gives each fact about the operator, with the numbers of the releases in which it holds."""
    holding = {fact: [DOCUMENTED] for fact in _documented_facts(operator, kernel_sets)}
    if operator.latest.source in PACKAGES:
        for fact, number in chain(in_releases.existing(operator), *map(in_releases.running, operator.versions)):
            holding.setdefault(fact, []).append(number)
    return holding


def filters(
    catalog: Catalog, kernel_sets: Sequence[KernelSet], columns: Sequence[ProviderHistory], points: Sequence[ReleaseSet]
) -> Filters:
    """Works the filters out for the documented release, and for each of the `points` of the history."""
    in_releases = _ReleaseFacts(columns, points)
    # Many facts have the same types, so each names its list by a number.
    type_lists: dict[tuple[str, ...] | None, int] = {None: 0}
    providers: set[str] = set()
    by_operator = {}
    for operator in catalog.operators:
        rows = []
        for fact, numbers in _holding_releases(operator, kernel_sets, in_releases).items():
            type_list = type_lists.setdefault(fact.types, len(type_lists))
            release_ranges = [(run[0], run[-1]) for run in consecutive(numbers)]
            rows.append([fact.provider, fact.first_opset, fact.last_opset, type_list, release_ranges, fact.version])
            providers.add(fact.provider)
        by_operator[operator.qualified_name] = rows

    domains = catalog.opsets
    limits: list[dict[str, int | None]] = [{}]
    for point in points:
        limits.append({name: point.releases[0].newest_loadable_opset(name) for name in domains})
    releases = [point.version for point in points]
    known = {name for names in type_lists for name in names or ()}
    return Filters(
        types=[name for name in datatypes.ELEMENT_TYPES if name in known],
        providers=sorted(providers - {""}, key=lambda label: provider_order(full_provider(label))),
        releases=releases,
        newest_opsets=domains,
        data={
            "operators": by_operator,
            "types": list(type_lists),
            "releases": ["", *releases],
            "limits": limits,
            "spellings": {other: name for name in datatypes.ELEMENT_TYPES for other in datatypes.spellings_of(name)},
        },
    )
