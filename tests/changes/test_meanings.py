"""Each built-in change of meaning, run on both sides in the real onnxruntime."""

import json
import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

from opdocgen.notes import built_in_facts, built_in_notes
from tests.helpers.support import key, parse_model, run, save_model

BOX = "<float[1,4] box = {0, 0, 2, 2}, int64[1] batch = {0}>"
GRID = "<float[1,1,1,2] grid = {0.3, 0.1}>"
SCALES, SMALLER, LARGER = (f"<float[2] s = {{1, {scale}}}, float[0] none = {{}}>" for scale in (2, 0.75, 1.75))
SUM = "num_scan_inputs=1, body = b (float[] a) => (float[] o) { o = ReduceSum<keepdims=0>(a) }"
# The operator, the two opsets, the shape of x, constants, the node, and what the advice makes of it.
AFFECTED = [
    *[
        (
            *(name, 12, 13, "2,2,3,2", "", f"y = {name}{axis}(x)"),
            f"f = Flatten{axis or '<axis=1>'}(x) z = {name}<axis=-1>(f) s = Shape(x) y = Reshape(z, s)",
        )
        for name in ("Softmax", "LogSoftmax", "Hardmax")
        for axis in ("", "<axis=0>", "<axis=2>", "<axis=-3>")
    ],
    (
        *("Dropout", 11, 12, "4", "", "z, mask = Dropout(x) y = Cast<to=1>(mask)"),
        "z, mask = Dropout(x) old = Not(mask) y = Cast<to=1>(old)",
    ),
    ("Split", 13, 18, "4", "", "y, z = Split(x)", "y, z = Split<num_outputs=2>(x)"),
    (
        *("RoiAlign", 10, 16, "1,1,4,4", BOX, "y = RoiAlign(x, box, batch)"),
        'y = RoiAlign<coordinate_transformation_mode="output_half_pixel">(x, box, batch)',
    ),
    (
        *("GroupNormalization", 18, 21, "1,4,2", "<float[2] s = {1, 2}, float[4] each = {1, 1, 2, 2}>"),
        *("y = GroupNormalization<num_groups=2>(x, s, s)", "y = GroupNormalization<num_groups=2>(x, each, each)"),
    ),
    *[
        (
            "GridSample",
            16,
            20,
            "1,1,4,4",
            GRID,
            f'y = GridSample<mode="bi{m}">(x, grid)',
            f'y = GridSample<mode="{m}">(x, grid)',
        )
        for m in ("linear", "cubic")
    ],
    ("DFT", 17, 20, "1,2,4,1", "<int64 one = {1}>", "y = DFT(x)", "y = DFT(x, , one)"),
]
# Here the inputs move as well, so the second node is the first with its inputs in their new places.
MOVED = [
    (
        *("Resize", 10, 11, "1,3", SCALES, 'y = Resize<mode="linear">(x, s)', 'y = Resize<mode="linear">(x, none, s)'),
        'y = Resize<mode="linear", coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, none, s)',
    ),
    (
        *("Resize", 10, 11, "1,8", SMALLER, "y = Resize(x, s)", "y = Resize(x, none, s)"),
        'y = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="ceil">(x, none, s)',
    ),
    (
        *("Resize", 10, 11, "1,8", LARGER, "y = Resize(x, s)", "y = Resize(x, none, s)"),
        'y = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, none, s)',
    ),
    (
        *("Scan", 8, 9, "1,2,3", "", f'y = Scan<{SUM}>("", x)', f"y = Scan<{SUM}>(x)"),
        f"a0 = Squeeze<axes=[0]>(x) a1 = Scan<{SUM}>(a0) y = Unsqueeze<axes=[0]>(a1)",
    ),
]
# The same for a move down, with some words of the advice.
UNDONE = [
    *[
        (
            *(name, 13, 12, "2,3,4", "", f"y = {name}<axis=1>(x)"),
            f"t = Transpose<perm=[0,2,1]>(x) z = {name}<axis=-1>(t) y = Transpose<perm=[0,2,1]>(z)",
            "Transpose that axis to the end",
        )
        for name in ("Softmax", "LogSoftmax", "Hardmax")
    ],
    (
        *("Dropout", 12, 11, "4", "", "z, mask = Dropout(x) y = Cast<to=1>(mask)"),
        *("z, mask = Dropout(x) new = Not(mask) y = Cast<to=1>(new)", "put a Not"),
    ),
    (
        *("Split", 18, 13, "5", "<int64[2] parts = {3, 2}>", "y, z = Split<num_outputs=2>(x)"),
        *("y, z = Split(x, parts)", "give their sizes"),
    ),
    (
        *("GridSample", 20, 16, "1,1,4,4", GRID, 'y = GridSample<mode="cubic">(x, grid)'),
        *('y = GridSample<mode="bicubic">(x, grid)', '"bicubic"'),
    ),
    ("DFT", 20, 17, "1,2,4,1", "", "y = DFT(x)", "y = DFT<axis=2>(x)", "the last signal dimension"),
]
UNAFFECTED = [
    ("Softmax", 12, 13, "2,2,3", "", "y = Softmax<axis=2>(x)"),
    ("Softmax", 12, 13, "2,2,3", "", "y = Softmax<axis=-1>(x)"),
    ("LogSoftmax", 12, 13, "2,3", "", "y = LogSoftmax(x)"),
    ("Split", 13, 18, "4", "<int64[2] parts = {1, 3}>", "y, z = Split(x, parts)"),
    ("GridSample", 16, 20, "1,1,4,4", GRID, "y = GridSample(x, grid)"),
    ("GridSample", 16, 20, "1,1,4,4", GRID, 'y = GridSample<mode="nearest">(x, grid)'),
    ("DFT", 17, 20, "1,4,1", "", "y = DFT(x)"),
    ("Dropout", 11, 12, "4", "", "y = Dropout(x)"),
]


def graph(shape, constants, nodes):
    return f"g (float[{shape}] x) => (float[] y) {constants} {{ {nodes} }}"


def result(opset, shape, constants, nodes):
    """None if the model is refused."""
    x = np.random.default_rng(0).random(json.loads(f"[{shape}]"), dtype=np.float32)
    model = parse_model(graph(shape, constants, nodes), opset)
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), enable_fallback=0).run(None, {"x": x})[0]
    except Exception:
        return None


def same(first, second):
    return second is not None and first.shape == second.shape and np.allclose(first, second, atol=1e-5)


def breaking(old, new, shape, constants, nodes):
    save_model(graph(shape, constants, nodes), opset=old)
    changes = json.loads(run("diff", new, "--model", "m.onnx", "--format", "json").stdout)["changes"]
    return {(each["operator"], each["kind"]) for each in changes if each["level"] == "breaking" and each["affected"]}


def test_every_change_has_a_case():
    noted = list(built_in_notes())
    known = {(each[1], change.version) for each in noted for change in built_in_facts(each).changes}
    assert known == {(case[0], case[2]) for case in AFFECTED + MOVED} | {("Cast", 24), ("HammingWindow", 29)}


def advice(name):
    [change] = built_in_facts(("ai.onnx", name)).changes
    return change.fix


def test_the_advice_names_what_the_cases_do():
    for name in ("Softmax", "LogSoftmax", "Hardmax"):
        assert re.search("Flatten with the old `axis`.*`axis` to -1.*Reshape", advice(name))
    assert '`"floor"` to enlarge or to `"ceil"` to shrink' in advice("Resize")


def test_the_cast_of_infinity():
    """onnxruntime saturates at both versions, so only the advice can be run."""
    cast = "a = Cast<to=18>({}) y = Cast<to=1>(a)"
    constants, infinite = "<float zero = {0}>", "i = Div(x, zero) "
    mended = infinite + "nan = Div(zero, zero) c = IsInf(i) w = Where(c, nan, i) " + cast.format("w")
    assert np.isfinite(result(24, "2", constants, infinite + cast.format("i"))).all()
    assert np.isnan(result(24, "2", constants, mended)).all()
    assert ("Cast", "meaning-changed") in breaking(23, 24, "2", "", cast.format("x"))
    assert breaking(23, 24, "2", "", cast.replace("18", "18, saturate=0").format("x")) == set()
    assert breaking(23, 24, "2", "", cast.replace("18", "17").format("x")) == set()


@pytest.mark.skipif(onnx.defs.onnx_opset_version() < 29, reason="this onnx has no such version")
def test_the_coefficients_of_the_hamming_window():
    """onnxruntime may not load opset 29 yet, so that side is run by onnx's reference runtime."""

    def at_29(node):
        return ReferenceEvaluator(parse_model(graph("1", size, node), 29)).run(None, {})[0]

    size, node = "<int64 n = {8}>", "y = HammingWindow(n)"
    alpha, beta = re.findall(r"0\.\d+", advice("HammingWindow"))
    expected = result(28, "1", size, node)
    assert not same(expected, at_29(node))
    assert same(expected, at_29(f"y = HammingWindow<alpha={alpha}, beta={beta}>(n)"))
    save_model(graph("1", size, node), opset=28)
    run("diff", 28, 29, "--source", "onnx", "--model", "m.onnx", "--fail-on", "breaking", status=1)


def test_a_text_that_nobody_has_cleared_stays_at_review():
    """At opset 22, MaxPool's text drops some windows. Every text before that was cleared."""
    save_model(graph("1,1,4,4", "", "y = MaxPool<kernel_shape=[2,2]>(x)"), opset=8)
    run("diff", 21, "--model", "m.onnx", "--fail-on", "review")
    assert "the description" in run("diff", 22, "--model", "m.onnx", "--fail-on", "review", status=1).stdout


def test_only_versions_that_exist_are_cleared(live_onnx):
    versions = {key(schema) for schema in live_onnx}
    for noted in built_in_notes():
        for version in built_in_facts(noted).cleared:
            assert (*noted, version) in versions or version > onnx.defs.onnx_opset_version()


@pytest.mark.slow
@pytest.mark.parametrize("case", [(*each[:6], *each[5:]) for each in AFFECTED] + MOVED, ids=lambda case: case[0])
def test_an_affected_node_changes_and_the_advice_mends_it(case):
    name, old, new, shape, constants, before, after, mended = case
    expected = result(old, shape, constants, before)
    assert expected is not None
    assert not same(expected, result(new, shape, constants, after))
    assert same(expected, result(new, shape, constants, mended))
    assert (name, "meaning-changed") in breaking(old, new, shape, constants, before)


@pytest.mark.slow
@pytest.mark.parametrize("case", UNDONE, ids=lambda case: case[0])
def test_the_advice_for_a_move_down_mends_the_node(case):
    _, new, old, shape, constants, node, mended, words = case
    expected = result(new, shape, constants, node)
    assert not same(expected, result(old, shape, constants, node))
    assert same(expected, result(old, shape, constants, mended))
    assert words in run("diff", old, "--model", save_model(graph(shape, constants, node), opset=new)).stdout


def test_a_rank_that_is_not_known_is_for_review():
    save_model(graph("", "", "y = Softmax<axis=2>(x)"), opset=11)
    run("diff", 18, "--model", "m.onnx", "--fail-on", "breaking")
    assert "cannot be told" in run("diff", 18, "--model", "m.onnx", "--fail-on", "review", status=1).stdout


@pytest.mark.slow
@pytest.mark.parametrize("case", UNAFFECTED, ids=lambda case: case[0])
def test_another_node_stays_the_same_and_passes_the_gate(case):
    _, old, new, *model = case
    assert same(result(old, *model), result(new, *model))
    assert breaking(old, new, *model) == set()
