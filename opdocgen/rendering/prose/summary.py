"""The first sentence of a text."""

import re
from collections.abc import Sequence

from opdocgen.rendering.prose.tree import Block, Inline, Paragraph, Span

_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bal)(?<!a\.k\.a)(?<!\.)[.!?](?=\s+[^a-z\s]|\s*$)")
_LONGEST = 200


def _is_heading(paragraph: Paragraph) -> bool:
    kinds = [span.kind for span in paragraph.spans]
    return kinds[:1] == ["strong"] and kinds.index("/strong") == len(kinds) - 1


def summarise(blocks: Sequence[Block]) -> Inline:
    """Gives the first sentence on one line and without emphasis. A long one is cut at a word."""
    paragraphs = [block for block in blocks if isinstance(block, Paragraph)] or [Paragraph(())]
    paragraph = next((each for each in paragraphs if not _is_heading(each)), paragraphs[0])
    spans: list[Span] = []
    room = _LONGEST
    for span in paragraph.spans:
        span = Span("text", " ") if span.kind == "break" else span
        if span.kind == "text" and (end := _SENTENCE_END.search(span.text, 0, room + 40)) and end.end() <= room:
            return (*spans, Span("text", span.text[: end.end()]))
        if len(span.text) > room:
            words = span.text[:room].rpartition(" ")[0] if span.kind == "text" else ""
            return (*spans, Span("text", f"{words} …"))
        if span.text:
            spans.append(span)
            room -= len(span.text)
    if spans and spans[-1].kind == "text" and spans[-1].text.endswith(":"):
        spans[-1] = Span("text", f"{spans[-1].text[:-1]} …")
    return tuple(spans)
