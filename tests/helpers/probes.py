"""Holds `--format support-data` against real sessions. `pytest -s` prints the figures."""

import json
from collections import Counter
from itertools import product

from opdocgen.history import ExecutionMode
from opdocgen.model.variables import data_variables
from tools.history.probing import VersionProbes, opsets_of
from tools.history.sessions import sessions_of


class Answers:
    """Reads the JSON as its schema tells another program to."""

    def __init__(self, text, provider):
        data = json.loads(text)
        self.provider = provider
        self.versions = {(each["domain"], each["name"], each["version"]): each for each in data["operators"]}
        [self.releases] = [list(each["releases"]) for each in data["providers"] if each["name"] == provider]

    def _holds(self, item, type_, opset, release):
        first, last = item["opsets"]
        end = self.releases.index(item["last"]) + 1 if item["last"] else None
        is_in_run = release in self.releases[self.releases.index(item["first"]) : end]
        return is_in_run and item["type"] in (type_, None) and first <= opset <= (last or opset)

    def mode(self, key, type_, opset, release):
        entry = self.versions[key]
        items = [item for item in entry["support"] + entry.get("unknown", []) if item["provider"] == self.provider]
        found = [item for item in items if self._holds(item, type_, opset, release)]
        assert len(found) <= 1
        return found[0].get("by", "unknown") if found else None


def probes(kernel_set, opsets):
    """Probes every type of the standard versions in effect at these opsets, and of every version of another domain."""
    with sessions_of(kernel_set) as sessions:
        for schema in kernel_set.release.schemas:
            wanted = [each for each in opsets_of(schema, kernel_set) if schema.domain != "ai.onnx" or each in opsets]
            of_version = VersionProbes(schema, kernel_set, sessions) if wanted else None
            main = data_variables(schema)[0]
            for type_, opset in product(main.types, wanted):
                yield schema, type_, opset, of_version.result(main.name, type_, opset, with_conditions=False)


def compare(text, kernel_set, opsets):
    answers, counts, wrong = Answers(text, kernel_set.provider), Counter(), []
    for schema, type_, opset, result in probes(kernel_set, opsets):
        key = schema.domain, schema.name, schema.version
        if key not in answers.versions:
            counts["of a version that has left"] += 1
        elif result.mode is ExecutionMode.UNKNOWN:
            counts["with no valid node"] += 1
        elif (said := answers.mode(key, type_, opset, kernel_set.version)) == "unknown":
            counts["cannot tell"] += 1
        else:
            counts["compared"] += 1
            counts["running"] += result.mode is not None
            if said != result.mode:
                wrong.append((*key, type_, opset, said, result.mode))
    print(f"\n{kernel_set.build.name} in {kernel_set.release.version} at {opsets}: {dict(counts)}")
    print(f"{len(wrong)} disagree: {wrong}")
    assert counts["compared"] > 3000
    assert counts["running"] > 500
    assert len(wrong) <= counts["compared"] / 1000
    return counts
