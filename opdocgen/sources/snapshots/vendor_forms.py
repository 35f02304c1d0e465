"""The short forms in which vendors write a row of their table, turned into plain kernels."""

from dataclasses import dataclass, fields, replace
from typing import Any

from opdocgen.base import OpdocgenError, conversion
from opdocgen.model.release import MAIN_VARIABLE, Kernel
from opdocgen.sources.snapshots.normalise import normalise_kernel

_MOST_RANGES = 100


@dataclass(frozen=True, slots=True)
class Row(Kernel):
    """A typed kernel, whose `opsets` may hold several ranges."""

    supported: bool = True


def in_long_form(data: Any) -> Any:
    """Gives a list of types to the main variable, and joins a list of ranges into one text."""
    if not isinstance(data, dict):
        return data
    row = dict(data)
    for key, value in data.items():
        if conversion.fold(key) == "types" and isinstance(value, list | str):
            if not value:
                raise OpdocgenError("`types` is empty; leave it out for every type, or write `supported: false`")
            row[key] = {MAIN_VARIABLE: value}
        elif conversion.fold(key) in ("opsets", "opset") and isinstance(value, list):
            row[key] = ", ".join(map(str, value))
    return row


def kernels_of(row: Row, *, names_version: bool) -> list[Kernel]:
    """Gives a kernel for each range. That of a row which is not supported takes no type, and is kept for its note."""
    kernel = Kernel(*(getattr(row, field.name) for field in fields(Kernel)))
    if not row.supported:
        if row.types or row.partial:
            raise OpdocgenError("`supported: false` stands beside `types` or `partial`; list only what is supported")
        opsets = row.opsets if names_version or row.opsets is not None else "1+"
        kernel = replace(kernel, types={MAIN_VARIABLE: ()}, opsets=opsets)
    if kernel.opsets is None:
        return [normalise_kernel(kernel)]
    ranges = str(kernel.opsets).strip(", ").split(",")
    if len(ranges) > _MOST_RANGES:
        raise OpdocgenError(f"`opsets` is over the limit of {_MOST_RANGES} ranges; join some, as in 6-21")
    return [normalise_kernel(replace(kernel, opsets=each.strip())) for each in ranges]
