"""The catalog against the live schemas."""

import numpy as np
import onnx
import pytest

import opdocgen
from opdocgen.model import datatypes, literal, shortest_float32
from tests.helpers.support import key, schemas_by_key


@pytest.fixture(scope="module")
def pairs(live_onnx, live_ort):
    result = []
    for package, live in (("onnx", live_onnx), ("onnxruntime", live_ort)):
        ours = schemas_by_key(opdocgen.load(package))
        assert ours.keys() == set(map(key, live))
        result += [(schema, ours[key(schema)]) for schema in live]
    return result


def test_every_field_is_read(pairs):
    for live, ours in pairs:
        assert (ours.doc, ours.deprecated) == (live.doc or "", live.deprecated)
        assert ours.support_level == live.support_level.name.lower()
        counts = (ours.min_inputs, ours.max_inputs, ours.min_outputs, ours.max_outputs)
        assert [2**31 - 1 if n is None else n for n in counts] == [
            *(live.min_input, live.max_input, live.min_output, live.max_output)
        ]
        assert [(p.name, p.option, p.description) for p in ours.parameters] == [
            (p.name.strip(), p.option.name.lower(), p.description) for p in [*live.inputs, *live.outputs]
        ]
        assert {c.name: set(c.types) for c in ours.type_constraints} == {
            c.type_param_str: set(c.allowed_type_strs) for c in live.type_constraints
        }
        assert {a.name: (a.type, a.required, a.description) for a in ours.attributes} == {
            name: (onnx.AttributeProto.AttributeType.Name(a.type.value).lower(), a.required, a.description)
            for name, a in live.attributes.items()
        }


def test_every_default_is_exact(pairs):
    def expected(value):
        if isinstance(value, list):
            return tuple(map(expected, value))
        if isinstance(value, float):
            return float(np.format_float_scientific(np.float32(value), unique=True))
        return value.decode() if isinstance(value, bytes) else value

    checked = 0
    for live, ours in pairs:
        for attribute in ours.attributes:
            proto = onnx.AttributeProto.FromString(live.attributes[attribute.name]._default_value)
            value = expected(onnx.helper.get_attribute_value(proto)) if proto.type else None
            assert repr(attribute.default) == repr(value)
            checked += value is not None
    assert checked > 1000


def test_extensions_are_what_onnx_lacks(catalog, live_onnx):
    extensions = {(s.name, s.version) for s in catalog.schemas if s.extension}
    assert {("SimplifiedLayerNormalization", 1), ("LayerNormalization", 1)} <= extensions
    assert not extensions & {(s.name, s.since_version) for s in live_onnx}
    alone = opdocgen.load("onnxruntime")
    assert {(s.name, s.version) for s in alone.schemas if s.extension} == extensions


@pytest.mark.parametrize(
    ("value", "text"),
    [(1e-12, "1e-12"), (1.67326319217681884765625, "1.6732632"), (3.4028234663852886e38, "3.4028235e+38"), (1, "1.0")],
)
def test_floats_are_shortest(value, text):
    assert literal(shortest_float32(float(np.float32(value)))) == text


def test_values_look_like_what_they_are():
    assert list(map(literal, ["", "1", (), ("a", "b"), (1,)])) == ['""', '"1"', "[]", '["a", "b"]', "[1]"]


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("Tensor( Float32 )", "tensor(float)"),
        ("seq(float)", "seq(tensor(float))"),
        ("seq(map(int64,tensor(float)))", "seq(map(int64, float))"),
        ("T1", "T1"),
    ],
)
def test_types_have_one_spelling(typed, canonical):
    assert datatypes.canonical(typed) == canonical


def test_element_types_are_those_of_onnx():
    for name, number in onnx.TensorProto.DataType.items()[1:]:
        dtype, ours = onnx.helper.tensor_dtype_to_np_dtype(number), datatypes.ELEMENT_TYPES[name.lower()]
        if ours.in_numpy:
            assert (ours.numpy, ours.bits) == (dtype.name, 0 if name == "STRING" else 8 * dtype.itemsize)
        elif dtype.type.__module__ == "ml_dtypes":
            assert ours.numpy == dtype.name
