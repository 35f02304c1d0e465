"""Asks a real release which of the candidates for each attribute's value it loads on the CPU."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import onnx
import yaml
from onnx import helper

from opdocgen.history.published import Findings
from opdocgen.model import Attribute, AttributeType, Schema
from opdocgen.model.graph import variable_types
from opdocgen.model.kernels import KernelSet
from opdocgen.notes import built_in_facts
from opdocgen.walker.schemas import type_text
from tools.history.nodes import Pattern, Patterns, build, fitted, pattern_of
from tools.history.probing import VersionProbes, has_body, opsets_of
from tools.history.sessions import Sessions

_MADE_UP = {AttributeType.INT: 77, AttributeType.STRING: "made up"}
_LIST_LENGTHS = (1, 2, 3, 4, 6)
Node = tuple[Pattern, dict[str, str]]
"""A pattern, and the type of each variable."""


@cache
def _companions() -> list[onnx.GraphProto]:
    written = yaml.safe_load(Path(__file__).with_name("companions.yaml").read_text(encoding="utf-8"))
    return [onnx.parser.parse_graph(f"g {text}") for text in written]


def _companion_nodes(schema: Schema, usual_types: dict[str, str]) -> Iterator[Node]:
    for graph in _companions():
        key, pattern = pattern_of(graph)
        if key == schema.key:
            stated = {each.name: type_text(each.type) for each in (*graph.input, *graph.output)}
            inputs, outputs = (tuple(map(stated.get, names)) for names in (graph.node[0].input, graph.node[0].output))
            yield fitted(pattern, schema), usual_types | variable_types(schema, inputs, outputs)


def _with(pattern: Pattern, name: str, value: object) -> Pattern:
    kept = [each for each in pattern.attributes if each.name != name]
    return replace(pattern, attributes=(*kept, helper.make_attribute(name, value)))


def _spellings(pattern: Pattern, attribute: Attribute, value: int | str) -> Iterator[Pattern]:
    """A list is tried with the value in the first place of the pattern's own, and then with nothing else in it."""
    if not attribute.type.is_list:
        yield _with(pattern, attribute.name, value)
        return
    for own in (each for each in pattern.attributes if each.name == attribute.name):
        first = value.encode() if isinstance(value, str) else value
        yield _with(pattern, attribute.name, [first, *helper.get_attribute_value(own)[1:]])
    for length in _LIST_LENGTHS:
        yield _with(pattern, attribute.name, [value] * length)


class _ValueProbes:
    """A value counts as refused only if no node with it loads, since some are valid only beside others."""

    def __init__(self, schema: Schema, probes: VersionProbes, sessions: Sessions) -> None:
        self._schema = schema
        self._sessions = sessions
        mixes = probes.likely_mixes()
        self._nodes = [*_companion_nodes(schema, mixes[0]), *product(probes.patterns, mixes)]
        candidates = built_in_facts(schema.key).candidates
        self._candidates = {each: candidates[each.name] for each in schema.attributes if each.name in candidates}

    def _loads(self, pattern: Pattern, types: Mapping[str, str]) -> bool:
        model = build(self._schema, pattern, types, self._schema.version).SerializeToString()
        return "error" not in self._sessions.load(model, wants_graph=False)

    def _takes(self, nodes: Iterable[Node], attribute: Attribute, value: int | str) -> bool:
        return any(self._loads(each, types) for node, types in nodes for each in _spellings(node, attribute, value))

    def _variants(self, valid: Node) -> Iterator[Node]:
        """Gives a valid node, then that node with each candidate in turn, and then all other nodes."""
        yield valid
        pattern, types = valid
        for attribute, values in self._candidates.items():
            if not attribute.type.is_list:
                yield from ((_with(pattern, attribute.name, value), types) for value in values)
        yield from self._nodes

    def findings(self) -> Findings:
        valid = next((node for node in self._nodes if self._loads(*node)), None)
        found: Findings = {}
        for attribute, values in self._candidates.items() if valid else ():
            found[attribute.name] = {value: self._takes(self._variants(valid), attribute, value) for value in values}
            found[attribute.name][None] = self._takes([valid], attribute, _MADE_UP[attribute.type.item])
        return found


def probe_values(kernel_set: KernelSet, sessions: Sessions, known: Patterns) -> dict[tuple[str, str, int], Findings]:
    found = {}
    for schema in kernel_set.release.schemas:
        if built_in_facts(schema.key).candidates and opsets_of(schema, kernel_set) and not schema.deprecated:
            probes = VersionProbes(schema, kernel_set, sessions, known)
            if probes.with_kernel or has_body(*schema.key, schema.version):
                found[schema.domain, schema.name, schema.version] = _ValueProbes(schema, probes, sessions).findings()
    return found
