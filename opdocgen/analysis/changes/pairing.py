"""Finds the counterpart of each input and output in another version."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from opdocgen.catalog.schema import Parameter, Schema


class Pair(Struct, frozen=True):
    side: str
    old: Parameter
    new: Parameter
    old_position: int
    new_position: int


def match(old: Sequence[Parameter], new: Sequence[Parameter]) -> dict[int, int]:
    """Old positions to new ones. What kept its name has moved; what is left and kept its place is renamed."""
    keys: list[Callable[[int, Parameter], object]] = [
        lambda i, p: (i, p.name),
        lambda _, p: p.name,
        lambda i, _: i,
    ]
    matched: dict[int, int] = {}
    for key in keys:
        taken = set(matched.values())
        free: dict[object, list[int]] = {}
        for j, parameter in enumerate(new):
            if j not in taken:
                free.setdefault(key(j, parameter), []).append(j)
        for i, parameter in enumerate(old):
            if i not in matched and (candidates := free.get(key(i, parameter))):
                matched[i] = candidates.pop(0)
    return dict(sorted(matched.items()))


def pairs(old: Schema, new: Schema) -> list[Pair]:
    sides = (("input", old.inputs, new.inputs), ("output", old.outputs, new.outputs))
    return [
        Pair(side, before[i], after[j], i, j) for side, before, after in sides for i, j in match(before, after).items()
    ]
