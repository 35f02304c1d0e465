"""Files and folders, on disk or in a commit. Both are listed by one rule, so that a gate compares like with like."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path

from opdocgen.base import limits
from opdocgen.base.errors import OpdocgenError, log

_LITTER = {".git", ".gitattributes", ".gitignore", ".gitkeep", ".DS_Store"}

Wanted = Callable[[Path], bool]
"""Tells whether a reader takes a file that it finds in its folder."""


class PathKind(Enum):
    """What a path leads to, once all links are followed."""

    FILE = auto()
    FOLDER = auto()
    NOTHING = auto()


def is_hidden(relative: Path) -> bool:
    return any(part.startswith(".") for part in relative.parts)


class Tree(ABC):
    """Where the user's files are read from."""

    @abstractmethod
    def real(self, path: Path) -> Path:
        """Gives the absolute path with all links followed."""

    @abstractmethod
    def kind(self, path: Path) -> PathKind: ...

    @abstractmethod
    def names(self, folder: Path) -> list[str]: ...

    @abstractmethod
    def read(self, path: Path, limit: int, if_too_large: str = "split it") -> bytes:
        """Reads a file, and refuses one of more than `limit` bytes."""

    def label(self, path: Path) -> Path:
        """Gives the name that messages use."""
        return path

    def note_folder(self, real_folder: Path, is_wanted: Wanted) -> None:  # noqa: B027 - only the disk can be written to
        """Is told of each folder that is listed."""

    def files_in(self, folder: Path, is_wanted: Wanted, *, with_hidden: bool = False) -> list[Path]:
        """Lists the wanted files at any depth, sorted. Links are followed, and hidden files are mostly left out."""
        found: list[Path] = []
        seen = 0
        unlisted: list[tuple[Path, tuple[Path, ...]]] = [(folder, ())]  # each with the real folders that lead to it
        while unlisted:
            current, above = unlisted.pop()
            real_folder = self.real(current)
            if real_folder in above:
                continue  # a link back up, whose files are listed already
            self.note_folder(real_folder, is_wanted)
            names = [name for name in self.names(current) if name not in _LITTER]
            paths = [current / name for name in names if with_hidden or not name.startswith(".")]
            seen += len(paths)
            if seen > limits.FOLDER_FILES:
                raise OpdocgenError(
                    f"{self.label(folder)} is over the limit of {limits.FOLDER_FILES:,} files; name a folder inside it"
                )
            for path in paths:
                kind = self.kind(path)
                if kind is PathKind.FOLDER:
                    unlisted.append((path, (*above, real_folder)))
                elif kind is PathKind.FILE and is_wanted(path):
                    found.append(path)
                elif kind is PathKind.NOTHING and is_wanted(path):
                    raise OpdocgenError(f"{self.label(path)} leads to no file; mend the link, or remove it")
                elif kind is PathKind.NOTHING:
                    log.warning("%s leads to no file or folder, and is left out", self.label(path))
        return sorted(found)
