"""Finds where a node's attributes fail the `demands` of its built-in note. The history tells which releases mind."""

from collections.abc import Iterator
from itertools import cycle

from msgspec import Struct

from opdocgen.base.words import all_of
from opdocgen.catalog.defaults import literal
from opdocgen.catalog.model import Form
from opdocgen.catalog.schema import short_name
from opdocgen.sources.notes.reading import built_in_facts


class Breach(Struct, frozen=True):
    """One demand that a node fails."""

    key: str
    """That of the flaw in the history."""
    attribute: str
    setting: str
    """What the node has, in words."""
    remedy: str


def _numbers(form: Form, name: str) -> list[float]:
    value = form.attributes[name].value if name in form.attributes else None
    return [each for each in (value if isinstance(value, tuple) else (value,)) if isinstance(each, int | float)]


def _failed(form: Form) -> Iterator[Breach]:
    demands, given = built_in_facts(form.key).demands, form.attributes
    key = f"demand {short_name(*form.key)}"
    for name in demands.given:
        if name not in given:
            yield Breach(f"{key} given {name}", name, f"no {name}", f"set the attribute {name}")
    for name in demands.positive:
        if any(number <= 0 for number in _numbers(form, name)):
            yield Breach(f"{key} positive {name}", name, f"{name} at 0 or below", f"set {name} to more than 0")
    for name in demands.odd:
        if any(number % 2 == 0 for number in _numbers(form, name)):
            yield Breach(f"{key} odd {name}", name, f"an even {name}", f"set {name} to an odd number")
    lists = [name for name in demands.equally_long if name in given]
    if len({given[name].length for name in lists}) > 1:
        setting = f"{all_of(lists)} of different lengths"
        yield Breach(f"{key} equally_long", lists[0], setting, "give these lists the same length")
    for name, bound in demands.below.items():
        pairs = zip(_numbers(form, name), cycle(_numbers(form, bound)))
        if any(number >= limit for number, limit in pairs):
            yield Breach(f"{key} below {name}", name, f"{name} as large as {bound}", f"keep {name} below {bound}")
    for name, others in demands.not_with.items():
        for other, values in others.items():
            if name in given and other in given and (value := given[other].value) in values:
                setting = f"{name} beside {other} = {literal(value)}"
                yield Breach(f"{key} not_with {name}", name, setting, f"delete {name} or {other}")


def breaches(form: Form) -> tuple[Breach, ...]:
    return tuple(_failed(form))
