"""Which kernels serve a version of an operator: in which build, at which opsets, and for exactly which types."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from opdocgen.base.ranges import earliest_end, latest_end
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.combinations import Combination, compact
from opdocgen.catalog.providers import PROVIDERS, Provider, provider_order
from opdocgen.catalog.release import MAIN_VARIABLE, Build, Kernel, Release
from opdocgen.catalog.schema import PACKAGES, OperatorKey, Schema
from opdocgen.catalog.support import main_variable


class Coverage(Struct, frozen=True):
    """What the kernels of one provider in one build do for one version of an operator."""

    provider: str
    """The provider's full name."""
    build: str
    """The label of the build."""
    schema: Schema
    """The version as the build's own release has it. The variables below are those of this schema."""
    first_opset: int
    """The first opset at which the kernels are used."""
    last_opset: int | None
    """The last such opset, or None if no end is known."""
    combinations: tuple[Combination, ...]
    """The mixes of types that have a kernel. Where the provider's makers state no types, there is one empty mix."""
    missing: Combination
    """The allowed types that no kernel takes."""
    partial: bool = False
    """Whether the kernels refuse some valid nodes of these types."""
    note: str = ""

    def types(self, variable: str) -> set[str]:
        return {type_ for combination in self.combinations for type_ in combination.get(variable, ())}


def serves(kernel: Kernel, schema: Schema) -> bool:
    """Applies onnxruntime's rule: an open range serves only the version that it starts at."""
    if kernel.opsets:  # a vendor's range, which may start and end inside a version
        starts_in_time = schema.until is None or kernel.first <= schema.until
        return starts_in_time and (kernel.last is None or schema.version <= kernel.last)
    if kernel.last is None:
        return kernel.first == schema.version
    return kernel.first <= schema.version <= kernel.last


def is_refusal(kernel: Kernel) -> bool:
    """Tells the row of a vendor's table which says that an operator is not supported."""
    return kernel.types.get(MAIN_VARIABLE) == ()


def kernel_types(kernel: Kernel, schema: Schema) -> Combination:
    """Gives the kernel's types by the names that this version's variables have."""
    if MAIN_VARIABLE not in kernel.types:
        return kernel.types
    return {main_variable(schema) if name == MAIN_VARIABLE else name: types for name, types in kernel.types.items()}


def served_versions(kernel: Kernel, versions: Sequence[Schema]) -> list[Schema]:
    """Picks the versions that a kernel serves from a sorted list, without looking at those far from its range."""
    start = bisect_left(versions, kernel.first, key=lambda schema: schema.version)
    if kernel.last is None and kernel.opsets:
        end = len(versions)
    else:
        end = bisect_right(versions, kernel.last or kernel.first, key=lambda schema: schema.version)
    return [schema for schema in versions[max(start - 1, 0) : end] if serves(kernel, schema)]


def variables(schema: Schema) -> Combination:
    """Gives the types allowed for each type variable. A parameter of a fixed type counts as one, by its own name."""
    used = {parameter.type for parameter in schema.parameters}
    allowed = {each.name: each.types for each in schema.type_constraints if each.name in used}
    for parameter in schema.parameters:
        if parameter.type and not schema.constraint(parameter.type):
            allowed.setdefault(parameter.name, (parameter.type,))
    return allowed


def _combination(kernel: Kernel, schema: Schema, allowed: Combination) -> Combination | None:
    """Gives what the kernel takes of what the schema allows, or None if that leaves no valid node."""
    combination = dict(allowed)
    for variable, types in kernel_types(kernel, schema).items():
        if variable not in allowed:  # a kernel may name a parameter instead of its variable
            variable = next((each.type for each in schema.parameters if each.name == variable), variable)
        combination[variable] = tuple(type_ for type_ in combination.get(variable, types) if type_ in types)
    # Only a variable whose parameters are all optional may be left without a type.
    needed = {name for each in schema.parameters if each.fewest for name in (each.type, each.name)}
    if any(variable in needed and not types for variable, types in combination.items()):
        return None
    return combination


def _missing(allowed: Combination, rows: Iterable[Combination]) -> Combination:
    missing = dict(allowed)
    for row in rows:
        for variable, types in missing.items():
            missing[variable] = tuple(type_ for type_ in types if type_ not in row[variable])
    return {variable: types for variable, types in missing.items() if types}


class Terms(NamedTuple):
    """At which opsets a kernel is used, and with what restriction."""

    first_opset: int
    last_opset: int | None
    partial: bool
    note: str


def _terms(kernel: Kernel, schema: Schema, end: int | None) -> Terms:
    """Gives the terms of a kernel. `end` is the last opset at which the version is in effect and loads, if known."""
    if kernel.opsets:
        return Terms(max(kernel.first, schema.version), earliest_end(kernel.last, end), kernel.partial, kernel.note)
    # Where the version has no known end, a closed range says how far the kernel was promised.
    return Terms(schema.version, kernel.last if end is None else end, kernel.partial, kernel.note)


@dataclass(frozen=True, eq=False)
class KernelSet:
    """The kernels of one provider in one build. Every claim about a kernel is made by one of these."""

    release: Release
    build: Build
    provider: str
    _by_version: dict[OperatorKey, dict[int, list[Kernel]]] = field(default_factory=dict, init=False, repr=False)

    def _serving(self, schema: Schema) -> list[Kernel]:
        """Gives the kernels that serve a version. They are sorted by version once, so that many versions stay cheap."""
        own_versions = self.release.versions_by_operator.get(schema.key, {})
        if schema.version not in own_versions:
            return [kernel for kernel in self.kernels(schema.key) if serves(kernel, schema)]
        if schema.key not in self._by_version:
            by_version = self._by_version[schema.key] = {}
            versions = list(own_versions.values())
            for kernel in self.kernels(schema.key):
                for served in served_versions(kernel, versions):
                    by_version.setdefault(served.version, []).append(kernel)
        return [kernel for kernel in self._by_version[schema.key].get(schema.version, ()) if serves(kernel, schema)]

    def rows(self, key: OperatorKey) -> list[Kernel]:
        """Gives all that the build says of an operator, which may be that it is not supported."""
        return [each for each in self.build.kernels_by_operator.get(key, ()) if each.provider == self.provider]

    def kernels(self, key: OperatorKey) -> list[Kernel]:
        return [each for each in self.rows(key) if not is_refusal(each)]

    def refusal_notes(self, schema: Schema) -> list[str]:
        """Gives a vendor's reasons for not supporting a version."""
        refusals = [each for each in self.rows(schema.key) if is_refusal(each) and serves(each, schema)]
        return list(dict.fromkeys(" ".join(each.note.split()) for each in refusals if each.note))

    @property
    def known_provider(self) -> Provider | None:
        """The provider as the built-in history declares it. A vendor's table may use the same name for its own."""
        return PROVIDERS.get(self.provider) if self.release.package == "onnxruntime" else None

    @property
    def states_types(self) -> bool:
        return self.known_provider is None or self.known_provider.states_types

    @property
    def caveat(self) -> str:
        provider = self.known_provider
        return provider.caveat if provider and self.build.distribution == provider.package else ""

    @property
    def version(self) -> str:
        """The version of the provider's own package, which for a plugin is not that of the release."""
        provider = self.known_provider
        has_own_package = provider and not provider.has_schemas and self.build.distribution == provider.package
        return self.build.version if has_own_package else self.release.version

    def knows(self, schema: Schema) -> bool:
        """Tells whether a kernel for this version would have been saved. If not, its absence means nothing."""
        scope = self.release.scope
        return scope.covers(schema.key) and scope.covers_version(schema.domain, schema.version)

    def loads(self, domain: str, opset: int) -> bool:
        newest = self.release.newest_loadable_opset(domain)
        return newest is None or opset <= newest

    def coverage(self, schema: Schema) -> list[Coverage]:
        """Gives one item for each range of opsets in which this version has kernels."""
        kernels, own = self._serving(schema), self.own_copy(schema)
        if not (kernels and own and self.loads(schema.domain, schema.version)):
            return []
        allowed = variables(own) if self.states_types else {}
        end = earliest_end(schema.until, self.release.newest_loadable_opset(schema.domain))
        rows_by_terms: dict[Terms, list[Combination]] = {}
        for kernel in kernels:
            if (row := _combination(kernel, own, allowed)) is not None:
                rows_by_terms.setdefault(_terms(kernel, schema, end), []).append(row)
        missing = _missing(allowed, chain(*rows_by_terms.values()))
        return [
            Coverage(self.provider, self.build.label, own, first, last, compact(rows), missing, partial, note)
            for (first, last, partial, note), rows in rows_by_terms.items()
        ]

    def newest_coverage(self, operator: Operator, schema: Schema) -> list[Coverage]:
        """Gives the coverage of this version or, if it has none, that of the last earlier version that has some."""
        for candidate in reversed(operator.versions if self.kernels(operator.key) else ()):
            if candidate.version <= schema.version and (found := self.coverage(candidate)):
                return found
        return []

    def own_copy(self, schema: Schema) -> Schema | None:
        """Gives this version as the build's own release has it, or None if that lacks it.

        Another release may have more type variables, for which a kernel of this one would seem to take any type.
        """
        own = self.release.versions_by_operator.get(schema.key, {}).get(schema.version)
        if own is None and self.release.package not in PACKAGES:
            return schema  # a typed file can list kernels for another source's operators
        return own


def kernel_sets(releases: Iterable[Release]) -> list[KernelSet]:
    """Gives a set for each provider of each build, sorted by provider and then in the order of the sources."""
    found = []
    for release in releases:
        for build in release.builds:
            found += [KernelSet(release, build, provider) for provider in build.providers]
    return sorted(found, key=lambda each: provider_order(each.provider))


def last_opset(found: Iterable[Coverage]) -> int | None:
    """Gives the last opset at which any of these has a kernel, or None if one has no end."""
    return latest_end(*(each.last_opset for each in found))
