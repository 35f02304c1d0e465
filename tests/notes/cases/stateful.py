"""The operators that carry a state from token to token: causal convolutions, recurrences and n-gram hashes."""

from itertools import product

import numpy as np

from tests.helpers.kernel_cases import Case, floats, integers

RULES = ("linear", "gated", "delta", "gated_delta")


def _without(inputs, *names):
    return {name: each for name, each in inputs.items() if name not in names}


def _halves(inputs, *kept):
    return {n: v.astype(np.float16) if v.dtype == np.float32 and n not in kept else v for n, v in inputs.items()}


def _convolution(rng, length, taps, dilation=1):
    return {
        "input": floats(rng, 2, 6, length),
        "weight": floats(rng, 6, 1, taps),
        "bias": floats(rng, 6),
        "past_state": floats(rng, 2, 6, (taps - 1) * dilation),
    }


def CausalConvWithState(rng):
    yield Case(_convolution(rng, 5, 4), {"activation": "silu"})
    for length, taps, dilation in [(5, 4, 1), (1, 4, 1), (1, 3, 2), (2, 3, 3), (20, 2, 2), (3, 1, 1), (0, 3, 1)]:
        inputs = _convolution(rng, length, taps, dilation)
        yield Case(inputs, {"dilation": dilation}, constants=("weight", "bias"))
        yield Case(_without(inputs, "bias", "past_state"), {"dilation": dilation, "activation": "swish"})
        for channels in [(6,), (2, 3)]:
            last = {
                name: inputs[name].swapaxes(1, 2).reshape(2, inputs[name].shape[2], *channels)
                for name in ("input", "past_state")
            }
            yield Case(inputs | last, {"dilation": dilation, "channels_last": 1})
        yield Case(_without(inputs | last, "past_state"), {"dilation": dilation, "channels_last": 1})
    inputs = _convolution(rng, 6, 3)
    yield Case(_halves(inputs))
    yield Case(inputs, {"ndim": 1}, idle=("ndim",))
    for ndim in (2, 3):
        yield Case(inputs, {"ndim": ndim}, omits=f"ndim={ndim}")
    extended = ("state_update_capacity", "state_channels_last", "state_length", "input_channels")
    for name in ("state_window", "input_channel_offset", *extended):
        yield Case(inputs, {name: 1}, omits=name)


def _packed_convolution(rng, lengths, taps, dilation=1):
    return {
        "input": floats(rng, sum(lengths), 3),
        "weight": floats(rng, 3, 1, taps),
        "cumulative_sequence_length": np.int32(np.cumsum([0, *lengths])),
        "initial_state": floats(rng, len(lengths), 3, (taps - 1) * dilation),
    }


def VarlenCausalConvWithState(rng):
    yield Case(_packed_convolution(rng, (3, 2), 4), {"activation": "silu"})
    for (taps, dilation), activation in product([(4, 1), (3, 2), (1, 1)], ("none", "swish")):
        inputs = _packed_convolution(rng, (5, 1, 0, 4, 2), taps, dilation) | {"bias": floats(rng, 3)}
        attributes = {"dilation": dilation, "activation": activation}
        yield Case(inputs, attributes, ("state_update",), constants=("weight", "bias"))
        inputs = inputs | {"capture_count": np.int32([9, 2, 1, 2, -1])}
        for each in (inputs, _halves(inputs)):
            yield Case(each, attributes | {"state_update_capacity": 3}, ("state_update",))
    inputs = _packed_convolution(rng, (3, 2), 2)
    yield Case(inputs | {"kernel_delta": floats(rng, 5, 2, 3)}, omits="kernel_delta")
    yield Case(inputs | {"previous_mask": floats(rng, 5, 1)}, omits="previous_mask")
    yield Case(inputs, {"group_size": 3}, omits="group_size")
    yield Case(inputs, {"delta_offset": 1}, omits="delta_offset")


def _keys(rng, *shape):
    """Of length 1, so that the delta rule does not blow up the rounding errors."""
    keys = floats(rng, *shape)
    return keys / np.linalg.norm(keys, axis=-1, keepdims=True)


def _for_rule(rule, inputs):
    return _without(inputs, *(name for name, word in (("decay", "gated"), ("beta", "delta")) if word not in rule))


def _linear(rng, q_heads, k_heads, v_heads, length=3, d_k=4, d_v=5):
    inputs = {
        "query": floats(rng, 2, length, q_heads * d_k),
        "key": _keys(rng, 2, length, k_heads, d_k).reshape(2, length, k_heads * d_k),
        "value": floats(rng, 2, length, v_heads * d_v),
        "past_state": floats(rng, 2, v_heads, d_k, d_v),
        "decay": -abs(floats(rng, 2, length, v_heads)),
        "beta": rng.random((2, length, v_heads), np.float32),
    }
    return inputs, {"q_num_heads": q_heads, "kv_num_heads": v_heads}


def LinearAttention(rng):
    yield Case(*_linear(rng, 2, 2, 2))
    for heads, rule in product([(4, 2, 2), (2, 2, 4), (2, 4, 4), (1, 2, 4), (4, 1, 2)], RULES):
        inputs, attributes = _linear(rng, *heads)
        yield Case(_for_rule(rule, inputs), attributes | {"update_rule": rule})
        inputs = _without(inputs, "past_state") | {"beta": inputs["beta"][..., :1]}
        inputs["decay"] = -abs(floats(rng, 2, 3, heads[2] * 4))
        # These give `decay` and `beta` to the rules that have no use for them, too.
        yield Case(inputs, attributes | {"update_rule": rule, "scale": 0.75})
    yield Case(*_linear(rng, 2, 2, 2, length=0))
    yield Case(*_linear(rng, 2, 1, 1, length=1, d_k=64, d_v=64))
    inputs, attributes = _linear(rng, 2, 2, 2, length=9)
    yield Case(_halves(inputs), attributes)
    yield Case(inputs, attributes | {"chunk_size": 4}, idle=("chunk_size",))
    yield Case(inputs, attributes | {"state_window": 2}, omits="state_window")


def _delta_net(rng, tokens, batch, qk_heads=2, v_heads=4, per_key=False):
    return {
        "query": floats(rng, *tokens, qk_heads, 3),
        "key": _keys(rng, *tokens, qk_heads, 3),
        "value": floats(rng, *tokens, v_heads, 5),
        "decay": -abs(floats(rng, *tokens, v_heads, *[3] * per_key)),
        "beta": rng.random((*tokens, v_heads), np.float32),
        "initial_state": floats(rng, batch, v_heads, 5, 3),
    }


def GatedDeltaNet(rng):
    both = ("final_state", "state_update")
    yield Case(_delta_net(rng, (2, 3), 2, 2, 2), outputs=("final_state",))
    for rule, per_key in product(RULES, (False, True)):
        attributes = {"update_rule": rule}
        inputs = _for_rule(rule, _delta_net(rng, (2, 3), 2, per_key=per_key))
        yield Case(_without(inputs, "initial_state"), attributes | {"scale": 0.75}, both)
        inputs = _for_rule(rule, _delta_net(rng, (9,), 4, per_key=per_key))
        inputs |= {"cu_seqlens": np.int32([0, 4, 4, 6, 9]), "capture_count": np.int32([9, 1, 3, -1])}
        attributes = attributes | {"state_update_capacity": 3}
        yield Case(inputs, attributes, both)
        yield Case(_without(inputs, "initial_state"), attributes, both)
    for active in (0, 1):
        yield Case(inputs | {"state_update_active": np.int32([active])}, attributes, both)
    yield Case(_halves(inputs, "initial_state"), attributes, both)
    yield Case(_halves(inputs, "initial_state", "decay", "beta"), attributes, both)
    for tokens in [(6,), (2, 3)]:
        inputs = _delta_net(rng, tokens, 2)
        yield Case(inputs, {"chunk_size": 2}, idle=("chunk_size",))
        packed = np.concatenate([inputs[name].reshape(*tokens, -1) for name in ("query", "key", "value")], -1)
        yield Case(_without(inputs, "key", "value") | {"query": packed}, outputs=both)
    biases = [(False, (4,)), (True, (4,)), (True, (4, 3)), (True, (12,))]
    for gate, (per_key, bias) in product(("softplus", "qwen", "sigmoid", "kda"), biases):
        inputs = _delta_net(rng, (6,), 2, per_key=per_key) | {"a_log": floats(rng, 4), "dt_bias": floats(rng, *bias)}
        # The first token is so short that the epsilon of the norm shows.
        lengths = np.float32([1e-3 if gate in ("sigmoid", "kda") else 1e-6, 1, 2, 3, 4, 5])[:, None, None]
        inputs |= {"query": inputs["query"] * lengths, "key": inputs["key"] * lengths}
        inputs["capture_count"] = np.int32([2, 1])
        attributes = {"gate_activation": gate, "beta_activation": "sigmoid", "qk_l2_norm": 1}
        attributes |= {"state_update_capacity": 2} | ({"gate_lower_bound": -2.0} if len(bias) == 1 else {})
        yield Case(inputs, attributes, both, constants=("a_log", "dt_bias"))


def _hashes(rng, dtype, shape, batch, size):
    """Few different ids, so that the end of a sequence is frequent, and products that overflow."""
    heads = (size - 1) * 2
    required = {
        "input_ids": rng.integers(-1, 4, shape, dtype),
        "multipliers": integers(rng, dtype, size + 1),
        "vocab_sizes": rng.integers(1, 1000, heads, dtype),
    }
    optional = {
        "past_ids": rng.integers(0, 4, (batch, size - 1), dtype),
        "head_offsets": rng.integers(0, 5000, heads, dtype),
        "eos_token_id": dtype(2),
        "segment_ids": rng.integers(0, 4, shape, np.int32) // 3,
    }
    return required, optional, {"max_ngram_size": size, "n_head_per_ngram": 2, "pad_id": 7}


def _subsets(inputs):
    for kept in product((False, True), repeat=len(inputs)):
        yield {name: each for (name, each), is_kept in zip(inputs.items(), kept, strict=True) if is_kept}


def NGramHashMapping(rng):
    required, optional, attributes = _hashes(rng, np.int64, (2, 5), 2, 3)
    required["multipliers"] = required["multipliers"][:3]
    yield Case(required | {"past_ids": optional["past_ids"]}, attributes, ("present_ids",))
    for dtype, length, size in [(np.int64, 9, 4), (np.int32, 1, 4), (np.int32, 6, 2)]:
        required, optional, attributes = _hashes(rng, dtype, (3, length), 3, size)
        for given, reset in product(_subsets(optional), (0, 1)):
            yield Case(required | given, attributes | {"reset_on_eos": reset}, ("present_ids",))
    required, optional, attributes = _hashes(rng, np.int64, (2, 0), 2, 3)
    yield Case(required | optional, attributes, ("present_ids",))


def VarlenNGramHashMapping(rng):
    starts = {"cumulative_sequence_length": np.int32([0, 6, 7, 9, 13])}
    required, optional, attributes = _hashes(rng, np.int64, 13, 4, 3)
    yield Case(required | starts | {"past_ids": optional["past_ids"]}, attributes, ("present_ids",))
    yield Case(required | starts, attributes, ("state_update",))
    for dtype, size in [(np.int64, 4), (np.int32, 2)]:
        required, optional, attributes = _hashes(rng, dtype, 13, 4, size)
        # Unlike NGramHashMapping, this one takes negative offsets and sums that overflow.
        optional["head_offsets"][:2] = -5, np.iinfo(dtype).max
        required |= starts | {"capture_count": np.int32([9, 2, -1, 2])}
        for given, reset in product(_subsets(optional), (0, 1)):
            chosen = attributes | {"reset_on_eos": reset, "state_update_capacity": 3}
            outputs = ("present_ids", "state_update", *["present_segment_ids"] * ("segment_ids" in given))
            yield Case(required | given, chosen, outputs)
            if "segment_ids" in given:
                past = rng.integers(0, 3, (4, size - 1), np.int32) // 2
                yield Case(required | given | {"past_segment_ids": past}, chosen, outputs)


def _attention_lstm(rng, directions=1, layer=False):
    shapes = {"W": (8, 3 + (6 if layer else 4)), "R": (8, 2), "B": (16,), "initial_h": (3, 2), "initial_c": (3, 2)}
    shapes |= {"P": (6,), "QW": (2, 5), "MW": (4, 5), "V": (5,)} | ({"AW": (6, 6)} if layer else {})
    inputs = {name: floats(rng, directions, *shape) / 2 for name, shape in shapes.items()}
    lengths = {"sequence_lens": np.int32([3, 1, 2]), "memory_seq_lens": np.int32([2, 5, 1])}
    return inputs | lengths | {"X": floats(rng, 4, 3, 3), "M": floats(rng, 3, 5, 4)}


def AttnLSTM(rng):
    outputs = ("Y", "Y_h", "Y_c")
    rare = ("sequence_lens", "initial_h", "initial_c", "P", "memory_seq_lens")
    yield Case(_without(_attention_lstm(rng), *rare), {"hidden_size": 2}, outputs)
    for direction, layer in product(("forward", "reverse", "bidirectional"), (False, True)):
        inputs = _attention_lstm(rng, 1 + (direction == "bidirectional"), layer)
        attributes = {"hidden_size": 2, "direction": direction}
        yield Case(inputs, attributes, outputs, constants=("W", "R"))
        yield Case(inputs, attributes, ("Y_h", "Y_c"))
        yield Case(_without(inputs, "B", *rare), attributes | {"clip": 0.5}, outputs)
        yield Case(inputs, attributes | {"clip": 0.25, "input_forget": 1}, outputs)
    names = ["Relu", "Tanh", "Sigmoid", "Affine", "LeakyRelu", "ThresholdedRelu", "ScaledTanh", "HardSigmoid"]
    # The clip keeps the functions that have no bound from blowing up the rounding errors.
    attributes = {"hidden_size": 2, "clip": 1.25}
    for name in (*names, "Elu", "Softsign", "Softplus"):
        inputs = _attention_lstm(rng)
        yield Case(inputs, attributes | {"activations": ["Sigmoid", name, name.lower()]}, outputs)
        scaling = {"activation_alpha": [0.25, 0.5, 0.125], "activation_beta": [0.5, 0.75, 0.25]}
        yield Case(inputs, attributes | {"activations": [name] * 3} | scaling, outputs)
    mixed = ["HardSigmoid", "Tanh", "LeakyRelu", "Sigmoid", "ScaledTanh", "Elu"]
    attributes |= {"direction": "bidirectional", "activations": mixed}
    yield Case(_attention_lstm(rng, 2), attributes | scaling, outputs)
