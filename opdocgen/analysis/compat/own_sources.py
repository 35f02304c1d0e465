"""What `compat --source` adds to each release: the user's operators, libraries, typed kernels and plugins."""

from collections.abc import Sequence

from opdocgen.analysis.runtimes.point import Point
from opdocgen.base.errors import OpdocgenError
from opdocgen.catalog.providers import CPU
from opdocgen.catalog.release import Release
from opdocgen.catalog.schema import PACKAGES
from opdocgen.sources import Loader


def _is_plugin(release: Release) -> bool:
    return release.package == "onnxruntime" and bool(release.providers) and CPU not in release.providers


def own_releases(sources: Sequence[str], python: str | None, loader: Loader) -> list[Release]:
    """Reads the sources. onnx and onnxruntime may be among them, as they are for `render`, and add nothing."""
    if not sources:
        return []
    found = []
    for source in sources:
        own = [each for each in loader.releases_of(source, python) if each.package not in PACKAGES or _is_plugin(each)]
        if not own and source.strip().lower() not in PACKAGES:
            raise OpdocgenError(f"{source} has no operators or kernels of your own; name a release with --against")
        found += own
    loader.load([*PACKAGES, *sources], python)  # which refuses a kernel that fits no operator
    return found


def with_own(own: Sequence[Release], points: Sequence[Point]) -> list[Point]:
    """A plugin counts only in the release that it was read in, and there it replaces the history's own."""
    extended = []
    for point in points:
        first, *others = point.releases
        plugins = [each for each in own if _is_plugin(each) and each.version == first.version]
        replaced = {provider for each in plugins for provider in each.providers}
        kept = [each for each in others if replaced.isdisjoint(each.providers)]
        extended.append(Point([first, *kept, *plugins, *(each for each in own if not _is_plugin(each))]))
    return extended
