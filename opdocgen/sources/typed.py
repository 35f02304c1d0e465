"""Reads snapshots and the files that people type, which may leave out and shorten much that a snapshot has."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from opdocgen.base import conversion
from opdocgen.base.documents import located
from opdocgen.base.errors import OpdocgenError
from opdocgen.catalog.release import Example, Kernel, Release
from opdocgen.sources.migration import from_format_1
from opdocgen.sources.normalise import normalise
from opdocgen.sources.snapshot import FORMAT_VERSION, Snapshot
from opdocgen.sources.unpacking import unpack

_NAMED_MEMBERS = ("attributes", "inputs", "outputs", "type_constraints")


@dataclass(frozen=True, slots=True)
class Reference:
    """A typed kernel or example, which is checked once the operators of all sources are known."""

    place: str
    entry: Kernel | Example
    names_no_version: bool = False


@dataclass(frozen=True, slots=True)
class Reading:
    """What one source gave."""

    releases: tuple[Release, ...]
    references: tuple[Reference, ...] = ()
    files: tuple[str, ...] = ()
    """The user's files that were read, which no output may replace."""


def _with_operators_key(document: Any) -> dict[Any, Any]:
    """Gives the full form of a file that is only a list of operators, or one operator alone."""
    if isinstance(document, list):
        return {"operators": document}
    if not isinstance(document, dict):
        raise OpdocgenError("it holds no operators; list them under the key `operators`")
    keys = set(map(conversion.fold, document))
    if keys & {"name", "op_type"} and "operators" not in keys:
        return {"operators": [document]}
    return document


def entries_of(data: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    """Gives the entries that are objects. Any other is refused later, with its place."""
    return (entry for entry in data.get(key, ()) if isinstance(entry, dict))


def _tidy(document: Any) -> dict[str, Any]:
    document = _with_operators_key(document)
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise OpdocgenError(
            f"its format version is {version}, and this opdocgen reads up to {FORMAT_VERSION}; upgrade opdocgen"
        )
    domain_keys = [key for key in document if conversion.fold(key) == "domain"]
    data: dict[str, Any] = conversion.tidy({key: document[key] for key in document if key not in domain_keys}, Snapshot)
    for domain_key in domain_keys:
        for key in ("operators", "kernels", "examples"):
            for entry in entries_of(data, key):
                entry.setdefault("domain", document[domain_key] or "")
    for operator in entries_of(data, "operators"):
        for attribute in entries_of(operator, "attributes"):
            attribute["default"] = truths_as_numbers(attribute.get("default"))
    return data


def truths_as_numbers(default: Any) -> Any:
    """Turns `true` and `false` into 1 and 0, since ONNX has no boolean attribute."""
    if isinstance(default, list):
        return [int(item) if isinstance(item, bool) else item for item in default]
    return int(default) if isinstance(default, bool) else default


def _joined(documents: list[Any]) -> dict[str, Any]:
    """Joins several YAML documents into one, whose lists add up."""
    data: dict[str, Any] = {}
    for document in documents or [None]:
        for key, value in _tidy(document).items():
            if isinstance(value, list):
                data.setdefault(key, []).extend(value)
            else:
                data[key] = value
    if "kernels" in data or "examples" in data:
        data.setdefault("operators", [])
    return data


def _check_names(snapshot: Snapshot) -> None:
    for position, schema in enumerate(snapshot.operators):
        place = f"$.operators[{position}]"
        if not schema.name:
            raise OpdocgenError(f"at `{place}`: the name is empty; write one")
        for kind in _NAMED_MEMBERS:
            for index, member in enumerate(getattr(schema, kind)):
                if not member.name:
                    raise OpdocgenError(f"at `{place}.{kind}[{index}]`: the name is empty; write one")


def _references(snapshot: Snapshot, data: dict[str, Any], place: str) -> Iterator[Reference]:
    for position, kernel in enumerate(snapshot.kernels):
        names_version = bool(data["kernels"][position].keys() & {"first", "last"})
        if names_version and kernel.opsets:
            raise OpdocgenError(f"at `$.kernels[{position}]`: `opsets` replaces `first` and `last`; keep one form")
        yield Reference(f"{place}: at `$.kernels[{position}]`", kernel, not (names_version or kernel.opsets))
    for position, example in enumerate(snapshot.examples):
        yield Reference(f"{place}: at `$.examples[{position}]`", example)


def from_documents(documents: list[Any], name: str, place: str) -> Reading:
    """Reads the documents of one file. `name` is what pages call the source, and `place` what messages call it."""
    with located(place):
        data = _joined(documents)
        snapshot = normalise(conversion.build(data, Snapshot), name)
        was_saved = "format_version" in data and bool(data.get("packages"))
        if was_saved:
            return Reading(unpack(from_format_1(snapshot) if snapshot.format_version == 1 else snapshot))
        _check_names(snapshot)
        return Reading(unpack(snapshot), tuple(_references(snapshot, data, place)))
