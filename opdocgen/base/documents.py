"""Turns the JSON, YAML and TOML that people type into dataclasses, with errors that name the place."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from opdocgen.base import limits
from opdocgen.base.errors import OpdocgenError, file_error, unknown

T = TypeVar("T")
_SYNONYMS = {"description": "doc", "doc": "description"}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


@contextmanager
def located(place: object) -> Iterator[None]:
    """Puts `place` in front of any error raised inside."""
    try:
        yield
    except OpdocgenError as error:
        raise OpdocgenError(f"{place}: {error}") from None


def _read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise file_error("read", path, error) from None
    if len(data) > limit:
        raise OpdocgenError(f"{path} is over the limit of {limit // limits.MEBIBYTE} MiB; split it")
    return data


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} stands twice in one object")
    return result


def read(path: Path) -> Any:
    """The plain data in a file, whose suffix tells its language."""
    language = path.suffix.lower()
    try:
        if language == ".json":
            return json.loads(_read_bytes(path, limits.JSON_BYTES), object_pairs_hook=_object)
        if language == ".toml":
            return tomllib.loads(_read_bytes(path, limits.TOML_BYTES).decode("utf-8-sig"))
        from opdocgen.base import plain_yaml

        return plain_yaml.parse(_read_bytes(path, limits.YAML_BYTES))
    except UnicodeError:
        raise OpdocgenError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise OpdocgenError(f"{path} is nested too deeply; flatten it") from None
    except ValueError as error:
        raise OpdocgenError(f"{path} cannot be parsed: {error}; correct the file") from None


def convert(data: object, type_: type[T]) -> T:
    try:
        return msgspec.convert(_tidy(data, inspect.type_info(type_), "$"), type_)
    except msgspec.ValidationError as error:
        raise OpdocgenError(f"{error}; correct that value") from None


def _fold(word: object) -> str:
    return str(word).strip().lower().replace("-", "_").replace(" ", "_")


@cache
def _fields(cls: type) -> dict[str, inspect.Type]:
    info = inspect.type_info(cls)
    assert isinstance(info, inspect.DataclassType)
    return {field.name: field.type for field in info.fields}


def _tidy(value: Any, expected: inspect.Type, place: str) -> Any:
    """Forgives letter case, stray spaces, a quoted number and a lone item for a list. msgspec judges what is left."""
    if isinstance(expected, inspect.UnionType):
        choices = [choice for choice in expected.types if not isinstance(choice, inspect.NoneType)]
        return _tidy(value, choices[0], place) if len(choices) == 1 else value
    if isinstance(expected, inspect.VarTupleType):
        items = value if isinstance(value, list | tuple) else [value]
        return [_tidy(item, expected.item_type, f"{place}[{i}]") for i, item in enumerate(items)]
    if isinstance(expected, inspect.DictType) and isinstance(value, dict):
        return {key: _tidy(item, expected.value_type, f"{place}.{key}") for key, item in value.items()}
    if isinstance(expected, inspect.DataclassType):
        return _tidy_fields(value, _fields(expected.cls), place)
    if isinstance(expected, inspect.EnumType):
        members = {_fold(member.value): member.value for member in expected.cls}
        if _fold(value) not in members:
            raise OpdocgenError(f"at `{place}`: {unknown('value', str(value)[:80], members.values())}")
        return members[_fold(value)]
    if isinstance(expected, inspect.BoolType) and isinstance(value, str):
        return _TRUTHS.get(_fold(value), value)
    if isinstance(expected, inspect.IntType) and isinstance(value, str) and re.fullmatch(r" *\d{1,10} *", value):
        return int(value)
    return value


def _tidy_fields(value: Any, fields: dict[str, inspect.Type], place: str) -> Any:
    if isinstance(value, str) and "name" in fields:
        return {"name": value}
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        name = key if key in fields else _fold(key)
        name = name if name in fields else _SYNONYMS.get(name, name)
        if name not in fields:
            raise OpdocgenError(f"at `{place}`: {unknown('key', str(key), fields)}")
        if name in result:
            raise OpdocgenError(f"at `{place}`: the key {name!r} stands twice; remove one")
        if item is not None:
            result[name] = _tidy(item, fields[name], f"{place}.{key}")
    return result
