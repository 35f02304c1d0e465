"""`compat --confirm`: a real session has the last word."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opdocgen.analysis.compat.against import Named
from opdocgen.analysis.compat.results import Problem, Verdict
from opdocgen.base.errors import OpdocgenError, log
from opdocgen.sources.models.sessions import real_refusal, runtime_folder
from opdocgen.sources.specs import Kind, parse_spec

Verdicts = dict[Path, list[Verdict] | OpdocgenError]
"""Those of each model, in the order of the releases, or why it has none."""


def check_confirmable(releases: Sequence[Named], provider: str | None) -> None:
    if not releases:
        raise OpdocgenError("--confirm needs the releases to load the model in; name them with --against")
    if provider:
        raise OpdocgenError("--confirm loads a model on the CPU alone; leave out --provider, or --confirm")
    for each in releases:
        if each.spec.kind not in (Kind.RELEASE, Kind.INSTALLED):
            raise OpdocgenError(
                f"--confirm cannot run {each.spec.name}; name a release, as in onnxruntime==1.20.1, or onnxruntime"
            )


def _confirmed(predicted: Verdict, refusal: str) -> Verdict:
    if not refusal:
        return replace(predicted, loads=True, problems=(), unchecked=(), confirmed=True, overruled=predicted.problems)
    said = Problem("session", None, None, None, (), f"onnxruntime says: {refusal}")
    return replace(predicted, loads=False, problems=(*predicted.problems, said), confirmed=True)


def confirm(verdicts: Verdicts, releases: Sequence[Named], sources: Sequence[str], python: str | None) -> None:
    """Replaces each prediction with what happens. Each release is installed once, for all the models."""
    libraries = [Path(spec.name).absolute() for spec in map(parse_spec, sources) if spec.kind is Kind.LIBRARY]
    for position, release in enumerate(releases):
        with runtime_folder(release.spec, python) as runtime:
            for path, own in verdicts.items():
                if isinstance(own, OpdocgenError):
                    continue
                log.info("Loading %s in %s", path, release.point.name)
                try:
                    own[position] = _confirmed(own[position], real_refusal(path, runtime, python, libraries))
                except OpdocgenError as error:
                    verdicts[path] = error
