"""Walks the installed onnx and onnxruntime."""

from __future__ import annotations

import importlib.util
import platform
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from . import Record, RefusalError, file_states
from .loading_limits import loading_limits
from .schemas import has_description, schema_record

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
    """Gives onnx's schemas and examples."""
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
    """Gives onnxruntime's schemas and limits, and then its kernels."""
    yield from walk_schemas(domains)
    native = import_module(NATIVE)
    providers = native.get_available_providers()
    # Listing all kernels also crashes where a provider's libraries are missing, so the CPU's are saved first.
    if set(providers) - _WITHOUT_KERNELS != {_CPU} and hasattr(native, "get_registered_ep_kernel_defs"):
        yield kernel_records(native.get_registered_ep_kernel_defs(_CPU), domains)
    if not _WITHOUT_REGISTRY.intersection(providers):
        yield kernel_records(native.get_all_opkernel_def(), domains)
