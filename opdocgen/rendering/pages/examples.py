"""The examples on an operator's page."""

from collections.abc import Sequence
from dataclasses import dataclass

from opdocgen.catalog.merged import Operator
from opdocgen.rendering.pages.notes import PageNotes
from opdocgen.rendering.prose.tree import Block, Code


@dataclass(frozen=True, slots=True)
class ExampleEntry:
    title: str
    blocks: Sequence[Block]
    is_open: bool = False
    """Whether it is shown at once. The others are folded away under their titles."""


def example_entries(operator: Operator, notes: PageNotes) -> list[ExampleEntry]:
    entries = []
    for note in notes.notes:
        entries += [ExampleEntry(each.title, notes.parsed(each.text), is_open=True) for each in note.examples]
    for example in operator.examples:
        blocks = [Code(example.code, "python")] if example.code.strip() else []
        entries.append(ExampleEntry(" ".join(example.name.split()) or "example", blocks))
    return entries
