"""The benchmark behind `make bench`. docs/performance.md has the method and the figures."""

import gc
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import psutil

from opdocgen.rendering.formats import FORMATS
from opdocgen.rendering.prose import markdown, rst
from opdocgen.rendering.prose.parser import parse

ROUNDS = 11
MEGABYTE = 1e6
OPDOCGEN = [sys.executable, "-m", "opdocgen"]
ENVIRONMENT = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "OPDOCGEN_CACHE_DIR": "cache"}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)
UPSTREAM_TARGETS = """\
source = ["onnx"]
targets = [
    {format = "onnx-operators", output = "out/Operators.md"},
    {format = "onnx-changelog", output = "out/Changelog.md"},
    {format = "onnx-operators", output = "out/Operators-ml.md", domains = ["ai.onnx.ml"]},
    {format = "onnx-changelog", output = "out/Changelog-ml.md", domains = ["ai.onnx.ml"]},
]
"""
# Each is repeated into one text: marks that never close, runs of one sign, and many short blocks.
HARD_PIECES = [
    *["*a ", "a* ", "**a *b ", "_a ", "`a ", "` `` ", "[a", "[a](", "<a ", "<i>", "$a ", "$$a ", "http://a(", "&a"],
    *["a", " a", " ", "*", "\\", "[", "a.", "- ", "> ", "|a", "a = b\n", "a\n", "\n", "- a\n", "1. a\n", "> a\n"],
    *["|a|\n|-|\n", "a|b\n", "```\n", "  [\n", "a:\n    b(\n", "# a\n", "a<br>"],
]


@dataclass
class Job:
    command: list[str]
    removed: tuple[str, ...] = ()
    """The folders that are removed before each run."""

    def start(self):
        for folder in self.removed:
            shutil.rmtree(folder, ignore_errors=True)
        return time.perf_counter(), subprocess.Popen(self.command, env=ENVIRONMENT, stdout=subprocess.DEVNULL)

    def seconds(self):
        started, process = self.start()
        if process.wait():
            sys.exit(f"failed: {self.command}")
        return time.perf_counter() - started

    def peak_megabytes(self):
        """Of the process and its children together."""
        _, process = self.start()
        watched, peak = psutil.Process(process.pid), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (watched, *watched.children(recursive=True))))
            time.sleep(0.002)
        return peak / MEGABYTE


def cold(*arguments):
    return Job([*OPDOCGEN, *arguments], removed=("cache", "out"))


def verdict(value, target):
    return f"{target:g} | {'met' if value <= target else 'MISSED'}"


def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}", flush=True)


def compare(name, work, baseline, target, rounds=ROUNDS):
    # The untimed run also warms the file cache, the bytecode and, where it is kept, our own cache.
    peak = work.peak_megabytes()
    pairs = [(work.seconds(), baseline.seconds()) for _ in range(rounds)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    figures = f"{ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} | {verdict(ours / theirs, target)}"
    print(f"| {name} | {figures} | {peak:.0f} MB |", flush=True)


def large_snapshot(count):
    """Copies of the com.microsoft operators and their kernels, no two with the same name or text."""
    command = [*OPDOCGEN, "render", "--domains", "com.microsoft", "--format", "json"]
    real = json.loads(subprocess.check_output(command, env=ENVIRONMENT))
    operators, kernels = [], []
    for i in range(count):
        operator = json.loads(json.dumps(real["operators"][i % len(real["operators"])]))
        name = f"{operator['name']}{i}"
        kernels += (
            {**kernel, "operator": name} for kernel in real["kernels"] if kernel["operator"] == operator["name"]
        )
        for key in ("attributes", "inputs", "outputs", "type_constraints"):
            for member in operator.get(key, ()):
                member["description"] = f"{member.get('description', '')} Copy {i}."
        operators.append({**operator, "name": name, "doc": f"{operator.get('doc', '')}\nCopy {i}."})
    Path(f"{count}.json").write_text(json.dumps({**real, "operators": operators, "kernels": kernels}))
    return cold("render", "--source", f"{count}.json", "-o", "out")


def upstream_generator():
    # It writes to the docs folder two levels above itself.
    for folder in ("copy/defs", "docs"):
        Path(folder).mkdir(parents=True)
    script = shutil.copy(Path(find_spec("onnx").origin).parent / "defs/gen_doc.py", "copy/defs")
    return Job([sys.executable, "-W", "ignore", script])


def speed():
    imports = Job([sys.executable, "-c", "import onnx, onnxruntime"])
    main_job = ["render", "--domains", "com.microsoft", "-o", "out"]
    Path("upstream.toml").write_text(UPSTREAM_TARGETS)
    header("Work", "Median", "Baseline", "Ratio", "Target", "Result", "Peak")
    compare("com.microsoft, cold", cold(*main_job), imports, 1.0)
    compare("com.microsoft, --check", Job([*OPDOCGEN, *main_job, "--check"]), imports, 0.4)
    show = Job([*OPDOCGEN, "show", "Conv"])
    show.seconds()
    compare("show Conv, again", show, imports, 0.4)
    compare("onnx's four files, cold", cold("render", "--config", "upstream.toml"), upstream_generator(), 0.5, 5)
    compare("10,000 operators", large_snapshot(10_000), large_snapshot(1000), 11, 3)
    header("Every operator, cold", "Peak", "Target", "Result")
    for name in FORMATS:
        peak = cold("render", "--format", name, "-o", "out/all").peak_megabytes()
        print(f"| {name} | {peak:.0f} MB | {verdict(peak, 250)} |", flush=True)


def prose():
    gc.disable()  # its passes over the growing result would hide how the rules themselves scale

    def seconds(piece, length):
        gc.collect()
        started = time.process_time()
        blocks = parse.__wrapped__(f"Text:\n{piece * (length // len(piece))}.")
        markdown.write(blocks), rst.write(blocks)
        return time.process_time() - started

    times = {piece: [min(seconds(piece, n) for _ in range(3)) for n in (25_000, 100_000)] for piece in HARD_PIECES}
    header("Repeated piece", "100,000 characters", "Against 25,000 (4 is linear, 16 quadratic)")
    slowest = sorted(times, key=lambda piece: -times[piece][1])[:3]
    steepest = sorted(times, key=lambda piece: times[piece][0] / times[piece][1])[:3]
    for piece in dict.fromkeys(slowest + steepest):
        short, long = times[piece]
        print(f"| {piece!r} | {long:.2f} s | {long / short:.1f} |")


def sphinx():
    header("Site", "furo", "basic", "Ratio", "Target", "Result", "Peak")
    for name, extension in (("sphinx", "opdocgen.sphinx"), ("autodoc", "sphinx.ext.autodoc")):
        cold("render", "--format", name, "-o", name).seconds()
        Path(name, "conf.py").write_text(f"import sys\nsys.path.append({name!r})\nextensions = [{extension!r}]\n")
        build = [sys.executable, "-m", "sphinx", "-q", "-W", "-n", name, "out", "-D"]
        furo, basic = (Job([*build, f"html_theme={theme}"], removed=("out",)) for theme in ("furo", "basic"))
        compare(name, furo, basic, 2, rounds=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in sys.argv[1:]:
            {"speed": speed, "prose": prose, "sphinx": sphinx}[part]()
