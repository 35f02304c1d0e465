from pathlib import Path

import pytest

from tests.support import HOSTILE, SMALL, read, refusal, run, write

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
