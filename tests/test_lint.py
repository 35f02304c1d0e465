import json
import re

import pytest

import opdocgen
from opdocgen.lint import RULES, lint
from tests.helpers.support import refusal, run, write

CASES = {
    "missing-description": "doc: ''",
    "missing-member-description": "doc: d, inputs: [X]",
    "unused-constraint": "doc: d, type_constraints: [{name: T, types: float}]",
    "undefined-constraint": "doc: d, inputs: [{name: X, type: T, description: d}]",
    "unknown-type": "doc: d, inputs: [{name: X, type: tensor(flaot), description: d}]",
    "repeated-name": "doc: d, inputs: [&x {name: X, description: d}, *x]",
    "variadic-not-last": "doc: d, inputs: [{name: X, option: variadic, description: d}, {name: Y, description: d}]",
    "default-missing": "doc: d, attributes: [{name: a, type: int, description: Default is 3.}]",
    "default-contradicted": "doc: d, attributes: [{name: a, default: 0.5, description: Defaults to 1e-5.}]",
    "unbalanced-code-mark": "doc: an `open mark",
}


def rules_broken(fields):
    return [finding.rule for finding in lint(opdocgen.load(write("op.yaml", f"- {{name: Op, {fields}}}")), {}, [])]


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_finds_its_fault_alone(rule):
    assert rules_broken(CASES[rule]) == [rule]


@pytest.mark.parametrize("typed", ["tensor(float", "tensr(float)", "float double"])
def test_a_malformed_type_is_unknown(typed):
    fields = "doc: d, inputs: [{name: X, type: T, description: d}], type_constraints: [{name: T, types: ['%s']}]"
    assert rules_broken(fields % typed) == ["unknown-type"]


@pytest.mark.parametrize("said", ["Default is 1.6733.", "Default is 1/sqrt(n).", "Default 2 times the size"])
def test_rounded_and_computed_defaults_are_no_finding(said):
    assert rules_broken(f"doc: d, attributes: [{{name: a, default: 1.6732632, description: {said}}}]") == []


def test_real_findings(live_ort):
    findings = json.loads(run("lint", "--format", "json", status=1).stdout)["findings"]
    assert ("unused-constraint", "Tile", "T1") in {(f["rule"], f["operator"], f["subject"]) for f in findings}
    found = {f["operator"] for f in findings if (f["rule"], f["domain"]) == ("missing-description", "com.microsoft")}
    assert found == {s.name for s in live_ort if s.domain == "com.microsoft" and not (s.doc or "").strip()}


def test_ignore():
    assert run("lint", "--ops", "Tile", "--ignore", "unused-constraint").stdout == ""
    assert "did you mean 'unused-constraint'" in refusal("lint", "--ignore", "unused-constraints")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_text_that_a_hash_cuts_short_is_named(newline):
    lines = [
        "name: Pad  # no text",
        "doc: Pads with the valué # of the first element",
        "inputs:",
        "  - name: X",
        "    description: The input. # a real comment",
        "  - name: Y",
        "    description: 'The # of rows' # another",
    ]
    write("ops.yaml", "\ufeff" + newline.join(lines))
    write("notes/ai.onnx/Pad.md", "---\ninputs:\n  - name: X\n    description: Has the # of rows\n---\n")
    printed = run("lint", "--source", "ops.yaml", "--notes", "notes", status=1).stdout
    assert sorted(re.findall(r"Pad-1: cut-at-comment: .* at (\S+)", printed)) == [
        "notes/ai.onnx/Pad.md:4",
        "ops.yaml:2",
    ]
    assert len(printed.splitlines()) == 2


@pytest.mark.parametrize("doc", [r"Write `\` or `\\`.", r"A lone \` is escaped.", "``a ` b`` and `c`"])
def test_a_closed_or_escaped_code_mark_is_no_fault(doc):
    source = write("k.json", json.dumps({"name": "A", "doc": doc}))
    assert run("lint", "--source", source, "--only", "unbalanced-code-mark").stdout == ""
