"""Each kind of remedy is carried out from its words alone, and a real session then loads the model."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

import opdocgen
from opdocgen.compatibility.remedies import keeps_all_values
from tests.helpers.oracle import error_of
from tests.helpers.support import is_in_history, parsed, predicted

pytestmark = is_in_history


def imports_of(owner, domain):
    return [each for each in owner.opset_import if (each.domain or "ai.onnx") == domain]


def set_ir_version(model, number):
    model.ir_version = int(number)


def drop_import(model, opset, domain):
    model.opset_import.remove(next(e for e in imports_of(model, domain) if not opset or e.version == int(opset)))


def set_import(model, domain, opset, function):
    [imported] = imports_of(model.functions[0] if function else model, domain)
    imported.version = int(opset)


def move(model, opset):
    """These nodes are written the same at both opsets."""
    set_import(model, "ai.onnx", opset, None)


def delete_attribute(model, name):
    [node] = model.graph.node
    node.attribute.remove(next(each for each in node.attribute if each.name == name))


def cast(model, source, target, back):
    [node] = model.graph.node
    source, target = (getattr(onnx.TensorProto, name.upper()) for name in (source, target))
    for value in (each.name for each in model.graph.input if each.type.tensor_type.elem_type == source):
        node.input[:] = [f"cast {value}" if name == value else name for name in node.input]
        model.graph.node.append(helper.make_node("Cast", [value], [f"cast {value}"], to=target))
    if back:
        node.output[0] = "result"
        model.graph.node.append(helper.make_node("Cast", ["result"], ["y"], to=source))


def use_namesake(model, domain):
    model.graph.node[0].domain = domain.removeprefix("ai.onnx")


EDITS = {
    r"Set the model's IR version to (\d+)": set_ir_version,
    r"Drop the import of (?:opset (\d+) of )?([\w.]+),": drop_import,
    r"Set the import of (\S+) to opset (\d+)( in the function)?": set_import,
    r"Move the model to opset (\d+) of ai.onnx": move,
    r"Delete the attribute (\w+), which holds its default": delete_attribute,
    r"Cast the node's (\w+) inputs to (\w+)( and its outputs back)?": cast,
    r"Use ([\w.]+)\.\w+ in its place": use_namesake,
}


def header(imports, ir_version=8):
    return f"<ir_version: {ir_version}, opset_import: [{imports}]> "


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        (header('"": 17', 99) + "g { y = Relu(x) }", set_ir_version),
        (header('"": 17, "ai.onnx.ml": 99') + "g { y = Relu(x) }", drop_import),
        (header('"": 99, "": 18') + "g { y = Relu(x) }", drop_import),
        (header('"": 17, "com.microsoft": 2') + "g { y = com.microsoft.Gelu(x) }", set_import),
        (
            header('"": 17, "own": 1')
            + 'g { y = own.F(x) } <domain: "own", opset_import: ["": 99]> F (a) => (b) { b = Relu(a) }',
            set_import,
        ),
        (header('"": 17') + "g { y = Mish(x) }", move),
        (header('"": 11') + "g (int64[2] x) => (int64[2] y) { y = Min(x, x) }", move),
        (
            header('"": 13') + "g (float[2] x, int64[1] s) => (float[] y) { y = Reshape<allowzero=0>(x, s) }",
            delete_attribute,
        ),
        ("g (int16[2] x) => (int16[2] y) { y = Relu(x) }", cast),
        ("g (double[1,1,2] x) => (double[] y) { y = Conv(x, x) }", cast),
        ("g (float x, double z) => (double y) { y = Add(x, z) }", cast),
        (header('"": 17, "com.microsoft": 1') + "g { y = Gelu(x) }", use_namesake),
        ("g { y = com.microsoft.SimplifiedLayerNormalization(x, x) }", use_namesake),
    ],
)
def test_a_remedy_makes_the_model_load(text, edit):
    model, path = parsed(text), Path("m.onnx")
    onnx.save(model, path)
    before = path.read_bytes()
    [problem] = predicted(path, against="onnxruntime").releases[0].problems
    assert error_of(path)
    assert path.read_bytes() == before

    modes = [mode[0].upper() + mode[1:] for mode in problem.remedy.split("; or ")]
    used = []
    for mode in modes:
        [(match, apply)] = [(match, each) for words, each in EDITS.items() if (match := re.match(words, mode))]
        edited = parsed(text)
        apply(edited, *match.groups())
        onnx.save(edited, path)
        assert error_of(path) == "", mode
        used.append(apply)
    assert edit in used, modes


def test_a_cast_that_loses_digits_says_so():
    def remedy(text):
        return predicted(parsed(text), against="1.22.1").releases[0].problems[0].remedy

    assert "may change values" in remedy("g (double[1,1,2] x) => (double[] y) { y = Conv(x, x) }")
    assert "may change values" not in remedy("g (int16[2] x) => (int16[2] y) { y = Relu(x) }")


@pytest.mark.parametrize("source", ["bfloat16", "float16", "int16", "uint16", "int8", "uint8"])
@pytest.mark.parametrize("target", ["bfloat16", "float16", "float", "int16", "int32"])
def test_a_cast_is_called_lossless_only_if_every_value_survives_it(source, target):
    before, after = (helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, n.upper())) for n in (source, target))
    values = np.arange(2 ** (8 * before.itemsize)).astype(f"u{before.itemsize}").view(before)
    with np.errstate(all="ignore"):
        survives = np.array_equal(values.astype(after).astype(float), values.astype(float), equal_nan=True)
    assert source == target or keeps_all_values(source, target) == survives


def test_where_a_release_or_a_provider_lacks_a_contrib_operator_it_points_to_the_equivalent():
    graph = "g (float[2] x, float[2] s) => (float[2] y) { y = com.microsoft.ScaledSiLU(x) }"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]> {graph}')
    pointer = "with its equivalent in standard operators, which `opdocgen show com.microsoft.ScaledSiLU` gives"
    [old] = opdocgen.compat(model, against="onnxruntime==1.20.1", confirm=False).releases
    assert pointer in old.problems[0].remedy
    [on_device] = opdocgen.compat(model, against="onnxruntime==1.31.1", provider="JSEP", confirm=False).releases
    assert pointer in on_device.fallbacks[0].remedy
