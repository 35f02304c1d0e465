"""Writes, checks and removes the files of a target. Planning only reads, and nothing changes until `commit`."""

import difflib
import errno
import glob
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path

from msgspec import Struct

from opdocgen.base import OpdocgenError, conversion, documents, file_error
from opdocgen.base.cache import digest
from opdocgen.base.files import InputTracker, real

_SHOWN_FILES = 5
_SHOWN_LINES = 20
_COMPARED_LINES = 2000
_HEADER_LINES = 3  # ---, +++ and the first @@


class Edit(Struct, frozen=True):
    """One change of one file. `old` is None for a new file, and `new` for one to remove."""

    path: Path
    old: bytes | None
    new: bytes | None


class Plan(Struct, frozen=True):
    """Edits to carry out in order. Their files are staged in `folder`, under names that start with `prefix`."""

    folder: Path
    prefix: str
    edits: tuple[Edit, ...]
    manifest: Path | None = None
    leftovers: tuple[Path, ...] = ()
    """Pages that are no longer generated, and that only the user may remove, since they were or may be edited."""

    @property
    def reported_edits(self) -> list[Edit]:
        """The edits to tell a user of. The manifest is mentioned only if nothing else changes."""
        return [edit for edit in self.edits if edit.path != self.manifest] or list(self.edits)


def read(path: Path) -> bytes | None:
    try:
        if path.exists() and not path.is_file():
            raise OpdocgenError(f"{path} should be a file, but is a folder or a device; choose another --output")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise file_error("read", path, error) from None


def with_plain_line_ends(content: bytes) -> bytes:
    """Turns CRLF into LF. Git may check files out with either, which is no change."""
    return content.replace(b"\r\n", b"\n")


def _diff(edit: Edit) -> Iterator[str]:
    old, new = (content.decode(errors="replace").splitlines() for content in (edit.old or b"", edit.new or b""))
    first = 0
    while first < min(len(old), len(new)) and old[first] == new[first]:
        first += 1
    start = max(first - 1, 0)
    lines = difflib.unified_diff(old[start:][:_COMPARED_LINES], new[start:][:_COMPARED_LINES], lineterm="", n=1)
    yield f"stale: {edit.path}:{first + 1}"
    yield from (f"  {line[:200]}" for line in islice(lines, _HEADER_LINES, _HEADER_LINES + _SHOWN_LINES))


def describe(edits: Sequence[Edit]) -> Iterator[str]:
    """Gives a short diff: the start of the differences in the first few files."""
    for edit in edits[:_SHOWN_FILES]:
        if edit.old is None or edit.new is None:
            yield f"{'missing' if edit.old is None else 'obsolete'}: {edit.path}"
        else:
            yield from _diff(edit)
    if len(edits) > _SHOWN_FILES:
        yield f"... and {len(edits) - _SHOWN_FILES} more"


START, END = "<!-- opdocgen:start -->", "<!-- opdocgen:end -->"
_MARKER = re.compile(rb"<!--[ \t]*opdocgen:[ \t]*(start|end)[ \t]*-->", re.IGNORECASE)
_NUMBERED = re.compile(r"<!--opdocgen-marker-(\d+)-->")


def find_markers(content: bytes) -> list[re.Match[bytes]]:
    """Finds the markers that Markdown takes for comments. One in a code span or a block of code is only mentioned."""
    candidates = list(_MARKER.finditer(content))
    if not candidates:
        return []
    from markdown_it import MarkdownIt  # slow to import, and most files have no marker

    # The parser gives no offsets, so each candidate is told by a number.
    numbered = _MARKER.sub(lambda marker: b"<!--opdocgen-marker-%d-->" % marker.start(), content)
    offsets: set[int] = set()
    for block in MarkdownIt("commonmark").parse(numbered.decode("utf-8-sig", errors="replace")):
        for token in (block, *(block.children or ())):
            if token.type in ("html_block", "html_inline"):
                offsets.update(map(int, _NUMBERED.findall(token.content)))
    return [marker for marker in candidates if marker.start() in offsets]


def _checked_markers(path: Path, content: bytes) -> list[re.Match[bytes]]:
    markers = find_markers(content)
    found = [marker[1].lower() for marker in markers]
    if found == [b"end", b"start"]:
        raise OpdocgenError(f"{path} has its markers in the wrong order; put {START} before {END}")
    if found != [b"start", b"end"]:
        outside = " outside of code" if len(_MARKER.findall(content)) > len(found) else ""
        raise OpdocgenError(
            f"{path} has {found.count(b'start')} start and {found.count(b'end')} end markers{outside}; "
            f"it must be UTF-8 with one {START} and, after it, one {END}"
        )
    return markers


def inject(path: Path, old: bytes | None, text: bytes) -> bytes:
    """Gives the file's content with the text between its markers, in the file's own line ends."""
    if old is None:
        raise OpdocgenError(f"{path} does not exist; create it with the lines {START} and {END}")
    start_marker, end_marker = _checked_markers(path, old)
    start, end = start_marker.end(), end_marker.start()
    # A marker quoted in a description could be taken for a real one next time.
    inside = b"\n\n" + _MARKER.sub(lambda marker: marker[0].replace(b":", b" :"), text) + b"\n"
    if with_plain_line_ends(old[start:end]) == inside:
        return old
    if b"\r\n" in old:
        inside = inside.replace(b"\n", b"\r\n")
    return old[:start] + inside + old[end:]


def _plan(path: Path, old: bytes | None, new: bytes) -> Plan:
    unchanged = old is not None and new in (old, with_plain_line_ends(old))
    # The user named this very path, so a link there is followed and kept.
    if path.is_symlink():
        path = real(path)
    return Plan(path.parent, f".{path.name[:100]}.opdocgen-", () if unchanged else (Edit(path, old, new),))


def plan_injection(path: Path, text: str) -> Plan:
    old = read(path)
    return _plan(path, old, inject(path, old, text.encode()))


def plan_file(path: Path, text: str, may_replace: Callable[[str], bool] | None) -> Plan:
    """Plans the whole file. `may_replace` judges the text that it has now, and without that any file is replaced."""
    old, new = read(path), text.encode()
    plan = _plan(path, old, new)
    if not (plan.edits and old and may_replace):
        return plan
    if find_markers(old) and not find_markers(new):
        raise OpdocgenError(
            f"{path} has opdocgen's markers; pass --inject to fill them, or --force to overwrite it all"
        )
    old_text = with_plain_line_ends(old).decode("utf-8-sig", errors="replace")
    if old_text.strip() and not may_replace(old_text):
        raise OpdocgenError(
            f"{path} is not the output of this format; choose another --output, or pass --force to overwrite it"
        )
    return plan


MANIFEST = ".opdocgen-manifest.json"
FORMAT_VERSION = 1
_CONFLICT = re.compile(r"^>{7} ", re.MULTILINE)
_ENTRY = re.compile(r'"([^"\\]{1,255})": *"([0-9a-f]{32})"')


class _Manifest(Struct, frozen=True):
    """The layout of the file."""

    format_version: int
    files: dict[str, str]
    pending: dict[str, str] = {}


class Manifest(Struct, frozen=True):
    """What is known of the files that opdocgen wrote into a folder."""

    files: dict[str, str] = {}
    """The checksum of each file that opdocgen wrote, by its path."""
    possible: list[tuple[str, str]] = []
    """Paths and checksums that it may have written: in a run that was killed, or on either side of a merge."""
    is_whole: bool = False
    """False if the manifest is missing or damaged, so that the folder may hold pages that it does not list."""


def checksum(content: bytes) -> str:
    return hashlib.sha256(with_plain_line_ends(content)).hexdigest()[:32]


def encode(files: Mapping[str, str], pending: Mapping[str, str] | None = None) -> bytes:
    """Gives the content of the manifest. `pending` is what the run is about to write."""
    data = {"format_version": FORMAT_VERSION, "files": dict(sorted(files.items()))}
    if pending:
        data["pending"] = pending
    # git cannot merge changes of two lines that touch.
    return json.dumps(data, indent=1, separators=(",\n", ": ")).encode() + b"\n"


def read_manifest(path: Path, force: bool) -> Manifest:
    """Reads the manifest, with both sides of a merge conflict. With `force`, it takes what a damaged one has."""
    if path.is_symlink() or not path.exists():
        return Manifest()
    try:
        data = documents.read(path)
        version = data.get("format_version") if isinstance(data, dict) else None
        if not (isinstance(version, int) and version > FORMAT_VERSION):
            stored = conversion.convert(data, _Manifest)
            return Manifest(stored.files, list(stored.pending.items()), is_whole=True)
    except OpdocgenError:
        text = (read(path) or b"").decode(errors="replace")
        if _CONFLICT.search(text):
            return Manifest(dict(_ENTRY.findall(text)), _ENTRY.findall(text))
        if not force:
            raise OpdocgenError(f"{path} is damaged; restore it, or pass --force to write it anew") from None
        return Manifest(possible=_ENTRY.findall(text))
    raise OpdocgenError(f"{path} was written by a newer opdocgen; upgrade opdocgen")


# A part of a path that every system takes, and that cannot lead out of the folder or into git's or our own files.
_PORTABLE_PART = re.compile(r'(?!\.git$|\.opdocgen-)[^\x00-\x1f<>:"|?*\\]*[^\x00-\x1f<>:"|?*\\. ]', re.IGNORECASE)
_UNKNOWN_CHECKSUM = "0" * 32


def is_own_name(name: str) -> bool:
    return len(name) < 255 and all(map(_PORTABLE_PART.fullmatch, name.split("/")))


class _Folder:
    """An output folder, of which nothing is read through a link."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.linked_folder = cache(self._linked_folder)

    def _linked_folder(self, folder: Path) -> Path | None:
        """Finds a link on the way from the root to a folder inside it."""
        if folder == self.root:
            return None
        is_junction = folder.exists() and real(folder) != real(folder.parent) / folder.name
        return folder if is_junction or folder.is_symlink() else self.linked_folder(folder.parent)

    def own_content(self, name: str) -> bytes | None:
        """Reads a plain file that really lies inside the folder, and nothing else."""
        path = self.root / name
        inside = is_own_name(name) and not self.linked_folder(path.parent)
        return read(path) if inside and path.is_file() and not path.is_symlink() else None


def _owned(folder: _Folder, manifest: Manifest) -> dict[str, str]:
    owned = dict(manifest.files)
    for name, expected in manifest.possible:
        content = folder.own_content(name)
        if content is not None and checksum(content) == expected:
            owned[name] = expected
    return owned


def _obsolete(folder: _Folder, owned: Iterable[str], kept: Collection[str], inputs: InputTracker) -> dict[str, bytes]:
    """Gives our files that are no longer generated. One that the user has taken for an input is theirs from now on."""
    contents = {name: folder.own_content(name) for name in sorted(owned) if name not in kept}
    adopted = set(inputs.read_among(folder.root / name for name, content in contents.items() if content is not None))
    return {name: each for name, each in contents.items() if each is not None and folder.root / name not in adopted}


def _orphans(folder: _Folder, known: Collection[str], mark: str) -> Iterator[str]:
    """Finds the old pages that no manifest lists. It cannot be told whether they were edited."""
    for path in sorted(folder.root.glob("*/*")):
        name = path.relative_to(folder.root).as_posix()
        in_another_output = path.with_name(MANIFEST).exists()
        if name in known or in_another_output or path.suffix not in (".md", ".rst", ".py", ".yml", ".html"):
            continue
        if mark.encode() in (folder.own_content(name) or b"")[:2000]:
            yield name


def _writes(
    folder: _Folder, files: Mapping[str, bytes], owned: Collection[str], removals: list[Edit], force: bool
) -> list[Edit]:
    # Where letter case is ignored, a page whose name changed only in case is the file about to be removed.
    removed = {str(edit.path).lower(): edit.old for edit in removals}
    edits = []
    for name, new in files.items():
        path = folder.root / name
        if link := folder.linked_folder(path.parent):
            raise OpdocgenError(f"{link} is a link, which opdocgen does not write through; remove it")
        old = b"" if path.is_symlink() else read(path)
        if old is not None and removed.get(str(path).lower()) == old:
            old = None
        if old is not None and new in (old, with_plain_line_ends(old)):
            continue
        if old is not None and not force and (name not in owned or path.is_symlink()):
            raise OpdocgenError(f"{path} was not written by opdocgen; move it, or pass --force to overwrite it")
        edits.append(Edit(path, old, new))
    return edits


def plan_folder(root: Path, files: Mapping[str, bytes], force: bool, mark: str, inputs: InputTracker) -> Plan:
    """Plans the writes, the removals and the manifest. `mark` is the text that shows a page to be generated."""
    if root.exists() and not root.is_dir():
        raise OpdocgenError(f"{root} is a file, and this format writes a folder; choose another --output")
    folder, manifest_path = _Folder(root), root / MANIFEST
    manifest = read_manifest(manifest_path, force)
    owned = _owned(folder, manifest)
    if not manifest.is_whole and root.is_dir():
        owned |= dict.fromkeys(_orphans(folder, owned.keys() | files.keys(), mark), _UNKNOWN_CHECKSUM)
    obsolete = _obsolete(folder, owned, files, inputs)
    # An edited page stays in the manifest, so that every run names it until it is gone.
    leftovers = {name: owned[name] for name, content in obsolete.items() if checksum(content) != owned[name]}
    edits = [Edit(root / name, content, None) for name, content in obsolete.items() if name not in leftovers]
    edits += _writes(folder, files, owned, edits, force)

    checksums = leftovers | {name: checksum(content) for name, content in files.items()}
    old_manifest = None if manifest_path.is_symlink() else read(manifest_path)
    final = Edit(manifest_path, old_manifest, encode(checksums))
    if edits:
        # The first edit announces the others, so that the next run can finish one that was killed.
        edits = [Edit(manifest_path, old_manifest, encode(owned, checksums)), *edits, final]
    elif with_plain_line_ends(old_manifest or b"") != final.new:
        edits = [final]
    return Plan(root, ".opdocgen-", tuple(edits), manifest_path, tuple(root / name for name in leftovers))


_LOCK_SECONDS = 600


def _remove_lock_file(path: Path) -> None:
    # This runs while the lock is held. filelock makes a waiting run start over if its file was removed.
    with suppress(OSError):
        path.unlink()


@contextmanager
def locked(outputs: Iterable[Path]) -> Iterator[None]:
    """Makes other runs on the same outputs wait. The lock files lie outside, where git never sees them."""
    from filelock import FileLock  # slow to import, and --check takes no lock

    names = {digest(os.fsencode(real(path)), os.fsencode(Path.home())) for path in outputs}
    with ExitStack() as stack:
        # All runs take their locks in one order, so that no two can wait for each other.
        for name in sorted(names):
            path = Path(tempfile.gettempdir(), f"opdocgen-{name[:24]}.lock")
            try:
                stack.enter_context(FileLock(path, timeout=_LOCK_SECONDS))
            except OSError as error:
                raise OpdocgenError(f"cannot lock {path}: {error}; remove it, or set TMPDIR") from None
            stack.callback(_remove_lock_file, path)
        yield


def _discard_staged(plan: Plan) -> None:
    for staged in plan.folder.glob(f"{glob.escape(plan.prefix)}[0-9]*.tmp"):
        staged.unlink()


def _staged(plan: Plan, position: int) -> Path:
    return plan.folder / f"{plan.prefix}{position}.tmp"


def _stage(plan: Plan) -> None:
    _discard_staged(plan)  # what a killed run left
    folders = {edit.path.parent for edit in plan.edits}
    for folder in sorted(folders):
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
    for position, edit in enumerate(plan.edits):
        if edit.new is not None:
            with _staged(plan, position).open("xb") as file:
                file.write(edit.new)
            if edit.old is not None and not edit.path.is_symlink():
                shutil.copymode(edit.path, _staged(plan, position))


def _apply(plan: Plan) -> None:
    for position, edit in enumerate(plan.edits):
        if edit.new is None:
            edit.path.unlink()
        else:
            _staged(plan, position).replace(edit.path)
    for folder in {edit.path.parent for edit in plan.edits if edit.new is None}:
        with suppress(OSError):
            folder.rmdir()  # only if it is now empty


def commit(plans: Sequence[Plan]) -> None:
    """Writes every file under another name, and only then replaces the first."""
    try:
        for step in (_stage, _apply):
            for plan in plans:
                try:
                    step(plan)
                except OSError as error:
                    raise file_error("write to", plan.folder, error) from None
    finally:
        for plan in plans:
            with suppress(OSError):
                _discard_staged(plan)
