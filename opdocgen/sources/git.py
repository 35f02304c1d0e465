"""The files of one commit, seen as a checkout of it would have them: through its links, and into its submodules."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from opdocgen.base import OpdocgenError, too_large
from opdocgen.base.files import PathKind, Tree, real

# Inside a hook these are set, to paths that hold only from the top of the repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_FOLDER, _LINK, _SUBMODULE = "040000", "120000", "160000"
_MOST_LINKS = 40


class NotCommittedError(OpdocgenError):
    """The revision exists, and lacks the path."""


class _Object(Struct, frozen=True):
    """A file, folder, link or submodule, as git lists it."""

    mode: str
    id: str
    size: int
    repository: Path
    """The work tree of the repository that stores it."""


def _git(folder: Path, *arguments: str, **variables: str) -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        return subprocess.run(["git", *arguments], cwd=folder, env=environment | variables, capture_output=True)
    except OSError as error:
        raise OpdocgenError(f"cannot run git: {error.strerror}; install it") from None


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would follow the links of the work tree


class Commit(Tree):
    """One revision of the repository that holds a path. `A...B` is the last commit that A and B have in common."""

    def __init__(self, revision: str, path: Path) -> None:
        self._revision = revision
        self._place = f"git:{revision}:{path}"
        self._listings: dict[str, dict[str, _Object]] = {}
        # The file's own folder may be gone by now.
        folder = next((each for each in path.parents if each.is_dir()), Path())
        self.top = self._repository_of(folder)
        self._root = self._find_root()

    def _ask(
        self, folder: Path, *arguments: str, fix: str = "name a revision of this repository", **variables: str
    ) -> bytes:
        done = _git(folder, *arguments, **variables)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
            raise OpdocgenError(f"cannot read {self._place}: git says: {said or 'no such commit'}; {fix}")
        return done.stdout

    def _line(self, folder: Path, *arguments: str) -> str:
        return os.fsdecode(self._ask(folder, *arguments)).removesuffix("\n")

    def _repository_of(self, folder: Path) -> Path:
        """Seen from outside, a submodule is part of the repository that pins it, whose revision is the one meant."""
        top = real(self._line(folder, "rev-parse", "--show-toplevel"))
        if real(Path.cwd()).is_relative_to(top):
            return top
        outer = self._line(top, "rev-parse", "--show-superproject-working-tree")
        return self._repository_of(Path(outer)) if outer else top

    def _find_root(self) -> _Object | None:
        """Gives None before the first commit."""
        revision = self._revision
        if revision == "HEAD" and _git(self.top, "rev-parse", "--quiet", "--verify", "HEAD").returncode:
            return None
        if "..." in revision:
            revision = self._line(self.top, "merge-base", "--end-of-options", *revision.split("...", 1))
        root = _Object(_FOLDER, revision, 0, self.top)
        self._listing(root)
        return root

    def _listing(self, folder: _Object) -> dict[str, _Object]:
        if folder.id not in self._listings:
            fix = "name a revision of this repository"
            if folder.repository != self.top:
                fix = f"fetch the commit that {folder.repository.name} was pinned to"
            command = ["ls-tree", "-l", "-z", "--full-tree", "--end-of-options", folder.id]
            found = {}
            for line in filter(None, os.fsdecode(self._ask(folder.repository, *command, fix=fix)).split("\0")):
                facts, _, name = line.partition("\t")
                mode, _, object_id, size = facts.split()
                found[name] = _Object(mode, object_id, int(size) if size.isdecimal() else 0, folder.repository)
            self._listings[folder.id] = found
        return self._listings[folder.id]

    def _content(self, blob: _Object) -> bytes:
        return self._ask(blob.repository, "cat-file", "blob", blob.id)

    def _parts(self, path: Path) -> list[str]:
        """Gives the way from the top of the repository to a path, which may reach that top through a link."""
        path = _absolute(path)
        for start in (*reversed(path.parents), path):
            if real(start).is_relative_to(self.top):
                return [*real(start).relative_to(self.top).parts, *path.relative_to(start).parts]
        raise OpdocgenError(
            f"cannot read {self._place}: it leads to {path}, outside the repository, of which git has no copy; "
            "commit that file, or compare with a snapshot"
        )

    def _submodule(self, pinned: _Object, place: Path) -> _Object:
        if not (place / ".git").exists():
            raise OpdocgenError(
                f"cannot read {self._place}: the submodule {place} is not checked out; "
                "run `git submodule update --init`"
            )
        return _Object(_FOLDER, pinned.id, 0, place)

    def _resolve(self, path: Path, links_left: int = _MOST_LINKS) -> tuple[Path, _Object | None]:
        """Follows the committed links. Gives where the path ends, and what is there."""
        place, found, parts = self.top, self._root, self._parts(path)
        while parts and found and found.mode == _FOLDER:
            name = parts.pop(0)
            place, found = place / name, self._listing(found).get(name)
            if found and found.mode == _SUBMODULE:
                found = self._submodule(found, place)
            elif found and found.mode == _LINK and links_left:
                target = os.fsdecode(self._content(found))
                return self._resolve(Path(place.parent, target, *parts), links_left - 1)
        return place, None if parts or (found and found.mode == _LINK) else found

    def _entries(self, folder: _Object) -> Iterator[tuple[str, str, str]]:
        """Gives the mode, id and path of everything in a folder, at any depth."""
        listed = self._ask(folder.repository, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", folder.id)
        for line in filter(None, os.fsdecode(listed).split("\0")):
            facts, _, name = line.partition("\t")
            mode, _, object_id = facts.split()
            yield mode, object_id, name

    def files(self) -> list[Path]:
        """Lists the plain files of the whole commit."""
        entries = self._entries(self._root) if self._root else ()
        return [self.top / name for mode, _, name in entries if mode not in (_LINK, _SUBMODULE)]

    def _check_out(self, tree: _Object, folder: Path) -> None:
        home = tree.repository
        with tempfile.TemporaryDirectory(prefix="opdocgen-") as scratch:
            variables = {"GIT_INDEX_FILE": str(Path(scratch, "index")), "GIT_LFS_SKIP_SMUDGE": "1"}
            self._ask(home, "read-tree", "--no-sparse-checkout", "--end-of-options", tree.id, **variables)
            self._ask(home, "checkout-index", "--all", f"--prefix={folder.as_posix()}/", **variables)
        for mode, object_id, name in self._entries(tree):
            if mode == _SUBMODULE and (home / name / ".git").exists():
                self._check_out(_Object(_FOLDER, object_id, 0, home / name), folder / name)
        # No commit has the modules that a build makes, and the committed code may import them.
        ignored = self._ask(home, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        for name in os.fsdecode(ignored).split("\0"):
            copy = folder / name
            if name.endswith((".py", ".so", ".pyd")) and copy.parent.is_dir() and not copy.exists():
                shutil.copy(home / name, copy)

    def check_out(self, folder: Path) -> None:
        """Writes all the files into an empty folder, and leaves the work tree and the index alone."""
        assert self._root
        self._check_out(self._root, folder)

    def locate(self, path: Path) -> Path:
        """Takes the path as the shell would, and otherwise from the top of the repository, as git would."""
        if self.kind(path) is not PathKind.NOTHING:
            return path
        if not (path.is_absolute() or ".." in path.parts) and self.kind(self.top / path) is not PathKind.NOTHING:
            return self.top / path
        raise NotCommittedError(f"{self._revision} has no file {path}; check the path, or commit the file first")

    def real(self, path: Path) -> Path:
        return self._resolve(path)[0]

    def kind(self, path: Path) -> PathKind:
        _, found = self._resolve(path)
        if found is None:
            return PathKind.NOTHING
        return PathKind.FOLDER if found.mode == _FOLDER else PathKind.FILE

    def names(self, folder: Path) -> list[str]:
        _, found = self._resolve(folder)
        return list(self._listing(found)) if found else []

    def read(self, path: Path, limit: int, if_too_large: str = "split it") -> bytes:
        _, found = self._resolve(path)
        assert found
        if found.size > limit:
            raise too_large(self.label(path), limit, if_too_large)
        return self._content(found)

    def label(self, path: Path) -> Path:
        return Path(f"git:{self._revision}:{path}")
