"""A finished static site. Its data is in scripts, since a page that is opened from a folder may fetch nothing."""

import json
from collections.abc import Iterator
from itertools import chain

from msgspec.structs import asdict

from opdocgen.compatibility.report import model_section
from opdocgen.formats.inventory import inventory_text, packed
from opdocgen.formats.templating import Templates
from opdocgen.model.catalog import Operator
from opdocgen.model.datatypes import spellings_of
from opdocgen.notes.showing import Addresses
from opdocgen.pages import indexes
from opdocgen.pages.filters import Filters, filters
from opdocgen.pages.redirects import redirects
from opdocgen.pages.site import Site
from opdocgen.pages.support_data import support_json
from opdocgen.pages.support_table import opset_needs
from opdocgen.search import searchable
from opdocgen.text import Inline, html, plain

MARKUP = html
ADDRESSES = Addresses(suffix=".html", is_site=True)
TEMPLATES = [
    f"html/{name}.html.jinja" for name in ("layout", "macros", "index", "domain", "operator", "version", "types")
]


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
    for operator in site.catalog.operators:
        shown = {"label": operator.short_name, "path": f"{site.path(operator)}.html"}
        yield {**shown, "summary": _words(site.summary(operator)), **asdict(searchable(operator, site.notes))}


def _place(label: str, reason: str, path: str, summary: str, *other_names: str) -> dict[str, object]:
    return {"label": label, "reason": reason, "path": path, "summary": summary, "names": [label, *other_names]}


def _place_entries(site: Site) -> Iterator[dict[str, object]]:
    """Gives what is found besides the operators."""
    for each in indexes.type_rows(site.catalog):
        yield _place(each.name, "a data type", f"types.html#{each.name}", each.explanation, *spellings_of(each.name))
    for table in site.release_tables:
        for row in table.rows:
            numbers = [] if table.domain else [row.cells[0], row.cells[0].rpartition(".")[0]]
            names = [prefix + number for number in numbers for prefix in ("", "ort ", "onnxruntime ")]
            reason = "an opset" if table.domain else "a release"
            yield _place(row.name, reason, f"releases.html#{row.anchor}", row.facts, *names)


def _opset_choices(site: Site, choices: Filters, operator: Operator) -> dict[int, str]:
    """Gives the opsets that have the operator, newest first, each with a sentence on the release that it needs."""
    opsets = [each for each in choices.opsets(operator.domain) if each >= operator.versions[0].version]
    providers = [each for each in site.history.providers if each.has_data_for(operator.latest)]
    return {opset: opset_needs(providers, operator.domain, opset) for opset in opsets}


def _pages(site: Site, templates: Templates, choices: Filters) -> Iterator[tuple[str, str]]:
    def page(path: str, template: str, description: str, **variables: object) -> tuple[str, str]:
        place = {"top": "../" * path.count("/"), "path": path, "description": description}
        return path, templates.render(f"html/{template}.html.jinja", site=site, filters=choices, **place, **variables)

    groups = {domain: indexes.operator_groups(site, operators) for domain, operators in site.domains.items()}
    description = indexes.introduction(site).partition(". ")[0].removesuffix(".") + "."
    categories = {title for each in groups.values() for title in each}
    yield page(
        "index.html", "index", description, groups=groups, categories=categories, model=model_section(site.model)
    )
    for name, description in _DESCRIPTIONS.items():
        if name != "releases" or site.release_tables:
            yield page(f"{name}.html", name, description)
    for domain, operators in site.domains.items():
        description = f"The operators of the domain {domain}, and which of them run where."
        path = f"{site.folder(domain)}/index.html"
        yield page(path, "domain", description, domain=domain, operators=operators, groups=groups[domain])
        row = [None, *chain.from_iterable(groups[domain].values()), None]
        neighbours = {each.key: (row[at - 1], row[at + 1]) for at, each in enumerate(row) if each}
        for operator in operators:
            description = f"The ONNX operator {operator.short_name}. {_words(site.summary(operator))}".strip()
            around = {"opsets": _opset_choices(site, choices, operator), "neighbours": neighbours[operator.key]}
            yield page(f"{site.path(operator)}.html", "operator", description, operator=operator, **around)


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str | bytes]]:
    choices = filters(site.catalog, site.kernel_sets, site.history.providers, site.history.runtime_releases())
    paths = []
    for path, page in _pages(site, templates, choices):
        paths.append(path)
        yield path, page
    for name in ("opdocgen.css", "opdocgen.js"):
        yield name, templates.render(f"html/{name}.jinja", site=site, top="")
    for domain, operators in site.domains.items():
        groups = indexes.operator_groups(site, operators).items()
        neighbours = [(title, [(each.name, f"{site.stem(each)}.html") for each in group]) for title, group in groups]
        yield f"{site.folder(domain)}/opdocgen-neighbours.js", _script("opdocgenNeighbours", neighbours)
    yield "support.json", support_json(site.bare, site.history.providers)
    search = _script("opdocgenSearch", list(_operator_entries(site)))
    yield "opdocgen-search.js", search + _script("opdocgenPlaces", list(_place_entries(site)))
    yield "opdocgen-filters.js", _script("opdocgenFilters", choices.data)
    yield "objects.inv", packed(inventory_text(site))
    if site.identity.base_url:
        yield "sitemap.xml", templates.render("html/sitemap.xml.jinja", site=site, paths=paths)
    for operator in site.catalog.operators if site.identity.keeps_onnx_addresses else ():
        for each in redirects(operator, f"{site.path(operator)}.html", str):
            yield (
                each.file,
                templates.render("html/redirect.html.jinja", redirect=each, base_url=site.identity.base_url),
            )
