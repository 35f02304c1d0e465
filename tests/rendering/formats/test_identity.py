"""What makes a site a project's own: its title, logo, address, landing texts, static files and old addresses."""

import io
import posixpath
import re
from xml.etree import ElementTree

import pytest
from sphinx.util.inventory import InventoryFile

from tests.helpers.support import SMALL, github, html, read, refusal, run, sphinx_build, sphinx_project, tree, write

LOGO = '<svg xmlns="http://www.w3.org/2000/svg"/>'
HOSTILE = '<script>alert(1)</script> *a* `b` {{ c }} & "d"'
FEW = ("--ops", "Conv", "--ops", "TreeEnsemble", "--ops", "FastGelu", "--no-history")


def render(*options, format="html"):
    run("render", "--format", format, "-o", "out", *options)


def test_title_logo_and_address():
    write("a logo.svg", LOGO)
    render(*FEW, "--title", " Acme  ops ", "--logo", "a logo.svg", "--base-url", "https://example.org/ops")
    files = tree("out")
    pages = {name: html(content) for name, content in files.items() if name.endswith(".html")}
    for name, page in pages.items():
        assert page.title.string.endswith("Acme ops")
        assert page.select_one("meta[name=description]")["content"]
        assert page.select_one("link[rel=canonical]")["href"] == f"https://example.org/ops/{name}".removesuffix(
            "index.html"
        )
        logo = posixpath.normpath(posixpath.join(posixpath.dirname(name), page.header.img["src"]))
        assert files[logo] == LOGO.encode()
    listed = [each.text for each in ElementTree.parse("out/sitemap.xml").iterfind(".//{*}loc")]
    assert sorted(listed) == sorted(page.select_one("link[rel=canonical]")["href"] for page in pages.values())


def test_without_an_address_none_is_claimed():
    render("--source", SMALL)
    assert "sitemap.xml" not in tree("out")
    assert not html(read("out/index.html")).select("link[rel=canonical]")


def test_the_config_file_has_the_same_keys():
    write("project/logo.svg", LOGO)
    keys = 'title = "Acme"\nlogo = "logo.svg"\nbase-url = "https://example.org/"\nredirects = "onnx"\n'
    write("project/opdocgen.toml", f'format = "html"\nops = ["Relu"]\noutput = "out"\n{keys}')
    run("render", "--config", "project/opdocgen.toml")
    assert {"sitemap.xml", "onnx__Relu.html"} <= tree("project/out").keys()
    assert html(read("project/out/index.html")).h1.string == "Acme"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--logo", "missing.png"), "missing.png"),
        (("--logo", "logo.bmp"), "convert it"),
        (("--redirects", "pytorch"), "the one kind is onnx"),
        *(
            (("--base-url", each), "write it as in https://")
            for each in ("example.org", "javascript:alert(1)", "https://", "https://a b/", "https://a/?b", "http://a:b")
        ),
    ],
)
def test_bad_identities(options, words):
    write("logo.bmp", "")
    assert words in refusal("render", "--source", SMALL, "--format", "html", "-o", "out", *options)
    assert not tree("out")


def own_texts():
    write("notes/README.md", "Welcome to [Conv](ai.onnx/Conv.md). <script>alert(1)</script> {{ c }}")
    write("notes/ai.onnx/readme.md", "\ufeffThe **standard** ones.\r\n")
    write("notes/ai.onnx/Conv.md", "---\naliases: ['</script><img src=x>']\n---\n")
    return *FEW, "--notes", "notes", "--title", HOSTILE


def test_own_texts_stay_text_in_html():
    render(*own_texts())
    home = html(read("out/index.html"))
    assert home.h1.get_text() == HOSTILE
    assert "<script>alert(1)</script> {{ c }}" in home.main.p.get_text()
    assert home.main.p.a["href"] == "ai.onnx/Conv.html"
    assert html(read("out/ai.onnx/index.html")).main.strong.string == "standard"
    assert not [
        name
        for name, text in tree("out").items()
        if name.endswith(".html") and html(text).select("body :is(script, img)")
    ]


def test_own_texts_stay_text_in_markdown():
    render(*own_texts(), format="markdown")
    home = github(read("out/README.md"))
    assert home.h1.get_text() == HOSTILE
    assert home.p.a["href"] == "ai.onnx/Conv.md"
    assert not home("script")


def test_a_sphinx_site_has_the_texts_and_onnxs_addresses():
    run("render", "--format", "sphinx", "-o", "site/ops", "--redirects", "onnx", *own_texts())
    index = (
        "Site\n====\n\n:ref:`Old <l-onnx-doc-Conv>`, :ref:`Older <l-onnx-op-conv-11>`\n\n.. toctree::\n\n   ops/index\n"
    )
    sphinx_project({"index.rst": index}, "smartquotes = False")
    sphinx_build()
    home = html(read("site/_html/ops/index.html"))
    assert home.h1.get_text().startswith(HOSTILE)
    assert "<script>alert(1)</script> {{ c }}" in home.get_text()
    assert html(read("site/_html/ops/onnx__Conv.html")).a["href"] == "ai.onnx/Conv.html"
    assert html(read("site/_html/ops/onnx_aionnxml_TreeEnsemble.html")).a["href"] == "ai.onnx.ml/TreeEnsemble.html"
    moved = dict(re.findall(r'\["#([^"]+)", "#([^"]+)"\]', read("site/_html/ops/onnx__Conv.html")))
    page = html(read("site/_html/ops/ai.onnx/Conv.html"))
    assert page.find(id=moved["conv-11"]).h2.get_text().startswith("Version 11")
    assert page.find(id=moved["attributes"]).get_text() == "Attributes"


def test_only_onnxs_operators_have_old_addresses():
    render(*FEW, "--redirects", "onnx")
    old = {name for name in tree("out") if name.startswith(("onnx_", "text_diff_"))}
    assert {"onnx__Conv.html", "onnx_aionnxml_TreeEnsemble.html", "text_diff_Conv_1_11.html"} <= old
    assert not [name for name in old if "FastGelu" in name]


def test_another_project_links_through_the_inventory():
    render(*FEW, "--redirects", "onnx", "--title", HOSTILE)
    inventory = InventoryFile.load(io.BytesIO(tree("out")["objects.inv"]), "", posixpath.join)
    assert {"Conv", "ai.onnx.Conv-11", "FastGelu"} <= inventory["onnx:operator"].keys()
    mapping = "intersphinx_mapping = {'ops': ('https://example.org/', '../out/objects.inv')}"
    page = "Site\n====\n\n:onnx:op:`Conv-11`, :ref:`l-onnx-doc-Conv`, :doc:`ops:com.microsoft/FastGelu`\n"
    sphinx_project({"index.rst": page}, f"extensions += ['sphinx.ext.intersphinx']\n{mapping}")
    sphinx_build()
    assert [each["href"] for each in html(read("site/_html/index.html")).select("section a.external")] == [
        "https://example.org/ai.onnx/Conv.html#version-11",
        "https://example.org/ai.onnx/Conv.html",
        "https://example.org/com.microsoft/FastGelu.html",
    ]


def test_blocks_and_static_files_reach_every_page():
    blocks = {
        "head": '<link rel="stylesheet" href="{{ top }}css/own.css">',
        "links": '<a id="own-link" href="https://example.org">Home</a>',
        "banner": '<p id="own-banner">Draft</p>',
        "footer": '<p id="own-footer">Acme</p>',
    }
    layout = "".join(f"{{% block {name} %}}{text}{{% endblock %}}" for name, text in blocks.items())
    write("own/html/layout.html.jinja", '{% extends "default/html/layout.html.jinja" %}' + layout)
    write("own/html/static/css/own.css", "a { color: teal }")
    render(*FEW, "--templates", "own")
    assert read("out/css/own.css") == "a { color: teal }"
    for name in (name for name in tree("out") if name.endswith(".html")):
        assert len(html(read(f"out/{name}")).select("link[href$='own.css'], #own-link, #own-banner, #own-footer")) == 4
    write("own/html/static/Index.html", "")
    assert "rename it" in refusal("render", "--format", "html", "-o", "out", *FEW, "--templates", "own")


def test_the_logo_is_copied_only_for_the_site_that_shows_it():
    write("logo.svg", LOGO)
    render("--source", SMALL, "--logo", "logo.svg", format="markdown")
    assert LOGO.encode() not in tree("out").values()
