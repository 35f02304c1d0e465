"""The releases of one package in order, and what each did to the operators that change in place."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.changes import Entry, Kind, Level
from opdocgen.changes.releases import Comparison, ReleaseSet
from opdocgen.changes.schemas import match
from opdocgen.model.merging import merged_versions, operator_keys
from opdocgen.model.release import Kernel
from opdocgen.model.schema import OperatorKey, Schema

MemberPlace = tuple[str, int]
"""`attributes`, `inputs` or `outputs`, and a position among them."""


class Arrival(Struct, frozen=True):
    """When something came to be."""

    point: ReleaseSet
    """The first release that is known to have it."""
    before: ReleaseSet | None
    """The last release that is known to lack it. If there is none, it may be older than `point`."""
    is_across_gap: bool = False
    """Whether a release that was not read may lie between the two."""


class Event(Struct, frozen=True):
    """What one release did to some operators."""

    name: str
    """Such as `onnxruntime 1.20.0`."""
    version: str
    """Such as `1.20.0`, or the name where there is no version."""
    after_gap: str
    """If releases are missing, the version of the last one before them. The changes may have come with any since."""
    entries: list[Entry]


class _State(Struct, frozen=True):
    """All that a release has of one operator. Where two releases have equal states, there is nothing to compare."""

    versions: dict[int, Schema] | None
    newest_opset: int | None
    kernels: list[Kernel] | None = None


def _states(point: ReleaseSet, key: OperatorKey, provider: str | None) -> list[_State]:
    """Gives the state of the schemas or, given a provider, that of each of its builds."""
    if provider is None:
        having = [each for each in point.releases if key in each.versions_by_operator]
        return [_State(each.versions_by_operator[key], each.newest_loadable_opset(key[0])) for each in having[:1]]
    states = []
    for each in point.kernel_sets[provider]:
        versions, newest = each.release.versions_by_operator.get(key), each.release.newest_loadable_opset(key[0])
        states.append(_State(versions, newest, each.build.kernels_by_operator.get(key)))
    return states


class _Track(Struct, frozen=True):
    """The releases that can tell of an operator's schemas, or of its kernels in one provider."""

    points: list[ReleaseSet]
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
    is_up_to_platform = entry.changes[0].kind in (Kind.PLATFORM_HAS, Kind.PLATFORM_LACKS)
    return schema is not None and schema.defined_by != "onnx" and not is_up_to_platform


def _has(point: ReleaseSet, schema: Schema) -> bool:
    return any(schema.version in each.versions_by_operator.get(schema.key, ()) for each in point.releases)


def _are_comparable(arrival: Arrival) -> bool:
    """Tells whether both releases were read on one platform, without which their kernels differ anyway."""
    assert arrival.before
    platforms = {arrival.before.platform, arrival.point.platform} - {""}
    return len(platforms) < 2


def _no_gap(before: ReleaseSet, after: ReleaseSet, provider: str | None) -> bool:
    return False


class Timeline:
    """Tells in which release of one package something came, changed or went."""

    def __init__(
        self, points: Sequence[ReleaseSet], has_gap: Callable[[ReleaseSet, ReleaseSet, str | None], bool] = _no_gap
    ) -> None:
        """The points are oldest first, and the last one is the release that is being documented.

        `has_gap` tells whether a release, with the provider if one is given, may lie between two points.
        """
        self.points = points
        self._has_gap = cache(has_gap)
        self._track = cache(self._find_track)
        self.events = cache(self._find_events)

    @cached_property
    def providers(self) -> list[str]:
        return sorted({provider for point in self.points for provider in point.kernel_sets})

    @cached_property
    def keys(self) -> list[OperatorKey]:
        """Every operator that the package has ever had, among those that are being documented."""
        releases = [release for point in self.points for release in point.releases]
        return [key for key in operator_keys(releases) if self.points[-1].knows(key)]

    def _find_track(self, key: OperatorKey, provider: str | None) -> _Track:
        if provider is None:
            points = [point for point in self.points if point.knows(key)]
        else:
            points = [point for point in self._track(key, None).points if provider in point.kernel_sets]
        states = [_states(point, key, provider) for point in points]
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
            yield from merged_versions(point.releases, key)

    def _entries(self, key: OperatorKey, turn: Arrival, provider: str | None) -> Iterator[Entry]:
        """Gives the changes of the schemas or, given a provider, those of its kernels alone."""
        assert turn.before
        comparison = Comparison(turn.before, turn.point)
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
        found: dict[tuple[ReleaseSet, ReleaseSet | None], dict[object, Entry]] = {}
        for provider in (None, *self.providers):
            for turn in self._track(key, provider).turns:
                after_gap = turn.before if turn.is_across_gap else None
                for entry in self._entries(key, turn, provider):
                    by_version = found.setdefault((turn.point, after_gap), {})
                    versions = entry.old_version, entry.new_version
                    if versions in by_version:
                        entry = replace(entry, changes=by_version[versions].changes + entry.changes)
                    by_version[versions] = entry
        events = []
        for point, gap in sorted(found, key=lambda pair: self.points.index(pair[0])):
            events.append(
                Event(point.name, point.version, gap.version if gap else "", list(found[point, gap].values()))
            )
        return events

    def arrival(self, schema: Schema) -> Arrival | None:
        """Finds the release since which this version has been there."""
        track = self._track(schema.key, None)
        for turn in reversed(track.turns):
            assert turn.before
            if not _has(turn.before, schema):
                return turn
        return Arrival(track.points[0], None) if track.points else None

    def last_break(self, schema: Schema) -> Event | None:
        """Finds the last release that changed this version so that a node of the one before it is not the same."""
        for event in reversed(self.events(schema.key)):
            for entry in event.entries:
                is_in_place = entry.old_version == entry.new_version == schema.version
                if is_in_place and any(change.level is Level.BREAKING for change in entry.changes):
                    return event
        return None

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
            operator = turn.before.operator(schema.key)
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
