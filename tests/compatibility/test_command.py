"""`opdocgen compat`: the rules one by one, the ways out, and the output."""

import json
import re

import onnx
import onnxruntime
import pytest

import opdocgen
from tests.helpers.oracle import error_of
from tests.helpers.support import parse_model, predicted, refusal, run, save_model, write

GQA = """g (float[1,1,16] q, int32[1] lengths, int32 total) => (float[1,1,16] y) {
    [attn] y, k, v = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=2, softcap=1.0>
        (q, q, q, , , lengths, total)
}"""
CONV = "g ({0}[1,1,2] x) => ({0}[1,1,1] y) {{ y = Conv(x, x) }}"
UNARY = "g ({0}[2] x) => ({0}[2] y) {{ y = {1} }}"
LOCAL = """g (float[1,1,2] x) => (float[1,1,1] y) {{ y = local.F<kind={0}>(x) }}
<domain: "local", opset_import: ["": 17]>
F <kind> (a) => (b) {{ c = Cast<to: int = @kind>(a) [inner] d = Conv(c, c) b = Cast<to=1>(d) }}"""
BRANCH = """g (bool c, double[1,1,2] x) => (double[] y) {
    y = If(c) <then_branch = t () => (double[] a) { [inner] a = Conv(x, x) },
        else_branch = e () => (double[] b) { b = Identity(x) }>
}"""
THROUGH_CONTRIB = """g (float[1,1,2] x) => (double[] y) {
    a = com.microsoft.FastGelu(x) b = Cast<to=11>(a) c = Identity(b) y = Conv(c, c)
}"""


def at(result, release):
    [verdict] = [each for each in result.releases if each.release == release]
    return verdict


@pytest.mark.parametrize(
    ("graph", "header", "kinds", "said"),
    [
        (CONV.format("float"), {}, [], ""),
        (CONV.format("float16"), {}, [], ""),
        (CONV.format("double"), {}, ["no-kernel"], "has a kernel for float"),
        (CONV.format("float"), {"ir_version": 99}, ["ir-version"], "IR version 99"),
        (CONV.format("float"), {"imports": '"ai.onnx.ml": 99'}, ["opset"], "opset 99 of ai.onnx.ml"),
        (UNARY.format("float", "com.microsoft.Gelu(x)"), {"imports": '"unused": 7'}, [], ""),
        (
            UNARY.format("float", "Gelu(x)"),
            {},
            ["unknown-operator"],
            "Gelu starts at opset 20, and com.microsoft has one",
        ),
        (UNARY.format("float", "com.microsoft.Nothing(x)"), {}, ["unknown-operator"], "custom-op library"),
        (UNARY.format("float", "Upsample(x, x)"), {}, ["deprecated-operator"], "from opset 10"),
        (UNARY.format("float", "ReduceMax<axes=[0]>(x)"), {"opset": 18}, ["unknown-attribute"], "axes is an input"),
        (UNARY.format("float", "Elu<alpha=1>(x)"), {}, ["attribute-type"], "takes float for alpha"),
        (UNARY.format("float", "Concat(x)"), {}, ["missing-attribute"], "axis"),
        (UNARY.format("float", "Relu(x, x)"), {}, ["input-count"], "1 at most"),
        (UNARY.format("float", "Add(x)"), {}, ["input-count"], "lacks the input B"),
        (UNARY.format("int32", "Sin(x)"), {}, ["invalid-type"], "does not allow int32"),
        ("g (float x, double z) => (float y) { y = Add(x, z) }", {}, ["mixed-types"], "cast them"),
        (UNARY.format("float", "Cast<to=10>(x)"), {}, ["output-type"], "declares as float"),
        ("g (float[2] x) => (int64[2] y) { y = Relu(x) }", {}, ["output-type"], "gives float for Y"),
        (UNARY.format("float", "com.microsoft.ScaledTanh(x)"), {}, ["unknown-operator"], "custom-op library"),
        (UNARY.format("float", "LayerNormalization<anything=1>(x, x)"), {}, [], ""),
        (UNARY.format("float", "HardSwish(x)"), {}, [], ""),
        (UNARY.format("int16", "Relu(x)"), {}, ["no-kernel"], "for int16"),
        (LOCAL.format(1), {"imports": '"local": 1'}, [], ""),
        (LOCAL.format(11), {"imports": '"local": 1'}, ["no-kernel"], "for double"),
        (BRANCH, {}, ["no-kernel"], "for double"),
        (THROUGH_CONTRIB, {}, ["no-kernel"], "for double"),
    ],
)
def test_each_rule_agrees_with_the_real_runtime(graph, header, kinds, said, tmp_path):
    [verdict] = predicted(save_model(graph, **header), against="onnxruntime").releases
    assert [problem.kind for problem in verdict.problems] == kinds
    assert all(said in problem.message for problem in verdict.problems)
    assert verdict.loads == (error_of(tmp_path / "m.onnx") == "")


def test_the_json_names_the_release_that_an_attribute_needs():
    environment = {"OPDOCGEN_CACHE_DIR": "empty", "UV_OFFLINE": "1"}
    [model] = json.loads(run("compat", save_model(GQA), "--format", "json", env=environment).stdout)["models"]
    releases = {each["release"]: each for each in model["releases"]}
    assert (model["path"], next(iter(releases))) == ("m.onnx", "1.16.0")
    assert model["oldest"] == "1.20.0"
    [problem] = releases["1.19.2"]["problems"]
    assert problem.pop("message").endswith("has no attribute softcap; needs 1.20.0")
    assert problem == {
        "kind": "unknown-attribute",
        "domain": "com.microsoft",
        "operator": "GroupQueryAttention",
        "subject": "softcap",
        "nodes": ["attn"],
        "remedy": "Make the model without the attribute softcap.",
    }


def test_every_obstacle_is_listed_and_like_releases_fold():
    graph = "g (uint8[2] x, float[2] f) => (uint8[2] y, float[2] z) { [sum] y = Add(x, x) z = Gelu(f) }"
    result = opdocgen.compat(save_model(graph, opset=20, ir_version=11))
    assert [each.kind for each in at(result, "1.16.3").problems] == [
        "ir-version",
        "opset",
        "no-kernel",
        "unknown-operator",
    ]
    lines = run("compat", "m.onnx").stdout.splitlines()
    assert lines[0].startswith(f"m.onnx: loads in onnxruntime {onnxruntime.__version__}; is predicted to load in")
    assert f" load in {result.oldest} to " in lines[0]
    assert (lines[1], lines.count("      1 node: sum")) == ("  1.16.0 to 1.16.3: predicted to be refused", 3)
    assert len([line for line in lines if "Remedy" not in line]) < 30


def test_the_body_that_a_release_takes():
    relu = predicted(save_model(UNARY.format("int64", "Relu(x)"), opset=18))
    assert (at(relu, "1.16.3").loads, at(relu, "1.20.1").loads) == (False, True)
    mish = predicted(save_model(UNARY.format("double", "Mish(x)"), opset=18))
    assert (
        "has Softplus in its function body, which has no CPU kernel for double"
        in at(mish, "1.16.3").problems[0].message
    )
    leaky = run("compat", save_model(UNARY.format("double", "LeakyRelu(x)"), opset=19)).stdout
    assert "  1.16.0 to 1.16.3: predicted to load\n  1.17.0" in leaky


def test_exit_status():
    good, bad = save_model(CONV.format("float"), "good.onnx"), save_model(CONV.format("double"), "bad.onnx")
    run("compat", good, save_model(GQA))
    assert "bad.onnx: is refused by onnxruntime" in run("compat", good, bad, status=1).stdout
    run("compat", "--against", "onnxruntime==1.20.1", "1.23.2", good, "m.onnx", "--no-confirm", env={"UV_OFFLINE": "1"})
    run("compat", "m.onnx", "--against", "onnxruntime==1.19.2", "onnxruntime==1.20.1", "--no-confirm", status=1)


def test_a_snapshot_says_only_what_it_saved():
    run("render", "--source", "onnxruntime", "--ops", "Conv", "--format", "json", "-o", "conv.json")
    graph = "g (double[1,1,2] x) => (double[] y) { z = Conv(x, x) y = Relu(z) }"
    [verdict] = predicted(save_model(graph), against="conv.json").releases
    assert verdict.release == onnxruntime.__version__
    assert [[each.operator for each in listed] for listed in (verdict.problems, verdict.unchecked)] == [
        ["Conv"],
        ["Relu"],
    ]
    assert "is no release of onnxruntime" in refusal("compat", "m.onnx", "--against", "onnx")


def test_a_provider():
    graph = "g (double[1,2,2] x) => (double[] y, float[] d) { y = Conv(x, x) f = Cast<to=1>(x) [det] d = Det(f) }"
    save_model(graph)
    assert "CUDA can run it" in run("compat", "m.onnx", status=1).stdout
    verdict = at(predicted("m.onnx", provider="cuda"), "1.23.2")
    assert (verdict.loads, [(each.operator, each.nodes) for each in verdict.fallbacks]) == (True, [("Det", ("det",))])
    assert "On the CPU: Det has no CUDA kernel" in run("compat", "m.onnx", "--provider", "CUDA").stdout
    assert "choose CPU, CUDA, " in refusal("compat", "m.onnx", "--provider", "CUDO")
    assert "no kernels of CUDA" in refusal("compat", "m.onnx", "--provider", "CUDA", "--against", "onnxruntime==1.20.1")


def test_a_node_with_unknown_types_is_no_alarm():
    model = parse_model(CONV.format("double"))
    for value in (*model.graph.input, *model.graph.output):
        value.ClearField("type")
    onnx.save(model, "m.onnx")
    [verdict] = predicted("m.onnx", against="1.22.1").releases
    assert verdict.problems == ()
    assert [each.message for each in verdict.unchecked] == ["Conv has values whose types could not be inferred"]


def test_a_malformed_model():
    assert "is not an ONNX model" in refusal("compat", write("text.onnx", "hello"))
    assert "input 'gone'" in run("compat", save_model(UNARY.format("float", "Relu(gone)")), status=1).stdout
    recursive = LOCAL.format(1).replace("Conv(c, c)", "local.F<kind=1>(c)")
    assert "calls itself" in refusal("compat", save_model(recursive, imports='"local": 1'))
    whole = parse_model(CONV.format("float")).SerializeToString()
    assert "cut.onnx" in refusal("compat", write("cut.onnx", whole[:30]))
    odd = run("compat", write("odd.onnx", whole.replace(b"Conv", b"Co\x1bv")), status=1).stdout
    assert r"Co\x1bv is not an operator" in odd
    assert "needs a model" in refusal("compat")


def test_a_provider_brings_its_own_wheels_schemas():
    """In 1.32.0 only the CPU wheel's MatMulPacked has this attribute."""
    node = 'com.microsoft.MatMulPacked<K=1, N=1, packed_type=1, activation_type="a">(a, b)'
    model = save_model(f"g (bfloat16[1] a, uint8[1] b) => (bfloat16[] y) {{ y = {node} }}")
    [named] = predicted(model, against="onnxruntime==1.32.0", provider="CUDA").releases
    assert named == at(predicted(model, provider="CUDA"), "1.32.0")
    assert [each.subject for each in named.problems] == ["activation_type"]


def test_the_opset_up_to_which_there_is_a_kernel():
    """The kernel's range is "1+", and the operator's next version is 22."""
    graph = UNARY.format("float", "RandomNormalLike(x)")
    assert predicted(save_model(graph, opset=21), against="1.23.2").oldest
    [problem] = predicted(save_model(graph, opset=22), against="1.23.2").releases[0].problems
    assert "it has a kernel up to opset 21" in problem.message


def test_a_refusal_names_the_provider_too():
    model = save_model("g (uint16[2] x) => (uint16[2] y) { y = Add(x, x) }")
    printed = run("compat", model, "--against", "1.18.1", "--provider", "CUDA", status=1).stdout
    assert "has no CUDA kernel for uint16, and has no CPU kernel for uint16" in printed
    assert "name onnxruntime-gpu==1.20.2" in refusal("compat", model, "--against", "1.20.1", "--provider", "CUDA")


def test_a_deeply_nested_type_is_read():
    type_ = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [1])
    for _ in range(30):
        type_ = onnx.helper.make_sequence_type_proto(type_)
    model = parse_model("g (float x) => (float y) { y = Identity(x) }")
    for value in (*model.graph.input, *model.graph.output):
        value.type.CopyFrom(type_)
    onnx.save(model, "m.onnx")
    assert error_of("m.onnx")
    assert "seq(" * 30 in run("compat", "m.onnx", "--against", "onnxruntime", status=1).stdout


@pytest.mark.parametrize("providers", [["CUDA", "--provider", "WebGPU"], ["CUDA", "WebGPU"]])
@pytest.mark.parametrize("command", [["compat", "m.onnx"], ["list"]])
def test_a_second_provider_is_not_dropped(command, providers):
    save_model(UNARY.format("float", "Relu(x)"))
    assert "--provider takes one value" in refusal(*command, "--provider", *providers)


def test_a_second_type_is_not_dropped():
    assert "--type takes one value, and has int8 and float" in refusal("list", "--type", "int8", "--type", "float")


def test_a_line_holds_for_all_of_its_releases():
    """DirectML ended with 1.24.4, and the WebGPU plugin needs that release."""
    save_model("g (float[1,1,2560] x, float[2560] b) => (y) { y = com.microsoft.BiasSplitGelu(x, b) }")
    printed = run("compat", "m.onnx", "--no-confirm", status=1).stdout
    spans = re.findall(r"(?m)^  (1\.\d+)\.\d+(?: to (1\.\d+))?.*\n(.*)", printed)
    assert len(spans) > 1
    for first, last, cause in spans:
        assert "WebGPU" not in cause or first >= "1.24"
        assert "DirectML" not in cause or (last or first) <= "1.24"


def test_no_advice_leads_to_a_release_that_is_refused():
    """MoE had a fifth input that came to be required. The releases before that lack IR version 10."""
    graph = "g (float16[1,4] x, float16[1,2] r, float16[2,4,4] w) => (y) { y = com.microsoft.MoE(x, r, w, w) }"
    for ir_version, is_advised in ((10, False), (8, True)):
        result = predicted(save_model(graph, ir_version=ir_version), provider="CUDA")
        said = " ".join(problem.message for each in result.releases for problem in each.problems)
        advised = set(re.findall(r"(?:works in|needs) (\S+) or earlier", said))
        assert (bool(advised), "works in" in said) == (is_advised, False)
        assert all(at(result, release).loads for release in advised)


def test_the_sources_of_the_config_file_count():
    write("ops.yaml", "{name: Scale, domain: my, inputs: [x], outputs: [y]}")
    save_model("g (float x) => (float y) { y = my.Scale(x) }", imports='"my": 1')
    run("compat", "m.onnx", status=1)
    write("opdocgen.toml", 'source = ["onnxruntime==1.22.1", "ops.yaml"]')
    printed = run("compat", "m.onnx", env={"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}).stdout
    assert printed.startswith("m.onnx: is predicted to load")
