"""The two formats for programs: the snapshot, and the data on what runs where."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from opdocgen.pages.support_data import support_json
from opdocgen.selection import no_kernels
from opdocgen.sources.snapshots import to_json

if TYPE_CHECKING:
    from opdocgen.formats.templating import Templates
    from opdocgen.pages.site import Site


def render(site: Site, _: Templates) -> str:
    return to_json(site.bare)


def support_data(site: Site, _: Templates) -> str:
    if not site.history.providers:
        raise no_kernels()
    return support_json(site.bare, site.history.providers)


def is_support_data(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"format_version": *\d+,\s*"providers": *\[', text))


def is_snapshot(text: str) -> bool:
    """Tells a snapshot by its format version. Its start is enough, since a merge may have damaged the rest."""
    if re.match(r'\s*\{\s*"format_version": *\d+,\s*"packages": *\[', text):
        return True
    try:
        data = json.loads(text)  # a formatter may have sorted the keys
    except (ValueError, RecursionError):
        return False
    return isinstance(data, dict) and {"format_version", "packages"} <= data.keys()
