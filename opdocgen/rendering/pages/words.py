"""The words that changed between two texts, however their lines are wrapped."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from opdocgen.rendering.prose.tree import Inline, Span, with_links

_CONTEXT = 3
_LONGEST_QUOTE = 100
# Matching takes quadratic time, and worse where words repeat.
_MOST_WORD_PAIRS = 4_000_000
_MOST_WORD_PAIRS_EXACTLY = 90_000

_Edit = tuple[int, int, int, int]


def words_of(text: str) -> list[str]:
    """Without code marks and line breaks, which come and go as texts are tidied, and would drown the words."""
    return re.sub(r"<br ?/?>", " ", text.replace("`", "")).split()


def _edits(old: Sequence[str], new: Sequence[str]) -> Iterator[_Edit]:
    shortest = min(len(old), len(new))
    start = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - start) if old[-1 - i] != new[-1 - i]), shortest - start)
    a, b = old[start : len(old) - tail], new[start : len(new) - tail]
    if len(a) * len(b) > _MOST_WORD_PAIRS:
        yield start, start + len(a), start, start + len(b)
        return
    matcher = SequenceMatcher(None, a, b, autojunk=len(a) * len(b) > _MOST_WORD_PAIRS_EXACTLY)
    for group in matcher.get_grouped_opcodes(2):
        changed = [opcode for opcode in group if opcode[0] != "equal"]
        yield start + changed[0][1], start + changed[-1][2], start + changed[0][3], start + changed[-1][4]


def _quote(words: Sequence[str], start: int, end: int) -> Inline:
    before, after = words[max(start - _CONTEXT, 0) : start], words[end : end + _CONTEXT]
    changed = " ".join(words[start : min(end, start + _LONGEST_QUOTE)])
    if (more := end - start - _LONGEST_QUOTE) > 0:
        after = [f"(and {more} more words)"]
    opening = "“" + ("… " if start > _CONTEXT else "") + "".join(f"{word} " for word in before)
    closing = "".join(f" {word}" for word in after) + (" …" if end + _CONTEXT < len(words) else "") + "”"
    return *with_links(opening), Span("strong"), *with_links(changed), Span("/strong"), *with_links(closing)


@lru_cache(maxsize=4096)
def changed_words(old_text: str, new_text: str) -> tuple[Inline, ...]:
    """One line per place, with the changed words in bold among a few that stayed."""
    old, new = words_of(old_text), words_of(new_text)
    if old == new:
        return ((Span("text", "only in its code marks or line breaks"),),)
    lines: list[Inline] = []
    for old_start, old_end, new_start, new_end in _edits(old, new):
        was, now = _quote(old, old_start, old_end), _quote(new, new_start, new_end)
        if old_start == old_end:
            lines.append((Span("text", "adds "), *now))
        elif new_start == new_end:
            lines.append((Span("text", "drops "), *was))
        else:
            lines.append((*was, Span("text", " → "), *now))
    return tuple(lines)
