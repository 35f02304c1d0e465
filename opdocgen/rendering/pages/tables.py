"""Tables across many operators: kernels against types, and the data types."""

from collections.abc import Sequence
from dataclasses import dataclass

from opdocgen.catalog import coverage as kernels
from opdocgen.catalog import datatypes
from opdocgen.catalog.datatypes import ELEMENT_TYPES
from opdocgen.catalog.merged import Operator

REGISTERED, MISSING = "✓", "·"


@dataclass(frozen=True, slots=True)
class MatrixRow:
    operator: Operator
    variable: str
    cells: list[str]


@dataclass(frozen=True, slots=True)
class Matrix:
    """The versions in effect against the element types, for one provider."""

    provider: str
    types: list[str]
    rows: list[MatrixRow]
    without: list[Operator]


def _column_order(name: str) -> tuple[int, str]:
    """A matrix is wider than a page, so the types that most readers look for come first."""
    common = [each.name for each in ELEMENT_TYPES.values() if each.in_numpy]
    order = ["float", "float16", "bfloat16", "double", *common, *ELEMENT_TYPES]
    return order.index(name) if name in order else len(order), name


def _matrix(provider: str, operators: Sequence[Operator]) -> Matrix:
    found: list[tuple[Operator, str, dict[str, str]]] = []
    without = []
    for operator in operators:
        coverage = next((c for c in kernels.coverage(operator, operator.latest) if c.provider == provider), None)
        if coverage is None:
            without.append(operator)
            continue
        allowed = kernels.variables(operator.latest)
        # A variable with one type tells nothing, unless there is no other.
        for variable in [name for name, types in allowed.items() if len(types) > 1] or list(allowed)[:1] or [""]:
            cells = dict.fromkeys(map(datatypes.element_of, allowed.get(variable, ())), MISSING)
            cells |= dict.fromkeys(map(datatypes.element_of, coverage.types(variable)), REGISTERED)
            found.append((operator, variable, cells))
    registered = {name for _, _, cells in found for name, mark in cells.items() if mark == REGISTERED}
    types = sorted(registered, key=_column_order)
    rows = [MatrixRow(op, variable, [cells.get(name, "") for name in types]) for op, variable, cells in found]
    return Matrix(provider, types, rows, without)


def matrices(providers: Sequence[str], operators: Sequence[Operator]) -> list[Matrix]:
    return [_matrix(provider, operators) for provider in providers]
