"""A finished static site. Its data is in scripts, since a page that is opened from a folder may fetch nothing."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from opdocgen.rendering.prose.tree import plain

if TYPE_CHECKING:
    from opdocgen.rendering.pages.site import Site
    from opdocgen.rendering.templating import Templates


def _script(variable: str, data: object) -> str:
    return f"window.{variable} = {json.dumps(data, separators=(',', ':'))};\n"


def _search_data(site: Site) -> Iterator[dict[str, str]]:
    for row in site.operator_rows(site.catalog.operators):
        found = site.searchable(row.operator)
        yield {
            "label": row.operator.short_name,
            "path": f"{site.path(row.operator)}.html",
            "summary": plain(row.summary).replace("`", ""),
            "name": found.name,
            "qualified": found.qualified_name,
            "members": found.members,
            "text": found.text,
        }


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    for name in ("index.html", "changelog.html", "types.html", "opdocgen.css", "opdocgen.js"):
        yield name, templates.render(f"html/{name}.jinja", site=site, top="")
    for domain, operators in site.domains.items():
        index = templates.render("html/domain.html.jinja", site=site, top="../", domain=domain, operators=operators)
        yield f"{site.folder(domain)}/index.html", index
        for operator in operators:
            page = templates.render("html/operator.html.jinja", site=site, top="../", operator=operator)
            yield f"{site.path(operator)}.html", page
    yield "support.json", site.support_data()
    yield "opdocgen-search.js", _script("opdocgenSearch", list(_search_data(site)))
    yield "opdocgen-filters.js", _script("opdocgenFilters", site.filters.data)
