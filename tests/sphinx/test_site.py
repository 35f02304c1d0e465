"""One site with every operator of both packages, built once and then read by a parser and a browser."""

import functools
import http.server
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.support import html, key, lost_from, read, run, sphinx_build, sphinx_project, text_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    run("render", "--format", "sphinx", "-o", folder / "ops", cwd=folder)
    sphinx_project({"index.rst": "Site\n====\n\n.. toctree::\n\n   ops/index\n"}, "html_theme = 'furo'", str(folder))
    sphinx_build("-j", "2", folder=str(folder))
    return folder / "_html"


def items_under(entry, title):
    rubrics = [each for each in entry.select("p.rubric") if each.get_text().startswith(title)]
    return rubrics[0].find_next_sibling("dl").find_all("dd", recursive=False) if rubrics else []


def test_no_text_is_lost(site, live_onnx, live_ort):
    @functools.lru_cache(1)
    def page(domain, name):
        return html(read(site / "ops" / domain / f"{name}.html"))

    for (domain, name, version), schema in sorted({key(s): s for s in [*live_ort, *live_onnx]}.items()):
        entry = page(domain, name).find(id=f"{domain}.{name}-{version}").parent
        assert lost_from(schema.doc or "", text_of(entry)) is None, (name, version)
        assert "&lt;" not in entry.get_text()
        sections = {
            "Attributes": sorted(schema.attributes.values(), key=lambda each: (each.name.lower(), each.name)),
            "Inputs": schema.inputs,
            "Outputs": schema.outputs,
            "Type Constraints": schema.type_constraints,
        }
        for title, members in sections.items():
            # Each text is looked for in its own item, since another item may say the same.
            for member, item in zip(members, items_under(entry, title), strict=True):
                assert lost_from(member.description, text_of(item)) is None, (name, version, title)


def test_prose_arrives_as_real_nodes(site):
    def article(name):
        return html(read(site / "ops" / f"{name}.html")).article

    assert article("ai.onnx/DFT").select("div.math")
    assert article("ai.onnx/Cast").select("dd table")
    assert article("ai.onnx/Resize").select(".line-block")
    assert "(C)" in article("ai.onnx/BatchNormalization").get_text()


def test_the_sidebar_is_small_and_every_operator_is_two_clicks_away(site, catalog):
    assert len(html(read(site / "ops/ai.onnx/Abs.html")).select(".sidebar-tree a")) < 20
    for domain, operators in catalog.domains.items():
        links = html(read(site / "ops" / domain / "index.html")).select("table.onnx-operators td:first-child a")
        assert sorted(a["href"].partition("#")[0] for a in links) == sorted(f"{each.name}.html" for each in operators)


def test_a_page_lists_its_versions_and_its_parts(site):
    page = html(read(site / "ops/ai.onnx/Conv.html"))
    assert "Versions: 22, 11, 1" in " ".join(page.article.text.split())
    contents = {each.get_text(): each["href"] for each in page.select(".toc-tree a")}
    assert page.find(id=contents["Attributes"][1:]).get_text() == "Attributes"
    assert page.find(id="ai.onnx.Conv-11-kernels")


def test_the_changelog_leads_to_the_version_that_it_speaks_of(site):
    page = html(read(site / "ops/changelog.html")).article
    assert "refuses a node that was valid" in page.get_text()
    assert page.find(id="opset-13").find("a", string="Softmax")["href"].endswith("Softmax-13")
    assert not [each["id"] for each in page("section") if each["id"].removeprefix("id").isdecimal()]


def test_the_doctrees_are_small(site):
    assert sum(path.stat().st_size for path in site.glob(".doctrees/**/*.doctree")) < 50e6


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_in_a_browser(site):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
        page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
        page.goto(f"http://127.0.0.1:{server.server_port}/search.html?q=HardSwish")
        page.get_by_role("link", name="ai.onnx.HardSwish", exact=True).click()
        example = page.locator("details").nth(1)  # the first holds the imports and helpers
        expect(example.locator("pre")).to_be_hidden()
        example.locator("summary").click()
        expect(example.locator("pre")).to_contain_text("make_node")
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
        page.goto(f"http://127.0.0.1:{server.server_port}/ops/ai.onnx/index.html")
        expect(page.locator("table.onnx-operators td:last-child").first).to_be_in_viewport(ratio=1)
        page.get_by_label("Filter by a type that runs").first.select_option(label="bfloat16")
        matrix = page.locator("table.onnx-matrix").first
        expect(matrix.get_by_role("link", name="Cast", exact=True)).to_be_visible()
        expect(matrix.get_by_role("link", name="Conv", exact=True)).to_be_hidden()
        page.goto(f"http://127.0.0.1:{server.server_port}/ops/ai.onnx/Conv.html")
        assert page.locator("dl.onnx pre").first.evaluate("pre => pre.scrollWidth <= pre.clientWidth")
        browser.close()
        server.shutdown()
