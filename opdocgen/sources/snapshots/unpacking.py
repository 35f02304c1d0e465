"""Takes a normalised snapshot apart into its releases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from opdocgen.base import OpdocgenError
from opdocgen.base.ranges import read_ranges
from opdocgen.model.merging import sorted_schemas
from opdocgen.model.release import Build, Example, Kernel, Release, kernel_order
from opdocgen.model.schema import Parameter, Schema
from opdocgen.sources.snapshots.layout import Package, SavedBuild, Snapshot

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
    """Gives the schemas of each package."""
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
    return Build(saved.name, saved.platform, saved.providers, tuple(sorted(own, key=kernel_order)))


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
