"""A typed file, a snapshot or a folder of them, as it was committed."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from opdocgen.base import documents
from opdocgen.base.errors import OpdocgenError, too_large
from opdocgen.sources.folders import File, is_data_file, read_files
from opdocgen.sources.typed import Reading, from_documents

# Inside a hook these are set, to paths that hold only from the top of the repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class _Blob(Struct, frozen=True):
    """One committed file."""

    name: Path
    """The path below the one that was asked for. It is `.` for that one itself."""
    id: str
    size: int


class _Revision:
    """A path as one revision has it."""

    def __init__(self, revision: str, path: Path) -> None:
        self._revision = revision
        self._path = path
        self._place = f"git:{revision}:{path}"
        # The file's own folder may be gone by now.
        self._folder = next((each for each in path.parents if each.is_dir()), Path())

    def _git(self, *arguments: str) -> bytes:
        environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
        command = ["git", "--literal-pathspecs", *arguments]
        try:
            done = subprocess.run(command, cwd=self._folder, env=environment, capture_output=True)
        except OSError as error:
            raise OpdocgenError(f"cannot run git for {self._place}: {error.strerror}; install it") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
            raise OpdocgenError(f"cannot read {self._place}: git says: {said}; name a revision of this repository")
        return done.stdout

    def _list(self, path: Path, *options: str) -> list[_Blob]:
        listing = self._git("ls-tree", "-r", "-l", "-z", *options, "--end-of-options", self._revision, path.as_posix())
        blobs = []
        for entry in filter(None, os.fsdecode(listing).split("\0")):
            facts, _, name = entry.partition("\t")
            mode, _, object_id, size = facts.split()
            if mode.startswith("100"):  # and so no link or submodule
                blobs.append(_Blob(Path(os.path.relpath(name, path)), object_id, int(size)))
        return blobs

    def blobs(self) -> list[_Blob]:
        """Takes the path as the shell would, and otherwise from the top of the repository, as git would."""
        blobs = self._list(self._path.relative_to(self._folder))
        if not (blobs or self._path.is_absolute() or ".." in self._path.parts):
            blobs = self._list(self._path, "--full-tree")
        if not blobs:
            raise OpdocgenError(f"{self._revision} has no file {self._path}; check the path, or commit the file first")
        return blobs

    def files(self, blobs: list[_Blob]) -> Iterator[File]:
        for blob in blobs:
            path = Path(self._place) / blob.name
            if blob.size > (limit := documents.size_limit(path)):
                raise too_large(path, limit)
            yield path, self._git("cat-file", "blob", blob.id)


def read_committed(revision: str, path: Path) -> Reading:
    """Reads a file or a folder from git, and leaves the work tree alone."""
    committed = _Revision(revision, path)
    blobs = committed.blobs()
    if blobs[0].name != Path():
        return read_files(path, committed.files([blob for blob in blobs if is_data_file(blob.name)]))
    if not is_data_file(Path(path.name.lstrip("."))):
        raise OpdocgenError(f"git:{revision}:{path} is no .yaml or .json file; commit a snapshot of it, and name that")
    [(place, content)] = committed.files(blobs)
    return from_documents(documents.parse(content, place), path.name, str(place))
