"""A committed page changes only when a fact about its operator does."""

import json
import re

import onnxruntime
import pytest

import opdocgen
from tests.helpers.support import run


def test_no_page_names_the_release_that_it_was_read_from_unless_that_changed_its_operator(catalog):
    pages = opdocgen.render(opdocgen.select(catalog, domains="com.microsoft"))
    naming = {name for name, text in pages.items() if onnxruntime.__version__ in text.partition("\n## History")[0]}
    with_history = {name for name, text in pages.items() if f"**In onnxruntime {onnxruntime.__version__}" in text}
    assert {name for name in naming - with_history if re.search(r"/(?!README)", name)} == set()
    assert not [name for name, text in pages.items() if "or earlier" in text and "/" in name]


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.parametrize("format_", ["markdown", "docfx"])
def test_a_new_release_leaves_the_pages_of_the_other_operators_as_they_are(format_):
    versions = ["1.31.1", "1.32.0"]
    sources = [f"onnxruntime=={each}" for each in versions]
    changed = {"ai.onnx/CastLike"}  # WebGPU does not run it at opset 28, which only the later release loads
    for points in (versions, sources):  # the history has every provider, and only the packages have the texts
        changes = json.loads(run("diff", *points, "--format", "json").stdout)["changes"]
        changed |= {f"{each['domain']}/{each['operator']}" for each in changes}
    old, new = (opdocgen.render(opdocgen.load(["onnx", each]), format_) for each in sources)
    pages = [name for name in old.keys() & new.keys() if re.search(r"/(?!README)", name)]
    unchanged = [name for name in pages if name.rpartition(".")[0] not in changed]
    assert len(unchanged) > 300
    assert sorted(name for name in unchanged if old[name] != new[name]) == []
