"""The layouts that the notes of com.microsoft.nchwc state, held to the kernels with this processor's block size."""

from functools import cache
from itertools import product

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnxruntime.capi import _pybind_state
from packaging.version import Version

from tests.helpers.kernel_cases import floats, session_of

DOMAIN = "com.microsoft.nchwc"
pytestmark = pytest.mark.skipif(
    all(each.domain != DOMAIN for each in _pybind_state.get_all_operator_schema()),
    reason="this build or processor has no blocked layout",
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def run(name, *arrays, domain=DOMAIN, **attributes):
    inputs = {f"in{position}": np.ascontiguousarray(each) for position, each in enumerate(arrays)}
    graph = helper.make_graph(
        [helper.make_node(name, inputs, ["out"], domain=domain, **attributes)],
        "case",
        [helper.make_tensor_value_info(each, TensorProto.FLOAT, value.shape) for each, value in inputs.items()],
        [helper.make_empty_tensor_value_info("out")],
    )
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid(DOMAIN, 1)]
    return session_of(helper.make_model(graph, ir_version=9, opset_imports=opsets)).run(None, inputs)[0]


@cache
def block_size():
    return run("ReorderInput", np.zeros((1, 4, 1, 1), np.float32)).shape[1]


def to_blocked(X):
    b, (N, C, H, W) = block_size(), X.shape
    P = -(-C // b) * b
    padded = np.pad(X, [(0, 0), (0, P - C), (0, 0), (0, 0)])
    return padded.reshape(N, P // b, b, H, W).transpose(0, 1, 3, 4, 2).reshape(N, P, H, W)


def to_plain(X):
    b, (N, P, H, W) = block_size(), X.shape
    return X.reshape(N, P // b, H, W, b).transpose(0, 1, 4, 2, 3).reshape(N, P, H, W)


def blocked_weights(w):
    b, (M, K, kH, kW) = block_size(), w.shape
    if b <= K:
        return w.reshape(M // b, b, K // b, b, kH, kW).transpose(0, 2, 4, 5, 3, 1).reshape(w.shape)
    return w.reshape(M // b, b, K, kH, kW).transpose(0, 2, 3, 4, 1).reshape(w.shape)


def assert_close(blocked, plain):
    assert blocked.shape == plain.shape
    np.testing.assert_allclose(to_plain(blocked), plain, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("channels", [4, 16, 20, 44])
def test_reorder_input_pads_and_blocks_the_channels(rng, channels):
    X = floats(rng, 2, channels, 3, 5)
    np.testing.assert_array_equal(run("ReorderInput", X), to_blocked(X))
    np.testing.assert_array_equal(run("ReorderInput", X.transpose(0, 2, 3, 1), channels_last=1), to_blocked(X))


def test_reorder_input_needs_a_multiple_of_four_channels(rng):
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run("ReorderInput", floats(rng, 1, 6, 2, 2))


@pytest.mark.parametrize("channels", [1, 16, 19, 32])
def test_reorder_output_undoes_it(rng, channels):
    X = floats(rng, 2, channels, 3, 5)
    blocked = to_blocked(X)
    np.testing.assert_array_equal(run("ReorderOutput", blocked, channels=channels), X)
    last = run("ReorderOutput", blocked, channels=channels, channels_last=1)
    np.testing.assert_array_equal(last, X.transpose(0, 2, 3, 1))


WINDOWS = [
    {"kernel_shape": [1, 1]},
    {"kernel_shape": [3, 2], "pads": [1, 0, 2, 1], "strides": [2, 1]},
    {"kernel_shape": [2, 3], "dilations": [2, 2], "pads": [1, 1, 0, 2]},
    {"kernel_shape": [2, 3], "auto_pad": "SAME_LOWER", "strides": [1, 2]},
    {"kernel_shape": [2, 3], "auto_pad": "SAME_UPPER"},
]


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize(
    ("C", "M", "group"),
    [(32, 48, 1), (64, 32, 2), (32, 32, 32), (3, 32, 1)],
    ids=["dense", "grouped", "depthwise", "few channels"],
)
def test_conv_takes_blocked_weights(rng, C, M, group, window):
    X, w, B = floats(rng, 2, C, 6, 7), floats(rng, M, C // group, *window["kernel_shape"]), floats(rng, M)
    plain = run("Conv", X, w, B, domain="", group=group, **window)
    inputs = [X if block_size() > C else to_blocked(X), blocked_weights(w), B]
    assert_close(run("Conv", *inputs, group=group, **window), plain)
    Sum = floats(rng, *plain.shape)
    fused = run("Conv", *inputs, to_blocked(Sum), group=group, activation="Relu", **window)
    assert_close(fused, np.maximum(plain + Sum, 0))


@pytest.mark.parametrize(
    ("attributes", "formula"),
    [
        ({"activation": "Tanh"}, np.tanh),
        ({"activation": "Sigmoid"}, lambda x: 1 / (1 + np.exp(-x))),
        ({"activation": "LeakyRelu", "activation_params": [0.25]}, lambda x: np.where(x < 0, 0.25 * x, x)),
        ({"activation": "Clip", "activation_params": [-1.0, 2.0]}, lambda x: np.clip(x, -1, 2)),
        ({"activation": "HardSigmoid", "activation_params": [0.2, 0.4]}, lambda x: np.clip(0.2 * x + 0.4, 0, 1)),
        pytest.param(
            {"activation": "HardSwish"},
            lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
            marks=pytest.mark.skipif(Version(onnxruntime.__version__) < Version("1.32"), reason="added later"),
        ),
    ],
)
def test_the_activations_of_conv(rng, attributes, formula):
    X, w = floats(rng, 1, 16, 3, 3), floats(rng, 16, 16, 1, 1)
    assert_close(run("Conv", to_blocked(X), blocked_weights(w), **attributes), formula(run("Conv", X, w, domain="")))


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("MaxPool", {}),
        ("MaxPool", {"storage_order": 1}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
    ],
)
def test_pools_keep_the_layout(rng, name, attributes, window):
    X = floats(rng, 2, 32, 6, 7)
    assert_close(run(name, to_blocked(X), **attributes, **window), run(name, X, domain="", **attributes, **window))


@pytest.mark.parametrize("name", ["MaxPool", "AveragePool"])
def test_pools_round_the_size_up(rng, name):
    X, window = floats(rng, 1, 16, 6, 7), {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}
    assert_close(run(name, to_blocked(X), **window), run(name, X, domain="", **window))


def test_an_average_that_counts_the_padding_counts_the_overhang_too():
    X = np.ones((1, 16, 3, 3), np.float32)
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1, "count_include_pad": 1}
    np.testing.assert_array_equal(to_plain(run("AveragePool", X, **window))[0, 0], [[1, 0.5], [0.5, 0.25]])


@pytest.mark.parametrize(("name", "reduce"), [("GlobalMaxPool", np.max), ("GlobalAveragePool", np.mean)])
def test_global_pools_give_the_plain_layout(rng, name, reduce):
    X = floats(rng, 2, 32, 3, 5)
    np.testing.assert_allclose(run(name, to_blocked(X)), reduce(X, axis=(2, 3), keepdims=True), atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "transformation"),
    [("nearest", "asymmetric"), *product(["linear"], ["asymmetric", "align_corners", "half_pixel"])],
)
@pytest.mark.parametrize("scales", [[1, 1, 2, 3], [1, 1, 1, 4]], ids=str)
def test_upsample_is_resize(rng, mode, transformation, scales):
    X, modes = floats(rng, 2, 32, 3, 4), {"mode": mode, "coordinate_transformation_mode": transformation}
    plain = run("Resize", X, np.float32([]), np.float32(scales), domain="", nearest_mode="floor", **modes)
    assert_close(run("Upsample", to_blocked(X), scales=scales, **modes), plain)
