"""Walks every node of a model with the types of its values. Nodes that differ only in name are one signature."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from math import prod
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from . import Record, RefusalError
from .inference import output_types, tensor_type, type_proto, type_text
from .models import (
    all_nodes,
    called_key,
    find_schema,
    function_key,
    imported_opsets,
    in_dependency_order,
    is_binary,
    load_model,
    node_name,
    onnx_domain,
    opsets_of,
    subgraphs,
)
from .schemas import protos

_NEWEST = 2**31 - 1  # onnxruntime takes a domain that is not imported at its newest opset
_VALUE_FIELDS = {1: "f", 2: "i", 3: "s"}  # by the number of an attribute's type
_LIST_FIELDS = {7: "ints", 8: "strings"}
_MOST_LISTED = 16  # a longer list is data, and no choice
_TENSOR, _GRAPH, _FLOATS, _GRAPHS = 4, 5, 6, 10
_MOST_RANK_VALUES = 64  # a larger constant is a weight, and says nothing about a shape
_BEST_INFERRED = 21  # onnx infers more ranks for later versions of its operators
Types = MutableMapping[str, str]


@dataclass
class _Scope:
    """What the nodes of one graph or function body are read with."""

    opsets: Mapping[str, int]
    call: Mapping[str, Any] | None = None
    """Inside a function, the attributes of the node that calls it."""
    left_out: frozenset[str] = frozenset()
    """The function's inputs that this call does not give."""
    prefix: str = ""
    """What stands before the names of the nodes, which inside a local function is its name."""
    expanded: list[int] | None = None
    """Inside one of onnx's function bodies, the signatures found so far. Those are no nodes of the model."""
    depth: int = 0

    def deeper(self) -> _Scope:
        return replace(self, depth=self.depth + 1)


@dataclass
class _Signature:
    """The record of some nodes that are alike, its position among the signatures, and the nodes' names."""

    record: Record
    position: int
    nodes: dict[str, None] = field(default_factory=dict)


def _fingerprint(attribute: Any) -> object:
    """Gives what tells signatures apart, without the values that no type, body or change of meaning depends on."""
    if attribute.type == _TENSOR:
        return attribute.name, attribute.t.data_type
    if attribute.type in (_FLOATS, _GRAPH, _GRAPHS):
        return attribute.name, attribute.type
    return attribute.SerializeToString()


def _attribute_record(attribute: Any) -> Record:
    value = getattr(attribute, _VALUE_FIELDS[attribute.type]) if attribute.type in _VALUE_FIELDS else None
    if attribute.type in _LIST_FIELDS:
        listed = getattr(attribute, _LIST_FIELDS[attribute.type])
        value = list(listed if len(listed) <= _MOST_LISTED else dict.fromkeys(listed))
        value = value if len(value) <= _MOST_LISTED else None
    return {"name": attribute.name, "type": attribute.type, "value": value}


def _output_type(inferred: str, stated: str | None) -> str | None:
    """Prefers the inferred type to the one that the model states. An output that is left out has None."""
    return None if stated is None else inferred or stated


def _with_call(node: Any, scope: _Scope) -> Any:
    """Gives a node of a function body as it is for one call."""
    resolved = protos().NodeProto()
    resolved.CopyFrom(node)
    resolved.input[:] = ["" if name in scope.left_out else name for name in node.input]
    del resolved.attribute[:]
    for attribute in node.attribute:
        given = (scope.call or {}).get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if given is not None:
            resolved.attribute.append(given)
            resolved.attribute[-1].name = attribute.name
    return resolved


@cache
def _fixed_body(schema: Any, written_for: int, opset: int) -> tuple[Any, bool]:
    """Gives a function body, and whether an operator in it has got a new version since it was written."""
    body = protos().FunctionProto.FromString(schema.get_function_with_opset_version(written_for))
    for node in body.node:
        then, now = (find_schema(node.domain, node.op_type, each) for each in (written_for, opset))
        if node.domain == schema.domain and then and now and then.since_version != now.since_version:
            return body, True
    return body, False


def _standard_body(schema: Any, node: Any, inputs: Sequence[str | None], opset: int) -> tuple[Any, Record]:
    """Gives onnx's newest body up to the opset, or None if there is none or it cannot be built, and what it is like."""
    fixed = max((each for each in schema.function_opset_versions if each <= opset), default=0)
    dependent = max((each for each in schema.context_dependent_function_opset_versions if each <= opset), default=0)
    facts = {"has_body": bool(fixed or dependent)}
    if fixed and not dependent:
        body, is_outdated = _fixed_body(schema, fixed, opset)
        return body, {**facts, "fixed_body": [fixed, is_outdated]}
    if not dependent or "" in inputs:
        return None, facts
    types = [type_proto(each).SerializeToString() for each in inputs]
    try:
        built = schema.get_context_dependent_function_with_opset_version(dependent, node.SerializeToString(), types)
    except Exception:  # a builder raises whatever it likes on a node that it does not take
        return None, facts
    body = protos().FunctionProto.FromString(built)
    return body if body.node else None, facts


class _SignatureKey(NamedTuple):
    """What two nodes must share to be of one signature."""

    domain: str
    name: str
    opset: int | None
    inputs: tuple[str | None, ...]
    declared_outputs: tuple[str | None, ...]
    rank: int | None
    subgraph_outputs: tuple[tuple[str, ...], ...]
    attributes: tuple[object, ...]


class _Walk:
    """Carries types through a model's graphs and functions, and collects the signatures of their nodes."""

    def __init__(self, model: Any, max_nesting: int, ranks: Mapping[str, int] | None) -> None:
        """With `ranks` the signatures are for a diff, which needs no bodies."""
        self._max_nesting = max_nesting
        self._ranks = ranks
        self._functions = {function_key(each): each for each in model.functions}
        self.signatures: dict[_SignatureKey, _Signature] = {}

    def graph(self, graph: Any, outer: Types, scope: _Scope) -> Types:
        """Walks a graph that can read the values in `outer`, and gives the types of its values."""
        given = {each.name: tensor_type(each.data_type) for each in graph.initializer}
        given |= {each.values.name: tensor_type(each.values.data_type) for each in graph.sparse_initializer}
        given |= {each.name: type_text(each.type) or given.get(each.name, "") for each in graph.input}
        declared = {each.name: type_text(each.type) for each in (*graph.value_info, *graph.output)}
        types: Types = ChainMap(given, outer) if outer else given
        self._nodes(graph.node, types, declared, scope)
        return types

    def _output_types(self, graph: Any, outer: Types, scope: _Scope) -> tuple[str, ...]:
        types = self.graph(graph, outer, scope)
        return tuple(types.get(each.name, "") for each in graph.output)

    def _nodes(self, nodes: Iterable[Any], types: Types, declared: Mapping[str, str], scope: _Scope) -> None:
        if scope.depth > self._max_nesting:
            raise RecursionError
        for node in in_dependency_order(nodes, self._max_nesting):
            outputs = self._node(_with_call(node, scope) if scope.call is not None else node, types, declared, scope)
            types.update({name: type_ or "" for name, type_ in zip(node.output, outputs, strict=True)})

    def _node(self, node: Any, types: Types, declared: Mapping[str, str], scope: _Scope) -> list[str | None]:
        """Notes the node under its signature, and gives the types of its outputs."""
        domain, name = called_key(node)
        key = _SignatureKey(
            domain=domain,
            name=name,
            opset=scope.opsets.get(domain),
            inputs=tuple(types.get(each, "") if each else None for each in node.input),
            declared_outputs=tuple(declared.get(each, "") if each else None for each in node.output),
            rank=self._ranks.get(node.input[0]) if self._ranks and node.input and scope.call is None else None,
            subgraph_outputs=tuple(self._output_types(graph, types, scope.deeper()) for graph in subgraphs(node)),
            attributes=tuple(map(_fingerprint, node.attribute)),
        )
        if key not in self.signatures:
            record: Record = {
                "domain": domain,
                "name": name,
                "opset": key.opset,
                "inputs": key.inputs,
                "rank": key.rank,
            }
            record["attributes"] = [_attribute_record(attribute) for attribute in node.attribute]
            record |= self._outputs_and_body(node, key, scope.deeper())
            record["outputs"] = list(map(_output_type, record["outputs"], key.declared_outputs))
            record["declared_outputs"] = key.declared_outputs
            self.signatures[key] = _Signature(record, len(self.signatures))
        signature = self.signatures[key]
        if scope.expanded is None:
            signature.nodes[scope.prefix + node_name(node)] = None
        else:
            scope.expanded.append(signature.position)
        return list(signature.record["outputs"])

    def _outputs_and_body(self, node: Any, key: _SignatureKey, scope: _Scope) -> Record:
        """Gives what follows from the node's operator: the types of its outputs, and the signatures of its body."""
        opset, inputs = key.opset or _NEWEST, key.inputs
        function = self._functions.get((key.domain, key.name))
        if function and scope.expanded is None:
            inside = replace(scope, prefix=f"{key.name}/")
            return {"outputs": self._call(function, node, inputs, inside, {}), "is_local": True}
        schema = find_schema(key.domain, key.name, opset)
        if schema is None:
            return {"outputs": [""] * len(node.output)}
        found: Record = {"outputs": output_types(schema, node, inputs, opset, key.subgraph_outputs)}
        found["version"] = schema.since_version
        if self._ranks is not None or not hasattr(schema, "has_function"):
            return found
        body, facts = _standard_body(schema, node, inputs, opset)
        if body:
            defaults = {name: each.default_value for name, each in schema.attributes.items() if each.default_value.name}
            found["body"] = []
            self._call(body, node, inputs, replace(scope, expanded=found["body"]), defaults)
        return found | facts

    def _call(
        self, function: Any, node: Any, inputs: Sequence[str | None], scope: _Scope, defaults: Mapping[str, Any]
    ) -> list[str]:
        """Walks a function's body for one call. As in onnxruntime, the model's own opsets come first."""
        call = {**defaults, **{each.name: each for each in (*function.attribute_proto, *node.attribute)}}
        opsets = opsets_of(function) | dict(scope.opsets)
        types = {name: type_ for name, type_ in zip(function.input, inputs, strict=False) if type_ is not None}
        left_out = frozenset(function.input) - types.keys()
        self._nodes(function.node, types, {}, replace(scope, opsets=opsets, call=call, left_out=left_out))
        outputs = [types.get(name, "") for name in function.output]
        return (outputs + [""] * len(node.output))[: len(node.output)]


def _ranks(model: Any, opset: int) -> dict[str, int]:
    """Gives the rank of each value of the main graph for which onnx can infer one."""
    for tensor in model.graph.initializer:
        if tensor.ByteSize() > 8 * _MOST_RANK_VALUES:
            tensor.CopyFrom(protos().TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type))
    converter, inference = import_module("onnx.version_converter"), import_module("onnx.shape_inference")
    graphs = [model.graph]
    # Their errors have no common base class, and each only means that fewer ranks are known.
    with suppress(Exception):
        graphs.append(inference.infer_shapes(model, data_prop=True).graph)
        if opset < _BEST_INFERRED:
            graphs.append(
                inference.infer_shapes(converter.convert_version(model, _BEST_INFERRED), data_prop=True).graph
            )
    ranks: dict[str, int] = {}
    for graph in graphs:
        for value in (*graph.input, *graph.value_info, *graph.output):
            if value.type.tensor_type.HasField("shape"):
                ranks.setdefault(value.name, len(value.type.tensor_type.shape.dim))
    return ranks


def _weights(graph: Any, max_nesting: int) -> Record:
    """Tells how much a session would have to read of other files."""
    nodes = list(all_nodes(graph.node, max_nesting))
    graphs = [graph, *(each for node in nodes for each in subgraphs(node))]
    tensors = [tensor for each in graphs for tensor in each.initializer]
    external = {each.name: prod(each.dims) for each in tensors if each.data_location == each.EXTERNAL}
    constants = {"", *(each.name for each in tensors)}
    transforms_weights = False
    for node in nodes if external else ():
        if constants.issuperset(node.input):
            constants.update(node.output)
            transforms_weights |= not external.keys().isdisjoint(node.input)
    return {"external_values": sum(external.values()), "transforms_weights": transforms_weights}


def model_record(
    model: Any, path: str, max_nesting: int, *, with_ranks: bool = False, moved: Mapping[str, int] | None = None
) -> Record:
    """Gives a model's signatures. `moved` has opsets to read the nodes at, in place of those that the model imports."""
    opsets = {onnx_domain(domain): opset for domain, opset in imported_opsets(model).items()}
    walk = _Walk(model, max_nesting, _ranks(model, opsets.get("", _NEWEST)) if with_ranks else None)
    try:
        walk.graph(model.graph, {}, _Scope({**opsets, **(moved or {})}))
    except RecursionError:
        raise RefusalError(
            f"{path} has subgraphs or functions nested more than {max_nesting} levels deep, "
            "or a function that calls itself; flatten them"
        ) from None
    imports = [[onnx_domain(each.domain), each.version, ""] for each in model.opset_import]
    for function in model.functions:
        imports += ([onnx_domain(each.domain), each.version, function.name] for each in function.opset_import)
    return {
        "ir_version": model.ir_version,
        "opsets": [[onnx_domain(each.domain), each.version] for each in model.opset_import] or list(opsets.items()),
        "imports": imports,
        "signatures": [{**signature.record, "nodes": list(signature.nodes)} for signature in walk.signatures.values()],
        **_weights(model.graph, max_nesting),
    }


def walk_nodes(max_nesting: str, scratch: str, *paths: str) -> Iterator[Record]:
    """Gives the signatures of each model, with their bodies, or why it cannot be read.

    A model that is written as text is also saved under `scratch`, in the one form that onnxruntime reads.
    """
    yield {"is_usable": True}
    for path in paths:
        try:
            model = load_model(path)
            record = model_record(model, path, int(max_nesting))
        except RefusalError as error:
            record = {"error": str(error)}
        else:
            record["binary"] = path if is_binary(path) else _saved(model, scratch)
        yield {f"of {path}": record}


def _saved(model: Any, folder: str) -> str:
    with NamedTemporaryFile(suffix=".onnx", dir=folder, delete=False) as file:
        file.write(model.SerializeToString())
    return file.name


def walk_optimized(max_nesting: str, *paths: str) -> Iterator[Record]:
    """Takes pairs of a model and the copy that a session saved, and gives the signatures that a provider is offered."""
    yield {"is_usable": True}
    for original, path in zip(paths[::2], paths[1::2], strict=True):
        model = load_model(path)
        _undo_cpu_rewrites(model.graph, _original_nodes(load_model(original).graph))
        yield {f"of {original}": model_record(model, original, int(max_nesting))}


def walk_moves(max_nesting: str, path: str, domains: str, *opsets: str) -> Iterator[Record]:
    """Gives a model's signatures with their ranks, and then with their bodies at each of these opsets."""
    model = load_model(path)
    records = [model_record(model, path, int(max_nesting), with_ranks=True)]
    for opset in opsets:
        moved = {onnx_domain(domain): int(opset) for domain in domains.split(",")}
        records.append(model_record(model, path, int(max_nesting), moved=moved))
    yield {"nodes": records}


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


def _undo_cpu_rewrites(graph: Any, originals: dict[str, Any]) -> None:
    """Takes out the casts that a session added for the CPU, and puts back each node that it expanded."""
    nodes = [node for node in graph.node if not node.name.startswith(_CAST)]
    for node in nodes:
        for names in (node.input, node.output):
            names[:] = [name.removeprefix(_CAST) for name in names]
        for subgraph in subgraphs(node):
            _undo_cpu_rewrites(subgraph, originals)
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
