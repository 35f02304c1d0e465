"""Walks the nodes of a graph, and finds out which values they cannot do without."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def onnx_domain(name: str) -> str:
    """Gives the default domain in the spelling that schemas have."""
    return "" if name == "ai.onnx" else name


def name_with_overload(name: str, owner: Any) -> str:
    overload = getattr(owner, "overload", "")
    return f"{name}:{overload}" if overload else name


def called_key(node: Any) -> tuple[str, str]:
    """Gives the domain and the name of what a node calls."""
    return onnx_domain(node.domain), name_with_overload(node.op_type, node)


def function_key(function: Any) -> tuple[str, str]:
    """Gives the `called_key` of the nodes that call a local function."""
    return onnx_domain(function.domain), name_with_overload(function.name, function)


def opsets_of(owner: Any) -> dict[str, int]:
    """Gives the opsets that a model or a function imports."""
    return {onnx_domain(each.domain): each.version for each in owner.opset_import}


def node_name(node: Any) -> str:
    """Calls a node with no name by its operator and its first output."""
    return str(node.name or f"{node.op_type}→{next(iter(node.output), '')}")


def subgraphs(node: Any) -> Iterator[Any]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def all_nodes(nodes: Iterable[Any], levels_left: int) -> Iterator[Any]:
    """Gives the nodes and those of their subgraphs. Raises RecursionError if these are nested too deeply."""
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            if not levels_left:
                raise RecursionError
            yield from all_nodes(graph.node, levels_left - 1)


def in_dependency_order(nodes: Iterable[Any], max_nesting: int) -> list[Any]:
    """Puts each node after those whose outputs it reads, as onnxruntime does. Nodes in a cycle stay as they are."""
    nodes = list(nodes)
    writers = {name: position for position, node in enumerate(nodes) for name in node.output if name}
    needs = {
        position: [writers[name] for each in all_nodes([node], max_nesting) for name in each.input if name in writers]
        for position, node in enumerate(nodes)
    }
    if all(needed < position for position in needs for needed in needs[position]):
        return nodes
    try:
        return [nodes[position] for position in TopologicalSorter(needs).static_order()]
    except CycleError:
        return nodes


@cache
def _runtime_schemas() -> dict[tuple[str, str], list[Any]]:
    """Gives the versions of each of onnxruntime's operators, newest first."""
    schemas: dict[tuple[str, str], list[Any]] = {}
    if find_spec("onnxruntime"):
        listed = import_module("onnxruntime.capi.onnxruntime_pybind11_state").get_all_operator_schema()
        for schema in sorted(listed, key=lambda schema: -schema.since_version):
            schemas.setdefault((schema.domain, schema.name), []).append(schema)
    return schemas


@cache
def find_schema(domain: str, name: str, opset: int) -> Any:
    """Gives the version in effect of an operator of onnx or else of onnxruntime, or None."""
    defs = import_module("onnx.defs")
    domain = onnx_domain(domain)
    try:
        return defs.get_schema(name, opset, domain)
    except (defs.SchemaError, TypeError):  # no opset has more than 32 bits
        return next((each for each in _runtime_schemas().get((domain, name), ()) if each.since_version <= opset), None)


class OptionalInputs:
    """A call may leave out an input of a local function if the body passes it only to inputs that are optional."""

    def __init__(self, functions: Iterable[tuple[Any, list[Any]]]) -> None:
        """Each function comes with all its nodes."""
        self._functions = {function_key(function): (function, nodes) for function, nodes in functions}
        self._found: dict[tuple[str, str], set[int]] = {}

    def of(self, function: Any) -> set[int]:
        """Gives the positions of the function's optional inputs."""
        key = function_key(function)
        if key not in self._found:
            self._found[key] = set()  # what a function that calls itself sees
            needed = self._needed_values(*self._functions[key])
            self._found[key] = {position for position, name in enumerate(function.input) if name not in needed}
        return self._found[key]

    def _needed_values(self, function: Any, nodes: list[Any]) -> set[str]:
        opsets = opsets_of(function)
        needed = set(function.output)
        for node in nodes:
            optional = self._optional_positions(node, opsets.get(onnx_domain(node.domain), 1))
            needed.update(name for position, name in enumerate(node.input) if position not in optional)
            for graph in subgraphs(node):
                needed.update(output.name for output in graph.output)
        return needed

    def _optional_positions(self, node: Any, opset: int) -> set[int]:
        if called := self._functions.get(called_key(node)):
            return self.of(called[0])
        schema = find_schema(node.domain, node.op_type, opset)
        formal = schema.inputs if schema else []
        return {position for position, each in enumerate(formal) if each.option.name == "Optional"}
