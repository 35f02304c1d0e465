"""The examples on an operator's page."""

from collections.abc import Sequence

from msgspec import Struct

from opdocgen.base.versions import version_order
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.notes import BuiltInFacts
from opdocgen.rendering.pages.notes import PageNotes
from opdocgen.rendering.prose.tree import Block, Code

SETUP_TITLE = "Run this first: the imports and helpers of the examples below"


class ExampleEntry(Struct, frozen=True):
    """One example under its title."""

    title: str
    blocks: Sequence[Block]
    is_open: bool = False
    """Whether it is shown at once. The others are folded away under their titles."""


def example_entries(operator: Operator, notes: PageNotes, runtime_version: str) -> list[ExampleEntry]:
    """Gives the notes' examples that the documented onnxruntime can run, and then those of the sources."""
    entries = []
    for note in notes.notes:
        since = note.facts.examples_since if isinstance(note.facts, BuiltInFacts) else ""
        if version_order(since) <= version_order(runtime_version):
            entries += [ExampleEntry(each.title, notes.example(note, each), is_open=True) for each in note.examples]
    if setups := list(dict.fromkeys(example.setup for example in operator.examples if example.setup)):
        entries.append(ExampleEntry(SETUP_TITLE, [Code(setup, "python") for setup in setups]))
    for example in operator.examples:
        blocks = [Code(example.code, "python")] if example.code.strip() else []
        entries.append(ExampleEntry(" ".join(example.name.split()) or "example", blocks))
    return entries
