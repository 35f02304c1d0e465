"""Brings a snapshot of format 1 to format 2.

Format 1 has the merged view alone. It does not say which filters it was saved with, which release has which kernel,
or what a later source's copy of a schema was. Here is what can still be told of each.
"""

from dataclasses import replace

from opdocgen.model.schema import PACKAGES, OperatorKey, Schema, qualified_name
from opdocgen.model.scope import Scope
from opdocgen.sources.snapshots.layout import FORMAT_VERSION, Package, SavedBuild, Snapshot, version_lists


def _saved_opsets(snapshot: Snapshot) -> dict[str, int]:
    """Finds where `--opset` cut a domain short: there, an operator's last saved version has an end."""
    latest: dict[OperatorKey, Schema] = {}
    for schema in sorted(snapshot.operators, key=lambda schema: schema.version):
        latest[schema.key] = schema
    ends: dict[str, int] = {}
    for schema in latest.values():
        if schema.until is not None:
            ends[schema.domain] = min(schema.until, ends.get(schema.domain, schema.until))
    return ends


def _scope(package: Package, snapshot: Snapshot) -> Scope:
    """Compares what was saved with the newest opsets, which format 1 records for a whole package."""
    opsets = _saved_opsets(snapshot)
    newest_saved: dict[str, int] = {}
    for schema in snapshot.operators:
        newest_saved[schema.domain] = max(schema.version, newest_saved.get(schema.domain, 0))
    domains = None if package.opsets.keys() <= newest_saved.keys() else tuple(newest_saved)
    names = None
    for domain, newest in package.opsets.items():
        if domain not in opsets and newest_saved.get(domain, newest) < newest:
            # The operator with the newest version is missing, so a filter chose among the operators.
            names = tuple(dict.fromkeys(qualified_name(*schema.key) for schema in snapshot.operators))
    return Scope(domains=domains, names=names, opsets=opsets)


def _has_a_copy(package: Package, schema: Schema) -> bool:
    """Tells whether onnx or onnxruntime has its own copy of a schema that either of them was the source of."""
    if schema.source not in PACKAGES or (package.name == "onnx" and schema.defined_by != "onnx"):
        return False
    return schema.version <= package.opsets.get(schema.domain, 0)


def _held_schemas(package: Package, earlier: list[str], snapshot: Snapshot) -> list[Schema]:
    """Gives the schemas of onnx or onnxruntime. Where an earlier source had one too, that copy has to stand in."""
    held = []
    for schema in snapshot.operators:
        if schema.source == package.name or (schema.source in earlier and _has_a_copy(package, schema)):
            held.append(schema)
    return held


def _builds(package: Package, snapshot: Snapshot) -> tuple[SavedBuild, ...]:
    """Gives the package's builds. A provider that several packages list was saved once, and is named after all."""
    by_name: dict[str, list[str]] = {}
    for provider in package.providers:
        listing = [each for each in snapshot.packages if provider in each.providers]
        if listing[0] is package:
            name = " or ".join(f"{each.name} {each.version}".strip() for each in listing)
            by_name.setdefault(name, []).append(provider)
    return tuple(SavedBuild(name, providers=tuple(providers)) for name, providers in by_name.items())


def from_format_1(snapshot: Snapshot) -> Snapshot:
    """Gives each package the scope, the builds and the list of its schemas that format 2 has."""
    packages: list[Package] = []
    for package in snapshot.packages:
        earlier = [each.name for each in packages]
        held = _held_schemas(package, earlier, snapshot) if package.name in PACKAGES else []
        scope = replace(_scope(package, snapshot), borrowed=any(schema.source in earlier for schema in held))
        builds = _builds(package, snapshot)
        packages.append(replace(package, scope=scope, providers=(), builds=builds, operators=version_lists(held)))
    return replace(snapshot, format_version=FORMAT_VERSION, packages=tuple(packages))
