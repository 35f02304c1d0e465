"""Plans a one-file format: the whole file, or the part of one between the markers."""

import re
from pathlib import Path

from opdocgen.base.errors import OpdocgenError
from opdocgen.output.plan import Edit, Plan, read, with_plain_line_ends

START, END = "<!-- opdocgen:start -->", "<!-- opdocgen:end -->"
_MARKER = re.compile(rb"<!--[ \t]*opdocgen:[ \t]*(start|end)[ \t]*-->", re.IGNORECASE)


def _inject(path: Path, old: bytes | None, text: bytes) -> bytes:
    if old is None:
        raise OpdocgenError(f"{path} does not exist; create it with the lines {START} and {END}")
    markers = list(_MARKER.finditer(old))
    found = [marker[1].lower() for marker in markers]
    if found != [b"start", b"end"]:
        raise OpdocgenError(
            f"{path} has {found.count(b'start')} start and {found.count(b'end')} end markers; "
            f"it must be UTF-8 with one {START} and, after it, one {END}"
        )
    start, end = markers[0].end(), markers[1].start()
    # A marker quoted in a description would be taken for a real one next time.
    inside = b"\n\n" + _MARKER.sub(lambda marker: marker[0].replace(b":", b" :"), text) + b"\n"
    if with_plain_line_ends(old[start:end]) == inside:
        return old
    return old[:start] + (inside.replace(b"\n", b"\r\n") if b"\r\n" in old else inside) + old[end:]


def plan_file(path: Path, text: str, inject: bool, force: bool) -> Plan:
    old = read(path)
    new = _inject(path, old, text.encode()) if inject else text.encode()
    if old and _MARKER.search(old) and not (inject or force or _MARKER.search(new)):
        raise OpdocgenError(
            f"{path} has opdocgen's markers; pass --inject to fill them, or --force to overwrite it all"
        )
    unchanged = old is not None and new in (old, with_plain_line_ends(old))
    # The user named this very path, so a link there is followed and kept.
    path = path.resolve() if path.is_symlink() else path
    return Plan(path.parent, f".{path.name[:100]}.opdocgen-", () if unchanged else (Edit(path, old, new),))
