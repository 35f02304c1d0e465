"""Finds the nodes of one version that a release runs: an ordinary one, and one for each trait that a node may have."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from onnx import helper

from opdocgen.history import ValueStatus
from opdocgen.history.published import Findings
from opdocgen.model import Attribute, AttributeType, ParameterOption, Schema
from opdocgen.model.conditions import Trait
from opdocgen.notes import built_in_facts
from tools.history.nodes import Pattern, build, patterns_for, with_attribute
from tools.history.sessions import Answer, Sessions

_MADE_UP = {AttributeType.INT: 77, AttributeType.STRING: "made up"}
UNTYPED = re.compile("does not have type information|Unsupported type proto")
_LIST_LENGTHS = (1, 2, 3, 4, 6)
_SPATIAL = {"kernel_shape", "padding_mode"}  # a kernel with such an attribute is written for some ranks only
MOST_NODES = 8  # that are tried before a type or a trait counts as not running
_MOST_TRIES = 80
_ALIKE_NODES = 3  # so many valid nodes are kept even if they have no new trait


class Feature(NamedTuple):
    """One trait that a node has."""

    trait: Trait
    subject: str
    value: int | str | None = None


class Node(NamedTuple):
    """A pattern, and the type of each variable."""

    pattern: Pattern
    types: dict[str, str]


def _spellings(pattern: Pattern, attribute: Attribute, value: int | str) -> Iterator[Pattern]:
    """A list is tried with the value in the first place of the pattern's own, and then with nothing else in it."""
    if not attribute.type.is_list:
        yield with_attribute(pattern, attribute.name, value)
        return
    if own := pattern.attributes.get(attribute.name):
        first = value.encode() if isinstance(value, str) else value
        yield with_attribute(pattern, attribute.name, [first, *helper.get_attribute_value(own)[1:]])
    for length in _LIST_LENGTHS:
        yield with_attribute(pattern, attribute.name, [value] * length)


class Variants:
    """A node counts as valid once it has run."""

    def __init__(
        self, schema: Schema, sessions: Sessions, opset: int, mixes: Callable[[Pattern], list[dict[str, str]]]
    ) -> None:
        self._schema = schema
        self._sessions = sessions
        self._opset = opset
        self._mixes = mixes
        self._answers: dict[bytes, Answer] = {}
        self._running_with: dict[Feature, list[Node]] = {}
        self.patterns = patterns_for(schema)
        candidates = built_in_facts(schema.key).candidates
        self._candidates = {each: candidates[each.name] for each in schema.attributes if each.name in candidates}

    def _answer(self, node: Node) -> Answer:
        probe = build(self._schema, *node, self._opset)
        key = repr(probe).encode()
        if key not in self._answers:
            self._answers[key] = self._sessions.run(probe)
        return self._answers[key]

    def _runs(self, node: Node) -> bool:
        return not self._answer(node).error

    def features(self, pattern: Pattern) -> list[Feature]:
        schema, found = self._schema, []
        for attribute, candidates in self._candidates.items():
            given = pattern.attributes.get(attribute.name)
            value = helper.get_attribute_value(given) if given else attribute.default
            items = [each.decode() if isinstance(each, bytes) else each for each in _items(value)]
            found += (Feature(Trait.VALUE, attribute.name, each) for each in candidates if each in items)
        given = [each for position, each in enumerate(schema.inputs) if position in pattern.inputs]
        for parameter in (*schema.outputs[: pattern.outputs], *given):
            if parameter.option is ParameterOption.OPTIONAL:
                found.append(Feature(Trait.GIVEN, parameter.name))
        if _SPATIAL.intersection(each.name for each in schema.attributes):
            found.append(Feature(Trait.RANK, schema.inputs[0].name, pattern.inputs[0].array.ndim))
        return found

    def _nodes(self, pattern: Pattern) -> Iterator[Node]:
        for types in self._mixes(pattern):
            yield Node(pattern, types)
            if UNTYPED.search(self._answer(Node(pattern, types)).error):
                yield Node(replace(pattern, declares_outputs=True), types)

    @cached_property
    def valid(self) -> list[Node]:
        """The ordinary node comes first."""
        found: list[Node] = []
        seen: set[Feature] = set()
        for pattern in self.patterns:
            is_new = pattern.is_written or len(found) < _ALIKE_NODES or not seen.issuperset(self.features(pattern))
            if is_new and not (found and pattern.is_generated):
                for node in islice(filter(self._runs, self._nodes(pattern)), 1):
                    found.append(node)
                    seen.update(self.features(pattern))
        return found

    @cached_property
    def _hosts(self) -> list[Node]:
        """Some written nodes are valid only once they have a certain value."""
        written = [each for each in self.patterns if each.is_written and each not in dict(self.valid)]
        return [*self.valid, *(Node(each, self._mixes(each)[0]) for each in written)]

    def _having(self, feature: Feature) -> Iterator[Node]:
        """Gives the nodes that may be valid with a trait, the likeliest first."""
        if feature.trait is not Trait.VALUE:
            yield from (node for node in self.valid if feature in self.features(node.pattern))
            return
        attribute = next(each for each in self._candidates if each.name == feature.subject)
        for pattern, types in sorted(self._hosts, key=lambda node: feature not in self.features(node.pattern)):
            is_given = attribute.name in pattern.attributes and feature in self.features(pattern)
            for spelling in [pattern] if is_given else _spellings(pattern, attribute, feature.value):
                yield Node(spelling, types)
        # A value may be valid only beside a certain one of another attribute.
        pattern, types = self.valid[0]
        for other, values in self._candidates.items():
            for value in values if other != attribute and not other.type.is_list else ():
                beside = with_attribute(pattern, other.name, value)
                yield from (Node(each, types) for each in _spellings(beside, attribute, feature.value))

    def running_with(self, feature: Feature) -> Iterator[Node]:
        """Gives some valid nodes that have a trait. The written ones are likeliest to differ in what matters."""
        yield self.witnesses[feature]
        if feature not in self._running_with:
            valid = filter(self._runs, islice(self._having(feature), _MOST_TRIES))
            self._running_with[feature] = sorted(valid, key=lambda node: not node.pattern.is_written)[:MOST_NODES]
        yield from self._running_with[feature]

    def _made_up(self, node: Node, attribute: Attribute) -> Answer:
        spelling = next(_spellings(node.pattern, attribute, _MADE_UP[attribute.type.item]))
        return self._answer(Node(spelling, node.types))

    def _status(self, attribute: Attribute, value: int | str) -> tuple[ValueStatus, Node | None]:
        """Where some nodes refuse a made-up value and others load it, only the former show that a value works."""
        is_flag = set(self._candidates[attribute]) == {0, 1}
        is_checked = not (is_flag or all(self._made_up(node, attribute).has_loaded for node in self.valid))
        found = set()
        for node in self._having(Feature(Trait.VALUE, attribute.name, value)):
            answer = self._answer(node)
            matters = answer.has_loaded and not (is_checked and self._made_up(node, attribute).has_loaded)
            if matters and not answer.error:
                return ValueStatus.RUNS, node
            found.add(ValueStatus.FAILS if matters else ValueStatus.REFUSED if answer.error else ValueStatus.IGNORED)
        return min(found, key=list(ValueStatus).index), None

    @cached_property
    def _values(self) -> dict[Feature, tuple[ValueStatus, Node | None]]:
        return {
            Feature(Trait.VALUE, attribute.name, value): self._status(attribute, value)
            for attribute, values in self._candidates.items()
            for value in (values if self.valid else ())
        }

    @cached_property
    def witnesses(self) -> dict[Feature, Node]:
        """A node that runs for each trait that any does, with the values of attributes first."""
        found = {feature: node for feature, (_, node) in self._values.items() if node}
        for node in self.valid:
            found |= {
                each: node for each in self.features(node.pattern) if not (each in found or each.trait is Trait.VALUE)
            }
        return found

    @property
    def failing(self) -> list[Feature]:
        """The values with which nodes load, and none runs."""
        return [feature for feature, (status, _) in self._values.items() if status is ValueStatus.FAILS]

    def findings(self) -> Findings:
        found: Findings = {}
        for feature, (status, _) in self._values.items():
            found.setdefault(feature.subject, {})[feature.value] = status
        for attribute in self._candidates if self.valid else ():
            is_checked = any(self._made_up(node, attribute).error for node in self.valid)
            found[attribute.name][None] = ValueStatus.REFUSED if is_checked else ValueStatus.RUNS
        return found


def _items(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]
