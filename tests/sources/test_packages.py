"""The installed packages, their cache, and releases."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import opdocgen
from tests.support import COMMAND, refusal, run, tree, write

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


def list_wrapped(cache="cache"):
    env = {"PYTHONPATH": str(Path("wrap").resolve()), "OPDOCGEN_CACHE_DIR": cache, "ORT_DISABLE_TELEMETRY": "0"}
    return run("list", "--source", "onnxruntime", "--ops", "FastGelu", env={**env, "PYTHONDONTWRITEBYTECODE": "1"})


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


@pytest.mark.network
def test_a_release_is_fetched_once_even_by_two_at_a_time():
    arguments, env = ["list", "--source", "onnx==1.18.0", "--ops", "Conv"], {"OPDOCGEN_CACHE_DIR": "cache"}
    both = [subprocess.Popen([*COMMAND, *arguments], env={**os.environ, **env}) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert len(tree("cache")) == 1
    offline = {**env, "UV_OFFLINE": "1", "UV_NO_CACHE": "1"}
    assert run(*arguments, env=offline).stdout.startswith("ai.onnx.Conv\t22")


@pytest.mark.network
@pytest.mark.parametrize(("spec", "said"), [("onnx==0.0.99", "no such release"), ("onnx==1.8.0", "no wheel")])
def test_a_release_that_cannot_be_had(spec, said):
    assert said in refusal("list", "--source", spec)
