"""The operators on quantized tensors, other than convolutions and matrix products."""

from itertools import product

import numpy as np
from onnx import TensorProto, helper

from tests.helpers.kernel_cases import Case, floats, integers

BYTES = (np.uint8, np.int8)
SAME = ("SAME_UPPER", "SAME_LOWER")


def without(inputs, *names):
    return {name: each for name, each in inputs.items() if name not in names}


def _every(dtype):
    return np.arange(256).astype(dtype)


def _unary(rng, X, x_scale, y_scale, names="xy"):
    inputs = {"X": X}
    for name, scale in zip(names, (x_scale, y_scale), strict=True):
        inputs |= {f"{name}_scale": np.float32(scale), f"{name}_zero_point": integers(rng, X.dtype.type)}
    return inputs


def _binary(rng, dtype, a_shape, b_shape, scales):
    inputs = {"A": integers(rng, dtype, *a_shape), "B": integers(rng, dtype, *b_shape)}
    for name, scale in zip("ABC", scales, strict=True):
        inputs |= {f"{name}_scale": np.float32(scale), f"{name}_zero_point": integers(rng, dtype)}
    return inputs


def QLinearAdd(rng):
    yield Case(_binary(rng, np.uint8, (2, 4), (4,), rng.uniform(0.01, 0.05, 3)), atol=1)
    for dtype in BYTES:
        # With these scales the arithmetic is exact, half of the sums are ties, and many saturate.
        for shapes in [((5, 37), (5, 37)), ((3, 1, 9), (4, 1)), ((), (50,))]:
            inputs = _binary(rng, dtype, *shapes, (0.25, 0.5, 0.5))
            yield Case(inputs)
        yield Case(without(inputs, "C_zero_point"))


def QLinearMul(rng):
    yield Case(_binary(rng, np.uint8, (2, 4), (4,), (0.021, 0.013, 0.047)), atol=1)
    for dtype in BYTES:
        for shapes in [((5, 37), (5, 37)), ((3, 1, 9), (4, 1)), ((), (50,)), ((50,), ())]:
            yield Case(_binary(rng, dtype, *shapes, rng.uniform(0.01, 0.05, 3)))
        # Every odd product is a tie, and the zero point is odd.
        inputs = _binary(rng, dtype, (), (), (0.5, 0.5, 0.5)) | {"A": _every(dtype), "B": dtype([[1], [3]])}
        inputs |= {"B_zero_point": dtype(0), "C_zero_point": dtype(7)}
        yield Case(inputs)
        yield Case(without(inputs, "C_zero_point"))


def QLinearConcat(rng):
    def joining(dtype, shapes, scales):
        groups = [
            [integers(rng, dtype, *shape), np.float32(scale), integers(rng, dtype)]
            for shape, scale in zip(shapes, scales, strict=True)
        ]
        return {"Y_scale": np.float32(0.5), "Y_zero_point": dtype(7), "inputs": [v for each in groups for v in each]}

    yield Case(joining(np.uint8, [(2, 4)], [0.3]), {"axis": 1})
    for dtype in BYTES:
        yield Case(joining(dtype, [(2, 30), (1, 30), (3, 30)], [0.25, 1, 0.37]), {"axis": 0})
        inputs = joining(dtype, [(2, 3, 4), (2, 0, 4), (2, 9, 4)], [0.5, 1, 0.25])
        inputs["inputs"][2] = inputs["Y_zero_point"]  # the first tensor is copied
        yield Case(inputs, {"axis": -2}, constants=("Y_scale", "Y_zero_point"))


def QLinearLeakyRelu(rng):
    yield Case(_unary(rng, integers(rng, np.uint8, 2, 4), 0.05, 0.03, "XY"))
    for dtype in BYTES:
        for alpha, scales in [(0.5, (0.25, 0.5)), (-2.0, (0.5, 0.5)), (0.1, rng.uniform(0.01, 0.05, 2))]:
            inputs = _unary(rng, _every(dtype), *scales, "XY") | {"Y_zero_point": dtype(71)}
            yield Case(inputs, {"alpha": alpha})
        yield Case(inputs, constants=tuple(without(inputs, "X")))
        yield Case(without(inputs, "X_zero_point"))


def QLinearSigmoid(rng):
    yield Case(_unary(rng, integers(rng, np.uint8, 2, 4), 0.05, 1 / 256, "XY") | {"Y_zero_point": np.uint8(0)})
    for dtype in BYTES:
        inputs = _unary(rng, _every(dtype).reshape(2, 8, 16), 0.05, 1 / 256, "XY")
        yield Case(inputs, atol=1)
        yield Case(inputs, constants=tuple(without(inputs, "X")), atol=1)
        # The sigmoid of 0 is a tie here, and the zero point is odd.
        tie = {"X": dtype([0, 100]), "Y_scale": np.float32(1), "Y_zero_point": dtype(1)}
        yield Case(without(inputs, "X_zero_point") | tie)


def QLinearSoftmax(rng):
    def of(X, y_scale=1 / 256, zero_point=None):
        zero_point = X.dtype.type(np.iinfo(X.dtype).min if zero_point is None else zero_point)
        inputs = {"X": X, "X_scale": np.float32(0.03), "x_zero_point": integers(rng, X.dtype.type)}
        return inputs | {"y_scale": np.float32(y_scale), "y_zero_point": zero_point}

    yield Case(of(integers(rng, np.uint8, 2, 4)), {"opset": 13}, atol=1, idle=("x_zero_point",))
    for dtype in BYTES:
        X = integers(rng, dtype, 3, 4, 5)
        for opset in (12, 13):
            yield Case(without(of(X), "x_zero_point"), {"opset": opset}, atol=1)
            for axis in (0, 1, -2):
                yield Case(of(X), {"opset": opset, "axis": axis}, constants=("X_scale",), atol=1)
        yield Case(of(X, 1 / 20.9, 3), {"opset": 13}, atol=1)
        yield Case(of(X, 1 / 1000, 3), {"opset": 13}, atol=1)
        yield Case(of(dtype([7]), 1 / 255), {"opset": 13})  # 254 levels
        yield Case(of(dtype([7, 7]), 1 / 5.5, 1), {"opset": 13})  # a tie


def QLinearWhere(rng):
    def choosing(dtype, condition, x_shape, y_shape, scales):
        inputs = {"condition": rng.random(condition) < 0.5}
        inputs |= {"X": integers(rng, dtype, *x_shape), "Y": integers(rng, dtype, *y_shape)}
        for name, scale in zip("xyz", scales, strict=True):
            inputs |= {f"{name}_scale": np.float32(scale), f"{name}_zero_point": integers(rng, dtype)}
        return inputs

    yield Case(choosing(np.uint8, (2, 4), (2, 4), (4,), rng.uniform(0.01, 0.05, 3)))
    for dtype in BYTES:
        for shapes in [((5, 37),) * 3, ((3, 1, 1), (4, 1), (9,)), ((), (50,), ()), ((50,), (), (2, 1))]:
            inputs = choosing(dtype, *shapes, (0.25, 1, 0.5)) | {"z_zero_point": dtype(7)}
            yield Case(inputs)
        inputs |= {"x_scale": inputs["z_scale"], "x_zero_point": inputs["z_zero_point"]}
        yield Case(inputs, constants=tuple(without(inputs, "condition", "X", "Y")))


def QLinearGlobalAveragePool(rng):
    yield Case(_unary(rng, integers(rng, np.uint8, 1, 3, 4, 4), 0.021, 0.037), atol=1)
    for dtype, channels_last in product(BYTES, (0, 1)):
        for shape in [(2, 2, 37), (2, 37, 2), (2, 9, 3, 5), (1, 2, 3, 2, 4)]:
            for scales in [(0.5, 0.5), (0.03, 0.03), rng.uniform(0.01, 0.05, 2)]:
                yield Case(_unary(rng, integers(rng, dtype, *shape), *scales), {"channels_last": channels_last})


WINDOWS = [
    ((9,), {"kernel_shape": [2]}),
    ((7, 6), {"kernel_shape": [3, 2], "pads": [1, 0, 2, 1], "strides": [2, 1], "auto_pad": ""}),
    ((4, 3, 4), {"kernel_shape": [2, 2, 3], "pads": [0, 1, 1, 1, 0, 0]}),
    ((6, 5), {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [0, 1, 0, 1], "ceil_mode": 1}),
    ((6, 5), {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "VALID", "ceil_mode": 1}),
    ((6, 5), {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "VALID"}),
    *(((6, 5), {"kernel_shape": [3, 4], "strides": [2, 1], "auto_pad": each}) for each in SAME),
    *(((12, 11), {"kernel_shape": [2, 2], "strides": [6, 6], "auto_pad": each}) for each in SAME),  # which crop
    ((2,), {"kernel_shape": [3], "strides": [2]}),  # larger than the image
    ((2, 2), {"kernel_shape": [2, 2]}),  # the whole image
]


def QLinearAveragePool(rng):
    attributes = {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield Case(_unary(rng, integers(rng, np.uint8, 1, 3, 4, 4), 0.021, 0.037), attributes, atol=1)
    for (sizes, attributes), channels_last, count_include_pad in product(WINDOWS, (0, 1), (0, 1)):
        dtype = BYTES[rng.integers(2)]
        X = integers(rng, dtype, *((2, *sizes, 5) if channels_last else (2, 5, *sizes)))
        # With equal scales many means are ties, which the order of the float operations decides.
        scales = [(0.5, 0.5), (0.03, 0.03), rng.uniform(0.01, 0.05, 2)][rng.integers(3)]
        inputs = _unary(rng, X, *scales) | {"y_zero_point": dtype(71)}
        yield Case(inputs, attributes | {"channels_last": channels_last, "count_include_pad": count_include_pad})
    yield Case(without(_unary(rng, integers(rng, np.int8, 1, 2, 9), 0.5, 0.5), "y_zero_point"), {"kernel_shape": [2]})


def NhwcMaxPool(rng):
    yield Case({"x": integers(rng, np.uint8, 1, 4, 4, 3)}, {"kernel_shape": [2, 2], "strides": [2, 2]})
    dilated = [
        ((8, 7), {"kernel_shape": [3, 2], "dilations": [2, 3], "pads": [1, 0, 2, 1], "strides": [1, 2]}),
        ((8, 7), {"kernel_shape": [3, 2], "dilations": [2, 3], "strides": [2, 2], "ceil_mode": 1}),
        *(((8, 7), {"kernel_shape": [3, 2], "dilations": [2, 3], "auto_pad": each}) for each in SAME),
        ((2,), {"kernel_shape": [2], "dilations": [3], "pads": [1, 1]}),  # nothing but padding
        ((2, 3, 2, 3), {"kernel_shape": [2, 2, 1, 2]}),
    ]
    for (sizes, attributes), dtype in product(WINDOWS + dilated, BYTES):
        yield Case({"x": integers(rng, dtype, 2, *sizes, 19)}, attributes)


# The shape of the scale, and the attributes, for an input of the shape (2, 3, 20).
AXES = [((), {}), ((1,), {"axis": 2}), ((3,), {}), ((2,), {"axis": 0}), ((20,), {"axis": -1})]


def QuantizeLinear(rng):
    yield Case({"x": floats(rng, 2, 4), "y_scale": np.float32(0.02), "y_zero_point": np.uint8(128)})
    for dtype, (shape, attributes) in product((*BYTES, np.uint16, np.int16), AXES):
        # Many values are ties, and many saturate.
        x = np.float32(rng.integers(-2, 3, (2, 3, 20)) * np.iinfo(dtype).max // 3 + rng.integers(0, 8, 20) / 4)
        inputs = {"x": x, "y_scale": np.float32(rng.choice([0.5, 1, 0.3], shape))}
        yield Case(inputs | {"y_zero_point": integers(rng, dtype, *shape)}, attributes)
    yield Case(inputs | {"x": floats(rng, 2, 3, 20) * 50}, attributes)
    yield Case({"x": np.float16(floats(rng, 99)), "y_scale": np.float16(0.001), "y_zero_point": np.int16(3)})


def DequantizeLinear(rng):
    yield Case({"x": integers(rng, np.uint8, 2, 4), "x_scale": np.float32(0.02), "x_zero_point": np.uint8(128)})
    nibbles = [helper.tensor_dtype_to_np_dtype(each) for each in (TensorProto.UINT4, TensorProto.INT4)]
    for dtype, (shape, attributes) in product((*BYTES, np.uint16, np.int16, np.int32, *nibbles), AXES):
        x, zero_point = (integers(rng, np.int32, *each).astype(dtype) for each in ((2, 3, 20), shape))
        inputs = {"x": x, "x_scale": np.float32(rng.uniform(0.01, 2, shape)), "x_zero_point": zero_point}
        yield Case(inputs, attributes, constants=("x", "x_zero_point"))  # 4-bit arrays cannot be fed
    yield Case({"x": integers(rng, np.int8, 2, 3), "x_scale": np.float16([0.1, 0.2, 3])})
