"""A user's own sources: snapshots and typed files, code, and models."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opdocgen.base import documents, limits
from opdocgen.base.errors import OpdocgenError, file_error, unknown
from opdocgen.catalog.release import Example, Kernel, Release
from opdocgen.catalog.schema import OperatorKey, Schema, domain_name
from opdocgen.sources.child import walk
from opdocgen.sources.migration import from_format_1
from opdocgen.sources.normalise import normalise
from opdocgen.sources.records import to_release
from opdocgen.sources.snapshot import FORMAT_VERSION, Snapshot
from opdocgen.sources.unpacking import unpack
from opdocgen.sources.walker import Record


@dataclass(frozen=True, slots=True)
class ModelUsage:
    """The number of nodes of each operator in a model, its opsets, and the functions that it defines."""

    name: str
    nodes: dict[OperatorKey, int]
    opsets: dict[str, int]
    functions: frozenset[OperatorKey]


def _check_references(snapshot: Snapshot) -> None:
    """A slip here would drop a kernel or an example, or make a kernel claim every type."""
    namesakes: dict[str, list[Schema]] = {}
    for schema in snapshot.operators:
        namesakes.setdefault(schema.name, []).append(schema)
    lists: dict[str, Sequence[Kernel | Example]] = {"kernels": snapshot.kernels, "examples": snapshot.examples}
    for key, entries in lists.items():
        for i, entry in enumerate(entries):
            # Any other operator may be defined by another source.
            if not (schemas := namesakes.get(entry.operator)):
                continue
            if not (own := [schema for schema in schemas if schema.domain == entry.domain]):
                fix = f"set its domain to {schemas[0].domain}"
                raise OpdocgenError(f"at `$.{key}[{i}]`: {entry.operator} is not in {entry.domain}; {fix}")
            known = {member.name for s in own for members in (s.type_constraints, s.parameters) for member in members}
            for name in entry.types if isinstance(entry, Kernel) else ():
                if name not in known:
                    raise OpdocgenError(f"at `$.{key}[{i}].types`: {unknown('type constraint', name, known)}")


def read_data(path: Path) -> tuple[Release, ...]:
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
        typed = documents.convert(data, Snapshot)
        snapshot = normalise(typed, path.name)
        if not typed.packages:  # a person wrote it, and not opdocgen
            _check_references(snapshot)
        if snapshot.format_version == 1:
            snapshot = from_format_1(snapshot)
        return unpack(snapshot)


def _size(path: Path) -> int:
    try:
        with path.open("rb") as file:
            return file.seek(0, 2)
    except OSError as error:
        raise file_error("read", path, error) from None


def _release(records: Record, name: str) -> Release:
    with documents.located(name):
        return to_release(records, name)


def read_script(path: Path, python: str | None) -> Release:
    _size(path)
    return _release(walk(str(path), ["script", str(path)], python), path.name)


def read_module(name: str, folders: list[str], python: str | None) -> Release:
    return _release(walk(f"module:{name}", ["module", name, *folders], python), name)


def _walk_model(path: Path, wanted: str) -> Record:
    if _size(path) > limits.MODEL_BYTES:
        raise OpdocgenError(f"{path} is over the limit of 2 GiB; save its weights as external data")
    return walk(str(path), ["model", str(path), str(limits.SUBGRAPH_NESTING), wanted])


def read_functions(path: Path) -> Release:
    records = _walk_model(path, "functions")
    if not records["schemas"]:
        raise OpdocgenError(f"{path} defines no local function; for the operators that it uses, write --model")
    return _release(records, path.name)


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
