"""The one comparison of two schemas. Nodes bind attributes by name, and inputs and outputs by position."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from opdocgen.analysis.changes.change import Change, PlacedParameter, TurnedMember
from opdocgen.analysis.changes.kinds import Kind
from opdocgen.analysis.changes.pairing import Pair, pairs
from opdocgen.analysis.changes.texts import text_changes
from opdocgen.analysis.changes.types import type_changes
from opdocgen.model.schema import Attribute, Default, ParameterOption, Schema, SupportLevel, finite
from opdocgen.notes.reading import built_in_facts

_DIFFERENTIABILITY = {True: "differentiable", False: "non-differentiable", None: "undefined"}
_ATTRIBUTE_NAMES = re.compile(r"(?<=^<)[\w,]+(?=>)")


class _SideKinds(Struct, frozen=True):
    """The kinds of change that inputs and outputs each have their own of."""

    added: Kind
    removed: Kind
    required_added: Kind
    required_removed: Kind
    renamed: Kind
    moved: Kind
    made_optional: Kind
    made_required: Kind
    made_variadic: Kind
    no_longer_variadic: Kind


_SIDE_KINDS = {
    "input": _SideKinds(
        added=Kind.INPUT_ADDED,
        removed=Kind.INPUT_REMOVED,
        required_added=Kind.REQUIRED_INPUT_ADDED,
        required_removed=Kind.REQUIRED_INPUT_REMOVED,
        renamed=Kind.INPUT_RENAMED,
        moved=Kind.INPUT_MOVED,
        made_optional=Kind.INPUT_MADE_OPTIONAL,
        made_required=Kind.INPUT_MADE_REQUIRED,
        made_variadic=Kind.INPUT_MADE_VARIADIC,
        no_longer_variadic=Kind.INPUT_NO_LONGER_VARIADIC,
    ),
    "output": _SideKinds(
        added=Kind.OUTPUT_ADDED,
        removed=Kind.OUTPUT_REMOVED,
        required_added=Kind.REQUIRED_OUTPUT_ADDED,
        required_removed=Kind.REQUIRED_OUTPUT_REMOVED,
        renamed=Kind.OUTPUT_RENAMED,
        moved=Kind.OUTPUT_MOVED,
        made_optional=Kind.OUTPUT_MADE_OPTIONAL,
        made_required=Kind.OUTPUT_MADE_REQUIRED,
        made_variadic=Kind.OUTPUT_MADE_VARIADIC,
        no_longer_variadic=Kind.OUTPUT_NO_LONGER_VARIADIC,
    ),
}


def _json(value: Default | None) -> object:
    return list(each) if isinstance(each := finite(value), tuple) else each


def _status(old: Schema, new: Schema) -> Iterator[Change]:
    if old.deprecated != new.deprecated:
        kind = Kind.OPERATOR_DEPRECATED if new.deprecated else Kind.OPERATOR_RESTORED
        yield Change(kind, None, old.deprecated, new.deprecated)
    if old.support_level != new.support_level:
        kind = Kind.SUPPORT_RAISED if new.support_level is SupportLevel.COMMON else Kind.SUPPORT_LOWERED
        yield Change(kind, None, old.support_level.value, new.support_level.value)
    if old.determinism and new.determinism and old.determinism != new.determinism:
        yield Change(Kind.DETERMINISM_CHANGED, None, old.determinism.value, new.determinism.value)


def _attribute(old: Attribute, new: Attribute) -> Iterator[Change]:
    if old.type != new.type:
        yield Change(Kind.ATTRIBUTE_RETYPED, new.name, old.type.value, new.type.value)
    if old.required != new.required:
        kind = Kind.ATTRIBUTE_MADE_REQUIRED if new.required else Kind.ATTRIBUTE_MADE_OPTIONAL
        yield Change(kind, new.name, old.required, new.required)
    before, after = _json(old.default), _json(new.default)
    if repr(before) == repr(after):  # `==` would take 0.0 for -0.0
        return
    if old.type != new.type and before == after:  # 2.0 becomes 2 only because the type changes
        return
    if before is None:
        yield Change(Kind.DEFAULT_ADDED, new.name, before, after)
    elif after is None:
        yield Change(Kind.DEFAULT_REMOVED, new.name, before, after)
    else:
        yield Change(Kind.DEFAULT_CHANGED, new.name, before, after)


def _option(pair: Pair) -> Iterator[Change]:
    old, new, side, kinds = pair.old, pair.new, pair.side, _SIDE_KINDS[pair.side]
    if ParameterOption.VARIADIC not in (old.option, new.option):
        if old.option != new.option:
            kind = kinds.made_required if new.fewest else kinds.made_optional
            yield Change(kind, new.name, old.option.value, new.option.value, side)
        return
    if old.option != new.option:
        kind = kinds.made_variadic if new.option is ParameterOption.VARIADIC else kinds.no_longer_variadic
        yield Change(kind, new.name, old.option.value, new.option.value, side)
    if old.fewest != new.fewest:
        kind = Kind.ARITY_RAISED if new.fewest > old.fewest else Kind.ARITY_LOWERED
        yield Change(kind, new.name, old.fewest, new.fewest, side)
    if old.homogeneous != new.homogeneous:
        kind = Kind.MADE_HOMOGENEOUS if new.homogeneous else Kind.MADE_HETEROGENEOUS
        yield Change(kind, new.name, old.homogeneous, new.homogeneous, side)


def _parameter(pair: Pair) -> Iterator[Change]:
    old, new, side = pair.old, pair.new, pair.side
    if old.name != new.name:
        yield Change(_SIDE_KINDS[side].renamed, new.name, old.name, new.name, side)
    if pair.old_position != pair.new_position:
        yield Change(_SIDE_KINDS[side].moved, new.name, pair.old_position, pair.new_position, side)
    yield from _option(pair)
    if old.differentiable != new.differentiable:
        values = _DIFFERENTIABILITY[old.differentiable], _DIFFERENTIABILITY[new.differentiable]
        yield Change(Kind.DIFFERENTIABILITY_CHANGED, new.name, *values, side)


def _unpaired(schema: Schema, paired: set[tuple[str, int]]) -> list[PlacedParameter]:
    """Finds the inputs and outputs whose side and position are not among `paired`."""
    unpaired = []
    for side, parameters in (("input", schema.inputs), ("output", schema.outputs)):
        for position, parameter in enumerate(parameters):
            if (side, position) not in paired:
                unpaired.append(PlacedParameter(side, position, parameter, schema.resolve(parameter.type)))
    return unpaired


def _removed(attributes: list[Attribute], parameters: list[PlacedParameter]) -> Iterator[Change]:
    for attribute in attributes:
        kind = Kind.REQUIRED_ATTRIBUTE_REMOVED if attribute.required else Kind.ATTRIBUTE_REMOVED
        yield Change(kind, attribute.name, role="attribute", detail=attribute)
    for placed in parameters:
        kinds = _SIDE_KINDS[placed.side]
        kind = kinds.required_removed if placed.parameter.fewest else kinds.removed
        yield Change(kind, placed.parameter.name, role=placed.side, detail=placed)


def _added(attributes: list[Attribute], parameters: list[PlacedParameter]) -> Iterator[Change]:
    for attribute in attributes:
        kind = Kind.REQUIRED_ATTRIBUTE_ADDED if attribute.required else Kind.ATTRIBUTE_ADDED
        yield Change(kind, attribute.name, role="attribute", detail=attribute)
    for placed in parameters:
        kinds = _SIDE_KINDS[placed.side]
        kind = kinds.required_added if placed.parameter.fewest else kinds.added
        yield Change(kind, placed.parameter.name, role=placed.side, detail=placed)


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
        yield Change(Kind.ATTRIBUTE_TO_INPUT, turned.attribute.name, role="attribute", detail=turned)
    for turned in _take_turned(gained_attributes, lost_parameters):
        yield Change(Kind.INPUT_TO_ATTRIBUTE, turned.input.parameter.name, role="input", detail=turned)
    yield from _removed(lost_attributes, lost_parameters)
    yield from _added(gained_attributes, gained_parameters)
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
            yield Change(Kind.MEANING_CHANGED, None, old.version, new.version, detail=known)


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
        kind = Kind.BODY_ADDED
    elif not after:
        kind = Kind.BODY_REMOVED
    else:
        kind = Kind.BODY_CHANGED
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
        return [Change(Kind.NO_VISIBLE_CHANGE, None, old.version, new.version)]
    return changes
