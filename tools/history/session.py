"""Runs models in real sessions of whichever onnxruntime is on the path. It imports nothing of opdocgen or onnx.

Its arguments are a scratch file, a provider, and for a plugin its module. It first prints "ready". Then each line of
standard input is a request in JSON, as `Sessions.run` writes it. It prints "loaded" once a session has started, and
then answers in JSON. On any provider but the CPU, a model loads only if all of it stays there.
"""

import json
import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

import onnxruntime

CPU = "CPUExecutionProvider"
# The least that a provider needs in order to start.
PROVIDER_OPTIONS = {"DmlExecutionProvider": {"device_id": 0}}
# y = Relu(x) on float, which every provider runs.
FIRST_MODEL = bytes.fromhex("08083a210a0c0a0178120179220452656c751201675a090a017812040a02080162030a017942040a001011")


def start(
    model: bytes, provider: str = CPU, is_plugin: bool = False, rewritten: str = "", option: str = ""
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.optimized_model_filepath = rewritten
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    if provider != CPU:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    if is_plugin:
        devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == provider]
        options.add_provider_for_devices(devices[:1], {option: "1"} if option else {})
    providers = None if is_plugin else [(provider, PROVIDER_OPTIONS.get(provider, {}))]
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)


@cache
def value_of(source: str) -> tuple[onnxruntime.OrtValue, onnxruntime.InferenceSession]:
    """Runs a model with no inputs, which unlike NumPy can make a value of any type. The value needs its session."""
    session = start(bytes.fromhex(source))
    return session.run_with_ort_values(None, {})[0], session


def answer(request: dict[str, Any], scratch: str, provider: str, is_plugin: bool, said: TextIO) -> dict[str, Any]:
    rewritten = scratch if request["wants_graph"] else ""
    session = start(bytes.fromhex(request["model"]), provider, is_plugin, rewritten, request["option"])
    print("loaded", file=said, flush=True)
    found = {"graph": Path(rewritten).read_bytes().hex() if rewritten else ""}
    feeds = request["feeds"]
    if any(isinstance(each, list) for each in feeds.values()):  # the items of a map
        session.run(None, {name: dict(items) for name, items in feeds.items()})
        return found
    try:
        values = {name: value_of(source)[0] for name, source in feeds.items()}
    except Exception:
        return found  # no value of an input's type can be made, so loading has to do
    session.run_with_ort_values(None, values)
    return found


def main(scratch: str, provider: str, plugin: str = "") -> None:
    onnxruntime.set_default_logger_severity(4)
    if plugin:
        onnxruntime.register_execution_provider_library(plugin, import_module(plugin).get_library_path())
    # This shows that the provider works at all. While it lives, later sessions find the device set up.
    first = start(FIRST_MODEL, provider, bool(plugin))
    assert provider in first.get_providers()
    with os.fdopen(os.dup(1), "w") as said, open(os.devnull, "w") as nowhere:  # noqa: PTH123
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)  # so that nothing which the runtime prints is taken for an answer
        print("ready", file=said, flush=True)
        for line in sys.stdin:
            try:
                found = answer(json.loads(line), scratch, provider, bool(plugin), said)
            except Exception as error:
                found = {"error": str(error) or type(error).__name__}
            print(json.dumps(found), file=said, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
