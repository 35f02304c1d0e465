"""Sorts earlier releases into one timeline for each package that is being documented."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from opdocgen.analysis.changes.runtime_timeline import built_in_timeline, has_gap, runtime_point
from opdocgen.analysis.changes.steps import Entry
from opdocgen.analysis.changes.timeline import Arrival, Event, MemberPlace, Point, Timeline
from opdocgen.analysis.runtimes.builds import PublishedBuilds
from opdocgen.analysis.runtimes.point import Side
from opdocgen.base.errors import OpdocgenError
from opdocgen.base.versions import parse_version, version_order
from opdocgen.catalog.catalog import Catalog, Operator
from opdocgen.catalog.release import Release, first_runtime
from opdocgen.catalog.schema import PACKAGES, OperatorKey, Schema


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


def _point(readings: list[Release]) -> Point:
    release = readings[0]
    if release.package == "onnxruntime":
        return runtime_point(readings)
    return Point(release.label, release.label, Side(readings))


def _timeline(earlier: Sequence[Release], current: Release, catalog: Catalog) -> Timeline:
    _check_order([*earlier, current])
    # Readings of one version, such as those of its CPU and GPU wheels, are one point.
    points = [_point(list(readings)) for _, readings in groupby(earlier, key=lambda each: each.version or id(each))]
    if current.version:
        points.append(_point([each for each in catalog.releases if each.label == current.label]))
    else:
        points.append(Point("the current release", "the current release", Side([current])))
    # Only of onnxruntime is it known which releases there are.
    return Timeline(points, has_gap) if current.package == "onnxruntime" else Timeline(points)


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


class History:
    """What earlier releases tell about the operators that change in place, which are all but the standard's."""

    def __init__(self, builds: PublishedBuilds, earlier: Sequence[Catalog] | None) -> None:
        """`earlier` is oldest first, or None for the built-in history."""
        catalog = builds.catalog
        self.is_built_in = earlier is None
        self.is_on = earlier is None or any(each.operators for each in earlier)
        self._sources = {operator.key: {each.source for each in operator.versions} for operator in catalog.operators}
        self.timelines = _given_timelines(earlier or (), catalog)
        self.runtime = built_in_timeline(builds) if self.is_built_in else self.timelines.get("onnxruntime")
        """The releases of onnxruntime, which also tell where the standard's operators run."""
        if self.runtime and first_runtime(catalog.releases):
            self.timelines["onnxruntime"] = self.runtime

    def _keys(self, package: str) -> list[OperatorKey]:
        """Gives the operators of a package's past, without those that have moved to another source."""
        return [key for key in self.timelines[package].keys if package in self._sources.get(key, {package})]

    def domains(self) -> list[str]:
        """Gives the domains that have a history, among them any that no longer has an operator."""
        return list(dict.fromkeys(domain for package in self.timelines for domain, _ in self._keys(package)))

    def events(self, operator: Operator) -> list[Event]:
        """Gives the releases that changed the operator, newest first."""
        events: list[Event] = []
        for package, timeline in self.timelines.items():
            if package in self._sources[operator.key]:
                events += timeline.events(operator.key)
        return events[::-1]

    def domain_events(self, domain: str) -> list[Event]:
        """Gives the releases that changed any operator of the domain, newest first."""
        events = []
        for package, timeline in self.timelines.items():
            entries: dict[tuple[Point, Point | None], list[Entry]] = {}
            for key in sorted(key for key in self._keys(package) if key[0] == domain):
                for event in timeline.events(key):
                    entries.setdefault((event.point, event.after_gap), []).extend(event.entries)
            for point, after_gap in sorted(entries, key=lambda pair: timeline.points.index(pair[0]), reverse=True):
                events.append(Event(point, after_gap, entries[point, after_gap]))
        return events

    def member_arrivals(self, schema: Schema) -> dict[MemberPlace, Arrival]:
        """Tells when each attribute, input and output came. Those of onnx's schemas come with an opset instead."""
        timeline = self.timelines.get(schema.source)
        if timeline is None or schema.defined_by == "onnx":
            return {}
        return timeline.member_arrivals(schema)
