"""`--format support-data`, as another program reads it."""

import json

import jsonschema

from tests.helpers.support import ROOT, read, run, write
from tools.json_schemas import json_schema

PUBLISHED = ROOT / "docs" / "support-data.schema.json"


def data(*options):
    return json.loads(run("render", "--format", "support-data", *options).stdout)


def test_the_published_schema_is_current_and_the_data_follows_it():
    assert read(PUBLISHED) == json_schema(PUBLISHED.name)
    write("acme.yaml", "kernels: [{operator: Conv, provider: Acme, opsets: 11-21, partial: true}]")
    sources = ["--source", "onnx", "--source", "onnxruntime", "--source", "acme.yaml"]
    found = data(*sources, "--ops", "Co*", "Q*", "HardSwish")
    jsonschema.validate(found, json.loads(read(PUBLISHED)))
    packages = [each["package"].removeprefix("onnxruntime-") for each in found["providers"]]
    assert packages == [
        "onnxruntime",
        "gpu",
        "directml",
        "ep-webgpu",
        "web",
        "web",
        "onnxruntime",
        "onnxruntime",
        "acme.yaml",
    ]


def test_a_run_of_releases_and_the_limits_that_apply_on_top():
    found = data("--ops", "Add", "--opset", 17, "--providers", "CPU")
    [version] = [each for each in found["operators"] if each["version"] == 14]
    assert [each for each in version["support"] if each["type"] == "tensor(uint8)"] == [
        {
            "provider": "CPUExecutionProvider",
            "type": "tensor(uint8)",
            "by": "kernel",
            "opsets": [14, None],
            "first": "1.21.0",
            "last": None,
        }
    ]
    assert found["providers"][0]["releases"]["1.21.0"]["ai.onnx"] == 22


def test_no_release_of_directml_was_probed_on_a_device_that_lacks_a_type():
    found = data("--ops", "Add", "--opset", 17, "--providers", "DML")
    [version] = [each for each in found["operators"] if each["version"] == 14]
    throughout = {each["type"] for each in version["support"] if (each["first"], each["last"]) == ("1.16.0", None)}
    assert throughout >= {f"tensor({each})" for each in ("float16", "int16", "uint8", "int64")}


def test_the_html_site_has_the_same_file():
    run("render", "--ops", "Add", "--format", "html", "-o", "site")
    assert json.loads(read("site/support.json")) == data("--ops", "Add")
