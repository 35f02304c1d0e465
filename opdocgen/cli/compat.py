"""`opdocgen compat`."""

import click

from opdocgen.analysis.compat.verdicts import check_models
from opdocgen.base.errors import OpdocgenError
from opdocgen.cli import completion
from opdocgen.cli import options as shared
from opdocgen.cli.terminal import progress, write
from opdocgen.rendering.reports.compat import to_json, to_text
from opdocgen.sources.specs import is_model_path


@click.command(cls=shared.Command, fewest_arguments=1, short_help="Say which onnxruntime releases can load a model.")
@click.argument("models", nargs=-1, metavar="MODEL...", type=click.Path(readable=False))
@shared.many(
    "--against",
    "SPEC",
    "Only these: onnxruntime==VERSION, the installed onnxruntime, or a snapshot.",
    completion.sources,
)
@click.option(
    "--provider",
    metavar="NAME",
    help="Also name the nodes that would fall back from it to the CPU.",
    shell_complete=completion.providers,
)
@shared.python_option
@shared.text_or_json_option
def compat(
    models: tuple[str, ...], against: tuple[str, ...], provider: str | None, python: str | None, output_format: str
) -> int:
    """Say which releases of onnxruntime can load each MODEL, and what stands in the way.

    Exit 1 if a release named with --against would refuse a model or, with none named, if every release would.
    """
    # pre-commit puts the files straight after the hook's last option.
    paths = [*filter(is_model_path, against), *models]
    specs = [each for each in against if not is_model_path(each)]
    if not paths:
        raise OpdocgenError("compat needs a model, as in `opdocgen compat model.onnx`")
    with progress():
        results = check_models(paths, specs, provider, python)
    if output_format == "json":
        write(to_json(results))
    else:
        write(to_text(results, is_history=not specs, has_provider=bool(provider)))
    if specs:
        return int(not all(verdict.loads for result in results for verdict in result.releases))
    return int(any(result.oldest is None for result in results))
