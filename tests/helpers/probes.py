"""Holds `--format support-data` against real sessions. `pytest -s` prints the figures of the manual."""

import json
from collections import Counter
from functools import cache

from opdocgen.history import ExecutionMode
from opdocgen.model import main_types
from tools.history.nodes import known_patterns
from tools.history.probing import VersionProbes, opsets_of
from tools.history.sessions import sessions_of

patterns = cache(known_patterns)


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
            of_version = VersionProbes(schema, kernel_set, sessions, patterns()) if wanted else None
            for type_ in main_types(schema):
                for opset in wanted:
                    result = of_version.result(type_, opset)
                    is_tried = opset == schema.version or of_version.depends_on_opset(type_, result)
                    yield schema, type_, opset, result, is_tried and of_version.may_run(type_)


def compare(text, kernel_set, opsets):
    answers, counts, wrong = Answers(text, kernel_set.provider), Counter(), []
    for schema, type_, opset, result, was_probed in probes(kernel_set, opsets):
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
            counts["not probed by make history"] += not was_probed
            if said != result.mode:
                wrong.append((*key, type_, opset, said, result.mode))
    print(f"\n{kernel_set.build.name} in {kernel_set.release.version} at {opsets}: {dict(counts)}")
    print(f"{len(wrong)} disagree: {wrong}")
    assert counts["compared"] > 3000
    assert counts["running"] > 500
    assert len(wrong) <= counts["compared"] / 1000
    return counts
