"""Finds the counterpart of each input and output in another version."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from opdocgen.model.schema import Parameter, Schema


class Pair(Struct, frozen=True):
    """An input or output, as two versions have it."""

    side: str
    """Either `input` or `output`."""
    old: Parameter
    new: Parameter
    old_position: int
    new_position: int


def match(old: Sequence[Parameter], new: Sequence[Parameter]) -> dict[int, int]:
    """Maps old positions to new ones. What kept its name has moved, and what is left and kept its place is renamed."""
    keys: list[Callable[[int, Parameter], object]] = [
        lambda i, p: (i, p.name),
        lambda _, p: p.name,
        lambda i, _: i,
    ]
    matched: dict[int, int] = {}
    for key in keys:
        taken = set(matched.values())
        free: dict[object, list[int]] = {}
        for j, parameter in enumerate(new):
            if j not in taken:
                free.setdefault(key(j, parameter), []).append(j)
        for i, parameter in enumerate(old):
            if i not in matched and (candidates := free.get(key(i, parameter))):
                matched[i] = candidates.pop(0)
    return dict(sorted(matched.items()))


def _loses_attribute(old: Schema, new: Schema, name: str) -> bool:
    kept = {attribute.name for attribute in new.attributes}
    return any(each.name.lower() == name.lower() and each.name not in kept for each in old.attributes)


def pairs(old: Schema, new: Schema) -> list[Pair]:
    """Gives the inputs, and then the outputs, that both versions have."""
    found = []
    for side, before, after in (("input", old.inputs, new.inputs), ("output", old.outputs, new.outputs)):
        for old_position, new_position in match(before, after).items():
            pair = Pair(side, before[old_position], after[new_position], old_position, new_position)
            is_renamed_input = side == "input" and pair.old.name != pair.new.name
            # An input that was an attribute, or becomes one, only happens to take the place of another.
            if is_renamed_input and (
                _loses_attribute(old, new, pair.new.name) or _loses_attribute(new, old, pair.old.name)
            ):
                continue
            found.append(pair)
    return found
