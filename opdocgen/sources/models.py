"""Model files: the operators that one uses, the local functions that it defines, and its nodes with their types."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from opdocgen.base import OpdocgenError, cache, documents, limits
from opdocgen.base.files import InputTracker, expanded
from opdocgen.model import AttributeType, FunctionBody, OperatorKey, datatypes, domain_name, is_standard
from opdocgen.model.graph import FixedBody, Import, Model, NodeAttribute, NodeSignature, ValueTypes
from opdocgen.model.release import Release
from opdocgen.notes import Note
from opdocgen.sources.child import stopped, walk, walk_each
from opdocgen.sources.docstrings import with_docstrings
from opdocgen.sources.records import to_release
from opdocgen.walker import Record

OUT_OF_MEMORY_ADVICE = "save its weights as external data, which is never read"


class ModelUsage(Struct, frozen=True):
    """What a model needs of the operators."""

    path: Path
    nodes: dict[OperatorKey, int]
    """The number of nodes of each operator."""
    opsets: dict[str, int]
    """The opset that it imports of each domain."""
    functions: frozenset[OperatorKey]
    """The operators that it defines itself."""

    @property
    def name(self) -> str:
        return self.path.name


def check_model_file(path: Path) -> int:
    """Refuses a file that is too large or is often mistaken for a model, and gives the size of any other."""
    start, size = documents.read_start(path), path.stat().st_size
    if start[4:8] == b"ORTM":
        raise OpdocgenError(f"{path} is in onnxruntime's own ORT format; name the ONNX model that it was made from")
    if size > limits.MODEL_BYTES:
        raise OpdocgenError(f"{path} is over the limit of 2 GiB; save its weights as external data")
    return size


def _is_surely_a_model(path: Path) -> bool:
    """Beside models lie tensors in .pb files, settings in .pbtxt files, and copies in onnxruntime's own format."""
    return path.suffix.lower() in (".onnx", ".onnxtxt", ".onnxtext", ".onnxjson")


def model_paths(given: Iterable[str]) -> list[Path]:
    """Puts the models that a folder holds, at any depth, in its place."""
    paths = []
    for path in (Path(expanded(each)) for each in given):
        # Unlike Path.is_dir, this takes a name that is too long for no folder.
        found = InputTracker().files_in(path, _is_surely_a_model) if os.path.isdir(path) else [path]  # noqa: PTH112
        if not found:
            raise OpdocgenError(f"{path} holds no .onnx or .onnxtxt file; name a model, or a folder that has some")
        paths += found
    return paths


def walk_model(path: Path, wanted: str) -> Record:
    check_model_file(path)
    job = ["model", str(path), str(limits.SUBGRAPH_NESTING), wanted]
    return walk(str(path), job, if_out_of_memory=OUT_OF_MEMORY_ADVICE)


def read_functions(path: Path) -> Release:
    records = walk_model(path, "functions")
    if not records["schemas"]:
        raise OpdocgenError(f"{path} defines no local function; for the operators that it uses, write --model")
    with documents.located(path.name):
        return with_docstrings(to_release(records, path.name))


def read_usage(path: Path) -> ModelUsage:
    """Counts the model's nodes by operator, which is all that a selection needs."""
    records = walk_model(path, "usage")
    nodes: dict[OperatorKey, int] = {}
    for domain, name, count in records["nodes"]:
        # The default domain has two spellings, and a model may use both.
        key = domain_name(domain), name
        nodes[key] = nodes.get(key, 0) + count
    return ModelUsage(
        path,
        nodes,
        {domain_name(domain): version for domain, version in records["opsets"].items()},
        frozenset((domain_name(domain), name) for domain, name in records["functions"]),
    )


_ADVICE = "check it with onnx.checker"


def _types(listed: list[str | None]) -> ValueTypes:
    return tuple(type_ and datatypes.canonical(type_) for type_ in listed)


def to_model(path: Path, record: Record) -> Model:
    signatures: list[NodeSignature] = []
    for each in record["signatures"]:
        attributes = {}
        for attribute in each["attributes"]:
            value = tuple(attribute["value"]) if isinstance(attribute["value"], list) else attribute["value"]
            type_ = AttributeType.numbered(attribute["type"])
            attributes[attribute["name"]] = NodeAttribute(type_, value)
        signature = NodeSignature(
            domain=domain_name(each["domain"]),
            name=each["name"],
            opset=each["opset"],
            attributes=attributes,
            inputs=_types(each["inputs"]),
            outputs=_types(each["outputs"]),
            declared_outputs=_types(each["declared_outputs"]),
            nodes=tuple(each["nodes"]),
            rank=each["rank"],
            version=each.get("version"),
            is_local=each.get("is_local", False),
            has_body=each.get("has_body"),
            # The signatures of a body are always complete before that of its node.
            body=tuple(signatures[position] for position in dict.fromkeys(each["body"])) if "body" in each else None,
            fixed_body=FixedBody(*each["fixed_body"]) if "fixed_body" in each else None,
        )
        signatures.append(signature)
    opsets = {domain_name(domain): opset for domain, opset in record["opsets"]}
    imports = tuple(Import(domain_name(domain), *rest) for domain, *rest in record["imports"])
    weights = record["external_values"], record["transforms_weights"]
    return Model(record.get("binary", str(path)), record["ir_version"], opsets, tuple(signatures), imports, *weights)


def _walk(subject: str, job: str, *arguments: object) -> Record:
    command = [job, str(limits.SUBGRAPH_NESTING), *map(str, arguments)]
    return walk(subject, command, if_out_of_memory=OUT_OF_MEMORY_ADVICE, if_failed=_ADVICE)


def _model_or_error(path: Path, record: Record | OpdocgenError) -> Model | OpdocgenError:
    if isinstance(record, OpdocgenError):
        return record
    if "crash" in record:
        return stopped(str(path), record["crash"], _ADVICE)
    return OpdocgenError(record["error"]) if "error" in record else to_model(path, record)


def read_models(paths: Sequence[Path], scratch: Path) -> dict[Path, Model | OpdocgenError]:
    """Gives each model with onnx's function bodies, or why it cannot be read. `scratch` takes copies of text."""
    records: dict[str, Record | OpdocgenError] = {}
    for path in paths:
        try:
            check_model_file(path)
        except OpdocgenError as error:
            records[str(path)] = error
    readable = [str(path) for path in paths if str(path) not in records]
    records |= walk_each(readable, lambda some: _walk(some[0], "nodes", scratch, *some))
    return {path: _model_or_error(path, records[str(path)]) for path in paths}


def read_optimized(copies: Mapping[str, Path]) -> dict[str, Model]:
    """Reads the copy that a session saved of each model. One that cannot be read is left out."""

    def run(some: Sequence[str]) -> Record:
        return _walk(some[0], "optimized", *(path for each in some for path in (each, copies[each])))

    models = {path: _model_or_error(Path(path), record) for path, record in walk_each(list(copies), run).items()}
    return {path: model for path, model in models.items() if isinstance(model, Model)}


def read_moves(path: Path, domains: Sequence[str], opsets: Sequence[int]) -> tuple[Model, dict[int, Model]]:
    """Gives the signatures with their ranks, and with their bodies as if the domains were at each opset."""
    check_model_file(path)
    records = _walk(str(path), "moves", path, ",".join(domains), *opsets)
    own, *moved = (to_model(path, each) for each in records["nodes"])
    return own, dict(zip(opsets, moved, strict=True))


def _equivalent(record: Record | OpdocgenError) -> FunctionBody:
    if isinstance(record, OpdocgenError) or "crash" in record:
        raise OpdocgenError("onnx's parser stops at `equivalent`; shorten it")
    if "error" in record:
        raise OpdocgenError(record["error"])
    if others := [each for each in record["domains"] if not is_standard(domain_name(each))]:
        raise OpdocgenError(f"`equivalent` has a node of {others[0]}; write it with standard operators alone")
    body = msgspec.convert(record["body"], FunctionBody)
    return replace(body, text="", nodes=() if ": graph" in body.text else body.nodes)


def with_equivalents(notes: Sequence[Note]) -> list[Note]:
    """Adds the nodes of each note's equivalent, as onnx's own parser reads them."""
    places = {note.facts.equivalent: note.place for note in notes if note.facts.equivalent.strip()}
    bodies = {text: cache.read(("equivalent", text), FunctionBody) for text in places}
    if unread := [text for text, body in bodies.items() if body is None]:
        with tempfile.TemporaryDirectory(prefix="opdocgen-") as folder:
            paths = [str(Path(folder, f"{number}.onnxtxt")) for number in range(len(unread))]
            for path, text in zip(paths, unread, strict=True):
                Path(path).write_text(text, encoding="utf-8")
            records = walk_each(paths, lambda some: walk("the notes", ["equivalents", *some]))
        for path, text in zip(paths, unread, strict=True):
            with documents.located(places[text]):
                bodies[text] = _equivalent(records[path])
            cache.write(("equivalent", text), bodies[text])
    return [structs.replace(note, equivalent=bodies.get(note.facts.equivalent)) for note in notes]
