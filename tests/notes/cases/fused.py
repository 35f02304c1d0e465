"""Fused activations, products and normalizations, and the operators of hyper-connections."""

from itertools import product

import numpy as np

from tests.helpers.kernel_cases import Case, floats

DOMAINS = ["com.microsoft", "ai.onnx"]
TYPES = (np.float32, np.float16)
TAILS = np.float32([-1000, -100, -20, -5, 0, 5, 20, 100, 1000])


def _drawn(rng, dtype=np.float32, **shapes):
    return {name: floats(rng, *shape).astype(dtype) for name, shape in shapes.items()}


def _without(inputs, *names):
    return {name: value for name, value in inputs.items() if name not in names}


def Gelu(rng):
    for shape in [(2, 4), (), (37,), (2, 1, 3, 5), (0, 3)]:
        yield Case({"X": 2 * floats(rng, *shape)})
    yield Case({"X": TAILS})


def BiasGelu(rng):
    for shape in [(2, 3, 4), (37,), (5, 1), (2, 1, 3, 5)]:
        yield Case(_drawn(rng, A=shape, B=shape[-1:]))
    yield Case({"A": TAILS, "B": floats(rng, len(TAILS))}, constants=("B",))


def FastGelu(rng):
    for shape in [(2, 3, 4), (37,), (5, 1), (2, 1, 3, 5)]:
        yield Case(_drawn(rng, X=shape, bias=shape[-1:]))
        yield Case({"X": 2 * floats(rng, *shape)})
    yield Case({"X": TAILS, "bias": floats(rng, len(TAILS))}, constants=("bias",))


def QuickGelu(rng):
    for shape, attributes in product([(2, 4), (), (3, 1, 37)], [{}, {"alpha": 1.0}, {"alpha": -0.5}, {"alpha": 0.0}]):
        yield Case({"X": 2 * floats(rng, *shape)}, attributes)
    yield Case({"X": TAILS})


def ScaledSiLU(rng):
    yield Case(_drawn(rng, X=(2, 4)), {"alpha": 0.25})
    yield Case({"X": TAILS})
    for dtype, shape in product(TYPES, [(), (3, 1, 37)]):
        inputs = _drawn(rng, dtype, X=shape)
        yield Case(inputs)
        yield Case(inputs, {"alpha": -1.3})
        for scale_type in TYPES:
            yield Case(inputs | {"scale": scale_type(0.7)}, {"alpha": 3.0})


def GatedAdd(rng):
    for dtype, shape in product(TYPES, [(2, 3, 4), (37,), (5, 1), (2, 1, 3, 5)]):
        yield Case(_drawn(rng, dtype, X=shape, Y=shape, gate=(*shape[:-1], 1)))
    # The sum is zero only if the product is rounded first.
    Y, gate = (1000 * floats(rng, 3, 8)).astype(np.float16), floats(rng, 3, 1).astype(np.float16)
    yield Case({"X": -(Y * gate), "Y": Y, "gate": gate})
    yield Case(_drawn(rng, X=(2, 4), Y=(2, 4), gate=(2, 3), gate_weight=(3, 1)), omits="gate_weight")


def FusedConv(rng):
    inputs = _drawn(rng, X=(1, 2, 5, 5), W=(4, 2, 3, 3), B=(4,))
    yield Case(inputs, {"activation": "Relu", "pads": [1, 1, 1, 1]})
    yield Case(inputs, {"kernel_shape": [3, 3]}, idle=("kernel_shape",))
    residual = inputs | _drawn(rng, Z=(1, 4, 3, 3))
    for activation in ("Relu", "Tanh", "Sigmoid", "HardSwish"):
        yield Case(residual, {"activation": activation})
        yield Case(inputs, {"activation": activation, "activation_params": [0.3, 0.4]})
    for activation, params in {"LeakyRelu": [0.3], "HardSigmoid": [0.1, 0.4], "Clip": [-1.0, 2.0]}.items():
        yield Case(_without(residual, "B"), {"activation": activation, "activation_params": params})
    for X, W, Z, attributes in [
        ((2, 3, 9), (2, 3, 3), (2, 2, 4), {"strides": [2], "dilations": [2], "pads": [2, 1]}),
        ((2, 4, 5, 6), (6, 2, 2, 3), (2, 6, 5, 3), {"group": 2, "strides": [1, 2], "pads": [0, 2, 1, 0]}),
        ((1, 3, 5, 5), (3, 1, 3, 3), (1, 3, 5, 5), {"group": 3, "pads": [1, 1, 1, 1]}),
        ((2, 3, 4, 4), (5, 3, 1, 1), (2, 5, 4, 4), {}),
        ((1, 2, 3, 4, 5), (2, 2, 2, 2, 2), (1, 2, 2, 3, 3), {"dilations": [1, 1, 2]}),
        ((2, 2, 3, 3, 3, 3), (2, 1, 2, 2, 2, 2), (2, 2, 2, 2, 2, 2), {"group": 2}),
    ]:
        inputs = _drawn(rng, X=X, W=W, B=W[:1], Z=Z)
        yield Case(inputs, {"activation": "Relu", **attributes}, constants=("W", "B"))
        yield Case(_without(inputs, "B", "Z"), attributes)
    inputs = _drawn(rng, X=(1, 2, 7, 8), W=(2, 2, 2, 3))
    # The longer strides make the padding of SAME_UPPER and SAME_LOWER negative.
    for auto_pad, strides in product(["VALID", "SAME_UPPER", "SAME_LOWER", ""], [[1, 1], [2, 3], [4, 4], [7, 8]]):
        yield Case(inputs, {"auto_pad": auto_pad, "strides": strides})
    for auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        yield Case(_drawn(rng, X=(1, 1, 8, 10), W=(1, 1, 1, 1)), {"auto_pad": auto_pad, "strides": [4, 5]})


def FusedGemm(rng):
    inputs = _drawn(rng, A=(2, 3), B=(4, 3), C=(4,))
    yield Case(inputs, {"activation": "Relu", "transB": 1})
    a, b, g = {"activation_alpha": 0.7}, {"activation_beta": 0.4}, {"activation_gamma": 1.3}
    for activations, params in [
        (("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign"), {}),
        (("LeakyRelu", "ThresholdedRelu", "Elu", "Celu"), a),
        (("HardSigmoid", "ScaledTanh", "ParametricSoftplus"), a | b),
        (("Selu", "Relu"), a | b | g),
    ]:
        for activation in activations:
            yield Case(_drawn(rng, A=(5, 3), B=(3, 7)), {"activation": activation, **params})
    for (transA, transB), C in zip(product((0, 1), repeat=2), [(), (2, 1), (1, 4), (2, 4)], strict=True):
        inputs = _drawn(rng, A=(3, 2) if transA else (2, 3), B=(4, 3) if transB else (3, 4), C=C)
        attributes = {"activation": "Softsign", "alpha": 0.5, "beta": -2.0, "transA": transA, "transB": transB}
        yield Case(inputs, attributes)
        yield Case(inputs, attributes, constants=("B", "C"))
    yield Case(_drawn(rng, A=(2, 0), B=(0, 4), C=(4,)), {"activation": "Sigmoid", "beta": 2.0})
    yield Case(_drawn(rng, A=(2, 3), B=(3, 4)) | {"C": np.float32(np.nan)}, {"activation": "Tanh", "beta": 0.0})
    at_threshold = {"A": np.float32([[1]]), "B": np.float32([[0.25, 0.5, 0.75]])}
    yield Case(at_threshold, {"activation": "ThresholdedRelu", "activation_alpha": 0.5})


def _products(rng, dtype, batch_flags):
    """Stores each pair of operands in every layout that the flags can undo."""

    def stored(shape, trans, trans_batch):
        value = floats(rng, *shape).astype(dtype)
        value = value.swapaxes(-1, -2) if trans and value.ndim > 1 else value
        return np.moveaxis(value, -2, 0) if trans_batch else value

    pairs = [((2, 3), (3, 4)), ((2, 1, 3, 4), (5, 4, 2)), ((2, 3, 4), (4, 5))]
    pairs += [((3,), (2, 3, 4)), ((2, 4, 3), (3,)), ((3,), (3,))]
    if any(batch_flags.values()):
        pairs = [((2, 3, 4), (2, 4, 5)), ((2, 1, 3, 4), (2, 5, 4, 6))]
    for (A, B), transA, transB in product(pairs, (0, 1), (0, 1)):
        inputs = {
            "A": stored(A, transA, batch_flags.get("transBatchA")),
            "B": stored(B, transB, batch_flags.get("transBatchB")),
        }
        attributes = {"alpha": -0.5, "transA": transA, "transB": transB, **batch_flags}
        yield Case(inputs, attributes)
        if len(B) == 2:
            yield Case(inputs, attributes, constants=("B",))


def FusedMatMul(rng):
    yield Case(_drawn(rng, A=(2, 2, 3, 4), B=(2, 2, 5, 4)), {"alpha": 0.125, "transB": 1})
    yield Case(_drawn(rng, A=(2, 0), B=(0, 3)))
    for dtype, a, b in product((np.float32, np.float64), (0, 1), (0, 1)):
        yield from _products(rng, dtype, {"transBatchA": a, "transBatchB": b})


def TransposeMatMul(rng):
    yield Case(_drawn(rng, A=(2, 3, 4), B=(2, 5, 4)), {"transB": 1})
    yield from _products(rng, np.float32, {})


def _skip_normalizations(rng, *optional):
    outputs = ("mean", "inv_std_var", "input_skip_bias_sum")
    shapes = [((2, 3, 37), skip) for skip in [(2, 3, 37), (1, 3, 37), (3, 37)]]
    for dtype, (shape, skip) in product(TYPES, [*shapes, ((5, 8), (5, 8)), ((4, 3, 8), (2, 3, 8))]):
        inputs = _drawn(rng, dtype, input=shape, skip=skip, **dict.fromkeys(("gamma", *optional), shape[-1:]))
        yield Case(inputs, {"epsilon": 0.5}, outputs)
        yield Case(inputs, outputs=outputs[2:], constants=("skip", "gamma", *optional))
        for name in optional:
            yield Case(_without(inputs, name))
    # Values this small show the default epsilon.
    yield Case({"input": 1e-6 * floats(rng, 2, 8), "skip": 1e-6 * floats(rng, 2, 8), "gamma": floats(rng, 8)})


def SkipLayerNormalization(rng):
    yield Case(_drawn(rng, input=(2, 3, 8), skip=(2, 3, 8), gamma=(8,), beta=(8,)), {"epsilon": 1e-5})
    yield from _skip_normalizations(rng, "beta", "bias")
    # Rounded to float16, the two sums would be equal.
    yield Case({"input": np.float16([[2048, 2048]]), "skip": np.float16([[0, 1]]), "gamma": np.float16([1, 1])})


def SkipSimplifiedLayerNormalization(rng):
    inputs = _drawn(rng, input=(2, 3, 8), skip=(2, 3, 8), gamma=(8,))
    yield Case(inputs, {"epsilon": 1e-6}, ("input_skip_bias_sum",))
    yield from _skip_normalizations(rng, "bias")


def SimplifiedLayerNormalization(rng):
    yield Case(_drawn(rng, X=(2, 3, 8), scale=(8,)), {"epsilon": 1e-6})
    layouts = [(-1, (4,)), (1, (3, 4)), (0, (2, 3, 4)), (-2, (4,)), (1, ()), (2, (2, 1, 4)), (2, (3, 1))]
    for dtype, (axis, scale) in product((*TYPES, np.float64), layouts):
        inputs = _drawn(rng, dtype, X=(2, 3, 4), scale=scale)
        yield Case(inputs, {"axis": axis, "epsilon": 0.5}, ("inv_std_var",))
        yield Case(inputs, {"axis": axis}, constants=("scale",))
    for stash_type in (10, 11, 16):  # The squares would overflow in float16.
        inputs = {"X": np.float16([[300, 400]]), "scale": np.float16([1, 2])}
        yield Case(inputs, {"stash_type": stash_type}, idle=("stash_type",))
    for own, other in (TYPES, TYPES[::-1]):
        yield Case(_drawn(rng, own, X=(37,)) | _drawn(rng, other, scale=(37,)))


def EmbedLayerNormalization(rng):
    def ids(limit, rows=2):
        return rng.integers(0, limit, (rows, 3), np.int32)

    inputs = _drawn(rng, word_embedding=(10, 8), position_embedding=(6, 8), segment_embedding=(2, 8))
    inputs |= _drawn(rng, gamma=(8,), beta=(8,))
    inputs |= {"input_ids": ids(10), "segment_ids": ids(2), "mask": np.int32([[1, 1, 1], [1, 0, 0]])}
    yield Case(inputs, outputs=("mask_index",))
    outputs = ("mask_index", "embedding_sum")
    for left_out in [(), ("mask",), ("segment_ids",), ("segment_ids", "segment_embedding")]:
        yield Case(_without(inputs, *left_out), {"epsilon": 0.5}, outputs)
    for rows in (1, 2):
        yield Case(inputs | {"position_ids": ids(6, rows)}, outputs=outputs, constants=("word_embedding", "gamma"))
    yield Case(inputs | {"segment_ids": np.int32([[0, 1, 1], [1, 0, 0]])}, outputs=outputs[1:])
    yield Case(inputs | {"mask": np.int32([[0, 1, 1], [1, 2, 1]])}, outputs=outputs)
    for kind, asked in [(0, ()), (0, outputs), (1, outputs)]:
        yield Case(inputs, {"mask_index_type": kind}, asked, idle=("mask_index_type",))


def _streams(rng):
    """Gives three streams of five features in both forms, with their leading axes and the attribute for the form."""
    for dtype, leading in product(TYPES, [(), (2, 3)]):
        for form, attributes in [((3, 5), {}), ((15,), {"num_branches": 3})]:
            yield floats(rng, *leading, *form).astype(dtype), leading, attributes


def BranchwiseRMSNorm(rng):
    yield Case(_drawn(rng, X=(2, 3, 20), scale=(20,)), {"num_branches": 4})
    for X, _, attributes in _streams(rng):
        yield Case({"X": X}, attributes)
        for dtype, scale in product(TYPES, [(15,), (3, 5), (5,)]):
            yield Case({"X": X} | _drawn(rng, dtype, scale=scale), {"epsilon": 0.5, **attributes})


def HyperConnectionPreMix(rng):
    yield Case(_drawn(rng, streams=(2, 3, 20), pre_mix=(2, 3, 4)), {"num_branches": 4})
    for streams, leading, attributes in _streams(rng):
        for dtype, gate in product(TYPES, [(3,), (3, 1), (3, 5), *([(15,)] if attributes else [])]):
            inputs = {"streams": streams} | _drawn(rng, dtype, pre_mix=leading + gate)
            yield Case(inputs, {"reduction_scale": 0.3, **attributes})


def HyperConnectionPostMix(rng):
    yield Case(_drawn(rng, streams=(2, 3, 20), block_output=(2, 3, 5), post_mix=(2, 3, 4)), {"num_branches": 4})
    for streams, leading, attributes in _streams(rng):
        for dtype, gate in product(TYPES, [(3,), (3, 1), (3, 5)]):
            inputs = {"streams": streams} | _drawn(rng, streams.dtype, block_output=(*leading, 5))
            inputs |= _drawn(rng, dtype, post_mix=leading + gate, stream_mix=(*leading, 3, 3))
            yield Case(inputs, attributes)
            yield Case(_without(inputs, "stream_mix"), attributes)


def GatedRMSNorm(rng):
    yield Case(_drawn(rng, X=(2, 3, 8), scale=(4,), gate=(2, 3, 8)))
    for dtype, activation in product(TYPES, ["silu", "swish", "sigmoid"]):
        for shape, size in [((37,), 37), ((2, 12), 3), ((2, 1, 3, 4), 4)]:
            inputs = _drawn(rng, dtype, X=shape, scale=(size,), gate=shape)
            yield Case(inputs, {"activation": activation, "epsilon": 0.5})
    yield Case(_drawn(rng, X=TAILS.shape, scale=(3,)) | {"gate": TAILS})


def EngramGate(rng):
    def drawn(dtype, *shape):
        scales = dict.fromkeys(("key_norm_scale", "query_norm_scale", "conv_norm_scale"), shape[2:])
        return _drawn(rng, dtype, key=shape, query=shape, value=(*shape[:2], shape[3]), **scales)

    yield Case(_without(drawn(np.float32, 2, 3, 2, 8), "conv_norm_scale"))
    for dtype, shape in product(TYPES, [(2, 3, 4, 5), (1, 2, 1, 37)]):
        inputs = drawn(dtype, *shape)
        yield Case(inputs)
        yield Case(inputs, {"epsilon": 0.5}, ("gated_value_normed",))
    # A dot product of zero, and two below the floor of 1e-6.
    yield Case(drawn(np.float32, 1, 1, 3, 1) | {"key": np.float32([0, 1e-12, -1e-12]).reshape(1, 1, 3, 1)})


def LinearAttentionGate(rng):
    for dtype, shape in product(TYPES, [(2, 3, 4), (37,), (2, 1, 3, 5)]):
        inputs = _drawn(rng, dtype, a=shape, b=shape) | _drawn(rng, dt_bias=shape[-1:], decay_scale=shape[-1:])
        yield Case(inputs, outputs=("beta",))
        yield Case(inputs, constants=("dt_bias", "decay_scale"))
        yield Case(_without(inputs, "b"))
    yield Case(_drawn(rng, dt_bias=TAILS.shape, decay_scale=TAILS.shape) | {"a": TAILS, "b": TAILS}, outputs=("beta",))
