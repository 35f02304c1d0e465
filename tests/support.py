"""Helpers that several test files share. None of them asks opdocgen for an expected value."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cmarkgfm
import onnx
from bs4 import BeautifulSoup
from cmarkgfm.cmark import Options

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
EXAMPLE = ROOT / "docs" / "example"
SMALL = DATA / "small.yaml"
HOSTILE = DATA / "hostile.yaml"
NETWORKS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
COMMAND = [sys.executable, "-m", "opdocgen"]


def run(*arguments, status=0, env=None, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        **options,
    )
    assert done.returncode == status, done.stdout[-2000:] + done.stderr[-2000:]
    return done


def refusal(*arguments, **options):
    """The one line that bad input must get."""
    done = run(*arguments, status=2, **options)
    [line] = done.stderr.splitlines()
    assert line.startswith("opdocgen: error: ")
    assert not done.stdout
    return line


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
    return html(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))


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


_MARKUP = [
    (r"(?m)^\s*```\w*\s*$", ""),
    (r"<br ?/?>|</?i>", ""),
    (r"\[([^\[\]]+)\]\((?:https?://|\w+\.md)[^\s]*?\)", r"\1"),
    (r"(?m)^\s*\|[-:| ]+$", ""),
    (r"(?m)^\s*\|.*\|\s*$", lambda row: row[0].replace("|", "")),
    (r"(?m)^\s*(?:[-*]|\d+[.)]) +", ""),
    (r"(?<![^\s(])(\*\*?)([A-Za-z\"][^*]*?[^\s*]|[a-z])\1(?![^\s.,;:)\"])", r"\2"),
    (r"\\([\[\]<\"])", r"\1"),
    (r"[`$\s]", ""),
]


def lost_from(source, shown):
    """Where the first word or sign of `source` is missing from `shown`, or None. Markup may go."""
    for pattern, replacement in _MARKUP:
        source = re.sub(pattern, replacement, source)
    remaining = iter(shown)
    return next((source[max(i - 30, 0) : i + 30] for i, sign in enumerate(source) if sign not in remaining), None)


def sphinx_project(pages, conf="", folder="site"):
    write(f"{folder}/conf.py", f"extensions = ['opdocgen.sphinx']\n{conf}\n")
    for name, text in pages.items():
        write(f"{folder}/{name}", text)


def sphinx_build(*options, builder="html", folder="site", strict=True):
    command = [sys.executable, "-m", "sphinx", "-n", "--no-color", "-b", builder, *options, *["-W"] * strict]
    done = subprocess.run([*command, folder, f"{folder}/_{builder}"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-3000:]
    return done
