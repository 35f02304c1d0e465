"""The table of operators against the types that have a kernel."""

from collections.abc import Sequence

from msgspec import Struct

from opdocgen.catalog import datatypes
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.coverage import Coverage, KernelSet, last_opset, short_provider, variables
from opdocgen.catalog.datatypes import ELEMENT_TYPES

REGISTERED, MISSING = "✓", "·"


class MatrixRow(Struct, frozen=True):
    """One type variable of one operator."""

    operator: Operator | None
    """It is None in every row of an operator but the first."""
    remark: str
    """What follows the name, as in " (up to opset 21)"."""
    variable: str
    marks: dict[str, str]
    """The mark of each allowed element type."""


class Matrix(Struct, frozen=True):
    """The kernels of one provider in one build."""

    title: str
    build: str
    rows: list[MatrixRow]
    without: list[Operator]
    """The operators that have no kernel in any version."""
    by_type: dict[str, list[Operator]]
    """The operators that have a kernel for each element type, in the order of the columns."""

    @property
    def types(self) -> list[str]:
        return list(self.by_type)


def _column_order(name: str) -> tuple[int, str]:
    """Puts the types that most readers look for first, since a matrix is wider than a page."""
    common = [each.name for each in ELEMENT_TYPES.values() if each.in_numpy]
    order = ["float", "float16", "bfloat16", "double", *common, *ELEMENT_TYPES]
    return order.index(name) if name in order else len(order), name


def _rows(operator: Operator, found: list[Coverage]) -> list[MatrixRow]:
    schema = found[0].schema
    remark = "" if schema.version == operator.latest.version else f" (up to opset {last_opset(found)})"
    allowed = variables(schema)
    # A variable with one type tells nothing, unless there is no other.
    shown = [name for name, types in allowed.items() if len(types) > 1] or list(allowed)[:1] or [""]
    rows: list[MatrixRow] = []
    for variable in shown:
        marks = dict.fromkeys(map(datatypes.element_of, allowed.get(variable, ())), MISSING)
        for each in found:
            marks |= dict.fromkeys(map(datatypes.element_of, each.types(variable)), REGISTERED)
        rows.append(MatrixRow(None, "", variable, marks) if rows else MatrixRow(operator, remark, variable, marks))
    return rows


def _matrix(title: str, kernel_set: KernelSet, operators: Sequence[Operator]) -> Matrix:
    rows, without = [], []
    by_type: dict[str, list[Operator]] = {}
    for operator in operators:
        if found := kernel_set.newest_coverage(operator, operator.latest):
            own_rows = _rows(operator, found)
            rows += own_rows
            for name in {name for row in own_rows for name, mark in row.marks.items() if mark == REGISTERED}:
                by_type.setdefault(name, []).append(operator)
        elif kernel_set.knows(operator.latest):
            without.append(operator)
    types = sorted(by_type, key=_column_order)
    return Matrix(title, kernel_set.build.label, rows, without, {name: by_type[name] for name in types})


def matrices(kernel_sets: Sequence[KernelSet], operators: Sequence[Operator]) -> list[Matrix]:
    """Gives a matrix for each provider of each build that can tell of these operators."""
    providers = [each.provider for each in kernel_sets]
    found = []
    for kernel_set in kernel_sets:
        title = short_provider(kernel_set.provider)
        if providers.count(kernel_set.provider) > 1:
            title += f" in {kernel_set.build.label}"
        found.append(_matrix(title, kernel_set, operators))
    return [matrix for matrix in found if matrix.rows or matrix.without]
