"""Plans a folder format."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from opdocgen.base import OpdocgenError
from opdocgen.base.files import InputTracker, real
from opdocgen.output.manifest import MANIFEST, Manifest, checksum, encode, read_manifest
from opdocgen.output.plan import Edit, Plan, read, with_plain_line_ends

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
    """Gives the checksum of each file that opdocgen wrote."""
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
