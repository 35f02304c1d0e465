"""Compiles stand-ins for NVIDIA's libraries, without which a wheel for CUDA cannot list its kernels."""

import mmap
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

_NVIDIA_LIBRARY = re.compile(r"\(NEEDED\).*\[(lib(?:cu|nv|nccl)[\w.+-]*)\]")
_UNDEFINED_SYMBOL = re.compile(r" GLOBAL +\w+ +UND (\w+)(?:@(\S+))?")
_DRIVER = "libcuda.so.1"
_DRIVER_FUNCTION = re.compile(rb"\0(cu[A-Z]\w+)(?=\0)")
_DEFINED_BY_ONNXRUNTIME = "Provider_GetHost"

_C_PREAMBLE = """\
static long succeed(void) { return 0; }
static void *methods[256] = {[0 ... 255] = (void *)succeed};
static void *object[64] = {methods, object};
static char blank[256];
int stand_in;
"""


@dataclass
class _Library:
    """The functions that the providers need of one library."""

    versioned: set[str] = field(default_factory=set)
    """The functions that are asked for under the library's own name as their version."""
    plain: set[str] = field(default_factory=set)


def _add_needs(provider: Path, libraries: dict[str, _Library]) -> None:
    """Notes which of NVIDIA's libraries and functions a provider links to or looks up."""
    command = ["readelf", "--wide", "--dynamic", "--dyn-syms", str(provider)]
    listing = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    needed = _NVIDIA_LIBRARY.findall(listing)
    if not needed:
        return
    for name in needed:
        libraries.setdefault(name, _Library())
    for function, version in _UNDEFINED_SYMBOL.findall(listing):
        if version in needed:
            libraries[version].versioned.add(function)
        elif not version and function != _DEFINED_BY_ONNXRUNTIME:
            libraries[needed[0]].plain.add(function)  # any of its libraries may define such a function
    # Some releases open the driver themselves, and look its functions up by name.
    with provider.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        names = _DRIVER_FUNCTION.findall(content)
    libraries.setdefault(_DRIVER, _Library()).plain.update(name.decode() for name in names)


def _result(function: str) -> str:
    """Gives the C expression that a function of this name returns."""
    if function.startswith(("createInfer", "getPluginRegistry")):
        return "object"  # TensorRT's factories give a C++ object, whose methods are then called
    if function.endswith(("FatBinary", "ErrorString", "ErrorName")):
        return "blank"  # a handle or a text, which is read
    return "0"


def _compile(name: str, library: _Library, folder: Path) -> None:
    functions = sorted(library.versioned | library.plain)
    source, versions = folder / f"{name}.c", folder / f"{name}.map"
    source.write_text(
        _C_PREAMBLE + "".join(f"long {each}(void) {{ return (long){_result(each)}; }}\n" for each in functions)
    )
    versions.write_text(f"{name} {{ global: {'; '.join(['stand_in', *sorted(library.versioned)])}; }};\n")
    flags = ["-shared", "-fPIC", "-w", f"-Wl,-soname,{name}", f"-Wl,--version-script,{versions.name}"]
    subprocess.run(["cc", *flags, "-o", name, source.name], cwd=folder, capture_output=True, check=True)


def build_cuda_stand_ins(package_folder: Path, folder: Path) -> bool:
    """Fills `folder`, for LD_LIBRARY_PATH, with what the package's providers need. Tells whether that worked."""
    libraries: dict[str, _Library] = {}
    try:
        for provider in sorted(package_folder.glob("capi/libonnxruntime_providers_*.so")):
            _add_needs(provider, libraries)
        for name, library in libraries.items():
            _compile(name, library, folder)
    except (subprocess.CalledProcessError, OSError):
        return False
    return bool(libraries)
