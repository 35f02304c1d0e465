import json
import shutil
import subprocess

import pytest
import yaml

import opdocgen
from tests.helpers.support import HOSTILE, github, read, run, write


def test_every_child_and_entry_has_a_page(catalog):
    files = opdocgen.render(opdocgen.select(catalog, ops=["*Conv*", "Elu"]), "docfx")
    contents = yaml.safe_load(files.pop("toc.yml"))["items"]
    assert all(text.startswith("### YamlMime:ManagedReference\n") for text in files.values())
    pages = {page["items"][0]["uid"]: page for page in map(yaml.safe_load, files.values())}
    assert len(pages) == len(files)
    for entry in contents:
        [namespace], references = pages[entry["uid"]].values()
        assert namespace["children"] == [each["uid"] for each in references] == [e["uid"] for e in entry["items"]]
        assert {pages[uid]["items"][0]["parent"] for uid in namespace["children"]} == {entry["uid"]}
    alpha = pages["ai.onnx.Elu"]["items"][0]["syntax"]["parameters"][1]
    assert (alpha["id"], alpha["type"], alpha["defaultValue"]) == ("alpha", "float", "1.0")


def test_hostile_text_stays_text():
    items = [yaml.safe_load(text)["items"][0] for text in opdocgen.render(opdocgen.load(HOSTILE), "docfx").values()]
    page = github("\n\n".join(item.get("remarks", "") for item in items))
    assert not page.select("script, img, a[href^=javascript]")
    assert "<script>alert(1)</script>" in page.get_text()


@pytest.mark.skipif(not shutil.which("docfx"), reason="DocFX is not installed")
@pytest.mark.slow
def test_docfx_builds_every_operator(catalog):
    run("render", "--format", "docfx", "-o", "api")
    write("docfx.json", json.dumps({"build": {"content": [{"files": ["api/**.yml"]}], "output": "site"}}))
    done = subprocess.run(["docfx", "build", "docfx.json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    # Some builds of DocFX come without its page templates, and warn of that.
    assert not [line for line in done.stdout.splitlines() if "warning:" in line and "template" not in line.lower()]
    uids = {reference["uid"] for reference in yaml.safe_load(read("site/xrefmap.yml"))["references"]}
    assert {operator.qualified_name for operator in catalog.operators} <= uids
