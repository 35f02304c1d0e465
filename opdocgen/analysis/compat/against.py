"""The releases that a model is held against."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from opdocgen.analysis.given import resolve_provider
from opdocgen.analysis.runtimes.builds import published_builds
from opdocgen.base.errors import OpdocgenError
from opdocgen.base.versions import parse_version, version_order
from opdocgen.catalog.coverage import KernelSet, kernel_sets, short_provider
from opdocgen.catalog.merging import merge
from opdocgen.catalog.release import CPU, CUDA, LOCAL_BUILD, Release
from opdocgen.catalog.schema import OperatorKey, Schema
from opdocgen.catalog.scope import Scope
from opdocgen.sources import Loader
from opdocgen.sources.history import published
from opdocgen.sources.history.files import PROVIDERS
from opdocgen.sources.specs import Kind, parse_spec


@dataclass(frozen=True, eq=False)
class Runtime:
    """One installation of onnxruntime."""

    name: str
    release: Release
    """Its schemas and limits."""
    kernels: Sequence[KernelSet]
    """Those of the CPU and of any other provider that is known for this version."""

    @cached_property
    def providers(self) -> set[str]:
        return {each.provider for each in self.kernels}

    def schema(self, key: OperatorKey, opset: int | None) -> Schema | None:
        """Gives the version in effect at an opset, or the newest one if none is given."""
        versions = self.release.versions_by_operator.get(key, {})
        numbers = [number for number in versions if opset is None or number <= opset]
        return versions[max(numbers)] if numbers else None


def history(names: Collection[str]) -> list[Runtime]:
    """Gives the published releases with the operators of these names, in whatever domain, oldest first."""
    known = {name for _, name in published.first_versions()}
    wheels: dict[str, list[Release]] = {}
    for release in published.releases(published.wheels(), Scope(names=tuple(known & set(names)))):
        # It has all that it will be asked about, so what it lacks does not exist.
        wheels.setdefault(release.version, []).append(replace(release, scope=Scope()))
    runtimes = [Runtime(version, releases[0], kernel_sets(releases)) for version, releases in wheels.items()]
    return [each for each in runtimes if CPU in each.providers]  # a version with only a GPU wheel cannot be judged


def _as_wheel_for(provider: str, runtime: Runtime) -> Runtime:
    return replace(runtime, release=next(each.release for each in runtime.kernels if each.provider == provider))


def with_provider(provider: str, runtimes: Sequence[Runtime]) -> list[Runtime]:
    """Keeps the versions that have a build for the provider, with that build's schemas."""
    return [_as_wheel_for(provider, each) for each in runtimes if provider in each.providers]


def _read(spec: str, loader: Loader, python: str | None) -> list[Runtime]:
    """Reads a source, and gives each release of onnxruntime in it."""
    [catalog] = loader.load_each([spec], python)
    runtimes = []
    for label in dict.fromkeys(each.label for each in catalog.releases if each.package == "onnxruntime"):
        readings = [each for each in catalog.releases if each.label == label]
        # A build is judged by its own kernels. The history only supplies those of providers that it does not list.
        own = kernel_sets(readings)
        from_history = kernel_sets(published_builds(merge(readings)).releases)
        listed = {each.provider for each in own}
        kernels = own + [each for each in from_history if each.provider not in listed]
        is_local = any(each.build.name.endswith(LOCAL_BUILD) for each in from_history)
        runtimes.append(Runtime(readings[0].version + (LOCAL_BUILD if is_local else ""), readings[0], kernels))
    if not runtimes:
        raise OpdocgenError(
            f"{spec} is no release of onnxruntime; name one, as in onnxruntime==1.20.1, or a snapshot of one"
        )
    return runtimes


def _nearest_gpu_wheel(runtime: Runtime) -> str:
    """Names the next one, since the GPU wheel has patch numbers of its own."""
    versions = published.versions("onnxruntime-gpu")
    own = version_order(runtime.release.version)
    nearest = next((version for version in versions if version_order(version) >= own), versions[-1])
    return f"onnxruntime-gpu=={nearest}"


def provider_of(given: str | None, against: Sequence[Runtime]) -> str | None:
    """Gives the full name of the provider, or None for the CPU, to which nothing can fall back."""
    if not given:
        return None
    releases = [each.release for runtime in against for each in runtime.kernels]
    releases += published.releases(published.wheels()[:2], Scope(domains=()))  # one wheel for each provider
    provider = resolve_provider(given.strip(), releases)
    for runtime in against:
        if provider not in runtime.providers:
            nearest = _nearest_gpu_wheel(runtime) if provider == CUDA else "a release that has a build for it"
            raise OpdocgenError(
                f"no kernels of {short_provider(provider)} are known for onnxruntime {runtime.name}; "
                f"name {nearest}, or a snapshot that has them"
            )
    return None if provider == CPU else provider


def named(specs: Sequence[str], published_runtimes: Sequence[Runtime], python: str | None) -> list[Runtime]:
    """Gives the releases that `--against` names, oldest first. One that the history has is not downloaded."""
    by_version = {version_order(each.name): each for each in published_runtimes}
    loader = Loader()
    runtimes = []
    for text in dict.fromkeys(specs):
        is_bare_version = parse_version(text) is not None
        spec = parse_spec(f"onnxruntime=={text}" if is_bare_version else text)
        known = by_version.get(version_order(spec.version)) if spec.kind is Kind.RELEASE else None
        if known and spec.name in PROVIDERS and PROVIDERS[spec.name] in known.providers:
            runtimes.append(_as_wheel_for(PROVIDERS[spec.name], known))
        else:
            runtimes += _read(f"{spec.name}=={spec.version}" if spec.kind is Kind.RELEASE else text, loader, python)
    return sorted(runtimes, key=lambda each: version_order(each.release.version))
