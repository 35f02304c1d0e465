"""The README and the manual: their commands run as printed, and their tables are complete."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

from opdocgen.analysis.changes.kinds import KINDS
from opdocgen.analysis.lint import RULES
from opdocgen.rendering.formats import FORMATS
from tests.support import COMMAND, EXAMPLE, NETWORKS, ROOT, code_blocks, read, run, tree, write

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def commands(page):
    lines = "".join(code_blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("opdocgen ")]


@pytest.mark.network
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_run_as_printed(page):
    if sys.version_info >= (3, 13) and "onnxruntime==1.19" in read(page):
        pytest.skip("that release has no wheel for this Python")
    shutil.copy(NETWORKS / "light_resnet50.onnx", "model.onnx")
    shutil.copy(EXAMPLE / "ops.yaml", ".")
    shutil.copy(EXAMPLE / "README.md", ".")
    # A code block is a file of the reader's if the sentence before it ends in the file's name.
    for name, text in re.findall(r"(?s)`([\w/.-]+\.\w+)`:\n\n```\w+\n(.*?)```", read(page)):
        write(name, text)
    for arguments in commands(page):
        done = subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8")
        may_find = arguments[0] == "lint" or "--fail-on" in arguments
        assert done.returncode <= may_find, (arguments, done.stdout[-500:], done.stderr)
        assert "opdocgen: " not in done.stderr, arguments


def test_the_python_example_runs():
    [code] = code_blocks(DOCS / "python.md", "python")
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=True).stdout
    assert "epsilon 1e-12" in printed


def test_the_tutorial_shows_the_examples_files():
    for name in ("ops.yaml", "opdocgen.toml", "templates/markdown/operator.md.jinja"):
        assert read(EXAMPLE / name) in read(DOCS / "tutorial.md")


def test_our_own_hook_has_nothing_to_do():
    [hook] = yaml.safe_load(read(ROOT / ".pre-commit-config.yaml"))["repos"][0]["hooks"]
    [published] = [each for each in yaml.safe_load(read(ROOT / ".pre-commit-hooks.yaml")) if each["id"] == hook["id"]]
    assert hook["entry"] == published["entry"]
    run("render", "--check", *hook["args"], cwd=ROOT)


@pytest.mark.parametrize(("page", "names"), [("formats.md", FORMATS), ("lint.md", RULES)])
def test_every_name_is_documented(page, names):
    assert {name for name in names if f"`{name}`" not in read(DOCS / page)} == set()


def test_every_kind_is_documented_with_its_level():
    rows = re.findall(r"(?m)^\| (breaking|review|compatible) \| (`.*) \|$", read(DOCS / "changes.md"))
    documented = {kind: level for level, kinds in rows for kind in re.findall(r"`([\w-]+)`", kinds)}
    assert documented == {name: kind.level for name, kind in KINDS.items()}


def test_every_documented_template_and_block_exists():
    rows = re.findall(r"(?m)^\| `([\w/.]+\.jinja)` \|.*\|(.*)\|$", read(DOCS / "templates.md"))
    templates = tree(ROOT / "templates")
    assert len(rows) > 10
    for name, blocks in rows:
        assert re.findall(r"`(\w+)`", blocks) == re.findall(r"{% block (\w+)", templates[name].decode())
