"""Code on the pages runs as pasted."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import onnx
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as native

import opdocgen
from opdocgen.history.published import first_versions
from opdocgen.model.providers import CPU
from opdocgen.notes import built_in_facts, built_in_notes
from opdocgen.notes.checks import NoteChecker, checked_notes
from tests.helpers.kernel_cases import EXTENSIONS
from tests.helpers.support import HOSTILE, ROOT, github, html, old_wheels, read, write

NOTES = [note for note in built_in_notes().values() if note.domain not in EXTENSIONS]


@pytest.fixture(scope="module")
def pages(catalog):
    return {name: text for name, text in opdocgen.render(catalog).items() if "/" in name and "README" not in name}


def code_under(page, heading):
    section = page.partition(f"# {heading}\n")[2].partition("\n## ")[0].partition("\n### ")[0]
    return [each.get_text() for each in github(section).select("pre[lang=python]")]


def ran(code):
    names = {}
    exec(code, names)
    return names


@pytest.mark.slow
def test_every_example(pages, capsys):
    count = 0
    for name, page in pages.items():
        if examples := code_under(page, "Examples"):
            setup, *others = code_under(page, "Reference") + examples
            with warnings.catch_warnings(action="ignore"):
                shared = ran(setup)
                for code in others:
                    exec(compile(code, name, "exec"), shared if "def expect(" in code else dict(shared))
            count += len(others)
            capsys.readouterr()
    assert count > 400


def test_our_text_is_marked_and_the_schemas_stays(pages, live_ort):
    page = " ".join(github(pages["com.microsoft/SkipLayerNormalization.md"]).get_text().split())
    order = ["Adds a residual", "Skip and Layer Normalization Fusion", "opdocgen's note, and no part", "total = input"]
    assert sorted(order, key=page.index) == order
    [schema] = [each for each in live_ort if each.name == "SkipLayerNormalization"]
    assert f"{schema.inputs[3].description} opdocgen's note: Not a skip tensor" in page
    assert "opdocgen's note, and no part of the schema" in pages["ai.onnx/GivenTensorFill.md"]
    assert "opdocgen's note" not in pages["ai.onnx/Relu.md"]


def test_a_page_says_whether_its_formula_was_run(pages):
    with_kernel = {(each.domain, each.op_name) for each in native.get_all_opkernel_def() if each.provider == CPU}
    for note in (
        each for each in NOTES if each.domain.startswith("com.microsoft") and f"{each.domain}/{each.name}.md" in pages
    ):
        page = pages[f"{note.domain}/{note.name}.md"]
        says_not_run = "read from the source, and not run" in page
        assert says_not_run != ("checked against the CPU kernel" in page)
        assert says_not_run or (note.domain.replace("ai.onnx", ""), note.name) in with_kernel, note.name


def test_a_namesake_is_named_with_its_domain(pages):
    for name, page in pages.items():
        for line in (each for each in page.splitlines() if each.startswith(("See also: ", "Replaced by: "))):
            assert f"[{Path(name).stem}]" not in line, name


def test_inputs_that_come_in_groups(pages):
    assert "Inputs (5 - ∞)" in pages["com.microsoft/QLinearConcat.md"]
    assert "variadic (groups of 3)" in pages["com.microsoft/QLinearConcat.md"]


def test_no_page_speaks_of_a_body_that_it_does_not_show(pages):
    assert not [name for name, page in pages.items() if "through its body" in page and "Function Body" not in page]
    assert "through other operators" in pages["com.microsoft/Gelu.md"]


@pytest.mark.slow
@pytest.mark.network
@old_wheels
def test_an_old_release_shows_exactly_the_examples_that_it_runs():
    pins = ["onnxruntime==1.17.3", "onnx==1.17.0", "numpy<2"]
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", "old", *pins], check=True)
    files = opdocgen.render(opdocgen.select(opdocgen.load(pins[0]), domains="com.microsoft"))
    for note in (note for note in NOTES if note.examples and note.domain == "com.microsoft"):
        code = github(note.examples[0].text).pre.get_text()
        done = subprocess.run(
            [sys.executable, "-c", f"{note.facts.reference}\n{code}"],
            env={**os.environ, "PYTHONPATH": "old"},
            capture_output=True,
        )
        assert (done.returncode == 0) == (code in files.get(f"com.microsoft/{note.name}.md", "")), note.name


def test_every_make_node_call_gives_a_node_that_fits_its_schema(pages, live_onnx, live_ort):
    newest = {(each.domain, each.name): each for each in sorted([*live_ort, *live_onnx], key=lambda s: s.since_version)}
    for (domain, name), schema in newest.items():
        [code] = code_under(pages[f"{domain or 'ai.onnx'}/{name}.md"], "Make a Node")
        node = ran(code)["node"]
        assert (node.domain, node.op_type) == (domain, name)
        required = {each.name: each.type.value for each in schema.attributes.values() if each.required}
        given = {each.name: each.type for each in node.attribute}
        assert required.items() <= given.items() <= {(n, each.type.value) for n, each in schema.attributes.items()}
        assert schema.min_input <= len(node.input) <= schema.max_input
        for given, formal in zip(node.input, schema.inputs, strict=False):
            assert given or formal.option.name == "Optional"
    assert 'inputs=["X", "", "scales"]' in pages["ai.onnx/Resize.md"]


def test_hostile_names_stay_names_in_a_call():
    awkward = write(
        "a.yaml", "{name: A, attributes: [{name: name, type: int, required: true}, {name: if, required: true}]}"
    )
    catalog = opdocgen.load([HOSTILE, awkward])
    calls = [
        html(text).select_one("[id$=-node] + pre")
        for name, text in opdocgen.render(catalog, "html").items()
        if "/" in name
    ]
    nodes = [ran(each.get_text())["node"] for each in calls if each]
    assert [node.op_type for node in nodes] == [operator.name for operator in catalog.operators]
    assert [each.name for each in nodes[0].attribute] == ["if", "name"]


def test_a_sample_body_is_the_one_that_onnx_builds(pages):
    node = onnx.helper.make_node("LayerNormalization", ["X", "Scale"], ["Y"])
    types = [onnx.helper.make_tensor_type_proto(1, None).SerializeToString()] * 2
    built = onnx.defs.get_schema("LayerNormalization", 17).get_context_dependent_function_with_opset_version(
        17, node.SerializeToString(), types
    )
    function = onnx.FunctionProto.FromString(built)
    function.attribute.sort()
    page = pages["ai.onnx/LayerNormalization.md"]
    assert f"For default attributes and float inputs, it has {len(function.node)} nodes" in page
    assert onnx.printer.to_text(function) in page
    assert not [name for name, text in pages.items() if "body below" in text]


@pytest.mark.skipif(
    f"onnxruntime {onnxruntime.__version__}" not in read(ROOT / "docs/index.md"), reason="other release"
)
def test_the_built_in_notes_pass_the_checks_of_any_note(catalog, pages):
    checked = checked_notes(NOTES, NoteChecker(catalog, first_versions()))
    for note in NOTES:
        own = checked[note.key].facts
        assert (own.see_also, own.replaced_by, own.node) == (
            note.facts.see_also,
            note.facts.replaced_by,
            note.facts.node,
        )
    assert all(built_in_facts(each.key).replaced_by for each in catalog.operators if each.latest.deprecated)
    assert "Replaced by: [Resize](../ai.onnx/Resize.md)." in pages["ai.onnx/Upsample.md"]
    assert "See also: [ai.onnx.Gelu](../ai.onnx/Gelu.md)" in pages["com.microsoft/Gelu.md"]


def test_a_users_operator_takes_no_built_in_note():
    assert (
        "Example"
        not in opdocgen.render(opdocgen.load(write(Path("ops.yaml"), "{name: Gelu, domain: com.microsoft}")))[
            "com.microsoft/Gelu.md"
        ]
    )
