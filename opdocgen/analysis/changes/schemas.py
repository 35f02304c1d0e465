"""The one comparison of two schemas. Nodes bind attributes by name, and inputs and outputs by position."""

import math
from collections.abc import Iterator, Sequence

from opdocgen.analysis.changes.kinds import Change
from opdocgen.analysis.changes.pairing import Pair, pairs
from opdocgen.analysis.changes.types import type_changes
from opdocgen.catalog import datatypes
from opdocgen.catalog.defaults import Default, Verbatim, literal
from opdocgen.catalog.schema import Attribute, Parameter, ParameterOption, Schema, SupportLevel
from opdocgen.rendering.prose.tree import Inline, Span, listing, plain

_DIFFERENTIABILITY = {True: "differentiable", False: "non-differentiable", None: "undefined"}


def _json(value: Default | None) -> object:
    if isinstance(value, tuple):
        return [_json(item) for item in value]
    if isinstance(value, Verbatim) or (isinstance(value, float) and not math.isfinite(value)):
        return Verbatim(literal(value))
    return value


def _about(attribute: Attribute) -> Inline:
    if attribute.default is None:
        return (Span("text", attribute.type),)
    return Span("text", f"{attribute.type}, default "), Span("code", literal(attribute.default))


def _status(old: Schema, new: Schema) -> Iterator[Change]:
    if old.deprecated != new.deprecated:
        yield Change(
            "operator-deprecated" if new.deprecated else "operator-restored",
            None,
            old.deprecated,
            new.deprecated,
        )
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
    if repr(before) != repr(after):  # tells 0.0 from -0.0
        kind = "default-added" if before is None else "default-removed" if after is None else "default-changed"
        yield Change(kind, new.name, before, after)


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
        yield Change(
            "arity-raised" if new.fewest > old.fewest else "arity-lowered",
            new.name,
            old.fewest,
            new.fewest,
            side,
        )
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


def _unpaired(schema: Schema, paired: set[tuple[str, int]]) -> list[tuple[str, int, Parameter]]:
    sides = (("input", schema.inputs), ("output", schema.outputs))
    return [(side, i, p) for side, members in sides for i, p in enumerate(members) if (side, i) not in paired]


def _only_in(
    schema: Schema,
    attributes: list[Attribute],
    parameters: list[tuple[str, int, Parameter]],
    verb: str,
) -> Iterator[Change]:
    def change(kind: str, required: object, name: str, about: Inline, role: str) -> Change:
        old, new = (None, plain(about)) if verb == "added" else (plain(about), None)
        return Change(f"{'required-' if required else ''}{kind}-{verb}", name, old, new, role, about)

    for attribute in attributes:
        yield change("attribute", attribute.required, attribute.name, _about(attribute), "attribute")
    for side, position, parameter in parameters:
        types = listing(datatypes.compact(schema.resolve(parameter.type)) or ["any type"])
        variadic = ", variadic" if parameter.option is ParameterOption.VARIADIC else ""
        about = (Span("text", f"position {position}{variadic}, "), *types)
        yield change(side, parameter.fewest, parameter.name, about, side)


def _take_turned(
    attributes: list[Attribute], parameters: list[tuple[str, int, Parameter]]
) -> Iterator[tuple[Attribute, int, Parameter]]:
    """Removes from both lists what is an attribute on one side and an input of its name on the other."""
    inputs = {entry[2].name.lower(): entry for entry in parameters if entry[0] == "input"}
    for attribute in list(attributes):
        if entry := inputs.pop(attribute.name.lower(), None):
            attributes.remove(attribute)
            parameters.remove(entry)
            yield attribute, entry[1], entry[2]


def _members(old: Schema, new: Schema, paired: Sequence[Pair]) -> Iterator[Change]:
    before, after = ({each.name: each for each in schema.attributes} for schema in (old, new))
    lost_attributes = [each for name, each in before.items() if name not in after]
    new_attributes = [each for name, each in after.items() if name not in before]
    lost = _unpaired(old, {(pair.side, pair.old_position) for pair in paired})
    gained = _unpaired(new, {(pair.side, pair.new_position) for pair in paired})
    for attribute, position, parameter in _take_turned(lost_attributes, gained):
        about = _about(attribute)
        detail = (Span("text", f"position {position}, {'required' if parameter.fewest else 'optional'}; was "), *about)
        yield Change("attribute-to-input", attribute.name, plain(about), parameter.description, "attribute", detail)
    for attribute, position, parameter in _take_turned(new_attributes, lost):
        about = _about(attribute)
        yield Change("input-to-attribute", parameter.name, f"position {position}", plain(about), "input", about)
    yield from _only_in(old, lost_attributes, lost, "removed")
    yield from _only_in(new, new_attributes, gained, "added")
    for name, attribute in after.items():
        if name in before:
            yield from _attribute(before[name], attribute)
    for pair in paired:
        yield from _parameter(pair)


def _texts(old: Schema, new: Schema, paired: Sequence[Pair]) -> Iterator[Change]:
    texts: list[tuple[str, str | None, str, str]] = [("description", None, old.doc, new.doc)]
    before = {each.name: each.description for each in old.attributes}
    texts += [("attribute", a.name, before[a.name], a.description) for a in new.attributes if a.name in before]
    texts += [(pair.side, pair.new.name, pair.old.description, pair.new.description) for pair in paired]
    # A constraint's counterpart is the one that the same parameters use, whatever it is called.
    names = [(pair.old.type, pair.new.type) for pair in paired]
    reached = {name for both in names for name in both}
    names += [(each.name, each.name) for each in new.type_constraints if each.name not in reached]
    for old_name, new_name in dict.fromkeys(names):
        if (first := old.constraint(old_name)) and (second := new.constraint(new_name)):
            texts.append(("type constraint", new_name, first.description, second.description))
    for role, subject, old_text, new_text in texts:
        if old_text != new_text and old_text.split() != new_text.split():
            yield Change("text-changed", subject, old_text, new_text, role)


def _bodies(old: Schema, new: Schema) -> Iterator[Change]:
    # A body's header names its opset, which differs between any two versions.
    before, after = (
        list(
            dict.fromkeys(
                " ".join(body.text.partition("\n>\n")[2].split() or body.text.split()) for body in schema.bodies
            )
        )
        for schema in (old, new)
    )
    if before != after:
        kind = "body-added" if not before else "body-removed" if not after else "body-changed"
        yield Change(kind, None, [body.text for body in old.bodies], [body.text for body in new.bodies])


def compare(old: Schema, new: Schema, *, stripped: bool = False) -> list[Change]:
    """`stripped` says that a side was built without some of its texts, whose absence is then no change."""
    paired = pairs(old, new)
    changes = [*_status(old, new), *_members(old, new, paired), *type_changes(old, new, paired)]
    changes += (change for change in _texts(old, new, paired) if not stripped or (change.old and change.new))
    # onnxruntime exposes no bodies, so none there says nothing.
    if "onnxruntime" not in (old.source, new.source):
        changes += _bodies(old, new)
    if not changes and old.version != new.version:
        return [Change("no-visible-change", None, old.version, new.version)]
    return changes
