"""`opdocgen show`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from opdocgen.base import OpdocgenError
from opdocgen.base.documents import located
from opdocgen.cli import completion
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import progress, write_markdown
from opdocgen.formats.markups import MARKDOWN
from opdocgen.formats.overrides import overrides_in
from opdocgen.formats.templating import Templates
from opdocgen.model.catalog import find, version_at
from opdocgen.model.merging import narrowed
from opdocgen.model.schema import DEFAULT_DOMAIN
from opdocgen.model.scope import Scope
from opdocgen.notes.applying import Notes
from opdocgen.notes.showing import Addresses
from opdocgen.pages.site import Site
from opdocgen.project.loading import with_chosen_providers
from opdocgen.selection import check_opset


@click.command(cls=shared.Command, fewest_arguments=1, short_help="Print one operator.")
@click.argument("name", shell_complete=completion.operators)
@shared.source_options
@shared.domains_option
@shared.version_options
@shared.history_option
@shared.no_history_option
@shared.providers_option
@shared.templates_option
@shared.notes_option
@click.option("--all", "show_all", is_flag=True, help="Also the examples and the history.")
def show(name: str, show_all: bool, **values: Any) -> int:
    """Print one operator: formatted on a terminal, and as Markdown in a pipe.

    NAME may be qualified, in any letter case, and end in a version, as in Conv-11.
    A bare --opset number is one of the operator's own domain.
    """
    with progress():
        loaded = shared.load(values)
        catalog, selection = loaded.catalog, loaded.selection
        # Which domain a bare opset is of is known only once the operator is.
        opsets = dict(selection.opsets)
        bare_opset = opsets.pop(DEFAULT_DOMAIN, None)
        checked, overrides = replace(selection, opsets=opsets).checked(catalog), overrides_in(loaded.options.templates)
    in_domains = tuple(op for op in catalog.operators if not checked.domains or op.domain in checked.domains)
    # A config file's sources replace the packages, which is easy to forget.
    has_configured_sources = loaded.config.shared.source and not values["source"]
    with located(f"in the sources of {loaded.config.path}") if has_configured_sources else nullcontext():
        found, named_opset = find(replace(catalog, operators=in_domains), name)
    used = checked.model.nodes if checked.model else {}
    operator, *namesakes = sorted(found, key=lambda each: each.key not in used)
    opset = checked.opsets.get(operator.domain)
    if bare_opset is not None and (opset is None or operator.domain == DEFAULT_DOMAIN):
        opset = bare_opset
        # People give their model's main opset for a contrib operator too, so any of those passes.
        if not 1 <= opset <= catalog.opsets.get(DEFAULT_DOMAIN, 0):
            check_opset(catalog, operator.domain, opset)
    asked = opset if opset and opset <= catalog.opsets[operator.domain] else None
    if named_opset is not None:
        check_opset(catalog, operator.domain, named_opset)
        if opset is not None and operator.at(opset) is not operator.at(named_opset):
            raise OpdocgenError(f"{name} is not the version in effect at opset {opset}; drop one of the two")
        opset = named_opset
    # A user's templates may look at other operators. Ours do not, and the history of one is quicker to load.
    if overrides is None:
        catalog = narrowed(catalog, [operator], Scope(names=(operator.qualified_name,)))
    catalog = with_chosen_providers(catalog, loaded.options)
    addresses = Addresses(lambda image: Path(image.path).as_posix())
    asked_opsets = {operator.domain: asked} if asked else None
    site = Site(catalog, loaded.history, Notes(loaded.notes), addresses, asked_opsets, is_plain=True)
    operator = site.by_name[operator.qualified_name]
    variables = {"site": site, "operator": operator, "schema": version_at(operator, opset), "namesakes": namesakes}
    write_markdown(Templates(MARKDOWN, overrides).render("markdown/show.md.jinja", **variables, show_all=show_all))
    return 0
