import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.helpers.support import HOSTILE, html, read, run, sphinx_build, sphinx_project

pytestmark = pytest.mark.slow

CONF = "import sys, os\nsys.path.insert(0, os.path.abspath('ops'))\nextensions = ['sphinx.ext.autodoc']"
INDEX = {"index.rst": "Site\n====\n\n.. toctree::\n\n   ops/index\n"}


@pytest.mark.parametrize("sources", [pytest.param([], marks=pytest.mark.slow), ["--source", HOSTILE]])
def test_the_package_passes_mypy_and_sphinx(sources):
    run("render", *sources, "--format", "autodoc", "-o", "site/ops")
    mypy = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "site/ops/onnx_ops"], capture_output=True, text=True
    )
    assert mypy.returncode == 0, mypy.stdout
    sphinx_project(INDEX, CONF)
    sphinx_build()
    if sources:
        [page] = [html(read(path)).select_one(".body") for path in Path("site/_html/ops").glob("x_up*.html")]
        assert not page.select("script, img, a[href^=javascript]")
        assert "<script>alert(6)</script>" in page.get_text()


def test_signatures(monkeypatch, live_ort):
    run("render", "--format", "autodoc", "-o", "ops")
    subprocess.run([sys.executable, "-S", "-c", "import onnx_ops.com_microsoft"], cwd="ops", check=True)
    monkeypatch.syspath_prepend("ops")
    module = importlib.import_module("onnx_ops.com_microsoft")
    for schema in (schema for schema in live_ort if schema.domain == "com.microsoft"):
        parameters = inspect.signature(getattr(module, schema.name)).parameters.values()
        assert {p.name for p in parameters if p.kind is p.KEYWORD_ONLY} == {*schema.attributes, "outputs"}
        assert sum(p.kind is not p.KEYWORD_ONLY for p in parameters) == len(schema.inputs)
    assert module.SkipLayerNormalization.__kwdefaults__["epsilon"] == 1e-12
    assert "0.5\\*X\\*(1+" in module.FastGelu.__doc__
    gelu = module.FastGelu("x", outputs="Y")
    assert gelu == onnx.helper.make_node("FastGelu", ["x"], ["Y"], domain="com.microsoft")
    node = module.GroupQueryAttention(gelu, None, None, None, None, "k", "total", num_heads=4, kv_num_heads=2, scale=1)
    assert list(node.input) == ["Y", "", "", "", "", "k", "total"]
    assert [(each.name, each.i, each.f) for each in node.attribute] == [
        ("kv_num_heads", 2, 0),
        ("num_heads", 4, 0),
        ("scale", 0, 1),
    ]
    standard = importlib.import_module("onnx_ops.ai_onnx")
    onnx.checker.check_node(standard.Concat("a", "b", axis=0))
    onnx.checker.check_node(standard.Conv("x", "w", pads=[1, 1], group=2))

    # Calls chain into a model that runs.
    halves = standard.Split("x", num_outputs=2)
    first, second = module.FastGelu(halves), module.FastGelu(halves.output[1])
    twice = module.FastGelu(first)
    nodes = [halves, first, second, twice, top := standard.Add(twice, second, outputs="y")]
    typed = [[onnx.helper.make_tensor_value_info(name, 1, [size])] for name, size in (("x", 2), (top.output[0], 1))]
    opsets = [onnx.helper.make_opsetid("", 18), onnx.helper.make_opsetid("com.microsoft", 1)]
    model = onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", *typed), ir_version=8, opset_imports=opsets)
    [y] = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": np.float32([10, 20])})
    assert y.tolist() == pytest.approx([30])
    assert len(module.SkipLayerNormalization("x", "skip", "gamma", outputs=4).output) == 4
    assert ":py:func:`FastGelu`" in read("ops/com_microsoft.rst")
    assert ":param X: Input: " in module.FastGelu.__doc__
