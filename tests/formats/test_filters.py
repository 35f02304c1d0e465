"""Every filtered list and every matrix says what the operators' own tables say."""

import json
import re
from pathlib import Path

import pytest

from tests.helpers.support import html, is_in_history, needs_chromium, read, run

pytestmark = [pytest.mark.slow, is_in_history]
PROVIDERS = ["CPU", "CUDA", "DirectML", "WebGPU"]
TYPES = ["float", "float16", "bfloat16", "double", "bool", "string", "int4", "int8", "int16", "int64", "uint8"]
CHOICE = ["--opset", 21, "--domains", "ai.onnx", "com.microsoft"]


def cells(page):
    """Gives each provider and element type that the first table shows as running, and whether it does so partly."""
    table = next((each for each in page("table") if each.th.get_text().startswith("Type")), None)
    head, *rows = [[cell.get_text() for cell in row.select("th, td")] for row in table("tr")] if table else [[]]
    found = {}
    for label, *row in rows:
        # A map stands under the type of its values.
        elements = re.findall(r"\w+", re.sub(r"map\(\w+,", "", label.rpartition(": ")[2]))
        for provider, cell in zip(head[1:], row, strict=True):
            for element in elements if cell[0] in "✓◐" else ():
                found[provider, element] = found.get((provider, element), False) or cell[0] == "◐"
    return found


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filters") / "site"
    run("render", *CHOICE, "--format", "html", "-o", folder)
    return folder


@pytest.fixture(scope="module")
def tables(site):
    pages = [path for path in site.glob("*/*.html") if html(read(path)).select_one("table")]
    operators = {each["qualified_name"] for each in json.loads(run("list", *CHOICE, "--format", "json").stdout)}
    found = {f"{path.parent.name}.{path.stem}": path for path in pages}
    assert len(operators) > 300
    return {name: cells(html(read(path))) for name, path in found.items() if name in operators}


def expected(tables, provider, type_):
    return {name: found[provider, type_] for name, found in tables.items() if (provider, type_) in found}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_list(tables, provider):
    assert expected(tables, provider, "float")
    for type_ in TYPES:
        if wanted := expected(tables, provider, type_):
            lines = run("list", *CHOICE, "--provider", provider, "--type", type_).stdout.splitlines()
            assert {each.split("\t")[0]: not each.endswith("\t") for each in lines} == wanted, type_


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_matrices(site, tables, provider):
    ticked = set()
    for domain in ("ai.onnx", "com.microsoft"):
        matrix = html(read(site / domain / "index.html")).find(id=f"kernels-{provider}").find_next("table")
        head, *rows = [[cell.get_text() for cell in row.select("th, td")] for row in matrix("tr")]
        operator = ""
        for name, _, *marks in rows:
            operator = name or operator
            ticked |= {
                (f"{domain}.{operator}", type_)
                for type_, mark in zip(head[2:], marks, strict=True)
                if mark in "✓fcp" and mark
            }
    for type_ in TYPES:
        assert {name for name, own in ticked if own == type_} == expected(tables, provider, type_).keys(), type_


@needs_chromium
@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_filters_of_the_site(browser, site, tables, provider):
    page = browser.new_page()
    script = "rows => rows.map(row => [row.dataset.operator, !row.querySelector('.partly').hidden])"
    for type_ in TYPES:
        page.goto(f"{Path(site, 'index.html').as_uri()}?provider={provider}&type={type_}&opset=21")
        shown = page.locator("tr[data-operator]:not([hidden])").evaluate_all(script)
        assert dict(shown) == expected(tables, provider, type_), type_
