"""What an operator's page says about its past: the changes of each release, and of each version."""

from msgspec import Struct

from opdocgen.analysis.changes.history import History
from opdocgen.analysis.changes.steps import version_entry
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.schema import Schema
from opdocgen.rendering.pages.support_table import gap_words
from opdocgen.rendering.pages.wording import Line, lines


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


def release_changes(operator: Operator, history: History) -> list[ReleaseChanges]:
    """Gives what each release did to the operator, newest first."""
    releases = []
    for event in history.events(operator):
        changes = [change for entry in event.entries for change in entry.changes]
        title = f"In {event.point.name}"
        if event.after_gap:
            title += f" or earlier: {gap_words(event.after_gap, event.point)}"
        releases.append(ReleaseChanges(title, lines(changes)))
    return releases


def history_section(operator: Operator, last: Schema, history: History) -> HistorySection:
    """Tells the operator's past up to the version `last`."""
    versions = []
    for schema in reversed(operator.versions):
        if schema.version <= last.version:
            versions.append(version_changes(operator, schema))
    return HistorySection(release_changes(operator, history), versions)
