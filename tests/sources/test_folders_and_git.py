"""A folder of typed files, and files as they were committed."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import opdocgen
from tests.helpers.support import git, refusal, run, tree, write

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
    assert "lib/ops/twin.yaml:1: Two: at `$.operators[0].inptus`" in refusal("list", "--source", "lib/ops")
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
        ("git:main:lib/ops/README.md", "is no .yaml, .json or .py file"),
    ],
)
def test_what_git_does_not_have(repository, spec, said):
    assert said in refusal("list", "--source", spec)


def test_outside_a_repository(tmp_path):
    environment = {"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}
    assert "not a git repository" in refusal("list", "--source", "git:main:ops.yaml", env=environment)


BROKEN = ONE.replace("inputs: X", "inputs: [X, Y]")


def gate(path, status, revision="HEAD", **options):
    return run("diff", f"git:{revision}:{path}", path, "--fail-on", "breaking", status=status, **options)


def commit_all(folder="."):
    git("-C", folder, "add", "-A")
    git("-C", folder, "commit", "-m", "Change")


def test_a_linked_folder_is_read_and_a_file_with_two_names_counts_once(repository):
    write("far/three.yaml", "{name: Three, inputs: X}")
    for link, target in {"far": "../../far", "again": "more", "loop": ".."}.items():
        Path("lib/ops", link).symlink_to(target)
    commit_all()
    for spec in ("lib/ops", "git:HEAD:lib/ops"):
        assert [(each.name, each.version) for each in opdocgen.load(spec).schemas] == [
            ("Three", 1),
            ("One", 1),
            ("One", 3),
        ]


@pytest.mark.parametrize(
    ("link", "target", "path"), [("ops/x.yaml", "../real/x.yaml", "ops"), ("ops", "real", "ops/x.yaml")]
)
def test_the_gate_follows_a_committed_link(link, target, path):
    write("real/x.yaml", ONE)
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(target)
    git("init")
    commit_all()
    assert "No changes" in gate(path, 0).stdout
    write("real/x.yaml", BROKEN)
    assert "gains the required input" in gate(path, 1).stdout


def test_a_link_out_of_the_repository_passes_no_gate():
    write("outside.yaml", ONE)
    Path("project").mkdir()
    Path("project/ops.yaml").symlink_to("../outside.yaml")
    git("init", "project")
    commit_all("project")
    assert "outside the repository" in gate("ops.yaml", 2, cwd="project").stderr


@pytest.mark.parametrize("path", ["vendor/ops/x.yaml", "vendor/ops", "vendor"])
def test_a_submodule_is_read_at_the_commit_that_is_pinned(path):
    write("upstream/ops/x.yaml", ONE)
    git("init", "upstream")
    commit_all("upstream")
    git("init", "project")
    git("-C", "project", "-c", "protocol.file.allow=always", "submodule", "add", "../upstream", "vendor")
    commit_all("project")
    write("project/vendor/ops/x.yaml", BROKEN)
    commit_all("project/vendor")
    gate(path, 1, cwd="project")
    gate("ops", 0, cwd="project/vendor")
    commit_all("project")
    gate(path, 0, cwd="project")
    gate(path, 1, "HEAD~", cwd="project")


def test_a_file_that_is_new_has_nothing_to_break(repository):
    write("new.yaml", ONE)
    done = gate("new.yaml", 0)
    assert ("is added" in done.stdout, "everything is new" in done.stderr) == (True, True)
    assert "HEAD has no file nwe.yaml" in refusal("diff", "git:HEAD:nwe.yaml", "new.yaml")
    assert "mian" in gate("new.yaml", 2, "mian").stderr
    write("fresh/ops.yaml", ONE)
    git("init", "fresh")
    assert "is added" in gate("ops.yaml", 0, cwd="fresh").stdout


def test_python_code_as_it_was_committed(repository):
    code = "from onnx.defs import OpSchema as S\ndef make(): return S('One', 'my', 1, inputs=[%s])\n"
    write("schemas.py", code % "S.FormalParameter('X', 'tensor(float)')")
    write("helped.py", "import schemas\nONE = schemas.make()")
    commit_all()
    write("schemas.py", code % "S.FormalParameter('X', 'tensor(double)')")
    assert "loses `float` for `X`" in gate("schemas.py:make", 1).stdout
    assert "tensor(float)" in run("show", "One", "--source", "git:HEAD:helped.py").stdout


@pytest.mark.parametrize(("output", "name"), [("lib/ops/saved.json", "json"), ("lib/ops/site", "sphinx")])
def test_no_output_becomes_a_source(repository, output, name):
    assert "read as an input by the next run" in refusal(
        "render", "--source", "lib/ops/", "--format", name, "-o", output
    )
    assert not Path(output).exists()
    for _ in range(2):
        run("render", "--source", "lib/ops/", "-o", "lib/ops/pages")


def test_all_slips_are_told_at_once_with_their_operators():
    kernels = [
        "{operator: Abs, provider: Acme, opsets: 11 13}",
        "{operator: Relu, provider: Acme, opsets: 6+}",
        "{operator: Conv, provider: Acme, opsets: 11+, typse: {}}",
        "{operator: Cnov, provider: Acme}",
        "{operator: Neg, provider: Acme, opsets: 13, types: {T: flaot}}",
        "{operator: Mine, provider: Acme}",
    ]
    write("ops/kernels.yaml", f"kernels: [{', '.join(kernels)}]")
    write("ops/mine.yaml", "{name: Mine, version: first}")
    lines = run("list", "--source", "onnx", "--source", "ops", status=2).stderr.splitlines()
    places = [*(f"kernels.yaml:1: {name}" for name in ("Abs", "Conv", "Cnov", "Neg")), "mine.yaml:1: Mine"]
    causes = ["the opsets '11 13'", "did you mean 'types'", "did you mean 'Conv'", "flaot", "$.operators[0].version"]
    for line, place, cause in zip(lines, places, causes, strict=True):
        assert (line.startswith(f"opdocgen: error: ops/{place}: "), cause in line) == (True, True), line


SCHEMAS = """from onnx import defs, helper
from pkg.consts import ALPHA
from pkg._built import NAME
ONE = defs.OpSchema(NAME, "my", 1, attributes=[defs.OpSchema.Attribute("a", helper.make_attribute("a", ALPHA))])
"""
EDITABLE = """import importlib.util, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, %r) if name == "pkg" else None
sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize("is_editable", [False, True])
def test_committed_code_imports_the_committed_tree(is_editable):
    """The package is on the path itself, or is found as setuptools finds one that is installed as editable."""
    for name, text in {"__init__": "", "consts": "ALPHA = 1", "schemas": SCHEMAS, "_built": "NAME = 'One'"}.items():
        write(f"project/pkg/{name}.py", text)
    write("project/.gitignore", "_built.py")
    write("site/sitecustomize.py", EDITABLE % str(Path("project/pkg/__init__.py").absolute()))
    git("init", "project")
    commit_all("project")
    options = {"cwd": "project", "env": {"PYTHONPATH": str(Path("site" if is_editable else "project").absolute())}}
    assert "No changes" in gate("pkg/schemas.py", 0, **options).stdout
    write("project/pkg/consts.py", "ALPHA = 2")
    assert "from `1` to `2`" in gate("pkg/schemas.py", 1, **options).stdout
    assert subprocess.check_output(["git", "-C", "project", "status", "--short"]) == b" M pkg/consts.py\n"


@pytest.mark.parametrize(
    ("old", "new", "file"),
    [("lib/ops/one.yaml", "schemas.yaml", "schemas.yaml"), ("lib/ops", "schemas", "schemas/one.yaml")],
)
def test_a_rename_is_followed(repository, old, new, file):
    write("lib/other.json", "[1, 2]")
    commit_all()
    Path("lib/other.json").unlink()
    shutil.move(old, new)
    assert f"git:HEAD:{old} → {new}" in gate(new, 0).stdout
    write(file, ONE.replace("1}", "2}"))
    assert "from `1` to `2`" in gate(new, 1).stdout
    commit_all()
    gate(new, 1, env={"PRE_COMMIT_FROM_REF": "HEAD~", "PRE_COMMIT_TO_REF": "HEAD"})


def test_a_rename_of_python_code_is_followed(repository):
    code = "from onnx.defs import OpSchema as S\nI = S.FormalParameter\nONE = S('One', 'my', 1, inputs=[%s])\n"
    write("old.py", code % "")
    commit_all()
    Path("old.py").unlink()
    write("new.py", code % "I('X', 'tensor(float)')")
    assert "gains the required input" in gate("new.py", 1).stdout


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "operators: [Op]\nkernels: [{operator: Op, provider: A}, {operator: Op, provider: B}]",
            "operators: [Op]\nkernels: [{operator: Op, provider: B}]",
        ),
        ("operators: [Op]\nkernels: [{operator: Op, provider: A}]", "operators: [Op]"),
        (
            "provider: A\nkernels: [{operator: Abs, opsets: 13+}, {operator: Neg, opsets: 13+}]",
            "provider: A\nkernels: [{operator: Neg, opsets: 13+}]",
        ),
        ("provider: A\nkernels: [{operator: Abs, opsets: 13+}]", "provider: A"),
    ],
)
def test_a_typed_kernel_that_is_deleted_is_lost(before, after):
    points = write("old.yaml", before), write("new.yaml", after)
    for order, kind in ((1, "kernel-lost"), (-1, "kernel-gained")):
        done = run("diff", *points[::order], "--fail-on", "review", "--format", "json", status=int(order == 1))
        assert [(each["kind"], each["subject"]) for each in json.loads(done.stdout)["changes"]] == [
            (kind, "AExecutionProvider")
        ]


def test_the_working_folder_as_a_source_gives_the_same_bytes_in_every_clone():
    for clone in ("mine", "theirs"):
        write(f"{clone}/one.yaml", ONE)
        run("render", "--source", ".", "-o", f"../{clone}-pages", cwd=clone)
    assert tree("mine-pages") == tree("theirs-pages")
