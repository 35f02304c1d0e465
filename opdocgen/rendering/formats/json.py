"""The snapshot."""

from __future__ import annotations

from typing import TYPE_CHECKING

from opdocgen.sources.packing import to_json

if TYPE_CHECKING:
    from opdocgen.rendering.pages.site import Site
    from opdocgen.rendering.templating import Templates


def render(site: Site, _: Templates) -> str:
    return to_json(site.catalog)
