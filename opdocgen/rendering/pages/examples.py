"""The examples on an operator's page."""

import re
from collections.abc import Sequence

from msgspec import Struct

from opdocgen.base.ranges import version_order
from opdocgen.model.catalog import Operator
from opdocgen.model.release import Example
from opdocgen.notes import BuiltInFacts
from opdocgen.notes.showing import PageNotes
from opdocgen.text import Block, Code

_TEST_NAME = re.compile(r'"(test_[^"\n]+)"')
SETUP_TITLE = "Run this first: the imports and helpers of the examples below"


class ExampleEntry(Struct, frozen=True):
    """One example under its title."""

    title: str
    blocks: Sequence[Block]
    is_open: bool = False
    """Whether it is shown at once. The others are folded away under their titles."""

    @property
    def is_setup(self) -> bool:
        return self.title == SETUP_TITLE


def _title(example: Example) -> str:
    """onnx's examples are methods with names such as `export_d`, and the tests that they make have better ones."""
    tests = list(dict.fromkeys(re.sub(r"\{[^{}]*\}", "*", each) for each in _TEST_NAME.findall(example.code)))
    if example.setup and tests:
        return tests[0] + ("*" if tests[0].endswith("_") else "") + (f" and {len(tests) - 1} more" if tests[1:] else "")
    return " ".join(example.name.split()) or "example"


def example_entries(
    operator: Operator, notes: PageNotes, runtime_version: str, *, all_open: bool
) -> list[ExampleEntry]:
    """Gives the notes' examples that the documented onnxruntime can run, and then those of the sources."""
    entries = []
    for note in notes.notes:
        since = note.facts.examples_since if isinstance(note.facts, BuiltInFacts) else ""
        if version_order(since) <= version_order(runtime_version):
            entries += [ExampleEntry(each.title, notes.example(note, each), is_open=True) for each in note.examples]
    if setups := list(dict.fromkeys(example.setup for example in operator.examples if example.setup)):
        entries.append(ExampleEntry(SETUP_TITLE, [Code(setup, "python") for setup in setups], all_open))
    for example in operator.examples:
        blocks = [Code(example.code, "python")] if example.code.strip() else []
        entries.append(ExampleEntry(_title(example), blocks, all_open))
    return entries
