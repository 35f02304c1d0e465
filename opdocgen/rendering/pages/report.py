"""Arranges the changes of one step for reading: by level, with what many operators share folded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from opdocgen.analysis.changes.kinds import Level
from opdocgen.analysis.changes.steps import Entry, Step
from opdocgen.catalog.merged import Operator
from opdocgen.catalog.schema import OperatorKey, Schema
from opdocgen.rendering.pages.wording import Line, lines


@dataclass(frozen=True, slots=True)
class Subject:
    """An operator as a report names it."""

    operator: Operator
    label: str
    versions: str
    nodes: int | None
    schema: Schema | None
    parameters: tuple[str, ...] = ()
    """Those that a folded line is about, where it is not about all."""


@dataclass(frozen=True, slots=True)
class Section:
    level: Level
    own: list[tuple[Subject, list[Line]]]
    shared: list[tuple[Line, list[Subject]]]
    count: int
    """The number of operators."""


@dataclass(frozen=True, slots=True)
class Report:
    old: int | str
    new: int | str
    sections: list[Section]


def _subject(entry: Entry, nodes: Mapping[OperatorKey, int]) -> Subject:
    operator, old, new = entry.operator, entry.old_version, entry.new_version
    label = f"{operator.short_name}-{new}" if old == new and len(operator.versions) > 1 else operator.short_name
    versions = f"{old} → {new}" if old and new and old != new else ""
    return Subject(operator, label, versions, nodes.get(operator.key), operator.at(new))


def _in_fold(subject: Subject, line: Line) -> Subject:
    if line.kind != "types-gained" or not (schema := subject.schema):
        return subject
    open_to_types = {each.name for each in schema.parameters if len(schema.resolve(each.type)) > 1}
    return subject if open_to_types <= {*line.subjects} else replace(subject, parameters=tuple(map(str, line.subjects)))


def _section(level: Level, worded: list[tuple[Subject, list[Line]]]) -> Section:
    alike: dict[object, tuple[Line, dict[str, Subject]]] = {}
    for subject, found in worded:
        for line in found:
            alike.setdefault((line.gist, line.details), (line, {}))[1][subject.label] = _in_fold(subject, line)
    own = [(subject, [x for x in found if len(alike[x.gist, x.details][1]) == 1]) for subject, found in worded]
    shared = [(line, list(subjects.values())) for line, subjects in alike.values() if len(subjects) > 1]
    return Section(
        level,
        [(subject, found) for subject, found in own if found],
        sorted(shared, key=lambda item: (item[0].kind != "operator-added", -len(item[1]))),
        len({subject.operator.key for subject, found in worded if found}),
    )


def report(step: Step, nodes: Mapping[OperatorKey, int] | None = None) -> Report:
    worded = [(_subject(entry, nodes or {}), lines(entry.changes)) for entry in step.entries]
    sections = (
        _section(level, [(subject, [x for x in found if x.level is level]) for subject, found in worded])
        for level in Level
    )
    return Report(step.old, step.new, [section for section in sections if section.count])
