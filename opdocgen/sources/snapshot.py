"""The stored form of a catalog, which is also the form that each source is read into."""

import dataclasses
import json
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.release import Example, Kernel, Package
from opdocgen.catalog.schema import DEFAULT_DOMAIN, OperatorKey, Schema

FORMAT_VERSION = 1
_ALWAYS_WRITTEN = {"format_version", "operators", "domain", "version", "first"}


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Operator schemas, one entry per version, with their kernels and examples."""

    operators: tuple[Schema, ...]
    format_version: int = FORMAT_VERSION
    packages: tuple[Package, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    examples: tuple[Example, ...] = ()


def merge(snapshots: Iterable[Snapshot]) -> Catalog:
    """The first source of a version or an example wins; kernels add up."""
    versions: dict[OperatorKey, dict[int, Schema]] = defaultdict(dict)
    kernels: dict[OperatorKey, set[Kernel]] = defaultdict(set)
    examples: dict[OperatorKey, dict[str, Example]] = defaultdict(dict)
    packages: dict[tuple[str, str], Package] = {}
    for snapshot in snapshots:
        for schema in snapshot.operators:
            versions[schema.domain, schema.name].setdefault(schema.version, schema)
        for kernel in snapshot.kernels:
            kernels[kernel.domain, kernel.operator].add(kernel)
        for example in snapshot.examples:
            examples[example.domain, example.operator].setdefault(example.name, example)
        for package in snapshot.packages:
            known = packages.get((package.name, package.version), package)
            providers = tuple(sorted({*known.providers, *package.providers}))
            packages[package.name, package.version] = replace(known, providers=providers)
    operators = (
        Operator(
            *key,
            versions=_in_sequence(versions[key]),
            kernels=tuple(sorted(kernels[key], key=_kernel_order)),
            examples=tuple(example for _, example in sorted(examples[key].items())),
        )
        for key in sorted(versions, key=lambda key: (key[0] != DEFAULT_DOMAIN, key[0], key[1].lower(), key))
    )
    return Catalog(tuple(operators), tuple(packages.values()))


def _kernel_order(kernel: Kernel) -> tuple[object, ...]:
    return kernel.provider, kernel.first, kernel.last or 0, sorted(kernel.types.items())


def _in_sequence(by_version: dict[int, Schema]) -> tuple[Schema, ...]:
    """Oldest first, each ending where the next begins, or earlier if its source knew of another."""
    schemas = [schema for _, schema in sorted(by_version.items())]
    for i, following in enumerate(schemas[1:]):
        until = schemas[i].until
        if until is None or until >= following.version:
            schemas[i] = replace(schemas[i], until=following.version - 1)
    return tuple(schemas)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)  # JSON has no such numbers; the attribute's type says how to read it
    if dataclasses.is_dataclass(value):
        return {
            field.name: _plain(item)
            for field in dataclasses.fields(value)
            if (item := getattr(value, field.name)) != field.default or field.name in _ALWAYS_WRITTEN
        }
    return value


def to_snapshot(catalog: Catalog) -> Snapshot:
    return Snapshot(
        operators=tuple(catalog.schemas),
        packages=catalog.packages,
        kernels=tuple(kernel for operator in catalog.operators for kernel in operator.kernels),
        examples=tuple(example for operator in catalog.operators for example in operator.examples),
    )


def to_json(catalog: Catalog) -> str:
    data = {"format_version": FORMAT_VERSION, "packages": [], **_plain(to_snapshot(catalog))}
    return msgspec.json.format(msgspec.json.encode(data), indent=1).decode() + "\n"


def json_schema() -> str:
    """The text of docs/snapshot.schema.json."""
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Snapshot)}
    return json.dumps(schema, indent=2) + "\n"
