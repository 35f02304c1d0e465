"""Reads the built-in history: every published release of onnxruntime from 1.16.0 on, with no download."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from opdocgen.catalog.release import CPU, LOCAL_BUILD, Build, Kernel, Limits, Release
from opdocgen.catalog.schema import OperatorKey, Schema, operator_order
from opdocgen.catalog.scope import Scope
from opdocgen.sources.history import files
from opdocgen.sources.history.files import KernelLine, OpsetLine, SchemaLine, WheelLine


@cache
def wheels() -> list[WheelLine]:
    """Gives every wheel, oldest first, and for one version the CPU's before the GPU's."""
    return files.read_lines(files.WHEELS, WheelLine)


@cache
def versions(distribution: str) -> tuple[str, ...]:
    return tuple(wheel.version for wheel in wheels() if wheel.distribution == distribution)


@cache
def onnx_opsets() -> dict[tuple[str, int], OpsetLine]:
    return {(line.domain, line.opset): line for line in files.read_lines(files.OPSETS, OpsetLine)}


@cache
def _schema_lines(domain: str) -> list[SchemaLine]:
    return files.read_lines(files.schemas_file(domain), SchemaLine)


@cache
def _kernel_lines(domain: str, distribution: str) -> list[KernelLine]:
    return files.read_lines(files.kernels_file(domain, distribution), KernelLine)


@cache
def first_versions() -> dict[OperatorKey, int]:
    """Gives every operator that any release has had, with its lowest version."""
    domains = sorted({domain for wheel in wheels() for domain in wheel.newest_schemas})
    return {(domain, line.name): line.version for domain in domains for line in reversed(_schema_lines(domain))}


class _Contents:
    """Collects the schemas and kernels of some wheels. Those that have the same one share the object."""

    def __init__(self, wanted: Iterable[WheelLine], scope: Scope) -> None:
        self._scope = scope
        self._covers = cache(scope.covers)
        self.schemas: dict[tuple[str, str], list[Schema]] = {(each.distribution, each.version): [] for each in wanted}
        self.kernels: dict[tuple[str, str], list[Kernel]] = {wheel: [] for wheel in self.schemas}
        self._holders = cache(self._find_holders)

    def _find_holders(self, distribution: str, ranges: str) -> list[tuple[str, str]]:
        having = [(distribution, version) for version in files.read_wheels(versions(distribution), ranges)]
        return [wheel for wheel in having if wheel in self.schemas]

    def add_schemas(self, domain: str) -> None:
        for line in _schema_lines(domain):
            if not (self._covers((domain, line.name)) and self._scope.covers_version(domain, line.version)):
                continue
            holders = []
            for distribution, ranges in zip(files.PROVIDERS, line.wheels, strict=True):
                holders += self._holders(distribution, ranges)
            if holders:
                schema = files.to_schema(domain, line)
                for wheel in holders:
                    self.schemas[wheel].append(schema)

    def add_kernels(self, domain: str, distribution: str) -> None:
        for line in _kernel_lines(domain, distribution):
            if self._covers((domain, line.name)) and (holders := self._holders(distribution, line.wheels)):
                kernel = files.to_kernel(domain, files.PROVIDERS[distribution], line)
                for wheel in holders:
                    self.kernels[wheel].append(kernel)


def releases(wanted: list[WheelLine], scope: Scope) -> list[Release]:
    """Gives one release for each wheel, with the operators that are within the scope."""
    scope = replace(scope, borrowed=False)
    contents = _Contents(wanted, scope)
    distributions = [name for name, provider in files.PROVIDERS.items() if scope.covers_provider(provider)]
    domains = {domain for wheel in wanted for domain in wheel.newest_schemas if scope.covers_domain(domain)}
    for domain in sorted(domains, key=lambda domain: operator_order((domain, ""))):
        contents.add_schemas(domain)
        for distribution in distributions:
            contents.add_kernels(domain, distribution)
    found = []
    for wheel in wanted:
        key, provider = (wheel.distribution, wheel.version), files.PROVIDERS[wheel.distribution]
        build = Build(" ".join(key), files.PLATFORM, (provider,), tuple(contents.kernels[key]))
        release = Release(
            package="onnxruntime",
            version=wheel.version,
            schemas=tuple(contents.schemas[key]),
            builds=(build,) if wheel.distribution in distributions else (),
            opsets=wheel.newest_schemas,
            limits=Limits(wheel.ir_version, wheel.loadable_opsets),
            scope=scope,
            has_text=False,
        )
        found.append(release)
    return found


def _signatures(release: Release) -> dict[object, SchemaLine]:
    """Gives the signatures that onnxruntime defines itself, which are what a local build may change."""
    own = (schema for schema in release.schemas if schema.defined_by != "onnx")
    return {(schema.key, schema.version): files.schema_line(schema) for schema in own}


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
        return replace(release, builds=(replace(release.builds[0], platform=files.PLATFORM),))
    return release
