"""Runs a user's code, and walks the schemas and onnxscript functions that it registers or holds."""

from __future__ import annotations

import ast
import importlib.util
import inspect
import os
import sys
import sysconfig
import textwrap
import traceback
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from . import Record, RefusalError
from .frameworks import custom_op_records, python_op_records
from .inference import type_text
from .models import OptionalInputs, all_nodes, function_record
from .packages import find
from .schemas import default_record, schema_record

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
    op_class = getattr(sys.modules.get("onnxscript.values"), "Op", ())
    for value in {id(each): each for each in _with_contents(values)}.values():
        if issubclass(type(value), schema_class):
            yield schema_record(value)
        elif issubclass(type(value), function_class):
            yield script_record(value)
        elif issubclass(type(value), traced_class):
            yield traced_record(value)
        elif issubclass(type(value), op_class) and (schema := getattr(value, "op_schema", None)):
            yield schema_record(schema)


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
        return [*_held_records(values), *python_op_records(), *custom_op_records(module)]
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
    sys.meta_path.insert(0, _Finder())
    opened = opened_files()
    held = _run(name, function, folders, load)
    registered = [schema_record(s) for s in all_schemas() if (s.domain, s.name, s.since_version) not in before]
    records = {(record["domain"], record["name"], record["version"]): record for record in held + registered}
    added = [record for key, record in records.items() if key not in before]
    if not added:
        raise RefusalError(
            f"{name} registers no schema and holds none; define an OpSchema, an onnxscript function, an @onnx_op or "
            f"a qonnx CustomOp there, or name a function that does, as in {name}:register"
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


def _is_installed(file: str) -> bool:
    is_standard = file.startswith(sysconfig.get_path("stdlib"))
    return is_standard or bool({"site-packages", "dist-packages"}.intersection(Path(file).parts))


class SourceLoader(SourceFileLoader):
    """Ignores `.pyc` files, which Python trusts while the size and the second of the last change are the same."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _found_after(finder: object, name: str, path: Any, target: Any) -> ModuleSpec | None:
    later = sys.meta_path[sys.meta_path.index(finder) + 1 :]  # type: ignore[arg-type]
    return next(
        filter(None, (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))), None
    )


class _Finder:
    """Asks the other finders, and gives a module of the user's own our loader."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = _found_after(self, name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and not _is_installed(str(spec.origin)):
            spec.loader = SourceLoader(name, str(spec.origin))
        return spec


class _CheckoutFinder:
    """Finds in a commit's checkout whatever Python would find in the work tree, as through an editable install."""

    def __init__(self, work_tree: Path, checkout: Path) -> None:
        self._work_tree = work_tree
        self._checkout = checkout

    def moved(self, path: str) -> str:
        real = Path(path).resolve()
        is_own = real.is_relative_to(self._work_tree) and not real.is_relative_to(self._checkout)
        if not is_own or _is_installed(str(real)) or real.is_relative_to(Path(sys.base_prefix).resolve()):
            return path
        return str(self._checkout / real.relative_to(self._work_tree))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = _found_after(self, name, path, target)
        if spec is None or not (spec.has_location and spec.origin) or self.moved(spec.origin) == spec.origin:
            return spec
        if not Path(self.moved(spec.origin)).is_file():
            raise ModuleNotFoundError(f"the commit has no module {name!r}", name=name)
        return spec_from_file_location(name, self.moved(spec.origin))


def import_from_checkout(work_tree: Path, checkout: Path) -> None:
    """Lets committed code see its own commit, and nothing of the work tree."""
    finder = _CheckoutFinder(work_tree, checkout)
    sys.meta_path.insert(0, finder)
    sys.path[:] = map(finder.moved, sys.path)
    folder = Path(finder.moved(str(Path.cwd())))
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)


def opened_files() -> list[str]:
    """Gives a list that from now on gains each file of the user's which is opened for reading."""
    opened: list[str] = []
    sysconfig.get_path("stdlib")  # its first call opens files itself

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            file = str(Path(os.fsdecode(arguments[0])).absolute())
            if not _is_installed(file):
                opened.append(file)

    sys.addaudithook(note)
    return opened


_NESTING = 100  # Python itself allows no deeper blocks


def _allowed_types(constraint: Any) -> list[str]:
    """Gives none for a value with no annotation, for which onnxscript lists every type that it knows."""
    serialize = import_module("onnxscript.ir").serde.serialize_type
    types = sorted(type_text(serialize(each)) for each in constraint.allowed_types)
    return [] if "" in types else types


def _returned_names(function: Any) -> list[str]:
    """Gives the variables that the last `return` names, and the empty string for any other expression."""
    try:
        last = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].body[-1]  # type: ignore[attr-defined]
    except (OSError, SyntaxError):
        return []
    if not (isinstance(last, ast.Return) and last.value):
        return []
    values = last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]
    return [value.id if isinstance(value, ast.Name) else "" for value in values]


def _name_outputs(record: Record, function: Any) -> None:
    """Names the outputs as the author did. onnxscript's own names, such as `y_1`, depend on the body."""
    names = _returned_names(function)
    taken = {each["name"] for each in record["inputs"]}
    for position, output in enumerate(record["outputs"]):
        name = names[position] if len(names) == len(record["outputs"]) else ""
        output["name"] = name if name and name not in taken else f"Output{position}"
        taken.add(name)


def _with_signature(record: Record, signature: Any, function: Any) -> Record:
    """Adds the types, and all else that only the Python function tells."""
    declared = {each.name: each for each in signature.params}
    for attribute in record["attributes"]:
        attribute["type"] = int(declared[attribute["name"]].type)
        attribute["required"] = declared[attribute["name"]].required
    parameters = [(each, declared[each["name"]]) for each in record["inputs"]]
    parameters += zip(record["outputs"], signature.outputs, strict=False)
    constraints = {}
    for parameter, formal in parameters:
        types = _allowed_types(formal.type_constraint)
        if len(types) == 1:
            parameter["type"] = types[0]
        elif types:
            parameter["type"] = formal.type_constraint.name
            constraints[parameter["type"]] = {"name": parameter["type"], "types": types}
        if not formal.required:
            parameter["option"] = "optional"
    _name_outputs(record, function)
    return {**record, "doc": function.__doc__ or "", "type_constraints": list(constraints.values())}


def script_record(function: Any) -> Record:
    """Gives the function as a schema. Its proto has the names and the body, and only its signature has the types."""
    proto = function.to_function_proto()
    nodes = list(all_nodes(proto.node, _NESTING))
    record = function_record(proto, function.opset.version, nodes, OptionalInputs([(proto, nodes)]).of(proto))
    return _with_signature(record, function.op_signature, function.function)


def _traced_attribute(formal: Any) -> Record:
    if formal.default is None or formal.default.value is None:
        return {"name": formal.name}
    try:
        proto = import_module("onnxscript.ir").serde.serialize_attribute(formal.default)
    except Exception:  # Python lets a default differ from its annotation, and then it has no form in ONNX
        return {"name": formal.name}
    return {"name": formal.name, **default_record(proto.SerializeToString(), proto.type)}


def traced_record(function: Any) -> Record:
    """Gives a traced function as a schema. It builds other nodes for each call, and so has no body."""
    signature = function.op_signature
    record = {
        "name": function.name,
        "domain": function.opset.domain,
        "version": function.opset.version,
        "attributes": [_traced_attribute(each) for each in signature.params if not hasattr(each, "type_constraint")],
        "inputs": [{"name": each.name} for each in signature.params if hasattr(each, "type_constraint")],
        "outputs": [{} for _ in signature.outputs],
    }
    return _with_signature(record, signature, function.func)
