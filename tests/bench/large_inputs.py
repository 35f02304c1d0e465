"""Inputs at and past their limits, each run under a cap on memory and time."""

import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import onnx
from onnx import TensorProto, helper

from opdocgen.base import limits
from tests.bench.measuring import header, warm, watch_memory

CAPS = ["timeout", "90", "prlimit", f"--data={1024 * limits.MEBIBYTE}"]
OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]


def _write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def _zeros(name, size):
    os.truncate(_write(name, ""), size)
    return name


def _graph(nodes, inputs=("v0",), output="y"):
    values = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in (*inputs, output)]
    return helper.make_graph(nodes, "graph", values[:-1], values[-1:])


def _save(name, graph, functions=()):
    onnx.save(helper.make_model(graph, opset_imports=OPSETS, functions=functions, ir_version=8), name)
    return name


def chain_model(count):
    nodes = [helper.make_node("Relu", [f"v{number}"], [f"v{number + 1}"]) for number in range(count)]
    return _save(f"chain-{count}.onnx", _graph(nodes, output=f"v{count}"))


def _doubling_model(depth):
    """Each function calls the one before it twice, so that the model expands to two to the power of `depth` nodes."""
    functions, domain, name = [], "", "Relu"
    for level in range(depth):
        calls = [helper.make_node(name, [given], [made], domain=domain) for given, made in ("xt", "ty")]
        domain, name = "local", f"F{level}"
        functions.append(helper.make_function(domain, name, ["x"], ["y"], calls, OPSETS))
    return _save(f"doubling-{depth}.onnx", _graph([helper.make_node(name, ["v0"], ["y"], domain=domain)]), functions)


def _with_note(folder, text):
    _write(f"{folder}/ai.onnx/Relu.md", text)
    return ["render", "--ops", "Relu", "--notes", folder, "--format", "html", "-o", f"{folder}-out"]


def _alias_bomb():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x, x]"]
    for level in range(1, 12):
        lines.append(f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]")
    return "\n".join(["---", *lines, "---", ""])


def _typed_folder(count):
    for number in range(count):
        _write(f"typed-{count}/{number}.yaml", f"{{name: Op{number}, domain: com.example, inputs: [X], outputs: [Y]}}")
    return ["list", "--source", f"typed-{count}"]


def _committed_file(size):
    _zeros("large.json", size)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    for arguments in (["init", "--quiet"], ["add", "large.json"], ["commit", "--quiet", "-m", "Add a large file"]):
        subprocess.run([*git, *arguments], check=True)
    return ["list", "--source", "git:HEAD:large.json"]


def _endless_library():
    source = _write("endless.c", "void *RegisterCustomOps(void *options, void *api) { for (;;); }")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", "libendless.so"], check=True)
    return ["list", "--source", "libendless.so"]


def _wide_kernel():
    typed = _write("wide.yaml", "kernels: [{operator: Relu, provider: Acme, opsets: 6-900000000}]")
    return ["render", "--source", "onnx", "--source", typed, "--format", "support"]


def _cases():
    yield "A note of 99,000 characters of marks that never close", _with_note("hard", "*a [b `c " * 11_000)
    yield "A note of 100 MB", _with_note("long", "word " * 20_000_000)
    yield "A note whose aliases expand to 10^12 values", _with_note("aliases", _alias_bomb())
    _zeros("image/ai.onnx/large.png", 4096 * limits.MEBIBYTE)
    yield "An image of 4 GiB", _with_note("image", "![large](large.png)")
    yield "A folder of 20,000 typed files", _typed_folder(limits.FOLDER_FILES)
    yield "A folder of 20,001 typed files", _typed_folder(limits.FOLDER_FILES + 1)
    yield "A committed file of 256 MiB", _committed_file(256 * limits.MEBIBYTE)
    yield "A kernel for 900 million opsets", _wide_kernel()
    yield "A model of 100,000 nodes", ["compat", chain_model(100_000), "--no-confirm"]
    yield "A model whose functions expand to a million nodes", ["compat", _doubling_model(20), "--no-confirm"]
    yield "A model with functions 40 levels deep", ["compat", _doubling_model(40)]
    yield "A model file of 3 GiB", ["compat", _zeros("large.onnx", 3072 * limits.MEBIBYTE)]
    yield "A custom-op library that never returns", _endless_library()


def measure():
    warm("list").seconds()
    header("Input", "Exit status", "Time", "Peak", "Message")
    for name, arguments in _cases():
        job = warm(*arguments)
        with Path("errors").open("w") as errors:
            started, process = replace(job, command=[*CAPS, *job.command]).start(stderr=errors)
            peak = watch_memory(process)
        seconds, message = time.perf_counter() - started, Path("errors").read_text().strip()
        print(f"| {name} | {process.returncode} | {seconds:.1f} s | {peak:.0f} MB | {message} |", flush=True)
