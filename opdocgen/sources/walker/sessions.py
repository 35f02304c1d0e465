"""Loads a model in a real session, as a user would."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from . import Record, RefusalError
from .models import load_model
from .packages import find


def walk_session(path: str, *libraries: str) -> Iterator[Record]:
    """Says when the release is imported, and then gives its error, which is empty if the model loads."""
    find("onnxruntime")
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    yield {"is_usable": True}
    try:
        for library in libraries:
            options.register_custom_ops_library(library)
        runtime.InferenceSession(path, options, ["CPUExecutionProvider"], enable_fallback=0)
    except MemoryError:
        raise
    except Exception as error:  # its errors have no common base class
        yield {"refusal": str(error) or type(error).__name__}
    else:
        yield {"refusal": ""}


def walk_binary(path: str, target: str) -> Iterator[Record]:
    """Saves a model that is written as text in the one form that onnxruntime reads."""
    model = load_model(path)
    if any(each.data_location == each.EXTERNAL for each in model.graph.initializer):
        raise RefusalError(f"{path} is text and has external data, so it cannot be confirmed; save it as .onnx")
    Path(target).write_bytes(model.SerializeToString())
    yield {"is_usable": True}
