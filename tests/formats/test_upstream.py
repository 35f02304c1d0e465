import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as native

from tests.helpers.support import anchors, github, read, refusal, run


@pytest.mark.slow
def test_every_anchor_of_onnxs_own_generator_is_kept():
    # The script writes to the docs folder two levels above itself.
    Path("onnx_copy/defs").mkdir(parents=True)
    Path("docs").mkdir()
    script = shutil.copy(Path(onnx.__file__).parent / "defs" / "gen_doc.py", "onnx_copy/defs")
    subprocess.run([sys.executable, script], check=True, capture_output=True)
    for suffix, domains in (("", []), ("-ml", ["--domains", "ai.onnx.ml"])):
        ours = {}
        for name, format_ in (("Operators", "onnx-operators"), ("Changelog", "onnx-changelog")):
            file = f"{name}{suffix}.md"
            ours[file] = page = github(run("render", "--format", format_, *domains).stdout)
            theirs = github(read(f"docs/{file}"))
            assert {a["name"] for a in page.select("a[name]")} == {a["name"] for a in theirs.select("a[name]")}
            titles = [{h.get_text() for h in each.select("h1, h2")} for each in (theirs, page)]
            assert {title for title in titles[0] if re.match("Operator |Version |ai.onnx", title)} <= titles[1]
        targets = {file: anchors(page) for file, page in ours.items()}
        for link in ours[f"Operators{suffix}.md"].select("a[href]:not([href^=http])"):
            file, _, anchor = link["href"].partition("#")
            assert anchor in targets[file or f"Operators{suffix}.md"]


def test_contrib_takes_the_old_flags_and_loses_no_operator(live_ort):
    domains = ["com.microsoft", "com.microsoft.nchwc"]
    run("render", "--format", "onnxruntime-contrib", "--domains", *domains, "--output_path", "ContribOperators.md")
    found = anchors(github(read("ContribOperators.md")))
    for schema in live_ort:
        if schema.domain in domains:
            assert {f"{schema.domain}.{schema.name}", f"{schema.domain}.{schema.name.lower()}"} <= found
    assert {"contrib-operator-schemas", "commicrosoft"} <= found
    assert "#### Inputs (1 - ∞)" in read("ContribOperators.md")
    headings = re.findall(r"(?m)^## ([a-z].*)", run("render", "--format", "onnxruntime-contrib").stdout)
    assert set(headings) == {s.domain for s in live_ort if s.domain.startswith("com.")}


def test_the_kernel_table_loses_no_operator():
    page = github(run("render", "--format", "onnxruntime-kernels", "--providers", "cpu").stdout)
    assert {"cpuexecutionprovider", "operators-implemented-by-cpuexecutionprovider"} <= anchors(page)
    rows = [[cell.get_text() for cell in row.select("td")] for row in page.select("tbody tr")]
    assert {kernel.op_name for kernel in native.get_all_opkernel_def()} <= {row[0] for row in rows}
    start = next(i for i, row in enumerate(rows) if row[0] == "Abs")
    assert [row[2] for row in rows[start : start + 2]] == ["13+", "[6, 12]"]


@pytest.mark.slow
def test_one_command_writes_the_three_sections_with_each_type_spelled_whole():
    command = "render", "--format", "onnxruntime-kernels", "--providers", "CPU", "CUDA", "DML"
    run(*command, "--output_path", "OperatorKernels.md", "--metadata_path", "meta.json")
    _, *sections = read("OperatorKernels.md").split("## Operators implemented by ")
    assert [each.split()[0] for each in sections] == [f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Dml")]
    assert "| DmlFusedConv |" in sections[2]
    assert "onnxruntime-directml 1.24.4" in sections[2]
    [identity] = [line for line in sections[0].splitlines() if line.startswith("| Identity |")]
    assert "`tensor(bfloat16)`" in identity
    assert "`seq(tensor(float))`" in identity
    assert len(json.loads(read("meta.json"))["providers"]) == 3
    run(*command, "--output_path", "OperatorKernels.md", "--metadata_path", "meta.json", "--check")
    assert "another file" in refusal(*command, "--output_path", "meta.json", "--metadata_path", "meta.json")
    assert "belongs to" in refusal("render", "--metadata_path", "meta.json")
    assert "lacks a name or a path" in refusal(*command, "--plugin-ep", "libacme.so")
