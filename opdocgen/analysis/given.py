"""Reads the names and opsets that a user gave, and checks them against a catalog."""

from collections.abc import Iterable, Mapping, Sequence

from opdocgen.base import OpdocgenError, unknown
from opdocgen.base.words import one_of
from opdocgen.model.catalog import Catalog, unknown_operator, with_dots
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import declared_provider, provider_order, provider_spellings, short_provider
from opdocgen.model.release import Release
from opdocgen.model.schema import SupportLevel, domain_name
from opdocgen.model.scope import is_named

Names = str | Iterable[str]
Opsets = int | str | Mapping[str, int] | Iterable[int | str] | None
"""An opset of the default domain, opsets by domain, or texts such as `ai.onnx.ml=3`."""


def is_opset(text: str) -> bool:
    return text.strip().isdecimal() and len(text) < 10


def parse_opsets(given: Opsets) -> dict[str, int]:
    """Gives the opset of each domain that is named. A bare number is one of the default domain."""
    if isinstance(given, Mapping):
        given = [f"{domain}={opset}" for domain, opset in given.items()]
    elif isinstance(given, int | str):
        given = [given]
    opsets: dict[str, int] = {}
    for value in given or ():
        domain, _, number = str(value).rpartition("=")
        if not is_opset(number):
            raise OpdocgenError(f"{value!r} is no opset; write a number such as 17, or ai.onnx.ml=3")
        domain = domain_name(domain.strip())
        if opsets.setdefault(domain, int(number)) != int(number):
            raise OpdocgenError(f"two opsets are given for {domain}; keep one")
    return opsets


def parse_names(given: Names) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else given
    return tuple(name.strip() for name in names)


def _spelled(given: str, spellings: Mapping[str, str]) -> str | None:
    folded = {spelling.casefold(): name for spelling, name in spellings.items()}
    return spellings.get(given) or folded.get(given.casefold())


def resolve_name(what: str, given: str, spellings: Mapping[str, str]) -> str:
    """Gives the name for which `given` is one of the spellings, in any letter case."""
    name = _spelled(given, spellings)
    if name is None:
        raise unknown(what, given, spellings)
    return name


def parse_support_level(given: str | None) -> SupportLevel | None:
    levels = {level.value: level.value for level in SupportLevel}
    return SupportLevel(resolve_name("support level", given.strip(), levels)) if given else None


def no_kernels() -> OpdocgenError:
    return OpdocgenError("no source lists kernels; add --source onnxruntime, or a snapshot that has them")


def _provider_spellings(providers: Iterable[str]) -> dict[str, str]:
    return {spelling: name for name in providers for spelling in provider_spellings(name)}


def resolve_provider(given: str, releases: Sequence[Release]) -> str:
    """Gives the full name of a provider that one of the releases lists."""
    listed = _provider_spellings(provider for release in releases for provider in release.providers)
    for release in releases:
        for spelling, provider in _provider_spellings(release.unlisted_providers).items():
            if spelling.casefold() == given.casefold() and spelling not in listed:
                raise OpdocgenError(
                    f"{release.label} could not list the kernels of {provider} here; add a snapshot that has them "
                    "with --source"
                )
    if not listed:
        raise no_kernels()
    if name := _spelled(given, listed):
        return name
    choices = one_of([short_provider(each) for each in sorted(set(listed.values()), key=provider_order)])
    if name := declared_provider(given):
        raise OpdocgenError(
            f"no kernels of {short_provider(name)} are known for these sources; choose {choices}, or name a "
            "published release that it serves, with the built-in history"
        )
    raise OpdocgenError(
        f"unknown provider {given!r}; choose {choices}, or list its operators as typed kernels in a YAML file and "
        "name that with --source"
    )


def resolve_pattern(pattern: str, catalog: Catalog) -> str:
    """Gives the name or glob as the catalog spells it, and refuses one that matches nothing."""
    for spelling in (pattern, with_dots(pattern)):
        if any(is_named(operator.key, (spelling,)) for operator in catalog.operators):
            return spelling
    raise unknown_operator(pattern, catalog.operators)


def check_opset(catalog: Catalog, domain: str, opset: int) -> None:
    """Refuses an opset that the catalog knows nothing of."""
    newest = catalog.opsets[domain]
    if opset > newest and any(release.scope.opsets.get(domain) == newest for release in catalog.releases):
        raise OpdocgenError(
            f"the snapshot ends at opset {newest} of {domain}, before {opset}; save it without --opset or --model"
        )
    if not 1 <= opset <= newest:
        raise OpdocgenError(f"unknown opset {opset} of {domain}; the sources have opsets 1 to {newest}")


def check_loadable(kernels: Sequence[KernelSet], domain: str, opset: int) -> None:
    """Refuses an opset that no build loads, at which no kernel is of any use."""
    if not any(each.loads(domain, opset) for each in kernels):
        release = max((each.release for each in kernels), key=lambda each: each.newest_loadable_opset(domain) or 0)
        raise OpdocgenError(
            f"{release.label} loads opset {release.newest_loadable_opset(domain)} of {domain} at most, so it has no "
            f"kernel at opset {opset}; choose an earlier opset, or drop --provider"
        )
