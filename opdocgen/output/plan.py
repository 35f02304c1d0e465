"""What must change on disk."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from opdocgen.base import OpdocgenError, file_error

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
    """Gives the file's content, or None if there is no such file."""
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
