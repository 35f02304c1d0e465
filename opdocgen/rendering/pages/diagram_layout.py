"""Places the boxes of a small graph in rows, so that no edge runs through a box.

An edge that passes a row gets a narrow slot of its own there. The layout libraries need Graphviz installed or are no
longer kept up, and a dozen boxes need no more than this.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

GAP = 22
_SLOT_WIDTH = 2
_SWEEPS = 4


@dataclass(eq=False)
class Slot:
    """A box, or the slot of an edge."""

    row: int
    width: float
    x: float = 0
    """How far its middle is from the left."""
    above: list["Slot"] = field(default_factory=list)
    below: list["Slot"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Layout:
    """Where the boxes and edges of one diagram lie."""

    boxes: list[Slot]
    edges: list[list[Slot]]
    """Each runs from a box through any slots to another box."""
    width: float
    rows: int


def _rows(sources: Sequence[Sequence[int]]) -> list[int]:
    rows: list[int] = []
    for own in sources:
        rows.append(max((rows[source] + 1 for source in own), default=0))
    for box in reversed(range(len(sources))):
        # A box sits just above its first reader, which keeps edges short.
        readers = [reader for reader, own in enumerate(sources) if box in own]
        rows[box] = min((rows[reader] - 1 for reader in readers), default=rows[box])
    return rows


def _arrange(row: list[Slot], wanted: dict[Slot, float]) -> None:
    """Puts the places side by side, as near as can be to where they are wanted."""
    row.sort(key=wanted.__getitem__)
    right_end = float("-inf")
    for place in row:
        place.x = max(wanted[place], right_end + GAP + place.width / 2)
        right_end = place.x + place.width / 2
    shift = fmean(place.x - wanted[place] for place in row)
    for place in row:
        place.x -= shift


def lay_out(widths: Sequence[float], sources: Sequence[Sequence[int]]) -> Layout:
    """Places the boxes. `sources` has, for each box, the positions of the earlier ones that lead to it."""
    boxes = [Slot(row, width) for row, width in zip(_rows(sources), widths, strict=True)]
    edges = []
    for box, own in zip(boxes, sources, strict=True):
        for source in own:
            slots = [Slot(row, _SLOT_WIDTH) for row in range(boxes[source].row + 1, box.row)]
            edges.append([boxes[source], *slots, box])
    places = boxes + [slot for edge in edges for slot in edge[1:-1]]
    for edge in edges:
        for position in range(1, len(edge)):
            edge[position].above.append(edge[position - 1])
            edge[position - 1].below.append(edge[position])

    rows = [[place for place in places if place.row == number] for number in sorted({place.row for place in places})]
    # Each place moves towards its neighbours, from the bottom up and then from the top down.
    for _ in range(_SWEEPS):
        for row in reversed(rows):
            _arrange(row, {place: fmean(other.x for other in place.below or [place]) for place in row})
        for row in rows:
            _arrange(row, {place: fmean(other.x for other in place.above or [place]) for place in row})
    left = min(place.x - place.width / 2 for place in places)
    for place in places:
        place.x -= left
    return Layout(boxes, edges, max(place.x + place.width / 2 for place in places), rows[-1][0].row + 1)
