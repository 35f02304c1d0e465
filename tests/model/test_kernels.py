import itertools
import json
import platform
import random
from dataclasses import replace

import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

import opdocgen
from opdocgen import select
from opdocgen.model import kernels
from opdocgen.model.kernels import compact, kernel_sets, subtract
from tests.helpers.support import github, read, refusal, run, write

_ROWS = st.lists(st.fixed_dictionaries({key: st.sets(st.sampled_from("xyz"), min_size=1).map(tuple) for key in "AB"}))


def coverage(catalog, schema):
    return [found for each in kernel_sets(catalog.releases) for found in each.coverage(schema)]


def expanded(rows):
    return {combination for row in rows for combination in itertools.product(row["A"], row["B"])}


@given(_ROWS, _ROWS)
def test_compacting_and_subtracting_are_exact(rows, others):
    assert expanded(compact(rows)) == expanded(rows)
    assert expanded(subtract(rows, others).exact) == expanded(rows) - expanded(others)


@given(_ROWS, _ROWS)
def test_a_row_is_partly_left_exactly_if_a_mix_of_it_is(rows, others):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "_MOST_PIECES", -1)
        left = subtract(rows, others)
    assert expanded(left.exact + left.partly) == expanded(row for row in rows if expanded([row]) - expanded(others))


def test_many_overlapping_kernels_are_compared_at_once():
    types = [
        "float",
        "double",
        "float16",
        "bfloat16",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
    ]
    names, chance = [f"T{n}" for n in range(6)], random.Random(1)
    operator = {
        "name": "A",
        "inputs": [{"name": f"x{name}", "type": name} for name in names],
        "type_constraints": [{"name": name, "types": types} for name in names],
    }
    for file in ("old.json", "new.json"):
        mixes = [{name: chance.sample(types, 8) for name in names} for _ in range(20)]
        kernels = [{"operator": "A", "provider": "CPU", "types": mix} for mix in mixes]
        write(file, json.dumps({"operators": [operator], "kernels": kernels}))
    said = run("diff", "old.json", "new.json", timeout=120).stdout
    assert "loses a CPU kernel for some of" in said
    assert len(said) < 50_000


def test_combinations_are_not_merged(catalog):
    [operator] = select(catalog, ops="ai.onnx.QLinearMatMul", opset=10).operators
    [found] = coverage(catalog, operator.latest)
    pairs = {(a, b) for row in found.combinations for a in row["T1"] for b in row["T2"]}
    assert ("tensor(uint8)", "tensor(int8)") in pairs
    assert ("tensor(int8)", "tensor(uint8)") not in pairs


def test_kernels_without_constraints_count(catalog):
    [operator] = select(catalog, ops="NonMaxSuppression", opset=11).operators
    assert coverage(catalog, operator.latest)


def load_error(schema, types):
    """What onnxruntime says to a model of one node, or None if the node cannot be built."""
    inputs = schema.inputs[: max(schema.min_inputs, 1)]
    chosen = [types.get(p.type) or types.get(p.name) or "" for p in (*inputs, schema.outputs[0])]
    if any(a.required for a in schema.attributes) or not all(t.startswith("tensor(") for t in chosen):
        return None
    numbers = [getattr(onnx.TensorProto, type_[7:-1].upper(), None) for type_ in chosen]
    if None in numbers:
        return None
    *values, output = [helper.make_tensor_value_info(f"v{i}", n, None) for i, n in enumerate(numbers)]
    outputs = [output.name, *(f"o{i}" for i in range(1, schema.min_outputs))]
    domain = schema.domain.removeprefix("ai.onnx") and schema.domain
    node = helper.make_node(schema.name, [value.name for value in values], outputs, domain=domain)
    opsets = [helper.make_opsetid(*pair) for pair in {"": 17, domain: schema.version}.items()]
    model = helper.make_model(helper.make_graph([node], "g", values, [output]), opset_imports=opsets, ir_version=9)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    except Exception as error:
        return str(error)
    return ""


def test_no_claimed_kernel_is_reported_as_not_implemented(catalog):
    loaded = 0
    # Some contrib operators read the shapes of their inputs unchecked, and crash on a model that has none.
    for operator in select(catalog, domains=["ai.onnx", "ai.onnx.ml"]).operators:
        for schema in operator.versions:
            for found in coverage(catalog, schema):
                for row, end in itertools.product(found.combinations, (0, -1)):
                    error = load_error(schema, {key: types[end] for key, types in row.items() if types})
                    assert "Could not find an implementation" not in (error or ""), (schema.name, schema.version, row)
                    loaded += error == ""
    assert loaded > 400


def test_an_open_range_ends_at_the_next_version(catalog):
    [operator] = select(catalog, ops="RandomNormalLike").operators
    errors = [load_error(schema, {"T1": "tensor(float)", "T2": "tensor(float)"}) for schema in operator.versions]
    assert errors[0] == ""
    assert all(error == "" or "Could not find an implementation" in error for error in errors)
    assert [bool(coverage(catalog, schema)) for schema in operator.versions] == [error == "" for error in errors]


def loads(ir_version, opset):
    model = onnx.parser.parse_model(
        f'<ir_version: {ir_version}, opset_import: ["": {opset}]> g (float[2] x) => (float[2] y) {{ y = Abs(x) }}'
    )
    try:
        onnxruntime.InferenceSession(model.SerializeToString())
    except Exception:
        return False
    return True


@pytest.fixture(scope="module")
def newest_opset():
    return next(opset for opset in itertools.count(13) if not loads(8, opset + 1))


def test_a_reading_records_what_the_runtime_really_loads(newest_opset):
    saved = run("render", "--source", "onnxruntime", "--ops", "Abs", "--format", "json").stdout
    [package] = json.loads(saved)["packages"]
    assert package["limits"]["opsets"]["ai.onnx"] == newest_opset
    assert loads(package["limits"]["ir_version"], 13)
    assert not loads(package["limits"]["ir_version"] + 1, 13)
    assert platform.machine().lower() in package["builds"][0]["platform"]


@pytest.mark.network
def test_a_schema_beyond_the_newest_loadable_opset_has_no_kernel():
    catalog = opdocgen.load("onnxruntime==1.28.0")
    newest = [schema for schema in catalog.schemas if (schema.domain, schema.version) == ("ai.onnx", 27)]
    assert newest
    assert not [found for schema in newest for found in coverage(catalog, schema)]
    assert "1.28.0 loads opset 26 of ai.onnx at most" in refusal(
        "list", "--source", "onnxruntime==1.28.0", "--opset", 27, "--provider", "CPU"
    )


def test_a_version_that_the_runtime_cannot_load_says_up_to_which_opset(newest_opset):
    write("next.yaml", f"- {{name: Abs, version: {newest_opset + 1}, inputs: [X], outputs: [Y]}}")
    sources = ["--source", "next.yaml", "--source", "onnxruntime", "--ops", "Abs", "--no-history"]
    reach = f"up to opset {newest_opset}"
    assert run("list", *sources, "--provider", "CPU").stdout.split("\t")[2] == f"CPU {reach}"
    [record] = json.loads(run("list", *sources, "--format", "json").stdout)
    assert [(each["version"], each["last_opset"]) for each in record["builds"]] == [(13, newest_opset)]
    run("render", *sources, "-o", "out")
    page = github(read("out/ai.onnx/Abs.md")).get_text()
    assert f"No provider runs this version. Version 13 ({reach}) runs on CPU." in page
    assert f"Abs ({reach})" in github(read("out/ai.onnx/README.md")).get_text()
    assert f"loads opset {newest_opset} of ai.onnx at most" in refusal(
        "list", *sources, "--opset", newest_opset + 1, "--provider", "CPU"
    )


def test_the_last_opset_with_a_kernel_is_the_last_that_loads(catalog, newest_opset):
    [operator] = select(catalog, ops="RandomNormalLike", provider="CPU").operators
    types = {"T1": "tensor(float)", "T2": "tensor(float)"}
    last = max(n for n in range(7, newest_opset + 1) if load_error(replace(operator.latest, version=n), types) == "")
    column = run("list", "--ops", "RandomNormalLike", "--no-history").stdout.split("\t")[2]
    assert column == ("CPU" if last == newest_opset else f"CPU up to opset {last}")


OLD = """\
packages: [{name: rt, version: "1"}]
operators: [{name: A, inputs: [{name: X, type: T}], type_constraints: [{name: T, types: [float]}]}]
kernels: [{operator: A, provider: CPU, types: {T: [float]}}]
"""
NEW = """\
packages: [{name: rt, version: "2"}]
operators:
  - name: A
    inputs: [{name: X, type: T}, {name: cache, type: U}]
    type_constraints: [{name: T, types: [float]}, {name: U, types: [float, bfloat16]}]
kernels: [{operator: A, provider: CPU, types: {T: [float], U: [float]}}]
"""


def test_a_kernel_belongs_to_its_release():
    sources = ["--source", write("new.yaml", NEW), "--source", write("old.yaml", OLD)]
    run("render", *sources, "--format", "json", "-o", "both.json")
    for each in (sources, ["--source", "both.json"]):
        assert "no operator matches" in refusal("list", *each, "--provider", "CPU", "--type", "bfloat16")
        page = run("show", "A", *each).stdout
        assert "| Type | CPU in rt 2 | CPU in rt 1 |" in page
        assert "| `T`: float | ✓ | ✓ |\n| `U`: float | ✓ | ✗ |\n| `U`: bfloat16 | ✗ | ✗ |" in page


def test_a_filtered_snapshot_denies_no_kernel_that_it_did_not_save():
    write("gpu.yaml", "{operators: [A, B], kernels: [{operator: A, provider: GPU}, {operator: B, provider: GPU}]}")
    run("render", "--source", "gpu.yaml", "--ops", "A", "--format", "json", "-o", "gpu.json")
    write("cpu.yaml", "{operators: [A, B], kernels: [{operator: B, provider: CPU}]}")
    assert "GPU" not in run("show", "B", "--source", "cpu.yaml", "--source", "gpu.json").stdout
    assert (
        "| Type | CPU | GPU |\n| --- | --- | --- |\n| Any type | ✗ | ✓ |"
        in run("show", "A", "--source", "cpu.yaml", "--source", "gpu.json").stdout
    )


def typed_kernel(fields):
    return ["--source", "onnx", "--source", write("npu.yaml", f"kernels: [{{provider: NPU, {fields}}}]")]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("operator: Comv, first: 11", "`$.kernels[0]`: unknown operator 'Comv'; did you mean 'Conv'?"),
        ("operator: Conv, first: 11, types: {T1: float}", "unknown type constraint 'T1'; did you mean"),
        ("operator: Conv, first: 11, types: {T: flaot}", "did you mean 'float'?"),
        ("operator: Conv, first: 11, last: 1", "comes before `first`"),
    ],
)
def test_a_slip_in_a_typed_kernel_of_another_sources_operator(fields, said):
    assert said in refusal("list", *typed_kernel(fields))


def test_a_typed_kernel_names_the_versions_that_it_leaves_out():
    assert "serves none of the versions 1, 11, 22" in run("list", *typed_kernel("operator: Conv, first: 12")).stderr
    assert run("list", *typed_kernel("operator: Conv, first: 1")).stderr == ""


def test_first_and_last_are_versions_and_no_opsets():
    sources = typed_kernel("operator: Conv, first: 1, last: 22, types: {T: 'float, double'}")
    [record] = json.loads(run("list", "--ops", "Conv", *sources, "--opset", "23", "--format", "json").stdout)
    assert [each["last_opset"] for each in record["builds"]] == [None]
    assert "up to opset 22" not in run("show", "Conv", *sources).stdout
