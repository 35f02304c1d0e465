"""The sentence beside an attribute that says which of its values the CPU loads."""

from collections.abc import Mapping, Sequence

from opdocgen.base.ranges import version_order
from opdocgen.history.published import Value
from opdocgen.history.support import ValueRun
from opdocgen.model.schema import literal
from opdocgen.text import Block, Inline, Paragraph, code, joined, phrase


def _listed(runs: Mapping[int | str, Sequence[ValueRun]]) -> Inline:
    """A value is dated only if an earlier release did the opposite."""
    parts = [
        phrase(code(literal(value)), f" (since {own[-1].first})" if own[1:] else "") for value, own in runs.items()
    ]
    return phrase(joined(parts[:-1]), " and ", parts[-1]) if parts[1:] else parts[0]


def values_sentence(runs: Mapping[Value, Sequence[ValueRun]]) -> list[Block]:
    """Speaks of the last release that was probed. A flag whose two values have always loaded needs no word."""
    if not runs:
        return []
    release = max((own[-1].last for own in runs.values()), key=version_order)
    current = {value: own for value, own in runs.items() if own[-1].last == release}
    named = {value: own for value, own in current.items() if value is not None}
    loading = {value: own for value, own in named.items() if own[-1].loads}
    refused = {value: own for value, own in named.items() if value not in loading}
    has_turned = any(own[1:] for own in named.values())
    if not named or (named.keys() == {0, 1} and not (refused or has_turned)):
        return []
    clauses = [phrase(verb, _listed(own)) for verb, own in (("loads ", loading), ("refuses ", refused)) if own]
    words = phrase(f"On the CPU, onnxruntime {release} ", joined(clauses, ". It "), ".")
    if None in current and current[None][-1].loads:
        words = phrase(words, " It also loads a made-up value, so loading does not show that a value works.")
    return [Paragraph(words)]
