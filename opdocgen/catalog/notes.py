"""What people write about an operator, beside its schema."""

from dataclasses import dataclass

from opdocgen.catalog.defaults import Default, Scalar
from opdocgen.catalog.schema import AttributeType, OperatorKey

IMAGE_FOLDER = "opdocgen-images"
"""Where an output folder keeps its copies of the notes' images."""


@dataclass(frozen=True, slots=True)
class MemberNote:
    """About an input or output. One that its source left unnamed is found by position, and takes this name."""

    name: str = ""
    description: str = ""


@dataclass(frozen=True, slots=True)
class AttributeNote:
    """About an attribute. The type and the default only fill in what the schema lacks."""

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
class BuiltInFacts(FrontMatter):
    """The further keys of the package's own notes. A test checks each against the real onnxruntime."""

    needs_kernel: bool = True
    """False where onnxruntime deals with a node itself, whatever the provider."""


@dataclass(frozen=True, slots=True)
class NoteExample:
    title: str
    text: str
    """The Markdown under the heading, with its code."""


@dataclass(frozen=True, slots=True)
class NoteImage:
    reference: str
    """As the Markdown has it."""
    path: str
    """Where the file is."""
    file_name: str
    """The name of its copy in an output folder, which changes with its content."""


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
