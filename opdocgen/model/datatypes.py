"""ONNX's data types: one spelling, one order, a compact way to list them, and what ONNX says of each."""

import re
from collections.abc import Iterable
from functools import cache

from msgspec import Struct, convert

from opdocgen.base import read_table, unknown
from opdocgen.model import PACKAGES, Attribute, AttributeType, Schema


class ElementType(Struct, frozen=True):
    """One of ONNX's types of tensor elements."""

    name: str
    number: int
    """In `TensorProto.DataType`."""
    group: str
    numpy: str
    in_numpy: bool
    """False where the NumPy name comes from the ml_dtypes package."""
    opset: int
    """The first at which an operator of ai.onnx takes or gives it."""
    ir_version: int | None = None
    """The one that added it, or None if ONNX 1.0 had it."""
    bits: int = 0
    purpose: str = ""
    exponent_bits: int = 0
    """Only a floating type has this and the fields below."""
    mantissa_bits: int = 0
    largest: float = 0
    smallest: float = 0
    """The least value above 0."""
    specials: str = ""
    """Which of NaN, infinity and negative zero it has."""


ELEMENT_TYPES = {
    row["name"]: convert({key: cell for key, cell in row.items() if cell}, ElementType, strict=False)
    for row in read_table("types.csv")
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
