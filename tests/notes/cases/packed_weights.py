"""Products and look-ups with weights of few bits, and mixtures of experts."""

from itertools import product

import ml_dtypes
import numpy as np

from tests.helpers.kernel_cases import Case, floats, integers


def _bytes(rng, *shape):
    return integers(rng, np.uint8, *shape)


def _ceil(size, unit):
    return -(-size // unit)


def _as(dtype, inputs):
    return {name: each.astype(dtype) if each.dtype == np.float32 else each for name, each in inputs.items()}


def _nbits(rng, leading, K, N, bits, block_size, zero_points=None):
    blocks = _ceil(K, block_size)
    inputs = {
        "A": floats(rng, *leading, K),
        "B": _bytes(rng, N, blocks, block_size * bits // 8),
        "scales": floats(rng, N, blocks) / 2**bits / 4,
    }
    if zero_points == "packed":
        inputs["zero_points"] = _bytes(rng, N, _ceil(blocks * bits, 8))
    elif zero_points == "float":
        inputs["zero_points"] = floats(rng, N, blocks) + 2 ** (bits - 1)
    return inputs, {"K": K, "N": N, "bits": bits, "block_size": block_size}


def MatMulNBits(rng):
    weights = ("B", "scales", "zero_points")
    yield Case(*_nbits(rng, (2,), 64, 3, 4, 32), constants=weights)
    for bits, zero_points in product((2, 4, 8), (None, "packed", "float")):
        if (bits, zero_points) == (8, "float"):
            continue
        inputs, attributes = _nbits(rng, (2, 3), 69, 5, bits, 32, zero_points)
        inputs["bias"] = floats(rng, 5)
        yield Case(inputs, attributes)
        given = tuple(name for name in weights if name in inputs)
        yield Case(inputs, attributes, constants=given)
        yield Case(_as(np.float16, inputs), attributes, constants=given)
        yield Case(inputs, attributes | {"accuracy_level": 4}, constants=given)
        yield Case(inputs | {name: inputs[name].ravel() for name in weights[1:] if name in inputs}, attributes)
    for bits, size, level in [*product((2, 4, 8), (16, 64, 128, 256), (0, 4)), (4, 512, 4), (8, 1024, 0)]:
        inputs, attributes = _nbits(rng, (), size + 7, 2, bits, size)
        yield Case(inputs, attributes | {"accuracy_level": level}, constants=weights)
    for zero_points, length in product((None, "packed", "float"), (40, 48)):
        inputs, attributes = _nbits(rng, (2,), 40, 3, 4, 16, zero_points)
        yield Case(inputs | {"g_idx": rng.integers(0, 3, length, np.int32)}, attributes)
    inputs, attributes = _nbits(rng, (2,), 32, 3, 4, 16)
    for level in (1, 2, 3):
        yield Case(inputs, attributes | {"accuracy_level": level}, constants=weights)
    for layout in (1, 2):
        yield Case(inputs, attributes | {"weight_prepacked": layout}, idle=("weight_prepacked",))
    yield Case(inputs | {"B": _bytes(rng, 0, 2, 8), "bias": floats(rng, 3)}, attributes)
    # The step is 1 in the first row, so every other value is a tie. The second row has no step at all.
    ties = np.float32([np.tile([127, *np.arange(-7, 8) / 2], 2), np.zeros(32)])
    yield Case(inputs | {"A": ties}, attributes | {"accuracy_level": 4}, constants=weights)


def _bnb4(rng, leading, K, N, block_size, quant_type):
    inputs = {
        "A": floats(rng, *leading, K),
        "B": _bytes(rng, _ceil(N * K, 2)),
        "absmax": np.abs(floats(rng, _ceil(N * K, block_size))),
    }
    return inputs, {"K": K, "N": N, "block_size": block_size, "quant_type": quant_type}


def MatMulBnb4(rng):
    yield Case(*_bnb4(rng, (2,), 64, 3, 64, 1), constants=("B", "absmax"))
    for quant_type, size in product((0, 1), (16, 32, 128, 256)):
        yield Case(*_bnb4(rng, (2, 3), 37, 9, size, quant_type))
    inputs, attributes = _bnb4(rng, (), 16, 16, 16, 0)
    yield Case(inputs, attributes | {"training_mode": 1}, idle=("training_mode",))
    yield Case(inputs, attributes | {"transB": 0}, omits="transB")


def GatherBlockQuantized(rng):
    table = ("data", "scales", "zero_points")
    inputs = {"data": _bytes(rng, 5, 32), "indices": rng.integers(-5, 5, (2, 3)), "scales": floats(rng, 5, 2)}
    yield Case(inputs, {"bits": 4, "block_size": 32}, constants=table)
    for bits, size in [*product((2, 4, 8), (16, 64)), *((4, size) for size in (128, 256, 512, 1024))]:
        data = _bytes(rng, 3, 2, (2 * size + 4) * bits // 8)
        inputs = {"data": data, "indices": np.int32([2, -3, 3, -4, 2]), "scales": floats(rng, 3, 2, 3)}
        attributes = {"bits": bits, "block_size": size, "quantize_axis": -1}
        yield Case(inputs, attributes)
        yield Case(_as(np.float16, inputs) | {"zero_points": _bytes(rng, 3, 2, _ceil(3 * bits, 8))}, attributes)
    for dtype, gather_axis, quantize_axis in product((ml_dtypes.int4, ml_dtypes.uint4), (0, -2, 2), (0, 1)):
        shape = [17, 35, 3]
        data = rng.integers(0, 16, shape).astype(dtype)
        shape[quantize_axis] = _ceil(shape[quantize_axis], 16)
        inputs = {"data": data, "indices": rng.integers(-20, 20, (2, 2)), "scales": floats(rng, *shape)}
        attributes = {"block_size": 16, "gather_axis": gather_axis, "quantize_axis": quantize_axis}
        yield Case(inputs | {"indices": np.int64(-1)}, attributes, constants=table)
        yield Case(inputs | {"zero_points": rng.integers(0, 16, shape).astype(dtype)}, attributes, constants=table)
    for name in ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float4_e2m1fn"):
        inputs = {"data": floats(rng, 4, 20).astype(getattr(ml_dtypes, name)), "indices": np.int64([3, 0, 4])}
        for size, shape in [(16, (4, 2)), (16, (1, 2)), (0, (4, 1)), (0, (1, 1))]:
            yield Case(inputs | {"scales": floats(rng, *shape)}, {"block_size": size}, constants=table)


# For each format: the values and the bytes of a block, and the offsets of its float16 scales.
BLOCKS = {
    2: (32, 18, [0]),
    6: (32, 22, [0]),
    8: (32, 34, [0]),
    13: (256, 176, [0, 2]),
    14: (256, 210, [208]),
    20: (32, 18, [0]),
    23: (256, 136, [0]),
    42: (64, 18, [0]),
}


def _packed_table(rng, packed_type):
    """Gives five rows of two blocks each, and the number of values in a row."""
    values, size, offsets = BLOCKS[packed_type]
    blocks = _bytes(rng, 5, 2, size)
    for offset in offsets:
        blocks[..., offset : offset + 2] = (floats(rng, 5, 2, 1) / 64).astype("<f2").view(np.uint8)
    return blocks.reshape(5, -1), 2 * values


def GatherPacked(rng):
    inputs = {"data": _packed_table(rng, 8)[0], "indices": np.int64([[4, 1, -1], [5, 0, 3]])}
    typical = {"K": 64, "packed_type": 8, "output_dtype": 1}
    yield Case(inputs, typical, constants=("data",))
    tables = {packed_type: _packed_table(rng, packed_type) for packed_type in BLOCKS}
    for packed_type, dtype in {0: np.float32, 1: np.float16, 30: ml_dtypes.bfloat16}.items():
        tables[packed_type] = floats(rng, 5, 3).astype(dtype).view(np.uint8), 3
    for packed_type, (data, K) in tables.items():
        attributes = {"K": K, "packed_type": packed_type}
        yield Case({"data": data, "indices": np.arange(-2, 7)}, attributes | {"output_dtype": 1})
        yield Case({"data": data, "indices": np.int32(3)}, attributes | {"output_dtype": 10})
    yield Case(inputs, typical | {"output_dtype": 16}, omits="output_dtype=16")
    for packed_type in (16, 17, 18, 22):
        yield Case(inputs, typical | {"packed_type": packed_type}, omits=f"packed_type={packed_type}")


SWIGLU = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1}
CLAMPED = {"activation_alpha": 1.702, "activation_beta": 1.0, "swiglu_limit": 0.5}
NORMALIZED = {"normalize_routing_weights": 1}


def _tokens(rng, leading, hidden):
    return {"input": floats(rng, *leading, hidden), "router_probs": floats(rng, int(np.prod(leading)), 4)}


def _biases(rng, first, second):
    return {"fc1_experts_bias": floats(rng, 4, first), "fc2_experts_bias": floats(rng, 4, second)}


def _refused(inputs, attributes, names):
    for name in names:
        yield Case(inputs | {name: inputs["input"]}, attributes, omits=name)
    yield Case(inputs, attributes | {"swiglu_limit_after_activation": 1}, omits="swiglu_limit_after_activation")
    yield Case(inputs, attributes | {"swiglu_fusion": 2}, omits="swiglu_fusion=2")
    for kind in ("relu2", "geglu"):
        yield Case(inputs, attributes | {"activation_type": kind}, omits=f"activation_type={kind}")


def MoE(rng):
    weights = {"fc1_experts_weights": floats(rng, 4, 12, 8) / 2, "fc2_experts_weights": floats(rng, 4, 8, 6) / 2}
    inputs = _tokens(rng, (5,), 8) | weights
    yield Case(inputs, SWIGLU | NORMALIZED, constants=tuple(weights))
    yield Case(inputs | _biases(rng, 12, 8), SWIGLU | CLAMPED)
    yield Case(inputs, SWIGLU | {"swiglu_limit": 0.0, "activation_beta": 1.0})
    yield Case(inputs, SWIGLU | {"use_sparse_mixer": 1}, idle=("use_sparse_mixer",))
    yield Case(inputs | {"router_probs": inputs["router_probs"].round()}, SWIGLU)  # many ties
    yield Case(inputs | {name: each.reshape(4, each.shape[2], -1) for name, each in weights.items()}, SWIGLU)
    yield from _refused(inputs, SWIGLU, ("fc3_experts_weights", "fc3_experts_bias"))
    inputs = weights | _tokens(rng, (2, 3), 8) | {"fc1_experts_weights": floats(rng, 4, 6, 8)}
    yield Case(inputs)
    yield Case(inputs, {"swiglu_fusion": 1} | CLAMPED, idle=("swiglu_fusion",))
    for k, kind in enumerate(("relu", "gelu", "silu", "identity"), 1):
        for normalize in (0, 1):
            attributes = {"k": k, "activation_type": kind, "normalize_routing_weights": normalize}
            yield Case(inputs | _biases(rng, 6, 8), attributes)


def _experts(rng, bits, block_size, hidden=64, inter=64, fusion=2, zero_points=False):
    inputs = {}
    for name, N, K in (("fc1", fusion * inter, hidden), ("fc2", hidden, inter)):
        shape = (4, N, K // block_size) if block_size else (4, N)
        inputs[f"{name}_experts_weights"] = _bytes(rng, 4, N, K * bits // 8)
        inputs[f"{name}_scales"] = (rng.uniform(1, 3, shape) / 2**bits / K**0.5).astype(np.float32)
        if zero_points:
            inputs[f"{name}_zero_points"] = _bytes(rng, *shape[:-1], _ceil(shape[-1] * bits, 8))
    return inputs


def _routings(rng, inputs, attributes, constants=()):
    """Yields every way of weighting the experts, with ties among the logits and negative weights."""
    logits = inputs["router_probs"]
    weights = rng.choice([-0.25, 0.5, 1, 0], logits.shape).astype(logits.dtype)
    for extra, normalize in product(({}, {"router_weights": weights}), ({}, NORMALIZED)):
        yield Case(inputs | {"router_probs": logits.round()} | extra, attributes | normalize, constants=constants)


def QMoE(rng):
    weights = _experts(rng, 4, 32)
    inputs, typical = _tokens(rng, (3,), 64) | weights, SWIGLU | {"expert_weight_bits": 4, "block_size": 32}
    yield Case(inputs, typical | NORMALIZED, constants=tuple(weights))
    yield from _routings(rng, inputs | _tokens(rng, (2, 4), 64), typical)
    yield Case(_as(np.float16, inputs | _biases(rng, 128, 64)), typical | CLAMPED, constants=tuple(weights))
    for name, value in [("use_sparse_mixer", 1), ("weights_prepacked", 0), *(("accuracy_level", n) for n in (1, 2, 3))]:
        yield Case(inputs, typical | {name: value}, constants=tuple(weights), idle=(name,))
    fc3 = [f"fc3_{name}" for name in ("experts_weights", "scales", "experts_bias", "zero_points")]
    yield from _refused(inputs, typical, fc3 + [f"fc{n}_act_{name}" for n in "12" for name in ("scale", "block_scale")])
    for name in (f"fc{n}_expert_weight_bits" for n in "123"):
        yield Case(inputs, typical | {name: 8}, omits=name)
    for name, value in [("accuracy_level", 4), ("quant_type", "fp8"), ("quant_type", "wfp4afp8")]:
        yield Case(inputs, typical | {name: value}, omits=f"{name}={value}")

    # These sizes are none of those for which 2 bits are approximated. 8 bits are exact because the weights are fed.
    for bits, size, zero_points in product((2, 4, 8), (0, 16), (False, True)):
        inputs = _tokens(rng, (3,), 48) | _experts(rng, bits, size, 48, 16, zero_points=zero_points)
        attributes = SWIGLU | CLAMPED | {"expert_weight_bits": bits, "block_size": size}
        yield Case(inputs | _biases(rng, 32, 48), attributes)
    yield Case(inputs, attributes | {"weights_prepacked": 1})
    for size in (64, 128):
        yield Case(_tokens(rng, (2,), size) | _experts(rng, 4, size, size, size), SWIGLU | {"block_size": size})
    weights = _experts(rng, 4, 16, 32, 16, fusion=1, zero_points=True)
    yield Case(_tokens(rng, (3,), 32) | weights, {"block_size": 16}, constants=tuple(weights))
    for k, kind in enumerate(("relu", "gelu", "silu", "identity"), 1):
        weights = _experts(rng, 4, 0, 8, 6, fusion=1) | _biases(rng, 6, 8)
        yield Case(_tokens(rng, (3,), 8) | weights, {"k": k, "activation_type": kind}, constants=tuple(weights))
    swapped = {"fc1_experts_weights": _bytes(rng, 4, 8, 3), "fc2_experts_weights": _bytes(rng, 4, 6, 4)}
    yield Case(_tokens(rng, (3,), 8) | weights | swapped)

    # The second path.
    tokens = _tokens(rng, (4,), 64) | _biases(rng, 128, 64)
    inputs = _as(np.float16, tokens | _experts(rng, 3, 32))
    yield from _routings(rng, inputs, typical | {"expert_weight_bits": 3, "weights_prepacked": 0})
    for bits in (2, 4):
        attributes = typical | CLAMPED | {"expert_weight_bits": bits, "weights_prepacked": 1}
        yield from _routings(rng, tokens | _experts(rng, bits, 32), attributes)
    for kind, size, dtype in [("fp4", 32, ml_dtypes.float8_e8m0fnu), ("nvfp4", 16, ml_dtypes.float8_e4m3fn)]:
        weights = _experts(rng, 4, size)
        for n in "12":  # With powers of two, the product of the scales is not rounded.
            weights[f"fc{n}_scales"] = (weights[f"fc{n}_scales"] * 4).astype(dtype)
            weights[f"fc{n}_global_scale"] = rng.choice(np.float32([0.25, 0.5]), 4)
        attributes = SWIGLU | {"quant_type": kind, "weights_prepacked": 1}
        yield from _routings(rng, tokens | weights, attributes, tuple(weights))


def MoEGroupRouter(rng):
    def inputs(*shape):
        return {"logits": floats(rng, *shape), "expert_bias": floats(rng, shape[-1]) / 4}

    probs, full = ("router_probs",), ("selection_scores", "router_weights")
    typical = {"top_k": 3, "n_group": 4, "topk_group": 2}
    yield Case(inputs(5, 12), typical, probs)
    yield Case(inputs(2, 3, 5), {"top_k": 2, "router_sentinel": -7.0}, probs)
    yield Case(inputs(4, 12), typical | {"top_k": 8}, probs)  # more than the chosen groups have
    for count in (1, 3, 5):
        yield Case(inputs(9, 12), typical | {"group_topk": count}, probs)
    ties = {"logits": rng.integers(0, 2, (9, 12)).astype(np.float32), "expert_bias": np.zeros(12, np.float32)}
    yield Case(ties, typical, probs)
    for dtype in (np.float32, np.float16):
        given = inputs(2, 3, 12)
        given["logits"] = given["logits"].astype(dtype)
        yield Case(given, typical, probs)
        yield Case(given, {"top_k": 2}, full)
        projection = _as(dtype, {"logits": floats(rng, 3, 256), "projection_weight": floats(rng, 12, 256) / 16})
        yield Case(given | projection, {"top_k": 2}, full)
