"""The two comments between which `--inject` writes."""

import re
from pathlib import Path

from opdocgen.base import OpdocgenError
from opdocgen.output.plan import with_plain_line_ends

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
