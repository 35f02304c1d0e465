"""Loads models in real sessions of whichever onnxruntime is on the path. It imports nothing of opdocgen or onnx.

It first prints its version. Then each line of standard input has 0 or 1, and a model in hexadecimal. Each answer is a
line of JSON with the error. With 1, a model that loads comes back as the runtime has rewritten it, which shows any
function body that it expanded and any casts that it put in.
"""

import json
import os
import sys
from pathlib import Path

import onnxruntime


def load(model: bytes, rewritten: Path | None) -> dict[str, str]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.optimized_model_filepath = str(rewritten or "")
    try:
        onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)
    except Exception as error:
        return {"error": str(error) or type(error).__name__}
    return {"graph": rewritten.read_bytes().hex() if rewritten else ""}


def main() -> None:
    onnxruntime.set_default_logger_severity(4)
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # so that nothing which the runtime prints is taken for an answer
        print(onnxruntime.__version__, file=answers, flush=True)
        for line in sys.stdin:
            wants_graph, model = line.split()
            answer = load(bytes.fromhex(model), Path(sys.argv[1]) if wants_graph == "1" else None)
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
