"""Walks the installed onnx and onnxruntime, and the plugin providers that this loads."""

from __future__ import annotations

import importlib.util
import platform
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from . import Record, RefusalError, file_states
from .schemas import has_description, schema_record

# Both are protobuf's varints, since a release of onnxruntime comes without onnx to write a model with.
_OLD = b"\x07"  # 7
_TOO_NEW = b"\xe7\x07"  # 999


def _empty_model(ir_version: bytes, domain: str, opset: bytes) -> bytes:
    """Encodes ModelProto's `ir_version` (field 1), an empty `graph` (7) and one `opset_import` (8)."""
    name = domain.encode()
    opset_import = b"\x0a" + bytes([len(name)]) + name + b"\x10" + opset
    return b"\x08" + ir_version + b"\x3a\x00" + b"\x42" + bytes([len(opset_import)]) + opset_import


def _limit(onnxruntime: Any, model: bytes, pattern: str) -> int | None:
    try:
        onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common base class
        if match := re.search(pattern, str(error)):
            return int(match[1])
    return None


def loading_limits(onnxruntime: Any, domains: Iterable[str]) -> Record:
    """Gives the newest IR version, and the newest opset of each domain that has a limit."""
    opsets = {}
    for domain in domains:
        if newest := _limit(onnxruntime, _empty_model(_OLD, domain, _TOO_NEW), r"till opset (\d+)"):
            opsets[domain] = newest
    ir_version = _limit(onnxruntime, _empty_model(_TOO_NEW, "", _OLD), r"max supported IR version: (\d+)")
    return {"ir_version": ir_version, "loadable_opsets": opsets}


NATIVE = "onnxruntime.capi.onnxruntime_pybind11_state"
_CPU = "CPUExecutionProvider"
# These compile whole subgraphs or forward calls, and register no kernels. onnxruntime's listing of all kernels asks
# them for their registry all the same, and crashes.
_WITHOUT_REGISTRY = {f"{name}ExecutionProvider" for name in ("CoreML", "Nnapi", "OpenVINO", "Rknpu", "VSINPU")}
# These register no kernels that could be missed, and do the listing no harm.
_WITHOUT_KERNELS = {f"{name}ExecutionProvider" for name in ("Azure", "QNN", "WebNN")}


def find(package: str) -> ModuleSpec:
    """Finds an installed package without importing it."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise RefusalError(
            f"{package} is not installed for {sys.executable}; install it there, or name other sources with --source"
        )
    return spec


def _watched(*folders: Path) -> Record:
    """Records the files that must stay as they are for a cached result to hold. A new install shows in sys.path."""
    files = [str(path) for folder in folders for path in (folder, *folder.glob("*.*"))]
    return {"folder": str(folders[0]), "watched": file_states([*sys.path, *files])}


def walk_onnx() -> Iterator[Record]:
    from .examples import find_examples

    folder = Path(str(find("onnx").origin)).parent
    cases = folder / "backend" / "test" / "case" / "node"
    yield _watched(folder, cases, cases / "ai_onnx_ml")
    onnx = import_module("onnx")
    schemas = onnx.defs.get_all_schemas_with_history()
    yield {
        "version": onnx.__version__,
        "schemas": [schema_record(schema) for schema in schemas],
        "examples": find_examples(cases, {schema.name: schema.domain for schema in schemas}),
    }


def _within(domains: Sequence[str], items: Sequence[Any]) -> Sequence[Any]:
    return [each for each in items if each.domain in domains] if domains else items


def kernel_records(definitions: Sequence[Any], domains: Sequence[str]) -> Record:
    return {
        "kernel_providers": sorted({kernel.provider for kernel in definitions}),
        "kernels": [
            {
                "operator": kernel.op_name,
                "domain": kernel.domain,
                "provider": kernel.provider,
                "first": kernel.version_range[0],
                "last": kernel.version_range[1],
                "types": kernel.type_constraints,
            }
            for kernel in _within(domains, definitions)
        ],
    }


def _distribution(onnxruntime: Any) -> str | None:
    """Gives the name of the wheel that the package came from, such as onnxruntime-gpu. A build folder has none."""
    installed = Path(onnxruntime.__file__).parent.parent.glob(f"onnxruntime*-{onnxruntime.__version__}*.dist-info")
    # Of wheels that were installed over each other, the last one's files are there.
    names = [path.name.partition("-")[0] for path in sorted(installed, key=lambda path: path.stat().st_mtime)]
    return names[-1].replace("_", "-") if names else None


def walk_schemas(domains: Sequence[str]) -> Iterator[Record]:
    """Gives onnxruntime's schemas, and then its limits: of these domains, or of all."""
    folder = Path(str(find("onnxruntime").origin)).parent
    yield _watched(folder, folder / "capi")
    onnxruntime = import_module("onnxruntime")
    native = import_module(NATIVE)
    if not hasattr(native, "get_all_operator_schema"):
        raise RefusalError(
            f"onnxruntime {onnxruntime.__version__} exposes no schemas; use a release from 1.16.0 on, or a build of "
            "your own with --gen_doc"
        )
    providers = native.get_available_providers()
    schemas = native.get_all_operator_schema()
    opsets = dict(sorted((schema.domain, schema.since_version) for schema in schemas))
    yield {
        "version": onnxruntime.__version__,
        "distribution": _distribution(onnxruntime),
        "platform": f"{sys.platform}-{platform.machine().lower()}",
        "providers": [name for name in providers if name not in _WITHOUT_REGISTRY | _WITHOUT_KERNELS],
        "schemas": [schema_record(schema, with_onnx=False) for schema in _within(domains, schemas)],
        "opsets": opsets,
        # Older wheels were built without the descriptions of operators, inputs and outputs.
        "has_text": sum(map(has_description, schemas)) > len(schemas) / 2,
    }
    yield loading_limits(onnxruntime, opsets)


def walk_onnxruntime(*domains: str) -> Iterator[Record]:
    yield from walk_schemas(domains)
    native = import_module(NATIVE)
    providers = native.get_available_providers()
    # Listing all kernels also crashes where a provider's libraries are missing, so the CPU's are saved first.
    if set(providers) - _WITHOUT_KERNELS != {_CPU} and hasattr(native, "get_registered_ep_kernel_defs"):
        yield kernel_records(native.get_registered_ep_kernel_defs(_CPU), domains)
    if not _WITHOUT_REGISTRY.intersection(providers):
        yield kernel_records(native.get_all_opkernel_def(), domains)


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


def walk_plugin(path: str, name: str, subject: str = "") -> Iterator[Record]:
    """Gives onnxruntime's schemas with the kernels of the plugin alone. `name` is that of its provider, if known."""
    subject = subject or path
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


def walk_plugin_package(distribution: str, folder: str) -> Iterator[Record]:
    """Reads a plugin's package in a folder, which by convention tells where its library is."""
    sys.path.insert(0, folder)
    try:
        path = import_module(distribution.replace("-", "_")).get_library_path()
    except (ImportError, AttributeError):
        raise RefusalError(
            f"{distribution} does not tell where its library is; install it, and name that file with --source"
        ) from None
    return walk_plugin(path, "", distribution)
