"""The table of operators against the types that run."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from msgspec import Struct

from opdocgen.history import ExecutionMode, TypeSupport
from opdocgen.history.support import last_running_opset, newest_running, running, supported_types
from opdocgen.model import Schema, datatypes
from opdocgen.model.catalog import Operator
from opdocgen.model.datatypes import ELEMENT_TYPES
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import short_provider
from opdocgen.model.variables import ANY_TYPE, data_variables
from opdocgen.pages.phrases import partly
from opdocgen.pages.site import Site
from opdocgen.text import (
    WRAP,
    Block,
    Details,
    Inline,
    ItemList,
    Paragraph,
    Section,
    Table,
    joined,
    label,
    paragraph,
    phrase,
)

REGISTERED, PARTLY, MISSING, UNKNOWN = "✓", "p", "·", "?"
# Where a type runs in several modes, at different opsets or in different containers, the last of these is shown.
_MARKS = {
    ExecutionMode.UNKNOWN: UNKNOWN,
    ExecutionMode.CAST: "c",
    ExecutionMode.FUNCTION: "f",
    ExecutionMode.NOTHING: REGISTERED,
    ExecutionMode.KERNEL: REGISTERED,
}


class MatrixRow(Struct, frozen=True):
    """One data variable of one operator."""

    operator: Operator | None
    """It is None in every row of an operator but the first."""
    remark: str
    """What follows the name, as in " (up to opset 21)"."""
    variable: str
    marks: dict[str, str]
    """The mark of each allowed element type."""


class Matrix(Struct):
    """The kernels of one provider in one build."""

    title: str
    build: str
    caveat: str
    states_types: bool
    rows: list[MatrixRow] = []
    by_type: dict[str, list[Operator]] = {}
    """The operators that run for each element type of a data variable. These types have a column."""
    conditions: list[tuple[Operator, str]] = []
    """What is missing of the operators that run partly."""
    without: list[Operator] = []
    """The operators that run in no version, or not at the chosen opset."""
    unknown: list[Operator] = []
    """The operators of which it cannot be told whether they run."""
    listed: list[Operator] = []
    """The operators that a table has without their types or opsets."""

    def marks_of(self, row: MatrixRow) -> list[str]:
        """Gives a mark for each column. It is empty where the schema does not allow the type."""
        return [row.marks.get(name, "") for name in self.by_type]

    @property
    def lists(self) -> dict[str, list[Operator]]:
        """The operators that have no row, under what is to say of them."""
        titled = {
            "The table lists these": self.listed,
            "These do not run in this build" if self.states_types else "It does not list these": self.without,
            "Cannot tell": self.unknown,
        }
        return {title: operators for title, operators in titled.items() if operators}


def _column_order(name: str) -> tuple[int, str]:
    """Puts the types that most readers look for first, since a matrix is wider than a page."""
    common = [each.name for each in ELEMENT_TYPES.values() if each.in_numpy]
    order = ["float", "float16", "bfloat16", "double", *common, *ELEMENT_TYPES]
    return order.index(name) if name in order else len(order), name


def _shown(kernel_set: KernelSet, operator: Operator, opset: int | None) -> tuple[Schema, list[TypeSupport]]:
    """Gives the version to show, with what runs of it: at the chosen opset, or else in the last that runs at all."""
    if opset:
        return operator.latest, [each for each in supported_types(kernel_set, operator.latest) if each.includes(opset)]
    if schema := newest_running(kernel_set, operator, operator.latest):
        return schema, supported_types(kernel_set, schema)
    return operator.latest, [support for each in operator.versions for support in supported_types(kernel_set, each)]


def _rows(operator: Operator, schema: Schema, found: list[TypeSupport]) -> list[MatrixRow]:
    remark = "" if schema is operator.latest else f" (up to opset {last_running_opset(found)})"
    ranks = {mode: rank for rank, mode in enumerate(_MARKS)}
    in_order = sorted(found, key=lambda each: (not each.unstated, each.runs, not each.conditions, ranks[each.mode]))
    rows: list[MatrixRow] = []
    for variable in data_variables(schema):
        marks = dict.fromkeys(map(datatypes.element_of, variable.types), MISSING)
        for support in (each for each in in_order if each.parameter == variable.parameter):
            mark = UNKNOWN if support.unstated else PARTLY if support.conditions else _MARKS[support.mode]
            marks |= dict.fromkeys(marks if "types" in support.unstated else [datatypes.element_of(support.type)], mark)
        marks.pop(ANY_TYPE, None)
        rows.append(MatrixRow(None if rows else operator, "" if rows else remark, variable.name, marks))
    return rows


def _running(row: MatrixRow) -> list[str]:
    return [name for name, mark in row.marks.items() if mark not in (MISSING, UNKNOWN)]


def _matrix(title: str, kernel_set: KernelSet, operators: Sequence[Operator], opsets: Mapping[str, int]) -> Matrix:
    matrix = Matrix(title, kernel_set.label, kernel_set.caveat, kernel_set.states_types)
    by_type: dict[str, list[Operator]] = {}
    for operator in operators:
        schema, found = _shown(kernel_set, operator, opsets.get(operator.domain))
        if words := partly(running(found)):
            matrix.conditions.append((operator, words))
        if not all(each.unstated for each in running(found)):
            rows = _rows(operator, schema, found)
            matrix.rows += rows
            for name in {name for row in rows for name in _running(row)}:
                by_type.setdefault(name, []).append(operator)
        elif found:
            (matrix.listed if running(found) else matrix.unknown).append(operator)
        elif kernel_set.knows(operator.latest):
            matrix.without.append(operator)
    matrix.by_type = {name: by_type[name] for name in sorted(by_type, key=_column_order)}
    return matrix


def has_matrices(site: Site, operators: Sequence[Operator]) -> bool:
    return any(each.knows(operator.versions[0]) for each in site.kernel_sets_for(operators) for operator in operators)


def matrices(site: Site, operators: Sequence[Operator]) -> list[Matrix]:
    kernel_sets = site.kernel_sets_for(operators)
    providers = [each.provider for each in kernel_sets]
    found = []
    for kernel_set in kernel_sets:
        title = short_provider(kernel_set.provider)
        if providers.count(kernel_set.provider) > 1:
            title += f" in {kernel_set.label}"
        found.append(_matrix(title, kernel_set, operators, site.opsets))
    return [matrix for matrix in found if matrix.rows or matrix.lists]


def _section(site: Site, matrix: Matrix, with_lists_by_type: bool) -> Section:
    def links(operators: Iterable[Operator]) -> Inline:
        return joined((site.link(each, each.name, top=None) for each in operators), phrase(",", WRAP))

    blocks = paragraph("The build is ", label(matrix.build), ".", matrix.caveat and f" {matrix.caveat}")
    for name, having in matrix.by_type.items() if with_lists_by_type else ():
        blocks.append(Details(f"{name}: {len(having)} running", (Paragraph(links(having)),), style="links"))
    cell = cache(phrase)  # Sphinx pickles a page, in which each mark then stands once
    rows = [tuple(map(phrase, ("Operator", "Variable", *matrix.by_type)))]
    for row in matrix.rows:
        first = phrase(links([row.operator] if row.operator else []), row.remark)
        rows.append((first, cell(row.variable), *map(cell, matrix.marks_of(row))))
    if matrix.rows:
        blocks.append(Table(tuple(rows), "matrix"))
    if matrix.conditions:
        items = tuple((Paragraph(phrase(links([each]), f": {words}.")),) for each, words in matrix.conditions)
        blocks += [*paragraph("These run partly:"), ItemList(items)]
    for title, operators in matrix.lists.items():
        blocks += paragraph(f"{title}:", WRAP, links(operators), ".")
    return Section(matrix.title, tuple(blocks))


def matrix_blocks(site: Site, operators: Sequence[Operator], *, with_lists_by_type: bool = False) -> list[Block]:
    """A page with no script to filter by type needs the lists by type."""
    return [_section(site, matrix, with_lists_by_type) for matrix in matrices(site, operators)]
