"""Finds what is wrong with a model's graphs and functions as a whole. The history tells which releases mind."""

from __future__ import annotations

import os
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from math import prod
from pathlib import Path, PurePath
from typing import Any

from . import Record
from .graphs import all_nodes, called_key, function_key, node_name, onnx_domain, opsets_of, subgraphs
from .value_types import tensor_type, type_text

Taken = MutableMapping[str, None]
"""The names of the inputs and initializers that a graph sees. It is a mapping, so that graphs can chain theirs."""


def flaw(key: str, subject: str, nodes: Iterable[Any] = ()) -> Record:
    return {"key": key, "subject": subject, "nodes": [node_name(node) for node in nodes]}


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if name and count > 1]


def _byte_count(tensor: Any) -> int | None:
    """Gives None for a type that packs several values into one number, or spreads one over two."""
    try:
        dtype = import_module("onnx.helper").tensor_dtype_to_np_dtype(tensor.data_type)
    except KeyError:
        return None
    is_plain = dtype.kind in "biuf" and dtype.type.__module__ == "numpy"
    return int(prod(tensor.dims) * dtype.itemsize) if is_plain else None


def _has_wrong_size(tensor: Any) -> bool:
    if (size := _byte_count(tensor)) is None:
        return False
    if tensor.HasField("raw_data"):
        return len(tensor.raw_data) != size
    field = import_module("onnx.helper").tensor_dtype_to_field(tensor.data_type)
    return len(getattr(tensor, field)) != int(prod(tensor.dims))


def _external_flaws(tensor: Any, name: str, folder: Path) -> Iterator[Record]:
    """Looks at the size of the file alone."""
    entries = {each.key: each.value for each in tensor.external_data}
    location, size = entries.get("location", ""), _byte_count(tensor)
    if PurePath(location).anchor:
        yield flaw("external-absolute", location)
    elif PurePath(os.path.normpath(location)).parts[:1] == ("..",):
        yield flaw("external-outside", location)
    try:
        offset, length = int(entries.get("offset", 0)), int(entries.get("length", 0))
        file, end = folder / location, offset + (length or size or 0)
        is_whole = file.is_file() and file.stat().st_size >= end
    except (ValueError, OSError):
        length, is_whole = 0, False
    if not is_whole:
        yield flaw("external-missing", location or name)
    if length and size is not None and length != size:
        yield flaw("external-length", name)


def _unknown_elements(model: Any) -> Iterator[Record]:
    """Finds inputs and outputs with no valid element type. A later IR version may have types that onnx lacks."""
    onnx = import_module("onnx")
    for value in (*model.graph.input, *model.graph.output):
        number = value.type.tensor_type.elem_type
        is_unknown = number not in onnx.TensorProto.DataType.values() and model.ir_version <= onnx.IR_VERSION
        if value.type.HasField("tensor_type") and (is_unknown or not number):
            yield flaw("element-type", value.name)


def _contradicts_shape(value: Any, tensor: Any) -> bool:
    if not value.type.tensor_type.HasField("shape"):
        return False
    dims = value.type.tensor_type.shape.dim
    if len(dims) != len(tensor.dims):
        return True
    return any(dim.HasField("dim_value") and dim.dim_value != size for dim, size in zip(dims, tensor.dims, strict=True))


def _inputs(graph: Any) -> Iterator[Record]:
    initializers = {each.name: each for each in graph.initializer}
    for name in _repeated(each.name for each in graph.input):
        yield flaw("input-twice", name)
    for value in graph.input:
        tensor, declared = initializers.get(value.name), type_text(value.type)
        if tensor is not None and declared.startswith("tensor") and declared != tensor_type(tensor.data_type):
            yield flaw("initializer-type", value.name)
        elif tensor is not None and _contradicts_shape(value, tensor):
            yield flaw("initializer-shape", value.name)


class _Flaws:
    """Collects the flaws of one model, and sorts the nodes of its graphs as onnxruntime does."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.found: list[Record] = []

    def _tensor(self, tensor: Any, name: str) -> None:
        if tensor.data_location == tensor.EXTERNAL:
            self.found += _external_flaws(tensor, name, self._folder)
        elif _has_wrong_size(tensor):
            self.found.append(flaw("initializer-size", name))

    def _writers(self, nodes: Sequence[Any], taken: Taken) -> dict[str, int]:
        """Gives the position of the node that writes each value."""
        writers: dict[str, int] = {}
        for position, node in enumerate(nodes):
            for name in filter(None, node.output):
                if name in writers:
                    self.found.append(flaw("written-twice", name, [nodes[writers[name]], node]))
                elif name in taken:
                    self.found.append(flaw("overwrites", name, [node]))
                writers[name] = position
            self.found += (flaw("attribute-twice", each, [node]) for each in _repeated(a.name for a in node.attribute))
        self.found += (flaw("node-name-twice", name) for name in _repeated(node.name for node in nodes))
        return writers

    def _body(self, owner: Any, outputs: Iterable[str], taken: Taken) -> tuple[list[int], set[str]]:
        """Gives an order of the nodes in which each follows those that it reads, and all the values that are read."""
        nodes = list(owner.node)
        writers = self._writers(nodes, taken)
        needs: dict[int, list[int]] = {}
        all_read = set(outputs)
        for position, node in enumerate(nodes):
            read = set(node.input) | self._read_by_subgraphs(node, taken)
            needs[position] = sorted(writers[name] for name in read if name in writers)
            all_read |= read
        for name in outputs:
            if name not in writers and name not in taken:
                self.found.append(flaw("unwritten-output", name))
        for node in nodes:
            for attribute in node.attribute:
                if attribute.HasField("t") and all_read.intersection(node.output):
                    self._tensor(attribute.t, node.output[0])
        order = list(needs)
        if any(needed >= position for position in needs for needed in needs[position]):
            try:
                order = list(TopologicalSorter(needs).static_order())
            except CycleError as error:
                self.found.append(flaw("cycle", "", [nodes[position] for position in error.args[1][1:]]))
        return order, all_read - writers.keys()

    def _read_by_subgraphs(self, node: Any, taken: Taken) -> set[str]:
        """Gives the values that the node's subgraphs read, and notes those that they overwrite.

        Any other name of the graph around may come after the node, and is then free to be used again.
        """
        graphs = list(subgraphs(node))
        read: set[str] = set()
        for graph in graphs:
            read |= self.graph(graph, taken)
        for graph in graphs:
            for inner in graph.node:
                for name in inner.output:
                    if name and name not in taken and (name in read or name in node.input):
                        self.found.append(flaw("overwrites", name, [inner]))
        return read

    def graph(self, graph: Any, outer: Taken | None) -> set[str]:
        """Gives the values that a graph reads of those around it. The main graph has no `outer`."""
        own = dict.fromkeys(each.name for each in (*graph.input, *graph.initializer))
        own |= dict.fromkeys(each.values.name for each in graph.sparse_initializer)
        outputs = [each.name for each in graph.output]
        self.found += _inputs(graph)
        if outer is not None:
            written = {name for node in graph.node for name in node.output}
            returned = [name for name in outputs if name not in written and name not in own]
            self.found += (flaw("returns-outer", name) for name in returned)
            outputs = [name for name in outputs if name not in returned]
        order, read = self._body(graph, outputs, ChainMap(own, outer) if outer else own)
        if order != sorted(order):
            nodes = [graph.node[position] for position in order]
            rank = {id(node): position for position, node in enumerate(nodes)}
            graph.node.sort(key=lambda node: rank[id(node)])
        # onnxruntime drops an initializer that nothing reads.
        for tensor in graph.initializer:
            if tensor.name in read:
                self._tensor(tensor, tensor.name)
        return read - own.keys()

    def function(self, function: Any, nodes: Iterable[Any]) -> None:
        """`nodes` are those of its subgraphs too."""
        order, _ = self._body(function, list(function.output), {})
        if order != sorted(order):
            self.found.append(flaw("function-order", function.name))
        imported = opsets_of(function)
        if lacking := [node for node in nodes if onnx_domain(node.domain) not in imported]:
            self.found.append(flaw("function-lacks-import", function.name, lacking))


def _import_flaws(model: Any, nodes: Sequence[Any]) -> Iterator[Record]:
    """Finds the nodes whose domain is imported at no valid opset, and the calls whose domain is not imported."""
    functions, opsets = set(map(function_key, model.functions)), opsets_of(model)
    for node in nodes:
        domain = onnx_domain(node.domain)
        if functions and called_key(node) in functions:
            if node.domain and node.domain not in opsets:
                yield flaw("function-not-imported", node.domain, [node])
        elif opsets.get(domain, 1) < 1:
            yield flaw("opset-below-one", domain or "ai.onnx", [node])


def _follow_calls(model: Any, nodes: Sequence[Any], flaws: _Flaws, max_nesting: int) -> None:
    """Starts from the main graph's nodes, since onnxruntime does not look into a function that is never called."""
    functions = {function_key(each): each for each in model.functions}
    waiting, seen = list(nodes), set()
    while functions and waiting:
        node = waiting.pop()
        if (key := called_key(node)) not in functions:
            continue
        function = functions[key]
        if len(node.input) > len(function.input) or len(node.output) != len(function.output):
            flaws.found.append(flaw("function-arguments", function.name, [node]))
        if key not in seen:
            seen.add(key)
            inside = list(all_nodes(function.node, max_nesting))
            flaws.function(function, inside)
            waiting += inside


def find_flaws(model: Any, folder: Path, max_nesting: int) -> list[Record]:
    """Gives each flaw once, with all its nodes. It also sorts the nodes of each graph, as inference needs them."""
    flaws = _Flaws(folder)
    flaws.graph(model.graph, None)
    nodes = list(all_nodes(model.graph.node, max_nesting))
    flaws.found += _import_flaws(model, nodes)
    _follow_calls(model, nodes, flaws, max_nesting)
    names = (":".join(function_key(each)) for each in model.functions)
    flaws.found += (flaw("function-twice", name.partition(":")[2]) for name in _repeated(names))
    flaws.found += _unknown_elements(model)
    if not (model.graph.input or model.graph.node or model.graph.initializer):
        flaws.found.append(flaw("empty", ""))
    initialized = {each.name for each in model.graph.initializer}
    for value in model.graph.input:
        if not value.HasField("type") and value.name not in initialized:
            flaws.found.append(flaw("untyped-input", value.name))
    joined: dict[tuple[str, str], Record] = {}
    for each in flaws.found:
        first = joined.setdefault((each["key"], each["subject"]), {**each, "nodes": []})
        first["nodes"] += each["nodes"]
    return list(joined.values())
