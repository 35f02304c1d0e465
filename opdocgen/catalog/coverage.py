"""Which kernels serve a version of an operator, and for exactly which combinations of types."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from opdocgen.catalog import datatypes
from opdocgen.catalog.merged import Operator
from opdocgen.catalog.release import Kernel
from opdocgen.catalog.schema import Schema

Combination = dict[str, tuple[str, ...]]
"""Any one of the listed types for each type variable."""


@dataclass(frozen=True, slots=True)
class Coverage:
    """The kernels of one provider for one version. `missing` has the allowed types that none of them takes."""

    provider: str
    combinations: tuple[Combination, ...]
    missing: Combination

    def types(self, variable: str) -> set[str]:
        return {type_ for combination in self.combinations for type_ in combination.get(variable, ())}


def serves(kernel: Kernel, schema: Schema) -> bool:
    """onnxruntime's rule: an open range serves only the version that it starts at."""
    if kernel.last is None:
        return kernel.first == schema.version
    return kernel.first <= schema.version <= kernel.last


def variables(schema: Schema) -> Combination:
    """The types allowed for each type variable. A parameter of a fixed type counts as one, by its own name."""
    used = {parameter.type for parameter in schema.parameters}
    fixed = {p.name: (p.type,) for p in schema.parameters if p.type and not schema.constraint(p.type)}
    constraints = {each.name: each.types for each in schema.type_constraints if each.name in used}
    return {**constraints, **{name: types for name, types in fixed.items() if name not in constraints}}


def _combination(kernel: Kernel, schema: Schema, allowed: Combination) -> Combination | None:
    """What the kernel takes of what the schema allows. A variable that it does not name is left free."""
    combination = dict(allowed)
    for key, types in kernel.types.items():
        if key not in allowed:
            key = next((p.type for p in schema.parameters if p.name == key), key)
        combination[key] = tuple(type_ for type_ in combination.get(key, types) if type_ in types)
    # A variable of optional parameters only may be left without a type.
    needed = {name for p in schema.parameters if p.fewest for name in (p.type, p.name)}
    return combination if all(types or key not in needed for key, types in combination.items()) else None


def compact(combinations: Iterable[Combination]) -> tuple[Combination, ...]:
    """Joins only combinations that differ in one variable, so that no new combination is invented."""
    rows = list(combinations)
    before = None
    while len(rows) != before:
        before = len(rows)
        for key in dict.fromkeys(key for row in rows for key in row):
            joined: dict[object, Combination] = {}
            for row in rows:
                rest = frozenset((name, None if name == key else types) for name, types in row.items())
                if rest in joined and key in row:
                    row = {**row, key: datatypes.ordered(joined[rest][key] + row[key])}
                joined[rest] = row
            rows = list(joined.values())
    return tuple(rows)


def _without(row: Combination, removed: Combination) -> Iterator[Combination]:
    shared = {key: tuple(t for t in types if t in removed[key]) for key, types in row.items()}
    if any(types and not shared[key] for key, types in row.items()):
        yield row
        return
    for key, types in row.items():
        if outside := tuple(type_ for type_ in types if type_ not in shared[key]):
            yield {**row, key: outside}
        row = {**row, key: shared[key]}


def subtract(rows: Iterable[Combination], removed: Iterable[Combination]) -> tuple[Combination, ...]:
    """The combinations in `rows` that are in none of `removed`. All have the same variables."""
    for other in removed:
        rows = [piece for row in rows for piece in _without(row, other)]
    return compact(rows)


def coverage(operator: Operator, schema: Schema) -> list[Coverage]:
    """One entry for each provider that has a kernel for the version."""
    result = []
    allowed = variables(schema) if operator.kernels else {}
    for provider, kernels in groupby(operator.kernels, lambda kernel: kernel.provider):
        found = (_combination(kernel, schema, allowed) for kernel in kernels if serves(kernel, schema))
        if rows := compact(row for row in found if row is not None):
            missing = {
                key: tuple(type_ for type_ in types if not any(type_ in row[key] for row in rows))
                for key, types in allowed.items()
            }
            result.append(Coverage(provider, rows, {key: types for key, types in missing.items() if types}))
    return result


def short_provider(provider: str) -> str:
    return provider.removesuffix("ExecutionProvider") or provider
