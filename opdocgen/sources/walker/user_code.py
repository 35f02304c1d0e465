"""Runs a user's code, and walks the schemas that it registered."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from . import Record, RefusalError
from .packages import find
from .schemas import schema_record


def _describe(error: BaseException, name: str, folders: list[str]) -> str:
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}"
    libraries = (sys.prefix, sys.base_prefix, str(Path(__file__).parent), "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    own = own or [frame for frame in frames if frame.filename.startswith(tuple(folders))]
    place = f"{own[-1].filename}:{own[-1].lineno}" if own else name
    return f"{place}: {type(error).__name__}: {error}"


def _walk(name: str, folders: list[str], run: Callable[[], object]) -> Iterator[Record]:
    find("onnx")
    all_schemas = import_module("onnx.defs").get_all_schemas_with_history
    before = {(schema.domain, schema.name, schema.since_version) for schema in all_schemas()}
    sys.path[:0] = folders
    sys.argv[:] = [name]
    sys.dont_write_bytecode = True  # a hook must leave no __pycache__ in the user's repository
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    try:
        run()
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            raise RefusalError(f"{_describe(error, name, folders)}; correct the code") from None
    added = [s for s in all_schemas() if (s.domain, s.name, s.since_version) not in before]
    if not added:
        raise RefusalError(f"{name} registers no schema; call onnx.defs.register_schema when it is imported")
    yield {"schemas": [schema_record(schema) for schema in added]}


def walk_script(path: str) -> Iterator[Record]:
    folder = str(Path(path).resolve().parent)
    return _walk(path, [folder], lambda: runpy.run_path(path, run_name=Path(path).stem))


def walk_module(name: str, *folders: str) -> Iterator[Record]:
    return _walk(f"module:{name}", list(folders), lambda: import_module(name))
