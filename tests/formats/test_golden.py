"""Each format on made-up schemas. After a wanted change, run with UPDATE_GOLDEN=1 and read the diff."""

import os
import re
from pathlib import Path

import pytest

import opdocgen
from opdocgen.formats import FORMATS
from tests.helpers.support import HOSTILE, SMALL, github, read, run, tree, write


@pytest.mark.parametrize("name", FORMATS)
def test_golden(name):
    files = opdocgen.render(opdocgen.load(SMALL), name)
    for text in filter(None, files.values()):
        assert not re.search(r"[ \t]\n|\n\n\Z|[^\n]\Z", text)
    text = "".join(f"===== {path}\n{text}" for path, text in files.items() if not path.startswith("opdocgen"))
    golden = Path(__file__).parent / "golden" / f"{name}.txt"
    if os.environ.get("UPDATE_GOLDEN"):
        write(golden, text)
    assert text == read(golden)


@pytest.mark.parametrize("name", FORMATS)
def test_hostile_names_stay_inside_the_folder(name):
    run("render", "--source", HOSTILE, "--format", name, "-o", "deep/out")
    paths = list(tree("."))
    assert all(path.startswith("deep/out") for path in paths)
    assert len({path.lower() for path in paths}) == len(paths)
    assert all(re.fullmatch(r"[\w./-]+", path, re.ASCII) and "/con." not in path.lower() for path in paths)


@pytest.mark.parametrize(
    "name", [name for name, each in FORMATS.items() if name == "markdown" or each.file.endswith(".md")]
)
def test_hostile_text_stays_text(name):
    files = opdocgen.render(opdocgen.load(HOSTILE), name)
    page = github("\n".join(files.values()))
    assert not page.select("script, img, a[href^=javascript]")
    assert "<script>" in page.get_text()
    if name == "markdown":
        for words in ("{{ 7*7 }} a|b", '"""', ".. raw:: html", "[click](javascript:alert(2))"):
            assert words in page.get_text()
        for words in ("readme", "index", "device", "upper", "lower", "nameless", "marked", "builtin", "wide"):
            assert sum(f"\n{words} text\n" in text for text in files.values()) == 1
