"""A schema's own texts, parsed."""

from collections.abc import Sequence

from opdocgen.model.schema import PACKAGES, Schema
from opdocgen.rendering.prose.parser import parse
from opdocgen.rendering.prose.summary import summarise
from opdocgen.rendering.prose.tree import Block, Inline

# The only relative links in either package are to onnx's documents.
_UPSTREAM_DOCS = "https://github.com/onnx/onnx/blob/main/docs/"


def link_base(schema: Schema) -> str:
    """Gives where the relative links of the schema's texts lead."""
    return _UPSTREAM_DOCS if schema.source in PACKAGES else ""


def prose(text: str, schema: Schema) -> Sequence[Block]:
    """Parses one of the schema's texts."""
    return parse(text, link_base(schema))


def summary(schema: Schema) -> Inline:
    """Gives the first sentence of the schema's description."""
    return summarise(prose(schema.doc, schema))


def summary_of_its_own(schema: Schema) -> Inline:
    """Gives the summary, or nothing where the schema's text only repeats its name."""
    return () if schema.doc.strip() == schema.name else summary(schema)
