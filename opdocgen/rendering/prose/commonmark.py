"""Parses a note. That is real Markdown, so nothing is guessed from its looks, and it may have images."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Protocol

from markdown_it import MarkdownIt
from markdown_it.token import Token

from opdocgen.catalog.notes import heading_anchor
from opdocgen.sources.notes.syntax import note_parser
from opdocgen.sources.notes.text import words_of
from opdocgen.text import Block, Span, visible
from opdocgen.text.parser import math, meant_html, to_blocks, use_lossless_blocks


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
