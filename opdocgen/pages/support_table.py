"""Where a version runs, and since which release: the table of signs, its remarks, and their key."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import all_of, one_of
from opdocgen.base.ranges import earliest_end
from opdocgen.compatibility.nodes import short_type
from opdocgen.history import ExecutionMode, SupportStatement, published
from opdocgen.history.operators import History, OperatorHistory
from opdocgen.history.revisions import Arrival, version_in
from opdocgen.history.support import ProviderHistory
from opdocgen.model import PACKAGES, Schema, datatypes
from opdocgen.model.conditions import condition_words
from opdocgen.model.variables import ANY_TYPE, DataVariable, data_variables
from opdocgen.notes import built_in_facts
from opdocgen.text import NO, PARTLY, UNKNOWN, YES, Block, Inline, Span, Table, code, joined, paragraph, phrase

KEY = (
    f"{YES} runs in every known release, or since the one beside it. {PARTLY} runs partly, {NO} does not run, and of "
    f"{UNKNOWN} that cannot be told. A number in brackets refers to a remark under the table."
)
_MOST_LISTED = 8


class _Streak(Struct, frozen=True):
    """The releases, up to the newest, in which a type has run without a break at some opsets."""

    start: int
    """The position of the first one in its column."""
    first_opset: int
    last_opset: int | None
    current: tuple[SupportStatement, ...]
    """How it runs in the newest."""


class _Cell(Struct, frozen=True):
    """What one provider does with one type."""

    sign: str = NO
    release: str = ""
    remark: str = ""
    by_opset: tuple[tuple[int, int | None, str, str], ...] = ()
    """The sign and the release for each range of opsets, if they are not the same for all."""


_NOTHING = _Cell()


def release_name(column: ProviderHistory, position: int) -> str:
    """Gives `1.21` for 1.21.0, and nothing for the oldest release that is known."""
    version = column.entries[position].version if position else ""
    return version.removesuffix(".0") if version.count(".") == 2 else version


def _pieces(current: SupportStatement, statements: Sequence[SupportStatement]) -> list[SupportStatement]:
    """Splits a statement at each opset at which any other starts or ends, since the pieces may have different pasts."""
    support = current.support
    bounds = {statement.support.first_opset for statement in statements} | {
        statement.support.last_opset + 1 for statement in statements if statement.support.last_opset
    }
    pieces = []
    for first, following in pairwise([*sorted(filter(support.includes, bounds)), None]):
        assert first is not None
        last = following - 1 if following else support.last_opset
        pieces.append(replace(current, support=replace(support, first_opset=first, last_opset=last)))
    return pieces


def _streak(
    column: ProviderHistory, domain: str, current: SupportStatement, statements: Sequence[SupportStatement]
) -> _Streak:
    """Follows a statement back through those that it took over from."""
    first, opset = current, current.support.first_opset
    while True:
        start = column.span(first).start
        before = [
            statement
            for statement in statements
            if statement.support.runs and statement.support.includes(opset) and column.span(statement).stop == start
        ]
        if not before:
            break
        first = before[0]
    start = max(start, column.first_to_load(domain, opset) or 0)
    return _Streak(start, opset, current.support.last_opset, (current,))


def _continues(column: ProviderHistory, domain: str, streak: _Streak, following: _Streak) -> bool:
    """Tells whether later opsets have run for as long as the earlier ones, as far as the releases loaded them."""
    if streak.last_opset is None or following.first_opset != streak.last_opset + 1:
        return False
    is_same_sort = (streak.current[0].support.mode is ExecutionMode.KERNEL) == (
        following.current[0].support.mode is ExecutionMode.KERNEL
    )
    is_as_whole = streak.current[0].support.conditions == following.current[0].support.conditions
    loading = column.first_to_load(domain, following.first_opset) or 0
    return is_same_sort and is_as_whole and following.start == max(streak.start, loading)


def _joined(column: ProviderHistory, domain: str, streaks: Sequence[_Streak]) -> list[_Streak]:
    joined: list[_Streak] = []
    for streak in streaks:
        if joined and _continues(column, domain, joined[-1], streak):
            last = joined.pop()
            streak = _Streak(last.start, last.first_opset, streak.last_opset, last.current + streak.current)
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


def _ways(streak: _Streak, schema: Schema) -> str:
    # onnxruntime does not expose the bodies of its own operators, so their pages show none.
    body = "other operators" if schema.defined_by == "onnxruntime" and not schema.bodies else "its body"
    words = {ExecutionMode.FUNCTION: body, ExecutionMode.CAST: "casts to float"}
    ways = dict.fromkeys(words[each.support.mode] for each in streak.current if each.support.mode in words)
    return f"through {' or '.join(ways)}" if ways else ""


def _streak_remarks(
    column: ProviderHistory, streaks: Sequence[_Streak], schema: Schema, end: int | None
) -> Iterator[str]:
    """Says what the sign and the release of the first streak do not."""
    for streak in streaks:
        opsets, ways = _opsets(streak.first_opset, streak.last_opset, schema, end), _ways(streak, schema)
        since = release_name(column, streak.start) if streak.start != streaks[0].start else None
        when = "" if since is None else f"since {since}" if since else "in every known release"
        if opsets or ways or when:
            only = "only" if opsets and len(streaks) == 1 else ""
            yield " ".join(filter(None, ["It runs", only, opsets, ways, when])) + "."
        if conditions := streak.current[0].support.conditions:
            yield f"{f'{opsets.capitalize()} it' if streaks[1:] else 'It'} {condition_words(conditions)}."
        if column.entries[streak.start].follows_gap:
            before, first = column.entries[streak.start - 1 : streak.start + 1]
            yield f"It came {gap_words(before.version, first.version)}."


def _covers(streaks: Sequence[_Streak], schema: Schema, end: int | None) -> bool:
    """Tells whether they hold every opset of the version that the newest release loads."""
    whole = _opsets(streaks[0].first_opset, streaks[-1].last_opset, schema, end) == ""
    return whole and all(before.last_opset == after.first_opset - 1 for before, after in pairwise(streaks))


def _past(column: ProviderHistory, statements: Sequence[SupportStatement], before: int) -> str:
    """Names the releases before a position in which the type ran."""
    positions = {
        position
        for statement in statements
        if statement.support.runs
        for position in column.span(statement)
        if position < before
    }
    spans = []
    for has_run, group in groupby(range(before), positions.__contains__):
        if has_run:
            first, *others = group
            spans.append(
                column.entries[first].version + (f" to {column.entries[others[-1]].version}" if others else "")
            )
    return " and ".join(spans)


def _at_opset(
    column: ProviderHistory, schema: Schema, statements: Sequence[SupportStatement], opset: int
) -> Iterator[SupportStatement]:
    """Narrows the statements of one type to a model of one opset."""
    loading = column.first_to_load(schema.domain, opset)
    for statement in statements:
        if loading is not None and statement.support.includes(opset) and loading < column.span(statement).stop:
            first = column.entries[max(column.span(statement).start, loading)].version
            support = replace(statement.support, first_opset=schema.version, last_opset=None)
            yield SupportStatement(support, first, statement.version_last)


def _cell(column: ProviderHistory, schema: Schema, statements: Sequence[SupportStatement]) -> _Cell:
    """Sums up the statements of one type."""
    end = earliest_end(schema.until, column.entries[-1].limits.get(schema.domain))
    current = sorted(
        (each for each in statements if each.version_last is None), key=lambda each: each.support.first_opset
    )
    pieces = [piece for statement in current if statement.support.runs for piece in _pieces(statement, statements)]
    loaded = [each for each in pieces if not end or each.support.first_opset <= end]
    streaks = _joined(column, schema.domain, [_streak(column, schema.domain, each, statements) for each in loaded])
    unknown = [each.support for each in current if not each.support.runs]

    remarks = list(_streak_remarks(column, streaks, schema, end))
    is_whole = bool(streaks) and _covers(streaks, schema, end)
    untold = [words for each in unknown if (words := _opsets(each.first_opset, each.last_opset, schema, end))]
    if untold:
        remarks.append(f"Whether it runs {all_of(untold)} cannot be told.")
    elif streaks[1:] and not is_whole:
        remarks.append("It runs at no other opset.")
    if past := _past(column, statements, min((each.start for each in streaks), default=len(column.entries))):
        remarks.append(f"It {'also ' * bool(streaks)}{'ran' if column.states_types else 'was listed'} in {past}.")

    by_opset = [(each.first_opset, each.last_opset, UNKNOWN, "") for each in unknown]
    for streak in streaks:
        sign = PARTLY if streak.current[0].support.conditions else YES
        by_opset.append((streak.first_opset, streak.last_opset, sign, release_name(column, streak.start)))
    sign = UNKNOWN if unknown else NO
    if streaks:
        sign = YES if is_whole and all(each[2] == YES for each in by_opset) else PARTLY
    if streaks and column.states_types and all(each.support.unstated for each in loaded):
        lacking = all_of(loaded[0].support.unstated)
        return _Cell(UNKNOWN, remark=" ".join([f"It is listed, and its {lacking} are not stated.", *remarks]))
    is_alike = len(by_opset) <= 1 and (is_whole or not (streaks or untold))
    release = release_name(column, streaks[0].start) if streaks else ""
    return _Cell(sign, release, " ".join(remarks), () if is_alike else tuple(by_opset))


_Cells = dict[tuple[str, str], _Cell]
"""What one column says of each type of each data variable."""


def gap_words(before: str, after: str) -> str:
    return f"after {before}, by {after}"


def member_since(arrival: Arrival, history: History) -> str:
    """Gives what follows a member's type, such as ", since 1.20.0"."""
    if arrival.is_across_gap:
        return f", added {gap_words(version_in(arrival.before), version_in(arrival.release))}"
    if history.is_built_in:
        return f", since {version_in(arrival.release)}"
    return f", since {arrival.release}" + ("" if arrival.before else " or earlier")


def _cells(column: ProviderHistory, schema: Schema, opset: int | None) -> _Cells:
    """Most types have the same support, so each kind of cell is worked out once."""
    by_type: dict[tuple[str, str], list[SupportStatement]] = {}
    for statement in column.statements(schema):
        by_type.setdefault((statement.support.parameter, statement.support.type), []).append(statement)
    known: dict[object, _Cell] = {}
    cells = {}
    for type_, statements in by_type.items():
        fate = tuple(
            (each.version_added, each.version_last, each.support.terms, each.support.unstated) for each in statements
        )
        if fate not in known:
            narrowed = list(_at_opset(column, schema, statements, opset)) if opset else statements
            known[fate] = _cell(column, schema, narrowed)
        if known[fate] != _NOTHING:
            cells[type_] = known[fate]
    return cells


def type_words(types: Sequence[str]) -> Inline:
    """Lists tensors by their elements, and other types by their containers."""
    if list(types) == [ANY_TYPE]:
        return phrase("Any type")
    tensors = [short_type(each) for each in types if short_type(each) != each]
    containers: dict[str, list[str]] = {}
    for container, elements in datatypes.by_container(each for each in types if short_type(each) == each).items():
        containers.setdefault(elements.replace(" | ", ", "), []).append(container.replace("*", "E"))
    parts = [", ".join(tensors)] if tensors else []
    for elements, names in containers.items():
        is_one = len(names) == 1 and "," not in elements
        parts.append(names[0].replace("E", elements) if is_one else f"{', '.join(names)} with E = {elements}")
    return joined(parts, "; ")


_Rows = tuple[tuple[Inline, tuple[_Cell, ...]], ...]


def _rows(by_column: Mapping[ProviderHistory, _Cells], variable: DataVariable) -> _Rows:
    """Gives a row for each group of types that have the same support."""
    types, own = variable.types, variable.parameter
    if types == (ANY_TYPE,):  # the kernels may name types where the schema does not
        types = datatypes.ordered(type_ for cells in by_column.values() for _, type_ in cells if type_) or types
    groups: dict[tuple[_Cell, ...], list[str]] = {}
    for type_ in types:
        row = tuple(cells.get((own, type_)) or cells.get((own, ANY_TYPE), _NOTHING) for cells in by_column.values())
        groups.setdefault(row, []).append(type_)
    rows = []
    for row in sorted(groups, key=lambda row: sum(cell.sign == NO for cell in row)):
        label = type_words(groups[row])
        if set(row) == {_NOTHING} and len(groups[row]) > _MOST_LISTED:
            label = phrase("All other types" if len(groups) > 1 else "All types")
        rows.append((label, row))
    return tuple(rows)


def _origin(past: OperatorHistory, schema: Schema) -> str:
    """Tells when the version came, unless that was before the oldest release that is known."""
    if schema.defined_by == "onnx":
        opset = published.onnx_opsets().get((schema.domain, schema.version))
        return f"Opset {opset.opset} came with onnx {opset.release} and IR version {opset.ir_version}." if opset else ""
    origin = past.origin(schema)
    if origin is None or not origin.version.before:
        return ""
    arrival = origin.version
    across = gap_words(arrival.before, version_in(arrival.release)) if arrival.is_across_gap else ""
    return f"It came {across or f'with {arrival.release}'}."


def opset_needs(columns: Sequence[ProviderHistory], domain: str, opset: int) -> str:
    """Says which release an opset needs, whatever the operator. It says nothing if even the oldest loads it."""
    column = next((each for each in columns if each.has_history), None)
    position = column.first_to_load(domain, opset) if column else 0
    if column is None or position == 0:
        return ""
    if position is None:
        return f"{column.package} does not load opset {opset} yet."
    return f"Opset {opset} needs {column.package} {column.entries[position].version} or later."


def runs_now(column: ProviderHistory, schema: Schema) -> bool:
    """Tells whether some type of a version runs in the provider's newest release."""
    return any(each.version_last is None and each.support.runs for each in column.statements(schema))


class SupportTable:
    """What the providers that can tell say of one version, for all its opsets or for the one that was chosen."""

    def __init__(self, history: History, past: OperatorHistory, schema: Schema, chosen_opset: int | None) -> None:
        self._history, self._past, self._schema = history, past, schema
        is_in_effect = chosen_opset and schema.version <= chosen_opset <= (schema.until or chosen_opset)
        self._opset = chosen_opset if is_in_effect else None
        self.known = known = [column for column in history.providers if column.has_data_for(schema)]
        self.columns = [each for each in known if each.states_types]
        self._tables = [each for each in known if not each.states_types and built_in_facts(schema.key).needs_kernel]
        self._remarks: dict[str, int] = {}

    @cached_property
    def _cells(self) -> dict[ProviderHistory, _Cells]:
        return {column: _cells(column, self._schema, self._opset) for column in self.columns}

    def having(self, *signs: str) -> list[ProviderHistory]:
        return [column for column, cells in self._cells.items() if any(each.sign in signs for each in cells.values())]

    def _words(self, cell: _Cell) -> Inline:
        """Cells with the same remark share its number."""
        number = self._remarks.setdefault(cell.remark, len(self._remarks) + 1) if cell.remark else 0
        sign = Span("sign", cell.sign, msgspec.json.encode(cell.by_opset).decode() if cell.by_opset else "")
        return phrase((sign,), cell.release and f" {cell.release}", f" ({number})" if number else "")

    def _table(self) -> Table:
        """Variables whose rows are the same share them."""
        variables = data_variables(self._schema)
        alike: dict[_Rows, list[str]] = {}
        for variable in variables:
            alike.setdefault(_rows(self._cells, variable), []).append(variable.name)
        names = [joined(map(code, each)) for each in alike.values()]
        is_of_one = len(alike) == 1 and self._schema.constraint(variables[0].name)
        rows = [
            (phrase("Type of ", names[0]) if is_of_one else phrase("Type"), *(phrase(c.title) for c in self.columns))
        ]
        for name, own in zip(names, alike, strict=True):
            for label, cells in own:
                rows.append((phrase(name, ": ", label) if len(alike) > 1 else label, *map(self._words, cells)))
        return Table(tuple(rows), "support")

    def _listed(self) -> Table:
        """For the providers that are known from tables with no types, one cell is about the whole operator."""
        cells = (_cells(each, self._schema, self._opset).get(("", ANY_TYPE), _NOTHING) for each in self._tables)
        head = phrase("Makers' tables"), *(phrase(each.title) for each in self._tables)
        return Table((head, (phrase("Listed, with no types"), *map(self._words, cells))), "support")

    def _sentences(self) -> Iterator[str]:
        schema, opset = self._schema, self._opset
        if opset and opset > schema.version:
            yield f"The table is for opset {opset}."
        is_unloadable = any(each.first_to_load(schema.domain, schema.version) is None for each in self.columns[:1])
        if opset or is_unloadable:
            yield opset_needs(self.columns, schema.domain, opset or schema.version)
        if schema.bodies and any(
            each.builds and each.builds[-1].release.package != "onnxruntime" for each in self.columns
        ):
            yield "A list of kernels does not tell whether its runtime expands the function body instead."
        if schema.source in PACKAGES and self._history.is_on:
            yield _origin(self._past, schema)

    @cached_property
    def blocks(self) -> list[Block]:
        """Names no release of which nothing is particular to this operator, so that a new one leaves the page alone."""
        blocks: list[Block] = [self._table()] if self.columns else []
        blocks += [self._listed()] if self._tables else []
        for remark, number in self._remarks.items():
            blocks += paragraph(f"({number}) {remark}")
        return blocks + paragraph(" ".join(filter(None, self._sentences())))


def _build_words(column: ProviderHistory) -> str:
    provider, last = column.declared, column.entries[-1].version
    if not column.has_history:
        return "" if " in " in column.title else f"{column.title} is as in {column.builds[-1].build.label}"
    releases = " to ".join(dict.fromkeys([column.entries[0].version, last]))
    words = f"{column.title} is as in {provider.distribution if provider else column.package} {releases}"
    if provider and provider.last_release == last:
        return f"{words}, with which it ended"
    return (
        f"{words}, a plugin for onnxruntime {provider.first_host} and later"
        if provider and provider.is_plugin
        else words
    )


def key(columns: Sequence[ProviderHistory]) -> list[Block]:
    """Says how to read the tables, and which builds they speak of."""
    if not columns:
        return []
    listing = [each.title for each in columns if not each.states_types]
    sentences = [KEY, "A release counts only for the opsets that it loads." * any(each.has_history for each in columns)]
    if listing:
        sentences.append(f"Of {one_of(listing)}, only what the makers' tables list is known.")
    builds = [f"{words}." for words in map(_build_words, columns) if words]
    return paragraph(" ".join(filter(None, sentences))) + paragraph(" ".join(builds))
