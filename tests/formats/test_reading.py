"""A reader's ways through the HTML site: search, addresses, filters, copying and a phone's screen."""

import functools
import http.server
import shutil
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.helpers.support import DATA, needs_chromium, read, run

pytestmark = [pytest.mark.slow, needs_chromium]
needs_firefox = pytest.mark.skipif(not shutil.which("geckodriver"), reason="Firefox's geckodriver is not installed")


def expect_version(page, version):
    expect(page.locator(".version:visible > h2")).to_have_text([f"Version {version}"])


def test_the_site_ranks_every_query_as_the_command_does(visit):
    page = visit("index.html")
    for line in read(DATA / "queries.tsv").splitlines()[::3]:
        query = line.split("\t")[0]
        page.locator("#search").fill(query)
        page.wait_for_function("window.opdocgenSearch")
        page.locator("#search").dispatch_event("input")
        paths = page.eval_on_selector_all(
            "#results a", "links => links.map(each => each.pathname.split('/').slice(-2).join('.'))"
        )
        found = [each.removesuffix(".html") for each in paths if not each.endswith(("types.html", "releases.html"))]
        expected = run("search", "--", query, status=0 if found else 2).stdout.splitlines()
        assert found == [each.split("\t")[0] for each in expected], query


@pytest.mark.parametrize(
    ("query", "reason", "address"),
    [
        ("sofmax", "close to Softmax", "ai.onnx/Softmax.html"),
        ("Conv(11)", "its name", "ai.onnx/Conv.html?opset=11"),
        ("float32", "a data type", "types.html#float"),
        ("opset 21", "an opset", "releases.html#opset-21"),
        ("ort 1.20.1", "a release", "releases.html#onnxruntime-1.20.1"),
    ],
)
def test_a_hit_says_why_and_leads_there(visit, query, reason, address):
    page = visit("ai.onnx/Abs.html")
    page.locator("#search").fill(query)
    expect(page.locator("#results .reason").first).to_have_text(reason)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: url.endswith(address))
    if "#" in address:
        header, target = (page.locator(each).bounding_box() for each in ("header", ":target"))
        assert header["height"] <= target["y"] < 900


def test_the_address_alone_decides_the_version(visit):
    page = visit("ai.onnx/Pad.html?opset=17")
    expect_version(page, 13)
    page.get_by_role("link", name="Version 18 opset").click()
    expect_version(page, 18)
    page.locator(".version:visible").get_by_role("link", name="History").click()
    expect_version(page, 18)
    page.go_back()
    page.go_back()
    assert page.url.endswith("?opset=17")
    expect_version(page, 13)
    expect(visit("ai.onnx/Pad.html?opset=17#attribute-mode").locator("#version-13-attribute-mode")).to_be_in_viewport()
    expect(visit("ai.onnx/Gelu.html?opset=17").locator("#opset-needs")).to_contain_text("does not exist at opset 17")
    expect(visit("ai.onnx/Conv.html#example-3").locator("#example-3 pre")).to_be_visible()


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("provider=DirectML&release=1.26.0", "No build of DirectML is known for onnxruntime 1.26.0"),
        ("opset=22&release=1.18.0", "loads ai.onnx only up to opset 21"),
        ("type=float7", "so that is ignored"),
    ],
)
def test_a_filter_says_why_it_leaves_out(visit, query, words):
    expect(visit(f"index.html?{query}").locator("#filter-notes")).to_contain_text(words)


def test_a_filter_takes_short_spellings_and_hides_ticks_of_another_time(visit):
    page = visit("ai.onnx/index.html?release=1.18&type=float32")
    assert page.url.endswith("?type=float&release=1.18.1")
    expect(page.locator("#matrices")).to_be_hidden()
    expect(page.locator("tr[data-operator='ai.onnx.Conv'] .in-effect")).to_have_text("Selected: 11")


def test_the_way_there_and_back_keeps_the_filter(visit):
    page = visit("index.html")
    page.select_option("select[name=category]", "Activations")
    page.select_option("select[name=opset]", "13")
    expect(page.get_by_role("link", name="Conv", exact=True)).to_have_count(0)
    page.get_by_role("link", name="Relu", exact=True).click()
    expect_version(page, 13)
    page.locator(".turn a").last.click()
    page.get_by_role("link", name="All domains").click()
    page.wait_for_url(lambda url: url.endswith("index.html?category=Activations&opset=13"))


def test_a_wide_screen_keeps_the_contents_and_the_operators_in_view(visit):
    page = visit("ai.onnx/Resize.html#history", width=1440)
    expect(page.locator("#neighbours [aria-current]")).to_be_in_viewport()
    expect(page.locator(".version:visible .contents")).to_be_in_viewport()


def test_a_long_name_in_the_list_of_operators_breaks_between_its_words(visit):
    link = visit("com.microsoft/DecoderMaskedMultiHeadAttention.html", width=1300).locator("#neighbours [aria-current]")
    tops = link.evaluate("""link => [...link.childNodes].flatMap(node => [...node.textContent].map((_, at) => {
        const range = new Range();
        range.setStart(node, at);
        range.setEnd(node, at + 1);
        return range.getBoundingClientRect().top;
    }))""")
    second_line = "".join(letter for letter, top in zip(link.text_content(), tops, strict=True) if top > tops[0])
    assert not second_line[:1].islower()  # where it breaks depends on the font


@pytest.mark.parametrize(("path", "example"), [("ai.onnx/Conv.html#example-3", 1), ("com.microsoft/CDist.html", 0)])
def test_what_is_copied_runs(visit, path, example):
    page = visit(path, permissions=["clipboard-read", "clipboard-write"])
    button = page.locator("details.example[open] button").last
    button.click()
    expect(button).to_have_text("Copied")
    code = page.evaluate("navigator.clipboard.readText()")
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert example or done.stdout


def test_on_a_phone_wide_things_scroll_in_their_own_box(visit):
    for name in (
        "ai.onnx/Gelu",
        "ai.onnx/Attention",
        "ai.onnx/AffineGrid",
        "com.microsoft/DecoderMaskedMultiHeadAttention",
        "releases",
    ):
        assert visit(f"{name}.html", width=390).evaluate("document.documentElement.scrollWidth") <= 390, name
    drawing = visit("ai.onnx/AffineGrid.html", width=390).locator("[id$=description] pre").first
    assert drawing.evaluate("pre => getComputedStyle(pre).whiteSpace") == "pre"
    page = visit("com.microsoft/CDist.html", width=390)
    button, code = (page.locator(f".example {each}").first.bounding_box() for each in ("button", "pre"))
    assert button["y"] + button["height"] <= code["y"] + 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("onnx__Conv.html#conv-11", "ai.onnx/Conv.html?opset=11#version-11"),
        ("onnx__Conv.html#l-onnx-op-conv-1", "ai.onnx/Conv.html?opset=1#version-1"),
        ("onnx__Conv.html#attributes", "ai.onnx/Conv.html#attributes"),
        ("text_diff_Conv_1_11.html", "ai.onnx/Conv.html#history"),
    ],
)
def test_onnxs_addresses_lead_on(visit, old, new):
    page = visit(old)
    expect(page).to_have_title("Conv · ONNX operators")
    page.wait_for_url(lambda url: url.endswith(new))


@needs_firefox
def test_the_main_paths_in_firefox_under_a_sub_path(site):
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    service = webdriver.FirefoxService(shutil.which("geckodriver"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.parent)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        webdriver.Firefox(options, service) as firefox,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        top = f"http://127.0.0.1:{server.server_port}/{site.name}"

        def shown(selector):
            return [each for each in firefox.find_elements(By.CSS_SELECTOR, selector) if each.is_displayed()]

        def wait(condition):
            return WebDriverWait(firefox, 30).until(lambda _: condition())

        firefox.get(f"{top}/ai.onnx.ml/index.html?opset=1")
        assert "TreeEnsemble" not in [each.text for each in shown("tr[data-operator] a")]
        firefox.find_element(By.ID, "search").send_keys("dft")
        wait(lambda: shown("#results a"))
        firefox.find_element(By.ID, "search").send_keys(Keys.ENTER)
        wait(lambda: firefox.current_url == f"{top}/ai.onnx/DFT.html" and shown("#opset"))
        above, below = shown("math[display=block] mfrac")[0].find_elements(By.XPATH, "*")
        assert above.rect["y"] + above.rect["height"] <= below.rect["y"]
        Select(firefox.find_element(By.ID, "opset")).select_by_visible_text("17")
        assert [each.get_attribute("id") for each in shown(".version")] == ["version-17"]
        firefox.back()
        wait(lambda: [each.get_attribute("id") for each in shown(".version")] == ["version-20"])
        firefox.get(f"{top}/onnx__Conv.html#conv-11")
        wait(lambda: "ai.onnx/Conv.html?opset=11" in firefox.current_url)
        server.shutdown()
