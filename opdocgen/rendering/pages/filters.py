"""What the filters of the HTML site's operator lists go by."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from opdocgen.analysis.changes.timeline import Point
from opdocgen.base.ranges import runs
from opdocgen.catalog import datatypes
from opdocgen.catalog.catalog import Catalog, Operator
from opdocgen.catalog.coverage import KernelSet, short_provider
from opdocgen.catalog.schema import PACKAGES, Schema, takes_any_type

_MOST_OPSETS = 100
DOCUMENTED = 0
"""The number of the release that the pages show. Those of the history follow, oldest first."""


class Fact(NamedTuple):
    """A version that exists or, with a provider, has a kernel."""

    provider: str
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


def _documented_facts(operator: Operator, kernel_sets: Sequence[KernelSet]) -> Iterable[Fact]:
    for schema in operator.versions:
        yield Fact("", schema.version, schema.until, _allowed(schema))
        for kernel_set in kernel_sets:
            for found in kernel_set.coverage(schema):
                types = _elements(found.all_types)
                yield Fact(short_provider(found.provider), found.first_opset, found.last_opset, types)


class _ReleaseFacts:
    """Gives the facts of past releases. Most share their schemas and kernels as objects, so each is read once."""

    def __init__(self) -> None:
        self._types: dict[object, tuple[str, ...] | None] = {}

    def _of_schema(self, schema: Schema) -> tuple[str, ...] | None:
        if id(schema) not in self._types:
            self._types[id(schema)] = _allowed(schema)
        return self._types[id(schema)]

    def _of_kernels(self, schema: Schema, kernel_set: KernelSet) -> tuple[str, ...] | None:
        key = id(schema), *map(id, kernel_set.kernels(schema.key))
        if key not in self._types:
            self._types[key] = _elements(type_ for found in kernel_set.coverage(schema) for type_ in found.all_types)
        return self._types[key]

    def of(self, operator: Operator, point: Point) -> Iterable[Fact]:
        """Gives the facts of one release. The script cuts them off at the newest opset that it loads."""
        release = point.side.releases[0]
        versions = release.versions_by_operator.get(operator.key, {})
        numbers = sorted(versions)
        for position, number in enumerate(numbers):
            if number > min(operator.latest.version, release.newest_loadable_opset(operator.domain) or number):
                break
            last = numbers[position + 1] - 1 if position + 1 < len(numbers) else None
            if not versions[number].deprecated:
                yield Fact("", number, last, self._of_schema(versions[number]))
            for provider, kernel_sets in point.side.kernel_sets.items():
                own = kernel_sets[0].own_copy(versions[number])
                if own and kernel_sets[0].has_kernel(own):
                    yield Fact(short_provider(provider), number, last, self._of_kernels(own, kernel_sets[0]))


def _holding_releases(
    operator: Operator, kernel_sets: Sequence[KernelSet], points: Sequence[Point], in_releases: _ReleaseFacts
) -> dict[Fact, list[int]]:
    """Gives each fact about the operator, with the numbers of the releases in which it holds."""
    holding = {fact: [DOCUMENTED] for fact in _documented_facts(operator, kernel_sets)}
    if operator.latest.source in PACKAGES:
        for number, point in enumerate(points, start=1):
            for fact in in_releases.of(operator, point):
                holding.setdefault(fact, []).append(number)
    return holding


def filters(catalog: Catalog, kernel_sets: Sequence[KernelSet], points: Sequence[Point]) -> Filters:
    """Works the filters out for the documented release, and for each of the `points` of the history."""
    in_releases = _ReleaseFacts()
    # Many facts have the same types, so each names its list by a number.
    type_lists: dict[tuple[str, ...] | None, int] = {None: 0}
    providers: set[str] = set()
    by_operator = {}
    for operator in catalog.operators:
        rows = []
        for fact, numbers in _holding_releases(operator, kernel_sets, points, in_releases).items():
            type_list = type_lists.setdefault(fact.types, len(type_lists))
            release_ranges = [(run[0], run[-1]) for run in runs(numbers)]
            rows.append([fact.provider, fact.first_opset, fact.last_opset, type_list, release_ranges])
            providers.add(fact.provider)
        by_operator[operator.qualified_name] = rows

    domains = catalog.opsets
    limits: list[dict[str, int | None]] = [{}]
    for point in points:
        limits.append({name: point.side.releases[0].newest_loadable_opset(name) for name in domains})
    releases = [point.version for point in points]
    known = {name for names in type_lists for name in names or ()}
    return Filters(
        types=[name for name in datatypes.ELEMENT_TYPES if name in known],
        providers=sorted(providers - {""}),
        releases=releases,
        newest_opsets=domains,
        data={"operators": by_operator, "types": list(type_lists), "releases": ["", *releases], "limits": limits},
    )
