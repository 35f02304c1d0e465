import os
import shutil
from pathlib import Path

import pytest

from tests.helpers.support import SMALL, read, refusal, run, tree, write

CONFIG = """\
source = ["mes opérateurs.yaml"]

[[targets]]
output = "my docs"
no-deprecated = true

[[targets]]
format = "summary"
output = "résumé.md"
"""


@pytest.fixture(autouse=True)
def _source(_in_empty_folder):
    shutil.copy(SMALL, "mes opérateurs.yaml")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("opdocgen.toml", CONFIG),
        ("opdocgen.toml", "\ufeff" + CONFIG.replace("\n", "\r\n").replace('format = "summary"', 'Format = " Summary"')),
        ("pyproject.toml", "[tool.opdocgen]\n" + CONFIG.replace("[[", "[[tool.opdocgen.")),
    ],
)
def test_targets_are_found_from_a_subfolder(name, text):
    write(name, text)
    Path("sub").mkdir()
    run("render", cwd="sub", env={"LC_ALL": "C"})
    assert [name for name in tree("my docs") if name.startswith("com.example/") and "README" not in name] == [
        "com.example/Blend.md"
    ]
    assert "Gather" in read("résumé.md")
    run("render", "--check")


def test_an_option_that_chooses_ignores_the_targets_but_not_the_sources():
    write("elsewhere.toml", CONFIG)
    assert "Blend" in run("render", "--config", "elsewhere.toml", "--format", "summary").stdout
    assert not Path("my docs").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[targets]]\ndomain = ['a']", "unknown key 'domain'; did you mean 'domains'?"),
        ("[[targets]]\nforce = 3", "Expected `bool | null`, got `int` - at `$.targets[0].force`"),
        ("support-level = 'comon'", "did you mean 'common'?"),
        ("output = ", "line 1"),
        ("output = 'a'\noutput_path = 'b'", "are the same key; remove one"),
    ],
)
def test_a_fault_names_the_file_and_the_key(text, said):
    write("opdocgen.toml", text + "\n")
    message = refusal("render")
    assert "opdocgen.toml" in message
    assert said in message


@pytest.mark.parametrize("second", ['output = "my docs"', 'format = "summary"\noutput = "my docs/readme.md"'])
def test_overlapping_targets_write_nothing(second):
    write("opdocgen.toml", f"{CONFIG}\n[[targets]]\n{second}\n")
    assert "targets 1 and 3 would both write" in refusal("render")
    assert not Path("my docs").exists()
    assert not Path("résumé.md").exists()


def test_a_fault_in_a_target_names_it_and_writes_nothing():
    write("opdocgen.toml", f"{CONFIG}ops = ['Blendd']\n")
    assert "opdocgen.toml, target 2: " in refusal("render")
    assert not Path("my docs").exists()


def test_an_operator_that_the_configured_sources_lack():
    write("ops.yaml", "name: Op")
    write("opdocgen.toml", 'source = ["ops.yaml"]')
    assert "in the sources of opdocgen.toml: unknown operator 'Conv'" in refusal("show", "Conv")


def test_overlapping_targets_keep_their_numbers_after_one_with_metadata():
    kernels = '{format = "onnxruntime-kernels", output = "k.md", metadata_path = "k.json", source = ["onnxruntime"]}'
    summary = '{format = "summary", output = "s.md", source = ["mes opérateurs.yaml"]}'
    write("opdocgen.toml", f"targets = [{kernels}, {summary}, {summary}]")
    assert "targets 2 and 3 would both write" in refusal("render")


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can give a file away")
def test_a_config_file_of_another_user_runs_no_code_unless_it_is_named(monkeypatch):
    monkeypatch.delenv("SUDO_UID", raising=False)
    write("x.py", "open('ran', 'w'); from onnx.defs import *; register_schema(OpSchema('Mine', 'my', 1))")
    os.chown(write("opdocgen.toml", 'source = ["x.py"]'), 12345, 12345)
    Path("sub").mkdir()
    for command in (["show", "Mine"], ["render"], ["compat", "m.onnx"]):
        assert "belongs to another user" in refusal(*command, cwd="sub")
    assert not Path("sub/ran").exists()
    run("show", "Mine", "--config", "../opdocgen.toml", cwd="sub")


def test_the_options_at_the_top_hold_unless_the_command_line_gives_its_own():
    write("logo.svg", "<svg xmlns='http://www.w3.org/2000/svg'/>")
    top = 'format = "html"\noutput = "public"\ntitle = "Acme ops"\nlogo = "logo.svg"\nexclude = ["Gather"]\n'
    write("opdocgen.toml", f'source = ["mes opérateurs.yaml"]\n{top}')
    for further in ([], ["--domains", "com.example"], ["--source", SMALL]):
        run("render", "--format", "html", "-o", "site", *further)
        assert b"Gather" not in b"".join(tree("site").values())
        assert ("Acme ops" in read("site/index.html"), "logo-" in read("site/index.html")) == (True, True)
    run("render", "--format", "html", "-o", "site", "--title", "Other", "--exclude", "Blend")
    assert ("Other" in read("site/index.html"), "Gather" in read("site/index.html")) == (True, True)
    assert "Op" in run("render", "--format", "summary", "--source", write("other.yaml", "name: Op")).stdout
    assert not Path("public").exists()
    assert run("render", "--format", "html").stdout.startswith("public: wrote")
