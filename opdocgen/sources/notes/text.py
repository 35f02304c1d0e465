"""Finds the parts of a note's Markdown: its examples, and the images, links and anchors that it has."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from markdown_it.token import Token
from msgspec import Struct

from opdocgen.catalog.notes import NoteExample, footnote_anchor, heading_anchor
from opdocgen.sources.notes.syntax import note_parser

_PYTHON = ("py", "python", "python3")
_parser = cache(note_parser)


class _Heading(Struct, frozen=True):
    """A heading at the top level, with its first line and the line below it."""

    start: int
    below: int
    tag: str
    title: str


class Mentions(Struct, frozen=True):
    """What some texts point to, and what can be pointed to in them."""

    images: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    anchors: tuple[str, ...] = ()


def words_of(inline: Token) -> str:
    return "".join(child.content for child in inline.children or ())


def lines_of_comments(text: str) -> int:
    """Counts the lines at the top that hold nothing but comments."""
    count = 0
    for token in _parser().parse(text):
        if token.type != "comment" or not token.map:
            break
        count = token.map[1]
    return count


def without_comments(text: str) -> str:
    """Empties each comment, so that no output can hold its words. What only looks like one, as in code, stays."""
    if "<!--" not in text:
        return text
    # The parser gives no offsets, so each opening is told by a number, and those that it still shows are no comments.
    numbered = re.sub("<!--(?!-?>)", lambda opening: f"<!--opdocgen{opening.start()}x", text)
    tokens = [each for token in _parser().parse(numbered) for each in token.children or [token] if token.children != []]
    shown = set(re.findall(r"opdocgen(\d+)x", " ".join(f"{each.content} {each.info} {each.attrs}" for each in tokens)))
    pieces, done = [], 0
    for opening in re.finditer("<!--(?!-?>)", text):
        if opening.start() >= done and str(opening.start()) not in shown:
            pieces.append(text[done : opening.end()])
            done = max(text.find("-->", opening.end()), opening.end())
    return "".join([*pieces, text[done:]])


def _with_links(lines: list[str], links: dict[str, str]) -> str:
    """Joins the lines, and adds the definitions of the links that they name. `links` has its names in upper case."""
    text = "\n".join(lines).strip("\n")
    words = " ".join(text.upper().split())
    return "\n\n".join([text, *(definition for name, definition in links.items() if f"[{name}]" in words)])


def _headings(tokens: list[Token]) -> Iterator[_Heading]:
    for position, token in enumerate(tokens):
        if token.map and token.type == "heading_open" and token.level == 0:
            yield _Heading(token.map[0], token.map[1], token.tag, words_of(tokens[position + 1]).strip())


def split_examples(text: str) -> tuple[str, tuple[NoteExample, ...]]:
    """Takes the examples out of the text. Each runs from its heading to the next of the same or a higher level."""
    lines = text.split("\n")
    found: dict[str, Any] = {}
    tokens = _parser().parse(text, found)
    # A line such as `[name]: address` holds for the whole note, so it goes with each piece that uses it.
    links = {name: "\n".join(lines[slice(*each["map"])]) for name, each in found.get("references", {}).items()}
    fence_lines, footnotes = [], []
    for token in tokens:
        if token.map and token.type == "fence" and token.info.strip().lower().partition(" ")[0] in _PYTHON:
            fence_lines.append(token.map[0])
        elif token.map and token.type == "footnote_reference_open" and token.level == 0:
            # Footnotes end the text, since the examples are not shown everywhere.
            start, end = token.map
            footnotes += ["", *lines[start:end]]
            lines[start:end] = [""] * (end - start)
    headings = list(_headings(tokens))
    kept, examples, done = [], [], 0
    for position, heading in enumerate(headings):
        if heading.start < done or not heading.title.lower().startswith("example"):
            continue
        end = next((later.start for later in headings[position + 1 :] if later.tag <= heading.tag), len(lines))
        if any(heading.start < line < end for line in fence_lines):
            examples.append(NoteExample(heading.title, _with_links(lines[heading.below : end], links)))
            kept += lines[done : heading.start]
            done = end
    return _with_links(kept + lines[done:] + footnotes, links if examples else {}), tuple(examples)


def mentions(texts: Iterable[str]) -> Mentions:
    """Collects the addresses of images and links, and the anchors of headings and footnotes."""
    images, links, anchors = [], [], []
    for text in texts:
        tokens = _parser().parse(text)
        for position, token in enumerate(tokens):
            if token.type == "heading_open":
                anchors.append(heading_anchor(words_of(tokens[position + 1])))
            elif token.type == "footnote_reference_open":
                anchors.append(footnote_anchor(token.meta["label"]))
            for child in token.children or ():
                if child.type == "image":
                    images.append(str(child.attrs["src"]))
                elif child.type == "link_open":
                    links.append(str(child.attrs["href"]))
    return Mentions(*(tuple(dict.fromkeys(each)) for each in (images, links, anchors)))
