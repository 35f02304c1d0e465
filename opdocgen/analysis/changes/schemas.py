"""The one comparison of two schemas. Nodes bind attributes by name, and inputs and outputs by position."""

import math
import re
from collections.abc import Iterator, Sequence

from opdocgen.analysis.changes.change import Change, PlacedParameter, TurnedMember
from opdocgen.analysis.changes.pairing import Pair, pairs
from opdocgen.analysis.changes.texts import text_changes
from opdocgen.analysis.changes.types import type_changes
from opdocgen.catalog.defaults import Default, Verbatim, literal
from opdocgen.catalog.schema import Attribute, ParameterOption, Schema, SupportLevel
from opdocgen.sources.notes.reading import built_in_facts

_DIFFERENTIABILITY = {True: "differentiable", False: "non-differentiable", None: "undefined"}
_ATTRIBUTE_NAMES = re.compile(r"(?<=^<)[\w,]+(?=>)")


def _json(value: Default | None) -> object:
    """Gives a default as JSON can hold it, which has no infinite numbers."""
    if isinstance(value, tuple):
        return [_json(item) for item in value]
    if isinstance(value, Verbatim) or (isinstance(value, float) and not math.isfinite(value)):
        return Verbatim(literal(value))
    return value


def _status(old: Schema, new: Schema) -> Iterator[Change]:
    if old.deprecated != new.deprecated:
        kind = "operator-deprecated" if new.deprecated else "operator-restored"
        yield Change(kind, None, old.deprecated, new.deprecated)
    if old.support_level != new.support_level:
        kind = "support-raised" if new.support_level is SupportLevel.COMMON else "support-lowered"
        yield Change(kind, None, old.support_level.value, new.support_level.value)
    if old.determinism and new.determinism and old.determinism != new.determinism:
        yield Change("determinism-changed", None, old.determinism.value, new.determinism.value)


def _attribute(old: Attribute, new: Attribute) -> Iterator[Change]:
    if old.type != new.type:
        yield Change("attribute-retyped", new.name, old.type.value, new.type.value)
    if old.required != new.required:
        kind = "attribute-made-required" if new.required else "attribute-made-optional"
        yield Change(kind, new.name, old.required, new.required)
    before, after = _json(old.default), _json(new.default)
    if repr(before) == repr(after):  # `==` would take 0.0 for -0.0
        return
    if old.type != new.type and before == after:  # 2.0 becomes 2 only because the type changes
        return
    if before is None:
        yield Change("default-added", new.name, before, after)
    elif after is None:
        yield Change("default-removed", new.name, before, after)
    else:
        yield Change("default-changed", new.name, before, after)


def _option(pair: Pair) -> Iterator[Change]:
    old, new, side = pair.old, pair.new, pair.side
    if ParameterOption.VARIADIC not in (old.option, new.option):
        if old.option != new.option:
            kind = f"{side}-made-required" if new.fewest else f"{side}-made-optional"
            yield Change(kind, new.name, old.option.value, new.option.value, side)
        return
    if old.option != new.option:
        kind = "made-variadic" if new.option is ParameterOption.VARIADIC else "no-longer-variadic"
        yield Change(f"{side}-{kind}", new.name, old.option.value, new.option.value, side)
    if old.fewest != new.fewest:
        kind = "arity-raised" if new.fewest > old.fewest else "arity-lowered"
        yield Change(kind, new.name, old.fewest, new.fewest, side)
    if old.homogeneous != new.homogeneous:
        kind = "made-homogeneous" if new.homogeneous else "made-heterogeneous"
        yield Change(kind, new.name, old.homogeneous, new.homogeneous, side)


def _parameter(pair: Pair) -> Iterator[Change]:
    old, new, side = pair.old, pair.new, pair.side
    if old.name != new.name:
        yield Change(f"{side}-renamed", new.name, old.name, new.name, side)
    if pair.old_position != pair.new_position:
        yield Change(f"{side}-moved", new.name, pair.old_position, pair.new_position, side)
    yield from _option(pair)
    if old.differentiable != new.differentiable:
        values = _DIFFERENTIABILITY[old.differentiable], _DIFFERENTIABILITY[new.differentiable]
        yield Change("differentiability-changed", new.name, *values, side)


def _unpaired(schema: Schema, paired: set[tuple[str, int]]) -> list[PlacedParameter]:
    """Finds the inputs and outputs whose side and position are not among `paired`."""
    unpaired = []
    for side, parameters in (("input", schema.inputs), ("output", schema.outputs)):
        for position, parameter in enumerate(parameters):
            if (side, position) not in paired:
                unpaired.append(PlacedParameter(side, position, parameter, schema.resolve(parameter.type)))
    return unpaired


def _one_sided(attributes: list[Attribute], parameters: list[PlacedParameter], verb: str) -> Iterator[Change]:
    """Reports members that only one version has. `verb` is `added` or `removed`."""
    for attribute in attributes:
        prefix = "required-" if attribute.required else ""
        yield Change(f"{prefix}attribute-{verb}", attribute.name, role="attribute", detail=attribute)
    for placed in parameters:
        prefix = "required-" if placed.parameter.fewest else ""
        yield Change(f"{prefix}{placed.side}-{verb}", placed.parameter.name, role=placed.side, detail=placed)


def _take_turned(attributes: list[Attribute], parameters: list[PlacedParameter]) -> Iterator[TurnedMember]:
    """Removes from both lists what is an attribute on one side and an input of its name on the other."""
    inputs = {placed.parameter.name.lower(): placed for placed in parameters if placed.side == "input"}
    for attribute in list(attributes):
        if placed := inputs.pop(attribute.name.lower(), None):
            attributes.remove(attribute)
            parameters.remove(placed)
            yield TurnedMember(attribute, placed)


def _members(old: Schema, new: Schema, paired: Sequence[Pair]) -> Iterator[Change]:
    old_attributes = {attribute.name: attribute for attribute in old.attributes}
    new_attributes = {attribute.name: attribute for attribute in new.attributes}
    lost_attributes = [each for name, each in old_attributes.items() if name not in new_attributes]
    gained_attributes = [each for name, each in new_attributes.items() if name not in old_attributes]
    lost_parameters = _unpaired(old, {(pair.side, pair.old_position) for pair in paired})
    gained_parameters = _unpaired(new, {(pair.side, pair.new_position) for pair in paired})

    for turned in _take_turned(lost_attributes, gained_parameters):
        yield Change("attribute-to-input", turned.attribute.name, role="attribute", detail=turned)
    for turned in _take_turned(gained_attributes, lost_parameters):
        yield Change("input-to-attribute", turned.input.parameter.name, role="input", detail=turned)
    yield from _one_sided(lost_attributes, lost_parameters, "removed")
    yield from _one_sided(gained_attributes, gained_parameters, "added")
    for name, attribute in new_attributes.items():
        if name in old_attributes:
            yield from _attribute(old_attributes[name], attribute)
    for pair in paired:
        yield from _parameter(pair)


def _meanings(old: Schema, new: Schema) -> Iterator[Change]:
    if old.version == new.version or not old.defined_by == new.defined_by == "onnx":
        return
    for known in built_in_facts(new.key).changes:
        if min(old.version, new.version) < known.version <= max(old.version, new.version):
            yield Change("meaning-changed", None, old.version, new.version, detail=known)


def _body_texts(schema: Schema) -> list[str]:
    """A sample says nothing about the bodies of other nodes, and old snapshots have none."""
    return ["" if body.depends_on_node else body.text for body in schema.bodies]


def _distinct_bodies(schema: Schema) -> list[str]:
    """Gives the texts without their headers, since a header names an opset, which differs between any two versions."""
    texts = []
    for whole in _body_texts(schema):
        _, _, after_header = whole.partition("\n>\n")
        name, _, rest = " ".join(after_header.split() or whole.split()).partition(" ")
        # An older snapshot lists the attributes in whatever order its machine gave them.
        text = f"{name} {_ATTRIBUTE_NAMES.sub(lambda names: ','.join(sorted(names[0].split(','))), rest)}"
        if text not in texts:
            texts.append(text)
    return texts


def _bodies(old: Schema, new: Schema) -> Iterator[Change]:
    before, after = _distinct_bodies(old), _distinct_bodies(new)
    if before == after:
        return
    if not before:
        kind = "body-added"
    elif not after:
        kind = "body-removed"
    else:
        kind = "body-changed"
    yield Change(kind, None, _body_texts(old), _body_texts(new))


def compare(old: Schema, new: Schema, *, stripped: bool = False) -> list[Change]:
    """Lists every difference between two schemas.

    `stripped` says that a side was built without some of its texts, whose absence is then no change.
    """
    paired = pairs(old, new)
    changes = [*_status(old, new), *_meanings(old, new), *_members(old, new, paired), *type_changes(old, new, paired)]
    for change in text_changes(old, new, paired):
        if not stripped or (change.old and change.new):
            changes.append(change)
    # onnxruntime exposes no bodies, so none there says nothing.
    if "onnxruntime" not in (old.source, new.source):
        changes += _bodies(old, new)
    if not changes and old.version != new.version:
        return [Change("no-visible-change", None, old.version, new.version)]
    return changes
