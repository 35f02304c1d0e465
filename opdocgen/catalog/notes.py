"""What people write about an operator, beside its schema."""

from dataclasses import dataclass, field

from opdocgen.catalog.defaults import Default, Scalar
from opdocgen.catalog.schema import AttributeType, OperatorKey

IMAGE_FOLDER = "opdocgen-images"
"""Where an output folder keeps its copies of the notes' images."""


@dataclass(frozen=True, slots=True)
class MemberNote:
    """What a note says of an input or output. An unnamed one is found by position, and takes this name."""

    name: str = ""
    description: str = ""


@dataclass(frozen=True, slots=True)
class AttributeNote:
    """What a note says of an attribute. The type and the default only fill in what the schema lacks."""

    name: str
    description: str = ""
    type: AttributeType = AttributeType.UNDEFINED
    default: Default | None = None
    required: bool | None = None
    allowed: tuple[Scalar, ...] = ()
    """The only values that it takes."""


@dataclass(frozen=True, slots=True)
class FrontMatter:
    """The keys at the top of a note's file."""

    category: str = ""
    """The heading under which indexes list the operator."""
    see_also: tuple[str, ...] = ()
    """Names of operators, or web addresses."""
    replaced_by: tuple[str, ...] = ()
    inputs: tuple[MemberNote, ...] = ()
    outputs: tuple[MemberNote, ...] = ()
    attributes: tuple[AttributeNote, ...] = ()


@dataclass(frozen=True, slots=True)
class MeaningChange:
    """A change that no signature shows. It affects the nodes that meet all of its conditions."""

    version: int
    what: str
    """One sentence on what changes."""
    fix: str
    """One sentence on what to do when a model moves up to that version."""
    lacks: str = ""
    """An attribute or input that the node does not give."""
    values: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The node sets each of these attributes to one of these."""
    unless_rank: int | None = None
    """The rank of the first input at which nothing changes."""
    unless_last_axis: str = ""
    """An attribute. Nothing changes if it names the last axis of the first input, before and after."""
    explains_default_of: str = ""
    """An attribute whose new default matters only where this change does."""


@dataclass(frozen=True, slots=True)
class BuiltInFacts(FrontMatter):
    """The further keys of the package's own notes. A test checks each against the real onnxruntime."""

    needs_kernel: bool = True
    """False where onnxruntime deals with a node itself, whatever the provider."""
    has_hidden_body: bool = False
    """Whether onnxruntime has a function body for it. It exposes none, so what that can run is not known."""
    takes_any_attribute: bool = False
    """Whether onnxruntime lets a node set attributes that the schema lacks."""
    examples_since: str = ""
    """The release of onnxruntime from which on every one runs the examples."""
    changes: tuple[MeaningChange, ...] = ()


@dataclass(frozen=True, slots=True)
class NoteExample:
    """A section of a note that shows the operator in use."""

    title: str
    text: str
    """The Markdown under the heading, with its code."""


@dataclass(frozen=True, slots=True)
class NoteImage:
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


@dataclass(frozen=True, slots=True)
class Note:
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

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.name
