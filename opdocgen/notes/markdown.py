"""The Markdown of notes. Reading a note and showing it start from one parser, so they see the same things."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, Protocol

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from msgspec import Struct

from opdocgen.notes import NoteExample, footnote_anchor, heading_anchor
from opdocgen.text import Block, Span, visible
from opdocgen.text.parser import math, meant_html, to_blocks, use_lossless_blocks

_OPENING, _CLOSING = "<!--", "-->"


@lru_cache(maxsize=4)
def _last_closing(source: str) -> int:
    return source.rfind(_CLOSING)


def _comment_end(source: str, start: int, limit: int) -> int | None:
    """Gives the end of the comment that starts here. One that is never closed is text."""
    # Without the second test, each of many open comments would search all the rest.
    if not source.startswith(_OPENING, start) or _last_closing(source) < start:
        return None
    closing = source.find(_CLOSING, start + 2, limit)
    return None if closing < 0 else closing + len(_CLOSING)


def _block_comment(state: StateBlock, first_line: int, end_line: int, silent: bool) -> bool:
    """Takes a comment that starts a line, across paragraphs too. What follows it on its last line stays."""
    start = state.bMarks[first_line] + state.tShift[first_line]
    end = _comment_end(state.src, start, state.eMarks[end_line - 1])
    if end is None or state.is_code_block(first_line):
        return False
    last_line = first_line + state.src.count("\n", start, end)
    has_rest = bool(state.src[end : state.eMarks[last_line]].strip())
    if has_rest and last_line == first_line:
        return False  # it is part of a paragraph
    if silent:
        return True
    if has_rest:
        state.bMarks[last_line] = state.skipSpaces(end)
        state.tShift[last_line], state.sCount[last_line] = 0, state.blkIndent
    state.line = last_line if has_rest else last_line + 1
    state.push("comment", "", 0).map = [first_line, state.line]
    return True


def _inline_comment(state: StateInline, silent: bool) -> bool:
    end = _comment_end(state.src, state.pos, state.posMax)
    if end is not None:
        state.pos = end
    return end is not None


def note_parser() -> MarkdownIt:
    """Makes a parser of CommonMark with tables, footnotes and comments. Any other HTML is text."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    # Moving the definitions would drop one that nothing refers to. A reference may stand in another piece of the note.
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.block.ruler.before(
        "html_block", "comment", _block_comment, {"alt": ["paragraph", "reference", "blockquote"]}
    )
    parser.inline.ruler.before("autolink", "comment", _inline_comment)
    return parser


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


def _is_python(token: Token) -> bool:
    return token.type == "fence" and token.info.strip().lower().partition(" ")[0] in _PYTHON


def python_in(text: str) -> list[str]:
    return [token.content for token in _parser().parse(text) if _is_python(token)]


def split_examples(text: str) -> tuple[str, tuple[NoteExample, ...]]:
    """Takes the examples out of the text. Each runs from its heading to the next of the same or a higher level."""
    lines = text.split("\n")
    found: dict[str, Any] = {}
    tokens = _parser().parse(text, found)
    # A line such as `[name]: address` holds for the whole note, so it goes with each piece that uses it.
    links = {name: "\n".join(lines[slice(*each["map"])]) for name, each in found.get("references", {}).items()}
    fence_lines, footnotes = [], []
    for token in tokens:
        if token.map and _is_python(token):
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


class LinkResolver(Protocol):
    """Tells what the addresses of a note become on its page."""

    def image(self, address: str) -> str: ...

    def link(self, label: str, address: str) -> Span: ...

    def anchor(self, anchor: str) -> str | None:
        """Gives the name on the page of a heading's anchor, or None if it needs none."""

    def footnote(self, label: str) -> str | None:
        """Gives the name on the page of a footnote's anchor, or None if the note has no such footnote."""


@cache
def _markdown() -> MarkdownIt:
    markdown = note_parser()
    use_lossless_blocks(markdown, may_end=["paragraph", "reference"])
    markdown.inline.ruler.at("html_inline", meant_html)
    markdown.inline.ruler.before("escape", "math", math)
    return markdown


def _span_token(span: Span) -> Token:
    return Token("span", "", 0, meta={"span": span})


def _label(children: Iterator[Token]) -> str:
    """Takes the tokens up to the end of a link, and gives their words."""
    words = []
    while (token := next(children)).type != "link_close":
        if token.type == "span":
            words.append(token.meta["span"].text)
        elif token.type == "footnote_ref":
            words.append(f"[^{token.meta['label']}]")
        else:
            words.append(" " if token.type.endswith("break") else token.content)
    return "".join(words)


def _with_spans(children: Iterator[Token], links: LinkResolver) -> Iterator[Token]:
    """Makes one token of each link, image and footnote mark, as the parser of schema text does."""
    for child in children:
        if child.type == "image":
            yield _span_token(Span("image", words_of(child), links.image(str(child.attrs["src"]))))
        elif child.type == "link_open":
            address = str(child.attrs["href"])
            yield _span_token(links.link(_label(children) or address, address))
        elif child.type == "footnote_ref" and (anchor := links.footnote(child.meta["label"])):
            yield _span_token(Span("link", f"[{child.meta['label']}]", f"#{anchor}"))
        elif child.type == "footnote_ref":
            yield Token("text", "", 0, content=f"[^{child.meta['label']}]")
        else:
            yield child


def _footnote_opening(label: str, following: list[Token]) -> Iterator[Token]:
    """Puts the mark before the footnote's first paragraph, or else into one of its own."""
    mark = Token("text", "", 0, content=f"[{label}] ")
    if following[0].type == "paragraph_open":
        following[1].children = [mark, *(following[1].children or ())]
    else:
        yield from (Token("paragraph_open", "", 1), Token("inline", "", 0, children=[mark]), Token("close", "", -1))


def _page_tokens(tokens: list[Token], links: LinkResolver) -> Iterator[Token]:
    """Leaves only the tokens that `to_blocks` knows."""
    anchored: set[str | None] = {None}
    for position, token in enumerate(tokens):
        anchor = None
        if token.type == "heading_open":
            anchor = links.anchor(heading_anchor(words_of(tokens[position + 1])))
        elif token.type == "footnote_reference_open":
            anchor = links.footnote(token.meta["label"])
        if anchor not in anchored:
            anchored.add(anchor)
            yield Token("anchor", "", 0, content=str(anchor))
        if token.type == "footnote_reference_open":
            yield from _footnote_opening(token.meta["label"], tokens[position + 1 : position + 3])
        elif token.type not in ("hr", "comment", "footnote_reference_close"):
            token.children = list(_with_spans(iter(token.children or ()), links))
            yield token


def parse_markdown(text: str, links: LinkResolver) -> Sequence[Block]:
    return tuple(to_blocks(_page_tokens(_markdown().parse(visible(text)), links), ""))
