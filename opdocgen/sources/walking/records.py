"""Turns the walker's records into a release."""

import re
from dataclasses import replace

import msgspec

from opdocgen.model.providers import PLUGINS
from opdocgen.model.release import LOCAL_BUILD, Limits, Release
from opdocgen.model.schema import AttributeType, Verbatim, domain_name, is_standard
from opdocgen.sources.snapshots.layout import Package, SavedBuild, Snapshot
from opdocgen.sources.snapshots.normalise import normalise
from opdocgen.sources.snapshots.unpacking import unpack
from opdocgen.sources.walking import attribute_bytes
from opdocgen.walker import Record

_NO_LIMIT = 2**31 - 1
_ONNX_SOURCE_FILE = re.compile(r"onnx[/\\]+defs[/\\]")


def _default(type_: AttributeType, serialized: bytes, texts: list[str]) -> object:
    if type_ in attribute_bytes.VALUE_FIELDS:
        values = attribute_bytes.values(type_, serialized)
    elif attribute_bytes.has_value(serialized):
        values = [Verbatim(text) for text in texts or [f"AttributeProto {serialized.hex()}"]]
    else:
        values = []
    return values if type_.is_list else next(iter(values), None)


def _complete_schema(schema: Record, package: str) -> None:
    """Fills in, in place, what the walker leaves to us."""
    # onnxruntime compiles onnx's definitions in; only the file tells its own additions from them.
    is_own = package == "onnxruntime" and not _ONNX_SOURCE_FILE.search(schema["file"])
    schema["extension"] = is_own and is_standard(domain_name(schema["domain"]))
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
