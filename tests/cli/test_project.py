"""`init` and `serve`, from an empty folder to a page that renews itself."""

import json
import os
import re
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import jsonschema
import onnxruntime_extensions
import pytest
import yaml

from tests.helpers.support import COMMAND, EXAMPLE, git, needs_chromium, read, refusal, run, tree, write

BARE = "{domain: com.example, operators: [{name: Twice, inputs: [X], outputs: [Y]}, {name: ../Up}]}"


def test_a_new_project_renders_and_lints_clean():
    assert "opdocgen serve" in run("init").stdout
    assert run("lint").stdout == ""
    run("render")
    assert "hyperbolic" in read("site/com.example/ScaledTanh.html")
    assert "hyperbolic" in read("docs/operators/com.example/ScaledTanh.md")
    assert read("ops.yaml").endswith(read(EXAMPLE / "ops.yaml"))
    [schema] = re.findall(r"\A# yaml-language-server: \$schema=(\S+)\n", read("ops.yaml"))
    jsonschema.validate(yaml.safe_load(read("ops.yaml")), json.loads(read(schema)))


def test_a_source_gets_stubs_that_change_no_page_until_they_are_filled():
    source = write('my "ops".yaml' if os.name != "nt" else "my ops.yaml", BARE)
    run("render", "--source", source, "-o", "before")
    assert "'com.example.../Up' gets no note" in run("init", source).stderr
    assert list(tree("notes")) == ["com.example/Twice.md"]
    assert run("lint").stdout == ""
    run("render")
    assert tree("docs/operators") == tree("before")
    write("opdocgen.toml", re.sub(r"ignore = .*", "", read("opdocgen.toml")))
    assert "Twice-1: missing-description" in run("lint", status=1).stdout
    write("notes/com.example/Twice.md", read("notes/com.example/Twice.md").replace('ion: ""', "ion: Filled in.", 1))
    assert "Filled in." in run("show", "Twice").stdout


def test_a_stub_leaves_our_note_on_a_library_in_place():
    library = onnxruntime_extensions.get_library_path()
    before = run("show", "StringLower", "--source", library).stdout
    run("init", library)
    assert "replaces opdocgen's own note" in read("notes/ai.onnx.contrib/StringLower.md")
    assert run("show", "StringLower").stdout == before
    assert run("lint").stdout == ""


def test_nothing_is_overwritten():
    write("own.yaml", BARE)
    write(".pre-commit-config.yaml", "repos: []\n")
    write("notes/com.example/Twice.md", "Mine.")
    before = tree(".")
    assert "add this under `repos`" in run("init", "own.yaml").stdout
    assert tree(".").items() >= before.items()
    before = tree(".")
    assert "a project already" in refusal("init")
    assert tree(".") == before


def test_a_bad_source_leaves_nothing_behind():
    assert "gone.yaml" in refusal("init", "gone.yaml")
    assert not tree(".")


@pytest.mark.slow
def test_the_hook_renews_the_pages():
    run("init")
    git("init")
    git("add", ".")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "PRE_COMMIT_HOME": str(Path(".git/hooks-home").absolute())}
    command = [sys.executable, "-m", "pre_commit", "run", "--all-files"]
    assert [subprocess.run(command, env=environment, capture_output=True).returncode for _ in range(2)] == [1, 0]
    assert Path("docs/operators/com.example/ScaledTanh.md").exists()


def test_a_port_that_is_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --port" in refusal("serve", "--port", taken.getsockname()[1])


@contextmanager
def serving():
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], **options) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0], server
        finally:
            server.kill()


def test_only_the_site_is_served_and_only_under_its_own_name():
    run("init")
    before = tree(".")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving() as (address, _):
        assert b"ScaledTanh" in opener.open(f"{address}com.example/").read()
        for path, host, status in [
            ("ops.yaml", "localhost", 404),
            ("../ops.yaml", "localhost", 404),
            ("", "a.test", 403),
        ]:
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                opener.open(urllib.request.Request(address + path, headers={"Host": host}))
    assert tree(".") == before


def edit(path, old, new):
    """Saves as an editor does, by renaming a new file."""
    write("saved.tmp", read(path).replace(old, new)).replace(path)


@pytest.mark.slow
@needs_chromium
def test_the_open_page_follows_each_kind_of_input_and_outlives_a_mistake(browser):
    run("init")
    edit("ops.yaml", "default: 0.6667", "defualt: 0.6667")
    page = browser.new_page()
    with serving() as (address, server):
        page.goto(f"{address}com.example/ScaledTanh.html")
        page.get_by_text("ops.yaml:10: ").wait_for()
        assert "did you mean 'default'?" in server.stderr.readline()
        edit("ops.yaml", "defualt", "default")
        page.get_by_text("Scales the result.").wait_for()

        write("notes/com.example/ScaledTanh.md", "First words.")
        write("templates/html/unused.txt", "")
        edit("opdocgen.toml", "source =", 'notes = "notes"\ntemplates = "templates"\nsource =')
        page.get_by_text("First words.").wait_for()
        edit("notes/com.example/ScaledTanh.md", "First", "Second")
        page.get_by_text("Second words.").wait_for()

        override = '{% extends "default/html/layout.html.jinja" %}{% block footer %}Our footer.{% endblock %}'
        write("templates/html/layout.html.jinja", override)
        page.get_by_text("Our footer.").wait_for()

        edit("ops.yaml", "category", "<img src=x>")
        page.get_by_role("alert").get_by_text("<img src=x>").wait_for()
        assert page.get_by_text("Second words.").is_visible()
        edit("ops.yaml", "<img src=x>", "category")
        page.locator("#opdocgen-error").wait_for(state="detached")

        write("ops.py", "import more")
        write(
            "more.py", "from onnx.defs import OpSchema\nheld = OpSchema('ScaledTanh', 'com.example', 1, doc='Coded.')"
        )
        edit("opdocgen.toml", "ops.yaml", "ops.py")
        page.get_by_text("Coded.").first.wait_for()
        edit("more.py", "Coded", "Imported")
        page.get_by_text("Imported.").first.wait_for()
