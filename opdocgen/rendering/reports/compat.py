"""The output of `opdocgen compat`."""

from collections.abc import Iterator
from itertools import groupby

import msgspec

from opdocgen.analysis.compat.checking import BatchResult
from opdocgen.base.words import counted
from opdocgen.changes.wording import node_names
from opdocgen.compatibility import Compatibility, Problem, Verdict
from opdocgen.model.providers import PROVIDERS, short_provider
from opdocgen.rendering.pages.verdicts import headline, span, standing
from opdocgen.text import one_line

_STANDINGS = {
    (True, True): "loads",
    (False, True): "refused",
    (True, False): "predicted to load",
    (False, False): "predicted to be refused",
    (None, False): "cannot tell",
}


def to_json(report: BatchResult) -> str:
    errors = [{"path": path, "message": str(error)} for path, error in report.errors.items()]
    return msgspec.json.format(msgspec.json.encode({"models": report.results, "errors": errors})).decode() + "\n"


def _said(verdict: Verdict) -> tuple[Problem, ...]:
    """Gives what a session said of the release, or of another one in its place."""
    return tuple(each for each in (*verdict.problems, *verdict.unchecked) if each.kind == "session")


def _details(verdict: Verdict) -> list[str]:
    """Gives the lines on what the history knows. Releases share them only if they hold for each, word for word."""
    labelled = {
        "": verdict.problems,
        "Predicted, but no obstacle to a session: ": verdict.overruled,
        "On the CPU: ": verdict.fallbacks,
        "Partial: ": verdict.partial,
        "Cannot tell: ": verdict.unchecked,
    }
    lines = []
    for label, problems in labelled.items():
        for problem in (each for each in problems if each.kind != "session"):
            lines.append(f"    {label}{problem.message}")
            if problem.nodes:
                lines.append(f"      {node_names(problem.nodes)}")
            if problem.remedy and not label:
                lines.append(f"      Remedy: {problem.remedy}")
    return lines


def _placement(result: Compatibility, provider: str, basis: str) -> str:
    """Counts the nodes in a release that was asked, or else in the newest that loads the model, or in the newest."""
    verdict = max(reversed(result.releases), key=lambda each: (bool(each.loads), each.confirmed))
    staying, falling_back = verdict.staying or 0, verdict.falling_back or 0
    return (
        f"{counted(staying, 'node')} {'stays' if staying == 1 else 'stay'} on {short_provider(provider)} and "
        f"{falling_back} {'falls' if falling_back == 1 else 'fall'} back to the CPU, in onnxruntime {verdict.release} "
        f"({basis})"
    )


def _lines(result: Compatibility, report: BatchResult, is_history: bool) -> Iterator[str]:
    if report.provider:
        yield f"{result.path}: {_placement(result, report.provider, report.count_bases[result.path])}"
    yield f"{result.path}: {headline(result, is_history)}"
    for details, alike in groupby(result.releases, _details):
        by_standing: dict[tuple[str, tuple[Problem, ...]], list[Verdict]] = {}
        for verdict in alike:
            by_standing.setdefault((_STANDINGS[standing(verdict)], _said(verdict)), []).append(verdict)
        for (words, said), verdicts in by_standing.items():
            yield f"  {span(verdicts, result, is_history)}: {words}"
            yield from (f"    {each.message}" for each in said)
        yield from details


def to_text(report: BatchResult, *, is_history: bool) -> str:
    """Writes the verdicts. With `is_history` no release between them is missing, so they can be given as ranges."""
    lines = [line for result in report.results for line in (*_lines(result, report, is_history), "")]
    if report.provider in PROVIDERS and PROVIDERS[report.provider].caveat:
        lines += PROVIDERS[report.provider].caveat, ""
    return "".join(f"{one_line(line)}\n" for line in lines[:-1])
