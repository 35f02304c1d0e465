"""Helpers that several test files share. None of them asks opdocgen for an expected value."""

import copy
import io
import itertools
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from importlib import metadata
from pathlib import Path

import cmarkgfm
import onnx
import pytest
from bs4 import BeautifulSoup
from cmarkgfm.cmark import Options

import opdocgen
from opdocgen import cli
from opdocgen.history import published

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
EXAMPLE = ROOT / "docs" / "example"
SMALL = DATA / "small.yaml"
HOSTILE = DATA / "hostile.yaml"
NETWORKS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
COMMAND = [sys.executable, "-m", "opdocgen"]
NEWER_RELEASE = re.compile(r".* is newer than opdocgen's history.*\n")
old_wheels = pytest.mark.skipif(sys.version_info >= (3, 13), reason="these releases have no wheel for this Python")
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
is_in_history = pytest.mark.skipif(
    metadata.version("onnxruntime") not in published.versions("onnxruntime"),
    reason="this release is newer than the history",
)
on_x86 = pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="has other wheels here")


def in_this_process(arguments):
    """Standard output is a real file, since opdocgen writes to its descriptor."""
    errors = io.StringIO()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, redirect_stdout(output), redirect_stderr(errors):
        status = cli.run(arguments)
        output.seek(0)
        return subprocess.CompletedProcess(arguments, status, output.read(), errors.getvalue())


def run(*arguments, status=0, env=None, cwd=".", keeps_release_warning=False, **options):
    """The command gets a process of its own only for an environment or other options of `subprocess.run`."""
    arguments = list(map(str, arguments))
    if env is None and not options:
        with chdir(cwd):
            done = in_this_process(arguments)
    else:
        environment = {**os.environ, **(env or {})}
        command = [*COMMAND, *arguments]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, cwd=cwd, **options)
    assert done.returncode == status, done.stdout[-2000:] + done.stderr[-2000:]
    if not keeps_release_warning:
        # Every command warns of it on the day of a new release, when the other tests must pass all the same.
        done.stderr = NEWER_RELEASE.sub("", done.stderr)
    return done


def refusal(*arguments, **options):
    """The one line that bad input must get."""
    done = run(*arguments, status=2, **options)
    [line] = done.stderr.splitlines()
    assert line.startswith("opdocgen: error: ")
    assert not done.stdout
    return line


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def parse_model(graph, opset=17, ir_version=8, imports='"com.microsoft": 1'):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}, {imports}]> {graph}')


def parsed(text):
    """`g` alone stands for a graph from `float[2] x` to `float[2] y`, and a model needs no header."""
    text = re.sub(r"^(<.*?> )?g (?=[{<])", r"\1g (float[2] x) => (float[2] y) ", text)
    return onnx.parser.parse_model(text) if text[0] == "<" else parse_model(text, ir_version=10)


def predicted(model, **options):
    """What `compat` makes of the history alone."""
    return opdocgen.compat(model, confirm=False, **options)


def save_model(graph, name="m.onnx", **header):
    onnx.save(parse_model(graph, **header), name)
    return name


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read(path):
    return Path(path).read_text(encoding="utf-8")


def tree(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", read(page))


def html(markup):
    return BeautifulSoup(markup, "html.parser")


def github(markdown):
    """Rendered by GitHub's renderer, with raw HTML let through so that any of it shows up."""
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return html(cmarkgfm.github_flavored_markdown_to_html(markdown, options=options))


def anchors(page):
    slugs = (re.sub(r"[^\w\- ]", "", h.get_text().lower()).replace(" ", "-") for h in page.select("h1, h2, h3, h4"))
    return {*slugs, *(a["name"] for a in page.select("a[name]"))}


def key(schema):
    return schema.domain or "ai.onnx", schema.name, schema.since_version


def schemas_by_key(catalog):
    return {(s.domain, s.name, s.version): s for s in catalog.schemas}


def texts_of(schema):
    members = [*schema.attributes.values(), *schema.inputs, *schema.outputs, *schema.type_constraints]
    return [text for text in [schema.doc, *(member.description for member in members)] if text and text.strip()]


# What each group of these matches is markup in some places and text in others, so a page may show it or not.
_MARKUP = [
    r"(?m)^\s*(```\w*)\s*$",
    r"(<br ?/?>|</?i>)",
    r"(\[)[^\[\]]+(\]\((?:https?://|\w+\.md)[^\s]*?\))",
    r"(?m)^\s*(\|[-:| ]+)$",
    r"(?m)^\s*([-*]|\d+[.)]) +",
    r"(?<![^\s(])(\*\*?)(?:[A-Za-z\"][^*]*?[^\s*]|[a-z])(\1)(?![^\s.,;:)\"])",
    r"(\\)[\[\]<\"]",
]
_TABLE_ROW = r"(?m)^\s*\|.*\|\s*$"
_NOT_COMPARED = r"[`$\s]"


def _pieces(source):
    """The source as patterns in a row, each of them for text that must be shown or for markup that may be."""
    markup = {}
    for row in re.finditer(_TABLE_ROW, source):
        markup |= {i: i for i in range(*row.span()) if source[i] == "|"}
    for match in (match for pattern in _MARKUP for match in re.finditer(pattern, source)):
        for start, end in match.regs[1:]:
            markup |= dict.fromkeys(range(start, end), start)
    for start, places in itertools.groupby(range(len(source)), markup.get):
        signs = re.escape(re.sub(_NOT_COMPARED, "", "".join(source[i] for i in places)))
        yield signs if start is None else f"(?:{signs})?"


def lost_from(source, shown):
    """The first part of `source` that does not follow the one before it in `shown`, or None."""
    pieces, shown = list(_pieces(source)), re.sub(_NOT_COMPARED, "", shown)
    if re.search("".join(pieces), shown):
        return None
    return next(piece for i, piece in enumerate(pieces) if not re.search("".join(pieces[: i + 1]), shown))


def text_of(element):
    """Without the delimiters that Sphinx puts around math."""
    element = copy.copy(element)
    for math in element.select(".math"):
        math.string = math.get_text().strip()[2:-2]
    return element.get_text()


def sphinx_project(pages, conf="", folder="site"):
    write(f"{folder}/conf.py", f"extensions = ['opdocgen.sphinx']\n{conf}\n")
    for name, text in pages.items():
        write(f"{folder}/{name}", text)


def sphinx_build(*options, builder="html", folder="site", strict=True):
    command = [sys.executable, "-m", "sphinx", "-n", "--no-color", "-b", builder, *options, *["-W"] * strict]
    done = subprocess.run([*command, folder, f"{folder}/_{builder}"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-3000:]
    return done
