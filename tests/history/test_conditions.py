"""What the pages and `compat` say of types and values that load, and then do not run."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from opdocgen.model.variables import data_variables, exceptions
from opdocgen.sources.stand_ins import build_cuda_stand_ins
from opdocgen.sources.wheels import installed
from tests.helpers.support import github, is_in_history, on_x86, parsed, predicted, refusal, run, write
from tools.history.readers import npm_file

pytestmark = [on_x86, is_in_history]
RECURRENT = "g ({0}[1,1,1] x, {0}[1,{1},1] w) => (y) {{ y = {2}<hidden_size=1{3}>(x, w, w) }}"
SCATTER = 'g ({0}[2] x, int64[1,1] i, {0}[1] u) => (y) {{ y = ScatterND<reduction="add">(x, i, u) }}'
CUBIC = 'g ({0}[1,1,2,2] x) => (y) <float[4] s = {{1,1,2,2}}> {{ y = Resize<mode="cubic">(x, , s) }}'
UNFOLD = "g ({0}[4] x) => (y) {{ y = com.microsoft.UnfoldTensor<size=2>(x) }}"
ROTARY = """g (float[1,2,4] x, float[4,12] w, float[12] b) => (y) {{
    y = com.microsoft.Attention<num_heads=1{}>(x, w, b) }}"""
BNB = """g (float[1,{0}] a, uint8[{0}] b, float[2] s) => (y) {{
    y = com.microsoft.MatMulBnb4<K={0}, N=2, block_size={0}, quant_type=1>(a, b, s) }}"""
TRANSPOSED = "g (float[1,1,2,2] x) => (y) {{ y = ConvTranspose<{}>(x, x) }}"


def runs(model):
    """The model must load either way."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        shape = [each.dim_value for each in tensor.shape.dim]
        feeds[value.name] = np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    try:
        session.run(None, feeds)
    except Exception:
        return False
    return True


@pytest.mark.parametrize(
    ("running", "failing"),
    [
        (RECURRENT.format("float", 4, "LSTM", ""), RECURRENT.format("double", 4, "LSTM", "")),
        (RECURRENT.format("float", 3, "GRU", ""), RECURRENT.format("double", 3, "GRU", "")),
        (UNFOLD.format("float"), UNFOLD.format("uint8")),
        (SCATTER.format("float"), SCATTER.format("float16")),
        (CUBIC.format("float"), CUBIC.format("uint8")),
        (ROTARY.format(""), ROTARY.format(", do_rotary=1")),
        (BNB.format(256), BNB.format(512)),
        ("g { y = Mod<fmod=1>(x, x) }", "g { y = Mod(x, x) }"),
    ],
)
def test_compat_counts_a_node_that_fails_when_run(running, failing):
    assert [runs(parsed(each)) for each in (running, failing)] == [True, False]
    good, bad = (predicted(parsed(each)).releases[-1] for each in (running, failing))
    assert (good.loads, bad.loads) == (True, False)
    assert [each.kind for each in bad.problems] == ["fails-when-run"]


def test_a_session_that_loads_the_model_does_not_hide_it():
    write("m.onnx", parsed(RECURRENT.format("double", 4, "LSTM", "")).SerializeToString())
    printed = run("compat", "m.onnx", "--against", "onnxruntime", status=1).stdout
    assert "is predicted to fail when run in onnxruntime" in printed
    assert "Remedy: Cast the node's double inputs to float" in printed


ON_CUDA = [
    (TRANSPOSED.format("pads=[1,0,1,0]"), TRANSPOSED.format("pads=[1,0,0,0]")),
    (TRANSPOSED.format('auto_pad="VALID"'), TRANSPOSED.format('auto_pad="SAME_UPPER"')),
    (RECURRENT.format("float", 3, "GRU", ", linear_before_reset=1"), RECURRENT.format("float", 3, "GRU", "")),
    (RECURRENT.format("float", 4, "LSTM", ""), RECURRENT.format("float", 4, "LSTM", ", clip=1.0")),
    tuple(RECURRENT.format("float", 1, "RNN", f', activations=["{each}"]') for each in ("tanh", "Relu")),
    ("g (float[2] x) => (y) { y = ArgMax(x) }", "g (float[2] x) => (y) { y = ArgMax<select_last_index=1>(x) }"),
]
# Enough of a device for a session to place its nodes.
CUDA_DEVICE = """
#include <stdlib.h>
int cudaGetDeviceCount(int *count) { *count = 1; return 0; }
int cudaGetDevice(int *device) { *device = 0; return 0; }
int cudaMalloc(void **memory, size_t size) { *memory = malloc(size); return 0; }
int cudaMallocHost(void **memory, size_t size) { return cudaMalloc(memory, size); }
"""
ONLY_ON_CUDA = """
import sys, onnxruntime
options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
onnxruntime.InferenceSession(sys.argv[1], options, ["CUDAExecutionProvider"], enable_fallback=0)
"""


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.parametrize("version", ["1.23.2", "1.32.0"])
def test_the_real_provider_places_those_nodes_so(version, tmp_path):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "device.so", write("device.c", CUDA_DEVICE)], check=True)
    with installed("onnxruntime-gpu", version, Path(sys.executable)) as folder:
        assert build_cuda_stand_ins(folder / "onnxruntime", tmp_path)
        variables = {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": str(tmp_path), "LD_PRELOAD": "./device.so"}

        def falls_back(graph):
            command = [sys.executable, "-S", "-c", ONLY_ON_CUDA, write("m.onnx", parsed(graph).SerializeToString())]
            return (
                b"explicitly disabled"
                in subprocess.run(command, env=os.environ | variables, capture_output=True).stderr
            )

        assert [list(map(falls_back, pair)) for pair in ON_CUDA] == [[False, True]] * len(ON_CUDA)


@pytest.mark.parametrize(("staying", "leaving"), ON_CUDA)
def test_cuda_falls_back_as_its_source_says(staying, leaving):
    stays, leaves = (predicted(parsed(each), provider="CUDA").releases[-1] for each in (staying, leaving))
    assert (stays.falling_back, leaves.falling_back, leaves.loads) == (0, 1, True)
    assert "read in the source, not run" in leaves.fallbacks[0].message


def test_nodes_that_differ_only_in_a_list_are_told_apart():
    graph = """g (float[1,1,2,2] x) => (y, z) {
        y = ConvTranspose<pads=[1,0,1,0]>(x, x) [uneven] z = ConvTranspose<pads=[1,0,0,0]>(x, x) }"""
    [fallback] = predicted(parsed(graph), provider="CUDA").releases[-1].fallbacks
    assert fallback.nodes == ("uneven",)


def test_compat_names_the_option_with_which_a_node_stays():
    verdict = predicted(parsed("g (int64[2] x) => (y) { y = Add(x, x) }"), provider="WebGPU").releases[-1]
    assert "it stays with the provider option enableInt64" in verdict.fallbacks[0].message


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Where", ["X"]),
        ("If", ["outputs"]),
        ("Loop", ["v_initial"]),
        ("ConstantOfShape", ["output"]),
        ("OneHot", ["values"]),
        ("Gather", ["data"]),
        ("com.microsoft.QLinearWhere", ["X"]),
        ("com.microsoft.QLinearConcat", ["Y"]),
        ("com.microsoft.EmbedLayerNormalization", ["word_embedding"]),
        ("Cast", ["input", "output"]),
        ("QuantizeLinear", ["x", "y"]),
        ("DequantizeLinear", ["x", "y"]),
        ("com.microsoft.GatherBlockQuantized", ["data", "output"]),
    ],
)
def test_the_variables_that_carry_data(catalog, name, parameters):
    [schema] = [each.latest for each in catalog.operators if each.short_name == name]
    types = {each.name: each.type for each in schema.parameters}
    assert [each.name for each in data_variables(schema)] == [types[each] for each in parameters]


def test_each_exception_names_parameters_that_exist(catalog):
    operators = {each.key: each for each in catalog.operators}
    for key, names in exceptions().items():
        for schema in operators[key].versions:
            assert set(names) <= {each.name for each in schema.parameters}, key


def cell_and_remark(name, provider, type_):
    page = github(run("show", name).stdout.partition("## Support")[2])
    head, *rows = [[cell.get_text() for cell in row.select("th, td")] for row in page.table("tr")]
    [row] = [each for each in rows if type_ in each[0].split(", ")]
    cell = row[head.index(provider)]
    remarks = [each.get_text() for each in page("p") if cell.endswith(")") and each.get_text().startswith(cell[-3:])]
    return " ".join([cell, *remarks])


@pytest.mark.parametrize(
    ("name", "provider", "type_", "words"),
    [
        ("Where-16", "CPU", "int16", "✗"),
        ("Where-16", "CPU", "int8", "✓ 1.31"),
        ("LSTM-22", "CPU", "double", "✗"),
        ("Gelu-20", "CPU", "double", "✗"),
        ("Clip-13", "CPU", "int16", "✗"),
        ("ScatterND-16", "CPU", "float16", 'It fails when run with reduction = "add" or "mul".'),
        ("ScatterND-18", "CPU", "float16", 'It fails when run with reduction = "add"'),
        ("Resize-19", "CPU", "uint8", 'It fails when run with mode = "cubic".'),
        ("com.microsoft.Attention", "CPU", "float", "It fails when run with do_rotary = 1."),
        ("MatMulFpQ4", "CPU", "float", "on a processor without AVX-512"),
        ("Add-14", "WebGPU", "int64", "without the provider option enableInt64"),
        ("MaxPool-12", "WebGPU", "float", "It fails when run with Indices"),
        ("ConvTranspose-11", "WebGPU", "float", "It fails when run with X of rank 5."),
        ("BatchNormalization-15", "WebGPU", "float", "It fails when run with training_mode = 1."),
    ],
)
def test_a_cell_says_what_is_missing(name, provider, type_, words):
    said = cell_and_remark(name, provider, type_)
    assert words in said if words[0] not in "✓✗" else said == words


def test_a_list_says_what_is_missing():
    options = ["list", "--ops", "ai.onnx.Resize", "--provider", "CPU", "--type"]
    assert run(*options, "uint8").stdout.endswith('\tfails when run with mode = "cubic"\n')
    assert "CPUExecutionProvider" not in json.loads(run(*options, "float", "--format", "json").stdout)[0]["conditions"]


def test_a_value_that_runs_only_where_it_is_ignored():
    assert "takes `3`" in run("show", "GatherBlockQuantized").stdout
    graph = """g (float[1,4] x, float[1,2] r, float[2,4,4] w) => (y) {
        y = com.microsoft.MoE<swiglu_fusion=0>(x, r, w, , w) }"""
    assert runs(parsed(graph))
    verdict = predicted(parsed(graph)).releases[-1]
    assert (verdict.loads, verdict.unchecked) == (True, ())


@pytest.mark.parametrize("provider", ["JSEP", "WebNN", "CoreML", "NNAPI"])
def test_a_table_with_no_types_says_nothing_of_types(provider):
    page = github(run("show", "Softmax-13").stdout)
    assert provider not in page.table.get_text()
    listed = dict(
        zip(*([cell.get_text() for cell in row("th") or row("td")] for row in page("table")[1]("tr")), strict=True)
    )
    assert listed[provider][0] in "✓◐"
    assert "ai.onnx.Softmax\t" in run("list", "--provider", provider).stdout
    assert "states no types" in refusal("list", "--provider", provider, "--type", "string")


@pytest.mark.parametrize(("provider", "tables"), [("CoreML", "coreml*.md"), ("NNAPI", "nnapi*.md")])
def test_the_tables_of_the_installed_wheel(provider, tables):
    folder = Path(onnxruntime.__file__).parent / "tools" / "mobile_helpers"
    rows = [
        line.split("|")[1] for path in folder.glob(tables) for line in path.read_text().splitlines() if ":" in line[:16]
    ]
    listed = json.loads(run("list", "--provider", provider, "--format", "json").stdout)
    assert {f"{each['domain']}:{each['name']}".lower() for each in listed} == {each.lower() for each in rows}


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.parametrize(("version", "with_jsep"), [("1.22.0", "ort ort.all ort.webgpu"), ("1.23.0", "ort ort.all")])
def test_which_import_of_onnxruntime_web_has_jsep(version, with_jsep):
    for name in ("ort", "ort.all", "ort.webgpu"):
        script = npm_file("onnxruntime-web", version, f"dist/{name}.min.mjs")
        assert ("ort-wasm-simd-threaded.jsep" in script) == (name in with_jsep.split())
