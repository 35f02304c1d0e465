"""Asks onnxruntime for the newest IR version and opsets that it loads.

No attribute has them, and the newest schema is not always of a loadable opset. But the error for a model that is too
new names the limit.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from . import Record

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
