"""Reads the JSON, YAML and TOML that people type, with errors that name the place."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from opdocgen.base import OpdocgenError, file_error, limits, too_large


@contextmanager
def located(place: object) -> Iterator[None]:
    """Puts `place` in front of any error raised inside."""
    try:
        yield
    except OpdocgenError as error:
        raise OpdocgenError(*(f"{place}: {message}" for message in error.args)) from None


def read_bytes(path: Path, limit: int, if_too_large: str = "split it") -> bytes:
    """Reads a file, and refuses one of more than `limit` bytes without reading it all."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise file_error("read", path, error) from None
    if len(data) > limit:
        raise too_large(path, limit, if_too_large)
    return data


def refuse_lfs_pointer(start: bytes, path: Path) -> None:
    if start.startswith(b"version https://git-lfs."):
        raise OpdocgenError(f"{path} is a Git LFS pointer, and not the file itself; run `git lfs pull`")


def read_start(path: Path) -> bytes:
    """Gives the first bytes of a file that another process will read, and refuses one that cannot be read."""
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError as error:
        raise file_error("read", path, error) from None
    refuse_lfs_pointer(start, path)
    return start


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} stands twice in one object")
    return result


def parse(data: bytes, path: Path) -> list[Any]:
    """Gives the documents in a file's bytes. Its suffix tells its language, and only YAML can have more than one."""
    language = path.suffix.lower()
    refuse_lfs_pointer(data, path)
    try:
        if language == ".json":
            return [json.loads(data, object_pairs_hook=_object)]
        if language == ".toml":
            return [tomllib.loads(data.decode("utf-8-sig"))]
        from opdocgen.base import plain_yaml

        return plain_yaml.parse(data)
    except UnicodeError:
        raise OpdocgenError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise OpdocgenError(f"{path} is nested too deeply; flatten it") from None
    except ValueError as error:
        raise OpdocgenError(f"{path} cannot be parsed: {error}; correct the file") from None


def size_limit(path: Path) -> int:
    return {".json": limits.JSON_BYTES, ".toml": limits.TOML_BYTES}.get(path.suffix.lower(), limits.YAML_BYTES)


def read(path: Path) -> Any:
    """Gives the plain data in a JSON or TOML file."""
    [document] = parse(read_bytes(path, size_limit(path)), path)
    return document
