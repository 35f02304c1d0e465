"""Sorts earlier releases into one timeline for each package that is being documented."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from opdocgen.analysis.changes.side import Side
from opdocgen.analysis.changes.steps import Entry, Step
from opdocgen.analysis.changes.timeline import Arrival, Event, MemberPlace, Point, Timeline
from opdocgen.base.errors import OpdocgenError
from opdocgen.base.versions import parse_version, version_order
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.release import Release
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
    if best is None or (len(candidates) > 1 and not any(_likeness(earlier, best))):
        return None
    return best


def _oldest_first(catalog: Catalog) -> list[Release]:
    """One snapshot can hold several releases of a package, in the order of its sources."""
    releases: list[Release] = []
    for release in catalog.releases:
        # Of a second release, format 1 saved nothing that could be told from the first.
        if not (release.scope.borrowed and any(each.package == release.package for each in releases)):
            releases.append(release)
    return sorted(releases, key=lambda release: version_order(release.version))


def _check_order(releases: Sequence[Release]) -> None:
    """In any other order, "since" would name the wrong release."""
    for first, second in pairwise(release for release in releases if release.version):
        before, after = parse_version(first.version), parse_version(second.version)
        if before and after and after < before:
            raise OpdocgenError(
                f"{first.label} comes before {second.version}; give --history earlier releases, oldest first"
            )


def _timeline(earlier: Sequence[Release], current: Release, catalog: Catalog) -> Timeline:
    _check_order([*earlier, current])
    points = []
    # Readings of one version, such as those of its CPU and GPU wheels, are one point.
    for _, readings in groupby(earlier, key=lambda release: release.version or id(release)):
        side = Side(list(readings))
        points.append(Point(side.releases[0].label, side))
    readings_now = [each for each in catalog.releases if each.label == current.label] if current.version else [current]
    points.append(Point(current.label if current.version else "the current release", Side(readings_now)))
    return Timeline(points)


class History:
    """What earlier releases tell about the operators that change in place, which are all but the standard's."""

    def __init__(self, earlier: Sequence[Catalog], current: Catalog) -> None:
        """`earlier` is oldest first."""
        self._sources = {operator.key: {each.source for each in operator.versions} for operator in current.operators}
        pasts: dict[int, list[Release]] = {}
        for catalog in earlier:
            for release in _oldest_first(catalog):
                if successor := _successor(release, current.releases):
                    pasts.setdefault(id(successor), []).append(release)
        self.timelines: dict[str, Timeline] = {}
        for release in current.releases:
            if id(release) in pasts:
                self.timelines.setdefault(release.package, _timeline(pasts[id(release)], release, current))

    def _keys(self, package: str) -> list[OperatorKey]:
        """An operator that another source defines by now has moved there, and was not removed."""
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

    def steps(self, domain: str) -> Iterable[Step]:
        """Gives the releases that changed any operator of the domain, newest first."""
        for package, timeline in self.timelines.items():
            by_release: dict[Point, list[Entry]] = {}
            for key in sorted(key for key in self._keys(package) if key[0] == domain):
                for event in timeline.events(key):
                    by_release.setdefault(event.arrival.point, []).extend(event.entries)
            for before, point in reversed(list(pairwise(timeline.points))):
                if point in by_release:
                    yield Step(before.name, point.name, tuple(by_release[point]))

    def member_arrivals(self, schema: Schema) -> dict[MemberPlace, Arrival]:
        timeline = self.timelines.get(schema.source)
        if timeline is None or schema.defined_by == "onnx":
            return {}
        return timeline.member_arrivals(schema)
