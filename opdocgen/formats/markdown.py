"""Our own Markdown: the folder of pages, the changelog, the summary table and the support page."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from opdocgen.base.words import all_of
from opdocgen.compatibility.report import model_section
from opdocgen.pages import NOTICE
from opdocgen.pages.support_page import compared, support_page
from opdocgen.selection import no_kernels

if TYPE_CHECKING:
    from opdocgen.formats.templating import Templates
    from opdocgen.pages.site import Site


def prepare(templates: Templates) -> None:
    """Imports the page model, and compiles the templates of the folder of pages."""
    for module in ("opdocgen.pages.site",):
        import_module(module)
    sections = (f"sections/{name}" for name in ("attributes", "parameters", "constraints"))
    for name in ("index", "operator", "version", "domain", "types", *sections):
        templates.compile_ahead(f"markdown/{name}.md.jinja")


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
    pages = [support_page(kernel_set, site.catalog) for kernel_set in site.kernel_sets]
    providers = list(dict.fromkeys(page.provider for page in pages))
    if not providers:
        raise no_kernels()
    if len(providers) > 1:
        name = "markdown/support-comparison.md.jinja"
        return templates.render(
            name, site=site, pages=pages, providers=all_of(providers), domains=compared(pages, site.domains)
        )
    return templates.render("markdown/support.md.jinja", site=site, pages=pages)


def _has_title_and_notice(text: str, title: str) -> bool:
    top = text.split("\n", 5)[:5]
    return f"<!-- {NOTICE} -->" in top and any(line.startswith(title) for line in top)


def is_support(text: str) -> bool:
    return _has_title_and_notice(text, "# Operators supported by ")


def is_changelog(text: str) -> bool:
    return _has_title_and_notice(text, "# Operator changelog")


def is_summary(text: str) -> bool:
    """Tells a file that holds the table and nothing else. The table has no notice, since it is made to be injected."""
    head, *rows = text.strip().split("\n")
    return head == "| Operator | Version | Summary |" and all(row.startswith("|") for row in rows)
