"""On the day of a new onnxruntime, the installed release is newer than the history."""

import json
import os
import re
import subprocess
import sys

import onnxruntime
import pytest

from opdocgen.history import published
from tests.helpers.earlier_history import without_releases_from
from tests.helpers.support import github, is_in_history, read, run, save_model, tree

pytestmark = [pytest.mark.slow, is_in_history]
INSTALLED = onnxruntime.__version__


@pytest.fixture(scope="module")
def last_known():
    versions = published.versions("onnxruntime-gpu")
    return versions[versions.index(INSTALLED) - 1]


@pytest.fixture(scope="module")
def on_that_day(tmp_path_factory):
    variables = without_releases_from(INSTALLED, tmp_path_factory.mktemp("copy"))

    def run_with_one_warning(*arguments):
        done = run(*arguments, env=variables, keeps_release_warning=True)
        [warning] = done.stderr.splitlines()
        assert f"onnxruntime {INSTALLED} is newer than opdocgen's history" in warning
        return done.stdout

    return run_with_one_warning


def test_the_pages_keep_cuda_under_the_name_of_the_last_known_build(on_that_day, last_known):
    on_that_day("render", "--domains", "com.microsoft", "-o", "pages")
    assert sum(bool(re.search(rb"Runs on [^.]*CUDA", text)) for text in tree("pages").values()) > 80
    text = github(read("pages/README.md")).get_text()
    assert f"CPU is as in onnxruntime 1.16.0 to {INSTALLED}." in text
    assert f"CUDA is as in onnxruntime-gpu 1.16.0 to {last_known}." in text
    assert f"onnxruntime-gpu {INSTALLED}" not in text


def test_the_provider_is_still_known(on_that_day):
    assert "com.microsoft.PackedAttention\t" in on_that_day("list", "--provider", "CUDA", "--domains", "com.microsoft")


def test_the_data_names_the_releases_of_each_provider(on_that_day, last_known):
    data = json.loads(on_that_day("render", "--format", "support-data", "--ops", "HardSwish"))
    assert [list(each["releases"])[-1] for each in data["providers"][:3]] == [INSTALLED, last_known, "1.24.4"]
    on_the_cpu = [each for each in data["operators"][0]["support"] if each["provider"] == "CPUExecutionProvider"]
    assert ("function", None) in [(each["by"], each["last"]) for each in on_the_cpu if each["type"] == "tensor(float)"]


@pytest.mark.slow
@pytest.mark.network
def test_history_check_names_the_release():
    variables = os.environ | without_releases_from(INSTALLED, "copy")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "tools.history.check"], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stderr
    assert f"onnxruntime: the history lacks {INSTALLED}" in done.stdout
    assert "onnxruntime-directml: the history lacks nothing" in done.stdout


def test_compat_still_answers(on_that_day):
    model = save_model("g (uint8[4] a) => (uint8[4] b) { b = Add(a, a) }")
    assert INSTALLED in on_that_day("compat", model, "--against", "onnxruntime")
