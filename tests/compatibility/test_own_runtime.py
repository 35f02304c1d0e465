"""A backend's own table: plain names, what it leaves open, `runtime:`, and its to-do list for an opset."""

import json
from pathlib import Path

import onnx
import pytest

from tests.helpers.support import refusal, run, save_model, write

ACME = """\
runtime: Acme
build: Acme SDK 3.1
kernels:
  - Abs
  - com.microsoft.CDist
  - {operator: "ai.onnx:Add", opsets: 7-22}
  - {operator: Relu, opsets: 6+, types: [float]}
  - {operator: Reshape, opsets: 5+, types: [float]}
"""
SOURCES = ("--source", "onnx", "--source", "onnxruntime", "--source", "acme.yaml")


@pytest.fixture(autouse=True)
def _table(_in_empty_folder):
    write("acme.yaml", ACME)


def model(operator, type_="float"):
    return save_model(f"g ({type_}[2] x) => ({type_}[2] y) {{ y = {operator}(x) }}")


def test_a_plain_list_of_names_is_a_table():
    write("npu.yaml", "kernels: [Abs, 'ai.onnx:Relu', com.microsoft.CDist]")
    done = run("list", *SOURCES[:4], "--source", "npu.yaml", "--provider", "npu")
    assert [line.split("\t")[0] for line in done.stdout.splitlines()] == [
        "ai.onnx.Abs",
        "ai.onnx.Relu",
        "com.microsoft.CDist",
    ]
    assert not done.stderr


def test_what_the_table_leaves_open_is_not_claimed():
    page = run("render", "--format", "support", "--providers", "Acme", *SOURCES).stdout
    assert "onnx__Abs.html) | Not stated | Not stated |" in page
    assert "onnx__Add.html) | 7 to 22 | Not stated |" in page
    shown = run("show", "Abs", "--source", "onnx", "--source", write("a.yaml", "kernels: Abs"), "--no-history").stdout
    assert "It is listed, and its opsets and types are not stated." in shown
    assert "| ✓" not in shown
    typed = run("list", *SOURCES, "--provider", "Acme", "--type", "float").stdout
    assert [line.split("\t")[0] for line in typed.splitlines()] == ["ai.onnx.Relu", "ai.onnx.Reshape"]


def test_no_list_or_matrix_claims_what_is_not_stated():
    sources = "--source", "onnx", "--source", "acme.yaml", "--source", "onnxruntime"
    sources += (
        "--source",
        write("more.yaml", "{runtime: B, kernels: [Relu, {operator: Relu, opsets: 14, types: float}]}"),
    )
    chosen = *sources, "--ops", "Abs", "Add", "Relu", "--no-history"
    lines = run("list", *chosen, "--opset", "13").stdout.splitlines()
    assert [line.split("\t")[2] for line in lines] == [
        "CPU,Acme (listed)",
        "CPU,Acme",
        "CPU,Acme,B (listed)",
    ]
    records = json.loads(run("list", *chosen, "--format", "json").stdout)
    assert [each["opsets_unstated"] for each in records] == [["AcmeExecutionProvider"], [], []]

    run("render", *chosen, "--providers", "Acme", "B", "-o", "out")
    acme, _, other = Path("out/ai.onnx/README.md").read_text(encoding="utf-8").partition("### B")
    assert "The table lists these:\n[Abs](Abs.md),\n[Add](Add.md)." in acme
    assert "| [Abs](Abs.md) | T |" not in acme
    assert "| [Relu](Relu.md) | T | ✓ |" in other


def test_support_data_tells_where_no_opsets_are_stated():
    data = json.loads(run("render", *SOURCES, "--ops", "Abs", "Add", "--format", "support-data").stdout)
    items = [(each["name"], item) for each in data["operators"] for item in each["support"]]
    unstated = {(name, item["provider"][:4]) for name, item in items if item.get("opsets_unstated")}
    assert unstated == {("Abs", "Acme"), ("Abs", "Nnap"), ("Add", "Core"), ("Add", "Nnap")}


@pytest.mark.parametrize("options", [(), ("--provider", "acme")])
def test_a_runtime_has_no_cpu_to_fall_back_to(options):
    def said(path, status):
        return run("compat", path, "--source", "acme.yaml", *options, status=status).stdout

    assert said(model("Relu"), 0) == "m.onnx: by the table in Acme SDK 3.1, Acme runs it\n"
    assert "Acme runs it, though not all can be told" in said(model("Abs"), 0)
    assert "cannot run it\n  Neg has no Acme kernel" in said(model("Neg"), 1)
    assert "Relu has no Acme kernel for double" in said(model("Relu", "double"), 1)


def test_a_snapshot_and_a_folder_keep_that_it_is_a_runtime():
    run("render", *SOURCES, "--format", "json", "-o", "saved.json")
    for source in ("saved.json", write("tables/acme.yaml", ACME).parent):
        assert "Acme cannot run it" in run("compat", model("Neg"), "--source", source, status=1).stdout


def test_a_runtime_is_in_no_release_of_onnxruntime():
    options = ["compat", model("Neg"), "--source", "acme.yaml", "--no-confirm", "--against", "1.22.1"]
    assert "drop --against" in refusal(*options, "--provider", "Acme")
    assert "onnxruntime 1.22.1" in run(*options).stdout
    assert "keep one" in refusal("list", "--source", write("both.yaml", "{runtime: A, provider: B}"))


@pytest.mark.skipif(onnx.defs.onnx_opset_version() < 23, reason="this onnx has no opset 23")
def test_a_diff_of_two_opsets_is_the_backends_to_do_list():
    changes = json.loads(run("diff", 22, 23, *SOURCES, "--provider", "Acme", "--format", "json").stdout)["changes"]
    names = {each.name for each in onnx.defs.get_all_schemas_with_history() if not each.domain}
    added = {name for name in names if onnx.defs.has(name, 23) and not onnx.defs.has(name, 22)}
    assert {(each["operator"], each["kind"]) for each in changes} == {
        ("Add", "kernel-missing"),
        ("Reshape", "types-gained"),
        *((name, "kernel-needed") for name in added),
    }


def test_what_a_runtime_loses_is_breaking():
    write("less.yaml", ACME.replace("7-22", "7-19").replace("5+, types: [float]", "5+, types: [int64]"))
    said = run("diff", "acme.yaml", "less.yaml", "--fail-on", "breaking", status=1).stdout
    assert "no longer runs on Acme at opset 20" in said
    assert "no longer runs on Acme for `T = tensor(float)`" in said
    assert "gains an Acme kernel" in said
    write("more.yaml", ACME.replace("7-22", "7+"))
    run("diff", "acme.yaml", "more.yaml", "--fail-on", "breaking")


def test_a_missing_operator_points_to_the_package_that_has_it():
    assert "'CDist'; add the source that defines it, such as --source onnxruntime" in refusal(
        "list", "--source", "onnx", "--source", "acme.yaml"
    )


def test_a_makers_table_cannot_tell_for_a_type_that_the_cpu_refuses():
    def said(type_):
        path = save_model(f"g ({type_}[2] x) => ({type_}[2] y) {{ y = Add(x, x) }}")
        return run("compat", path, "--provider", "CoreML", "--against", "1.20.1", "--no-confirm").stdout

    assert "Cannot tell: Add is listed by CoreML, with no types stated; the CPU would refuse it" in said("uint8")
    assert "Cannot tell" not in said("float")
