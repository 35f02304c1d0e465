"""`compat` as CI and Python programs use it: folders, ranges of releases, and models in memory."""

import json
from pathlib import Path

import pytest

import opdocgen
from tests.helpers.support import parse_model, refusal, run, save_model, write

GOOD = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
BAD = "g (double[1,1,2] x) => (double[] y) { y = Conv(x, x) }"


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
    assert done.stdout.startswith("m.onnx: loads in")
    assert len(done.stderr.splitlines()) == 3
    found = report(*files, status=2)
    assert [each["path"] for each in found["models"]] == ["m.onnx"]
    assert [each["path"] for each in found["errors"]] == ["text.onnx", "m.ort", "gone.onnx"]


@pytest.mark.parametrize("given", ["onnxruntime>=1.18,<1.20", ">= 1.18, < 1.20", "ONNXRuntime>1.17.3,<=1.19.2"])
def test_a_range_of_releases(given):
    [model] = report(save_model(GOOD), "--against", given, "--no-confirm")["models"]
    assert [each["release"] for each in model["releases"]] == ["1.18.0", "1.18.1", "1.19.0", "1.19.2"]


def test_a_range_that_cannot_be_checked():
    save_model(GOOD)
    assert "no known release is in" in refusal("compat", "m.onnx", "--against", "onnxruntime>=9")
    assert "is no range" in refusal("compat", "m.onnx", "--against", "onnxruntime>=new")
    for given in ("onnxruntime<1.17", "onnxruntime>=1.12", ">=1.12,!=1.15.*"):
        assert "1.16.0, which is the oldest release that can be asked" in refusal(
            "compat", "m.onnx", "--against", given
        )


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
    [verdict] = opdocgen.compat(model, against="onnxruntime").releases
    assert (verdict.loads, verdict.confirmed, [each.kind for each in verdict.unchecked]) == (True, False, ["session"])
