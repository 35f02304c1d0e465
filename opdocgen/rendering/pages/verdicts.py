"""The words for what releases do with a model, which `compat` and a model's own reference share."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from opdocgen.base.words import counted
from opdocgen.compatibility import Compatibility, ModelSummary, Verdict
from opdocgen.history import published
from opdocgen.model.providers import CPU_PACKAGE
from opdocgen.model.schema import operator_order, short_name
from opdocgen.text import Block, ItemList, Paragraph, Table, code, phrase

_VERBS = {
    (True, True): "loads in",
    (False, True): "is refused by",
    (True, False): "is predicted to load in",
    (False, False): "is predicted to be refused by",
    (None, False): "cannot tell for",
}


def standing(verdict: Verdict) -> tuple[bool | None, bool]:
    return verdict.loads, verdict.confirmed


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
    for wanted, verb in _VERBS.items():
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
