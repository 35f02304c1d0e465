"""Builds the catalog's view over releases."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from opdocgen.catalog.catalog import Catalog, Operator
from opdocgen.catalog.release import Example, Kernel, Release, kernel_order
from opdocgen.catalog.schema import PACKAGES, OperatorKey, Schema, operator_order
from opdocgen.catalog.typed_kernels import resolved


def sorted_schemas(schemas: Iterable[Schema]) -> tuple[Schema, ...]:
    return tuple(sorted(schemas, key=lambda schema: (operator_order(schema.key), schema.version)))


def _as_one_release(first: Release, second: Release) -> Release | None:
    """Joins two readings of one release, such as those of its CPU and GPU wheels, unless they disagree."""
    if first == second:
        return first
    same_release = bool(first.version) and first.label == second.label
    if not same_release or first.scope != second.scope:
        return None
    schemas = list(first.schemas)
    for schema in second.schemas:
        known = first.versions_by_operator.get(schema.key, {}).get(schema.version)
        if known is None:
            schemas.append(schema)
        elif replace(known, until=schema.until) != schema:
            return None
    return replace(
        first,
        schemas=sorted_schemas(schemas),
        builds=first.builds + tuple(build for build in second.builds if build not in first.builds),
        examples=tuple(dict.fromkeys(first.examples + second.examples)),
        opsets=second.opsets | first.opsets,
        limits=first.limits if first.limits.ir_version else second.limits,
    )


def _distinct(releases: Iterable[Release]) -> list[Release]:
    distinct: list[Release] = []
    for release in releases:
        for position, known in enumerate(distinct):
            if joined := _as_one_release(known, release):
                distinct[position] = joined
                break
        else:
            distinct.append(release)
    return distinct


def with_ends(releases: Sequence[Release]) -> list[Release]:
    """Ends each version where the next begins in any release, or earlier if its source knew of another."""
    numbers: dict[OperatorKey, set[int]] = {}
    ends: dict[tuple[OperatorKey, int], int] = {}
    for release in releases:
        for schema in release.schemas:
            numbers.setdefault(schema.key, set()).add(schema.version)
            if schema.until is not None:
                ends.setdefault((schema.key, schema.version), schema.until)
    for key, versions in numbers.items():
        for version, following in pairwise(sorted(versions)):
            ends[key, version] = min(following - 1, ends.get((key, version), following))

    ended = []
    for release in releases:
        schemas = []
        for schema in release.schemas:
            until = ends.get((schema.key, schema.version))
            schemas.append(schema if schema.until == until else replace(schema, until=until))
        ended.append(replace(release, schemas=tuple(schemas)))
    return ended


def merged_versions(releases: Iterable[Release], key: OperatorKey) -> tuple[Schema, ...]:
    """Gives each version of an operator, oldest first, from the first release that has it."""
    by_number: dict[int, Schema] = {}
    for release in releases:
        by_number = release.versions_by_operator.get(key, {}) | by_number
    return tuple(by_number[number] for number in sorted(by_number))


def operator_keys(releases: Iterable[Release]) -> list[OperatorKey]:
    keys: set[OperatorKey] = set()
    for release in releases:
        keys.update(release.versions_by_operator)
    return sorted(keys, key=operator_order)


def kernels_of(releases: Iterable[Release], key: OperatorKey) -> tuple[Kernel, ...]:
    lists = [found for each in releases for build in each.builds if (found := build.kernels_by_operator.get(key))]
    if len(lists) == 1:
        return tuple(lists[0])  # a build has them in order already
    return tuple(sorted({kernel for listed in lists for kernel in listed}, key=kernel_order))


def _with_resolved_kernels(release: Release, releases: Sequence[Release]) -> Release:
    """A package registers each kernel for its own schemas. A user's table may be about any source's."""
    if release.package in PACKAGES:
        return release
    builds = []
    for build in release.builds:
        rows = build.kernels_by_operator.items()
        kernels = {each for key, own in rows for each in resolved(own, merged_versions([release, *releases], key))}
        builds.append(
            build if kernels == set(build.kernels) else replace(build, kernels=tuple(sorted(kernels, key=kernel_order)))
        )
    return replace(release, builds=tuple(builds))


def merge(releases: Iterable[Release]) -> Catalog:
    """Builds the catalog. The first source of a version or an example wins there, and every release keeps its own."""
    ended = with_ends(_distinct(releases))
    releases = [_with_resolved_kernels(each, ended) for each in ended]
    examples: dict[OperatorKey, dict[str, Example]] = {}
    for release in releases:
        for example in release.examples:
            examples.setdefault(example.key, {}).setdefault(example.name, example)
    operators = []
    for key in operator_keys(releases):
        by_name = examples.get(key, {})
        own_examples = tuple(by_name[name] for name in sorted(by_name))
        operators.append(Operator(*key, merged_versions(releases, key), own_examples, kernels_of(releases, key)))
    return Catalog(tuple(operators), tuple(releases))


def with_releases(catalog: Catalog) -> Catalog:
    """Makes the releases agree with the operators, which a program may have built or replaced itself."""
    if merge(catalog.releases).operators == catalog.operators:
        return catalog
    releases = {release.package: release for release in reversed(catalog.releases)}
    schemas: dict[str, list[Schema]] = {release.package: [] for release in catalog.releases}
    for schema in catalog.schemas:
        schemas.setdefault(schema.source, []).append(schema)
    rebuilt = []
    for package, own in schemas.items():
        release = releases.get(package, Release(package))
        for schema in catalog.schemas:
            # The release's kernels refer to its own copy of a schema, so that stays where the catalog shows another.
            hidden = release.versions_by_operator.get(schema.key, {}).get(schema.version)
            if hidden and schema.source != package:
                own.append(hidden)
        rebuilt.append(replace(release, schemas=sorted_schemas(own)))
    return Catalog(catalog.operators, tuple(rebuilt))
