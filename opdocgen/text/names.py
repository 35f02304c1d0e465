"""Names that are safe as a file on every system, and as an anchor in every markup."""

import hashlib
import re
from collections.abc import Iterable
from urllib.parse import quote

from opdocgen.model.catalog import Operator

_SAFE = re.compile(r"[A-Za-z0-9][\w.-]{0,79}(?<!\.)", re.ASCII)
# Our own pages, then Windows's devices. Neither may stand before the first dot.
_RESERVED = re.compile(
    r"(readme|index|types|changelog|toc|(support|sitemap|objects|releases)(?=\.(json|xml|inv|html|md|rst)$)|opdocgen.*|con|prn|aux|nul|(com|lpt)\d)(\..*)?",
    re.IGNORECASE,
)


def fingerprint(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:8]


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Gives each name its file name. An unsafe one is simplified, and ends in a hash of itself."""
    result: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(names):
        stem = name
        while not _SAFE.fullmatch(stem) or _RESERVED.fullmatch(stem) or stem.lower() in taken:
            simplified = re.sub(r"[^A-Za-z0-9]+", "-", stem).strip("-")[:40]
            stem = f"x-{simplified}-{fingerprint(stem)}".replace("--", "-")
        result[name] = stem
        taken.add(stem.lower())
    return result


def lower_name(operator: Operator) -> str:
    """Gives the second anchor that onnx's own pages have for an operator. The domain keeps its case."""
    return operator.short_name.removesuffix(operator.name) + operator.name.lower()


def reference(name: str) -> str:
    """Writes a name as one inert word, for an anchor or a directive's argument. `unquote` reads it back."""
    return quote(name, safe="")
