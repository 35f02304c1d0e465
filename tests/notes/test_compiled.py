"""The package's own notes are read from compiled files."""

import pytest
from msgspec.structs import astuple

from opdocgen.notes import COMPILED, PARSED, built_in_notes
from tests.helpers.support import read
from tools.compile_notes import compiled, parsed, written_notes


@pytest.fixture(scope="module")
def written():
    return written_notes()


def test_they_are_current(written):
    is_current = read(COMPILED) == compiled(written) and read(PARSED) == parsed(written)
    assert is_current, "run `make notes`"


def test_they_hold_all_that_the_notes_say(written):
    assert len(written) > 200
    for note in written:
        assert repr(astuple(built_in_notes()[note.key])) == repr(astuple(note))
