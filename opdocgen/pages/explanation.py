"""An operator's reference, its standard equivalent, what makes it, and where its source is."""

import re
from collections.abc import Sequence

from opdocgen.model import Schema, SourceLocation
from opdocgen.model.release import Release
from opdocgen.notes import Maker, OptimizationLevel
from opdocgen.notes.showing import PageNotes
from opdocgen.text import Block, Code, Diagram, ItemList, Paragraph, code, diagram, joined, paragraph, phrase

_REPOSITORIES = {"onnx": "https://github.com/onnx/onnx", "onnxruntime": "https://github.com/microsoft/onnxruntime"}
_MOST_NODES = 24
_SESSION_LEVELS = {
    OptimizationLevel.BASIC: "ORT_DISABLE_ALL",
    OptimizationLevel.EXTENDED: "ORT_ENABLE_BASIC",
    OptimizationLevel.ALL: "ORT_ENABLE_EXTENDED",
}
"""The highest level of a session at which an optimizer does not run."""


def source_of(schema: Schema, notes: PageNotes, releases: Sequence[Release]) -> SourceLocation | None:
    """Links to the tag and the line if one of `releases` is a published one with this schema, and else to the file."""
    if noted := notes.having("source"):
        return noted.facts.source
    location = schema.location
    repository = location and not location.url and _REPOSITORIES.get(location.file.partition("/")[0])
    if not (location and repository):
        return location
    for release in releases if location.line else ():
        has_it = release.package == schema.source and schema.version in release.versions_by_operator.get(schema.key, ())
        if has_it and not release.is_local_build and re.fullmatch(r"\d+\.\d+\.\d+", release.version):
            address = f"{repository}/blob/v{release.version}/{location.file}#L{location.line}"
            return SourceLocation(location.file, location.line, address)
    return SourceLocation(location.file, None, f"{repository}/blob/main/{location.file}")


def reference(notes: PageNotes) -> list[Block]:
    note = notes.having("reference")
    if note is None:
        return []
    blocks = [
        *notes.mark(note, "opdocgen's reference, in NumPy."),
        Code(note.facts.reference.strip("\n"), "python", "setup"),
    ]
    if omitted := note.facts.reference_omits:
        blocks += paragraph("It leaves out ", joined(map(code, omitted)), ".")
    return blocks


def equivalent(notes: PageNotes, bare: Schema, *, has_diagram: bool) -> list[Block]:
    blocks: list[Block] = []
    if note := notes.having("equivalent"):
        blocks += notes.mark(note, 'opdocgen\'s model of the node under "Make a Node", in standard operators.')
        blocks.append(Code(note.facts.equivalent.strip("\n")))
        if has_diagram and note.equivalent and (boxes := diagram.boxes(note.equivalent, _MOST_NODES)):
            blocks.append(Diagram(boxes))
    blocks += notes.differences(bare)
    if note and any(maker.level for maker, _ in notes.makers):
        blocks += paragraph("A session may fuse these nodes again in memory, which leaves your file as it is.")
    return blocks


def how_it_makes(maker: Maker, described: Sequence[Block]) -> tuple[Block, ...]:
    """Says what a maker does and, for an optimizer, how to keep it from that."""
    lead = phrase(code(maker.name), ", an optimizer at the level " if maker.level else "")
    lead = phrase(lead, code(maker.level) if maker.level else "", ". " if described or maker.level else "")
    first, *rest = described if described and isinstance(described[0], Paragraph) else (Paragraph(()), *described)
    assert isinstance(first, Paragraph)
    avoid = phrase()
    if maker.level:
        disabled = code(f'disabled_optimizers=["{maker.name}"]')
        level = code(_SESSION_LEVELS[maker.level])
        avoid = phrase(" " * bool(first.spans), "To avoid that, save the model at ", level, ", or pass ", disabled, ".")
    return Paragraph(phrase(lead, first.spans, avoid)), *rest


def makers(notes: PageNotes) -> list[Block]:
    items = tuple(how_it_makes(maker, described) for maker, described in notes.makers)
    return [ItemList(items)] if items else []
