"""`compat` on a model's graph, imports, shapes and values. A real session decides each case."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import opdocgen
from opdocgen.sources.notes.reading import BUILT_IN, built_in_facts
from tests.helpers.oracle import error_of
from tests.helpers.support import is_in_history, parse_model, run, save_model
from tools.history.flaws import demand_probes, parsed, with_external_data, written_probes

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
    [verdict] = opdocgen.compat("m.onnx", against="onnxruntime").releases
    assert verdict.loads == (error_of(Path("m.onnx")) == "")
    return verdict


def test_each_flaw_that_the_history_probes_is_found_in_its_probe(tmp_path):
    folder = with_external_data(tmp_path)
    for position, (_, model) in enumerate(written_probes(folder)):
        (folder / f"{position}.onnx").write_bytes(model.SerializeToString())
    report = json.loads(run("compat", folder, "--against", "onnxruntime", "--format", "json", status=1).stdout)
    assert len(report["models"]) > 60
    for each in report["models"]:
        [verdict] = each["releases"]
        is_right = verdict["loads"] == (error_of(Path(each["path"])) == "")
        assert is_right or [problem["kind"] for problem in verdict["unchecked"]] == ["shape"], each


@pytest.mark.parametrize(
    ("text", "kind", "said"),
    [
        ("g { y = Relu(x) y = Neg(x) }", "graph", "The value y is written twice"),
        ("g { a = Add(x, y) y = Neg(a) }", "graph", "cycle"),
        ("g { a = Relu(x) }", "graph", "Nothing writes the output y"),
        ("g { [n] a = Relu(x) [n] y = Neg(a) }", "graph", "name n"),
        ('<ir_version: 8, opset_import: ["": 99, "": 18]> g { y = Relu(x) }', "opset", "opset 99"),
        ('<ir_version: 8, opset_import: ["": 17, "org.pytorch.aten": 2]> g { y = Relu(x) }', "opset", "up to 1"),
        ("g (float[1,2,3] a, float[3,4] b) => (float[2,4] y) { y = Gemm(a, b) }", "shape", "rank 2"),
        ('<ir_version: 8, opset_import: ["": 18]> g { y, z = Split(x) }', "shape", "num_outputs"),
    ],
)
def test_a_flaw_is_named(text, kind, said):
    [problem] = judged(parsed(text)).problems
    assert (problem.kind, said in problem.message, bool(problem.remedy)) == (kind, True, True), problem


@pytest.mark.parametrize(
    "text",
    [
        "g { y = Neg(a) a = Relu(x) }",
        "g (float[] x) => (float[2] y) { y = Relu(x) }",
        "g (float[2] x) => (float[3, 3] y) { y = Relu(x) }",
        "g (float[-1, 3] x, float[2, 3] z) => (float[-1, 3] y) { y = Add(x, z) }",
        "g <float[2] unread = {1}> { y = Relu(x) }",
    ],
)
def test_what_only_onnxs_checker_minds_is_no_alarm(text):
    verdict = judged(parsed(text))
    assert (verdict.loads, verdict.unchecked) == (True, ())


def test_a_functions_own_import_counts():
    onnx.save(parsed(FUNCTION.format(21)), "m.onnx")
    old, new = opdocgen.compat("m.onnx", against=["1.17.3", "1.20.1"]).releases
    assert old.problems[0].message.startswith("The function F imports opset 21")
    assert new.loads


def test_external_data_must_be_there_and_is_not_read():
    model = parsed("g { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(2, np.float32), "w"))
    Path("in").mkdir()
    onnx.save(model, "in/m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    run("compat", "in/m.onnx")
    Path("in/w.bin").write_bytes(b"1234")
    assert "w.bin" in run("compat", "in/m.onnx", status=1).stdout
    Path("in/w.bin").unlink()
    assert "w.bin" in run("compat", "in/m.onnx", status=1).stdout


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
    result = opdocgen.compat(save_model(BITS.format(8, 16)), against=["1.21.1", "1.22.1"])
    assert [each.loads for each in result.releases] == [False, True]
    assert "bits = 8; the CPU of 1.21.1 loads 4; needs 1.22.0" in result.releases[0].problems[0].message


def test_a_value_that_was_never_probed_cannot_be_told():
    [verdict] = opdocgen.compat(save_model(FUSED.format("Unheard")), against="1.22.1").releases
    assert (verdict.problems, [each.kind for each in verdict.unchecked]) == ((), ["unknown-value"])
    assert "not all can be told" in run("compat", "m.onnx").stdout.splitlines()[0]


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


def test_each_demand_of_a_kernel_has_a_probe_that_compat_gets_right():
    probed = set()
    for key, sound, flawed in demand_probes():
        probed.add(tuple(key.split()[1:3]))
        onnx.save(sound, f"{key} sound.onnx")
        onnx.save(flawed, f"{key} flawed.onnx")
    for each in json.loads(run("compat", ".", "--against", "onnxruntime", "--format", "json", status=1).stdout)[
        "models"
    ]:
        [verdict] = each["releases"]
        assert verdict["loads"] == (error_of(Path(each["path"])) == "") == ("sound" in each["path"]), each
        assert all(problem["remedy"] for problem in verdict["problems"])
    noted = set()
    for path in BUILT_IN.glob("*/*.md"):
        demands = asdict(built_in_facts((path.parent.name, path.stem)).demands)
        operator = f"{path.parent.name}.{path.stem}".removeprefix("ai.onnx." * (path.parent.name == "ai.onnx"))
        noted |= {(operator, name) for name, attributes in demands.items() if attributes}
    assert noted == probed
