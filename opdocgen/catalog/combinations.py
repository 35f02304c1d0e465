"""Exact arithmetic on combinations of types."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from opdocgen.base import OpdocgenError, limits
from opdocgen.catalog import datatypes

_MOST_PIECES = 50
_STEPS_PER_CUT = 50  # cutting a row takes as long as so many operations on bit masks

Combination = dict[str, tuple[str, ...]]
"""Any one of the listed types for each type variable."""


def _joined_on(variable: str, rows: Iterable[Combination]) -> list[Combination]:
    """Joins the rows that are the same in every other variable."""
    joined: dict[object, Combination] = {}
    for row in rows:
        rest = frozenset((name, None if name == variable else types) for name, types in row.items())
        if rest in joined and variable in row:
            row = {**row, variable: datatypes.ordered(joined[rest][variable] + row[variable])}
        joined[rest] = row
    return list(joined.values())


def compact(combinations: Iterable[Combination]) -> tuple[Combination, ...]:
    """Gives fewer rows for the same mixes of types.

    Rows are joined only if they differ in one variable, so that no mix is invented.
    """
    rows = list(combinations)
    count_before = None
    while len(rows) > 1 and len(rows) != count_before:
        count_before = len(rows)
        for variable in dict.fromkeys(name for row in rows for name in row):
            rows = _joined_on(variable, rows)
    return tuple(rows)


def _without(row: Combination, removed: Combination) -> Iterator[Combination]:
    """Cuts `removed` out of `row`, which leaves at most one piece for each variable."""
    shared = {name: tuple(type_ for type_ in types if type_ in removed[name]) for name, types in row.items()}
    if any(types and not shared[name] for name, types in row.items()):
        yield row
        return
    for name, types in row.items():
        if outside := tuple(type_ for type_ in types if type_ not in shared[name]):
            yield {**row, name: outside}
        row = {**row, name: shared[name]}


class Remainder(Struct, frozen=True):
    """What is left of some combinations once others are taken away."""

    exact: tuple[Combination, ...]
    """Every mix in these is left."""
    partly: tuple[Combination, ...]
    """Some mixes in each of these are left. Listing exactly which would take too many lines."""


class _Subtraction:
    """Takes the same combinations away from one row after another, within the limit on steps."""

    def __init__(self, removed: Iterable[Combination]) -> None:
        self._removed = list(removed)
        self._steps = 0

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.KERNEL_COMPARISON_STEPS:
            raise OpdocgenError("the kernels overlap in too many ways to be compared; list each mix of types once")

    def pieces(self, row: Combination) -> list[Combination] | None:
        """Gives what is left of a row, or None if it falls into too many pieces."""
        if row in self._removed:
            return []
        pieces = [row]
        for other in self._removed:
            self._count(len(pieces) * _STEPS_PER_CUT)
            pieces = [piece for each in pieces for piece in _without(each, other)]
            if len(pieces) > _MOST_PIECES:
                return None
        return pieces

    def leaves_any(self, row: Combination) -> bool:
        """Chooses a type for one variable after another, and follows which removed rows still fit the choice."""
        # Choices that leave the same rows are alike from there on, so only the sets of rows are kept, as bit masks.
        fitting = {(1 << len(self._removed)) - 1}
        for variable, types in row.items():
            if not types:
                continue
            masks = set()
            for type_ in types:
                masks.add(sum(1 << i for i, other in enumerate(self._removed) if type_ in other[variable]))
            self._count(len(fitting) * len(masks) + len(types) * len(self._removed))
            fitting = {before & mask for before in fitting for mask in masks}
            if 0 in fitting:
                return True
        return False


def subtract(rows: Iterable[Combination], removed: Iterable[Combination]) -> Remainder:
    """Finds the combinations in `rows` that are in none of `removed`. All have the same variables."""
    subtraction = _Subtraction(removed)
    exact: list[Combination] = []
    partly = []
    for row in rows:
        pieces = subtraction.pieces(row)
        if pieces is not None:
            exact += pieces
        elif subtraction.leaves_any(row):
            partly.append(row)
    return Remainder(compact(exact), tuple(partly))
