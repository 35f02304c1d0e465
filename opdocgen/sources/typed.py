"""Reads snapshots and the files that people type, which may leave out and shorten much that a snapshot has."""

from dataclasses import dataclass, fields, replace
from typing import Any

from opdocgen.base import OpdocgenError, conversion
from opdocgen.base.conversion import entries_of, truths_as_numbers
from opdocgen.base.documents import located
from opdocgen.model import Schema
from opdocgen.model.normalise import normalise_example, normalise_kernel, normalise_schema
from opdocgen.model.release import MAIN_VARIABLE, Example, Kernel, Release
from opdocgen.sources.snapshots import FORMAT_VERSION, Snapshot, completed, from_format_1, unpack


@dataclass(frozen=True, slots=True)
class Row(Kernel):
    """A typed kernel, whose `opsets` may hold several ranges."""

    supported: bool = True


_EntryType = type[Schema | Row | Example]
_LISTS: dict[str, _EntryType] = {"operators": Schema, "kernels": Row, "examples": Example}
_NAMED_MEMBERS = ("attributes", "inputs", "outputs", "type_constraints")


@dataclass(frozen=True, slots=True)
class Reference:
    """A typed kernel or example, which is checked once the operators of all sources are known."""

    place: str
    entry: Kernel | Example
    names_no_version: bool = False


@dataclass(frozen=True, slots=True)
class Fault:
    """Why an entry was left out. All are reported together, so that one run is enough to correct a file."""

    message: str
    operator: str
    is_definition: bool
    """Whether the entry is the operator itself, and no kernel or example of it."""


@dataclass(frozen=True, slots=True)
class Reading:
    """What one source gave."""

    releases: tuple[Release, ...]
    references: tuple[Reference, ...] = ()
    faults: tuple[Fault, ...] = ()


@dataclass(frozen=True, slots=True)
class _Document(Snapshot):
    """The keys that a typed file may have at its top."""

    domain: str = ""
    """That of each entry which names none."""
    provider: str = ""
    """That of each kernel which names none."""
    build: str = ""
    """What pages call the build that the kernels are of."""


@dataclass(frozen=True, slots=True)
class _Entry:
    """An item of one of the three lists, as it was typed."""

    data: Any
    type: _EntryType
    place: str
    """Such as `$.kernels[3]`."""
    shared: dict[str, Any]
    """What its document gives to all entries of its type."""

    @property
    def operator(self) -> str:
        """The name of its operator, as far as that can be told before it is checked."""
        if not isinstance(self.data, dict):
            return str(self.data).strip()[:80]
        names = ("name", "op_type") if self.type is Schema else ("operator", "op_type")
        return next((str(value).strip()[:80] for key, value in self.data.items() if conversion.fold(key) in names), "")


def _with_operators_key(document: Any) -> dict[Any, Any]:
    """Gives the full form of a file that is only a list of operators, or one operator alone."""
    if isinstance(document, list):
        return {"operators": document}
    if not isinstance(document, dict):
        raise OpdocgenError("it holds no operators; list them under the key `operators`")
    keys = set(map(conversion.fold, document))
    if keys & {"name", "op_type"} and "operators" not in keys:
        return {"operators": [document]}
    return document


def _split(documents: list[Any]) -> tuple[dict[str, Any], list[_Entry]]:
    """Gives the documents' other keys, with their lists joined, and then the entries of all documents."""
    rest: dict[str, Any] = {}
    entries: dict[str, list[_Entry]] = {name: [] for name in _LISTS}
    for document in map(_with_operators_key, documents or [None]):
        version = document.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise OpdocgenError(
                f"its format version is {version}, and this opdocgen reads up to {FORMAT_VERSION}; upgrade opdocgen"
            )
        lists = {key: value for key, value in document.items() if conversion.fold(key) in _LISTS and value is not None}
        top = conversion.tidy(document | dict.fromkeys(lists, ()), _Document)
        domain = {"domain": top.pop("domain")} if "domain" in top else {}
        provider = {"provider": top.pop("provider")} if "provider" in top else {}
        if lists or provider:
            rest["operators"] = []  # a snapshot needs this key, even if the file has only kernels, or none yet
        for key, value in lists.items():
            name = conversion.fold(key)
            shared = domain | provider if name == "kernels" else domain
            for data in conversion.items(value, _LISTS[name]):
                entries[name].append(_Entry(data, _LISTS[name], f"$.{name}[{len(entries[name])}]", shared))
        if "build" in top and rest.get("build", top["build"]) != top["build"]:
            raise OpdocgenError("its documents name different builds; give each build a file of its own")
        for key, value in top.items():
            rest[key] = rest.get(key, []) + value if isinstance(value, list) else value
    return rest, [entry for listed in entries.values() for entry in listed]


def _check_names(schema: Schema, place: str) -> None:
    if not schema.name:
        raise OpdocgenError(f"at `{place}`: the name is empty; write one")
    for kind in _NAMED_MEMBERS:
        for index, member in enumerate(getattr(schema, kind)):
            if not member.name:
                raise OpdocgenError(f"at `{place}.{kind}[{index}]`: the name is empty; write one")


class _File:
    """Collects the entries of one file, and the faults of those that cannot be read."""

    def __init__(self, place: str, source: str, was_saved: bool) -> None:
        self._place = place
        self._source = source
        self._was_saved = was_saved
        self.operators: list[Schema] = []
        self.kernels: list[Kernel] = []
        self.examples: list[Example] = []
        self.references: list[Reference] = []
        self.faults: list[Fault] = []

    def add(self, entry: _Entry) -> None:
        place = f"{self._place}: {entry.operator}" if entry.operator else self._place
        try:
            self._add(entry, f"{place}: at `{entry.place}`")
        except OpdocgenError as error:
            self.faults.append(Fault(f"{place}: {error}", entry.operator, entry.type is Schema))

    def _add(self, entry: _Entry, place: str) -> None:
        with located(f"at `{entry.place}`"):
            data = in_long_form(entry.data) if entry.type is Row else entry.data
        data = conversion.tidy(data, entry.type, entry.place)
        if isinstance(data, dict):
            data = entry.shared | data
            for attribute in entries_of(data, "attributes"):
                attribute["default"] = truths_as_numbers(attribute.get("default"))
        built = conversion.build(data, entry.type, entry.place)
        if isinstance(built, Schema):
            self._add_schema(built, entry.place)
            return
        with located(f"at `{entry.place}`"):
            if isinstance(built, Row):
                self._add_kernels(built, place, names_version=bool(data.keys() & {"first", "last"}))
            else:
                self.examples.append(normalise_example(built))
                self.references.append(Reference(place, self.examples[-1]))

    def _add_schema(self, schema: Schema, place: str) -> None:
        with located(f"at `{place}`"):
            schema = normalise_schema(schema, self._source)
        if not self._was_saved:
            _check_names(schema, place)
        self.operators.append(schema)

    def _add_kernels(self, row: Row, place: str, *, names_version: bool) -> None:
        if names_version and row.opsets and not self._was_saved:
            raise OpdocgenError("`opsets` replaces `first` and `last`; keep one form")
        for kernel in kernels_of(row, names_version=names_version):
            self.kernels.append(kernel)
            self.references.append(Reference(place, kernel, not (names_version or kernel.opsets)))


def from_documents(documents: list[Any], name: str, place: str) -> Reading:
    """Uses up the documents of one file. `name` is what pages call the source, and `place` what messages call it."""
    with located(place):
        rest, entries = _split(documents)
        build = rest.pop("build", "")
        if not isinstance(build, str):
            raise OpdocgenError("`build` is no text; put it in quotes")
        snapshot = conversion.build(rest, Snapshot)
        was_saved = "format_version" in rest and bool(snapshot.packages)
        file = _File(place, snapshot.packages[0].name if snapshot.packages else name, was_saved)
        documents.clear()  # so that what is built from an entry takes over its memory
        entries.reverse()
        while entries:
            file.add(entries.pop())
        if was_saved and file.faults:
            return Reading((Release(name),), faults=tuple(file.faults))  # its packages name entries by position
        listed = replace(snapshot, operators=tuple(file.operators), kernels=tuple(file.kernels))
        snapshot = completed(replace(listed, examples=tuple(file.examples)), name, build)
        if was_saved:
            return Reading(unpack(from_format_1(snapshot) if snapshot.format_version == 1 else snapshot))
        return Reading(unpack(snapshot), tuple(file.references), tuple(file.faults))


_MOST_RANGES = 100


def in_long_form(data: Any) -> Any:
    """Gives a list of types to the main variable, and joins a list of ranges into one text."""
    if not isinstance(data, dict):
        return data
    row = dict(data)
    for key, value in data.items():
        if conversion.fold(key) == "types" and isinstance(value, list | str):
            if not value:
                raise OpdocgenError("`types` is empty; leave it out for every type, or write `supported: false`")
            row[key] = {MAIN_VARIABLE: value}
        elif conversion.fold(key) in ("opsets", "opset") and isinstance(value, list):
            row[key] = ", ".join(map(str, value))
    return row


def kernels_of(row: Row, *, names_version: bool) -> list[Kernel]:
    """Gives a kernel for each range. That of a row which is not supported takes no type, and is kept for its note."""
    kernel = Kernel(*(getattr(row, field.name) for field in fields(Kernel)))
    if not row.supported:
        if row.types or row.partial:
            raise OpdocgenError("`supported: false` stands beside `types` or `partial`; list only what is supported")
        opsets = row.opsets if names_version or row.opsets is not None else "1+"
        kernel = replace(kernel, types={MAIN_VARIABLE: ()}, opsets=opsets)
    if kernel.opsets is None:
        return [normalise_kernel(kernel)]
    ranges = str(kernel.opsets).strip(", ").split(",")
    if len(ranges) > _MOST_RANGES:
        raise OpdocgenError(f"`opsets` is over the limit of {_MOST_RANGES} ranges; join some, as in 6-21")
    return [normalise_kernel(replace(kernel, opsets=each.strip())) for each in ranges]
