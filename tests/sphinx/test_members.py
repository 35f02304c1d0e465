"""Links to members, and what happens when a version is described twice."""

import pytest
from sphinx.util.inventory import InventoryFile

from tests.helpers.support import html, needs_chromium, read, run, sphinx_build, sphinx_project

pytestmark = pytest.mark.slow
LINKS = {
    ":onnx:attr:`Resize.mode`": ("Resize.mode", "ai.onnx.Resize-19-attribute-mode"),
    ":onnx:attr:`~ai.onnx.Resize-13.mode`": ("mode", "ai.onnx.Resize-13-attribute-mode"),
    ":onnx:input:`Resize-17.roi`": ("Resize-17.roi", "ai.onnx.Resize-13-input-roi"),
    ":onnx:output:`the result <Resize.Y>`": ("the result", "ai.onnx.Resize-19-output-Y"),
    ":onnx:op:`Resize-17`": ("Resize-17", "ai.onnx.Resize-13"),
    ":onnx:op:`~ai.onnx.Resize`": ("Resize", "ai.onnx.Resize-19"),
    ":any:`Resize.antialias`": ("Resize.antialias", "ai.onnx.Resize-19-attribute-antialias"),
}
INDEX = "Site\n====\n\n.. toctree::\n\n   a-guide\n   ops/index\n"


def project(guide, conf=""):
    sphinx_project({"index.rst": INDEX, "a-guide.rst": f"Guide\n=====\n\n{guide}\n"}, conf)
    selection = ["--ops", "Resize", "Cast", "GroupQueryAttention", "--domains", "ai.onnx", "com.microsoft"]
    run("render", *selection, "--format", "sphinx", "--redirects", "onnx", "-o", "site/ops")


def test_roles_anchors_and_inventory():
    project("\n\n".join([*LINKS, ":ref:`The diff <l-onnx-op-resize-d11-19>`"]))
    sphinx_build()
    *links, diff = html(read("site/_html/a-guide.html")).select("#guide p a")
    page = html(read("site/_html/ops/ai.onnx/Resize.html"))
    assert [(each.get_text(), each["href"].partition("#")[2]) for each in links] == list(LINKS.values())
    assert all(page.find(id=each["href"].partition("#")[2]) for each in (*links, diff))
    run("render", "--ops", "Resize", "--format", "html", "-o", "out")
    for folder in ("site/_html", "out"):
        with open(f"{folder}/objects.inv", "rb") as file:  # noqa: PTH123
            inventory = InventoryFile.load(file, "", lambda _, path: path)
        assert {"Resize.mode", "Resize-13.mode", "ai.onnx.Resize.mode"} <= inventory["onnx:attribute"].keys()
        assert "Resize.X" in inventory["onnx:input"] and "Resize.Y" in inventory["onnx:output"]


def test_a_duplicate_and_a_missing_member_are_warned_of_and_the_reference_keeps_its_links():
    project(".. onnx:operator:: ai.onnx.Resize\n\n:onnx:op:`Resize` :onnx:attr:`Resize.mdoe` :onnx:attr:`Resize.X`")
    said = sphinx_build(strict=False).stderr
    assert (
        "a-guide.rst:4: WARNING: duplicate description of ai.onnx.Resize-19, other instance in ops/ai.onnx/Resize"
        in said
    )
    assert "did you mean 'Resize.mode'?" in said and "unknown attribute 'Resize.X'" in said
    assert html(read("site/_html/a-guide.html")).select("#guide > p a")[0]["href"].startswith("ops/ai.onnx/Resize.html")


@needs_chromium
@pytest.mark.parametrize("theme", ["furo", "alabaster", "pydata_sphinx_theme", "sphinx_rtd_theme"])
def test_a_theme_on_a_phone(browser, tmp_path, theme):
    project("", f"html_title = 'Docs'\nhtml_theme = '{theme}'\nextensions.append('sphinx_copybutton')")
    sphinx_build()
    page = browser.new_page(viewport={"width": 390, "height": 800})
    for path in ("ai.onnx/Cast", "com.microsoft/GroupQueryAttention"):
        page.goto((tmp_path / f"site/_html/ops/{path}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
    assert page.get_by_role("link", name="Runs on").bounding_box()["y"] < 800
    page.locator(".highlight-python").last.hover()
    assert page.locator("dl.onnx .highlight-python .copybtn:visible").count() == 0 < page.locator(".onnx-copy").count()
    assert page.locator("li.current > a.current").first.text_content() in ("com.microsoft", "ONNX operators")

    page.set_viewport_size({"width": 1200, "height": 150})
    page.goto((tmp_path / "site/_html/ops/ai.onnx/index.html").as_uri())
    box = page.locator(".onnx-scroll").first
    assert box.evaluate("box => (box.scrollTop = 40, box.scrollTop)") == 40
    assert abs(box.locator("th").first.bounding_box()["y"] - box.bounding_box()["y"]) < 5
    page.close()
