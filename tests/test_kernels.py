import itertools

import onnx
import onnxruntime
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

from opdocgen import select
from opdocgen.catalog import coverage as kernels

_ROWS = st.lists(st.fixed_dictionaries({key: st.sets(st.sampled_from("xyz"), min_size=1).map(tuple) for key in "AB"}))


def expanded(rows):
    return {combination for row in rows for combination in itertools.product(row["A"], row["B"])}


@given(_ROWS, _ROWS)
def test_compacting_and_subtracting_are_exact(rows, others):
    assert expanded(kernels.compact(rows)) == expanded(rows)
    assert expanded(kernels.subtract(rows, others)) == expanded(rows) - expanded(others)


def test_combinations_are_not_merged(catalog):
    [operator] = select(catalog, ops="ai.onnx.QLinearMatMul", opset=10).operators
    [found] = kernels.coverage(operator, operator.latest)
    pairs = {(a, b) for row in found.combinations for a in row["T1"] for b in row["T2"]}
    assert ("tensor(uint8)", "tensor(int8)") in pairs
    assert ("tensor(int8)", "tensor(uint8)") not in pairs


def test_kernels_without_constraints_count(catalog):
    [operator] = select(catalog, ops="NonMaxSuppression", opset=11).operators
    assert kernels.coverage(operator, operator.latest)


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
            for found in kernels.coverage(operator, schema):
                for row, end in itertools.product(found.combinations, (0, -1)):
                    error = load_error(schema, {key: types[end] for key, types in row.items() if types})
                    assert "Could not find an implementation" not in (error or ""), (schema.name, schema.version, row)
                    loaded += error == ""
    assert loaded > 400


def test_an_open_range_ends_at_the_next_version(catalog):
    [operator] = select(catalog, ops="RandomNormalLike").operators
    for schema in operator.versions:
        error = load_error(schema, {"T1": "tensor(float)", "T2": "tensor(float)"})
        if error == "" or "Could not find an implementation" in error:
            assert bool(kernels.coverage(operator, schema)) == (error == "")
    assert kernels.coverage(operator, operator.versions[0])
