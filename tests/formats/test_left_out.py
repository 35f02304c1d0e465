"""What a user leaves out is in no file that gets published."""

import pytest

from opdocgen.formats import FORMATS
from tests.helpers.support import read, run, tree, write

OPS = """domain: my
operators: [{name: Shown, inputs: X}, {name: SecretOp, inputs: X}]
kernels:
  - {operator: Shown, provider: Acme, opsets: 1+}
  - {operator: Shown, provider: SecretChip, opsets: 1+}
  - {operator: SecretOp, provider: Acme, opsets: 1+}
"""
NOTE = """---
inputs: [{name: X, description: Any. <!-- secret -->}]
---
<!-- secret

in two paragraphs -->
Does it. <!-- secret --> `<!-- in code -->`

## Example
<!-- secret -->
```python
print("<!-- in a fence -->")
```
"""


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_names_it(name):
    (
        write("ops.yaml", OPS),
        write("old.yaml", OPS.replace("Shown, inputs: X", "Shown")),
        write("notes/my/Shown.md", NOTE),
    )
    sources = ["--source", "ops.yaml", "--history", "old.yaml", "--notes", "notes"]
    run("render", *sources, "--exclude", "Secret*", "--providers", "Acme", "--format", name, "-o", "out/")
    written = tree("out")
    assert b"Shown" in b"".join(written.values())
    assert [path for path, content in written.items() if b"secret" in content.lower()] == []


def test_what_only_looks_like_a_comment_stays():
    write("ops.yaml", OPS), write("notes/my/Shown.md", NOTE)
    printed = run("show", "Shown", "--source", "ops.yaml", "--notes", "notes", "--all").stdout
    assert ("`<!-- in code -->`" in printed, '"<!-- in a fence -->"' in printed) == (True, True)


def test_a_snapshot_still_tells_what_was_left_out_from_what_is_gone():
    write("ops.yaml", OPS)
    run("render", "--source", "ops.yaml", "--exclude", "SecretOp", "--format", "json", "-o", "saved.json")
    assert "No changes" in run("diff", "ops.yaml", "saved.json", "--fail-on", "review").stdout
    write("more.yaml", read("ops.yaml").replace("operators: [", "operators: [Gone, "))
    assert "**my.Gone**" in run("diff", "more.yaml", "saved.json", "--fail-on", "breaking", status=1).stdout
