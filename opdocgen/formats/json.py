"""The two formats for programs: the snapshot, and the data on what runs where."""

from opdocgen.formats.templating import Templates
from opdocgen.pages.site import Site
from opdocgen.pages.support_data import support_json
from opdocgen.selection import no_kernels
from opdocgen.sources.snapshots import to_json
from opdocgen.text import markdown

MARKUP = markdown  # with no template, any will do


def render(site: Site, _: Templates) -> str:
    return to_json(site.bare)


def support_data(site: Site, _: Templates) -> str:
    if not site.history.providers:
        raise no_kernels()
    return support_json(site.bare, site.history.providers)
