"""Reads the built-in history: every published release of onnxruntime from 1.16.0 on, with no download."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import msgspec

from opdocgen.base.ranges import version_order
from opdocgen.model.providers import BY_PACKAGE, CPU, CPU_PACKAGE, PROVIDERS, Provider
from opdocgen.model.release import LOCAL_BUILD, Build, Kernel, Limits, Release
from opdocgen.model.schema import OperatorKey, Schema, operator_order
from opdocgen.model.scope import Scope
from opdocgen.sources.history import files
from opdocgen.sources.history.files import KernelLine, OpsetLine, SchemasLine, SignatureLine, WheelLine


@cache
def wheels_of(package: str) -> dict[str, WheelLine]:
    """Gives the wheels of one provider's package by their versions, oldest first."""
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


@cache
def onnx_opsets() -> dict[tuple[str, int], OpsetLine]:
    return {(line.domain, line.opset): line for line in files.read_lines(files.OPSETS, OpsetLine)}


@cache
def _signature_lines(domain: str) -> dict[str, SignatureLine]:
    return {line.id: line for line in files.read_lines(files.signatures_file(domain), SignatureLine)}


@cache
def _schema(domain: str, signature: str) -> Schema:
    return files.to_schema(domain, _signature_lines(domain)[signature])


@cache
def _wheels_by_signature(domain: str, package: str) -> dict[str, str]:
    lines = files.read_package_lines(package, domain, SchemasLine)
    return {signature: line.wheels for line in lines for signature in line.ids.split()}


@cache
def _kernel_lines(domain: str, package: str) -> list[KernelLine]:
    return files.read_package_lines(package, domain, KernelLine)


@cache
def first_versions() -> dict[OperatorKey, int]:
    """Gives every operator that any release has had, with its lowest version."""
    domains = sorted({domain for wheel in wheels() for domain in wheel.newest_schemas})
    return {
        (domain, line.name): line.version for domain in domains for line in reversed(_signature_lines(domain).values())
    }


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
                self.schemas[wheel].append(_schema(domain, line.id))

    def add_kernels(self, domain: str, distribution: str) -> None:
        for line in _kernel_lines(domain, distribution):
            if self._covers((domain, line.name)) and (holders := self._holders(distribution, line.wheels)):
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


def _signatures(release: Release) -> dict[object, SignatureLine]:
    """Gives the signatures that onnxruntime defines itself, which are what a local build may change."""
    own = (schema for schema in release.schemas if schema.defined_by != "onnx")
    return {(schema.key, schema.version): files.signature_line(schema) for schema in own}


def _cpu_kernels(release: Release) -> set[Kernel]:
    """Gives the CPU kernels of the operators that the release has, since a cut at an opset drops the others."""
    kernels = release.builds[0].kernels
    return {kernel for kernel in kernels if kernel.provider == CPU and kernel.key in release.versions_by_operator}


def _is_alike(release: Release, wheel: Release) -> bool:
    """Tells whether a reading has exactly the operators and the CPU kernels of a wheel."""
    has_same_kernels = CPU not in wheel.providers or _cpu_kernels(release) == _cpu_kernels(wheel)
    return _signatures(release).keys() == _signatures(wheel).keys() and has_same_kernels


def _matches(release: Release, wheel: Release) -> bool:
    ours, theirs = _signatures(release), _signatures(wheel)
    if any(theirs.get(key) != signature for key, signature in ours.items()):
        return False
    # A wheel for another platform or provider may lack operators, and have other kernels.
    build = release.builds[0] if release.builds else None
    is_the_same_build = build and wheel.builds and build.label == wheel.builds[0].label
    return not is_the_same_build or _is_alike(release, wheel)


def matching_wheel(release: Release, candidates: Iterable[Release]) -> Release | None:
    """Finds the published wheel that a reading is one of, as far as its signatures and kernels tell."""
    if release.is_local_build:
        return None
    same_version = [wheel for wheel in candidates if wheel.version == release.version]
    own_name = release.builds[0].name if release.builds else ""
    namesakes = [wheel for wheel in same_version if own_name in (build.name for build in wheel.builds)]
    return next((wheel for wheel in namesakes or same_version if _matches(release, wheel)), None)


def as_local(release: Release) -> Release:
    """Says in the name of its build that a reading is not the published release of its version."""
    builds = [replace(build, name=build.name.removesuffix(LOCAL_BUILD) + LOCAL_BUILD) for build in release.builds[:1]]
    return replace(release, builds=(*builds, *release.builds[1:]))


def identified(release: Release) -> Release:
    """Names the build of a reading while it is whole, since a selection might leave out all that differs.

    A wheel for another platform that differs in nothing goes by the name of the one in the history. What is said of
    it is true of both, and so every machine writes the same bytes.
    """
    wanted = [wheel for wheel in wheels() if wheel.version == release.version]
    if release.package != "onnxruntime" or not wanted:
        return release
    wheel = matching_wheel(release, releases(wanted, release.scope))
    if wheel is None:
        return as_local(release)
    if release.providers == wheel.providers == (CPU,) and _is_alike(release, wheel):
        return replace(release, builds=(replace(release.builds[0], platform=PROVIDERS[CPU].platform),))
    return release
