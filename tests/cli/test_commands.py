import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import pytest

from tests.helpers.support import COMMAND, SMALL, refusal, run, save_model, tree, write


def test_the_main_job(live_ort):
    done = run("render", "--domains", "com.microsoft")
    pages = {name for name in tree("docs/operators/com.microsoft") if name != "README.md"}
    assert pages == {f"{schema.name}.md" for schema in live_ort if schema.domain == "com.microsoft"}
    assert done.stderr == ""


@pytest.mark.parametrize(
    "domains", [["ai.onnx", "com.microsoft"], ["ai.onnx,com.microsoft"], ["ai.onnx", "--domains", "COM.Microsoft "]]
)
def test_spellings_of_a_list(domains):
    lines = run("list", "--domains", *domains, "--ops", "Gelu").stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["ai.onnx.Gelu", "com.microsoft.Gelu"]


def test_list_as_json():
    [blend, gather] = json.loads(run("list", "--source", SMALL, "--format", "json").stdout)
    assert blend["kernels"]["CPUExecutionProvider"][0]["T"] == ["tensor(float)", "tensor(double)"]
    assert (blend["summary"], gather["deprecated"]) == ("Mixes two or more tensors.", True)


def test_show():
    assert run("show", "Conv", "--opset", "11").stdout.startswith("# Conv-11\n")
    assert run("show", "matmulnbits").stdout.startswith("# com.microsoft.MatMulNBits-1\n")
    assert run("show", "--domains", "com.microsoft", "Gelu").stdout.startswith("# com.microsoft.Gelu-1\n")
    assert f"CPU is as in onnxruntime 1.16.0 to {version('onnxruntime')}." in run("show", "HardSwish").stdout
    assert "Defined by onnx, read from onnxruntime." in run("show", "Conv", "--source", "onnxruntime").stdout
    assert "Defined by onnxruntime." in run("show", "FastGelu").stdout
    assert "Also in other domains: `com.microsoft.Gelu`" in run("show", "Gelu").stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["show", "Comv"], "did you mean 'Conv'?"),
        (["show", "ai.onnx.Gelu", "--opset", "11"], "its first version is 20"),
        (["show", "Conv-11", "--opset", "1"], "drop one of the two"),
        (["render", "--domains", "com.microsft"], "did you mean 'com.microsoft'?"),
        (["render", "--opset", "new"], "is no opset"),
        (["render", "--format", "markdwon"], "did you mean 'markdown'?"),
        (["render", "--source", "onxx"], "did you mean 'onnx'?"),
        (["render", "--source", "absent.json"], "cannot read absent.json"),
        (["render", "--domians", "a"], "--domains"),
        (["render", "--format", "json", "--check"], "give --output"),
        (["render", "--inject"], "one-file Markdown format"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(arguments, said):
    assert said in refusal(*arguments)
    assert tree(".") == {}


def test_a_closed_pipe_is_no_error():
    with subprocess.Popen([*COMMAND, "list"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def on_terminal(*arguments, columns):
    reader, terminal = os.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": str(columns), "PAGER": "cat"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=terminal, stderr=terminal, env=env):
        os.close(terminal)
        output = b""
        with suppress(OSError):  # as the terminal closes
            while chunk := os.read(reader, 4096):
                output += chunk
    return output


needs_terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


@needs_terminal
@pytest.mark.parametrize(("command", "shown"), [(["list"], b"Summary"), (["show", "Blend"], b"Tensor<T>")])
def test_a_terminal_gets_formatting_and_progress(command, shown):
    output = on_terminal(*command, "--source", SMALL, columns=120)
    assert all(part in output for part in (shown, b"\x1b[1", b"Reading the schemas"))
    assert b"**" not in output


@needs_terminal
def test_a_narrow_terminal_cuts_no_name_or_version_short(live_ort):
    table = " ".join(on_terminal("list", columns=80).decode().split())
    newest = {}
    for schema in sorted(live_ort, key=lambda schema: schema.since_version):
        if schema.domain.startswith("com."):
            newest[f"{schema.domain}.{schema.name}"] = schema.since_version
    assert [name for name, version in newest.items() if f" {name} {version} " not in table] == []


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("Conv-11", "Conv-11"),
        ("Conv(11)", "Conv-11"),
        ("ai.onnx::conv-12", "Conv-11"),
        ("com.microsoft:Attention", "com.microsoft.Attention-1"),
        ("com.microsoft:Attention(1)", "com.microsoft.Attention-1"),
    ],
)
def test_show_takes_a_name_as_pages_and_errors_write_it(name, title):
    assert run("show", name).stdout.startswith(f"# {title}\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
@pytest.mark.parametrize(
    "arguments",
    [["-o", "loop.json"], ["--format", "json", "-o", "loop.json"], ["--source", "loop.json"], ["--model", "loop.json"]],
)
def test_a_loop_of_links(arguments):
    os.symlink("loop.json", "loop.json")  # noqa: PTH211
    assert "loop.json" in refusal("render", "--source", SMALL, *arguments)


@pytest.mark.parametrize("key", ["source", "output", "templates", "python", "model", "history"])
def test_a_nul_in_a_path(key):
    write("opdocgen.toml", f'{key} = "a\\u0000.json"')
    assert "NUL" in refusal("render")


@pytest.mark.skipif(sys.platform == "win32", reason="needs preexec_fn")
def test_closed_streams():
    assert "standard output is closed" in refusal("list", "--source", SMALL, preexec_fn=lambda: os.close(1))
    assert "Blend" in run("list", "--source", SMALL, preexec_fn=lambda: os.close(2)).stdout


def test_a_bare_opset_is_one_of_the_operators_own_domain():
    assert run("show", "Blend", "--source", SMALL, "--opset", 2).stdout.startswith("# com.example.Blend-1")
    assert "unknown opset 4 of com.example" in refusal("show", "Blend", "--source", SMALL, "--opset", 4)
    assert "the sources have only opset 1" in refusal("show", "FusedConv", "--opset", "com.microsoft=2")
    assert run("show", "FusedConv", "--opset", 17).stdout.startswith("# com.microsoft.FusedConv-1")


def test_an_opset_of_a_selected_domain_in_any_letter_case():
    assert run("list", "--domains", "ai.onnx.ml", "--opset", "AI.ONNX.ML=3").stderr == ""
    assert "has no effect" in run("list", "--domains", "ai.onnx.ml", "--opset", 3).stderr


def test_show_takes_the_operator_that_the_model_uses():
    for opset in (17, 20):
        model = save_model("g (float[2] x) => (float[2] y) { y = com.microsoft.Gelu(x) }", opset=opset)
        assert run("show", "Gelu", "--model", model).stdout.startswith("# com.microsoft.Gelu-1\n")


def test_a_text_model_with_a_typo():
    write(
        "m.onnxtxt",
        f'<ir_version: 8, opset_import: ["":17]>\ng (float x) => (float y) {{ {"a = Abs(x) " * 30} y = Relu(x }}',
    )
    assert re.search(
        r"cannot be parsed: line 2, column \d+: Expected character \) not found;", refusal("compat", "m.onnxtxt")
    )


def test_show_has_a_column_for_each_chosen_provider():
    shown = run("show", "Conv", "--providers", "cpu", "dml").stdout
    [header] = [line for line in shown.splitlines() if "| Type of" in line]
    assert [cell.split()[0] for cell in header.strip("|").split("|")] == ["Type", "CPU", "DirectML"]
