"""The page of data types."""

from itertools import product

from msgspec import Struct

from opdocgen.base.words import all_of, one_of
from opdocgen.model import datatypes
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.datatypes import ELEMENT_TYPES, TYPE_FACTS, ElementType, FloatLayout, TypeFacts


class TypeRow(Struct, frozen=True):
    """One element type."""

    name: str
    numpy: str
    """The name in NumPy or, with its package in front, in ml_dtypes."""
    bits: str
    group: str
    operators: list[Operator]
    """Those whose version in effect takes the type as an input."""
    number: int
    explanation: str


class TypesPage(Struct, frozen=True):
    """The element types, and what they promote to."""

    rows: list[TypeRow]
    promotion: dict[str, dict[str, str]]
    """For each pair of NumPy's own numeric types, the type that NumPy promotes them to, in ONNX's names."""


def _figure(value: float) -> str:
    exact = f"{value:.10g}"
    return exact if float(exact) == value else f"about {value:.6g}"


def _float_values(bits: int, layout: FloatLayout) -> str:
    largest, smallest = _figure(layout.largest), _figure(layout.smallest)
    if layout.exponent_bits == bits:
        words = (
            f"All {bits} bits are its exponent, so it holds the powers of two from {smallest} to {largest}, and no 0."
        )
    else:
        words = (
            f"It has a sign, {layout.exponent_bits} bits of exponent and {layout.mantissa_bits} of mantissa. It runs "
            f"from {_figure(-layout.largest)} to {largest}, and its least value above 0 is {smallest}."
        )
    specials = {"NaN": layout.has_nan, "infinity": layout.has_infinity, "negative zero": layout.has_negative_zero}
    has, lacks = ([name for name, is_there in specials.items() if is_there == wanted] for wanted in (True, False))
    clauses = [*([all_of(has)] if has else []), *([f"no {one_of(lacks)}"] if lacks else [])]
    return f"{words} It has {', and '.join(clauses)}."


def _values(element: ElementType, layout: FloatLayout | None) -> str:
    bits = element.bits or 0
    if layout:
        return _float_values(bits, layout)
    if element.group == "signed integer":
        return f"It runs from {-(2 ** (bits - 1)):,} to {2 ** (bits - 1) - 1:,}."
    if element.group == "unsigned integer":
        return f"It runs from 0 to {2**bits - 1:,}."
    if element.group == "complex":
        return f"It is a pair of floats of {bits // 2} bits, the real part first."
    return "It is true or false, in one byte." if element.group == "boolean" else "It is text in UTF-8, of any length."


def _explanation(element: ElementType, facts: TypeFacts) -> str:
    since = f"IR version {facts.ir_version} added it" if facts.ir_version else "ONNX has had it from the start"
    return (
        f"It is TensorProto.{element.name.upper()}, number {facts.number}. {_values(element, facts.layout)} "
        f"{since}, and standard operators take it from opset {facts.opset}."
    )


def _rows(catalog: Catalog) -> list[TypeRow]:
    rows = {}
    for name, element in ELEMENT_TYPES.items():
        numpy_name = element.numpy if element.in_numpy else f"ml_dtypes.{element.numpy}"
        bits, facts = str(element.bits or "varies"), TYPE_FACTS[name]
        rows[name] = TypeRow(name, numpy_name, bits, element.group, [], facts.number, _explanation(element, facts))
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
