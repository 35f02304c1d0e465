import gc
import os
import shutil
import sys

import pytest
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
gc.set_threshold(200_000)  # as the command line does, which most tests call in this process

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["OPDOCGEN_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def catalog(_own_cache):
    import opdocgen

    return opdocgen.load()


@pytest.fixture(scope="session")
def live_onnx():
    import onnx

    return onnx.defs.get_all_schemas_with_history()


@pytest.fixture(scope="session")
def live_ort():
    from onnxruntime.capi import onnxruntime_pybind11_state as native

    return native.get_all_operator_schema()


@pytest.fixture(scope="session")
def minilm():
    from huggingface_hub import hf_hub_download

    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(autouse=True)
def _models_read_in_this_process(request, monkeypatch):
    """A child would import onnx anew for each of some hundred models. Only the process is spared, and not its job.

    The slow tests, and every command that gets a process of its own, still start the child.
    """
    from opdocgen.sources import child
    from opdocgen.walker.main import records_of

    in_a_child = child._run

    def run(command, environment, seconds):
        job = command[4:]
        if command[:2] != [sys.executable, "-c"] or job[0] not in ("model", "nodes", "moves", "optimized"):
            return in_a_child(command, environment, seconds)
        return 0, "".join(records_of(*job)).encode(), b""

    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(child, "_run", run)
