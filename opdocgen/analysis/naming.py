"""Finds an operator by its name, in any of the ways that pages and error messages write it."""

import re
from collections.abc import Iterable

from opdocgen.base import OpdocgenError, unknown
from opdocgen.base.words import one_of
from opdocgen.catalog.catalog import Catalog, Operator
from opdocgen.catalog.schema import DEFAULT_DOMAIN, Schema

_MOST_SUGGESTIONS = 4
_WITH_VERSION = re.compile(r"(.+?) *(?:-(\d{1,9})|\((\d{1,9})\))")


def with_dots(name: str) -> str:
    """Gives `com.microsoft.Attention` for `com.microsoft:Attention`, as onnxruntime's errors write it."""
    dotted = re.sub(r"::?", ".", name, count=1)
    return DEFAULT_DOMAIN + dotted if name.startswith(":") else dotted


def unknown_operator(name: str, operators: Iterable[Operator]) -> OpdocgenError:
    """Gives the error with its suggestions. Names that contain the given one beat those that are spelled much alike."""
    known = list(dict.fromkeys(each.qualified_name if "." in name else each.name for each in operators))
    part = re.sub(r"[\s_-]", "", name).casefold()
    having = [each for each in known if len(part) > 2 and part in each.casefold().replace("_", "")]
    if not having:
        return unknown("operator", name, known, "`opdocgen search WORD` finds operators by their text")
    having.sort(key=lambda each: (not each.casefold().startswith(part), len(each)))
    suggestions = [repr(each) for each in having[:_MOST_SUGGESTIONS]]
    return OpdocgenError(f"unknown operator {name!r}; did you mean {one_of(suggestions)}?")


def _named(catalog: Catalog, name: str) -> list[Operator]:
    for spelling in (name, with_dots(name)):
        folded = spelling.casefold()
        found = [op for op in catalog.operators if folded in (op.name.casefold(), op.qualified_name.casefold())]
        if found:
            return sorted(found, key=lambda op: (op.qualified_name != spelling, op.name != spelling))
    return []


def find(catalog: Catalog, name: str) -> tuple[list[Operator], int | None]:
    """Gives the operators of that name in any letter case, best match first, and the opset of `Conv-11`, if any."""
    name = name.strip()
    if found := _named(catalog, name):
        return found, None
    match = _WITH_VERSION.fullmatch(name)
    if match and (found := _named(catalog, match[1])):
        return found, int(match[2] or match[3])
    raise unknown_operator(match[1] if match else name, catalog.operators)


def version_at(operator: Operator, opset: int | None) -> Schema:
    """Gives the version in effect, and refuses an opset before the operator's first."""
    schema = operator.at(opset)
    if schema is None:
        first = operator.versions[0].version
        raise OpdocgenError(f"{operator.short_name} does not exist at opset {opset}; its first version is {first}")
    return schema
