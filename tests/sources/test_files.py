"""Files that people type, user code and models."""

import json
import sys

import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

import opdocgen
from opdocgen.base import limits
from opdocgen.model import literal
from tests.helpers.support import NETWORKS, SMALL, parse_model, read, refusal, run, write

SCRIPT = """\
import os, threading, time
from onnx import TensorProto, helper
from onnx.defs import OpSchema, register_schema

print('{"schemas": []}')
os.write(1, b'{"noise\\xff')
threading.Thread(target=time.sleep, args=[600]).start()
values = {"big": float("inf"), "raw": b"\\xff", "none": "", "neg": [-1, 300],
          "tensor": helper.make_tensor("t", TensorProto.FLOAT, [2], [0.1, 2])}
attributes = [OpSchema.Attribute(name, helper.make_attribute(name, value)) for name, value in values.items()]
register_schema(OpSchema("Mine", "my.ops", 2, doc="Mine.", attributes=attributes))
"""


@pytest.mark.parametrize("spec", ["my_ops.py", "module:my_ops"])
def test_only_what_code_registers_is_documented(spec):
    write("my_ops.py", SCRIPT)
    [schema] = opdocgen.load(spec).schemas
    assert (schema.domain, schema.name, schema.version) == ("my.ops", "Mine", 2)
    assert {a.name: literal(a.default) for a in schema.attributes} == {
        "big": "inf",
        "raw": "b'\\xff'",
        "none": '""',
        "neg": "[-1, 300]",
        "tensor": "float[2] {0.1, 2.0}",
    }
    assert not onnx.defs.has("Mine", "my.ops")


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import json\njson.loads('{')", "bad.py:2: JSONDecodeError"),
        ("\n\ndef f(:", "bad.py:3: SyntaxError"),
        ("raise SystemExit('no')", "bad.py:1: SystemExit: no"),
        ("import os\nos.abort()", "stopped with"),
        ("import absent_library", "No module named 'absent_library'; install it for"),
        ("x = 1", "registers no schema"),
    ],
)
def test_failing_code(code, said):
    assert said in refusal("list", "--source", write("bad.py", code))


@pytest.mark.slow
def test_code_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(limits, "WALKER_SECONDS", 3)
    with pytest.raises(opdocgen.OpdocgenError, match="over the limit of 3 seconds"):
        opdocgen.load(write("slow.py", "while True: pass"))


def test_a_file_as_windows_saves_it():
    clean = opdocgen.load(SMALL)
    text = read(SMALL).replace("type: float", "Type: FLOAT ").replace("support_level", "support-level")
    text = text.replace("version: 3", 'version: "3"')
    assert opdocgen.load(write("small.yaml", "\ufeff" + text.replace("\n", "\r\n"))) == clean


def test_yaml_words_stay_words():
    text = "- {name: No, inputs: [on, N], attributes: [{name: a, default: 1e-5}, {name: b, default: 010}]}"
    [schema] = opdocgen.load(write("ops.yml", text)).schemas
    assert [schema.name, *(p.name for p in schema.inputs)] == ["No", "on", "N"]
    assert [(a.type, a.default) for a in schema.attributes] == [("float", 1e-5), ("int", 10)]


def test_short_forms_mean_the_long_ones():
    text = """\
operators: [{name: A, %s: Text., attributes: [{name: a, type: ints, default: %s}]}]
kernels: [{operator: A, provider: %s}]
"""
    long = opdocgen.load(write("ops.yaml", text % ("doc", "[1]", "CUDAExecutionProvider")))
    assert opdocgen.load(write("ops.yaml", text % ("description", "1", "CUDA"))) == long


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(40))
BAD_FILES = {
    "key.yaml": ("- {name: A, inputs: [{name: X, typ: T}]}", "`$.operators[0].inputs[0].typ`: unknown key 'typ'"),
    "enum.yaml": ("- {name: A, attributes: [{name: a, type: flaot}]}", "did you mean 'float'"),
    "type.yaml": ("- {name: A, version: one}", "`$.operators[0].version`"),
    "default.yaml": (
        "- {name: A, attributes: [{name: a, type: int, default: x}]}",
        "[0]`: attribute 'a'",
    ),
    "syntax.yaml": ("operators:\n  - [", "line 3"),
    "tab.yaml": ("operators:\n\t- A", r"line 2 ('\t- A')"),
    "twice.yaml": ("- name: A\n  name: B", "line 2: the key 'name' stands twice"),
    "double.yaml": ("[A, A]", "version 1 of 'A' stands twice"),
    "domain.yaml": (read(SMALL).replace("Blend, domain: com.example, name", "Blend, name"), "domain to com.example"),
    "kernel.yaml": (read(SMALL).replace("{T: [double]}", "{T1: [double]}"), "`$.kernels[2]`: unknown type"),
    "comma.yaml": ("- {name: A, inputs: [{name: X, description: The input, differentiable}]}", "needs quotes"),
    "nameless.yaml": ("- {name: A, inputs: [{name: ' '}]}", "`$.operators[0].inputs[0]`: the name is empty"),
    **{
        f"tag{number}.yaml": (f"- name: A\n  doc: {value}", "line 2: the value cannot have the tag")
        for number, value in enumerate(["!!bool x", "!!int [1]", '!!float ""', "!!timestamp x", "!!map [1]"])
    },
    "last.yaml": (f"{{operators: [A], kernels: [{{operator: A, provider: P, last: {2**64}}}]}}", "64 bits"),
    "arity.yaml": (f"- {{name: A, inputs: [{{name: X, option: variadic, min_arity: {2**64}}}]}}", "64 bits"),
    "body.json": (r'[{"name": "A", "bodies": [{"opset": 1, "text": "\ud800"}]}]', "surrogate"),
    "package.json": (r'{"packages": [{"name": "a", "version": "\ud800"}], "operators": []}', "surrogate"),
    "lfs.onnx": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
    "lfs.json": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
    "text.onnxtxt": ("no model", "cannot be parsed: "),
    "text.textproto": ("no model", "cannot be parsed: "),
    "empty.yaml": ("", "holds no operators"),
    "latin.yaml": ("- name: é".encode("latin-1"), "UTF-8"),
    "tag.yaml": ("- !!python/object/apply:os.abort []", "line 1"),
    "cut.json": ('{"operators": [', "line 1"),
    "new.json": ('{"format_version": 99, "operators": {}}', "upgrade opdocgen"),
    "bomb.yaml": (BOMB, "aliases expanded"),
    "cycle.yaml": ("operators: &a [*a]", "aliases expanded"),
    "deep.yaml": ("[" * 100_000, "nest"),
    "deep.json": ("[" * 1_000_000, "nested"),
    "long.json": (json.dumps([{"name": "A", "doc": "x" * 100_001}]), "over the limit of 100,000"),
    "large.yaml": (" " * (limits.YAML_BYTES + 1), "over the limit of 16 MiB"),
    "text.onnx": ("no model", "not an ONNX model"),
    "empty.onnx": ("", "not an ONNX model"),
}


def cap_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


@pytest.mark.parametrize("name", BAD_FILES)
@pytest.mark.slow
def test_a_bad_file_is_refused_under_a_cap(name):
    content, said = BAD_FILES[name]
    cap = cap_memory if sys.platform == "linux" else None
    message = refusal("list", "--source", write(name, content), timeout=60, preexec_fn=cap)
    assert name in message
    assert said in message


def save_model(nodes, functions=()):
    weights = TensorProto(name="w", data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value="absent.bin")
    graph = helper.make_graph(nodes, "g", [], [], [weights])
    opsets = [helper.make_opsetid("", 11), helper.make_opsetid("local", 1)]
    return write("m.onnx", helper.make_model(graph, opset_imports=opsets, functions=functions).SerializeToString())


def branch(*nodes):
    return helper.make_node("If", ["c"], ["y"], then_branch=helper.make_graph(nodes, "then", [], []))


@pytest.fixture
def model():
    body = helper.make_node("Softmax", ["x"], ["y"])
    body.attribute.add(name="axis", ref_attr_name="dim", type=onnx.AttributeProto.INT)
    gain = helper.make_attribute("gain", 0.1, doc_string="The gain.")
    function = helper.make_function(
        "local", "Soft", ["x"], ["y"], [body], [helper.make_opsetid("", 11)], ["dim"], [gain], "Softens."
    )
    nodes = [
        branch(branch(helper.make_node("Softmax", ["x"], ["y"]))),
        helper.make_node("Soft", ["x"], ["y"], domain="local"),
        helper.make_node("Mystery", ["x"], ["y"], domain="other"),
    ]
    return save_model(nodes, [function])


def test_a_models_operators_are_found_everywhere(model):
    done = run("list", "--model", model)
    rows = [line.split("\t")[:3] for line in done.stdout.splitlines()]
    assert rows == [["ai.onnx.If", "11", "2"], ["ai.onnx.Softmax", "11", "2"]]
    assert done.stderr.endswith("no source defines: other.Mystery\n")


def test_a_models_functions_are_a_source(model):
    [schema] = opdocgen.load(model).schemas
    assert (schema.domain, schema.name, schema.doc) == ("local", "Soft", "Softens.")
    assert [(a.name, a.type, a.default, a.description) for a in schema.attributes] == [
        ("dim", "int", None, ""),
        ("gain", "float", 0.1, "The gain."),
    ]
    assert "Softmax" in schema.bodies[0].text


def test_subgraphs_have_a_nesting_limit():
    node = helper.make_node("Relu", ["x"], ["y"])
    for _ in range(limits.SUBGRAPH_NESTING + 1):
        node = branch(node)
    assert "nested more than" in refusal("list", "--model", save_model([node]))


def test_an_operator_that_starts_later_is_not_called_undefined():
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) { t = Gelu(x) y = Abs(t) }'
    onnx.save(onnx.parser.parse_model(text), "m.onnx")
    said = "m.onnx uses Gelu at opset 17, but it starts at opset 20, and com.microsoft has one"
    assert run("list", "--model", "m.onnx").stderr == f"opdocgen: warning: {said}\n"


@pytest.mark.parametrize(
    "body", ["Relu(a)", "Clip(a, b)", "Add(a, b)", "com.microsoft.FastGelu(a, b)", "l.Inner(a, b)", "l.Inner(b, a)"]
)
def test_a_functions_new_last_input_breaks_only_what_the_runtime_refuses(body):
    imports = 'opset_import: ["": 17, "l": 1, "com.microsoft": 1]'
    text = f"""<ir_version: 8, {imports}> g (float[2] x) => (float[2] y) {{ y = l.F(x) }}
        <domain: "l", {imports}> Inner (p, q) => (r) {{ r = Clip(p, q) }}
        <domain: "l", {imports}> F (%s) => (c) {{ c = %s }}"""
    onnx.save(onnx.parser.parse_model(text % ("a", "Relu(a)")), "old.onnx")
    onnx.save(onnx.parser.parse_model(text % ("a, b", body)), "new.onnx")
    try:
        old_call_runs = bool(onnxruntime.InferenceSession("new.onnx"))
    except Exception:
        old_call_runs = False
    run("diff", "old.onnx", "new.onnx", "--fail-on", "breaking", status=0 if old_call_runs else 1)


LONG_FORM = """\
operators:
  - name: A
    domain: my.ops
    version: 2
    attributes: [{name: on, default: 1}]
    inputs: [{name: X, type: T}]
    outputs: [{name: Y}, {name: Z}]
    type_constraints: [{name: T, types: [float]}]
kernels: [{operator: A, domain: my.ops, provider: CPU, first: 2}]
"""
ONNX_NAMES = """\
name: A
domain: my.ops
since_version: 2
attributes: [{name: on, default: true}]
inputs: [{name: X, type_str: T}]
outputs: Y, Z
type_constraints: [{type_param_str: T, allowed_type_strs: [tensor(float)]}]
---
domain: my.ops
kernels: [{operator: A, provider: CPU, first: 2}]
---
"""


def test_forms_that_people_type():
    long = opdocgen.load(write("ops.yaml", LONG_FORM))
    assert opdocgen.load(write("ops.yaml", ONNX_NAMES)) == long
    one_domain = "domain: my.ops\n" + LONG_FORM.replace("    domain: my.ops\n", "").replace("domain: my.ops, ", "")
    assert opdocgen.load(write("ops.yaml", one_domain)) == long


def test_a_module_that_is_not_there():
    assert "check its name" in refusal("list", "--source", "module:absent.ops")


@pytest.mark.parametrize("suffix", [".onnxtxt", ".textproto", ".json"])
def test_a_model_in_any_format_that_onnx_saves(suffix):
    text = """<ir_version: 8, opset_import: ["": 17, "l": 1]> g (float[2] x) => (float[2] y) { y = l.F(x) }
        <domain: "l", opset_import: ["": 17]> F (a) => (b) { b = Abs(a) }"""
    onnx.save(onnx.parser.parse_model(text), f"m{suffix}")
    write(f"M{suffix.upper()}", "\ufeff" + read(f"m{suffix}").replace("\n", "\r\n"))
    for name in (f"m{suffix}", f"M{suffix.upper()}"):
        assert run("list", "--model", name).stdout.startswith("ai.onnx.Abs\t13\t1\t")
    assert run("list", "--source", f"m{suffix}").stdout.startswith("l.F\t")


def test_an_ort_file_is_called_that():
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = "m.ort", 4
    onnxruntime.InferenceSession(NETWORKS / "light_squeezenet.onnx", options)
    for option in ("--model", "--source"):
        assert "ORT format" in refusal("list", option, "m.ort")


def test_training_graphs_count_and_a_model_with_no_imports_is_at_opset_1():
    model = helper.make_model(helper.make_graph([helper.make_node("Abs", ["x"], ["y"])], "g", [], []), ir_version=2)
    del model.opset_import[:]
    model.training_info.add().algorithm.node.append(helper.make_node("Neg", ["x"], ["y"]))
    rows = run("list", "--model", write("m.onnx", model.SerializeToString())).stdout.splitlines()
    assert [row.split("\t")[:2] for row in rows] == [["ai.onnx.Abs", "1"], ["ai.onnx.Neg", "1"]]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_a_model_that_is_too_large_for_memory():
    with write("m.onnx", "").open("wb") as file:
        file.truncate(1500 * 2**20)
    assert "not enough memory to read m.onnx; save its weights" in refusal(
        "list", "--model", "m.onnx", preexec_fn=cap_memory
    )


def test_many_types_on_one_line():
    types = [f"seq(tensor({sign}int{bits}))" for sign in ("", "u") for bits in (2, 4, 8, 16, 32, 64)]
    types += ["seq(tensor(float))", "seq(tensor(double))", "map(int64, float)"]
    assert len(", ".join(types)) > limits.NAME_CHARACTERS
    catalog = opdocgen.load(write("ops.yaml", f"name: Op\ntype_constraints:\n- name: T\n  types: {', '.join(types)}"))
    assert set(catalog.operators[0].latest.type_constraints[0].types) == set(types)


@pytest.mark.parametrize("spelling", ["", "ai.onnx"])
def test_a_functions_optional_input_under_either_name_of_the_default_domain(spelling):
    function = f'<domain: "my", opset_import: ["{spelling}": 17]> F (a, low) => (b) {{ b = Clip(a, low) }}'
    onnx.save(parse_model(f"g (float x) => (float y) {{ y = my.F(x) }} {function}", imports='"my": 1'), "m.onnx")
    assert [each.option for each in opdocgen.load("m.onnx").operators[0].latest.inputs] == ["single", "optional"]


def attribute_of(*lines):
    write("op.yaml", "name: Op\nattributes:\n  - name: a\n" + "".join(f"    {line}\n" for line in lines))
    [attribute] = opdocgen.load("op.yaml").operators[0].latest.attributes
    return attribute.type, attribute.default


@pytest.mark.parametrize("default", ["1.0f", "0x10", "1_000", "0,5", "1, 1", "None", "(1, 1)", "1 1", "[1.0f]", "1/2"])
def test_a_default_that_only_looks_like_a_number_asks_for_a_type(default):
    with pytest.raises(opdocgen.OpdocgenError, match="give the attribute a `type`"):
        attribute_of(f"default: {default}")
    assert attribute_of(f"default: '{default}'") == ("string", default)
    if default[0] != "[":
        assert attribute_of(f"default: {default}", "type: string") == ("string", default)
        run("render", "--source", "op.yaml")


@pytest.mark.parametrize(
    ("default", "expected"),
    [
        ("-inf", ("float", float("-inf"))),
        ("[0, Infinity]", ("floats", (0.0, float("inf")))),
        *((each, ("string", each)) for each in ("none", "NONE", "3d", "half_pixel", "info")),
    ],
)
def test_a_default_with_no_quotes_that_is_clear(default, expected):
    assert attribute_of(f"default: {default}") == expected
