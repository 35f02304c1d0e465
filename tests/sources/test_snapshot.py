import json
import re
import sys
from dataclasses import replace

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opdocgen
from opdocgen.model.merging import merge
from opdocgen.sources import snapshots
from tests.helpers import strategies
from tests.helpers.support import DATA, ROOT, SMALL, read, refusal, run, tree, write
from tools.json_schemas import json_schema

PUBLISHED = ROOT / "docs" / "snapshot.schema.json"


def test_published_schema_is_current_and_fits():
    assert json.loads(read(PUBLISHED)) == json.loads(json_schema(PUBLISHED.name))
    text = run("render", "--format", "json", "--ops", "Conv", "HardSwish", "Softmax", "LabelEncoder", "QMoE").stdout
    jsonschema.validate(json.loads(text), json.loads(read(PUBLISHED)))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"operators": [{"name": "A", "version": "one"}]}, json.loads(read(PUBLISHED)))


@given(strategies.catalogs(strategies.schemas(st.text(max_size=5), st.text(max_size=20), st.text(max_size=5))))
def test_any_schema_survives_the_round_trip(catalog):
    [text] = opdocgen.render(catalog, "json").values()
    assert repr(opdocgen.load(write("any.json", text))) == repr(catalog)


def test_the_real_catalog_survives_the_round_trip(catalog):
    assert opdocgen.load(write("all.json", opdocgen.render(catalog, "json")["operators.json"])) == catalog


@pytest.mark.parametrize("selection", [["--domains", "com.microsoft"], ["--opset", "11", "--ops", "C*"]])
def test_a_snapshot_renders_the_same_bytes_without_the_packages(selection):
    run("render", *selection, "-o", "live")
    run("render", *selection, "--format", "json", "-o", "ops.json")
    for package in ("onnx", "onnxruntime"):
        write(f"blocked/{package}/__init__.py", "raise SystemExit('imported')")
    other_machine = {"PYTHONPATH": "blocked", "OPDOCGEN_CACHE_DIR": "cache", "PYTHONHASHSEED": "7", "LC_ALL": "C"}
    run("render", "--source", "ops.json", "-o", "saved", env={**other_machine, "PYTHONUTF8": "0"})
    assert tree("saved") == tree("live")
    assert sys.prefix not in read("ops.json")


def saved(catalog):
    return opdocgen.render(catalog, "json")["operators.json"]


@pytest.mark.parametrize("stored", sorted(DATA.glob("v*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_each_released_format_loads_whole(stored):
    catalog, before = opdocgen.load(stored), json.loads(read(stored))
    after = json.loads(saved(catalog))
    assert after["format_version"] == snapshots.FORMAT_VERSION
    for key in ("operators", "kernels", "examples"):
        assert after.get(key) == before.get(key)
    assert [{key: new[key] for key in old} for old, new in zip(before["packages"], after["packages"], strict=True)] == (
        before["packages"]
    )
    assert opdocgen.load(write("again.json", saved(catalog))) == catalog
    pages = opdocgen.render(catalog)
    for kernel in before.get("kernels", []):
        provider = kernel["provider"].removesuffix("ExecutionProvider")
        if kernel["first"] in [each["version"] for each in before["operators"] if each["name"] == kernel["operator"]]:
            assert re.search(rf"Runs on [^\n]*{provider}", pages[f"{kernel['domain']}/{kernel['operator']}.md"])


def test_a_filtered_snapshot_of_format_1_keeps_to_what_it_saved():
    full, filtered = DATA / "v1/full.json", DATA / "v1/filtered.json"
    assert opdocgen.diff(opdocgen.load(filtered), opdocgen.load(full)) == []
    assert "ends at opset 2 of com.acme" in refusal("diff", 1, 3, "--source", filtered)


def test_format_1_has_one_copy_of_what_both_packages_have():
    done = run("diff", DATA / "v1/both-packages.json", DATA / "v1/runtime.json", "--fail-on", "review")
    assert "only their presence and kernels are compared" in done.stderr


def test_a_snapshot_that_ends_early_passes_no_gate():
    run("render", "--opset", 11, "--format", "json", "-o", "s11.json")
    assert "ends at opset 11 of ai.onnx, before 18" in refusal(
        "diff", 11, 18, "--source", "s11.json", "--fail-on", "breaking"
    )
    assert "ends at opset 11" in refusal("diff", "s11.json", "onnx", "--opset", 18)
    assert run("diff", 10, 11, "--source", "s11.json").stdout == run("diff", 10, 11).stdout
    assert "No changes." in run("diff", "s11.json", "onnx").stdout


@pytest.mark.slow
@given(st.lists(strategies.catalogs(), min_size=2, max_size=4))
def test_every_release_comes_back_whole_and_no_schema_is_written_twice(catalogs):
    releases = [replace(each.releases[0], version=str(number)) for number, each in enumerate([*catalogs, catalogs[-1]])]
    catalog = merge(releases)
    assert repr(opdocgen.load(write("all.json", saved(catalog)))) == repr(catalog)
    data = json.loads(saved(catalog))
    entries = [json.dumps(entry) for entry in data["operators"] + data.get("other_operators", [])]
    assert len(set(entries)) == len(entries)


def test_onnxruntimes_copies_cost_little(catalog, live_onnx):
    assert len(json.loads(saved(catalog)).get("other_operators", [])) < len(live_onnx) / 2
    stored = opdocgen.load(write("all.json", saved(catalog)))
    assert opdocgen.diff(stored, opdocgen.load("onnxruntime")) == []


def test_a_reference_to_nothing_is_refused():
    write(
        "bad.json",
        '{"format_version": 2, "packages": [{"name": "a", "other_operators": "0-999999999"}], "operators": []}',
    )
    assert "save the snapshot again" in refusal("list", "--source", "bad.json")


def test_a_catalog_that_a_program_changed_is_saved_and_compared_as_it_is():
    catalog = opdocgen.load(SMALL)
    blend = catalog.operators[0]
    edited = replace(catalog, operators=(replace(blend, versions=(replace(blend.latest, doc="Edited."),)),))
    assert [each["doc"] for each in json.loads(saved(edited))["operators"]] == ["Edited."]
    assert {each.kind for each in opdocgen.diff(catalog, edited)} == {
        "operator-removed",
        "version-removed",
        "text-changed",
    }
    assert "Edited." in opdocgen.render(opdocgen.Catalog(edited.operators))["com.example/Blend.md"]


def test_first_source_wins_and_kernels_add_up():
    kernel = "{operator: Blend, domain: com.example, provider: CUDAExecutionProvider, first: 3}"
    other = write("gpu.yaml", f"operators: [{{name: Blend, domain: com.example, version: 3}}]\nkernels: [{kernel}]")
    catalog = opdocgen.load([SMALL, other])
    assert catalog.operators[0].latest.source == "small.yaml"
    assert catalog.providers == ("CPUExecutionProvider", "CUDAExecutionProvider")
    assert "Runs on CPU, and is listed by CUDA" in opdocgen.render(catalog)["com.example/Blend.md"]
    assert opdocgen.load([other, SMALL]).operators[0].latest.source == "gpu.yaml"
