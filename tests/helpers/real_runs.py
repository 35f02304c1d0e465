"""Runs each model that arrives on standard input, and answers with its error. It needs only numpy and onnxruntime."""

import os
import pickle
import resource
import signal
import sys

import onnxruntime


def error_of(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
        # Only `run` takes sequences, and only the other gives outputs of the types that NumPy lacks.
        (session.run if feeds else session.run_with_ort_values)(None, feeds)
    except Exception as error:
        return " ".join(repr(error).split())
    return ""


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a kernel may print
    onnxruntime.set_default_logger_severity(4)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))  # a kernel may misread a size of an unexpected type
    answer = onnxruntime.__version__
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        job = pickle.load(sys.stdin.buffer)
        signal.alarm(20)
        answer = error_of(*job)
        signal.alarm(0)
