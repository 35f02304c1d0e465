"""Sorts earlier releases into one timeline for each package that is being documented."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from packaging.version import Version

from opdocgen.analysis.changes.gains import gains
from opdocgen.analysis.changes.runtime_timeline import built_in_timeline, has_gap_between
from opdocgen.analysis.changes.timeline import Arrival, Event, MemberPlace, Timeline
from opdocgen.analysis.changes.values import value_events
from opdocgen.analysis.runtimes.columns import ProviderHistory
from opdocgen.base import OpdocgenError
from opdocgen.base.ranges import parse_version, version_order
from opdocgen.changes.releases import ReleaseSet
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.providers import CPU
from opdocgen.model.release import Release, first_runtime
from opdocgen.model.schema import PACKAGES, OperatorKey, Schema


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
    # Readings of one version, such as those of its CPU and GPU wheels, are one point.
    points = [ReleaseSet(readings) for _, readings in groupby(earlier, key=lambda each: each.version or id(each))]
    if current.version:
        points.append(ReleaseSet(each for each in catalog.releases if each.label == current.label))
    else:
        points.append(ReleaseSet([current], "the current release"))
    # Only of onnxruntime is it known which releases there are.
    return Timeline(points, has_gap_between) if current.package == "onnxruntime" else Timeline(points)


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
    """Joins the events of one release, and keeps the order in which the releases first occur."""
    joined: dict[tuple[str, str], Event] = {}
    for event in events:
        whole = joined.setdefault((event.name, event.after_gap), Event(event.name, event.version, event.after_gap, []))
        whole.entries.extend(event.entries)
    return list(joined.values())


def _runtime_order(event: Event) -> tuple[Version, bool]:
    number, _, remark = event.version.partition(" ")  # a local build follows the release of its number
    return version_order(number), bool(remark)


def _changing_in_place(operator: Operator) -> set[str]:
    """Gives the sources of those versions that a release may change. What onnx defines changes by opset."""
    return {schema.source for schema in operator.versions if schema.defined_by != "onnx"}


class History:
    """What earlier releases tell: how the operators that change in place did so, and what runs since when."""

    def __init__(self, catalog: Catalog, earlier: Sequence[Catalog] | None, columns: Sequence[ProviderHistory]) -> None:
        """`earlier` is oldest first, or None for the built-in history."""
        self._catalog = catalog
        self._gains: dict[OperatorKey, list[Event]] = {}
        self.columns = columns
        self.is_built_in = earlier is None
        self.is_on = earlier is None or any(each.operators for each in earlier)
        self._sources = {operator.key: {each.source for each in operator.versions} for operator in catalog.operators}
        self._given = _given_timelines(earlier or (), catalog)

    @cached_property
    def runtime(self) -> Timeline | None:
        """The releases of onnxruntime. Building them takes time, which a page of a standard operator does not need."""
        return built_in_timeline(self._catalog) if self.is_built_in else self._given.get("onnxruntime")

    @cached_property
    def timelines(self) -> dict[str, Timeline]:
        if self.runtime and first_runtime(self._catalog.releases):
            return {**self._given, "onnxruntime": self.runtime}
        return self._given

    @cached_property
    def cpu(self) -> ProviderHistory | None:
        """The CPU in the built-in history, up to the documented release."""
        return next(
            (each for each in self.columns if self.is_built_in and each.provider == CPU and each.declared), None
        )

    @cached_property
    def cpu_releases(self) -> list[str]:
        """The releases in which the values of attributes were probed."""
        return [entry.version for entry in self.cpu.entries] if self.cpu else []

    def _keys(self, package: str) -> list[OperatorKey]:
        """Gives the operators of a package's past, without those that have moved to another source."""
        return [key for key in self.timelines[package].keys if package in self._sources.get(key, {package})]

    def domains(self) -> list[str]:
        """Gives the domains that have a history, among them any that no longer has an operator."""
        return list(dict.fromkeys(domain for package in self.timelines for domain, _ in self._keys(package)))

    def _gains_of(self, operator: Operator) -> list[Event]:
        """Gives the releases at which other types or other values of attributes run. Many pages ask for the same."""
        if operator.key not in self._gains:
            is_followed = "onnxruntime" in _changing_in_place(operator) and "onnxruntime" in self.timelines
            followed = self.timelines["onnxruntime"].providers if is_followed else []
            of_types = gains(operator, self.columns, followed)
            self._gains[operator.key] = [*of_types, *value_events(operator, self.cpu_releases)]
        return self._gains[operator.key]

    def _events(self, keys: Mapping[str, Sequence[OperatorKey]], operators: Sequence[Operator]) -> list[Event]:
        """Gives the events of these keys of each package, and what the operators gained. The newest come first."""
        of_runtime = [event for operator in operators for event in self._gains_of(operator)]
        of_others: list[Event] = []
        for package, own in keys.items():
            timeline = self.timelines[package]
            events = [event for key in own for event in timeline.events(key)]
            if package == "onnxruntime":
                of_runtime += events
            else:
                positions = {point.name: position for position, point in enumerate(timeline.points)}
                of_others += sorted(_by_release(events), key=lambda event: positions[event.name], reverse=True)
        return sorted(_by_release(of_runtime), key=_runtime_order, reverse=True) + of_others

    def events(self, operator: Operator) -> list[Event]:
        """Gives the releases that changed the operator, newest first."""
        keys = {each: [operator.key] for each in sorted(_changing_in_place(operator)) if each in self.timelines}
        return self._events(keys, [operator])

    def domain_events(self, domain: str) -> list[Event]:
        """Gives the releases that changed any operator of the domain, newest first."""
        keys = {package: sorted(key for key in self._keys(package) if key[0] == domain) for package in self.timelines}
        return self._events(keys, self._catalog.domains.get(domain, []))

    def member_arrivals(self, schema: Schema) -> dict[MemberPlace, Arrival]:
        """Tells when each attribute, input and output came. Those of onnx's schemas come with an opset instead."""
        timeline = None if schema.defined_by == "onnx" else self.timelines.get(schema.source)
        return timeline.member_arrivals(schema) if timeline else {}
