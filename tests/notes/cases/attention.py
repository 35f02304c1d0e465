"""The attention operators and their rotary embeddings."""

from itertools import product

import numpy as np

from tests.helpers.kernel_cases import Case, floats, integers

PRESENT = ("present_key", "present_value")


def _without(inputs, *names):
    return {name: each for name, each in inputs.items() if name not in names}


def _halves(inputs):
    return {
        name: each.astype(np.float16) if each.dtype == np.float32 and not name.endswith("_scale") else each
        for name, each in inputs.items()
    }


def _caches(rng, rows, pairs):
    angles = 3 * floats(rng, rows, pairs)
    return {"cos_cache": np.cos(angles), "sin_cache": np.sin(angles)}


def _rotary(rng, shape, ids_shape, pairs, rows=8):
    return {"input": floats(rng, *shape), "position_ids": rng.integers(0, rows, ids_shape)} | _caches(rng, rows, pairs)


def RotaryEmbedding(rng):
    typical = _rotary(rng, (2, 3, 16), (2, 3), 4)
    yield Case(typical)
    yield Case(typical, {"scale": 2.0, "num_heads": 2, "is_packed_batching": 0}, idle=("scale",))
    yield Case(_rotary(rng, (1, 5, 8), (1, 5), 2, rows=3), {"is_packed_batching": 1}, idle=("is_packed_batching",))
    yield Case(typical, {"num_heads": 2, "rotary_embedding_dim": 4})  # The caches are wider than the rotated part.
    for shape, interleaved in product([(2, 3, 40), (2, 2, 3, 20)], (0, 1)):
        inputs, attributes = _rotary(rng, shape, (2, 3), 10), {"interleaved": interleaved}
        yield Case(inputs, attributes)
        yield Case(_halves(inputs), attributes)
        yield Case(inputs | {"position_ids": np.int64([5] if interleaved else 2)}, attributes)
        yield Case(_rotary(rng, shape, (2, 3), 3), attributes | {"num_heads": 2, "rotary_embedding_dim": 6})


def MRotaryEmbedding(rng):
    typical = {"mrope_section": [2, 1, 1], "num_heads": 2}
    yield Case(_rotary(rng, (2, 3, 16), (3, 2, 3), 4), typical)
    short = _rotary(rng, (1, 5, 16), (3, 1, 5), 4, rows=3)
    yield Case(short, typical | {"is_packed_batching": 1}, idle=("is_packed_batching",))
    for layout, section in product((0, 1), ([4, 3, 3], [10, 0, 0], [1, 2, 7], [7, 2, 1])):
        attributes = {"mrope_section": section, "mrope_layout": layout}
        inputs = _rotary(rng, (2, 2, 3, 20), (3, 2, 3), 10)
        yield Case(inputs, attributes | {"interleaved": 0, "is_packed_batching": 0})
        yield Case(_halves(inputs), attributes | {"interleaved": 1, "scale": 0.7})
        partial = {"num_heads": 2, "rotary_embedding_dim": 20, "scale": 1.5 * layout}
        yield Case(_rotary(rng, (2, 3, 48), (3, 2, 3), 10), attributes | partial)


def _masks(rng, queries, keys):
    """For two sequences. Each query keeps a key that is not ahead of it."""
    flags = rng.integers(-1, 3, (2, queries, keys), np.int32)
    flags[..., 0] = 1
    return [flags[:, 0], flags, np.int32([keys + 1, 2]), np.int32([2, keys, 0, 1, 2, 0, 1, 2])]


def _projected(rng, inputs, constant):
    """The cases that Attention and QAttention share, for two sequences of three tokens and two heads of four."""
    heads = {"num_heads": 2}
    yield Case(inputs, heads | {"scale": 0.3}, ("present",), (constant,))
    yield Case(inputs, heads | {"scale": 0.0, "unidirectional": 1})
    for past in ({}, {"past": floats(rng, 2, 2, 2, 2, 4)}):
        for mask in [*_masks(rng, 3, 5 if past else 3), np.int32([[0]]), np.int32([[0], [0]])]:
            yield Case(inputs | past | {"mask_index": mask}, heads | {"unidirectional": int(bool(past))}, ("present",))
    yield Case(inputs | {"mask_index": np.int32([3, 2, 1, 0])}, heads)
    yield Case(
        inputs | {"mask_index": np.int32([3, 0, 2, 0])}, heads | {"mask_filter_value": -2.0, "unidirectional": 1}
    )
    # Adding -10000 to each score of a sequence leaves three decimals of it.
    yield Case(inputs | {"mask_index": np.int32([0, 2])}, heads, atol=5e-3)
    yield Case(inputs, heads | {"past_present_share_buffer": 1}, omits="past_present_share_buffer=1")
    yield Case(inputs, heads | {"past_present_share_buffer": 0}, idle=("past_present_share_buffer",))


def Attention(rng):
    inputs = {"input": floats(rng, 2, 3, 6), "weights": floats(rng, 6, 24) / 2, "bias": floats(rng, 24)}
    heads = {"num_heads": 2}
    yield Case(inputs | {"mask_index": np.int32([[1, 1, 1], [1, 1, 0]])}, heads)
    yield from _projected(rng, inputs, "weights")
    yield Case(_without(inputs, "bias"), {"num_heads": 4})
    for constants in [(), ("weights",)]:
        yield Case(inputs, heads | {"qkv_hidden_sizes": [6, 6, 12]}, constants=constants)
    for shape in product((1, 2), (1, 2)):
        yield Case(inputs | {"attention_bias": floats(rng, *shape, 3, 3), "mask_index": np.int32([3, 2])}, heads)
    unread = {"rotary_embedding_dim": 32, "do_rotary": 0}
    yield Case(inputs | {"past_sequence_length": np.int32([1])}, heads | unread, idle=(*unread, "past_sequence_length"))
    yield Case(inputs, heads | {"do_rotary": 1}, omits="do_rotary=1")


def _quantized(rng, dtype, scale_shape, zero_shape):
    return {
        "input": integers(rng, np.uint8, 2, 3, 6),
        "weight": integers(rng, dtype, 6, 24) // 2,  # With seven bits, no sum saturates on AVX2.
        "bias": floats(rng, 24),
        "input_scale": np.float32(0.005),
        "weight_scale": np.float32(rng.uniform(0.003, 0.008, scale_shape)),
        "input_zero_point": integers(rng, np.uint8),
        "weight_zero_point": integers(rng, dtype, *zero_shape) // 2,
    }


def QAttention(rng):
    inputs, heads = _quantized(rng, np.int8, (), ()), {"num_heads": 2}
    yield Case(inputs, heads)
    yield from _projected(rng, inputs, "weight")
    for do_rotary in (0, 1):
        yield Case(inputs, heads | {"do_rotary": do_rotary}, idle=("do_rotary",))
    for dtype, constants in product((np.uint8, np.int8), [(), ("weight",)]):
        for shapes in [((24,), (24,)), ((24,), ()), ((1,), (24,))]:
            inputs = _quantized(rng, dtype, *shapes)
            yield Case(inputs, heads, constants=constants)
        yield Case(_without(inputs, "input_zero_point", "weight_zero_point"), heads, constants=constants)


def _qkv(rng, batch, queries, keys, widths=(8, 8, 8)):
    sizes = zip(("query", "key", "value"), (queries, keys, keys), widths, strict=True)
    return {name: floats(rng, batch, length, width) for name, length, width in sizes}


def _past(rng, *shape):
    return {"past_key": floats(rng, *shape), "past_value": floats(rng, *shape)}


def _cross(rng, queries):
    return {"query": floats(rng, 2, queries, 8), "key": floats(rng, 2, 2, 5, 4), "value": floats(rng, 2, 2, 5, 4)}


def _step(rng, batch, past, tokens=1):
    return _qkv(rng, batch, tokens, tokens) | _past(rng, batch, 2, 6, 4) | {"past_sequence_length": np.int32([past])}


def _beams(rng, tokens=1):
    return _step(rng, 6, 3, tokens) | {"cache_indirection": rng.integers(0, 3, (2, 3, 6), np.int32)}


def MultiHeadAttention(rng):
    inputs, heads, bias = _qkv(rng, 2, 3, 5), {"num_heads": 2}, {"bias": floats(rng, 24)}
    causal = heads | {"unidirectional": 1}
    yield Case(inputs, heads)
    yield Case(_qkv(rng, 2, 3, 5, (6, 6, 12)) | bias, {"num_heads": 3, "scale": 0.3}, PRESENT)
    yield Case(_cross(rng, 3) | bias, heads | {"scale": 0.0}, PRESENT)
    yield Case(_cross(rng, 3) | _past(rng, 2, 2, 2, 4), causal, PRESENT)
    for lengths in [(3, 3), (3, 5), (5, 3), (1, 4)]:
        yield Case(_qkv(rng, 2, *lengths), causal)
    for mask in _masks(rng, 3, 5):
        yield Case(inputs | {"key_padding_mask": mask}, heads)
        cached = _qkv(rng, 2, 3, 3) | _past(rng, 2, 2, 2, 4) | bias | {"key_padding_mask": mask}
        yield Case(cached, causal | {"mask_filter_value": -2.0}, PRESENT)
    for shape in product((1, 2), (1, 2)):
        yield Case(inputs | {"attention_bias": floats(rng, *shape, 3, 5)}, heads)
    for past, tokens in product((0, 3), (1, 2)):
        yield Case(_step(rng, 2, past, tokens) | bias, causal, PRESENT)
    yield Case(_beams(rng) | bias, heads, PRESENT)
    yield Case(_beams(rng, tokens=2), heads, PRESENT)
    for mask in (np.int32([[1, 0, -1, 1]] * 6), np.int32([3] * 6), np.int32([[[1, 0, 1, 1]]] * 6)):
        yield Case(_beams(rng) | {"key_padding_mask": mask}, heads, PRESENT)
    for shape in product((1, 6), (1, 2)):
        yield Case(_beams(rng) | {"attention_bias": floats(rng, *shape, 1, 4)}, heads, PRESENT)
    masked = {"key_padding_mask": np.int32([5, 2]), "attention_bias": floats(rng, 1, 2, 3, 5)}
    yield Case(inputs | masked, causal, (*PRESENT, "qk"))


def DecoderMaskedMultiHeadAttention(rng):
    heads, bias = {"num_heads": 2}, {"bias": floats(rng, 24)}
    shared = heads | {"past_present_share_buffer": 1}
    yield Case(_step(rng, 2, 3), shared, PRESENT)
    for past in (0, 5):
        yield Case(_step(rng, 2, past) | bias, shared | {"scale": 0.3}, PRESENT)
    mask = {"mask_index": np.int32([[1, 0, 1, 1, 0], [0, 1, 1, 1, 1]])}
    yield Case(_cross(rng, 1) | bias | mask, heads | {"scale": 0.0, "output_qk": 0, "past_present_share_buffer": 0})
    yield Case(_step(rng, 2, 4) | mask, shared | {"mask_filter_value": -2.0}, PRESENT)
    width = {"beam_width": np.int32([3])}
    beam_mask = {"mask_index": rng.integers(0, 2, (6, 4), np.int32)}
    yield Case(
        _beams(rng) | width | bias | beam_mask, shared | {"mask_filter_value": -2.0}, PRESENT, idle=("beam_width",)
    )
    yield Case(_beams(rng), shared, PRESENT)
    for shape in product((1, 6), (1, 2)):
        added = {"attention_bias": floats(rng, *shape, 1, 4)}
        yield Case(_step(rng, 6, 3) | added, shared, PRESENT)
        yield Case(_beams(rng) | width | added, shared, PRESENT)
    yield Case(_cross(rng, 1) | mask, heads | {"output_qk": 1}, ("qk",))
    yield Case(_beams(rng) | width | beam_mask, shared | {"output_qk": 1}, (*PRESENT, "qk"))


def _grouped(rng, tokens, totals, rows, size=8):
    """Four query heads and two key heads. `totals` counts each sequence's tokens after the step."""
    inputs = _qkv(rng, len(totals), tokens, tokens, (4 * size, 2 * size, 2 * size))
    inputs |= {"seqlens_k": np.int32(totals) - 1, "total_sequence_length": np.int32(max(totals))}
    return inputs if rows is None else inputs | _past(rng, len(totals), 2, rows, size)


def _packed(inputs):
    query = np.concatenate([inputs[name] for name in ("query", "key", "value")], axis=2)
    return _without(inputs, "key", "value") | {"query": query}


def _quantized_cache(rng, inputs, bits, kind):
    *shape, size = inputs["past_key"].shape
    for past, scale in [("past_key", "k_scale"), ("past_value", "v_scale")]:
        steps = np.float32(2.0 ** rng.integers(1, 3, (1, 2, 1, size) if kind == "PER_CHANNEL" else 1) / 2**bits)
        cache = integers(rng, np.int8 if bits == 8 else np.uint8, *shape, size * bits // 8)
        inputs = inputs | {past: cache, scale: steps}
    # Multiples of half the smallest step, so that many values are ties. Many others saturate.
    inputs |= {name: np.round(inputs[name] * 2**bits) / 2**bits for name in ("key", "value")}
    return inputs, {"kv_cache_bit_width": bits, "k_quant_type": kind, "v_quant_type": kind}


def GroupQueryAttention(rng):
    heads = {"num_heads": 4, "kv_num_heads": 2}

    def case(inputs, **attributes):
        return Case(inputs, heads | attributes, (*PRESENT, "output_qk") if "qk_output" in attributes else PRESENT)

    typical = _grouped(rng, 2, [5], 3)
    yield case(typical)
    yield case(typical, do_rotary=0, rotary_interleaved=0, smooth_softmax=0, kv_cache_bit_width=0)
    # A prompt, a padded prompt in a buffer, a step in a buffer, a step in a growing cache, and a later chunk.
    for step in [(3, [3, 3], None), (3, [3, 2], 5), (1, [5, 2], 7), (1, [3, 5], 4), (3, [6], 8)]:
        tokens, totals, _ = step
        inputs, wide = _grouped(rng, *step), _grouped(rng, *step, size=32)
        window = 2 if min(totals) >= tokens else -1  # What padding gets from a window varies within the kernel.
        yield case(_packed(inputs), scale=0.2, local_window_size=window)
        yield case(_halves(inputs), smooth_softmax=1)
        yield case(inputs, causal=0, qk_output=2)
        added = {"attention_bias": floats(rng, 1, 4, tokens, max(totals)), "head_sink": floats(rng, 4)}
        yield case(inputs | added, softcap=1.5, local_window_size=window, qk_output=1)
        yield case(inputs | {"attention_bias": floats(rng, len(totals), 1, tokens, max(totals))}, scale=0.0)
        yield case(wide | _caches(rng, 9, 16), do_rotary=1)
        positions = {"position_ids": rng.integers(0, 6, (len(totals), tokens))}
        yield case(_packed(wide) | _caches(rng, 9, 8) | positions, do_rotary=1, rotary_interleaved=1)
    yield case(_grouped(rng, 2, [5], 6, 16) | _qkv(rng, 1, 2, 0, (64, 32, 32)) | _caches(rng, 6, 8), do_rotary=1)

    for bits, kind in product((8, 4), ("PER_TENSOR", "PER_CHANNEL")):
        inputs, attributes = _quantized_cache(rng, _grouped(rng, 3, [3, 3], 4), bits, kind)
        yield case(inputs, **attributes)
        inputs, attributes = _quantized_cache(rng, _grouped(rng, 1, [5, 3], 6), bits, kind)
        yield case(inputs | {"head_sink": floats(rng, 4)}, softcap=1.5, local_window_size=4, **attributes)
        yield case(_halves(inputs), **attributes)

    # Rows of the output that are padding, and rows of a windowed cache that are unused, hold no defined values.
    chunks = {"query_seqlens": np.int32([2, 2]), "total_sequence_length": np.int32(7)}
    yield case(_grouped(rng, 2, [2, 5], 7, 16) | chunks | _caches(rng, 7, 8), do_rotary=1)
    # Without `query_seqlens`, this would be a first prompt, which takes only the first of `position_ids`.
    chunk = {"query_seqlens": np.int32([2]), "position_ids": np.int64([[4, 1]])}
    yield case(_grouped(rng, 2, [2], 4, 16) | chunk | _caches(rng, 7, 8), do_rotary=1)
    window = {"sliding_window_cache": 1, "local_window_size": 3}
    for tokens, totals, rows in [(1, [3, 9], 3), (1, [5, 8], 5), (4, [11], 5), (8, [8], 5)]:
        added = {"attention_bias": floats(rng, 1, 1, tokens, max(totals))}
        yield case(_grouped(rng, tokens, totals, rows, 16) | added | _caches(rng, 11, 8), do_rotary=1, **window)

    epsilons = {"qk_norm_epsilon": 0.5, "q_norm_epsilon": 0.5, "k_norm_epsilon": 0.5}
    yield Case(typical, heads | epsilons, PRESENT, idle=tuple(epsilons))
    for name in ("q_norm_weight", "k_norm_weight"):
        yield Case(typical | {name: floats(rng, 8)}, heads, omits=name)


def _sparse(rng, tokens, totals, size=8):
    inputs = _without(_grouped(rng, tokens, totals, 48, size), "seqlens_k")
    return inputs | {
        "key_total_sequence_lengths": np.int32(totals),
        "block_row_indices": np.int32([[0, 1, 2, 4], [0, 1, 3, 5]]),
        "block_col_indices": np.int32([[0, 1, 0, 2, -1], [0, 0, 1, 1, 2]]),
    }


def SparseAttention(rng):
    heads = {"num_heads": 4, "kv_num_heads": 2, "sparse_block_size": 16}
    yield Case(_sparse(rng, 35, [35]), heads)
    dense = {"block_row_indices": np.int32([[0, 1, 3]]), "block_col_indices": np.int32([[0, 0, 1]])}
    yield Case(_sparse(rng, 1, [40]) | dense, heads | {"sparse_block_size": 32, "scale": 0.0, "do_rotary": 0})
    for step in [(18, [18, 18]), (1, [40, 40]), (3, [34])]:
        yield Case(_packed(_sparse(rng, *step)), heads | {"scale": 0.2})
        yield Case(_halves(_sparse(rng, *step)), heads)
        yield Case(_sparse(rng, *step, 32) | _caches(rng, 48, 16), heads | {"do_rotary": 1, "rotary_interleaved": 0})
        yield Case(_sparse(rng, *step, 32) | _caches(rng, 48, 8), heads | {"do_rotary": 1, "rotary_interleaved": 1})
