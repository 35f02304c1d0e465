"""What each release of a provider gained or lost of an operator, as its runs of releases tell."""

from collections.abc import Collection, Iterator, Sequence

from opdocgen.analysis.changes.change import Change, KernelTypes
from opdocgen.analysis.changes.steps import Entry
from opdocgen.analysis.changes.timeline import Event
from opdocgen.analysis.runtimes.columns import Column
from opdocgen.base.ranges import earliest_end
from opdocgen.catalog import datatypes
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.schema import Schema
from opdocgen.catalog.support import Run, Way, main_variable


def _opsets(column: Column, schema: Schema, position: int) -> range:
    """Gives the opsets of a version that one release loads."""
    end = earliest_end(schema.until, column.entries[position].limits.get(schema.domain))
    return range(schema.version, (end or schema.version) + 1)


def _ways(column: Column, runs: Sequence[Run], position: int, opset: int) -> dict[str, Way]:
    reaches = [run.reach for run in runs if position in column.span(run)]
    return {reach.type: reach.way for reach in reaches if reach.includes(opset)}


def _kind(before: Way | None, after: Way | None) -> str | None:
    if (before is Way.KERNEL) != (after is Way.KERNEL):
        return "kernel-gained" if after is Way.KERNEL else "kernel-lost"
    if (before is None) != (after is None) and Way.UNKNOWN not in (before, after):
        return "running-gained" if after else "running-lost"
    return None


def _turns(column: Column, schema: Schema, runs: Sequence[Run], position: int) -> dict[tuple[str, str], list[int]]:
    """Gives the opsets at which each kind of change befalls each type in one release."""
    loaded_before = _opsets(column, schema, position - 1)
    found: dict[tuple[str, str], list[int]] = {}
    for opset in _opsets(column, schema, position):
        # An opset that is new can lose nothing, and gains only what the one before it lacked.
        is_new = opset not in loaded_before
        before = _ways(column, runs, position - 1, min(opset, loaded_before[-1])) if loaded_before else {}
        after = _ways(column, runs, position, opset)
        for type_ in datatypes.ordered([*before, *after]):
            kind = _kind(before.get(type_), after.get(type_))
            if kind and not (is_new and kind.endswith("-lost")):
                found.setdefault((kind, type_), []).append(opset)
    return found


def _changes(column: Column, schema: Schema, runs: Sequence[Run], position: int) -> Iterator[Change]:
    whole = list(_opsets(column, schema, position)), list(_opsets(column, schema, position - 1))
    alike: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for (kind, type_), opsets in _turns(column, schema, runs, position).items():
        is_whole = opsets == whole[0] or (opsets == whole[1] and kind.endswith("-lost"))
        alike.setdefault((kind, () if is_whole else tuple(opsets)), []).append(type_)
    for (kind, only_at), types in alike.items():
        row = {main_variable(schema): tuple(datatypes.ordered(types))} if column.states_types else {}
        shown = (row if schema.constraint(main_variable(schema)) else {},)
        detail = KernelTypes(shown if column.states_types else (), partly=False, opsets=only_at)
        old, new = (None, (row,)) if kind.endswith("-gained") else ((row,), None)
        yield Change(kind, column.provider, old, new, column.title, detail)


def gains(operator: Operator, columns: Sequence[Column], followed: Collection[str]) -> Iterator[Event]:
    """Gives an event for each version, provider and release at which the types that run, or have a kernel, differ.

    Of an operator that changes in place, the timeline tells that already for the `followed` providers.
    """
    for schema in operator.versions:
        for column in columns:
            is_told = schema.defined_by != "onnx" and column.provider in followed
            if is_told or not (column.has_history and column.speaks_of(schema)):
                continue
            runs = column.runs(schema)
            turns = {position for run in runs for position in (column.span(run).start, column.span(run).stop)}
            for position in sorted(turns - {0, len(column.entries)}):
                if changes := tuple(_changes(column, schema, runs, position)):
                    release = column.entries[position]
                    after_gap = column.entries[position - 1].version if release.follows_gap else ""
                    entry = Entry(operator, schema.version, schema.version, changes)
                    package = column.package if column.declared and column.declared.is_plugin else "onnxruntime"
                    yield Event(f"{package} {release.version}", release.version, after_gap, [entry])
