"""Lists the kernels of a plugin provider, by loading it into the installed onnxruntime."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from . import Record, RefusalError
from .packages import NATIVE, find, kernel_records, walk_schemas


def _new_devices(path: str, subject: str, name: str) -> list[Any]:
    """Registers the library, and gives the devices that it adds."""
    onnxruntime = import_module("onnxruntime")
    if not hasattr(import_module(NATIVE), "get_registered_ep_kernel_defs"):
        raise RefusalError(
            f"onnxruntime {onnxruntime.__version__} cannot list the kernels of a plugin such as {subject}; "
            "install 1.25.1 or later, or name an interpreter that has it with --python"
        )
    before = len(onnxruntime.get_ep_devices())
    try:
        onnxruntime.register_execution_provider_library(name or "opdocgen", str(Path(path).absolute()))
    except Exception as error:
        raise RefusalError(
            f"onnxruntime {onnxruntime.__version__} cannot load the plugin {subject}: {_last_words(error)}; "
            "name a plugin for this platform and release, with all that it needs installed"
        ) from None
    return list(onnxruntime.get_ep_devices()[before:])


def _short(provider: str) -> str:
    return provider.casefold().removesuffix("executionprovider")


def _last_words(error: Exception) -> str:
    return " ".join(str(error).split())[-300:]


def _no_device(subject: str, detail: str = "") -> RefusalError:
    return RefusalError(
        f"the plugin {subject} finds no device on this machine{detail}, so its kernels cannot be listed; "
        "save a snapshot on a machine that has one, and name that with --source"
    )


def _walk(path: str, subject: str, name: str) -> Iterator[Record]:
    find("onnxruntime")
    import_module("onnxruntime").set_default_logger_severity(4)
    devices = _new_devices(path, subject, name)
    providers = sorted({device.ep_name for device in devices})
    if not providers:
        raise _no_device(subject)
    wanted = [each for each in providers if not name or _short(each) == _short(name)]
    if not wanted:
        raise RefusalError(f"{subject} holds {', '.join(providers)}, and not {name}; correct the name")
    definitions = []
    for provider in wanted:
        try:
            definitions += import_module(NATIVE).get_registered_ep_kernel_defs(provider)
        except Exception as error:
            raise _no_device(subject, f" that it can use ({_last_words(error)})") from None
    if not definitions:
        raise RefusalError(
            f"the plugin {subject} registers no kernels, as a provider that compiles whole subgraphs does not; "
            "list what it runs as typed kernels, and name that file with --source"
        )
    # The schemas come last, so that a crash in the plugin is not taken for a reading.
    yield kernel_records(definitions, ())
    yield from walk_schemas(())
    yield {"providers": [], "plugin_version": devices[0].ep_metadata.get("version", "")}


def walk_library(path: str, name: str = "") -> Iterator[Record]:
    """Gives onnxruntime's schemas with the kernels of the plugin alone. `name` is that of its provider, if known."""
    return _walk(path, path, name)


def walk_package(distribution: str, folder: str) -> Iterator[Record]:
    """Reads a plugin's package in a folder, which by convention tells where its library is."""
    sys.path.insert(0, folder)
    try:
        path = import_module(distribution.replace("-", "_")).get_library_path()
    except (ImportError, AttributeError):
        raise RefusalError(
            f"{distribution} does not tell where its library is; install it, and name that file with --source"
        ) from None
    return _walk(path, distribution, "")
