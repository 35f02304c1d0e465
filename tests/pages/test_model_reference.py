"""`render --model` tells of the model on its index."""

import onnxruntime
import pytest

from tests.helpers.support import github, html, read, run, save_model, sphinx_build, sphinx_project, write

MODEL = "g (uint8[2] x) => (uint8[2] y) { a = Add(x, x) b = Add(a, x) y = Identity(b) }"


def built_by_sphinx(folder):
    sphinx_project({}, folder=folder)
    sphinx_build(folder=folder)
    return html(read(f"{folder}/_html/index.html"))


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("markdown", lambda folder: github(read(f"{folder}/README.md"))),
        ("html", lambda folder: html(read(f"{folder}/index.html"))),
        ("sphinx", built_by_sphinx),
    ],
)
def test_the_index_names_the_model_with_its_nodes_and_its_verdict(name, index):
    run("render", "--model", save_model(MODEL, "my_[net]_.onnx"), "--format", name, "-o", "out")
    page = index("out")
    text = " ".join(page.get_text().split())
    assert "my_[net]_.onnx has 3 nodes of 2 operators" in text
    assert f"loads in onnxruntime {onnxruntime.__version__}; is predicted to load in 1.21." in text
    rows = [[cell.get_text().strip() for cell in row.select("td")] for row in page.select("tr")]
    assert ["Add", "2"] in rows
    assert ["Identity", "1"] in rows


def test_another_model_of_the_same_operators_makes_the_pages_stale():
    run("render", "--model", save_model(MODEL), "-o", "out")
    run("render", "--model", "m.onnx", "-o", "out", "--check")
    run("render", "--model", save_model(MODEL.replace("uint8", "float")), "-o", "out", "--check", status=1)


def test_the_verdict_reads_a_module_from_the_config_files_folder():
    write("my_ops.py", "from onnx.defs import *\nregister_schema(OpSchema('Mine', 'my', 1))")
    write("opdocgen.toml", 'source = ["onnx", "module:my_ops"]')
    save_model("g () => () { = my.Mine() }", str(write("sub/m.onnx", "")), imports='"my": 1')
    run("render", "--model", "m.onnx", "-o", "out", cwd="sub")
    assert "has 1 node of 1 operator" in read("sub/out/README.md")
