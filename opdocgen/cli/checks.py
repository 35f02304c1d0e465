"""`opdocgen diff`, `compat` and `lint`, whose exit status can fail a build."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from opdocgen import lint as rules
from opdocgen.base import OpdocgenError
from opdocgen.changes import Level, Step
from opdocgen.cli import options as shared
from opdocgen.cli.options import providers, sources
from opdocgen.cli.terminal import progress, write, write_markdown
from opdocgen.compatibility.checking import Question, check_models
from opdocgen.compatibility.report import compat_json, compat_text
from opdocgen.compatibility.targets import own_releases
from opdocgen.config import find_config, load_for, selection_of, split_names
from opdocgen.diffs import diff_blocks, diff_json, opset_steps, release_steps
from opdocgen.diffs.gate import load_points
from opdocgen.formats import overrides_in
from opdocgen.formats.templating import Templates
from opdocgen.model import PACKAGES, short_name
from opdocgen.selection import is_opset
from opdocgen.sources import Loader
from opdocgen.sources.models import model_paths
from opdocgen.sources.specs import is_model_path
from opdocgen.text import markdown, one_line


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


@click.command(cls=shared.Command, fewest_arguments=1, short_help="Say which onnxruntime releases can load a model.")
@click.argument("models", nargs=-1, metavar="MODEL...", type=click.Path(readable=False))
@shared.many(
    "--against",
    "SPEC",
    "Only these: onnxruntime==VERSION, a range, the installed onnxruntime, or a snapshot.",
    sources,
)
@shared.many("--source", "SPEC", "Your own operators, custom-op libraries and typed kernels.", sources)
@shared.one(
    "--provider",
    metavar="NAME",
    help="Also name the nodes that would fall back from it to the CPU.",
    shell_complete=providers,
)
@click.option(
    "--fail-on",
    type=shared.choice("refusal", "fallback"),
    default="refusal",
    help="With fallback, also exit 1 if a node would leave --provider for the CPU.",
)
@click.option(
    "--confirm/--no-confirm",
    default=True,
    help="Let real sessions decide, or only predict and install nothing. [default: confirm]",
)
@shared.python_option
@shared.config_option
@shared.text_or_json_option
def compat(
    models: tuple[str, ...],
    against: tuple[str, ...],
    source: tuple[str, ...],
    provider: str | None,
    fail_on: str,
    confirm: bool,
    python: str | None,
    config: str | None,
    output_format: str,
) -> int:
    """Say which releases of onnxruntime can load each MODEL, what stands in the way, and what to change.

    A folder stands for all the models in it.
    The installed release is asked in a real session, and so is each that --against names, which is installed for it.
    Exit 1 unless every release named with --against loads each model or, with none named, some release does.
    """
    # pre-commit puts the files straight after the hook's last option.
    paths = [*filter(is_model_path, (*against, *source)), *models]
    specs, sources = ([each for each in given if not is_model_path(each)] for given in (against, source))
    if not paths:
        raise OpdocgenError("compat needs a model, as in `opdocgen compat model.onnx`")
    if fail_on == "fallback" and not provider:
        raise OpdocgenError("--fail-on fallback needs the provider that nodes must stay on; add --provider")
    project = find_config(config)
    python, loader = python or project.shared.python, Loader(project.folder)
    with progress():
        for each in sources:
            if each.strip().lower() not in PACKAGES and not own_releases([each], python, loader):
                raise OpdocgenError(f"{each} has no operators or kernels of your own; name a release with --against")
        question = Question(specs, provider, python, sources or project.shared.source or (), confirm, loader)
        report = check_models(model_paths(paths), question)
    if output_format == "json":
        write(compat_json(report))
    elif report.results:
        write(compat_text(report, is_history=not specs))
    if report.errors:
        raise OpdocgenError(*map(str, report.errors.values()))
    for result in report.results:
        passes = [each.loads and not (fail_on == "fallback" and each.fallbacks) for each in result.releases]
        if not (all(passes) if specs else any(passes)):
            return 1
    return 0


def _rule_names(given: tuple[str, ...]) -> tuple[str, ...]:
    return split_names(name.lower() for name in given)


def _line(finding: rules.Finding) -> str:
    place = f"{short_name(finding.domain, finding.operator)}-{finding.version}"
    return one_line(f"{place}: {finding.rule}: {finding.message}") + "\n"


@click.command(cls=shared.Command, short_help="Report faults in the schemas themselves.")
@shared.source_options
@shared.selection_options
@shared.notes_option
@shared.many("--ignore", "RULE", "Skip these rules.", shared.rules)
@shared.many("--only", "RULE", "Apply only these rules.", shared.rules)
@shared.text_or_json_option
def lint(ignore: tuple[str, ...], only: tuple[str, ...], output_format: str, **values: Any) -> int:
    """Report faults in every version of the selected operators, and exit 1 if there is one."""
    with progress():
        loaded = shared.load(values)
        catalog = loaded.selected()
        ignored = _rule_names(ignore + loaded.config.ignore)
        findings = rules.lint(catalog, loaded.notes, loaded.inputs.states, ignored, _rule_names(only))
    if output_format == "json":
        write(json.dumps({"findings": list(map(asdict, findings))}, indent=2, ensure_ascii=False) + "\n")
    else:
        write("".join(map(_line, findings)))
    return int(bool(findings))
