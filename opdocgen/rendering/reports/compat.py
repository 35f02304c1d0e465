"""The output of `opdocgen compat`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from opdocgen.analysis.compat.results import Compatibility, Problem, Verdict
from opdocgen.base.words import counted
from opdocgen.catalog.providers import PROVIDERS, short_provider
from opdocgen.rendering.pages.phrases import node_names
from opdocgen.rendering.prose.tree import one_line

_UNSEEN = (
    "Not checked: shapes, the values of attributes, rules that only an operator's description states, and what graph "
    "optimization would remove or fuse. The CPU's kernels are those for Linux on x86-64."
)
_UNSEEN_FALLBACKS = "A provider may also leave nodes to the CPU for their attributes, or because they compute shapes."


def to_json(results: Sequence[Compatibility]) -> str:
    return msgspec.json.format(msgspec.json.encode({"models": results})).decode() + "\n"


def _outcome(verdict: Verdict) -> object:
    """Gives a value that is the same for verdicts which share a line. A message names its release, so none counts."""
    lists = verdict.problems, verdict.fallbacks, verdict.unchecked, verdict.partial
    return [[(each.kind, each.domain, each.operator, each.subject, each.nodes) for each in listed] for listed in lists]


def _span(verdicts: Sequence[Verdict], is_history: bool) -> str:
    if len(verdicts) > 2 and is_history:
        return f"{verdicts[0].release} to {verdicts[-1].release}"
    return ", ".join(verdict.release for verdict in verdicts)


def _headline(result: Compatibility, is_history: bool) -> str:
    runs = [list(run) for _, run in groupby(result.releases, lambda verdict: verdict.loads)]
    if not is_history:
        clauses = []
        for run in runs:
            verb = "loads in" if run[0].loads else "is refused by"
            clauses.append(f"{verb} onnxruntime {_span(run, is_history)}")
        return "; ".join(clauses)
    if result.oldest is None:
        return f"is refused by every onnxruntime from {_span(result.releases, is_history)}"
    words = f"loads from onnxruntime {result.oldest} on"
    if result.releases[0].loads:
        words += ", which is the oldest that is known"
    if later_refusals := [_span(run, is_history) for run in runs[1:] if not run[0].loads]:
        words += f", but not in {', '.join(later_refusals)}"
    return words


def _items(label: str, problems: Sequence[Problem]) -> Iterator[str]:
    for problem in problems:
        yield f"    {label}{problem.message}"
        if problem.nodes:
            yield f"      {node_names(problem.nodes)}"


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
    yield f"{result.path}: {_headline(result, is_history)}"
    for _, group in groupby(result.releases, _outcome):
        run = list(group)
        yield f"  {_span(run, is_history)}: {'loads' if run[-1].loads else 'refused'}"
        yield from _items("", run[-1].problems)
        yield from _items("On the CPU: ", run[-1].fallbacks)
        yield from _items("Partial: ", run[-1].partial)
        yield from _items("Cannot tell: ", run[-1].unchecked)


def to_text(results: Sequence[Compatibility], *, is_history: bool, provider: str | None) -> str:
    """Writes the verdicts. With `is_history` no release between them is missing, so they can be given as ranges."""
    lines = [line for result in results for line in (*_lines(result, is_history, provider), "")]
    lines.append(_UNSEEN)
    if provider:
        lines.append(f"{_UNSEEN_FALLBACKS} {PROVIDERS[provider].caveat if provider in PROVIDERS else ''}".strip())
    return "".join(f"{one_line(line)}\n" for line in lines)
