"""Turns the walker's records into a snapshot."""

import re

import msgspec

from opdocgen.catalog.defaults import Verbatim
from opdocgen.catalog.release import Package
from opdocgen.catalog.schema import AttributeType, domain_name, is_standard
from opdocgen.sources import attribute_bytes
from opdocgen.sources.normalise import normalise
from opdocgen.sources.snapshot import Snapshot
from opdocgen.sources.walker import Record

_NO_LIMIT = 2**31 - 1
_ATTRIBUTE_TYPES = list(AttributeType)
_ONNX_SOURCE_FILE = re.compile(r"onnx[/\\]+defs[/\\]")


def _default(type_: AttributeType, serialized: bytes, texts: list[str]) -> object:
    if type_ in attribute_bytes.VALUE_FIELDS:
        values = attribute_bytes.values(type_, serialized)
    elif attribute_bytes.has_value(serialized):
        values = [Verbatim(text) for text in texts or [f"AttributeProto {serialized.hex()}"]]
    else:
        values = []
    return values if type_.is_list else next(iter(values), None)


def to_snapshot(records: Record, name: str) -> Snapshot:
    schemas, kernels = records["schemas"], records.get("kernels", [])
    for schema in schemas:
        # onnxruntime compiles onnx's definitions in; only the file tells its own additions from them.
        own = name == "onnxruntime" and not _ONNX_SOURCE_FILE.search(schema["file"])
        schema["extension"] = own and is_standard(domain_name(schema["domain"]))
        for attribute in schema["attributes"]:
            type_ = attribute["type"] = _ATTRIBUTE_TYPES[attribute["type"]]
            if serialized := bytes.fromhex(attribute.pop("default", "")):
                attribute["default"] = _default(type_, serialized, attribute.get("default_texts", []))
    for kernel in kernels:
        kernel["last"] = None if kernel["last"] >= _NO_LIMIT else kernel["last"]
    opsets: dict[str, int] = {}
    for domain, version in sorted((domain_name(schema["domain"]), schema["version"]) for schema in schemas):
        opsets[domain] = version
    package = Package(
        name,
        records.get("version", ""),
        opsets=opsets,
        # Older onnxruntime wheels were built without the descriptions of operators, inputs and outputs.
        has_text=name != "onnxruntime" or 2 * sum(bool(schema["doc"]) for schema in schemas) > len(schemas),
    )
    data = {"operators": schemas, "kernels": kernels, "examples": records.get("examples", [])}
    return normalise(msgspec.convert({**data, "packages": [package]}, Snapshot), name)
