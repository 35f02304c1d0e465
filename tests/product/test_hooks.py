"""The package as others get it: a wheel, and hooks that the real pre-commit installs from a git repository."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.helpers.support import EXAMPLE, ROOT, code_blocks, read, save_model, tree, write

pytestmark = [pytest.mark.network, pytest.mark.slow]
PAGE = "operators/com.example/ScaledTanh.md"
TIDYING_HOOKS = {
    "repo": "local",
    "hooks": [
        {"id": name, "name": name, "entry": name, "language": "system", "types": ["text"]}
        for name in ("trailing-whitespace-fixer", "end-of-file-fixer")
    ],
}


def call(*command, status=0, cwd=None):
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    assert done.returncode == status, done.stdout
    return done.stdout


def git(*arguments, **options):
    return call("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments, **options)


def commit(status=0, cwd=None):
    git("add", "-A", cwd=cwd)
    return git("commit", "--allow-empty", "-m", "Change", status=status, cwd=cwd)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opdocgen")
    for name in ("opdocgen", "templates"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    git("init", cwd=folder)
    commit(cwd=folder)
    return folder


@pytest.fixture
def install(clone, monkeypatch):
    """Starts a repository with the files of the worked example, and the hook that its page configures."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(clone.with_name("pre-commit")))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("operators"))
    write("README.md", "<!-- opdocgen:start -->\n<!-- opdocgen:end -->\n")
    git("init")

    def install(**hook):
        [text] = [text for text in code_blocks(ROOT / "docs" / "tutorial.md", "yaml") if text.startswith("repos:")]
        [repository] = yaml.safe_load(text)["repos"]
        repository.update(repo=str(clone), rev=git("rev-parse", "HEAD", cwd=clone).strip())
        repository["hooks"] = [repository["hooks"][0] | hook]
        write(".pre-commit-config.yaml", yaml.safe_dump({"repos": [repository, TIDYING_HOOKS]}))
        call(sys.executable, "-m", "pre_commit", "install")

    return install


def test_the_wheel_has_every_file(clone):
    shutil.copytree(clone, "source")
    call(sys.executable, "-m", "uv", "build", "source", "--out-dir", "dist")
    [wheel] = Path("dist").glob("*.whl")
    assert wheel.stat().st_size < 1_500_000
    expected = {f"opdocgen/{name}" for name in tree(clone / "opdocgen")}
    expected |= {f"opdocgen/templates/{name}" for name in tree(clone / "templates")}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("hook", [{}, {"id": "opdocgen-system"}])
def test_the_worked_example(install, hook):
    install(**hook)
    assert "operators: wrote 4 files" in commit(status=1)
    assert tree("operators") == tree(EXAMPLE / "operators")
    commit()
    write("ops.yaml", read("ops.yaml").replace("1.7159", "2.0"))
    commit(status=1)
    assert "default `2.0`" in read(PAGE)
    commit()
    git("rm", PAGE)
    commit(status=1)
    assert Path(PAGE).exists()


def test_arguments_and_real_schemas_pass_the_tidying_hooks(install):
    install(args=["--source", "onnx", "--source", "onnxruntime", "-o", "all"])
    commit(status=1)
    commit()
    assert "all/com.microsoft/Attention.md" in git("ls-files")


def test_the_check_writes_nothing_and_passes_on_a_crlf_checkout(install):
    install(id="opdocgen-check")
    assert "out of date" in commit(status=1)
    assert not Path("operators").exists()
    call(sys.executable, "-m", "opdocgen", "render")
    commit()
    git("clone", "-c", "core.autocrlf=true", ".", "windows")
    assert b"\r\n" in Path("windows", PAGE).read_bytes()
    call(sys.executable, "-m", "pre_commit", "run", "opdocgen-check", cwd="windows")


def test_the_gate_and_the_lint_of_the_tutorial(install):
    commit()
    install(id="opdocgen-diff")
    commit()
    write("ops.yaml", read("ops.yaml").replace("1.7159", "2.0"))
    assert "from `1.7159` to `2.0`" in commit(status=1)
    install(id="opdocgen-lint")
    commit()
    write("ops.yaml", read("ops.yaml").replace(", description: Scales the input.", ""))
    assert "no description for beta" in commit(status=1)


def test_the_hook_for_models(install):
    install(id="opdocgen-compat", args=["--against", "onnxruntime==1.20.1"])
    for name in ("a.onnx", "b.onnx"):
        save_model("g (float x) => (float y) { y = Relu(x) }", name)
    commit()
    save_model("g (float x) => (float y) { y = Relu(x) }", "a.onnx", opset=22)
    save_model("g (float x) => (float y) { y = Abs(x) }", "b.onnx")
    assert "a.onnx: is refused by onnxruntime 1.20.1" in commit(status=1)


def test_no_hook_runs_on_a_checkout_or_a_commit_message():
    for hook in yaml.safe_load(read(ROOT / ".pre-commit-hooks.yaml")):
        assert "pre-commit" in hook["stages"]
        assert not {"commit-msg", "prepare-commit-msg", "post-checkout"} & set(hook["stages"])


def test_the_gate_on_the_first_commit_and_on_a_range_of_commits(install):
    install(id="opdocgen-diff")
    commit()
    git("branch", "base")
    git("checkout", "-b", "topic")
    write("ops.yaml", read("ops.yaml").replace("1.7159", "2.0"))
    git("commit", "--no-verify", "-am", "Break")
    in_ci = [sys.executable, "-m", "pre_commit", "run", "opdocgen-diff"]
    assert "from `1.7159` to `2.0`" in call(*in_ci, "--from-ref", "base", "--to-ref", "topic", status=1)
    call(*in_ci, "--from-ref", "topic", "--to-ref", "base")
    git("init", "--bare", ".git/remote")
    git("push", ".git/remote", "base:topic")
    call(sys.executable, "-m", "pre_commit", "install", "--hook-type", "pre-push")
    assert "from `1.7159` to `2.0`" in git("push", ".git/remote", "topic", status=1)
