"""A user's folder of templates. This needs no Jinja, so a run that reuses its last rendering can check it too."""

import os
import re
from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from pathlib import Path

from opdocgen.base import cache
from opdocgen.base.errors import OpdocgenError, file_error, log, unknown
from opdocgen.base.paths import expanded

_BLOCK = re.compile(rb"\{%[-+]?\s*block\s+(\w+)")
_MOST_FILES_SEARCHED = 1000


def built_in_folder() -> Path:
    return Path(str(import_module("opdocgen.templates").__file__)).parent


def built_in_digest() -> str:
    return cache.digest_folder(built_in_folder())


class Overrides:
    """The folder that `--templates` names."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        """Warns of overrides that would have no effect."""
        self.folder = Path(expanded(folder))
        if not self.folder.is_dir():
            raise OpdocgenError(f"the template folder {self.folder} does not exist; check its path")
        names = sorted(path.relative_to(built_in_folder()).as_posix() for path in built_in_folder().rglob("*.jinja"))
        overridden = [name for name in names if (self.folder / name).is_file()]
        for name in overridden:
            self._warn_of_unknown_blocks(name)
        if not overridden:
            self._warn_of_misplaced(names)

    def states(self, names: Iterable[str]) -> dict[str, str]:
        """Gives a digest of each of these templates, or the empty string for one that the folder lacks."""
        return {name: cache.digest(self._read(name)) if (self.folder / name).is_file() else "" for name in names}

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise file_error("read", self.folder / name, error) from None

    def _warn_of_unknown_blocks(self, name: str) -> None:
        """Warns of a block that the parent lacks, which Jinja would pass over without a word."""
        ours, theirs = (built_in_folder() / name).read_bytes(), self._read(name)
        if f"default/{name}".encode() not in theirs or b"{% extends" in ours:
            return
        known = [block.decode() for block in _BLOCK.findall(ours)]
        for block in map(bytes.decode, _BLOCK.findall(theirs)):
            if block not in known:
                log.warning("%s: %s", self.folder / name, unknown("block", block, known))

    def _warn_of_misplaced(self, built_in: list[str]) -> None:
        files = [path for path in islice(self.folder.rglob("*"), _MOST_FILES_SEARCHED) if path.is_file()]
        if files:
            likeliest = min(files, key=lambda path: (path.suffix != ".jinja", path))
            hint = unknown("name", likeliest.relative_to(self.folder).as_posix(), built_in, "see the manual")
            log.warning("nothing in %s overrides a template: %s", self.folder, hint)


def overrides_in(folder: str | os.PathLike[str] | None) -> Overrides | None:
    return Overrides(folder) if folder else None
