"""Changes in what types a node may have. Resolved sets are compared, never the names of type variables."""

from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec import Struct

from opdocgen.analysis.changes.change import Change
from opdocgen.analysis.changes.kinds import Kind
from opdocgen.analysis.changes.pairing import Pair
from opdocgen.model.schema import Parameter, Schema, unused_constraints

ANY = "any other type"


def _beyond(these: Sequence[str], those: Sequence[str]) -> list[str]:
    """Gives the types that the first list allows and the second does not. An empty list allows any type."""
    if not those:
        return []
    if not these:
        return [ANY]
    return [type_ for type_ in these if type_ not in those]


def _tie(schema: Schema, parameter: Parameter) -> str | None:
    """Gives what the parameters that must have the same type share: a variable, or the one type that they allow."""
    types = schema.resolve(parameter.type)
    if len(types) == 1:
        return types[0]
    return parameter.type if types and parameter.homogeneous else None


class _Tie(Struct, frozen=True):
    """A parameter that has the type of some others in one version, and need not in the other."""

    name: str
    tied_to: list[str]


def _new_ties(loose: Schema, tied: Schema, pairs: list[tuple[str, Parameter, Parameter]]) -> Iterator[_Tie]:
    """Finds the ties that only `tied` has. Each of `pairs` is a name, with the parameter in `loose` and in `tied`."""
    groups_by_variable: dict[str, dict[object, list[str]]] = {}
    for position, (name, in_loose, in_tied) in enumerate(pairs):
        variable = _tie(tied, in_tied)
        # Ties to one fixed type are already told as types gained or lost.
        if variable and len(tied.resolve(in_tied.type)) > 1:
            groups = groups_by_variable.setdefault(variable, {})
            group = _tie(loose, in_loose) or position  # a parameter with no tie is a group of its own
            groups.setdefault(group, []).append(name)
    for groups in groups_by_variable.values():
        first, *others = groups.values()
        for name in chain(*others):
            yield _Tie(name, first)


def _unused(schema: Schema) -> dict[str, list[str]]:
    return {each.name: list(each.types) for each in unused_constraints(schema)}


def type_changes(old: Schema, new: Schema, pairs: Sequence[Pair]) -> Iterator[Change]:
    """Reports the types that each parameter gains or loses, and the parameters that are tied or untied."""
    for pair in pairs:
        before, after = old.resolve(pair.old.type), new.resolve(pair.new.type)
        if lost := _beyond(before, after):
            yield Change(Kind.TYPES_LOST, pair.new.name, old=lost, role=pair.side)
        if gained := _beyond(after, before):
            yield Change(Kind.TYPES_GAINED, pair.new.name, new=gained, role=pair.side)
        if pair.old.type != pair.new.type and (old.constraint(pair.old.type) or new.constraint(pair.new.type)):
            yield Change(Kind.TYPE_VARIABLE_CHANGED, pair.new.name, pair.old.type, pair.new.type, pair.side)

    for tie in _new_ties(old, new, [(pair.new.name, pair.old, pair.new) for pair in pairs]):
        yield Change(Kind.TYPES_TIED, tie.name, new=tie.tied_to)
    for tie in _new_ties(new, old, [(pair.new.name, pair.new, pair.old) for pair in pairs]):
        yield Change(Kind.TYPES_UNTIED, tie.name, old=tie.tied_to)

    before_unused, after_unused = _unused(old), _unused(new)
    for name in before_unused | after_unused:
        if before_unused.get(name) != after_unused.get(name):
            yield Change(Kind.UNUSED_CONSTRAINT_CHANGED, name, before_unused.get(name), after_unused.get(name))
