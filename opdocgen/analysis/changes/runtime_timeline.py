"""The timeline of onnxruntime from the built-in history, and where any timeline of it has gaps."""

from itertools import groupby

from opdocgen.analysis.changes.timeline import Point, Timeline
from opdocgen.analysis.runtimes.builds import PublishedBuilds
from opdocgen.analysis.runtimes.point import Side
from opdocgen.base.versions import version_order
from opdocgen.catalog.release import CUDA, LOCAL_BUILD, Release, first_runtime
from opdocgen.sources.history import published


def runtime_point(readings: list[Release]) -> Point:
    """Makes one point of the readings of one version."""
    release = readings[0]
    suffix = LOCAL_BUILD if release.is_local_build else ""
    return Point(release.label + suffix, release.version + suffix, Side(readings))


def has_gap(before: Point, after: Point, provider: str | None) -> bool:
    """Tells whether a release may lie between two points. Past the end of the built-in history, one always may."""
    first, last = (version_order(point.side.releases[0].version) for point in (before, after))
    known = list(map(version_order, published.versions("onnxruntime-gpu" if provider == CUDA else "onnxruntime")))
    if first == last:
        return False
    return last > known[-1] or any(first < version < last for version in known)


def built_in_timeline(builds: PublishedBuilds) -> Timeline | None:
    """Gives the published releases up to the documented one, or all of them for onnx alone.

    A user's own operators get none.
    """
    catalog = builds.catalog
    runtime = first_runtime(catalog.releases)
    reading = runtime or next((release for release in catalog.releases if release.package == "onnx"), None)
    if reading is None:
        return None
    wheels = published.wheels()
    if runtime:
        wheels = [wheel for wheel in wheels if version_order(wheel.version) <= version_order(runtime.version)]
    documented_builds = builds.wheel.builds if builds.wheel else None
    points = []
    for _, group in groupby(published.releases(wheels, reading.scope), key=lambda release: release.version):
        # Where the GPU wheel is the documented one, its schemas are those that the pages show.
        points.append(runtime_point(sorted(group, key=lambda release: release.builds != documented_builds)))
    if runtime and builds.wheel is None:
        points.append(runtime_point([each for each in catalog.releases if each.label == runtime.label]))
    return Timeline(points, has_gap)
