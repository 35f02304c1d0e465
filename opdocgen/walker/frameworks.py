"""Operators as Python libraries define them: onnxruntime-extensions' `@onnx_op`, and qonnx's `CustomOp`."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from . import Record
from .schemas import default_record

_EXTENSIONS = "onnxruntime_extensions"
_ATTRIBUTES_BY_ELEMENT = {"FLOAT": "FLOAT", "INT64": "INT", "STRING": "STRING"}
_ATTRIBUTES_BY_FIELD = {"f": "FLOAT", "i": "INT", "s": "STRING", "t": "TENSOR", "g": "GRAPH"}
_VERSIONED = re.compile(r"(.+?)(?:_v(\d+))?")


def _element(number: int) -> str:
    return str(import_module("onnx").TensorProto.DataType.Name(number))


def _attribute_type(name: str) -> int:
    return int(getattr(import_module("onnx").AttributeProto, name, 0))


def _tensors(numbers: list[int], names: list[str], stem: str) -> list[Record]:
    names = names[: len(numbers)] + [f"{stem}{position}" for position in range(len(names), len(numbers))]
    types = [f"tensor({_element(number).lower()})" if number else "" for number in numbers]
    return [{"name": name, "type": type_} for name, type_ in zip(names, types, strict=True)]


def _python_op(definition: Any, domain: str) -> Record:
    """The kernel refuses a node that lacks any attribute, whatever default the function has for it."""
    native = definition._nativedef
    parameters = inspect.signature(definition.body).parameters.values()
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    types = {name: _ATTRIBUTES_BY_ELEMENT.get(_element(number), "") for name, number in native.attrs.items()}
    return {
        "name": definition.op_type,
        "domain": domain,
        "version": 1,
        "doc": definition.body.__doc__ or "",
        "attributes": [{"name": name, "type": _attribute_type(each), "required": True} for name, each in types.items()],
        "inputs": _tensors(native.input_types, [each for each in names if each not in types], "Input"),
        "outputs": _tensors(native.output_types, [], "Output"),
    }


def python_op_records() -> Iterator[Record]:
    """Gives what `@onnx_op` has registered, wherever the user's code called it."""
    package = sys.modules.get(_EXTENSIONS)
    for definition in package._ocos.Opdef._odlist.values() if package else ():
        if str(getattr(definition.body, "__module__", "")).partition(".")[0] != _EXTENSIONS:
            yield _python_op(definition, sys.modules[_EXTENSIONS].default_opset_domain())


def _qonnx_attribute(name: str, field: str, required: bool, default: Any, allowed: Any = None) -> Record:
    type_ = _attribute_type(_ATTRIBUTES_BY_FIELD.get(field, field.upper()))
    record: Record = {"name": name, "type": type_, "required": bool(required)}
    if allowed:
        record["description"] = f"One of {', '.join(f'`{each!r}`' for each in sorted(allowed, key=repr))}."
    if required or default is None:
        return record
    try:
        value = float(default) if field == "f" else list(map(float, default)) if field == "floats" else default
        proto = import_module("onnx.helper").make_attribute(name, value, attr_type=type_)
    except (TypeError, ValueError):  # qonnx lets a default differ from its type, and then it has no form in ONNX
        return record
    return record | default_record(proto.SerializeToString(), type_)


def _custom_op(cls: type, domain: str, name: str, version: int) -> Record:
    node = import_module("onnx.helper").make_node(name, [], [], domain=domain)
    undeclared = {"option": "variadic", "homogeneous": False, "description": "The class does not declare them."}
    return {
        "name": name,
        "domain": domain,
        "version": version,
        "doc": cls.__doc__ or "",
        "attributes": [_qonnx_attribute(key, *each) for key, each in cls(node).get_nodeattr_types().items()],
        "inputs": [{"name": "inputs", "min_arity": 0, **undeclared}],
        "outputs": [{"name": "outputs", **undeclared}],
    }


def _exported(module: ModuleType) -> dict[str, Any]:
    """Gives the names under which qonnx looks in a module, without what that only imports from other packages."""
    values, package = vars(module), module.__name__.partition(".")[0]
    listed = {name: values.get(name) for name in values.get("__all__", ())}
    listed |= values["custom_op"] if isinstance(values.get("custom_op"), dict) else {}
    classes = {name: each for name, each in values.items() if issubclass(type(each), type)}
    return listed or {name: each for name, each in classes.items() if each.__module__.partition(".")[0] == package}


def custom_op_records(module: ModuleType) -> Iterator[Record]:
    """A class's domain is the one that it was added to, or else the name of the module. `Op_v2` is version 2."""
    base = getattr(sys.modules.get("qonnx.custom_op.base"), "CustomOp", None)
    if base is None:
        return
    added = set()
    for domain, operators in getattr(sys.modules.get("qonnx.custom_op.registry"), "_OP_REGISTRY", {}).items():
        for name, versions in operators.items():
            added.update(versions.values())
            yield from (_custom_op(cls, domain, name, version) for version, cls in versions.items())
    for key, cls in _exported(module).items():
        is_operator = issubclass(type(cls), type) and issubclass(cls, base) and not inspect.isabstract(cls)
        if is_operator and cls not in added and (match := _VERSIONED.fullmatch(key)):
            yield _custom_op(cls, module.__name__, match[1], int(match[2] or 1))
