"""Which kernels serve a version of an operator: in which build, at which opsets, and for exactly which types."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, filterfalse
from typing import NamedTuple

from msgspec import Struct

from opdocgen.base import OpdocgenError, limits
from opdocgen.base.ranges import earliest_end, latest_end
from opdocgen.model import PACKAGES, OperatorKey, Schema, datatypes
from opdocgen.model.catalog import Operator
from opdocgen.model.providers import PROVIDERS, Provider, provider_order
from opdocgen.model.release import MAIN_VARIABLE, Build, Kernel, Release
from opdocgen.model.variables import main_variable

_MOST_PIECES = 50
_STEPS_PER_CUT = 50  # cutting a row takes as long as so many operations on bit masks

Combination = dict[str, tuple[str, ...]]
"""Any one of the listed types for each type variable."""


def _joined_on(variable: str, rows: Iterable[Combination]) -> list[Combination]:
    """Joins the rows that are the same in every other variable."""
    joined: dict[object, Combination] = {}
    for row in rows:
        rest = frozenset((name, None if name == variable else types) for name, types in row.items())
        if rest in joined and variable in row:
            row = {**row, variable: datatypes.ordered(joined[rest][variable] + row[variable])}
        joined[rest] = row
    return list(joined.values())


def compact(combinations: Iterable[Combination]) -> tuple[Combination, ...]:
    """Gives fewer rows for the same mixes of types.

    Rows are joined only if they differ in one variable, so that no mix is invented.
    """
    rows = list(combinations)
    count_before = None
    while len(rows) > 1 and len(rows) != count_before:
        count_before = len(rows)
        for variable in dict.fromkeys(name for row in rows for name in row):
            rows = _joined_on(variable, rows)
    return tuple(rows)


def _without(row: Combination, removed: Combination) -> Iterator[Combination]:
    """Cuts `removed` out of `row`, which leaves at most one piece for each variable."""
    shared = {name: tuple(type_ for type_ in types if type_ in removed[name]) for name, types in row.items()}
    if any(types and not shared[name] for name, types in row.items()):
        yield row
        return
    for name, types in row.items():
        if outside := tuple(type_ for type_ in types if type_ not in shared[name]):
            yield {**row, name: outside}
        row = {**row, name: shared[name]}


class Remainder(Struct, frozen=True):
    """What is left of some combinations once others are taken away."""

    exact: tuple[Combination, ...]
    """Every mix in these is left."""
    partly: tuple[Combination, ...]
    """Some mixes in each of these are left. Listing exactly which would take too many lines."""


class _Subtraction:
    """Takes the same combinations away from one row after another, within the limit on steps."""

    def __init__(self, removed: Iterable[Combination]) -> None:
        self._removed = list(removed)
        self._steps = 0

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.KERNEL_COMPARISON_STEPS:
            raise OpdocgenError("the kernels overlap in too many ways to be compared; list each mix of types once")

    def pieces(self, row: Combination) -> list[Combination] | None:
        """Gives what is left of a row, or None if it falls into too many pieces."""
        if row in self._removed:
            return []
        pieces = [row]
        for other in self._removed:
            self._count(len(pieces) * _STEPS_PER_CUT)
            pieces = [piece for each in pieces for piece in _without(each, other)]
            if len(pieces) > _MOST_PIECES:
                return None
        return pieces

    def leaves_any(self, row: Combination) -> bool:
        """Chooses a type for one variable after another, and follows which removed rows still fit the choice."""
        # Choices that leave the same rows are alike from there on, so only the sets of rows are kept, as bit masks.
        fitting = {(1 << len(self._removed)) - 1}
        for variable, types in row.items():
            if not types:
                continue
            masks = set()
            for type_ in types:
                masks.add(sum(1 << i for i, other in enumerate(self._removed) if type_ in other[variable]))
            self._count(len(fitting) * len(masks) + len(types) * len(self._removed))
            fitting = {before & mask for before in fitting for mask in masks}
            if 0 in fitting:
                return True
        return False


def subtract(rows: Iterable[Combination], removed: Iterable[Combination]) -> Remainder:
    """Finds the combinations in `rows` that are in none of `removed`. All have the same variables."""
    subtraction = _Subtraction(removed)
    exact: list[Combination] = []
    partly = []
    for row in rows:
        pieces = subtraction.pieces(row)
        if pieces is not None:
            exact += pieces
        elif subtraction.leaves_any(row):
            partly.append(row)
    return Remainder(compact(exact), tuple(partly))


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
    unstated: tuple[str, ...] = ()
    """Which of "opsets" and "types" a table leaves open, where the operator has a choice of them."""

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
        combination[variable] = tuple(filter(types.__contains__, combination.get(variable, types)))
    if all(combination.values()):
        return combination
    # Only a variable whose parameters are all optional may be left without a type.
    needed = {name for each in schema.parameters if each.fewest for name in (each.type, each.name)}
    if any(variable in needed and not types for variable, types in combination.items()):
        return None
    return combination


def _missing(allowed: Combination, rows: Iterable[Combination]) -> Combination:
    missing = dict(allowed)
    for row in rows:
        for variable, types in missing.items():
            missing[variable] = tuple(filterfalse(row.get(variable, types).__contains__, types))
    return {variable: types for variable, types in missing.items() if types}


class Terms(NamedTuple):
    """At which opsets a kernel is used, and with what restriction."""

    first_opset: int
    last_opset: int | None
    partial: bool
    note: str
    unstated: tuple[str, ...]


def unstated(kernel: Kernel, schema: Schema) -> tuple[str, ...]:
    """A table need not state the types of an operator that takes only one."""
    has_choice = bool(kernel.unstated) and any(types[1:] for types in variables(schema).values())
    return tuple(each for each in kernel.unstated if each != "types" or has_choice)


def _terms(kernel: Kernel, schema: Schema, end: int | None) -> Terms:
    """Gives the terms of a kernel. `end` is the last opset at which the version is in effect and loads, if known."""
    stated = kernel.partial, kernel.note, unstated(kernel, schema)
    if kernel.opsets:
        return Terms(max(kernel.first, schema.version), earliest_end(kernel.last, end), *stated)
    return Terms(schema.version, end, *stated)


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

    @cached_property
    def known_provider(self) -> Provider | None:
        """The provider as the built-in history declares it. A vendor's table may use the same name for its own."""
        return PROVIDERS.get(self.provider) if self.release.package == "onnxruntime" else None

    @cached_property
    def states_types(self) -> bool:
        return self.known_provider is None or self.known_provider.states_types

    @property
    def label(self) -> str:
        """Names the build, or the release of the package that holds the provider's table."""
        provider = self.known_provider
        return f"{provider.distribution} {self.version}" if provider and provider.table else self.build.label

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
        if not self.build.kernels_by_operator.get(schema.key):
            return []
        kernels, own = self._serving(schema), self.own_copy(schema)
        if not (kernels and own and self.loads(schema.domain, schema.version)):
            return []
        allowed = variables(own) if self.states_types else {}
        end = earliest_end(schema.until, self.release.newest_loadable_opset(schema.domain))
        rows_by_terms: dict[Terms, list[Combination]] = {}
        for kernel in kernels:
            terms = _terms(kernel, schema, end)
            if (row := {} if "types" in terms.unstated else _combination(kernel, own, allowed)) is not None:
                rows_by_terms.setdefault(terms, []).append(row)
        missing = _missing(allowed, chain(*rows_by_terms.values()))
        return [
            Coverage(self.provider, self.label, own, first, last, compact(rows), missing, partial, note, left_open)
            for (first, last, partial, note, left_open), rows in rows_by_terms.items()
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
