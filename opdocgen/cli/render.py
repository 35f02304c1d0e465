"""`opdocgen render`."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from opdocgen.base import OpdocgenError, counted, log
from opdocgen.base.documents import located
from opdocgen.cli import options as shared
from opdocgen.cli.options import among, files
from opdocgen.cli.terminal import progress, write
from opdocgen.config import ADJUSTMENTS, Config, Options, split_names
from opdocgen.formats import FORMATS
from opdocgen.model.catalog import with_dots
from opdocgen.model.release import is_named
from opdocgen.output import Plan, commit, describe, locked
from opdocgen.sources import Loader
from opdocgen.targets import Rendering, make_target, planning, render_target
from opdocgen.text import visible


def _over_the_top(given: Options, config: Config, loader: Loader) -> Options:
    options = given.over(config.beneath(given))
    if given.source and options.exclude and not given.exclude:
        # What the file excludes was named for its own sources, and others need not have it.
        keys = [operator.key for operator in loader.load(options.all_sources, options.python).operators]
        names = split_names(options.exclude)
        found = tuple(name for name in names if any(is_named(key, (name, with_dots(name))) for key in keys))
        return replace(options, exclude=found or None)
    return options


def _render_all(given: Options, config: Config, loader: Loader) -> list[list[Rendering]]:
    if not (config.targets and given.given().keys() <= ADJUSTMENTS):
        return [render_target(make_target(_over_the_top(given, config, loader), Path()), loader)]
    renderings = []
    for number, options in enumerate(config.targets, start=1):
        with located(f"{config.path}, target {number}"):
            renderings.append(render_target(make_target(given.over(options), config.folder), loader))
    return renderings


def _outcome(output: Path, plan: Plan) -> str:
    edits = plan.reported_edits
    removed = sum(edit.new is None for edit in edits)
    done = []
    if len(edits) > removed:
        done.append(f"wrote {counted(len(edits) - removed, 'file')}")
    if removed:
        done.append(f"removed {counted(removed, 'file')}")
    return f"{output}: {', '.join(done) or 'up to date'}\n"


def _check(plans: Sequence[Plan]) -> int:
    stale = [edit for plan in plans for edit in plan.reported_edits]
    if stale:
        verdict = f"{counted(len(stale), 'file')} out of date; run the same command without --check"
        write("".join(f"{visible(line)}\n" for line in (*describe(stale), verdict)))
    return int(bool(stale))


@click.command(cls=shared.Command, short_help="Write documentation.")
@shared.source_options
@shared.selection_options
@click.option(
    "--format",
    metavar="NAME",
    help=f"One of {', '.join(FORMATS)}. [default: markdown]",
    shell_complete=among(FORMATS),
)
@click.option(
    "-o",
    "--output",
    "--output_path",
    "output",
    metavar="PATH",
    shell_complete=files,
    help="Where to write. [default: docs/operators for a folder, standard output for one file]",
)
@shared.templates_option
@shared.notes_option
@shared.history_option
@shared.providers_option
@click.option("--title", metavar="TEXT", help="The title of a markdown, html or sphinx site. [default: ONNX operators]")
@click.option("--logo", metavar="FILE", help="An image for the top of each html page.", shell_complete=files)
@click.option("--base-url", metavar="URL", help="Where the html site is published, for canonical links and a sitemap.")
@click.option(
    "--redirects",
    metavar="onnx",
    help="Keep the addresses of onnx's own operator pages alive, in an html or sphinx site.",
    shell_complete=among(["onnx"]),
)
@shared.many("--plugin-ep", "NAME:PATH", "Also read the provider NAME from this plugin library.")
@click.option(
    "--metadata_path",
    metavar="FILE",
    shell_complete=files,
    help="With onnxruntime-kernels, also write versions, counts and digests as JSON.",
)
@click.option("--inject", is_flag=True, help="Replace only the text between the markers of an existing file.")
@click.option("--force", is_flag=True, help="Overwrite files that opdocgen did not write.")
@click.option("--check", is_flag=True, help="Write nothing. Print a short diff and exit 1 if the output is stale.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if anything was written or removed.")
def render(check: bool, exit_code: bool, **values: Any) -> int:
    """Write documentation in one format, or every target of the config file."""
    given, config = shared.read_options(values)
    check, exit_code = check or config.check, exit_code or config.exit_code
    loader = Loader(config.folder)
    with progress():
        by_target = _render_all(given, config, loader)
        planning.refuse_overlap(by_target)
        renderings = list(chain.from_iterable(by_target))
        to_disk = [each for each in renderings if each.target.output]
        outputs = [each.target.output for each in renderings if each.target.output]
        documents = [each.text for each in renderings if not each.target.output]
        if (check or exit_code) and documents:
            raise OpdocgenError("--check and --exit-code need a file to compare with; give --output")
        log.info("Comparing" if check else "Writing")
        with nullcontext() if check else locked(outputs):
            inputs = planning.inputs_of(renderings, config.path)
            plans = [planning.plan(each, inputs, loader, check=check) for each in to_disk]
            if not check:
                commit(plans)
        leftovers = [path for plan in plans for path in plan.leftovers]
        for path in leftovers:
            log.warning("%s is no longer generated, but was edited or may be, so it stays; remove or move it", path)
    if check:
        return _check(plans) or int(bool(leftovers))
    outcomes = "".join(map(_outcome, outputs, plans))
    if documents:
        sys.stderr.write(outcomes)
    write("".join(documents) or outcomes)
    return int(exit_code and any(plan.edits or plan.leftovers for plan in plans))
