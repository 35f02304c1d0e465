"""`--format support-data` against real sessions of real releases. `pytest -s` prints the figures of the manual."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

import opdocgen
from opdocgen.catalog.coverage import kernel_sets
from opdocgen.catalog.support import Way, main_types
from opdocgen.sources.packages.wheels import installed
from tests.earlier_history import without_releases_from
from tests.support import old_wheels, on_x86, run
from tools.history.findings import depends_on_opset
from tools.history.nodes import known_patterns
from tools.history.probing import VersionProbes, opsets_of, sessions_of

pytestmark = [pytest.mark.slow, pytest.mark.network, on_x86]
CPU = "CPUExecutionProvider"


class Answers:
    """Reads the JSON as its schema tells another program to."""

    def __init__(self, text):
        data = json.loads(text)
        self.versions = {(each["domain"], each["name"], each["version"]): each for each in data["operators"]}
        [self.releases] = [list(each["releases"]) for each in data["providers"] if each["name"] == CPU]

    def _holds(self, item, type_, opset, release):
        first, last = item["opsets"]
        end = self.releases.index(item["last"]) + 1 if item["last"] else None
        is_in_run = release in self.releases[self.releases.index(item["first"]) : end]
        return is_in_run and item["type"] in (type_, None) and first <= opset <= (last or opset)

    def way(self, key, type_, opset, release):
        entry = self.versions[key]
        items = [item for item in entry["support"] + entry.get("unknown", []) if item["provider"] == CPU]
        found = [item for item in items if self._holds(item, type_, opset, release)]
        assert len(found) <= 1
        return found[0].get("by", "unknown") if found else None


@pytest.fixture(scope="module")
def patterns():
    return known_patterns()


def probes(version, opsets, patterns):
    """Probes every standard version that is in effect at one of the opsets, and every version of another domain."""
    [kernel_set] = kernel_sets(opdocgen.load(f"onnxruntime=={version}").releases)
    with installed("onnxruntime", version, Path(sys.executable)) as folder, sessions_of(folder) as sessions:
        for schema in kernel_set.release.schemas:
            wanted = [each for each in opsets_of(schema, kernel_set) if schema.domain != "ai.onnx" or each in opsets]
            of_version = VersionProbes(schema, kernel_set, sessions, patterns) if wanted else None
            for type_ in main_types(schema):
                for opset in wanted:
                    yield schema, type_, opset, of_version.result(type_, opset)


def compare(answers, version, opsets, patterns):
    counts, wrong = Counter(), []
    for schema, type_, opset, result in probes(version, opsets, patterns):
        key = schema.domain, schema.name, schema.version
        if key not in answers.versions:
            counts["of a version that has left"] += 1
        elif result.way is Way.UNKNOWN:
            counts["with no valid node"] += 1
        elif (said := answers.way(key, type_, opset, version)) == "unknown":
            counts["cannot tell"] += 1
        else:
            counts["compared"] += 1
            was_probed = opset == schema.version or depends_on_opset(schema, type_, result)
            counts["not probed by make history"] += not was_probed
            if said != result.way:
                wrong.append((*key, type_, opset, said, result.way))
    print(f"\n{version} at {opsets}: {dict(counts)}, {len(wrong)} disagree: {wrong}")
    assert counts["compared"] > 3000
    assert len(wrong) <= counts["compared"] / 1000
    return counts


@pytest.mark.parametrize(
    ("version", "opsets"),
    [
        pytest.param("1.17.3", (8, 15, 20), marks=old_wheels),
        pytest.param("1.19.2", (12, 16, 21), marks=old_wheels),
        ("1.22.1", (10, 18, 22)),
        ("1.24.4", (14, 20, 25)),
        ("1.28.0", (15, 19, 26)),
        ("1.32.0", (17, 23, 28)),
    ],
)
def test_what_the_history_says_of_a_release(version, opsets, patterns):
    counts = compare(Answers(run("render", "--format", "support-data").stdout), version, opsets, patterns)
    assert counts["not probed by make history"] > 2000
    assert not counts["cannot tell"]


@pytest.mark.parametrize(
    ("version", "opsets"),
    [("1.21.0", (13, 18, 22)), ("1.23.0", (12, 17, 23)), ("1.26.0", (16, 21, 26)), ("1.30.0", (11, 20, 24))],
)
def test_what_is_predicted_for_a_release_that_the_history_has_never_seen(version, opsets, patterns):
    sources = ["--source", "onnx", "--source", f"onnxruntime=={version}"]
    done = run("render", "--format", "support-data", *sources, env=without_releases_from(version, "copy"))
    counts = compare(Answers(done.stdout), version, opsets, patterns)
    assert counts["cannot tell"] < counts["compared"] / 20
