"""Turns the graph that a CPU session saved back into the one that any provider is offered.

A session saves its graph only after it has fitted it to the CPU. By then it has put casts around the float16 nodes,
and function bodies in the place of the nodes that the CPU has no kernel for. Both show in the names that it makes up.
"""

from __future__ import annotations

from typing import Any

from .graphs import subgraphs

_CAST = "InsertedPrecisionFreeCast_"
_INLINED = "_inlfunc_"


def _original_nodes(graph: Any) -> dict[str, Any]:
    """Files each node, of the subgraphs too, under its first output."""
    found = {}
    for node in graph.node:
        found[next(filter(None, node.output), "")] = node
        for subgraph in subgraphs(node):
            found |= _original_nodes(subgraph)
    return found


def _undo(graph: Any, originals: dict[str, Any]) -> None:
    nodes = [node for node in graph.node if not node.name.startswith(_CAST)]
    for node in nodes:
        for names in (node.input, node.output):
            names[:] = [name.removeprefix(_CAST) for name in names]
        for subgraph in subgraphs(node):
            _undo(subgraph, originals)
    writers = {name: position for position, node in enumerate(nodes) for name in node.output}
    kept = dict(enumerate(nodes))
    for output in writers.keys() & originals.keys():
        original, last = originals[output], writers[output]
        prefix = f"{_INLINED}{original.op_type}_"
        if original.domain in ("", "ai.onnx", "com.microsoft") and nodes[last].op_type != original.op_type:
            inside = [name for name in nodes[last].input if name.startswith(prefix)]
            if inside:
                kept[last] = original
            while inside:
                if body_node := kept.pop(writers.get(inside.pop(), -1), None):
                    inside += (name for name in body_node.input if name.startswith(prefix))
    del graph.node[:], graph.value_info[:]
    graph.node.extend(kept.values())


def undo_cpu_rewrites(graph: Any, original: Any) -> None:
    _undo(graph, _original_nodes(original))
