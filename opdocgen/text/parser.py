"""Parses schema text, which is almost Markdown, into blocks."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from urllib.parse import urljoin

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, backtick, emphasis, escape
from markdown_it.token import Token

from opdocgen.model import Schema, link_base
from opdocgen.text import (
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
    layout,
    summarise,
    visible,
    with_links,
)

Rule = Callable[[StateInline, bool], bool]

_TEX_QUOTE = re.compile(r"`[\w()]{1,40}'(?![^\s.,;:)])")
# In `(x', y')` the next backtick ends a word, and so closes a span. One that opens a span or a quotation starts a word.
_CLOSES_CODE = re.compile(r"[^`]{0,300}(?<![\s(])`(?!\w)")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_STYLED = re.compile(r"<(i|b|em|strong|sub|sup|code|tt)>([^<>]{1,300})</\1>", re.IGNORECASE)
_MATH = re.compile(r"\$\$([^$`]{1,500})\$\$|(?<![\w$])\$([^\s$`](?:[^$`\n]{0,300}[^\s$`\\])?)\$(?!\w)")
_ACTIVE_TEX = re.compile(
    r"\\(?:href|url|input|include|write|require|[gex]?def|let|csname|catcode|(?:re)?newcommand|style|class|"
    r"cssId|unicode|open)(?![a-z])|<[a-zA-Z/!][^<>]*>|\^\^|(?<!\\)%|\\\\%|\{\{ "
)
_LINK = re.compile(r"\[([^\[\]]{1,300})\]\(((?:[^\s()<>`\\\"]|\([^\s()<>`\\\"]{0,80}\)){1,500})\)")
_DESTINATION = re.compile(r"(?:https?://|mailto:).+|[\w./-]+\.(?:md|html?|rst|pdf|txt)(?:#[\w.-]*)?", re.IGNORECASE)
_ANGLE_URL = re.compile(r"<(https?://[^\s<>`\\]{1,500})>")
_OPENS_EMPHASIS = re.compile(r"(?<![^\s(\"“])(?:(?:\*{1,3}|_)(?=[^\W_]|[\"`'\[])|\*\*\()")
_OPENS_PRODUCT = re.compile(r"\*[^*]{1,80}? [+=/] ")
_CLOSES_EMPHASIS = re.compile(r"(?<=[^\s*_(\[])(?:\*{1,3}|_)(?![^\s.,;:!?)\"”])|(?<=\w)\*\*[-/]")
_DELIMITER_RUN = re.compile(r"\*+|_+")
_NO_MARKUP = re.compile(r"(?:[^\n\\`*_\[<$&]+|(?<=[^\W_])_(?=[^\W_]))++")
_MEANT_ESCAPES = tuple('[]<>"*_|`$#')


def _take(state: StateInline, silent: bool, end: int, span: Span | None = None) -> bool:
    """Moves on to `end`, having read `span`, or else plain text."""
    if not silent:
        if span is None:
            state.push("text", "", 0).content = state.src[state.pos : end]
        else:
            state.push("span", "", 0).meta["span"] = span
    state.pos = end
    return True


def plain_text(state: StateInline, silent: bool) -> bool:
    """Runs on to the next sign that could be markup, and so takes a name_like_this in one step."""
    if not (match := _NO_MARKUP.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += match[0]
    state.pos = match.end()
    return True


def code_span(state: StateInline, silent: bool) -> bool:
    """`name' is a quotation in the manner of TeX, and opens no code span."""
    if state.src[state.pos] != "`":
        return False
    match = _TEX_QUOTE.match(state.src, state.pos)
    is_quotation = match and not _CLOSES_CODE.match(state.src, match.end())
    return _take(state, silent, match.end()) if match and is_quotation else backtick(state, silent)


def meant_html(state: StateInline, silent: bool) -> bool:
    """Line breaks and a few closed tags take effect. `Tensor<T>` and all other tags are text."""
    if state.src[state.pos] != "<":
        return False
    if match := _BREAK.match(state.src, state.pos):
        return _take(state, silent, match.end(), Span("break"))
    if match := _STYLED.match(state.src, state.pos):
        tag, text = match[1].lower(), " ".join(match[2].split())
        span = Span("code", text) if tag in ("code", "tt") else Span("tag", text, tag)
        return _take(state, silent, match.end(), span if text else None)
    if match := _ANGLE_URL.match(state.src, state.pos):
        return _take(state, silent, match.end(), Span("link", match[1], match[1]))
    return False


def math(state: StateInline, silent: bool) -> bool:
    """TeX between dollars, unless it would do more than typeset."""
    match = state.src[state.pos] == "$" and _MATH.match(state.src, state.pos)
    if not match:
        return False
    tex = " ".join((match[1] or match[2]).split())
    inert = tex and not _ACTIVE_TEX.search(tex)
    return _take(state, silent, match.end(), Span("math", tex, "display" if match[1] else "") if inert else None)


def link(state: StateInline, silent: bool) -> bool:
    """Only a web address or a document is a destination: `x[i](y)` and `javascript:` stay text."""
    match = state.src[state.pos] == "[" and _LINK.match(state.src, state.pos)
    if not (match and _DESTINATION.fullmatch(match[2])):
        return False
    label = " ".join(match[1].replace("`", "").split())
    if not silent:
        state.pending = state.pending.removesuffix("!")  # an image is shown as a link
    return _take(state, silent, match.end(), Span("link", label or match[2], match[2]))


def word_emphasis(state: StateInline, silent: bool) -> bool:
    """Emphasis wraps whole words. Any other `*` is a product or a wildcard, and any other `_` is in a name."""
    run = _DELIMITER_RUN.match(state.src, state.pos)
    if not run:
        return False
    opens = _OPENS_EMPHASIS.match(state.src, state.pos) and not _OPENS_PRODUCT.match(state.src, state.pos)
    if opens or _CLOSES_EMPHASIS.match(state.src, state.pos):
        return not silent and emphasis.tokenize(state, silent)
    return _take(state, silent, run.end())


def meant_escape(state: StateInline, silent: bool) -> bool:
    """A backslash escapes markup only; in a pattern or a path it is a sign of its own."""
    return state.src.startswith(_MEANT_ESCAPES, state.pos + 1) and escape(state, silent)


RULES: dict[str, Rule] = {
    "text": plain_text,
    "escape": meant_escape,
    "backticks": code_span,
    "emphasis": word_emphasis,
    "link": link,
    "html_inline": meant_html,
    "autolink": math,
}
"""By the name of the markdown-it rule whose place each one takes."""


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
    for name, rule in RULES.items():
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


@lru_cache(maxsize=4096)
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


def prose(text: str, schema: Schema) -> Sequence[Block]:
    """Parses one of the schema's texts."""
    return parse(text, link_base(schema))


def summary(schema: Schema) -> Inline:
    return summarise(prose(schema.doc, schema))


def summary_of_its_own(schema: Schema) -> Inline:
    """Gives the summary, or nothing where the schema's text only repeats its name."""
    return () if schema.doc.strip() == schema.name else summary(schema)
