"""What the note on SparseToDenseMatMul says, held to the kernel. The shared cases cannot feed a sparse tensor."""

from itertools import product

import numpy as np
import pytest
from onnx import helper
from onnxruntime import OrtDevice, OrtValue, SparseTensor

from opdocgen.pages.phrases import node_call
from tests.helpers.kernel_cases import session_of
from tests.notes import test_explanations

pytestmark = test_explanations.pytestmark
KEY = ("com.microsoft", "SparseToDenseMatMul")
A = np.array([[0, 2, 0], [3, 0, 4]])
B = np.arange(12).reshape(3, 4)


def multiply(a, b, layout, **attributes):
    """Runs the node under "Make a Node", with further attributes, on `a` as a sparse tensor."""
    call = node_call(test_explanations.schema_of(KEY), lambda _: (), test_explanations.note_of(KEY).facts.node, ())
    exec(call, names := {})
    node = names["node"]
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    element = helper.np_dtype_to_tensor_dtype(a.dtype)
    inputs = [
        helper.make_sparse_tensor_value_info("A", element, None),
        helper.make_tensor_value_info("B", element, None),
    ]
    graph = helper.make_graph([node], "case", inputs, [helper.make_tensor_value_info("Y", element, None)])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    session = session_of(helper.make_model(graph, ir_version=8, opset_imports=opsets))

    # The tensors borrow these arrays, which must outlive the run.
    values, b = a[a != 0], np.ascontiguousarray(b)
    indices = {
        "coo": [np.argwhere(a).copy()],
        "flat": [np.flatnonzero(a)],
        "csr": [a.nonzero()[1].copy(), np.append(0, np.count_nonzero(a, axis=1).cumsum())],
    }[layout]
    make = SparseTensor.sparse_csr_from_numpy if layout == "csr" else SparseTensor.sparse_coo_from_numpy
    sparse = make(np.int64(a.shape), values, *indices, OrtDevice.make("cpu", 0))
    fed = {"A": OrtValue.ort_value_from_sparse_tensor(sparse), "B": OrtValue.ortvalue_from_numpy(b)}
    [result] = session.run_with_ort_values(["Y"], fed)
    return result.numpy().copy()


@pytest.mark.parametrize("layout", ["coo", "csr"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64, np.uint32, np.uint64])
def test_the_product_follows_the_formula(layout, dtype):
    a, b = A.astype(dtype), B.astype(dtype)
    np.testing.assert_array_equal(multiply(a, b, layout), a @ b, strict=True)
    for trans_a, trans_b in product((0, 1), repeat=2):
        y = multiply(a.T if trans_a else a, b.T if trans_b else b, layout, transA=trans_a, transB=trans_b, alpha=2.0)
        np.testing.assert_array_equal(y, (2 if dtype is np.float32 else 1) * (a @ b), strict=True)


@pytest.mark.parametrize(("layout", "b", "message"), [("flat", B, "COO 2-D indices"), ("coo", B[None], "only 2-D")])
def test_flat_indices_and_batches_are_refused(layout, b, message):
    with pytest.raises(Exception, match=message):
        multiply(np.float32(A), np.float32(b), layout)
