"""Every place that says whether a type runs on the CPU says what a real session does."""

import json
from pathlib import Path

import onnx
import pytest
from onnx import helper

from tests.helpers.oracle import error_of
from tests.helpers.support import github, is_in_history, needs_chromium, on_x86, read, run

pytestmark = [on_x86, is_in_history]
# With a kernel, through casts, through a body, through a body at one opset only, and no longer from opset 22 on.
OPERATORS = ["Abs", "Add", "Bernoulli", "Elu", "GlobalLpPool", "HardSwish", "Identity", "Mish", "Relu", "Sqrt"]
TYPES = ["float", "double", "float16", "bfloat16", "int16", "int64", "uint8"]
OPSETS = [18, 19, 22]
CHOICE = ["--domains", "ai.onnx", "--ops", *OPERATORS]
# A filter also finds the types of Bernoulli's output, which these models do not vary.
FILTERED = ["--domains", "ai.onnx", "--ops", *(name for name in OPERATORS if name != "Bernoulli")]


def save_probe(folder, schema, type_, opset):
    path = folder / f"{schema.name}-{type_}-{opset}.onnx"
    element = getattr(onnx.TensorProto, type_.upper())
    inputs = [helper.make_tensor_value_info(each.name, element, [1, 1, 4]) for each in schema.inputs]
    node = helper.make_node(schema.name, [each.name for each in inputs], ["out"])
    graph = helper.make_graph([node], "g", inputs, [onnx.ValueInfoProto(name="out")])
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)]), path)
    return path


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Has a model for each operator, type and opset that the schemas allow."""
    folder, found = tmp_path_factory.mktemp("probes"), {}
    for name in OPERATORS:
        for opset in OPSETS:
            schema = onnx.defs.get_schema(name, opset)
            for type_ in TYPES:
                if f"tensor({type_})" in schema.type_constraints[0].allowed_type_strs:
                    found[name, type_, opset] = save_probe(folder, schema, type_, opset)
    return found


@pytest.fixture(scope="module")
def running(models):
    found = {case for case, path in models.items() if not error_of(path)}
    assert 30 < len(found) < len(models) - 30
    return found


def cpu_cells(table):
    rows = [[cell.get_text() for cell in row.select("td")] for row in table.select("tbody tr")]
    return {type_: row[1] for row in rows for type_ in row[0].split("; ")[0].split(", ")}


@pytest.mark.parametrize("opset", OPSETS)
def test_the_pages(models, running, opset):
    run("render", *CHOICE, "--opset", opset, "-o", "pages")
    cells = {
        name: cpu_cells(github(read(f"pages/ai.onnx/{name}.md").partition("# Support")[2]).table) for name in OPERATORS
    }
    cases = {case for case in models if case[2] == opset}
    assert {case for case in cases if cells[case[0]][case[1]][0] in "✓◐"} == cases & running


@pytest.mark.slow
def test_list(running):
    listed = set()
    for type_ in TYPES:
        for opset in OPSETS:
            options = ["--type", type_, "--provider", "CPU", "--opset", opset, "--format", "json"]
            listed |= {(each["name"], type_, opset) for each in json.loads(run("list", *FILTERED, *options).stdout)}
    assert listed == {case for case in running if case[0] in FILTERED}


@pytest.mark.slow
@needs_chromium
def test_the_filters_of_the_site(browser, running):
    run("render", *FILTERED, "--format", "html", "-o", "site")
    page, shown = browser.new_page(), set()
    for type_ in TYPES:
        for opset in OPSETS:
            page.goto(f"{Path('site/index.html').absolute().as_uri()}?provider=CPU&type={type_}&opset={opset}")
            names = page.locator("tr[data-operator]:not([hidden]) > :first-child a").all_inner_texts()
            shown |= {(name, type_, opset) for name in names}
    assert shown == {case for case in running if case[0] in FILTERED}


def test_compat(models, running):
    printed = run(
        "compat", *models.values(), "--against", "onnxruntime", "--no-confirm", "--format", "json", status=1
    ).stdout
    verdicts = [model["releases"][0]["loads"] for model in json.loads(printed)["models"]]
    assert {case for case, loads in zip(models, verdicts, strict=True) if loads} == running


@pytest.mark.slow
@pytest.mark.parametrize(("type_", "target"), [("float", 22), ("double", 19), ("int64", 19), ("float16", 22)])
@pytest.mark.parametrize("sources", [[], ["--source", "onnxruntime"]])
def test_diff_with_a_model(models, running, type_, target, sources):
    for name in (name for name in OPERATORS if (name, type_, 18) in running):
        printed = run("diff", target, "--model", models[name, type_, 18], *sources, "--format", "json").stdout
        breaking = [each for each in json.loads(printed)["changes"] if each["affected"] and each["level"] == "breaking"]
        assert bool(breaking) == ((name, type_, target) not in running), name
