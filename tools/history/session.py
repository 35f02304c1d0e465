"""Loads models in real sessions of whichever onnxruntime is on the path. It imports nothing of opdocgen or onnx.

Its arguments are a scratch file, a provider, and for a plugin its module. It first prints "ready". Then each line of
standard input has 0 or 1, and a model in hexadecimal. Each answer is a line of JSON with the error. With 1, a model
that loads comes back as the runtime has rewritten it, which shows any function body that it expanded and any casts
that it put in. On any provider but the CPU, a model loads only if all of it stays there.
"""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

import onnxruntime

CPU = "CPUExecutionProvider"
# The least that a provider needs in order to start.
PROVIDER_OPTIONS = {"DmlExecutionProvider": {"device_id": 0}}
# y = Relu(x) on float, which every provider runs.
FIRST_MODEL = bytes.fromhex("08083a210a0c0a0178120179220452656c751201675a090a017812040a02080162030a017942040a001011")


def start(model: bytes, provider: str, is_plugin: bool, rewritten: Path | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.optimized_model_filepath = str(rewritten or "")
    if provider != CPU:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        options.enable_mem_pattern = False
    if is_plugin:
        devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == provider]
        options.add_provider_for_devices(devices[:1], {})
    providers = None if is_plugin else [(provider, PROVIDER_OPTIONS.get(provider, {}))]
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)


def main(scratch: str, provider: str, plugin: str = "") -> None:
    onnxruntime.set_default_logger_severity(4)
    if plugin:
        onnxruntime.register_execution_provider_library(plugin, import_module(plugin).get_library_path())
    # This shows that the provider works at all. While it lives, later sessions find the device set up.
    first = start(FIRST_MODEL, provider, bool(plugin), None)
    assert provider in first.get_providers()
    with os.fdopen(os.dup(1), "w") as answers, open(os.devnull, "w") as nowhere:  # noqa: PTH123
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)  # so that nothing which the runtime prints is taken for an answer
        print("ready", file=answers, flush=True)
        for line in sys.stdin:
            request, digits = line.split()
            content, rewritten = bytes.fromhex(digits), Path(scratch) if request == "1" else None
            try:
                start(content, provider, bool(plugin), rewritten)
                answer = {"graph": rewritten.read_bytes().hex() if rewritten else ""}
            except Exception as error:
                answer = {"error": str(error) or type(error).__name__}
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
