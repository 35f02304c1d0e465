"""Each provider through its releases."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from opdocgen.base.ranges import version_order
from opdocgen.history import ReleaseSupport, SupportStatement, extended, published, up_to
from opdocgen.history.files import WheelLine
from opdocgen.history.published import has_gap, stored_statements
from opdocgen.history.support import is_published, nearest_wheel, supported_types
from opdocgen.model import PACKAGES, OperatorKey, Schema
from opdocgen.model.catalog import Catalog
from opdocgen.model.kernels import KernelSet, kernel_sets
from opdocgen.model.providers import PROVIDERS, Provider, provider_order, short_provider
from opdocgen.model.release import LOCAL_BUILD, Release, Scope, first_runtime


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
        self._stored_up_to = stored_up_to
        self.builds = builds
        self._runs: dict[tuple[OperatorKey, int, int | None], list[SupportStatement]] = {}

    @property
    def has_history(self) -> bool:
        return self._stored_up_to is not None or len(self.builds) > 1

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
        if self._stored_up_to:
            return self._stored_up_to.distribution
        newest = self.builds[-1]
        return newest.build.distribution if newest.release.version else newest.build.name

    @cached_property
    def entries(self) -> list[ProviderRelease]:
        """Oldest first."""
        entries = []
        if last := self._stored_up_to:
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
        return schema.source in PACKAGES or bool(newest and newest.rows(schema.key))

    def statements(self, schema: Schema) -> list[SupportStatement]:
        """Tells in which releases each type of this version runs, or in which that cannot be told."""
        version = schema.key, schema.version, schema.until
        if version not in self._runs:
            self._runs[version] = self._find_statements(schema)
        return self._runs[version]

    def _find_statements(self, schema: Schema) -> list[SupportStatement]:
        found: list[SupportStatement] = []
        previous = None
        if wheel := self._stored_up_to:
            found = stored_statements(wheel, schema)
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
