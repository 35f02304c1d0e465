"""Writes opdocgen/data/notes.json from the folder `notes`, so that no run has to parse YAML and Markdown for them."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

from opdocgen.base.files import InputTracker
from opdocgen.notes import COMPILED, BuiltInFacts, FrontMatter
from opdocgen.notes.reading import read_note
from opdocgen.sources.snapshots import to_plain

SOURCE = Path(__file__).parents[1] / "notes"


def compiled() -> str:
    """Gives the JSON with each note and each topic on a line of its own, which keeps a change small."""
    notes = []
    for path in sorted(SOURCE.glob("*/*.md"), key=lambda each: each.parts):
        note = replace(read_note(path, InputTracker(), BuiltInFacts), place=path.relative_to(SOURCE).as_posix())
        notes.append(json.dumps(to_plain(note)))
    topics = []
    for category, operators in tomllib.loads((SOURCE / "topics.toml").read_text(encoding="utf-8")).items():
        for name, aliases in operators.items():
            topics.append(f"{json.dumps(name)}: {json.dumps(to_plain(FrontMatter(category, aliases=tuple(aliases))))}")
    return '{"notes": [\n' + ",\n".join(notes) + '\n], "topics": {\n' + ",\n".join(topics) + "\n}}\n"


if __name__ == "__main__":
    COMPILED.write_bytes(compiled().encode())
