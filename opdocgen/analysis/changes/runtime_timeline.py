"""The timeline of onnxruntime from the built-in history."""

from itertools import groupby

from opdocgen.analysis.changes.timeline import Timeline
from opdocgen.analysis.runtimes.columns import has_gap
from opdocgen.base.ranges import version_order
from opdocgen.changes.releases import ReleaseSet
from opdocgen.model.catalog import Catalog
from opdocgen.model.providers import BY_PACKAGE, CPU, KernelListing
from opdocgen.model.release import Release, first_runtime
from opdocgen.sources.history import published
from opdocgen.sources.history.files import WheelLine


def has_gap_between(before: ReleaseSet, after: ReleaseSet, provider: str | None) -> bool:
    return has_gap(before.releases[0].version, after.releases[0].version, provider or CPU)


def _package(release: Release | None) -> str:
    return release.builds[0].distribution if release and release.builds else ""


def _windows_package(runtime: Release | None) -> str | None:
    provider = BY_PACKAGE.get(_package(runtime))
    return provider.package if provider and provider.listing is KernelListing.WINDOWS_WHEEL else None


def _wheels(runtime: Release | None) -> list[WheelLine]:
    """Leaves out the wheels for Windows, which differ by their platform, unless one of them is being documented."""
    own = _windows_package(runtime)
    wheels = []
    for wheel in published.wheels():
        is_for_linux = BY_PACKAGE[wheel.distribution].listing is KernelListing.WHEEL
        if wheel.distribution == own or (is_for_linux and (own is None or wheel.version in published.versions(own))):
            wheels.append(wheel)
    return wheels


def built_in_timeline(catalog: Catalog) -> Timeline | None:
    """Gives the published releases up to the documented one, or all of them for onnx alone.

    A user's own operators get none.
    """
    runtime = first_runtime(catalog.releases)
    reading = runtime or next((release for release in catalog.releases if release.package == "onnx"), None)
    if reading is None:
        return None
    wheels = _wheels(runtime)
    if runtime:
        wheels = [wheel for wheel in wheels if version_order(wheel.version) <= version_order(runtime.version)]
    releases = published.releases(wheels, reading.scope)
    documented = published.matching_wheel(runtime, releases) if runtime else None
    windows_package = _windows_package(runtime)

    def is_documented(release: Release) -> bool:
        return release is documented or _package(release) == windows_package

    points = []
    for _, group in groupby(releases, key=lambda release: release.version):
        # Where another wheel than the CPU's is the documented one, its schemas are those that the pages show.
        points.append(ReleaseSet(sorted(group, key=is_documented, reverse=True)))
    if runtime and documented is None:
        points.append(ReleaseSet(each for each in catalog.releases if each.label == runtime.label))
    return Timeline(points, has_gap_between)
