"""Notes: what they add, what they may not change, and how they reach each format."""

import json
import os
from pathlib import Path
from urllib.parse import unquote

import onnxruntime_extensions
import pytest

from tests.helpers.support import ROOT, github, html, read, refusal, run, sphinx_build, sphinx_project, tree, write

PICTURE = (ROOT / "docs" / "operator-page.png").read_bytes()
CONV = """---
category: Neural networks
see_also: [ConvTranspose, com.microsoft.FusedConv, "https://example.org/a,b"]
inputs: [{name: W, description: Pack it *first*.}]
attributes:
  - {name: auto_pad, allowed: [NOTSET, VALID]}
---
<!-- not for readers -->
Our {{ 7*7 }} chips {% raw %} like [small kernels][small] <script>x</script>.

![A picture](../pictures/my%20conv.png)

## Example: one node

```python
node = make_node("Conv")
```

## Caveats

Only 2-D.

[small]: https://example.org/small
"""
SELECTION = ["--ops", "Conv", "ConvTranspose", "Abs", "--domains", "ai.onnx"]


@pytest.fixture
def notes():
    write("notes/ai.onnx/Conv.md", CONV)
    write("notes/pictures/my conv.png", PICTURE)
    write("notes/README.md", "About this folder.")
    return ["--notes", "notes"]


def check_conv(page):
    text = " ".join(page.get_text().split())
    assert "Conv( X: T, W: T, B?: T, *," in text
    order = [
        "The convolution operator",
        "Our {{ 7*7 }} chips {% raw %} like small kernels <script>x</script>.",
        "Only 2-D.",
    ]
    assert sorted(order, key=text.index) == order
    for words in ('one of "NOTSET", "VALID"', "Pack it first.", "Example: one node", "com.microsoft.FusedConv"):
        assert words in text
    assert (text.count("Only 2-D."), "not for readers" in text) == (1, False)
    assert page.select("a[href='https://example.org/small']")
    assert page.select("a[href='https://example.org/a,b']")


def test_a_note_adds_to_a_standard_operator(notes):
    run("render", *notes, *SELECTION, "-o", "out")
    page = github(read("out/ai.onnx/Conv.md"))
    check_conv(page)
    assert page.select("a[href='../ai.onnx/ConvTranspose.md']")
    [image] = page.select("img[alt='A picture']")
    assert Path("out/ai.onnx", image["src"]).read_bytes() == PICTURE
    index = github(read("out/ai.onnx/README.md"))
    groups = {h.get_text(): [a.get_text() for a in h.find_next("table")("a")] for h in index("h2")[:3]}
    assert groups == {"Arithmetic": ["Abs"], "Convolution": ["ConvTranspose"], "Neural networks": ["Conv"]}
    assert "Only 2-D." in run("show", "Conv-11", *notes).stdout


def test_a_changed_note_or_image_makes_the_output_stale(notes):
    arguments = ["render", *notes, *SELECTION, "-o", "out"]
    run(*arguments)
    run(*arguments, "--check")
    write("notes/pictures/my conv.png", PICTURE + b"\r\n")
    run(*arguments, "--check", status=1)
    run(*arguments)
    run(*arguments, "--check")
    assert list(tree("out/opdocgen-images").values()) == [PICTURE + b"\r\n"]
    write("notes/ai.onnx/Conv.md", CONV.replace("2-D", "3-D"))
    run(*arguments, "--check", status=1)


def test_a_note_changes_no_snapshot_and_is_no_output(notes):
    arguments = ["render", *SELECTION, "--format"]
    assert run(*arguments, "json", *notes).stdout == run(*arguments, "json").stdout
    assert "both an input" in refusal("render", *notes, *SELECTION, "-o", "notes", "--force")
    run(*arguments, "onnx-operators", *notes, "-o", "docs/Operators.md")
    assert "](../notes/pictures/my%20conv.png)" in read("docs/Operators.md")


@pytest.mark.slow
def test_sphinx(notes):
    run("render", *notes, *SELECTION, "--format", "sphinx", "-o", "site/all")
    index = ".. toctree::\n\n   all/index\n\n.. onnx:operator:: Conv\n   :no-index:\n"
    sphinx_project({"index.rst": f"Title\n=====\n\n{index}"}, "opdocgen_notes = '../notes'")
    sphinx_build()
    for name in ("index.html", "all/ai.onnx/Conv.html"):
        page = html(read(f"site/_html/{name}"))
        check_conv(page)
        assert (
            Path("site/_html", name).parent / unquote(page.select_one("img[alt='A picture']")["src"])
        ).read_bytes() == PICTURE
    assert "Neural networks" in read("site/_html/all/ai.onnx/index.html")
    write("notes/ai.onnx/Conv.md", CONV.replace("2-D", "3-D"))
    sphinx_build()
    assert "Only 3-D." in read("site/_html/index.html")


@pytest.mark.parametrize("name", ["autodoc", "docfx"])
def test_the_other_formats(notes, name):
    run("render", *notes, *SELECTION, "--format", name, "-o", "out")
    everything = b"".join(tree("out").values())
    assert all(
        words in everything for words in (b"Only 2-D.", b"Pack it", b"Example: one node", b"opdocgen-images/my-conv")
    )


def test_a_note_names_and_describes_what_a_library_left_bare():
    front = "inputs: [{name: text, description: The strings.}]\noutputs: [{description: In lower case.}]\n"
    front += "attributes: [{name: mode, type: string, default: lower, allowed: [lower, upper]}]\n"
    write("notes/ai.onnx.contrib/StringLower.md", f"---\n{front}see_also: StringNormalizer\n---\nLowers. Always.")
    write("opdocgen.toml", f"source = ['{onnxruntime_extensions.get_library_path()}']\nnotes = 'notes'")
    text = github(run("show", "StringLower").stdout).get_text()
    for words in ("text: tensor(string)", 'mode: string = "lower"', "In lower case.", "See also: StringNormalizer."):
        assert words in text
    assert "Input0" not in text
    assert run("list", "--ops", "StringLower").stdout.endswith("\tLowers.\n")
    findings = json.loads(run("lint", "--ops", "StringLower", "--format", "json", status=1).stdout)["findings"]
    assert [each["message"] for each in findings] == ["no description for mode"]


def test_a_note_as_windows_saves_it():
    write("clean/ai.onnx/Abs.md", "---\ncategory: Math\nsee_also: [Neg, Sign]\n---\nText.\n")
    write("saved/AI.ONNX/abs.MD", "\ufeff\r\n--- \r\nCategory: ' Math '\r\nSee Also: Neg, Sign\r\n---\r\n\r\nText.")
    assert run("show", "Abs", "--notes", "saved").stdout == run("show", "Abs", "--notes", "clean").stdout


@pytest.mark.parametrize(
    ("name", "front", "said"),
    [
        ("ai.onnx/Cnov.md", "", "unknown operator 'Cnov'; did you mean 'Conv'?"),
        ("ai.onx/Nothing.md", "", "did you mean 'ai.onnx'?"),
        ("ai.onnx/FastGelu.md", "", "did you mean the folder 'com.microsoft'?"),
        ("Conv.md", "", "move it to notes/<domain>/Conv.md"),
        ("ai.onnx/Conv.md", "attributes: [{name: stride}]", "unknown attribute 'stride'; did you mean 'strides'?"),
        ("ai.onnx/Gather.md", "inputs: [{name: indexes}]", "unknown input 'indexes'; did you mean 'indices'?"),
        ("ai.onnx/Conv.md", "outputs: [Y, Z]", "Conv has only these outputs: Y"),
        ("ai.onnx/Conv.md", "see_also: [ConvTransposed]", "did you mean 'ConvTranspose'?"),
        ("ai.onnx/Conv.md", "attributes: [{name: group, default: 2}]", "has the default 1"),
        ("ai.onnx/Conv.md", "attributes: [{name: group, type: string}]", "has the type int, not string"),
        ("ai.onnx/Conv.md", "attributes: [{name: group, allowed: [2]}]", "is not among `allowed`"),
        ("ai.onnx/Conv.md", "attributes: [{name: group, allowed: [one]}]", "is no int"),
        ("ai.onnx/Conv.md", "categroy: Math", "did you mean 'category'?"),
        ("ai.onnx/Conv.md", "category: a\ncategory: b", "line 3"),
        ("ai.onnx/Conv.md", "---\n![gone](gone.png)", "cannot read notes/ai.onnx/gone.png"),
        ("ai.onnx/Conv.md", "---\n![secret](Conv.md)", "has none of the suffixes"),
    ],
)
def test_a_note_that_has_drifted(name, front, said):
    write(f"notes/{name}", f"---\n{front}\n---\n")
    line = refusal("list", "--notes", "notes", "--ops", "Abs")
    assert said in line
    assert f"notes/{name}" in line


def test_a_run_for_one_domain_passes_over_the_notes_on_others(notes):
    assert run("list", *notes, "--domains", "com.microsoft").stderr == ""


@pytest.mark.parametrize(
    ("sources", "said"), [(["mine.yaml", "onnx"], "hides"), (["onnx", "mine.yaml"], "is hidden by")]
)
def test_a_bare_entry_points_to_notes(sources, said):
    write("mine.yaml", "{name: Conv, version: 11, doc: One more sentence.}")
    warning = run("list", "--ops", "Conv", *(f"--source={each}" for each in sources)).stderr
    assert f"{said} the schema of onnx" in warning
    assert "DIR/ai.onnx/Conv.md and pass --notes DIR" in warning


@pytest.mark.parametrize(
    ("name", "said"), [("Relu.md", "limit of 1 MiB; shorten it"), ("large.png", "limit of 16 MiB; scale it down")]
)
def test_a_file_past_its_limit(name, said):
    write("notes/ai.onnx/Relu.md", "![large](large.png)")
    write("notes/ai.onnx/large.png", "")
    os.truncate(f"notes/ai.onnx/{name}", 17 * 1024 * 1024)
    assert said in refusal("show", "Relu", "--notes", "notes")


def test_a_value_takes_the_type_of_its_attribute():
    write("ops.yaml", "{name: Op, attributes: [{name: s, type: floats}, {name: r, type: float, required: true}]}")
    arguments = ["show", "Op", "--source", "ops.yaml", "--notes", "notes"]
    write("notes/ai.onnx/Op.md", "---\nattributes: [{name: s, default: 0.5}, {name: r, allowed: [0.25, 1]}]\n---\n")
    page = run(*arguments).stdout
    assert "s: floats = [0.5]" in page
    assert "r=0.25," in page
    write("notes/ai.onnx/Op.md", "---\nattributes: [{name: s, type: int, default: 1}]\n---\n")
    assert "has the type floats, not int" in refusal(*arguments)


def test_an_image_in_a_members_description_is_copied():
    write("notes/ai.onnx/Abs.md", "---\ninputs: [{name: X, description: 'See ![a plot](plot.png).'}]\n---\n")
    write("notes/ai.onnx/plot.png", PICTURE)
    run("render", "--ops", "Abs", "--notes", "notes", "-o", "out")
    image = github(read("out/ai.onnx/Abs.md")).select_one("img")
    assert Path("out/ai.onnx", image["src"]).read_bytes() == PICTURE


@pytest.mark.parametrize("pieces", [(0, 1, 2), (0, 2, 1)])
def test_a_link_that_is_defined_on_the_other_side_of_an_example(pieces):
    texts = ["See [one][r].", "## Example\n\nAnd [two][r].\n\n```python\nx = 1\n```", "[r]: https://example.org/r"]
    write("notes/ai.onnx/Abs.md", "\n\n".join(texts[position] for position in pieces))
    page = github(run("show", "Abs", "--all", "--notes", "notes").stdout)
    assert [link.get_text() for link in page.select("a[href='https://example.org/r']")] == ["one", "two"]
    assert "[r]" not in page.get_text()


def shown(note, *options):
    write("notes/ai.onnx/Abs.md", note)
    return " ".join(github(run("show", "Abs", "--all", "--notes", "notes", *options).stdout).get_text().split())


@pytest.mark.parametrize(
    "note",
    [
        "<!-- a --> keep this\n\nA paragraph.\n\n<!-- b -->\n",
        "<!-- a\n\nstill a -->\nkeep <!-- b --> this\n\n- item\n  <!-- c -->\n\n> <!-- d --> quoted",
        "````text\n```\n<!-- shown -->\n```\n````\n\n`<!-- code -->` and\n\n    <!-- indented -->",
        "<!-- a\n\nb --> after a long comment",
        "One <!-- ![gone](gone.png) --> line.\n\n<!--\n![gone](gone.png)\n\n## Example\n\n```python\nx\n```\n-->",
    ],
)
def test_only_real_comments_go(note):
    expected = " ".join(github(note).get_text().split())
    before, _, after = shown("MARK").partition("MARK")
    assert shown(note) == before + expected + after


def test_a_comment_that_is_never_closed_is_text():
    assert "<!-- open One. Two." in shown("<!-- open\n\nOne.\n\nTwo.")


@pytest.mark.parametrize(
    "front",
    [
        "---\ninputs:\n  - name: X\n    description: |\n      Above.\n\n      ---\n      ...\n      Below.\n---\n",
        "<!-- A licence,\n\nin two paragraphs. -->\n\n---\ninputs: {name: X, description: Above. ... Below.}\n---\n",
        "# A comment\n---\ninputs: {name: X, description: Above. ... Below.}\n---\n",
        "---\t\ninputs: {name: X, description: Above. ... Below.}\n---\t\n",
    ],
)
def test_front_matter_as_its_author_meant_it(front):
    assert shown(f"{front}Text.") == shown("---\ninputs: {name: X, description: Above. ... Below.}\n---\nText.")


def test_a_heading_above_a_rule_is_no_front_matter():
    assert "Title One. Two." in shown("# Title\n---\nOne.\n\n---\nTwo.")


@pytest.mark.parametrize(
    ("name", "allowed", "said"),
    [
        ("auto_pad", "NOTSET, VALID", 'one of `"NOTSET"`, `"VALID"`'),
        ("group", "1,2", "one of `1`, `2`"),
        ("auto_pad", "[NOTSET, 'a, b']", 'one of `"NOTSET"`, `"a, b"`'),
    ],
)
def test_allowed_values_without_brackets(name, allowed, said):
    write("notes/ai.onnx/Conv.md", f"---\nattributes:\n  - name: {name}\n    allowed: {allowed}\n---\n")
    assert said in run("show", "Conv", "--notes", "notes").stdout


def test_a_linked_folder_is_read_and_a_misnamed_note_is_pointed_out():
    write("elsewhere/Abs.md", "Far away.")
    write("elsewhere/Neg.md.txt", "Saved by Notepad.")
    Path("notes").mkdir()
    Path("notes/ai.onnx").symlink_to("../elsewhere")
    Path("elsewhere/loop").symlink_to("../notes")
    done = run("show", "Abs", "--notes", "notes")
    assert "Far away." in done.stdout
    assert "notes/ai.onnx/Neg.md.txt is not read; if it is a note, rename it Neg.md" in done.stderr


def test_an_image_in_the_output_is_never_removed(notes):
    arguments = ["render", *notes, *SELECTION, "-o", "out"]
    run(*arguments)
    [copy] = Path("out/opdocgen-images").iterdir()
    write("notes/ai.onnx/Conv.md", f"![A picture](../../{copy.as_posix()})")
    run(*arguments)
    run(*arguments, "--check")
    write("notes/ai.onnx/Conv.md", "No picture.")
    run(*arguments)
    assert tree("out/opdocgen-images") == {copy.name: PICTURE}


def test_an_images_address_may_have_a_query_or_a_fragment():
    write("notes/ai.onnx/p.svg", "<svg/>")
    write("notes/ai.onnx/Abs.md", "![a](p.svg?raw=true)\n\n![b](p.svg#gh-light-mode-only)\n\n![c](//example.org/c)")
    run("render", "--ops", "Abs", "--notes", "notes", "-o", "out")
    plain, light, outside = (image["src"] for image in github(read("out/ai.onnx/Abs.md")).select("img"))
    assert (read(f"out/ai.onnx/{plain}"), light, outside) == (
        "<svg/>",
        f"{plain}#gh-light-mode-only",
        "//example.org/c",
    )
    write("notes/ai.onnx/p.svg", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    assert "p.svg is a Git LFS pointer" in refusal("list", "--notes", "notes")


LINKS = """See [Neg](Neg.md), [its end](../ai.onnx/Neg.md#the-end), [limits](#limits), [the example](#example-1)
and [Sign](Sign.md).[^why] Not [^a-z].

![theme](p.svg#gh-dark-mode-only)

## Limits

None.

## Example 1

```python
x = 1
```

[^why]: Because.
"""


@pytest.mark.parametrize("name", ["markdown", "html", "sphinx"])
def test_links_and_footnotes_lead_somewhere(name):
    write("notes/ai.onnx/Abs.md", LINKS)
    write("notes/ai.onnx/Neg.md", "## The end\n\nHere.")
    write("notes/ai.onnx/p.svg", "<svg/>")
    run("render", "--ops", "Abs", "Neg", "--notes", "notes", "--format", name, "-o", "site")
    folder, parse = Path("site/ai.onnx"), github if name == "markdown" else html
    if name == "sphinx":
        sphinx_project({})
        sphinx_build()
        folder = Path("site/_html/ai.onnx")
    own = next(folder.glob("Abs.*"))
    page = parse(read(own))
    paragraph = next(each for each in page("p") if each.get_text().startswith("See Neg"))
    assert " ".join(paragraph.get_text().split()) == "See Neg, its end, limits, the example and Sign.[why] Not [^a-z]."
    assert [link.get_text() for link in paragraph("a")] == ["Neg", "its end", "limits", "the example", "[why]"]
    for link in paragraph("a"):
        file, _, anchor = link["href"].partition("#")
        target = parse(read(folder / file if file else own))
        assert not anchor or target.find(id=anchor) or target.find("a", attrs={"name": anchor})
    assert "[why] Because." in page.get_text()


def test_a_summary_from_a_note_has_no_comment_and_no_address():
    write("ops.yaml", "{name: Op, inputs: X}")
    write("notes/ai.onnx/Op.md", "<!-- mine --> Is [odd](#limits)[^1]. More.\n\n## Limits\n\n[^1]: Very.")
    arguments = ["--source", "ops.yaml", "--notes", "notes"]
    assert run("list", *arguments).stdout.endswith("\tIs odd.\n")
    assert run("render", *arguments, "--format", "summary").stdout.endswith("| Is odd. |\n")


def test_a_note_says_which_inputs_of_a_library_are_needed():
    arguments = ["show", "StringJoin", "--source", onnxruntime_extensions.get_library_path(), "--notes", "notes"]
    write("notes/ai.onnx.contrib/StringJoin.md", "Mine.")
    page = run(*arguments).stdout
    assert 'inputs=["Input0", "Input1", "Input2"]' in page
    assert ("cannot tell which are needed" in page, "optional" in page) == (True, False)
    inputs = "[{name: a, option: single}, {name: b, option: Single}, {name: c, option: optional}]"
    write("notes/ai.onnx.contrib/StringJoin.md", f"---\ninputs: {inputs}\noutputs: {{option: single}}\n---\n")
    page = run(*arguments).stdout
    assert ('inputs=["a", "b"]' in page, "c?: " in page, "cannot tell" in page) == (True, True, False)


def test_a_note_cannot_change_an_option_that_is_known():
    write("notes/ai.onnx/Conv.md", "---\ninputs: {name: W, option: optional}\n---\n")
    assert "'W' is single, not optional" in refusal("list", "--notes", "notes")


def test_a_users_summary_is_not_called_ours():
    write("notes/com.microsoft/Gelu.md", "---\nsummary: Mine.\n---\n")
    page = run("show", "com.microsoft.Gelu", "--notes", "notes").stdout
    assert ("Mine." in page, "What follows is opdocgen's note" in page, "The summary and" in page) == (
        True,
        True,
        False,
    )
