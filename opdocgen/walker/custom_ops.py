"""Walks a custom-op library, by letting it register its operators with a stand-in for onnxruntime's C API.

The positions below are those in onnxruntime_c_api.h, whose structs only ever grow at their end.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

from . import Record, RefusalError

# In OrtApi.
_CREATE_STATUS, _GET_ERROR_MESSAGE, _CREATE_DOMAIN, _ADD_TO_DOMAIN, _ADD_DOMAIN = 0, 2, 26, 27, 28
_API_FUNCTIONS = 1024  # more than any release has
# In OrtCustomOp: each function's position, and the first version of the struct that has it.
_FUNCTIONS = {
    "GetName": (2, 1),
    "GetExecutionProviderType": (3, 1),
    "GetInputType": (4, 1),
    "GetInputTypeCount": (5, 1),
    "GetOutputType": (6, 1),
    "GetOutputTypeCount": (7, 1),
    "GetInputCharacteristic": (10, 8),
    "GetOutputCharacteristic": (11, 8),
    "GetVariadicInputMinArity": (13, 14),
    "GetVariadicInputHomogeneity": (14, 14),
    "GetVariadicOutputMinArity": (15, 14),
    "GetVariadicOutputHomogeneity": (16, 14),
    "GetStartVersion": (20, 17),
    "GetEndVersion": (21, 17),
}
_OPTIONS = {0: "single", 1: "optional", 2: "variadic"}
_NO_END = 2**31 - 1
# In the order of ONNXTensorElementDataType, which from 24 on is not that of TensorProto. The first allows any type.
_ELEMENTS = (
    *("", "float", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16", "double"),
    *("uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2"),
    *("float8e5m2fnuz", "uint4", "int4", "float4e2m1", "uint2", "int2", "float8e8m0"),
)


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="backslashreplace")


class _StandInRuntime:
    """Notes the operators that are added. Every other function of the API reports success and does nothing."""

    def __init__(self) -> None:
        self._domains: list[tuple[str, list[int]]] = []
        """The name of each domain that was created, and the addresses of its OrtCustomOps."""
        self._added: dict[int, None] = {}
        self._alive: list[object] = []  # C holds only their addresses
        api = (c_void_p * _API_FUNCTIONS)(*[self._function(lambda: None)] * _API_FUNCTIONS)
        api[_CREATE_STATUS] = self._function(lambda _, message: self._string(message), c_int, c_char_p)
        api[_GET_ERROR_MESSAGE] = self._function(lambda status: status, c_void_p)  # a status is its message
        api[_CREATE_DOMAIN] = self._function(self._create_domain, c_char_p, POINTER(c_void_p))
        api[_ADD_TO_DOMAIN] = self._function(self._add_to_domain, c_void_p, c_void_p)
        api[_ADD_DOMAIN] = self._function(lambda _, handle: self._added.setdefault(handle), c_void_p, c_void_p)
        get_api = self._function(lambda _: ctypes.addressof(api), c_uint32)
        get_version = self._function(lambda: self._string(b"1.99.0"))  # so that a library holds nothing back
        self.api_base = (c_void_p * 2)(get_api, get_version)

    def _function(self, body: Callable[..., int | None], *argument_types: Any) -> int | None:
        function = ctypes.CFUNCTYPE(c_void_p, *argument_types)(body)
        self._alive.append(function)
        return ctypes.cast(function, c_void_p).value

    def _string(self, value: bytes | None) -> int:
        buffer = ctypes.create_string_buffer(value or b"")
        self._alive.append(buffer)
        return ctypes.addressof(buffer)

    def _create_domain(self, name: bytes, handle: Any) -> None:
        self._domains.append((_text(name), []))
        handle[0] = len(self._domains)

    def _add_to_domain(self, handle: int, operator: int) -> None:
        _, operators = self._domains[handle - 1]
        operators.append(operator)

    @property
    def operators(self) -> list[tuple[str, int]]:
        """The domain and the address of each operator. A domain that was never added to the session has none."""
        added = [self._domains[handle - 1] for handle in self._added if handle]
        return [(name, address) for name, addresses in added for address in addresses]


class _Registration:
    """One OrtCustomOp, which is a kernel for one mix of types."""

    def __init__(self, address: int, most_members: int) -> None:
        self._address = address
        self._most_members = most_members
        self._struct_version = ctypes.cast(address, POINTER(c_uint32))[0]
        self.name = _text(self._call("GetName", c_char_p))
        self.provider = _text(self._call("GetExecutionProviderType", c_char_p)) or "CPUExecutionProvider"
        self.first = self._call("GetStartVersion", c_int, otherwise=1)
        self.last = self._call("GetEndVersion", c_int, otherwise=_NO_END)
        self.parameters = {side: self._parameters(side) for side in ("Input", "Output")}

    def _call(self, name: str, result_type: Any, *indexes: int, otherwise: object = None) -> Any:
        position, since = _FUNCTIONS[name]
        function = self._struct_version >= since and ctypes.cast(self._address, POINTER(c_void_p))[position]
        if not function:
            return otherwise
        prototype = ctypes.CFUNCTYPE(result_type, c_void_p, *[c_size_t] * len(indexes))
        return prototype(function)(self._address, *indexes)

    def _parameters(self, side: str) -> list[Record]:
        count = self._call(f"Get{side}TypeCount", c_size_t, otherwise=0)
        if count > self._most_members:
            raise RefusalError(f"{self.name} has {count:,} {side.lower()}s, over the limit of {self._most_members:,}")
        records = []
        for position in range(count):
            number = self._call(f"Get{side}Type", c_int, position, otherwise=0)
            element = _ELEMENTS[number] if 0 <= number < len(_ELEMENTS) else f"type{number}"
            record: Record = {
                "name": f"{side}{position}",  # as onnxruntime's messages call it
                "type": f"tensor({element})" if element else "",
                "option": _OPTIONS.get(self._call(f"Get{side}Characteristic", c_int, position), "single"),
            }
            if record["option"] == "variadic":
                record["min_arity"] = self._call(f"GetVariadic{side}MinArity", c_int, otherwise=1)
                record["homogeneous"] = bool(self._call(f"GetVariadic{side}Homogeneity", c_int, otherwise=1))
            records.append(record)
        return records


def _joined_parameter(overloads: list[_Registration], side: str, position: int) -> tuple[Record, list[str]]:
    """Gives one parameter for all overloads, and the types that they have for it."""
    having = [each.parameters[side][position] for each in overloads if position < len(each.parameters[side])]
    parameter = dict(having[0])
    is_always_single = sum(each["option"] == "single" for each in having) == len(overloads)
    if parameter["option"] == "single" and not is_always_single:
        parameter["option"] = "optional"
    return parameter, list(dict.fromkeys(each["type"] for each in having))


def _mark_unknown_options(inputs: list[Record], outputs: list[Record]) -> None:
    """No operator does without all its inputs and outputs. Some C++ wrappers call each optional, whatever it is."""
    if outputs and all(each["option"] != "single" for each in (*inputs, *outputs)):
        for parameter in (*inputs, *outputs):
            parameter["option_is_known"] = parameter["option"] == "variadic"


def _records(domain: str, overloads: list[_Registration]) -> tuple[Record, list[Record]]:
    """Gives the schema that the overloads of one version share, and a kernel for each."""
    parameters: dict[str, list[Record]] = {"Input": [], "Output": []}
    constraints = []
    kernel_types: list[Record] = [{} for _ in overloads]
    for side, joined in parameters.items():
        for position in range(max(len(each.parameters[side]) for each in overloads)):
            parameter, types = _joined_parameter(overloads, side, position)
            joined.append(parameter)
            if len(types) == 1:
                continue
            variable = f"T{parameter['name']}"
            if "" in types:  # one overload takes any type, so a kernel names the parameter itself
                variable, parameter["type"] = parameter["name"], ""
            else:
                parameter["type"] = variable
                constraints.append({"name": variable, "types": types})
            for overload, taken in zip(overloads, kernel_types, strict=True):
                own = [each["type"] for each in overload.parameters[side][position : position + 1]]
                if own != [""]:
                    taken[variable] = own
    _mark_unknown_options(parameters["Input"], parameters["Output"])
    schema = {
        "name": overloads[0].name,
        "domain": domain,
        "version": overloads[0].first,
        "attributes": [],
        "any_attribute": True,
        "inputs": parameters["Input"],
        "outputs": parameters["Output"],
        "type_constraints": constraints,
    }
    kernels = []
    for each, taken in zip(overloads, kernel_types, strict=True):
        place = {"operator": each.name, "domain": domain, "provider": each.provider}
        kernels.append({**place, "first": each.first, "last": each.last, "types": taken})
    return schema, kernels


def _load(path: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(Path(path).absolute()), getattr(os, "RTLD_LAZY", 0))
    except OSError as error:
        reason = str(error).removeprefix(f"{Path(path).absolute()}: ")
        raise RefusalError(
            f"{path} cannot be loaded: {reason}; name a library for this platform, with all that it needs installed"
        ) from None


def _register(library: ctypes.CDLL, path: str, runtime: _StandInRuntime) -> None:
    if not hasattr(library, "RegisterCustomOps"):
        raise RefusalError(
            f"{path} exports no RegisterCustomOps or CreateEpFactories; name a custom-op library or a plugin provider"
        )
    library.RegisterCustomOps.argtypes = [c_void_p, c_void_p]
    library.RegisterCustomOps.restype = c_void_p
    session_options = ctypes.create_string_buffer(65536)
    if status := library.RegisterCustomOps(session_options, runtime.api_base):
        said = _text(ctypes.string_at(status))[:300]
        raise RefusalError(f"RegisterCustomOps of {path} failed: {said}; check that onnxruntime can load it")


def walk_library(path: str, most_members: str) -> Iterator[Record]:
    """Gives a schema for each version of each operator that the library registers, and a kernel for each overload."""
    library, runtime = _load(path), _StandInRuntime()
    if hasattr(library, "CreateEpFactories") and not hasattr(library, "RegisterCustomOps"):
        yield {"is_plugin": True}
        return
    _register(library, path, runtime)
    if not runtime.operators:
        raise RefusalError(f"{path} registers no operator; name another library")
    overloads: dict[tuple[str, str, int], list[_Registration]] = {}
    for domain, address in runtime.operators:
        registration = _Registration(address, int(most_members))
        overloads.setdefault((domain, registration.name, registration.first), []).append(registration)
    schemas, kernels = [], []
    for (domain, _, _), group in overloads.items():
        schema, own_kernels = _records(domain, group)
        schemas.append(schema)
        kernels += own_kernels
    yield {"schemas": schemas, "kernels": kernels, "kernel_providers": [each["provider"] for each in kernels]}
