"""Model files: the operators that one uses, and the local functions that it defines."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from opdocgen.base import OpdocgenError, documents, limits
from opdocgen.base.files import InputTracker, expanded
from opdocgen.model.release import Release
from opdocgen.model.schema import OperatorKey, domain_name
from opdocgen.sources.walking.child import walk
from opdocgen.sources.walking.docstrings import with_docstrings
from opdocgen.sources.walking.records import to_release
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
    """Gives the model's local functions as the schemas of a release."""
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
