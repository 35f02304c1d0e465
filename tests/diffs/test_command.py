"""The known right answers, through the command."""

import json
import os
import subprocess
import sys

import onnx
import pytest

import opdocgen
from tests.helpers.support import COMMAND, NETWORKS, SMALL, github, old_wheels, read, refusal, run, write

erf_lost_integers = pytest.mark.skipif(
    "tensor(int32)" in onnx.defs.get_schema("Erf", 13).type_constraints[0].allowed_type_strs,
    reason="in this onnx, Erf-13 still takes integers",
)


def changes(*arguments):
    return json.loads(run("diff", *arguments, "--format", "json").stdout)["changes"]


def facts(found):
    return {(change["kind"], change["level"], change["subject"]) for change in found}


@pytest.mark.parametrize(
    ("operator", "old", "new", "expected", "said"),
    [
        ("Softmax", 11, 13, ("default-changed", "breaking", "axis"), "from `1` to `-1`"),
        ("ReduceMean", 13, 18, ("attribute-to-input", "breaking", "axes"), "becomes an input"),
        ("DFT", 17, 20, ("attribute-to-input", "breaking", "axis"), "Default is `-2`"),
        pytest.param("Erf", 9, 13, ("types-lost", "breaking", "input"), "`int32`", marks=erf_lost_integers),
        ("GroupNormalization", 18, 21, ("text-changed", "review", "scale"), "(C)"),
        ("Relu", 13, 14, ("types-gained", "compatible", "X"), "`int8`, `int16`, `int32`, `int64`"),
        ("LayerNormalization", 16, 17, ("operator-added", "compatible", None), "is added"),
    ],
)
def test_between_opsets(operator, old, new, expected, said):
    found = changes(old, new, "--ops", operator)
    [change] = [each for each in found if each["subject"] == expected[2] and each["level"] == expected[1]]
    assert facts([change]) == {expected}
    assert (change["domain"], change["operator"], change["from"], change["to"]) == ("ai.onnx", operator, old, new)
    assert said in change["message"]


def between(old, new, operator):
    return changes(f"onnxruntime=={old}", f"onnxruntime=={new}", "--ops", f"com.microsoft.{operator}")


@pytest.mark.network
@old_wheels
def test_old_releases():
    moved = {(c["old"], c["new"], c["level"]) for c in between("1.17.3", "1.18.1", "MoE") if c["kind"] == "input-moved"}
    assert {(3, 4, "breaking"), (4, 3, "breaking")} <= moved
    found = facts(between("1.19.2", "1.20.1", "*Attention"))
    assert {("input-renamed", "compatible", "attention_bias"), ("attribute-added", "review", "softcap")} <= found
    assert not [fact for fact in found if fact[1] == "breaking"]


@pytest.mark.network
def test_recent_releases():
    found = between("1.21.1", "1.22.1", "DecoderMaskedMultiHeadAttention")
    assert ("V", "QK", "compatible") in [(c["old"], c["new"], c["level"]) for c in found]
    assert "breaking" not in {change["level"] for change in found}
    found = facts(between("1.22.1", "1.23.2", "M[ao]*"))
    assert {("types-lost", "breaking", "B"), ("kernel-gained", "compatible", "CPUExecutionProvider")} <= found
    assert between("1.20.1", "1.21.1", "BiasGelu") == []  # its text only appears in the wheel


@pytest.mark.network
@old_wheels
def test_an_empty_tensor_is_no_default():
    [operator] = opdocgen.select(opdocgen.load("onnxruntime==1.17.3"), ops=["LabelEncoder"]).operators
    assert {each.name: each.default for each in operator.latest.attributes}["default_tensor"] is None


@pytest.mark.network
@old_wheels
def test_history_marks_the_first_release():
    history = ["onnxruntime==1.19.2", "onnxruntime==1.20.1"]
    run("render", "--ops", "GroupQueryAttention", "--history", *history)
    page = github(read("docs/operators/com.microsoft/GroupQueryAttention.md")).get_text()
    assert "softcap: float, optional, added after 1.19.2, by 1.20.1\n" in page
    assert "query: T, position 0, since onnxruntime 1.19.2 or earlier" in page
    assert "gains the attribute softcap" in page.partition("In onnxruntime 1.20.1")[2]


def test_a_gate_on_own_operators():
    write("review.yaml", read(SMALL).replace("All by default.", "None by default."))
    write("breaking.yaml", read(SMALL).replace("1e-12", "1e-11"))
    run("diff", SMALL, "review.yaml", "--fail-on", "breaking")
    run("diff", SMALL, "review.yaml", "--fail-on", "review", status=1)
    text = run("diff", SMALL, "review.yaml", "breaking.yaml", "--fail-on", "breaking", status=1).stdout
    assert text.count("\n## ") == 1
    assert text.index("### Breaking") < text.index("### To review")


def test_a_snapshot_of_both_packages_is_compared_with_one_on_that_one():
    run("render", "--format", "json", "-o", "saved.json")
    assert "No changes." in run("diff", "saved.json", "onnx", "--fail-on", "review").stdout
    done = run("diff", "saved.json", "onnxruntime", "--fail-on", "review")
    assert "No changes." in done.stdout
    assert done.stderr == ""
    saved = json.loads(read("saved.json"))
    saved["kernels"] = [kernel for kernel in saved["kernels"] if kernel["operator"] != "Abs"]
    found = changes(write("less.json", json.dumps(saved)), "onnxruntime")
    assert {(change["operator"], change["kind"]) for change in found} == {("Abs", "kernel-gained")}


def test_history_in_the_wrong_order_is_refused():
    for version in ("1.9.0", "1.10.0"):
        write(f"{version}.yaml", f"{{packages: [{{name: mine, version: {version}}}], operators: [A]}}")
    run("render", "--source", "1.10.0.yaml", "--history", "1.9.0.yaml")
    assert "oldest first" in refusal("render", "--source", "1.9.0.yaml", "--history", "1.10.0.yaml")


def test_a_new_version_breaks_only_nodes_whose_opset_it_takes_over():
    first, other = "{name: A, attributes: [a]}", "{name: B, version: 2}"
    write("old.yaml", f"[{first}, {other}]")
    for version, level in ((3, "compatible"), (2, "breaking")):
        write("new.yaml", f"[{first}, {other}, {{name: A, version: {version}}}]")
        found = changes("old.yaml", "new.yaml")
        assert found[-1]["level"] == level
        assert "loses the attribute `a`" in found[-1]["message"]


def test_repetition_is_folded():
    assert "-   gains `bfloat16`: Abs, Ceil\n" in run("diff", 12, 13, "--ops", "Abs", "Ceil").stdout


def test_a_fold_says_when_only_some_parameters_gain():
    entry = "- {name: %s, inputs: [{name: X, type: T}, {name: N, type: I}], type_constraints: [%s]}\n"
    for name, types in (("old", "float"), ("new", "float, double")):
        constraints = f"{{name: T, types: [{types}]}}, {{name: I, types: [int32, int64]}}"
        write(f"{name}.yaml", entry % ("A", constraints) + entry % ("B", constraints))
    assert "gains `double`: A (for `X`), B (for `X`)\n" in run("diff", "old.yaml", "new.yaml").stdout


def test_a_model_limits_the_changes_and_counts_its_nodes():
    path = NETWORKS / "light_resnet50.onnx"
    used = [node.op_type for node in onnx.load(path).graph.node]
    found = changes(11, 18, "--model", path)
    assert "Softmax" in {change["operator"] for change in found}
    assert all(change["nodes"] == used.count(change["operator"]) > 0 for change in found)


@pytest.mark.parametrize(
    ("arguments", "said"), [([17], "two or more"), ([17, "onnx"], "two or more"), ([17, 999], "unknown opset 999")]
)
def test_bad_points(arguments, said):
    assert said in refusal("diff", *arguments)


@pytest.mark.parametrize(
    ("points", "kinds"),
    [((1, 2), {"attribute-to-input", "input-removed"}), ((2, 1), {"input-to-attribute", "input-added"})],
)
def test_an_attribute_that_takes_the_place_of_another_input_is_no_renaming(points, kinds):
    old = "{name: Op, attributes: [{name: radius, type: int}], inputs: [X, {name: mask, option: optional}]}"
    write("ops.yaml", f"[{old}, {{name: Op, version: 2, inputs: [X, radius]}}]")
    changes = json.loads(run("diff", *points, "--source", "ops.yaml", "--format", "json").stdout)["changes"]
    assert {each["kind"] for each in changes} == kinds


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("new", "has_hint"), [("doc: It halves.", True), ("doc: It doubles., inputs: [x]", False)])
def test_a_terminal_is_told_of_all_only_if_a_text_changed(new, has_hint):
    write("old.yaml", "{name: Op, doc: It doubles.}")
    write("new.yaml", f"{{name: Op, {new}}}")
    reading, writing = os.openpty()
    subprocess.run([*COMMAND, "diff", "old.yaml", "new.yaml"], stdout=writing, check=True)
    printed = os.read(reading, 10_000).decode()
    os.close(reading)
    os.close(writing)
    assert "Op" in printed
    assert ("add --all" in printed) == has_hint
