"""One row per hazard: the text, and the HTML that GitHub must make of it."""

import pytest

from opdocgen.prose import markdown
from opdocgen.prose.parser import parse
from opdocgen.prose.summary import summarise
from tests.support import github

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
    assert "bottom" in shown("- " * 500 + "bottom")
    assert "bottom" in shown("> " * 500 + "bottom")


@pytest.mark.parametrize(
    ("text", "summary"),
    [("Adds, e.g. `A`\nand B. More.", "Adds, e.g. `A` and B."), ("Is 0.5 of:\n\n- a", "Is 0.5 of …"), ("", "")],
)
def test_summary(text, summary):
    assert markdown.inline(summarise(parse(text))) == summary
