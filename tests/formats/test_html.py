"""The HTML site, read by a parser and by real Chromium, straight from its folder."""

import json
import posixpath
import re
from urllib.parse import unquote

import onnx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import opdocgen
from opdocgen.history import published
from tests.helpers.support import HOSTILE, html, key, lost_from, needs_chromium, read, run, tree, write

pytestmark = pytest.mark.slow


def shown_text(element):
    for math in element("math"):
        math.string = math["alttext"]
    return element.get_text()


def test_no_text_is_lost_and_no_link_is_broken(site, live_onnx, live_ort):
    pages = {name: html(content) for name, content in tree(site).items() if name.endswith(".html")}
    ids = {name: [each["id"] for each in page.select("[id]")] for name, page in pages.items()}
    for name, page in pages.items():
        assert len(ids[name]) == len(set(ids[name])), name
        for link in page.select("a[href]:not([href^=http])"):
            file, _, anchor = re.sub(r"\?[^#]*", "", link["href"]).partition("#")
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name), file)) if file else name
            assert unquote(anchor) in ["", *ids[target]], (name, link)
    for (domain, name, version), schema in {key(each): each for each in [*live_ort, *live_onnx]}.items():
        section = pages[f"{domain}/{name}.html"].find(id=f"version-{version}")
        assert lost_from(schema.doc or "", shown_text(section.select_one("div[id$=description]"))) is None, name
        attributes = sorted(schema.attributes.values(), key=lambda each: (each.name.lower(), each.name))
        members = [*attributes, *schema.inputs, *schema.outputs, *schema.type_constraints]
        for member, item in zip(members, section.select(".members > div[id]"), strict=True):
            assert lost_from(member.description, shown_text(item.dd)) is None, (name, version)


def test_math_is_mathml(site):
    assert html(read(site / "ai.onnx/DFT.html")).select("math[display=block] mfrac")


@needs_chromium
def test_search_by_keyboard_ranks_as_the_command_does(visit):
    page = visit("ai.onnx/Abs.html")
    for words in ("rotary", "softcap", "Layer NORM", "com.microsoft.gelu"):
        page.keyboard.press("Escape")
        page.keyboard.press("/")
        page.get_by_role("combobox", name="Search").fill(words)
        expected = [line.split("\t")[0] for line in run("search", *words.split()).stdout.splitlines()]
        expect(page.locator("#results strong")).to_have_text([name.removeprefix("ai.onnx.") for name in expected])
    page.get_by_role("combobox", name="Search").fill("conv")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page).to_have_title("Conv · ONNX operators")


def listed(page):
    names = "rows => rows.map(r => r.dataset.operator)"
    return sorted(page.eval_on_selector_all("tr[data-operator]:not([hidden])", names))


def by_command(*options):
    return sorted(each["qualified_name"] for each in json.loads(run("list", *options, "--format", "json").stdout))


@needs_chromium
def test_three_choices_that_stay_in_the_address(visit):
    page = visit("index.html")
    for name, value in (("type", "bfloat16"), ("provider", "CPU"), ("opset", "21")):
        page.select_option(f"select[name={name}]", value)
    expected = by_command("--type", "bfloat16", "--provider", "CPU", "--opset", "21")
    assert listed(page) == expected
    assert page.url.endswith("index.html?type=bfloat16&provider=CPU&opset=21")
    page.reload()
    assert listed(page) == expected
    page.get_by_role("link", name="Cast", exact=True).click()
    expect(page.locator(".version:visible > h2")).to_have_text(["Version 21"])


@needs_chromium
@pytest.mark.parametrize(
    ("address", "options"),
    [
        ("index.html?type=string", "--type string"),
        ("index.html?provider=cuda&type=double", "--provider CUDA --type double"),
        ("index.html?domain=ai.onnx.ml&opset=1", "--domains ai.onnx.ml --opset ai.onnx.ml=1"),
        ("com.microsoft/index.html?provider=CPU", "--domains com.microsoft --provider CPU"),
    ],
)
def test_the_filters_select_as_the_command_does(visit, address, options):
    assert listed(visit(address)) == by_command(*options.split())


@needs_chromium
@pytest.mark.network
def test_the_filter_by_release_agrees_with_that_release(visit):
    assert "1.22.1" in published.versions("onnxruntime")
    old = by_command(
        "--source", "onnxruntime==1.22.1", "--no-history", "--provider", "CPU", "--type", "uint8", "--opset", "20"
    )
    found = listed(visit("index.html?release=1.22.1&provider=CPU&type=uint8&opset=20"))
    assert set(found) == set(old) & set(by_command())
    assert listed(visit("ai.onnx/index.html?release=1.16.3&opset=20")) == []


@needs_chromium
def test_an_opset_or_an_anchor_chooses_the_version(visit):
    page = visit("ai.onnx/Conv.html")
    page.get_by_label("Opset", exact=False).select_option("15")
    expect(page.locator(".version:visible > h2")).to_have_text(
        f"Version {onnx.defs.get_schema('Conv', 15).since_version}"
    )
    assert page.url.endswith("Conv.html?opset=15")
    expect(visit("ai.onnx/Conv.html#version-1-attribute-pads").locator("#version-1-attribute-pads")).to_be_in_viewport()


@needs_chromium
def test_without_javascript_everything_is_there(visit):
    page = visit("ai.onnx/Conv.html", java_script_enabled=False)
    expect(page.locator(".version:visible")).to_have_count(3)
    expect(page.locator("input:visible, select:visible")).to_have_count(0)
    page = visit("index.html", java_script_enabled=False)
    page.locator("a[href^='com.microsoft/']", has_text="Activations").click()
    expect(page.get_by_role("link", name="FastGelu", exact=True).first).to_be_in_viewport()


@needs_chromium
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_it_is_accessible_and_fits_a_phone(visit, scheme, width):
    pages = ["ai.onnx.ml/index.html", "types.html", "ai.onnx/Cast.html", "com.microsoft/GroupQueryAttention.html"]
    for path in pages:
        page = visit(path, width=width, color_scheme=scheme)
        page.locator("#search").fill("matmulnbits")
        expect(page.locator("#results")).to_be_visible()
        violations = Axe().run(page).response["violations"]
        assert [
            (each["id"], each["nodes"][0]["html"]) for each in violations if each["impact"] in ("serious", "critical")
        ] == []
    for path in (*pages, "index.html", "changelog.html", "ai.onnx/DFT.html", "ai.onnx/Elu.html"):
        assert visit(path, width=width).evaluate("document.documentElement.scrollWidth") <= width, path


@needs_chromium
def test_no_edge_of_a_diagram_runs_through_a_box(visit):
    crossings = """svg => [...svg.querySelectorAll("path")].flatMap(path => {
        const points = Array.from({length: 200}, (_, i) => path.getPointAtLength(path.getTotalLength() * i / 200));
        return [...svg.querySelectorAll("rect")].map(each => each.getBBox()).filter(box => points.some(
            at => at.x > box.x && at.x < box.x + box.width && at.y > box.y + 1 && at.y < box.y + box.height - 1));
    }).length"""
    for name in ("Elu", "Softsign", "Softmax", "HardSigmoid"):
        assert visit(f"ai.onnx/{name}.html").locator("svg").first.evaluate(crossings) == 0


@needs_chromium
def test_hostile_text_stays_text(visit):
    math = write("math.json", json.dumps({"name": "M", "doc": r"$\text{<img src=x onerror=alert(1) a=b}$ $\frac{$"}))
    for name, text in opdocgen.render(opdocgen.load([HOSTILE, math]), "html").items():
        write(f"out/{name}", text)
        assert not (name.endswith(".html") and html(text).select("body :is(script, img, a[href^=javascript])"))
    page = visit("index.html", "out")
    page.locator("#search").fill("<script>")
    expect(page.locator("#results a").first).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("<script>")
