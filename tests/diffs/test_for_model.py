"""`diff --model` holds each change against the nodes."""

import json

import onnxruntime
import pytest

from tests.helpers.oracle import error_of
from tests.helpers.support import NETWORKS, SMALL, github, refusal, run, save_model, write

REDUCE = "g (float[2] x) => (float[] y, float[] z) { [with] y = ReduceMax<axes=[0]>(x) [without] z = ReduceMax(x) }"


def changes(*arguments):
    return json.loads(run("diff", *arguments, "--format", "json").stdout)["changes"]


def touching(*arguments):
    return {(each["operator"], each["kind"]): each["affected"] for each in changes(*arguments) if each["affected"]}


def test_only_what_touches_a_node_is_printed_and_the_json_keeps_all():
    model = ["--model", save_model(REDUCE, opset=13)]
    assert touching(18, *model) == {("ReduceMax", "attribute-to-input"): 1}
    everything = changes(18, *model)
    assert [each["kind"] for each in everything] == [
        each["kind"] for each in changes(13, 18, "--ops", "ai.onnx.ReduceMax")
    ]
    printed = run("diff", 18, *model, "--fail-on", "breaking", status=1).stdout
    assert "(1 node: with)" in printed
    assert "gains the attribute" not in printed
    assert f"No node is touched by {len(everything) - 1} other change" in printed
    assert "gains the attribute" in run("diff", 18, *model, "--all").stdout


def test_the_start_is_the_models_opset():
    model = ["--model", save_model(REDUCE, opset=13)]
    assert run("diff", 18, *model, "--domains", "ai.onnx", "ai.onnx.ml").stdout.startswith("## Opset 13 → 18")
    assert run("diff", *model, "--ops", "ReduceMax", 13, 18).stderr == ""
    assert "m.onnx is at opset 13, not 11" in run("diff", 11, 18, *model).stderr
    assert "two or more opsets" in refusal("diff", 18)


def test_a_real_network_passes_the_gate_where_it_still_runs():
    assert (
        "No change touches"
        in run("diff", 13, "--model", NETWORKS / "light_resnet50.onnx", "--fail-on", "review").stdout
    )


@pytest.mark.parametrize(("type_", "affected"), [("float", {}), ("int32", {("Op", "types-lost"): 1})])
def test_types_count_where_a_node_has_them(type_, affected):
    schema = (
        "{name: Op, domain: my, inputs: [{name: X, type: T}], outputs: Y, type_constraints: [{name: T, types: [%s]}]}"
    )
    points = write("old.yaml", schema % "float, int32"), write("new.yaml", schema % "float")
    model = save_model(f"g ({type_} x) => ({type_} y) {{ y = my.Op(x) }}", imports='"my": 1')
    assert touching(*points, "--model", model) == affected


def test_a_new_version_with_no_kernel(tmp_path):
    graph = "g (float[1,1,4,4] x, float[1,4] r, int64[1] b) => (float[] y) { y = RoiAlign(x, r, b) }"
    run("render", "--source", "onnxruntime", "--ops", "RoiAlign", "--format", "json", "-o", "runtime.json")
    saved = json.loads((tmp_path / "runtime.json").read_text())
    is_refused = bool(error_of(tmp_path / save_model(graph, "at22.onnx", opset=22)))
    assert is_refused == all(kernel["first"] < 22 for kernel in saved["kernels"])
    found = touching(22, "--model", save_model(graph, opset=16))
    assert found == ({("RoiAlign", "kernel-missing"): 1} if is_refused else {})


def test_an_opset_that_the_runtime_does_not_load(catalog, tmp_path):
    newest, graph = catalog.opsets["ai.onnx"], "g (float x) => (float y) { y = Sub(x, x) }"
    is_refused = "till opset" in error_of(tmp_path / save_model(graph, "newest.onnx", opset=newest))
    printed = run("diff", newest, "--model", save_model(graph)).stdout
    assert (f"onnxruntime {onnxruntime.__version__} loads no opset of ai.onnx past" in printed) == is_refused


@pytest.mark.network
def test_the_limits_between_releases():
    model = ["--model", save_model("g (float x) => (float y) { y = Abs(x) }", opset=23, ir_version=10)]
    down = ["onnxruntime==1.23.2", "onnxruntime==1.22.1"]
    found = [
        (each["subject"], each["old"], each["new"], each["affected"])
        for each in changes(*down, *model)
        if not each["operator"]
    ]
    assert found == [("IR version", 11, 10, 0), ("opset of ai.onnx", 23, 22, 1)]
    assert (
        "The model: the newest opset"
        in github(run("diff", *down, *model, "--fail-on", "breaking", status=1).stdout).text
    )
    run("diff", *reversed(down), *model, "--fail-on", "breaking")


@pytest.mark.network
def test_minilm(minilm):
    found = changes(11, 21, "--model", minilm)
    assert {each["operator"] for each in found if each["affected"]} == {"Unsqueeze", "ReduceMean"}
    assert {each["level"] for each in found if each["affected"]} == {"breaking"}


def test_the_start_is_in_the_domain_that_is_compared():
    graph = "g (float[2] x) => (float[2] y) { y = com.example.Blend<axes=[0]>(x, x) }"
    arguments = ["--model", save_model(graph, imports='"com.example": 1'), "--source", SMALL]
    assert run("diff", 3, *arguments).stdout.startswith("## Opset 1 → 3")
    assert run("diff", 1, 3, *arguments).stderr == ""


def test_a_move_down_says_what_starts_later_and_what_to_delete():
    nodes = "a = Gelu(x) y = Resize<antialias={}>(a, , s)"
    model = "g (float[2] x, float[1] s) => (float[] y) {{ " + nodes + " }}"
    printed = run("diff", 17, "--model", save_model(model.format(0), opset=20)).stdout
    assert "starts at opset 20" in printed
    assert "is removed" not in printed
    assert "delete the attribute" in printed
    assert "delete the attribute" not in run("diff", 17, "--model", save_model(model.format(1), opset=20)).stdout


def test_the_models_own_opset_counts():
    model = save_model("g (float[2] x) => (float[] y) { y = Unsqueeze<axes=[0]>(x) }", opset=11)
    printed = run("diff", "13", "18", "--model", model, "--fail-on", "breaking", status=1).stdout
    assert ("Opset 11 → 18" in printed, "`axes` becomes an input" in printed) == (True, True)
