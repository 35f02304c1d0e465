"""Puts changes into words, and folds those that differ only in their subject."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from string import Formatter

from opdocgen.analysis.changes.kinds import KINDS, Change, Level
from opdocgen.analysis.changes.types import ANY
from opdocgen.catalog import datatypes
from opdocgen.catalog.defaults import Verbatim, literal
from opdocgen.rendering.pages.words import changed_words, words_of
from opdocgen.rendering.prose.tree import Inline, Span, listing, plain, with_links

_FOLDED_KINDS = {
    "types-gained",
    "types-lost",
    "types-tied",
    "types-untied",
    "type-variable-changed",
    "differentiability-changed",
}
_GISTS = {
    "types-gained": "gains {new}",
    "differentiability-changed": "differentiability goes from {old} to {new}",
    "type-variable-changed": "{old} is now written {new}",
}


@dataclass(frozen=True, slots=True)
class Line:
    """One or more changes of one kind, in words. `details` are the items beneath it."""

    kind: str
    level: Level
    words: Inline
    gist: Inline
    """The words to use for many operators at once, which name no parameter where that does no harm."""
    details: tuple[Inline, ...]
    subjects: tuple[str | None, ...]


def _types(types: Sequence[str]) -> Inline:
    if types == [ANY]:
        return (Span("text", ANY),)
    tensors = [type_ for type_ in types if datatypes.split(type_)[0] == "tensor(*)"]
    others = datatypes.compact(type_ for type_ in types if type_ not in tensors)
    return listing([*map(datatypes.element_of, tensors), *others])


def _value(kind: str, value: object) -> Inline:
    if kind.startswith("default-"):
        assert isinstance(value, int | float | str | Verbatim | list)
        return listing([literal(tuple(value) if isinstance(value, list) else value)])
    if not isinstance(value, list):
        return listing([] if value in (None, "") else [value])
    return listing(value) if kind in ("types-tied", "types-untied") else _types(value)


def _fill(change: Change, wording: str, subjects: Sequence[str | None]) -> Iterator[Span]:
    for text, field, _, _ in Formatter().parse(wording):
        if text:
            yield Span("text", text)
        if field == "subject":
            yield from listing(subjects)
        elif field == "role" and change.kind == "text-changed" and change.subject is not None:
            yield from (Span("text", f"description of {change.role} "), *listing(subjects))
        elif field in ("old", "new"):
            yield from _value(change.kind, getattr(change, field))
        elif field == "detail":
            yield from change.detail
        elif field == "role":
            yield Span("text", change.role)


def _line(change: Change, subjects: Sequence[str | None]) -> Line:
    details = tuple((Span("text", f"{each.level} on upgrade: "), *each.words) for each in lines(change.nested))
    if change.kind == "text-changed":
        details = changed_words(str(change.old), str(change.new))
    elif change.kind == "attribute-to-input" and (said := " ".join(words_of(str(change.new)))):
        # An input has no default but the one that its description states.
        details = (tuple(with_links(f"“{said}”")),)
    wording = KINDS[change.kind].wording
    words, gist = (tuple(_fill(change, each, subjects)) for each in (wording, _GISTS.get(change.kind, wording)))
    return Line(change.kind, change.level, words, gist, details, tuple(subjects))


def lines(changes: Iterable[Change]) -> list[Line]:
    """The most serious first."""
    folded: dict[object, list[Change]] = {}
    for i, change in enumerate(changes):
        key = (change.kind, repr(change.old), repr(change.new)) if change.kind in _FOLDED_KINDS else i
        folded.setdefault(key, []).append(change)
    worded = [_line(group[0], [change.subject for change in group]) for group in folded.values()]
    return sorted(worded, key=lambda line: list(Level).index(line.level))


def message(change: Change) -> str:
    line = _line(change, [change.subject])
    return plain(line.words) + (": " + "; ".join(map(plain, line.details)) if line.details else "")
