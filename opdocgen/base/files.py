"""Paths as users give them, names that are safe as files, and the record of what a run reads."""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from pathlib import Path

from opdocgen.base import OpdocgenError, documents, file_error, limits, log
from opdocgen.base.cache import digest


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


MISSING = ""
"""The state of a file that was looked for, and is not there."""
_UNSEEN = "?"


def _key(path: Path) -> str:
    return os.path.normcase(real(path))


class InputTracker(Tree):
    """The disk, with a record of every file that was read or looked for, and of every folder that was listed."""

    def __init__(self) -> None:
        self.states: dict[Path, str] = {}
        """A digest of each file, by the path that it was asked for with."""
        self._folders: list[tuple[Path, Wanted]] = []

    def real(self, path: Path) -> Path:
        return real(path)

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

    @property
    def folders(self) -> set[Path]:
        return {folder for folder, _ in self._folders}

    def note(self, files: Iterable[str | Path]) -> None:
        """Records files that another process or library reads."""
        for file in files:
            self.states.setdefault(Path(file), _UNSEEN)

    def include(self, other: "InputTracker") -> None:
        self.states |= other.states
        self._folders += other._folders

    def unchanged(self, states: Mapping[Path, str]) -> bool:
        """Reads the files of an earlier run, and tells whether each is as it was."""
        for path in states:
            self.read_if_there(path)
        return all(self.states[path] == state for path, state in states.items())

    def read_among(self, candidates: Iterable[Path]) -> list[Path]:
        """Picks the paths that are a file which was read, by whatever name."""
        read = {identity(path) for path, state in self.states.items() if state != MISSING} - {None}
        return [path for path in candidates if identity(path) in read]

    def awaited_among(self, candidates: Iterable[Path]) -> list[Path]:
        """Picks the paths at which a new file would be read by the next run."""
        missing = {_key(path) for path, state in self.states.items() if state == MISSING}
        folders: dict[Path, list[Wanted]] = {}
        for folder, is_wanted in self._folders:
            folders.setdefault(folder, []).append(is_wanted)

        def is_awaited(path: Path) -> bool:
            resolved = real(path)
            for folder in folders.keys() & resolved.parents:
                if not is_hidden(resolved.relative_to(folder)) and any(wants(resolved) for wants in folders[folder]):
                    return True
            return _key(path) in missing

        return [path for path in candidates if (missing or folders) and not path.exists() and is_awaited(path)]


_SAFE = re.compile(r"[A-Za-z0-9][\w.-]{0,79}(?<!\.)", re.ASCII)


# Our own pages, then Windows's devices. Neither may stand before the first dot.
_RESERVED = re.compile(
    r"(readme|index|types|changelog|toc|(support|sitemap|objects|releases)(?=\.(json|xml|inv|html|md|rst)$)|opdocgen.*|con|prn|aux|nul|(com|lpt)\d)(\..*)?",
    re.IGNORECASE,
)


def fingerprint(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8]


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Gives each name its file name. An unsafe one is simplified, and ends in a hash of itself."""
    result: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(names):
        stem = name
        while not _SAFE.fullmatch(stem) or _RESERVED.fullmatch(stem) or stem.lower() in taken:
            simplified = re.sub(r"[^A-Za-z0-9]+", "-", stem).strip("-")[:40]
            stem = f"x-{simplified}-{fingerprint(stem)}".replace("--", "-")
        result[name] = stem
        taken.add(stem.lower())
    return result
