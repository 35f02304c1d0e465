"""The directives, in tiny real projects."""

import re
import shutil
from pathlib import Path

import pytest

from tests.helpers.support import HOSTILE, SMALL, html, read, run, sphinx_build, sphinx_project, write

SOURCES = "opdocgen_sources = ['ops.yaml']"
TOCTREE = "Site\n====\n\n.. toctree::\n   :glob:\n\n   *\n"


@pytest.fixture(autouse=True)
def _operators(_in_empty_folder):
    write("site/ops.yaml", read(SMALL))


def body(name):
    return html(read(f"site/_html/{name}.html")).select_one(".body")


def page(title, text):
    return f"{title}\n{'=' * len(title)}\n\n{text}\n"


def test_directives_roles_index_and_intersphinx():
    operators = ".. onnx:operator:: com.example.Blend\n\n.. onnx:operator:: blend\n   :opset: 2\n"
    uses = ".. onnx:operators:: com.example\n\n.. onnx:changelog:: 1 3\n\n:onnx:op:`Blend-1` :any:`com.example.Blend`"
    sphinx_project({"index.rst": TOCTREE, "ops.rst": page("Ops", operators), "uses.rst": page("Uses", uses)}, SOURCES)
    sphinx_build()
    assert "A Tensor<T>." in body("ops").get_text()
    assert body("ops").select("details pre")
    assert body("ops").select_one("svg.onnx-diagram")["xmlns"] == "http://www.w3.org/2000/svg"
    assert [a["href"] for a in body("uses").select("table a")] == ["ops.html#com.example.Blend-3"]
    assert [a["href"][-7:] for a in body("uses").select("a.internal")][-2:] == ["Blend-1", "Blend-3"]
    assert "the default of ratio goes from 0.5 to 1e-12" in body("uses").get_text()
    assert "Blend (ONNX operator in com.example)" in read("site/_html/genindex.html")

    mapping = {"ops": ("https://example.org/", str(Path("site/_html/objects.inv").resolve()))}
    conf = f"extensions.append('sphinx.ext.intersphinx')\nintersphinx_mapping = {mapping}"
    sphinx_project({"index.rst": page("Other", ":onnx:op:`com.example.Blend`")}, conf, "other")
    sphinx_build(folder="other")
    assert "https://example.org/ops.html#com.example.Blend-3" in read("other/_html/index.html")


def test_a_myst_page():
    text = (
        "# Ops\n\n```{onnx:operator} Blend\n:opset: 3\n```\n\n```{onnx:operators}\n:ops: Bl*\n```\n\n{onnx:op}`Blend`"
    )
    sphinx_project({"index.md": text}, f"{SOURCES}\nextensions.append('myst_parser')")
    sphinx_build()
    assert "Y = ratio*A + (1-ratio)*B" in [block.get_text().strip() for block in body("index").select("pre")]
    assert "y = blend(a, b)" in body("index").select_one("details").get_text()


def test_warnings_have_a_place_and_a_suggestion():
    text = ".. onnx:operator:: Blendd\n\n.. onnx:operator:: Blend\n   :opsett: 1\n\n.. onnx:changelog:: 1 x\n"
    sphinx_project({"index.rst": page("Ops", f"{text}\n.. onnx:operator:: Blend\n\n:onnx:op:`Blnd`")}, SOURCES)
    warnings = sphinx_build(strict=False).stderr
    for line, said in [(4, "mean 'Blend'"), (6, "mean 'opset'"), (9, "'x' is no opset"), (13, "mean 'Blend'")]:
        assert re.search(rf"index.rst:{line}: WARNING: .*{said}", warnings), warnings


@pytest.mark.slow
def test_an_incremental_build_rereads_only_what_changed():
    pages = {f"{name}.rst": page(name, f".. onnx:operator:: {name}") for name in ("Blend", "Gather")}
    pages |= {"index.rst": TOCTREE, "table.rst": page("Table", ".. onnx:operators::")}
    write("site/mine/sphinx/operators.rst.jinja", "first")
    sphinx_project(pages, f"{SOURCES}\nopdocgen_templates = 'mine'")

    def reread():
        return set(re.findall(r"reading sources\.\.\. \[.*?\] (\w+)", sphinx_build().stdout))

    assert len(reread()) == 4
    assert reread() == set()
    write("site/ops.yaml", read(SMALL).replace("Numbers.", "Real numbers."))
    assert reread() == {"Blend"}
    write("site/mine/sphinx/operators.rst.jinja", "second")
    assert reread() == {"table"}


@pytest.mark.slow
def test_a_parallel_build_loads_the_schemas_once():
    script = "from onnx.defs import *\nopen('loads', 'a').write('x')\nregister_schema(OpSchema('Mine', 'my', 1))"
    pages = {
        f"p{i}.rst": page("Page", f".. onnx:operator:: Mine\n{'   :no-index:' if i else ''}\n\n:onnx:op:`Mine`")
        for i in range(12)
    }
    sphinx_project({**pages, "index.rst": TOCTREE, "ops.py": script}, "opdocgen_sources = ['ops.py']")
    sphinx_build("-j", "3")
    assert read("loads") == "x"
    assert body("p7").select_one("a.internal")["href"] == "p0.html#my.Mine-1"


@pytest.mark.parametrize(("builder", "output"), [("text", "**/Conv.txt"), ("latex", "*.tex")])
@pytest.mark.slow
def test_other_builders(builder, output):
    run("render", "--format", "sphinx", "-o", "site/ops", "--ops", "Conv", "DFT", "Gather", "Resize", "HardSwish")
    sphinx_project({"index.rst": page("Site", ".. toctree::\n\n   ops/index")})
    sphinx_build(builder=builder)
    assert any("convolution operator" in read(path) for path in Path(f"site/_{builder}").glob(output))


@pytest.mark.slow
def test_hostile_operators_stay_text():
    run("render", "--source", HOSTILE, "--format", "sphinx", "-o", "site/ops")
    sphinx_project({"index.rst": page("Site", ".. toctree::\n\n   ops/index")})
    sphinx_build()
    pages = [html(read(path)).select_one(".body") for path in Path("site/_html/ops").rglob("*.html")]
    assert not [found for each in pages for found in each.select("script, img, a[href^=javascript], .math")]
    text = "".join(each.get_text() for each in pages)
    assert all(words in text for words in ("<script>alert(6)</script>", "{{ 7*7 }} a|b", ".. raw:: html", '"""'))


@pytest.mark.slow
def test_generated_pages_carry_their_history():
    shutil.copy(SMALL, "v2.yaml")
    write("v1.yaml", read(SMALL).replace('      - {name: mode, default: ""}\n', ""))
    run("render", "--source", "v2.yaml", "--history", "v1.yaml", "--format", "sphinx", "-o", "site")
    sphinx_project({})
    sphinx_build()
    assert 'mode: string, default "", since the current release' in body("com.example/Blend").get_text()


@pytest.mark.slow
def test_own_pages_beside_generated_ones_read_the_projects_sources():
    run("render", "--source", SMALL, "--ops", "Blend", "--format", "sphinx", "-o", "site")
    sphinx_project({"mine.rst": ":orphan:\n\n" + page("Mine", ".. onnx:operator:: Gather")}, SOURCES)
    sphinx_build()
    assert "parts" in body("mine").get_text()


@pytest.mark.slow
def test_a_fault_in_a_template_fails_a_strict_build():
    write("site/mine/sphinx/operators.rst.jinja", "an *open mark")
    sphinx_project({"index.rst": page("Ops", ".. onnx:operators::")}, f"{SOURCES}\nopdocgen_templates = 'mine'")
    with pytest.raises(AssertionError, match=r"index\.rst:4: WARNING: Inline emphasis"):
        sphinx_build()


def test_an_operator_is_in_the_contents_of_a_written_page():
    text = ".. onnx:operator:: Blend\n\n.. onnx:operator:: Gather\n   :no-contents-entry:\n   :no-index-entry:"
    sphinx_project({"index.rst": TOCTREE, "ops.rst": page("Ops", text)}, SOURCES)
    sphinx_build()
    entries = [link["href"] for link in body("index").select(".toctree-wrapper a")]
    assert entries[:3] == ["ops.html", "ops.html#com.example.Blend-3", "ops.html#com.example.Blend-3-attributes"]
    assert "Gather" not in read("site/_html/genindex.html")
    assert b"BuildEnvironment" not in Path("site/_html/.doctrees/ops.doctree").read_bytes()


def test_a_matrix_links_what_the_project_documents_and_lists_the_rest():
    text = ".. onnx:kernels::\n   :ops: Relu Abs Swish com.microsoft.Snpe\n\n.. onnx:operator:: Relu"
    sphinx_project({"index.rst": page("Ops", text)})
    sphinx_build()
    table = body("index").select_one("table.onnx-matrix")
    rows = {row.td.get_text(): row for row in table.select("tbody tr")}
    assert [each.get_text() for each in table.select("th")][:3] == ["Operator", "Variable", "float"]
    assert [each.get_text() for each in rows["Abs"].select("td")][:3] == ["Abs", "T", "✓"]
    assert rows["Relu"].a["href"].startswith("#ai.onnx.Relu-")
    assert not rows["Abs"].a
    assert "These do not run in this build: Snpe." in body("index").get_text()


@pytest.mark.slow
def test_a_template_may_call_a_directive_between_the_built_in_parts():
    status = "{% block status %}\n.. onnx:types::\n{{ super() }}{% endblock %}"
    write("site/mine/sphinx/operator.rst.jinja", '{% extends "default/sphinx/operator.rst.jinja" %}' + status)
    conf = f"opdocgen_sources = [{str(SMALL)!r}]\nopdocgen_templates = 'mine'"
    sphinx_project({"index.rst": page("Site", ".. onnx:operator:: Blend")}, conf)
    sphinx_build()
    titles = [each.get_text() for each in body("index").select(".rubric")]
    assert titles[:4] == ["Promotion", "Each type", "Attributes", "Inputs (2 - 3)"]
