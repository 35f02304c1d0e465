"""Gives a published release of onnxruntime the kernels of its published wheels, whatever machine it was read on."""

from dataclasses import dataclass, replace

from opdocgen.catalog.catalog import Catalog
from opdocgen.catalog.narrowing import with_providers
from opdocgen.catalog.release import CPU, CUDA, Release, first_runtime
from opdocgen.sources.history import published


@dataclass(frozen=True, slots=True)
class PublishedBuilds:
    """A catalog together with the published wheels of the release that it documents."""

    catalog: Catalog
    """The catalog, in which the documented release has the CPU kernels of its wheel for Linux on x86-64."""
    gpu_wheel: Release | None = None
    """It stays outside the catalog, since it has schemas of its own and none of their texts."""
    wheel: Release | None = None
    """The wheel that the documented release is. There is none for a local build or a newer release."""

    @property
    def releases(self) -> list[Release]:
        """All that have kernels to show."""
        return [*self.catalog.releases, *filter(None, [self.gpu_wheel])]


def _with_cpu_wheel(release: Release, wheel: Release) -> Release:
    """Replaces the CPU kernels of the reading. Those of further builds, which the user added, stay."""
    builds = list(wheel.builds)
    for first in release.builds[:1]:
        if other_providers := set(first.providers) - {CPU}:
            builds.append(with_providers(first, other_providers))
    builds += [build for build in release.builds[1:] if build not in builds]
    return replace(release, builds=tuple(builds), limits=wheel.limits, opsets=wheel.opsets)


def published_builds(catalog: Catalog) -> PublishedBuilds:
    """Finds the wheels of the documented release, and puts their kernels in the place of the machine's own."""
    runtime = first_runtime(catalog.releases)
    if runtime is None:
        return PublishedBuilds(catalog)
    wheels = published.releases([each for each in published.wheels() if each.version == runtime.version], runtime.scope)
    wheel = published.matching_wheel(runtime, wheels)
    if wheel is None:
        releases = [published.as_local(each) if each is runtime and wheels else each for each in catalog.releases]
        return PublishedBuilds(replace(catalog, releases=tuple(releases)))

    has_own_cuda = any(CUDA in each.providers and each.label == runtime.label for each in catalog.releases)
    gpu_wheel = None
    for each in wheels:
        if CPU in each.providers:
            releases = [_with_cpu_wheel(own, each) if own is runtime else own for own in catalog.releases]
            catalog = replace(catalog, releases=tuple(releases))
        elif CUDA in each.providers and not has_own_cuda:
            gpu_wheel = each
    return PublishedBuilds(catalog, gpu_wheel, wheel)


def kernel_releases(catalog: Catalog, history: bool) -> list[Release]:
    """Gives the releases whose kernels count, with or without the built-in history."""
    return published_builds(catalog).releases if history else list(catalog.releases)
