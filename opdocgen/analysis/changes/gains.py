"""What each release of a provider gained or lost of an operator, as its runs of releases tell."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from opdocgen.analysis.changes.timeline import Event
from opdocgen.analysis.runtimes.columns import ProviderHistory
from opdocgen.base.ranges import earliest_end
from opdocgen.catalog.support import ExecutionMode, Reach, Run
from opdocgen.changes import Change, Entry, KernelTypes, Kind
from opdocgen.model import datatypes
from opdocgen.model.catalog import Operator
from opdocgen.model.schema import Schema, main_variable

_LOSSES = (Kind.KERNEL_LOST, Kind.RUNNING_LOST)


def _opsets(column: ProviderHistory, schema: Schema, position: int) -> range:
    """Gives the opsets of a version that one release loads."""
    end = earliest_end(schema.until, column.entries[position].limits.get(schema.domain))
    return range(schema.version, (end or schema.version) + 1)


def _reaches_in(column: ProviderHistory, runs: Sequence[Run], position: int) -> list[Reach]:
    return [run.reach for run in runs if position in column.span(run)]


def _ways(reaches: Iterable[Reach], opset: int) -> dict[str, ExecutionMode]:
    return {reach.type: reach.way for reach in reaches if reach.includes(opset)}


def _kind(before: ExecutionMode | None, after: ExecutionMode | None) -> Kind | None:
    if (before is ExecutionMode.KERNEL) != (after is ExecutionMode.KERNEL):
        return Kind.KERNEL_GAINED if after is ExecutionMode.KERNEL else Kind.KERNEL_LOST
    if (before is None) != (after is None) and ExecutionMode.UNKNOWN not in (before, after):
        return Kind.RUNNING_GAINED if after else Kind.RUNNING_LOST
    return None


def _turns(
    column: ProviderHistory, schema: Schema, runs: Sequence[Run], position: int
) -> dict[tuple[Kind, str], list[int]]:
    """Gives the opsets at which each kind of change befalls each type in one release."""
    loaded_before = _opsets(column, schema, position - 1)
    reaches_before, reaches = _reaches_in(column, runs, position - 1), _reaches_in(column, runs, position)
    found: dict[tuple[Kind, str], list[int]] = {}
    for opset in _opsets(column, schema, position):
        # An opset that is new can lose nothing, and gains only what the one before it lacked.
        is_new = opset not in loaded_before
        before = _ways(reaches_before, min(opset, loaded_before[-1])) if loaded_before else {}
        after = _ways(reaches, opset)
        for type_ in datatypes.ordered([*before, *after]):
            kind = _kind(before.get(type_), after.get(type_))
            if kind and not (is_new and kind in _LOSSES):
                found.setdefault((kind, type_), []).append(opset)
    return found


def _changes(column: ProviderHistory, schema: Schema, runs: Sequence[Run], position: int) -> Iterator[Change]:
    loaded, loaded_before = list(_opsets(column, schema, position)), list(_opsets(column, schema, position - 1))
    alike: dict[tuple[Kind, tuple[int, ...]], list[str]] = {}
    for (kind, type_), opsets in _turns(column, schema, runs, position).items():
        is_whole = opsets == loaded or (opsets == loaded_before and kind in _LOSSES)
        alike.setdefault((kind, () if is_whole else tuple(opsets)), []).append(type_)
    for (kind, only_at), types in alike.items():
        row = {main_variable(schema): tuple(datatypes.ordered(types))} if column.states_types else {}
        shown = (row if schema.constraint(main_variable(schema)) else {},)
        detail = KernelTypes(shown if column.states_types else (), partly=False, opsets=only_at)
        old, new = ((row,), None) if kind in _LOSSES else (None, (row,))
        yield Change(kind, column.provider, old, new, column.title, detail)


def gains(operator: Operator, columns: Sequence[ProviderHistory], followed: Collection[str]) -> Iterator[Event]:
    """Gives an event for each version, provider and release at which the types that run, or have a kernel, differ.

    Of an operator that changes in place, the timeline tells that already for the `followed` providers.
    """
    for schema in operator.versions:
        for column in columns:
            is_told = schema.defined_by != "onnx" and column.provider in followed
            if is_told or not (column.has_history and column.has_data_for(schema)):
                continue
            runs = column.runs(schema)
            spans = set(map(column.span, runs))
            turns = {position for span in spans for position in (span.start, span.stop)}
            for position in sorted(turns - {0, len(column.entries)}):
                if changes := tuple(_changes(column, schema, runs, position)):
                    release = column.entries[position]
                    after_gap = column.entries[position - 1].version if release.follows_gap else ""
                    entry = Entry(operator, schema.version, schema.version, changes)
                    package = column.package if column.declared and column.declared.is_plugin else "onnxruntime"
                    yield Event(f"{package} {release.version}", release.version, after_gap, [entry])
