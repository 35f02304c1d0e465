"""The quantized convolution, matrix products, embedding and LSTM."""

from itertools import product

import numpy as np

from tests.helpers.kernel_cases import Case, floats, integers
from tests.notes.cases.quantized_elementwise import BYTES, SAME, without

PAIRS = [(np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8)]
SHAPES = [((5, 37), (37, 19)), ((2, 3, 4), (4, 5)), ((2, 1, 3, 4), (3, 4, 5)), ((4,), (4, 5)), ((3, 4), (4,))]


def _weights(rng, dtype, *shape):
    """Without VNNI, pairs of products of uint8 and int8 saturate at 16 bits. Those of these values do not."""
    values = integers(rng, dtype, *shape)
    return values // np.int8(2) if dtype == np.int8 else values


def _scales(rng, *shape):
    return np.float32(rng.uniform(0.005, 0.02, shape))


def QLinearConv(rng):
    def convolving(types, x_shape, w_shape, per_channel=()):
        return {
            "x": integers(rng, types[0], *x_shape),
            "x_scale": _scales(rng),
            "x_zero_point": integers(rng, types[0]),
            "w": _weights(rng, types[1], *w_shape),
            "w_scale": _scales(rng, *per_channel),
            "w_zero_point": _weights(rng, types[1], *per_channel),
            "y_scale": np.float32(0.1),
            "y_zero_point": types[0](71),
            "B": rng.integers(-9999, 9999, w_shape[0], np.int32),
        }

    yield Case(convolving(PAIRS[1], (1, 5, 5, 2), (4, 2, 3, 3)), {"channels_last": 1})
    layers = [
        ((9,), (3, 4, 2), {"auto_pad": "VALID", "strides": [2]}),
        ((6, 7), (6, 2, 3, 2), {"group": 2, "pads": [1, 0, 3, 2], "dilations": [2, 1], "auto_pad": ""}),
        ((5, 5), (16, 1, 3, 3), {"group": 16, "pads": [1, 1, 1, 1], "kernel_shape": [3, 3]}),
        ((3, 4), (16, 8, 1, 1), {}),
        ((3, 4, 3), (2, 3, 2, 3, 1), {"strides": [1, 2, 2], "pads": [0, 1, 0, 1, 1, 0]}),
        *(((6, 5), (2, 3, 3, 4), {"strides": [2, 1], "auto_pad": each}) for each in SAME),
        *(((12, 11), (2, 3, 2, 2), {"strides": [6, 6], "auto_pad": each}) for each in SAME),  # which crop
    ]
    for (sizes, w_shape, attributes), types in product(layers, PAIRS):
        channels, (channels_last, per_channel) = w_shape[1] * attributes.get("group", 1), rng.integers(2, size=2)
        x_shape = (2, *sizes, channels) if channels_last else (2, channels, *sizes)
        inputs = convolving(types, x_shape, w_shape, w_shape[:per_channel])
        attributes = attributes | {"channels_last": int(channels_last)}
        yield Case(without(inputs, "B"), attributes, idle=("kernel_shape",))
        if types[1] == np.int8:  # constant symmetric weights have kernels of their own
            inputs["w_zero_point"] = np.zeros_like(inputs["w_zero_point"])
        yield Case(inputs, attributes, constants=tuple(without(inputs, "x")))
    for types in PAIRS:
        # Half of the sums are ties, and many saturate.
        inputs = without(convolving(types, (1, 1, 99), (2, 1, 1)), "B")
        inputs |= {"w": types[1]([[[1]], [[3]]]), "w_zero_point": types[1](0)}
        yield Case(inputs | dict.fromkeys(("x_scale", "w_scale", "y_scale"), np.float32(0.5)))


def QGemm(rng):
    def multiplying(types, a_shape, b_shape, c_shape, per_column=()):
        return {
            "A": integers(rng, types[0], *a_shape),
            "a_scale": _scales(rng),
            "a_zero_point": integers(rng, types[0]),
            "B": _weights(rng, types[1], *b_shape),
            "b_scale": _scales(rng, *per_column),
            "b_zero_point": _weights(rng, types[1], *per_column),
            "C": rng.integers(-9999, 9999, c_shape, np.int32),
            "y_scale": np.float32(0.05),
            "y_zero_point": types[0](71),
        }

    yield Case(multiplying(PAIRS[1], (2, 4), (3, 4), (3,)), {"transB": 1})
    for types in PAIRS:
        for (a, b), c_shape in zip(product((0, 1), (0, 1)), [(), (19,), (5, 1), (5, 19)], strict=True):
            inputs = multiplying(types, (7, 5) if a else (5, 7), (19, 7) if b else (7, 19), c_shape, (19,) * (a != b))
            attributes = {"transA": a, "transB": b, "alpha": 0.7}
            yield Case(inputs, attributes)
            yield Case(without(inputs, "y_scale", "y_zero_point"), attributes, constants=("B",))
        for names in [("C",), ("y_zero_point",), ("y_scale",)]:
            yield Case(without(inputs, *names), attributes)
        # Half of the sums are ties, and many saturate.
        inputs = without(multiplying(types, (99, 1), (1, 2), ()), "C")
        inputs |= {"B": types[1]([[1, 3]]), "b_zero_point": types[1](0)}
        yield Case(inputs | dict.fromkeys(("a_scale", "b_scale", "y_scale"), np.float32(0.5)))


def _right_sides(rng, dtype):
    """Gives shapes of A, each with the inputs that describe B."""

    def side(shape, scale_shape, zero_point_shape):
        inputs = {"B": _weights(rng, dtype, *shape), "b_scale": _scales(rng, *scale_shape)}
        inputs["b_zero_point"] = _weights(rng, dtype, *zero_point_shape)
        return inputs | ({"bias": floats(rng, shape[-1])} if len(shape) > 1 else {})

    for a_shape, b_shape in SHAPES:
        yield a_shape, side(b_shape, (), ())
    yield (3, 4), without(side((4, 5), (1,), ()), "b_zero_point")
    for shapes in [((5,), (5,)), ((), (5,)), ((1, 5), ()), ((3, 1), ())]:
        yield (2, 3, 4), side((4, 5), *shapes)
    for shapes in [((2, 1, 5), (2, 1, 5)), ((5,), ())]:
        yield (2, 3, 4), side((2, 4, 5), *shapes)


def MatMulIntegerToFloat(rng):
    def left(dtype, *shape):
        return {"A": integers(rng, dtype, *shape), "a_scale": _scales(rng), "a_zero_point": integers(rng, dtype)}

    weights = {"B": _weights(rng, np.int8, 4, 3), "b_scale": _scales(rng), "b_zero_point": np.int8(3)}
    yield Case(left(np.uint8, 2, 4) | weights)
    for a_type, b_type in PAIRS:
        for shape, right in _right_sides(rng, b_type):
            yield Case(left(a_type, *shape) | right)
            yield Case(without(left(a_type, *shape), "a_zero_point") | right, constants=tuple(right))
    inputs = left(np.uint8, 2, 4) | weights | {"bias": floats(rng, 3)}
    for a_shape, b_shape in product([(2, 1), (3,), (1, 3), (1, 1)], [(), (3,), (2, 1)]):
        yield Case(inputs | {"a_scale": _scales(rng, *a_shape) * 50, "b_scale": _scales(rng, *b_shape)})
    yield Case(inputs | {name: np.float16(inputs[name]) for name in ("a_scale", "b_scale", "bias")})


def DynamicQuantizeMatMul(rng):
    weights = {"B": _weights(rng, np.int8, 4, 3), "b_scale": _scales(rng), "b_zero_point": np.int8(3)}
    yield Case({"A": floats(rng, 2, 4)} | weights)
    for dtype in BYTES:
        for shape, right in _right_sides(rng, dtype):
            yield Case({"A": floats(rng, *shape)} | right)
            yield Case({"A": floats(rng, *shape)} | right, constants=tuple(right))
    # One sign alone, nothing but zeros, and ties in the values and the zero point, of which the largest saturates.
    positive = abs(floats(rng, 2, 4)) + 1
    for A in (positive, -positive, positive * 0, [[-1, 254, 0.5, 1.5]], [[-1.5, 253.5, 0.5, 2.5]]):
        yield Case({"A": np.float32(A)} | weights)


def MatMulInteger16(rng):
    for a_shape, b_shape in [((2, 4), (4, 3)), *SHAPES, ((4,), (4,))]:  # many sums overflow
        yield Case({"A": integers(rng, np.int16, *a_shape), "B": integers(rng, np.int16, *b_shape)})


def QEmbedLayerNormalization(rng):
    def embedding(dtype, batch, length, hidden):
        inputs = {"input_ids": rng.integers(0, 7, (batch, length), np.int32)}
        inputs |= {name: rng.integers(0, 2, (batch, length), np.int32) for name in ("segment_ids", "mask")}
        tables = {
            "word_embedding": (7,),
            "position_embedding": (5,),
            "segment_embedding": (2,),
            "gamma": (),
            "beta": (),
        }
        for name, rows in tables.items():
            inputs[name if name == "segment_embedding" else f"{name}_quant"] = integers(rng, dtype, *rows, hidden)
            inputs |= {f"{name}_scale": _scales(rng), f"{name}_zero_point": integers(rng, dtype)}
        return inputs

    yield Case(embedding(np.uint8, 2, 3, 8))
    for dtype in BYTES:
        inputs = embedding(dtype, 3, 5, 19)
        yield Case(inputs | {"mask": rng.integers(-1, 3, (3, 5), np.int32)}, {"epsilon": 0.5})
        yield Case(without(inputs, "mask"))
        yield Case({name: each for name, each in inputs.items() if not name.startswith("segment")})


def DynamicQuantizeLSTM(rng):
    """The cases are small, since a hidden value that rounds the other way changes all later steps."""

    def layer(dtype, directions=1, batch=2, per_channel=False, optional=("B", "initial_h", "initial_c", "P")):
        inputs, shape = {"X": floats(rng, 4, batch, 3)}, (directions, 8) if per_channel else (directions,)
        for name, rows in [("W", 3), ("R", 2)]:
            zero_point = 0 if dtype == np.int8 else 120
            zero_point += np.zeros(shape, int) if per_channel else rng.integers(-9, 9, shape)
            inputs[name] = _weights(rng, dtype, directions, rows, 8)
            inputs |= {f"{name}_scale": _scales(rng, *shape) / 2, f"{name}_zero_point": zero_point.astype(dtype)}
        shapes = {"B": (16,), "initial_h": (batch, 2), "initial_c": (batch, 2), "P": (6,)}
        return inputs | {name: floats(rng, directions, *shapes[name]) / 2 for name in optional}

    def case(inputs, outputs=("Y", "Y_h", "Y_c"), constants=(), **attributes):
        return Case(inputs, {"hidden_size": 2, **attributes}, outputs, constants)

    yield case(layer(np.int8, optional=("B",)))
    yield case(layer(np.uint8, optional=()), outputs=("Y_h",), direction="reverse")
    yield case(layer(np.int8, per_channel=True), constants=("W", "R"), clip=0.4)
    yield case(layer(np.uint8, 2, per_channel=True), direction="bidirectional", input_forget=1)
    for direction, lengths in [("forward", [3, 1, 0]), ("reverse", [1, 4, 2]), ("bidirectional", [1, 0, 3])]:
        inputs = layer(np.int8, 1 + (direction == "bidirectional"), 3) | {"sequence_lens": np.int32(lengths)}
        yield case(inputs, direction=direction)
    yield case(layer(np.int8) | {"sequence_lens": np.int32([0, 0])})
    names = ["HardSigmoid", "Elu", "Softsign", "Sigmoid", "ScaledTanh", "Affine"]
    values = {"activation_alpha": [0.3, 0.8, 1.2, 0.5], "activation_beta": [0.4, 0.7, 0.1]}
    yield case(layer(np.int8, 2, 1), direction="bidirectional", activations=names, **values)
    for names in [
        ["HardSigmoid", "LeakyRelu", "Elu"],
        ["Sigmoid", "Softplus", "ThresholdedRelu"],
        ["sigmoid", "Affine", "Relu"],
        ["Sigmoid", "ScaledTanh", "Tanh"],
    ]:
        yield case(layer(np.int8, batch=1), activations=names)
