"""The releases at which the CPU began or ceased to load some values of an attribute."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from opdocgen.analysis.changes.timeline import Event
from opdocgen.analysis.runtimes.attribute_values import value_runs
from opdocgen.changes import Change, Entry, Kind
from opdocgen.model.catalog import Operator


class _Turn(Struct, frozen=True):
    """A release that loads some values of an attribute which the one before it refused, or the other way round."""

    release: str
    after_gap: str
    attribute: str
    loads: bool


def value_events(operator: Operator, releases: Sequence[str]) -> Iterator[Event]:
    """`releases` are those that were probed, oldest first."""
    following = dict(pairwise(releases))
    for schema in operator.versions:
        turns: dict[_Turn, list[int | str]] = {}
        for attribute in schema.attributes:
            for value, runs in value_runs(schema, attribute.name, releases).items():
                if value is None:
                    continue
                for before, after in pairwise(runs):
                    after_gap = "" if following[before.last] == after.first else before.last
                    turns.setdefault(_Turn(after.first, after_gap, attribute.name, after.loads), []).append(value)
        for turn, values in turns.items():
            if turn.loads:
                change = Change(Kind.VALUE_GAINED, turn.attribute, new=values)
            else:
                change = Change(Kind.VALUE_LOST, turn.attribute, old=values)
            entry = Entry(operator, schema.version, schema.version, (change,))
            yield Event(f"onnxruntime {turn.release}", turn.release, turn.after_gap, [entry])
