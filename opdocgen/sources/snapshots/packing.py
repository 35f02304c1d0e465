"""Writes a catalog as a snapshot, in which its releases share all that they have in common."""

import dataclasses
import math
from functools import cache
from typing import Any

import msgspec

from opdocgen.base.ranges import write_ranges
from opdocgen.model.catalog import Catalog
from opdocgen.model.release import Build, Example, Kernel, Release, kernel_order
from opdocgen.model.schema import Schema
from opdocgen.sources.snapshots.layout import FORMAT_VERSION, Package, SavedBuild, Snapshot, version_lists
from opdocgen.sources.snapshots.unpacking import as_read_from

# Programs read these without knowing the defaults.
_ALWAYS_WRITTEN = {
    (Schema, "domain"),
    (Schema, "version"),
    (Kernel, "domain"),
    (Kernel, "first"),
    (Kernel, "types"),
    (Example, "domain"),
    (Package, "version"),
    (Package, "opsets"),
}


def _content(schema: Schema) -> bytes:
    """Gives a schema in a form to compare. Unlike `==`, it tells 0.0 from -0.0 and takes NaN for NaN."""
    return msgspec.msgpack.encode(schema)


class _Packer:
    """Lays the releases of a catalog out over one list of schemas and one of kernels."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._entries = {(schema.key, schema.version): schema for schema in catalog.schemas}
        distinct = {kernel for release in catalog.releases for build in release.builds for kernel in build.kernels}
        self._kernels: dict[Kernel, int] = {each: i for i, each in enumerate(sorted(distinct, key=kernel_order))}
        self._others: list[Schema] = []
        self._other_positions: dict[bytes, int] = {}

    def snapshot(self) -> Snapshot:
        packages = tuple(map(self._package, self._catalog.releases))
        return Snapshot(
            operators=tuple(self._entries.values()),
            packages=packages,
            kernels=tuple(self._kernels),
            examples=tuple(example for operator in self._catalog.operators for example in operator.examples),
            other_operators=tuple(self._others),
        )

    def _package(self, release: Release) -> Package:
        entries, others = [], []
        for schema in release.schemas:
            if self._is_entry(release, schema):
                entries.append(schema)
            else:
                others.append(self._other_position(schema))
        return Package(
            name=release.package,
            version=release.version,
            providers=release.providers,
            opsets=release.opsets,
            has_text=release.has_text,
            limits=release.limits,
            scope=release.scope.unnamed(),
            builds=tuple(map(self._build, release.builds)),
            operators=version_lists(entries) if len(self._catalog.releases) > 1 else {},
            other_operators=write_ranges(others),
        )

    def _is_entry(self, release: Release, schema: Schema) -> bool:
        entry = self._entries.get((schema.key, schema.version))
        if entry is None:
            return False
        return entry is schema or _content(as_read_from(release.package, entry)) == _content(schema)

    def _other_position(self, schema: Schema) -> int:
        position = self._other_positions.setdefault(_content(schema), len(self._others))
        if position == len(self._others):
            self._others.append(schema)
        return position

    def _build(self, build: Build) -> SavedBuild:
        of_its_providers = sum(kernel.provider in build.providers for kernel in self._kernels)
        positions = None
        if len(build.kernels) < of_its_providers:
            positions = write_ranges(self._kernels[kernel] for kernel in build.kernels)
        return SavedBuild(build.name, build.platform, build.providers, positions)


@cache
def _defaults(cls: type) -> dict[str, object]:
    """Gives the value for which each field is left out of the file, or MISSING for one that is always written."""
    defaults = {}
    for field in dataclasses.fields(cls):
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        defaults[field.name] = dataclasses.MISSING if (cls, field.name) in _ALWAYS_WRITTEN else default
    return defaults


def to_plain(value: Any) -> Any:
    """Gives JSON's data, without the fields that have their default."""
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)  # JSON has no such numbers; the attribute's type says how to read it
    if not dataclasses.is_dataclass(value):
        return value
    fields = {}
    for name, default in _defaults(value.__class__).items():
        if (item := getattr(value, name)) != default:
            fields[name] = to_plain(item)
    return fields


def to_json(catalog: Catalog) -> str:
    data = {"format_version": FORMAT_VERSION, "packages": [], **to_plain(_Packer(catalog).snapshot())}
    return msgspec.json.format(msgspec.json.encode(data), indent=1).decode() + "\n"
