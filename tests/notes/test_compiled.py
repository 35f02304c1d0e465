"""The package's own notes are read from one file."""

from dataclasses import astuple, replace

from opdocgen.base.files import InputTracker
from opdocgen.notes import COMPILED, BuiltInFacts, built_in_notes
from opdocgen.notes.reading import read_note
from tests.helpers.support import read
from tools.compile_notes import SOURCE, compiled


def test_it_is_current():
    assert read(COMPILED) == compiled(), "run `make notes`"


def test_it_holds_all_that_the_notes_say():
    assert len(built_in_notes()) == len(list(SOURCE.glob("*/*.md"))) > 200
    for note in built_in_notes().values():
        written = read_note(SOURCE / note.place, InputTracker(), BuiltInFacts)
        assert repr(astuple(note)) == repr(astuple(replace(written, place=note.place)))
