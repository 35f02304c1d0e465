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


def test_static_files_keep_their_names():
    names = {".nojekyll", ".well-known/security.txt", "logo@2x.png", "fonts/Café Sans (bold).woff2"}
    for name in (*names, ".DS_Store", ".git/config"):
        write(f"own/html/static/{name}", name)
    render("--source", SMALL, "--templates", "own")
    assert {name for name, content in tree("out").items() if content == name.encode()} == names
    render("--source", SMALL)
    assert names.isdisjoint(tree("out"))


@pytest.mark.parametrize("name", ["logo.png", "logo.svg"])
@pytest.mark.parametrize("content", ["", "<!DOCTYPE html><html><body>Sign in <svg/></body></html>"])
def test_what_is_no_picture_is_no_logo(name, content):
    arguments = "render", "--source", SMALL, "--format", "html", "--logo", write(name, content)
    assert "does not hold the picture" in refusal(*arguments)


def test_a_login_is_no_part_of_a_public_address():
    said = refusal("render", "--source", SMALL, "--format", "html", "--base-url", "https://me:SECRET@example.org/")
    assert "SECRET" not in said


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("README.md.txt", "", "rename it README.md"),
        ("com.example/README.md.txt", "", "rename it README.md"),
        ("com.exmaple/README.md", "", "did you mean 'com.example'"),
        ("com.example/Blend.md", "[a](Gahter.md)", "links to Gahter.md"),
        ("README.md", "[a](com.example/Gone.md)", "links to com.example/Gone.md"),
        ("README.md", "[a](com.exmaple/README.md)", "links to com.exmaple/README.md"),
        ("README.md", "[a](guide.md)", "links to guide.md"),
    ],
)
def test_what_would_be_ignored_among_the_notes_is_named(path, text, said):
    write(f"notes/{path}", text)
    [warning] = run("render", "--source", SMALL, "--notes", "notes").stderr.splitlines()
    assert (path in warning, said in warning) == (True, True)


@pytest.mark.parametrize("format", ["markdown", "html", "sphinx"])
def test_a_note_links_to_the_sites_own_pages(format):
    write("notes/README.md", "[one](com.example/README.md) [two](types.md)")
    write("notes/com.example/README.md", "[one](../README.md) [two](../types.md)")
    write("notes/com.example/Blend.md", "[one](README.md) [two](../types.md)")
    assert not run("render", "--source", SMALL, "--notes", "notes", "--format", format, "-o", "site").stderr
    folder, parse, index, suffix = "site", html, "index.html", "html"
    if format == "markdown":
        parse, index, suffix = github, "README.md", "md"
    elif format == "sphinx":
        sphinx_project({})
        sphinx_build()
        folder = "site/_html"
    expected = {index: f"com.example/{index}", f"com.example/{index}": index}
    for name, target in {**expected, f"com.example/Blend.{suffix}": f"com.example/{index}"}.items():
        links = {each.get_text(): each["href"] for each in parse(read(f"{folder}/{name}")).select("a[href]")}
        found = [posixpath.normpath(posixpath.join(posixpath.dirname(name), links[each])) for each in ("one", "two")]
        assert found == [target, f"types.{suffix}"]
