"""A small function body as a graph."""

import re
from dataclasses import dataclass

from opdocgen.catalog.schema import FunctionBody

_MOST_NODES = 12


@dataclass(frozen=True, slots=True)
class Box:
    label: str
    is_value: bool
    sources: tuple[int, ...]
    """The positions of the earlier boxes that lead to this one."""


def boxes(body: FunctionBody) -> list[Box]:
    """Gives no boxes for a body that is too large to take in, or has subgraphs, whose edges are not recorded."""
    if not 0 < len(body.nodes) <= _MOST_NODES or ": graph" in body.text:
        return []
    result = [Box(name, True, ()) for name in body.inputs]
    producers = {name: i for i, name in enumerate(body.inputs)}

    def sources(names: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(producers[name] for name in names if name and name in producers))

    for node in body.nodes:
        result.append(Box(node.operator, False, sources(node.inputs)))
        producers.update(dict.fromkeys(node.outputs, len(result) - 1))
    return result + [Box(name, True, sources((name,))) for name in body.outputs]


def mermaid(diagram: list[Box]) -> str:
    lines = []
    for i, box in enumerate(diagram):
        label = re.sub(r"[^A-Za-z0-9_]", lambda match: f"#{ord(match[0])};", box.label) or " "
        lines.append(f'    n{i}(["{label}"])' if box.is_value else f'    n{i}["{label}"]')
        lines += (f"    n{source} --> n{i}" for source in box.sources)
    return "\n".join(["flowchart TD", *lines]) if lines else ""
