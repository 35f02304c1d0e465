"""Which types of an operator a provider runs, at which opsets and how: in one build, and through its releases.

Of a published wheel, that was found when the history was made. Of any other build it follows from its kernels, and
from what the last wheel before it did where a kernel does not decide.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import groupby

from msgspec import Struct

from opdocgen.base.ranges import earliest_end, latest_end, version_order
from opdocgen.history import (
    Correction,
    ExecutionMode,
    ReleaseSupport,
    SupportStatement,
    TypeSupport,
    ValueStatus,
    extended,
    joined_supports,
    published,
    up_to,
)
from opdocgen.history.files import WheelLine
from opdocgen.history.published import Value, has_gap, statuses_by_release, stored_corrections, stored_statements
from opdocgen.model import PACKAGES, OperatorKey, Schema, datatypes
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.conditions import Condition, Effect, Trait
from opdocgen.model.kernels import Coverage, KernelSet, kernel_sets
from opdocgen.model.providers import PROVIDERS, Provider, provider_order, short_provider
from opdocgen.model.release import LOCAL_BUILD, Release, Scope, first_runtime
from opdocgen.model.variables import ANY_TYPE, DataVariable, data_variables, variable_of
from opdocgen.notes import built_in_facts

HALF, FLOAT = "tensor(float16)", "tensor(float)"


@lru_cache(maxsize=64)
def nearest_wheel(kernel_set: KernelSet) -> WheelLine | None:
    """Finds the wheel in the history that a build of onnxruntime is, or else the last one before it."""
    provider = kernel_set.known_provider
    if provider is None or (provider.is_plugin and kernel_set.build.distribution != provider.package):
        return None
    wheel = published.last_wheel(provider.package, kernel_set.version)
    return published.in_host(wheel, kernel_set.release.version) if wheel and provider.is_plugin else wheel


def is_published(kernel_set: KernelSet) -> bool:
    wheel, build = nearest_wheel(kernel_set), kernel_set.build
    if wheel is None:
        return False
    return (
        build.name == f"{wheel.distribution} {wheel.version}"
        and build.platform == PROVIDERS[kernel_set.provider].platform
    )


def correction(
    kernel_set: KernelSet, schema: Schema, opset: int, types: Mapping[str, str], predicted: ExecutionMode | None
) -> Correction | None:
    """Finds a real session that contradicts a prediction. `types` are those of data variables, by their parameters."""
    wheel = nearest_wheel(kernel_set)
    if wheel and predicted is ExecutionMode.KERNEL:  # a kernel is the same at an opset that is newer than the wheel
        opset = min(opset, wheel.loadable_opsets.get(schema.domain, opset))
    for each in stored_corrections(wheel.distribution, schema, wheel.version) if wheel else ():
        is_same_case = (each.type, each.predicted) == (types.get(each.parameter), predicted)
        if is_same_case and each.first_opset <= opset <= each.last_opset:
            return each
    return None


def kernel_supports(kernel_set: KernelSet, schema: Schema) -> list[TypeSupport]:
    found: list[TypeSupport] = []
    for coverage in kernel_set.coverage(schema):
        which = " ".join(coverage.note.split()) or "its table does not say which"
        stated = (
            (Condition(Effect.REFUSED, Trait.STATED, f"for some valid nodes ({which})"),) if coverage.partial else ()
        )
        terms = ExecutionMode.KERNEL, coverage.first_opset, coverage.last_opset, stated
        for variable in _variables(kernel_set, schema):
            for row in coverage.combinations:
                types = row.get(variable.name, [ANY_TYPE])
                found += (TypeSupport(type_, *terms, variable.parameter, coverage.unstated) for type_ in types)
    return list(dict.fromkeys(found))


def _variables(kernel_set: KernelSet, schema: Schema) -> list[DataVariable]:
    """Gives the data variables of a version as the build's own release has them."""
    if not kernel_set.states_types:
        return [DataVariable("", (ANY_TYPE,))]
    own = kernel_set.own_copy(schema) or schema
    return list(filter(None, (variable_of(own, each.parameter) for each in data_variables(schema))))


def current_supports(statements: Iterable[SupportStatement], wheel: WheelLine, schema: Schema) -> list[TypeSupport]:
    end = earliest_end(schema.until, wheel.loadable_opsets.get(schema.domain))
    current = [statement.support for statement in statements if statement.version_last is None]
    return [up_to(support, end) for support in current if end is None or support.first_opset <= end]


def stored_supports(wheel: WheelLine, schema: Schema) -> list[TypeSupport]:
    return current_supports(stored_statements(wheel, schema), wheel, schema)


def _may_have_body(schema: Schema) -> bool:
    is_runtimes_copy = schema.source != schema.defined_by  # and onnxruntime exposes no bodies
    return bool(schema.bodies) or is_runtimes_copy or built_in_facts(schema.key).has_hidden_body


def _failed_in_last_version(kernel_set: KernelSet, wheel: WheelLine, schema: Schema, parameter: str) -> set[str]:
    """Gives the types that should have run in the newest version that the wheel loads, and did not."""
    limit = wheel.loadable_opsets.get(schema.domain, schema.version)
    versions = [each for each in kernel_set.release.versions_by_operator[schema.key].values() if each.version <= limit]
    corrections = stored_corrections(wheel.distribution, versions[-1], wheel.version) if versions else []
    failures = (each for each in corrections if each.predicted and not each.real and each.last_opset == limit)
    return {each.type for each in failures if each.parameter == parameter}


class _Prediction:
    """The answer of a build of onnxruntime that was never probed, for one data variable."""

    def __init__(self, kernel_set: KernelSet, schema: Schema, parameter: str) -> None:
        self._kernel_set = kernel_set
        self._schema = schema
        self._parameter = parameter
        self._with_kernel = {each.type for each in kernel_supports(kernel_set, schema) if each.parameter == parameter}
        wheel = nearest_wheel(kernel_set)
        self._before = [each for each in stored_supports(wheel, schema) if each.parameter == parameter] if wheel else []
        self._known_up_to = wheel.loadable_opsets.get(schema.domain, schema.version) if wheel else 0
        is_new = self._known_up_to < schema.version
        self._doubtful = _failed_in_last_version(kernel_set, wheel, schema, parameter) if wheel and is_new else set()

    def _last_known(self, type_: str, opset: int) -> TypeSupport | None:
        """At a new opset, the last known one stands in."""
        known = min(opset, self._known_up_to)
        return next((each for each in self._before if each.type == type_ and each.includes(known)), None)

    def _before_at(self, type_: str, opset: int) -> ExecutionMode | None:
        """At a new opset a body is made of other versions, which may not run."""
        support = self._last_known(type_, opset)
        mode = support.mode if support else None
        return ExecutionMode.UNKNOWN if mode is ExecutionMode.FUNCTION and self._known_up_to < opset else mode

    def supports(self, type_: str, opsets: range) -> list[TypeSupport]:
        """A type that runs as it did keeps its conditions."""
        modes, conditions = {opset: self._mode(type_, opset) for opset in opsets}, {}
        for opset, mode in modes.items():
            if (before := self._last_known(type_, opset)) and before.mode is mode:
                conditions[opset] = before.conditions
        return joined_supports(type_, self._parameter, modes, conditions)

    def _mode(self, type_: str, opset: int) -> ExecutionMode | None:
        if type_ in self._doubtful:
            return ExecutionMode.UNKNOWN
        if not built_in_facts(self._schema.key).needs_kernel and not self._before:
            return ExecutionMode.NOTHING
        before, provider = self._before_at(type_, opset), self._kernel_set.known_provider
        was_never_cast = before is None and self._before_at(FLOAT, opset) is ExecutionMode.KERNEL
        may_be_cast = type_ == HALF and FLOAT in self._with_kernel and not was_never_cast
        if type_ in self._with_kernel:
            predicted = ExecutionMode.KERNEL
        elif before in (ExecutionMode.FUNCTION, ExecutionMode.NOTHING, ExecutionMode.UNKNOWN):
            return before
        elif may_be_cast and provider and provider.casts_float16:
            predicted = ExecutionMode.CAST
        else:
            return ExecutionMode.UNKNOWN if opset > self._known_up_to and _may_have_body(self._schema) else None
        corrected = correction(self._kernel_set, self._schema, opset, {self._parameter: type_}, predicted)
        return corrected.real if corrected else predicted


def supported_types(kernel_set: KernelSet, schema: Schema) -> list[TypeSupport]:
    """Tells what a build does with each type of a version. A type that has no item at an opset does not run there."""
    if kernel_set.release.package != "onnxruntime":
        return kernel_supports(kernel_set, schema)  # a vendor's table says all that there is to say
    own = kernel_set.own_copy(schema)
    if own is None or not kernel_set.loads(schema.domain, schema.version):
        return []
    if (wheel := nearest_wheel(kernel_set)) and is_published(kernel_set):
        return stored_supports(wheel, schema)
    if own.deprecated:
        return []
    end = earliest_end(schema.until, kernel_set.release.newest_loadable_opset(schema.domain)) or schema.version
    found = []
    for variable in _variables(kernel_set, schema):
        prediction = _Prediction(kernel_set, schema, variable.parameter)
        for type_ in variable.types:
            found += prediction.supports(type_, range(schema.version, end + 1))
    return found


def conditions_of(kernel_set: KernelSet, schema: Schema, opset: int, types: Mapping[str, str]) -> list[Condition]:
    """Gives those for a node of one opset. `types` are those of its data variables, by their parameters."""
    found = [each for each in supported_types(kernel_set, schema) if each.conditions and each.includes(opset)]
    fitting = (each for each in found if each.type in (types.get(each.parameter), ANY_TYPE))
    return list(dict.fromkeys(condition for each in fitting for condition in each.conditions))


def idle_types(kernel_set: KernelSet, schema: Schema, coverages: Iterable[Coverage]) -> dict[str, tuple[str, ...]]:
    """Gives the types of each data variable that have a kernel, and that ran in no probe all the same."""
    wheel = nearest_wheel(kernel_set)
    if not (wheel and stored_corrections(wheel.distribution, schema, wheel.version)):
        return {}
    able = {(each.parameter, each.type) for each in supported_types(kernel_set, schema)}
    found = {}
    for coverage in coverages:
        for variable in _variables(kernel_set, schema):
            if idle := [each for each in coverage.types(variable.name) if (variable.parameter, each) not in able]:
                found[variable.name] = datatypes.ordered(idle)
    return found


def running(found: Iterable[TypeSupport]) -> list[TypeSupport]:
    return [support for support in found if support.runs]


def newest_running(kernel_set: KernelSet, operator: Operator, schema: Schema) -> Schema | None:
    """Gives this version or, since a runtime lags behind the standard, the last earlier one of which anything runs."""
    if kernel_set.release.package != "onnxruntime" and not kernel_set.kernels(operator.key):
        return None
    for candidate in reversed(operator.versions):
        if candidate.version <= schema.version and running(supported_types(kernel_set, candidate)):
            return candidate
    return None


def last_running_opset(found: Iterable[TypeSupport]) -> int | None:
    """Gives the last opset at which any of these runs, or None if one has no end."""
    return latest_end(*(support.last_opset for support in running(found)))


class Status(StrEnum):
    """Whether some type of an operator runs, and whether every valid node of that type does."""

    SUPPORTED = "supported"
    PARTIAL = "partial"
    UNSUPPORTED = "unsupported"
    UNKNOWN = "cannot tell"


class OperatorSupport(Struct, frozen=True):
    """The opsets at which one build supports one operator."""

    operator: Operator
    """Without those of onnxruntime's extensions that the build does not run."""
    supports: dict[int, list[TypeSupport]]
    """Those of each version."""

    def is_counted_at(self, opset: int) -> bool:
        """Tells whether the domain's own definition has the operator at this opset, whatever the provider."""
        schema = self.operator.at(opset)
        if schema is None or (schema.until is not None and schema.until < opset):
            return False
        return not (schema.deprecated or schema.extension)

    def runs_at(self, opset: int) -> bool:
        return self.status_at(opset) in (Status.SUPPORTED, Status.PARTIAL)

    def status_at(self, opset: int) -> Status:
        schema = self.operator.at(opset)
        found = [support for support in self.supports[schema.version] if support.includes(opset)] if schema else []
        if not running(found):
            return Status.UNKNOWN if found else Status.UNSUPPORTED
        return Status.PARTIAL if all(support.conditions for support in running(found)) else Status.SUPPORTED

    @property
    def all_running(self) -> list[TypeSupport]:
        return running(support for found in self.supports.values() for support in found)

    def supported_opsets(self, newest: int) -> list[int]:
        first = min((support.first_opset for support in self.all_running), default=newest + 1)
        return list(filter(self.runs_at, range(first, newest + 1)))

    def unserved_versions(self) -> list[Schema]:
        """Gives the versions after the first supported one that run at no opset."""
        served = [version for version, found in self.supports.items() if found]
        later = [each for each in self.operator.versions if served and each.version > served[0]]
        return [each for each in later if not (self.supports[each.version] or each.deprecated)]


def operator_support(kernel_set: KernelSet, operator: Operator) -> OperatorSupport | None:
    """Asks for all versions. It gives None where the build cannot tell, or for another's extension."""
    versions, by_version = [], {}
    for schema in operator.versions:
        found = supported_types(kernel_set, schema)
        if found or (kernel_set.knows(schema) and not schema.extension):
            versions.append(schema)
            by_version[schema.version] = found
    return OperatorSupport(Operator(*operator.key, tuple(versions)), by_version) if versions else None


class ValueRange(Struct, frozen=True):
    """Some releases in a row that do the same with one value."""

    status: ValueStatus
    first: str
    last: str


def value_ranges(schema: Schema, attribute: str, releases: Sequence[str]) -> dict[Value, list[ValueRange]]:
    """Gives the ranges of each candidate, and of a made-up value, over those of the releases that could be probed."""
    candidates = built_in_facts(schema.key).candidates.get(attribute)
    if not candidates or schema.source not in PACKAGES:
        return {}
    probed = statuses_by_release(schema, attribute)
    found: dict[Value, list[ValueRange]] = {}
    for value in (*candidates, None):
        statuses = probed.get(value, {})
        for status, group in groupby(filter(statuses.__contains__, releases), key=statuses.__getitem__):
            run = list(group)
            found.setdefault(value, []).append(ValueRange(status, run[0], run[-1]))
    return found


class ProviderRelease(Struct, frozen=True):
    """One release of a provider's package."""

    version: str
    """It is empty for a build with no version number."""
    limits: dict[str, int]
    """The newest opset that it loads of each domain that has a limit."""
    follows_gap: bool = False
    """Whether a release that was not read may lie before it."""


def _version(build: KernelSet) -> str:
    return build.version + (LOCAL_BUILD if build.release.is_local_build else "")


def _limits(release: Release) -> dict[str, int]:
    limits = {domain: release.newest_loadable_opset(domain) for domain in (*release.limits.opsets, *release.opsets)}
    return {domain: limit for domain, limit in limits.items() if limit}


class ProviderHistory:
    """The stored releases of one provider up to some wheel, and then any builds that the history lacks."""

    def __init__(self, provider: str, stored_up_to: WheelLine | None, builds: Sequence[KernelSet] = ()) -> None:
        self.provider = provider
        self.title = short_provider(provider)
        self.stored_up_to = stored_up_to
        self.builds = builds
        self._statements: dict[tuple[OperatorKey, int, int | None], list[SupportStatement]] = {}

    @property
    def has_history(self) -> bool:
        return self.stored_up_to is not None or len(self.builds) > 1

    @cached_property
    def declared(self) -> Provider | None:
        """The provider as the history declares it, if this is its published package."""
        provider = PROVIDERS.get(self.provider)
        return provider if provider and provider.package == self.package else None

    @property
    def states_types(self) -> bool:
        return self.declared is None or self.declared.states_types

    @property
    def package(self) -> str:
        """The name under which its versions are published."""
        if self.stored_up_to:
            return self.stored_up_to.distribution
        newest = self.builds[-1]
        return newest.build.distribution if newest.release.version else newest.build.name

    @cached_property
    def entries(self) -> list[ProviderRelease]:
        """Oldest first."""
        entries = []
        if last := self.stored_up_to:
            for wheel in published.wheels_of(self.package).values():
                if wheel.version == last.version:
                    break
                entries.append(ProviderRelease(wheel.version, wheel.loadable_opsets))
            entries.append(ProviderRelease(last.version, last.loadable_opsets))  # a plugin has the limits of its host
        previous = entries[-1].version if entries else ""
        for build in self.builds:
            follows_gap = bool(previous) and has_gap(previous, build.version, self.provider)
            entries.append(ProviderRelease(_version(build), _limits(build.release), follows_gap))
            previous = build.version
        return entries

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {entry.version: position for position, entry in enumerate(self.entries)}

    def span(self, statement: SupportStatement) -> range:
        """Gives the positions among `entries` of a run's releases."""
        return range(
            self._positions[statement.version_added],
            self._positions[statement.version_last] + 1 if statement.version_last else len(self.entries),
        )

    def position_beside(self, runtime_version: str) -> int | None:
        """Finds the entry that goes with a release of onnxruntime: that of its number, or a plugin's newest."""
        if not (self.declared and self.declared.is_plugin):
            return self._positions.get(runtime_version)
        is_served = version_order(self.declared.first_host) <= version_order(runtime_version.removesuffix(LOCAL_BUILD))
        return len(self.entries) - 1 if is_served else None

    def first_to_load(self, domain: str, opset: int) -> int | None:
        """Gives the position of the first release that loads an opset."""
        loading = (position for position, each in enumerate(self.entries) if opset <= each.limits.get(domain, opset))
        return next(loading, None)

    def has_data_for(self, schema: Schema) -> bool:
        """Tells whether an absence from here means that a version does not run."""
        newest = self.builds[-1] if self.builds else None
        if newest and not newest.knows(schema):
            return False
        is_from_its_source = newest is not None and newest.release.package == schema.source
        return schema.source in PACKAGES or is_from_its_source or bool(newest and newest.rows(schema.key))

    def statements(self, schema: Schema) -> list[SupportStatement]:
        """Tells in which releases each type of this version runs, or in which that cannot be told."""
        version = schema.key, schema.version, schema.until
        if version not in self._statements and (found := self._find_statements(schema)):
            self._statements[version] = found
        return self._statements.get(version, [])

    def _find_statements(self, schema: Schema) -> list[SupportStatement]:
        found: list[SupportStatement] = []
        previous = None
        if wheel := self.stored_up_to:
            found = list(stored_statements(wheel, schema))
            previous = ReleaseSupport(wheel.version, wheel.loadable_opsets.get(schema.domain), ())
        for build in self.builds:
            if build.knows(schema):
                limit = build.release.newest_loadable_opset(schema.domain)
                step = ReleaseSupport(_version(build), limit, supported_types(build, schema))
                found, previous = extended(found, previous, step), step
        if schema.until is None:
            return found
        return [
            SupportStatement(up_to(statement.support, schema.until), statement.version_added, statement.version_last)
            for statement in found
        ]


def _built_in(documented: KernelSet) -> ProviderHistory:
    further = [] if is_published(documented) else [documented]
    wheel = nearest_wheel(documented)
    if further and wheel and wheel.version == _version(documented):
        # The same release for another platform takes the place of the wheel.
        earlier = published.versions(wheel.distribution)
        position = earlier.index(wheel.version)
        wheel = published.wheels_of(wheel.distribution)[earlier[position - 1]] if position else None
    return ProviderHistory(documented.provider, wheel, further)


def _given(documented: KernelSet, earlier: Sequence[Catalog]) -> ProviderHistory:
    by_version: dict[str, KernelSet] = {}
    for kernel_set in kernel_sets(release for catalog in earlier for release in catalog.releases):
        if kernel_set.provider == documented.provider and kernel_set.release.package == "onnxruntime":
            by_version.setdefault(_version(kernel_set), kernel_set)
    by_version[_version(documented)] = documented
    builds = sorted(by_version.values(), key=lambda each: version_order(each.version))
    return ProviderHistory(documented.provider, None, builds)


def _whole_history(scope: Scope) -> Iterator[ProviderHistory]:
    for provider in PROVIDERS.values():
        wheels = list(published.wheels_of(provider.package).values())
        if wheels and scope.covers_provider(provider.name):
            yield ProviderHistory(provider.name, wheels[-1])


def provider_histories(
    catalog: Catalog, documented: Sequence[KernelSet], earlier: Sequence[Catalog] | None
) -> list[ProviderHistory]:
    """Gives one for each documented build. `earlier` are earlier catalogs, or None for the built-in history."""
    found: list[ProviderHistory] = []
    standard = next((release for release in catalog.releases if release.package == "onnx"), None)
    if earlier is None and standard and not first_runtime(catalog.releases):
        found += _whole_history(standard.scope)
    with_history: set[str] = set()
    for kernel_set in documented:
        if kernel_set.release.package != "onnxruntime" or kernel_set.provider in with_history:
            found.append(ProviderHistory(kernel_set.provider, None, [kernel_set]))
        else:
            with_history.add(kernel_set.provider)
            found.append(_built_in(kernel_set) if earlier is None else _given(kernel_set, earlier))
    providers = [history.provider for history in found]
    for history in found:
        if providers.count(history.provider) > 1 and not history.has_history:
            history.title += f" in {history.builds[-1].build.label}"
    return sorted(found, key=lambda history: provider_order(history.provider))
