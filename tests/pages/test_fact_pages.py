"""The pages of data types and of releases, against onnx, NumPy, ml_dtypes and real sessions."""

import re

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

import opdocgen
from tests.helpers.support import github, is_in_history, parse_model


@pytest.fixture(scope="module")
def pages(catalog):
    files = opdocgen.render(opdocgen.select(catalog, ops=["Cast", "Gelu", "Softmax", "Scatter"]))
    return {name: github(text) for name, text in files.items() if name.endswith(".md")}


def figures(pattern, text):
    return [float(each.removeprefix("about ").replace(",", "")) for each in re.search(pattern, text).groups()]


@pytest.mark.parametrize("name", [name for name in TensorProto.DataType.keys() if name != "UNDEFINED"])  # noqa: SIM118
def test_what_the_page_says_of_a_type(pages, live_onnx, name):
    text = pages["types.md"].find(string=re.compile(rf"TensorProto\.{name},")).parent.get_text()
    number = TensorProto.DataType.Value(name)
    assert f"number {number}." in text
    takers = [
        schema.since_version
        for schema in live_onnx
        for constraint in schema.type_constraints
        if not schema.domain and f"tensor({name.lower()})" in constraint.allowed_type_strs
    ]
    assert f"from opset {min(takers)}." in text
    dtype = helper.tensor_dtype_to_np_dtype(number)
    if "INT" in name:
        limits = ml_dtypes.iinfo(dtype)
        assert f"from {limits.min:,} to {limits.max:,}." in text
    elif "FLOAT" in name or name == "DOUBLE":
        check_float(text, dtype)


def check_float(text, dtype):
    limits = ml_dtypes.finfo(dtype)
    figure = r"((?:about )?[-+.\de]+\d|\d)"
    if "powers of two" in text:
        found = figures(rf"from {figure} to {figure}", text)
    else:
        assert f"{limits.nexp} bits of exponent and {limits.nmant} of mantissa" in text
        found = figures(rf"to {figure}, and its least value above 0 is {figure}", text)[::-1]
    assert found == pytest.approx([float(limits.smallest_subnormal), float(limits.max)], rel=1e-5, abs=0)
    with np.errstate(all="ignore"):
        nan, infinity, zero = np.array([np.nan, np.inf, -0.0]).astype(dtype).astype(float)
    has = re.sub(r"\bno .*", "", re.findall(r"It has ([^.]*)\.", text)[-1])
    assert ("NaN" in has, "infinity" in has) == (np.isnan(nan), np.isinf(infinity))
    assert ("negative zero" in has) == (zero == 0 and np.signbit(zero))


def test_an_attribute_that_holds_a_types_number_links_to_the_types(pages):
    entry = pages["ai.onnx/Cast.md"].find("strong", string="to").find_parent("li")
    assert entry.find("a", href=re.compile(r"\.\./types\.md"))


def rows(page, title):
    table = page.find("h2", string=title).find_next("table")
    return [[cell.get_text().strip() for cell in row("td")] for row in table.tbody("tr")]


def test_each_opset_has_its_onnx_release_and_ir_version(pages):
    found = rows(pages["releases.md"], "Opsets of ai.onnx")
    assert [int(row[0]) for row in found] == list(range(onnx.defs.onnx_opset_version(), 0, -1))
    by_opset = {int(opset): (release, int(ir_version)) for opset, release, ir_version, _ in found}
    for release, ir_version, opset, *_ in helper.VERSION_TABLE:
        first = next(row for row in helper.VERSION_TABLE if row[2] == opset)
        if release == first[0]:
            assert by_opset[opset][0].startswith(release)
            assert by_opset[opset][1] == ir_version


@is_in_history
def test_the_limits_of_the_installed_release(pages):
    release, ir_version, opset, *_ = rows(pages["releases.md"], "Releases of onnxruntime")[0]
    assert release == onnxruntime.__version__

    def loads(opset, ir_version):
        model = parse_model("g (float[1] x) => (float[1] y) { y = Relu(x) }", opset, ir_version)
        try:
            return bool(onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"]))
        except onnxruntime.capi.onnxruntime_pybind11_state.Fail:
            return False

    assert loads(int(opset), int(ir_version))
    assert not loads(int(opset) + 1, int(ir_version))
    assert not loads(int(opset), int(ir_version) + 1)


def test_the_changelogs_headings_carry_the_same_facts(catalog):
    [changelog] = opdocgen.render(opdocgen.select(catalog, ops="Softmax"), "changelog").values()
    heading = github(changelog).find("h3", string="Opset 13")
    assert "onnx 1.8.0 and IR version 7" in heading.find_next("p").get_text()


def test_a_deprecation_and_a_breaking_change_stand_above_the_members(pages):
    def top(name):
        return pages[f"ai.onnx/{name}.md"].get_text().partition("Attributes\n")[0]

    assert "Deprecated. Replaced by: ScatterElements." in top("Scatter")
    assert "Breaking" in top("Softmax")
    assert "Breaking" not in top("Gelu")
