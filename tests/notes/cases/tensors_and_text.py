"""Operators that rearrange or sample tensors, and those that work on text and tokens."""

from itertools import product

import numpy as np

from tests.helpers.kernel_cases import Case, floats, integers

AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", "")


def _strings(*values):
    return np.array(values, object)


def BifurcationDetector(rng):
    def case(source, current, previous, predicted=None, **attributes):
        values = {
            "src_tokens": source,
            "cur_tokens": current,
            "prev_suffix_match_idx": previous,
            "pred_tokens": predicted,
        }
        return Case({name: np.array(each, np.int64) for name, each in values.items() if each is not None}, attributes)

    yield case([1, 5, 3, 4, 9], [2, 1], [1], [5, 3, 9, 9, 7])
    yield case([1, 5, 3], [1], 1, [5, 3, 8])  # the whole guess is right
    yield case([1, 5, 3], [1], [3], [3])  # nothing is left to guess
    yield case([1, 5, 3], [], [-1])
    yield case([4, 4, 4, 2], [4, 4], [0])  # occurrences that overlap
    yield case([1, 2, 3, 2], [1, 2], [0], max_ngram_size=1)
    yield case([1, 2, 3], [7, 2], [0], min_ngram_size=2)
    for smallest, largest in [(1, 1), (1, 3), (2, 2), (2, 5)] * 6:
        source, previous = rng.integers(0, 3, 9), int(rng.integers(0, 10))
        predicted = np.where(rng.random(10 - previous) < 0.7, np.append(source[previous:], 0), 1)
        yield case(
            source, rng.integers(0, 3, 2), [previous], predicted, min_ngram_size=smallest, max_ngram_size=largest
        )


def CDist(rng):
    yield Case({"A": floats(rng, 3, 4), "B": floats(rng, 2, 4)})
    for dtype, metric in product((np.float32, np.float64), ("euclidean", "sqeuclidean")):
        yield Case({"A": floats(rng, 5, 17).astype(dtype), "B": floats(rng, 1, 17).astype(dtype)}, {"metric": metric})


def ConvTransposeWithDynamicPads(rng):
    yield Case({"X": floats(rng, 1, 2, 4, 4), "W": floats(rng, 2, 3, 3, 3), "Pads": np.int64([1, 0, 2, 1])})
    for size, kernel, pads, attributes in [
        ((5,), (3,), [2, 1], {"strides": [2]}),
        ((3,), (2,), [0, 1], {"strides": [4], "output_padding": [1]}),
        ((3, 4), (2, 3), [0, 2, 1, 0], {"strides": [3, 2], "dilations": [2, 2], "output_padding": [2, 1]}),
        ((2, 3, 2), (2, 1, 3), [1, 0, 0, 0, 1, 2], {"strides": [1, 2, 2]}),
    ]:
        inputs = {"X": floats(rng, 2, 4, *size), "W": floats(rng, 4, 3, *kernel), "Pads": np.int64(pads)}
        yield Case(inputs, attributes | {"kernel_shape": list(kernel)}, constants=("W", "Pads"), idle=("kernel_shape",))
        for auto_pad in AUTO_PADS:
            yield Case(
                inputs | {"B": floats(rng, 6)}, attributes | {"group": 2, "auto_pad": auto_pad}, constants=("W",)
            )


def CropAndResize(rng):
    def inputs(rois, size, shape=(2, 3, 5, 6)):
        batch_indices = rng.integers(0, shape[0], len(rois), np.int32)
        rois = np.float32(rois)
        return {"X": floats(rng, *shape), "rois": rois, "batch_indices": batch_indices, "crop_size": np.int32(size)}

    yield Case(inputs([[0, 0, 1, 1], [-0.3, 0.2, 0.9, 1.4], *rng.random((2, 4))], (3, 4)))
    for mode, size in product(("bilinear", "nearest"), [(1, 1), (1, 5), (3, 2), (9, 5)]):
        attributes = {"mode": mode, "extrapolation_value": -7.5}
        yield Case(inputs(rng.uniform(-0.3, 1.3, (4, 4)), size), attributes)
        # Eighths are exact, and put many samples on an edge or halfway between two pixels.
        yield Case(inputs(rng.integers(-1, 10, (6, 4)) / 8, size, (1, 2, 5, 3)), attributes)
    yield Case(inputs([[0, 0, 1, 1], [1, 1, 0, 0]], (8, 12)))
    yield Case(inputs([[-1, 0, 2, 1]], (2, 3), (1, 1, 1, 4)))


def DynamicTimeWarping(rng):
    for shape in [(4, 7), (1, 6, 3), (1, 5), (5, 1), (1, 1)]:
        yield Case({"input": floats(rng, *shape)})
        yield Case({"input": rng.integers(0, 3, shape).astype(np.float32)})  # full of ties
    yield Case({"input": np.float32([[0, 0], [5, 0]])})


def ExpandDims(rng):
    for axis in (1, 0, 2, -1, -2, -3):
        yield Case({"X": floats(rng, 2, 3), "axis": np.int32(axis)})
    yield Case({"X": integers(rng, np.int8), "axis": np.int32([0])})
    yield Case({"X": _strings("a", "b"), "axis": np.int32(-1)}, constants=("axis",))


def GatherND(rng):
    data = floats(rng, 3, 4, 2)
    yield Case({"data": data, "indices": rng.integers(-3, 3, (5, 2), np.int32)})
    for shape, dtype in product([(3,), (2, 1), (2, 3, 3), (2, 0), (0, 2)], (np.int32, np.int64)):
        yield Case({"data": data, "indices": rng.integers(-2, 2, shape, dtype)})
    for other in (data.astype(np.float16), data > 0, _strings(["a", "b"], ["c", "d"])):
        yield Case({"data": other, "indices": np.int64([[1, 0], [0, -1]])})


def GridSample(rng):
    yield Case({"X": floats(rng, 2, 3, 4, 5), "Grid": floats(rng, 2, 3, 2, 2)})
    for values in product(("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection"), (0, 1)):
        attributes = dict(zip(("mode", "padding_mode", "align_corners"), values, strict=True))
        yield Case({"X": floats(rng, 2, 2, 3, 5), "Grid": 2 * floats(rng, 2, 2, 4, 2)}, attributes, atol=2e-5)
        for shape in [(4, 3), (1, 2)]:  # Quarters put many samples halfway between two pixels.
            grid = np.float32(rng.integers(-10, 11, (1, 4, 5, 2)) / 4)
            yield Case({"X": floats(rng, 1, 1, *shape), "Grid": grid}, attributes)


def Inverse(rng):
    for dtype, shape in product((np.float32, np.float64, np.float16), [(2, 3, 3), (1, 1), (2, 1, 5, 5)]):
        well_conditioned = rng.uniform(-0.5, 0.5, shape) + 3 * rng.permutation(np.eye(shape[-1]))
        yield Case({"X": well_conditioned.astype(dtype)})


def MaxpoolWithMask(rng):
    yield Case({"X": floats(rng, 2, 3, 8), "M": np.int32([[[1] * 5 + [0] * 3]])}, {"kernel_shape": [2], "strides": [2]})
    for size, attributes in [
        ((7,), {"kernel_shape": [3], "pads": [2, 1]}),
        ((8,), {"kernel_shape": [1], "strides": [4]}),  # SAME pads by a negative amount
        ((4, 5), {"kernel_shape": [2, 3], "strides": [1, 2], "pads": [1, 0, 0, 2]}),
        ((3, 2, 4), {"kernel_shape": [2, 1, 2], "strides": [2, 1, 1]}),
    ]:
        for auto_pad, leading in zip(AUTO_PADS, [(2, 3), (1, 1), (1, 3), (2, 1), (1, 1)], strict=True):
            inputs = {"X": floats(rng, 2, 3, *size), "M": rng.integers(-1, 3, leading + size, np.int32)}
            yield Case(inputs, attributes | {"auto_pad": auto_pad})
        inputs["M"][:] = 0
        yield Case(inputs, attributes | {"storage_order": 1}, idle=("storage_order",))
    yield Case({"X": floats(rng, 1, 1, 2), "M": np.int32([[[1, 1]]])}, {"kernel_shape": [3], "strides": [2]})


def MurmurHash3(rng):
    keys = [integers(rng, dtype, 2, 3) for dtype in (np.int32, np.uint32, np.int64, np.uint64)]
    keys += [floats(rng), np.float64([0.0, -0.0, 1.5]), _strings("", "a", "ab", "abc", "abcd", "abcde", "größer 文字")]
    for each in keys:
        yield Case({"X": each})
        yield Case({"X": each}, {"positive": 0, "seed": 42})
    for seed in (-1, 2**32 + 5):
        yield Case({"X": keys[0]}, {"seed": seed})


def NGramRepeatBlock(rng):
    for size, length in [(2, 9), (1, 2), (3, 20), (4, 40), (3, 3), (3, 2), (4, 1), (1, 0)]:
        yield Case({"input_ids": rng.integers(0, 3, (3, length)), "scores": floats(rng, 3, 4)}, {"ngram_size": size})


def Pad(rng):
    yield Case({"data": floats(rng, 3, 2), "pads": np.int64([0, 2, 1, 0])})
    for mode in ("constant", "reflect", "edge", "wrap"):
        for shape, pads in [((4,), [[3, 2]]), ((4, 5), [2, -1, -1, 3]), ((2, 3, 4), [1, 0, 2, 0, 2, -1])]:
            yield Case({"data": floats(rng, *shape), "pads": np.int64(pads), "value": floats(rng)}, {"mode": mode})
        if mode != "reflect":
            yield Case({"data": floats(rng, 2, 3), "pads": np.int64([5, 7, 3, 4])}, {"mode": mode}, constants=("pads",))
    yield Case({"data": floats(rng, 4), "pads": np.int64([-5, 3]), "value": floats(rng, 1)})


def Range(rng):
    def case(dtype, *values):
        return Case({name: dtype(each) for name, each in zip(("start", "limit", "delta"), values, strict=False)})

    for dtype in (np.int32, np.int16, np.int64, np.float32, np.float64):
        for values in [(2, 12, 3), (5, -4, -3), (3, 7), (7, 3), ([1], [6], [2])]:
            yield case(dtype, *values)
    yield case(np.int64, 2**60, 2**60 + 5, 2)
    # The first two have another length if the count is computed in float, and the last drifts.
    for values in [(0.1, 0.4, 0.1), (0.1, 1.1, 0.25), (0, 3000, 0.1)]:
        yield case(np.float32, *values)


def SampleOp(rng):
    for shape in [(2, 3), (), (0, 2)]:
        yield Case({"X": floats(rng, *shape)})


def Tokenizer(rng):
    plain = {"mark": 0, "mincharnum": 1, "pad_value": "#"}
    yield Case({"X": _strings("open neural network", " a  graph ", "")}, plain | {"separators": [" "]})
    texts = _strings(["abcd, ab;a.b", "größer 文字\nx1"], ["", "aaa abab  abc"])
    for mark in (0, 1):
        for way in [{"separators": [""]}, {"tokenexp": "."}]:
            yield Case({"X": texts}, plain | way | {"mark": mark})
        for empty in [_strings("", " "), _strings(), np.empty((2, 0), object), np.empty((0, 2), object)]:
            yield Case({"X": empty}, plain | {"separators": [" "], "mark": mark})
    ways = [{"separators": each} for each in ([" ", "[,;]", r"\."], ["bc", "ab"], ["ab", "bc"], ["a|ab"], [" ", "^a"])]
    ways += [{"tokenexp": each} for each in (r"\w+", "a|ab", "a+?", "ab|bcd", "[a-z]*", "^a|c$", r"\b\w\w+\b", r"\S+")]
    ways += [{"separators": [" "], "tokenexp": "a"}]
    for way, (mark, mincharnum) in product(ways, [(0, 1), (1, 3)]):
        yield Case({"X": texts}, way | {"mark": mark, "mincharnum": mincharnum, "pad_value": "<pad>"})


def Trilu(rng):
    yield Case({"X": floats(rng, 2, 3, 4)})
    for upper, k in product((0, 1), (-9, -1, 0, [2], 9)):
        yield Case({"X": floats(rng, 4, 5), "k": np.int64(k)}, {"upper": upper})
    for X in (integers(rng, np.int64, 2, 1, 4, 2), rng.random((1, 3))):
        yield Case({"X": X}, {"upper": 0})


def UnfoldTensor(rng):
    yield Case({"input": floats(rng, 2, 7)}, {"size": 3})
    for dtype, dim, size, step in [
        ("f4", 0, 2, 2),
        ("f8", 1, 4, 1),
        ("i4", -2, 1, 3),
        ("i8", 2, 2, 3),
        ("f4", -3, 3, 1),
    ]:
        yield Case({"input": (100 * floats(rng, 5, 4, 6)).astype(dtype)}, {"dim": dim, "size": size, "step": step})


def Unique(rng):
    for x in (rng.integers(-3, 3, 12), floats(rng, 5), [], [np.nan, -0.0, np.nan, 0.0, 1]):
        yield Case({"x": np.float32(x)})


def WordConvEmbedding(rng):
    def inputs(k):
        words = np.where(np.arange(6) < [[6], [4], [2], [1]], rng.integers(1, 7, (4, 6)), 0).astype(np.int32)
        return {"Sequence": words, "W": floats(rng, 5, 1, k, 2) / 2, "B": floats(rng, 5), "C": floats(rng, 7, 2)}

    for k in (3, 1, 6):
        yield Case(inputs(k))
    sizes = {"char_embedding_size": 2, "conv_window_size": 2, "embedding_size": 5}
    yield Case(inputs(2), sizes, constants=("W", "B", "C"), idle=tuple(sizes))
    yield Case(inputs(2) | {"Sequence": np.int32([[1, 0, 2, 0, 3, 4]])})  # zeros inside a word
