"""Walks a model file: the operators that it uses and the functions that it defines. Weights stay unread."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

from . import Record, RefusalError
from .inference import type_text
from .packages import find
from .schemas import body_record, default_record, protos


def function_record(function: Any, version: int, nodes: list[Any], optional_inputs: set[int]) -> Record:
    """Gives a local function as a schema. `nodes` are all those of its body."""
    # An attribute with no default has a type only where the body refers to it.
    types = {each.ref_attr_name: each.type for node in nodes for each in node.attribute}
    values = {value.name: value for value in getattr(function, "value_info", ())}

    def parameter(name: str, optional: bool = False) -> Record:
        value = values.get(name, protos().ValueInfoProto())
        option = "optional" if optional else "single"
        return {"name": name, "type": type_text(value.type), "option": option, "description": value.doc_string}

    attributes = [{"name": name, "type": types.get(name, 0)} for name in function.attribute]
    for attribute in function.attribute_proto:
        default = default_record(attribute.SerializeToString(), attribute.type)
        attributes.append(
            {"name": attribute.name, "type": attribute.type, "description": attribute.doc_string, **default}
        )
    return {
        "name": name_with_overload(function.name, function),
        "domain": function.domain,
        "version": version,
        "doc": function.doc_string,
        "attributes": attributes,
        "inputs": [parameter(name, position in optional_inputs) for position, name in enumerate(function.input)],
        "outputs": [parameter(name) for name in function.output],
        "bodies": [body_record(function, version)],
    }


def _syntax_fault(error: BaseException) -> str:
    """Gives the line and the cause. onnx's parser puts the whole line of the text between them, and gives bytes."""
    said = error.args[0].decode(errors="replace") if error.args and isinstance(error.args[0], bytes) else str(error)
    match = re.match(r"\[ParseError at position \(line: (\d+) column: (\d+)\)\]\nError context:.*\n((?s:.*))", said)
    if match:
        said = f"line {match[1]}, column {match[2]}: {match[3]}"
    return " ".join(said.split())[:300].removesuffix(".")


def _format(path: str) -> str:
    formats = import_module("onnx.serialization").registry
    return formats.get_format_from_file_extension(Path(path).suffix.lower()) or "protobuf"


def is_binary(path: str) -> bool:
    return _format(path) == "protobuf"


def load_model(path: str) -> Any:
    """Loads any format that onnx.save writes, without external weights."""
    find("onnx")
    formats, format_ = import_module("onnx.serialization").registry, _format(path)
    parse_errors = (
        import_module("google.protobuf.message").DecodeError,
        import_module("google.protobuf.text_format").ParseError,
        import_module("google.protobuf.json_format").ParseError,
        import_module("onnx.parser").ParseError,
        UnicodeDecodeError,
        RecursionError,
    )
    try:
        content = Path(path).read_bytes() if format_ == "protobuf" else Path(path).read_text(encoding="utf-8-sig")
        model = formats.get(format_).deserialize_proto(content, protos().ModelProto())
    except parse_errors as error:
        if re.search("out of memory|arena alloc failed", str(error), re.IGNORECASE):
            raise MemoryError from None
        if format_ != "protobuf" and not isinstance(error, UnicodeDecodeError):
            raise RefusalError(f"{path} cannot be parsed: {_syntax_fault(error)}; correct the text") from None
        reason = " ".join(str(error).split())[:160]
        raise RefusalError(f"{path} is not an ONNX model ({reason}); name a file that onnx.save wrote") from None
    if not (model.HasField("ir_version") and model.HasField("graph")):
        raise RefusalError(f"{path} is not an ONNX model; name a file that onnx.save wrote")
    return model


def walk_equivalents(*paths: str) -> Iterator[Record]:
    """Gives the nodes of each model, which a note holds in ONNX's text syntax."""
    yield {"is_usable": True}
    for path in paths:
        try:
            model = load_model(path)
        except RefusalError as error:
            yield {f"of {path}": {"error": str(error).replace(path, "`equivalent`")}}
            continue
        graph = model.graph
        inputs, outputs = ([each.name for each in side] for side in (graph.input, graph.output))
        function = protos().FunctionProto(input=inputs, output=outputs, node=graph.node)
        domains = {node.domain for node in all_nodes(graph.node, 100)}
        yield {
            f"of {path}": {"body": body_record(function, imported_opsets(model).get("", 0)), "domains": sorted(domains)}
        }


def imported_opsets(model: Any) -> dict[str, int]:
    opsets = {each.domain: each.version for owner in (*model.functions, model) for each in owner.opset_import}
    if model.ir_version < 3 and not opsets:
        return {"": 1}  # imports came with IR version 3
    return opsets


def walk_model(path: str, max_nesting: str, wanted: str) -> Iterator[Record]:
    """Gives the schemas of the local functions if `wanted` is `functions`, and otherwise the counts of the nodes."""
    model = load_model(path)
    graphs = [model.graph]
    for training in model.training_info:
        graphs += training.initialization, training.algorithm
    try:
        in_graph = [node for graph in graphs for node in all_nodes(graph.node, int(max_nesting))]
        in_functions = [list(all_nodes(function.node, int(max_nesting))) for function in model.functions]
    except RecursionError:
        raise RefusalError(f"{path} has subgraphs nested more than {max_nesting} levels deep; flatten them") from None
    opsets = imported_opsets(model)
    if wanted == "functions":
        functions = list(zip(model.functions, in_functions, strict=True))
        optional = OptionalInputs(functions)
        schemas = []
        for function, nodes in functions:
            schemas.append(function_record(function, opsets.get(function.domain, 1), nodes, optional.of(function)))
        yield {"schemas": schemas}
        return
    counts = Counter((node.domain, name_with_overload(node.op_type, node)) for node in chain(in_graph, *in_functions))
    yield {
        "opsets": opsets,
        "nodes": [[*key, count] for key, count in counts.items()],
        "functions": [[function.domain, name_with_overload(function.name, function)] for function in model.functions],
    }


def onnx_domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def name_with_overload(name: str, owner: Any) -> str:
    overload = getattr(owner, "overload", "")
    return f"{name}:{overload}" if overload else name


def called_key(node: Any) -> tuple[str, str]:
    return onnx_domain(node.domain), name_with_overload(node.op_type, node)


def function_key(function: Any) -> tuple[str, str]:
    """Gives the `called_key` of the nodes that call a local function."""
    return onnx_domain(function.domain), name_with_overload(function.name, function)


def opsets_of(owner: Any) -> dict[str, int]:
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
