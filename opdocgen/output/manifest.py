"""The manifest of an output folder, which tells opdocgen's files from the user's."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from opdocgen.base import OpdocgenError, conversion, documents
from opdocgen.output.plan import read, with_plain_line_ends

MANIFEST = ".opdocgen-manifest.json"
FORMAT_VERSION = 1
_ENTRY = re.compile(r'"([^"\\]{1,255})": *"([0-9a-f]{32})"')


@dataclass(frozen=True, slots=True)
class _Manifest:
    """The layout of the file."""

    format_version: int
    files: dict[str, str]
    pending: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Manifest:
    """What is known of the files that opdocgen wrote into a folder."""

    files: dict[str, str] = field(default_factory=dict)
    """The checksum of each file that opdocgen wrote, by its path."""
    possible: list[tuple[str, str]] = field(default_factory=list)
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
    return json.dumps(data, indent=1).encode() + b"\n"


def read_manifest(path: Path, force: bool) -> Manifest:
    """Reads the manifest. With `force`, it takes what it can from a damaged one."""
    if path.is_symlink() or not path.exists():
        return Manifest()
    try:
        data = documents.read(path)
        version = data.get("format_version") if isinstance(data, dict) else None
        if not (isinstance(version, int) and version > FORMAT_VERSION):
            stored = conversion.convert(data, _Manifest)
            return Manifest(stored.files, list(stored.pending.items()), is_whole=True)
    except OpdocgenError:
        if not force:
            raise OpdocgenError(f"{path} is damaged; restore it, or pass --force to write it anew") from None
        return Manifest(possible=_ENTRY.findall((read(path) or b"").decode(errors="replace")))
    raise OpdocgenError(f"{path} was written by a newer opdocgen; upgrade opdocgen")
