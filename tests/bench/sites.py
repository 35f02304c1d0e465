"""The Sphinx site of every operator, against the same site as the first release built it."""

import subprocess
import sys
from pathlib import Path

from tests.bench.measuring import MEGABYTE, OPDOCGEN, Job, compare, comparison_header, header, verdict

ROOT = Path(__file__).parent.parent.parent
FIRST_RELEASE = "d7dee51"


def _install_first_release():
    subprocess.run(["git", "-C", ROOT, "archive", "-o", Path("first.tar").absolute(), FIRST_RELEASE], check=True)
    subprocess.run(["tar", "-xf", "first.tar", "--one-top-level=first"], check=True)
    Path("first/templates").rename("first/opdocgen/templates")
    return {"PYTHONPATH": str(Path("first").absolute())}


def _site(name, environment):
    Job([*OPDOCGEN, "render", "--format", "sphinx", "-o", name], environment=environment).seconds()
    Path(name, "conf.py").write_text('extensions = ["opdocgen.sphinx"]\nhtml_theme = "furo"\n')
    build = [sys.executable, "-m", "sphinx", "-q", "-W", "-n", name, f"{name}-built"]
    return Job(build, removed=(f"{name}-built",), environment=environment)


def measure():
    comparison_header()
    compare("Sphinx site", _site("now", {}), _site("then", _install_first_release()), 0.6, rounds=3)
    now, then = (
        sum(path.stat().st_size for path in Path(f"{name}-built/.doctrees").rglob("*")) / MEGABYTE
        for name in ("now", "then")
    )
    header("Doctrees", "Baseline", "Target", "Result")
    print(f"| {now:.0f} MB | {then:.0f} MB | {verdict(now, 50)} |")
