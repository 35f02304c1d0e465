"""What people write about an operator beside its schema, the package's own notes, and how notes complete a schema."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cache
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from opdocgen.base import DATA
from opdocgen.model import (
    PACKAGES,
    Attribute,
    AttributeType,
    Default,
    FunctionBody,
    OperatorKey,
    Parameter,
    ParameterOption,
    Scalar,
    Schema,
    SourceLocation,
    is_unnamed,
    sorted_attributes,
)
from opdocgen.model.catalog import Catalog

IMAGE_FOLDER = "opdocgen-images"
"""Where an output folder keeps its copies of the notes' images."""
_SITE_PAGE = re.compile(r"(?:(?P<page>types|releases|changelog)|(?P<folder>[^/]+/)?readme)\.md", re.IGNORECASE)
_OUTSIDE = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)


def local_path(address: str) -> str | None:
    """Gives an address without its query and fragment, or None for one on the web."""
    return None if _OUTSIDE.match(address) else re.split(r"[?#]", address)[0]


def heading_anchor(title: str) -> str:
    """Gives the anchor that GitHub makes of a heading, which is what authors link to."""
    return re.sub(r"[^\w\- ]", "", title.strip().lower()).replace(" ", "-")


def footnote_anchor(label: str) -> str:
    return f"^{label.lower()}"


class MemberNote(Struct, frozen=True):
    """What a note says of an input or output. An unnamed one is found by position, and takes this name."""

    name: str = ""
    description: str = ""
    option: ParameterOption | None = None
    """Only for a parameter of which the source cannot tell that."""
    group: tuple[str, ...] = ()
    """For a variadic parameter whose values come in groups: the names of those of one group."""


class AttributeNote(Struct, frozen=True):
    """What a note says of an attribute. The type and the default only fill in what the schema lacks."""

    name: str
    description: str = ""
    type: AttributeType = AttributeType.UNDEFINED
    default: Default | None = None
    required: bool | None = None
    allowed: tuple[Scalar, ...] = ()
    """The only values that it takes."""


class TypicalNode(Struct, frozen=True):
    """What a node needs in order to run, beyond what the schema requires."""

    inputs: tuple[str, ...] = ()
    """The names of the optional inputs that it gives."""
    outputs: tuple[str, ...] = ()
    attributes: dict[str, Default] = {}
    """A graph or a tensor is given in ONNX's text syntax."""


class OptimizationLevel(StrEnum):
    """The levels of a session's graph optimizers, each of which includes those before it."""

    BASIC = "basic"
    EXTENDED = "extended"
    ALL = "all"


class Maker(Struct, frozen=True):
    """What puts an operator into a model."""

    name: str
    level: OptimizationLevel | None = None
    """Only for one of a session's graph optimizers."""
    description: str = ""
    """What it makes the node from and, for a tool, how to avoid that."""


class FrontMatter(Struct, frozen=True):
    """The keys at the top of a note's file."""

    category: str = ""
    """The heading under which indexes list the operator."""
    see_also: tuple[str, ...] = ()
    """Names of operators, or web addresses."""
    replaced_by: tuple[str, ...] = ()
    inputs: tuple[MemberNote, ...] = ()
    outputs: tuple[MemberNote, ...] = ()
    attributes: tuple[AttributeNote, ...] = ()
    aliases: tuple[str, ...] = ()
    """Other names that search finds."""
    summary: str = ""
    """One sentence on what the operator does."""
    node: TypicalNode = TypicalNode()
    reference: str = ""
    """Python source that defines a function with the operator's name, in NumPy alone."""
    reference_omits: tuple[str, ...] = ()
    """What the reference leaves out: the names of members, or values as in `bits=3`."""
    equivalent: str = ""
    """A model of standard operators in ONNX's text syntax, which computes what the typical node does."""
    differences: str = ""
    """How the equivalent, or the standard operator of the same name, differs."""
    made_by: tuple[Maker, ...] = ()
    source: SourceLocation | None = None
    """Where the operator is defined, if its schema does not tell."""


def texts_of(facts: FrontMatter) -> list[str]:
    """Gives all the Markdown that the keys hold."""
    described: tuple[AttributeNote | MemberNote | Maker, ...]
    described = (*facts.attributes, *facts.inputs, *facts.outputs, *facts.made_by)
    return [each for each in (facts.summary, facts.differences, *(m.description for m in described)) if each.strip()]


class MeaningChange(Struct, frozen=True):
    """A change that no signature shows. It affects the nodes that meet all of its conditions."""

    version: int
    what: str
    """One sentence on what changes."""
    fix: str
    """One sentence on what to do when a model moves up to that version."""
    undo: str = ""
    """One sentence on what to do when a model moves down from it, where the older version can do the same."""
    lacks: str = ""
    """An attribute or input that the node does not give."""
    values: dict[str, tuple[int | str, ...]] = {}
    """The node sets each of these attributes to one of these."""
    unless_values: dict[str, tuple[int | str, ...]] = {}
    """Nothing changes for a node that sets one of these attributes to one of these."""
    gives: str = ""
    """An input or output that the node has."""
    unless_rank: int | None = None
    """The rank of the first input at which nothing changes."""
    unless_last_axis: str = ""
    """An attribute. Nothing changes if it names the last axis of the first input, before and after."""
    explains_default_of: str = ""
    """An attribute whose new default matters only where this change does."""


class BuiltInFacts(FrontMatter, frozen=True):
    """The further keys of the package's own notes. A test checks each against the real onnxruntime."""

    needs_kernel: bool = True
    """False where onnxruntime deals with a node itself, whatever the provider."""
    has_hidden_body: bool = False
    """Whether onnxruntime has a function body for it. It exposes none, so what that can run is not known."""
    takes_any_attribute: bool = False
    """Whether onnxruntime lets a node set attributes that the schema lacks."""
    was_run: bool = False
    """Whether its text was checked against the CPU kernel, though it has no reference."""
    also_in: tuple[str, ...] = ()
    """Further domains in which a library registers the same kernel."""
    examples_since: str = "1.16.1"
    """The release of onnxruntime from which on every one runs the examples. 1.16.0 needs named providers."""
    candidates: dict[str, tuple[int | str, ...]] = {}
    """The values to probe, for each attribute that takes one of a few. Some are there to be found refused."""
    changes: tuple[MeaningChange, ...] = ()
    cleared: tuple[int, ...] = ()
    """The versions whose new texts were read, and change nothing for a valid node but what `changes` says."""


class NoteExample(Struct, frozen=True):
    """A section of a note that shows the operator in use."""

    title: str
    text: str
    """The Markdown under the heading, with its code."""


def copied_image(name: str, content: bytes) -> bytes:
    """Gives an SVG with LF line ends, so that its copy and that copy's name are the same in any checkout."""
    return content.replace(b"\r\n", b"\n") if name.lower().endswith(".svg") else content


class NoteImage(Struct, frozen=True):
    """A picture that a note shows."""

    reference: str
    """As the Markdown has it."""
    path: str
    """Where the file is."""
    file_name: str
    """The name of its copy in an output folder, which changes with its content."""

    @property
    def copy_path(self) -> str:
        """The path of that copy from the top of the output folder."""
        return f"{IMAGE_FOLDER}/{self.file_name}"


class Note(Struct, frozen=True):
    """One file of a folder of notes."""

    domain: str
    name: str
    place: str
    """The path that messages name."""
    facts: FrontMatter
    text: str = ""
    """The Markdown, without the examples."""
    examples: tuple[NoteExample, ...] = ()
    images: tuple[NoteImage, ...] = ()
    links: tuple[str, ...] = ()
    """The addresses of its links, as the Markdown has them."""
    anchors: tuple[str, ...] = ()
    """Those of its headings and footnotes."""
    equivalent: FunctionBody | None = None
    """The nodes of the equivalent, from which its diagram is drawn."""

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.name

    @property
    def has_text(self) -> bool:
        """Comments are no text. Their words were dropped when it was read."""
        return bool(self.text.replace("<!---->", "").strip())

    @property
    def is_blank(self) -> bool:
        return not (self.has_text or self.examples) and self.facts == FrontMatter()

    def path_of(self, address: str) -> str | None:
        """Gives where a link leads from the top of the folder of notes, or None if it leaves that."""
        path = local_path(address)
        inside = posixpath.normpath(posixpath.join(self.domain, unquote(path))) if path else ".."
        return None if inside.startswith(("..", "/")) else inside

    def target_of(self, address: str) -> tuple[OperatorKey, str] | None:
        """Gives the operator and the anchor that a link to a note means, as `Shift.md#limits` and `#limits` are."""
        anchor = unquote(address.partition("#")[2]).lower()
        if local_path(address) == "":
            return self.key, anchor
        domain, _, file = (self.path_of(address) or "").partition("/")
        name, suffix = posixpath.splitext(file)
        is_note = suffix.lower() in (".md", ".markdown") and "/" not in name and name.lower() != "readme"
        return ((domain, name), anchor) if is_note else None

    def page_of(self, address: str) -> str | None:
        """Gives the site's own page that a link means, as in `types` or `com.example/index`."""
        match = _SITE_PAGE.fullmatch(self.path_of(address) or "")
        return match and (match["page"].lower() if match["page"] else f"{match['folder'] or ''}index")


COMPILED = DATA / "notes.json"
"""The package's own notes, as `make notes` has read and checked them."""
PARSED = COMPILED.with_name("notes-parsed.json")
"""The blocks of each of their texts, by its fingerprint. Parsing them would add a quarter to the time of a render."""
_LIBRARY = re.compile(r"(lib)?ortextensions|_extensions_pydll")
"""What the library of onnxruntime-extensions is called, in its C and its Python packages."""


_NO_FACTS = BuiltInFacts()


class _BuiltInNote(Note, frozen=True):
    facts: BuiltInFacts


class _Compiled(Struct):
    notes: list[_BuiltInNote]
    topics: dict[str, FrontMatter]


@cache
def _compiled() -> _Compiled:
    return msgspec.json.decode(COMPILED.read_bytes(), type=_Compiled)


@cache
def built_in_notes() -> dict[OperatorKey, Note]:
    notes = _compiled().notes
    return {(domain, note.name): note for note in notes for domain in (note.domain, *note.facts.also_in)}


def built_in_topics() -> dict[str, FrontMatter]:
    return _compiled().topics


def built_in_facts(key: OperatorKey) -> BuiltInFacts:
    """Gives what is known of an operator beyond its schema, which for most is nothing."""
    note = built_in_notes().get(key)
    return note.facts if isinstance(note, _BuiltInNote) else _NO_FACTS


SIDES = ("inputs", "outputs")


class Notes(Struct, frozen=True):
    """The notes that one set of pages shows."""

    written: dict[OperatorKey, Note] = {}
    """The user's, once they are checked."""
    with_built_in: bool = True

    def on(self, schema: Schema) -> list[Note]:
        """Gives the package's own note first. That one is not about a user's operator of the same name."""
        built_in = built_in_notes().get(schema.key) if self.with_built_in and schema.source in PACKAGES else None
        return [note for note in (built_in, self.completing(schema)) if note]

    def completing(self, schema: Schema) -> Note | None:
        """Gives the note that fills in what a schema lacks. Ours does so for a library, unless the user has one."""
        is_known = self.with_built_in and _LIBRARY.match(schema.source)
        own, ours = self.written.get(schema.key), built_in_notes().get(schema.key) if is_known else None
        return ours if own is None or own.is_blank else own

    def topics(self, schema: Schema) -> list[FrontMatter]:
        """Gives whatever has a category or aliases for the operator, with the user's last."""
        built_in = built_in_topics().get(schema.name) if self.with_built_in and schema.source in PACKAGES else None
        note = self.completing(schema)
        return [each for each in (built_in, note and note.facts) if each]

    def category(self, schema: Schema) -> str:
        return next((each.category for each in reversed(self.topics(schema)) if each.category), "")


def position_of(member: MemberNote, index: int, parameters: Sequence[Parameter]) -> int | None:
    """Finds the input or output that the entry at `index` of a note's list is about."""
    for position, parameter in enumerate(parameters if member.name else ()):
        if parameter.name == member.name:
            return position
    if index < len(parameters) and (not member.name or is_unnamed(parameters, index)):
        return index
    return None


def parameter_notes(members: Sequence[MemberNote], parameters: Sequence[Parameter]) -> dict[int, MemberNote]:
    """Gives the entries that are about these parameters, by position."""
    placed = {position_of(member, index, parameters): member for index, member in enumerate(members)}
    return {position: member for position, member in placed.items() if position is not None}


def _parameters(parameters: tuple[Parameter, ...], members: Sequence[MemberNote]) -> tuple[Parameter, ...]:
    filled = list(parameters)
    for position, member in parameter_notes(members, parameters).items():
        own = parameters[position]
        description = own.description if own.description.strip() else member.description
        filled[position] = replace(own, name=member.name or own.name, description=description)
        if member.option and not own.option_is_known:
            filled[position] = replace(filled[position], option=member.option, option_is_known=True)
    return tuple(filled)


def _attributes(schema: Schema, members: Sequence[AttributeNote]) -> tuple[Attribute, ...]:
    by_name = {attribute.name: attribute for attribute in schema.attributes}
    for member in members:
        if member.name not in by_name and schema.any_attribute:
            by_name[member.name] = Attribute(member.name, required=bool(member.required))
        if own := by_name.get(member.name):
            type_ = member.type if own.type is AttributeType.UNDEFINED else own.type
            # A version in which the attribute is required, or has another type, has no such default.
            takes_default = own.default is None and not own.required and type_ == member.type
            by_name[member.name] = replace(
                own,
                type=type_,
                default=member.default if takes_default else own.default,
                description=own.description if own.description.strip() else member.description,
            )
    return sorted_attributes(by_name.values())


def with_note(schema: Schema, note: Note) -> Schema:
    """Fills in the names, texts, types and defaults that the schema lacks."""
    return replace(
        schema,
        doc=note.text if note.has_text and not schema.doc.strip() else schema.doc,
        inputs=_parameters(schema.inputs, note.facts.inputs),
        outputs=_parameters(schema.outputs, note.facts.outputs),
        attributes=_attributes(schema, note.facts.attributes) if note.facts.attributes else schema.attributes,
    )


def with_notes(catalog: Catalog, notes: Notes) -> Catalog:
    """Gives the catalog as the notes complete it."""
    if not any(notes.completing(operator.latest) for operator in catalog.operators):
        return catalog

    def completed(schemas: tuple[Schema, ...]) -> tuple[Schema, ...]:
        return tuple(with_note(each, note) if (note := notes.completing(each)) else each for each in schemas)

    operators = tuple(replace(operator, versions=completed(operator.versions)) for operator in catalog.operators)
    # A kernel's variables are named after the members of its own release's schema.
    releases = [
        release if release.package in PACKAGES else replace(release, schemas=completed(release.schemas))
        for release in catalog.releases
    ]
    return Catalog(operators, tuple(releases))
