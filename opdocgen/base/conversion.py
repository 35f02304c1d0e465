"""Turns plain data into records. It forgives what people type differently, and names the place of a fault."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect

from opdocgen.base import OpdocgenError, limits, unknown

T = TypeVar("T")
# Most are onnx's own names. One counts only where the field that it stands for exists, and it is no field itself.
_SYNONYMS = {
    "description": ("doc",),
    "doc": ("description",),
    "doc_string": ("doc", "description"),
    "since_version": ("version",),
    "op_type": ("operator", "name"),
    "type_str": ("type",),
    "type_param_str": ("name",),
    "allowed_type_strs": ("types",),
    "is_homogeneous": ("homogeneous",),
    "opset": ("opsets",),
    "notes": ("note",),
    "default_value": ("default",),
}
_RECORDS = (inspect.DataclassType, inspect.StructType)
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
# Inspecting a type takes longer than tidying a small file does.
_type_info = cache(inspect.type_info)
_hints = cache(get_type_hints)


class Unquoted(str):
    """A default that YAML takes for text, though it has no quotes and looks like a number or a list."""

    __slots__ = ()


def tidy(data: object, type_: type, place: str = "$", faults: list[str] | None = None) -> Any:
    """Gives the same data with every key and fixed word in the spelling of `type_`.

    What cannot be spelled is left out and added to `faults`. Without that list, all faults are raised together.
    """
    found = [] if faults is None else faults
    tidied = _tidy(data, _type_info(type_), place, found)
    if found and faults is None:
        raise OpdocgenError(*found[: limits.FAULTS])
    return tidied


def _misfits(value: object, type_: Any, place: str) -> Iterator[str]:
    """msgspec stops at the first value that does not fit, so it is asked again about each part of what it refuses."""
    try:
        msgspec.convert(value, type_)
    except msgspec.ValidationError as error:
        cause, _, inner_place = str(error).partition(" - at `$")
        if inner_place and isinstance(_type_info(type_), _RECORDS) and isinstance(value, dict):
            for name, item in value.items():
                yield from _misfits(item, _hints(type_)[name], f"{place}.{name}")
        elif inner_place and get_origin(type_) is tuple and isinstance(value, list):
            for index, item in enumerate(value):
                yield from _misfits(item, get_args(type_)[0], f"{place}[{index}]")
        else:
            where = place + inner_place.removesuffix("`")
            if missing := re.fullmatch(r"Object missing required field `(.+)`", cause):
                yield f"at `{where}`: the key {missing[1]!r} is missing; add it"
            else:
                yield f"{cause}{'' if where == '$' else f' - at `{where}`'}; correct that value"


def build(tidied: object, type_: type[T], place: str = "$") -> T:
    """Makes the record from tidied data, and names the place of each value that does not fit."""
    try:
        try:
            return msgspec.convert(tidied, type_)
        except msgspec.ValidationError:
            raise OpdocgenError(*islice(_misfits(tidied, type_, place), limits.FAULTS)) from None
    except UnicodeEncodeError:
        raise OpdocgenError("a key holds half of a surrogate pair; remove it") from None


def convert(data: object, type_: type[T]) -> T:
    return build(tidy(data, type_), type_)


def fold(word: object) -> str:
    return str(word).strip().lower().replace("-", "_").replace(" ", "_")


@cache
def fields_of(cls: type) -> dict[str, inspect.Field]:
    info = _type_info(cls)
    assert isinstance(info, _RECORDS)
    return {field.name: field for field in info.fields}


def _number_or_text(word: str) -> int | float | str:
    if re.fullmatch(r"[-+]?\d{1,19}", word, re.ASCII):
        return int(word)
    return float(word) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", word, re.ASCII | re.IGNORECASE) else word


def _items(value: Any, item_type: inspect.Type) -> list[Any]:
    """Gives a list. A lone item stands for one, and `A, B` for two values, or two entries that have only a name."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, str) and isinstance(item_type, _RECORDS):
        return list(value.split(","))
    if isinstance(value, str) and isinstance(item_type, inspect.UnionType) and "," in value.strip(", "):
        return [_number_or_text(word.strip()) for word in value.split(",") if word.strip()]
    return [value]


def items(value: Any, type_: type) -> list[Any]:
    """Gives the entries of what stands for a list of `type_`, still untidied."""
    return _items(value, _type_info(type_))


def _tidy(value: Any, expected: inspect.Type, place: str, faults: list[str]) -> Any:
    """Forgives letter case, stray spaces and a quoted number. msgspec judges what is left."""
    if isinstance(expected, inspect.UnionType):
        choices = [choice for choice in expected.types if not isinstance(choice, inspect.NoneType)]
        return _tidy(value, choices[0], place, faults) if len(choices) == 1 else value
    if isinstance(expected, inspect.VarTupleType):
        items = _items(value, expected.item_type)
        return [_tidy(item, expected.item_type, f"{place}[{i}]", faults) for i, item in enumerate(items)]
    if isinstance(expected, inspect.DictType) and isinstance(value, dict):
        return {key: _tidy(item, expected.value_type, f"{place}.{key}", faults) for key, item in value.items()}
    if isinstance(expected, _RECORDS):
        return _tidy_fields(value, expected.cls, place, faults)
    if isinstance(expected, inspect.EnumType):
        members = {fold(member.value): member.value for member in expected.cls}
        if fold(value) not in members:
            faults.append(f"at `{place}`: {unknown('value', str(value)[:80], members.values())}")
        return members.get(fold(value))
    if isinstance(expected, inspect.BoolType) and isinstance(value, str):
        return _TRUTHS.get(fold(value), value)
    if isinstance(expected, inspect.IntType) and isinstance(value, str) and re.fullmatch(r" *\d{1,10} *", value):
        return int(value)
    if isinstance(expected, inspect.IntType) and isinstance(value, int) and not -(2**63) <= value < 2**63:
        faults.append(f"at `{place}`: the number does not fit in 64 bits; write a smaller one")
        return None
    return value


def _tidy_fields(value: Any, cls: type, place: str, faults: list[str]) -> Any:
    fields = fields_of(cls)
    if isinstance(value, str) and "name" in fields:
        return {"name": value}
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        spellings = (key,) if key in fields else (fold(key), *_SYNONYMS.get(fold(key), ()))
        name = next(filter(fields.__contains__, spellings), None)
        if len(faults) > limits.FAULTS:
            break
        if name is None:
            faults.append(f"at `{place}.{str(key)[:80]}`: {unknown('key', str(key), keys_to_type(cls))}")
        elif name in result:
            faults.append(f"at `{place}.{key}`: the key {name!r} stands twice; remove one")
        elif item is not None and (tidied := _tidy(item, fields[name].type, f"{place}.{key}", faults)) is not None:
            result[name] = tidied
    return result


def keys_to_type(cls: type) -> list[str]:
    """Leaves out those that only opdocgen writes, which a class names in `SAVED_ONLY`."""
    return [name for name in fields_of(cls) if name not in getattr(cls, "SAVED_ONLY", ())]


def entries_of(data: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    """Gives the entries that are objects. Any other is refused later, with its place."""
    return (entry for entry in data.get(key, ()) if isinstance(entry, dict))


def truths_as_numbers(default: Any) -> Any:
    """Turns `true` and `false` into 1 and 0, since ONNX has no boolean attribute."""
    if isinstance(default, list):
        return [int(item) if isinstance(item, bool) else item for item in default]
    return int(default) if isinstance(default, bool) else default
