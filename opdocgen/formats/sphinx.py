"""A folder of reST pages that call the directives, with the snapshots that those read."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from opdocgen.compatibility.report import model_section
from opdocgen.formats.redirects import Redirect, old_labels, redirects
from opdocgen.formats.templating import Templates
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import merge, narrowed_release, only_providers
from opdocgen.model.release import Scope
from opdocgen.notes.showing import Addresses
from opdocgen.pages.site import Site
from opdocgen.sources.snapshots import to_json
from opdocgen.text import rst

MARKUP = rst
ADDRESSES = Addresses(is_site=True, has_roles=True)


SNAPSHOT = "opdocgen-catalog.json"
"""The directives in the generated pages read this file, and not the project's sources."""
NOTES = "opdocgen-notes.json"
EARLIER = "opdocgen-history-{:03}.json"
REDIRECTS = "opdocgen-redirects.json"
_TOP_PAGES = ("index", "changelog", "types")


def page_names(site: Site) -> set[str]:
    indexes = (f"{site.folder(domain)}/index" for domain in site.domains)
    return {*_TOP_PAGES, *indexes, *map(site.path, site.catalog.operators)}


def _redirects(site: Site) -> Iterator[Redirect]:
    for operator in site.catalog.operators:
        anchor = f"{operator.qualified_name}-{operator.latest.version}"
        yield from redirects(operator, f"{site.path(operator)}.html", f"{anchor}-{{}}".format)


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    if site.identity.keeps_onnx_addresses:
        yield REDIRECTS, "[\n" + ",\n".join(msgspec.json.encode(each).decode() for each in _redirects(site)) + "\n]\n"
    for name in (*_TOP_PAGES, *(["releases"] if site.release_tables else [])):
        yield (
            f"{name}.rst",
            templates.render(f"sphinx/pages/{name}.rst.jinja", site=site, model=model_section(site.model)),
        )
    for domain, operators in site.domains.items():
        index = templates.render("sphinx/pages/domain.rst.jinja", site=site, domain=domain, operators=operators)
        yield f"{site.folder(domain)}/index.rst", index
        for operator in operators:
            labels = old_labels(operator) if site.identity.keeps_onnx_addresses else {}
            page = templates.render("sphinx/pages/operator.rst.jinja", site=site, operator=operator, labels=labels)
            yield f"{site.path(operator)}.rst", page
    yield SNAPSHOT, to_json(site.bare)
    if notes := [note for key, note in site.notes.written.items() if key in site.documented_keys]:
        # Where the files lay on this machine is of no use to the pages.
        portable = [replace(note, place="", images=tuple(replace(i, path="") for i in note.images)) for note in notes]
        yield NOTES, msgspec.json.format(msgspec.json.encode(portable), indent=1).decode() + "\n"
    if site.earlier is not None and not site.earlier:
        yield EARLIER.format(0), to_json(Catalog())  # with no such file, the pages show the built-in history
    for position, catalog in enumerate(site.earlier or ()):
        # An operator that is gone is kept as well, for the changelog to say so.
        releases = [narrowed_release(release, site.documented_keys, Scope()) for release in catalog.releases]
        kept, providers = merge(releases), site.bare.releases[0].scope.providers
        yield EARLIER.format(position), to_json(kept if providers is None else only_providers(kept, providers))
