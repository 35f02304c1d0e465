"""All that the page of one version of an operator says, as the JSON of `show --format json`."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from opdocgen.formats.json import OperatorVersion, version_support
from opdocgen.model import AttributeType, Default, FunctionBody, Parameter, ParameterOption, Scalar, Schema, finite
from opdocgen.model.catalog import Operator
from opdocgen.notes import OptimizationLevel
from opdocgen.pages import phrases
from opdocgen.pages.explanation import how_it_makes
from opdocgen.pages.operator import VersionPage, definitions
from opdocgen.pages.site import Site
from opdocgen.text import Block, Definition, Details, Section, markdown, plain

FORMAT_VERSION = 1


class AttributeData(Struct):
    """An attribute. `facts` is the line beside its name on the page."""

    name: str
    type: AttributeType
    required: bool
    default: Default | None
    allowed: tuple[Scalar, ...]
    facts: str
    description: str


class ParameterData(Struct):
    """An input or output. `type` is a type or the name of a type constraint, and is empty for any type."""

    name: str
    type: str
    option: ParameterOption
    facts: str
    description: str


class ConstraintData(Struct):
    """A type variable, with the types that it allows."""

    name: str
    types: tuple[str, ...]
    description: str


class MakerData(Struct):
    """What puts the operator into a model. `level` is null unless it is one of a session's graph optimizers."""

    name: str
    level: OptimizationLevel | None
    description: str


class SourceData(Struct):
    """Where the operator is defined. `file` is the path in its project's repository."""

    file: str
    line: int | None
    url: str | None


class ExampleData(Struct):
    """An example. Its code may need that of the examples before it, and the reference."""

    title: str
    text: str


class PageData(Struct):
    """One version of one operator. A key is null or empty where there is nothing to say.

    `summary` and `signature` are plain text, `node` and `reference` Python, and `equivalent` ONNX's text syntax. All
    other texts are Markdown. `description` is the schema's, and `note` is what opdocgen's and your own notes add.
    """

    format_version: int
    domain: str
    name: str
    version: int
    until: int | None
    versions: list[int]
    deprecated: bool
    summary: str | None
    status: str
    cautions: str
    signature: str
    description: str
    note: str
    see_also: list[str]
    replaced_by: list[str]
    attributes: list[AttributeData]
    inputs: list[ParameterData]
    outputs: list[ParameterData]
    type_constraints: list[ConstraintData]
    reference: str | None
    reference_omits: tuple[str, ...]
    equivalent: str | None
    differences: str
    made_by: list[MakerData]
    source: SourceData | None
    node: str
    examples: list[ExampleData]
    bodies: tuple[FunctionBody, ...]
    support: OperatorVersion
    kernels: str
    history: str


def _inside(part: Sequence[Block]) -> Sequence[Block]:
    """Takes a part of the page out of its heading."""
    return part[0].blocks if part and isinstance(part[0], Section) else ()


def _texts(member: Definition) -> tuple[str, str]:
    return markdown.inline(member.facts), markdown.write(member.blocks)


def _parameters(parameters: Sequence[Parameter], part: Sequence[Block]) -> list[ParameterData]:
    pairs = zip(parameters, definitions(part), strict=True)
    return [ParameterData(each.name, each.type, each.option, *_texts(shown)) for each, shown in pairs]


def page_json(site: Site, operator: Operator, schema: Schema) -> str:
    page, write = VersionPage(site, operator, schema), markdown.write
    notes, source = page.notes, page.source
    data = PageData(
        format_version=FORMAT_VERSION,
        domain=schema.domain,
        name=schema.name,
        version=schema.version,
        until=schema.until,
        versions=[each.version for each in operator.versions],
        deprecated=schema.deprecated,
        summary=plain(page.summary) or None,
        status=write(page.status),
        cautions=write(page.cautions),
        signature=phrases.signature(schema),
        description=write(page.whole_description),
        note=write(page.note),
        see_also=notes.names("see_also"),
        replaced_by=notes.names("replaced_by"),
        attributes=[
            AttributeData(
                each.name, each.type, each.required, finite(each.default), notes.allowed(each.name), *_texts(shown)
            )
            for each, shown in zip(schema.attributes, definitions(page.attributes), strict=True)
        ],
        inputs=_parameters(schema.inputs, page.inputs),
        outputs=_parameters(schema.outputs, page.outputs),
        type_constraints=[
            ConstraintData(each.name, each.types, write(shown.blocks))
            for each, shown in zip(schema.type_constraints, definitions(page.constraints), strict=True)
        ],
        reference=notes.last("reference") or None,
        reference_omits=note.facts.reference_omits if (note := notes.having("reference")) else (),
        equivalent=notes.last("equivalent") or None,
        differences=write(notes.differences(schema)),
        made_by=[MakerData(each.name, each.level, write(how_it_makes(each, text))) for each, text in notes.makers],
        source=SourceData(source.file, source.line, source.url or None) if source else None,
        node=page.node_call,
        examples=[
            ExampleData(each.summary, write(each.blocks))
            for each in _inside(page.examples)
            if isinstance(each, Details)
        ],
        bodies=schema.bodies,
        support=version_support(site.bare_version(operator, schema)[1], site.history.providers),
        kernels=write(_inside(page.kernels)),
        history=write(_inside(VersionPage(site, operator, operator.latest).history)),
    )
    return msgspec.json.format(msgspec.json.encode(data)).decode() + "\n"
