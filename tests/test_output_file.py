import json
import subprocess
import sys
from pathlib import Path

import pytest

from opdocgen.formats import FORMATS
from tests.helpers.support import COMMAND, HOSTILE, SMALL, read, refusal, run, tree, write

INJECT = ["render", "--source", SMALL, "--format", "summary", "-o", "README.md", "--inject"]
START, END = b"<!-- opdocgen:start -->", b"<!-- opdocgen:end -->"


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_everything_outside_the_markers_keeps_its_bytes(newline):
    before, after = b"\xef\xbb\xbf# Caf\xe9  " + newline + START, END + newline + b"no final line end"
    write("README.md", before + b" old " + after)
    run(*INJECT, "--check", status=1)
    run(*INJECT)
    content = Path("README.md").read_bytes()
    assert content.startswith(before)
    assert content.endswith(after)
    assert b"Blend" in content
    assert content.count(newline) == content.count(b"\n")
    run(*INJECT, "--check")


@pytest.mark.parametrize("content", [b"none", START, END + START, START + END + START + END])
def test_missing_or_doubled_markers(content):
    write("README.md", content)
    assert "markers" in refusal(*INJECT)
    assert Path("README.md").read_bytes() == content


def test_a_marker_in_a_description_is_not_one():
    write("README.md", START + END)
    arguments = ["render", "--source", HOSTILE, "--format", "onnxruntime-contrib", "-o", "README.md", "--inject"]
    run(*arguments)
    run(*arguments, "--check")


def test_a_forgotten_inject_costs_no_readme():
    write("README.md", b"mine " + START + END)
    assert "--inject" in refusal(*INJECT[:-1])
    assert read("README.md").startswith("mine")
    run(*INJECT[:-1], "--force")
    assert "mine" not in read("README.md")


@pytest.mark.parametrize("name", ["summary", "json"])
def test_a_typed_source_is_never_the_output(name):
    write("ops.yaml", read(SMALL))
    assert "both an input and the output" in refusal(
        "render", "--source", "ops.yaml", "--format", name, "-o", "ops.yaml"
    )
    assert read("ops.yaml") == read(SMALL)


ONE_FILE = [name for name, each in FORMATS.items() if each.file]


@pytest.mark.parametrize("name", ONE_FILE)
def test_a_written_file_is_replaced_only_by_force(name):
    arguments, mine = (
        ["render", "--source", SMALL, "--format", name, "-o", "README.md"],
        "# Mine\n\nWritten with care.\n",
    )
    write("README.md", mine)
    assert "--force" in refusal(*arguments)
    run(*arguments, "--check", status=1)
    assert read("README.md") == mine
    run(*arguments, "--force")
    write("README.md", "\ufeff" + read("README.md").replace("\n", "\r\n"))
    assert "wrote 1 file" in run(*arguments, "--ops", "Blend").stdout


def test_text_below_the_summary_is_the_users():
    run(*INJECT[:-1])
    write("README.md", read("README.md") + "\nMine.\n")
    assert "--force" in refusal(*INJECT[:-1])


def test_a_snapshot_with_sorted_keys_is_still_ours_and_a_typed_file_is_not():
    arguments = ["render", "--source", SMALL, "--format", "json", "-o", "saved.json"]
    write("saved.json", json.dumps(json.loads(run(*arguments[:-2]).stdout), sort_keys=True))
    run(*arguments)
    write("saved.json", '{"operators": [{"name": "Mine"}]}')
    assert "--force" in refusal(*arguments)


def test_an_upstream_layout_replaces_its_original():
    write("any.md", "<!--- SPDX-License-Identifier: Apache-2.0 -->\n## Operator Schemas\n*This file is generated*\n")
    run("render", "--source", SMALL, "--format", "onnx-operators", "-o", "any.md")
    assert "Blend" in read("any.md")


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("summary", "{{ operators | length }} operators"),
        ("changelog", "{% extends 'default/markdown/changelog.md.jinja' %}{% block title %}# Ours{% endblock %}"),
    ],
)
def test_own_templates_replace_their_own_output_alone(name, template):
    write(f"templates/markdown/{name}.md.jinja", template)
    arguments = ["render", "--source", SMALL, "--templates", "templates", "--format", name]
    write("mine.md", "# Written with care\n")
    assert "--force" in refusal(*arguments, "-o", "mine.md")
    assert read("mine.md") == "# Written with care\n"
    run(*arguments, "-o", "new.md", "--ops", "Blend")
    assert "wrote 1 file" in run(*arguments, "-o", "new.md").stdout
    assert read("new.md").startswith(run(*arguments).stdout)
    write("unmarked.md", run(*arguments).stdout)
    run(*arguments, "-o", "unmarked.md")


@pytest.mark.parametrize("text", ["# Our operators\n", "## Operator Schemas\n\nWritten with care.\n"])
def test_an_upstream_name_or_title_alone_makes_no_file_ours(text):
    write("Operators.md", text)
    assert "--force" in refusal("render", "--source", SMALL, "--format", "onnx-operators", "-o", "Operators.md")


@pytest.mark.parametrize("output", ["m.py", "helper.py", "opdocgen.toml"])
def test_no_input_is_replaced_even_by_force(output):
    write("m.py", "import helper")
    write("helper.py", "from onnx.defs import *\nregister_schema(OpSchema('Mine', 'my', 1))")
    write("opdocgen.toml", "source = 'module:m'")
    before = tree(".")
    assert "both an input and the output" in refusal("render", "--format", "json", "-o", output, "--force")
    assert tree(".") == before


def test_a_renewal_loses_nothing():
    arguments = ["render", "--source", write("ops.json", '["A", "B"]'), "--format", "json", "-o", "ops.json"]
    assert "would lose what it says about B" in refusal(*arguments, "--ops", "A")
    assert read("ops.json") == '["A", "B"]'
    run(*arguments, "--source", SMALL)
    assert [each["name"] for each in json.loads(read("ops.json"))["operators"]] == [
        "A",
        "B",
        "Blend",
        "Blend",
        "Gather",
    ]
    assert "would lose" in refusal(*arguments, "--opset", "com.example=1")


@pytest.mark.parametrize(
    "mention", [b"Put `%s` and, later, `%s` in.", b"```html\n%s\nmine\n%s\n```", b"    %s\n    %s"]
)
def test_markers_in_code_are_only_mentioned(mention):
    mine = b"# Mine\n\n" + mention % (START, END) + b"\n\n"
    write("README.md", mine)
    assert "0 start and 0 end markers outside of code" in refusal(*INJECT)
    write("README.md", mine + START + END)
    run(*INJECT)
    assert read("README.md").startswith(f"{mine.decode()}{START.decode()}\n\n| Operator |")


def test_reversed_markers_are_called_that():
    write("README.md", END + b"\n" + START)
    assert "in the wrong order" in refusal(*INJECT)


def test_a_home_folder_and_a_final_slash():
    write("opdocgen.toml", "[[targets]]\noutput = '~/d'\n[[targets]]\nformat = 'changelog'\noutput = 'new/'")
    write("opdocgen.toml", "source = '~/ops.yaml'\n" + read("opdocgen.toml"))
    write("home/ops.yaml", read(SMALL))
    run("render", env={"HOME": str(Path("home").resolve())})
    assert {"home/d/README.md", "new/CHANGELOG.md"} <= tree(".").keys()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdout")
def test_standard_output_by_its_path_is_appended_to():
    with write("log", "earlier\n").open("a") as log:
        subprocess.run([*COMMAND, *map(str, INJECT[:-2]), "/dev/stdout"], stdout=log, check=True)
    assert read("log").startswith("earlier\n| Operator |")
    assert "is an open stream" in refusal(*INJECT[:-2], "/dev/stderr")


@pytest.mark.parametrize("output", ["t/markdown/summary.md.jinja", "t/part.md", "t/markdown/index.md.jinja"])
def test_a_template_is_no_output(output):
    write("t/markdown/summary.md.jinja", '{% include "part.md" %}')
    write("t/markdown/index.md.jinja", "For another format.")
    write("t/part.md", "A part.")
    before = tree("t")
    for _ in range(2):  # the second run finds its rendering in the cache
        said = refusal("render", "--source", SMALL, "--templates", "t", "--format", "summary", "-o", output, "--force")
        assert "both an input and the output" in said
    assert tree("t") == before


def test_no_target_overwrites_what_another_reads():
    write("ops.yaml", "{name: Op, inputs: X}")
    targets = "{source = 'ops.yaml', format = 'json', output = 'a.json'}, {format = 'summary', output = 'ops.yaml'}"
    write("opdocgen.toml", f"source = '{SMALL.as_posix()}'\nforce = true\ntargets = [{targets}]")
    assert "ops.yaml is both an input and the output" in refusal("render")


def test_the_sections_of_other_providers_are_not_dropped_unasked():
    arguments = ["render", "--source", "onnxruntime", "--ops", "Abs", "--format", "onnxruntime-kernels", "-o", "k.md"]
    write("dml.yaml", "kernels: [{operator: Abs, provider: Dml, first: 13}]")
    for consent in (["--force"], ["--providers", "CPU"]):
        run(*arguments, "--source", "dml.yaml")
        assert "has the kernels of DmlExecutionProvider" in refusal(*arguments)
        assert "DmlExecutionProvider" in read("k.md")
        run(*arguments, *consent)
        assert "DmlExecutionProvider" not in read("k.md")
