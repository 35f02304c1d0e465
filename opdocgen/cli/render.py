"""`opdocgen render`."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from opdocgen.base.documents import located
from opdocgen.base.errors import OpdocgenError, log
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import progress, write
from opdocgen.output.commit import commit, locked
from opdocgen.output.plan import Plan, describe
from opdocgen.project.config import Config, Options
from opdocgen.project.targets import Target, make_target, refuse_overlap, render_target
from opdocgen.rendering.formats import FORMATS
from opdocgen.sources import Loader

# Any other option chooses a source, a selection, a format or an output, and so a target of its own.
_ADJUSTMENTS = {"python", "templates", "history", "inject", "force"}


def _render_all(given: Options, config: Config) -> list[tuple[Target, dict[str, str]]]:
    loader = Loader(config.folder)
    if not (config.targets and given.given().keys() <= _ADJUSTMENTS):
        target = make_target(given.over(config.shared), Path())
        return [(target, render_target(target, loader))]
    rendered = []
    for number, options in enumerate(config.targets, start=1):
        with located(f"{config.path}, target {number}"):
            target = make_target(given.over(options), config.folder)
            rendered.append((target, render_target(target, loader)))
    return rendered


def _count(number: int) -> str:
    return "1 file" if number == 1 else f"{number} files"


def _outcome(output: Path | None, plan: Plan) -> str:
    edits = plan.reported_edits
    removed = sum(edit.new is None for edit in edits)
    done = []
    if len(edits) > removed:
        done.append(f"wrote {_count(len(edits) - removed)}")
    if removed:
        done.append(f"removed {_count(removed)}")
    return f"{output}: {', '.join(done) or 'up to date'}\n"


def _check(plans: Sequence[Plan]) -> int:
    stale = [edit for plan in plans for edit in plan.reported_edits]
    if stale:
        verdict = f"{_count(len(stale))} out of date; run the same command without --check"
        write("".join(f"{line}\n" for line in (*describe(stale), verdict)))
    return int(bool(stale))


@click.command(cls=shared.Command, short_help="Write documentation.")
@shared.source_options
@shared.selection_options
@click.option("--format", metavar="NAME", help=f"One of {', '.join(FORMATS)}. [default: markdown]")
@click.option(
    "-o",
    "--output",
    "--output_path",
    "output",
    metavar="PATH",
    help="Where to write. [default: docs/operators for a folder, standard output for one file]",
)
@shared.templates_option
@shared.many("--history", "SPEC", "Earlier releases, oldest first, whose changes the pages show.")
@shared.many("--providers", "NAME", "Show the kernels of these providers only.")
@click.option("--inject", is_flag=True, help="Replace only the text between the markers of an existing file.")
@click.option("--force", is_flag=True, help="Overwrite files that opdocgen did not write.")
@click.option("--check", is_flag=True, help="Write nothing. Print a short diff and exit 1 if the output is stale.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if anything was written or removed.")
def render(check: bool, exit_code: bool, **values: Any) -> int:
    """Write documentation in one format, or every target of the config file."""
    given, config = shared.read_options(values)
    check, exit_code = check or config.check, exit_code or config.exit_code
    with progress():
        rendered = _render_all(given, config)
        refuse_overlap(rendered)
        to_disk = [(target, texts) for target, texts in rendered if target.output]
        if (check or exit_code) and len(to_disk) < len(rendered):
            raise OpdocgenError("--check and --exit-code need a file to compare with; give --output")
        log.info("Comparing" if check else "Writing")
        with nullcontext() if check else locked(target.output for target, _ in to_disk if target.output):
            plans = [target.plan(texts) for target, texts in to_disk]
            if not check:
                commit(plans)
    if check:
        return _check(plans)
    outcomes = "".join(_outcome(target.output, plan) for (target, _), plan in zip(to_disk, plans, strict=True))
    if documents := [texts[target.format.file] for target, texts in rendered if not target.output]:
        sys.stderr.write(outcomes)
    write("".join(documents) or outcomes)
    return int(exit_code and any(plan.edits for plan in plans))
