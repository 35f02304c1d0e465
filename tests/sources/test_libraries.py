"""Custom-op libraries: one of our own, which the real onnxruntime loads too, and onnxruntime-extensions."""

import shutil
import subprocess
from pathlib import Path

import onnx
import onnxruntime
import onnxruntime_extensions
import pytest

import opdocgen
from opdocgen.base import limits
from tests.helpers.support import DATA, read, refusal, run, write

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def compiled(*flags, source=DATA / "custom_ops.c", name="libops.so"):
    subprocess.run(["cc", "-shared", "-fPIC", "-w", *flags, "-o", name, source], check=True)
    return name


def loads(library, signature, node, opset=2, domain="com.example"):
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(Path(library).absolute()))
    imports = f'<ir_version: 8, opset_import: ["": 17, "{domain}": {opset}]>'
    model = onnx.parser.parse_model(f"{imports} g {signature} {{ y = {domain}.{node} }}")
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options)
    except Exception as error:
        return str(error)
    return True


@needs_compiler
def test_each_version_of_the_struct():
    found = {op.name: op.latest for op in opdocgen.load(compiled("-DSTRICT")).operators}
    assert [(each.type, each.option) for each in found["Old"].inputs] == [("tensor(int64)", "single")] * 2
    assert [each.option for each in found["Masked"].inputs] == ["single", "optional"]
    [packed] = found["Pack"].inputs
    assert (packed.type, packed.option, packed.min_arity, packed.homogeneous) == ("", "variadic", 2, False)
    assert {name: each.version for name, each in found.items()} == {"Masked": 1, "Old": 1, "Pack": 1, "Twice": 2}
    assert found["Twice"].types == {"tensor(float)", "tensor(double)"}


@needs_compiler
def test_onnxruntime_reads_the_library_the_same_way():
    library = compiled()
    assert loads(library, "(float x) => (float y)", "Masked(x)") is True
    assert loads(library, "(double x) => (double y)", "Twice<anything=1>(x)") is True
    assert "invalid" in loads(library, "(int64 x) => (int64 y)", "Twice(x)")
    assert "not a registered" in loads(library, "(float x) => (float y)", "Twice(x)", opset=1)
    assert loads(library, "(float x) => (float y)", "Twice(x)", opset=6) is True  # its range of versions ends at 5
    assert "input size 1" in loads(library, "(float x) => (float y)", "Pack(x)")


@needs_compiler
def test_overloads_are_kernels_and_the_page_owns_up_to_unknown_attributes():
    page = run("show", "Twice", "--source", compiled(name="libops.so.1.2")).stdout
    assert "`TInput0` = `tensor(double)` and `TOutput0` = `tensor(double)`" in page.partition("**CPU**")[2]
    assert "| float | ✓ | ✓ |\n| double | ✓ | ✗ |\n" in page
    assert "does not list its attributes" in page


@needs_compiler
@pytest.mark.parametrize(("flag", "said"), [("-DCRASH", "stopped with signal 6"), ("-DFAIL", "failed: no licence")])
def test_a_library_that_fails(flag, said):
    assert said in refusal("list", "--source", compiled(flag))


@needs_compiler
def test_a_library_that_never_returns(monkeypatch):
    monkeypatch.setattr(limits, "WALKER_SECONDS", 1)
    library = compiled(source=write("endless.c", "void *RegisterCustomOps(void *options, void *api) { for (;;); }"))
    assert "seconds; check that onnxruntime can load it" in refusal("list", "--source", library)


@needs_compiler
def test_what_is_no_such_library():
    assert "exports no RegisterCustomOps" in refusal("list", "--source", compiled(source=write("e.c", "int x;")))
    assert "text.dll cannot be loaded" in refusal("list", "--source", write("text.dll", "hello" * 100))
    assert "cannot read gone.dylib" in refusal("list", "--source", "gone.dylib")


def test_onnxruntime_extensions():
    library = onnxruntime_extensions.get_library_path()
    run("render", "--source", library, "-o", "out")
    pages = [path for path in Path("out").glob("*/*.md") if path.name != "README.md"]
    assert len(pages) >= 64
    assert "(text: tensor(string)) -> (lowered: tensor(string))" in read("out/ai.onnx.contrib/StringLower.md")
    assert loads(library, "(string[1] x) => (string[1] y)", "StringLower(x)", 1, "ai.onnx.contrib") is True


@needs_compiler
@pytest.mark.parametrize("name", ["libops.so.1.2", "libops.1.dylib", "ops.dll", "ops.cpython-311-x86_64-linux-gnu.so"])
def test_the_name_is_the_same_on_every_machine(name):
    assert {schema.source for schema in opdocgen.load(compiled(name=name)).schemas} == {"ops"}


@needs_compiler
def test_a_domain_that_is_never_added_is_left_out():
    library = compiled("-DSPARE")
    assert list(opdocgen.load(library).domains) == ["com.example"]
    assert "not a registered" in loads(library, "(float x) => (float y)", "Masked(x)", domain="com.spare")


@needs_compiler
@pytest.mark.parametrize(("number", "element"), [(23, "float4e2m1"), (24, "uint2"), (25, "int2"), (26, "float8e8m0")])
def test_the_newest_element_types(number, element):
    library = compiled(f"-DOLD_TYPE={number}")
    [old] = opdocgen.select(opdocgen.load(library), ops="Old").schemas
    assert old.types == {f"tensor({element})"}
    assert run("lint", "--source", library, "--only", "unknown-type").stdout == ""
