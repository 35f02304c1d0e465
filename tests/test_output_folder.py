import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.support import COMMAND, DATA, SMALL, git, read, refusal, run, tree, write

RENDER = ["render", "--source", str(SMALL), "-o", "out"]
FEWER = [*RENDER, "--ops", "Blend", "--opset", "com.example=1"]
MANIFEST = "out/.opdocgen-manifest.json"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and resource limits")


def test_only_changed_files_are_written():
    run(*RENDER, "--exit-code", status=1)
    page = Path("out/com.example/Gather.md")
    before = page.stat().st_ino, page.stat().st_mtime_ns
    write("out/com.example/Blend.md", "edited")
    assert "wrote 1 file" in run(*RENDER, "--exit-code", status=1).stdout
    assert (page.stat().st_ino, page.stat().st_mtime_ns) == before
    run(*RENDER, "--exit-code")


def test_check_writes_nothing_and_shows_a_diff():
    run(*RENDER, "--check", status=1)
    assert not Path("out").exists()
    run(*FEWER)
    before = tree("out")
    assert "+## Version 3" in run(*RENDER, "--check", status=1).stdout
    assert tree("out") == before


def test_crlf_is_not_stale():
    run(*RENDER)
    for name, content in tree("out").items():
        write(f"out/{name}", content.replace(b"\n", b"\r\n"))
    run(*RENDER, "--check")
    run(*FEWER)
    assert not Path("out/com.example/Gather.md").exists()


def test_the_users_files_are_safe():
    write("out/README.md", "mine")
    write("out/com.example/Notes.md", "mine")
    assert "--force" in refusal(*RENDER)
    assert set(tree("out").values()) == {b"mine"}
    run(*RENDER, "--force")
    write("out/com.example/Gather.md", "mine now")
    assert "was edited or may be, so it stays" in run(*FEWER).stderr
    assert (read("out/com.example/Notes.md"), read("out/com.example/Gather.md")) == ("mine", "mine now")


def test_the_released_manifest_format_is_understood():
    write("out/old/Page.md", "page\n")
    shutil.copy(DATA / "manifest-v1.json", MANIFEST)
    run(*RENDER)
    assert not Path("out/old").exists()


def test_a_damaged_manifest():
    run(*RENDER)
    write(MANIFEST, "<<<<<<< HEAD")
    assert "damaged" in refusal(*RENDER)
    run(*RENDER, "--force")
    run(*RENDER, "--check")


@posix
def test_nothing_outside_the_folder_is_touched():
    run(*RENDER)
    manifest = json.loads(read(MANIFEST))
    outside = write("outside/types.md", read("out/types.md"))
    Path("out/link").symlink_to("../outside")
    for name in ("../outside/types.md", str(outside.resolve()), "link/types.md", "a/../../outside/types.md", "\0"):
        manifest["files"][name] = manifest["files"]["types.md"]
    write(MANIFEST, json.dumps(manifest))
    before = tree("outside")
    run(*RENDER)
    Path("out/README.md").unlink()
    Path("out/README.md").symlink_to("../outside/types.md")
    refusal(*RENDER)
    run(*RENDER, "--force")
    shutil.rmtree("out/com.example")
    Path("out/com.example").symlink_to("../outside")
    assert "is a link" in refusal(*RENDER, "--force")
    assert tree("outside") == before


@posix
def test_a_full_disk_changes_nothing():
    import resource

    run(*FEWER)
    before = tree("out")
    assert "cannot write" in refusal(
        *RENDER, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))
    )
    assert tree("out") == before


def test_an_output_that_cannot_be_a_folder():
    write("out", "a file")
    assert "is a file" in refusal(*RENDER)
    assert "out" in refusal(*RENDER[:-1], "out/below")


# Dies, with no clean-up, just before its n-th change to the output folder.
KILLED = """\
import os, sys
left = int(sys.argv.pop(1))
def hook(event, arguments):
    global left
    changes = event in ("os.rename", "os.remove", "os.rmdir") or (event == "open" and "x" in str(arguments[1]))
    if changes and str(arguments[0]).startswith("out"):
        left -= 1
        if left < 0:
            os._exit(99)
sys.addaudithook(hook)
from opdocgen.cli import main
main()
"""


@pytest.mark.parametrize(("first", "second"), [(FEWER, RENDER), (RENDER, FEWER)])
@pytest.mark.slow
def test_a_run_killed_at_any_point_is_completed_by_any_next(first, second):
    write("out/mine.md", "mine")
    run(*second)
    new = tree("out")
    run(*first)
    old = tree("out")
    for step in range(100):
        if subprocess.run([sys.executable, "-c", KILLED, str(step), *second]).returncode != 99:
            break
        for name, content in tree("out").items():
            assert name.startswith(".opdocgen-") or content in (old.get(name), new.get(name))
        run(*first)
        assert tree("out") == old
    assert step > 10
    assert tree("out") == new


@pytest.mark.slow
def test_two_at_once():
    results = []
    for arguments in (RENDER, FEWER):
        run(*arguments)
        results.append(tree("out"))
    for _ in range(3):
        shutil.rmtree("out")
        racing = [subprocess.Popen([*COMMAND, *each], env=os.environ) for each in (RENDER, FEWER) * 2]
        assert [process.wait() for process in racing] == [0] * 4
        assert tree("out") in results


def test_no_lock_file_stays():
    Path("temporary").mkdir()
    run(*RENDER, env={"TMPDIR": str(Path("temporary").resolve())})
    assert tree("temporary") == {}


def test_a_merge_conflict_in_the_manifest_leaves_no_orphan():
    run(*FEWER)
    ours = read(MANIFEST)
    run(*RENDER)
    write(MANIFEST, f"<<<<<<< HEAD\n{ours}=======\n{read(MANIFEST)}>>>>>>> theirs\n")
    run(*FEWER)
    assert not Path("out/com.example/Gather.md").exists()


def test_a_page_that_no_manifest_lists_is_named():
    run(*RENDER)
    write(MANIFEST, "damaged")
    write("out/com.example/Mine.md", "mine")
    [warning] = run(*FEWER, "--force").stderr.splitlines()
    assert "Gather.md is no longer generated" in warning
    run(*FEWER, "--check", status=1)


def test_an_edited_page_that_is_no_longer_generated_is_named_until_it_is_gone():
    run(*RENDER)
    page = write("out/com.example/Gather.md", "touched")
    for _ in range(2):
        run(*FEWER)
        for gate in ("--check", "--exit-code"):
            assert "Gather.md is no longer generated" in run(*FEWER, gate, status=1).stderr
    page.unlink()
    run(*FEWER)
    assert run(*FEWER, "--check").stderr == ""


def test_two_branches_that_edit_neighbouring_operators_merge_cleanly():
    def commit(**words):
        operators = [f"{{name: {name}, inputs: [{{name: X, description: {words.get(name, 'x')}}}]}}" for name in "AB"]
        for name, operator in zip("AB", operators, strict=True):
            write(f"ops/{name}.yaml", operator)
        run("render", "--source", "ops", "-o", "out")
        git("add", ".")
        git("commit", "-m", "edit")

    git("init", "-b", "main")
    commit()
    git("branch", "other")
    commit(A="one")
    git("switch", "other")
    commit(B="two")
    git("merge", "main", "-m", "merge")
    run("render", "--source", "ops", "-o", "out", "--check")
