"""Our own Markdown: the folder of pages, the changelog, the summary table and the support page."""

from collections.abc import Iterator

from opdocgen.base import all_of
from opdocgen.compatibility.report import model_section
from opdocgen.formats.templating import Templates
from opdocgen.model.providers import short_provider
from opdocgen.notes.showing import Addresses
from opdocgen.pages import COMPARISON, SUPPORT
from opdocgen.pages.site import Site
from opdocgen.pages.support_page import compared, support_page
from opdocgen.selection import no_kernels
from opdocgen.text import markdown, paragraph

MARKUP = markdown
ADDRESSES = Addresses(suffix=".md", is_site=True)
_SECTIONS = ("sections/attributes", "sections/parameters", "sections/constraints")
TEMPLATES = [
    f"markdown/{name}.md.jinja" for name in ("index", "operator", "version", "domain", "types", "releases", *_SECTIONS)
]


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    yield "README.md", templates.render("markdown/index.md.jinja", site=site, model=model_section(site.model))
    for domain, operators in site.domains.items():
        for operator in operators:
            page = templates.render("markdown/operator.md.jinja", site=site, operator=operator)
            yield f"{site.path(operator)}.md", page
        index = templates.render("markdown/domain.md.jinja", site=site, domain=domain, operators=operators)
        yield f"{site.folder(domain)}/README.md", index
    yield "types.md", templates.render("markdown/types.md.jinja", site=site)
    if site.release_tables:
        yield "releases.md", templates.render("markdown/releases.md.jinja", site=site)


def changelog(site: Site, templates: Templates) -> str:
    return templates.render("markdown/changelog.md.jinja", site=site)


def summary(site: Site, templates: Templates) -> str:
    return templates.render("markdown/summary.md.jinja", site=site, operators=site.catalog.operators)


def support(site: Site, templates: Templates) -> str:
    providers = list(dict.fromkeys(short_provider(each.provider) for each in site.kernel_sets))
    if not providers:
        raise no_kernels()
    if providers[1:]:
        blocks = [*paragraph(COMPARISON), *compared(site.kernel_sets, site.catalog)]
    else:
        blocks = [
            *paragraph(SUPPORT),
            *(block for each in site.kernel_sets for block in support_page(each, site.catalog)),
        ]
    return templates.render("markdown/support.md.jinja", site=site, providers=all_of(providers), content=blocks)
