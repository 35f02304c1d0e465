"""The Sphinx site of every operator: against that of the last release, and built again after an edit."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from tests.bench.measuring import MEGABYTE, OPDOCGEN, Job, compare, comparison_header, header

ROOT = Path(__file__).parent.parent.parent
LAST_RELEASE = "34f1458"
NOTE = Path("notes/ai.onnx/Relu.md")
SETTINGS = 'extensions = ["opdocgen.sphinx"]\nhtml_theme = "furo"\n'


def _install_last_release():
    subprocess.run(["git", "-C", ROOT, "archive", "-o", Path("last.tar").absolute(), LAST_RELEASE], check=True)
    subprocess.run(["tar", "-xf", "last.tar", "--one-top-level=last"], check=True)
    Path("last/templates").rename("last/opdocgen/templates")
    return {"PYTHONPATH": str(Path("last").absolute())}


def _render(name):
    return [*OPDOCGEN, "render", "--format", "sphinx", "--notes", "notes", "-o", name]


def _full_build(name, environment):
    Job(_render(name), environment=environment).seconds()
    Path(name, "conf.py").write_text(SETTINGS)
    build = [sys.executable, "-m", "sphinx", "-q", "-W", "-n", name, f"{name}-built"]
    return Job(build, removed=(f"{name}-built",), environment=environment)


def _edit_note():
    with NOTE.open("a") as note:
        note.write("One more sentence.\n")
    Job(_render("now")).seconds()


def measure():
    NOTE.parent.mkdir(parents=True)
    NOTE.write_text("A note.\n")
    full = _full_build("now", {})
    comparison_header()
    compare("Sphinx site", full, _full_build("then", _install_last_release()), 0.7, rounds=3)
    compare("After an edit of one note", replace(full, removed=(), before=_edit_note), full, 0.15, rounds=3)
    header("Doctrees")
    print(f"| {sum(path.stat().st_size for path in Path('now-built/.doctrees').rglob('*')) / MEGABYTE:.0f} MB |")
