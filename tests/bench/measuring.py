"""Times whole processes against each other, and prints the rows of a Markdown table."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import psutil

ROUNDS = 21
MEGABYTE = 1e6
OPDOCGEN = [sys.executable, "-m", "opdocgen"]
ENVIRONMENT = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "OPDOCGEN_CACHE_DIR": "cache"}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass
class Job:
    command: list[str]
    removed: tuple[str, ...] = ()
    """The folders that are removed before each run."""
    environment: dict[str, str] = field(default_factory=dict)
    before: Callable[[], None] | None = None
    """What is done before each run, and not timed."""

    def start(self, **options):
        if self.before:
            self.before()
        for folder in self.removed:
            shutil.rmtree(folder, ignore_errors=True)
        environment = ENVIRONMENT | self.environment
        return time.perf_counter(), subprocess.Popen(
            self.command, env=environment, stdout=subprocess.DEVNULL, **options
        )

    def _check(self, process):
        if process.wait():
            sys.exit(f"failed: {self.command}")

    def seconds(self):
        started, process = self.start()
        self._check(process)
        return time.perf_counter() - started

    def peak_megabytes(self):
        _, process = self.start()
        peak = watch_memory(process)
        self._check(process)
        return peak

    def on_one_core(self):
        return replace(self, command=["taskset", "--cpu-list", "0", *self.command])


def watch_memory(process):
    """Waits for the process, and gives the most megabytes that it and its children held together."""
    watched, peak = psutil.Process(process.pid), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (watched, *watched.children(recursive=True))))
        time.sleep(0.005)
    return peak / MEGABYTE


def cold(*arguments):
    return Job([*OPDOCGEN, *arguments], removed=("cache", "out"))


def warm(*arguments):
    return Job([*OPDOCGEN, *arguments])


def verdict(value, target):
    if target is None:
        return "none | "
    return f"{target:g} | {'met' if value <= target else 'MISSED'}"


def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}", flush=True)


def comparison_header():
    header("Work", "Median", "Baseline", "Ratio", "Target", "Result", "Peak")


def compare(name, work, baseline, target, rounds=ROUNDS):
    # The untimed run also warms the file cache, the bytecode and, where it is kept, our own cache.
    peak = work.peak_megabytes()
    pairs = [(work.seconds(), baseline.seconds()) for _ in range(rounds)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    figures = f"{ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} | {verdict(ours / theirs, target)}"
    print(f"| {name} | {figures} | {peak:.0f} MB |", flush=True)
