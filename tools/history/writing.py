"""Lays the wheels and their findings out as the lines of opdocgen/data/history."""

import gzip
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import msgspec
import onnx.helper
from msgspec import structs
from packaging.version import Version

from opdocgen.changes import Change
from opdocgen.changes.releases import ReleaseSet
from opdocgen.history import Correction, ReleaseSupport, TypeSupport, files, published, support
from opdocgen.history.files import VersionKey
from opdocgen.history.published import Findings, stored_corrections, values_in
from opdocgen.history.revisions import PublishedTimeline, RevisionLine, Timeline, version_in
from opdocgen.history.support import current_supports
from opdocgen.history.upgrades import UpgradeLine, changes_by_version
from opdocgen.model import Schema, datatypes, finite, operator_order
from opdocgen.model.catalog import Operator
from opdocgen.model.providers import BY_PACKAGE, CPU_PACKAGE, Provider
from opdocgen.model.release import Release, Scope, kernel_order
from opdocgen.sources.snapshots import to_plain
from tools.history.lines import kernel_line, signature_line, statements_over, with_id, write_types, write_wheels

Lines = Iterator[tuple[str, msgspec.Struct]]
"""Each line with the name of its file."""
# The columns of onnx's VERSION_TABLE, after the release and the IR version.
_ONNX_DOMAINS = ("ai.onnx", "ai.onnx.ml", "ai.onnx.preview.training")


@dataclass
class Wheel:
    """One wheel, with what runs in it."""

    release: Release
    supports: dict[VersionKey, list[TypeSupport]] = field(default_factory=dict)
    corrections: dict[VersionKey, list[Correction]] = field(default_factory=dict)
    values: dict[VersionKey, Findings] = field(default_factory=dict)
    """These are probed on the CPU alone."""


Wheels = Mapping[str, Wheel]
"""Those of one package by their versions, oldest first."""
History = dict[str, dict[str, Wheel]]
"""The wheels by package and version."""


def _supports(wheel: files.WheelLine, schema: Schema) -> list[TypeSupport]:
    limit = wheel.loadable_opsets.get(schema.domain)
    statements = published.all_statements(wheel.distribution, wheel.version, limit, (*schema.key, schema.version))
    return current_supports(statements, wheel, schema)


def stored() -> History:
    """Reads the history as it stands, in the form that `write` takes."""
    history: History = {package: {} for package in BY_PACKAGE}
    lines = [line for package in BY_PACKAGE for line in published.wheels_of(package).values()]
    for line, release in zip(lines, published.releases(lines, Scope()), strict=True):
        wheel = history[line.distribution][line.version] = Wheel(release)
        for schema in release.schemas:
            key = schema.domain, schema.name, schema.version
            wheel.supports[key] = _supports(line, schema)
            wheel.corrections[key] = stored_corrections(line.distribution, schema, line.version)
    for version, wheel in history[CPU_PACKAGE].items():
        wheel.values = {(*each.key, each.version): values_in(each, version) for each in wheel.release.schemas}
    return history


def _version_order(key: VersionKey) -> object:
    return operator_order(key[:2]), key[2]


def _opset_lines() -> Lines:
    lines = {}
    for release, ir_version, *newest in onnx.helper.VERSION_TABLE:
        for domain, newest_opset in zip(_ONNX_DOMAINS, newest, strict=False):
            for opset in range(1, newest_opset + 1):
                lines.setdefault((domain, opset), files.OpsetLine(domain, opset, release, ir_version))
    lines |= published.onnx_opsets()  # an older onnx must not shorten the table
    return ((files.OPSETS, lines[key]) for key in sorted(lines))


def _schema_lines(packages: Mapping[str, Wheels]) -> Lines:
    signatures: dict[tuple[VersionKey, str], files.SignatureLine] = {}
    for package, wheels in packages.items():
        if not BY_PACKAGE[package].has_schemas:
            continue
        holders = defaultdict(set)
        for version, wheel in wheels.items():
            for schema in wheel.release.schemas:
                line = with_id(signature_line(schema))
                if signatures.setdefault(((*schema.key, schema.version), line.id), line) != line:
                    raise ValueError(f"two signatures have the id {line.id}; make the ids longer")
                holders[schema.domain, line.id].add(version)
        grouped = defaultdict(list)
        for (domain, signature), versions in sorted(holders.items()):
            grouped[domain, write_wheels(list(wheels), versions)].append(signature)
        for (domain, ranges), ids in sorted(grouped.items()):
            yield files.package_file(package, domain, files.SchemasLine), files.SchemasLine(" ".join(ids), ranges)
    for key, signature in sorted(signatures, key=lambda each: (_version_order(each[0]), each[1])):
        yield files.signatures_file(key[0]), signatures[key, signature]


def _kernel_lines(package: str, wheels: Wheels) -> Lines:
    holders = defaultdict(set)
    for version, wheel in wheels.items():
        for kernel in wheel.release.builds[0].kernels:
            holders[kernel].add(version)
    for kernel in sorted(holders, key=kernel_order):
        line = kernel_line(kernel)
        line.wheels = write_wheels(list(wheels), holders[kernel])
        yield files.package_file(package, kernel.domain, files.KernelLine), line


def _support_lines(package: str, wheels: Wheels) -> Lines:
    for key in sorted({key for wheel in wheels.values() for key in wheel.supports}, key=_version_order):
        domain, name, number = key
        steps = []
        for version, wheel in wheels.items():
            steps.append(
                ReleaseSupport(version, wheel.release.newest_loadable_opset(domain), wheel.supports.get(key, ()))
            )
        types = defaultdict(list)
        for statement in statements_over(steps):
            own = statement.support
            types[statement.version_added, statement.version_last, own.parameter, own.terms].append(own.type)
        for group in sorted(types, key=lambda each: (each[2], Version(each[0]), each[3][1], str(each))):
            first, last, parameter, (*facts, conditions) = group
            listed = write_types(datatypes.ordered(filter(None, types[group])))
            line = files.SupportLine(name, number, listed, *facts, f"{first}-{last or ''}", parameter, conditions)
            yield files.package_file(package, domain, files.SupportLine), line


def _correction_lines(package: str, wheels: Wheels) -> Lines:
    holders = defaultdict(set)
    for version, wheel in wheels.items():
        for key, corrections in wheel.corrections.items():
            for each in corrections:
                holders[key, each.type, structs.astuple(each)[1:]].add(version)
    types = defaultdict(list)
    for (key, type_, facts), versions in holders.items():
        types[key, facts, write_wheels(list(wheels), versions)].append(type_)
    for key, facts, ranges in sorted(types, key=lambda each: (_version_order(each[0]), str(each[1:]))):
        domain, name, number = key
        listed = write_types(datatypes.ordered(types[key, facts, ranges]))
        line = files.CorrectionLine(name, number, listed, *facts[:4], ranges, *facts[4:])
        yield files.package_file(package, domain, files.CorrectionLine), line


def _values_lines(wheels: Wheels) -> Lines:
    holders = defaultdict(set)
    for version, wheel in wheels.items():
        for key, findings in wheel.values.items():
            for attribute, by_value in findings.items():
                for value, status in by_value.items():
                    holders[key, attribute, status, value].add(version)
    grouped = defaultdict(list)
    for (key, attribute, status, value), versions in holders.items():
        grouped[key, attribute, status, write_wheels(list(wheels), versions)].append(value)
    for group in sorted(grouped, key=lambda each: (_version_order(each[0]), each[1:])):
        (domain, name, number), attribute, status, ranges = group
        line = files.ValuesLine(name, number, attribute, sorted(grouped[group], key=str), status, ranges)
        yield files.package_file(CPU_PACKAGE, domain, files.ValuesLine), line


def _wheel_line(provider: Provider, version: str, release: Release) -> files.WheelLine:
    host = "" if provider.has_schemas else release.version
    limits = release.limits
    return files.WheelLine(provider.package, version, limits.ir_version, limits.opsets, release.opsets, host)


def _package_lines(package: str, wheels: Wheels) -> Lines:
    for version, wheel in wheels.items():
        yield files.wheels_file(package), _wheel_line(BY_PACKAGE[package], version, wheel.release)
    yield from _kernel_lines(package, wheels)
    yield from _support_lines(package, wheels)
    yield from _correction_lines(package, wheels)
    yield from _values_lines(wheels)


def _ids(operator: Operator | None) -> str:
    return " ".join(with_id(signature_line(each)).id for each in (operator.versions if operator else ()))


def _short(change: Change) -> Change:
    """Leaves out the fields of a member that have their default."""
    attribute = change.attribute and to_plain(replace(change.attribute, default=finite(change.attribute.default)))
    placed = change.parameter and structs.replace(change.parameter, parameter=to_plain(change.parameter.parameter))
    return structs.replace(change, attribute=attribute, parameter=placed, nested=tuple(map(_short, change.nested)))


def _revision_lines() -> Lines:
    """Compares the releases as they were just stored, which is without their texts."""
    timeline = Timeline(PublishedTimeline(Scope()).releases)
    for domain, name in timeline.keys:
        for revision in timeline.revisions((domain, name)):
            releases = version_in(revision.arrival.release), version_in(revision.arrival.before)
            entries = [
                (_ids(each.operator), each.old_version, each.new_version, tuple(map(_short, each.changes)))
                for each in revision.entries
            ]
            line = RevisionLine(name, *releases, _ids(revision.operator), entries)
            yield files.revisions_file(domain), line


def _upgrade_lines(package: str) -> Lines:
    wheels = list(published.wheels_of(package).values())
    release_sets = [ReleaseSet([each]) for each in published.releases(wheels, Scope())]
    found = []
    for wheel, (old, new) in zip(wheels[1:], pairwise(release_sets), strict=True):
        for key in new.releases[0].versions_by_operator:
            for version, changes in changes_by_version(old, new, key, BY_PACKAGE[package].name).items():
                found.append(
                    (
                        key,
                        UpgradeLine(
                            key[1], version, wheel.version, msgspec.Raw(msgspec.json.encode(_trimmed(changes)))
                        ),
                    )
                )
    for key, line in sorted(found, key=lambda each: _version_order((*each[0], each[1].version))):
        yield files.upgrades_file(package, key[0]), line


def _trimmed(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_trimmed, value))
    if not isinstance(value, msgspec.Struct):
        return value
    fields = list(structs.fields(value))
    while getattr(value, fields[-1].name) == fields[-1].default:
        fields.pop()
    return [_trimmed(getattr(value, each.name)) for each in fields]


def _write_lines(lines: Lines) -> None:
    contents = defaultdict(list)
    for name, line in lines:
        contents[name].append(_trimmed(line))
    for name, listed in contents.items():
        (files.FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        content = msgspec.json.Encoder().encode_lines(listed)
        (files.FOLDER / name).write_bytes(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)


def write(unsorted: Mapping[str, Wheels]) -> None:
    """Replaces the whole history."""
    packages = {name: {each: wheels[each] for each in sorted(wheels, key=Version)} for name, wheels in unsorted.items()}
    lines = list(chain(_opset_lines(), _schema_lines(packages), *map(_package_lines, packages, packages.values())))
    shutil.rmtree(files.FOLDER)
    _write_lines(iter(lines))
    for cached in (*vars(files).values(), *vars(published).values(), *vars(support).values()):
        if hasattr(cached, "cache_clear"):
            cached.cache_clear()
    _write_lines(chain(_revision_lines(), *map(_upgrade_lines, packages)))
