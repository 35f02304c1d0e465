"""A typed file that holds a whole small project: the keys of notes, all its mistakes, and its JSON Schema."""

import json
import re

import jsonschema
import pytest
import yaml

import opdocgen
from opdocgen.sources import typed_schema
from tests.helpers.support import EXAMPLE, ROOT, code_blocks, read, run, write

OPS = """\
domain: com.example
operators:
  - name: Clamp
    doc: Limits values.
    Summary: Keeps each value within bounds.
    category: Limits
    see_also: [Clip, Other]
    attributes:
      - {name: mode, default: hard, allowed: [hard, soft], description: How.}
    examples:
      - name: Soft
        code: helper.make_node("Clamp", ["x"], ["y"], mode="soft")
  - {name: Other, doc: Another., aliases: [second]}
"""
BAD = """\
domain: com.example
colour: red
operators:
  - name: A
    categroy: x
    version: one
    attributes:
      - {name: a, type: int, default: hi}
      - name: b
        alowed: [1]
    inputs:
      - name: X
        option: optinal
        min_arity: many
    examples: [{name: two}]
---
kernels:
  - {operator: B, opsets: 9-1}
  - Zed
"""


def test_the_keys_of_a_note_reach_every_reader():
    write("ops.yaml", OPS)
    page = run("show", "Clamp", "--source", "ops.yaml", "--all").stdout
    for words in ("Keeps each value within bounds.", 'one of `"hard"`, `"soft"`', "See also: `Clip`", 'mode="soft"'):
        assert words in page
    assert "Other" in run("search", "second", "--source", "ops.yaml").stdout
    only = opdocgen.select(opdocgen.load("ops.yaml"), ops="Clamp")
    assert "Limits" in opdocgen.render(only)["com.example/README.md"]
    assert run("lint", "--source", "ops.yaml").stdout == ""


def test_an_edit_of_only_such_a_key_renews_the_page():
    for summary in ("Keeps", "Holds"):
        run("render", "--source", write("ops/a.yaml", OPS.replace("Keeps", summary)).parent, "-o", "out")
        assert f"{summary} each value" in read("out/com.example/Clamp.md")


def test_a_notes_own_file_adds_to_them_and_comes_first():
    write("ops.yaml", OPS)
    write(
        "notes/com.example/Clamp.md", "---\nsummary: Mine.\nattributes: [{name: mode, description: More.}]\n---\nText."
    )
    page = run("show", "Clamp", "--source", "ops.yaml", "--notes", "notes").stdout
    assert all(words in page for words in ("Mine.", "More.", "Text.", '`"soft"`', "See also"))
    assert "Keeps each" not in page


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_mistake_is_named_with_its_line(line_end):
    write("bad.yaml", "\ufeff" + BAD.replace("\n", line_end))
    said = run("lint", "--source", "bad.yaml", status=2).stderr.splitlines()
    causes = {2: "'colour'", 5: "'category'?", 6: "`int`", 8: '"hi"', 10: "'allowed'?", 13: "'optional'?"}
    causes |= {14: "`int`", 15: "'code' is missing; add it", 18: "'9-1'", 19: "'Zed'"}
    assert [int(re.search(r"bad\.yaml:(\d+): ", line)[1]) for line in said] == list(causes)
    assert all(cause in line for cause, line in zip(causes.values(), said, strict=True))


def test_a_mistake_in_json_has_its_line_too():
    write("bad.json", json.dumps([{"name": "A"}, {"name": "B", "version": "x"}], indent=1))
    assert "bad.json:7: B: " in run("lint", "--source", "bad.json", status=2).stderr


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ('make_node("Clamp", ["x"], ["y"], moed="soft", domain="com.example")', "did you mean 'mode'?"),
        ('helper.make_node(op_type="Clamp", inputs=[], outputs=[], mode="firm")', "mode cannot be 'firm'"),
        ("Clamp(x, mode=3)", "mode cannot be 3"),
        ("Clamp(x", "is no Python"),
        ('make_node("Other", [], [], moed=1); Clamp(mode=open("made", "w").name, **more)', ""),
    ],
)
def test_lint_holds_an_example_against_the_operator_and_runs_nothing(call, said, tmp_path):
    write("ops.yaml", OPS)
    write("notes/com.example/Clamp.md", f"## Example\n\n```python\n{call}\n```\n")
    found = run("lint", "--source", "ops.yaml", "--notes", "notes", status=int(bool(said))).stdout
    assert said in found
    assert not (tmp_path / "made").exists()


def test_lint_reads_a_typed_example_too():
    write("ops.yaml", OPS.replace('mode="soft"', 'mode="sfot"'))
    assert "example-contradicted: in 'Soft'" in run("lint", "--source", "ops.yaml", status=1).stdout


def test_the_json_schema_takes_what_the_manual_types_and_refuses_slips():
    assert read(ROOT / "docs" / "typed.schema.json") == typed_schema.json_schema()
    validator = jsonschema.Draft202012Validator(json.loads(typed_schema.json_schema()))
    shown = [block for page in (ROOT / "docs").glob("*.md") for block in code_blocks(page, "yaml")]
    typed = [block for block in shown if re.search(r"(?m)^(operators|kernels|type_constraints):", block)]
    assert len(typed) > 3
    for text in (*typed, OPS.replace("Summary", "summary"), read(EXAMPLE / "ops.yaml"), "[A, B]", "kernels: [Abs]"):
        validator.validate(yaml.safe_load(text))
    for text in ("operators: [{name: A, categroy: x}]", "kernels: [{opsets: 1}]", "{name: A, version: x}", "colour: 1"):
        assert not validator.is_valid(yaml.safe_load(text))
