"""Plans a folder format. A manifest in the folder tells opdocgen's files from the user's."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from opdocgen.base import documents
from opdocgen.base.errors import OpdocgenError, log
from opdocgen.output.plan import Edit, Plan, read, with_plain_line_ends

MANIFEST = ".opdocgen-manifest.json"
FORMAT_VERSION = 1
# Every name that a format makes is of this shape, which cannot lead out of the folder.
_OWN_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)


@dataclass(frozen=True, slots=True)
class Manifest:
    """Checksums by path. `pending` is what a run that may have been killed was about to write."""

    format_version: int
    files: dict[str, str]
    pending: dict[str, str] = field(default_factory=dict)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(with_plain_line_ends(content)).hexdigest()[:32]


def _encode(files: Mapping[str, str], pending: Mapping[str, str] | None = None) -> bytes:
    data = {"format_version": FORMAT_VERSION, "files": dict(sorted(files.items()))}
    return json.dumps({**data, "pending": pending} if pending else data, indent=1).encode() + b"\n"


def _read_manifest(path: Path, force: bool) -> Manifest:
    if path.is_symlink() or not path.exists():
        return Manifest(FORMAT_VERSION, {})
    try:
        data = documents.read(path)
        version = data.get("format_version") if isinstance(data, dict) else None
        if not (isinstance(version, int) and version > FORMAT_VERSION):
            return documents.convert(data, Manifest)
    except OpdocgenError:
        if force:
            return Manifest(FORMAT_VERSION, {})
        raise OpdocgenError(f"{path} is damaged; restore it, or pass --force to write it anew") from None
    raise OpdocgenError(f"{path} was written by a newer opdocgen; upgrade opdocgen")


class _Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.linked_folder = cache(self._linked_folder)

    def _linked_folder(self, folder: Path) -> Path | None:
        if folder == self.root:
            return None
        is_link = folder.exists() and folder.resolve() != folder.parent.resolve() / folder.name
        return folder if is_link or folder.is_symlink() else self.linked_folder(folder.parent)

    def own_content(self, name: str) -> bytes | None:
        """Of a plain file that really lies inside the folder."""
        path = self.root / name
        inside = _OWN_NAME.fullmatch(name) and len(name) < 255 and not self.linked_folder(path.parent)
        return read(path) if inside and path.is_file() and not path.is_symlink() else None


def plan_folder(root: Path, texts: Mapping[str, str], force: bool) -> Plan:
    if root.exists() and not root.is_dir():
        raise OpdocgenError(f"{root} is a file, and this format writes a folder; choose another --output")
    folder, manifest_path = _Folder(root), root / MANIFEST
    manifest = _read_manifest(manifest_path, force)
    owned = dict(manifest.files)
    for name, checksum in manifest.pending.items():
        if (content := folder.own_content(name)) is not None and _checksum(content) == checksum:
            owned[name] = checksum

    edits = []
    for name in sorted(owned.keys() - texts.keys()):
        if (content := folder.own_content(name)) is None:
            continue
        if _checksum(content) == owned[name]:
            edits.append(Edit(root / name, content, None))
        else:
            log.warning("%s is no longer generated, but was edited, so it stays", root / name)
    # Where letter case is ignored, a page whose name changed only in case is the file about to be removed.
    removed = {str(edit.path).lower(): edit.old for edit in edits}
    checksums = {}
    for name, text in texts.items():
        path, new = root / name, text.encode()
        checksums[name] = _checksum(new)
        if link := folder.linked_folder(path.parent):
            raise OpdocgenError(f"{link} is a link, which opdocgen does not write through; remove it")
        old = b"" if path.is_symlink() else read(path)
        if old is not None and removed.get(str(path).lower()) == old:
            old = None
        if old is not None and with_plain_line_ends(old) == new:
            continue
        if old is not None and not force and (name not in owned or path.is_symlink()):
            raise OpdocgenError(f"{path} was not written by opdocgen; move it, or pass --force to overwrite it")
        edits.append(Edit(path, old, new))

    old_manifest = None if manifest_path.is_symlink() else read(manifest_path)
    final = Edit(manifest_path, old_manifest, _encode(checksums))
    if edits:
        edits = [Edit(manifest_path, old_manifest, _encode(owned, checksums)), *edits, final]
    elif with_plain_line_ends(old_manifest or b"") != final.new:
        edits = [final]
    return Plan(root, ".opdocgen-", tuple(edits), manifest_path)
