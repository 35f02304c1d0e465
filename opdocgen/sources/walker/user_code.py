"""Runs a user's code, and walks the schemas and onnxscript functions that it registers or holds."""

from __future__ import annotations

import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from . import Record, RefusalError
from .fresh_imports import SourceLoader, import_from_checkout, import_from_source, opened_files
from .packages import find
from .schemas import schema_record
from .script_functions import script_record, traced_record

_CONTAINER_LEVELS = 3


def _describe(error: BaseException, name: str, folders: list[str]) -> str:
    """Words an error of the user's code, with the last line of that code which it passed through."""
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


def _file_of(module: object) -> str:
    # Not getattr, which would wake a lazy module up.
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else ""


def _own_modules(main: ModuleType, imported: dict[str, ModuleType]) -> list[ModuleType]:
    """Gives the module that was named, and those that it imported from its own package or folder."""
    folder = Path(_file_of(main)).absolute().parent
    is_installed = folder.name in ("site-packages", "dist-packages")
    own = [main]
    for name, module in sorted(imported.items()):
        top = name.partition(".")[0]
        is_beside = Path(_file_of(sys.modules.get(top))).parent in (folder, folder / top) and not is_installed
        if name.startswith(f"{main.__name__}.") or (is_beside and main.__package__ in ("", None)):
            own.append(module)
    return own


def _with_contents(values: Iterable[object], levels_left: int = _CONTAINER_LEVELS) -> Iterator[object]:
    for value in list(values):
        yield value
        if levels_left and issubclass(type(value), dict | list | tuple | set):
            items: Any = value.values() if isinstance(value, dict) else value
            yield from _with_contents(items, levels_left - 1)


def _held_records(values: Iterable[object]) -> Iterator[Record]:
    schema_class = import_module("onnx.defs").OpSchema
    function_class = getattr(sys.modules.get("onnxscript"), "OnnxFunction", ())
    traced_class = getattr(sys.modules.get("onnxscript"), "TracedOnnxFunction", ())
    for value in {id(each): each for each in _with_contents(values)}.values():
        if issubclass(type(value), schema_class):
            yield schema_record(value)
        elif issubclass(type(value), function_class):
            yield script_record(value)
        elif issubclass(type(value), traced_class):
            yield traced_record(value)


def _call(module: ModuleType, function: str, name: str) -> object:
    if not callable(getattr(module, function, None)):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise RefusalError(f"{name} has no function {function!r}; choose from {', '.join(own) or 'none'}")
    return getattr(module, function)()


def _run(name: str, function: str, folders: list[str], load: Callable[[], ModuleType]) -> list[Record]:
    """Gives the records of what the code holds, or what the function returns."""
    modules_before = set(sys.modules)
    try:
        module = load()
        values = [_call(module, function, name)] if function else []
        imported = {key: value for key, value in sys.modules.items() if key not in modules_before}
        for each in _own_modules(module, imported):
            values += [value for key, value in getattr(each, "__dict__", {}).items() if not key.startswith("__")]
        return list(_held_records(values))
    except RefusalError:
        raise
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return []
        raise RefusalError(f"{_describe(error, name, folders)}; {_advice(error, name)}") from None


def _walk(name: str, function: str, folders: list[str], load: Callable[[], ModuleType]) -> Iterator[Record]:
    """Loads the code, and gives the schemas that are new, and the files that it imported or read."""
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
    import_from_source()
    opened = opened_files()
    held = _run(name, function, folders, load)
    registered = [schema_record(s) for s in all_schemas() if (s.domain, s.name, s.since_version) not in before]
    records = {(record["domain"], record["name"], record["version"]): record for record in held + registered}
    added = [record for key, record in records.items() if key not in before]
    if not added:
        raise RefusalError(
            f"{name} registers no schema and holds none; if a function registers them, name it as in {name}:register"
        )
    files = [_file_of(sys.modules[each]) for each in sys.modules.keys() - modules_before]
    yield {"schemas": added, "files": [*filter(None, files), *opened]}


def _import_script(path: str) -> ModuleType:
    loader = SourceLoader(Path(path).stem, path)
    spec = importlib.util.spec_from_file_location(loader.name, path, loader=loader)
    assert spec
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(loader.name, module)  # onnxscript and dataclasses look a function's module up
    loader.exec_module(module)
    return module


def walk_script(path: str, function: str) -> Iterator[Record]:
    return _walk(path, function, [str(Path(path).resolve().parent)], lambda: _import_script(path))


def walk_committed(path: str, function: str, work_tree: str, checkout: str) -> Iterator[Record]:
    import_from_checkout(Path(work_tree), Path(checkout))
    return walk_script(path, function)


def walk_module(name: str, function: str, *folders: str) -> Iterator[Record]:
    return _walk(f"module:{name}", function, list(folders), lambda: import_module(name))
