"""`diff` between two releases of the built-in history, and its agreement with the changelog and the pages."""

import json
from collections import Counter

import pytest

import opdocgen
from opdocgen.changes.releases import ReleaseSet
from opdocgen.changes.wording import message
from opdocgen.history import published
from opdocgen.history.operators import History
from opdocgen.history.published import kernel_releases
from opdocgen.history.upgrades import changes_by_version
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.providers import PROVIDERS
from opdocgen.model.release import Scope
from tests.helpers.support import is_in_history, old_wheels, refusal, run, save_model

BITS = """g (float[1,32] a, uint8[2,{blocks},{bytes}] b, float[{scales}] s) => (y) {{
    y = com.microsoft.MatMulNBits<K=32, N=2, bits=4, block_size={size}>(a, b, s) }}"""


def bits_model(size):
    return save_model(BITS.format(size=size, blocks=32 // size, bytes=size // 2, scales=64 // size))


def changes(*arguments, **options):
    return json.loads(run("diff", *arguments, "--format", "json", **options).stdout)["changes"]


def test_it_needs_no_download_and_has_every_kind_of_fact():
    found = changes("1.20.1", "1.32.0", env={"OPDOCGEN_CACHE_DIR": "empty", "UV_OFFLINE": "1"})
    kinds = {each["kind"] for each in found}
    assert {"attribute-added", "kernel-gained", "value-gained", "value-lost", "limit-raised", "table-gained"} <= kinds
    assert {each["subject"] for each in found} >= set(PROVIDERS) - {"WebGpuExecutionProvider", "NnapiExecutionProvider"}
    [limit] = [each for each in found if each["subject"] == "IR version"]
    assert (limit["old"], limit["new"]) == (10, 14)


def test_what_breaks_comes_first():
    assert run("diff", "1.20", "v1.32.0", "--domains", "com.microsoft").stdout.split("\n### ")[1].startswith("Breaking")


def test_a_downgrade_lowers_the_limits():
    printed = run("diff", "1.32.0", "1.20.1", "--domains", "ai.onnx.ml", "--fail-on", "breaking", status=1).stdout
    assert "**Any model**: the newest IR version that loads goes from `14` to `10`" in printed


NAMED = pytest.param(["onnxruntime==1.20.1", "onnxruntime"], marks=[pytest.mark.network, old_wheels, is_in_history])


@pytest.mark.parametrize("points", [["1.20.1", "1.32.0"], NAMED])
def test_a_lost_value_fails_the_gate_of_a_model_that_has_it(points):
    gate = ["diff", *points, "--fail-on", "breaking", "--model"]
    assert "with `block_size` set to `8`" in run(*gate, bits_model(8), status=1).stdout
    run(*gate, bits_model(16))


@pytest.mark.parametrize("points", [["1.20.1", "1.32.0"], NAMED])
def test_a_provider_is_compared_and_no_other(points):
    found = changes(*points, "--provider", "CUDA", "--ops", "SkipLayerNormalization")
    [gain] = [each for each in found if each["kind"].startswith(("kernel", "running"))]
    assert gain["message"] == "gains a CUDA kernel for `T = tensor(bfloat16)`"


def test_it_names_the_packages_that_have_other_numbers():
    assert "DirectML from 1.20.1 to 1.24.4" in run("diff", "1.20.1", "1.32.0", "--provider", "DirectML").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["1.20.1", "1.99.0"], "onnxruntime==1.99.0 to download it"),
        (["1.15", "1.20.1"], "name 1.16.0"),
        (["1.32.0", "1.20.1", "--provider", "WebGPU"], "no kernels of WebGPU are known for 1.20.1"),
        (["1.20.1", "21"], "two or more releases"),
    ],
)
def test_bad_points(arguments, words):
    assert words in refusal("diff", *arguments)


@is_in_history
@pytest.mark.parametrize(("old", "new"), [("1.19.2", "1.20.0"), ("1.21.0", "1.21.1"), ("1.26.0", "1.27.0")])
def test_diff_the_changelog_and_the_pages_agree(old, new):
    """Every provider has both of these releases, or neither."""
    catalog = opdocgen.load("onnxruntime")
    history = History(catalog, None, kernel_sets(kernel_releases(catalog, history=True)))

    def told(events):
        entries = [entry for event in events if event.version == new for entry in event.entries]
        return Counter((each.operator.key, message(change)) for each in entries for change in each.changes)

    in_changelog = told(history.events())
    on_pages = told(event for operator in catalog.operators for event in history.of(operator).events)
    in_diff = Counter()
    for each in changes(old, new):
        # A changelog has the limits above a release's changes, and a standard signature under its opset.
        is_of_a_provider = each["subject"] in PROVIDERS or each["kind"].startswith("value-")
        if each["operator"] and (is_of_a_provider or not each["domain"].startswith("ai.onnx")):
            in_diff[(each["domain"], each["operator"]), each["message"]] += 1
    assert in_diff == in_changelog
    operators = {each.key for each in catalog.operators}
    assert {key for key in in_changelog if key[0] in operators} == on_pages.keys()


@pytest.mark.parametrize("package", ["onnxruntime", "onnxruntime-gpu", "onnxruntime-directml", "onnxruntime-web"])
def test_the_stored_changes_are_current(package):
    wheels = [published.wheels_of(package)[each] for each in ("1.19.2", "1.20.0")]
    old, new = (ReleaseSet([each]) for each in published.releases(wheels, Scope()))
    [provider] = new.kernel_sets
    compared = {
        (*key, version, message(change))
        for key in new.releases[0].versions_by_operator
        for version, own in changes_by_version(old, new, key, provider).items()
        for change in own
    }
    stored = {
        (each["domain"], each["operator"], each["new_version"], each["message"])
        for each in changes("1.19.2", "1.20.0")
        if each["subject"] == provider or (each["kind"].startswith("value-") and package == "onnxruntime")
    }
    assert stored == compared, "run `make history`"
    assert stored
