"""Exact arithmetic on combinations of types."""

from collections.abc import Iterable, Iterator

from opdocgen.catalog import datatypes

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
    """Joins only combinations that differ in one variable, so that no new combination is invented."""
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


def subtract(rows: Iterable[Combination], removed: Iterable[Combination]) -> tuple[Combination, ...]:
    """Gives the combinations in `rows` that are in none of `removed`. All have the same variables."""
    for other in removed:
        rows = [piece for row in rows for piece in _without(row, other)]
    return compact(rows)
