"""The markups that formats write. A format names its markup, and its templates get that markup's filters."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from opdocgen.text import Block, Span, html, markdown, rst


class Markup(Struct, frozen=True):
    """How text is written in one language, so that it stays text there."""

    name: str
    text: Callable[[object], str]
    """Escapes plain text."""
    code: Callable[[object], str]
    """Makes a code span."""
    code_block: Callable[[str, str], str]
    """Makes a block of code, from the code and its language."""
    link: Callable[[object, str], str]
    """Makes a link, from its label and its target."""
    inline: Callable[[Iterable[Span]], str]
    """Writes one line of parsed text."""
    blocks: Callable[[Sequence[Block]], str]
    """Writes parsed paragraphs, lists, tables and code."""


MARKDOWN = Markup(
    name="Markdown",
    text=markdown.text,
    code=markdown.code,
    code_block=markdown.code_block,
    link=markdown.link,
    inline=markdown.inline,
    blocks=markdown.write,
)
RST = Markup(
    name="reST",
    text=rst.text,
    code=rst.code,
    code_block=rst.code_block,
    link=rst.link,
    inline=rst.inline,
    blocks=rst.write,
)
HTML = Markup(
    name="HTML",
    text=html.text,
    code=html.code,
    code_block=html.code_block,
    link=html.link,
    inline=html.inline,
    blocks=html.write,
)
