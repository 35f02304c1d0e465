"""What an operator's page says about its past: the changes of each release, and of each version."""

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base.words import all_of
from opdocgen.changes import Entry, Kind, Level
from opdocgen.changes.schemas import version_entry
from opdocgen.changes.wording import Line, lines, most_serious_first
from opdocgen.history.timeline import History
from opdocgen.model.catalog import Operator
from opdocgen.model.schema import Schema
from opdocgen.rendering.pages.support_table import gap_words
from opdocgen.text import Block, Paragraph, joined, phrase, plain, strong


class ReleaseChanges(Struct, frozen=True):
    """What one release did to the operator."""

    title: str
    lines: list[Line]


class VersionChanges(Struct, frozen=True):
    """What one version of the operator brought."""

    schema: Schema
    remark: str
    """What follows the words "Version 3"."""
    lines: list[Line]
    """How it differs from the version before. There are none for the version that introduces the operator."""
    anchor: str = ""
    """Where the version stands on the same page, if it does."""

    @property
    def title(self) -> str:
        return f"Version {self.schema.version}"


class HistorySection(Struct, frozen=True):
    """The operator's past. Both lists have the newest first."""

    releases: list[ReleaseChanges]
    versions: list[VersionChanges]


def version_changes(operator: Operator, schema: Schema) -> VersionChanges:
    remark = " (onnxruntime extension)" if schema.extension else ""
    entry = version_entry(operator, schema)
    if entry.old_version is not None:
        return VersionChanges(schema, remark, lines(entry.changes))
    remark += " introduces the operator"
    if not schema.extension and schema.version > operator.versions[0].version:
        remark += " to the standard"  # onnxruntime had it before
    return VersionChanges(schema, f"{remark}.", [])


def _entry_lines(entry: Entry, operator: Operator) -> list[Line]:
    """Words what a release did to one version, which is named where the operator has several."""
    if len(operator.versions) == 1 or entry.old_version != entry.new_version:
        return lines(entry.changes)
    prefix = f"version {entry.new_version}: "
    return [replace(line, words=phrase(prefix, line.words)) for line in lines(entry.changes)]


def release_changes(operator: Operator, history: History) -> list[ReleaseChanges]:
    """Gives what each release did to the operator, newest first."""
    releases = []
    for event in history.events(operator):
        title = f"In {event.name}"
        if event.after_gap:
            title += f" or earlier: {gap_words(event.after_gap, event.version)}"
        worded = [line for entry in event.entries for line in _entry_lines(entry, operator)]
        releases.append(ReleaseChanges(title, most_serious_first(worded)))
    return releases


def _breaking(entry: Entry) -> list[Line]:
    """Gives the breaking changes, without the deprecation, which the status line already states."""
    return lines(
        [each for each in entry.changes if each.level is Level.BREAKING and each.kind != Kind.OPERATOR_DEPRECATED]
    )


def breaking_changes(operator: Operator, schema: Schema, history: History) -> list[Block]:
    """Gives what breaks on the way from the version before, and names the releases that broke this one in place."""
    blocks: list[Block] = []
    entry = version_entry(operator, schema)
    if found := _breaking(entry):
        opening = strong(f"Breaking, since version {entry.old_version}:")
        words = joined((line.words for line in found), "; ")
        blocks.append(Paragraph(phrase(opening, " ", words, "" if plain(words).endswith(".") else ".")))
    releases = []
    for event in reversed(history.events(operator)):
        if any(each.old_version == each.new_version == schema.version and _breaking(each) for each in event.entries):
            releases.append(event.name)
    if releases:
        named = all_of([releases[0], *(each.removeprefix("onnxruntime ") for each in releases[1:])])
        blocks.append(
            Paragraph(phrase(strong("Breaking:"), f" this version changed in {named}, as its history tells."))
        )
    return blocks


def history_section(operator: Operator, last: Schema, history: History, *, has_links: bool) -> HistorySection:
    """Tells the operator's past up to the version `last`."""
    versions = []
    for schema in reversed(operator.versions):
        if schema.version <= last.version:
            anchor = f"#version-{schema.version}" if has_links else ""
            versions.append(replace(version_changes(operator, schema), anchor=anchor))
    return HistorySection(release_changes(operator, history), versions)
