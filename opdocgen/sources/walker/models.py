"""Walks a model file: the operators that it uses and the functions that it defines. Weights stay unread."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from . import Record, RefusalError
from .graphs import OptionalInputs, all_nodes, name_with_overload
from .packages import find
from .schemas import body_record, default_record, protos
from .value_types import type_text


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
