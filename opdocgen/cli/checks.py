"""`opdocgen compat` and `lint`, whose exit status can fail a build."""

import json
from dataclasses import asdict
from typing import Any

import click

from opdocgen import lint as rules
from opdocgen.base import OpdocgenError
from opdocgen.cli import options as shared
from opdocgen.cli.options import providers, sources
from opdocgen.cli.terminal import progress, write
from opdocgen.compatibility.checking import Question, check_models
from opdocgen.compatibility.report import compat_json, compat_text
from opdocgen.compatibility.targets import own_releases
from opdocgen.config import find_config, split_names
from opdocgen.model import PACKAGES, short_name
from opdocgen.sources import Loader
from opdocgen.sources.models import model_paths
from opdocgen.sources.specs import is_model_path
from opdocgen.text import one_line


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
