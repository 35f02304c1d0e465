"""Since which release, and on which hardware: the table near the top of a version, and the words of its cells."""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import all_of, one_of
from opdocgen.base.ranges import earliest_end, version_order
from opdocgen.compatibility.nodes import short_type
from opdocgen.history import ExecutionMode, SupportStatement, published
from opdocgen.history.operators import History, OperatorHistory
from opdocgen.history.revisions import Arrival, version_in
from opdocgen.history.support import ProviderHistory
from opdocgen.model import PACKAGES, Schema, datatypes
from opdocgen.model.conditions import Condition, Trait, condition_words
from opdocgen.model.variables import ANY_TYPE, DataVariable, data_variables
from opdocgen.notes import built_in_facts
from opdocgen.text import Block, Inline, Paragraph, Table, code, joined, paragraph, phrase

NO, CANNOT_TELL = "No", "Cannot tell"
MODES = {
    ExecutionMode.FUNCTION: "through its body",
    ExecutionMode.CAST: "through casts",
    ExecutionMode.NOTHING: "with no kernel",
}


_Remarks = dict[tuple[Condition, ...], int]
"""The number of each remark under a table."""


class _Streak(Struct, frozen=True):
    """The releases, up to the newest, in which a type has run without a break at some opsets."""

    start: int
    """The position of the first one in its column."""
    first_opset: int
    last_opset: int | None
    current: tuple[SupportStatement, ...]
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
    began_otherwise = first.support.mode is not current.support.mode and start < column.span(current).start
    return _Streak(start, opset, current.support.last_opset, (current,), began_otherwise)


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


def _mark(conditions: tuple[Condition, ...], remarks: _Remarks) -> str:
    """Refers to the remark that says what is missing. Cells with the same conditions share one."""
    number = remarks.setdefault(conditions, len(remarks) + 1)
    is_of_all_nodes = all(each.trait in (Trait.OPTION, Trait.PROCESSOR) for each in conditions)
    return f"{'on a condition' if is_of_all_nodes else 'partly'} ({number})"


def _streak_words(column: ProviderHistory, streak: _Streak, schema: Schema, end: int | None, remarks: _Remarks) -> str:
    newest = streak.current[0]
    modes = dict.fromkeys(
        MODES[statement.support.mode] for statement in streak.current if statement.support.mode in MODES
    )
    mode = " or ".join(modes).replace(" or through", " or")
    if not schema.bodies and schema.defined_by == "onnxruntime":  # it exposes no body, so the page shows none
        mode = mode.replace("its body", "other operators")
    parts = [_release(column, streak.start), mode]
    if newest.support.mode is ExecutionMode.KERNEL and streak.began_otherwise:
        parts[1] = f"with a kernel since {newest.version_added}"
    parts.append(_opsets(streak.first_opset, streak.last_opset, schema, end))
    if newest.support.conditions:
        parts.append(_mark(newest.support.conditions, remarks))
    return ", ".join(filter(None, parts))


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


def _cell_at(
    column: ProviderHistory, schema: Schema, statements: Sequence[SupportStatement], opset: int, remarks: _Remarks
) -> str:
    """Words the statements of one type for a model of one opset."""
    loading = column.first_to_load(schema.domain, opset)
    if loading is None:
        return NO
    narrowed = []
    for statement in statements:
        if statement.support.includes(opset) and loading < column.span(statement).stop:
            first = column.entries[max(column.span(statement).start, loading)].version
            narrowed.append(
                SupportStatement(
                    replace(statement.support, first_opset=schema.version, last_opset=None),
                    first,
                    statement.version_last,
                )
            )
    return _cell(column, schema, narrowed, remarks)


def _cell(column: ProviderHistory, schema: Schema, statements: Sequence[SupportStatement], remarks: _Remarks) -> str:
    """Words the statements of one type."""
    end = earliest_end(schema.until, column.entries[-1].limits.get(schema.domain))
    current = sorted(
        (statement for statement in statements if statement.version_last is None),
        key=lambda statement: statement.support.first_opset,
    )
    pieces = [piece for statement in current if statement.support.runs for piece in _pieces(statement, statements)]
    streaks = [
        _streak(column, schema.domain, each, statements)
        for each in pieces
        if not end or each.support.first_opset <= end
    ]
    parts = [_streak_words(column, each, schema, end, remarks) for each in _joined(column, schema.domain, streaks)]
    for support in (statement.support for statement in current if not statement.support.runs):
        opsets = _opsets(support.first_opset, support.last_opset, schema, end)
        parts.append(f"{CANNOT_TELL.lower() if parts else CANNOT_TELL} {opsets}".strip())
    past = _past(column, statements, min((each.start for each in streaks), default=len(column.entries)))
    if past:
        parts.append(f"also in {past}" if parts else f"Ended: {'ran' if column.states_types else 'listed'} in {past}")
    return "; ".join(parts) or NO


_MOST_LISTED = 8
_FEW_COLUMNS = 3
_Cells = dict[tuple[str, str], str]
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


def _cells(column: ProviderHistory, schema: Schema, opset: int | None, remarks: _Remarks) -> _Cells:
    """Words each type that has any statement. Most types have the same support, so each kind of cell is worded once."""
    by_type: dict[tuple[str, str], list[SupportStatement]] = {}
    for statement in column.statements(schema):
        by_type.setdefault((statement.support.parameter, statement.support.type), []).append(statement)
    worded: dict[object, str] = {}
    cells = {}
    for type_, statements in by_type.items():
        fate = tuple((each.version_added, each.version_last, *each.support.terms) for each in statements)
        if fate not in worded:
            worded[fate] = (
                _cell_at(column, schema, statements, opset, remarks)
                if opset
                else _cell(column, schema, statements, remarks)
            )
        if worded[fate] != NO:
            cells[type_] = worded[fate]
    return cells


def _type_words(types: Sequence[str]) -> Inline:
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


def _rows(by_column: Mapping[ProviderHistory, _Cells], variable: DataVariable) -> tuple[tuple[Inline, ...], ...]:
    """Gives a row for each group of types that have the same support."""
    types, own = variable.types, variable.parameter
    if types == (ANY_TYPE,):  # the kernels may name types where the schema does not
        types = datatypes.ordered(type_ for cells in by_column.values() for _, type_ in cells if type_) or types
    groups: dict[tuple[str, ...], list[str]] = {}
    for type_ in types:
        row = tuple(cells.get((own, type_)) or cells.get((own, ANY_TYPE), NO) for cells in by_column.values())
        groups.setdefault(row, []).append(type_)
    rows = []
    for row in sorted(groups, key=lambda row: row.count(NO)):
        label = _type_words(groups[row])
        if set(row) == {NO} and len(groups[row]) > _MOST_LISTED:
            label = phrase("All other types" if len(groups) > 1 else "All types")
        rows.append((label, *map(phrase, row)))
    return tuple(rows)


def _table(by_column: Mapping[ProviderHistory, _Cells], schema: Schema) -> Table:
    """Variables whose rows are the same share them."""
    variables = data_variables(schema)
    alike: dict[tuple[tuple[Inline, ...], ...], list[str]] = {}
    for variable in variables:
        alike.setdefault(_rows(by_column, variable), []).append(variable.name)
    names = [joined(map(code, each)) for each in alike.values()]
    corner = (
        phrase("Type of ", names[0]) if len(alike) == 1 and schema.constraint(variables[0].name) else phrase("Type")
    )
    rows = [(corner, *(phrase(each.title) for each in by_column))]
    for name, own in zip(names, alike, strict=True):
        rows += ((phrase(name, ": ", label) if len(alike) > 1 else label, *cells) for label, *cells in own)
    return Table(tuple(rows))


def _listed_words(columns: Sequence[ProviderHistory], schema: Schema, opset: int | None, remarks: _Remarks) -> str:
    """Speaks of the providers that are known from tables with no types, for the operator as a whole."""
    if not columns or not built_in_facts(schema.key).needs_kernel:
        return ""
    cells = {each.title: _cells(each, schema, opset, remarks).get(("", ANY_TYPE), NO) for each in columns}
    listed = [f"{title}: {words[0].lower()}{words[1:]}." for title, words in cells.items() if words != NO]
    lacking = [title for title, words in cells.items() if words == NO]
    if not listed:
        return f"The makers' tables do not list it for {one_of(lacking)}."
    listed += [f"Not for {one_of(lacking)}."] if lacking else []
    return f"The makers' tables, which state no types, list it for these. {' '.join(listed)}"


def _arrival_words(arrival: Arrival) -> str:
    if not arrival.before:
        return f"with {arrival.release} or earlier"
    if arrival.is_across_gap:
        return gap_words(arrival.before, version_in(arrival.release))
    return f"with {arrival.release}"


def _origin(past: OperatorHistory, schema: Schema) -> list[str]:
    """Tells when the version came."""
    if schema.defined_by == "onnx":
        opset = published.onnx_opsets().get((schema.domain, schema.version))
        return (
            [f"Opset {opset.opset} came with onnx {opset.release} and IR version {opset.ir_version}."] if opset else []
        )
    origin = past.origin(schema)
    return [f"It came {_arrival_words(origin.version)}."] if origin else []


def opset_needs(columns: Sequence[ProviderHistory], domain: str, opset: int) -> str:
    """Says which release an opset needs, whatever the operator. It says nothing if even the oldest loads it."""
    column = next((each for each in columns if each.has_history), None)
    position = column.first_to_load(domain, opset) if column else 0
    if column is None or position == 0:
        return ""
    if position is None:
        return f"No release up to {column.entries[-1].version} loads opset {opset}."
    return f"Opset {opset} needs {column.package} {column.entries[position].version} or later."


def _later_opsets(columns: Sequence[ProviderHistory], schema: Schema, chosen: int | None) -> str:
    """The cells hold for a version's first opset, and each release loads only opsets up to its own limit."""
    newest = max((each.entries[-1].limits.get(schema.domain, 0) for each in columns if each.has_history), default=0)
    if chosen or newest < schema.version:
        return opset_needs(columns, schema.domain, chosen or schema.version)
    last = earliest_end(schema.until, newest) or schema.version
    needs = opset_needs(columns, schema.domain, last)
    return f"A model's opset counts too: {needs[0].lower()}{needs[1:]}" if needs and last > schema.version else ""


def _package_words(column: ProviderHistory) -> str:
    words, provider = f"{column.package} for {column.title}", column.declared
    if provider and provider.last_release == column.entries[-1].version:
        return f"{words} (which ended with {provider.last_release})"
    if provider and provider.is_plugin:
        return f"{words} (a plugin for onnxruntime {provider.first_host} and later)"
    return words


def _may_lag(column: ProviderHistory) -> bool:
    """Tells a package that is numbered as onnxruntime is, and that goes on."""
    return column.has_history and not (column.declared and (column.declared.is_plugin or column.declared.last_release))


def _legend(columns: Sequence[ProviderHistory]) -> list[str]:
    """Names the package or the build that each column speaks of."""
    packages = [_package_words(each) for each in columns if each.has_history]
    sentences = [f"A cell names the first release of {all_of(packages)}."] if packages else []
    documented = [each.entries[-1].version for each in columns if each.builds and _may_lag(each)]
    newest = max(documented, key=version_order, default="")
    for column in columns:
        if not column.has_history and " in " not in column.title:
            sentences.append(f"{column.title} is as in {column.builds[-1].build.label}.")
        elif newest and _may_lag(column) and column.entries[-1].version != newest:
            sentences.append(f"{column.title} is known up to {column.entries[-1].version}.")
    return sentences


def _nowhere(columns: Sequence[ProviderHistory]) -> str:
    """Stands for the columns that would say nothing but "No"."""
    builds = [f"{each.title} {each.entries[-1].version}".strip() for each in columns]
    return f"No type runs on {one_of(builds)}." if builds else ""


def support_table(history: History, past: OperatorHistory, schema: Schema, chosen_opset: int | None) -> list[Block]:
    """Gives the table, and under it what a reader needs to use it. There is none where no provider can tell."""
    is_in_effect = chosen_opset and schema.version <= chosen_opset <= (schema.until or chosen_opset)
    opset = chosen_opset if is_in_effect else None
    known = [column for column in history.providers if column.has_data_for(schema)]
    columns, remarks = [each for each in known if each.states_types], _Remarks()
    shown = {column: _cells(column, schema, opset, remarks) for column in columns}
    empty = [column for column in columns[1:] if not shown[column]] if len(columns) > _FEW_COLUMNS else []
    for column in empty:
        del shown[column]
    listed = _listed_words([each for each in known if not each.states_types], schema, opset, remarks)
    sentences = [_nowhere(empty), *_legend(list(shown))]
    if opset and opset > schema.version:
        sentences.append(f"The table is for opset {opset}.")
    if any(shown.values()) or any(each.first_to_load(schema.domain, opset or schema.version) is None for each in shown):
        sentences.append(_later_opsets(columns, schema, opset))
    if schema.bodies and any(each.builds and each.builds[-1].release.package != "onnxruntime" for each in columns):
        sentences.append("A list of kernels does not tell whether its runtime expands the function body instead.")
    if schema.source in PACKAGES and history.is_on:
        sentences += _origin(past, schema)
    blocks: list[Block] = [_table(shown, schema)] if shown else []
    blocks += paragraph(listed)
    for conditions, number in remarks.items():
        blocks += paragraph(f"({number}) It {condition_words(conditions)}.")
    if any(sentences):
        blocks.append(Paragraph(phrase(" ".join(filter(None, sentences)))))
    return blocks
