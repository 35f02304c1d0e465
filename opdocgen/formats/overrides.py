"""A user's folder of templates. This needs no Jinja, so a run that reuses its last rendering can check it too."""

import os
import re
from collections.abc import Mapping
from importlib import import_module
from itertools import islice
from pathlib import Path

from opdocgen.base import OpdocgenError, cache, log, unknown
from opdocgen.base.files import InputTracker, expanded

_BLOCK = re.compile(rb"\{%[-+]?\s*block\s+(\w+)")
_MOST_FILES_SEARCHED = 1000
STATIC_FOLDER = "html/static"


def built_in_folder() -> Path:
    return Path(str(import_module("opdocgen.templates").__file__)).parent


def built_in_digest() -> str:
    return cache.digest_folder(built_in_folder())


class Overrides:
    """The folder that `--templates` names."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        """Warns of overrides that would have no effect."""
        self.used = InputTracker()
        """What the folder held under each name that a rendering asked for. No other file can affect the output."""
        self.folder = Path(expanded(folder))
        if not self.folder.is_dir():
            raise OpdocgenError(f"the template folder {self.folder} does not exist; check its path")
        names = sorted(path.relative_to(built_in_folder()).as_posix() for path in built_in_folder().rglob("*.jinja"))
        self.all = InputTracker()
        """What the folder holds under the name of each built-in template, for whichever format."""
        overridden = {name: text for name in names if (text := self.all.read_if_there(self.folder / name)) is not None}
        for name, text in overridden.items():
            self._warn_of_unknown_blocks(name, text)
        if not (overridden or (self.folder / STATIC_FOLDER).is_dir()):
            self._warn_of_misplaced(names)

    @property
    def states(self) -> dict[bytes, str]:
        return {bytes(path.relative_to(self.folder)): state for path, state in self.used.states.items()}

    def unchanged(self, states: Mapping[bytes, str]) -> bool:
        return self.all.unchanged({self.folder / os.fsdecode(name): state for name, state in states.items()})

    def _warn_of_unknown_blocks(self, name: str, theirs: bytes) -> None:
        """Warns of a block that the parent lacks, which Jinja would pass over without a word."""
        ours = (built_in_folder() / name).read_bytes()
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
