"""What `compat` predicts of a model's imports and values. A real session decides each case."""

from pathlib import Path

import onnx
import pytest

from tests.helpers.oracle import error_of
from tests.helpers.support import is_in_history, parse_model, parsed, predicted, run, save_model

pytestmark = is_in_history

FUNCTION = """<ir_version: 8, opset_import: ["": 17, "own": 1]> g {{ y = own.F(x) }}
    <domain: "own", opset_import: ["": {0}]> F (a) => (b) {{ b = Relu(a) }}"""
BITS = """g (float[1,16] a, uint8[1,1,{1}] b, float[1] s) => (float[1,1] y) {{
    y = com.microsoft.MatMulNBits<K=16, N=1, bits={0}, block_size=16>(a, b, s) }}"""
LSTM = "g (float[1,1,1] x, float[1,4,1] w) => (float[] y) {{ y = LSTM<hidden_size=1, {0}>(x, w, w) }}"
GRID = 'g (float[1,1,2,2] x, float[1,1,1,2] at) => (float[] y) {{ y = GridSample<mode="{0}">(x, at) }}'
FUSED = 'g (float[1,1,2,2] x) => (float[] y) {{ y = com.microsoft.FusedConv<activation="{0}">(x, x) }}'


def judged(model):
    """Gives the verdict for the installed release, once a real session has agreed with it."""
    onnx.save(model, "m.onnx")
    [verdict] = predicted("m.onnx", against="onnxruntime").releases
    assert verdict.loads == (error_of(Path("m.onnx")) == "")
    return verdict


def test_an_import_that_a_later_one_replaces_counts():
    [problem] = judged(parsed('<ir_version: 8, opset_import: ["": 99, "": 18]> g { y = Relu(x) }')).problems
    assert (problem.kind, "opset 99" in problem.message, bool(problem.remedy)) == ("opset", True, True)


def test_types_are_carried_through_nodes_that_are_out_of_order():
    [problem] = judged(parsed("g (double[1,1,2] x) => (y) { y = Conv(a, a) a = Neg(x) }")).problems
    assert (problem.kind, problem.subject) == ("no-kernel", "double")


def test_a_functions_own_import_counts():
    onnx.save(parsed(FUNCTION.format(21)), "m.onnx")
    old, new = predicted("m.onnx", against=["1.17.3", "1.20.1"]).releases
    assert old.problems[0].message.startswith("The function F imports opset 21")
    assert new.loads


@pytest.mark.parametrize(
    ("graph", "opset", "subject"),
    [
        (LSTM.format("layout=0"), 17, None),
        (LSTM.format("layout=1"), 17, "layout"),
        (GRID.format("bilinear"), 17, None),
        (GRID.format("bilinear"), 20, "mode"),
        (FUSED.format("Relu"), 17, None),
        (FUSED.format("Gelu"), 17, "activation"),
        (BITS.format(8, 16), 17, None),
    ],
)
def test_the_value_of_an_attribute(graph, opset, subject):
    problems = judged(parse_model(graph, opset)).problems
    assert [(each.kind, each.subject) for each in problems] == ([("attribute-value", subject)] if subject else [])


def test_the_release_that_a_value_needs():
    result = predicted(save_model(BITS.format(8, 16)), against=["1.21.1", "1.22.1"])
    assert [each.loads for each in result.releases] == [False, True]
    assert "bits = 8; the CPU runs 4; needs 1.22.0" in result.releases[0].problems[0].message


def test_a_value_that_was_never_probed_cannot_be_told():
    [verdict] = predicted(save_model(FUSED.format("Unheard")), against="1.22.1").releases
    assert (verdict.problems, [each.kind for each in verdict.unchecked]) == ((), ["unknown-value"])
    assert "not all can be told" in run("compat", "m.onnx", "--no-confirm").stdout.splitlines()[0]


@pytest.mark.parametrize(
    ("graph", "opset", "allowing"),
    [
        ("g (float[2] x, int64[1] s) => (float[] y) { y = Reshape<allowzero=1>(x, s) }", 13, 14),
        ("g (int64[2] x) => (int64[2] y) { y = Min(x, x) }", 11, 12),
        ("g (bfloat16[1,1,2] x) => (bfloat16[] y) { y = Conv(x, x) }", 17, 22),
    ],
)
def test_the_opset_that_allows_an_attribute_or_a_type(graph, opset, allowing):
    problem = judged(parse_model(graph, opset)).problems[0]
    assert f"opset {allowing} allows it" in problem.message


def test_types_that_have_no_kernel_together_are_named_together():
    graph = "g (int32[2] i, int64 n, int32[2] v) => (int32[] y) { y = OneHot(i, n, v) }"
    [problem] = judged(parse_model(graph)).problems
    assert "T1 = int32, T2 = int64" in problem.message
