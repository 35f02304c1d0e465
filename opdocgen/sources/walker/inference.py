"""Asks onnx's shape inference for the first node that it fails on, as onnxruntime would put the model to it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from importlib import import_module
from math import prod
from typing import Any

from . import Record
from .graphs import node_name, onnx_domain, subgraphs
from .schemas import protos
from .value_types import type_proto

_MOST_VALUES = 1024  # a larger constant is a weight, and says nothing about a shape
_FIRST_WITH_CONSTANTS = 4  # from this IR version on, an initializer that is an input too may be overridden
_PLACE = re.compile(r"\(op_type:([^,)]*)(?:, node name: (.*?))?\): ")
_NODE = re.compile(r" in node \S+ \(.*\)\.?$")
_EXTERNAL = re.compile("Cannot parse data from external tensors.* for tensor: (.*)")
# onnxruntime only warns where the model declares another shape, and checks declared types itself.
_CONTRADICTION = re.compile("Inferred .* existing|type case mismatch|Mismatch between inferred and declared")


def _turn_weights_into_inputs(model: Any) -> None:
    graph = model.graph
    inputs = {each.name for each in graph.input}
    for position in reversed(range(len(graph.initializer))):
        tensor = graph.initializer[position]
        is_overridable = tensor.name in inputs and model.ir_version >= _FIRST_WITH_CONSTANTS
        if is_overridable or prod(tensor.dims) > _MOST_VALUES:
            if tensor.name not in inputs:
                helper = import_module("onnx.helper")
                graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
            del graph.initializer[position]


def _forget_negative_sizes(graph: Any) -> None:
    """Exporters write -1 for a size that is not known, and onnxruntime takes it so."""
    for value in (*graph.input, *graph.output, *graph.value_info):
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_value < 0:
                dim.ClearField("dim_value")
    for node in graph.node:
        for subgraph in subgraphs(node):
            _forget_negative_sizes(subgraph)


def _cut_out_other_domains(model: Any, types: Mapping[str, str]) -> None:
    """onnx reports nothing after an operator that it does not know, so the outputs of those become inputs."""
    graph, defs = model.graph, import_module("onnx.defs")
    own = {(each.domain, each.name) for each in model.functions}
    for position in reversed(range(len(graph.node))):
        node = graph.node[position]
        if defs.has(node.op_type, onnx_domain(node.domain)) or (node.domain, node.op_type) in own:
            node.name, node.domain = node_name(node), onnx_domain(node.domain)
        elif all(types.get(name) for name in node.output if name):
            for name in filter(None, node.output):
                graph.input.append(protos().ValueInfoProto(name=name, type=type_proto(types[name])))
            del graph.node[position]


def _first_error(model: Any) -> str:
    inference = import_module("onnx.shape_inference")
    try:
        inference.infer_shapes(model, strict_mode=True)
    except inference.InferenceError as error:
        return str(error).partition("\n")[0]  # the other lines tell what follows from it
    except Exception:  # its other errors have no common base class, and say nothing about a shape
        return ""
    return ""


def inference_key(operator: str, message: str) -> str:
    """Gives what errors share that differ only in numbers and names."""
    words = re.findall(r"[A-Za-z_]+", re.sub(r"'[^']*'|\{[^}]*\}", "", message))
    return " ".join(["inference", operator, *words[:12]])


def inference_flaws(model: Any, types: Mapping[str, str]) -> list[Record]:
    """Gives one flaw or none, and spoils the model. `types` are those of the values of the main graph."""
    _turn_weights_into_inputs(model)
    _forget_negative_sizes(model.graph)
    _cut_out_other_domains(model, types)
    error = _first_error(model)
    places = list(_PLACE.finditer(error))
    if not places or _CONTRADICTION.search(error):
        return []
    # The first place is a node of the main graph, and the last lies in its subgraph or function.
    operator = places[-1][1]
    message = _NODE.sub("", re.sub(r"\[\w+InferenceError\] ", "", error[places[-1].end() :]).strip())
    nodes = [places[-1][2] or places[0][2] or operator]
    if external := _EXTERNAL.search(message):
        return [{"key": "external-shape", "subject": external[1], "nodes": nodes}]
    return [{"key": inference_key(operator, message), "subject": operator, "nodes": nodes, "detail": message}]
