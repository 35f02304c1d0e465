"""The release history inside the package, and what the pages make of it."""

import gzip
import json
import re
import subprocess
import sys

import onnx
import pytest
from packaging.version import Version

import opdocgen
from opdocgen.history import published
from opdocgen.model.release import Scope
from tests.helpers.support import (
    ROOT,
    SMALL,
    github,
    html,
    is_in_history,
    old_wheels,
    on_x86,
    read,
    run,
    sphinx_build,
    sphinx_project,
    tree,
    write,
)

GQA = "com.microsoft.GroupQueryAttention"
CUDA = "CUDAExecutionProvider"

# Runs beside a wheel, and uses nothing of ours.
FRESH_READING = """
import json
from onnxruntime.capi import onnxruntime_pybind11_state as native
schemas = [
    [s.domain or "ai.onnx", s.name, s.since_version, sorted(s.attributes), [p.name for p in (*s.inputs, *s.outputs)],
     {c.type_param_str: sorted(t.replace(" ", "") for t in c.allowed_type_strs) for c in s.type_constraints}]
    for s in native.get_all_operator_schema()
]
kernels = [
    [k.domain or "ai.onnx", k.op_name, k.version_range[0], name, type_.replace(" ", "")]
    for k in native.get_all_opkernel_def() for name, types in k.type_constraints.items() for type_ in types
]
print(json.dumps([schemas, kernels]))
"""


def from_history(distribution, version):
    wanted = [wheel for wheel in published.wheels() if (wheel.distribution, wheel.version) == (distribution, version)]
    [release] = published.releases(wanted, Scope())
    return release


def shown(name, *arguments):
    return github(run("show", name, *arguments).stdout)


def table(page):
    """Gives the cells of the support table by type and provider."""
    head, *rows = [
        [cell.get_text() for cell in row.select("th, td")]
        for row in page.find("h2", string="Support").find_next("table")("tr")
    ]
    return {type_: dict(zip(head[1:], row[1:], strict=True)) for row in rows for type_ in row[0].split(", ")}


def altered_snapshot(change):
    """Saves com.microsoft, and lets `change` make another build of it."""
    saved = json.loads(run("render", "--domains", "com.microsoft", "--format", "json").stdout)
    change(saved, saved["packages"][0])
    return write("altered.json", json.dumps(saved))


def test_it_is_small_and_has_no_description(live_ort):
    files = tree(ROOT / "opdocgen/data/history")
    # The size of the wheel, which has a test of its own, bounds the further providers.
    further = ("onnxruntime-directml/", "onnxruntime-ep-webgpu/", "onnxruntime-web", "onnxruntime+")
    assert sum(len(data) for name, data in files.items() if not name.startswith(further)) < 1_000_000
    content = b"".join(gzip.decompress(data) if name.endswith(".gz") else data for name, data in files.items()).decode()
    assert not [schema.name for schema in live_ort if len(schema.doc or "") > 40 and schema.doc.strip()[:30] in content]


def test_it_has_every_minor_release_and_the_patches():
    versions = published.versions("onnxruntime")
    minors = {Version(version).minor for version in versions}
    assert minors == set(range(16, max(minors) + 1))
    assert versions[:4] == ("1.16.0", "1.16.1", "1.16.2", "1.16.3")


@pytest.mark.slow
@pytest.mark.network
@on_x86
@pytest.mark.parametrize("version", [pytest.param("1.16.3", marks=old_wheels), "1.22.1", "1.32.0"])
def test_it_agrees_with_a_fresh_reading(version):
    numpy = "numpy<2" if version < "1.19" else "numpy"
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--target", ".", f"onnxruntime=={version}", numpy]
    subprocess.run(install, check=True)
    schemas, kernels = json.loads(subprocess.check_output([sys.executable, "-S", "-c", FRESH_READING]))

    def tight(type_):
        return re.sub(r",tensor\((\w+)\)", r",\1", type_.replace(" ", ""))

    release = from_history("onnxruntime", version)
    ours = {(s.domain, s.name, s.version): s for s in release.schemas}
    assert len(ours) == len(schemas)
    for domain, name, number, attributes, parameters, constraints in schemas:
        schema = ours[domain, name, number]
        assert sorted(each.name for each in schema.attributes) == attributes
        assert [each.name for each in schema.parameters] == parameters
        assert {c.name: set(map(tight, c.types)) for c in schema.type_constraints} == {
            name: set(map(tight, types)) for name, types in constraints.items()
        }
    listed = {
        (kernel.domain, kernel.operator, kernel.first, name, tight(type_))
        for kernel in release.builds[0].kernels
        for name, types in kernel.types.items()
        for type_ in types
    }
    assert listed == {(*row[:4], tight(row[4])) for row in kernels}


@pytest.mark.slow
@pytest.mark.network
@on_x86
def test_its_cuda_kernels_agree_with_a_fresh_reading():
    [fresh] = opdocgen.load("onnxruntime-gpu==1.23.2").releases
    saved = from_history("onnxruntime-gpu", "1.23.2")
    assert {kernel for kernel in fresh.builds[0].kernels if kernel.provider == CUDA} == set(saved.builds[0].kernels)
    assert fresh.limits == saved.limits


@pytest.mark.slow
@is_in_history
def test_the_pages_need_no_cache_and_no_index(live_ort):
    run("render", "--domains", "com.microsoft", env={"OPDOCGEN_CACHE_DIR": "empty", "UV_OFFLINE": "1"})
    pages = {name: github(text.decode()).get_text() for name, text in tree("docs/operators/com.microsoft").items()}
    assert "softcap: float, optional, since 1.20.0\n" in pages["GroupQueryAttention.md"]
    assert "do_rotary: int, optional, since 1.17.0\n" in pages["GroupQueryAttention.md"]
    assert "num_heads: int, required\n" in pages["GroupQueryAttention.md"]
    with_kernel = [text for text in pages.values() if re.search("Runs on (CPU|CUDA)", text)]
    assert len(with_kernel) >= 130 / 150 * sum(schema.domain == "com.microsoft" for schema in live_ort)


def test_the_table_of_a_contrib_operator():
    assert "It came with onnxruntime 1.16.2." in shown("MatMulNBits").get_text()
    assert "It came with" not in shown("FastGelu").get_text()
    page = shown("MoE")
    assert table(page)["float"]["CUDA"] == "✓ 1.17"


def test_the_table_of_a_standard_version():
    release, ir_version, *_ = next(row for row in onnx.helper.VERSION_TABLE if row[2] == 21)
    page = shown("Reshape-21")
    assert f"Opset 21 came with onnx {release} and IR version {ir_version}." in page.get_text()
    assert table(page)["float"]["CPU"] == "✓ 1.18"


@pytest.mark.parametrize(
    ("version", "type_", "cell"),
    [
        ("Add-14", "uint8", "✓ 1.21"),
        ("Add-14", "float", "✓"),
        ("Add-14", "float16", "✓ It runs through casts to float."),
        ("HardSwish-14", "float", "✓ It runs through its body."),
        ("HardSwish-14", "double", "◐ 1.17 It runs only at opset 18 through its body."),
        ("DeformConv-19", "float", "✓ 1.25"),
        ("Upsample-9", "float", "✓"),
        ("Upsample-10", "All types", "✗"),
    ],
)
def test_a_cell_for_the_cpu(version, type_, cell):
    page = shown(version)
    remarks = dict(re.findall(r"(?m)^(\(\d+\)) (.*)", page.get_text()))
    assert re.sub(r"\(\d+\)", lambda mark: remarks[mark[0]], table(page)[type_]["CPU"]) == cell


@pytest.mark.parametrize(
    ("version", "line"),
    [
        ("Relu", "Runs on CPU, CUDA, DirectML and WebGPU."),
        ("Upsample", "No provider runs this version. Version 9 (up to opset 9) runs on CPU, CUDA and DirectML."),
        ("Abs-1", "No provider runs this version. Version 6 (from opset 6) runs on CPU, CUDA, DirectML and WebGPU."),
        ("Conv-22", "Runs on CPU, CUDA and WebGPU. Version 11 (up to opset 21) runs on DirectML."),
    ],
)
def test_one_line_says_where_it_runs(version, line):
    assert line in [each.get_text() for each in shown(version)("p")]


def test_a_version_warns_of_what_the_next_one_breaks():
    assert "Breaking in version 13:\n\nchanges its meaning at version 13." in shown("Softmax-11").get_text()
    assert "Breaking, from version 11 to this one:" in shown("Softmax-13").get_text()
    assert ".;" not in shown("Softmax-13").get_text()


def test_a_page_says_what_the_chosen_opset_needs():
    assert "Opset 23 needs onnxruntime 1.23.0 or later." in shown("Softmax", "--opset", 23).get_text()


def test_what_a_release_gained_of_a_standard_operator():
    notes = github(run("render", "--format", "changelog", "--ops", "Add", "HardSwish").stdout)
    releases = {item.get_text(): item.find_previous("h3").get_text() for item in notes.select("h3 ~ ul li")}
    types = "int8 | int16 | uint8 | uint16 | uint32 | uint64"
    [gain] = [each for each in releases if each.startswith(f"Add-14: gains a CPU kernel for T = tensor({types})")]
    assert releases[gain] == "onnxruntime 1.21.0"
    without_kernel = "HardSwish-14: now runs on CPU for T = tensor(double) at opset 18"
    assert releases[without_kernel] == "onnxruntime 1.17.0"
    assert "In onnxruntime 1.21.0" in shown("Add", "--all").get_text()


@pytest.mark.parametrize("name", ["markdown", "autodoc", "docfx"])
def test_each_format_shows_it_unless_it_is_turned_off(catalog, name):
    selected = opdocgen.select(catalog, ops=GQA)
    text = "".join(opdocgen.render(selected, name).values())
    assert all(words in text for words in ("since 1.20.0", "CUDA kernel", "onnxruntime-gpu", "In onnxruntime 1.20.0"))
    without = "".join(opdocgen.render(selected, name, history=[]).values())
    assert not any(words in without for words in ("since 1.", "First release", "onnxruntime-gpu"))


@pytest.mark.parametrize("is_on", [True, False])
@pytest.mark.slow
def test_sphinx_shows_it_unless_it_is_turned_off(is_on):
    run("render", "--ops", GQA, "--format", "sphinx", "-o", "site/generated", *([] if is_on else ["--no-history"]))
    index = f"Title\n=====\n\n.. onnx:operator:: {GQA}\n   :no-index:\n\n.. toctree::\n\n   generated/index\n"
    sphinx_project({"index.rst": index}, f"opdocgen_history = {is_on}")
    sphinx_build()
    for page in ("index", "generated/com.microsoft/GroupQueryAttention"):
        assert ("since 1.20.0" in html(read(f"site/_html/{page}.html")).get_text()) == is_on


@pytest.mark.parametrize("name", ["json", "onnxruntime-contrib", "onnxruntime-kernels", "onnx-operators"])
def test_other_formats_are_not_touched(catalog, name):
    selected = opdocgen.select(catalog, ops=[GQA, "Gelu"])
    assert opdocgen.render(selected, name) == opdocgen.render(selected, name, history=[])


def test_own_operators_are_not_touched():
    own = opdocgen.load(SMALL)
    assert opdocgen.render(own) == opdocgen.render(own, history=[])


def test_release_notes():
    notes = github(run("render", "--format", "changelog", "--domains", "com.microsoft").stdout)
    [item, *_] = [item for item in notes.select("li") if "gains the attribute softcap" in item.get_text()][::-1]
    assert item.find_previous("h3").get_text() == "onnxruntime 1.20.0"


@is_in_history
def test_list_by_a_provider_that_this_build_lacks():
    names = run("list", "--provider", "CUDA", "--domains", "com.microsoft").stdout
    assert "com.microsoft.PackedAttention\t1\tCUDA\t" in names
    assert "com.microsoft.MurmurHash3" not in names


@pytest.mark.slow
@pytest.mark.network
def test_the_history_stops_at_the_documented_release():
    text = shown(GQA, "--source", "onnxruntime==1.22.1").get_text()
    assert "since 1.20.0" in text
    assert "1.23" not in text


@pytest.mark.slow
@pytest.mark.network
@old_wheels
def test_a_gap_is_named():
    text = shown(GQA, "--history", "onnxruntime==1.16.3", "onnxruntime==1.18.1").get_text()
    assert "do_rotary: int, optional, added after 1.16.3, by 1.18.1\n" in text


@is_in_history
def test_a_newer_release_is_added_to_the_end():
    def change(saved, package):
        package["version"], package["builds"][0]["name"] = "1.99.0", "onnxruntime 1.99.0"
        [schema] = [each for each in saved["operators"] if each["name"] == "GroupQueryAttention"]
        schema["attributes"].append({"name": "novel", "type": "int"})

    page = shown(GQA, "--source", altered_snapshot(change))
    assert f"novel: int, optional, added after {published.versions('onnxruntime')[-1]}, by 1.99.0" in page.get_text()
    assert f"CUDA is as in onnxruntime-gpu 1.16.0 to {published.versions('onnxruntime-gpu')[-1]}." in page.get_text()


@is_in_history
def test_a_local_build_borrows_no_kernels():
    def change(saved, _):
        [schema] = [each for each in saved["operators"] if each["name"] == "GroupQueryAttention"]
        schema["attributes"].append({"name": "novel", "type": "int"})

    text = shown(GQA, "--source", altered_snapshot(change)).get_text()
    assert "(local build)" in text
    assert "CUDA, opset" not in text


@is_in_history
def test_another_platform_writes_the_same_pages_and_breaks_nothing():
    def change(saved, package):
        package["builds"][0]["platform"] = "linux-riscv64"
        saved["kernels"] = [kernel for kernel in saved["kernels"] if kernel["operator"] != "GroupQueryAttention"]

    run("render", "--domains", "com.microsoft")
    run("render", "--source", altered_snapshot(change), "--check")
    assert "loses a CPU kernel" in run("diff", "onnxruntime", "altered.json", "--fail-on", "breaking").stdout


def test_a_domain_that_one_platform_lacks_is_not_removed():
    layout = "{packages: [{name: onnxruntime, version: 1.0.0, opsets: {%s}, builds: [%s]}], operators: [%s]}"
    for name, domains in (("x86", "ab"), ("arm", "a")):
        build = f"{{name: onnxruntime 1.0.0, platform: {name}, providers: [CPU]}}"
        operators = ", ".join(f"{{name: Op, domain: {domain}}}" for domain in domains)
        write(f"{name}.yaml", layout % (", ".join(f"{domain}: 1" for domain in domains), build, operators))
    x86, arm = opdocgen.load("x86.yaml"), opdocgen.load("arm.yaml")
    assert [(each.kind, each.level) for each in opdocgen.diff(x86, arm)] == [("platform-lacks", "review")]
    assert [(each.kind, each.level) for each in opdocgen.diff(arm, x86)] == [("platform-has", "review")]
