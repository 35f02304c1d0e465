"""The real WebGPU plugin as a source: as a package, as a library, and with no device."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from opdocgen.sources.wheels import installed
from tests.helpers.support import on_x86, read, refusal, run, save_model
from tools.history.devices import vulkan_variables

pytestmark = [pytest.mark.slow, pytest.mark.network, on_x86]
WEBGPU = "WebGpuExecutionProvider"
LIST = """
import sys, onnxruntime
onnxruntime.register_execution_provider_library("plugin", sys.argv[1])
kernels = onnxruntime.capi.onnxruntime_pybind11_state.get_registered_ep_kernel_defs(sys.argv[2])
print(len(kernels), *sorted({(each.domain or "ai.onnx") + "." + each.op_name for each in kernels}))
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with installed("onnxruntime-ep-webgpu", "0.4.0", Path(sys.executable)) as folder:
        return shutil.copy(next(folder.rglob("*providers_webgpu*.so")), tmp_path_factory.mktemp("plugin"))


@pytest.fixture
def registered(library, monkeypatch):
    """The number of kernels and the names of their operators, as onnxruntime itself lists them."""
    for name, value in vulkan_variables().items():
        monkeypatch.setenv(name, value)
    said = subprocess.run([sys.executable, "-c", LIST, library, WEBGPU], capture_output=True, text=True, check=True)
    count, *operators = said.stdout.split()
    return int(count), set(operators)


def test_a_package_and_a_library_have_the_same_kernels(library, registered):
    for source in ("onnxruntime-ep-webgpu==0.4.0", library):
        kernels = json.loads(run("render", "--format", "json", "--source", source).stdout)["kernels"]
        assert {each["provider"] for each in kernels} == {WEBGPU}
        assert {f"{each['domain']}.{each['operator']}" for each in kernels} == registered[1]


def test_the_flags_of_the_script(library, registered):
    flags = "--plugin-ep", f"{WEBGPU}:{library}", "--providers", "WebGpu", "--metadata_path", "meta.json"
    run("render", "--format", "onnxruntime-kernels", *flags, "--output_path", "Kernels.md")
    assert f"## Operators implemented by {WEBGPU}" in read("Kernels.md")
    metadata = json.loads(read("meta.json"))
    assert metadata["providers"] == {WEBGPU: {"operators": len(registered[1]), "registrations": registered[0]}}
    assert metadata["plugins"][0]["sha256"] == hashlib.sha256(Path(library).read_bytes()).hexdigest()
    assert metadata["document_sha256"] == hashlib.sha256(Path("Kernels.md").read_bytes()).hexdigest()
    assert f"holds {WEBGPU}, and not Acme" in refusal("render", "--plugin-ep", f"Acme:{library}")


@pytest.mark.usefixtures("registered")
def test_compat_takes_the_library(library):
    save_model("g (float[2] x) => (int64[1,N] z) { y = Relu(x) z = NonZero(y) }")
    said = run("compat", "m.onnx", "--source", library, "--provider", "WebGPU", "--against", "onnxruntime").stdout
    assert "1 node stays on WebGPU and 1 falls back" in said
    assert "as a session assigned them" in said
    assert ": loads in" in run("compat", "m.onnx", "--source", library).stdout


def test_no_device_is_not_no_kernels(library):
    for source in ("onnxruntime-ep-webgpu==0.4.0", library):
        assert "finds no device" in refusal("list", "--source", source, env={"VK_DRIVER_FILES": "none.json"})
