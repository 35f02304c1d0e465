"""The execution providers that the built-in history has. Adding one takes an entry here, and its data files."""

from enum import StrEnum

from msgspec import Struct

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_SUFFIX = "ExecutionProvider"


class KernelListing(StrEnum):
    """How `make history` reads a provider's kernels."""

    WHEEL = "wheel"
    """Its package is a wheel of onnxruntime that lists them on Linux, if need be with stand-ins for its libraries."""
    WINDOWS_WHEEL = "windows wheel"
    """Its package is a wheel of onnxruntime for Windows, which lists them under Wine."""
    PLUGIN = "plugin"
    """Its package holds a library that onnxruntime loads. It has version numbers unlike onnxruntime's."""
    NPM_TABLE = "npm table"
    """Its package on npm holds a table of operators and opsets, with no types."""
    WHEEL_TABLE = "wheel table"
    """The CPU's wheel holds a table of operators, with no types or opsets."""


class Provider(Struct, frozen=True):
    """One provider, and the package that it is published in."""

    name: str
    label: str
    """What pages call it."""
    package: str
    """Its distribution, and after a `+` its label if it shares that. This is also the folder of its data."""
    platform: str
    listing: KernelListing
    spellings: tuple[str, ...] = ()
    """What users may call it, beside its name and its label."""
    is_probed: bool = False
    """Whether `make history` tries it in real sessions. If not, all that is said of it follows from its kernels."""
    casts_float16: bool = False
    """Whether onnxruntime runs a float16 node that it has no kernel for between casts, with the kernel for float."""
    first_release: str = "1.16.0"
    """The version with which the history starts."""
    last_release: str = ""
    """The version with which its package ended, if it has."""
    first_host: str = ""
    """For a plugin, the oldest onnxruntime that loads it."""
    type_options: tuple[tuple[str, str], ...] = ()
    """Its options that turn on further kernels, each with the type that those are for."""
    table: str = ""
    """The glob of its makers' tables inside the package, if it is known only from those."""
    compiles_graphs: bool = False
    """Whether it takes whole subgraphs, and so registers no kernels."""
    default_format: str = ""
    """Where it has a table for each of its formats, the one that it uses unless an option selects another."""
    remark: str = ""
    """A sentence on how to get it."""

    @property
    def distribution(self) -> str:
        return self.package.partition("+")[0]

    @property
    def has_schemas(self) -> bool:
        """Whether its package is a whole onnxruntime. Any other goes by the schemas and limits of the CPU's."""
        return self.listing in (KernelListing.WHEEL, KernelListing.WINDOWS_WHEEL)

    @property
    def is_plugin(self) -> bool:
        return self.listing is KernelListing.PLUGIN

    @property
    def states_types(self) -> bool:
        return not self.table

    @property
    def unstated(self) -> tuple[str, ...]:
        return {KernelListing.NPM_TABLE: ("types",), KernelListing.WHEEL_TABLE: ("types", "opsets")}.get(
            self.listing, ()
        )

    @property
    def caveat(self) -> str:
        """What a reader should know before trusting anything that is said of it."""
        sentences = []
        if not self.states_types:
            lacking = " or ".join(self.unstated)
            sentences.append(
                f"{self.label} is as in its makers' table in {self.distribution}, which states no {lacking}. "
                "The limits that it puts on single operators are left out."
            )
        elif self.is_probed and self.name != CPU:
            sentences.append(f"{self.label} was probed on a software device, and no real GPU has confirmed it.")
        if self.last_release:
            sentences.append(f"Its releases ended with {self.last_release}.")
        return " ".join(filter(None, [*sentences, self.remark]))


_KNOWN = (
    Provider(CPU, "CPU", "onnxruntime", "linux-x86_64", KernelListing.WHEEL, is_probed=True, casts_float16=True),
    Provider(CUDA, "CUDA", "onnxruntime-gpu", "linux-x86_64", KernelListing.WHEEL),
    Provider(
        "DmlExecutionProvider",
        "DirectML",
        "onnxruntime-directml",
        "win32-amd64",
        KernelListing.WINDOWS_WHEEL,
        spellings=("DML",),
        is_probed=True,
        last_release="1.24.4",
    ),
    Provider(
        "WebGpuExecutionProvider",
        "WebGPU",
        "onnxruntime-ep-webgpu",
        "linux-x86_64",
        KernelListing.PLUGIN,
        is_probed=True,
        first_release="0.4.0",  # earlier ones refuse a software device
        first_host="1.24.4",
        type_options=(("enableInt64", "tensor(int64)"),),
        remark="In a browser, onnxruntime-web/webgpu and /jspi have a build of it from 1.23.0 on.",
    ),
    Provider(
        "JsExecutionProvider",
        "JSEP",
        "onnxruntime-web",
        "",
        KernelListing.NPM_TABLE,
        spellings=("JS",),
        table="docs/webgpu-operators.md",
        remark="From 1.23.0 on, only the default import and /all use it, and /webgpu and /jspi use WebGPU.",
    ),
    Provider(
        "WebNNExecutionProvider",
        "WebNN",
        "onnxruntime-web+WebNN",
        "",
        KernelListing.NPM_TABLE,
        first_release="1.18.0",  # earlier ones have no table
        table="docs/webnn-operators.md",
        compiles_graphs=True,
    ),
    Provider(
        "CoreMLExecutionProvider",
        "CoreML",
        "onnxruntime+CoreML",
        "",
        KernelListing.WHEEL_TABLE,
        table="tools/mobile_helpers/coreml_supported*.md",
        compiles_graphs=True,
        default_format="NeuralNetwork",
    ),
    Provider(
        "NnapiExecutionProvider",
        "NNAPI",
        "onnxruntime+NNAPI",
        "",
        KernelListing.WHEEL_TABLE,
        table="tools/mobile_helpers/nnapi_supported*.md",
        compiles_graphs=True,
    ),
)
PROVIDERS = {provider.name: provider for provider in _KNOWN}
BY_PACKAGE = {provider.package: provider for provider in _KNOWN}
CPU_PACKAGE = PROVIDERS[CPU].package

PLUGINS = {provider.name: provider.package for provider in _KNOWN if provider.is_plugin}
"""Providers that a wheel may have without listing their kernels, each with the plugin that does list them."""


def provider_order(name: str) -> tuple[int, str]:
    """Sorts the known providers as they are declared, and any others after them."""
    return list(PROVIDERS).index(name) if name in PROVIDERS else len(PROVIDERS), name


def short_provider(name: str) -> str:
    return PROVIDERS[name].label if name in PROVIDERS else name.removesuffix(_SUFFIX) or name


def provider_spellings(name: str) -> tuple[str, ...]:
    own = PROVIDERS[name].spellings if name in PROVIDERS else ()
    return short_provider(name), name, *own


def declared_provider(given: str) -> str | None:
    for name in PROVIDERS:
        if given.casefold() in map(str.casefold, provider_spellings(name)):
            return name
    return None


def full_provider(given: str) -> str:
    """Gives `AcmeExecutionProvider` for `Acme`, and the name of a known provider for any of its spellings."""
    for name in PROVIDERS:
        if given in provider_spellings(name):
            return name
    return (given.removesuffix(_SUFFIX) or given) + _SUFFIX
