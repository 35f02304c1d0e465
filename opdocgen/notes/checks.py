"""Checks notes against the schemas, so that docs cannot drift from code unseen."""

import ast
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from opdocgen.base import OpdocgenError, log, unknown
from opdocgen.base.documents import located
from opdocgen.base.files import InputTracker
from opdocgen.model import (
    DEFAULT_DOMAIN,
    Attribute,
    AttributeType,
    OperatorKey,
    ParameterOption,
    Verbatim,
    folded_key,
    is_standard,
    literal,
    qualified_name,
)
from opdocgen.model.catalog import Catalog, Operator, with_dots
from opdocgen.model.normalise import normalise_attribute
from opdocgen.notes import (
    SIDES,
    AttributeNote,
    FrontMatter,
    MemberNote,
    Note,
    TypicalNode,
    parameter_notes,
    position_of,
    with_note,
)
from opdocgen.notes.reading import landing_paths, read_note, read_notes, with_text


def _check_parameters(note: Note, operator: Operator) -> None:
    """Refuses an entry that is about no input or output of any version."""
    for side in SIDES:
        versions = [getattr(schema, side) for schema in operator.versions]
        for index, member in enumerate(getattr(note.facts, side)):
            if any(position_of(member, index, parameters) is not None for parameters in versions):
                continue
            names = dict.fromkeys(parameter.name for parameters in versions for parameter in parameters)
            if not member.name or index >= max(map(len, versions)):
                fix = f"{operator.name} has only these {side}: {', '.join(names) or 'none'}"
                raise unknown(side.removesuffix("s"), member.name or f"at position {index}", names, fix)
            raise unknown(side.removesuffix("s"), member.name, names)


def _check_options(note: Note, operator: Operator) -> None:
    """Refuses an `option` that the newest version contradicts."""
    for side in SIDES:
        parameters = getattr(operator.latest, side)
        for position, member in parameter_notes(getattr(note.facts, side), parameters).items():
            own, name = parameters[position], member.name or parameters[position].name
            if own.option_is_known and member.option not in (None, own.option):
                raise OpdocgenError(f"{name!r} is {own.option}, not {member.option}; correct the note")
            if member.option is ParameterOption.VARIADIC and position < len(parameters) - 1 and not own.option_is_known:
                raise OpdocgenError(f"{name!r} cannot be variadic, since it is not the last; correct the note")


def _check_repeats(note: Note) -> None:
    for kind in (*SIDES, "attributes"):
        for name, count in Counter(member.name for member in getattr(note.facts, kind)).items():
            if name and count > 1:
                raise OpdocgenError(f"{name!r} stands twice among the {kind}; remove one")


def parse_python(source: str, what: str = "it") -> ast.Module:
    """Nothing that a note holds is ever run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = f"{error.msg} in its line {error.lineno}" if isinstance(error, SyntaxError) else "it cannot be parsed"
        raise OpdocgenError(f"{what} is no Python: {cause}; correct it") from None


def _check_reference(note: Note, operator: Operator) -> None:
    if not note.facts.reference.strip():
        return
    statements = parse_python(note.facts.reference, "`reference`").body
    defined = {each.name for each in statements if isinstance(each, ast.FunctionDef)}
    if operator.name.isidentifier() and operator.name not in defined:
        raise OpdocgenError(f"`reference` defines no function {operator.name}; name it after the operator")


def _checked_node(note: Note, operator: Operator) -> TypicalNode:
    """Refuses a member that neither the note nor any version has, and gives each value the type of its attribute."""
    node, versions = note.facts.node, [with_note(schema, note) for schema in operator.versions]
    attributes = {each.name: each for schema in versions for each in schema.attributes}
    known: dict[str, Collection[str]] = {"attributes": attributes}
    known |= {side: [each.name for schema in versions for each in getattr(schema, side)] for side in SIDES}
    with located("in `node`"):
        for kind, names in known.items():
            for name in (each for each in getattr(node, kind) if each not in names):
                raise unknown(kind.removesuffix("s"), name, names)
        values = {}
        for name, value in node.attributes.items():
            typed = normalise_attribute(Attribute(name, attributes[name].type, default=value)).default
            values[name] = value if typed is None or isinstance(typed, Verbatim) else typed
    members = [name for names in known.values() for name in names]
    for name in (each.partition("=")[0].strip() for each in note.facts.reference_omits):
        if name not in members:
            raise OpdocgenError(f"in `reference_omits`: {unknown('member', name, members)}")
    return replace(node, attributes=values)


def _typed(member: AttributeNote) -> AttributeNote:
    """Converts the default and the allowed values to the type, which is that of the default if none is known."""
    typed = normalise_attribute(Attribute(member.name, member.type, default=member.default))
    type_, allowed = typed.type, member.allowed
    if allowed and type_ is not AttributeType.UNDEFINED:
        try:
            listed = normalise_attribute(Attribute(member.name, AttributeType(f"{type_.item}s"), default=allowed))
        except OpdocgenError:
            raise OpdocgenError(f"attribute {member.name!r}: an allowed value is no {type_.item}; correct it") from None
        assert isinstance(listed.default, tuple)
        allowed = listed.default
    return replace(member, type=typed.type, default=typed.default, allowed=allowed)


def _checked_attribute(member: AttributeNote, operator: Operator) -> AttributeNote:
    """Holds an entry against the newest version that has the attribute, and gives it with that type."""
    attributes = {each.name: each for schema in operator.versions for each in schema.attributes}
    if member.name not in attributes and not any(schema.any_attribute for schema in operator.versions):
        raise unknown("attribute", member.name, attributes)
    own = attributes.get(member.name, Attribute(member.name, required=bool(member.required)))
    if own.type is not AttributeType.UNDEFINED:
        if member.type not in (own.type, AttributeType.UNDEFINED):
            raise OpdocgenError(
                f"attribute {member.name!r} has the type {own.type}, not {member.type}; correct the note"
            )
        member = replace(member, type=own.type)
    member = _typed(member)
    if member.required not in (None, own.required) or (own.required and member.default is not None):
        raise OpdocgenError(f"attribute {member.name!r} is {'' if own.required else 'not '}required; correct the note")
    if own.default is not None and member.default is not None and literal(own.default) != literal(member.default):
        raise OpdocgenError(f"attribute {member.name!r} has the default {literal(own.default)}; correct the note")
    default = member.default if own.default is None else own.default
    for value in default if isinstance(default, tuple) else [default]:
        if member.allowed and value is not None and value not in member.allowed:
            raise OpdocgenError(f"the default {literal(value)} of {member.name!r} is not among `allowed`; add it")
    return member


def _by_spelling(keys: Iterable[OperatorKey]) -> dict[str, list[OperatorKey]]:
    """Files each operator under its bare and its qualified name."""
    index: dict[str, list[OperatorKey]] = {}
    for domain, name in keys:
        for spelling in (name, qualified_name(domain, name)):
            index.setdefault(spelling, []).append((domain, name))
    return index


class NoteChecker:
    """Finds the operator that each note is about, and checks what the note says of it."""

    def __init__(self, catalog: Catalog, published: Collection[OperatorKey]) -> None:
        self._catalog = catalog
        self._published = published
        self._operators = {operator.key: operator for operator in catalog.operators}
        self._by_folded = {folded_key(key): operator for key, operator in self._operators.items()}
        self._by_spelling = _by_spelling(self._operators)

    @cached_property
    def _published_by_spelling(self) -> dict[str, list[OperatorKey]]:
        return _by_spelling(self._published)

    def _was_not_read(self, key: OperatorKey) -> bool:
        """Tells whether the operator may be in a part of the sources that this run did not read."""
        releases = self._catalog.releases
        if any(not release.scope.covers(key) for release in releases):
            return True
        has_only_runtime = {release.package for release in releases} == {"onnxruntime"}
        return has_only_runtime and is_standard(key[0])

    def operator(self, note: Note) -> Operator | None:
        """Gives None for a note that cannot be judged, and refuses one on an operator that does not exist."""
        operator = self._operators.get(note.key) or self._by_folded.get(folded_key(note.key))
        if operator or self._was_not_read(note.key):
            return operator
        for domain, name in self._operators:
            if name == note.name:
                raise OpdocgenError(f"{name} is not in {note.domain}; did you mean the folder {domain!r}?")
        domains = {domain.casefold(): domain for domain in self._catalog.domains}
        if note.domain.casefold() not in domains:
            raise unknown("domain", note.domain, domains.values())
        names = [name for domain, name in self._operators if domain == domains[note.domain.casefold()]]
        raise unknown("operator", note.name, names, "remove the note, or add the source that defines it")

    def link(self, given: str, domain: str) -> str:
        """Gives a web address as it is, and a name with its domain. That of the note itself is tried first."""
        if given.startswith(("https://", "http://")):
            return given
        # A user's operator may point to a standard one, which was perhaps not read.
        named = self._by_spelling.get(with_dots(given)) or self._published_by_spelling.get(with_dots(given))
        if not named and any(not release.scope.covers((domain, given)) for release in self._catalog.releases):
            return given if "." in given else qualified_name(domain, given)  # it may be one that a filter left out
        if not named:
            keys = [*self._operators, *self._published]
            spellings = [qualified_name(*key) if "." in given else key[1] for key in keys]
            raise unknown("operator", given, spellings, "correct it")
        return qualified_name(*min(named, key=lambda key: (key[0] != domain, key[0] != DEFAULT_DOMAIN)))

    def lacks_domain(self, folded: str) -> bool:
        is_known = folded in ("", *map(str.casefold, self._catalog.domains))
        return not (is_known or self._was_not_read((folded, "")))

    def warn_of_dead_links(self, note: Note) -> None:
        """An operator needs no note to be linked to, and one of onnx or onnxruntime need not have been read."""
        for address in note.links:
            path, target, page = note.path_of(address), note.target_of(address), note.page_of(address)
            if path is None or not path.lower().endswith((".md", ".markdown")):
                continue
            if target:
                key = folded_key(target[0])
                is_there = key in self._by_folded or key in map(folded_key, self._published)
                is_dead = not (is_there or self._was_not_read(target[0]))
            else:
                is_dead = page is None or self.lacks_domain(page.rpartition("/")[0].casefold())
            if is_dead:
                log.warning("%s links to %s, which is no operator or page; correct the link", note.place, address)

    def checked(self, note: Note, operator: Operator) -> Note:
        _check_repeats(note)
        _check_parameters(note, operator)
        _check_options(note, operator)
        facts = replace(
            note.facts,
            attributes=tuple(_checked_attribute(member, operator) for member in note.facts.attributes),
            see_also=tuple(self.link(each, operator.domain) for each in note.facts.see_also),
            replaced_by=tuple(self.link(each, operator.domain) for each in note.facts.replaced_by),
        )
        _check_reference(note, operator)
        if facts.source and facts.source.url and not facts.source.url.startswith(("https://", "http://")):
            raise OpdocgenError("the `url` of `source` is no web address; start it with https://")
        facts = replace(facts, node=_checked_node(replace(note, facts=facts), operator))
        return replace(note, domain=operator.domain, name=operator.name, facts=facts)


def checked_notes(notes: Iterable[Note], checker: NoteChecker) -> dict[OperatorKey, Note]:
    """Gives the notes in the catalog's own spelling. The catalog is the whole one, before any selection."""
    checked: dict[OperatorKey, Note] = {}
    for note in notes:
        with located(note.place):
            if operator := checker.operator(note):
                if operator.key in checked:
                    raise OpdocgenError(f"{checked[operator.key].place} is about the same operator; join the two")
                checked[operator.key] = checker.checked(note, operator)
        checker.warn_of_dead_links(note)
    return checked


_Record = TypeVar("_Record", FrontMatter, AttributeNote, MemberNote)


def _over(later: _Record, earlier: _Record) -> _Record:
    """Joins what is said of one operator or member in two places. Where both have a key, the later one counts."""
    values = {}
    for name in later.__struct_fields__:
        own, other = getattr(later, name), getattr(earlier, name)
        if name in (*SIDES, "attributes"):
            own = _members_over(own, other)
        values[name] = other if own in (None, "", (), TypicalNode(), AttributeType.UNDEFINED) else own
    return replace(later, **values)


def _members_over(later: tuple[Any, ...], earlier: tuple[Any, ...]) -> tuple[Any, ...]:
    others = {each.name: each for each in earlier}
    joined = [_over(each, others.pop(each.name, each)) for each in later]
    return (*joined, *others.values())


def _with_typed(notes: list[Note], catalog: Catalog, inputs: InputTracker) -> list[Note]:
    """Adds the keys that typed files have inside their operators. A note's own file comes before those."""
    typed: dict[OperatorKey, Note] = {}
    keys = {operator.key for operator in catalog.operators}
    for note in (each for release in reversed(catalog.releases) for each in release.notes if each.key in keys):
        earlier = typed.get(folded_key(note.key), note)
        typed[folded_key(note.key)] = replace(note, facts=_over(note.facts, earlier.facts))
    typed = {key: with_text(note, "", inputs) for key, note in typed.items()}
    joined = []
    for note in notes:
        if other := typed.pop(folded_key(note.key), None):
            note = replace(note, facts=_over(note.facts, other.facts), images=note.images + other.images)
        joined.append(note)
    return [*joined, *typed.values()]


def notes_in(
    folder: str | Path | None, catalog: Catalog, published: Collection[OperatorKey], inputs: InputTracker
) -> dict[OperatorKey, Note]:
    """Reads and checks a folder of notes. Its READMEs are checked too, though only a whole site shows them.

    A note may also name one of the `published` operators, which some release of onnxruntime has had.
    """
    checker = NoteChecker(catalog, published)
    notes = checked_notes(_with_typed(read_notes(folder, inputs) if folder else [], catalog, inputs), checker)
    for path, domain in landing_paths(folder, InputTracker()) if folder else ():
        if checker.lacks_domain(domain):
            log.warning("%s is not read: %s", path, unknown("domain", domain, catalog.domains))
        else:
            checker.warn_of_dead_links(replace(read_note(path, inputs), domain=domain))
    return notes
