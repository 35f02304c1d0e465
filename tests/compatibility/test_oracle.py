"""Predictions, against real sessions. `pytest -s` prints the figures of the manual."""

import json
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import onnx
import onnxruntime
import pytest
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_opkernel_def

from opdocgen.notes import built_in_facts, built_in_notes
from tests.helpers.support import ROOT, old_wheels, read

OLD_RELEASES = ["1.16.3", "1.20.1", "1.23.2"]
FOR_A_LIMIT_SCHEMA_OR_KERNEL = re.compile(
    "IR version|till opset|not a registered|INVALID_GRAPH|NOT_IMPLEMENTED|find kernel"
)


def real_errors(folder, release=None):
    environment = dict(os.environ)
    if release:
        numpy = ["numpy<2"] if release < "1.19" else []
        install = ["pip", "install", "--quiet", "--target", release, f"onnxruntime=={release}", *numpy]
        subprocess.run([sys.executable, "-m", "uv", *install], check=True)
        environment["PYTHONPATH"] = release
    command = [sys.executable, "-P", ROOT / "tests" / "helpers" / "oracle.py", folder, "errors.json"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return json.loads(read("errors.json"))


def verdicts(folder, *against):
    paths = sorted(map(str, Path(folder).glob("*.onnx")))
    command = [
        sys.executable,
        "-m",
        "opdocgen",
        "compat",
        *paths,
        "--no-confirm",
        "--format",
        "json",
        "--against",
        *against,
    ]
    found = json.loads(subprocess.run(command, capture_output=True).stdout)["models"]
    return {model["path"]: {each["release"]: each for each in model["releases"]} for model in found}


def score(errors, ours, release):
    # These sessions only load, so they cannot contradict a failure at the first run.
    false_alarms = [
        ours[path][release]
        for path, error in errors.items()
        if not (error or ours[path][release]["loads"])
        if {each["kind"] for each in ours[path][release]["problems"]} != {"fails-when-run"}
    ]
    refused = [path for path, error in errors.items() if error]
    missed = [path for path in refused if ours[path][release]["loads"]]
    print(f"\n{release}: {len(errors)} models, {len(refused)} refused, {len(missed)} missed")
    assert false_alarms == []
    return missed, refused


@pytest.mark.slow
@pytest.mark.network
@old_wheels
def test_onnxs_node_tests():
    from onnx.backend.test.case.node import collect_testcases

    Path("nodes").mkdir()
    with warnings.catch_warnings(action="ignore"):
        for case in collect_testcases(None):
            onnx.save(case.model, f"nodes/{case.name}.onnx")
    releases = {release: release for release in OLD_RELEASES if release != onnxruntime.__version__}
    ours = verdicts("nodes", "onnxruntime", *(f"onnxruntime=={release}" for release in releases))
    for release, to_install in {**releases, onnxruntime.__version__: None}.items():
        errors = real_errors("nodes", to_install)
        missed, refused = score(errors, ours, release)
        print(*(f"{path}: {errors[path][-200:]}" for path in missed), sep="\n")
        assert len(refused) > 50
        assert len(missed) <= 0.02 * len(refused), missed
        basic = [path for path in refused if FOR_A_LIMIT_SCHEMA_OR_KERNEL.search(errors[path])]
        assert len(set(basic) & set(missed)) <= 0.005 * len(basic), missed


def smallest_model(schema, wanted_type=None, **more_attributes):
    values = {1: 1.0, 2: 1, 3: "a", 6: [1.0], 7: [1], 8: ["a"]}
    required = {name: values.get(each.type.value) for name, each in schema.attributes.items() if each.required}
    constraints = {each.type_param_str: list(each.allowed_type_strs) for each in schema.type_constraints}
    inputs = []
    for position, formal in enumerate(schema.inputs[: schema.min_input]):
        allowed = constraints.get(formal.typeStr, [formal.typeStr])
        type_ = next(each for each in (wanted_type, "tensor(float)", *sorted(allowed, reverse=True)) if each in allowed)
        element = getattr(onnx.TensorProto, type_[7:-1].upper(), 1)
        inputs.append(helper.make_tensor_value_info(f"in{position}", element, None))
    outputs = [onnx.ValueInfoProto(name=f"out{position}") for position in range(max(1, schema.min_output))]
    names = [[each.name for each in side] for side in (inputs, outputs)]
    node = helper.make_node(schema.name, *names, domain=schema.domain, **required, **more_attributes)
    imports = [helper.make_opsetid(*pair) for pair in {"": 17, schema.domain: schema.since_version}.items()]
    return helper.make_model(helper.make_graph([node], "g", inputs, outputs), ir_version=8, opset_imports=imports)


@pytest.fixture
def checked_schemas(live_ort):
    """onnxruntime's own operators, and the one standard operator that takes any attribute."""
    own = [each for each in live_ort if "onnx/defs" not in each.file or each.domain.startswith("com.")]
    return own + [each for each in live_ort if (each.name, each.since_version) == ("LayerNormalization", 17)]


def lacks_a_kernel(path, registered):
    """float16 does not count, since casts may stand in for its kernel."""
    graph = onnx.load(path).graph
    [node] = graph.node
    element = onnx.TensorProto.DataType.Name(graph.input[0].type.tensor_type.elem_type).lower() if graph.input else ""
    own = [each for each in registered if (each.domain, each.op_name) == (node.domain, node.op_type)]
    taken = {type_ for each in own for types in each.type_constraints.values() for type_ in types}
    return element != "float16" and f"tensor({element})" not in taken


def errors_one_by_one(folder):
    """Some schemas crash on an input with no shape, so each model gets a process of its own."""
    code = (
        "import os, sys, json, pathlib; from tests.helpers.oracle import error_of\n"
        "for path in sorted(pathlib.Path(sys.argv[1]).glob('*.onnx')):\n"
        "    if not os.fork(): print(json.dumps([str(path), error_of(path)]), flush=True); os._exit(0)\n"
        "    os.wait()"
    )
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    printed = subprocess.run(
        [sys.executable, "-c", code, folder], env=environment, capture_output=True, text=True
    ).stdout
    return dict(json.loads(line) for line in printed.splitlines() if line.startswith('["'))


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_built_in_facts_about_every_contrib_operator(checked_schemas):
    Path("probes").mkdir()
    for schema in checked_schemas:
        stem = f"probes/{schema.domain or 'ai.onnx'} {schema.name} {schema.since_version}"
        onnx.save(smallest_model(schema, unheard_of=1), f"{stem} attribute.onnx")
        for type_ in ("float", "double", "float16", "bfloat16", "int8", "int64"):
            onnx.save(smallest_model(schema, f"tensor({type_})"), f"{stem} {type_}.onnx")
    errors, ours = errors_one_by_one("probes"), verdicts("probes", "onnxruntime")
    score(errors, ours, onnxruntime.__version__)

    keys = {path: tuple(Path(path).name.split()[:2]) for path in errors}
    for path, error in errors.items():
        if path.endswith("attribute.onnx") and built_in_facts(keys[path]).takes_any_attribute:
            assert "Unrecognized attribute" not in error, path
    registered = get_all_opkernel_def()
    ran_unseen = {keys[path] for path, error in errors.items() if not error and lacks_a_kernel(path, registered)}
    with_a_body = {key for key in keys.values() if built_in_facts(key).has_hidden_body}
    assert ("com.microsoft", "QuickGelu") in ran_unseen & with_a_body
    if f"onnxruntime {onnxruntime.__version__}" in read(ROOT / "docs" / "index.md"):
        assert with_a_body <= ran_unseen
        assert {
            key
            for key in built_in_notes()
            if key[0] in {each[0] for each in keys.values()} and key[0].startswith("com.")
        } <= set(keys.values())


@pytest.mark.slow
@pytest.mark.network
@old_wheels
def test_a_real_network_as_it_is_quantized_in_float16_and_fused(minilm):
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.float16 import convert_float_to_float16

    Path("nets").mkdir()
    Path("nets/plain.onnx").symlink_to(minilm)
    quantize_dynamic(minilm, "nets/quantized.onnx")
    onnx.save(convert_float_to_float16(onnx.load(minilm), keep_io_types=True), "nets/half.onnx")
    for name in ("plain", "quantized"):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = f"nets/fused-{name}.onnx"
        onnxruntime.InferenceSession(f"nets/{name}.onnx", options)
    assert "com.microsoft" in {node.domain for node in onnx.load("nets/fused-plain.onnx").graph.node}
    ours = verdicts("nets", "onnxruntime", "onnxruntime==1.16.3")
    for release, to_install in {"1.16.3": "1.16.3", onnxruntime.__version__: None}.items():
        missed, _ = score(real_errors("nets", to_install), ours, release)
        assert missed == []
    assert [each["unchecked"] for model in ours.values() for each in model.values()] == [[]] * 10
