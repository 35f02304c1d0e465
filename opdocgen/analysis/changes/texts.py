"""Changes of descriptions, and which of them say nothing new."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from opdocgen.analysis.changes.change import Change
from opdocgen.analysis.changes.kinds import Kind
from opdocgen.analysis.changes.pairing import Pair
from opdocgen.model.schema import Schema

_LINK = re.compile(r"\[([^\[\]]{1,300})\]\([^\s()]{1,500}\)")
_ADDRESS = re.compile(r"https?://\S+")
# A sign counts as punctuation only at the end of a word. In `-1`, `0.5` or `[0, r)` it has a meaning.
_NO_MEANING = re.compile(r"<br ?/?>|[`\"“”]|(?<!\w)'(?=\w{1,60}')|(?<=\w\w)'(?!\w)|[.,;:!?](?=\s|$|[A-Z][a-z])")
_ARTICLES = {"a", "an", "the"}


def _gist(text: str) -> list[str]:
    """Gives the words that carry the meaning: no link targets, punctuation, articles or capitals of sentences."""
    text = _ADDRESS.sub("link", _LINK.sub(r"\1", text))
    words = []
    for word in _NO_MEANING.sub(" ", text).split():
        # A lone capital is a name, such as that of the input A.
        if len(word) > 1 and word.istitle():
            word = word.lower()
        if word not in _ARTICLES:
            words.append(word)
    return words


@lru_cache(maxsize=4096)
def _has_same_gist(old: str, new: str) -> bool:
    """A page, its history and the changelog each ask about the same pairs of texts."""
    return _gist(old) == _gist(new)


def _text(role: str, subject: str | None, old: str, new: str, schema: Schema) -> Iterator[Change]:
    """Wrapping a text anew is no change. What a constraint allows is compared as types, so its words never matter."""
    if old != new and old.split() != new.split():
        is_tidied = role == "type constraint" or _has_same_gist(old, new)
        yield Change(Kind.TEXT_TIDIED if is_tidied else Kind.TEXT_CHANGED, subject, old, new, role, schema)


def text_changes(old: Schema, new: Schema, paired: Sequence[Pair]) -> Iterator[Change]:
    """Compares the description of the operator, and that of each member which both versions have."""
    yield from _text("description", None, old.doc, new.doc, new)
    old_descriptions = {attribute.name: attribute.description for attribute in old.attributes}
    for attribute in new.attributes:
        if attribute.name in old_descriptions:
            yield from _text("attribute", attribute.name, old_descriptions[attribute.name], attribute.description, new)
    for pair in paired:
        yield from _text(pair.side, pair.new.name, pair.old.description, pair.new.description, new)

    # A constraint's counterpart is the one that the same parameters use, whatever it is called.
    counterparts = [(pair.old.type, pair.new.type) for pair in paired]
    reached = {name for both in counterparts for name in both}
    for constraint in new.type_constraints:
        if constraint.name not in reached:
            counterparts.append((constraint.name, constraint.name))
    for old_name, new_name in dict.fromkeys(counterparts):
        before, after = old.constraint(old_name), new.constraint(new_name)
        if before and after:
            yield from _text("type constraint", new_name, before.description, after.description, new)
