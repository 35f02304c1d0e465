"""Gives a published release of onnxruntime the kernels of its published wheels, whatever machine it was read on."""

from dataclasses import replace

from opdocgen.base import log
from opdocgen.model.catalog import Catalog
from opdocgen.model.kernels import KernelSet, kernel_sets
from opdocgen.model.merging import with_providers
from opdocgen.model.providers import CPU, PROVIDERS
from opdocgen.model.release import Release, first_runtime
from opdocgen.sources.history import published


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
    same_version = [each for each in published.wheels() if runtime and each.version == runtime.version]
    if not (runtime and same_version):
        return catalog
    wheels = published.releases(same_version, runtime.scope)
    if published.matching_wheel(runtime, wheels) is None:
        named = published.as_local(runtime)
    else:
        named = next((_with_cpu_wheel(runtime, each) for each in wheels if CPU in each.providers), runtime)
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
        if is_missing and (wheel := published.wheel_beside(provider, runtime.version)):
            wanted.append(wheel)
    return published.releases(wanted, runtime.scope)


def kernel_releases(catalog: Catalog, history: bool) -> list[Release]:
    """Gives the releases whose kernels count, with or without the built-in history."""
    if not history:
        return list(catalog.releases)
    catalog = as_published(catalog)
    return [*catalog.releases, *other_wheels(catalog)]


def documented_kernels(catalog: Catalog, history: bool) -> list[KernelSet]:
    return kernel_sets(kernel_releases(catalog, history))


def warn_if_newer(catalog: Catalog) -> None:
    runtime = first_runtime(catalog.releases)
    if runtime and published.is_newer(runtime):
        log.warning(
            "%s is newer than opdocgen's history, so only its CPU kernels are its own, and all else is as it was in "
            "%s; upgrade opdocgen",
            runtime.label,
            published.versions(PROVIDERS[CPU].package)[-1],
        )
