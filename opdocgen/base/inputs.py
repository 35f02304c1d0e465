"""The one account of what a run reads from disk. The guard against overwriting and the cache both go by it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from opdocgen.base import documents, limits, paths
from opdocgen.base.cache import digest
from opdocgen.base.errors import file_error
from opdocgen.base.trees import PathKind, Tree, Wanted, is_hidden

MISSING = ""
"""The state of a file that was looked for, and is not there."""
_UNSEEN = "?"


def _key(path: Path) -> str:
    return os.path.normcase(paths.real(path))


class InputTracker(Tree):
    """The disk, with a record of every file that was read or looked for, and of every folder that was listed."""

    def __init__(self) -> None:
        self.states: dict[Path, str] = {}
        """A digest of each file, by the path that it was asked for with."""
        self._folders: list[tuple[Path, Wanted]] = []

    def real(self, path: Path) -> Path:
        return paths.real(path)

    def kind(self, path: Path) -> PathKind:
        if path.is_dir():
            return PathKind.FOLDER
        return PathKind.FILE if path.is_file() else PathKind.NOTHING

    def names(self, folder: Path) -> list[str]:
        try:
            return [path.name for path in folder.iterdir()]
        except OSError as error:
            raise file_error("read", folder, error) from None

    def read(self, path: Path, limit: int, if_too_large: str = "split it") -> bytes:
        content = documents.read_bytes(path, limit, if_too_large)
        self.states[path] = digest(content)
        return content

    def read_if_there(self, path: Path) -> bytes | None:
        """Reads a file that need not exist. That it is missing counts as an input too."""
        if path.is_file():
            return self.read(path, limits.JSON_BYTES)
        self.states[path] = MISSING
        return None

    def note_folder(self, real_folder: Path, is_wanted: Wanted) -> None:
        self._folders.append((real_folder, is_wanted))

    def note(self, files: Iterable[str | Path]) -> None:
        """Records files that another process or library reads."""
        for file in files:
            self.states.setdefault(Path(file), _UNSEEN)

    def include(self, other: "InputTracker") -> None:
        self.states |= other.states
        self._folders += other._folders

    def unchanged(self, states: Mapping[Path, str]) -> bool:
        """Reads the files of an earlier account, and tells whether each is as it was."""
        for path in states:
            self.read_if_there(path)
        return all(self.states[path] == state for path, state in states.items())

    def read_among(self, candidates: Iterable[Path]) -> list[Path]:
        """Picks the paths that are a file which was read, by whatever name."""
        read = {paths.identity(path) for path, state in self.states.items() if state != MISSING} - {None}
        return [path for path in candidates if paths.identity(path) in read]

    def awaited_among(self, candidates: Iterable[Path]) -> list[Path]:
        """Picks the paths at which a new file would be read by the next run."""
        missing = {_key(path) for path, state in self.states.items() if state == MISSING}
        folders: dict[Path, list[Wanted]] = {}
        for folder, is_wanted in self._folders:
            folders.setdefault(folder, []).append(is_wanted)

        def is_awaited(path: Path) -> bool:
            real = paths.real(path)
            for folder in folders.keys() & real.parents:
                if not is_hidden(real.relative_to(folder)) and any(wants(real) for wants in folders[folder]):
                    return True
            return _key(path) in missing

        return [path for path in candidates if not path.exists() and is_awaited(path)]
