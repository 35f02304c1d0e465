"""The releases of one package in order, and what each did to the operators that change in place."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.analysis.changes.pairing import match
from opdocgen.analysis.changes.releases import Comparison
from opdocgen.analysis.changes.steps import Entry
from opdocgen.analysis.runtimes.point import Side
from opdocgen.catalog.merging import merged_versions, operator_keys
from opdocgen.catalog.schema import OperatorKey, Schema

MemberPlace = tuple[str, int]
"""`attributes`, `inputs` or `outputs`, and a position among them."""


@dataclass(frozen=True, eq=False)
class Point:
    """One release on a timeline."""

    name: str
    """Such as `onnxruntime 1.20.0`."""
    version: str
    """Such as `1.20.0`, or the name where there is no version."""
    side: Side


class Arrival(Struct, frozen=True):
    """When something came to be."""

    point: Point
    """The first release that is known to have it."""
    before: Point | None
    """The last release that is known to lack it. If there is none, it may be older than `point`."""
    is_across_gap: bool = False
    """Whether a release that was not read may lie between the two."""


class Event(Struct, frozen=True):
    """What one release did to one operator."""

    point: Point
    after_gap: Point | None
    """If releases are missing, the last one before them. The changes may have come with any since."""
    entries: list[Entry]


class Run(Struct, frozen=True):
    """Releases in a row that all have something."""

    arrival: Arrival
    last: Point | None
    """None if the run goes on to the last release that is known."""


class Support(Struct, frozen=True):
    """Which releases have a version of an operator, or a provider's kernel for it."""

    runs: list[Run]
    known_up_to: Point


class _Track(Struct, frozen=True):
    """The releases that can tell of an operator's schemas, or of its kernels in one provider."""

    points: list[Point]
    turns: list[Arrival]
    """The steps at which anything differs. Most releases leave most operators alone."""


def _counterparts(schema: Schema, earlier: Schema) -> dict[MemberPlace, MemberPlace]:
    """Finds the place that each member had in an earlier release. A renamed input is the same input."""
    places: dict[MemberPlace, MemberPlace] = {}
    earlier_attributes = {attribute.name: position for position, attribute in enumerate(earlier.attributes)}
    for position, attribute in enumerate(schema.attributes):
        if attribute.name in earlier_attributes:
            places["attributes", position] = ("attributes", earlier_attributes[attribute.name])
    for side, now, then in (("inputs", schema.inputs, earlier.inputs), ("outputs", schema.outputs, earlier.outputs)):
        for position, earlier_position in match(now, then).items():
            places[side, position] = (side, earlier_position)
    return places


def _is_in_place(entry: Entry) -> bool:
    """Tells whether a release made this change. What onnx defines changes by opset, and a platform by no release."""
    schema = entry.operator.at(entry.new_version or entry.old_version)
    return schema is not None and schema.defined_by != "onnx" and not entry.changes[0].kind.startswith("platform-")


def _has(point: Point, schema: Schema, provider: str | None) -> bool:
    """Tells whether a release loads this version or, given a provider, has a kernel for it."""
    if provider is not None:
        return any(each.has_kernel(schema) for each in point.side.kernel_sets[provider])
    for release in point.side.releases:
        newest = release.newest_loadable_opset(schema.domain) or schema.version
        own = release.versions_by_operator.get(schema.key, {}).get(schema.version)
        if own and schema.version <= newest:
            # For the standard's operators the claim is that a node loads, and one of a deprecated version does not.
            return not (own.deprecated and schema.defined_by == "onnx")
    return False


def _are_comparable(arrival: Arrival) -> bool:
    """Tells whether both releases were read on one platform, without which their kernels differ anyway."""
    assert arrival.before
    platforms = {arrival.before.side.platform, arrival.point.side.platform} - {""}
    return len(platforms) < 2


def _no_gap(before: Point, after: Point, provider: str | None) -> bool:
    return False


class Timeline:
    """Tells in which release of one package something came, changed or went."""

    def __init__(self, points: Sequence[Point], has_gap: Callable[[Point, Point, str | None], bool] = _no_gap) -> None:
        """The points are oldest first, and the last one is the release that is being documented.

        `has_gap` tells whether a release, with the provider if one is given, may lie between two points.
        """
        self.points = points
        self._has_gap = cache(has_gap)
        self._track = cache(self._find_track)
        self.events = cache(self._find_events)

    @cached_property
    def providers(self) -> list[str]:
        return sorted({provider for point in self.points for provider in point.side.kernel_sets})

    @cached_property
    def keys(self) -> list[OperatorKey]:
        """Every operator that the package has ever had, among those that are being documented."""
        releases = [release for point in self.points for release in point.side.releases]
        return [key for key in operator_keys(releases) if self.points[-1].side.knows(key)]

    def _find_track(self, key: OperatorKey, provider: str | None) -> _Track:
        if provider is None:
            points = [point for point in self.points if point.side.knows(key)]
        else:
            points = [point for point in self._track(key, None).points if provider in point.side.kernel_sets]
        states = [point.side.state(key, provider) for point in points]
        turns = []
        for position in range(1, len(points)):
            if states[position] != states[position - 1]:
                before, point = points[position - 1], points[position]
                turns.append(Arrival(point, before, self._has_gap(before, point, provider)))
        return _Track(points, turns)

    def _schemas(self, key: OperatorKey) -> Iterator[Schema]:
        """Gives every schema that the operator has had."""
        track = self._track(key, None)
        for point in [*track.points[:1], *(turn.point for turn in track.turns)]:
            yield from merged_versions(point.side.releases, key)

    def _entries(self, key: OperatorKey, turn: Arrival, provider: str | None) -> Iterator[Entry]:
        """Gives the changes of the schemas or, given a provider, those of its kernels alone."""
        assert turn.before
        comparison = Comparison(turn.before.side, turn.point.side)
        if provider is None:
            entries = comparison.entries(key, with_kernels=False)
        else:
            entries = comparison.kernel_entries(key, provider) if _are_comparable(turn) else []
        return filter(_is_in_place, entries)

    def _find_events(self, key: OperatorKey) -> list[Event]:
        """Gives the releases that changed the operator, oldest first."""
        if all(schema.defined_by == "onnx" for schema in self._schemas(key)):
            return []
        # The schemas and each provider's kernels are followed apart, and what one release did to them is joined.
        found: dict[tuple[Point, Point | None], dict[object, Entry]] = {}
        for provider in (None, *self.providers):
            for turn in self._track(key, provider).turns:
                after_gap = turn.before if turn.is_across_gap else None
                for entry in self._entries(key, turn, provider):
                    by_version = found.setdefault((turn.point, after_gap), {})
                    versions = entry.old_version, entry.new_version
                    if versions in by_version:
                        entry = replace(entry, changes=by_version[versions].changes + entry.changes)
                    by_version[versions] = entry
        events = [Event(point, after_gap, list(entries.values())) for (point, after_gap), entries in found.items()]
        return sorted(events, key=lambda event: self.points.index(event.point))

    def support(self, schema: Schema, provider: str | None) -> Support | None:
        """Finds the releases that load this version or, given a provider, have a kernel for it.

        It gives None if no release can tell.
        """
        track = self._track(schema.key, provider)
        if not track.points:
            return None
        runs = []
        arrival = Arrival(track.points[0], None) if _has(track.points[0], schema, provider) else None
        for turn in track.turns:
            has_it = _has(turn.point, schema, provider)
            if has_it and arrival is None:
                arrival = turn
            elif arrival and not has_it:
                runs.append(Run(arrival, turn.before))
                arrival = None
        if arrival:
            runs.append(Run(arrival, None))
        return Support(runs, track.points[-1])

    def member_arrivals(self, schema: Schema) -> dict[MemberPlace, Arrival]:
        """Follows each attribute, input and output back through the releases, up to one that lacks it."""
        track = self._track(schema.key, None)
        if len(track.points) < 2:
            return {}
        # For each member that has not been lost sight of, its place in the release that the walk has reached.
        followed = _counterparts(schema, schema)
        arrivals = {}
        for turn in reversed(track.turns):
            assert turn.before
            operator = turn.before.side.operator(schema.key)
            earlier = operator.at(schema.version) if operator else None
            counterparts = _counterparts(schema, earlier) if earlier else {}
            for member, place in list(followed.items()):
                if place in counterparts:
                    followed[member] = counterparts[place]
                else:
                    arrivals[member] = turn
                    del followed[member]
            schema = earlier or schema
        return arrivals | dict.fromkeys(followed, Arrival(track.points[0], None))
