"""markdown-it rules for signs inside a line. Each looks a bounded way ahead, so parsing stays linear."""

import re
from collections.abc import Callable

from markdown_it.rules_inline import StateInline, backtick, emphasis, escape

from opdocgen.rendering.prose.tree import Span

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
