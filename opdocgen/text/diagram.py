"""Draws a small function body as a graph, in rows, so that no edge runs through a box.

The layout libraries need Graphviz installed or are no longer kept up, and a dozen boxes need no more than this.
"""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape

from msgspec import Struct

from opdocgen.model import FunctionBody
from opdocgen.text import Box, one_line

GAP = 22
_SLOT_WIDTH = 2
_SWEEPS = 4


class Slot(Struct, eq=False):
    """A box, or the slot of an edge."""

    row: int
    width: float
    x: float = 0
    """How far its middle is from the left."""
    above: list["Slot"] = []
    below: list["Slot"] = []


class Layout(Struct, frozen=True):
    """Where the boxes and edges of one diagram lie."""

    boxes: list[Slot]
    edges: list[list[Slot]]
    """Each runs from a box through any slots to another box."""
    width: float
    rows: int


def _mean(values: Iterable[float]) -> float:
    listed = list(values)  # `statistics` is slow to import
    return math.fsum(listed) / len(listed)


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
    shift = _mean(place.x - wanted[place] for place in row)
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
            _arrange(row, {place: _mean(other.x for other in place.below or [place]) for place in row})
        for row in rows:
            _arrange(row, {place: _mean(other.x for other in place.above or [place]) for place in row})
    left = min(place.x - place.width / 2 for place in places)
    for place in places:
        place.x -= left
    return Layout(boxes, edges, max(place.x + place.width / 2 for place in places), rows[-1][0].row + 1)


_MOST_NODES = 12
_BOX_HEIGHT, _ROW_HEIGHT, _CHARACTER_WIDTH = 26, 62, 8


def boxes(body: FunctionBody, most_nodes: int = _MOST_NODES) -> list[Box]:
    """Gives the boxes of a body, or none if it is too large or has subgraphs, whose edges are not recorded."""
    if not 0 < len(body.nodes) <= most_nodes or ": graph" in body.text:
        return []
    # A sample leaves the optional inputs and outputs out.
    used = {name for node in body.nodes for name in (*node.inputs, *node.outputs)}
    inputs, outputs = ([name for name in side if name in used] for side in (body.inputs, body.outputs))
    result = [Box(name, True, ()) for name in inputs]
    producers = {name: i for i, name in enumerate(inputs)}

    def sources(names: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(producers[name] for name in names if name and name in producers))

    for node in body.nodes:
        result.append(Box(node.operator, False, sources(node.inputs)))
        producers.update(dict.fromkeys(node.outputs, len(result) - 1))
    return result + [Box(name, True, sources((name,))) for name in outputs]


def mermaid(diagram: list[Box]) -> str:
    """Writes the diagram in Mermaid's syntax, which GitHub draws."""
    lines = []
    for i, box in enumerate(diagram):
        label = re.sub(r"[^A-Za-z0-9_]", lambda match: f"#{ord(match[0])};", box.label) or " "
        lines.append(f'    n{i}(["{label}"])' if box.is_value else f'    n{i}["{label}"]')
        lines += (f"    n{source} --> n{i}" for source in box.sources)
    return "\n".join(["flowchart TD", *lines]) if lines else ""


def _path(edge: list[Slot]) -> str:
    """Draws an edge straight through the rows that it passes. It bends only between two rows, where no box is."""
    first, last = edge[0], edge[-1]
    # Several edges into one box end side by side, so that their arrowheads stay apart.
    rank = sorted(last.above, key=lambda place: place.x).index(edge[-2])
    end_x = last.x + (rank - (len(last.above) - 1) / 2) * min(14, last.width / (len(last.above) + 1))
    x = first.x
    commands = [f"M{x:.0f} {first.row * _ROW_HEIGHT + _BOX_HEIGHT}"]
    for place in edge[1:]:
        next_x = end_x if place is last else place.x
        top = place.row * _ROW_HEIGHT
        middle = top - (_ROW_HEIGHT - _BOX_HEIGHT) // 2 - 3
        commands.append(f"C{x:.0f} {middle} {next_x:.0f} {middle} {next_x:.0f} {top - 6}")
        commands.append(f"V{top}m-4-6l4 6l4-6" if place is last else f"V{top + _BOX_HEIGHT}")
        x = next_x
    return "".join(commands)


def svg(diagram: list[Box]) -> str:
    """Draws it from top to bottom. The page's style sheet gives it its colours."""
    labels = [one_line(box.label) for box in diagram]
    layout = lay_out([_CHARACTER_WIDTH * len(label) + 20 for label in labels], [box.sources for box in diagram])
    shapes = [f'<path d="{_path(edge)}"/>' for edge in layout.edges]
    for box, label, place in zip(diagram, labels, layout.boxes, strict=True):
        top = place.row * _ROW_HEIGHT
        size = f'width="{place.width}" height="{_BOX_HEIGHT}" rx="{13 if box.is_value else 3}"'
        shapes.append(f'<rect x="{place.x - place.width / 2:.0f}" y="{top}" {size}/>')
        shapes.append(f'<text x="{place.x:.0f}" y="{top + 17}">{escape(label)}</text>')
    width, height = round(layout.width) + 12, (layout.rows - 1) * _ROW_HEIGHT + _BOX_HEIGHT + 4
    about = 'class="onnx-diagram" role="img" aria-label="The nodes, from top to bottom"'
    size = f'width="{width}" viewBox="-6 -2 {width} {height}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {about} {size}>{"".join(shapes)}</svg>'
