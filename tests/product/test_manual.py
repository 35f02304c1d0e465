"""The README and the manual: their commands run as printed, and their tables are complete."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import onnx
import onnxruntime
import onnxruntime_extensions
import pytest
import yaml

from opdocgen.changes import KINDS
from opdocgen.cli import cli
from opdocgen.formats import FORMATS
from opdocgen.lint import RULE_NAMES
from tests.helpers.support import EXAMPLE, NETWORKS, ROOT, code_blocks, git, in_this_process, read, run, tree, write

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


# Outputs that depend on the packages are compared only under the releases that the manual names.
HAS_THE_MANUALS_PACKAGES = f"onnx {onnx.__version__} and onnxruntime {onnxruntime.__version__}" in read(
    DOCS / "index.md"
)


def commands(page):
    """Each command, with the output that the page shows under it or None."""
    found = []
    for language, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", read(page)):
        block = block.replace("\\\n", "")
        if language == "sh":
            found += [(line, None) for line in block.splitlines() if line.startswith(("opdocgen ", "git ", "sed "))]
        else:
            found += re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block)
    return found


def is_shown_in(shown, printed):
    """Three dots stand for any lines, or for the rest of a line."""
    lines = [" ".join(line.split()) for line in shown.strip().splitlines()]
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n" for line in lines
    )
    return re.fullmatch(pattern, "".join(" ".join(line.split()) + "\n" for line in printed.strip().splitlines()))


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_run_and_print_what_is_shown(page, monkeypatch):
    if sys.version_info >= (3, 13) and "onnxruntime==1.19" in read(page):
        pytest.skip("that release has no wheel for this Python")
    monkeypatch.setenv("LIB", onnxruntime_extensions.get_library_path())
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.org")
    shutil.copy(NETWORKS / "light_densenet121.onnx", "model.onnx")
    if page.name != "tutorial.md":  # that one starts from nothing
        shutil.copy(EXAMPLE / "ops.yaml", ".")
        shutil.copy(EXAMPLE / "README.md", ".")
    for name, text in files_shown(page):
        write(name, text)
    for line, shown in commands(page):
        program, *arguments = shlex.split(os.path.expandvars(line), comments=True)
        if program == "opdocgen":
            done = in_this_process(arguments)
        else:
            done = subprocess.run(line, shell=True, capture_output=True, encoding="utf-8")
        may_find = re.match(r"opdocgen (lint|compat|diff.* --fail-on)", line)
        assert done.returncode <= bool(may_find), (line, done.stdout[-500:], done.stderr)
        assert "opdocgen: " not in done.stderr, line
        if shown is not None and HAS_THE_MANUALS_PACKAGES:
            assert is_shown_in(shown, done.stdout), (line, done.stdout[:3000])


def files_shown(page):
    """A code block is a file of the reader's if the sentence before it ends in the file's name."""
    return [
        (name, text) for name, _, text in re.findall(r"(?ms)`([\w/.-]+\.\w+)`:\n\n(`{3,})\w+\n(.*?)^\2$", read(page))
    ]


@pytest.mark.parametrize("page", ["library.md", "support.md"])
def test_a_guides_files_are_in_its_folder(page):
    shown = {name: text.encode() for name, text in files_shown(DOCS / page) if not name.startswith(".")}
    assert shown == tree(DOCS / page.removesuffix(".md"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflows_are_valid_and_their_commands_run(monkeypatch):
    workflows = [write(name, text) for name, text in files_shown(DOCS / "publish.md") if name.startswith(".github/")]
    assert len(workflows) == 2
    subprocess.run(["actionlint", *workflows], check=True)
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    for arguments in (["init"], ["add", "ops.yaml"], ["commit", "-m", "Add the operators"]):
        git(*arguments)
    monkeypatch.setenv("BASE", "HEAD")
    monkeypatch.setenv("BASE_URL", "https://example.org/operators")
    lines = [line for path in workflows for line in re.findall(r"- run: opdocgen (.*)", read(path))]
    assert len(lines) == 3
    for line in lines:
        run(*shlex.split(os.path.expandvars(line)))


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


@pytest.mark.parametrize(("page", "names"), [("formats.md", FORMATS), ("lint.md", RULE_NAMES)])
def test_every_name_is_documented(page, names):
    assert {name for name in names if f"`{name}`" not in read(DOCS / page)} == set()


def test_the_page_of_kinds_is_current_and_complete():
    page = read(DOCS / "kinds.md")
    assert page == subprocess.check_output([sys.executable, ROOT / "tools" / "kinds_page.py"], encoding="utf-8")
    documented = {}
    for level, section in zip(("breaking", "review", "compatible"), page.split("\n## ")[1:], strict=True):
        documented |= dict.fromkeys(re.findall(r"(?m)^\| `([\w-]+)` \| .+\. \|$", section), level)
    assert documented == {name: kind.level for name, kind in KINDS.items()}


def test_each_task_opens_with_a_command_and_its_output():
    tasks = re.findall(r"(?ms)^```\{toctree\}\n:caption: (?!Reference).*?\n\n(.*?)^```", read(DOCS / "index.md"))
    assert len(tasks) == 5
    for name in " ".join(tasks).split():
        [(_, shown), *_] = commands(DOCS / f"{name}.md")
        assert shown, name


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", read(ROOT / "README.md")))
    assert linked == {page.name for page in DOCS.glob("*.md")}


def test_every_documented_template_and_block_exists():
    rows = re.findall(r"(?m)^\| `([\w/.]+\.jinja)` \|.*\|(.*)\|$", read(DOCS / "templates.md"))
    templates = tree(ROOT / "templates")
    assert len(rows) > 10
    for name, blocks in rows:
        assert re.findall(r"`(\w+)`", blocks) == re.findall(r"{% block (\w+)", templates[name].decode())


def test_every_option_that_is_shown_exists():
    helps = "".join(run(name, "--help").stdout for name in cli.list_commands(None))
    of_other_programs = {"--all-files", "--from-ref", "--to-ref", "--quiet", "--help"}
    pages = (page for page in PAGES if page.name not in ("architecture.md", "releases.md"))
    shown = {name for page in pages for name in re.findall(r"(?<![\w-])--[a-z][\w-]*\w", read(page))}
    assert shown - set(re.findall(r"--[\w-]+", helps)) <= of_other_programs
