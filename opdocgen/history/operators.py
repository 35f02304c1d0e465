"""The past of each operator: what each release changed in it, and since when it has its members and runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from opdocgen.base import OpdocgenError
from opdocgen.base.ranges import parse_version, version_order
from opdocgen.changes import Change, Entry
from opdocgen.changes.releases import ReleaseSet
from opdocgen.changes.schemas import version_entry
from opdocgen.history.published import Value
from opdocgen.history.revisions import Arrival, Origin, PublishedTimeline, Revision, Timeline, origins, version_in
from opdocgen.history.support import ProviderHistory, ValueRange, provider_histories, value_ranges
from opdocgen.history.upgrades import changes_by_version, upgrades
from opdocgen.model import PACKAGES, OperatorKey, Schema
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import CPU
from opdocgen.model.release import Release, Scope, first_runtime

_MOST_KEPT = 1024
"""Enough operators for both packages, whose pages and changelog ask for the same histories."""


class Event(Struct, frozen=True):
    """What one release did to some operators."""

    name: str
    """Such as `onnxruntime 1.20.0`."""
    version: str
    """Such as `1.20.0`, or the name where there is no version."""
    after_gap: str
    """If releases are missing, the version of the last one before them. The changes may have come with any since."""
    entries: list[Entry]


def _entry(operator: Operator | None, version: int, changes: tuple[Change, ...]) -> list[Entry]:
    """Gives none for a version that is not being documented."""
    is_documented = operator and any(each.version == version for each in operator.versions)
    return [Entry(operator, version, version, changes)] if operator and is_documented else []


def _provider_events(operator: Operator, providers: Sequence[ProviderHistory]) -> Iterator[Event]:
    """Gives what each release of onnxruntime, or of a plugin, changed on each provider."""
    for history in providers if any(schema.source in PACKAGES for schema in operator.versions) else ():
        package = history.package if history.declared and history.declared.is_plugin else "onnxruntime"
        for earlier, later, version, changes in upgrades(history, operator.key):
            release = history.entries[later]
            after_gap = history.entries[earlier].version if release.follows_gap or later > earlier + 1 else ""
            if entries := _entry(operator, version, changes):
                yield Event(f"{package} {release.version}", release.version, after_gap, entries)


def _likeness(earlier: Release, current: Release) -> tuple[int, int]:
    """Counts the operators, and then the domains, that both have."""
    then, now = earlier.versions_by_operator.keys(), current.versions_by_operator.keys()
    return len(then & now), len({domain for domain, _ in then} & {domain for domain, _ in now})


def _successor(earlier: Release, current: Sequence[Release]) -> Release | None:
    """Finds the documented release that an earlier one is the past of.

    A file with no version has no package name but its own, which changes, so it is told by its operators.
    """
    for release in current:
        if release.package == earlier.package and (release.version or release.package in PACKAGES):
            return release
    if earlier.package in PACKAGES:
        return None
    candidates = [each for each in current if each.package not in PACKAGES and not (each.version and earlier.version)]
    best = max(candidates, key=lambda each: _likeness(earlier, each), default=None)
    if best and len(candidates) > 1 and not any(_likeness(earlier, best)):
        return None  # it has nothing in common with any of them
    return best


def _oldest_first(catalog: Catalog) -> list[Release]:
    """Sorts the releases of a catalog, which a snapshot holds in the order of its sources."""
    releases: list[Release] = []
    for release in catalog.releases:
        # Of a second release, format 1 saved nothing that could be told from the first.
        if not (release.scope.borrowed and any(each.package == release.package for each in releases)):
            releases.append(release)
    return sorted(releases, key=lambda release: version_order(release.version))


def _check_order(releases: Sequence[Release]) -> None:
    """Refuses a history that is not oldest first, in which "since" would name the wrong release."""
    for first, second in pairwise(release for release in releases if release.version):
        before, after = parse_version(first.version), parse_version(second.version)
        if before and after and after < before:
            raise OpdocgenError(
                f"{first.label} comes before {second.version}; give --history earlier releases, oldest first"
            )


def _timeline(earlier: Sequence[Release], current: Release, catalog: Catalog) -> Timeline:
    _check_order([*earlier, current])
    # Readings of one version, such as those of its CPU and GPU wheels, are one release.
    release_sets = [ReleaseSet(readings) for _, readings in groupby(earlier, key=lambda each: each.version or id(each))]
    if current.version:
        release_sets.append(ReleaseSet(each for each in catalog.releases if each.label == current.label))
    else:
        release_sets.append(ReleaseSet([current], "the current release"))
    return Timeline(release_sets)


def _given_timelines(earlier: Sequence[Catalog], current: Catalog) -> dict[str, Timeline]:
    pasts: dict[int, list[Release]] = {}
    for catalog in earlier:
        for release in _oldest_first(catalog):
            if successor := _successor(release, current.releases):
                pasts.setdefault(id(successor), []).append(release)
    timelines: dict[str, Timeline] = {}
    for release in current.releases:
        if id(release) in pasts:
            timelines.setdefault(release.package, _timeline(pasts[id(release)], release, current))
    return timelines


def _by_release(events: Iterable[Event]) -> list[Event]:
    """Joins all that one release did to each version, and keeps the order in which the releases first occur."""
    joined: dict[tuple[str, str, str], dict[object, Entry]] = {}
    for event in events:
        by_versions = joined.setdefault((event.name, event.version, event.after_gap), {})
        for entry in event.entries:
            versions = entry.operator.key, entry.old_version, entry.new_version
            earlier = by_versions.get(versions)
            by_versions[versions] = replace(earlier, changes=earlier.changes + entry.changes) if earlier else entry
    return [Event(*release, list(entries.values())) for release, entries in joined.items()]


def _runtime_order(event: Event) -> tuple[Version, bool]:
    number, _, remark = event.version.partition(" ")  # a local build follows the release of its number
    return version_order(number), bool(remark)


def _events(timeline: Timeline, key: OperatorKey, revisions: Iterable[Revision]) -> Iterator[Event]:
    """Gives what each release did to the schemas, and for a user's own package to the kernels."""
    for arrival, entries in ((each.arrival, each.entries) for each in revisions if each.entries):
        after_gap = version_in(arrival.before) if arrival.is_across_gap else ""
        yield Event(arrival.release, version_in(arrival.release), after_gap, entries)
    own = [] if isinstance(timeline, PublishedTimeline) else [each for each in timeline.releases if not each.runtime]
    for before, release in pairwise(each for each in own if each.knows(key)):
        for provider in filter(before.kernel_sets.__contains__, release.kernel_sets):
            for version, changes in changes_by_version(before, release, key, provider).items():
                yield Event(release.name, release.name, "", _entry(release.operator(key), version, changes))


class OperatorHistory:
    """All that the releases tell of one operator."""

    def __init__(self, operator: Operator, history: "History") -> None:
        self.operator = operator
        self._history = history
        # What onnx defines changes by opset, and not by release.
        packages = sorted({schema.source for schema in operator.versions if schema.defined_by != "onnx"})
        self._timelines = {each: history.timelines[each] for each in packages if each in history.timelines}

    @cached_property
    def _revisions(self) -> dict[str, list[Revision]]:
        return {package: timeline.revisions(self.operator.key) for package, timeline in self._timelines.items()}

    @cached_property
    def of_providers(self) -> list[Event]:
        return list(_provider_events(self.operator, self._history.providers))

    @cached_property
    def events(self) -> list[Event]:
        """The releases that changed it, newest first."""
        key, timelines = self.operator.key, self._timelines
        by_package = {package: list(_events(timelines[package], key, own)) for package, own in self._revisions.items()}
        return self._history.in_order(by_package, self.of_providers)

    @cached_property
    def _origins(self) -> dict[str, dict[int, Origin]]:
        return {package: origins(revisions) for package, revisions in self._revisions.items()}

    def origin(self, schema: Schema) -> Origin | None:
        return self._origins.get(schema.source, {}).get(schema.version) if schema.defined_by != "onnx" else None

    @cached_property
    def entries(self) -> dict[int, Entry]:
        """How each version differs from the one before it."""
        return {schema.version: version_entry(self.operator, schema) for schema in self.operator.versions}

    def member_arrival(self, schema: Schema, side: str, position: int) -> Arrival | None:
        """The built-in history dates only what came after the operator, since the support table dates that."""
        origin = self.origin(schema)
        if origin is None:
            return None
        is_dated = not self._history.is_built_in and self._timelines[schema.source].has_past(schema.key)
        return origin.later_members.get(f"{side} {position}", origin.operator if is_dated else None)

    def values(self, schema: Schema, attribute: str) -> dict[Value, list[ValueRange]]:
        return value_ranges(schema, attribute, self._history.cpu_releases)


class History:
    """The releases of each documented package and provider."""

    def __init__(self, catalog: Catalog, earlier: Sequence[Catalog] | None, documented: Sequence[KernelSet]) -> None:
        """`earlier` is oldest first, or None for the built-in history."""
        self._catalog = catalog
        self._operators: dict[OperatorKey, OperatorHistory] = {}
        self.providers = provider_histories(catalog, documented, earlier)
        self.is_built_in = earlier is None
        self.is_on = earlier is None or any(each.operators for each in earlier)
        self.timelines = _given_timelines(earlier or (), catalog)
        self._published = None
        if self.is_built_in and (runtime := first_runtime(catalog.releases)):
            readings = [
                runtime,
                *(each for each in catalog.releases if each.label == runtime.label and each is not runtime),
            ]
            self.timelines["onnxruntime"] = self._published = PublishedTimeline(runtime.scope, readings)
        elif self.is_built_in and (onnx := next((each for each in catalog.releases if each.package == "onnx"), None)):
            self._published = PublishedTimeline(onnx.scope)
        self.cpu = next(
            (each for each in self.providers if self.is_built_in and each.provider == CPU and each.declared), None
        )
        """The CPU in the built-in history, up to the documented release."""
        self.cpu_releases = [entry.version for entry in self.cpu.entries] if self.cpu else []

    def runtime_releases(self, wanted: Scope) -> Sequence[ReleaseSet]:
        """Gives the releases of onnxruntime up to the documented one, or all of them for onnx alone."""
        if self._published:
            return self._published.within(wanted)
        return self.timelines["onnxruntime"].releases if "onnxruntime" in self.timelines else ()

    def of(self, operator: Operator) -> OperatorHistory:
        if operator.key not in self._operators:
            if len(self._operators) >= _MOST_KEPT:
                self._operators.clear()
            self._operators[operator.key] = OperatorHistory(operator, self)
        return self._operators[operator.key]

    @cached_property
    def keys(self) -> dict[str, list[OperatorKey]]:
        """The operators of each package's past, without those that have moved to another source."""
        sources = {operator.key: {each.source for each in operator.versions} for operator in self._catalog.operators}
        return {
            package: [key for key in timeline.keys if package in sources.get(key, {package})]
            for package, timeline in self.timelines.items()
        }

    def in_order(self, by_package: Mapping[str, list[Event]], of_providers: Iterable[Event]) -> list[Event]:
        """Joins the events of each release, with the newest first."""
        found = sorted(
            _by_release([*by_package.get("onnxruntime", ()), *of_providers]), key=_runtime_order, reverse=True
        )
        for package in (each for each in by_package if each != "onnxruntime"):
            positions = {release.name: at for at, release in enumerate(self.timelines[package].releases)}
            found += sorted(_by_release(by_package[package]), key=lambda event: positions[event.name], reverse=True)
        return found

    def events(self) -> list[Event]:
        """Gives the releases that changed any operator, also one that is gone."""
        operators = {operator.key: operator for operator in self._catalog.operators}
        by_package: dict[str, list[Event]] = {}
        for package, keys in self.keys.items():
            for key in sorted(keys):
                revisions = self.timelines[package].revisions(key)
                by_package.setdefault(package, []).extend(_events(self.timelines[package], key, revisions))
                # An operator that is gone stands as it last was.
                operators.setdefault(key, [each.operator for each in revisions if each.operator][-1])
        return self.in_order(by_package, (event for each in operators.values() for event in self.of(each).of_providers))
