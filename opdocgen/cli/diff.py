"""`opdocgen diff`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

from opdocgen.analysis.selection import Selection, is_opset, nothing_selected, operators_across
from opdocgen.base.errors import OpdocgenError
from opdocgen.catalog.merged import Catalog
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import progress, write, write_markdown
from opdocgen.project.targets import load_for, selection_of
from opdocgen.rendering.markups import MARKDOWN
from opdocgen.sources import Loader
from opdocgen.sources.snapshot import merge, to_snapshot

if TYPE_CHECKING:
    from opdocgen.analysis.changes.steps import Step


def _opset_steps(catalog: Catalog, selection: Selection, opsets: Sequence[int]) -> list["Step"]:
    from opdocgen.analysis.changes.steps import between_opsets

    operators = operators_across(catalog, selection, opsets)
    return [between_opsets(operators, old, new) for old, new in pairwise(opsets)]


def _release_steps(catalogs: Sequence[Catalog], selection: Selection, points: Sequence[str]) -> list["Step"]:
    from opdocgen.analysis.changes.steps import Step, between_releases

    selection = selection.checked(merge(map(to_snapshot, catalogs)))
    keys = {operator.key for catalog in catalogs for operator in catalog.operators if selection.accepts(operator)}
    if not keys:
        raise nothing_selected()
    selected = [replace(each, operators=tuple(op for op in each.operators if op.key in keys)) for each in catalogs]
    return [
        Step(*names, tuple(between_releases(*pair, selection.opsets)))
        for names, pair in zip(pairwise(points), pairwise(selected), strict=True)
    ]


@click.command(
    cls=shared.Command, fewest_arguments=2, short_help="Say what changed between opsets, releases or snapshots."
)
@click.argument("points", nargs=-1, metavar="POINT POINT...")
@shared.source_options
@shared.selection_options
@click.option(
    "--format", "output_format", type=shared.choice("markdown", "json"), default="markdown", show_default=True
)
@click.option("--fail-on", type=shared.choice("breaking", "review"), help="Exit 1 on a change this serious, or more.")
@shared.templates_option
def diff(points: tuple[str, ...], output_format: str, fail_on: str | None, **values: Any) -> int:
    """Say what changed from each POINT to the next.

    The points are all opset numbers, or all sources as for --source.
    """
    from opdocgen.rendering.formats.diff import to_json, to_markdown
    from opdocgen.rendering.templating import Templates

    numbers = [int(point) for point in points if is_opset(point)]
    if len(points) < 2 or 0 < len(numbers) < len(points):
        raise OpdocgenError("diff needs two or more opsets, as in `diff 17 21`, or two or more sources")
    given, config = shared.read_options(values)
    if given.opset if numbers else given.source:
        raise OpdocgenError(f"the points already say what {'--opset' if numbers else '--source'} would; drop it")
    options, loader = given.over(config.shared), Loader(config.folder)
    with progress():
        selection = selection_of(options)
        if numbers:
            steps = _opset_steps(load_for(options, selection, loader), selection, numbers)
        else:
            steps = _release_steps(loader.load_each(points, options.python), selection, points)
    nodes = selection.model.nodes if selection.model else {}
    if output_format == "json":
        write(to_json(steps, nodes))
    else:
        write_markdown(to_markdown(steps, nodes, Templates(MARKDOWN, options.templates)))
    threshold = fail_on or config.fail_on
    levels = {change.level for step in steps for entry in step.entries for change in entry.changes}
    return int(threshold is not None and bool(levels & {"breaking", threshold}))
