"""A user's note takes the keys that explain an operator, and `show --format json` gives them back."""

import json
from pathlib import Path

import jsonschema
import onnx
import onnxruntime
import onnxruntime_extensions
import pytest

from tests.helpers.support import ROOT, github, html, read, refusal, run, sphinx_build, sphinx_project, write
from tools.json_schemas import json_schema

OPS = """
name: Scale
domain: com.example
doc: A fusion.
inputs: [X, {name: B, option: optional}]
outputs: Y
attributes: [{name: by, type: float, default: 1}]
"""
REFERENCE = 'open("ran", "w")\n\n\ndef Scale(X, B=None, *, by=1.0):\n    return X * by  # <b>\n'
EQUIVALENT = """<ir_version: 8, opset_import: ["" : 17]>
g (float[2] X, float[2] B) => (float[2] Y) <float by = {2}> { t = Mul(X, by) Y = Add(t, B) }
"""
FRONT = {
    "summary": "Multiplies by a `number`.",
    "node": {"inputs": ["B"], "attributes": {"by": 2}},
    "reference": REFERENCE,
    "reference_omits": ["B"],
    "equivalent": EQUIVALENT,
    "differences": "It rounds *twice*.",
    "made_by": [
        {"name": "ScaleFusion", "level": "Extended"},
        {"name": "acme.convert", "description": "It always does."},
    ],
    "source": {"file": "src/scale.cc", "line": 7, "url": "https://example.org/scale.cc"},
}
OWN = ["--source", "ops.yaml", "--notes", "notes"]
PUBLISHED = ROOT / "docs" / "show.schema.json"


def noted(**changed):
    write("ops.yaml", OPS)
    write("notes/com.example/Scale.md", f"---\n{json.dumps(FRONT | changed)}\n---\n")


def shown(*arguments):
    data = json.loads(run("show", *arguments, "--format", "json").stdout)
    jsonschema.validate(data, json.loads(read(PUBLISHED)))
    return data


def check(page):
    text = " ".join(page.get_text().split())
    for words in (
        "Multiplies by a number.",
        "return X * by # <b>",
        "It leaves out B.",
        "t = Mul(X, by)",
        "It rounds twice.",
        'save the model at ORT_ENABLE_BASIC, or pass disabled_optimizers=["ScaleFusion"].',
        "acme.convert. It always does.",
        'inputs=["X", "B"]',
        "by=2.0",
    ):
        assert words in text
    assert page.select("a[href='https://example.org/scale.cc']")
    assert "opdocgen's" not in text
    assert not Path("ran").exists()


def test_in_markdown_and_html():
    noted()
    run("render", *OWN, "-o", "md")
    check(github(read("md/com.example/Scale.md")))
    assert 'n2["Mul"]\n    n0 --> n2\n    n3["Add"]\n    n2 --> n3\n    n1 --> n3' in read("md/com.example/Scale.md")
    run("render", *OWN, "--format", "html", "-o", "site")
    check(page := html(read("site/com.example/Scale.html")))
    assert [each.get_text() for each in page.select("svg text")] == ["X", "B", "Mul", "Add", "Y"]
    assert run("list", *OWN).stdout.endswith("\tMultiplies by a `number`.\n")


@pytest.mark.slow
def test_in_a_generated_sphinx_folder():
    noted()
    sphinx_project({"index.rst": "Ops\n===\n\n.. toctree::\n\n   ops/index\n"})
    run("render", *OWN, "--format", "sphinx", "-o", "site/ops")
    sphinx_build()
    check(page := html(read("site/_html/ops/com.example/Scale.html")))
    assert page.select("svg.onnx-diagram")


def test_as_json():
    noted()
    data = shown("Scale", *OWN)
    assert (data["summary"], data["reference"], data["equivalent"]) == (FRONT["summary"], REFERENCE, EQUIVALENT)
    assert [(each["name"], each["level"]) for each in data["made_by"]] == [
        ("ScaleFusion", "extended"),
        ("acme.convert", None),
    ]
    assert (data["source"], data["description"]) == (FRONT["source"], "A fusion.")
    bare = shown("Scale", "--source", "ops.yaml")
    assert [bare[key] for key in ("summary", "reference", "equivalent", "made_by", "source")] == [
        "A fusion.",
        None,
        None,
        [],
        None,
    ]


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"reference": "def Scale(:"}, "`reference` is no Python"),
        ({"reference": "(" * 5000}, "`reference` is no Python"),
        ({"reference": "def scale(X): pass"}, "defines no function Scale"),
        ({"reference_omits": "bye=1"}, "did you mean 'by'?"),
        ({"equivalent": EQUIVALENT.replace("Mul(", "Mul[")}, "`equivalent` cannot be parsed: line 2"),
        ({"equivalent": EQUIVALENT.replace("Mul(", "com.microsoft.Mul(")}, "has a node of com.microsoft"),
        ({"made_by": {"name": "A", "level": "extnded"}}, "did you mean 'extended'?"),
        ({"node": {"inputs": ["C"]}}, "unknown input 'C'"),
        ({"node": {"attributes": {"by": "much"}}}, "in `node`"),
        ({"source": {"file": "a", "url": "javascript:alert(1)"}}, "no web address"),
    ],
)
def test_a_mistake_is_named(changed, said):
    noted(**changed)
    message = refusal("list", *OWN)
    assert said in message and "Scale.md" in message


def test_the_published_schema_is_current():
    assert read(PUBLISHED) == json_schema(PUBLISHED.name)


@pytest.mark.parametrize("name", ["Resize-11", "If", "MoE", "Upsample", "ai.onnx.ml.TreeEnsemble"])
def test_the_json_has_all_that_show_prints(name):
    def texts(value):
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
        return [str(value)] if items is None else [text for each in items for text in texts(each)]

    said = " ".join(" ".join(texts(shown(name))).split())
    page = run("show", name, "--all").stdout
    for heading in ("Attributes", "Inputs", "Outputs", "Make a Node", "Kernels", "History"):
        section = page.partition(f"\n## {heading}")[2].partition("\n")[2].partition("\n## ")[0]
        for line in (
            each
            for each in section.splitlines()
            if not each.startswith(("-   **`", "```", "Versions: ", "Also in other"))
        ):
            assert " ".join(line.split()) in said


def test_a_source_is_the_file_in_committed_pages_and_the_line_elsewhere(live_ort):
    conv, [gelu] = onnx.defs.get_schema("Conv"), [each for each in live_ort if each.name == "BiasGelu"]
    expected = {
        "ai.onnx/Conv": ("onnx/onnx", onnx.__version__, "onnx/defs/nn/defs.cc", conv.line),
        "com.microsoft/BiasGelu": (
            "microsoft/onnxruntime",
            onnxruntime.__version__,
            "onnxruntime/core/graph/contrib_ops/contrib_defs.cc",
            gelu.line,
        ),
    }
    run("render", "--ops", "Conv", "BiasGelu", "-o", "md")
    run("render", "--ops", "Conv", "BiasGelu", "--format", "html", "-o", "site")
    for path, (project, version, file, line) in expected.items():
        url = f"https://github.com/{project}/blob/v{version}/{file}#L{line}"
        assert shown(path.replace("/", "."))["source"] == {"file": file, "line": line, "url": url}
        assert url in read(f"site/{path}.html")
        assert f"(https://github.com/{project}/blob/main/{file})" in read(f"md/{path}.md")
        assert "#L" not in read(f"md/{path}.md")


def test_every_operator_has_a_source(catalog):
    assert not [(each.key, each.version) for each in catalog.schemas if not each.location]


def test_the_operators_of_onnxruntime_extensions_are_explained():
    for name in ("ai.onnx.contrib.BertTokenizer", "com.microsoft.extensions.BertTokenizer"):
        data = shown(name, "--source", onnxruntime_extensions.get_library_path())
        assert data["summary"] and data["source"]["file"].endswith(".cc")
        assert "vocab_file" in [each["name"] for each in data["attributes"]]
        assert "Input0" not in data["signature"]
