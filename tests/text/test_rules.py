"""One row per hazard: the text, and the HTML that GitHub must make of it."""

import pytest

from opdocgen.text import markdown, summarise
from opdocgen.text.parser import parse
from tests.helpers.support import github

RULES = {
    "product": ("0.5*X*(1+Y) and a*b*c", "<p>0.5*X*(1+Y) and a*b*c</p>"),
    "wildcard": ("keys_* and values_* or [*, M]", "<p>keys_* and values_* or [*, M]</p>"),
    "emphasis": ("a *real* and **bold**, _word_", "<p>a <em>real</em> and <strong>bold</strong>, <em>word</em></p>"),
    "underscores": ("__init__ and ||X||_2, ||Y||_2", "<p>__init__ and ||X||_2, ||Y||_2</p>"),
    "non-tag": ("Tensor<T> if a<b>c", "<p>Tensor&lt;T&gt; if a&lt;b&gt;c</p>"),
    "meant HTML": ("a<br/>\nb <i>c</i>", "<p>a<br/>b <i>c</i></p>"),
    "indented text": ("\n    One line\n     and one more.\n\n    Next.", "<p>One line and one more.</p><p>Next.</p>"),
    "indented fence": ("A:\n      ```\n      x\n        y\n      ```", "<p>A:</p><pre>x\n  y</pre>"),
    "matrix": (
        "E:\n  m = [[1,  2],\n       [3, 40]]\nDone.",
        "<p>E:</p><pre>m = [[1,  2],\n     [3, 40]]</pre><p>Done.</p>",
    ),
    "code under item": ("* loop:\n      for (;;) {\n      }", "<ul><li><p>loop:</p><pre>for (;;) {\n}</pre></li></ul>"),
    "sentence after list": ("- a\n- b\nThen more.", "<ul><li>a</li><li>b</li></ul><p>Then more.</p>"),
    "wrapped plus": ("the sum a\n+ b is\n> 0 for\n# of rows", "<p>the sum a + b is &gt; 0 for # of rows</p>"),
    "numbers that jump": ("1. a\n3. b", '<ol><li>a</li></ol><!-- --><ol start="3"><li>b</li></ol>'),
    "open backtick": ("in `a` and axes`", "<p>in <code>a</code> and axes`</p>"),
    "TeX quotes": ("`a' or `b' here", "<p>`a' or `b' here</p>"),
    "math": (r"is $\pi x_1$, not $5 or $6", r"<p>is $<code>\pi x_1</code>$, not $5 or $6</p>"),
    "stray pipes": ("a | b\nand c | d", "<p>a | b and c | d</p>"),
    "surplus cell": ("| a |\n|---|\n| b | c |", "<pre>| a |\n|---|\n| b | c |</pre>"),
    "relative link": ("see [it](IR.md)", '<p>see <a href="https://example.org/docs/IR.md">it</a></p>'),
    "index and call": ("x[i](y) and input.In (C)", "<p>x[i](y) and input.In (C)</p>"),
    "backslash": (r"a \d+\. and \[x\]", r"<p>a \d+\. and [x]</p>"),
    "heading": ("# Title\n\ntext", "<p><strong>Title</strong></p><p>text</p>"),
    "comparison": ("> 0", "<p>&gt; 0</p>"),
    "comparison first": (">= 0.\n\n# of heads", "<p>&gt;= 0.</p><p># of heads</p>"),
    "quote": ("A\n\n> said", "<p>A</p><blockquote><p>said</p></blockquote>"),
    "bold in a word": ("**non**-dense, **(a)** b", "<p><strong>non</strong>-dense, <strong>(a)</strong> b</p>"),
    "spaced product": ("A *B + C* D", "<p>A *B + C* D</p>"),
    "fence language": ("```mermaid\nx\n```", "<pre>x</pre>"),
    "short sentences": ("Note:\n    Needs CUDA.\n    Uses SM80.", "<p>Note:<br/>Needs CUDA. Uses SM80.</p>"),
    "definitions": ("Args:\n    x (int): data\n    w: gain", "<p>Args:<br/>x (int): data<br/>w: gain</p>"),
    "labels": ("0: none\n1: relu", "<p>0: none<br/>1: relu</p>"),
    "equation in words": ("axis = -1 means last.\nElse it.", "<p>axis = -1 means last. Else it.</p>"),
    "citation": ("See:\n[1] A paper.", "<p>See:<br/>[1] A paper.</p>"),
    "session": ("Try:\n\n>>> op(x)\n[1]\n\nDone.", "<p>Try:</p><pre>&gt;&gt;&gt; op(x)\n[1]</pre><p>Done.</p>"),
    "box": ("+--+\n|a |\n+--+", "<pre>+--+\n|a |\n+--+</pre>"),
    "underline": ("More\n----\ntext", "<p><strong>More</strong></p><p>text</p>"),
    "inequality": ("$0<x<1$", "<p>$<code>0&lt;x&lt;1</code>$</p>"),
    "footnote": ("Splits at [^a-z] characters.", "<p>Splits at [^a-z] characters.</p>"),
    "tab": ("one\ttwo", "<p>one two</p>"),
    "control": ("a\x1b[31m", r"<p>a\x1b[31m</p>"),
}


def shown(text):
    page = github(markdown.write(parse(text, "https://example.org/docs/")))
    for block in page.select("pre"):
        block.attrs, block.string = {}, block.get_text().rstrip()
    return str(page).replace(">\n", ">").replace("\n<", "<")


@pytest.mark.parametrize("rule", RULES)
def test_rule(rule):
    text, expected = RULES[rule]
    assert shown(text) == expected


def test_a_table_may_follow_a_sentence():
    page = github(markdown.write(parse("Shapes:\n| a | b |\n|---|---|\n| `x\\|y` | 2 |\nAfter.")))
    assert [cell.get_text() for cell in page.select("td")] == ["x|y", "2"]
    assert page.select("p")[-1].get_text() == "After."


def test_deep_nesting_loses_nothing():
    assert "bottom" in shown("- " * 500 + "bottom\n\nend")
    assert "bottom" in shown("> " * 500 + "bottom\n\nend")


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("Adds, e.g. `A`\nand B. More.", "Adds, e.g. `A` and B."),
        ("Is 0.5 of:\n\n- a", "Is 0.5 of …"),
        ("", ""),
        ("# Overview\n\nAdds.", "Adds."),
    ],
)
def test_summary(text, summary):
    assert markdown.inline(summarise(parse(text))) == summary


def test_an_image_does_not_end_the_summary():
    summary = summarise(parse("Shows the ![curve](https://example.org/p.png) here. More."))
    assert markdown.inline(summary) == "Shows the [curve](https://example.org/p.png) here."
