"""ONNX's data types: one spelling, one order, a compact way to list them, and what ONNX says of each."""

import re
from collections.abc import Iterable
from functools import cache

from msgspec import Struct

from opdocgen.base import unknown
from opdocgen.model import PACKAGES, Attribute, AttributeType, Schema


class ElementType(Struct, frozen=True):
    """One of ONNX's types of tensor elements."""

    name: str
    group: str
    bits: int | None
    numpy: str
    in_numpy: bool
    """False where the NumPy name comes from the ml_dtypes package."""


ELEMENT_TYPES = {
    element.name: element
    for element in (
        ElementType("bool", "boolean", 8, "bool", True),
        *(ElementType(f"int{n}", "signed integer", n, f"int{n}", n >= 8) for n in (2, 4, 8, 16, 32, 64)),
        *(ElementType(f"uint{n}", "unsigned integer", n, f"uint{n}", n >= 8) for n in (2, 4, 8, 16, 32, 64)),
        ElementType("float4e2m1", "floating", 4, "float4_e2m1fn", False),
        ElementType("float6e2m3", "floating", 6, "float6_e2m3fn", False),
        ElementType("float6e3m2", "floating", 6, "float6_e3m2fn", False),
        ElementType("float8e4m3fn", "floating", 8, "float8_e4m3fn", False),
        ElementType("float8e4m3fnuz", "floating", 8, "float8_e4m3fnuz", False),
        ElementType("float8e5m2", "floating", 8, "float8_e5m2", False),
        ElementType("float8e5m2fnuz", "floating", 8, "float8_e5m2fnuz", False),
        ElementType("float8e8m0", "floating", 8, "float8_e8m0fnu", False),
        ElementType("bfloat16", "floating", 16, "bfloat16", False),
        ElementType("float16", "floating", 16, "float16", True),
        ElementType("float", "floating", 32, "float32", True),
        ElementType("double", "floating", 64, "float64", True),
        ElementType("complex64", "complex", 64, "complex64", True),
        ElementType("complex128", "complex", 128, "complex128", True),
        ElementType("string", "text", None, "object", True),
    )
}
_RANKS = {name: rank for rank, name in enumerate(ELEMENT_TYPES)}
_VENDOR_NAMES = {"fp16": "float16", "fp32": "float", "fp64": "double", "bf16": "bfloat16"}
_OTHER_NAMES = {element.numpy: element.name for element in ELEMENT_TYPES.values()} | _VENDOR_NAMES
_CONTAINERS = ("tensor", "sparse_tensor", "seq", "map", "optional")
_TYPE = re.compile(r"((?:\w+\((?:\w+,)?)*)(\w+)(\)*)")


def spellings_of(element: str) -> list[str]:
    """Gives the other names of an element type, such as `float32` and `fp32` for `float`."""
    return [other for other, name in _OTHER_NAMES.items() if name == element != other]


@cache
def canonical(spelling: str) -> str:
    """Gives the one spelling of a type: `tensor(float)` for `Tensor( float32 )` and for `float`.

    A map's values lose their `tensor`, as in onnx's schemas. What is no type stays as it is.
    """
    match = _TYPE.fullmatch("".join(spelling.lower().split()))
    if not match or match[1].count("(") != len(match[3]):
        return spelling.strip()
    opening, element = match[1], _OTHER_NAMES.get(match[2], match[2])
    if not opening and element not in ELEMENT_TYPES:
        return spelling.strip()
    if opening.endswith(",tensor("):
        opening = opening.removesuffix("tensor(")
    elif opening.rpartition("(")[0].rpartition("(")[2] in ("", "seq", "optional"):
        opening += "tensor("
    return opening.replace(",", ", ") + element + ")" * opening.count("(")


@cache
def split(type_: str) -> tuple[str, str]:
    """Gives the container and its element: `seq(tensor(*))` and `float` for `seq(tensor(float))`."""
    body = type_.rstrip(")")
    start = max(body.rfind("("), body.rfind(" ")) + 1
    return f"{body[:start]}*{type_[len(body) :]}", body[start:]


def join(container: str, element: str) -> str:
    return element.join(container.rsplit("*", 1))


def element_of(type_: str) -> str:
    return split(type_)[1]


def is_type(spelling: str) -> bool:
    """Tells a type from what can only be the name of a type constraint."""
    return "(" in spelling


def is_known(type_: str) -> bool:
    """Tells whether a type in the canonical spelling is one that ONNX has."""
    match = _TYPE.fullmatch(type_.replace(", ", ","))
    if not match or not 0 < match[1].count("(") == len(match[3]):
        return False
    *words, element = re.findall(r"\w+", type_)
    return element in ELEMENT_TYPES and all(word in _CONTAINERS or word in ELEMENT_TYPES for word in words)


@cache
def _sort_key(type_: str) -> tuple[int, str, int, str]:
    container, element = split(type_)
    outermost = container.partition("(")[0]
    family = _CONTAINERS.index(outermost) if outermost in _CONTAINERS else len(_CONTAINERS)
    return family, container, _RANKS.get(element, len(_RANKS)), element


def ordered(types: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(types), key=_sort_key))


def matches(type_: str, wanted: str) -> bool:
    """Tells whether a type is the wanted one. A bare element type such as `float` is found in any container."""
    return wanted in (type_, element_of(type_))


def parse_wanted(spelling: str, known: Iterable[str]) -> str:
    """Gives the element type or full type that a user named, and refuses one that does not exist."""
    full = canonical(spelling)
    wanted = full if is_type(spelling) else element_of(full)
    names = {name for type_ in known for name in (type_, element_of(type_))} | set(ELEMENT_TYPES)
    if wanted not in names:
        raise unknown("type", spelling, names, "choose from " + ", ".join(ELEMENT_TYPES))
    return wanted


def by_container(types: Iterable[str]) -> dict[str, str]:
    """Gives the elements of each container as alternatives, such as `float | double` for `tensor(*)`."""
    elements: dict[str, list[str]] = {}
    for container, element in map(split, types):
        elements.setdefault(container, []).append(element)
    return {container: " | ".join(names) for container, names in elements.items()}


def compact(types: Iterable[str]) -> list[str]:
    """Gives one entry for each container, with nothing lost: `tensor(float | double)`, `seq(tensor(float))`."""
    return [join(container, alternatives) for container, alternatives in by_container(ordered(types)).items()]


class FloatLayout(Struct, frozen=True):
    exponent_bits: int
    mantissa_bits: int
    largest: float
    smallest: float
    """The least value above 0."""
    has_nan: bool = True
    has_infinity: bool = True
    has_negative_zero: bool = True


class TypeFacts(Struct, frozen=True):
    number: int
    """In `TensorProto.DataType`."""
    opset: int = 1
    """The first at which an operator of ai.onnx takes or gives it."""
    ir_version: int | None = None
    """The one that added it, or None if ONNX 1.0 had it."""
    layout: FloatLayout | None = None


_FINITE = {"has_infinity": False}
_UNSIGNED_ZERO = {**_FINITE, "has_negative_zero": False}
_ONLY_NUMBERS = {**_FINITE, "has_nan": False}

TYPE_FACTS = {
    "float": TypeFacts(1, layout=FloatLayout(8, 23, (2 - 2**-23) * 2.0**127, 2**-149)),
    "uint8": TypeFacts(2),
    "int8": TypeFacts(3),
    "uint16": TypeFacts(4),
    "int16": TypeFacts(5),
    "int32": TypeFacts(6),
    "int64": TypeFacts(7),
    "string": TypeFacts(8),
    "bool": TypeFacts(9),
    "float16": TypeFacts(10, layout=FloatLayout(5, 10, 65504, 2**-24)),
    "double": TypeFacts(11, layout=FloatLayout(11, 52, (2 - 2**-52) * 2.0**1023, 2**-1074)),
    "uint32": TypeFacts(12),
    "uint64": TypeFacts(13),
    "complex64": TypeFacts(14),
    "complex128": TypeFacts(15),
    "bfloat16": TypeFacts(16, 13, 4, FloatLayout(8, 7, (2 - 2**-7) * 2.0**127, 2**-133)),
    "float8e4m3fn": TypeFacts(17, 19, 9, FloatLayout(4, 3, 448, 2**-9, **_FINITE)),
    "float8e4m3fnuz": TypeFacts(18, 19, 9, FloatLayout(4, 3, 240, 2**-10, **_UNSIGNED_ZERO)),
    "float8e5m2": TypeFacts(19, 19, 9, FloatLayout(5, 2, 57344, 2**-16)),
    "float8e5m2fnuz": TypeFacts(20, 19, 9, FloatLayout(5, 2, 57344, 2**-17, **_UNSIGNED_ZERO)),
    "uint4": TypeFacts(21, 21, 10),
    "int4": TypeFacts(22, 21, 10),
    "float4e2m1": TypeFacts(23, 23, 11, FloatLayout(2, 1, 6, 0.5, **_ONLY_NUMBERS)),
    "float8e8m0": TypeFacts(24, 24, 12, FloatLayout(8, 0, 2.0**127, 2**-127, **_UNSIGNED_ZERO)),
    "uint2": TypeFacts(25, 25, 13),
    "int2": TypeFacts(26, 25, 13),
    "float6e2m3": TypeFacts(27, 28, 14, FloatLayout(2, 3, 7.5, 0.125, **_ONLY_NUMBERS)),
    "float6e3m2": TypeFacts(28, 28, 14, FloatLayout(3, 2, 28, 0.0625, **_ONLY_NUMBERS)),
}
_TYPE_NUMBERS = {
    "to",
    "dtype",
    "output_dtype",
    "output_datatype",
    "output_type",
    "stash_type",
    "precision",
    "softmax_precision",
}


def holds_type_number(schema: Schema, attribute: Attribute) -> bool:
    """onnx and onnxruntime use these names for nothing else."""
    return schema.source in PACKAGES and attribute.type is AttributeType.INT and attribute.name in _TYPE_NUMBERS
