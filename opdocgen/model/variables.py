"""Which type variables of an operator carry its data. Every claim that a type runs is about one of these."""

import re
from functools import cache

from msgspec import Struct

from opdocgen.base import read_table
from opdocgen.model import OperatorKey, Parameter, Schema

ANY_TYPE = ""
"""Stands for the type where a schema or a table of kernels states none."""

_AUXILIARY_NAME = re.compile(
    r"(^|_)(cond|condition|shape|size|depth|index|indices|ids|roi|grid|scales?|zero_points?|gamma|beta)$", re.IGNORECASE
)
_AUXILIARY_TYPES = {"tensor(bool)", "tensor(int32)", "tensor(int64)"}


@cache
def exceptions() -> dict[OperatorKey, list[str]]:
    """Gives the operators that the rule misjudges, each with the parameters that carry its data."""
    return {(row["domain"], row["operator"]): row["parameters"].split() for row in read_table("data-parameters.csv")}


class DataVariable(Struct, frozen=True):
    """One type variable that carries data."""

    name: str
    types: tuple[str, ...]
    """Those that the schema allows."""
    parameter: str = ""
    """The first that carries its data, or nothing for the main variable. Releases rename and split variables."""


def _carries_data(parameter: Parameter, schema: Schema) -> bool:
    if schema.key in exceptions():
        return parameter.name in exceptions()[schema.key]
    if not (parameter.fewest or parameter is (schema.inputs or schema.outputs)[0]) or _AUXILIARY_NAME.search(
        parameter.name
    ):
        return False
    return not _AUXILIARY_TYPES.issuperset(schema.resolve(parameter.type))


def _holds_tensors(variable: DataVariable) -> bool:
    return all(type_.startswith("tensor(") for type_ in variable.types)


def _stand_in(schema: Schema) -> DataVariable:
    firsts = (*schema.inputs[:1], *schema.outputs[:1])
    for parameter in firsts:
        if constraint := schema.constraint(parameter.type):
            return DataVariable(constraint.name, constraint.types)
    return DataVariable(firsts[0].name, (firsts[0].type,)) if firsts else DataVariable("", (ANY_TYPE,))


def data_variables(schema: Schema) -> list[DataVariable]:
    """Gives the main variable, and then the further ones that allow more than one type.

    A variable carries data if a required input or output has it, unless that is a condition, a shape, an index or a
    scale. Where none does, the first parameter stands in, under its own name if its type is fixed.
    """
    found: dict[str, DataVariable] = {}
    for parameter in schema.parameters:
        is_new = parameter.type not in found and _carries_data(parameter, schema)
        if is_new and (constraint := schema.constraint(parameter.type)):
            found[constraint.name] = DataVariable(constraint.name, constraint.types, parameter.name if found else "")
    main, *others = found.values() or [_stand_in(schema)]
    # The elements of a sequence have the type of the tensors that go into it, so one of the two says all.
    return [main, *(each for each in others if each.types[1:] and _holds_tensors(main) and _holds_tensors(each))]


def main_variable(schema: Schema) -> str:
    return data_variables(schema)[0].name


def is_untyped(schema: Schema) -> bool:
    """Tells whether a kernel for `ANY_TYPE` takes every type. Otherwise that stands for types that are not stated."""
    return data_variables(schema)[0].types == (ANY_TYPE,)


def variable_of(schema: Schema, parameter: str) -> DataVariable | None:
    """Finds in one release's schema what `DataVariable.parameter` names in another's."""
    if not parameter:
        return data_variables(schema)[0]
    own = next((each for each in schema.parameters if each.name == parameter), None)
    if own is None:
        return None
    return DataVariable(own.type if schema.constraint(own.type) else own.name, schema.resolve(own.type), parameter)
