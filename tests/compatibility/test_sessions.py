"""`compat` asks real sessions. What it says is held against sessions that the tests start themselves."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import opdocgen
from opdocgen.base import limits
from opdocgen.compatibility.sessions import plain_cause
from tests.helpers.oracle import error_of
from tests.helpers.support import (
    COMMAND,
    DATA,
    ROOT,
    is_in_history,
    old_wheels,
    on_x86,
    parsed,
    read,
    refusal,
    run,
    save_model,
    write,
)

INSTALLED = onnxruntime.__version__
OFFLINE = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
GOOD = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
BAD = "g (double[1,1,2] x) => (double[] y) { y = Conv(x, x) }"
CYCLE = "g (float[2] x) => (float[2] y) { a = Add(x, y) y = Neg(a) }"
PADDED = 'g (float[1,1,2,2] x, float[1,1,1,1] w) => (float[1,1,2,2] y) { y = Conv<auto_pad="SAME">(x, w) }'
# The optimizer takes the first branch, and never asks for the kernel of the other.
DEAD = """g (double[1,1,2] x) => (double[] y) <bool c = {1}> { y = If(c) <
    then_branch = t () => (double[] a) { a = Neg(x) }, else_branch = e () => (double[] b) { b = Conv(x, x) }> }"""


def releases(*arguments, status=0, **options):
    [model] = json.loads(run("compat", *arguments, "--format", "json", status=status, **options).stdout)["models"]
    return {each["release"]: each for each in model["releases"]}


def default_sessions_load(paths):
    """Each model gets a process of its own, since some crash it."""
    code = (
        "import os, sys; from tests.helpers.oracle import error_of\n"
        "for path in sys.argv[1:]:\n"
        "    if not os.fork(): os._exit(bool(error_of(path, optimized=True)))\n"
        "    print(os.wait()[1] == 0, flush=True)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, *paths], env=os.environ | {"PYTHONPATH": str(ROOT)})
    return dict(zip(paths, (line == b"True" for line in printed.split()), strict=True))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("name", ["known", "blind"])
def test_it_agrees_with_a_default_session(name):
    """The blind models were written by a language model after the code, and without sight of it."""
    paths = []
    for number, text in enumerate(read(DATA / "models" / f"{name}.txt").strip().split("\n\n")):
        paths.append(f"{number}.onnx")
        onnx.save(parsed(text.partition("\n")[2]), paths[-1])
    real = default_sessions_load(paths)
    assert len(real) >= 50
    assert 10 <= sum(real.values()) <= len(real) - 10
    found = json.loads(run("compat", *paths, "--format", "json", status=1).stdout)["models"]
    asked = {each["path"]: [(v["release"], v["loads"]) for v in each["releases"] if v["confirmed"]] for each in found}
    for each in found:
        # Such a model loads, as a Mod on floats with no fmod does, and counts against the release all the same.
        if {problem["kind"] for problem in each["releases"][-1]["problems"]} == {"fails-when-run"}:
            asked[each["path"]].append((INSTALLED, True))
    assert asked == {path: [(INSTALLED, loads)] for path, loads in real.items()}
    said = " ".join(problem["message"] for each in found for v in each["releases"] for problem in v["problems"])
    assert not re.findall(r"\S*(?:\.(?:cc|h):\d|onnxruntime::|ONNXRuntimeError)\S*", said)


def test_only_a_session_says_loads_and_nothing_is_downloaded():
    first, *lines = run("compat", save_model(GOOD), env=OFFLINE).stdout.splitlines()
    assert first.startswith(f"m.onnx: loads in onnxruntime {INSTALLED}; is predicted to load in 1.16.0 to ")
    assert [line for line in lines if line.endswith(": loads")] == [f"  {INSTALLED}: loads"]
    assert not re.search(r"\bloads\b", run("compat", "m.onnx", "--no-confirm").stdout)


def test_after_a_refusal_that_was_not_predicted_the_others_cannot_be_told():
    found = releases(save_model(PADDED, ir_version=10), status=1)
    asked = found.pop(INSTALLED)
    assert (asked["loads"], asked["confirmed"]) == (False, True)
    assert [(each["kind"], each["message"]) for each in asked["problems"]] == [
        ("session", "onnxruntime says: Unknown AutoPadType String")
    ]
    assert {release for release, each in found.items() if each["loads"] is not None} == {
        release
        for release in found
        if release < "1.18"  # which lack the IR version
    }
    assert ": cannot tell\n" in run("compat", "m.onnx", status=1).stdout


@is_in_history
def test_a_refusal_that_was_predicted_has_the_runtimes_cause_and_our_remedy():
    found = releases(save_model(BAD), status=1)
    assert {each["loads"] for each in found.values()} == {False}
    said, ours = found[INSTALLED]["problems"]
    assert said["message"].startswith("onnxruntime says: Could not find an implementation for Conv")
    assert ours["remedy"].startswith("Cast the node's double inputs")


@is_in_history
def test_a_session_overrules_a_predicted_refusal():
    found = releases(save_model(DEAD))
    asked = found.pop(INSTALLED)
    assert (asked["loads"], [each["operator"] for each in asked["overruled"]]) == (True, ["Conv"])
    assert {each["loads"] for each in found.values()} == {None}


@pytest.mark.parametrize(("graph", "loads"), [(GOOD, True), (CYCLE, False), (PADDED, None)])
def test_where_no_session_can_stand_for_the_target(graph, loads):
    run(
        "render",
        "--source",
        "onnxruntime",
        "--format",
        "json",
        "-o",
        "saved.json",
        "--ops",
        "Add",
        "Conv",
        "Neg",
        "Relu",
    )
    for target in (["saved.json"], ["onnxruntime-gpu==1.20.2", "--provider", "CUDA"]):
        [verdict] = releases(save_model(graph), "--against", *target, status=int(not loads), env=OFFLINE).values()
        assert (verdict["loads"], verdict["confirmed"]) == (loads, False)


def test_text_and_models_in_memory_are_asked_too():
    for graph, loads in ((GOOD, True), (CYCLE, False)):
        for given in (save_model(graph, "m.onnxtxt"), parsed(graph)):
            [verdict] = opdocgen.compat(given, against="onnxruntime").releases
            assert (verdict.loads, verdict.confirmed) == (loads, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_external_data_counts_as_the_runtime_has_it():
    model = parsed("g { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(2, np.float32), "w"))
    for folder in ("blobs", "hub", "leaves", "short", "gone"):
        Path(folder).mkdir()
    onnx.save(model, "blobs/m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    for link in ("hub/m.onnx", "hub/w.bin", "leaves/w.bin"):
        Path(link).symlink_to(f"../blobs/{Path(link).name}")
    for folder in ("leaves", "short", "gone"):
        shutil.copy("blobs/m.onnx", folder)
    write("short/w.bin", b"1234")
    found = json.loads(run("compat", ".", "--against", "onnxruntime", "--format", "json", status=1).stdout)["models"]
    loads = {each["path"]: each["releases"][0]["loads"] for each in found}
    assert loads == {path: not error_of(path, optimized=True) for path in loads}
    assert [loads[f"{folder}/m.onnx"] for folder in ("blobs", "hub", "short", "gone")] == [True, True, False, False]
    assert str(Path.cwd() / "gone") not in str(found)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a sparse file")
@pytest.mark.parametrize(("type_", "node"), [(1, "MatMul"), (10, "MatMul"), (1, "Conv"), (1, "Transpose")], ids=str)
def test_four_gibibytes_of_weights_are_not_read(type_, node):
    dims = [16384, 16384, *[1, 1] * (node == "Conv")]
    nodes, weights = [], []
    for number in range(4):
        weights.append(TensorProto(name=f"w{number}", data_type=type_, dims=dims, data_location=TensorProto.EXTERNAL))
        weights[-1].external_data.add(key="location", value="w.bin")
        weights[-1].external_data.add(key="offset", value=str(number * 2**30))
        inputs = [f"x{number}", f"w{number}"]
        if node == "Transpose":
            nodes.append(helper.make_node(node, inputs[1:], [f"t{number}"]))
        nodes.append(
            helper.make_node(
                *(("Add", [inputs[0], f"t{number}"]) if node == "Transpose" else (node, inputs)), [f"x{number + 1}"]
            )
        )
    values = helper.make_tensor_value_info("x0", type_, [1, *dims[1:]]), helper.make_empty_tensor_value_info("x4")
    graph = helper.make_graph(nodes, "g", values[:1], values[1:], weights)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), "m.onnx")
    with Path("w.bin").open("wb") as file:
        file.truncate(2**32)
    code = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
    first, *_, peak = subprocess.check_output([sys.executable, "-c", code, *COMMAND, "compat", "m.onnx"]).splitlines()
    assert first.startswith(b"m.onnx: loads in")
    assert int(peak) < 500_000


@pytest.mark.slow
def test_a_crash_or_a_timeout_costs_one_models_answer(monkeypatch):
    """A start-up file of Python makes the real runtime end its process at one model, and notes each process."""
    write(
        "hooks/sitecustomize.py",
        "import os, sys, time\n"
        "if 'sessions' in sys.argv:\n"
        "    import onnxruntime\n"
        "    print(file=open('started', 'a'), flush=True)\n"
        "    real = onnxruntime.InferenceSession\n"
        "    onnxruntime.InferenceSession = lambda path, *a, **k: (\n"
        "        os.abort() if 'crash' in path else time.sleep(60) if 'slow' in path else real(path, *a, **k))\n",
    )
    monkeypatch.setenv("PYTHONPATH", str(Path("hooks").absolute()))
    paths = [save_model(GOOD, f"{name}.onnx") for name in ("a", "b", "crash", "c", "d")]
    found = json.loads(run("compat", *paths, "--against", "onnxruntime", "--format", "json", status=1).stdout)
    assert [each["releases"][0]["loads"] for each in found["models"]] == [True, True, False, True, True]
    assert read("started").count("\n") == 3
    monkeypatch.setattr(limits, "SESSION_SECONDS", 4)
    done = run("compat", save_model(GOOD, "slow.onnx"), "a.onnx", "--against", "onnxruntime", status=2)
    assert (done.stdout.startswith("a.onnx: loads"), "slow.onnx in a real session" in done.stderr) == (True, True)


@pytest.mark.slow
def test_a_release_that_cannot_be_installed():
    environment = OFFLINE | {"OPDOCGEN_CACHE_DIR": "cache"}
    asked = "compat", save_model(GOOD), "--against"
    said = refusal(*asked, "1.20.1", env=environment)
    assert ("cannot install onnxruntime==1.20.1" in said, "--no-confirm" in said) == (True, True)
    run(*asked, "1.20.1", "--no-confirm", env=environment)
    run(*asked, INSTALLED, env=environment)
    assert "--no-confirm installs nothing" in refusal(*asked, "1.99.0", "--no-confirm", env=environment)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            r"[ONNXRuntimeError] : 1 : FAIL : Load model from C:\a b\m.onnx failed:D:\a\_work\model.cc:256 "
            "onnxruntime::Model::Model Unsupported model IR version: 99",
            "Unsupported model IR version: 99",
        ),
        (
            "[ONNXRuntimeError] : 6 : RUNTIME_EXCEPTION : Exception during initialization: /src/lrn.h:23 "
            "onnxruntime::LRN<T>::LRN(const onnxruntime::OpKernelInfo&) [with T = float] size_ % 2 == 1 was false. \n",
            "in LRN, size_ % 2 == 1 was false.",
        ),
        (
            "/src/a.cc:1 std::map<int, int> onnxruntime::F(const std::pair<int, int>&) const::<lambda(int)> "
            "[ONNXRuntimeError] : 1 : FAIL : b.cc:2 Check Weight 'w' (2) is short",
            "Weight 'w' (2) is short",
        ),
    ],
)
def test_a_cause_has_no_cpp_around_it(message, cause):
    assert plain_cause(message) == cause


@pytest.mark.slow
@pytest.mark.network
@old_wheels
@is_in_history
def test_a_range_is_asked_at_its_ends_and_between_those_that_differ(monkeypatch):
    """The optimizer fuses these two nodes, and for some releases the result had no kernel for double."""
    monkeypatch.setenv("OPDOCGEN_CACHE_DIR", "cache")
    save_model("g (double[2] x) => (double[2] y) { s = Sigmoid(x) y = Mul(x, s) }")
    found = list(releases("m.onnx", "--against", "onnxruntime>=1.17", status=1).values())
    asked = [position for position, each in enumerate(found) if each["confirmed"]]
    assert (asked[0], asked[-1]) == (0, len(found) - 1)
    assert len(asked) <= 8
    [turn] = [each for each in asked[:-1] if found[each]["loads"] is False and found[each + 1]["loads"] is True]
    assert turn + 1 in asked
    assert {each["loads"] for each in found if not each["confirmed"]} == {None}
    assert list(releases("m.onnx", "--against", "onnxruntime>=1.17", status=1, env=OFFLINE).values()) == found


@pytest.mark.slow
@pytest.mark.network
@old_wheels
def test_kept_releases_stay_within_their_limit_and_are_mended(monkeypatch):
    monkeypatch.setenv("OPDOCGEN_CACHE_DIR", "cache")
    monkeypatch.setattr(limits, "RELEASES_BYTES", 1)
    for release in ("1.19.2", "1.20.1"):
        run("compat", save_model(GOOD), "--against", release)
    [kept] = Path("cache").glob("releases/*/onnxruntime/__init__.py")
    assert "1.20.1" in str(kept)
    kept.unlink()
    assert releases("m.onnx", "--against", "1.20.1")["1.20.1"]["confirmed"]


@pytest.mark.slow
@pytest.mark.network
@on_x86
@is_in_history
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba for a software Vulkan driver")
def test_an_installed_provider_reports_its_own_assignment():
    from tools.history.devices import vulkan_variables

    install = ["pip", "install", "--quiet", "--no-deps", "--target", "plugin", "onnxruntime-ep-webgpu==0.4.0"]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    environment = vulkan_variables() | {"PYTHONPATH": str(Path("plugin").absolute())}
    save_model("g (float[2,2] x) => (y) { a = Relu(x) [det] y = Det(a) }")
    verdict = releases("m.onnx", "--provider", "WebGPU", env=environment)[INSTALLED]
    assert (verdict["confirmed"], verdict["staying"], verdict["fallbacks"][0]["nodes"]) == (True, 1, ["det"])
    assert "as a session assigned them" in run("compat", "m.onnx", "--provider", "WebGPU", env=environment).stdout
