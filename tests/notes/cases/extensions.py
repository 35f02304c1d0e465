"""The operators of onnxruntime-extensions. Tokenizers and codecs have only their typical node."""

import io
import json
import struct
import wave
import zlib

import numpy as np

from tests.helpers.kernel_cases import Case, floats, integers

DOMAINS = ["ai.onnx.contrib", "com.microsoft.extensions"]


def _text(value):
    return np.array(value, object)


def _words(rng, *shape, letters="abAB é中", longest=6):
    words = ["".join(rng.choice(list(letters), rng.integers(longest + 1))) for _ in range(np.prod(shape, dtype=int))]
    return _text(words).reshape(shape)


def _each_shape(rng, letters):
    for shape in [(8,), (), (2, 3, 4), (0,)]:
        yield Case({"text": _words(rng, *shape, letters=letters)})


def StringLower(rng):
    yield from _each_shape(rng, "aAZ1 ÉŁЯ")
    yield Case({"text": _text([chr(code) for code in [*range(1, 0x500), *range(0x1F00, 0x1F80)]])})


def StringUpper(rng):
    yield from _each_shape(rng, "azA1 éßя")


def StringStrip(rng):
    yield from _each_shape(rng, "ab \t\n\r\f\v\xa0")
    yield Case({"text": _text([" \t", ""])})


def StringLength(rng):
    yield from _each_shape(rng, "a é中😀\u0301\0")


def StringConcat(rng):
    for shape in [(3,), (), (2, 3)]:
        yield Case({"left": _words(rng, *shape), "right": _words(rng, *shape)})


def StringEqual(rng):
    for shapes in [((6,), (6,)), ((3, 3), (3,)), ((2,), (2, 3, 4)), ((2, 3, 4), (1, 3)), ((), (5,)), ((4, 2), (1,))]:
        left, right = (_words(rng, *shape, letters="aA", longest=1) for shape in shapes)
        yield Case({"left": left, "right": right})


def StringJoin(rng):
    for shape, axis in [((2, 3), 1), ((2, 3, 4), 0), ((2, 3, 4), 1), ((4,), 0), ((), 3), ((2, 0), 1)]:
        yield Case({"text": _words(rng, *shape), "separator": _text([", "]), "axis": np.int64([axis])})
    yield Case({"text": _words(rng, 3), "separator": _text(""), "axis": np.int64(0)})


def StringSplit(rng):
    for separators, skip in [(" ", True), (" ", False), (", ", False), (", ", True), ("", True), ("", False)]:
        text = _words(rng, 6, letters="ab, ")
        yield Case({"text": text, "separators": _text([separators]), "skip_empty": np.array([skip])})


def StringToHashBucket(rng):
    yield Case({"text": _words(rng, 2, 3), "num_buckets": np.int64([1000])})
    yield Case({"text": _text(["x" * length for length in range(26)]), "num_buckets": np.int64(2**63 - 1)})


def StringToHashBucketFast(rng):
    yield Case({"text": _words(rng, 2, 3), "num_buckets": np.int64([1000])})


def MaskedFill(rng):
    for shape in [(6,), (), (0,)]:
        yield Case({"values": _words(rng, *shape), "mask": rng.random(shape) < 0.5})


def StringMapping(rng):
    yield Case({"text": _text(["colour", "red", "grey"])}, {"map": "colour\tcolor\ngrey\tgray"})
    yield Case({"text": _text([["a", "b"], ["a b", ""]])}, {"map": "a\tx\n\na\t\tb\nb\tc d\n"})
    yield Case({"text": _text("a")})


def StringToVector(rng):
    table = {"map": "cat\t1 0\ndog\t0 1", "unk": "0 0"}
    yield Case({"text": _text(["dog", "bird", "cat"])}, table)
    yield Case({"text": _text("cat")}, table)
    yield Case({"text": _text([["a", "b c"], ["", "c"]])}, {"map": "a\t1\n\nb c\t-2\na\t3\n", "unk": "-1"})


def VectorToString(rng):
    table = {"map": "cat\t1 0\ndog\t0 1", "unk": "?"}
    for shape in [(8, 2), (2,), (2, 3, 2)]:
        yield Case({"vectors": rng.integers(0, 2, shape)}, table)
    for shape in [(8,), (), (1,), (4, 1)]:
        yield Case({"vectors": rng.integers(-1, 3, shape)}, {"map": "a\t1\nb c\t-1\nd\t1\n"})


def _replacement(rng, pattern, rewrite, **attributes):
    text = _text([["aab Ab", "baé ab"], _words(rng, 2)])
    return Case({"text": text, "pattern": _text([pattern]), "rewrite": _text([rewrite])}, attributes)


def StringRegexReplace(rng):
    for pattern, rewrite in [(" +", "_"), ("(a)(b)?", r"\2\\\1\0$1"), ("a*", "-"), (".", "x"), (r"\w", "")]:
        yield _replacement(rng, pattern, rewrite)
        yield _replacement(rng, pattern, rewrite, global_replace=0)


def StringECMARegexReplace(rng):
    for pattern, rewrite in [(" +", "_"), ("(a)(b)?", r"$2$$$1$&\1"), (".", "x"), ("a(?=b)", "")]:
        yield _replacement(rng, pattern, rewrite)
        yield _replacement(rng, pattern, rewrite, global_replace=0)
        yield _replacement(rng, pattern, rewrite, ignore_case=1)


def _split(rng, pattern, keep, **attributes):
    text = _text(["é, ab  Ab,", "", *_words(rng, 3, letters="abA, é")])
    return Case({"text": text, "pattern": _text([pattern]), "keep_pattern": _text([keep])}, attributes)


def StringRegexSplitWithOffsets(rng):
    for pattern, keep in [(r"(\s+)", ""), ("([ ,]+)", ","), (" ", ""), ("a(b)", "b"), ("(a)b", "a"), ("(^.)", ".")]:
        yield _split(rng, pattern, keep)


def StringECMARegexSplitWithOffsets(rng):
    for pattern, keep in [(r"\s+", ""), ("[ ,]+", ","), ("a(b)", "ab")]:
        yield _split(rng, pattern, keep)
        yield _split(rng, pattern, keep, ignore_case=1)


_ROW_SPLITS = [[0, 2, 2, 5], [0, 5], [0, 0, 0], [0]]


def RaggedTensorToSparse(rng):
    for splits in _ROW_SPLITS:
        yield Case({"row_splits": np.int64(splits)})


def RaggedTensorToDense(rng):
    inputs = {"shape": np.int64([-1]), "values": rng.integers(1, 99, 5), "default_value": np.int64([-7])}
    for splits in [*_ROW_SPLITS, [1, 2, 4]]:
        yield Case({**inputs, "row_splits": np.int64(splits)})
    inputs |= {"shape": np.int64([9, 9]), "row_splits": np.int64([0, 1, 5])}
    yield Case(inputs, {"missing_value": 3}, idle=("missing_value",))


def StringRaggedTensorToDense(rng):
    inputs = {"shape": np.int64([-1]), "values": _words(rng, 5)}
    for splits in _ROW_SPLITS:
        yield Case({**inputs, "row_splits": np.int64(splits), "splits_like": _words(rng, len(splits))})
    for size in (1, 2):
        yield Case({**inputs, "row_splits": np.int64([0, 2, 5]), "splits_like": _words(rng, size)})


def SegmentSum(rng):
    yield Case({"data": floats(rng, 4, 2), "segment_ids": np.int64([0, 0, 1, 2])})
    yield Case({"data": floats(rng, 3), "segment_ids": np.int64([2, 3, 3])})
    yield Case({"data": floats(rng, 2, 3, 2), "segment_ids": np.int64([0, 0])})


def SegmentExtraction(rng):
    for shape in [(12,), (1, 9), (1,), (0,)]:
        yield Case({"labels": rng.integers(-1, 2, shape)})


def NegPos(rng):
    yield Case({"X": floats(rng, 2, 3)})
    yield Case({"X": np.float32([0, np.nan, np.inf, -np.inf])})


def Inverse(rng):
    for size in (3, 1, 2, 4, 7):
        yield Case({"X": floats(rng, size, size) + 8 * np.eye(size, dtype=np.float32)[::-1]})


def StftNorm(rng):
    for n_fft, hop, width, length in [(8, 4, 8, 32), (6, 2, 6, 11), (8, 3, 4, 12), (5, 2, 5, 13), (8, 3, 5, 11)]:
        sizes = {"n_fft": np.int64(n_fft), "hop_length": np.int64(hop), "frame_length": np.int64(n_fft)}
        inputs = {"signal": floats(rng, 1, length), "window": floats(rng, width), **sizes}
        yield Case(inputs, atol=1e-4)
        yield Case(inputs, {"onesided": 0}, atol=1e-4)


def SplitSignalSegments(rng):
    for rate, frame, hop, threshold in [(1000, 16, 8, -20), (2200, 10, 3, -6), (800, 25, 10, -90)]:
        loudness = np.repeat(np.float32([0.01, 1, 0.01, 0.01, 0.3, 0.01, 1]), 50)
        sizes = {"sample_rate": np.int64([rate]), "frame_ms": np.int64([frame]), "hop_ms": np.int64([hop])}
        inputs = {"signal": floats(rng, 1, 350) * loudness, "threshold_db": np.float32([threshold]), **sizes}
        yield Case(inputs)
    yield Case({**inputs, "signal": np.zeros((1, 100), np.float32)})


def MergeSignalSegments(rng):
    yield Case({"segments": np.int64([[0, 10], [15, 40], [20, 30], [46, 50]]), "max_gap": np.int64([5])})
    for count in (0, 1, 9):
        yield Case({"segments": np.sort(rng.integers(0, 99, (count, 2))), "max_gap": np.int64(0)})


def AudioDecoder(rng):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(integers(rng, np.int16, 8).tobytes())
    yield Case({"file": np.frombuffer(file.getvalue(), np.uint8)})


def _png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def DecodeImage(rng):
    header, row = struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0), bytes([0, 10, 20, 30])
    chunks = _png_chunk(b"IHDR", header) + _png_chunk(b"IDAT", zlib.compress(row)) + _png_chunk(b"IEND", b"")
    yield Case({"file": np.frombuffer(b"\x89PNG\r\n\x1a\n" + chunks, np.uint8)})


def EncodeImage(rng):
    yield Case({"image": integers(rng, np.uint8, 2, 3, 3)}, {"format": "png"})


def _drawing(rng, count, classes):
    corners, sizes = rng.integers(-6, 40, (count, 2)) / 2, rng.integers(0, 40, (count, 2)) / 2
    boxes = np.column_stack([corners, corners + sizes, rng.permutation(count), rng.integers(0, classes, count)])
    return {"image": integers(rng, np.uint8, 24, 30, 3), "boxes": boxes.astype(np.float32)}


def DrawBoundingBoxes(rng):
    yield Case(_drawing(rng, 3, 2))
    yield Case(_drawing(rng, 0, 2))
    yield Case(_drawing(rng, 5, 5), {"num_classes": 1}, idle=("num_classes",))
    for mode, thickness in [("XYXY", 1), ("XYWH", 2), ("CENTER_XYWH", 3)]:
        for by_class in (0, 1):
            yield Case(_drawing(rng, 15, 40), {"mode": mode, "thickness": thickness, "colour_by_classes": by_class})


_BERT = {"vocab_file": "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nplay\n##ing"}
_TRIE = {"vocab": "1 'a' 1\n2 'b' 1\n3 'ab' 2"}


def _ids(*tokens):
    return {token: number for number, token in enumerate(tokens)}


def _bpe(merges, *tokens):
    attributes = {"vocab": json.dumps(_ids(*tokens), ensure_ascii=False), "merges": merges}
    return Case({"text": _text(["ab", "ba"])}, attributes, outputs=("attention_mask",))


def BasicTokenizer(rng):
    yield Case({"text": _text(["Hello, world"])})


def BertTokenizer(rng):
    yield Case({"text": _text(["Playing"])}, _BERT)


def HfBertTokenizer(rng):
    yield Case({"text": _text(["Play", "Playing"])}, _BERT, outputs=("token_type_ids",))


def BertTokenizerDecoder(rng):
    yield Case({"ids": np.int64([5, 6]), "positions": np.int64([[0, 2]])}, _BERT)


def WordpieceTokenizer(rng):
    attributes = {"vocab": json.dumps(_ids("play", "##ing")), "suffix_indicator": "##", "unknown_token": "[UNK]"}
    yield Case({"text": _text(["playing"]), "text_splits": np.int64([0, 1])}, attributes)


def GPT2Tokenizer(rng):
    yield _bpe("a b", "a", "b", "ab", "<|endoftext|>")


def RobertaTokenizer(rng):
    yield _bpe("a b", "<s>", "<pad>", "</s>", "<unk>", "a", "b", "ab")


def CLIPTokenizer(rng):
    yield _bpe("a b</w>", "a", "b", "a</w>", "b</w>", "ab</w>")


def SpmTokenizer(rng):
    yield _bpe("a b", "<unk>", "<s>", "</s>", "▁", "a", "b", "ab")


def HfJsonTokenizer(rng):
    attributes = {
        "tokenizer_config": json.dumps({"tokenizer_class": "GPT2Tokenizer"}),
        "tokenizer_vocab": json.dumps({"model": {"vocab": _ids("a", "b", "ab"), "merges": ["a b"]}}),
    }
    yield Case({"text": _text(["ab", "ba"])}, attributes)


def BpeDecoder(rng):
    yield Case({"ids": np.int64([[0, 1]])}, {"id_vocab": "a\nĠb", "byte_decoder": "288\t32"})


def SentencepieceTokenizer(rng):
    flags = {"add_bos": np.array([True]), "add_eos": np.array([True]), "reverse": np.array([False])}
    inputs = {"text": _text(["a aa"]), "nbest_size": np.int64([0]), "alpha": np.float32([0]), **flags}
    # A model of the pieces <unk>, <s>, </s>, ▁ and a.
    yield Case(inputs, {"model": "CgkKBTx1bms+GAIKBwoDPHM+GAMKCAoEPC9zPhgDCgUKA+KWgQoDCgFh"})


def TrieTokenizer(rng):
    yield Case({"text": _text(["aba", "b"])}, _TRIE)


def TrieDetokenizer(rng):
    yield Case({"ids": np.int64([[3, 1], [2, 0]])}, _TRIE)
