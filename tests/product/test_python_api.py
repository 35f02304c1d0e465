"""Every name that the manual shows of the Python API is there, as it is shown."""

import ast
import inspect
import re
from dataclasses import fields, is_dataclass

import pytest

import opdocgen
from tests.helpers.support import ROOT, SMALL, read


def test_kernels_and_packages_are_those_of_the_runtime(catalog):
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as native

    [add] = opdocgen.select(catalog, ops="ai.onnx.Add").operators
    live = [each for each in native.get_all_opkernel_def() if each.op_name == "Add" and not each.domain]
    expected = {(each.provider, each.version_range[0], *sorted(each.type_constraints["T"])) for each in live}
    assert {(each.provider, each.first, *sorted(each.types["T"])) for each in add.kernels} == expected
    runtime = catalog.packages[1]
    assert (runtime.name, runtime.version, runtime.has_text) == ("onnxruntime", onnxruntime.__version__, True)
    assert (runtime.providers, runtime.opsets["com.microsoft"]) == (("CPUExecutionProvider",), 1)


MANUAL = read(ROOT / "docs" / "python.md")


def test_the_public_names_are_those_of_the_manual():
    assert set(opdocgen.__all__) <= set(re.findall(r"`(\w+)", MANUAL))
    assert all(getattr(opdocgen, name) for name in opdocgen.__all__)


@pytest.mark.parametrize("shown", re.findall(r"(?m)^\| `(\w+\(.*?\))` \|", MANUAL))
def test_a_function_takes_the_arguments_that_are_shown(shown):
    [function] = ast.parse(f"def {shown}: ...").body
    arguments, real = function.args, inspect.signature(getattr(opdocgen, function.name)).parameters
    assert [each.arg for each in (*arguments.args, *arguments.kwonlyargs)] == list(real)
    by_position = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
    for argument, default in (*by_position, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)):
        assert default is None or real[argument.arg].default == ast.literal_eval(default)


@pytest.mark.parametrize(("name", "shown"), re.findall(r"(?m)^\| `([A-Z]\w+)` \| (.*) \|$", MANUAL))
def test_a_class_has_the_fields_that_are_shown(name, shown):
    catalog = opdocgen.load(SMALL)
    operator, schema = catalog.operators[0], catalog.operators[0].latest
    examples = catalog, operator, schema, schema.attributes[0], schema.inputs[0], schema.type_constraints[0]
    [example] = [each for each in examples if type(each) is getattr(opdocgen, name)]
    assert is_dataclass(example)
    for field in re.findall(r"`(\w+)", re.sub(r" \(.*?\)", "", shown)):
        getattr(example, field)
    for field, of_items in re.findall(r"`(\w+)` \([^)]*each with ([^)]*)\)", shown):
        assert all(hasattr(getattr(example, field)[0], each) for each in re.findall(r"`(\w+)`", of_items))


@pytest.mark.parametrize(
    ("name", "page"),
    [("Compatibility", "compat"), ("Verdict", "compat"), ("Problem", "compat"), ("Difference", "changes")],
)
def test_each_field_of_a_result_is_in_the_manual(name, page):
    shown = set(re.findall(r"`(\w+)`", read(ROOT / "docs" / f"{page}.md")))
    assert {each.name for each in fields(getattr(opdocgen, name))} <= shown
