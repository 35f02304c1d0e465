"""The short forms of typed kernels."""

import json
import re

import pytest

from tests.helpers.support import github, refusal, run, write

ACME = """provider: Acme
build: Acme SDK 3.1
kernels:
  - {operator: Resize, opsets: "10, 11-12, 13+", types: [float16, float]}
  - {operator: NonZero, supported: false, note: Needs dynamic shapes}
  - {operator: Relu, opsets: [6 - 12, 14 - *], types: FP32, provider: Other}
"""
SOURCES = ("--source", "onnx", "--source", "acme.yaml", "--no-history")


def support(*sources):
    data = json.loads(run("render", "--format", "support-data", *sources).stdout)
    return {
        (operator["name"], operator["version"], each["provider"], each["type"], *each["opsets"])
        for operator in data["operators"]
        for each in operator["support"]
    }


def test_a_list_of_types_follows_the_main_variable_through_its_renaming(live_onnx):
    write("acme.yaml", ACME)
    versions = {each.since_version: each.inputs[0].type_str for each in live_onnx if each.name == "Resize"}
    assert len(set(versions.values())) > 1
    found = {(version, type_) for name, version, _, type_, *_ in support(*SOURCES) if name == "Resize"}
    assert found == {(version, f"tensor({name})") for version in versions for name in ("float", "float16")}


def test_a_row_may_name_another_provider_and_leave_out_an_opset():
    write("acme.yaml", ACME)
    assert {each[1:] for each in support(*SOURCES) if each[0] == "Relu"} == {
        (6, "OtherExecutionProvider", "tensor(float)", 6, 12),
        (14, "OtherExecutionProvider", "tensor(float)", 14, None),
    }


def test_an_unsupported_operator_keeps_its_reason_and_runs_nowhere():
    write("acme.yaml", ACME)
    assert "**Acme** does not support it: Needs dynamic shapes" in run("show", "NonZero", *SOURCES).stdout
    assert run("list", "--provider", "acme", *SOURCES).stdout.split("\t")[0] == "ai.onnx.Resize"
    page = run("render", "--format", "support", "--providers", "Acme", *SOURCES).stdout
    assert "NonZero.html) | No |  | Needs dynamic shapes |" in page
    assert "This is as in Acme SDK 3.1." in page


def test_a_snapshot_keeps_all_of_it():
    write("acme.yaml", ACME)
    run("render", "--format", "json", "-o", "saved.json", "--ops", "Resize", "NonZero", "Relu", *SOURCES)
    assert support("--source", "saved.json", "--no-history") == support(*SOURCES)
    assert re.search("(?s)Acme SDK 3.1.*Needs dynamic shapes", run("show", "NonZero", "--source", "saved.json").stdout)


def test_several_providers_stand_side_by_side():
    write("acme.yaml", ACME.replace("Needs dynamic shapes", '"`<b>a | b</b>`"').replace("3.1", "<i>3</i>"))
    page = github(run("render", "--format", "support", "--opset", "14", *SOURCES).stdout)
    rows = {row.td.get_text(): [cell.get_text() for cell in row.select("td")[1:]] for row in page.select("tbody tr")}
    assert [each.get_text() for each in page.select("table")[0].select("th")] == ["Operator", "Acme", "Other"]
    assert rows["Resize"] == ["10 to 14", "No"]
    assert rows["Relu"] == ["No", "6 to 12, 14+"]
    assert rows["NonZero"] == ["No<b>a | b</b>", "No"]
    assert rows["13"][1].startswith("0 of ")
    assert not page.select("b, i")


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("opsets: '10, x'", "the opsets 'x'"),
        ("opsets: 13+, types: []", "`types` is empty"),
        ("opsets: 13+, types: [flaot]", "did you mean 'float'"),
        ("supported: false, types: [float]", "list only what is supported"),
        ("suported: false", "did you mean 'supported'"),
        ("supported: perhaps", "Expected `bool`"),
        (f"opsets: '{'13, ' * 101}'", "limit of 100 ranges"),
    ],
)
def test_a_slip_in_a_row(row, said):
    write("acme.yaml", f"provider: Acme\nkernels:\n  - {{operator: Relu, {row}}}\n")
    assert said in refusal("list", *SOURCES)


def test_one_file_is_one_build():
    write("acme.yaml", ACME + "---\n" + ACME.replace("3.1", "3.2"))
    assert "a file of its own" in refusal("list", *SOURCES)


def test_a_domain_that_no_provider_runs_is_named():
    write("acme.yaml", ACME)
    page = github(run("render", "--format", "support", *SOURCES).stdout)
    remark = page.find("h2", string="ai.onnx.ml").find_next_sibling()
    assert remark.get_text() == "No operator of this domain is supported by Acme, Other."


def rows(*kernels):
    write("acme.yaml", "provider: Acme\nkernels:\n" + "".join(f"  - {{{each}}}\n" for each in kernels))
    assert not run("list", *SOURCES).stderr
    return support(*SOURCES)


@pytest.mark.parametrize(
    ("supported", "refused", "expected"),
    [
        ("opsets: 6+", "opsets: 18", [*range(6, 18), 19, 20]),
        ("opsets: 6-16", "opsets: 14+", [*range(6, 14)]),
        ("opsets: 18", "opsets: 6+", [18]),
        ("opsets: 18", "opsets: 18", []),
        ("first: 14", "opsets: 15-19", [14, 20]),
    ],
)
def test_an_opset_that_is_not_supported_is_not(supported, refused, expected):
    found = rows(f"operator: Relu, {supported}", f"operator: Relu, {refused}, supported: false")
    assert sorted({opset for *_, first, last in found for opset in range(first, (last or 20) + 1)}) == expected


@pytest.mark.parametrize(
    ("operator", "variable"), [("DequantizeLinear", "T"), ("DequantizeLinear", "T1"), ("Resize", "T"), ("Resize", "T1")]
)
def test_types_follow_a_variable_that_is_renamed(live_onnx, operator, variable):
    found = rows(f"operator: {operator}, opsets: 10+, types: {{{variable}: [int8]}}")
    versions = [each.since_version for each in live_onnx if each.name == operator]
    assert {(version, type_) for _, version, _, type_, *_ in found} == {(each, "tensor(int8)") for each in versions}
