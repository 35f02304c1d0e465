"""The releases of one package in order, and what each did to the operators that change in place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from opdocgen.analysis.changes.pairing import match
from opdocgen.analysis.changes.releases import Comparison
from opdocgen.analysis.changes.side import Side
from opdocgen.analysis.changes.steps import Entry
from opdocgen.catalog.merging import operator_keys
from opdocgen.catalog.schema import OperatorKey, Schema

MemberPlace = tuple[str, int]
"""`attributes`, `inputs` or `outputs`, and a position among them."""


@dataclass(frozen=True, eq=False)
class Point:
    """One release on a timeline."""

    name: str
    side: Side


@dataclass(frozen=True, slots=True)
class Arrival:
    """When something came to be."""

    point: Point
    """The first release that is known to have it."""
    before: Point | None
    """The last release that is known to lack it. If there is none, it may be older than `point`."""


@dataclass(frozen=True, slots=True)
class Event:
    """What one release did to one operator."""

    arrival: Arrival
    entries: list[Entry]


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
    """What onnx defines changes by opset, and onnxruntime's copy of it is no news."""
    schema = entry.operator.at(entry.new_version or entry.old_version)
    return schema is not None and schema.defined_by != "onnx"


class Timeline:
    def __init__(self, points: Sequence[Point]) -> None:
        """The points are oldest first, and the last one is the release that is being documented."""
        self.points = points

    @cached_property
    def keys(self) -> list[OperatorKey]:
        """Every operator that the package has ever had, among those that are being documented."""
        releases = [release for point in self.points for release in point.side.releases]
        return [key for key in operator_keys(releases) if self.points[-1].side.knows(key)]

    def _points_that_know(self, key: OperatorKey) -> list[Point]:
        return [point for point in self.points if point.side.knows(key)]

    def events(self, key: OperatorKey) -> Iterable[Event]:
        """Gives the releases that changed the operator, oldest first."""
        for before, point in pairwise(self._points_that_know(key)):
            entries = list(filter(_is_in_place, Comparison(before.side, point.side).entries(key)))
            if entries:
                yield Event(Arrival(point, before), entries)

    def member_arrivals(self, schema: Schema) -> dict[MemberPlace, Arrival]:
        """Follows each attribute, input and output back through the releases, up to one that lacks it."""
        points = self._points_that_know(schema.key)
        if len(points) < 2:
            return {}
        # For each member that has not been lost sight of, its place in the release that the walk has reached.
        followed = _counterparts(schema, schema)
        arrivals = {}
        for point, before in pairwise(reversed(points)):
            operator = before.side.operator(schema.key)
            earlier = operator.at(schema.version) if operator else None
            if earlier is schema:
                continue
            counterparts = _counterparts(schema, earlier) if earlier else {}
            for member, place in list(followed.items()):
                if place in counterparts:
                    followed[member] = counterparts[place]
                else:
                    arrivals[member] = Arrival(point, before)
                    del followed[member]
            schema = earlier or schema
        return arrivals | dict.fromkeys(followed, Arrival(points[0], None))
