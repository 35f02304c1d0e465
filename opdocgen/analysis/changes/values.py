"""The releases at which the CPU began or ceased to load some values of an attribute."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from opdocgen.analysis.changes.change import Change
from opdocgen.analysis.changes.kinds import Kind
from opdocgen.analysis.changes.steps import Entry
from opdocgen.analysis.changes.timeline import Event
from opdocgen.analysis.runtimes.attribute_values import value_runs
from opdocgen.catalog.catalog import Operator


def value_events(operator: Operator, releases: Sequence[str]) -> Iterator[Event]:
    """`releases` are those that were probed, oldest first."""
    following = dict(pairwise(releases))
    for schema in operator.versions:
        turns: dict[tuple[str, str, str, bool], list[int | str]] = {}
        for attribute in schema.attributes:
            for value, runs in value_runs(schema, attribute.name, releases).items():
                if value is None:
                    continue
                for before, after in pairwise(runs):
                    after_gap = "" if following[before.last] == after.first else before.last
                    turns.setdefault((after.first, after_gap, attribute.name, after.loads), []).append(value)
        for (release, after_gap, name, loads), values in turns.items():
            change = Change(Kind.VALUE_GAINED, name, None, values) if loads else Change(Kind.VALUE_LOST, name, values)
            entry = Entry(operator, schema.version, schema.version, (change,))
            yield Event(f"onnxruntime {release}", release, after_gap, [entry])
