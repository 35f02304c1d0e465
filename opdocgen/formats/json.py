"""The snapshot."""

from opdocgen.snapshot import to_json
from opdocgen.templating import Templates
from opdocgen.views.site import Site


def render(site: Site, _: Templates) -> str:
    return to_json(site.catalog)
