import onnx
import pytest

from opdocgen import OpdocgenError, select
from tests.helpers.support import NETWORKS, key


def names(catalog, **selection):
    return {operator.qualified_name for operator in select(catalog, **selection).operators}


def test_domains(catalog, live_ort):
    expected = {f"com.microsoft.{s.name}" for s in live_ort if s.domain == "com.microsoft"}
    assert names(catalog, domains="com.microsoft") == expected


def test_names_and_globs(catalog):
    assert names(catalog, ops="ai.onnx.Conv") == {"ai.onnx.Conv"}
    assert names(catalog, ops="com.microsoft:Gelu") == {"com.microsoft.Gelu"}
    assert names(catalog, ops="Gelu") == {"ai.onnx.Gelu", "com.microsoft.Gelu"}
    assert names(catalog, ops="Gel?", exclude="com.*") == {"ai.onnx.Gelu"}


def test_support_level_and_deprecation(catalog, live_onnx, live_ort):
    newest = {".".join(key(each)[:2]): each for each in sorted([*live_ort, *live_onnx], key=key)}
    experimental = {name for name, schema in newest.items() if schema.support_level.name == "EXPERIMENTAL"}
    assert names(catalog, support_level="experimental") == experimental
    assert names(catalog, deprecated=False) == {name for name, schema in newest.items() if not schema.deprecated}
    assert "ai.onnx.Upsample" not in names(catalog, deprecated=False)
    assert "ai.onnx.Upsample" in names(catalog, deprecated=False, opset=9)


@pytest.mark.parametrize("opset", [7, 11, 17])
def test_opset_gives_the_versions_in_effect(catalog, opset):
    for operator in select(catalog, domains="ai.onnx", opset=opset).operators:
        if operator.latest.source == "onnx":
            assert operator.latest.version == onnx.defs.get_schema(operator.name, opset).since_version


def test_type_and_provider(catalog):
    assert "ai.onnx.Conv" in names(catalog, type="float64", opset=17)
    assert "ai.onnx.Conv" not in names(catalog, type="double", provider="cpu", opset=17)
    assert "ai.onnx.Conv" in names(catalog, type="tensor(float)", provider="CPUExecutionProvider", opset=17)


def test_with_a_provider_a_type_is_that_of_the_main_variable(catalog):
    by_another = {
        "com.microsoft.MultiHeadAttention",
        "com.microsoft.LinearAttention",
        "ai.onnx.SplitToSequence",
    }
    assert by_another <= names(catalog, type="bfloat16")
    assert not by_another & names(catalog, type="bfloat16", provider="CPU")


def test_model(catalog):
    path = NETWORKS / "light_squeezenet.onnx"
    assert names(catalog, model=path) == {f"ai.onnx.{node.op_type}" for node in onnx.load(path).graph.node}


@pytest.mark.parametrize(
    ("selection", "said"),
    [
        ({"domains": "com.microsft"}, "did you mean 'com.microsoft'"),
        ({"ops": "conv"}, "did you mean 'Conv'"),
        ({"opset": 999}, "unknown opset 999"),
        ({"type": "bfloat61"}, "did you mean 'bfloat16'"),
        ({"provider": "Acme"}, "unknown provider"),
        ({"domains": "ai.onnx.ml", "ops": "Conv"}, "no operator matches"),
    ],
)
def test_bad_selection(catalog, selection, said):
    with pytest.raises(OpdocgenError, match=said):
        select(catalog, **selection)


def test_the_default_domain_may_be_the_empty_string(catalog):
    assert select(catalog, opset={"": 17}) == select(catalog, opset={"ai.onnx": 17}) == select(catalog, opset=17)
