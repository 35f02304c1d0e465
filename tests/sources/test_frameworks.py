"""Operators as onnxruntime-extensions, qonnx and onnxscript define them, held against those packages."""

import json
import subprocess
import sys

import pytest
from onnx import helper

import opdocgen
from tests.helpers.support import run, save_model, write

PYTHON_OPS = '''
from onnxruntime_extensions import PyOp, onnx_op


@onnx_op(op_type="Scale", inputs=[PyOp.dt_float], outputs=[PyOp.dt_float], attrs={"by": PyOp.dt_float})
def scale(values, by=2.0):
    """Multiplies by a constant.

    Args:
        values: What is scaled.
        by: The constant.
    """
    return values * by


def register():
    @onnx_op(inputs=[PyOp.dt_string, PyOp.dt_int64], outputs=[PyOp.dt_string, PyOp.dt_bool], attrs=["mode"])
    def Cut(*given, **attributes): ...
'''
SESSION = """
import sys, onnxruntime, onnxruntime_extensions, ops
options = onnxruntime.SessionOptions()
options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
onnxruntime.InferenceSession(sys.argv[1], options)
"""


def test_an_onnx_op_has_the_names_and_texts_of_its_function():
    write("ops.py", PYTHON_OPS)
    cut, scale = (each.latest for each in opdocgen.load("ops.py:register").operators)
    assert (scale.key, scale.doc) == (("ai.onnx.contrib", "Scale"), "Multiplies by a constant.")
    assert [(each.name, each.type, each.description) for each in scale.inputs] == [
        ("values", "tensor(float)", "What is scaled.")
    ]
    assert [(each.name, each.type, each.description) for each in scale.attributes] == [("by", "float", "The constant.")]
    assert [each.type for each in cut.parameters] == [
        f"tensor({each})" for each in ("string", "int64", "string", "bool")
    ]
    assert [(each.name, each.type) for each in cut.attributes] == [("mode", "string")]


@pytest.mark.slow
@pytest.mark.parametrize("attributes", ["<by=3.0>", ""])
def test_compat_agrees_with_a_session_on_an_onnx_op(attributes):
    write("ops.py", PYTHON_OPS)
    graph = f"g (float[1] x) => (float[1] y) {{ y = ai.onnx.contrib.Scale{attributes}(x) }}"
    model = save_model(graph, imports='"ai.onnx.contrib": 1')
    loads = subprocess.run([sys.executable, "-c", SESSION, model], capture_output=True).returncode == 0
    assert loads == bool(attributes)
    run("compat", model, "--source", "ops.py", status=int(not loads))


def test_qonnxs_own_operators_are_as_its_registry_gives_them():
    from qonnx.custom_op import general, registry

    schemas = list(opdocgen.load("module:qonnx.custom_op.general").schemas)
    assert len(schemas) == len(general.__all__)
    for schema in schemas:
        real = registry.getCustomOp(helper.make_node(schema.name, [], [], domain=schema.domain), schema.version)
        assert schema.doc.split()[:3] == (type(real).__doc__ or "").split()[:3]
        assert {each.name for each in schema.attributes} == real.get_nodeattr_types().keys()
        for attribute in schema.attributes:
            _, required, default, _ = real.get_nodeattr_def(attribute.name)
            assert attribute.required == required
            if not required and attribute.default is not None:
                assert attribute.default == (tuple(default) if isinstance(default, list) else default)


def test_a_class_of_ones_own_has_the_domain_that_it_was_added_to():
    text = """
from qonnx.custom_op.general import IntQuant
from qonnx.custom_op.registry import add_op_to_domain

class Here_v3(IntQuant):
    def get_nodeattr_types(self):
        return {"mode": ("s", False, "up", {"up", "down"}), "gain": ("f", False, 1), "odd": ("ints", False, "x")}

class There(IntQuant): ...

add_op_to_domain("com.example", There)
"""
    there, here = opdocgen.load(write("mine.py", text)).schemas
    assert [(each.domain, each.name, each.version) for each in (there, here)] == [
        ("com.example", "There", 1),
        ("mine", "Here", 3),
    ]
    assert [(each.type, each.default) for each in here.attributes] == [("float", 1.0), ("string", "up"), ("ints", None)]
    assert here.attributes[1].description == "One of `'down'`, `'up'`."
    model = save_model('g (float[1] x) => (float[1] y) { y = mine.Here<mood="up">(x, x) }', imports='"mine": 3')
    [result] = json.loads(run("compat", model, "--source", "mine.py", "--format", "json", status=1).stdout)["models"]
    assert [each["kind"] for each in result["releases"][-1]["problems"]] == ["unknown-attribute"]


def test_the_schema_inside_an_op_of_onnxscript():
    text = """
from onnx.defs import OpSchema, get_schema
from onnxscript.values import Op, Opset

twice = Op(Opset("com.example", 2), "Twice", OpSchema("Twice", "com.example", 2, doc="Doubles."))
relu = Op(Opset("", 18), "Relu", get_schema("Relu"))
unknown = Op(Opset("com.example", 2), "Nothing")
"""
    [schema] = opdocgen.load(write("ops.py", text)).schemas
    assert (schema.key, schema.version, schema.doc) == (("com.example", "Twice"), 2, "Doubles.")
