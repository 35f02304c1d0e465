"""Our own Markdown: the folder of pages, the changelog and the summary table."""

from collections.abc import Iterator
from importlib import import_module

from opdocgen.rendering.pages.site import Site
from opdocgen.rendering.templating import Templates


def prepare(templates: Templates) -> None:
    """Does the part of `render` that needs no schemas, for a caller that is waiting for them anyway."""
    import_module("numpy")  # for the promotion table
    sections = ("attributes", "parameters", "constraints", "kernels", "bodies", "examples", "history", "matrix")
    pages = ("macros", "index", "operator", "version", "domain", "types", *(f"sections/{name}" for name in sections))
    for name in ("common/facts.jinja", "common/kernels.jinja", *(f"markdown/{page}.md.jinja" for page in pages)):
        templates.compile_ahead(name)


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    yield "README.md", templates.render("markdown/index.md.jinja", site=site)
    for domain, operators in site.domains.items():
        for operator in operators:
            page = templates.render("markdown/operator.md.jinja", site=site, operator=operator)
            yield f"{site.path(operator)}.md", page
        index = templates.render("markdown/domain.md.jinja", site=site, domain=domain, operators=operators)
        yield f"{site.folder(domain)}/README.md", index
    yield "types.md", templates.render("markdown/types.md.jinja", site=site)


def changelog(site: Site, templates: Templates) -> str:
    return templates.render("markdown/changelog.md.jinja", site=site)


def summary(site: Site, templates: Templates) -> str:
    return templates.render("markdown/summary.md.jinja", site=site, operators=site.catalog.operators)
