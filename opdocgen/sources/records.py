"""Makes a release of the walker's records. It decodes defaults itself, since onnxruntime comes without protobuf."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import msgspec

from opdocgen.model import (
    PACKAGES,
    AttributeType,
    Scalar,
    Verbatim,
    domain_name,
    is_standard,
)
from opdocgen.model.providers import PLUGINS
from opdocgen.model.release import LOCAL_BUILD, Limits, Release
from opdocgen.sources.snapshots import Package, SavedBuild, Snapshot, normalise, unpack
from opdocgen.walker import Record

_NO_LIMIT = 2**31 - 1
_REPOSITORY_PATH = re.compile(r".*\b((onnx)/defs/.+|(onnxruntime)/core/.+)")


def _default(type_: AttributeType, serialized: bytes, texts: list[str]) -> object:
    if type_ in VALUE_FIELDS:
        values = _values_in(type_, serialized)
    elif has_value(serialized):
        values = [Verbatim(text) for text in texts or [f"AttributeProto {serialized.hex()}"]]
    else:
        values = []
    return values if type_.is_list else next(iter(values), None)


def _complete_schema(schema: Record, package: str) -> None:
    """Fills in, in place, what the walker leaves to us."""
    # onnxruntime compiles onnx's definitions in; only the file tells its own additions from them.
    path = _REPOSITORY_PATH.match(re.sub(r"[/\\]+", "/", schema.get("file", "")))
    is_own = package == "onnxruntime" and not (path and path[2])
    schema["extension"] = is_own and is_standard(domain_name(schema["domain"]))
    if path and package in PACKAGES:
        # Which release of onnx those are from is not known, so their lines would mean nothing.
        schema["location"] = {"file": path[1], "line": schema["line"] if package in path.groups() else None}
    for attribute in schema["attributes"]:
        attribute["type"] = AttributeType.numbered(attribute["type"])
        if serialized := bytes.fromhex(attribute.pop("default", "")):
            attribute["default"] = _default(attribute["type"], serialized, attribute.get("default_texts", []))


def _package(records: Record, name: str) -> Package:
    version = records.get("version", "")
    numbers = records.get("opsets", {}).items() or ((each["domain"], each["version"]) for each in records["schemas"])
    opsets = dict(sorted((domain_name(domain), number) for domain, number in numbers))
    loadable = {domain_name(domain): opset for domain, opset in records.get("loadable_opsets", {}).items()}
    builds = []
    providers = tuple(records.get("kernel_providers", ()))
    if providers and name != "onnxruntime":
        builds.append(SavedBuild(name, providers=providers))
    elif providers:
        distribution = records["distribution"]
        build = f"{distribution} {version}" if distribution else f"{name} {version}{LOCAL_BUILD}"
        builds.append(SavedBuild(build, records["platform"], providers))
    return Package(
        name,
        version,
        opsets=opsets,
        has_text=records.get("has_text", True),
        limits=Limits(records.get("ir_version"), dict(sorted(loadable.items()))),
        builds=tuple(builds),
    )


def to_release(records: Record, name: str) -> Release:
    """Completes the records in place, and reads them as a snapshot of one package."""
    for schema in records["schemas"]:
        _complete_schema(schema, name)
    kernels = records.get("kernels", [])
    for kernel in kernels:
        if kernel["last"] >= _NO_LIMIT:
            kernel["last"] = None
    data = {"operators": records["schemas"], "kernels": kernels, "examples": records.get("examples", [])}
    snapshot = replace(msgspec.convert(data, Snapshot), packages=(_package(records, name),))
    [release] = unpack(normalise(snapshot, name))
    unlisted = [provider for provider in records.get("providers", []) if provider not in release.providers]
    if release.builds and "crash" not in records:
        # Any other provider that the listing passes over has no kernels that could be missed.
        unlisted = [provider for provider in unlisted if provider in PLUGINS]
    return replace(release, unlisted_providers=tuple(unlisted))


VALUE_FIELDS = {"float": 2, "int": 3, "string": 4, "floats": 7, "ints": 8, "strings": 9}
_OTHER_FIELDS = {"name": 1, "doc_string": 13, "type": 20}
_VARINT, _FIXED_64, _DELIMITED, _FIXED_32 = 0, 1, 2, 5


def _varint(data: Iterator[int], byte: int) -> int:
    value, shift = byte & 0x7F, 7
    while byte & 0x80:
        byte = next(data)
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value


def _fields(serialized: bytes) -> Iterator[tuple[int, bytes]]:
    data = iter(serialized)
    for byte in data:
        number, wire_type = divmod(_varint(data, byte), 8)
        if wire_type == _VARINT:
            yield number, struct.pack("<Q", _varint(data, next(data)))
        else:
            size = _varint(data, next(data)) if wire_type == _DELIMITED else {_FIXED_64: 8, _FIXED_32: 4}[wire_type]
            yield number, bytes(islice(data, size))


def _scalar(type_: AttributeType, data: bytes) -> Scalar:
    if type_ is not AttributeType.STRING:
        number: float = struct.unpack("<f" if type_ is AttributeType.FLOAT else "<q", data)[0]
        return number
    try:
        return data.decode()
    except UnicodeDecodeError:
        return Verbatim(repr(data))


def has_value(serialized: bytes) -> bool:
    return any(number not in _OTHER_FIELDS.values() for number, _ in _fields(serialized))


def _values_in(type_: AttributeType, serialized: bytes) -> list[Scalar]:
    """Gives the one value or the items of the list, for a type that is in `VALUE_FIELDS`."""
    return [_scalar(type_.item, data) for number, data in _fields(serialized) if number == VALUE_FIELDS[type_]]
