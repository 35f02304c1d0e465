"""The page of data types."""

from itertools import product

from msgspec import Struct

from opdocgen.catalog import datatypes
from opdocgen.catalog.catalog import Catalog, Operator
from opdocgen.catalog.datatypes import ELEMENT_TYPES, ElementType


class TypeRow(Struct, frozen=True):
    """One element type."""

    name: str
    numpy: str
    """The name in NumPy or, with its package in front, in ml_dtypes."""
    bits: str
    group: str
    operators: list[Operator]
    """Those whose version in effect takes the type as an input."""


class TypesPage(Struct, frozen=True):
    """The element types, and what they promote to."""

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


def _holds(wide: ElementType, narrow: ElementType) -> bool:
    """Tells whether NumPy calls the cast from `narrow` to `wide` safe. It takes a double to hold any integer."""
    assert wide.bits and narrow.bits
    if narrow.group in (wide.group, "boolean"):
        return wide.bits >= narrow.bits
    if wide.group == "signed integer":
        return narrow.group == "unsigned integer" and wide.bits > narrow.bits
    if wide.group not in ("floating", "complex") or narrow.group == "complex":
        return False
    real_bits = wide.bits // 2 if wide.group == "complex" else wide.bits
    if narrow.group == "floating":
        return real_bits >= narrow.bits
    return real_bits >= min(2 * narrow.bits, 64)


def _promotion() -> dict[str, dict[str, str]]:
    """Gives, for each two types, the first that holds both. Importing NumPy for this would take a tenth of a run."""
    types = [each for each in ELEMENT_TYPES.values() if each.in_numpy and each.bits]
    ranked = sorted(types, key=lambda each: (each.group in ("floating", "complex"), each.group == "complex", each.bits))
    table: dict[str, dict[str, str]] = {first.name: {} for first in types}
    for first, second in product(types, types):
        table[first.name][second.name] = next(
            each.name for each in ranked if _holds(each, first) and _holds(each, second)
        )
    return table


def types_page(catalog: Catalog) -> TypesPage:
    return TypesPage(_rows(catalog), _promotion())
