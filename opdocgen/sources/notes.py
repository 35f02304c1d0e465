"""Reads notes: `DIR/<domain>/<Name>.md`, in Markdown with optional YAML front matter."""

import io
import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from opdocgen.base import conversion, documents, limits
from opdocgen.base.cache import digest
from opdocgen.base.errors import OpdocgenError, too_large
from opdocgen.base.paths import expanded, files_in
from opdocgen.catalog.notes import AttributeNote, BuiltInFacts, FrontMatter, MemberNote, Note, NoteExample, NoteImage
from opdocgen.catalog.schema import OperatorKey
from opdocgen.sources.typed import entries_of, truths_as_numbers

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

BUILT_IN = Path(__file__).parent.parent / "data" / "notes"
_FRONT_MATTER = re.compile(r"\s*^ *--- *\n(.*?)^ *(?:---|\.\.\.) *$", re.DOTALL | re.MULTILINE)
_IMAGE_SUFFIXES = (".avif", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp")
_PYTHON = ("py", "python", "python3")


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # slow to import, and most runs that reuse a rendering read no note

    return MarkdownIt("commonmark", {"html": False}).enable("table")


def _names(given: tuple[str, ...]) -> tuple[str, ...]:
    """Splits `A, B` into two names, since YAML takes it for one text. A web address keeps its commas."""
    parts = []
    for each in given:
        parts += [each] if "://" in each else each.split(",")
    return tuple(filter(None, map(str.strip, parts)))


def _front_matter(text: str, path: Path, keys: type[FrontMatter]) -> FrontMatter:
    found = documents.parse(text.encode(), path)
    with documents.located(path):
        data = conversion.tidy(found[0] if found else {}, keys)
        if isinstance(data, dict):
            for attribute in entries_of(data, "attributes"):
                for key in attribute.keys() & {"default", "allowed"}:
                    attribute[key] = truths_as_numbers(attribute[key])
        facts = conversion.build(data, keys)
        return replace(
            facts,
            category=" ".join(facts.category.split()),
            see_also=_names(facts.see_also),
            replaced_by=_names(facts.replaced_by),
            inputs=tuple(replace(each, name=each.name.strip()) for each in facts.inputs),
            outputs=tuple(replace(each, name=each.name.strip()) for each in facts.outputs),
            attributes=tuple(replace(each, name=each.name.strip()) for each in facts.attributes),
        )


def _with_links(lines: list[str], links: dict[str, str]) -> str:
    """Joins the lines, and adds the definitions of the links that they name. `links` has its names in upper case."""
    text = "\n".join(lines).strip("\n")
    words = " ".join(text.upper().split())
    return "\n\n".join([text, *(definition for name, definition in links.items() if f"[{name}]" in words)])


def _split_examples(text: str) -> tuple[str, tuple[NoteExample, ...]]:
    """Takes the examples out of the text. Each runs from its heading to the next of the same or a higher level."""
    lines = text.split("\n")
    found: dict[str, Any] = {}
    tokens = _markdown().parse(text, found)
    # A line such as `[name]: address` holds for the whole note, so it goes with each piece that uses it.
    links = {name: "\n".join(lines[slice(*each["map"])]) for name, each in found.get("references", {}).items()}
    headings, fence_lines = [], []
    for position, token in enumerate(tokens):
        if token.map and token.type == "heading_open" and token.level == 0:
            headings.append((token.map, token.tag, tokens[position + 1].content))
        elif token.map and token.type == "fence" and token.info.strip().lower().partition(" ")[0] in _PYTHON:
            fence_lines.append(token.map[0])

    kept, examples, done = [], [], 0
    for position, ((start, below), tag, title) in enumerate(headings):
        if start < done or not title.lower().startswith("example"):
            continue
        end = next((place[0] for place, later, _ in headings[position + 1 :] if later <= tag), len(lines))
        if any(start < line < end for line in fence_lines):
            examples.append(NoteExample(title, _with_links(lines[below:end], links)))
            kept += lines[done:start]
            done = end
    return _with_links(kept + lines[done:], links if examples else {}), tuple(examples)


def _image(reference: str, note_path: Path) -> NoteImage:
    path = note_path.parent / unquote(reference)
    if path.suffix.lower() not in _IMAGE_SUFFIXES:
        raise OpdocgenError(f"the image {reference} has none of the suffixes {', '.join(_IMAGE_SUFFIXES)}; convert it")
    content = documents.read_bytes(Path(expanded(path)), limits.IMAGE_BYTES, "scale it down")
    stem = re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")[:40] or "image"
    return NoteImage(reference, str(path), f"{stem}-{digest(content)[:8]}{path.suffix.lower()}".lower())


def _images(text: str, facts: FrontMatter, path: Path) -> tuple[NoteImage, ...]:
    """Finds the files that the note shows, in its text or in that of a member. An image on the web is none."""
    members: tuple[AttributeNote | MemberNote, ...] = (*facts.attributes, *facts.inputs, *facts.outputs)
    references = []
    for markdown in (text, *(member.description for member in members)):
        for token in _markdown().parse(markdown) if "![" in markdown else ():
            references += [str(child.attrs["src"]) for child in token.children or () if child.type == "image"]
    with documents.located(path):
        return tuple(_image(each, path) for each in dict.fromkeys(references) if "://" not in each)


def read_note(path: Path, keys: type[FrontMatter] = FrontMatter) -> Note:
    """Reads one file, whose front matter may have the fields of `keys`."""
    content = documents.read_bytes(path, limits.NOTE_BYTES, "shorten it")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeError:
        raise OpdocgenError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    facts = keys()
    if match := _FRONT_MATTER.match(text):
        # With the lines above it, an error's line number is that of the file.
        facts = _front_matter("\n" * text.count("\n", 0, match.start(1)) + match[1], path, keys)
        text = text[match.end() :]
    elif text.lstrip().startswith("---"):
        raise OpdocgenError(f"{path}: the front matter is never closed; end it with a line of ---")
    if len(text) > limits.TEXT_CHARACTERS:
        raise OpdocgenError(f"{path} is over the limit of {limits.TEXT_CHARACTERS:,} characters; shorten it")
    images = _images(text, facts, path)
    text, examples = _split_examples(text) if text.strip() else ("", ())
    return Note(path.parent.name.strip(), path.stem.strip(), str(path), facts, text, examples, images)


def read_notes(given: str | Path) -> list[Note]:
    """Reads a folder of notes, and passes over its READMEs and images."""
    folder = Path(expanded(given))
    if not folder.is_dir():
        raise OpdocgenError(f"the folder of notes {folder} does not exist; check its path")
    notes = []
    for path in files_in(folder):
        if path.suffix.lower() not in (".md", ".markdown") or path.stem.lower() == "readme":
            continue
        if len(path.relative_to(folder).parts) != 2:
            raise OpdocgenError(f"{path} is in no domain's folder; move it to {folder / '<domain>' / path.name}")
        notes.append(read_note(path))
    if sum(Path(path).stat().st_size for path in files_of(notes)) > limits.FOLDER_BYTES:
        raise too_large(folder, limits.FOLDER_BYTES)
    return notes


def files_of(notes: Collection[Note]) -> set[str]:
    return {note.place for note in notes} | {image.path for note in notes for image in note.images}


@cache
def _built_in_paths() -> dict[OperatorKey, Path]:
    return {(path.parent.name, path.stem): path for path in BUILT_IN.glob("*/*.md")}


@cache
def built_in_note(key: OperatorKey) -> Note | None:
    """Reads the package's own note on an operator of onnx or onnxruntime."""
    path = _built_in_paths().get(key)
    return read_note(path, BuiltInFacts) if path else None


def built_in_facts(key: OperatorKey) -> BuiltInFacts:
    """Gives what is known of an operator beyond its schema, which for most is nothing."""
    note = built_in_note(key)
    return note.facts if note and isinstance(note.facts, BuiltInFacts) else BuiltInFacts()
