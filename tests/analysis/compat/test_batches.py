"""`compat` as CI and Python programs use it: folders, ranges of releases, models in memory, and `--confirm`."""

import json
from pathlib import Path

import onnxruntime
import pytest

import opdocgen
from opdocgen.base import limits
from tests.helpers.support import is_in_history, old_wheels, parse_model, refusal, run, save_model, write

GOOD = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
BAD = "g (double[1,1,2] x) => (double[] y) { y = Conv(x, x) }"
# Each node has a kernel, but the one that the optimizer makes of both has none.
FUSED = "g (int32[2] x) => (int32[2] y) <int32 low = {-1}, int32 high = {6}> { a = Relu(x) y = Clip(a, low, high) }"
# The optimizer takes the first branch, and never asks for the kernel of the other.
DEAD = """g (double[1,1,2] x) => (double[] y) <bool c = {1}> { y = If(c) <
    then_branch = t () => (double[] a) { a = Neg(x) }, else_branch = e () => (double[] b) { b = Conv(x, x) }> }"""


def report(*arguments, status=0):
    return json.loads(run("compat", *arguments, "--format", "json", status=status).stdout)


def test_a_folder_stands_for_its_models():
    Path("all/deep").mkdir(parents=True)
    save_model(GOOD, "all/deep/a.ONNX"), save_model(BAD, "all/b.onnxtxt"), write("all/config.json", "{}")
    found = {Path(each["path"]).name: each["oldest"] for each in report("all", status=1)["models"]}
    assert found == {"a.ONNX": "1.16.0", "b.onnxtxt": None}
    assert "holds no .onnx" in refusal("compat", write("empty/notes.txt", "").parent)


def test_each_file_of_a_batch_gets_a_result():
    files = write("text.onnx", "hello"), save_model(GOOD), write("m.ort", b"\x14\0\0\0ORTM"), "gone.onnx"
    done = run("compat", *files, status=2)
    assert done.stdout.startswith("m.onnx: loads from")
    assert len(done.stderr.splitlines()) == 3
    found = report(*files, status=2)
    assert [each["path"] for each in found["models"]] == ["m.onnx"]
    assert [each["path"] for each in found["errors"]] == ["text.onnx", "m.ort", "gone.onnx"]


@pytest.mark.parametrize("given", ["onnxruntime>=1.18,<1.20", ">= 1.18, < 1.20", "ONNXRuntime>1.17.3,<=1.19.2"])
def test_a_range_of_releases(given):
    [model] = report(save_model(GOOD), "--against", given)["models"]
    assert [each["release"] for each in model["releases"]] == ["1.18.0", "1.18.1", "1.19.0", "1.19.2"]


def test_a_range_that_cannot_be_checked():
    save_model(GOOD)
    assert "no known release is in" in refusal("compat", "m.onnx", "--against", "onnxruntime>=9")
    assert "is no range" in refusal("compat", "m.onnx", "--against", "onnxruntime>=new")
    assert "reaches back before 1.16.0" in run("compat", "m.onnx", "--against", "onnxruntime<1.17").stderr


def test_the_wheel_of_the_same_minor_release_is_proposed():
    said = refusal("compat", save_model(GOOD), "--provider", "CUDA", "--against", "1.17.3")
    assert "onnxruntime-gpu==1.17.1" in said


def test_a_model_in_memory():
    model, on_disk = parse_model(BAD), opdocgen.compat(save_model(BAD))
    for given in (model, model.SerializeToString()):
        assert opdocgen.compat(given).releases == on_disk.releases
    assert model == parse_model(BAD)
    with pytest.raises(opdocgen.OpdocgenError, match="<model> is not an ONNX model"):
        opdocgen.compat(b"hello")
    with pytest.raises(opdocgen.OpdocgenError, match="is no model"):
        opdocgen.compat(7)


def test_the_external_data_of_a_model_in_memory_cannot_be_told():
    model = parse_model('g (float[2] x) => (float[2] y) <float[2] w = ["location": "w.bin"]> { y = Add(x, w) }')
    [verdict] = opdocgen.compat(model, against="1.22.1").releases
    assert (verdict.loads, [each.kind for each in verdict.unchecked]) == (True, ["external-data"])


@is_in_history
def test_the_real_verdict_wins():
    for graph, predicted, real in ((FUSED, 0, 1), (DEAD, 1, 0), (GOOD, 0, 0), (BAD, 1, 1)):
        asked = "compat", save_model(graph), "--against", "onnxruntime"
        assert "(a prediction)" in run(*asked, status=predicted).stdout.splitlines()[0]
        printed = run(*asked, "--confirm", status=real).stdout
        assert printed.splitlines()[0].endswith("(confirmed)")
        assert ("no obstacle to the session" in printed) == (graph == DEAD)
        if real:
            with pytest.raises(Exception, match="ONNXRuntimeError") as raised:
                onnxruntime.InferenceSession("m.onnx", enable_fallback=0)
            assert " ".join(str(raised.value).split()) in printed


def test_text_and_models_in_memory_are_confirmed_too():
    for given in (save_model(GOOD, "m.onnxtxt"), parse_model(GOOD)):
        [verdict] = opdocgen.compat(given, against="onnxruntime", confirm=True).releases
        assert (verdict.loads, verdict.confirmed) == (True, True)


def test_what_cannot_be_confirmed_is_an_error(monkeypatch):
    asked = "compat", save_model(GOOD), "--confirm"
    assert "name them with --against" in refusal(*asked)
    assert "on the CPU alone" in refusal(*asked, "--against", "1.23.2", "--provider", "CUDA")
    offline = {"UV_OFFLINE": "1", "UV_CACHE_DIR": "empty"}
    assert "1.20.1" in refusal(*asked, "--against", "1.20.1", env=offline)
    monkeypatch.setattr(limits, "SESSION_SECONDS", 0.001)
    assert "in a real session" in refusal(*asked, "--against", "onnxruntime")


@pytest.mark.slow
@pytest.mark.network
@old_wheels
def test_old_releases_are_installed_to_confirm():
    graph = "g (double[2] x) => (double[2] y) { s = Sigmoid(x) y = Mul(x, s) }"
    [model] = report(save_model(graph), "--against", "1.17.3", "1.32.0", "--confirm", status=1)["models"]
    assert [(each["loads"], each["confirmed"]) for each in model["releases"]] == [(False, True), (True, True)]
    assert [each["kind"] for each in model["releases"][0]["problems"]] == ["session"]
