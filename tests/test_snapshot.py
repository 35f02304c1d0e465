import json
import sys

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opdocgen
from opdocgen.sources import snapshot
from tests import strategies
from tests.support import DATA, ROOT, SMALL, read, run, tree, write

PUBLISHED = ROOT / "docs" / "snapshot.schema.json"


def test_published_schema_is_current_and_fits():
    assert json.loads(read(PUBLISHED)) == json.loads(snapshot.json_schema())
    text = run("render", "--format", "json", "--ops", "Conv", "HardSwish", "Softmax", "LabelEncoder", "QMoE").stdout
    jsonschema.validate(json.loads(text), json.loads(read(PUBLISHED)))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"operators": [{"name": "A", "version": "one"}]}, json.loads(read(PUBLISHED)))


@given(strategies.catalogs(strategies.schemas(st.text(max_size=5), st.text(max_size=20), st.text(max_size=5))))
def test_any_schema_survives_the_round_trip(catalog):
    [text] = opdocgen.render(catalog, "json").values()
    assert repr(opdocgen.load(write("any.json", text))) == repr(catalog)


def test_the_real_catalog_survives_the_round_trip(catalog):
    assert opdocgen.load(write("all.json", snapshot.to_json(catalog))) == catalog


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


@pytest.mark.parametrize("version", range(1, snapshot.FORMAT_VERSION + 1))
def test_each_released_format_loads_whole(version):
    stored = DATA / f"snapshot-v{version}.json"
    [text] = opdocgen.render(opdocgen.load(stored), "json").values()
    assert {**json.loads(text), "format_version": version} == json.loads(read(stored))


def test_first_source_wins_and_kernels_add_up():
    kernel = "{operator: Blend, domain: com.example, provider: CUDAExecutionProvider, first: 3}"
    other = write("gpu.yaml", f"operators: [{{name: Blend, domain: com.example, version: 3}}]\nkernels: [{kernel}]")
    catalog = opdocgen.load([SMALL, other])
    assert catalog.operators[0].latest.source == "small.yaml"
    assert catalog.providers == ("CPUExecutionProvider", "CUDAExecutionProvider")
    assert "**CUDA**, opsets 3+" in opdocgen.render(catalog)["com.example/Blend.md"]
    assert opdocgen.load([other, SMALL]).operators[0].latest.source == "gpu.yaml"
