"""Cuts a user's kernels into ranges that each mean one thing, once the versions of their operators are known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from opdocgen.base.ranges import earliest_end
from opdocgen.catalog.combinations import Combination
from opdocgen.catalog.coverage import is_refusal, served_versions
from opdocgen.catalog.release import MAIN_VARIABLE, Kernel
from opdocgen.catalog.schema import Schema

_Opsets = tuple[int, int | None]
"""The first and the last, or None for no end."""


def _opsets(kernel: Kernel, versions: Sequence[Schema]) -> _Opsets:
    served = [] if kernel.opsets else served_versions(kernel, versions)
    return (served[0].version, served[-1].until) if served else (kernel.first, kernel.last)


def _at(kernel: Kernel, first: int, last: int | None) -> Kernel:
    return replace(kernel, first=first, last=last, opsets=f"{first}+" if last is None else f"{first}-{last}")


def _holds(outer: _Opsets, inner: _Opsets) -> bool:
    return outer[0] <= inner[0] and earliest_end(outer[1], inner[1]) == inner[1]


def _without_opsets(kernel: Kernel, refused: _Opsets, versions: Sequence[Schema]) -> Iterator[Kernel]:
    """The narrower row is the exception, so a kernel inside a wider range that is not supported stays whole."""
    (first, last), (start, end) = _opsets(kernel, versions), refused
    is_apart = (last is not None and last < start) or (end is not None and end < first)
    if is_apart or ((first, last) != refused and _holds(refused, (first, last))):
        yield kernel
        return
    if first < start:
        yield _at(kernel, first, start - 1)
    if end is not None and (last is None or end < last):
        yield _at(kernel, end + 1, last)


def _names(schema: Schema) -> set[str]:
    return {MAIN_VARIABLE, *(each.name for each in schema.type_constraints), *(each.name for each in schema.parameters)}


def _counterpart(name: str, meant: Schema, other: Schema) -> str | None:
    """Follows a variable through its first parameter, which the other version has by name or else by position."""
    for own, theirs in ((meant.inputs, other.inputs), (meant.outputs, other.outputs)):
        for position, parameter in enumerate(own):
            if name in (parameter.type, parameter.name):
                same = [each for each in theirs if each.name == parameter.name] or theirs[position : position + 1]
                if same:
                    is_by_variable = name == parameter.type and other.constraint(same[0].type)
                    return same[0].type if is_by_variable else same[0].name
    return name if name in _names(other) else None


def _types_in(schema: Schema, kernel: Kernel, candidates: Sequence[Schema]) -> Combination:
    """The user means the names of the first version that has them all or, if none does, of the first that has each."""
    whole = [each for each in candidates if kernel.types.keys() <= _names(each)]
    types: Combination = {}
    for name in sorted(kernel.types, key=lambda name: name not in _names(schema)):
        meant = next((each for each in whole or [schema, *candidates] if name in _names(each)), schema)
        if counterpart := _counterpart(name, meant, schema) if name in _names(meant) else name:
            types.setdefault(counterpart, kernel.types[name])
    return dict(sorted(types.items()))


def _with_own_variables(kernel: Kernel, versions: Sequence[Schema]) -> Iterator[Kernel]:
    served = served_versions(kernel, versions) if kernel.types.keys() - {MAIN_VARIABLE} else []
    first, last = _opsets(kernel, versions)
    pieces = [
        (types, list(group))
        for types, group in groupby(served, lambda schema: _types_in(schema, kernel, [*served, *versions]))
    ]
    if all(types == kernel.types for types, _ in pieces):
        yield kernel
        return
    for types, group in pieces:
        yield _at(replace(kernel, types=types), max(first, group[0].version), earliest_end(last, group[-1].until))


def resolved(kernels: Sequence[Kernel], versions: Sequence[Schema]) -> list[Kernel]:
    """Takes the rows of one operator. No kernel then serves a refused opset, or names another version's variable."""
    refusals = list(filter(is_refusal, kernels))
    serving = [each for each in kernels if not is_refusal(each)]
    for refusal in refusals:
        refused = _opsets(refusal, versions)
        serving = [
            piece
            for each in serving
            for piece in (_without_opsets(each, refused, versions) if each.provider == refusal.provider else [each])
        ]
    return refusals + [piece for each in serving for piece in _with_own_variables(each, versions)]
