"""Builds a catalog of releases, and narrows the two together."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from opdocgen.base.ranges import earliest_end
from opdocgen.model import PACKAGES, OperatorKey, Schema, operator_order, qualified_name
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import Combination, is_refusal, served_versions
from opdocgen.model.release import MAIN_VARIABLE, Build, Example, Kernel, Release, Scope, kernel_order

_Opsets = tuple[int, int | None]
"""The first and the last, or None for no end."""


def _opsets(kernel: Kernel, versions: Sequence[Schema]) -> _Opsets:
    served = [] if kernel.opsets else served_versions(kernel, versions)
    return (served[0].version, served[-1].until) if served else (kernel.first, kernel.last)


def _at(kernel: Kernel, first: int, last: int | None) -> Kernel:
    return replace(kernel, first=first, last=last, opsets=f"{first}+" if last is None else f"{first}-{last}")


def _holds(outer: _Opsets, inner: _Opsets) -> bool:
    return outer[0] <= inner[0] and earliest_end(outer[1], inner[1]) == inner[1]


def _without_opsets(kernel: Kernel, refused: _Opsets, versions: Sequence[Schema]) -> Iterator[Kernel]:
    """The narrower row is the exception, so a kernel inside a wider range that is not supported stays whole."""
    (first, last), (start, end) = _opsets(kernel, versions), refused
    is_apart = (last is not None and last < start) or (end is not None and end < first)
    if is_apart or ((first, last) != refused and _holds(refused, (first, last))):
        yield kernel
        return
    if first < start:
        yield _at(kernel, first, start - 1)
    if end is not None and (last is None or end < last):
        yield _at(kernel, end + 1, last)


def _names(schema: Schema) -> set[str]:
    return {MAIN_VARIABLE, *(each.name for each in schema.type_constraints), *(each.name for each in schema.parameters)}


def _counterpart(name: str, meant: Schema, other: Schema) -> str | None:
    """Follows a variable through its first parameter, which the other version has by name or else by position."""
    for own, theirs in ((meant.inputs, other.inputs), (meant.outputs, other.outputs)):
        for position, parameter in enumerate(own):
            if name in (parameter.type, parameter.name):
                same = [each for each in theirs if each.name == parameter.name] or theirs[position : position + 1]
                if same:
                    is_by_variable = name == parameter.type and other.constraint(same[0].type)
                    return same[0].type if is_by_variable else same[0].name
    return name if name in _names(other) else None


def _types_in(schema: Schema, kernel: Kernel, candidates: Sequence[Schema]) -> Combination:
    """The user means the names of the first version that has them all or, if none does, of the first that has each."""
    whole = [each for each in candidates if kernel.types.keys() <= _names(each)]
    types: Combination = {}
    for name in sorted(kernel.types, key=lambda name: name not in _names(schema)):
        meant = next((each for each in whole or [schema, *candidates] if name in _names(each)), schema)
        if counterpart := _counterpart(name, meant, schema) if name in _names(meant) else name:
            types.setdefault(counterpart, kernel.types[name])
    return dict(sorted(types.items()))


def _with_own_variables(kernel: Kernel, versions: Sequence[Schema]) -> Iterator[Kernel]:
    served = served_versions(kernel, versions) if kernel.types.keys() - {MAIN_VARIABLE} else []
    first, last = _opsets(kernel, versions)
    pieces = [
        (types, list(group))
        for types, group in groupby(served, lambda schema: _types_in(schema, kernel, [*served, *versions]))
    ]
    if all(types == kernel.types for types, _ in pieces):
        yield kernel
        return
    for types, group in pieces:
        yield _at(replace(kernel, types=types), max(first, group[0].version), earliest_end(last, group[-1].until))


def resolved(kernels: Sequence[Kernel], versions: Sequence[Schema]) -> list[Kernel]:
    """Takes the rows of one operator. No kernel then serves a refused opset, or names another version's variable."""
    refusals = list(filter(is_refusal, kernels))
    serving = [each for each in kernels if not is_refusal(each)]
    if len(versions) == 1 and versions[0].source not in PACKAGES:  # there is no other version that could be meant
        serving = [replace(each, unstated=tuple(u for u in each.unstated if u != "opsets")) for each in serving]
    for refusal in refusals:
        refused = _opsets(refusal, versions)
        serving = [
            piece
            for each in serving
            for piece in (_without_opsets(each, refused, versions) if each.provider == refusal.provider else [each])
        ]
    return refusals + [piece for each in serving for piece in _with_own_variables(each, versions)]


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


def narrowed_release(release: Release, keys: Collection[OperatorKey], wanted: Scope) -> Release:
    """Keeps what the release says about these operators, and records in its scope what it no longer says."""
    scope = release.scope.within(wanted)
    in_opsets = [schema for schema in release.schemas if scope.covers_version(schema.domain, schema.version)]
    mentioned = {schema.key for schema in in_opsets}
    builds = []
    for build in release.builds:
        builds.append(replace(build, kernels=tuple(kernel for kernel in build.kernels if kernel.key in keys)))
        if not release.opsets:  # a typed file can have kernels for another source's operators
            mentioned.update(build.kernels_by_operator)
    left_out = tuple(qualified_name(*key) for key in mentioned if key not in keys and scope.covers(key))
    is_public = release.package in PACKAGES  # the name of a user's own domain may be a secret
    return replace(
        release,
        schemas=tuple(schema for schema in in_opsets if schema.key in keys),
        builds=tuple(builds),
        examples=tuple(example for example in release.examples if example.key in keys),
        opsets={name: last for name, last in release.opsets.items() if is_public or wanted.covers_domain(name)},
        scope=scope.within(Scope(left_out=left_out)),
    )


def narrowed(catalog: Catalog, operators: Sequence[Operator], wanted: Scope | None = None) -> Catalog:
    """Gives a catalog of these operators, with only the releases that say something about them."""
    keys = {operator.key for operator in operators}
    releases = [narrowed_release(release, keys, wanted or Scope()) for release in catalog.releases]
    # A build with no kernel left is kept if the operators are onnx's, or if another build has a kernel for one.
    has_onnx_schema = any(schema.source == "onnx" for operator in operators for schema in operator.versions)
    wants_kernels = has_onnx_schema or any(build.kernels for release in releases for build in release.builds)
    kept = []
    for release in releases:
        if release.schemas or release.examples or (release.builds and wants_kernels):
            kept.append(release)
    return Catalog(tuple(operators), tuple(kept))


def with_providers(build: Build, providers: Collection[str]) -> Build:
    return replace(
        build,
        providers=tuple(name for name in build.providers if name in providers),
        kernels=tuple(kernel for kernel in build.kernels if kernel.provider in providers),
        runtimes=tuple(name for name in build.runtimes if name in providers),
    )


def only_providers(catalog: Catalog, providers: Collection[str]) -> Catalog:
    """Forgets the kernels of every other provider."""
    releases = []
    for release in catalog.releases:
        builds = (with_providers(build, providers) for build in release.builds)
        scope = release.scope.within(Scope(providers=tuple(sorted(providers))))
        kept = replace(release, builds=tuple(build for build in builds if build.providers), scope=scope)
        if kept.schemas or kept.examples or kept.builds or not release.builds:
            releases.append(kept)
    operators = (replace(each, kernels=kernels_of(releases, each.key)) for each in catalog.operators)
    return Catalog(tuple(operators), tuple(releases))
