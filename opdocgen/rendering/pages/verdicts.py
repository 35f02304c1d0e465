"""The words for what releases do with a model, which `compat` and a model's own reference share."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from opdocgen.analysis.compat.results import Compatibility, ModelSummary, Verdict
from opdocgen.base.words import counted
from opdocgen.catalog.providers import CPU_PACKAGE
from opdocgen.catalog.schema import operator_order, short_name
from opdocgen.rendering.prose.tree import Block, ItemList, Paragraph, Table, code, phrase
from opdocgen.sources.history import published


def span(verdicts: Sequence[Verdict], is_history: bool) -> str:
    """Named releases are given as a range only if none between them is missing."""
    releases = [verdict.release for verdict in verdicts]
    is_unbroken = f" {' '.join(releases)} " in f" {' '.join(published.versions(CPU_PACKAGE))} "
    if len(releases) > 2 and (is_history or is_unbroken):
        return f"{releases[0]} to {releases[-1]}"
    return ", ".join(releases)


def _loading(result: Compatibility, is_history: bool) -> str:
    runs = [list(run) for _, run in groupby(result.releases, lambda verdict: verdict.loads)]
    if not is_history:
        clauses = []
        for run in runs:
            verb = "loads in" if run[0].loads else "is refused by"
            clauses.append(f"{verb} onnxruntime {span(run, is_history)}")
        return "; ".join(clauses)
    if result.oldest is None:
        return f"is refused by every onnxruntime from {span(result.releases, is_history)}"
    words = f"loads from onnxruntime {result.oldest} on"
    if result.releases[0].loads:
        words += ", which is the oldest that is known"
    if later_refusals := [span(run, is_history) for run in runs[1:] if not run[0].loads]:
        words += f", but not in {', '.join(later_refusals)}"
    return words


def _certainty(result: Compatibility) -> str:
    if result.releases[0].confirmed:
        return "confirmed"
    is_open = any(verdict.loads and verdict.unchecked for verdict in result.releases)
    return "a prediction, and not all can be told" if is_open else "a prediction"


def headline(result: Compatibility, is_history: bool) -> str:
    """With `is_history`, the releases are all the published ones."""
    return f"{_loading(result, is_history)} ({_certainty(result)})"


def _verdict_blocks(result: Compatibility) -> Iterator[Block]:
    yield Paragraph(phrase(f"On the CPU, it {headline(result, is_history=True)}."))
    if refusing := next((each for each in reversed(result.releases) if not each.loads), None):
        yield Paragraph(phrase(f"This stands in the way in {refusing.release}:"))
        items = [" ".join([f"{each.message}.", each.remedy or ""]).strip() for each in refusing.problems]
        yield ItemList(tuple((Paragraph(phrase(item)),) for item in items))


def model_section(model: ModelSummary) -> list[Block]:
    """Names a model, with its verdict and its nodes. The operators with the most nodes come first."""
    keys = sorted(model.nodes, key=lambda key: (-model.nodes[key], operator_order(key)))
    size = f" has {counted(sum(model.nodes.values()), 'node')} of {counted(len(keys), 'operator')}."
    rows = [(code(short_name(*key)), phrase(str(model.nodes[key]))) for key in keys]
    return [
        Paragraph(phrase(code(model.name), size)),
        *(_verdict_blocks(model.result) if model.result else ()),
        Table(((phrase("Operator"), phrase("Nodes")), *rows)),
    ]
