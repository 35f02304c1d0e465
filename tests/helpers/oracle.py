"""Loads each model of a folder in a real session, and saves the errors as JSON. It runs under any onnxruntime."""

import json
import sys
from pathlib import Path

import onnxruntime


def error_of(path, optimized=False):
    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"], enable_fallback=0)
    except Exception as error:
        return str(error)
    return ""


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(4)
    errors = {str(path): error_of(path) for path in sorted(Path(sys.argv[1]).glob("*.onnx"))}
    Path(sys.argv[2]).write_text(json.dumps(errors))
