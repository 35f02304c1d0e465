"""What `compat --source` adds to each release: the user's operators, libraries, typed kernels and plugins."""

from collections.abc import Sequence
from pathlib import Path

from opdocgen.changes.releases import ReleaseSet
from opdocgen.model.providers import CPU
from opdocgen.model.release import Release
from opdocgen.model.schema import PACKAGES
from opdocgen.sources import Loader
from opdocgen.sources.specs import SourceKind, is_package, parse_spec


def _is_plugin(release: Release) -> bool:
    return release.package == "onnxruntime" and bool(release.providers) and CPU not in release.providers


def own_releases(sources: Sequence[str], python: str | None, loader: Loader) -> list[Release]:
    """Reads the sources. Releases of onnx and onnxruntime may be among them, as for `render`, and add nothing."""
    sources = [each for each in sources if not is_package(parse_spec(each))]
    found = [each for source in sources for each in loader.releases_of(source, python)]
    if sources:
        loader.load([*PACKAGES, *sources], python)  # which refuses a kernel that fits no operator
    return [each for each in found if each.package not in PACKAGES or _is_plugin(each)]


def with_own(own: Sequence[Release], point: ReleaseSet) -> ReleaseSet:
    """A plugin counts only in the release that it was read in, and there it replaces the history's own."""
    if not own:
        return point
    first, *others = point.releases
    plugins = [each for each in own if _is_plugin(each) and each.version == first.version]
    replaced = {provider for each in plugins for provider in each.providers}
    kept = [each for each in others if replaced.isdisjoint(each.providers)]
    return ReleaseSet([first, *kept, *plugins, *(each for each in own if not _is_plugin(each))])


def libraries(
    sources: Sequence[str], python: str | None, loader: Loader, provider: str | None
) -> tuple[dict[str, Release], str]:
    """Gives the custom-op libraries by their paths, and the path of a plugin that holds the provider."""
    custom, plugin = {}, ""
    for source in sources:
        spec = parse_spec(source)
        for release in (
            loader.releases_of(source, python) if spec.kind in (SourceKind.LIBRARY, SourceKind.PLUGIN) else ()
        ):
            path = str(Path(spec.name).absolute())
            if not _is_plugin(release):
                custom[path] = release
            elif provider in release.providers:
                plugin = path
    return custom, plugin
