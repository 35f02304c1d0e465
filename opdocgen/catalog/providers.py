"""The execution providers that the built-in history has. Adding one takes an entry here, and its data files."""

from enum import StrEnum

from msgspec import Struct

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_SUFFIX = "ExecutionProvider"


class Listing(StrEnum):
    """How `make history` reads a provider's kernels."""

    WHEEL = "wheel"
    """Its package is a wheel of onnxruntime that lists them on Linux, if need be with stand-ins for its libraries."""


class Provider(Struct, frozen=True):
    """One provider, and the package that it is published in."""

    name: str
    label: str
    """What pages call it."""
    package: str
    """Its distribution, which has version numbers of its own. That is also the folder of its data."""
    platform: str
    listing: Listing
    spellings: tuple[str, ...] = ()
    """What users may call it, beside its name and its label."""
    is_probed: bool = False
    """Whether `make history` tries it in real sessions. If not, all that is said of it follows from its kernels."""
    casts_float16: bool = False
    """Whether onnxruntime runs a float16 node that it has no kernel for between casts, with the kernel for float."""


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(CPU, "CPU", "onnxruntime", "linux-x86_64", Listing.WHEEL, is_probed=True, casts_float16=True),
        Provider(CUDA, "CUDA", "onnxruntime-gpu", "linux-x86_64", Listing.WHEEL),
    )
}
BY_PACKAGE = {provider.package: provider for provider in PROVIDERS.values()}

PLUGINS = {"WebGpuExecutionProvider": "onnxruntime-ep-webgpu"}
"""Providers that a wheel may have without listing their kernels, each with the plugin that does list them."""


def short_provider(name: str) -> str:
    return PROVIDERS[name].label if name in PROVIDERS else name.removesuffix(_SUFFIX) or name


def provider_spellings(name: str) -> tuple[str, ...]:
    own = PROVIDERS[name].spellings if name in PROVIDERS else ()
    return short_provider(name), name, *own


def full_provider(given: str) -> str:
    """Gives `AcmeExecutionProvider` for `Acme`, and the name of a known provider for any of its spellings."""
    for name in PROVIDERS:
        if given in provider_spellings(name):
            return name
    return (given.removesuffix(_SUFFIX) or given) + _SUFFIX
