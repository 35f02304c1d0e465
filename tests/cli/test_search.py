"""Looking operators up in the terminal."""

import json
import os
import pty
import subprocess

import pytest

from tests.support import COMMAND, read, refusal, run, texts_of, write


def test_search_finds_all_that_mention_a_word_with_names_first(live_onnx, live_ort):
    found = json.loads(run("search", "ROTARY", "--format", "json").stdout)
    newest = {(each.domain, each.name): each for each in sorted([*live_ort, *live_onnx], key=lambda s: s.since_version)}
    expected = set()
    for (domain, name), schema in newest.items():
        names = [name, *schema.attributes, *(each.name for each in (*schema.inputs, *schema.outputs))]
        if "rotary" in " ".join(names + texts_of(schema)).lower():
            expected.add(f"{domain or 'ai.onnx'}.{name}")
    assert {each["qualified_name"] for each in found} == expected
    assert found[0]["name"] == "RotaryEmbedding"
    in_name = ["Rotary" in each["name"] for each in found]
    assert in_name == sorted(in_name, reverse=True)


def test_search_prints_as_list_does_and_takes_its_options():
    assert run("search", "--domains", "com.microsoft", "matmulnbits").stdout.startswith(
        run("list", "--ops", "MatMulNBits").stdout
    )
    write("notes/ai.onnx/Abs.md", "Has a zebra.")
    assert run("search", "zebra", "--notes", "notes").stdout.startswith("ai.onnx.Abs\t")
    assert "no operator mentions 'zebra'" in refusal("search", "zebra")


def test_a_part_of_a_name_is_suggested():
    assert "did you mean 'LayerNormalization', 'SkipLayerNormalization'" in refusal("show", "layernorm")
    assert "'BatchNormalization'" in refusal("show", "batch_norm")


def test_show_all():
    assert not {"## Examples", "## History"} & set(run("show", "Relu").stdout.splitlines())
    everything = run("show", "Relu", "--all").stdout
    assert {"## Examples", "## History"} <= set(everything.splitlines())
    assert "<details" not in everything


def on_a_terminal(*arguments, lines):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "PAGER": "tee paged", "LINES": str(lines), "COLUMNS": "100", "TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdin=theirs, stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:
            return output.decode()


def test_only_long_output_is_paged(tmp_path):
    assert "Relu" in on_a_terminal("list", "--ops", "Relu", lines=24)
    assert not (tmp_path / "paged").exists()
    on_a_terminal("show", "Conv", lines=24)
    assert "dilations" in read("paged")


def test_four_opsets_of_changes_fit_on_three_screens():
    assert on_a_terminal("diff", "17", "21", lines=1000).count("\n") <= 3 * 35
    assert "Was:" in on_a_terminal("diff", "17", "21", "--all", "--ops", "Cast", lines=1000)


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("show matmulnb", "MatMulNBits"),
        ("show com.microsoft.Fast", "com.microsoft.FastGelu"),
        ("show --source ops.yaml Mi", "Mine"),
        ("render --format sup", "support"),
        ("render --domains com.microsoft.n", "com.microsoft.nchwc"),
        ("list --type bf", "bfloat16"),
        ("list --provider CU", "CUDA"),
        ("lint --only kern", "kernel-gap"),
        ("compat m.onnx --against onnxruntime==1.20.", "onnxruntime==1.20.1"),
    ],
)
def test_completion(line, offered):
    write("ops.yaml", "[Mine]")
    words = {"COMP_WORDS": f"opdocgen {line}", "COMP_CWORD": str(len(line.split()))}
    assert f"plain,{offered}" in run(env={"_OPDOCGEN_COMPLETE": "bash_complete", **words}).stdout.splitlines()


def test_completion_runs_no_code(tmp_path):
    write("ops.py", "open('ran', 'w')")
    run(env={"_OPDOCGEN_COMPLETE": "bash_complete", "COMP_WORDS": "opdocgen show --source ops.py A", "COMP_CWORD": "4"})
    assert not (tmp_path / "ran").exists()
