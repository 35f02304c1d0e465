"""Arranges changes for reading: those of one operator as a list, and those of a step by level."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import counted
from opdocgen.changes import KINDS, Entry, Level
from opdocgen.changes.wording import Line, lines
from opdocgen.model import OperatorKey
from opdocgen.model.catalog import Operator
from opdocgen.text import Block, Details, Inline, Outline, OutlineItem, Section, joined, label, listing, phrase, strong

LEVEL_TITLES = {Level.BREAKING: "Breaking", Level.REVIEW: "To review", Level.COMPATIBLE: "Compatible"}
Texts = Literal["folded", "open", "hidden"]
"""How the texts that changed are shown."""
Link = Callable[[Operator, str, int | None], Inline]
"""Gives a label that leads to a version of an operator, as far as the page can link."""


def no_link(operator: Operator, words: str, version: int | None) -> Inline:
    return label(words)


def _item(line: Line, words: Inline, texts: Texts, level: str = "") -> OutlineItem:
    blocks = line.folded if texts != "hidden" else ()
    if blocks and texts == "folded":
        blocks = (Details("Show the text", blocks, style="text-change"),)
    return OutlineItem(words, tuple(map(OutlineItem, line.details)), blocks, level)


def change_list(found: Iterable[Line], texts: Texts) -> list[Block]:
    items = tuple(_item(line, line.words, texts, line.level) for line in found)
    return [Outline(items)] if items else []


class _Subject(Struct, frozen=True):
    """An operator as a report names it, with its changes of one level."""

    entry: Entry
    label: str
    link: Inline
    nodes: str
    """How often a model uses it, as in " (2 nodes)"."""
    lines: list[Line]

    def own_item(self, found: Sequence[Line], texts: Texts) -> OutlineItem:
        """Has all changes on one line, unless one is breaking or has items beneath it."""
        old, new = self.entry.old_version, self.entry.new_version
        name = phrase(strong(self.link), f" {old} → {new}" if old and new and old != new else "", self.nodes)
        if len(found) > 1 and any(line.details or line.level is Level.BREAKING for line in found):
            return OutlineItem(name, tuple(_item(line, line.words, texts) for line in found))
        whole = replace(found[0], folded=tuple(block for line in found for block in line.folded))
        return _item(whole, phrase(name, ": ", joined((line.words for line in found), "; ")), texts)

    def among_others(self, line: Line) -> Inline:
        """Names the parameters that gain the types, unless all do, since a shared line names none."""
        operator, only_for = self.entry.operator, phrase()
        if line.kind == "types-gained" and (schema := operator.at(self.entry.new_version)):
            generic = {each.name for each in schema.parameters if len(schema.resolve(each.type)) > 1}
            only_for = () if generic <= set(line.subjects) else phrase(" (for ", listing(line.subjects), ")")
        return phrase(self.link, only_for, self.nodes)


def _subject(entry: Entry, found: list[Line], link: Link, nodes: Mapping[OperatorKey, int]) -> _Subject:
    operator, new = entry.operator, entry.new_version
    if not operator.versions:
        whole = "Any model" if entry.changes[0].nodes is None else "The model"
        return _Subject(entry, whole, phrase(whole), "", found)
    is_new = any(line.kind in ("operator-added", "version-added") for line in found)
    is_in_place = entry.old_version == new or (entry.old_version is None and not is_new)
    name = operator.short_name + (f"-{new}" if is_in_place and len(operator.versions) > 1 else "")
    schema, count = operator.at(new), nodes.get(operator.key)
    linked = link(operator, name or '""', schema.version if schema else None)
    return _Subject(entry, name, linked, f" ({counted(count, 'node')})" if count else "", found)


def _section(title: str, subjects: list[_Subject], texts: Texts) -> Section:
    """What several operators have in common stands once, after what each has alone."""
    alike: dict[object, tuple[Line, dict[str, Inline]]] = {}
    for subject in subjects:
        for line in subject.lines:
            _, names = alike.setdefault((line.gist, line.details, line.folded), (line, {}))
            names[subject.label] = subject.among_others(line)
    items = []
    for subject in subjects:
        if own := [line for line in subject.lines if len(alike[line.gist, line.details, line.folded][1]) == 1]:
            items.append(subject.own_item(own, texts))
    # New operators come first, and then what touches the most operators.
    for line, names in sorted(alike.values(), key=lambda each: (each[0].kind != "operator-added", -len(each[1]))):
        if len(names) > 1:
            items.append(_item(line, phrase(line.gist, ": ", joined(names.values())), texts))
    count = counted(len({subject.entry.operator.key for subject in subjects}), "operator")
    return Section(f"{title} ({count})", (Outline(tuple(items)),), style=subjects[0].lines[0].level)


def report(
    entries: Iterable[Entry],
    link: Link = no_link,
    *,
    nodes: Mapping[OperatorKey, int] | None = None,
    is_changelog: bool = False,
    most_unfolded: int = 20,
    texts: Texts = "folded",
) -> list[Block]:
    """Gives a section for each level, with what breaks first. `nodes` has the number of nodes of each operator.

    A changelog sets the new operators and what runs that did not apart, and folds a section of over `most_unfolded`
    lines that breaks nothing.
    """
    *serious, compatible = LEVEL_TITLES.values()
    news = (kind.news for kind in KINDS.values() if kind.news)
    by_title: dict[str, list[_Subject]] = {title: [] for title in (*serious, *news, compatible)}
    for entry in entries:
        titled = defaultdict(list)
        for line in lines(entry.changes):
            titled[(is_changelog and KINDS[line.kind].news) or LEVEL_TITLES[line.level]].append(line)
        for title, found in titled.items():
            by_title[title].append(_subject(entry, found, link, nodes or {}))
    blocks: list[Block] = []
    for title, subjects in by_title.items():
        if subjects:
            section = _section(title, subjects, texts)
            is_long = sum(len(each.lines) for each in subjects) > most_unfolded
            is_folded = is_changelog and title != serious[0] and is_long
            blocks.append(Details(section.title, section.blocks, style="links") if is_folded else section)
    return blocks
