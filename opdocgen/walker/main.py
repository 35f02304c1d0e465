"""Runs one job and writes its records as JSON lines. Later lines add to earlier ones, which outlive a crash."""

from __future__ import annotations

import gc
import json
import os
import sys
from collections.abc import Iterator

from . import RefusalError, custom_ops, models, nodes, packages, sessions, user_code

JOBS = {
    "onnx": packages.walk_onnx,
    "onnxruntime": packages.walk_onnxruntime,
    "script": user_code.walk_script,
    "committed": user_code.walk_committed,
    "module": user_code.walk_module,
    "library": custom_ops.walk_library,
    "plugin": packages.walk_plugin,
    "plugin-package": packages.walk_plugin_package,
    "nodes": nodes.walk_nodes,
    "moves": nodes.walk_moves,
    "model": models.walk_model,
    "equivalents": models.walk_equivalents,
    "optimized": nodes.walk_optimized,
    "sessions": sessions.walk_sessions,
}


def _decoded(value: bytes) -> str:
    """Lets JSON take the bytes that protobuf gives for a string attribute, and for a name that is not UTF-8."""
    return value.decode(errors="backslashreplace")


def records_of(job: str, *arguments: str) -> Iterator[str]:
    try:
        for record in JOBS[job](*arguments):  # type: ignore[operator]
            yield json.dumps(record, default=_decoded) + "\n"
    except RefusalError as error:
        yield json.dumps({"error": str(error)}) + "\n"
    except MemoryError:
        yield json.dumps({"out_of_memory": True}) + "\n"


def main() -> None:
    gc.set_threshold(200_000)  # a walk makes many objects and next to no cycles
    # Records get a descriptor of their own, so that nothing printed can mix with them.
    with os.fdopen(os.dup(1), "w", encoding="ascii", buffering=1) as records:
        os.dup2(2, 1)
        for line in records_of(*sys.argv[1:]):
            records.write(line)
    os._exit(0)  # a thread that user code left running must not hold us up
