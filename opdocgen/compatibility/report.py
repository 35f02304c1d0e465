"""The output of `opdocgen compat`, and the same words for a model's own reference."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import msgspec

from opdocgen.base import counted
from opdocgen.changes.wording import node_names
from opdocgen.compatibility import FAILS, BatchResult, Compatibility, ModelSummary, Problem, Verdict
from opdocgen.history import published
from opdocgen.model import operator_order, short_name
from opdocgen.model.providers import CPU_PACKAGE, PROVIDERS, short_provider
from opdocgen.text import Block, ItemList, Paragraph, Table, code, one_line, phrase

_Standing = tuple[bool | str | None, bool]
# The words before a release, and those after it.
_WORDS: dict[_Standing, tuple[str, str]] = {
    (True, True): ("loads in", "loads"),
    (False, True): ("is refused by", "refused"),
    (True, False): ("is predicted to load in", "predicted to load"),
    (FAILS, False): ("is predicted to fail when run in", "predicted to fail when run"),
    (False, False): ("is predicted to be refused by", "predicted to be refused"),
    (None, False): ("cannot tell for", "cannot tell"),
}


def standing(verdict: Verdict) -> _Standing:
    only_fails = {each.kind for each in verdict.problems} == {FAILS}
    return FAILS if only_fails else verdict.loads, verdict.confirmed


def span(verdicts: Sequence[Verdict], result: Compatibility, is_history: bool) -> str:
    """Gives three or more releases in a row as a range. With `is_history`, the result has all that there are."""
    order = [each.release for each in result.releases] if is_history else published.versions(CPU_PACKAGE)
    following = dict(pairwise(order))
    runs: list[list[str]] = []
    for verdict in verdicts:
        if not runs or following.get(runs[-1][-1]) != verdict.release:
            runs.append([])
        runs[-1].append(verdict.release)
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)


def headline(result: Compatibility, is_history: bool) -> str:
    """Says first what sessions did. Of all published releases, those that would refuse go without saying."""
    clauses: list[str] = []
    for wanted, (verb, _) in _WORDS.items():
        verdicts = [each for each in result.releases if standing(each) == wanted]
        if verdicts and not (wanted == (False, False) and is_history and result.oldest):
            clauses.append(f"{verb} {'' if clauses else 'onnxruntime '}{span(verdicts, result, is_history)}")
            if wanted == (True, False) and any(each.unchecked for each in verdicts):
                clauses[-1] += ", though not all can be told"
    return "; ".join(clauses)


def _verdict_blocks(result: Compatibility) -> Iterator[Block]:
    yield Paragraph(phrase(f"On the CPU, it {headline(result, is_history=True)}."))
    if refusing := next((each for each in reversed(result.releases) if each.problems), None):
        yield Paragraph(phrase(f"This stands in the way in {refusing.release}:"))
        items = [f"{each.message.removesuffix('.')}. {each.remedy or ''}".strip() for each in refusing.problems]
        yield ItemList(tuple((Paragraph(phrase(item)),) for item in items))


def model_section(model: ModelSummary | None) -> list[Block]:
    """Names a model, with its verdict and its nodes. The operators with the most nodes come first."""
    if model is None:
        return []
    keys = sorted(model.nodes, key=lambda key: (-model.nodes[key], operator_order(key)))
    size = f" has {counted(sum(model.nodes.values()), 'node')} of {counted(len(keys), 'operator')}."
    rows = [(code(short_name(*key)), phrase(str(model.nodes[key]))) for key in keys]
    return [
        Paragraph(phrase(code(model.name), size)),
        *(_verdict_blocks(model.result) if model.result else ()),
        Table(((phrase("Operator"), phrase("Nodes")), *rows)),
    ]


def compat_json(report: BatchResult) -> str:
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
            if problem.remedy and problems is not verdict.overruled:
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
    if report.is_standalone:
        [verdict] = result.releases
        verb = "runs it" if verdict.loads else "cannot run it"
        doubt = ", though not all can be told" if verdict.loads and verdict.unchecked else ""
        yield f"{result.path}: by the table in {verdict.release}, {short_provider(str(report.provider))} {verb}{doubt}"
        yield from (line[2:] for line in _details(verdict))
        return
    if report.provider:
        yield f"{result.path}: {_placement(result, report.provider, report.count_bases[result.path])}"
    yield f"{result.path}: {headline(result, is_history)}"
    for details, alike in groupby(result.releases, _details):
        by_standing: dict[tuple[str, tuple[Problem, ...]], list[Verdict]] = {}
        for verdict in alike:
            by_standing.setdefault((_WORDS[standing(verdict)][1], _said(verdict)), []).append(verdict)
        for (words, said), verdicts in by_standing.items():
            yield f"  {span(verdicts, result, is_history)}: {words}"
            yield from (f"    {each.message}" for each in said)
        if details and len(by_standing) > 1:
            yield "  In each of these:"
        yield from details


def compat_text(report: BatchResult, *, is_history: bool) -> str:
    """Writes the verdicts. With `is_history` no release between them is missing, so they can be given as ranges."""
    lines = [line for result in report.results for line in (*_lines(result, report, is_history), "")]
    if report.provider in PROVIDERS and PROVIDERS[report.provider].caveat:
        lines += PROVIDERS[report.provider].caveat, ""
    return "".join(f"{one_line(line)}\n" for line in lines[:-1])
