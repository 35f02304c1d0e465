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


def _advice(error: BaseException, name: str) -> str:
    if isinstance(error, MemoryError):
        return "free some memory"
    if not isinstance(error, ModuleNotFoundError):
        return "correct the code"
    if f"{name}.".startswith(f"module:{error.name}."):
        return "check its name, or run opdocgen in the folder that holds it"
    return f"install it for {sys.executable}, or name an interpreter that has it with --python"


def _walk(name: str, folders: list[str], run: Callable[[], object]) -> Iterator[Record]:
    find("onnx")
    all_schemas = import_module("onnx.defs").get_all_schemas_with_history
    before = {(schema.domain, schema.name, schema.since_version) for schema in all_schemas()}
    modules_before = set(sys.modules)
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
            raise RefusalError(f"{_describe(error, name, folders)}; {_advice(error, name)}") from None
    added = [s for s in all_schemas() if (s.domain, s.name, s.since_version) not in before]
    if not added:
        raise RefusalError(f"{name} registers no schema; call onnx.defs.register_schema when it is imported")
    # Not getattr, which would wake a lazy module up.
    files = [getattr(sys.modules[each], "__dict__", {}).get("__file__") for each in sys.modules.keys() - modules_before]
    yield {
        "schemas": [schema_record(schema) for schema in added],
        "files": [file for file in files if isinstance(file, str)],
    }


def walk_script(path: str) -> Iterator[Record]:
    folder = str(Path(path).resolve().parent)
    return _walk(path, [folder], lambda: runpy.run_path(path, run_name=Path(path).stem))


def walk_module(name: str, *folders: str) -> Iterator[Record]:
    return _walk(f"module:{name}", list(folders), lambda: import_module(name))
