"""A folder of reST pages that call the directives, with the snapshots that those read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from opdocgen.catalog.merged import Catalog
from opdocgen.sources.snapshot import to_json

if TYPE_CHECKING:
    from opdocgen.rendering.pages.site import Site
    from opdocgen.rendering.templating import Templates

SNAPSHOT = "opdocgen-catalog.json"
"""The directives in the generated pages read this file, and not the project's sources."""
EARLIER = "opdocgen-history-{:03}.json"
_TOP_PAGES = ("index", "changelog", "types")


def page_names(site: Site) -> set[str]:
    indexes = (f"{site.folder(domain)}/index" for domain in site.domains)
    return {*_TOP_PAGES, *indexes, *map(site.path, site.catalog.operators)}


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    for name in _TOP_PAGES:
        yield f"{name}.rst", templates.render(f"sphinx/pages/{name}.rst.jinja", site=site)
    for domain, operators in site.domains.items():
        index = templates.render("sphinx/pages/domain.rst.jinja", site=site, domain=domain, operators=operators)
        yield f"{site.folder(domain)}/index.rst", index
        for operator in operators:
            page = templates.render("sphinx/pages/operator.rst.jinja", site=site, operator=operator)
            yield f"{site.path(operator)}.rst", page
    yield SNAPSHOT, to_json(site.catalog)
    selected = {operator.key for operator in site.catalog.operators}
    for i, catalog in enumerate(site.earlier):
        operators = [operator for operator in catalog.operators if operator.key in selected]
        yield EARLIER.format(i), to_json(Catalog(tuple(operators), catalog.packages))
