"""Python as people write it."""

import os
import py_compile

import pytest

import opdocgen
from tests.helpers.support import github, refusal, run, write

SCHEMA = "OpSchema({!r}, 'com.example', 1, inputs=[OpSchema.FormalParameter('X', 'tensor(float)')])"
IMPORTS = "from onnx.defs import OpSchema, get_schema, register_schema\n"
SCRIPT = r"""
from typing import TypeVar
from onnxscript import DOUBLE, FLOAT, INT64, opset18 as op, script, values

T = TypeVar("T", FLOAT, DOUBLE)

@script(values.Opset("com.example", 2))
def Scaled(X: T, shape: INT64, limit, to: int, alpha: float = 1.5) -> tuple[T, FLOAT]:
    r'.'Scales by :math:`\alpha`.

    Args:
        X (N, C): The input, with a description
            that is wrapped.
        alpha: The factor.
        gone: No longer an argument.

    Note:
        Mind the gap.

    Returns:
        Y: The product.
        Z: The cast.
    '.'
    Y = op.Reshape(op.Clip(X * alpha, limit), shape)
    Z = op.Cast(X, to=to)
    return Y, Z

@script()
def Plain(X):
    '.'Rectifies.

    Returns:
        The result: never negative.
    '.'
    return op.Relu(X)
""".replace("'.'", "'" * 3)


def names(*sources):
    return [operator.name for operator in opdocgen.load(sources).operators]


def test_schemas_that_are_built_and_not_yet_registered():
    held = f"ONE = {SCHEMA.format('One')}\nTABLE = {{'a': [{SCHEMA.format('Two')}]}}\nCONV = get_schema('Conv')"
    write("ops.py", f"{IMPORTS}{held}\ndef register(): register_schema(ONE)")
    assert names("ops.py") == names("ops.py:register") == ["One", "Two"]


def test_schemas_in_the_modules_of_a_package():
    write("lib/__init__.py", "from . import text")
    write("lib/text.py", f"{IMPORTS}ONE = {SCHEMA.format('One')}")
    assert names("module:lib") == ["One"]


@pytest.mark.parametrize("spec", ["my/ops.py:register", "module:my.ops:register", "my/ops.py: build()"])
def test_a_function_is_called(spec):
    functions = "def register(): register_schema(build())\ndef build(): return " + SCHEMA.format("One")
    write("my/ops.py", IMPORTS + functions)
    assert names(spec) == ["One"]


def test_a_function_that_is_not_named_or_not_there_or_fails():
    write("ops.py", "def register():\n    raise ValueError('no')")
    assert "name a function that does, as in ops.py:register" in refusal("list", "--source", "ops.py")
    assert "no function 'regster'; choose from register" in refusal("list", "--source", "ops.py:regster")
    assert "ops.py:2: ValueError: no" in refusal("list", "--source", "ops.py:register")


def test_a_function_in_a_config_file_elsewhere():
    write("project/ops.py", f"{IMPORTS}def register(): register_schema({SCHEMA.format('One')})")
    write("project/opdocgen.toml", "source = ['ops.py:register']")
    assert "com.example.One" in run("list", "--config", "project/opdocgen.toml").stdout


def test_onnxscript():
    catalog = opdocgen.load(write("ops.py", SCRIPT))
    scaled, plain = catalog.schemas
    assert (scaled.domain, scaled.version) == ("com.example", 2)
    assert [(each.name, scaled.resolve(each.type), each.option) for each in scaled.parameters] == [
        ("X", ("tensor(float)", "tensor(double)"), "single"),
        ("shape", ("tensor(int64)",), "single"),
        ("limit", (), "optional"),
        ("Y", ("tensor(float)", "tensor(double)"), "single"),
        ("Z", ("tensor(float)",), "single"),
    ]
    attributes = [(each.name, each.type, each.required, each.default, each.description) for each in scaled.attributes]
    assert attributes == [("alpha", "float", False, 1.5, "The factor."), ("to", "int", True, None, "")]
    assert scaled.inputs[0].description.split() == [
        "(N,",
        "C)",
        "The",
        "input,",
        "with",
        "a",
        "description",
        "that",
        "is",
        "wrapped.",
    ]
    assert [each.description for each in scaled.outputs] == ["The product.", "The cast."]
    assert (plain.doc, plain.outputs[0].description) == ("Rectifies.", "The result: never negative.")

    page = opdocgen.render(catalog)["com.example/Scaled.md"]
    assert r"Scales by $`\alpha`$." in page
    for words in ("gone: No longer an argument.", "Mind the gap.", "Z = Cast <to: int = @to> (X)"):
        assert words in github(page).get_text()


def test_the_docstring_of_a_models_function():
    save = "model.functions.append(Scaled.to_function_proto())\nonnx.save(model, 'm.onnx')\n"
    opdocgen.load(write("save.py", SCRIPT + "import onnx\nmodel = Plain.to_model_proto()\n" + save))
    [scaled] = opdocgen.load("m.onnx").schemas
    assert scaled.attributes[0].description == "The factor."


def test_an_old_pyc_hides_no_edit():
    helper = write("h.py", "DOC = 'One.'")
    write("my.py", f"{IMPORTS}from h import DOC\nONE = OpSchema('One', 'my', 1, doc=DOC)")
    py_compile.compile(helper)
    run("render", "--source", "my.py")
    before = helper.stat()
    write(helper, "DOC = 'Two.'")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "+Two." in run("render", "--source", "my.py", "--check", status=1).stdout


def test_a_file_that_the_code_reads_is_no_output():
    write("doc.md", "One.")
    write("my.py", f"{IMPORTS}ONE = OpSchema('One', 'my', 1, doc=open('doc.md').read())")
    assert "both an input" in refusal("render", "--source", "my.py", "--format", "summary", "-o", "doc.md", "--force")


MORE_FUNCTIONS = """
from typing import Sequence
from onnxscript import BOOL, FLOAT, TracedOnnxFunction, opset18 as op, script, values

MINE = values.Opset("my", 3)

@script(MINE)
def Branch(x: FLOAT, c: BOOL) -> FLOAT:
    if c:
        y = op.Neg(x)
    else:
        y = op.Abs(x)
    return y

@script(MINE)
def Described(x):
    '''Rectifies.

    Returns:
        positive: Never negative.
    '''
    return op.Relu(x)

@script(MINE)
def Noted(x):
    return op.Relu(x)

def traced(x: FLOAT, dims: Sequence[int], mode: str = "none") -> FLOAT:
    '''Is traced.'''
    result = op.Relu(x) if mode == "none" else x
    return result

TRACED = TracedOnnxFunction(MINE, traced)
"""


def test_outputs_have_their_authors_names_and_a_traced_function_has_no_body():
    branch, described, _, traced = opdocgen.load(write("ops.py", MORE_FUNCTIONS)).schemas
    assert [each.outputs[0].name for each in (branch, described, traced)] == ["y", "positive", "result"]
    assert described.outputs[0].description == "Never negative."
    assert (traced.domain, traced.version, traced.doc, traced.bodies) == ("my", 3, "Is traced.", ())
    assert [(each.name, each.type) for each in traced.inputs] == [("x", "tensor(float)")]
    attributes = [(each.name, each.type, each.required, each.default) for each in traced.attributes]
    assert attributes == [("dims", "ints", True, None), ("mode", "string", False, "none")]
    write("notes/my/Noted.md", "---\noutputs: rectified\n---\n")
    assert "Noted(x) -> (rectified)" in run("show", "Noted", "--source", "ops.py", "--notes", "notes").stdout
