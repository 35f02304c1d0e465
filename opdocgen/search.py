"""Ranks operators by what someone typed. The script of the HTML site ranks the same way."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from opdocgen.model import members_of
from opdocgen.model.catalog import Operator
from opdocgen.notes import Notes

# What the whole query may be, and then what each of its words may be.
_NAME, _ALIAS, _START_OF_NAME, _TYPO = 4000, 3000, 2000, 1000
_WORD_IS_NAME, _WORD_STARTS_NAME, _WORD_IN_NAME, _WORD_IN_ALIAS, _WORD_IN_MEMBER, _WORD_IN_TEXT = 90, 60, 50, 40, 10, 1
_FEWEST_WORDS_OF_A_DESCRIPTION = 3
_LETTERS_PER_TYPO, _MOST_TYPOS = 4, 2
# As in `Conv(11)`, `opset 11 Conv`, `Conv (ai.onnx)`, and the node's name `/stem/Conv_1`.
_AROUND_A_NAME = re.compile(r"^/(?:\S*/)?|\b(?:opset|version) \d+|\([-\w.]*\)$|[-@ :_]v?\d+$", re.ASCII | re.IGNORECASE)
_NAMESPACE = re.compile(r"([\w.]*\w)(?:::|[.:])(\w+)", re.ASCII)
_FILLERS = {"a", "an", "the", "of", "to", "in", "on", "for", "by", "with", "get", "onnx", "op", "operator"}
_UNQUOTED_WORD = re.compile(r"(?<![\w/'\"])\w+", re.ASCII)


class Searchable(Struct, frozen=True):
    """What one operator is found by."""

    name: str
    domain: str
    aliases: list[str]
    members: list[str]
    text: str
    """In lower case."""


class Match(Struct, frozen=True):
    score: int
    reason: str
    """Why it matched, in a few words."""


def searchable(operator: Operator, notes: Notes) -> Searchable:
    """Collects the names of the members of all versions, and the text of the version in effect.

    Of the built-in notes only the summary and the makers count, since their texts name many other operators.
    """
    names = []
    for version in operator.versions:
        names += [member.name for member in version.attributes]
        names += [member.name for member in version.parameters]
    schema, topics = operator.latest, notes.topics(operator.latest)
    texts = [schema.doc, *(member.description for member in members_of(schema))]
    texts += operator.domain, *(each.category for each in topics)
    for each in notes.on(schema):
        texts += each.facts.summary, *(maker.name for maker in each.facts.made_by)
    if note := notes.written.get(operator.key):
        texts.append(note.text)
        texts += [member.description for member in note.facts.attributes]
        texts += [member.description for member in note.facts.inputs + note.facts.outputs]
    aliases = [alias for each in topics for alias in each.aliases]
    text = " ".join(" ".join(texts).lower().split())
    return Searchable(operator.name, operator.domain, aliases, list(dict.fromkeys(names)), text)


def _squashed(text: str) -> str:
    """Makes `LayerNorm`, `layer_norm` and `layer norm` the same."""
    return re.sub(r"[\s_.-]", "", text.lower())


def _as_whole(found: Searchable, wanted: str) -> Match | None:
    """A shorter name is nearer to what it starts with."""
    name = _squashed(found.name)
    if wanted == name:
        return Match(_NAME, "its name")
    for alias in found.aliases:
        if wanted == _squashed(alias):
            return Match(_ALIAS, f"also called {alias}")
    return Match(_START_OF_NAME - len(name), "its name") if wanted and name.startswith(wanted) else None


def _as_typo(found: Searchable, wanted: str) -> Match | None:
    from rapidfuzz.distance import OSA  # most queries are spelled right

    allowed = min(len(wanted) // _LETTERS_PER_TYPO, _MOST_TYPOS)
    nearest = min([found.name, *found.aliases], key=lambda each: OSA.distance(wanted, _squashed(each)))
    typos = OSA.distance(wanted, _squashed(nearest))
    score = _TYPO - 2 * typos - (nearest != found.name)
    return Match(score, f"close to {nearest}") if typos <= allowed else None


def _as_word(found: Searchable, word: str) -> Match | None:
    name, squashed = _squashed(found.name), _squashed(word) or word
    if squashed == name:
        return Match(_WORD_IS_NAME, "its name")
    if name.startswith(squashed):
        return Match(_WORD_STARTS_NAME, "its name")
    if squashed in name or ("." in word and word in f"{found.domain}.{found.name}".lower()):
        return Match(_WORD_IN_NAME, "its name")
    for alias in found.aliases:
        if any(part.startswith(word) for part in (alias.lower(), *re.split("[ _]", alias.lower()))):
            return Match(_WORD_IN_ALIAS, f"also called {alias}")
    for member in found.members:
        if word in member.lower():
            return Match(_WORD_IN_MEMBER, f"has {member}")
    return Match(_WORD_IN_TEXT, "its text") if word in found.text else None


def _as_words(found: Searchable, words: Sequence[str], fewest: int) -> Match | None:
    matches = list(filter(None, (_as_word(found, word) for word in words)))
    if not words or len(matches) < fewest:
        return None
    return Match(sum(each.score for each in matches), ", and ".join(dict.fromkeys(each.reason for each in matches)))


def _as_message(found: Searchable, query: str, words: list[str]) -> Match | None:
    """An error names the operator before its nodes and values, which may be called after other operators."""
    if found.name not in words:
        return None
    return Match(_NAME - 2 * words.index(found.name) + (found.domain in query), "named in the message")


def search(candidates: Sequence[Searchable], query: str) -> list[tuple[int, Match]]:
    """Gives the position and the match of each candidate that is found, best first. Among equals the order stays."""
    query = query.strip()
    in_brackets = next((each.name for each in candidates if query.endswith(f"({each.name})")), None)
    wanted, namespace = in_brackets or _AROUND_A_NAME.sub("", query).strip(), ""
    if qualified := _NAMESPACE.fullmatch(wanted):
        namespace, wanted = qualified[1].lower(), qualified[2]
    # Any other namespace, such as torch.nn, says nothing about the operator.
    domain = next((each.domain for each in candidates if each.domain.lower() == namespace), None)
    pool = {position: each for position, each in enumerate(candidates) if domain in (None, each.domain)}
    words, wanted = [word for word in query.lower().split() if word not in _FILLERS], _squashed(wanted)

    def found_by(matching: Callable[[Searchable], Match | None]) -> dict[int, Match]:
        return {position: match for position, each in pool.items() if (match := matching(each))}

    matches = found_by(lambda each: _as_whole(each, wanted) or _as_words(each, words, len(words)))
    if all(match.score < _WORD_IN_MEMBER * len(words) for match in matches.values()):
        matches |= found_by(lambda each: _as_typo(each, wanted))
    # Quotes mostly hold the names of nodes, which may be called after other operators.
    for named in (_UNQUOTED_WORD.findall(query), re.findall(r"\w+", query, re.ASCII)):
        matches = matches or found_by(partial(_as_message, query=query, words=named))
    if not matches and len(words) >= _FEWEST_WORDS_OF_A_DESCRIPTION:
        matches = found_by(lambda each: _as_words(each, words, len(words) - 1))
    return sorted(matches.items(), key=lambda each: (-each[1].score, each[0]))
