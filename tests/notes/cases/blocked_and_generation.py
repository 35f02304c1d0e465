"""The operators of the blocked layout, and those that generate text. They have no references, so one case is enough.

Sixteen channels fill whole blocks on every processor. tests/notes/test_blocked_layout.py checks the layouts.
"""

import numpy as np
from onnx import parser

from tests.helpers.kernel_cases import Case, floats

DOMAINS = ["com.microsoft.nchwc", "com.microsoft"]

# Each toy model has four tokens, and favours the one that follows the last.
DECODER = """
decoder (
    int32[B, S] input_ids, int32[B, S] position_ids, int32[B, T] attention_mask,
    float[2, B, 1, P, 1] past_0
) => (float[B, S, 4] logits, float[2, B, 1, T, 1] present_0)
<float[4, 4] table = {0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0}> {
    logits = Gather(table, input_ids)
    present_0 = Identity(past_0)
}
"""
WHISPER_ENCODER = """
encoder (float[B, 1, F] encoder_input_ids, int32[B, S] decoder_input_ids) => (
    float[B, S, 4] logits, float[B, 1, F] encoder_hidden_states,
    float[B, 1, F, 1] present_key_self_0, float[B, 1, F, 1] present_value_self_0,
    float[B, 1, F, 1] present_key_cross_0, float[B, 1, F, 1] present_value_cross_0
) <float[4, 4] table = {0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0}, int64[1] last = {3}> {
    logits = Gather(table, decoder_input_ids)
    encoder_hidden_states = Identity(encoder_input_ids)
    present_key_self_0 = Unsqueeze(encoder_input_ids, last)
    present_value_self_0 = Identity(present_key_self_0)
    present_key_cross_0 = Identity(present_key_self_0)
    present_value_cross_0 = Identity(present_key_self_0)
}
"""
WHISPER_DECODER = """
decoder (
    int32[B, 1] input_ids,
    float[B, 1, P, 1] past_key_self_0, float[B, 1, P, 1] past_value_self_0,
    float[B, 1, F, 1] past_key_cross_0, float[B, 1, F, 1] past_value_cross_0
) => (
    float[B, 1, 4] logits,
    float[B, 1, T, 1] present_key_self_0, float[B, 1, T, 1] present_value_self_0
) <float[4, 4] table = {0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0}> {
    logits = Gather(table, input_ids)
    present_key_self_0 = Identity(past_key_self_0)
    present_value_self_0 = Identity(past_value_self_0)
}
"""
TOKENS = {"eos_token_id": 0, "pad_token_id": 0}
PROMPT = {"input_ids": np.int32([[1, 2]]), "max_length": np.int32([5])}
BEAMS = {
    "min_length": np.int32([0]),
    "num_beams": np.int32([2]),
    "num_return_sequences": np.int32([1]),
    "length_penalty": np.float32([1]),
}


def _images(rng):
    return {"X": floats(rng, 1, 16, 4, 4)}


def ReorderInput(rng):
    yield Case(_images(rng))


def ReorderOutput(rng):
    yield Case(_images(rng), {"channels": 16})


def Conv(rng):
    weights = {"W": floats(rng, 16, 16, 3, 3), "B": floats(rng, 16)}
    yield Case(_images(rng) | weights, {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}, constants=("W", "B"))


def MaxPool(rng):
    yield Case(_images(rng), {"kernel_shape": [2, 2], "strides": [2, 2]})


def AveragePool(rng):
    yield Case(_images(rng), {"kernel_shape": [2, 2], "strides": [2, 2]})


def GlobalMaxPool(rng):
    yield Case(_images(rng))


def GlobalAveragePool(rng):
    yield Case(_images(rng))


def Upsample(rng):
    yield Case(_images(rng), {"scales": [1, 1, 2, 2]})


def GreedySearch(rng):
    yield Case(PROMPT, TOKENS | {"decoder": parser.parse_graph(DECODER)})


def Sampling(rng):
    yield Case(PROMPT, TOKENS | {"decoder": parser.parse_graph(DECODER), "top_p": 0.9})


def BeamSearch(rng):
    yield Case(PROMPT | BEAMS, TOKENS | {"decoder": parser.parse_graph(DECODER)})


def WhisperBeamSearch(rng):
    graphs = {"encoder": parser.parse_graph(WHISPER_ENCODER), "decoder": parser.parse_graph(WHISPER_DECODER)}
    inputs = PROMPT | BEAMS | {"input_ids": floats(rng, 1, 1, 3)}
    yield Case(inputs, TOKENS | graphs | {"decoder_start_token_id": 1})
