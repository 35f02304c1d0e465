"""A finished static site. Its data is in scripts, since a page that is opened from a folder may fetch nothing."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from opdocgen.formats.inventory import INVENTORY, inventory_text
from opdocgen.model.catalog import Operator
from opdocgen.model.datatypes import spellings_of
from opdocgen.pages.redirects import redirects
from opdocgen.text import Inline, plain

if TYPE_CHECKING:
    from opdocgen.formats.templating import Templates
    from opdocgen.pages.site import Site


_DESCRIPTIONS = {
    "changelog": "What each opset and each release changed in the operators.",
    "types": "The data types of ONNX, with their numbers, their ranges and the operators that take them.",
    "releases": "The opsets of ONNX, and the releases of onnxruntime that load them.",
}


def _script(variable: str, data: object) -> str:
    return f"window.{variable} = {json.dumps(data, separators=(',', ':'))};\n"


def _words(summary: Inline) -> str:
    return plain(summary).replace("`", "")


def _operator_entries(site: Site) -> Iterator[dict[str, object]]:
    for row in site.operator_rows(site.catalog.operators):
        shown = {"label": row.operator.short_name, "path": f"{site.path(row.operator)}.html"}
        yield {**shown, "summary": _words(row.summary), **asdict(site.searchable(row.operator))}


def _place(label: str, reason: str, path: str, summary: str, *other_names: str) -> dict[str, object]:
    return {"label": label, "reason": reason, "path": path, "summary": summary, "names": [label, *other_names]}


def _place_entries(site: Site) -> Iterator[dict[str, object]]:
    """Gives what is found besides the operators."""
    for each in site.types_page().rows:
        yield _place(each.name, "a data type", f"types.html#{each.name}", each.explanation, *spellings_of(each.name))
    for table in site.release_tables:
        for row in table.rows:
            numbers = [] if table.domain else [row.cells[0], row.cells[0].rpartition(".")[0]]
            names = [prefix + number for number in numbers for prefix in ("", "ort ", "onnxruntime ")]
            reason = "an opset" if table.domain else "a release"
            yield _place(row.name, reason, f"releases.html#{row.anchor}", row.facts, *names)


def _neighbours(site: Site, operators: Sequence[Operator]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for group in site.operator_groups(operators):
        yield group.title, [(row.operator.name, f"{site.stem(row.operator)}.html") for row in group.rows]


def _pages(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    def page(path: str, template: str, description: str, **variables: object) -> tuple[str, str]:
        place = {"top": "../" * path.count("/"), "path": path, "description": description}
        return path, templates.render(f"html/{template}.html.jinja", site=site, **place, **variables)

    yield page("index.html", "index", site.introduction.partition(". ")[0].removesuffix(".") + ".")
    for name, description in _DESCRIPTIONS.items():
        if name != "releases" or site.release_tables:
            yield page(f"{name}.html", name, description)
    for domain, operators in site.domains.items():
        description = f"The operators of the domain {domain}, and which of them run where."
        yield page(f"{site.folder(domain)}/index.html", "domain", description, domain=domain, operators=operators)
        for row in site.operator_rows(operators):
            description = f"The ONNX operator {row.operator.short_name}. {_words(row.summary)}".strip()
            yield page(f"{site.path(row.operator)}.html", "operator", description, operator=row.operator)


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    pages = dict(_pages(site, templates))
    yield from pages.items()
    for name in ("opdocgen.css", "opdocgen.js"):
        yield name, templates.render(f"html/{name}.jinja", site=site, top="")
    for domain, operators in site.domains.items():
        neighbours = list(_neighbours(site, operators))
        yield f"{site.folder(domain)}/opdocgen-neighbours.js", _script("opdocgenNeighbours", neighbours)
    yield "support.json", site.support_data()
    search = _script("opdocgenSearch", list(_operator_entries(site)))
    yield "opdocgen-search.js", search + _script("opdocgenPlaces", list(_place_entries(site)))
    yield "opdocgen-filters.js", _script("opdocgenFilters", site.filters.data)
    yield INVENTORY, inventory_text(site)
    if site.identity.base_url:
        yield "sitemap.xml", templates.render("html/sitemap.xml.jinja", site=site, paths=pages)
    for operator in site.catalog.operators if site.identity.keeps_onnx_addresses else ():
        for each in redirects(operator, f"{site.path(operator)}.html", str):
            yield (
                each.file,
                templates.render("html/redirect.html.jinja", redirect=each, base_url=site.identity.base_url),
            )
