"""What `--format support-data` predicts for a release that the history lacks, against probes of its CPU."""

import pytest

import opdocgen
from opdocgen.model.kernels import kernel_sets
from tests.helpers.earlier_history import without_releases_from
from tests.helpers.probes import compare
from tests.helpers.support import on_x86, run

pytestmark = [pytest.mark.slow, pytest.mark.network, on_x86]


def cpu_of(version):
    [kernel_set] = kernel_sets(opdocgen.load(f"onnxruntime=={version}").releases)
    return kernel_set


@pytest.mark.parametrize(
    ("version", "opsets"),
    [
        ("1.21.0", (13, 18, 22)),
        ("1.23.0", (12, 17, 23)),
        ("1.24.1", (14, 19, 24)),
        ("1.27.0", (16, 21, 26)),
        ("1.29.0", (15, 22, 25)),
        ("1.31.1", (11, 20, 24)),
    ],
)
def test_what_is_predicted_for_a_release_that_the_history_has_never_seen(version, opsets):
    sources = ["--source", "onnx", "--source", f"onnxruntime=={version}"]
    done = run("render", "--format", "support-data", *sources, env=without_releases_from(version, "copy"))
    counts = compare(done.stdout, cpu_of(version), opsets)
    assert counts["cannot tell"] < counts["compared"] / 20
