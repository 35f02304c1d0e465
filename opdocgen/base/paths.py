"""Paths as users give them."""

import os
from pathlib import Path

from opdocgen.base import limits
from opdocgen.base.errors import OpdocgenError, file_error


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


def files_in(folder: Path) -> list[Path]:
    """Lists the files at any depth, sorted, without those that are hidden or in a hidden folder."""

    def refuse(error: OSError) -> None:
        raise file_error("read", error.filename, error)

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        if len(found) > limits.FOLDER_FILES:
            raise OpdocgenError(f"{folder} is over the limit of {limits.FOLDER_FILES:,} files; name a folder inside it")
    return sorted(path for path in found if path.is_file())
