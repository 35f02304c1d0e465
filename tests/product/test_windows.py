"""Every command and format on a real Windows Python under Wine, against the same run on Linux."""

import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from threading import Timer
from urllib.request import ProxyHandler, build_opener

import pytest

from opdocgen.formats import FORMATS
from tests.helpers.support import (
    COMMAND,
    DATA,
    EXAMPLE,
    HOSTILE,
    NETWORKS,
    ROOT,
    SMALL,
    git,
    read,
    save_model,
    tree,
    write,
)
from tools.wine import COMPILER, Windows, windows_path

pytestmark = [pytest.mark.windows, pytest.mark.network]
PROJECT = "mon projet é 文"
NOTE = """---
see_also: [Neg]
---
Près de zéro, see [the limits](#limits).

![A plot](../figures%20é/plot.svg)

## Limits

None.
"""
SCRIPT = """from onnx import defs
from voisin import DOC
X = defs.OpSchema.FormalParameter("X", "tensor(float)")
SCHEMA = defs.OpSchema("Échelle", "com.example", 1, doc=DOC, inputs=[X])
"""


@pytest.fixture(scope="session")
def windows(tmp_path_factory):
    """Has this checkout, and the same version of every package as the Linux side."""
    system, source = Windows(), tmp_path_factory.mktemp("source")
    system.set_up()
    for name in ("opdocgen", "templates"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pins = {f"{each.name}=={each.version}\n" for each in metadata.distributions() if each.name != "opdocgen"}
    system.install(
        "--reinstall-package", "opdocgen", "-c", write(source / "pins.txt", "".join(pins)), f"{source}[sphinx]"
    )
    with system.running():
        yield system


def without_lines(content):
    """A wheel for Windows tells the last line of a schema's definition, and one for Linux the first."""
    return re.sub(rb"(\.(?:cc|h))(?:#L|:)\d+", rb"\1", content)


class Sides:
    """Two checkouts of one project. That for Windows has CRLF line ends."""

    def __init__(self, system, cache):
        self.system, self._cache = system, cache
        self.linux, self.windows = Path("linux", PROJECT).absolute(), Path("windows", PROJECT).absolute()
        shutil.copytree(EXAMPLE, self.linux / "example")
        shutil.copy(SMALL, self.linux / "ops é.yaml")
        write(self.linux / "mes notes/ai.onnx/Abs.md", NOTE)
        write(self.linux / "mes notes/figures é/plot.svg", '<svg xmlns="http://www.w3.org/2000/svg">\n</svg>\n')
        write(self.linux / "du code/schémas.py", SCRIPT)
        write(self.linux / "du code/voisin.py", 'DOC = """Met à\nl’échelle."""\n')  # noqa: RUF001
        write(self.linux / "README.md", "# Été\n\n<!-- opdocgen:start -->\n<!-- opdocgen:end -->\n")
        save_model("g (uint8[4] a, float[4] x) => (uint8[4] b, float[4] y) { b = Add(a, a) y = Softmax(x) }", "m.onnx")
        shutil.move("m.onnx", self.linux / "modèle 1.onnx")
        self.check_out()

    def check_out(self):
        git("-C", self.linux, "init")
        git("-C", self.linux, "add", "-A")
        git("-C", self.linux, "commit", "-m", "Change")
        shutil.rmtree(self.windows, ignore_errors=True)
        git("clone", "-c", "core.autocrlf=true", self.linux, self.windows)
        assert b"\r\n" in (self.windows / "README.md").read_bytes()

    def on_windows(self, *arguments, status=0, module="opdocgen"):
        variables = {"OPDOCGEN_CACHE_DIR": windows_path(self._cache)}
        done = self.system.run("-m", module, *map(str, arguments), cwd=self.windows, variables=variables)
        assert done.returncode == status, done.stderr.decode(errors="replace")
        return done

    def on_linux(self, *arguments, status=0):
        done = subprocess.run([*COMMAND, *map(str, arguments)], cwd=self.linux, capture_output=True)
        assert done.returncode == status, done.stderr.decode()
        return done

    def same_output(self, *arguments, status=0):
        """Runs a command on both sides, with backslashes on Windows."""
        expected = self.on_linux(*arguments, status=status)
        done = self.on_windows(*(str(each).replace("/", "\\") for each in arguments), status=status)
        assert (without_lines(done.stdout), done.stderr) == (without_lines(expected.stdout), expected.stderr)
        return done.stdout.decode()

    def same_files(self, *arguments):
        """Renders on both sides, on Windows to a path with a drive letter."""
        self.on_linux("render", *arguments, "-o", "la sortie/où/")
        self.on_windows("render", *arguments, "-o", windows_path(self.windows / "la sortie/où") + "\\")
        expected, written = tree(self.linux / "la sortie"), tree(self.windows / "la sortie")
        assert written.keys() == expected.keys()
        if "html" in arguments:
            del written["où/.opdocgen-manifest.json"], expected["où/.opdocgen-manifest.json"]
            written, expected = (
                {name: without_lines(each) for name, each in side.items()} for side in (written, expected)
            )
        assert [name for name in expected if written[name] != expected[name]] == []
        return written


@pytest.fixture
def sides(windows, tmp_path_factory):
    return Sides(windows, tmp_path_factory.getbasetemp() / "cache é")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_of_every_operator(sides, name):
    choice = ["--providers", "CUDA"] if name == "support" else []
    assert sum(map(len, sides.same_files("--format", name, *choice).values())) > 20_000


def test_the_contrib_pages_and_a_check_of_them_as_git_checks_them_out(sides):
    assert "où/com.microsoft/Attention.md" in sides.same_files("--domains", "com.microsoft")
    sides.check_out()
    arguments = ["render", "--domains", "com.microsoft", "-o", "la sortie\\où"]
    sides.on_windows(*arguments, "--check")
    sides.on_windows(*arguments, "--ops", "Gelu")
    assert set(tree(sides.windows / "la sortie/où/com.microsoft")) == {"Gelu.md", "README.md"}


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["show", "Concat", "--all"], 0, "∞"),
        (["show", "Abs", "--notes", "mes notes"], 0, "Près de zéro"),
        (["show", "échelle", "--source", "du code/schémas.py"], 0, "Met à"),
        (["search", "rotary"], 0, "RotaryEmbedding"),
        (["list", "--provider", "CUDA", "--format", "json"], 0, "GroupQueryAttention"),
        (["list", "--model", "modèle 1.onnx"], 0, "Softmax"),
        (["diff", "17", "21"], 0, "17 → 21"),
        (["diff", "12", "--model", "modèle 1.onnx", "--format", "json"], 0, "meaning-changed"),
        (["compat", "modèle 1.onnx"], 0, "modèle 1.onnx: loads in onnxruntime"),
        (
            ["compat", "modèle 1.onnx", "--against", "onnxruntime==1.20.1", "onnxruntime", "--no-confirm"],
            1,
            "refused by",
        ),
        (["lint", "--source", "ops é.yaml"], 1, "missing-"),
        (["render", "--source", "ops é.yaml", "--format", "changelog"], 0, "# Operator changelog"),
        (["render", "--config", "example/opdocgen.toml", "--check"], 0, ""),
        (["show", "Cônv"], 2, ""),
        (["--version"], 0, "opdocgen"),
    ],
    ids=lambda value: " ".join(value[:2]) if isinstance(value, list) else "",
)
def test_every_command_into_a_pipe(sides, arguments, status, said):
    assert said in sides.same_output(*arguments, status=status)


def test_a_real_network_on_another_drive(sides):
    network = NETWORKS / "light_resnet50.onnx"
    shutil.copy(network, ROOT / ".venv-windows/prefix/drive_c/réseau.onnx")
    printed = sides.on_windows("diff", 21, "--model", "C:\\réseau.onnx").stdout
    assert printed == sides.on_linux("diff", 21, "--model", network).stdout


def test_notes_images_and_hostile_names(sides):
    assert any("plot" in name for name in sides.same_files("--ops", "Abs", "--notes", "mes notes", "--format", "html"))
    for side in (sides.linux, sides.windows):
        shutil.copy(HOSTILE, side)
    sides.same_files("--source", HOSTILE.name)


def test_injection_keeps_the_line_ends_and_an_input_is_guarded_in_any_letter_case(sides):
    sides.same_output("render", "--source", "ops é.yaml", "--format", "summary", "--inject", "-o", "README.md")
    assert (sides.windows / "README.md").read_bytes() == read(sides.linux / "README.md").replace("\n", "\r\n").encode()
    arguments = ["--source", "ops é.yaml", "--format", "summary", "--force", "-o", "OPS é.YAML"]
    assert b"both an input and the output" in sides.on_windows("render", *arguments, status=2).stderr


def test_a_new_project(sides):
    sides.same_output("init", "du code/schémas.py")
    assert read(sides.windows / "opdocgen.toml") == read(sides.linux / "opdocgen.toml")
    sides.same_output("lint")
    sides.on_windows("render")


def test_serve_follows_an_edit(windows):
    # Whatever is written in Rust, as watchfiles is, gets its random numbers from a library that this Wine lacks.
    source = write(
        "random.c", "__declspec(dllexport) int ProcessPrng(void *data, unsigned long long size) { return 1; }"
    )
    subprocess.run([COMPILER, "-shared", "-o", windows.python.with_name("bcryptprimitives.dll"), source], check=True)
    assert windows.run("-m", "opdocgen", "init").returncode == 0
    command = windows.command("-m", "opdocgen", "serve", "--port", "0")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = windows.environment() | {"OPDOCGEN_CACHE_DIR": windows_path(Path("cache").absolute())}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as server:
        deadline = Timer(120, server.kill)  # or a line that never comes would be awaited for ever
        deadline.start()
        try:
            page = re.search(r"http://\S+/", server.stdout.readline())[0] + "com.example/ScaledTanh.html"
            write("ops.yaml", read("ops.yaml").replace("Scales the input.", "Was edited."))
            assert server.stdout.readline() == "Renewed\n"
            assert b"Was edited." in build_opener(ProxyHandler({})).open(page).read()
        finally:
            deadline.cancel()
            server.kill()


def test_a_custom_op_library(sides):
    subprocess.run(["cc", "-shared", "-fPIC", "-w", "-o", sides.linux / "libops.so", DATA / "custom_ops.c"], check=True)
    subprocess.run([COMPILER, "-shared", "-w", "-o", sides.windows / "ops.dll", DATA / "custom_ops.c"], check=True)
    printed = sides.on_windows("show", "Twice", "--source", "ops.dll").stdout
    assert printed == sides.on_linux("show", "Twice", "--source", "libops.so").stdout


def test_the_sphinx_extension(sides):
    write(sides.windows / "le site/conf.py", "extensions = ['opdocgen.sphinx']\nopdocgen_notes = '../mes notes'")
    write(sides.windows / "le site/index.rst", "Title\r\n=====\r\n\r\n.. onnx:operator:: Abs\r\n")
    sides.on_windows("-W", "-n", "-b", "html", "le site", "le site\\_html", module="sphinx")
    assert "Près de zéro" in read(sides.windows / "le site/_html/index.html")
    assert list((sides.windows / "le site/_html/_images").iterdir())
