"""Parses schema text into blocks."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from urllib.parse import urljoin

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from opdocgen.rendering.prose import inline_rules, layout
from opdocgen.rendering.prose.tree import (
    Anchor,
    Block,
    Code,
    Image,
    Inline,
    ItemList,
    Math,
    Paragraph,
    Quote,
    Span,
    Table,
    visible,
    with_links,
)

BlockRule = Callable[[StateBlock, int, int, bool], bool]

_MAX_LEVEL = 12
_HIGHLIGHTED = {"bash", "c", "c++", "console", "cpp", "cuda", "json", "py", "python", "rust", "sh", "toml", "yaml"}
_LANGUAGE = re.compile(r"[a-z][a-z0-9+#-]{0,15}")
# No markup at all, and no start that could be a list, a heading or code: most descriptions.
_PLAIN = re.compile(r"[A-Za-z][^\n`*<$\\&\]]*")
_LOOSE_UNDERSCORE = re.compile(r"(?<![^\s(\"“])_")
_EMPHASIS = {
    "em_open": Span("em"),
    "em_close": Span("/em"),
    "strong_open": Span("strong"),
    "strong_close": Span("/strong"),
}


def _shallow(rule: BlockRule) -> BlockRule:
    """Makes a rule leave what is nested too deeply as text, which markdown-it would drop."""
    return lambda state, start, end, silent: state.level < _MAX_LEVEL and rule(state, start, end, silent)


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Reads a table. One with a row longer than its heading is kept as code, since Markdown would drop those cells."""
    first_token = len(state.tokens)
    if not rules_block.table(state, start, end, silent):
        return False
    if silent:
        return True
    lines = [state.src[state.bMarks[i] + state.tShift[i] : state.eMarks[i]].strip() for i in range(start, state.line)]
    if any(layout.cell_count(line) > layout.cell_count(lines[1]) for line in lines):
        del state.tokens[first_token:]
        state.push("fence", "code", 0).content = "\n".join(lines)
    return True


def use_lossless_blocks(markdown: MarkdownIt, may_end: list[str]) -> None:
    """Replaces the rules that can drop text. `may_end` names the blocks that a list, quote or table may interrupt."""
    ruler = markdown.block.ruler
    ruler.at("list", _shallow(rules_block.list_block), {"alt": [*may_end, "blockquote"]})
    ruler.at("blockquote", _shallow(rules_block.blockquote), {"alt": [*may_end, "blockquote", "list"]})
    ruler.at("table", _whole_table, {"alt": may_end})


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("zero").enable(["fence", "table", "heading", "list", "blockquote", "newline", "entity"])
    use_lossless_blocks(markdown, may_end=["paragraph"])
    for name, rule in inline_rules.RULES.items():
        markdown.enable(name).inline.ruler.at(name, rule)
    return markdown


def _spans(token: Token, base: str) -> Inline:
    spans: list[Span] = []
    words: list[str] = []
    depth = 0
    for child in [*(token.children or ()), Token("end", "", 0)]:
        if child.type in ("text", "softbreak"):
            words.append(child.content if child.type == "text" else " ")
            continue
        # An entity may stand for any character, a line end included.
        spans += with_links(visible("".join(words)).replace("\n", " "))
        words.clear()
        if child.type == "code_inline":
            spans.append(Span("code", child.content.strip()))
        elif child.type == "hardbreak":
            spans.append(Span("break"))
        elif child.type in _EMPHASIS:
            # Two levels are all that a reader can tell apart.
            if max(depth, depth + child.nesting) <= 2:
                spans.append(_EMPHASIS[child.type])
            depth += child.nesting
        elif child.type == "span":
            span: Span = child.meta["span"]
            relative = span.kind == "link" and ":" not in span.target
            spans.append(Span("link", span.text, urljoin(base, span.target)) if relative and base else span)
    return _trimmed(spans)


def _trimmed(spans: list[Span]) -> Inline:
    """Drops the space around line breaks, and any break at either end or after another."""
    kept: list[Span] = []
    for span, following in pairwise([*spans, Span("break")]):
        at_start = not kept or kept[-1].kind == "break"
        if span.kind == "text":
            text = span.text.lstrip() if at_start else span.text
            span = Span("text", text.rstrip() if following.kind == "break" else text)
        is_empty = span.kind in ("text", "code") and not span.text
        is_idle_break = span.kind == "break" and at_start
        if not (is_empty or is_idle_break):
            kept.append(span)
    if kept and kept[-1].kind == "break":
        kept.pop()
    return tuple(kept)


def _paragraphs(spans: Inline) -> Iterator[Block]:
    """Display math or an image becomes a block of its own, except inside emphasis."""
    run: list[Span] = []
    depth = 0
    for span in (*spans, Span("math", "", "display")):
        if span.kind in ("em", "strong"):
            depth += 1
        elif span.kind in ("/em", "/strong"):
            depth -= 1
        if span.kind in ("math", "image") and span.target and not depth:
            if trimmed := _trimmed(run):
                yield Paragraph(trimmed)
            if span.kind == "image":
                yield Image(span.text, span.target)
            elif span.text:
                yield Math(span.text)
            run = []
        else:
            run.append(span)


def _code(token: Token) -> Iterator[Code]:
    info = token.info.strip()
    # Any other language could name a renderer or a directive. What is no language at all is the first line.
    language = info.lower() if info.lower() in _HIGHLIGHTED else "text"
    first_line = "" if info.lower() == language or _LANGUAGE.fullmatch(info) else info
    if text := f"{first_line}\n{token.content}".rstrip().lstrip("\n"):
        yield Code(text, language)


def _lists(tokens: Iterator[Token], base: str) -> Iterator[ItemList]:
    """Gives the lists, with a new one wherever the author's numbers jump, since a list would renumber its items."""
    items: list[tuple[Block, ...]] = []
    start = previous = None
    while (token := next(tokens)).type == "list_item_open":
        number = int(token.info) if token.info else None
        # "1. 1. 1." is Markdown's way to leave the counting to the renderer.
        if start is not None and number not in (start + len(items), previous if previous == 1 else None):
            yield ItemList(tuple(items), start)
            items = []
        if not items:
            start = number
        previous = number
        items.append(tuple(to_blocks(tokens, base)) or (Paragraph((Span("text", token.markup),)),))
    yield ItemList(tuple(items), start)


def _table(tokens: Iterator[Token], base: str) -> Table:
    rows: list[list[Inline]] = []
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_spans(token, base))
    return Table(tuple(map(tuple, rows)))


def to_blocks(tokens: Iterator[Token], base: str) -> Iterator[Block]:
    """Gives the blocks up to the token that closes their container."""
    for token in tokens:
        if token.nesting < 0:
            return
        if token.type in ("paragraph_open", "heading_open"):
            spans, _ = _spans(next(tokens), base), next(tokens)
            if token.type == "paragraph_open":
                yield from _paragraphs(spans)
            else:
                # A heading would cut into the outline of the page around it.
                words = tuple(span for span in spans if span not in _EMPHASIS.values())
                yield Paragraph((Span("strong"), *words, Span("/strong")) if words else (Span("text", token.markup),))
        elif token.type in ("fence", "code_block"):
            yield from _code(token)
        elif token.type == "anchor":
            yield Anchor(token.content)
        elif token.type == "table_open":
            yield _table(tokens, base)
        elif token.type == "blockquote_open":
            blocks = tuple(to_blocks(tokens, base))
            yield Quote(blocks) if blocks else Paragraph((Span("text", ">"),))
        else:
            yield from _lists(tokens, base)


@lru_cache(maxsize=8192)
def parse(text: str, base: str = "") -> Sequence[Block]:
    """Parses a description. Relative links lead to `base`, or stay as they are without one."""
    text = visible(text.replace("\r\n", "\n").replace("\r", "\n")).expandtabs(4)
    line = text.strip()
    if _PLAIN.fullmatch(line) and not _LOOSE_UNDERSCORE.search(line):
        return (Paragraph(tuple(with_links(line))),)
    if "\n" not in line:  # "> 0" and "# of heads" are no quote and no heading
        return tuple(_paragraphs(_spans(_markdown().parseInline(line)[0], base)))
    return tuple(to_blocks(iter(_markdown().parse(layout.to_markdown(text))), base))


def parse_line(text: str) -> Inline:
    """Parses a few words that are to stand inside another line."""
    return _spans(_markdown().parseInline(visible(" ".join(text.split())))[0], "")
