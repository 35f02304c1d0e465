"""Snapshots, whose layout is also that of a typed file and of the walker's records: the way to one, and back.

`operators`, `kernels` and `examples` are the merged view, for programs to read. Each entry of `packages` is one
release, and says which of those entries are its own. So no schema or kernel is written twice.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar

import msgspec

from opdocgen.base import OpdocgenError, conversion
from opdocgen.base.documents import located
from opdocgen.base.ranges import read_ranges, write_ranges
from opdocgen.model import PACKAGES, OperatorKey, Parameter, Schema, qualified_name
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import sorted_schemas
from opdocgen.model.normalise import (
    check_writable,
    normalise_example,
    normalise_kernel,
    normalise_name,
    normalise_provider,
    normalise_schema,
)
from opdocgen.model.release import Build, Example, Kernel, Limits, Release, Scope, kernel_order

FORMAT_VERSION = 2


@dataclass(frozen=True, slots=True)
class SavedBuild:
    """One build of a release."""

    name: str
    """The distribution and its version."""
    platform: str = ""
    """The system and processor, if they are known."""
    providers: tuple[str, ...] = ()
    """The providers whose kernels were listed."""
    kernels: str | None = None
    """Its positions in the snapshot's `kernels`, as in `0-4,7`. If left out, it has all those of its providers."""
    runtimes: tuple[str, ...] = ()
    """Those of the providers that have no CPU to fall back to."""


@dataclass(frozen=True, slots=True)
class Package:
    """One release of a package. The fields that `Release` has too mean the same."""

    name: str
    version: str = ""
    providers: tuple[str, ...] = ()
    """The providers of all its builds. With no `builds`, they make up one that is named after the package."""
    opsets: dict[str, int] = field(default_factory=dict, hash=False)
    has_text: bool = True
    limits: Limits = field(default_factory=Limits)
    scope: Scope = field(default_factory=Scope)
    builds: tuple[SavedBuild, ...] = ()
    operators: dict[str, dict[str, str]] = field(default_factory=dict, hash=False)
    """By domain and name, the versions that it has in the snapshot's `operators`, as in `1,6,13`.

    An entry that no release lists belongs to the first one that its `source` names.
    """
    other_operators: str = ""
    """Its positions in the snapshot's `other_operators`."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Operator schemas, one entry per version, with their kernels and examples."""

    operators: tuple[Schema, ...]
    """One entry for each version of each operator, from the first source that has it."""
    format_version: int = FORMAT_VERSION
    packages: tuple[Package, ...] = ()
    """The releases, in the order of the sources."""
    kernels: tuple[Kernel, ...] = ()
    """The kernels of all builds."""
    examples: tuple[Example, ...] = ()
    other_operators: tuple[Schema, ...] = ()
    """The copies of later sources, where they differ from the entry in `operators`."""


def version_lists(schemas: Iterable[Schema]) -> dict[str, dict[str, str]]:
    """Gives the value of `Package.operators` for a release that has these entries."""
    versions: dict[OperatorKey, list[int]] = {}
    for schema in schemas:
        versions.setdefault(schema.key, []).append(schema.version)
    lists: dict[str, dict[str, str]] = {}
    for (domain, name), numbers in versions.items():
        lists.setdefault(domain, {})[name] = write_ranges(numbers)
    return lists


T = TypeVar("T")


def _without_differentiability(parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    return tuple(each if each.differentiable is None else replace(each, differentiable=None) for each in parameters)


def as_read_from(package: str, schema: Schema) -> Schema:
    """Gives the copy that another package has of the same schema. onnxruntime exposes less of one than onnx does."""
    if schema.source == package:
        return schema
    if package != "onnxruntime":
        return replace(schema, source=package)
    inputs, outputs = _without_differentiability(schema.inputs), _without_differentiability(schema.outputs)
    return replace(schema, source=package, determinism=None, bodies=(), inputs=inputs, outputs=outputs)


def _without_line(schema: Schema) -> Schema:
    """Compilers tell different lines of one definition, and a snapshot is the same on every system."""
    has_line = schema.location and schema.location.line and schema.source in PACKAGES
    return replace(schema, location=replace(schema.location, line=None)) if schema.location and has_line else schema


def _at_positions(items: Sequence[T], positions: str) -> list[T]:
    chosen: list[T] = []
    for each in read_ranges(positions):
        if each.stop > len(items) or len(chosen) + len(each) > len(items):
            raise OpdocgenError("`packages` refers to entries that are not there; save the snapshot again")
        chosen += items[each.start : each.stop]
    return chosen


def _lists(package: Package, schema: Schema) -> bool:
    versions = package.operators.get(schema.domain, {}).get(schema.name, "")
    return any(schema.version in each for each in read_ranges(versions))


def _schemas(snapshot: Snapshot) -> list[list[Schema]]:
    packages = snapshot.packages
    held = []
    for package in packages:
        others = _at_positions(snapshot.other_operators, package.other_operators)
        held.append([as_read_from(package.name, schema) for schema in others])
    names = [package.name for package in packages]
    for schema in snapshot.operators:
        holders = [position for position, package in enumerate(packages) if _lists(package, schema)]
        for position in holders:
            held[position].append(as_read_from(names[position], schema))
        if not holders:
            held[names.index(schema.source) if schema.source in names else 0].append(schema)
    return held


def saved_builds(package: Package) -> tuple[SavedBuild, ...]:
    """Gives the package's builds. One that only lists providers has a single build, named after it."""
    if package.builds or not package.providers:
        return package.builds
    return (SavedBuild(f"{package.name} {package.version}".strip(), providers=package.providers),)


def _build(saved: SavedBuild, all_kernels: Sequence[Kernel]) -> Build:
    kernels = all_kernels if saved.kernels is None else _at_positions(all_kernels, saved.kernels)
    own = {kernel for kernel in kernels if kernel.provider in saved.providers}
    return Build(saved.name, saved.platform, saved.providers, tuple(sorted(own, key=kernel_order)), saved.runtimes)


def _examples(snapshot: Snapshot, held: list[list[Schema]]) -> list[list[Example]]:
    """Gives each example to the first package that has its operator. onnxruntime comes with none."""
    owners = {}
    for position in reversed(range(len(held))):
        if snapshot.packages[position].name != "onnxruntime":
            owners.update({schema.key: position for schema in held[position]})
    examples: list[list[Example]] = [[] for _ in held]
    for example in sorted(snapshot.examples, key=lambda example: (example.key, example.name)):
        examples[owners.get(example.key, 0)].append(example)
    return examples


def unpack(snapshot: Snapshot) -> tuple[Release, ...]:
    """Gives one release for each entry of `packages`."""
    held = _schemas(snapshot)
    releases = []
    for package, schemas, examples in zip(snapshot.packages, held, _examples(snapshot, held), strict=True):
        release = Release(
            package=package.name,
            version=package.version,
            schemas=sorted_schemas(schemas),
            builds=tuple(_build(build, snapshot.kernels) for build in saved_builds(package)),
            examples=tuple(examples),
            opsets=package.opsets,
            limits=package.limits,
            scope=package.scope,
            has_text=package.has_text,
        )
        releases.append(release)
    return tuple(releases)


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


def _pack(catalog: Catalog) -> Snapshot:
    """Lays the releases of a catalog out over one list of schemas and one of kernels."""
    entries = {(schema.key, schema.version): _without_line(schema) for schema in catalog.schemas}
    distinct = {kernel for release in catalog.releases for build in release.builds for kernel in build.kernels}
    kernels = {each: position for position, each in enumerate(sorted(distinct, key=kernel_order))}
    others: dict[bytes, tuple[int, Schema]] = {}
    packages = []
    for release in catalog.releases:
        among_entries, among_others = [], []
        for schema in map(_without_line, release.schemas):
            entry, content = entries.get((schema.key, schema.version)), _content(schema)
            if entry and _content(as_read_from(release.package, entry)) == content:
                among_entries.append(schema)
            else:
                among_others.append(others.setdefault(content, (len(others), schema))[0])
        package = Package(
            name=release.package,
            version=release.version,
            providers=release.providers,
            opsets=release.opsets,
            has_text=release.has_text,
            limits=release.limits,
            scope=release.scope.unnamed(),
            builds=tuple(_packed_build(build, kernels) for build in release.builds),
            operators=version_lists(among_entries) if len(catalog.releases) > 1 else {},
            other_operators=write_ranges(among_others),
        )
        packages.append(package)
    return Snapshot(
        operators=tuple(entries.values()),
        packages=tuple(packages),
        kernels=tuple(kernels),
        examples=tuple(example for operator in catalog.operators for example in operator.examples),
        other_operators=tuple(schema for _, schema in others.values()),
    )


def _packed_build(build: Build, positions: dict[Kernel, int]) -> SavedBuild:
    has_all = len(build.kernels) >= sum(kernel.provider in build.providers for kernel in positions)
    listed = None if has_all else write_ranges(positions[kernel] for kernel in build.kernels)
    return SavedBuild(build.name, build.platform, build.providers, listed, build.runtimes)


@cache
def _defaults(cls: type) -> dict[str, object]:
    """Gives the value for which each field is left out of the file, or NODEFAULT for one that is always written."""
    defaults = {}
    for each in conversion.fields_of(cls).values():
        default = each.default if each.default_factory is msgspec.NODEFAULT else each.default_factory()
        defaults[each.name] = msgspec.NODEFAULT if (cls, each.name) in _ALWAYS_WRITTEN else default
    return defaults


def to_plain(value: Any) -> Any:
    """Gives JSON's data, without the fields that have their default."""
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)  # JSON has no such numbers; the attribute's type says how to read it
    if not (is_dataclass(value) or isinstance(value, msgspec.Struct)):
        return value
    fields = {}
    for name, default in _defaults(value.__class__).items():
        if (item := getattr(value, name)) != default:
            fields[name] = to_plain(item)
    return fields


def to_json(catalog: Catalog) -> str:
    data = {"format_version": FORMAT_VERSION, "packages": [], **to_plain(_pack(catalog))}
    return msgspec.json.format(msgspec.json.encode(data), indent=1).decode() + "\n"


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


def _providers(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(normalise_provider, names))))


def _packages(snapshot: Snapshot, kernels: Iterable[Kernel], source: str) -> tuple[Package, ...]:
    """Gives each package its builds. Kernels of a provider that none of them lists belong to the first package."""
    packages = []
    for package in snapshot.packages or [Package(normalise_name(source))]:
        builds = tuple(replace(build, providers=_providers(build.providers)) for build in saved_builds(package))
        packages.append(replace(package, providers=_providers(package.providers), builds=builds))
    listed = {provider for package in packages for build in package.builds for provider in build.providers}
    if unlisted := {kernel.provider for kernel in kernels} - listed:
        first = replace(packages[0], providers=_providers([*packages[0].providers, *unlisted]))
        build, *other_builds = saved_builds(first)
        build = replace(build, providers=_providers([*build.providers, *unlisted]))
        packages[0] = replace(first, builds=(build, *other_builds))
    return tuple(packages)


def _normalised_schemas(schemas: Iterable[Schema], source: str) -> tuple[Schema, ...]:
    normalised = []
    for schema in schemas:
        with located(f"operator {schema.name[:80]!r}"):
            normalised.append(normalise_schema(schema, source))
    return tuple(normalised)


def completed(snapshot: Snapshot, source: str, build: str = "", runtimes: Collection[str] = ()) -> Snapshot:
    """Finishes a snapshot whose entries are in canonical form. `build` and `runtimes` are of its first build."""
    packages = _packages(snapshot, snapshot.kernels, source)
    if packages[0].builds and (build or runtimes):
        first, *others = packages[0].builds
        first = replace(
            first, name=" ".join(normalise_name(build).split()) or first.name, runtimes=_providers(runtimes)
        )
        packages = (replace(packages[0], builds=(first, *others)), *packages[1:])
    check_writable(packages)
    for (name, version), count in Counter((each.short_name, each.version) for each in snapshot.operators).items():
        if count > 1:
            raise OpdocgenError(f"version {version} of {name!r} stands twice; renumber or remove one")
    return replace(
        snapshot, packages=packages, other_operators=_normalised_schemas(snapshot.other_operators, packages[0].name)
    )


def normalise(snapshot: Snapshot, source: str) -> Snapshot:
    """Gives the snapshot of one package in canonical form, and refuses what is past a limit."""
    canonical = replace(
        snapshot,
        operators=_normalised_schemas(snapshot.operators, source),
        kernels=tuple(map(normalise_kernel, snapshot.kernels)),
        examples=tuple(map(normalise_example, snapshot.examples)),
    )
    return completed(canonical, source)
