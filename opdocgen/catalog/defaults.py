"""Default values of attributes: their types, their float32 precision and how they are written."""

import json
import math
import struct
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Verbatim:
    """A value with no plain form (a tensor, a graph, bytes that are not UTF-8), as text to show."""

    text: str


Scalar = int | float | str | Verbatim
Default = Scalar | tuple[Scalar, ...]


def shortest_float32(value: float) -> float:
    """Gives the number with the fewest digits that is the same float32, or raises OverflowError."""
    if not math.isfinite(value):
        return value
    bits = struct.pack("<f", value)
    exact: float = struct.unpack("<f", bits)[0]
    for digits in range(1, 10):
        candidate = float(f"{exact:.{digits}g}")
        # Rounding may lead past the largest float32, which cannot be packed.
        if abs(candidate) <= 3.4028235e38 and struct.pack("<f", candidate) == bits:
            return candidate
    return exact


def literal(value: Default) -> str:
    """Writes the value as a reader would type it, such as `1e-12` or `[1, 2]`."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, Verbatim):
        return value.text
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return repr(value)


def finite(value: Default | None) -> Default | None:
    """JSON has no infinity or NaN, so those become `Verbatim`."""

    def scalar(item: Scalar) -> Scalar:
        return Verbatim(repr(item)) if isinstance(item, float) and not math.isfinite(item) else item

    if isinstance(value, tuple):
        return tuple(map(scalar, value))
    return None if value is None else scalar(value)
