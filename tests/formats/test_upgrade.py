"""`upgrade.html` says what `diff` says."""

import gzip
import json

import msgspec
import pytest
from playwright.sync_api import expect

from opdocgen.formats.upgrade import STORED, ReleaseChanges
from opdocgen.history import published
from tests.helpers.support import SMALL, needs_chromium, read, run, write
from tools.history.release_changes import lines_between

SHOWN = """lists => lists.flatMap(list => [...list.querySelectorAll(':scope > li > .subject')].map(subject => [
    list.previousElementSibling.id, subject.textContent, subject.parentElement.querySelector('.words').textContent]))"""


def marked(test):
    return pytest.mark.slow(needs_chromium(test))


@pytest.mark.parametrize(("old", "new"), [(0, -1), (-1, 9), (-2, -1)])
def test_the_stored_comparisons_are_current(old, new):
    stored = msgspec.json.decode(gzip.decompress(STORED.read_bytes()), type=ReleaseChanges)
    assert stored.releases == list(published.versions("onnxruntime"))
    old, new = old % len(stored.releases), new % len(stored.releases)
    found = {
        (each.domain, each.name, each.version, each.provider, each.worded)
        for each in stored.changes
        if any(a <= old <= b and c <= new <= d for a, b, c, d in each.pairs)
    }
    expected = set(lines_between(stored.releases[old], stored.releases[new]))
    assert found == expected, "run `python -m tools.history.release_changes`"


@marked
@pytest.mark.parametrize(
    ("address", "arguments"),
    [
        ("from=1.19.2&to=1.24.4&provider=CUDA", "1.19.2 1.24.4 --provider CUDA"),
        ("from=1.16.0&to=1.32.0", "1.16.0 1.32.0"),
        ("from=1.27&to=1.20.1&provider=cpu", "1.27.0 1.20.1 --provider CPU"),
        ("from=1.17.3&to=1.31.1&provider=DML", "1.17.3 1.31.1 --provider DML"),
        ("from=1.21.0&to=1.30.0&provider=JSEP", "1.21.0 1.30.0 --provider JSEP"),
        ("from=11&to=21", "11 21"),
        ("from=18&to=9", "18 9"),
        ("from=1&to=5&domain=ai.onnx.ml", "1 5 --domains ai.onnx.ml"),
    ],
)
def test_it_names_the_changes_that_diff_does(visit, address, arguments):
    page = visit(f"upgrade.html?{address}")
    shown = page.eval_on_selector_all("#changes > ul", SHOWN)
    shown = [
        (level, label.partition(" →")[0].rstrip("0123456789").rstrip(" -"), words) for level, label, words in shown
    ]
    changes = json.loads(run("diff", *arguments.split(), "--format", "json").stdout)["changes"]

    def name(change):
        full = f"{change['domain']}.{change['operator']}".removeprefix("ai.onnx." * (change["domain"] == "ai.onnx"))
        return "Any model" if change["kind"].startswith("limit-") else full.rstrip("0123456789")

    assert len(shown) > 5
    assert {(level, label.rstrip("0123456789")) for level, label, _ in shown} == {
        (c["level"], name(c)) for c in changes
    }
    # `diff` joins some changes into one line, as the page does. Each of the others is there word for word.
    joined = ("types-", "type-", "text-", "differentiability")
    said = {(label.rstrip("0123456789"), words) for _, label, words in shown}
    for change in (each for each in changes if not each["kind"].startswith(joined)):
        message = change["message"].replace("`", "")
        assert any(message.startswith(words) for label, words in said if label == name(change)), change
    levels = page.eval_on_selector_all("#changes > h2", "titles => titles.map(each => each.id)")
    assert levels == [each for each in ("breaking", "review", "compatible") if each in levels]


@marked
def test_the_choice_is_in_the_address(visit):
    page = visit("upgrade.html")
    page.get_by_label("From").select_option("1.20.1")
    page.get_by_label("Provider").select_option("CUDA")
    assert page.url.endswith(f"upgrade.html?from=1.20.1&to={published.versions('onnxruntime')[-1]}&provider=CUDA")
    page.get_by_label("Compare").last.select_option("ai.onnx")
    expect(page.get_by_label("Provider")).to_be_hidden()
    page.go_back()
    expect(page.get_by_label("Provider")).to_have_value("CUDA")
    page.locator("#changes a").first.click()
    expect(page.locator(".version:visible")).to_have_count(1)


@marked
@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("from=1.2.3&to=1.24.4", "do not know 1.2.3"),
        ("from=1.19.2&to=1.24.4&provider=constructor", "do not know the provider"),
        ("from=1.19.2&to=1.24.4&provider=WebGPU", "No kernels of WebGPU are known for 1.19.2"),
    ],
)
def test_what_cannot_be_compared_shows_no_changes(visit, address, said):
    page = visit(f"upgrade.html?{address}")
    expect(page.locator("#upgrade-notes")).to_contain_text(said)
    expect(page.locator("#changes")).to_be_hidden()


@marked
def test_ones_own_operators_with_many_versions(visit):
    versions = [f"{{name: Op, domain: d, version: {n}, attributes: [{{name: a{n}, type: int}}]}}" for n in range(1, 21)]
    run("render", "--source", write("ops.yaml", f"[{', '.join(versions)}]"), "--format", "html", "-o", "own")
    page = visit("upgrade.html?from=1&to=20", "own")
    expect(page.locator("#changes > ul").first).to_contain_text("a1")
    expect(page.locator("#changes")).to_contain_text("a20")
    run("render", "--source", SMALL, "--opset", "com.example=1", "--format", "html", "-o", "small")
    expect(visit("upgrade.html", "small").locator("h1")).to_be_visible()


def test_what_was_left_out_is_not_in_its_data():
    run(
        "render",
        "--ops",
        "MatMulNBits",
        "MoE",
        "--exclude",
        "MoE",
        "--providers",
        "CPU",
        "--format",
        "html",
        "-o",
        "out",
    )
    data = read("out/opdocgen-upgrade.js")
    assert "MatMulNBits" in data
    assert not [each for each in ("MoE", "CUDA", "DirectML") if each in data]
