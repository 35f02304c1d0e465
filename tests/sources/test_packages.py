"""The installed packages, their cache, and releases."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as native

import opdocgen
from opdocgen.base import cache, limits
from tests.helpers.support import COMMAND, SMALL, old_wheels, on_x86, read, refusal, run, tree, write

# Stands in front of the real onnxruntime, and hands over to it.
WRAPPER = """\
import os, sys
with open("walks", "a") as log:
    log.write(os.environ["ORT_DISABLE_TELEMETRY"])
sys.path.remove(os.path.dirname(os.path.dirname(__file__)))
del sys.modules["onnxruntime"]
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as native
"""


def list_wrapped(*options, cache="cache"):
    env = {"PYTHONPATH": str(Path("wrap").resolve()), "OPDOCGEN_CACHE_DIR": cache, "ORT_DISABLE_TELEMETRY": "0"}
    arguments = ["list", "--source", "onnxruntime", "--ops", "FastGelu", *options]
    return run(*arguments, env={**env, "PYTHONDONTWRITEBYTECODE": "1"})


@pytest.mark.slow
def test_the_cache_notices_a_rebuild_and_damage_and_telemetry_is_off():
    write("wrap/onnxruntime/__init__.py", WRAPPER)
    library = write("wrap/onnxruntime/capi/native.so", "first")
    expected = list_wrapped().stdout
    assert (list_wrapped().stdout, Path("walks").read_text()) == (expected, "1")
    before = library.stat()
    write(library, "later")
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (list_wrapped().stdout, Path("walks").read_text()) == (expected, "11")
    [entry] = Path("cache").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"FastGelu", b"SlowGelu"))
    assert (list_wrapped().stdout, Path("walks").read_text()) == (expected, "111")
    assert list_wrapped(cache="walks/not-a-folder").stdout == expected


def test_the_cache_notices_an_upgrade_of_opdocgen():
    shutil.copytree(Path(opdocgen.__file__).parent, "opdocgen")
    write("wrap/onnxruntime/__init__.py", WRAPPER)
    list_wrapped()
    write("opdocgen/new_module.py", "")
    list_wrapped()
    assert Path("walks").read_text() == "11"


def test_a_crash_while_listing_kernels_keeps_the_schemas():
    providers = "native.get_available_providers = lambda: ['CUDAExecutionProvider', 'CPUExecutionProvider']"
    write("wrap/onnxruntime/__init__.py", f"{WRAPPER}{providers}\nnative.get_all_opkernel_def = os.abort")
    done = list_wrapped()
    assert done.stdout.startswith("com.microsoft.FastGelu")
    assert "those of CUDAExecutionProvider" in done.stderr


def test_a_crash_while_listing_kernels_wipes_no_rows():
    providers = "native.get_available_providers = lambda: ['DnnlExecutionProvider', 'CPUExecutionProvider']"
    write("wrap/onnxruntime/__init__.py", f"{WRAPPER}{providers}\nnative.get_all_opkernel_def = os.abort")
    write("dnnl.yaml", "kernels: [{operator: Abs, provider: Dnnl, first: 13}]")
    arguments = ["render", "--source", "onnxruntime", "--ops", "Abs", "--format", "onnxruntime-kernels", "-o", "k.md"]
    run(*arguments, "--source", "dnnl.yaml")
    for more in ([], ["--providers", "CPU", "Dnnl"]):
        error = run(*arguments, *more, env={"PYTHONPATH": "wrap"}, status=2).stderr.splitlines()[-1]
        assert "add a snapshot" in error or "or a snapshot" in error
        assert "DnnlExecutionProvider" in read("k.md")


def test_a_provider_with_no_registry_costs_no_cpu_kernel_and_no_warning():
    providers = "native.get_available_providers = lambda: ['CoreMLExecutionProvider', 'CPUExecutionProvider']"
    write("wrap/onnxruntime/__init__.py", f"{WRAPPER}{providers}\nnative.get_all_opkernel_def = os.abort")
    first, second = list_wrapped(), list_wrapped()
    assert (first.stderr, second.stdout, read("walks")) == ("", first.stdout, "1")
    own = list_wrapped("--no-history")
    assert own.stdout.split("\t")[2] == ("CPU" if hasattr(native, "get_registered_ep_kernel_defs") else "-")


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.skipif(sys.platform != "linux" or platform.machine() != "x86_64", reason="has no wheel here")
def test_the_real_openvino_wheel():
    install = ["pip", "install", "--quiet", "--target", "wheel", "onnxruntime-openvino==1.24.1"]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    arguments = ["list", "--source", "onnxruntime", "--ops", "FastGelu"]
    env = {"PYTHONPATH": str(Path("wheel").resolve()), "OPDOCGEN_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"}
    done = run(*arguments, env=env)
    assert (done.stdout.split("\t")[0], done.stderr) == ("com.microsoft.FastGelu", "")
    [entry] = Path("cache").iterdir()
    written = entry.stat().st_ino
    assert (run(*arguments, env=env).stdout, entry.stat().st_ino) == (done.stdout, written)


@pytest.mark.slow
@pytest.mark.network
@on_x86
def test_the_real_webgpu_wheel_gets_a_warning_that_names_the_plugin():
    done = run("render", "--source", "onnxruntime-webgpu==1.27.0", "--ops", "Abs", "--format", "json")
    assert "only its plugin onnxruntime-ep-webgpu lists them" in done.stderr


def test_a_package_in_the_working_folder_is_pointed_out():
    write("onnxruntime/__init__.py", "raise SystemExit('the local one')")
    for _ in range(2):
        assert "set PYTHONPATH=." in run("list", "--ops", "Abs").stderr
    assert "the local one" in refusal("list", "--ops", "Abs", env={"PYTHONPATH": "."})


def test_the_cache_is_pruned_of_its_own_oldest_entries(monkeypatch):
    monkeypatch.setenv("OPDOCGEN_CACHE_DIR", "cache")
    write("cache/mine.txt", "mine")
    cache.write("release", b"kept", lasting=True)
    for number in range(20):
        cache.write(number, bytes(limits.CACHE_BYTES // 10))
    run("render", "--source", SMALL)
    assert sum(map(len, tree("cache").values())) <= limits.CACHE_BYTES
    assert [cache.read(number, bytes) is not None for number in (0, 19)] == [False, True]
    assert (cache.read("release", bytes, lasting=True), read("cache/mine.txt")) == (b"kept", "mine")


def test_a_crash_before_the_schemas_is_one_line():
    write("wrap/onnxruntime/__init__.py", "import os\nos.abort()")
    assert "reads onnxruntime stopped with" in refusal("render", env={"PYTHONPATH": "wrap"})
    assert not Path("docs").exists()


def test_another_interpreter():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    python = "bare/Scripts/python.exe" if sys.platform == "win32" else "bare/bin/python"
    assert "onnx is not installed for" in refusal("list", "--python", python)
    path = {"PYTHONPATH": str(Path(onnx.__file__).parent.parent)}
    assert run("list", "--python", python, "--ops", "Abs", env=path).stdout.startswith("ai.onnx.Abs")
    assert "cannot run" in refusal("list", "--python", "no-such-python")


def test_examples_are_on_the_right_operator(catalog):
    examples = {operator.short_name: operator.examples for operator in catalog.operators}
    assert any("optional_get_element" in example.code for example in examples["OptionalGetElement"])
    assert not any("optional_get_element" in example.code for example in examples["OptionalHasElement"])
    assert examples["ai.onnx.ml.Binarizer"]
    assert examples["BatchNormalization"]
    assert not examples["com.microsoft.Gelu"]


def test_bodies_are_those_of_onnx(catalog):
    operators = {operator.short_name: operator for operator in catalog.operators}
    expected = onnx.printer.to_text(onnx.defs.get_schema("HardSwish").function_body)
    assert [body.text for body in operators["HardSwish"].latest.bodies] == [expected]
    assert {body.depends_on_node for body in operators["Softmax"].latest.bodies} == {True}


@pytest.mark.slow
@pytest.mark.network
def test_a_release_is_fetched_once_even_by_two_at_a_time():
    arguments, env = ["list", "--source", "onnx==1.18.0", "--ops", "Conv"], {"OPDOCGEN_CACHE_DIR": "cache"}
    both = [subprocess.Popen([*COMMAND, *arguments], env={**os.environ, **env}) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert len(tree("cache")) == 1
    offline = {**env, "UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
    assert run(*arguments, env=offline).stdout.startswith("ai.onnx.Conv\t22")
    shutil.copytree(Path(opdocgen.__file__).parent, "opdocgen")
    write("opdocgen/upgrade.py", "")
    assert run(*arguments, env=offline).stdout.startswith("ai.onnx.Conv\t22")


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("onnx==0.0.99", "no such release"),
        ("onnx==1.8.0", "no wheel"),
        ("onnxruntime-training-cpu==0.0.99", "no such release"),
        ("onnxruntime-extensions==0.15.2", "is not a build of onnxruntime"),
        pytest.param("onnxruntime==1.15.1", "1.15.1 exposes no schemas; use a release from 1.16.0", marks=old_wheels),
    ],
)
def test_a_release_that_cannot_be_had(spec, said):
    assert said in refusal("list", "--source", spec)


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.skipif(sys.platform != "linux" or platform.machine() != "x86_64", reason="has no wheel here")
def test_the_real_gpu_wheel_lists_its_cuda_kernels_only_with_a_compiler():
    install = ["pip", "install", "--quiet", "--target", "wheel", "onnxruntime-gpu==1.32.0"]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    arguments = ["list", "--source", "onnxruntime", "--ops", "GroupQueryAttention", "--no-history"]
    env = {"PYTHONPATH": str(Path("wheel").resolve())}
    without = run(*arguments, env={**env, "PATH": "nowhere"})
    assert "CUDAExecutionProvider are missing" in without.stderr
    assert without.stdout.split("\t")[2] == "CPU"
    done = run(*arguments, env=env)
    assert (done.stdout.split("\t")[2], done.stderr) == ("CPU,CUDA", "")
