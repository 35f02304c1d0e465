"""Moves what a Python docstring says of each member to that member."""

import inspect
import re
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from opdocgen.model import (
    Attribute,
    Parameter,
    Schema,
    is_unnamed,
)
from opdocgen.model.release import Release

M = TypeVar("M", Attribute, Parameter)

# Only these sections go to the parser, which would drop any that it does not know.
_SECTION = re.compile(r"(?m)^(Args|Arguments|Attributes|Parameters|Returns): *\n((?:\n*[ \t]+\S.*\n?)+)")
_MATH_ROLE = re.compile(r":math:`\s*([^`]*[^`\s])\s*`")
_MATH_DIRECTIVE = re.compile(r"(?m)^\.\. math::(.*(?:\n+[ \t]+\S.*)*)")
_CODE_ROLE = re.compile(r":(?:py:)?(?:attr|class|code|data|func|meth|mod|obj):`~?([^`]+)`")


def _without_roles(text: str) -> str:
    text = _MATH_DIRECTIVE.sub(lambda match: f"$${' '.join(match[1].split())}$$", text)
    text = _MATH_ROLE.sub(lambda match: f"${' '.join(match[1].split())}$", text)
    return _CODE_ROLE.sub(r"`\1`", text)


def _entries(body: str) -> dict[str, str]:
    """Gives the text for each name in a section, or nothing if the section is no such list."""
    from docstring_parser import ParseError, google  # most runs read no docstring

    try:
        parsed = google.parse(f"Summary.\n\nArgs:\n{body}")
    except ParseError:
        return {}
    entries = {}
    for each in parsed.params:
        # What stands in parentheses after the name is often a shape, which the signature lacks.
        remark = f"({each.type_name}) " if each.type_name else ""
        entries[each.arg_name.lstrip("*")] = remark + (each.description or "")
    return entries if len(entries) == len(parsed.params) and all(map(str.isidentifier, entries)) else {}


def _described(members: Iterable[M], entries: dict[str, str]) -> tuple[M, ...]:
    """Takes the entries that it uses out of `entries`. A member keeps a description of its own."""
    described = []
    for member in members:
        if member.name in entries and not member.description:
            member = replace(member, description=entries.pop(member.name))
        described.append(member)
    return tuple(described)


def _with_returns(schema: Schema, body: str) -> Schema | None:
    """Gives None where it cannot be told which output a text is about."""
    entries, outputs = _entries(body), schema.outputs
    if any(output.description for output in outputs):
        return None
    if len(entries) == len(outputs):
        named = [replace(each, name=name) for each, name in zip(outputs, entries, strict=True)]
        outputs = tuple(named[i] if is_unnamed(outputs, i) else each for i, each in enumerate(outputs))
    if entries and entries.keys() <= {output.name for output in outputs}:
        return replace(schema, outputs=_described(outputs, entries))
    outputs = schema.outputs
    if len(outputs) == 1:
        texts = [textwrap.dedent(body).strip()]
    elif len(entries) == len(outputs) and not entries.keys() & {output.name for output in outputs}:
        texts = [f"{name}: {text}" for name, text in entries.items()]
    else:
        return None
    return replace(schema, outputs=tuple(replace(each, description=texts[i]) for i, each in enumerate(outputs)))


def _with_docstring(schema: Schema) -> Schema:
    original = inspect.cleandoc(schema.doc)
    # cleandoc takes the entries' indentation for the margin if their heading is the first line.
    text = _without_roles(schema.doc if _SECTION.match(schema.doc) else original)
    kept, end = [], 0
    for section in _SECTION.finditer(text):
        title, body = section[1], section[2]
        kept.append(text[end : section.start()])
        end = section.end()
        if title == "Returns" and (described := _with_returns(schema, body)):
            schema = described
        elif title != "Returns" and (entries := _entries(body)):
            inputs = _described(schema.inputs, entries)
            schema = replace(schema, inputs=inputs, attributes=_described(schema.attributes, entries))
            if entries:
                kept.append(f"{title}:\n\n")
                kept += (f"- `{name}`: {' '.join(words.split())}\n" for name, words in entries.items())
        else:
            kept.append(section[0])
    doc = "".join([*kept, text[end:]]).strip()
    return schema if doc == original.strip() else replace(schema, doc=doc)


def with_docstrings(release: Release) -> Release:
    return replace(release, schemas=tuple(map(_with_docstring, release.schemas)))
