"""The output of `opdocgen compat`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from opdocgen.analysis.compat.checking import Report
from opdocgen.analysis.compat.results import Compatibility, Problem, Verdict
from opdocgen.base.words import counted
from opdocgen.catalog.providers import PROVIDERS, short_provider
from opdocgen.rendering.pages.phrases import node_names
from opdocgen.rendering.pages.verdicts import headline, span
from opdocgen.rendering.prose.tree import one_line

_UNSEEN = (
    "This is a prediction for Linux on x86-64. It does not see what graph optimization would remove or fuse, nor every "
    "check that a kernel makes. --confirm loads the model in the releases that --against names."
)
_CONFIRMED = "Each model was loaded on this machine's CPU with default options, and was not run."
_UNSEEN_FALLBACKS = "A provider may also leave nodes to the CPU for their attributes, or because they compute shapes."


def to_json(report: Report) -> str:
    errors = [{"path": path, "message": str(error)} for path, error in report.errors.items()]
    return msgspec.json.format(msgspec.json.encode({"models": report.results, "errors": errors})).decode() + "\n"


def _outcome(verdict: Verdict) -> object:
    """Gives a value that is the same for verdicts which share a line. A message names its release, so none counts."""
    lists = verdict.problems, verdict.fallbacks, verdict.unchecked, verdict.partial, verdict.overruled
    said = [each.message for each in verdict.problems if each.kind == "session"]
    return said, [[(e.kind, e.domain, e.operator, e.subject, e.nodes) for e in listed] for listed in lists]


def _items(label: str, problems: Sequence[Problem], remedy_label: str = "") -> Iterator[str]:
    for problem in problems:
        yield f"    {label}{problem.message}"
        if problem.nodes:
            yield f"      {node_names(problem.nodes)}"
        if problem.remedy and remedy_label:
            yield f"      {remedy_label}: {problem.remedy}"


def _placement(result: Compatibility, provider: str) -> str:
    """Counts the nodes in the newest release that loads the model, or else in the newest."""
    verdict = next((each for each in reversed(result.releases) if each.loads), result.releases[-1])
    staying, falling_back = verdict.staying or 0, verdict.falling_back or 0
    return (
        f"{counted(staying, 'node')} {'stays' if staying == 1 else 'stay'} on {short_provider(provider)} and "
        f"{falling_back} {'falls' if falling_back == 1 else 'fall'} back to the CPU, in onnxruntime {verdict.release}"
    )


def _lines(result: Compatibility, is_history: bool, provider: str | None) -> Iterator[str]:
    if provider:
        yield f"{result.path}: {_placement(result, provider)}"
    yield f"{result.path}: {headline(result, is_history)}"
    for _, group in groupby(result.releases, _outcome):
        run = list(group)
        yield f"  {span(run, is_history)}: {'loads' if run[-1].loads else 'refused'}"
        is_alike = len({tuple(each.remedy for each in verdict.problems) for verdict in run}) == 1
        yield from _items("", run[-1].problems, "Remedy" if is_alike else f"Remedy for {run[-1].release}")
        yield from _items("Predicted, but no obstacle to the session: ", run[-1].overruled)
        yield from _items("On the CPU: ", run[-1].fallbacks)
        yield from _items("Partial: ", run[-1].partial)
        yield from _items("Cannot tell: ", run[-1].unchecked)


def to_text(report: Report, *, is_history: bool) -> str:
    """Writes the verdicts. With `is_history` no release between them is missing, so they can be given as ranges."""
    provider = report.provider
    lines = [line for result in report.results for line in (*_lines(result, is_history, provider), "")]
    lines.append(_CONFIRMED if report.results[0].releases[0].confirmed else _UNSEEN)
    if provider:
        lines.append(f"{_UNSEEN_FALLBACKS} {PROVIDERS[provider].caveat if provider in PROVIDERS else ''}".strip())
    return "".join(f"{one_line(line)}\n" for line in lines)
