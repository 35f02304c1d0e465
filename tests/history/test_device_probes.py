"""`--format support-data` against real sessions of DirectML and WebGPU, on software devices."""

import pytest

from opdocgen.history import published
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.release import Scope
from tests.helpers.probes import compare
from tests.helpers.support import on_x86, run
from tools.history import devices

pytestmark = [pytest.mark.slow, pytest.mark.network, on_x86]


def kernels_of(wheel):
    [kernel_set] = kernel_sets(published.releases([wheel], Scope()))
    return kernel_set


@pytest.mark.parametrize(("version", "opsets"), [("1.18.1", (10, 15, 19)), ("1.24.4", (12, 17, 21))])
def test_directml(version, opsets):
    wheel = published.wheels_of("onnxruntime-directml")[version]
    with devices.direct3d():
        compare(run("render", "--format", "support-data").stdout, kernels_of(wheel), opsets)


@pytest.mark.parametrize(("host", "opsets"), [("1.25.1", (12, 17, 22)), ("1.32.0", (15, 20, 24))])
def test_webgpu_also_in_a_host_that_make_history_did_not_probe(host, opsets):
    wheel = published.in_host(published.wheels_of("onnxruntime-ep-webgpu")["0.4.0"], host)
    done = run("render", "--format", "support-data", "--source", "onnx", "--source", f"onnxruntime=={host}")
    compare(done.stdout, kernels_of(wheel), opsets)
