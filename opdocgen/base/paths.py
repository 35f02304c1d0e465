"""Paths as users give them."""

import os
from pathlib import Path

from opdocgen.base.errors import OpdocgenError


def expanded(path: str | os.PathLike[str]) -> str:
    """Expands `~`, which no shell does for a config file or a hook's arguments."""
    text = os.fspath(path)
    if "\0" in text:
        raise OpdocgenError(f"the path {text!r} holds a NUL character; remove it")
    return os.path.expanduser(text)  # noqa: PTH111 - Path would drop a final slash, and raise for an unknown user


def real(path: str | os.PathLike[str]) -> Path:
    """Follows all links. Unlike `Path.resolve`, it leaves a loop to be reported by whoever opens the path."""
    return Path(os.path.realpath(path))


def same_file(first: Path, second: Path) -> bool:
    """Also sees through hard links, and through letter case where the file system ignores it."""
    try:
        return first.samefile(second)
    except OSError:
        return False
