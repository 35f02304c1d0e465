from collections import Counter
from itertools import pairwise

import onnx
import pytest
from hypothesis import given

import opdocgen
from opdocgen.changes import KINDS
from opdocgen.changes.releases import sides
from opdocgen.changes.schemas import between_opsets, compare
from opdocgen.changes.wording import message
from opdocgen.history.upgrades import between_releases
from tests.helpers import strategies
from tests.helpers.support import key, schemas_by_key, write

T = "type_constraints: [{name: T, types: [float, int8]}]"
TU = "type_constraints: [{name: T, types: [float, int8]}, {name: U, types: [float, int8]}]"
ROWS = [
    ("", "deprecated: true", ["operator-deprecated"]),
    ("", "support_level: experimental", ["support-lowered"]),
    ("determinism: deterministic", "determinism: non-deterministic", ["determinism-changed"]),
    ("", "version: 2", ["no-visible-change"]),
    ("", "attributes: [a]", ["attribute-added"]),
    ("", "attributes: [{name: a, required: true}]", ["required-attribute-added"]),
    ("attributes: [a]", "attributes: [{name: a, required: true}]", ["attribute-made-required"]),
    ("attributes: [{name: a, type: int}]", "attributes: [{name: a, type: ints}]", ["attribute-retyped"]),
    ("attributes: [{name: a, type: int}]", "attributes: [{name: a, default: 0}]", ["default-added"]),
    ("attributes: [{name: a, default: 0.0}]", "attributes: [{name: a, default: -0.0}]", ["default-changed"]),
    ("attributes: [{name: a, default: .nan}]", "attributes: [{name: a, default: .nan}]", []),
    ("attributes: [{name: a, default: 2.0}]", "attributes: [{name: a, default: 2}]", ["attribute-retyped"]),
    (
        "attributes: [{name: a, default: 2.5}]",
        "attributes: [{name: a, default: 2}]",
        ["attribute-retyped", "default-changed"],
    ),
    ("attributes: [k]", "inputs: [K]", ["attribute-to-input"]),
    *(
        (old.replace("side", f"{side}s"), new.replace("side", f"{side}s"), [k.format(side) for k in kinds])
        for side in ("input", "output")
        for old, new, kinds in [
            ("", "side: [a]", ["required-{}-added"]),
            ("", "side: [{name: a, option: optional}]", ["{}-added"]),
            ("side: [a]", "side: [b]", ["{}-renamed"]),
            ("side: [a, b]", "side: [b, a]", ["{}-moved", "{}-moved"]),
            ("side: [a]", "side: [{name: a, option: optional}]", ["{}-made-optional"]),
            ("side: [a]", "side: [{name: a, option: variadic}]", ["{}-made-variadic"]),
        ]
    ),
    ("inputs: [{name: a, option: variadic}]", "inputs: [{name: a, option: variadic, min_arity: 2}]", ["arity-raised"]),
    (
        "inputs: [{name: a, option: variadic}]",
        "inputs: [{name: a, option: variadic, homogeneous: false}]",
        ["made-heterogeneous"],
    ),
    ("inputs: [a]", "inputs: [{name: a, differentiable: true}]", ["differentiability-changed"]),
    ("inputs: [a]", "inputs: [{name: a, type: float}]", ["types-lost"]),
    (
        f"inputs: [{{name: a, type: T}}], {T}",
        f"inputs: [{{name: a, type: U}}], {T.replace('T,', 'U,')}",
        ["type-variable-changed"],
    ),
    (
        f"inputs: [{{name: a, type: T}}, {{name: b, type: U}}], {TU}",
        f"inputs: [{{name: a, type: T}}, {{name: b, type: T}}], {T}",
        ["type-variable-changed", "types-tied"],
    ),
    ("", T, ["unused-constraint-changed"]),
    ("doc: one two", 'doc: " one\\n  two"', []),
    ("doc: one two", "doc: one three", ["text-changed"]),
    ("", "bodies: [{opset: 1, text: a}]", ["body-added"]),
    ("bodies: [{opset: 1, text: a}]", "bodies: [{opset: 1, text: b}]", ["body-changed"]),
]


def schema(fields):
    return next(opdocgen.load(write("op.yaml", f"- {{name: Op, {fields}}}")).schemas)


def kinds(changes):
    assert all(map(message, changes))
    return [change.kind for change in changes]


MIRRORS = {
    "operator-added": "operator-removed",
    "platform-lacks": "platform-has",
    "operator-deprecated": "operator-restored",
    "version-added": "version-removed",
    "support-raised": "support-lowered",
    "attribute-added": "attribute-removed",
    "required-attribute-added": "required-attribute-removed",
    "attribute-made-required": "attribute-made-optional",
    "attribute-to-input": "input-to-attribute",
    "default-added": "default-removed",
    "input-added": "input-removed",
    "required-input-added": "required-input-removed",
    "input-made-optional": "input-made-required",
    "input-made-variadic": "input-no-longer-variadic",
    "output-added": "output-removed",
    "required-output-added": "required-output-removed",
    "output-made-optional": "output-made-required",
    "output-made-variadic": "output-no-longer-variadic",
    "arity-raised": "arity-lowered",
    "made-homogeneous": "made-heterogeneous",
    "types-gained": "types-lost",
    "types-tied": "types-untied",
    "body-added": "body-removed",
    "limit-raised": "limit-lowered",
    "value-gained": "value-lost",
    "running-gained": "running-lost",
    "kernel-gained": "kernel-lost",
}
MIRRORS |= {mirror: kind for kind, mirror in MIRRORS.items()}


def mirror(kind):
    """Gives the kind that is reported when the two sides are swapped."""
    return MIRRORS.get(kind, kind)


@pytest.mark.parametrize(("old", "new", "expected"), ROWS)
def test_kind_and_its_mirror(old, new, expected):
    assert kinds(compare(schema(old), schema(new))) == expected
    assert kinds(compare(schema(new), schema(old))) == [mirror(kind) for kind in expected]


def test_every_kind_has_a_mirror_and_a_row():
    assert MIRRORS.keys() <= KINDS.keys()
    covered = {name for *_, expected in ROWS for kind in expected for name in (kind, mirror(kind))}
    of_catalogs = {f"{what}-{verb}" for what in ("operator", "version") for verb in ("added", "removed")}
    assert KINDS.keys() - covered == of_catalogs | {
        *("kernel-gained", "kernel-lost", "running-gained", "running-lost", "falls-back"),
        *("table-gained", "table-lost"),
        *("kernel-changed", "kernel-missing", "kernel-needed", "limit-raised", "limit-lowered", "limit-exceeded"),
        *("meaning-changed", "meaning-may-change", "text-tidied", "value-gained", "value-lost"),
        "platform-has",
        "platform-lacks",
    }


def test_text_shows_the_words_that_changed():
    [change] = compare(schema("doc: a b c d e f g h i"), schema("doc: a b c d X f g h i"))
    assert message(change) == "the description changes: Was: a b c d e f g h i Now: a b c d X f g h i"


def counted(entries, mirrored=False):
    changes = [(entry.operator.name, change) for entry in entries for change in entry.changes]
    assert all(message(change) for _, change in changes)
    return Counter((name, mirror(change.kind) if mirrored else change.kind) for name, change in changes)


@pytest.mark.slow
@given(strategies.catalogs(), strategies.catalogs())
def test_swapping_the_points_mirrors_each_change(old, new):
    keys = {operator.key for operator in old.operators + new.operators}
    assert between_releases(*sides(old, old), keys, {}, []) == []
    forth, back = (between_releases(*sides(*pair), keys, {}, []) for pair in ((old, new), (new, old)))
    assert counted(forth) == counted(back, mirrored=True)


def test_real_opsets_mirror(catalog):
    operators = catalog.domains["ai.onnx"]
    for old, new in [(1, 21), (11, 13), (17, 18)]:
        forward, back = between_opsets(operators, old, new), between_opsets(operators, new, old)
        assert counted(forward.entries) == counted(back.entries, mirrored=True)


def default(attribute):
    return onnx.helper.get_attribute_value(attribute.default_value) if attribute._default_value else None


def raw_facts(live):
    """What we document of a live schema, by the kinds of change that may report it."""
    constraints = {c.type_param_str: c for c in live.type_constraints}
    members = ("added", "removed", "renamed", "moved", "attribute-to-input")
    facts = {
        ("deprecated", "restored"): live.deprecated,
        ("support",): live.support_level,
        ("text",): (live.doc or "").split(),
        members: (sorted(live.attributes), [p.name for p in live.inputs], [p.name for p in live.outputs]),
        ("body",): live.has_function or live.has_context_dependent_function,
    }
    named = {}
    for name, a in live.attributes.items():
        named |= {
            ("attribute", name, "retyped"): a.type,
            ("attribute", name, "made"): a.required,
            ("attribute", name, "default"): default(a),
            ("attribute", name, "text"): a.description.split(),
        }
    for side, parameters in (("input", live.inputs), ("output", live.outputs)):
        for p in parameters:
            constraint = constraints.get(p.type_str)
            named |= {
                (side, p.name, "types-"): set(constraint.allowed_type_strs) if constraint else {p.type_str},
                (side, p.name, "type"): p.type_str,
                (side, p.name, side): p.option,
                (side, p.name, "geneous"): p.is_homogeneous,
                (side, p.name, "arity"): p.min_arity,
                (side, p.name, "differentiability"): p.differentiation_category,
                (side, p.name, "text"): p.description.split(),
            }
    return facts, named


def test_no_step_of_onnx_hides_a_difference(catalog, live_onnx):
    ours, steps = schemas_by_key(catalog), 0
    for old, new in pairwise(sorted(live_onnx, key=key)):
        if key(old)[:2] != key(new)[:2]:
            continue
        steps += 1
        changes = compare(ours[key(old)], ours[key(new)])
        assert changes
        (before, before_named), (after, after_named) = raw_facts(old), raw_facts(new)
        for words in before:
            if before[words] != after[words]:
                assert any(word in change.kind for change in changes for word in words), (key(new), words)
        for fact in before_named.keys() & after_named.keys():
            if before_named[fact] != after_named[fact]:
                assert any(c.subject == fact[1] and fact[2] in c.kind for c in changes), (key(new), fact)
    assert steps > 250
