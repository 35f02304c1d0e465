"""Finds where a node's attributes fail the `demands` of its built-in note. The history tells which releases mind."""

from collections.abc import Iterator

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


def _failed(form: Form) -> Iterator[tuple[str, str, str, str]]:
    """Gives the name of each failed demand, with the attribute, the setting and the remedy."""
    demands, given = built_in_facts(form.key).demands, form.attributes
    for name in demands.given:
        if name not in given:
            yield "given", name, f"no {name}", f"set the attribute {name}"
    for name in demands.positive:
        if any(number <= 0 for number in _numbers(form, name)):
            yield "positive", name, f"{name} at 0 or below", f"set {name} to more than 0"
    for name in demands.odd:
        if any(number % 2 == 0 for number in _numbers(form, name)):
            yield "odd", name, f"an even {name}", f"set {name} to an odd number"
    lists = [name for name in demands.equally_long if name in given]
    if len({given[name].length for name in lists}) > 1:
        yield "equally_long", lists[0], f"{all_of(lists)} of different lengths", "give these lists the same length"
    for name, bound in demands.below.items():
        numbers, bounds = _numbers(form, name), _numbers(form, bound)
        if any(number >= bounds[position % len(bounds)] for position, number in enumerate(numbers if bounds else ())):
            yield "below", name, f"{name} as large as {bound}", f"keep {name} below {bound}"
    for name, others in demands.not_with.items():
        for other, values in others.items():
            if name in given and other in given and (value := given[other].value) in values:
                yield "not_with", name, f"{name} beside {other} = {literal(value)}", f"delete {name} or {other}"


def breaches(form: Form) -> tuple[Breach, ...]:
    found = []
    for demand, name, setting, remedy in _failed(form):
        subject = "" if demand == "equally_long" else name
        found.append(Breach(f"demand {short_name(*form.key)} {demand} {subject}".strip(), name, setting, remedy))
    return tuple(found)
