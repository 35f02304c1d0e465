"""Reads snapshots and the files that people type, which may leave out and shorten much that a snapshot has."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields, make_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, structs

from opdocgen.base import OpdocgenError, conversion, limits
from opdocgen.base.conversion import entries_of, fold, truths_as_numbers
from opdocgen.base.documents import located
from opdocgen.model import DEFAULT_DOMAIN, Attribute, Parameter, Scalar, Schema, SourceLocation
from opdocgen.model.catalog import with_dots
from opdocgen.model.normalise import normalise_attribute, normalise_example, normalise_kernel, normalise_schema
from opdocgen.model.release import MAIN_VARIABLE, Example, Kernel, Release
from opdocgen.notes import SIDES, FrontMatter, Note
from opdocgen.notes.reading import facts_of
from opdocgen.sources.snapshots import FORMAT_VERSION, Snapshot, completed, from_format_1, unpack

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Row(Kernel):
    """A typed kernel, whose `opsets` may hold several ranges."""

    SAVED_ONLY = ("unstated",)
    supported: bool = True


@dataclass(frozen=True, slots=True)
class Document(Snapshot):
    """The keys that a typed file may have at its top."""

    SAVED_ONLY = ("format_version", "packages", "other_operators")
    domain: str = ""
    """That of each entry which names none."""
    provider: str = ""
    """That of each kernel which names none."""
    runtime: str = ""
    """The same, for a runtime or converter of its own, with no CPU to fall back to."""
    build: str = ""
    """What pages call the build that the kernels are of."""


@dataclass(frozen=True, slots=True)
class TypedAttribute(Attribute):
    """An attribute, with the further key that it has in a note."""

    allowed: tuple[Scalar, ...] = ()


@dataclass(frozen=True, slots=True)
class TypedParameter(Parameter):
    """An input or output, with the further key that it has in a note."""

    group: tuple[str, ...] = ()


_MEMBER_NOTE_KEYS = {"attributes": "allowed", "inputs": "group", "outputs": "group"}
_NOTE_KEYS = {each.name: each for each in structs.fields(FrontMatter) if each.name not in _MEMBER_NOTE_KEYS}
TypedOperator = make_dataclass(
    "TypedOperator",
    [
        *((name, each.type, each.default) for name, each in _NOTE_KEYS.items() if name != "source"),
        ("source", SourceLocation | str | None, None),  # a snapshot's entry names its package there
        ("attributes", tuple[TypedAttribute, ...], ()),
        *((side, tuple[TypedParameter, ...], ()) for side in SIDES),
        ("examples", Any, ()),
    ],
    bases=(Schema,),
    namespace={"SAVED_ONLY": set(Schema.SAVED_ONLY) - {"source"}, "__doc__": "An operator, with the keys of a note."},
    frozen=True,
)
_EntryType = type[Schema | Row | Example]
_LISTS: dict[str, _EntryType] = {"operators": Schema, "kernels": Row, "examples": Example}
_NAMED_MEMBERS = ("attributes", *SIDES, "type_constraints")
_PATH = re.compile(r"`(\$[^`]*)`")
_MOST_RANGES = 100


class _Lines:
    """Finds the line of a value. The file is composed for that only once it is known to have a fault."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self._content = content

    @cached_property
    def _nodes(self) -> list[Any]:
        from opdocgen.base import plain_yaml

        return plain_yaml.compose(self._content)

    def place(self, document: int, steps: list[str | int]) -> str:
        from opdocgen.base import plain_yaml

        if document >= len(self._nodes):
            return str(self.path)
        return f"{self.path}:{plain_yaml.line_at(self._nodes[document], steps)}"


class Place(Struct, frozen=True):
    """Where an entry stands."""

    lines: _Lines
    document: int
    steps: tuple[str | int, ...] = ()
    """The way from the top of its document."""
    path: str = "$"
    """Such as `$.kernels[3]`, counted through all documents."""
    operator: str = ""

    def worded(self, message: str) -> str:
        """Puts the file and the line of the deepest place that the message names in front of it."""
        inner = max(_PATH.findall(message), key=len, default="").removeprefix(self.path)
        steps = [key or int(index) for key, index in re.findall(r"\.([^.\[]+)|\[(\d{1,9})\]", inner)]
        return ": ".join(filter(None, [self.lines.place(self.document, [*self.steps, *steps]), self.operator, message]))

    def __str__(self) -> str:
        return self.worded(f"at `{self.path}`")


class Reference(Struct, frozen=True):
    """A typed kernel or example, which is checked once the operators of all sources are known."""

    place: Place
    entry: Kernel | Example


class Fault(Struct, frozen=True):
    """Why an entry was left out. All are reported together, so that one run is enough to correct a file."""

    message: str
    operator: str
    is_definition: bool
    """Whether the entry is the operator itself, and no kernel or example of it."""


class Reading(Struct, frozen=True):
    """What one source gave."""

    releases: tuple[Release, ...]
    references: tuple[Reference, ...] = ()
    faults: tuple[Fault, ...] = ()


class _Entry(Struct, frozen=True):
    """An item of one of the three lists, as it was typed."""

    data: Any
    type: _EntryType
    place: Place
    shared: dict[str, Any]
    """What its document gives to all entries of its type."""


def _operator_of(data: Any, type_: _EntryType) -> str:
    """Gives the name of an entry's operator, as far as that can be told before it is checked."""
    if not isinstance(data, dict):
        return data.strip()[:80] if isinstance(data, str) else ""
    names = ("name", "op_type") if type_ is Schema else ("operator", "op_type")
    return next((str(value).strip()[:80] for key, value in data.items() if fold(key) in names), "")


def _with_operators_key(document: Any) -> dict[Any, Any]:
    """Gives the full form of a file that is only a list of operators, or one operator alone."""
    if isinstance(document, list):
        return {"operators": document}
    if not isinstance(document, dict):
        raise OpdocgenError("it holds no operators; list them under the key `operators`")
    keys = set(map(fold, document))
    if keys & {"name", "op_type"} and "operators" not in keys:
        return {"operators": [document]}
    return document


def _take_note(data: dict[str, Any]) -> dict[str, Any]:
    """Removes the keys of a note from a tidied operator, and gives them."""
    keys = [name for name in _NOTE_KEYS if name in data and not (name == "source" and isinstance(data[name], str))]
    note = {name: data.pop(name) for name in keys}
    for kind, key in _MEMBER_NOTE_KEYS.items():
        if any(key in each for each in entries_of(data, kind)):
            note[kind] = [{"name": each.get("name"), key: each.pop(key, None)} for each in entries_of(data, kind)]
    return note


class _File:
    """Collects the entries of one file, and the faults of those that cannot be read."""

    def __init__(self, lines: _Lines) -> None:
        self._lines = lines
        self.top: dict[str, Any] = {}
        """The other keys of all documents, with their lists joined."""
        self.entries: dict[str, list[_Entry]] = {name: [] for name in _LISTS}
        self.runtimes: set[str] = set()
        self.source = ""
        self.was_saved = False
        self.operators: list[Schema] = []
        self.kernels: list[Kernel] = []
        self.examples: list[Example] = []
        self.notes: list[tuple[int, Note]] = []
        """Each with the version whose entry has it."""
        self.references: list[Reference] = []
        self.faults: list[Fault] = []
        self._names: set[str] = set()
        self._messages: list[str] = []
        """The faults of the entry that is being read."""

    def split(self, given: Any, number: int) -> None:
        document, messages = _with_operators_key(given), list[str]()
        version = document.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise OpdocgenError(
                f"its format version is {version}, and this opdocgen reads up to {FORMAT_VERSION}; upgrade opdocgen"
            )
        lists = {key: value for key, value in document.items() if fold(key) in _LISTS and value is not None}
        top = conversion.tidy(document | dict.fromkeys(lists, ()), Document, faults=messages)
        if "runtime" in top and "provider" in top:
            messages.append("at `$.runtime`: `runtime` stands in place of `provider`; keep one of them")
        self.faults += (Fault(Place(self._lines, number).worded(each), "", False) for each in messages)
        if "runtime" in top:
            top["provider"] = top.pop("runtime")
            self.runtimes.add(str(top["provider"]))
        domain = {"domain": top.pop("domain")} if "domain" in top else {}
        if lists or "provider" in top:
            self.top["operators"] = []  # a snapshot needs this key, even if the file has only kernels, or none yet
        provider = {"provider": top.pop("provider", self._lines.path.stem.rpartition(":")[2])}
        for key, value in lists.items():
            name, entries = fold(key), self.entries[fold(key)]
            for index, data in enumerate(conversion.items(value, _LISTS[name])):
                path = f"$.{name}[{len(entries)}]"
                place = Place(self._lines, number, (name, index), path, _operator_of(data, _LISTS[name]))
                entries.append(_Entry(data, _LISTS[name], place, domain | provider if name == "kernels" else domain))
        if "build" in top and self.top.get("build", top["build"]) != top["build"]:
            raise OpdocgenError("its documents name different builds; give each build a file of its own")
        for key, value in top.items():
            self.top[key] = self.top.get(key, []) + value if isinstance(value, list) else value

    def _tried(self, step: Callable[[], T], path: str = "") -> T | None:
        """Notes the faults of a step, so that the next one can find its own."""
        try:
            return step()
        except OpdocgenError as error:
            self._messages += (f"at `{path}`: {each}" if path else each for each in error.args)
            return None

    def add(self, entry: _Entry) -> None:
        self._messages = []
        {Schema: self._add_operator, Row: self._add_kernels, Example: self._add_example}[entry.type](entry)
        for message in dict.fromkeys(self._messages):
            self.faults.append(Fault(entry.place.worded(message), entry.place.operator, entry.type is Schema))

    def _tidied(self, entry: _Entry, type_: type) -> Any:
        data = conversion.tidy(entry.data, type_, entry.place.path, self._messages)
        return entry.shared | data if isinstance(data, dict) else data

    def _add_operator(self, entry: _Entry) -> None:
        path = entry.place.path
        self._names.add(entry.place.operator)
        data = self._tidied(entry, Schema if self.was_saved else TypedOperator)
        noted, examples = (_take_note(data), data.pop("examples", None)) if isinstance(data, dict) else ({}, None)
        for index, attribute in enumerate(data.get("attributes", ()) if isinstance(data, dict) else ()):
            if isinstance(attribute, dict) and "default" in attribute:
                attribute["default"] = truths_as_numbers(attribute["default"])
                self._check_default(attribute, f"{path}.attributes[{index}]")
        for kind in _NAMED_MEMBERS if isinstance(data, dict) and not self.was_saved else ():
            for index, member in enumerate(entries_of(data, kind)):
                if not str(member.get("name", "?")).strip():
                    self._messages.append(f"at `{path}.{kind}[{index}]`: the name is empty; write one")
        built = self._tried(lambda: conversion.build(data, Schema, path))
        facts = self._tried(lambda: facts_of(noted, place=path)) if noted else None
        if built and not (built.name.strip() or self.was_saved):
            self._messages.append(f"at `{path}`: the name is empty; write one")
        schema = (
            built if self._messages or not built else self._tried(lambda: normalise_schema(built, self.source), path)
        )
        if schema and not self._messages:
            self.operators.append(schema)
            if facts:
                self.notes.append((schema.version, Note(*schema.key, str(self._lines.path), facts)))
        for index, each in enumerate(
            conversion.items([examples] if isinstance(examples, str) else examples or [], Example)
        ):
            place = structs.replace(
                entry.place, steps=(*entry.place.steps, "examples", index), path=f"{path}.examples[{index}]"
            )
            shared = {"name": f"Example {index + 1}", "operator": place.operator}
            shared["domain"] = schema.domain if schema else DEFAULT_DOMAIN
            self.entries["examples"].append(
                _Entry({"code": each} if isinstance(each, str) else each, Example, place, shared)
            )

    def _check_default(self, attribute: dict[str, Any], path: str) -> None:
        if not self.was_saved and (built := self._tried(lambda: conversion.build(attribute, Attribute, path))):
            self._tried(lambda: normalise_attribute(built), path)

    def _add_example(self, entry: _Entry) -> None:
        data, path = self._tidied(entry, Example), entry.place.path
        built = self._tried(lambda: conversion.build(data, Example, path))
        if built and not self._messages and (example := self._tried(lambda: normalise_example(built), path)):
            self.examples.append(example)
            self.references.append(Reference(entry.place, example))

    def _add_kernels(self, entry: _Entry) -> None:
        path = entry.place.path
        data = conversion.tidy(self._tried(lambda: _in_long_form(entry.data), path), Row, path, self._messages)
        if isinstance(data, dict):
            name = data.get("operator")
            if isinstance(name, str) and not (self.was_saved or "domain" in data or name.strip() in self._names):
                domain, _, data["operator"] = with_dots(name.strip()).rpartition(".")
                data |= {"domain": domain} if domain else {}
            data = entry.shared | data
        row = self._tried(lambda: conversion.build(data, Row, path)) if data is not None or not self._messages else None
        if row and not self._messages:
            kernels = self._tried(lambda: _kernels_of(row, set(data), self.was_saved), path) or []
            self.kernels += kernels
            self.references += (Reference(entry.place, kernel) for kernel in kernels)


def _in_long_form(data: Any) -> Any:
    """Gives a bare name its key and a list of types to the main variable, and joins a list of ranges into one text."""
    if not isinstance(data, dict):
        return {"operator": data} if isinstance(data, str) else data
    row = dict(data)
    for key, value in data.items():
        if fold(key) == "types" and isinstance(value, list | str):
            if not value:
                raise OpdocgenError("`types` is empty; leave it out, or write `supported: false`")
            row[key] = {MAIN_VARIABLE: value}
        elif fold(key) in ("opsets", "opset") and isinstance(value, list):
            row[key] = ", ".join(map(str, value))
    return row


def _kernels_of(row: Row, keys: set[str], was_saved: bool) -> list[Kernel]:
    """Gives a kernel for each range. That of a row which is not supported takes no type, and is kept for its note."""
    kernel, names_version = Kernel(*(getattr(row, field.name) for field in fields(Kernel))), keys & {"first", "last"}
    if names_version and row.opsets and not was_saved:
        raise OpdocgenError("`opsets` replaces `first` and `last`; keep one form")
    if not (was_saved or names_version or row.opsets is not None):
        kernel = replace(kernel, opsets="1+", unstated=("opsets",))
    if not (was_saved or "types" in keys):
        kernel = replace(kernel, unstated=(*kernel.unstated, "types"))
    if not row.supported:
        if row.types or row.partial:
            raise OpdocgenError("`supported: false` stands beside `types` or `partial`; list only what is supported")
        kernel = replace(kernel, types={MAIN_VARIABLE: ()}, unstated=())
    if kernel.opsets is None:
        return [normalise_kernel(kernel)]
    ranges = str(kernel.opsets).strip(", ").split(",")
    if len(ranges) > _MOST_RANGES:
        raise OpdocgenError(f"`opsets` is over the limit of {_MOST_RANGES} ranges; join some, as in 6-21")
    return [normalise_kernel(replace(kernel, opsets=each.strip())) for each in ranges]


def from_documents(documents: list[Any], name: str, path: Path, content: bytes) -> Reading:
    """Uses up the documents of one file. `name` is what pages call the source, and `path` what messages call it."""
    file = _File(_Lines(path, content if len(content) <= limits.YAML_BYTES else b""))
    with located(path):
        for number, document in enumerate(documents or [None]):
            file.split(document, number)
    if file.faults and "operators" not in file.top:
        return Reading((Release(name),), faults=tuple(file.faults))
    with located(path):
        build = file.top.pop("build", "")
        if not isinstance(build, str):
            raise OpdocgenError("`build` is no text; put it in quotes")
        snapshot = conversion.build(file.top, Snapshot)
        file.was_saved = "format_version" in file.top and bool(snapshot.packages)
        file.source = snapshot.packages[0].name if snapshot.packages else name
        document = None
        documents.clear()  # so that what is built from an entry takes over its memory
        for entries in file.entries.values():
            entries.reverse()
            while entries:
                file.add(entries.pop())
        if file.was_saved and file.faults:
            return Reading((Release(name),), faults=tuple(file.faults))  # its packages name entries by position
        listed = replace(snapshot, operators=tuple(file.operators), kernels=tuple(file.kernels))
        snapshot = completed(replace(listed, examples=tuple(file.examples)), name, build, file.runtimes)
        if file.was_saved:
            return Reading(unpack(from_format_1(snapshot) if snapshot.format_version == 1 else snapshot))
        first, *others = unpack(snapshot)
    notes = tuple(note for _, note in sorted(file.notes, key=lambda each: each[0]))
    return Reading((replace(first, notes=notes), *others), tuple(file.references), tuple(file.faults))
