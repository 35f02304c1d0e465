"""A finished static site, with its search and its `objects.inv`.

Its data is in scripts, since a page that is opened from a folder may fetch nothing.
"""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import asdict

from opdocgen.compatibility.report import model_section
from opdocgen.formats.filters import Filters, filters
from opdocgen.formats.json import support_json
from opdocgen.formats.redirects import INDEX_LABEL, old_labels, redirects
from opdocgen.formats.templating import Templates
from opdocgen.formats.upgrade import provider_names, upgrade_data
from opdocgen.history import published
from opdocgen.model import DEFAULT_DOMAIN, datatypes
from opdocgen.model.catalog import Operator
from opdocgen.model.datatypes import spellings_of
from opdocgen.model.release import Scope
from opdocgen.notes.showing import Addresses
from opdocgen.pages import indexes
from opdocgen.pages.phrases import member_anchors
from opdocgen.pages.site import ReleaseRow, Site
from opdocgen.pages.support_table import opset_needs, release_name
from opdocgen.search import searchable
from opdocgen.text import Inline, html, one_line, plain

_TYPE_SPELLINGS = {other: name for name in datatypes.ELEMENT_TYPES for other in spellings_of(name)}
_HEADER_LINES = 4
_MOST_BYTES_OF_A_BLOCK = 65535


def _entries(site: Site) -> Iterator[tuple[str, str, str, str]]:
    """Gives each name with its role, address and title. The first of two rivals wins, which is that of ai.onnx."""
    yield "index", "std:doc", "index.html", site.identity.title
    if site.identity.keeps_onnx_addresses:
        yield INDEX_LABEL, "std:label", "index.html", site.identity.title
    for operator in sorted(site.catalog.operators, key=lambda each: each.domain != DEFAULT_DOMAIN):
        page = f"{site.path(operator)}.html"
        yield site.path(operator), "std:doc", page, operator.short_name
        for name in (operator.qualified_name, operator.name):
            yield name, "onnx:operator", page, "-"
            for schema in operator.versions:
                yield f"{name}-{schema.version}", "onnx:operator", f"{page}#version-{schema.version}", "-"
                for kind, member, anchor in member_anchors(schema):
                    for own in (name, f"{name}-{schema.version}")[schema is not operator.latest :]:
                        yield f"{own}.{member}", f"onnx:{kind}", f"{page}#version-{schema.version}-{anchor}", "-"
        for version, labels in old_labels(operator).items() if site.identity.keeps_onnx_addresses else ():
            for label in labels:
                yield label, "std:label", page + (f"#version-{version}" if version else ""), operator.short_name


def inventory_text(site: Site) -> str:
    lines: dict[tuple[str, str], str] = {}
    for name, role, address, title in _entries(site):
        if name and name.split() == [name]:  # a space would end the name
            lines.setdefault((name, role), one_line(f"{name} {role} -1 {address} {title or '-'}"))
    header = ["# Sphinx inventory version 2", f"# Project: {one_line(site.identity.title)}", "# Version: "]
    return "\n".join([*header, "# The remainder of this file is compressed using zlib.", *lines.values(), ""])


def packed(text: str) -> bytes:
    """Stores the entries in a zlib stream without compressing them, since each build of zlib compresses differently.

    The empty block in front has zero bytes, by which git takes the file for binary and leaves its line ends alone.
    """
    *header, entries = text.encode().split(b"\n", _HEADER_LINES)
    starts = range(0, len(entries), _MOST_BYTES_OF_A_BLOCK)
    blocks = [b"", *(entries[start : start + _MOST_BYTES_OF_A_BLOCK] for start in starts)]
    stream = b"\x78\x01"
    for number, block in enumerate(blocks, start=1):
        stream += struct.pack("<?HH", number == len(blocks), len(block), len(block) ^ 0xFFFF) + block
    return b"\n".join([*header, stream + struct.pack(">I", zlib.adler32(entries))])


MARKUP = html
ADDRESSES = Addresses(suffix=".html", is_site=True, is_committed=False)


_DESCRIPTIONS = {
    "changelog": "What each opset and each release changed in the operators.",
    "upgrade": "What changes between any two releases of onnxruntime, or any two opsets.",
    "types": "The data types of ONNX, with their numbers, their ranges and the operators that take them.",
    "releases": "The opsets of ONNX, and the releases of onnxruntime that load them.",
}

TEMPLATES = [
    f"html/{name}.html.jinja" for name in ("layout", "macros", "index", "domain", "operator", "version", *_DESCRIPTIONS)
]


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
            if table.domain:
                names = [f"onnx {row.cells[1]}", f"onnx {row.cells[1].rpartition('.')[0]}"]
            reason = "an opset" if table.domain else "a release"
            yield _place(row.name, reason, f"releases.html#{row.anchor}", row.facts, *names)
        if not table.domain:
            yield from _ir_versions(table.rows[::-1])
    spellings = provider_names(site)
    for title in dict.fromkeys(spellings.values()):
        names = [name for name, own in spellings.items() if own == title]
        yield _place(title, "a provider", f"index.html?provider={title}", "The operators that run on it.", *names)


def _ir_versions(releases: Sequence[ReleaseRow]) -> Iterator[dict[str, object]]:
    """Leads from a refused IR version to the first release that loads it. `releases` are oldest first."""
    for number in range(1, max(each.ir_version for each in published.onnx_opsets().values()) + 1):
        first = next((each for each in releases if int(each.cells[1]) >= number), None)
        words = f"{first.name} is the first known release to load it." if first else "No release loads it yet."
        yield _place(f"IR version {number}", "a file format", f"releases.html#{(first or releases[-1]).anchor}", words)


def _opset_choices(site: Site, choices: Filters, operator: Operator) -> dict[int, str]:
    """Gives the opsets that have the operator, newest first, each with a sentence on the release that it needs."""
    opsets = [each for each in choices.opsets(operator.domain) if each >= operator.versions[0].version]
    providers = [each for each in site.history.providers if each.has_data_for(operator.latest)]
    return {opset: opset_needs(providers, operator.domain, opset) for opset in opsets}


def _first_to_load(site: Site, domain: str, opsets: range) -> dict[str, dict[int, str | None]]:
    """Gives each provider's first release that loads each opset, as a cell names it, or None if none does."""
    found: dict[str, dict[int, str | None]] = {}
    for column in site.history.providers:
        positions = {opset: column.first_to_load(domain, opset) for opset in opsets}
        found[column.title] = {
            opset: None if at is None else release_name(column, at) for opset, at in positions.items()
        }
    return found


def _html_pages(site: Site, templates: Templates, choices: Filters) -> Iterator[tuple[str, str]]:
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
    choices = filters(
        site.catalog, site.kernel_sets, site.history.providers, site.history.runtime_releases(Scope(providers=()))
    )
    paths = []
    for path, page in _html_pages(site, templates, choices):
        paths.append(path)
        yield path, page
    for name in ("opdocgen.css", "opdocgen.js"):
        yield name, templates.render(f"html/{name}.jinja", site=site, top="")
    for domain, operators in site.domains.items():
        groups = indexes.operator_groups(site, operators).items()
        neighbours = [(title, [(each.name, f"{site.stem(each)}.html") for each in group]) for title, group in groups]
        script = _script("opdocgenNeighbours", neighbours)
        if domain not in site.opsets:  # or the tables are for that one opset already
            script += _script("opdocgenLoads", _first_to_load(site, domain, choices.opsets(domain)))
        yield f"{site.folder(domain)}/opdocgen-neighbours.js", script
    yield "support.json", support_json(site.bare, site.history.providers)
    search = _script("opdocgenSearch", list(_operator_entries(site)))
    yield "opdocgen-search.js", search + _script("opdocgenPlaces", list(_place_entries(site)))
    providers = provider_names(site)
    yield "opdocgen-filters.js", _script("opdocgenFilters", choices.data | {"spellings": _TYPE_SPELLINGS | providers})
    yield "opdocgen-upgrade.js", _script("opdocgenUpgrade", upgrade_data(site) | {"providers": providers})
    yield "objects.inv", packed(inventory_text(site))
    if site.identity.base_url:
        yield "sitemap.xml", templates.render("html/sitemap.xml.jinja", site=site, paths=paths)
    for operator in site.catalog.operators if site.identity.keeps_onnx_addresses else ():
        for each in redirects(operator, f"{site.path(operator)}.html", str):
            yield (
                each.file,
                templates.render("html/redirect.html.jinja", redirect=each, base_url=site.identity.base_url),
            )
