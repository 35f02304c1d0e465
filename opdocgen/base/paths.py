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


def relative_address(path: str | os.PathLike[str], folder: Path) -> str:
    """Gives the way from a folder to a file, with forward slashes. To another drive on Windows there is none."""
    if real(path).drive != real(folder).drive:
        return real(path).as_uri()
    return Path(os.path.relpath(path, folder)).as_posix()


def identity(path: Path) -> tuple[int, int] | None:
    """Gives a value that is the same for all names of one file: links of any kind, or another letter case."""
    try:
        state = path.stat()
    except OSError:
        return None
    return state.st_dev, state.st_ino
