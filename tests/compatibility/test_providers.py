"""`opdocgen compat` with a provider, a vendor's table and the user's own operators."""

import json
import shutil
import subprocess
from pathlib import Path

import onnxruntime
import pytest

import opdocgen
from tests.helpers.support import DATA, is_in_history, predicted, refusal, run, save_model, write

GRAPH = """g (float[1,1,2,2] x, float[4] s) => (int64[4,N] z) {
    c = Constant<value = float {1}>() a = Add(x, c) r = Relu(a) y = Resize(r, , s) z = NonZero(y)
}"""
ACME = """provider: Acme
build: Acme SDK 3.1
kernels:
  - {operator: Resize, opsets: 10+, types: [float], partial: true, note: Only nearest}
  - {operator: NonZero, supported: false, note: Needs dynamic shapes}
  - {operator: Relu, opsets: 6-16}
  - {operator: Add, opsets: 7+, types: [float16, float]}
"""
VENDOR = ("--source", "acme.yaml", "--provider", "Acme")


def test_a_vendors_table():
    write("acme.yaml", ACME)
    first, *lines = run("compat", save_model(GRAPH), *VENDOR, "--against", "1.22.1").stdout.splitlines()
    assert first.startswith("m.onnx: 2 nodes stay on Acme and 2 fall back to the CPU, in onnxruntime 1.22.1 (a pred")
    assert "    On the CPU: Relu has no Acme kernel for opset 17; Acme SDK 3.1 has a kernel up to opset 16" in lines
    assert "    On the CPU: NonZero has no Acme kernel; Needs dynamic shapes" in lines
    assert "    Partial: Resize has a kernel on Acme that refuses some valid nodes; Only nearest" in lines
    verdict = predicted(save_model(GRAPH, opset=16), provider="acme", sources=Path("acme.yaml")).releases[-1]
    assert (verdict.staying, verdict.falling_back, verdict.partial[0].operator) == (3, 1, "Resize")


def test_the_gate():
    write("acme.yaml", ACME)
    run("compat", save_model(GRAPH), *VENDOR)
    run("compat", "m.onnx", *VENDOR, "--fail-on", "fallback", status=1)
    run("compat", *VENDOR[2:], "--fail-on", "fallback", *VENDOR[:2], "m.onnx", "m.onnx", status=1)
    save_model("g (float[2] x) => (float[2] y) { y = Add(x, x) }")
    run("compat", "m.onnx", *VENDOR, "--fail-on", "fallback")
    assert "add --provider" in refusal("compat", "m.onnx", "--fail-on", "fallback")


@pytest.mark.parametrize(
    ("spelling", "release", "left", "said"),
    [
        ("dml", "onnxruntime-directml==1.24.4", [], "Its releases ended with 1.24.4"),
        ("DIRECTML", "1.20.1", [], "no real GPU"),
        ("webgpu", "1.25.1", ["NonZero"], "no real GPU"),
        ("jsep", "onnxruntime-web==1.22.0", ["NonZero"], "states no types"),
    ],
)
def test_each_built_in_provider(spelling, release, left, said):
    command = "compat", save_model(GRAPH), "--provider", spelling, "--against", release
    assert said in run(*command).stdout
    [verdict] = json.loads(run(*command, "--format", "json").stdout)["models"][0]["releases"]
    assert [each["operator"] for each in verdict["fallbacks"]] == left
    assert (verdict["staying"], verdict["falling_back"]) == (4 - len(left), len(left))


def test_a_probe_overrules_a_kernel_of_the_provider():
    """The plugin has a kernel for Relu-6, and is not used below opset 7."""
    graph = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
    assert predicted(save_model(graph, opset=7), provider="WebGPU").releases[-1].staying == 1
    verdict = predicted(save_model(graph, opset=6), provider="WebGPU").releases[-1]
    assert (verdict.loads, verdict.staying, verdict.falling_back) == (True, 0, 1)


@pytest.mark.parametrize(
    ("provider", "release", "advice"),
    [
        ("DML", "1.25.1", "onnxruntime-directml==1.24.4"),
        ("WebGPU", "1.20.1", "onnxruntime==1.24.4"),
        ("CUDA", "1.17.3", "onnxruntime-gpu==1.17.1"),
    ],
)
def test_a_release_without_the_provider_names_one_that_has_it(provider, release, advice):
    assert f"name {advice}," in refusal("compat", save_model(GRAPH), "--provider", provider, "--against", release)
    run("compat", "m.onnx", "--provider", provider, "--against", advice)


@pytest.mark.parametrize(
    "command", [("compat", "m.onnx", "--provider"), ("list", "--provider"), ("render", "--providers")]
)
def test_an_unknown_provider(command):
    save_model(GRAPH)
    line = refusal(*command, "TensorRT")
    assert "choose CPU, CUDA, DirectML, WebGPU, JSEP, WebNN, CoreML or NNAPI, or list its operators as typed" in line


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("type_", "node", "opset"),
    [
        ("float", "Masked(x)", 2),
        ("double", "Twice<anything=1>(x)", 2),
        ("int64", "Twice(x)", 2),
        ("float", "Twice(x)", 1),
        ("float", "Pack(x)", 2),
        ("float", "Missing(x)", 2),
    ],
)
def test_a_custom_op_library_as_a_real_session_has_it(type_, node, opset):
    subprocess.run(["cc", "-shared", "-fPIC", "-w", "-o", "libops.so", DATA / "custom_ops.c"], check=True)
    save_model(f"g ({type_} x) => ({type_} y) {{ y = com.example.{node} }}", imports=f'"com.example": {opset}')
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(Path("libops.so").absolute()))
    try:
        loads = bool(onnxruntime.InferenceSession("m.onnx", options))
    except Exception:
        loads = False
    run("compat", "m.onnx", "--against", "onnxruntime", "--source", "libops.so", status=int(not loads))
    run("compat", "m.onnx", "--against", "onnxruntime", status=1)


def test_a_schema_with_no_kernel_passes_as_cannot_tell_and_its_signature_counts():
    write("ops.yaml", "{name: Scale, domain: my, inputs: [x], outputs: [y], attributes: [{name: by, type: float}]}")
    save_model("g (float x) => (float y) { y = my.Scale<by=2.0>(x) }", imports='"my": 1')
    assert "Cannot tell: my.Scale is defined by ops.yaml" in run("compat", "m.onnx", "--source", "ops.yaml").stdout
    save_model("g (float x) => (float y) { y = my.Scale<to=2.0>(x) }", imports='"my": 1')
    assert "has no attribute to" in run("compat", "m.onnx", "--source", "ops.yaml", status=1).stdout


def test_a_release_is_no_source():
    run("render", "--format", "json", "--ops", "Relu", "-o", "saved.json")
    assert "--against" in refusal("compat", save_model(GRAPH), "--source", "saved.json")


def test_a_range_keeps_the_releases_that_have_the_provider_however_it_is_spelled():
    found = predicted(save_model(GRAPH), against="onnxruntime>=1.17.1,<1.18.1", provider="cuda")
    assert [each.release for each in found.releases] == ["1.17.1", "1.18.0"]


def test_a_schema_that_takes_any_attribute():
    write(
        "ops.yaml",
        "{name: S, domain: my, inputs: [x], outputs: [y], attributes: [{name: by, type: int}], any_attribute: true}",
    )
    save_model("g (float x) => (float y) { y = my.S<to=2.0>(x) }", imports='"my": 1')
    assert "has no attribute" not in run("compat", "m.onnx", "--source", "ops.yaml").stdout


def test_nodes_are_counted_after_the_basic_optimization():
    """The shape is known, so the optimizer works out the three nodes on int64 that WebGPU would leave."""
    graph = "g (float[2,3] x, float[6] v) => (y) { s = Shape(x) a = Abs(s) b = Max(a, s) y = Reshape(v, b) }"
    save_model(graph)
    assert predicted("m.onnx", provider="WebGPU").releases[-1].falling_back == 2
    verdict = opdocgen.compat("m.onnx", provider="WebGPU").releases[-1]
    assert (verdict.staying, verdict.falling_back, verdict.confirmed) == (1, 0, False)
    assert "(a prediction, after the basic optimization)" in run("compat", "m.onnx", "--provider", "WebGPU").stdout


def test_what_a_session_does_for_the_cpu_alone_is_not_counted():
    """The CPU runs Conv on float16 between casts, and HardSwish through its function body."""
    write(
        "half.yaml",
        "provider: Half\nkernels: [{operator: Conv, opsets: 1+, types: [float16]}, "
        "{operator: HardSwish, opsets: 14+, types: [float16]}]",
    )
    save_model("g (float16[1,1,4,4] x) => (float16[1,1,1,1] y) { a = Conv(x, x) b = Identity(a) y = HardSwish(b) }")
    verdict = opdocgen.compat("m.onnx", provider="Half", sources="half.yaml").releases[-1]
    assert (verdict.staying, verdict.falling_back) == (2, 0)


@pytest.mark.slow
@pytest.mark.network
@is_in_history
def test_a_real_network_on_webgpu(minilm):
    verdict = opdocgen.compat(minilm, provider="WebGPU").releases[-1]
    assert verdict.falling_back == 7
