"""The snapshot."""

from opdocgen.rendering.pages.site import Site
from opdocgen.rendering.templating import Templates
from opdocgen.sources.snapshot import to_json


def render(site: Site, _: Templates) -> str:
    return to_json(site.catalog)
