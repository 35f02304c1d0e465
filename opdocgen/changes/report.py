"""Arranges the changes of one step for reading: by level, with what many operators share folded."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base.words import counted
from opdocgen.changes import Entry, Level, Step
from opdocgen.changes.wording import Line, lines
from opdocgen.model.catalog import Operator
from opdocgen.model.schema import OperatorKey, Schema
from opdocgen.text import Inline, joined, listing, phrase

LEVEL_TITLES = {Level.BREAKING: "Breaking", Level.REVIEW: "To review", Level.COMPATIBLE: "Compatible"}
_NEWS_TITLES = {
    "operator-added": "New",
    **dict.fromkeys(("running-gained", "kernel-gained", "value-gained"), "Gained"),
}


class Subject(Struct, frozen=True):
    """An operator as a report names it."""

    operator: Operator
    label: str
    versions: str
    """The step between versions, as in " 11 → 13", or nothing where the version stays."""
    nodes: str
    """How often a model uses it, as in " (2 nodes)", or nothing without a model."""
    schema: Schema | None
    """The version after the change."""
    only_for: Inline = ()
    """The parameters that a folded line is about, where it is not about all."""


class OwnLines(Struct, frozen=True):
    """The changes of one operator."""

    subject: Subject
    lines: list[Line]

    @property
    def as_one_line(self) -> Line | None:
        """All changes on one line, unless one is breaking or has items beneath it."""
        if len(self.lines) == 1:
            return self.lines[0]
        if any(line.details or line.level is Level.BREAKING for line in self.lines):
            return None
        folded = tuple(block for line in self.lines for block in line.folded)
        return replace(self.lines[0], words=joined((line.words for line in self.lines), "; "), folded=folded)


class SharedLine(Struct, frozen=True):
    """One change, and the operators that have it, by their labels."""

    line: Line
    subjects: dict[str, Subject]


class Section(Struct, frozen=True):
    """The changes of one level."""

    title: str
    own: list[OwnLines]
    shared: list[SharedLine]
    level: Level = Level.COMPATIBLE


class Report(Struct, frozen=True):
    """The changes from the opset or release `old` to `new`."""

    old: int | str
    new: int | str
    sections: list[Section]
    remark: str = ""
    """A sentence that stands before the changes."""
    rest: str = ""
    """A sentence on the changes that are left out."""

    @property
    def title(self) -> str:
        prefix = "Opset " if isinstance(self.old, int) else ""
        return f"{prefix}{self.old} → {self.new}"

    @property
    def has_changed_texts(self) -> bool:
        own = (line for section in self.sections for each in section.own for line in each.lines)
        shared = (each.line for section in self.sections for each in section.shared)
        return any(line.folded for line in (*own, *shared))


def _subject(entry: Entry, nodes: Mapping[OperatorKey, int]) -> Subject:
    operator, old, new = entry.operator, entry.old_version, entry.new_version
    if not operator.versions:
        return Subject(operator, "The model", "", "", None)
    label, versions = operator.short_name, ""
    if old == new and len(operator.versions) > 1:
        label += f"-{new}"
    elif old and new and old != new:
        versions = f" {old} → {new}"
    count = nodes.get(operator.key)
    return Subject(operator, label, versions, f" ({counted(count, 'node')})" if count else "", operator.at(new))


def _in_fold(subject: Subject, line: Line) -> Subject:
    """Names the parameters that gain the types, unless all do, since a folded line names none."""
    schema = subject.schema
    if line.kind != "types-gained" or schema is None:
        return subject
    open_to_types = {each.name for each in schema.parameters if len(schema.resolve(each.type)) > 1}
    if open_to_types <= set(line.subjects):
        return subject
    return replace(subject, only_for=phrase("for ", listing(line.subjects)))


def _section(title: str, by_operator: list[OwnLines]) -> Section:
    alike: dict[object, SharedLine] = {}
    for each in by_operator:
        for line in each.lines:
            group = alike.setdefault((line.gist, line.details, line.folded), SharedLine(line, {}))
            group.subjects[each.subject.label] = _in_fold(each.subject, line)

    own = []
    for each in by_operator:
        unshared = [line for line in each.lines if len(alike[line.gist, line.details, line.folded].subjects) == 1]
        if unshared:
            own.append(OwnLines(each.subject, unshared))
    shared = [group for group in alike.values() if len(group.subjects) > 1]
    # New operators come first, and then what touches the most operators.
    shared.sort(key=lambda group: (group.line.kind != "operator-added", -len(group.subjects)))

    operators = {each.subject.operator.key for each in by_operator}
    return Section(f"{title} ({counted(len(operators), 'operator')})", own, shared, by_operator[0].lines[0].level)


def report(step: Step, nodes: Mapping[OperatorKey, int] | None = None, *, news_first: bool = False) -> Report:
    """Arranges the changes of a step. `nodes` has the number of nodes of each operator in a model.

    A changelog has the `news_first`: the new operators, and what runs that did not.
    """
    first = _NEWS_TITLES if news_first else {}
    by_title: dict[str, list[OwnLines]] = {title: [] for title in (*first.values(), *LEVEL_TITLES.values())}
    for entry in step.entries:
        subject, titled = _subject(entry, nodes or {}), defaultdict(list)
        for line in lines(entry.changes):
            titled[first.get(line.kind, LEVEL_TITLES[line.level])].append(line)
        for title, found in titled.items():
            by_title[title].append(OwnLines(subject, found))
    return Report(step.old, step.new, [_section(title, listed) for title, listed in by_title.items() if listed])


def report_of_touching(step: Step) -> Report:
    """Shows only the changes that touch a node of the model, and counts the others."""
    entries = [replace(each, changes=tuple(change for change in each.changes if change.nodes)) for each in step.entries]
    others = sum(not change.nodes for change in step.changes)
    touching = report(replace(step, entries=tuple(entries)))
    if not others:
        return touching
    return replace(touching, rest=f"No node is touched by {counted(others, 'other change')}, which --all shows.")
