"""The support page, typed kernels with `opsets`, and the lint rule for gaps."""

import json
import re

import onnx
import pytest

from tests.helpers.support import github, read, refusal, run, tree, write

ACME = """
kernels:
  - {operator: Conv, provider: Acme, opsets: 11-21, types: {T: [float]}, partial: true, note: "2-D | <b>only"}
  - {operator: Relu, provider: Acme, opsets: 7+, types: {T: [float]}}
  - {operator: Abs, provider: Acme, opsets: 13}
"""
SOURCES = ["--source", "onnx", "--source", "acme.yaml"]


def tables(*options):
    """Gives the counts and the operators, with an empty row for each that is only named as not supported."""
    page = github(run("render", "--format", "support", "--domains", "ai.onnx", *options).stdout)
    operators, counts = (
        {row.td.get_text(): [cell.get_text() for cell in row("td")[1:]] for row in each.tbody("tr")}
        for each in page("table")
    )
    lacking = next((each.get_text() for each in page("p") if each.get_text().startswith("Not supported: ")), "")
    return counts, dict.fromkeys(re.findall(r"\w+", lacking)[2:]) | operators


def usable_at(opset):
    names = {each.name for each in onnx.defs.get_all_schemas_with_history() if each.domain == ""}
    return [name for name in names if onnx.defs.has(name, opset) and not onnx.defs.get_schema(name, opset).deprecated]


def test_a_vendors_page():
    write("acme.yaml", ACME)
    counts, operators = tables(*SOURCES)
    assert operators["Conv"] == ["11 to 21", "float", "Partial: 2-D | <b>only"]
    assert operators["Relu"] == ["7+", "float", ""]
    assert operators["Add"] is None
    for opset, supported, partial in [(6, 0, 0), (7, 1, 0), (13, 3, 1), (21, 2, 1), (22, 1, 0)]:
        assert counts[str(opset)] == [f"{supported} of {len(usable_at(opset))}" + ", 1 partial" * partial]


def test_a_row_is_short_and_links_to_the_specification():
    page = run("render", "--format", "support", "--providers", "CPU").stdout
    assert "| [Abs](https://onnx.ai/onnx/operators/onnx__Abs.html) | " in page
    assert "| [Scaler](https://onnx.ai/onnx/operators/onnx_aionnxml_Scaler.html) | " in page
    assert "/docs/ContribOperators.md#com.microsoft.CDist) | " in page
    assert max(len(row("td")[2].get_text()) for row in github(page).select("tbody tr") if row("td")[2:]) < 250


def test_a_chosen_opset_decides_the_status():
    write("acme.yaml", ACME)
    _, operators = tables(*SOURCES, "--providers", "acme", "--opset", "14")
    assert set(operators) == set(usable_at(14))
    assert [operators[name][:2] for name in ("Abs", "Conv")] == [["13", ""], ["11 to 14", "float"]]


@pytest.mark.parametrize("options", [[], ["--opset", "17"]])
def test_onnxruntimes_own_providers(options):
    side_by_side = run("render", "--format", "support", "--ops", "Conv", *options).stdout
    assert "| Operator | CPU | CUDA | DirectML | WebGPU | JSEP |" in side_by_side
    _, cpu = tables("--providers", "CPU", *options)
    assert cpu["Conv"][0].startswith("1 to ")
    assert "through its body" in cpu["HardSwish"][2]
    assert "float16" in tables("--providers", "CUDA", *options)[1]["Relu"][1].replace("All", "float16")


def test_a_makers_table_with_no_opsets_gets_none():
    page = run("render", "--format", "support", "--providers", "CoreML", "--ops", "Relu").stdout
    assert "Relu.html) | Not stated | Not stated |" in page
    assert "at each opset" not in page


def test_every_provider_counts_the_same_operators():
    [cpu, _], [cuda, _] = tables("--providers", "CPU"), tables("--providers", "CUDA")
    assert re.search(r"of \d+", cpu["20"][0])[0] == re.search(r"of \d+", cuda["20"][0])[0]


def test_a_constant_runs_on_the_page_in_the_matrix_and_in_the_list():
    assert tables("--providers", "CPU", "--ops", "Constant")[1]["Constant"][0].startswith("1 to ")
    run("render", "--ops", "Constant", "--providers", "CPU")
    index = github(read("docs/operators/ai.onnx/README.md"))
    [head, row] = [[cell.get_text() for cell in each.select("th, td")] for each in index("table")[-1]("tr")]
    assert dict(zip(head, row, strict=True))["float"]
    assert run("list", "--ops", "Constant", "--provider", "CPU").stdout.startswith("ai.onnx.Constant\t")


def test_lint_names_a_version_beyond_the_range():
    write("acme.yaml", ACME)
    assert run("lint", *SOURCES, "--only", "kernel-gap", status=1).stdout.startswith(
        "Conv-22: kernel-gap: Acme has a kernel up to opset 21, and none for this version\n"
    )
    write("acme.yaml", "kernels: [{operator: Conv, provider: Acme, opsets: 11+}]")
    assert run("lint", *SOURCES, "--only", "kernel-gap").stdout == ""


def test_the_terms_survive_a_snapshot_and_reach_the_operators_page_and_a_diff():
    write("acme.yaml", ACME)
    run("render", *SOURCES, "--ops", "Conv", "--format", "json", "-o", "old.json")
    assert "2-D | <b>only" in github(run("show", "Conv-11", "--source", "old.json").stdout).get_text()
    write("acme.yaml", ACME.replace("11-21", "11-19").replace("2-D", "3-D"))
    run("render", *SOURCES, "--ops", "Conv", "--format", "json", "-o", "new.json")
    [change] = json.loads(run("diff", "old.json", "new.json", "--format", "json").stdout)["changes"]
    assert (change["kind"], change["new"]) == ("kernel-changed", "partial at opsets 11-19: 3-D | <b>only")


def test_the_page_replaces_only_itself():
    write("acme.yaml", ACME)
    options = ["render", *SOURCES, "--format", "support", "-o"]
    assert "not the output of this format" in refusal(*options, write("README.md", "Mine"))
    run(*options, "SUPPORT.md")
    write("acme.yaml", ACME.replace("2-D", "3-D"))
    run(*options, "SUPPORT.md")
    assert "3-D" in read("SUPPORT.md")


@pytest.mark.parametrize(
    ("fields", "said"),
    [("opsets: 21-6", "as in 6-21"), ("opsets: all", "as in 6-21"), ("opsets: 6+, first: 6", "keep one form")],
)
def test_a_bad_range(fields, said):
    write("acme.yaml", f"kernels: [{{operator: Conv, provider: Acme, {fields}}}]")
    assert said in refusal("list", *SOURCES)


@pytest.mark.parametrize("name", ["markdown", "html", "autodoc", "docfx"])
def test_the_kernels_of_a_users_own_operator_are_on_its_page(name):
    write("own.yaml", "{operators: [Op], kernels: [{operator: Op, provider: Acme, opsets: 1+, note: only on Mondays}]}")
    run("render", "--source", "own.yaml", "--format", name, "-o", "out")
    assert b"only on Mondays" in b"".join(tree("out").values())


def test_a_kernel_whose_types_no_node_can_have_gets_a_warning():
    write("own.yaml", "kernels: [{operator: Conv, provider: Acme, opsets: 11+, types: {T: [string]}}]")
    warning = run("list", "--source", "onnx", "--source", "own.yaml", "--ops", "Conv").stderr
    assert "Conv allows none of the kernel's types for T" in warning
