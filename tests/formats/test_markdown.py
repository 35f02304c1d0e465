import posixpath
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import opdocgen
from tests.helpers.support import ROOT, anchors, code_blocks, github, html, read, write


@pytest.fixture(scope="module")
def files(catalog):
    return opdocgen.render(catalog)


@pytest.mark.slow
def test_no_link_or_anchor_is_broken(files):
    pages = {path: github(text) for path, text in files.items()}
    targets = {path: anchors(page) for path, page in pages.items()}
    for path, page in pages.items():
        for link in page.select("a[href]:not([href^=http])"):
            file, _, anchor = link["href"].partition("#")
            found = targets[posixpath.normpath(posixpath.join(posixpath.dirname(path), file)) if file else path]
            assert not anchor or anchor in found, (path, link)


@pytest.mark.slow
def test_the_manuals_mkdocs_setup_builds_strictly(files):
    for path, text in files.items():
        write(f"docs/{path}", text)
    [setup] = [text for text in code_blocks(ROOT / "docs" / "publish.md", "yaml") if "site_name" in text]
    write("mkdocs.yml", setup + "validation: {anchors: warn}\n")
    done = subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict", "-q"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert html(read("site/com.microsoft/index.html")).title.get_text().startswith("com.microsoft")
    assert html(read("site/ai.onnx/HardSwish/index.html")).select("pre.mermaid")
    formulas = html(read("site/ai.onnx/DFT/index.html"))
    assert formulas.select("math[display=block] mfrac")
    assert formulas.select("p math")
    assert "$" not in formulas.article.get_text()
    assert "<em>Was:</em>" in read("site/ai.onnx/Cast/index.html")
    assert "*Was:*" not in read("site/ai.onnx/Cast/index.html")


def test_every_version_and_default_has_its_place(files, live_onnx, live_ort):
    for schema in [*live_onnx, *live_ort]:
        page, version = files[f"{schema.domain or 'ai.onnx'}/{schema.name}.md"], schema.since_version
        assert (f"\n## Version {version}\n" in page) != (f'<a name="version-{version}">' in page)
    assert "**`epsilon`**: float, default `1e-12`" in files["com.microsoft/SkipLayerNormalization.md"]
    assert "**`alpha`**: float, default `1.6732632`" in files["ai.onnx/Selu.md"]


def test_marks(files):
    assert "**Deprecated.**" in files["ai.onnx/Upsample.md"]
    assert "Upsample(X: T, scales: tensor(float)" in files["ai.onnx/Upsample.md"].partition("## History")[0]
    assert "An onnxruntime extension" in files["ai.onnx/SimplifiedLayerNormalization.md"]
    assert "the body depends on the node" in files["ai.onnx/Softmax.md"]
    assert "It runs through its body." in files["ai.onnx/HardSwish.md"]
    assert "```mermaid" in files["ai.onnx/HardSwish.md"]
    assert "(https://github.com/onnx/onnx/blob/main/docs/Broadcasting.md)" in files["ai.onnx/Add.md"]


def test_a_package_version_stands_only_in_the_indexes(catalog):
    files = opdocgen.render(opdocgen.select(catalog, ops="ai.onnx.A*"), history=[])
    assert [path for path, text in files.items() if f"onnx {onnx.__version__}" in text] == ["README.md"]
    naming = [path for path, text in files.items() if f"onnxruntime {onnxruntime.__version__}" in text]
    assert naming and all(path.endswith("README.md") for path in naming)


def test_a_page_answers_in_the_order_of_a_readers_questions(files):
    page = files["com.microsoft/SkipLayerNormalization.md"]
    order = ["Adds a residual", "SkipLayerNormalization(", "[Runs on", "total = ", "## Inputs", "## Reference"]
    order += "## Standard Equivalent", "## Where It Comes From", "## Examples", "## Support", "## History"
    assert sorted(order, key=page.index) == order
    assert not [name for name, text in files.items() if "Attributes follow the" in text and name != "README.md"]


def test_the_promotion_table_is_numpys(files):
    head, *rows = [
        [cell.get_text() for cell in row.select("th, td")]
        for row in github(files["types.md"]).select("table")[1].select("tr")
    ]

    def dtype(name):
        return onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, name.upper()))

    assert len(rows) == 14
    for name, *cells in rows:
        assert list(map(dtype, cells)) == [np.result_type(dtype(name), dtype(other)) for other in head[1:]]


def test_the_promotion_table_promises_no_cast_that_onnx_lacks(files):
    castable = {type_ for each in onnx.defs.get_schema("Cast").type_constraints for type_ in each.allowed_type_strs}
    assert not [type_ for type_ in castable if "complex" in type_]
    assert "Cast converts neither from nor to a complex type" in files["types.md"]


def test_an_examples_name_drives_no_terminal():
    catalog = opdocgen.load(write("ops.yaml", '{operators: [A], examples: [{operator: A, name: "a\\e[2J", code: x}]}'))
    assert r"<summary>a\x1b[2J</summary>" in opdocgen.render(catalog)["ai.onnx/A.md"]
