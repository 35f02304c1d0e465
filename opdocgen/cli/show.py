"""`opdocgen show`."""

from dataclasses import replace
from typing import Any

import click

from opdocgen.analysis.selection import find, version_at
from opdocgen.catalog.schema import DEFAULT_DOMAIN
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import progress, write_markdown
from opdocgen.rendering.markups import MARKDOWN


@click.command(cls=shared.Command, fewest_arguments=1, short_help="Print one operator.")
@click.argument("name")
@shared.source_options
@shared.domains_option
@shared.version_options
@shared.templates_option
def show(name: str, **values: Any) -> int:
    """Print one operator: formatted on a terminal, and as Markdown in a pipe.

    NAME may be qualified, and in any letter case. A bare --opset number is one of the operator's own domain.
    """
    from opdocgen.rendering.pages.site import Site
    from opdocgen.rendering.templating import Templates

    with progress():
        catalog, selection, options, _ = shared.load(values)
        checked = selection.checked(catalog)
    in_domains = tuple(op for op in catalog.operators if not checked.domains or op.domain in checked.domains)
    operator, *namesakes = find(replace(catalog, operators=in_domains), name)
    schema = version_at(operator, checked.opsets.get(operator.domain, selection.opsets.get(DEFAULT_DOMAIN)))
    variables = {"site": Site(catalog), "operator": operator, "schema": schema, "namesakes": namesakes}
    write_markdown(Templates(MARKDOWN, options.templates).render("markdown/show.md.jinja", **variables))
    return 0
