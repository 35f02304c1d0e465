"""`opdocgen diff`, whose exit status can fail a build."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from opdocgen.base import OpdocgenError
from opdocgen.changes import Level, Step
from opdocgen.cli import options as shared
from opdocgen.cli.options import sources
from opdocgen.cli.terminal import progress, write, write_markdown
from opdocgen.config import load_for, selection_of
from opdocgen.diffs import diff_blocks, diff_json, opset_steps, release_steps
from opdocgen.diffs.gate import load_points
from opdocgen.formats import overrides_in
from opdocgen.formats.templating import Templates
from opdocgen.model import PACKAGES
from opdocgen.selection import is_opset
from opdocgen.sources import Loader
from opdocgen.text import markdown


class _DiffCommand(shared.Command):
    """Needs only one point where it has a model."""

    def lacks_argument(self, arguments: list[str], candidate: str, args: list[str]) -> bool:
        """With a model one opset is enough, so a name before it stays with its option."""
        has_model = any(arg.partition("=")[0] == "--model" for arg in args)
        if has_model and any(map(is_opset, arguments)) and not is_opset(candidate):
            return False
        return super().lacks_argument(arguments, candidate, args)


def _reaches(steps: Sequence[Step], threshold: str, *, has_model: bool) -> bool:
    """Tells whether a change is this serious or more. With a model, only those that touch a node count."""
    for step in steps:
        for change in step.changes:
            if change.level in (Level.BREAKING, threshold) and (change.nodes or not has_model):
                return True
    return False


@click.command(
    cls=_DiffCommand, fewest_arguments=2, short_help="Say what changed between opsets, releases or snapshots."
)
@click.argument("points", nargs=-1, metavar="POINT POINT...", shell_complete=sources)
@shared.source_options
@shared.selection_options
@click.option(
    "--format", "output_format", type=shared.choice("markdown", "json"), default="markdown", show_default=True
)
@click.option("--fail-on", type=shared.choice("breaking", "review"), help="Exit 1 on a change this serious, or more.")
@click.option(
    "--all", "show_all", is_flag=True, help="Also the changes that touch no node, and on a terminal the texts."
)
@shared.templates_option
def diff(points: tuple[str, ...], output_format: str, fail_on: str | None, show_all: bool, **values: Any) -> int:
    """Say what changed from each POINT to the next.

    The points are all opset numbers, or else releases of onnxruntime, such as 1.20.1, and sources as for --source.
    With --model, one opset is enough.
    """
    numbers = [int(point) for point in points if is_opset(point)]
    fewest = 1 if numbers and values["model"] else 2
    if len(points) < fewest or 0 < len(numbers) < len(points):
        raise OpdocgenError("diff needs two or more opsets, as in `diff 17 21`, or two or more releases or sources")
    given, config = shared.read_options(values)
    if numbers and given.opset:
        raise OpdocgenError("the points already say what --opset would; drop it")
    options, loader = given.over(config.shared), Loader(config.folder)
    with progress():
        selection, overrides = selection_of(options), overrides_in(options.templates)
        if numbers:
            steps = opset_steps(load_for(options, selection, loader), selection, numbers)
        else:
            loaded = load_points(points, options.python, loader)
            own = [each for _, catalog in loaded for each in catalog.releases if each.package not in PACKAGES]
            if given.source and not any(each.builds for each in own):  # it only defines what typed kernels are for
                raise OpdocgenError("the points already say what --source would; drop it")
            sources = [*options.all_sources, *PACKAGES]
            steps = release_steps(loaded, selection, lambda: loader.load(sources, options.python))
    nodes = selection.model.nodes if selection.model else {}
    if output_format == "json":
        write(diff_json(steps, nodes))
    else:
        blocks = diff_blocks(steps, nodes, show_all=show_all, is_terminal=sys.stdout.isatty())
        write_markdown(Templates(markdown, overrides).render("markdown/diff.md.jinja", changes=blocks))
    threshold = fail_on or config.fail_on
    return int(threshold is not None and _reaches(steps, threshold, has_model=selection.model is not None))
