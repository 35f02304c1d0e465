"""The changes of one operator, and of many from one opset to another."""

from collections.abc import Iterable

from msgspec import Struct

from opdocgen.analysis.changes.change import Change
from opdocgen.analysis.changes.kinds import Kind
from opdocgen.analysis.changes.schemas import compare
from opdocgen.model.catalog import Operator, without_extensions
from opdocgen.model.schema import Schema


class Entry(Struct, frozen=True):
    """The changes from one version of an operator to another, or to itself in another release."""

    operator: Operator
    old_version: int | None
    """None for a version that is added."""
    new_version: int | None
    """None for a version that is removed."""
    changes: tuple[Change, ...]


class Step(Struct, frozen=True):
    """All changes between two points, which are opsets or the names of releases."""

    old: int | str
    new: int | str
    entries: tuple[Entry, ...]

    @property
    def changes(self) -> list[Change]:
        return [change for entry in self.entries for change in entry.changes]


def entry_between(operator: Operator, old: Schema | None, new: Schema | None, absence: str = "is removed") -> Entry:
    """Compares two versions, one of which may be missing. `absence` says why the new one is."""
    if old and new:
        return Entry(operator, old.version, new.version, tuple(compare(old, new)))
    if new:
        return Entry(operator, None, new.version, (Change(Kind.OPERATOR_ADDED, new=new.version, detail=new),))
    assert old
    return Entry(operator, old.version, None, (Change(Kind.OPERATOR_REMOVED, old=old.version, detail=absence),))


def version_entry(operator: Operator, schema: Schema) -> Entry:
    """Tells how a version differs from the one before. onnxruntime's extensions have a history of their own."""
    previous = None
    for each in operator.versions:
        if each.version < schema.version and each.extension == schema.extension:
            previous = each
    return entry_between(operator, previous, schema)


def between_opsets(operators: Iterable[Operator], old: int, new: int) -> Step:
    """Gives the net change. onnxruntime's extensions are no part of the standard's history."""
    entries = []
    for operator in operators:
        standard = without_extensions(operator)
        if (before := standard.at(old)) is not (after := standard.at(new)):
            entries.append(entry_between(operator, before, after, f"starts at opset {standard.versions[0].version}"))
    return Step(old, new, tuple(entries))
