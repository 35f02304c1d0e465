"""The timeline of onnxruntime from the built-in history."""

from itertools import groupby

from opdocgen.analysis.changes.timeline import Timeline
from opdocgen.analysis.runtimes.columns import has_gap
from opdocgen.analysis.runtimes.point import Point
from opdocgen.base.versions import version_order
from opdocgen.catalog.catalog import Catalog
from opdocgen.catalog.providers import CPU
from opdocgen.catalog.release import first_runtime
from opdocgen.sources.history import published


def has_gap_between(before: Point, after: Point, provider: str | None) -> bool:
    return has_gap(before.releases[0].version, after.releases[0].version, provider or CPU)


def built_in_timeline(catalog: Catalog) -> Timeline | None:
    """Gives the published releases up to the documented one, or all of them for onnx alone.

    A user's own operators get none.
    """
    runtime = first_runtime(catalog.releases)
    reading = runtime or next((release for release in catalog.releases if release.package == "onnx"), None)
    if reading is None:
        return None
    wheels = published.wheels()
    if runtime:
        wheels = [wheel for wheel in wheels if version_order(wheel.version) <= version_order(runtime.version)]
    releases = published.releases(wheels, reading.scope)
    documented = published.matching_wheel(runtime, releases) if runtime else None
    points = []
    for _, group in groupby(releases, key=lambda release: release.version):
        # Where the GPU wheel is the documented one, its schemas are those that the pages show.
        points.append(Point(sorted(group, key=lambda release: release is not documented)))
    if runtime and documented is None:
        points.append(Point(each for each in catalog.releases if each.label == runtime.label))
    return Timeline(points, has_gap_between)
