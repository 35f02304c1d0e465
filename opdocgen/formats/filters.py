"""The data by which the script of the `html` site filters the operators."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from msgspec import Struct

from opdocgen.base.ranges import consecutive, earliest_end
from opdocgen.changes.releases import ReleaseSet
from opdocgen.history import TypeSupport
from opdocgen.history.support import ProviderHistory, running, supported_types
from opdocgen.model import PACKAGES, Schema, datatypes, takes_any_type
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.conditions import Condition, condition_words
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import full_provider, provider_order, short_provider
from opdocgen.model.release import Release
from opdocgen.model.variables import ANY_TYPE, is_untyped

_MOST_OPSETS = 100


DOCUMENTED = 0
"""The number of the release that the pages show. Those of the history follow, oldest first."""


class Fact(NamedTuple):
    """A version that exists or, with a provider, runs for some types of its data."""

    provider: str
    version: int
    first_opset: int
    last_opset: int | None
    types: tuple[str, ...] | None
    """Element types, or None for any."""
    missing: str = ""
    """What keeps some nodes of those types from running."""
    states_opsets: bool = True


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
    alike: dict[tuple[int, int | None, tuple[Condition, ...], bool], list[str]] = {}
    for each in running(found):
        terms = each.first_opset, each.last_opset, each.conditions, "opsets" not in each.unstated
        alike.setdefault(terms, []).append(each.type)
    for (first, last, conditions, states_opsets), types in alike.items():
        elements = None if ANY_TYPE in types and is_untyped(schema) else _elements(set(types) - {ANY_TYPE})
        missing = condition_words(conditions)
        yield Fact(short_provider(provider), schema.version, first, last, elements, missing, states_opsets)


def _documented_facts(operator: Operator, kernel_sets: Sequence[KernelSet]) -> Iterable[Fact]:
    for schema in operator.versions:
        yield Fact("", schema.version, schema.version, schema.until, _allowed(schema))
        for kernel_set in kernel_sets:
            yield from _running_facts(kernel_set.provider, schema, supported_types(kernel_set, schema))


class _ReleaseFacts:
    """Gives the facts of past releases, each with the numbers of the releases in which it holds."""

    def __init__(self, providers: Sequence[ProviderHistory], releases: Sequence[ReleaseSet]) -> None:
        self._providers = [each for each in providers if each.has_history]
        self._numbers = {each.version: number for number, each in enumerate(releases, start=1)}
        self._releases = [(self._numbers[each.version], each.releases[0]) for each in releases]
        self._within = cache(self._find_within)

    def _find_within(self, provider: ProviderHistory, span: range) -> list[int]:
        return [number for version, number in self._numbers.items() if provider.position_beside(version) in span]

    def existing(self, operator: Operator) -> Iterable[tuple[Fact, list[int]]]:
        """The script cuts these off at the newest opset that each release loads."""

        def state(numbered: tuple[int, Release]) -> tuple[dict[int, Schema], int]:
            versions = numbered[1].versions_by_operator.get(operator.key, {})
            end = earliest_end(operator.latest.version, numbered[1].newest_loadable_opset(operator.domain))
            return versions, sum(version <= (end or 0) for version in versions)

        for (versions, loaded), alike in groupby(self._releases, state):
            numbers = [number for number, _ in alike]
            for version, following in list(pairwise([*sorted(versions), 0]))[:loaded]:
                if not versions[version].deprecated:
                    yield (
                        Fact("", version, version, following - 1 if following else None, _allowed(versions[version])),
                        numbers,
                    )

    def running(self, schema: Schema) -> Iterable[tuple[Fact, list[int]]]:
        for provider in self._providers:
            by_span: dict[range, list[TypeSupport]] = {}
            for statement in provider.statements(schema):
                by_span.setdefault(provider.span(statement), []).append(statement.support)
            for span, found in by_span.items():
                if numbers := self._within(provider, span):
                    yield from ((fact, numbers) for fact in _running_facts(provider.provider, schema, found))


def _holding_releases(
    operator: Operator, kernel_sets: Sequence[KernelSet], in_releases: _ReleaseFacts
) -> dict[Fact, list[int]]:
    """Gives each fact about the operator, with the numbers of the releases in which it holds."""
    holding = {fact: [DOCUMENTED] for fact in _documented_facts(operator, kernel_sets)}
    if operator.latest.source in PACKAGES:
        for fact, numbers in chain(in_releases.existing(operator), *map(in_releases.running, operator.versions)):
            holding.setdefault(fact, []).extend(numbers)
    return holding


def filters(
    catalog: Catalog,
    kernel_sets: Sequence[KernelSet],
    providers: Sequence[ProviderHistory],
    release_sets: Sequence[ReleaseSet],
) -> Filters:
    """Works the filters out for the documented release, and for each of the `release_sets` of the history."""
    in_releases = _ReleaseFacts(providers, release_sets)
    # Many facts have the same types, so each names its list by a number.
    type_lists: dict[tuple[str, ...] | None, int] = {None: 0}
    remarks = {"": 0}
    labels: set[str] = set()
    by_operator = {}
    for operator in catalog.operators:
        rows = []
        for fact, numbers in _holding_releases(operator, kernel_sets, in_releases).items():
            type_list = type_lists.setdefault(fact.types, len(type_lists))
            release_ranges = [(run[0], run[-1]) for run in consecutive(numbers)]
            remark = remarks.setdefault(fact.missing, len(remarks))
            opsets = fact.first_opset, fact.last_opset
            rows.append(
                [fact.provider, *opsets, type_list, release_ranges, fact.version, remark, int(fact.states_opsets)]
            )
            labels.add(fact.provider)
        by_operator[operator.qualified_name] = rows

    domains = catalog.opsets
    limits: list[dict[str, int | None]] = [{}]
    for release_set in release_sets:
        limits.append({name: release_set.releases[0].newest_loadable_opset(name) for name in domains})
    releases = [release_set.version for release_set in release_sets]
    known = {name for names in type_lists for name in names or ()}
    return Filters(
        types=[name for name in datatypes.ELEMENT_TYPES if name in known],
        providers=sorted(labels - {""}, key=lambda label: provider_order(full_provider(label))),
        releases=releases,
        newest_opsets=domains,
        data={
            "operators": by_operator,
            "types": list(type_lists),
            "remarks": list(remarks),
            "untyped": [each.title for each in providers if not each.states_types],
            "releases": ["", *releases],
            "limits": limits,
        },
    )
