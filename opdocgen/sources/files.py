"""A user's own sources: snapshots and typed files, code, and models."""

from dataclasses import dataclass
from pathlib import Path

from opdocgen import documents, limits
from opdocgen.catalog import OperatorKey, domain_name
from opdocgen.errors import OpdocgenError, file_error
from opdocgen.snapshot import FORMAT_VERSION, Snapshot
from opdocgen.sources.child import walk
from opdocgen.sources.normalise import normalise
from opdocgen.sources.records import to_snapshot
from opdocgen.walker import Record


@dataclass(frozen=True, slots=True)
class ModelUsage:
    """The number of nodes of each operator in a model, its opsets, and the functions that it defines."""

    name: str
    nodes: dict[OperatorKey, int]
    opsets: dict[str, int]
    functions: frozenset[OperatorKey]


def read_data(path: Path) -> Snapshot:
    data = documents.read(path)
    with documents.located(path):
        if not isinstance(data, dict | list):
            raise OpdocgenError("it holds no operators; list them under the key `operators`")
        data = data if isinstance(data, dict) else {"operators": data}
        version = data.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise OpdocgenError(
                f"its format version is {version}, and this opdocgen reads up to {FORMAT_VERSION}; upgrade opdocgen"
            )
        return normalise(documents.convert(data, Snapshot), path.name)


def _size(path: Path) -> int:
    try:
        with path.open("rb") as file:
            return file.seek(0, 2)
    except OSError as error:
        raise file_error("read", path, error) from None


def _snapshot(records: Record, name: str) -> Snapshot:
    with documents.located(name):
        return to_snapshot(records, name)


def read_script(path: Path, python: str | None) -> Snapshot:
    _size(path)
    return _snapshot(walk(str(path), ["script", str(path)], python), path.name)


def read_module(name: str, folders: list[str], python: str | None) -> Snapshot:
    return _snapshot(walk(f"module:{name}", ["module", name, *folders], python), name)


def _walk_model(path: Path, wanted: str) -> Record:
    if _size(path) > limits.MODEL_BYTES:
        raise OpdocgenError(f"{path} is over the limit of 2 GiB; save its weights as external data")
    return walk(str(path), ["model", str(path), str(limits.SUBGRAPH_NESTING), wanted])


def read_functions(path: Path) -> Snapshot:
    records = _walk_model(path, "functions")
    if not records["schemas"]:
        raise OpdocgenError(f"{path} defines no local function; for the operators that it uses, write --model")
    return _snapshot(records, path.name)


def read_usage(path: Path) -> ModelUsage:
    records = _walk_model(path, "usage")
    nodes: dict[OperatorKey, int] = {}
    for domain, name, count in records["nodes"]:
        # The default domain has two spellings, and a model may use both.
        nodes[domain_name(domain), name] = nodes.get((domain_name(domain), name), 0) + count
    return ModelUsage(
        path.name,
        nodes,
        {domain_name(domain): version for domain, version in records["opsets"].items()},
        frozenset((domain_name(domain), name) for domain, name in records["functions"]),
    )
