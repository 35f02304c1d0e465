"""Our own Markdown: the folder of pages, the changelog and the summary table."""

from collections.abc import Iterator

from opdocgen.templating import Templates
from opdocgen.views.site import Site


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
