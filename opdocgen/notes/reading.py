"""Reads notes: `DIR/<domain>/<Name>.md`, in Markdown with optional YAML front matter."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from opdocgen.base import OpdocgenError, conversion, documents, limits, log, too_large
from opdocgen.base.cache import digest
from opdocgen.base.conversion import entries_of, truths_as_numbers
from opdocgen.base.files import InputTracker, expanded
from opdocgen.notes import (
    FrontMatter,
    Note,
    NoteImage,
    copied_image,
    local_path,
    texts_of,
)

_NOTE_SUFFIXES = (".md", ".markdown")
_IMAGE_SUFFIXES = (".avif", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp")
# A browser shows any of these bitmaps, whichever suffix it has.
_BITMAP = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8|RIFF....WEBP|....ftyp", re.DOTALL)
_SVG = re.compile(rb"(?:(?!<html|<!doctype html).)*?<(?:\w+:)?svg\b", re.DOTALL | re.IGNORECASE)


def _names(given: tuple[str, ...]) -> tuple[str, ...]:
    """Splits `A, B` into two names, since YAML takes it for one text. A web address keeps its commas."""
    parts = []
    for each in given:
        parts += [each] if "://" in each else each.split(",")
    return tuple(filter(None, map(str.strip, parts)))


def _front_matter(text: str, path: Path, keys: type[FrontMatter]) -> FrontMatter:
    found = documents.parse(text.encode(), path)
    with documents.located(path):
        return facts_of(found[0] if found else {}, keys)


def facts_of(given: object, keys: type[FrontMatter] = FrontMatter, place: str = "$") -> FrontMatter:
    """Reads the keys of a note, whether from its front matter or from an operator of a typed file."""
    data = conversion.tidy(given, keys, place)
    if isinstance(data, dict):
        for attribute in entries_of(data, "attributes"):
            for key in attribute.keys() & {"default", "allowed"}:
                attribute[key] = truths_as_numbers(attribute[key])
    facts = conversion.build(data, keys, place)
    return replace(
        facts,
        category=" ".join(facts.category.split()),
        summary=" ".join(facts.summary.split()),
        reference_omits=_names(facts.reference_omits),
        made_by=tuple(replace(each, name=each.name.strip()) for each in facts.made_by),
        aliases=_names(facts.aliases),
        see_also=_names(facts.see_also),
        replaced_by=_names(facts.replaced_by),
        inputs=tuple(replace(each, name=each.name.strip()) for each in facts.inputs),
        outputs=tuple(replace(each, name=each.name.strip()) for each in facts.outputs),
        attributes=tuple(replace(each, name=each.name.strip()) for each in facts.attributes),
    )


def _opening_line(lines: list[str], keys: type[FrontMatter]) -> int | None:
    """Finds the `---` that opens the front matter, which may stand below comments of Markdown or of YAML."""
    first = 0
    if "\n".join(lines).lstrip().startswith("<!--"):
        from opdocgen.notes.markdown import lines_of_comments  # the parser is slow to import

        first = lines_of_comments("\n".join(lines))
    filled = [number for number in range(first, len(lines)) if lines[number].strip()]
    rest = [number for number in filled if not lines[number].startswith("#")]
    if not rest or lines[rest[0]].strip() != "---":
        return None
    if rest[0] == filled[0]:
        return rest[0]
    # `# Title` above a rule looks the same as a comment above front matter, but no key follows it.
    key, colon, _ = lines[rest[1]].partition(":") if len(rest) > 1 else ("", "", "")
    return rest[0] if colon and conversion.fold(key) in keys.__struct_fields__ else None


def split_front_matter(text: str, path: Path, keys: type[FrontMatter] = FrontMatter) -> tuple[str, str]:
    """Gives the YAML, which is empty if there is none, and the Markdown."""
    lines = text.split("\n")
    opening = _opening_line(lines, keys)
    if opening is None:
        return "", text
    margin = len(lines[opening]) - len(lines[opening].lstrip())
    for closing in range(opening + 1, len(lines)):
        line = lines[closing]
        # A block of text is indented by two or more, and a single space is a typo.
        if line.strip() in ("---", "...") and len(line) - len(line.lstrip()) <= margin + 1:
            # With the lines above it, an error's line number is that of the file.
            yaml = "\n" * (opening + 1) + "\n".join(lines[opening + 1 : closing]) + "\n"
            return yaml, "\n".join(lines[closing + 1 :])
    raise OpdocgenError(f"{path}: the front matter is never closed; end it with a line of ---")


def read_image(path: Path, reference: str, inputs: InputTracker) -> NoteImage:
    """`reference` is what the user wrote."""
    if path.suffix.lower() not in _IMAGE_SUFFIXES:
        raise OpdocgenError(f"the image {reference} has none of the suffixes {', '.join(_IMAGE_SUFFIXES)}; convert it")
    content = inputs.read(Path(expanded(path)), limits.IMAGE_BYTES, "scale it down")
    documents.refuse_lfs_pointer(content, path)
    if not (_SVG if path.suffix.lower() == ".svg" else _BITMAP).match(content[:65536]):
        raise OpdocgenError(f"{path} does not hold the picture that its suffix promises; save or download it again")
    stem = re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")[:40] or "image"
    content = copied_image(path.name, content)
    return NoteImage(reference, str(path), f"{stem}-{digest(content)[:8]}{path.suffix.lower()}".lower())


def with_text(note: Note, text: str, inputs: InputTracker) -> Note:
    """Adds the text, and what the parser finds in it and in the descriptions of the members."""
    facts = note.facts
    texts = [text, *texts_of(facts)] if text.strip() else texts_of(facts)
    if not texts:
        return note
    from opdocgen.notes.markdown import mentions, split_examples, without_comments  # the parser is slow to import

    def shown(described: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(replace(each, description=without_comments(each.description)) for each in described)

    facts = replace(facts, attributes=shown(facts.attributes), inputs=shown(facts.inputs), outputs=shown(facts.outputs))
    summary, differences = without_comments(facts.summary), without_comments(facts.differences)
    facts = replace(facts, summary=summary, differences=differences, made_by=shown(facts.made_by))
    note, text, found = replace(note, facts=facts), without_comments(text), mentions(texts)
    with documents.located(note.place):
        paths = {each: path for each in found.images if (path := local_path(each)) is not None}
        images = tuple(
            read_image(Path(note.place).parent / unquote(path), each, inputs) for each, path in paths.items()
        )
    text, examples = (text, ()) if _is_landing(Path(note.place)) else split_examples(text)
    return replace(note, text=text, examples=examples, images=images, links=found.links, anchors=found.anchors)


def read_note(path: Path, inputs: InputTracker, keys: type[FrontMatter] = FrontMatter) -> Note:
    """Reads one file, whose front matter may have the fields of `keys`."""
    content = inputs.read(path, limits.NOTE_BYTES, "shorten it")
    documents.refuse_lfs_pointer(content, path)
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeError:
        raise OpdocgenError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    yaml, text = split_front_matter(text, path, keys)
    facts = _front_matter(yaml, path, keys) if yaml else keys()
    if len(text) > limits.TEXT_CHARACTERS:
        raise OpdocgenError(f"{path} is over the limit of {limits.TEXT_CHARACTERS:,} characters; shorten it")
    return with_text(Note(path.parent.name.strip(), path.stem.strip(), str(path), facts), text, inputs)


def _is_landing(path: Path) -> bool:
    return path.suffix.lower() in _NOTE_SUFFIXES and path.stem.lower() == "readme"


def _is_note(path: Path) -> bool:
    return path.suffix.lower() in _NOTE_SUFFIXES and not _is_landing(path)


def read_landings(given: str, domains: Collection[str], inputs: InputTracker) -> tuple[Note, ...]:
    """Reads the README of a folder of notes, which gets no domain, and those of these domains."""
    by_folded = {"": "", **{domain.casefold(): domain for domain in domains}}
    paths = landing_paths(given, inputs)
    return tuple(replace(read_note(path, inputs), domain=by_folded[key]) for path, key in paths if key in by_folded)


def landing_paths(given: str | Path, inputs: InputTracker) -> list[tuple[Path, str]]:
    """Gives each README, with the domain that its folder names in lower case."""
    folder = Path(expanded(given))
    paths = inputs.files_in(folder, _is_landing)
    return [(path, "/".join(path.relative_to(folder).parts[:-1]).strip().casefold()) for path in paths]


def _warn_of_misnamed(folder: Path) -> None:
    """Warns of a file such as Scale.md.txt, which an editor on Windows makes of Scale.md."""
    for path in sorted([*folder.glob("[!.]*/[!.]*.*"), *folder.glob("[!.]*.*")]):
        if path.suffix.lower() in (".txt", ".text", ".rst", ".mdx", ".mkd", ".mdown") and path.is_file():
            has_both = Path(path.stem).suffix.lower() in _NOTE_SUFFIXES
            if has_both or path.parent != folder:
                name = path.stem if has_both else f"{path.stem}.md"
                log.warning("%s is not read; if it is a note, rename it %s", path, name)


def read_notes(given: str | Path, inputs: InputTracker) -> list[Note]:
    """Reads a folder of notes, and passes over its READMEs and images."""
    folder = Path(expanded(given))
    if not folder.is_dir():
        raise OpdocgenError(f"the folder of notes {folder} does not exist; check its path")
    notes = []
    for path in inputs.files_in(folder, _is_note):
        if len(path.relative_to(folder).parts) != 2:
            raise OpdocgenError(f"{path} is in no domain's folder; move it to {folder / '<domain>' / path.name}")
        notes.append(read_note(path, inputs))
    files = {note.place for note in notes} | {image.path for note in notes for image in note.images}
    if sum(Path(path).stat().st_size for path in files) > limits.FOLDER_BYTES:
        raise too_large(folder, limits.FOLDER_BYTES)
    _warn_of_misnamed(folder)
    return notes
