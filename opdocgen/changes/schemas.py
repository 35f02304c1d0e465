"""The one comparison of two schemas. Nodes bind attributes by name, and inputs and outputs by position."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from msgspec import Struct

from opdocgen.changes import Change, Entry, PlacedParameter, Step
from opdocgen.model import (
    Attribute,
    Default,
    Parameter,
    ParameterOption,
    Schema,
    SupportLevel,
    finite,
    link_base,
    unused_constraints,
)
from opdocgen.model.catalog import Operator, without_extensions
from opdocgen.notes import built_in_facts


class Pair(Struct, frozen=True):
    """An input or output, as two versions have it."""

    side: str
    """Either `input` or `output`."""
    old: Parameter
    new: Parameter
    old_position: int
    new_position: int


def match(old: Sequence[Parameter], new: Sequence[Parameter]) -> dict[int, int]:
    """Maps old positions to new ones. What kept its name has moved, and what is left and kept its place is renamed."""
    if all(one.name == other.name for one, other in zip(old, new, strict=False)):
        return {position: position for position in range(min(len(old), len(new)))}
    keys: list[Callable[[int, Parameter], object]] = [
        lambda i, p: (i, p.name),
        lambda _, p: p.name,
        lambda i, _: i,
    ]
    matched: dict[int, int] = {}
    for key in keys:
        taken = set(matched.values())
        free: dict[object, list[int]] = {}
        for j, parameter in enumerate(new):
            if j not in taken:
                free.setdefault(key(j, parameter), []).append(j)
        for i, parameter in enumerate(old):
            if i not in matched and (candidates := free.get(key(i, parameter))):
                matched[i] = candidates.pop(0)
    return dict(sorted(matched.items()))


def _loses_attribute(old: Schema, new: Schema, name: str) -> bool:
    kept = {attribute.name for attribute in new.attributes}
    return any(each.name.lower() == name.lower() and each.name not in kept for each in old.attributes)


def pairs(old: Schema, new: Schema) -> list[Pair]:
    """Gives the inputs, and then the outputs, that both versions have."""
    found = []
    for side, before, after in (("input", old.inputs, new.inputs), ("output", old.outputs, new.outputs)):
        for old_position, new_position in match(before, after).items():
            pair = Pair(side, before[old_position], after[new_position], old_position, new_position)
            is_renamed_input = side == "input" and pair.old.name != pair.new.name
            # An input that was an attribute, or becomes one, only happens to take the place of another.
            if is_renamed_input and (
                _loses_attribute(old, new, pair.new.name) or _loses_attribute(new, old, pair.old.name)
            ):
                continue
            found.append(pair)
    return found


ANY = "any other type"


def _beyond(these: Sequence[str], those: Sequence[str]) -> list[str]:
    """Gives the types that the first list allows and the second does not. An empty list allows any type."""
    if not those or these == those:
        return []
    if not these:
        return [ANY]
    return [type_ for type_ in these if type_ not in those]


def _tie(schema: Schema, parameter: Parameter) -> str | None:
    """Gives what the parameters that must have the same type share: a variable, or the one type that they allow."""
    types = schema.resolve(parameter.type)
    if len(types) == 1:
        return types[0]
    return parameter.type if types and parameter.homogeneous else None


class _Tie(Struct, frozen=True):
    """A parameter that has the type of some others in one version, and need not in the other."""

    name: str
    tied_to: list[str]


def _new_ties(loose: Schema, tied: Schema, pairs: list[tuple[str, Parameter, Parameter]]) -> Iterator[_Tie]:
    """Finds the ties that only `tied` has. Each of `pairs` is a name, with the parameter in `loose` and in `tied`."""
    groups_by_variable: dict[str, dict[object, list[str]]] = {}
    for position, (name, in_loose, in_tied) in enumerate(pairs):
        variable = _tie(tied, in_tied)
        # Ties to one fixed type are already told as types gained or lost.
        if variable and len(tied.resolve(in_tied.type)) > 1:
            groups = groups_by_variable.setdefault(variable, {})
            group = _tie(loose, in_loose) or position  # a parameter with no tie is a group of its own
            groups.setdefault(group, []).append(name)
    for groups in groups_by_variable.values():
        first, *others = groups.values()
        for name in chain(*others):
            yield _Tie(name, first)


def _unused(schema: Schema) -> dict[str, list[str]]:
    return {each.name: list(each.types) for each in unused_constraints(schema)}


def type_changes(old: Schema, new: Schema, pairs: Sequence[Pair]) -> Iterator[Change]:
    """Reports the types that each parameter gains or loses, and the parameters that are tied or untied."""
    for pair in pairs:
        before, after = old.resolve(pair.old.type), new.resolve(pair.new.type)
        if lost := _beyond(before, after):
            yield Change("types-lost", pair.new.name, old=lost, role=pair.side)
        if gained := _beyond(after, before):
            yield Change("types-gained", pair.new.name, new=gained, role=pair.side)
        if pair.old.type != pair.new.type and (old.constraint(pair.old.type) or new.constraint(pair.new.type)):
            yield Change("type-variable-changed", pair.new.name, pair.old.type, pair.new.type, pair.side)

    for tie in _new_ties(old, new, [(pair.new.name, pair.old, pair.new) for pair in pairs]):
        yield Change("types-tied", tie.name, new=tie.tied_to)
    for tie in _new_ties(new, old, [(pair.new.name, pair.new, pair.old) for pair in pairs]):
        yield Change("types-untied", tie.name, old=tie.tied_to)

    before_unused, after_unused = _unused(old), _unused(new)
    for name in before_unused | after_unused:
        if before_unused.get(name) != after_unused.get(name):
            yield Change("unused-constraint-changed", name, before_unused.get(name), after_unused.get(name))


_LINK = re.compile(r"\[([^\[\]]{1,300})\]\([^\s()]{1,500}\)")
_ADDRESS = re.compile(r"https?://\S+")
# A sign counts as punctuation only at the end of a word. In `-1`, `0.5` or `[0, r)` it has a meaning.
_NO_MEANING = re.compile(r"<br ?/?>|[`\"“”]|(?<!\w)'(?=\w{1,60}')|(?<=\w\w)'(?!\w)|[.,;:!?](?=\s|$|[A-Z][a-z])")
_ARTICLES = {"a", "an", "the"}


@lru_cache(maxsize=4096)  # each version's texts are compared with those of several others
def _gist(text: str) -> str:
    """Gives the words that carry the meaning: no link targets, punctuation, articles or capitals of sentences."""
    words = _NO_MEANING.sub(" ", _ADDRESS.sub("link", _LINK.sub(r"\1", text))).split()
    # A lone capital is a name, such as that of the input A.
    lowered = (word.lower() if word.istitle() and len(word) > 1 else word for word in words)
    return " ".join(word for word in lowered if word not in _ARTICLES)


def _text(role: str, subject: str | None, old: str, new: str, schema: Schema) -> Iterator[Change]:
    """Wrapping a text anew is no change. What a constraint allows is compared as types, so its words never matter."""
    if old != new and old.split() != new.split():
        kind = "text-tidied" if role == "type constraint" or _gist(old) == _gist(new) else "text-changed"
        yield Change(kind, subject, old, new, role, link_base=link_base(schema))


def text_changes(old: Schema, new: Schema, paired: Sequence[Pair]) -> Iterator[Change]:
    """Compares the description of the operator, and that of each member which both versions have."""
    yield from _text("description", None, old.doc, new.doc, new)
    old_descriptions = {attribute.name: attribute.description for attribute in old.attributes}
    for attribute in new.attributes:
        if attribute.name in old_descriptions:
            yield from _text("attribute", attribute.name, old_descriptions[attribute.name], attribute.description, new)
    for pair in paired:
        yield from _text(pair.side, pair.new.name, pair.old.description, pair.new.description, new)

    # A constraint's counterpart is the one that the same parameters use, whatever it is called.
    counterparts = [(pair.old.type, pair.new.type) for pair in paired]
    reached = {name for both in counterparts for name in both}
    for constraint in new.type_constraints:
        if constraint.name not in reached:
            counterparts.append((constraint.name, constraint.name))
    for old_name, new_name in dict.fromkeys(counterparts):
        before, after = old.constraint(old_name), new.constraint(new_name)
        if before and after:
            yield from _text("type constraint", new_name, before.description, after.description, new)


_DIFFERENTIABILITY = {True: "differentiable", False: "non-differentiable", None: "undefined"}
_ATTRIBUTE_NAMES = re.compile(r"(?<=^<)[\w,]+(?=>)")


def _json(value: Default | None) -> object:
    return list(each) if isinstance(each := finite(value), tuple) else each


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
        kind = f"{side}-made-variadic" if new.option is ParameterOption.VARIADIC else f"{side}-no-longer-variadic"
        yield Change(kind, new.name, old.option.value, new.option.value, side)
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


def _removed(attributes: list[Attribute], parameters: list[PlacedParameter]) -> Iterator[Change]:
    for attribute in attributes:
        kind = "required-attribute-removed" if attribute.required else "attribute-removed"
        yield Change(kind, attribute.name, role="attribute", attribute=attribute)
    for placed in parameters:
        kind = f"required-{placed.side}-removed" if placed.parameter.fewest else f"{placed.side}-removed"
        yield Change(kind, placed.parameter.name, role=placed.side, parameter=placed)


def _added(attributes: list[Attribute], parameters: list[PlacedParameter]) -> Iterator[Change]:
    for attribute in attributes:
        kind = "required-attribute-added" if attribute.required else "attribute-added"
        yield Change(kind, attribute.name, role="attribute", attribute=attribute)
    for placed in parameters:
        kind = f"required-{placed.side}-added" if placed.parameter.fewest else f"{placed.side}-added"
        yield Change(kind, placed.parameter.name, role=placed.side, parameter=placed)


def _take_turned(
    attributes: list[Attribute], parameters: list[PlacedParameter]
) -> Iterator[tuple[Attribute, PlacedParameter]]:
    """Removes from both lists what is an attribute on one side and an input of its name on the other."""
    inputs = {placed.parameter.name.lower(): placed for placed in parameters if placed.side == "input"}
    for attribute in list(attributes):
        if placed := inputs.pop(attribute.name.lower(), None):
            attributes.remove(attribute)
            parameters.remove(placed)
            yield attribute, placed


def _members(old: Schema, new: Schema, paired: Sequence[Pair]) -> Iterator[Change]:
    old_attributes = {attribute.name: attribute for attribute in old.attributes}
    new_attributes = {attribute.name: attribute for attribute in new.attributes}
    lost_attributes = [each for name, each in old_attributes.items() if name not in new_attributes]
    gained_attributes = [each for name, each in new_attributes.items() if name not in old_attributes]
    lost_parameters = _unpaired(old, {(pair.side, pair.old_position) for pair in paired})
    gained_parameters = _unpaired(new, {(pair.side, pair.new_position) for pair in paired})

    for attribute, placed in _take_turned(lost_attributes, gained_parameters):
        yield Change("attribute-to-input", attribute.name, role="attribute", attribute=attribute, parameter=placed)
    for attribute, placed in _take_turned(gained_attributes, lost_parameters):
        yield Change("input-to-attribute", placed.parameter.name, role="input", attribute=attribute, parameter=placed)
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
            yield Change("meaning-changed", None, old.version, new.version, meaning=known)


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


def entry_between(operator: Operator, old: Schema | None, new: Schema | None, absence: str = "is removed") -> Entry:
    """Compares two versions, one of which may be missing. `absence` says why the new one is."""
    if old and new:
        return Entry(operator, old.version, new.version, tuple(compare(old, new)))
    if new:
        remark = ", already deprecated" if new.deprecated else ""
        return Entry(operator, None, new.version, (Change("operator-added", new=new.version, remark=remark),))
    assert old
    return Entry(operator, old.version, None, (Change("operator-removed", old=old.version, remark=absence),))


def version_entry(operator: Operator, schema: Schema) -> Entry:
    """Tells how a version differs from the one before. onnxruntime's extensions have a history of their own."""
    previous = None
    for each in operator.versions:
        if each.version < schema.version and each.extension == schema.extension:
            previous = each
    return entry_between(operator, previous, schema)


def between_opsets(operators: Iterable[Operator], old: int, new: int) -> Step:
    """Gives the net change. onnxruntime's extensions are no part of the standard's history."""
    entries = []
    for operator in operators:
        standard = without_extensions(operator)
        if (before := standard.at(old)) is not (after := standard.at(new)):
            entries.append(entry_between(operator, before, after, f"starts at opset {standard.versions[0].version}"))
    return Step(old, new, tuple(entries))
