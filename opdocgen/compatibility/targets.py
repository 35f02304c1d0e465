"""The releases that a model is held against, with what `compat --source` adds to each."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from opdocgen.base import OpdocgenError
from opdocgen.base.ranges import parse_version, version_order
from opdocgen.changes.releases import ReleaseSet
from opdocgen.history import published
from opdocgen.history.files import WheelLine
from opdocgen.history.published import as_published, other_wheels, warn_if_newer
from opdocgen.model import PACKAGES
from opdocgen.model.merging import merge
from opdocgen.model.providers import BY_PACKAGE, CPU, CPU_PACKAGE, PROVIDERS, declared_provider, short_provider
from opdocgen.model.release import Release, Scope
from opdocgen.selection import resolve_provider
from opdocgen.sources import Loader
from opdocgen.sources.specs import INSTALLED, SourceKind, Spec, is_package, is_plugin_package, parse_spec

_RANGE = re.compile(r"(onnxruntime(?:[-_][a-z]+)?)?\s*([<>~!].*|==.*[*,].*)")

_BEFORE_HISTORY = [f"1.{minor}.{patch}" for minor in range(16) for patch in range(3)]


class RuntimeTarget(Struct, frozen=True):
    """A release that a model is held against."""

    release_set: ReleaseSet
    runtime: Spec | None = None
    """The package whose session decides for it. There is none for a snapshot, or for a release that was not named."""
    is_inside_a_range: bool = False
    is_named: bool = True
    is_installed: bool = False
    """Whether it has the version of the installed release, whose session decides if that has the provider."""


def _plugin_wheels() -> Iterator[WheelLine]:
    """Gives the plugins and tables that go with each release: a plugin in each of its hosts, a table by its number."""
    for provider in (each for each in PROVIDERS.values() if not each.has_schemas):
        for version in published.versions(CPU_PACKAGE):
            wheel = published.wheel_beside(provider, version)
            if wheel and (provider.is_plugin or wheel.version == version):
                yield wheel


def history(names: Collection[str]) -> list[ReleaseSet]:
    """Gives the published releases with the operators of these names, in whatever domain, oldest first."""
    known = {name for _, name in published.first_versions()}
    wheels: dict[str, list[Release]] = {}
    for release in published.releases([*published.wheels(), *_plugin_wheels()], Scope(names=tuple(known & set(names)))):
        # It has all that it will be asked about, so what it lacks does not exist.
        wheels.setdefault(release.version, []).append(replace(release, scope=Scope()))
    release_sets = map(ReleaseSet, wheels.values())
    # A version with only a GPU wheel cannot be checked.
    return [each for each in release_sets if CPU in each.kernel_sets]


def as_wheel_for(provider: str, release_set: ReleaseSet) -> ReleaseSet:
    """Puts the provider's wheel first, so that its schemas count, unless it is that of an earlier release."""
    wheel = release_set.kernel_sets[provider][0].release
    if wheel.label != release_set.releases[0].label:
        return release_set
    return ReleaseSet([wheel, *(each for each in release_set.releases if each is not wheel)])


def _release_set(readings: list[Release]) -> ReleaseSet:
    """A build is checked by its own kernels. The history only supplies those of providers that it does not list."""
    catalog = as_published(merge(readings))
    warn_if_newer(catalog)
    release = catalog.releases[0]
    if release.is_local_build:
        return ReleaseSet([published.as_local(readings[0]), *readings[1:]])
    # A version that has no wheel for a provider cannot be installed with it. Of a newer one, that is not known.
    wheels = []
    for wheel in other_wheels(catalog):
        has_ended = PROVIDERS[wheel.providers[0]].last_release
        if wheel.version == release.version or (published.is_newer(release) and not has_ended):
            wheels.append(wheel)
    lists_cpu = any(CPU in each.providers for each in readings)
    return ReleaseSet([*(readings if lists_cpu else catalog.releases), *wheels])


def _read(spec: str, loader: Loader, python: str | None) -> list[ReleaseSet]:
    """Reads a source, and gives each release of onnxruntime in it."""
    [catalog] = loader.load_each([spec], python)
    labels = dict.fromkeys(each.label for each in catalog.releases if each.package == "onnxruntime")
    if not labels:
        raise OpdocgenError(
            f"{spec} is no release of onnxruntime; name one, as in onnxruntime==1.20.1, or a snapshot of one"
        )
    return [_release_set([each for each in catalog.releases if each.label == label]) for label in labels]


def _nearest_release(provider: str, release_set: ReleaseSet, known: Sequence[ReleaseSet]) -> str:
    """Prefers another patch of the same release, which differs least, and else the next release or the last."""
    has_own_wheel = provider in PROVIDERS and PROVIDERS[provider].has_schemas
    package = PROVIDERS[provider].package if has_own_wheel else CPU_PACKAGE
    hosts = tuple(each.releases[0].version for each in known if provider in each.kernel_sets)
    versions = published.versions(package) if has_own_wheel else hosts
    if not versions:
        return "a release that has a build for it"
    own = release_set.releases[0].version
    choices = [each for each in versions if each.split(".")[:2] == own.split(".")[:2]] or versions
    nearest = next((each for each in choices if version_order(each) >= version_order(own)), choices[-1])
    return f"{package}=={nearest}"


def provider_of(given: str | None, against: Sequence[ReleaseSet], known: Sequence[ReleaseSet]) -> str | None:
    """Gives the full name of the provider, or None for the CPU, to which nothing can fall back."""
    if not given:
        return None
    provider = resolve_provider(
        given.strip(), [release for release_set in (*against, *known) for release in release_set.releases]
    )
    for release_set in against:
        if provider not in release_set.kernel_sets:
            raise OpdocgenError(
                f"no kernels of {short_provider(provider)} are known for {release_set.name}; "
                f"name {_nearest_release(provider, release_set, known)}, or a snapshot that has them"
            )
    return None if provider == CPU else provider


def _in_range(text: str, known: Sequence[ReleaseSet], provider: str | None, installed: ReleaseSet | None) -> list[str]:
    """Gives the published releases in a range that have a build for the provider, and any other text as it is."""
    match = _RANGE.fullmatch(text.strip().lower())
    if match is None:
        return [text if parse_version(text) is None else f"{CPU_PACKAGE}=={text}"]
    package = (match[1] or CPU_PACKAGE).replace("_", "-")
    if package not in BY_PACKAGE or not BY_PACKAGE[package].has_schemas:
        raise OpdocgenError(f"the releases of {package} are not known; name each one, as in {package}==1.22.1")
    try:
        wanted = SpecifierSet(match[2])
    except InvalidSpecifier:
        raise OpdocgenError(f"{text!r} is no range of releases; write it as in 'onnxruntime>=1.18,<1.23'") from None
    versions = published.versions(package)
    found = list(wanted.filter(versions))
    if provider and (name := declared_provider(provider.strip())):
        hosts = {each.version for each in known if name in each.kernel_sets}
        found = [each for each in found if each in hosts]
    specs = [f"{package}=={version}" for version in found]
    if installed and published.is_newer(installed.releases[0]) and wanted.contains(installed.releases[0].version):
        specs.append(INSTALLED.name)
    if not specs:
        raise OpdocgenError(
            f"no known release is in {text!r}{' and has the provider' if provider else ''}; "
            f"those of {package} run from {versions[0]} to {versions[-1]}"
        )
    if any(wanted.filter(_BEFORE_HISTORY)):
        raise OpdocgenError(
            f"{text!r} reaches back before {versions[0]}, which is the oldest release that can be asked; "
            f"start the range there, as in '{package}>={versions[0]}'"
        )
    return specs


def installed_point(loader: Loader, python: str | None) -> ReleaseSet:
    [release_set] = _read(INSTALLED.name, loader, python)
    return release_set


def _runtime(spec: Spec, installed: ReleaseSet | None) -> Spec | None:
    """A release that is installed already need not be installed again."""
    is_a_build = spec.name.startswith("onnxruntime") and not is_plugin_package(spec.name)
    if spec.kind is not SourceKind.RELEASE or not is_a_build:
        return INSTALLED if spec.kind is SourceKind.INSTALLED else None
    if spec.name in BY_PACKAGE and not BY_PACKAGE[spec.name].has_schemas:
        return None
    builds = installed.releases[0].builds if installed else ()
    return INSTALLED if builds and builds[0].name == f"{spec.name} {spec.version}" else spec


def named(
    texts: Sequence[str],
    known: Sequence[ReleaseSet],
    python: str | None,
    provider: str | None,
    installed: ReleaseSet | None,
) -> list[RuntimeTarget]:
    """Gives the releases that `--against` names, oldest first. With no `installed` release, none may be downloaded."""
    by_version = {version_order(each.version): each for each in known}
    ranges = [_in_range(given, known, provider, installed) for given in texts]
    ends = {each[side] for each in ranges for side in (0, -1)}
    loader = Loader()
    found = []
    for text in dict.fromkeys(chain(*ranges)):
        spec = parse_spec(text)
        release_set = by_version.get(version_order(spec.version)) if spec.kind is SourceKind.RELEASE else None
        if release_set and spec.name in BY_PACKAGE and BY_PACKAGE[spec.name].name in release_set.kernel_sets:
            release_sets = [as_wheel_for(BY_PACKAGE[spec.name].name, release_set)]
            spec = Spec(SourceKind.RELEASE, spec.name, release_set.version)
        elif spec.kind is not SourceKind.RELEASE:
            release_sets = _read(text, loader, python)
        elif spec.name in BY_PACKAGE and (wheel := published.wheels_of(spec.name).get(spec.version)):
            # No CPU wheel has its number, so the CPU kernels are those of the patch before.
            cpu = published.last_wheel(CPU_PACKAGE, wheel.runtime_version)
            release_sets = [ReleaseSet(published.releases([wheel, *filter(None, [cpu])], Scope()))]
        elif installed:
            release_sets = _read(f"{spec.name}=={spec.version}", loader, python)
        else:
            raise OpdocgenError(
                f"the built-in history lacks {text}, and --no-confirm installs nothing; drop that option, or name a "
                "snapshot of the release"
            )
        for each in release_sets:
            is_installed = bool(installed and installed.version == each.version) and not spec.is_file
            found.append(RuntimeTarget(each, _runtime(spec, installed), text not in ends, is_installed=is_installed))
    return sorted(found, key=lambda each: version_order(each.release_set.releases[0].version))


def unnamed(known: Sequence[ReleaseSet], installed: ReleaseSet | None) -> list[RuntimeTarget]:
    """Gives every published release. The installed one stands among them, even if the history lacks it."""
    release_sets = {each.version: each for each in known}
    if installed:
        release_sets.setdefault(installed.version, installed)
    in_order = sorted(release_sets.values(), key=lambda each: version_order(each.releases[0].version))
    found = []
    for release_set in in_order:
        is_installed = bool(installed and installed.version == release_set.version)
        found.append(
            RuntimeTarget(release_set, INSTALLED if is_installed else None, is_named=False, is_installed=is_installed)
        )
    return found


def _is_plugin(release: Release) -> bool:
    return release.package == "onnxruntime" and bool(release.providers) and CPU not in release.providers


def own_releases(sources: Sequence[str], python: str | None, loader: Loader) -> list[Release]:
    """Reads the sources. Releases of onnx and onnxruntime may be among them, as for `render`, and add nothing."""
    sources = [each for each in sources if not is_package(parse_spec(each))]
    found = [each for source in sources for each in loader.releases_of(source, python)]
    if sources:
        loader.load([*PACKAGES, *sources], python)  # which refuses a kernel that fits no operator
    return [each for each in found if each.package not in PACKAGES or _is_plugin(each)]


def with_own(own: Sequence[Release], release_set: ReleaseSet) -> ReleaseSet:
    """A plugin counts only in the release that it was read in, and there it replaces the history's own."""
    if not own:
        return release_set
    first, *others = release_set.releases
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
