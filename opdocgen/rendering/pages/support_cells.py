"""Words one cell of a support table: since which release some types run on one provider, and how."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base.ranges import earliest_end
from opdocgen.history import ExecutionMode, Run
from opdocgen.history.providers import ProviderHistory
from opdocgen.model.schema import Schema

NO, CANNOT_TELL = "No", "Cannot tell"
WAYS = {
    ExecutionMode.FUNCTION: "through its body",
    ExecutionMode.CAST: "through casts",
    ExecutionMode.NOTHING: "with no kernel",
}


class _Streak(Struct, frozen=True):
    """The releases, up to the newest, in which a type has run without a break at some opsets."""

    start: int
    """The position of the first one in its column."""
    first_opset: int
    last_opset: int | None
    current: tuple[Run, ...]
    """How it runs in the newest."""
    began_otherwise: bool = False
    """Whether it ran in another way at the start."""


def _release(column: ProviderHistory, position: int) -> str:
    entry = column.entries[position]
    if not column.has_history:
        return "Yes"
    if entry.follows_gap:
        return f"After {column.entries[position - 1].version}, by {entry.version}"
    return entry.version if position else f"{entry.version} or earlier"


def _pieces(current: Run, runs: Sequence[Run]) -> list[Run]:
    """Splits a run at each opset at which any other starts or ends, since the pieces may have different pasts."""
    reach = current.reach
    bounds = {run.reach.first_opset for run in runs} | {
        run.reach.last_opset + 1 for run in runs if run.reach.last_opset
    }
    pieces = []
    for first, following in pairwise([*sorted(filter(reach.includes, bounds)), None]):
        assert first is not None
        last = following - 1 if following else reach.last_opset
        pieces.append(replace(current, reach=replace(reach, first_opset=first, last_opset=last)))
    return pieces


def _streak(column: ProviderHistory, domain: str, current: Run, runs: Sequence[Run]) -> _Streak:
    """Follows a run back through those that it took over from."""
    first, opset = current, current.reach.first_opset
    while True:
        start = column.span(first).start
        before = [
            run for run in runs if run.reach.runs and run.reach.includes(opset) and column.span(run).stop == start
        ]
        if not before:
            break
        first = before[0]
    start = max(start, column.first_to_load(domain, opset) or 0)
    began_otherwise = first.reach.way is not current.reach.way and start < column.span(current).start
    return _Streak(start, opset, current.reach.last_opset, (current,), began_otherwise)


def _continues(column: ProviderHistory, domain: str, streak: _Streak, following: _Streak) -> bool:
    """Tells whether later opsets have run for as long as the earlier ones, as far as the releases loaded them."""
    if streak.last_opset is None or following.first_opset != streak.last_opset + 1:
        return False
    is_same_sort = (streak.current[0].reach.way is ExecutionMode.KERNEL) == (
        following.current[0].reach.way is ExecutionMode.KERNEL
    )
    is_as_whole = streak.current[0].reach.partial == following.current[0].reach.partial
    loading = column.first_to_load(domain, following.first_opset) or 0
    return is_same_sort and is_as_whole and following.start == max(streak.start, loading)


def _joined(column: ProviderHistory, domain: str, streaks: Sequence[_Streak]) -> list[_Streak]:
    joined: list[_Streak] = []
    for streak in streaks:
        if joined and _continues(column, domain, joined[-1], streak):
            last = joined.pop()
            streak = _Streak(
                last.start, last.first_opset, streak.last_opset, last.current + streak.current, last.began_otherwise
            )
        joined.append(streak)
    return joined


def _opsets(first: int, last: int | None, schema: Schema, end: int | None) -> str:
    """Names the opsets, unless they are all those of the version that the newest release loads."""
    ends_early = last is not None and (end is None or last < end) and last != schema.until
    if first > schema.version and ends_early:
        return f"at opset {first}" if first == last else f"at opsets {first} to {last}"
    if first > schema.version:
        return f"from opset {first}"
    return f"up to opset {last}" if ends_early else ""


def _streak_words(column: ProviderHistory, streak: _Streak, schema: Schema, end: int | None) -> str:
    newest = streak.current[0]
    ways = dict.fromkeys(WAYS[run.reach.way] for run in streak.current if run.reach.way in WAYS)
    way = " or ".join(ways).replace(" or through", " or")
    parts = [_release(column, streak.start), way]
    if newest.reach.way is ExecutionMode.KERNEL and streak.began_otherwise:
        parts[1] = f"with a kernel since {newest.first}"
    parts += "partly" if newest.reach.partial else "", _opsets(streak.first_opset, streak.last_opset, schema, end)
    return ", ".join(filter(None, parts))


def _past(column: ProviderHistory, runs: Sequence[Run], before: int) -> str:
    """Names the releases before a position in which the type ran."""
    positions = {position for run in runs if run.reach.runs for position in column.span(run) if position < before}
    spans = []
    for has_run, group in groupby(range(before), positions.__contains__):
        if has_run:
            first, *others = group
            spans.append(
                column.entries[first].version + (f" to {column.entries[others[-1]].version}" if others else "")
            )
    return " and ".join(spans)


def cell_at(column: ProviderHistory, schema: Schema, runs: Sequence[Run], opset: int) -> str:
    """Words the runs of one type for a model of one opset."""
    loading = column.first_to_load(schema.domain, opset)
    if loading is None:
        return NO
    narrowed = []
    for run in runs:
        if run.reach.includes(opset) and loading < column.span(run).stop:
            first = column.entries[max(column.span(run).start, loading)].version
            narrowed.append(Run(replace(run.reach, first_opset=schema.version, last_opset=None), first, run.last))
    return cell(column, schema, narrowed)


def cell(column: ProviderHistory, schema: Schema, runs: Sequence[Run]) -> str:
    """Words the runs of one type."""
    end = earliest_end(schema.until, column.entries[-1].limits.get(schema.domain))
    current = sorted((run for run in runs if run.last is None), key=lambda run: run.reach.first_opset)
    pieces = [piece for run in current if run.reach.runs for piece in _pieces(run, runs)]
    streaks = [
        _streak(column, schema.domain, each, runs) for each in pieces if not end or each.reach.first_opset <= end
    ]
    parts = [_streak_words(column, each, schema, end) for each in _joined(column, schema.domain, streaks)]
    for reach in (run.reach for run in current if not run.reach.runs):
        opsets = _opsets(reach.first_opset, reach.last_opset, schema, end)
        parts.append(f"{CANNOT_TELL.lower() if parts else CANNOT_TELL} {opsets}".strip())
    past = _past(column, runs, min((each.start for each in streaks), default=len(column.entries)))
    if past:
        parts.append(f"also in {past}" if parts else f"Ended: ran in {past}")
    return "; ".join(parts) or NO
