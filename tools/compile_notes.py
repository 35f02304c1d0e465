"""Compiles the folder `notes` into two files in opdocgen/data, so that no run has to parse their YAML and Markdown."""

import json
import tomllib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from opdocgen.base.files import InputTracker, fingerprint
from opdocgen.notes import COMPILED, PARSED, BuiltInFacts, FrontMatter, Note, texts_of
from opdocgen.notes.markdown import parse_markdown
from opdocgen.notes.reading import read_note
from opdocgen.sources.models import with_equivalents
from opdocgen.sources.snapshots import to_plain
from opdocgen.text import Span

SOURCE = Path(__file__).parents[1] / "notes"


class _LinksAsWritten:
    """Each page resolves the links for itself. Our notes have no images and footnotes, nor links to headings."""

    def link(self, label: str, address: str) -> Span:
        return Span("link", label, address)

    def anchor(self, anchor: str) -> None:
        return None


def _qualified(note: Note) -> Note:
    """In our own notes, a name with no domain is of the note's."""
    names = tuple(each if "." in each else f"{note.domain}.{each}" for each in note.facts.see_also)
    return replace(note, facts=replace(note.facts, see_also=names))


def written_notes() -> list[Note]:
    paths = sorted(SOURCE.glob("*/*.md"), key=lambda each: each.parts)
    notes = with_equivalents([read_note(path, InputTracker(), BuiltInFacts) for path in paths])
    return [replace(_qualified(note), place=Path(note.place).relative_to(SOURCE).as_posix()) for note in notes]


def compiled(notes: list[Note]) -> str:
    """Gives the JSON with each note and each topic on a line of its own, which keeps a change small."""
    lines, topics = [json.dumps(to_plain(note)) for note in notes], []
    for category, operators in tomllib.loads((SOURCE / "topics.toml").read_text(encoding="utf-8")).items():
        for name, aliases in operators.items():
            topics.append(f"{json.dumps(name)}: {json.dumps(to_plain(FrontMatter(category, aliases=tuple(aliases))))}")
    return '{"notes": [\n' + ",\n".join(lines) + '\n], "topics": {\n' + ",\n".join(topics) + "\n}}\n"


def parsed(notes: list[Note]) -> str:
    lines = {}
    for note in notes:
        for text in filter(str.strip, (note.text, *texts_of(note.facts), *(each.text for each in note.examples))):
            blocks = msgspec.json.encode(parse_markdown(text, _LinksAsWritten())).decode()
            lines[text] = f'"{fingerprint(text)}":{blocks}'
    assert len(set(map(fingerprint, lines))) == len(lines), "two texts share a fingerprint; reword one"
    return "{\n" + ",\n".join(lines.values()) + "\n}\n"


if __name__ == "__main__":
    every = written_notes()
    COMPILED.write_bytes(compiled(every).encode())
    PARSED.write_bytes(parsed(every).encode())
