"""Ranks operators by where some words occur in them. The script of the HTML site ranks the same way."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.notes import Note
from opdocgen.catalog.schema import members_of

_WHOLE_NAME, _START_OF_NAME, _IN_NAME, _IN_MEMBER_NAME, _IN_TEXT = 1000, 300, 100, 10, 1


class Searchable(Struct, frozen=True):
    """The words of one operator, in lower case."""

    name: str
    qualified_name: str
    members: str
    text: str


def searchable(operator: Operator, notes: Sequence[Note]) -> Searchable:
    """Collects the names of the members of all versions, and the text of the version in effect."""
    names = []
    for version in operator.versions:
        names += [member.name for member in version.attributes]
        names += [member.name for member in version.parameters]
    schema = operator.latest
    texts = [schema.doc, *(member.description for member in members_of(schema))]
    for note in notes:
        texts += note.text, note.facts.category
        texts += [member.description for member in note.facts.attributes]
        texts += [member.description for member in note.facts.inputs + note.facts.outputs]
    return Searchable(
        name=operator.name.lower(),
        qualified_name=operator.qualified_name.lower(),
        members=" ".join(dict.fromkeys(names)).lower(),
        text=" ".join(" ".join(texts).lower().split()),
    )


def _score(found: Searchable, word: str) -> int:
    if word in (found.name, found.qualified_name):
        return _WHOLE_NAME
    if found.name.startswith(word):
        return _START_OF_NAME
    if word in (found.qualified_name if "." in word else found.name):
        return _IN_NAME
    if word in found.members:
        return _IN_MEMBER_NAME
    return _IN_TEXT if word in found.text else 0


def search(candidates: Iterable[tuple[Operator, Searchable]], words: Sequence[str]) -> list[Operator]:
    """Gives the operators that have all the words, best first. Among equals the catalog's order stays."""
    scored = []
    for operator, found in candidates:
        scores = [_score(found, word.lower()) for word in words]
        if all(scores):
            scored.append((sum(scores), operator))
    return [operator for _, operator in sorted(scored, key=lambda pair: -pair[0])]
