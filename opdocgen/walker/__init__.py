"""Runs in a child process, on Python 3.10 or later, where opdocgen itself may not be installed.

It imports only the standard library, its own modules and the package under study, and emits plain records.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

Record = dict[str, Any]
RECORDS_VERSION = 3
"""Raise this when the records of onnx or onnxruntime change. Every cached release is then downloaded again."""


class RefusalError(Exception):
    """Bad input. The message is shown to the user as it is."""


def file_states(paths: Iterable[str]) -> dict[str, str]:
    """Gives a text for each path that differs once the file is rebuilt, replaced or removed."""
    states = dict.fromkeys(paths, "")
    for path in states:
        with suppress(OSError):
            stat = Path(path).stat()
            states[path] = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return states
