"""The page of data types."""

from dataclasses import dataclass

from opdocgen.catalog import datatypes
from opdocgen.catalog.datatypes import ELEMENT_TYPES
from opdocgen.catalog.merged import Catalog, Operator


@dataclass(frozen=True, slots=True)
class TypeRow:
    name: str
    numpy: str
    """The name in NumPy or, with its package in front, in ml_dtypes."""
    bits: str
    group: str
    operators: list[Operator]
    """Those whose version in effect takes the type as an input."""


@dataclass(frozen=True, slots=True)
class TypesPage:
    rows: list[TypeRow]
    promotion: dict[str, dict[str, str]]
    """For each pair of NumPy's own numeric types, the type that NumPy promotes them to, in ONNX's names."""


def _rows(catalog: Catalog) -> list[TypeRow]:
    rows = {}
    for name, element in ELEMENT_TYPES.items():
        numpy_name = element.numpy if element.in_numpy else f"ml_dtypes.{element.numpy}"
        rows[name] = TypeRow(name, numpy_name, str(element.bits or "varies"), element.group, [])
    for operator in catalog.operators:
        taken: set[str] = set()
        for type_ in {parameter.type for parameter in operator.latest.inputs}:
            taken.update(map(datatypes.element_of, operator.latest.resolve(type_)))
        for name in taken & rows.keys():
            rows[name].operators.append(operator)
    return list(rows.values())


def _promotion() -> dict[str, dict[str, str]]:
    import numpy  # slow to import, and no other page needs it

    onnx_names = {each.numpy: each.name for each in ELEMENT_TYPES.values() if each.in_numpy and each.bits}
    table = {}
    for first, name in onnx_names.items():
        table[name] = {onnx_names[second]: onnx_names[numpy.promote_types(first, second).name] for second in onnx_names}
    return table


def types_page(catalog: Catalog) -> TypesPage:
    return TypesPage(_rows(catalog), _promotion())
