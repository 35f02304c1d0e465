"""Reads the built-in history: every published release of onnxruntime from 1.16.0 on, with no download."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import msgspec

from opdocgen.base import log
from opdocgen.base.ranges import version_order
from opdocgen.history import Correction, SupportStatement, TypeSupport, ValueStatus, files
from opdocgen.history.files import (
    CorrectionLine,
    KernelLine,
    OpsetLine,
    SchemasLine,
    SignatureLine,
    SupportLine,
    ValuesLine,
    VersionKey,
    WheelLine,
)
from opdocgen.model import OperatorKey, Schema, operator_order
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import with_providers
from opdocgen.model.providers import BY_PACKAGE, CPU, CPU_PACKAGE, PROVIDERS, Provider
from opdocgen.model.release import LOCAL_BUILD, Build, Kernel, Limits, Release, Scope, first_runtime
from opdocgen.model.variables import ANY_TYPE, data_variables


@cache
def wheels_of(package: str) -> dict[str, WheelLine]:
    return {wheel.version: wheel for wheel in files.read_lines(files.wheels_file(package), WheelLine)}


@cache
def wheels() -> list[WheelLine]:
    """Gives every wheel that is a whole onnxruntime, oldest first, and for one version in the providers' order."""
    every = [wheel for each in PROVIDERS.values() if each.has_schemas for wheel in wheels_of(each.package).values()]
    return sorted(every, key=lambda wheel: version_order(wheel.version))


@cache
def versions(package: str) -> tuple[str, ...]:
    return tuple(wheels_of(package))


@cache
def last_wheel(package: str, version: str) -> WheelLine | None:
    """Finds the package's wheel of this version, or else the last one before it."""
    earlier = [each for each in wheels_of(package).values() if version_order(each.version) <= version_order(version)]
    return earlier[-1] if earlier else None


def in_host(plugin: WheelLine, runtime_version: str) -> WheelLine | None:
    """Gives a plugin with the schemas and limits of a release of onnxruntime, or None if that cannot load it."""
    host = last_wheel(CPU_PACKAGE, runtime_version)
    if host is None or version_order(runtime_version) < version_order(BY_PACKAGE[plugin.distribution].first_host):
        return None
    return msgspec.structs.replace(host, distribution=plugin.distribution, version=plugin.version, host=host.version)


def wheel_beside(provider: Provider, runtime_version: str) -> WheelLine | None:
    """Finds the provider's last release that is no newer than one of onnxruntime, or a plugin's newest for it."""
    if not provider.is_plugin:
        return last_wheel(provider.package, runtime_version)
    known = list(wheels_of(provider.package).values())
    return in_host(known[-1], runtime_version) if known else None


def is_newer(release: Release) -> bool:
    """Tells a release of onnxruntime that came after the history was made."""
    return version_order(release.version) > version_order(versions(CPU_PACKAGE)[-1])


def has_gap(before: str, after: str, provider: str) -> bool:
    """Tells whether a release may lie between two versions. Past the end of the built-in history, one always may."""
    first, last = version_order(before), version_order(after)
    package = PROVIDERS[provider].package if provider in PROVIDERS else "onnxruntime"
    known = list(map(version_order, versions(package)))
    return first != last and (last > known[-1] or any(first < version < last for version in known))


@cache
def onnx_opsets() -> dict[tuple[str, int], OpsetLine]:
    return {(line.domain, line.opset): line for line in files.read_lines(files.OPSETS, OpsetLine)}


@cache
def _signature_lines(domain: str) -> dict[str, SignatureLine]:
    return {line.id: line for line in files.read_lines(files.signatures_file(domain), SignatureLine)}


@cache
def schema_with_id(domain: str, signature: str) -> Schema:
    return files.to_schema(domain, _signature_lines(domain)[signature])


@cache
def _wheels_by_signature(domain: str, package: str) -> dict[str, str]:
    lines = files.read_package_lines(package, domain, SchemasLine)
    return {signature: line.wheels for line in lines for signature in line.ids.split()}


@cache
def first_versions() -> dict[OperatorKey, int]:
    """Gives every operator that any release has had, with its lowest version."""
    domains = sorted({domain for wheel in wheels() for domain in wheel.newest_schemas})
    return {
        (domain, line.name): line.version for domain in domains for line in reversed(_signature_lines(domain).values())
    }


def changed_later(schema: Schema, runtime: Release | None) -> str:
    """Names the last known release if it is later than this one, and has another signature for its own operator."""
    package, last = CPU_PACKAGE, versions(CPU_PACKAGE)[-1]
    if runtime is None or schema.defined_by != package or version_order(runtime.version) >= version_order(last):
        return ""
    for signature, ranges in _wheels_by_signature(schema.domain, package).items():
        line = _signature_lines(schema.domain)[signature]
        if (line.name, line.version) == (schema.name, schema.version) and ranges.endswith("-"):
            return "" if files.has_same_signature(schema, schema_with_id(schema.domain, signature)) else last
    return ""


def _schemas_key(wheel: WheelLine) -> tuple[str, str]:
    return (CPU_PACKAGE, wheel.host) if wheel.host else (wheel.distribution, wheel.version)


class _Contents:
    """Collects the schemas and kernels of some wheels. Those that have the same one share the object."""

    def __init__(self, wanted: Sequence[WheelLine], scope: Scope) -> None:
        self._scope = scope
        self._covers = cache(scope.covers)
        self.schemas: dict[tuple[str, str], list[Schema]] = {_schemas_key(each): [] for each in wanted}
        self.kernels: dict[tuple[str, str], list[Kernel]] = {(each.distribution, each.version): [] for each in wanted}
        self._holders = cache(self._find_holders)

    def _find_holders(self, distribution: str, ranges: str) -> list[tuple[str, str]]:
        having = [(distribution, version) for version in files.read_wheels(versions(distribution), ranges)]
        return [wheel for wheel in having if wheel in self.schemas or wheel in self.kernels]

    def add_schemas(self, domain: str) -> None:
        packages = dict.fromkeys(package for package, _ in self.schemas)
        for line in _signature_lines(domain).values():
            if not (self._covers((domain, line.name)) and self._scope.covers_version(domain, line.version)):
                continue
            holders = []
            for package in packages:
                holders += self._holders(package, _wheels_by_signature(domain, package).get(line.id, ""))
            for wheel in holders:
                self.schemas[wheel].append(schema_with_id(domain, line.id))

    def add_kernels(self, domain: str, distribution: str) -> None:
        by_name = files.lines_by_name(files.package_file(distribution, domain, KernelLine), KernelLine)
        for line in (line for name, lines in by_name.items() if self._covers((domain, name)) for line in lines):
            if holders := self._holders(distribution, line.wheels):
                kernel = files.to_kernel(domain, BY_PACKAGE[distribution].name, line)
                for wheel in self.kernels.keys() & holders:
                    self.kernels[wheel].append(kernel)


def releases(wanted: list[WheelLine], scope: Scope) -> list[Release]:
    """Gives one release for each wheel, with the operators that are within the scope."""
    scope = replace(scope, borrowed=False)
    contents = _Contents(wanted, scope)
    packages = dict.fromkeys(wheel.distribution for wheel in wanted)
    distributions = [package for package in packages if scope.covers_provider(BY_PACKAGE[package].name)]
    domains = {domain for wheel in wanted for domain in wheel.newest_schemas if scope.covers_domain(domain)}
    for domain in sorted(domains, key=lambda domain: operator_order((domain, ""))):
        contents.add_schemas(domain)
        for distribution in distributions:
            contents.add_kernels(domain, distribution)
    found = []
    for wheel in wanted:
        key, provider = (wheel.distribution, wheel.version), BY_PACKAGE[wheel.distribution]
        build = Build(" ".join(key), provider.platform, (provider.name,), tuple(contents.kernels[key]))
        release = Release(
            package="onnxruntime",
            version=wheel.runtime_version,
            schemas=tuple(contents.schemas[_schemas_key(wheel)]),
            builds=(build,) if wheel.distribution in distributions else (),
            opsets=wheel.newest_schemas,
            limits=Limits(wheel.ir_version, wheel.loadable_opsets),
            scope=scope,
            has_text=False,
        )
        found.append(release)
    return found


def _own_schemas(release: Release) -> dict[object, Schema]:
    """Gives those that onnxruntime defines itself, which are what a local build may change."""
    return {(schema.key, schema.version): schema for schema in release.schemas if schema.defined_by != "onnx"}


def _cpu_kernels(release: Release) -> set[Kernel]:
    """Gives the CPU kernels of the operators that the release has, since a cut at an opset drops the others."""
    kernels = release.builds[0].kernels
    return {kernel for kernel in kernels if kernel.provider == CPU and kernel.key in release.versions_by_operator}


def _is_alike(release: Release, wheel: Release) -> bool:
    """Tells whether a reading has exactly the operators and the CPU kernels of a wheel."""
    has_same_kernels = CPU not in wheel.providers or _cpu_kernels(release) == _cpu_kernels(wheel)
    return _own_schemas(release).keys() == _own_schemas(wheel).keys() and has_same_kernels


def _matches(release: Release, wheel: Release) -> bool:
    ours, theirs = _own_schemas(release), _own_schemas(wheel)
    for key, schema in ours.items():
        if key not in theirs or not files.has_same_signature(schema, theirs[key]):
            return False
    # A wheel for another platform or provider may lack operators, and have other kernels.
    build = release.builds[0] if release.builds else None
    is_the_same_build = build and wheel.builds and build.label == wheel.builds[0].label
    return not is_the_same_build or _is_alike(release, wheel)


def same_version(release: Release, candidates: Iterable[WheelLine]) -> list[Release]:
    wanted = [each for each in candidates if each.version == release.version]
    return releases(wanted, release.scope) if wanted and release.package == "onnxruntime" else []


def matching_wheel(release: Release, candidates: Sequence[Release]) -> Release | None:
    """Finds the published wheel that a reading is one of, as far as its signatures and kernels tell."""
    if release.is_local_build:
        return None
    own_name = release.builds[0].name if release.builds else ""
    namesakes = [wheel for wheel in candidates if own_name in (build.name for build in wheel.builds)]
    return next((wheel for wheel in namesakes or candidates if _matches(release, wheel)), None)


def as_local(release: Release) -> Release:
    """Says in the name of its build that a reading is not the published release of its version."""
    builds = [replace(build, name=build.name.removesuffix(LOCAL_BUILD) + LOCAL_BUILD) for build in release.builds[:1]]
    return replace(release, builds=(*builds, *release.builds[1:]))


def identified(release: Release) -> Release:
    """Names the build of a reading while it is whole, since a selection might leave out all that differs.

    A wheel for another platform that differs in nothing goes by the name of the one in the history. What is said of
    it is true of both, and so every machine writes the same bytes.
    """
    if not (candidates := same_version(release, wheels())):
        return release
    wheel = matching_wheel(release, candidates)
    if wheel is None:
        return as_local(release)
    if release.providers == wheel.providers == (CPU,) and _is_alike(release, wheel):
        return replace(release, builds=(replace(release.builds[0], platform=PROVIDERS[CPU].platform),))
    return release


@cache
def _positions(package: str) -> dict[str, int]:
    return {version: position for position, version in enumerate(versions(package))}


@lru_cache(maxsize=8192)
def all_statements(package: str, up_to: str, limit: int | None, key: VersionKey) -> tuple[SupportStatement, ...]:
    """Includes those about the parameters that carry data only in other releases."""
    position, statements, unstated = _positions(package), [], BY_PACKAGE[package].unstated
    for line in files.lines_about(key, package, SupportLine):
        if limit and line.first_opset > limit:
            continue  # a plugin was probed in a release that loads more opsets than this host of it
        terms = line.mode, line.first_opset, line.last_opset
        for wheels in line.wheels.split():
            first, _, last = wheels.partition("-")
            if position[first] > position[up_to]:
                continue
            has_ended = bool(last) and position[last] < position[up_to]
            for type_ in files.read_types(line.types) or (ANY_TYPE,):
                support = TypeSupport(type_, *terms, line.conditions, line.parameter, unstated)
                statements.append(SupportStatement(support, first, last if has_ended else None))
    return tuple(statements)


def stored_statements(wheel: WheelLine, schema: Schema) -> Sequence[SupportStatement]:
    """Gives the statements of one version as they stood at one of the package's releases."""
    limit = wheel.loadable_opsets.get(schema.domain)
    found = all_statements(wheel.distribution, wheel.version, limit, (*schema.key, schema.version))
    if not (found and found[-1].support.parameter):  # the main variable's come first
        return found
    parameters = {variable.parameter for variable in data_variables(schema)}
    return [each for each in found if each.support.parameter in parameters]


def stored_corrections(package: str, schema: Schema, version: str) -> list[Correction]:
    found: list[Correction] = []
    for line in files.lines_about((*schema.key, schema.version), package, CorrectionLine):
        if version in files.read_wheels(versions(package), line.wheels):
            facts = line.predicted, line.real, line.first_opset, line.last_opset, line.fails_when_run, line.parameter
            found += (Correction(type_, *facts) for type_ in files.read_types(line.types))
    return found


Value = int | str | None
"""None stands for a made-up value, which shows whether a release checks the attribute at all."""
Findings = dict[str, dict[Value, ValueStatus]]
"""What becomes of each value, by the name of its attribute. What could not be probed is missing."""


def statuses_by_release(schema: Schema, attribute: str) -> dict[Value, dict[str, ValueStatus]]:
    """Tells of each value of one attribute what each release that was probed does with it."""
    found: dict[Value, dict[str, ValueStatus]] = {}
    for line in files.lines_about((*schema.key, schema.version), CPU_PACKAGE, ValuesLine):
        if line.attribute == attribute:
            probed = files.read_wheels(versions(CPU_PACKAGE), line.wheels)
            for value in line.values:
                found.setdefault(value, {}).update(dict.fromkeys(probed, line.status))
    return found


def values_in(schema: Schema, version: str) -> Findings:
    """Gives what one release of onnxruntime did with the values of one version's attributes."""
    found: Findings = {}
    for line in files.lines_about((*schema.key, schema.version), CPU_PACKAGE, ValuesLine):
        if version in files.read_wheels(versions(CPU_PACKAGE), line.wheels):
            found.setdefault(line.attribute, {}).update(dict.fromkeys(line.values, line.status))
    return found


def _with_cpu_wheel(release: Release, wheel: Release) -> Release:
    """Replaces the CPU kernels of the reading. Those of further builds, which the user added, stay."""
    builds = list(wheel.builds)
    for first in release.builds[:1]:
        if other_providers := set(first.providers) - {CPU}:
            builds.append(with_providers(first, other_providers))
    builds += [build for build in release.builds[1:] if build not in builds]
    return replace(release, builds=tuple(builds), limits=wheel.limits, opsets=wheel.opsets)


def as_published(catalog: Catalog) -> Catalog:
    """Gives the documented release the CPU kernels of its wheel in the history, or else marks it as a local build."""
    runtime = first_runtime(catalog.releases)
    if not (runtime and (candidates := same_version(runtime, wheels()))):
        return catalog
    if matching_wheel(runtime, candidates) is None:
        named = as_local(runtime)
    else:
        named = next((_with_cpu_wheel(runtime, each) for each in candidates if CPU in each.providers), runtime)
    return replace(catalog, releases=tuple(named if each is runtime else each for each in catalog.releases))


def other_wheels(catalog: Catalog) -> list[Release]:
    """Gives the last known wheel of each provider that the documented release does not list itself.

    These stay outside the catalog, since they have schemas of their own and none of their texts. A local build gets
    none, since it may differ from them in anything.
    """
    runtime = first_runtime(catalog.releases)
    if runtime is None or runtime.is_local_build:
        return []
    listed = {provider for each in catalog.releases if each.label == runtime.label for provider in each.providers}
    wanted = []
    for provider in PROVIDERS.values():
        is_missing = provider.name not in (CPU, *listed) and runtime.scope.covers_provider(provider.name)
        if is_missing and (wheel := wheel_beside(provider, runtime.version)):
            wanted.append(wheel)
    return releases(wanted, runtime.scope)


def kernel_releases(catalog: Catalog, history: bool) -> list[Release]:
    """Gives the releases whose kernels count, with or without the built-in history."""
    if not history:
        return list(catalog.releases)
    catalog = as_published(catalog)
    return [*catalog.releases, *other_wheels(catalog)]


def warn_if_newer(catalog: Catalog) -> None:
    runtime = first_runtime(catalog.releases)
    if runtime and is_newer(runtime):
        log.warning(
            "%s is newer than opdocgen's history, so only its CPU kernels are its own, and all else is as it was in "
            "%s; upgrade opdocgen",
            runtime.label,
            versions(PROVIDERS[CPU].package)[-1],
        )
