"""`objects.inv`, by which a Sphinx project links to the `html` site."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from opdocgen.model.schema import DEFAULT_DOMAIN
from opdocgen.pages.redirects import INDEX_LABEL, old_labels
from opdocgen.text import one_line

if TYPE_CHECKING:
    from opdocgen.pages.site import Site


_HEADER_LINES = 4
_MOST_BYTES_OF_A_BLOCK = 65535


def _entries(site: Site) -> Iterator[tuple[str, str, str, str]]:
    """Gives each name with its role, address and title. The first of two rivals wins, which is that of ai.onnx."""
    yield "index", "std:doc", "index.html", site.identity.title
    if site.identity.keeps_onnx_addresses:
        yield INDEX_LABEL, "std:label", "index.html", site.identity.title
    for operator in sorted(site.catalog.operators, key=lambda each: each.domain != DEFAULT_DOMAIN):
        page = f"{site.path(operator)}.html"
        yield site.path(operator), "std:doc", page, operator.short_name
        for name in (operator.qualified_name, operator.name):
            yield name, "onnx:operator", page, "-"
            for schema in operator.versions:
                yield f"{name}-{schema.version}", "onnx:operator", f"{page}#version-{schema.version}", "-"
        for version, label in old_labels(operator).items() if site.identity.keeps_onnx_addresses else ():
            yield label, "std:label", page + (f"#version-{version}" if version else ""), operator.short_name


def inventory_text(site: Site) -> str:
    lines: dict[tuple[str, str], str] = {}
    for name, role, address, title in _entries(site):
        if name and name.split() == [name]:  # a space would end the name
            lines.setdefault((name, role), one_line(f"{name} {role} -1 {address} {title or '-'}"))
    header = ["# Sphinx inventory version 2", f"# Project: {one_line(site.identity.title)}", "# Version: "]
    return "\n".join([*header, "# The remainder of this file is compressed using zlib.", *lines.values(), ""])


def packed(text: str) -> bytes:
    """Stores the entries in a zlib stream without compressing them, since each build of zlib compresses differently.

    The empty block in front has zero bytes, by which git takes the file for binary and leaves its line ends alone.
    """
    *header, entries = text.encode().split(b"\n", _HEADER_LINES)
    starts = range(0, len(entries), _MOST_BYTES_OF_A_BLOCK)
    blocks = [b"", *(entries[start : start + _MOST_BYTES_OF_A_BLOCK] for start in starts)]
    stream = b"\x78\x01"
    for number, block in enumerate(blocks, start=1):
        stream += struct.pack("<?HH", number == len(blocks), len(block), len(block) ^ 0xFFFF) + block
    return b"\n".join([*header, stream + struct.pack(">I", zlib.adler32(entries))])
