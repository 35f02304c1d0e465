"""What a reader sees first, on a phone too, and how the chosen opset and filter go along."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.helpers.support import github, needs_chromium, run

pytestmark = [pytest.mark.slow, needs_chromium]
PHONE, PHONE_HEIGHT = 390, 700
UNLIKE = ["ai.onnx/Relu", "ai.onnx/Resize", "ai.onnx/Upsample", "ai.onnx/Gemm", "com.microsoft/GroupQueryAttention"]


def bottom(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"]


@pytest.mark.parametrize("path", UNLIKE)
def test_a_phone_shows_what_it_does_and_where_it_runs(visit, path):
    page = visit(f"{path}.html", width=PHONE)
    assert bottom(page.locator(".lead")) < bottom(page.locator(".runs:visible")) < PHONE_HEIGHT
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    page.locator(".runs:visible a").first.click()
    expect(page.locator(".support:visible").first).to_be_in_viewport()


def test_a_phone_has_one_parameter_on_a_line_and_a_way_on_at_the_foot(visit):
    page = visit("ai.onnx/Conv.html", width=PHONE)
    lines = page.locator(".signature:visible").inner_text().split("\n")
    assert [each.strip() for each in lines[:4]] == ["Conv(", "X: T,", "W: T,", "B?: T,"]
    assert (
        page.locator(".support:visible th[scope=row]").first.evaluate("e => getComputedStyle(e).position") == "sticky"
    )
    page.locator(".turn").get_by_role("link", name="Search").click()
    expect(page.locator("#search")).to_be_focused()
    expect(page.locator(".turn").get_by_role("link", name="ai.onnx")).to_be_visible()


@pytest.mark.parametrize(("path", "most"), [("index.html", 6000), ("changelog.html", 40000)])
def test_the_home_page_and_the_changelog_are_short(visit, path, most):
    assert visit(path, width=PHONE).evaluate("document.documentElement.scrollHeight") < most


def test_the_changelog_has_a_release_once_with_what_breaks_first(visit):
    page = visit("changelog.html#com.microsoft-onnxruntime-1.27.0")
    heading = page.get_by_role("heading", name=re.compile(r"^onnxruntime 1\.27\.0"))
    expect(heading).to_have_count(1)
    expect(heading).to_be_in_viewport()
    expect(heading.locator("xpath=following-sibling::*[1]")).to_contain_text("Breaking")
    page.get_by_role("navigation", name="Contents").get_by_role("link", name="1.20.0").click()
    expect(page.get_by_role("heading", name=re.compile(r"^onnxruntime 1\.20\.0"))).to_be_in_viewport()


@pytest.mark.parametrize(
    ("name", "opset"), [("Add", 17), ("Add", 23), ("HardSwish", 14), ("HardSwish", 18), ("CastLike", 28), ("Gemm", 26)]
)
def test_the_table_is_that_of_the_chosen_opset(visit, name, opset):
    def cells(rows):
        found = {}
        for label, *signs in rows:
            found |= dict.fromkeys(re.split(r"[,:;] ", label), tuple(re.sub(r" \(\d+\)", "", each) for each in signs))
        return found

    table = github(run("show", name, "--opset", str(opset)).stdout.partition("## Support")[2]).table
    expected = cells([[cell.get_text() for cell in row("td")] for row in table.tbody("tr")])
    page = visit(f"ai.onnx/{name}.html?opset={opset}")
    script = "table => [...table.tBodies[0].rows].map(row => [...row.cells].map(cell => cell.textContent))"
    shown = cells(page.locator(".support:visible table").first.evaluate(script))
    assert "float" in shown and all(shown[each] == expected[each] for each in shown.keys() & expected.keys())
    expect(page.locator("caption:visible")).to_have_text(f"At opset {opset}")


def test_the_opset_goes_along_and_stays_in_view(visit):
    page = visit("ai.onnx/Upsample.html?opset=10")
    for link in (
        page.locator(".status:visible a").first,
        page.locator("[rel=next]"),
        page.locator("#neighbours a").first,
    ):
        assert "?opset=10" in link.get_attribute("href")
    page.locator("#opset").select_option("9")
    assert "?opset=9" in page.locator("[rel=prev]").get_attribute("href")
    for width in (1280, PHONE):
        page = visit("ai.onnx/Resize.html#version-11-input-sizes", width=width)
        expect(page.locator(".versions [aria-current]")).to_be_in_viewport()
        expect(page.locator(".versions [aria-current]")).to_contain_text("Version 11")
        assert page.locator("#version-11-input-sizes").bounding_box()["y"] >= bottom(page.locator(".versions"))


def test_a_row_opens_the_version_that_it_names_and_the_next_keeps_to_the_filter(visit):
    page = visit("ai.onnx/index.html?release=1.20&provider=CPU&category=Activations")
    expect(page.get_by_label("onnxruntime")).to_have_value("1.20.1")
    names = page.locator("tr[data-operator]:visible td:first-child a").all_text_contents()
    assert "Swish" not in names
    row = page.locator("tr[data-operator='ai.onnx.Softplus']")
    expect(row).to_contain_text("Selected: 1")
    row.get_by_role("link").first.click()
    expect(page.locator(".versions [aria-current]")).to_contain_text("Version 1 ")
    expect(page.locator("#neighbours a")).to_have_text(names)
    expect(page.locator("[rel=next]")).to_contain_text(names[names.index("Softplus") + 1])


def test_the_matrix_is_that_of_the_chosen_provider(visit):
    page = visit("ai.onnx/index.html?provider=DML")
    expect(page.get_by_label("Runs on")).to_have_value("DirectML")
    expect(page.locator("#matrices h3:visible")).to_have_text(["DirectML"])


@pytest.mark.parametrize(
    ("query", "address"),
    [
        ("Unsupported model IR version: 10, max supported IR version: 9", "releases.html#onnxruntime-1.18.0"),
        ("onnx 1.16", "releases.html#opset-21"),
        ("directml", "index.html?provider=DirectML"),
        ("Unimplemented(QLinearAdd)", "com.microsoft/QLinearAdd.html"),
        ("Op 'BiasGelu' failed", "com.microsoft/BiasGelu.html"),
    ],
)
def test_what_people_paste_leads_somewhere(visit, query, address):
    page = visit("index.html")
    page.locator("#search").fill(query)
    expect(page.locator("#results a").first).to_have_attribute("href", address)


def test_an_opsets_row_leads_to_its_operators_and_changes(visit):
    page = visit("releases.html#opset-18")
    page.locator("#opset-18").get_by_role("link", name="changes").click()
    expect(page.get_by_label("From")).to_have_value("17")


def test_on_a_phone_the_versions_stay_at_the_very_top(visit):
    page = visit("ai.onnx/Softmax.html#compatibility", width=PHONE)
    assert page.locator(".versions").bounding_box()["y"] == 0


def test_the_search_recovers_from_a_failed_load(visit):
    run("render", "--format", "html", "--ops", "Relu", "-o", "small")
    away = Path("small/opdocgen-search.js").rename("away.js")
    page = visit("index.html", "small")
    page.locator("#search").fill("Conv")
    expect(page.locator("#results")).to_contain_text("could not be loaded")
    away.rename("small/opdocgen-search.js")
    page.locator("#search").fill("Relu")
    expect(page.locator("#results a strong").first).to_have_text("Relu")
