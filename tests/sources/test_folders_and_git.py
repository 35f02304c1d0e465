"""A folder of typed files, and files as they were committed."""

import shutil

import pytest

import opdocgen
from tests.support import git, refusal, run, write

ONE = "{name: One, domain: com.example, inputs: X, attributes: [{name: a, default: 1}]}"


@pytest.fixture
def repository():
    write("lib/ops/one.yaml", ONE)
    write("lib/ops/more/two.JSON", '{"name": "One", "domain": "com.example", "version": 3, "inputs": "X"}')
    write("lib/ops/kernels.yml", "kernels: [{operator: One, domain: com.example, provider: Acme, first: 1}]")
    write("lib/ops/README.md", "Not read.")
    write("lib/ops/.hidden/broken.yaml", "[")
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "First")


@pytest.mark.parametrize("spec", ["lib/ops", "lib/ops/", "git:main:lib/ops"])
def test_a_folder_is_one_source(repository, spec):
    catalog = opdocgen.load(spec)
    assert [(each.version, each.until, each.source) for each in catalog.schemas] == [(1, 2, "ops"), (3, None, "ops")]
    assert catalog.providers == ("AcmeExecutionProvider",)


def test_a_fault_names_its_file(repository):
    write("lib/ops/twin.yaml", ONE)
    assert "both lib/ops/one.yaml and lib/ops/twin.yaml" in refusal("list", "--source", "lib/ops")
    write("lib/ops/twin.yaml", "{name: Two, inptus: X}")
    assert "lib/ops/twin.yaml: at `$.operators[0]`" in refusal("list", "--source", "lib/ops")
    write("empty/note.md", "")
    assert "use --notes" in refusal("list", "--source", "empty")
    assert "cannot read gone" in refusal("list", "--source", "gone/")


def test_a_file_of_the_folder_is_no_output(repository):
    options = ["--format", "summary", "-o", "lib/ops/one.yaml", "--force"]
    assert "both an input and the output" in refusal("render", "--source", "lib/ops", *options)


def test_a_folder_in_a_config_file_and_one_called_onnx(repository):
    shutil.move("lib/ops", "lib/onnx")
    write("lib/opdocgen.toml", "source = ['./onnx']")
    assert run("list", cwd="lib").stdout == run("list", "--config", "lib/opdocgen.toml").stdout
    assert run("list", cwd="lib").stdout.startswith("com.example.One\t3")


@pytest.mark.parametrize(("folder", "path"), [(".", "lib/ops/one.yaml"), ("lib", "ops/one.yaml"), ("lib", "ops")])
def test_the_gate(repository, folder, path):
    gate = ["diff", f"git:main:{path}", path, "--fail-on", "breaking"]
    assert "No changes" in run(*gate, cwd=folder, env={"GIT_DIR": ".git"}).stdout
    write("lib/ops/one.yaml", ONE.replace("1}", "2}"))
    assert "from `1` to `2`" in run(*gate, cwd=folder, status=1).stdout


def test_a_path_from_the_top_and_one_that_is_gone(repository):
    shutil.rmtree("lib/ops")
    for path in ("lib/ops/one.yaml", "ops/one.yaml"):
        assert "com.example.One" in run("list", "--source", f"git:HEAD:{path}", cwd="lib").stdout


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("git:mian:lib/ops", "mian"),
        ("git:main:new.yaml", "main has no file new.yaml"),
        ("git:main", "as in git:main:ops.yaml"),
        ("git:--help:lib", "name a revision"),
        ("git:main:lib/ops/README.md", "is no .yaml or .json file"),
    ],
)
def test_what_git_does_not_have(repository, spec, said):
    assert said in refusal("list", "--source", spec)


def test_outside_a_repository(tmp_path):
    environment = {"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}
    assert "not a git repository" in refusal("list", "--source", "git:main:ops.yaml", env=environment)
