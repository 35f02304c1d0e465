"""The Markdown of notes. Reading a note and showing it both start from this parser, so they see the same things."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.footnote import footnote_plugin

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
