"""What the built-in notes say puts an operator into a model, held to onnxruntime's optimizers and to the tools."""

import ast
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as native
from packaging.version import Version

from opdocgen.base.files import InputTracker
from opdocgen.notes import BuiltInFacts
from opdocgen.notes.reading import read_note
from tools.compile_notes import SOURCE

pytestmark = pytest.mark.skipif(Version(onnxruntime.__version__) < Version("1.32"), reason="written for a later one")
NCHWC = "com.microsoft.nchwc"
LEVELS = {
    "none": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
}
BELOW = dict(zip(list(LEVELS)[1:], LEVELS, strict=False))


def label(domain, name):
    """The tables below leave out com.microsoft."""
    return name if domain == "com.microsoft" else f"{domain or 'ai.onnx'}.{name}"


FACTS = {
    label(path.parent.name, path.stem): read_note(path, InputTracker(), BuiltInFacts).facts
    for path in sorted(SOURCE.glob("*/*.md"))
    if re.search("^made_by:", path.read_text(encoding="utf-8"), re.MULTILINE)
}
MAKERS = {(operator, maker.name): maker for operator, facts in FACTS.items() for maker in facts.made_by}
RMS_NORM = "ai.onnx.SimplifiedLayerNormalization"


def each_of(keys):
    return pytest.mark.parametrize("key", list(keys), ids="-".join)


def quoted(key):
    """Gives the spans of code in a description."""
    return set(re.findall("`(.+?)`", MAKERS[key].description))


def operators(model):
    return {label(node.domain, node.op_type) for node in model.graph.node}


# Models


def with_constants(model, is_constant):
    """Turns inputs into initializers. Floats are drawn from 0.5 to 1, and integers are 1."""
    rng = np.random.default_rng(0)
    for each in [each for each in model.graph.input if is_constant(each.name)]:
        tensor = each.type.tensor_type
        dtype, shape = helper.tensor_dtype_to_np_dtype(tensor.elem_type), [dim.dim_value for dim in tensor.shape.dim]
        value = rng.uniform(0.5, 1, shape) if dtype.kind == "f" else np.ones(shape)
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value).astype(dtype), each.name))
        model.graph.input.remove(each)
    return model


def graph(text, opset=17):
    """Gives a function that makes the model. An input whose name starts with a capital is a constant."""

    def make():
        imports = f'"" : {opset}' + ', "com.microsoft" : 1' * ("com.microsoft" in text)
        model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> g {text}")
        for position, node in enumerate(model.graph.node):
            node.name = f"{node.op_type}_{position}"
        return with_constants(model, lambda name: name[0].isupper())

    return make


def equivalent(operator, constants="scale|zero_point"):
    def make():
        model = onnx.parser.parse_model(FACTS[operator].equivalent)
        return with_constants(model, partial(re.search, constants))

    return make


def one_node(call, shape, constants=""):
    inputs = ", ".join(filter(None, [f"float[{shape}] x", constants]))
    return graph(f"({inputs}) => (float[{re.sub('[0-9]+', '?', shape)}] y) {{ y = {call} }}")


def after_conv(call):
    """32 channels fill whole blocks on every processor."""
    return graph(f"""(float[1, 32, 4, 4] x, float[32, 32, 1, 1] W) => (float[1, 32, ?, ?] y)
        <float[4] factors = {{1, 1, 2, 2}}> {{ c = Conv(x, W) y = {call} }}""")


def bert(embeddings):
    """One layer of self-attention, after the nodes that give `total`. A session fuses its mask only up to opset 12."""
    return graph(
        f"""(
        int64[1, 3] ids, int64[1, 3] segments, int64[1, 3] mask, float[1, 3, 8] x, float[8] Gain, float[8] Bias,
        float[10, 8] Words, float[6, 8] Positions, float[2, 8] Segments, float[8, 8] Wq, float[8, 8] Wk,
        float[8, 8] Wv, float[8, 8] Wo, float[8] Bq, float[8] Bk, float[8] Bv, float[8] Bo
    ) => (float[1, 3, 8] y) <
        int64[4] heads = {{0, 0, 2, 4}}, int64[3] merged = {{0, 0, 8}}, int64[1, 3] steps = {{0, 1, 2}},
        float one = {{1}}, float root = {{2}}, float low = {{-10000}}
    > {{
        {embeddings}
        h = LayerNormalization<axis = -1, epsilon = 1e-5>(total, Gain, Bias)
        q1 = MatMul(h, Wq) q2 = Add(q1, Bq) q3 = Reshape(q2, heads) q = Transpose<perm = [0, 2, 1, 3]>(q3)
        k1 = MatMul(h, Wk) k2 = Add(k1, Bk) k3 = Reshape(k2, heads) k = Transpose<perm = [0, 2, 3, 1]>(k3)
        v1 = MatMul(h, Wv) v2 = Add(v1, Bv) v3 = Reshape(v2, heads) v = Transpose<perm = [0, 2, 1, 3]>(v3)
        m1 = Unsqueeze<axes = [1]>(mask) m2 = Unsqueeze<axes = [2]>(m1) m3 = Cast<to = 1>(m2)
        m4 = Sub(one, m3) m = Mul(m4, low)
        s1 = MatMul(q, k) s2 = Div(s1, root) s3 = Add(s2, m) s = Softmax<axis = 3>(s3)
        o1 = MatMul(s, v) o2 = Transpose<perm = [0, 2, 1, 3]>(o1) o3 = Reshape(o2, merged)
        o4 = MatMul(o3, Wo) o = Add(o4, Bo) residual = Add(o, h)
        y = LayerNormalization<axis = -1, epsilon = 1e-5>(residual, Gain, Bias)
    }}""",
        12,
    )


SELF_ATTENTION = bert("total = Relu(x)")
BERT = bert("""w = Gather(Words, ids) p = Gather(Positions, steps) t = Gather(Segments, segments)
    both = Add(w, p) total = Add(both, t)""")
MOBILE_CLIP = graph("""(float[1, 8, 2, 2] x, float[8, 24] W, float[8, 8] Wo, float[8] Bo) => (float[1, 4, 8] y) <
    int64[3] flat = {1, 8, 4}, int64[5] heads = {1, 4, 3, 2, 4}, int64[3] thirds = {1, 1, 1},
    int64[3] merged = {1, 4, 8}, int64[1] front = {0}, int64[1] middle = {2}, float scale = {0.5}
> {
    x1 = Reshape(x, flat) x2 = Transpose<perm = [0, 2, 1]>(x1) x3 = MatMul(x2, W) x4 = Reshape(x3, heads)
    q1, k1, v1 = Split<axis = 2>(x4, thirds)
    q2 = Transpose<perm = [2, 0, 3, 1, 4]>(q1) q3 = Squeeze(q2, front) q = Mul(q3, scale)
    k2 = Squeeze(k1, middle) k = Transpose<perm = [0, 2, 3, 1]>(k2)
    v2 = Transpose<perm = [2, 0, 3, 1, 4]>(v1) v = Squeeze(v2, front)
    s1 = MatMul(q, k) s = Softmax<axis = -1>(s1) o1 = MatMul(s, v) o2 = Transpose<perm = [0, 2, 1, 3]>(o1)
    o3 = Reshape(o2, merged) o4 = MatMul(o3, Wo) y = Add(o4, Bo)
}""")
DOT_PRODUCT_ATTENTION = graph(
    """(float[1, 2, 3, 4] q, float[1, 2, 3, 4] k, float[1, 2, 3, 4] v) => (float[1, 2, 3, 4] y)
    <float root = {2}> {
    t = Transpose<perm = [0, 1, 3, 2]>(k) p = MatMul(q, t) s = Div(p, root) w = Softmax<axis = -1>(s) y = MatMul(w, v)
}""",
    18,
)
ERF_GELU = graph("""(float[1, 2, 8] x) => (float[1, 2, 8] y)
    <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
    a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)
}""")
TANH_GELU = graph("""(float[1, 2, 8] input, float[8, 8] W) => (float[1, 2, 8] y)
    <float three = {3}, float small = {0.044715}, float root = {0.7978845608}, float one = {1}, float half = {0.5}> {
    x = MatMul(input, W) a = Pow(x, three) b = Mul(a, small) c = Add(x, b) d = Mul(c, root) e = Tanh(d)
    f = Add(e, one) h = Mul(x, half) gelu = Mul(h, f) y = Relu(gelu)
}""")
BIASED_GELU = graph(
    """(float[1, 2, 8] x, float[8, 8] W, float[8] B) => (float[1, 2, 8] y) {
    p = MatMul(x, W) s = Add(p, B) y = Gelu(s)
}""",
    20,
)
SKIP_NORM = graph("""(float[1, 2, 8] x, float[1, 2, 8] skip, float[8] Gain, float[8] Bias) => (float[1, 2, 8] y) {
    a = Relu(x) b = Relu(skip) total = Add(a, b) y = LayerNormalization<axis = -1, epsilon = 1e-5>(total, Gain, Bias)
}""")


def rms_norm(first, division="normal = Div(total, root)"):
    return graph(
        f"""(float[1, 2, 8] x, float[1, 2, 8] skip, float[8] Gain) => (float[1, 2, 8] y)
        <float two = {{2}}, float epsilon = {{1e-6}}, int64[1] last = {{-1}}> {{
        a = Relu(x) b = Relu(skip) total = {first}(a, b) squares = Pow(total, two)
        mean = ReduceMean<keepdims = 1, noop_with_empty_axes = 0>(squares, last)
        padded = Add(mean, epsilon) root = Sqrt(padded) {division} y = Mul(Gain, normal)
    }}""",
        18,
    )


def group_norm(first):
    ones, zeros = ", ".join("1" * 32), ", ".join("0" * 32)
    return graph(f"""(float[1, 32, 2, 2] x, float[1, 32, 2, 2] skip, float[32, 1, 1] Gain, float[32, 1, 1] Bias)
        => (float[1, 32, 2, 2] y)
        <int64[3] groups = {{0, 32, -1}}, float[32] ones = {{{ones}}}, float[32] zeros = {{{zeros}}}> {{
        total = {first} shape = Shape(total) a = Reshape(total, groups)
        b = InstanceNormalization<epsilon = 1e-5>(a, ones, zeros) c = Reshape(b, shape) d = Mul(c, Gain)
        y = Add(d, Bias)
    }}""")


def quantized(nodes):
    return graph(f"""(int8[1, 2, 8] x, int8[8, 8] W, float[8] Gain, float[8] Bias) => (float[1, 2, 8] y)
        <float scale = {{0.1}}, int8 zero = {{0}}> {{
        a = DequantizeLinear(x, scale, zero) {nodes} c = QuantizeLinear(b, scale, zero)
        y = DequantizeLinear(c, scale, zero)
    }}""")


FEED_FORWARD = graph("""(
    float[1, 2, 8] x, float[1, 2, 8] skip, float[8] Gain, float[8] Bias, float[8, 16] Up, float[16] UpBias,
    float[8, 8] Down, float[8] DownBias
) => (float[1, 2, 8] y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] last = {-1}> {
    a = Relu(x) b = Relu(skip) total = Add(a, b) h = LayerNormalization<axis = -1, epsilon = 1e-5>(total, Gain, Bias)
    p = MatMul(h, Up) s = Add(UpBias, p)
    shape = Shape(s) size = Gather(shape, last) odd = Add(size, one) half = Div(odd, two)
    middle = Mul(half, one) end = Mul(half, two) left = Slice(s, zero, middle, last) right = Slice(s, middle, end, last)
    gate = com.microsoft.Gelu(right) gated = Mul(left, gate) d = MatMul(gated, Down) e = Add(DownBias, d)
    y = Add(e, total)
}""")
FOUR_BIT_MATMUL = graph(
    """(float[2, 32] x, uint4[32, 4] W, float[1, 4] Scales) => (float[2, 4] y) {
    w = DequantizeLinear<axis = 0, block_size = 32>(W, Scales) y = MatMul(x, w)
}""",
    21,
)
CONV_AND_ADD = graph("""(float[1, 2, 4, 4] x, float[1, 2, 4, 4] z, float[2, 2, 1, 1] w, float[2] B)
    => (float[1, 2, 4, 4] y) { c = Conv(x, w, B) s = Add(c, z) y = Relu(s) }""")
PROJECTED_ATTENTION = graph(
    """(
    float[1, 3, 8] x, float[8, 8] Wq, float[8, 8] Wk, float[8, 8] Wv, float[8] Bq, float[8] Bk, float[8] Bv
) => (float[1, 3, 8] y) <int64[4] heads = {1, 3, 2, 4}, int64[3] merged = {1, 3, 8}, float root = {2}> {
    q1 = MatMul(x, Wq) q2 = Add(q1, Bq) q3 = Reshape(q2, heads) q = Transpose<perm = [0, 2, 1, 3]>(q3)
    k1 = MatMul(x, Wk) k2 = Add(k1, Bk) k3 = Reshape(k2, heads) k = Transpose<perm = [0, 2, 3, 1]>(k3)
    v1 = MatMul(x, Wv) v2 = Add(v1, Bv) v3 = Reshape(v2, heads) v = Transpose<perm = [0, 2, 1, 3]>(v3)
    s1 = MatMul(q, k) s2 = Div(s1, root) s = Softmax<axis = -1>(s2)
    o1 = MatMul(s, v) o2 = Transpose<perm = [0, 2, 1, 3]>(o1) y = Reshape(o2, merged)
}""",
    18,
)
ROTATION = graph(
    """(float[1, 2, 3, 4] x, int64[1, 3] positions, float[1, 2, 1] Frequencies) => (float[1, 2, 3, 4] y)
    <int64[1] zero = {0}, int64[1] one = {1}, int64[1] half = {2}, int64[1] last = {3}, int64[1] end = {4}> {
    p1 = Unsqueeze(positions, one) p = Cast<to = 1>(p1) a1 = MatMul(Frequencies, p) a2 = Transpose<perm = [0, 2, 1]>(a1)
    angles = Concat<axis = -1>(a2, a2) c1 = Cos(angles) s1 = Sin(angles) c = Unsqueeze(c1, one) s = Unsqueeze(s1, one)
    left = Slice(x, zero, half, last, one) right = Slice(x, half, end, last, one) negated = Neg(right)
    turned = Concat<axis = -1>(negated, left) straight = Mul(x, c) across = Mul(turned, s) y = Add(straight, across)
}""",
    18,
)
CONV = after_conv("Identity(c)")
MATMUL = one_node("MatMul(x, W)", "2, 32", "float[32, 4] W")

# A session's optimizers

QDQ = "QDQSelectorActionTransformer"
CALLS = {
    "Add": "Add(x, x)",
    "Mul": "Mul(x, x)",
    "AveragePool": "AveragePool<kernel_shape = [2, 2]>(x)",
    "GlobalAveragePool": "GlobalAveragePool(x)",
    "Concat": "Concat<axis = 1>(x, x)",
    "LeakyRelu": "LeakyRelu(x)",
    "Sigmoid": "Sigmoid(x)",
    "Softmax": "Softmax(x)",
    "Where": "Where(Condition, x, x)",
}
"""By the name that follows QLinear."""
OPTIMIZED = {
    ("Attention", "AttentionFusion"): SELF_ATTENTION,
    ("MultiHeadAttention", "AttentionFusion"): MOBILE_CLIP,
    ("EmbedLayerNormalization", "EmbedLayerNormFusion"): BERT,
    ("SkipLayerNormalization", "SkipLayerNormFusion"): SKIP_NORM,
    (RMS_NORM, "SimplifiedLayerNormFusion"): rms_norm("Sub"),
    ("Gelu", "GeluFusionL2"): ERF_GELU,
    ("BiasGelu", "BiasGeluFusion"): equivalent("BiasGelu"),
    ("FastGelu", "FastGeluFusion"): TANH_GELU,
    ("FastGelu", "BiasGeluFusion"): equivalent("FastGelu"),
    ("FastGelu", "GeluApproximation"): ERF_GELU,
    ("QuickGelu", "QuickGeluFusion"): equivalent("QuickGelu"),
    ("FusedConv", "ConvActivationFusion"): equivalent("FusedConv"),
    # The weights are fed, so that the blocked layout does not take it first.
    ("FusedConv", "ConvAddActivationFusion"): CONV_AND_ADD,
    ("FusedGemm", "GemmActivationFusion"): equivalent("FusedGemm"),
    ("FusedMatMul", "MatmulTransposeFusion"): graph("""(float[2, 4] a, float[2, 4] b) => (float[2, 2] y) {
        t = Transpose<perm = [1, 0]>(b) y = MatMul(a, t) }"""),
    ("FusedMatMul", "MatMulScaleFusion"): graph("""(float[2, 4] a, float[4, 2] b, float Scale) => (float[2, 2] y) {
        p = MatMul(a, b) y = Mul(p, Scale) }"""),
    ("DynamicQuantizeMatMul", "DynamicQuantizeMatMulFusion"): equivalent("DynamicQuantizeMatMul", "^[Bb]"),
    ("MatMulIntegerToFloat", "MatMulIntegerToFloatFusion"): equivalent("MatMulIntegerToFloat", "^[Bb]"),
    ("MatMulIntegerToFloat", QDQ): graph("""(uint8[2, 4] a, uint8[4, 2] b, float Scale, uint8 Zero) => (float[2, 2] y) {
        p = DequantizeLinear(a, Scale, Zero) q = DequantizeLinear(b, Scale, Zero) y = MatMul(p, q) }"""),
    ("MatMulNBits", QDQ): FOUR_BIT_MATMUL,
    ("MatMulNBits", "DQMatMulNBitsFusion"): FOUR_BIT_MATMUL,
    **{(f"QLinear{name}", QDQ): equivalent(f"QLinear{name}") for name in CALLS},
    ("QGemm", QDQ): graph("""(uint8[2, 4] a, uint8[4, 2] B, float Scale, uint8 Zero) => (uint8[2, 2] y) {
        p = DequantizeLinear(a, Scale, Zero) q = DequantizeLinear(B, Scale, Zero) r = Gemm(p, q)
        y = QuantizeLinear(r, Scale, Zero) }"""),
    ("QLinearConv", "NhwcTransformer"): equivalent("QLinearConv", "^[wB]|scale|zero_point"),
    ("NhwcMaxPool", "TransposeOptimizer_CPUExecutionProvider"): equivalent("NhwcMaxPool"),
    ("NhwcMaxPool", "NhwcTransformer"): graph("""(uint8[1, 2, 4, 4] x, uint8[2, 2, 1, 1] W, float S, uint8 Z)
        => (uint8[1, 2, 3, 3] y) { c = QLinearConv(x, S, Z, W, S, Z, S, Z) y = MaxPool<kernel_shape = [2, 2]>(c) }"""),
    **{
        (f"{NCHWC}.{name}", "NchwcTransformer"): model
        for name, model in {
            "Conv": CONV,
            "ReorderInput": CONV,
            "ReorderOutput": CONV,
            "MaxPool": one_node("MaxPool<kernel_shape = [2, 2]>(x)", "1, 32, 4, 4"),
            "AveragePool": one_node("AveragePool<kernel_shape = [2, 2]>(x)", "1, 32, 4, 4"),
            "GlobalMaxPool": after_conv("GlobalMaxPool(c)"),
            "GlobalAveragePool": after_conv("GlobalAveragePool(c)"),
            "Upsample": after_conv(
                'Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(c, "", factors)'
            ),
        }.items()
    },
}
ELSEWHERE = {
    ("BiasDropout", "BiasDropoutFusion"): "CUDA",
    ("BiasSoftmax", "BiasSoftmaxFusion"): "CUDA",
    ("FusedMatMulActivation", "MatMulActivationFusion"): "DirectML",
    ("MatMulNBitsMlp", "MatMulNBitsMlpFusion"): "WebGPU",
    ("MatMulNBitsQLoRA", "MatMulNBitsQLoRAFusion"): "WebGPU",
    ("MatMulNBitsQkv", "MatMulNBitsQkvFusion"): "WebGPU",
    ("NhwcFusedConv", "NhwcTransformer"): "Arm",
    ("SwiGLU", "SwiGluFusion"): "CUDA",
}
"""Optimizers that make the operator only for another provider or processor. These were read in the source."""
SESSION_OPTIONS = {
    ("CausalConvWithState", "ep.cuda.runtime_fusion.causal_conv_with_state"): "CUDA",
    ("EPContext", "ep.context_enable"): "QNN",
    ("ScaledSiLU", "ep.cuda.runtime_fusion.unit_swish"): "CUDA",
}
"""Options with which another provider makes the operator. These were read in the source too."""


def optimized(model, level, disabled=(), entries=(), severity=3):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.optimized_model_filepath = LEVELS[level], "optimized.onnx"
    options.intra_op_num_threads, options.log_severity_level = 1, severity
    for entry in entries:
        options.add_session_config_entry(entry, "1")
    onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"], disabled_optimizers=list(disabled)
    )
    return operators(onnx.load("optimized.onnx"))


@each_of(OPTIMIZED)
def test_an_optimizer_makes_the_operator_from_its_level_on_unless_disabled(key):
    (operator, name), level, model = key, MAKERS[key].level.value, OPTIMIZED[key]()
    if operator.startswith(NCHWC) and all(each.domain != NCHWC for each in native.get_all_operator_schema()):
        pytest.skip("this build or processor has no blocked layout")
    entries = re.findall("session option `(.+?)` is `1`", MAKERS[key].description)
    assert operator in optimized(model, level, entries=entries)
    assert operator not in optimized(model, BELOW[level], entries=entries)
    assert operator not in optimized(model, level, [name], entries)
    if entries:
        assert operator not in optimized(model, level)


@cache
def library():
    """Where the Python module does not hold the runtime, a library beside it does."""
    folder = Path(native.__file__).parent
    return [path.read_bytes() for path in {Path(native.__file__), *folder.glob("onnxruntime.dll")}]


@each_of(ELSEWHERE | SESSION_OPTIONS)
def test_a_maker_for_other_hardware_exists_and_names_it(key):
    assert (ELSEWHERE | SESSION_OPTIONS)[key] in MAKERS[key].description
    assert any(key[1].encode() in each for each in library())


# Those for WebGPU are registered only with that provider, and the one for Arm is run above for other operators.
@each_of(key for key, where in ELSEWHERE.items() if where not in ("WebGPU", "Arm"))
def test_an_optimizer_for_another_provider_runs_from_its_level_on_unless_disabled(key, capfd):
    def runs(level, disabled=()):
        optimized(MATMUL(), level, disabled, severity=1)
        return f"GraphTransformer {key[1]} modified" in capfd.readouterr().err.replace("\0", "")

    level = MAKERS[key].level.value
    assert runs(level) and not runs(BELOW[level]) and not runs(level, [key[1]])


# Tools that are run

TRANSFORMERS = "onnxruntime.transformers.optimizer"
PACKING = "onnxruntime.transformers.convert_to_packing_mode"
QUANTIZE = "onnxruntime.quantization.quantize"
NBITS = "onnxruntime.quantization.matmul_nbits_quantizer"
BNB4 = "onnxruntime.quantization.matmul_bnb4_quantizer"
ONNXSCRIPT = "onnxscript.rewriter.ort_fusions"
CVT = "onnxruntime_extensions.cvt"
STEPS = "onnxruntime_extensions.tools.pre_post_processing"
GENAI = "onnxruntime_genai.models.builder"


@dataclass(frozen=True)
class Run:
    """Functions that take the tool's module and give a model."""

    makes: Callable
    avoids: Callable | None = None
    names: tuple = ()
    """The options and functions that they use, which the description must name."""


def fusion(model, option, kind="bert", **others):
    def run(tool, is_on):
        options = tool.FusionOptions(kind)
        assert {option, *others} <= vars(options).keys()
        vars(options).update({option: is_on, **others})
        return tool.optimize_model(model(), kind, 2, 8, options, opt_level=0).model

    return Run(partial(run, is_on=True), partial(run, is_on=False), (option, *others))


def packing(**options):
    def run(tool):
        optimizer = import_module(TRANSFORMERS)
        fusions = optimizer.FusionOptions("bert")
        vars(fusions).update(options)
        fused = optimizer.optimize_model(SELF_ATTENTION(), "bert", 2, 8, fusions, opt_level=0)
        assert '"--convert_to_packing_mode"' in Path(optimizer.__file__).read_text(encoding="utf-8")
        tool.PackingMode(fused).convert(use_symbolic_shape_infer=False)
        return fused.model

    return Run(run, names=("--convert_to_packing_mode",))


def statically(tool, model, **options):
    shapes = {each.name: [dim.dim_value for dim in each.type.tensor_type.shape.dim] for each in model.graph.input}
    batches = iter([{name: np.random.default_rng(0).random(shape, np.float32) for name, shape in shapes.items()}])
    tool.quantize_static(model, "quantized.onnx", SimpleNamespace(get_next=lambda: next(batches, None)), **options)
    return onnx.load("quantized.onnx")


def q_operator(model, **extra):
    def run(tool, **options):
        types = {"activation_type": tool.QuantType.QUInt8, "weight_type": tool.QuantType.QUInt8}
        return statically(tool, model(), extra_options=dict(extra), **types, **options)

    names = ("quantize_static", "quant_format", "QOperator", "QDQ", *extra)
    return Run(lambda tool: run(tool, quant_format=tool.QuantFormat.QOperator), run, names)


def float_node(call):
    """The quantizer takes some operators only if it has quantized their input."""
    return graph(f"""(float[1, 4, 2, 2] input, float[2, 2] W, bool[2] Condition) => (float[?, ?, ?, ?] y) {{
        x = MatMul(input, W) y = {call} }}""")


def dynamically(model):
    def run(tool, excludes):
        source = model()
        excluded = [node.name for node in source.graph.node if excludes]
        tool.quantize_dynamic(source, "quantized.onnx", nodes_to_exclude=excluded)
        return onnx.load("quantized.onnx")

    return Run(partial(run, excludes=False), partial(run, excludes=True), ("quantize_dynamic", "nodes_to_exclude"))


def processed(quantizer):
    quantizer.process()
    return quantizer.model.model


def rewritten(model):
    def run(rewrite):
        ir = import_module("onnxscript").ir
        rewrite(loaded := ir.from_proto(model()))
        return ir.to_proto(loaded)

    return Run(
        lambda tool: run(tool.optimize_for_ort),
        lambda _: run(import_module("onnxscript.optimizer").optimize),
        ("optimize_for_ort", "onnxscript.optimizer.optimize"),
    )


def step(name, *inputs, **tokenizer):
    """Appends the step to a model that passes on values of these types."""

    def run(tool):
        Path("vocabulary").write_text('{"a": 0}', encoding="utf-8")
        taken, given = (", ".join(f"{each} {side}{n}" for n, each in enumerate(inputs)) for side in "xy")
        nodes = " ".join(f"y{n} = Identity(x{n})" for n in range(len(inputs)))
        arguments = [tool.TokenizerParam("vocabulary", **tokenizer)] if tokenizer else []
        pipeline = tool.PrePostProcessor([], 18)
        pipeline.add_post_processing([getattr(tool, name)(*arguments)])
        return pipeline.run(graph(f"({taken}) => ({given}) {{ {nodes} }}", 18)())

    return Run(run, names=(name,))


CONTRIB_QDQ = Run(
    lambda tool: statically(tool, MATMUL(), extra_options={"UseQDQContribOps": True}),
    lambda tool: statically(tool, MATMUL()),
    ("quantize_static", "UseQDQContribOps"),
)
LOOKUP = graph("(int64[2] ids, float[4, 32] Table) => (float[2, 32] y) { y = Gather(Table, ids) }", 21)
RECIPROCAL = "inverse = Reciprocal(root) normal = Mul(total, inverse)"
RUNS = {
    ("Attention", TRANSFORMERS): fusion(SELF_ATTENTION, "enable_attention"),
    ("MultiHeadAttention", TRANSFORMERS): fusion(SELF_ATTENTION, "enable_attention", use_multi_head_attention=True),
    ("EmbedLayerNormalization", TRANSFORMERS): fusion(BERT, "enable_embed_layer_norm"),
    ("SkipLayerNormalization", TRANSFORMERS): fusion(SKIP_NORM, "enable_skip_layer_norm"),
    ("SkipSimplifiedLayerNormalization", TRANSFORMERS): fusion(rms_norm("Add"), "enable_skip_layer_norm"),
    (RMS_NORM, TRANSFORMERS): fusion(rms_norm("Sub"), "enable_layer_norm"),
    ("Gelu", TRANSFORMERS): fusion(ERF_GELU, "enable_gelu"),
    ("BiasGelu", TRANSFORMERS): fusion(BIASED_GELU, "enable_bias_gelu"),
    ("FastGelu", TRANSFORMERS): fusion(TANH_GELU, "enable_gelu"),
    ("QuickGelu", TRANSFORMERS): fusion(equivalent("QuickGelu"), "enable_gelu"),
    ("GemmFastGelu", TRANSFORMERS): fusion(TANH_GELU, "enable_gemm_fast_gelu"),
    ("GroupNorm", TRANSFORMERS): fusion(group_norm("Relu(x)"), "enable_group_norm", "unet"),
    ("SkipGroupNorm", TRANSFORMERS): fusion(group_norm("Add(x, skip)"), "enable_skip_group_norm", "vae"),
    ("NhwcConv", TRANSFORMERS): fusion(after_conv("Relu(c)"), "enable_nhwc_conv", "unet"),
    ("BiasSplitGelu", TRANSFORMERS): fusion(FEED_FORWARD, "enable_bias_splitgelu", "unet"),
    ("BiasAdd", TRANSFORMERS): fusion(FEED_FORWARD, "enable_bias_add", "unet"),
    ("QOrderedGelu", TRANSFORMERS): fusion(quantized("b = com.microsoft.Gelu(a)"), "enable_gelu"),
    ("QOrderedLayerNormalization", TRANSFORMERS): fusion(
        quantized("b = LayerNormalization(a, Gain, Bias)"), "enable_layer_norm"
    ),
    ("QOrderedMatMul", TRANSFORMERS): fusion(
        quantized("w = DequantizeLinear(W, scale, zero) p = MatMul(a, w) b = Add(p, Bias)"), "enable_qordered_matmul"
    ),
    ("PackedAttention", PACKING): packing(),
    ("PackedMultiHeadAttention", PACKING): packing(use_multi_head_attention=True),
    ("RemovePadding", PACKING): packing(),
    ("RestorePadding", PACKING): packing(),
    **{(f"QLinear{name}", QUANTIZE): q_operator(float_node(call)) for name, call in CALLS.items() if name != "Where"},
    ("QLinearWhere", QUANTIZE): q_operator(float_node(CALLS["Where"]), ForceQuantizeNoInputCheck=True),
    ("QGemm", QUANTIZE): q_operator(one_node("Gemm(x, W, B)", "2, 4", "float[4, 4] W, float[4] B")),
    ("QuantizeLinear", QUANTIZE): CONTRIB_QDQ,
    ("DequantizeLinear", QUANTIZE): CONTRIB_QDQ,
    ("QAttention", QUANTIZE): dynamically(
        one_node("com.microsoft.Attention<num_heads = 2>(x, W, B)", "1, 2, 4", "float[4, 12] W, float[12] B")
    ),
    ("QEmbedLayerNormalization", QUANTIZE): dynamically(
        graph("""(int32[1, 2] ids, float[4, 4] W, float[4, 4] P, float[2, 4] S, float[4] Gain, float[4] Bias)
            => (float[1, 2, 4] y, int32[1] n) {
            y, n = com.microsoft.EmbedLayerNormalization(ids, ids, W, P, S, Gain, Bias) }""")
    ),
    ("DynamicQuantizeLSTM", QUANTIZE): dynamically(
        graph("""(float[2, 1, 2] x, float[1, 8, 2] W, float[1, 8, 2] R) => (float[2, 1, 1, 2] y) {
            y = LSTM<hidden_size = 2>(x, W, R) }""")
    ),
    ("MatMulNBits", NBITS): Run(
        lambda tool: processed(tool.MatMulNBitsQuantizer(MATMUL())),
        lambda tool: processed(tool.MatMulNBitsQuantizer(MATMUL(), quant_format=tool.QuantFormat.QDQ)),
        ("quant_format", "QDQ"),
    ),
    ("GatherBlockQuantized", NBITS): Run(
        lambda tool: processed(tool.MatMulNBitsQuantizer(LOOKUP(), op_types_to_quantize=("Gather",))),
        lambda tool: processed(tool.MatMulNBitsQuantizer(LOOKUP())),
        ("op_types_to_quantize",),
    ),
    ("MatMulBnb4", BNB4): Run(
        lambda tool: processed(tool.MatMulBnb4Quantizer(MATMUL(), 0, 16)),
        lambda tool: processed(tool.MatMulBnb4Quantizer(MATMUL(), 0, 16, nodes_to_exclude=["MatMul_0"])),
        ("nodes_to_exclude",),
    ),
    ("Gelu", ONNXSCRIPT): rewritten(ERF_GELU),
    ("BiasGelu", ONNXSCRIPT): rewritten(BIASED_GELU),
    ("FusedMatMul", ONNXSCRIPT): rewritten(OPTIMIZED["FusedMatMul", "MatmulTransposeFusion"]),
    ("SkipLayerNormalization", ONNXSCRIPT): rewritten(SKIP_NORM),
    ("SkipSimplifiedLayerNormalization", ONNXSCRIPT): rewritten(rms_norm("Add", RECIPROCAL)),
    (RMS_NORM, ONNXSCRIPT): rewritten(rms_norm("Sub", RECIPROCAL)),
    ("GroupNorm", ONNXSCRIPT): rewritten(group_norm("Relu(x)")),
    ("MultiHeadAttention", ONNXSCRIPT): rewritten(DOT_PRODUCT_ATTENTION),
    ("Attention", ONNXSCRIPT): rewritten(PROJECTED_ATTENTION),
    ("RotaryEmbedding", ONNXSCRIPT): rewritten(ROTATION),
    ("ai.onnx.contrib.TrieTokenizer", CVT): Run(
        lambda tool: tool.gen_processing_models("TrieTokenizer", pre_kwargs={"vocab": "1 'a' 1"})[0],
        names=("gen_processing_models", "pre_kwargs"),
    ),
    ("ai.onnx.contrib.TrieDetokenizer", CVT): Run(
        lambda tool: tool.gen_processing_models("TrieTokenizer", {"vocab": "1 'a' 1"}, {"vocab": "1 'a' 1"})[1],
        names=("gen_processing_models", "pre_kwargs", "post_kwargs"),
    ),
    ("com.microsoft.extensions.DecodeImage", STEPS): step("ConvertImageToBGR", "uint8[n]"),
    ("com.microsoft.extensions.EncodeImage", STEPS): step("ConvertBGRToImage", "uint8[2, 2, 3]"),
    ("com.microsoft.extensions.DrawBoundingBoxes", STEPS): step("DrawBoundingBoxes", "uint8[2, 2, 3]", "float[1, 6]"),
    ("ai.onnx.contrib.BertTokenizer", STEPS): step("BertTokenizer", "string[1, 1]", is_sentence_pair=0),
    ("ai.onnx.contrib.HfBertTokenizer", STEPS): step("BertTokenizer", "string[1, 2]", is_sentence_pair=1),
    ("ai.onnx.contrib.BertTokenizerDecoder", STEPS): step(
        "BertTokenizerQADecoder", "float[1, 2]", "float[1, 2]", "int64[1, 2]", do_lower_case=0
    ),
    ("ai.onnx.contrib.SentencepieceTokenizer", STEPS): step("SentencePieceTokenizer", "string[1, 1]", tweaked_bos_id=0),
}


@each_of(RUNS)
def test_a_tool_makes_the_operator_unless_told_otherwise(key):
    run, tool = RUNS[key], import_module(key[1])
    assert set(run.names) <= quoted(key)
    operator = key[0]
    if "in the domain `com.microsoft.extensions`" in MAKERS[key].description:
        operator = operator.replace("ai.onnx.contrib", "com.microsoft.extensions")
    assert operator in operators(run.makes(tool))
    if run.avoids:
        assert operator not in operators(run.avoids(tool))


@pytest.mark.parametrize(("opset", "is_contrib"), [(20, True), (21, False)])
def test_the_quantizer_leaves_the_standard_for_4_bits_below_opset_21(opset, is_contrib):
    tool, model = import_module(QUANTIZE), MATMUL()
    model.opset_import[0].version = opset
    made = operators(statically(tool, model, weight_type=tool.QuantType.QInt4))
    assert ("QuantizeLinear" in made) == ("DequantizeLinear" in made) == is_contrib


# The source of tools

SOURCES = {
    TRANSFORMERS: ["transformers/fusion_*.py", "transformers/onnx_model_*.py"],
    "onnxruntime.transformers.convert_generation": [],
    "onnxruntime.transformers.models.llama.convert_to_onnx": ["transformers/convert_generation.py"],
    "onnxruntime.transformers.models.whisper.convert_to_onnx": [
        "transformers/models/whisper/whisper_chain.py",
        "transformers/models/whisper/whisper_jump_times.py",
    ],
    "onnxruntime.tools.pytorch_export_contrib_ops": [],
    "onnxruntime.tools.qnn.gen_qnn_ctx_onnx_model": [],
    ONNXSCRIPT: ["rewriter/ort_fusions/*.py"],
    CVT: ["_hf_cvt.py", "_torch_cvt.py"],
    GENAI: ["models/builders/**/*.py", "models/quantization/quant_config.py"],
}
"""The tools with entries that are not run, and the files in which each does its work, besides its own."""


@cache
def source_of(tool, package):
    """Gives all that the code says outside comments and docstrings, and the part of that which can name an operator."""
    own = package.joinpath(*tool.split(".")[1:])
    paths = [own / "__init__.py" if own.is_dir() else own.with_suffix(".py")]
    paths += [path for each in SOURCES[tool] for path in package.glob(each) if not path.stem.endswith("_test")]
    words, emitted = set(), set()
    for path in paths:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in docstrings:
                words.add(node.value)
                emitted.update([node.value], re.findall(r"::(\w+)", node.value))
            elif isinstance(node, ast.Call) and any(each.arg == "_domain" for each in node.keywords):
                emitted.add(getattr(node.func, "attr", None))  # as onnxscript writes a node
            words.update(getattr(node, field, None) for field in ("id", "attr", "arg", "name"))
    return words, emitted


def assert_in_source(key, package):
    words, emitted = source_of(key[1], package)
    name = key[0].rpartition(".")[2]
    assert name in emitted
    is_operator = {each.name for each in native.get_all_operator_schema()}.__contains__
    options = {each for each in quoted(key) if re.fullmatch(r"[-\w]+", each) and not is_operator(each)}
    assert options <= words


@each_of(key for key in MAKERS if key[1] in SOURCES and key[1] != GENAI and key not in RUNS)
def test_the_source_of_a_tool_has_the_operator_and_the_options(key):
    assert_in_source(key, Path(find_spec(key[1].partition(".")[0]).origin).parent)


@pytest.fixture(scope="module")
def genai(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genai")
    install = ["pip", "install", "--quiet", "--no-deps", "--target", folder, "onnxruntime-genai==0.18.0"]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    return folder / "onnxruntime_genai"


@pytest.mark.network
@pytest.mark.slow
@each_of(key for key in MAKERS if key[1] == GENAI)
def test_the_source_of_the_model_builder_has_the_operator_and_the_options(key, genai):
    assert_in_source(key, genai)


def test_every_entry_is_held_to_something():
    optimizers = {key for key, maker in MAKERS.items() if maker.level}
    tools = {key for key in MAKERS.keys() - optimizers if key[1] in SOURCES or key in RUNS}
    assert optimizers == OPTIMIZED.keys() | ELSEWHERE.keys()
    assert MAKERS.keys() - optimizers - tools == SESSION_OPTIONS.keys()
    assert RUNS.keys() <= tools


def test_the_form_of_the_entries():
    for operator, facts in FACTS.items():
        is_tool = [maker.level is None for maker in facts.made_by]
        assert len({maker.name for maker in facts.made_by}) == len(is_tool) <= 4, operator
        assert is_tool == sorted(is_tool), operator
        for maker in facts.made_by:
            sentences = re.split(r"(?<=\.) (?=[A-Z])", maker.description)
            assert maker.description.endswith(".") and len(sentences) <= (1 if maker.level else 2), operator
            assert not maker.level or maker.description.startswith("It "), operator
