"""Parses a note. That is real Markdown, so nothing is guessed from its looks, and it may have images."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from opdocgen.rendering.prose import inline_rules
from opdocgen.rendering.prose.parser import to_blocks, use_lossless_blocks
from opdocgen.rendering.prose.tree import Block, Span, visible

_COMMENT = re.compile(r"(?ms)^<!--.{0,10000}?--> *$|^(```|~~~).*?^\1")


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    use_lossless_blocks(markdown, may_end=["paragraph", "reference"])
    markdown.inline.ruler.at("html_inline", inline_rules.meant_html)
    markdown.inline.ruler.before("escape", "math", inline_rules.math)
    return markdown


def _span_token(span: Span) -> Token:
    return Token("span", "", 0, meta={"span": span})


def _with_spans(children: Iterator[Token], image_target: Callable[[str], str]) -> Iterator[Token]:
    """Makes one token of each link and image, as the parser of schema text does."""
    for child in children:
        if child.type == "image":
            description = "".join(each.content for each in child.children or ())
            yield _span_token(Span("image", description, image_target(str(child.attrs["src"]))))
        elif child.type == "link_open":
            inside = []
            while (token := next(children)).type != "link_close":
                if token.type == "span":
                    inside.append(token.meta["span"].text)
                else:
                    inside.append(" " if token.type.endswith("break") else token.content)
            target = str(child.attrs["href"])
            yield _span_token(Span("link", "".join(inside) or target, target))
        else:
            yield child


def parse_markdown(text: str, image_target: Callable[[str], str]) -> Sequence[Block]:
    """Parses a note's text. `image_target` gives the address on the page for the one in the text."""
    # A comment on lines of its own is the author's, unless it is in a fence.
    text = _COMMENT.sub(lambda match: match[0] if match[1] else "", visible(text))
    tokens = [token for token in _markdown().parse(text) if token.type != "hr"]
    for token in tokens:
        if token.children:
            token.children = list(_with_spans(iter(token.children), image_target))
    return tuple(to_blocks(iter(tokens), ""))
