"""Every text of both packages, and random ones, through independent renderers."""

import re

import pytest
from docutils import nodes
from docutils.core import publish_doctree
from docutils.parsers.rst import Directive, directives
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown import markdown as python_markdown
from sphinx.util.docutils import docutils_namespace

from opdocgen.text import Span, markdown, rst
from opdocgen.text.parser import parse
from tests.helpers import strategies
from tests.helpers.support import github, html, lost_from, texts_of


@pytest.fixture(scope="module")
def corpus(live_onnx, live_ort):
    texts = {text for schema in [*live_onnx, *live_ort] for text in texts_of(schema)}
    return {text: github(markdown.write(parse(text))) for text in sorted(texts)}


def test_no_word_or_sign_is_lost_or_added(corpus):
    assert len(corpus) > 2000
    for text, page in corpus.items():
        shown = page.get_text()
        assert lost_from(text, shown) is None
        for sign in "\\&<*_":
            assert shown.count(sign) <= text.count(sign), text


@pytest.mark.slow
def test_the_comparison_notices_any_deleted_word(corpus):
    for text, page in corpus.items():
        shown = page.get_text()
        words = list(re.finditer(r"[A-Za-z]{2,}", shown))
        for word in words[:: len(words) // 3 + 1]:
            assert lost_from(text, shown[: word.start()] + shown[word.end() :]) is not None, (text, word)


def test_fenced_code_keeps_its_lines(corpus):
    for text, page in corpus.items():
        kept = {line.strip() for block in page.select("pre") for line in block.get_text().splitlines()}
        for block in re.findall(r"(?ms)^ *```\w*\n(.*?)^ *```", text):
            assert {line.strip() for line in block.splitlines()} <= kept | {""}


@pytest.mark.parametrize("shape", [r"\[[-\d., ]+\],?", r"for \(int .*\{", r"%\w+ = .*", r"// .*"])
def test_matrices_and_pseudo_code_keep_their_lines(corpus, shape):
    found = 0
    for text, page in corpus.items():
        kept = {line.strip() for block in page.select("pre") for line in block.get_text().splitlines()}
        lines = {line.strip() for line in text.splitlines() if re.fullmatch(rf" +{shape}", line)}
        assert lines <= kept, text
        found += len(lines)
    assert found


def test_prose_does_not_become_code(corpus):
    for text, page in corpus.items():
        unfenced = re.sub(r"(?s)```.*?```", "", text)
        for line in (line for block in page.select("pre") for line in block.get_text().splitlines()):
            if re.match(r"\s*[A-Z]?[a-z]+( [a-z]+,?){6}", line):
                assert line.strip() not in unfenced


class CodeBlock(Directive):
    """Sphinx's directive, as far as plain docutils needs it."""

    required_arguments, has_content = 1, True
    option_spec = {"force": directives.flag}  # noqa: RUF012

    def run(self):
        return [nodes.literal_block("", "\n".join(self.content))]


@pytest.mark.slow
@settings(max_examples=600)
@given(strategies.texts())
def test_any_text_survives_both_writers(text):
    words, blocks = re.findall(r"W\d+w", text), parse(text)
    page = github(markdown.write(blocks))
    assert re.findall(r"W\d+w", page.get_text()) == words
    assert not page.select("script, img, h1, h2, hr")
    with docutils_namespace():
        directives.register_directive("code-block", CodeBlock)
        document = publish_doctree(rst.write(blocks), settings_overrides={"halt_level": 2, "report_level": 2})
    assert re.findall(r"W\d+w", document.astext()) == words
    assert not any(comment.astext() for comment in document.findall(nodes.comment))


def visible_text(page):
    return " ".join(page.get_text().split())


SIGNS = st.lists(st.sampled_from([*"[]^!{}:=#.*_a ", "[^", "[!", "]:", "{.", "a-z"]), max_size=12).map("".join)


@pytest.mark.slow
@settings(max_examples=500)
@given(SIGNS, SIGNS, SIGNS)
def test_signs_beside_markup_stay_text_in_both_markdowns(before, after, label):
    spans = [Span("text", f"A {before}"), Span("code", "c"), Span("text", after), Span("link", f"{label}l", "x.md")]
    for kept in (spans[:1], spans[:3], [*spans, Span("text", after)]):
        line, expected = markdown.inline(kept), " ".join("".join(span.text for span in kept).split())
        for text in (line, f"| {line} |\n| --- |"):
            for page in (github(text), html(python_markdown(text, extensions=["attr_list", "footnotes", "tables"]))):
                assert visible_text(page) == expected
                assert {name for tag in page.find_all() for name in tag.attrs} <= {"href"}


@given(st.sampled_from(["", "> ", "> > ", "  "]), st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_no_cell_of_a_table_is_dropped_wherever_it_stands(prefix, widths):
    rows = [["Wa", "Wb"], ["-", "-"], *([f"W{row}x{cell}" for cell in range(n)] for row, n in enumerate(widths))]
    text = "- item\n\n" + "".join(f"{prefix}| {' | '.join(cells)} |\n" for cells in rows)
    assert re.findall(r"W\w+", github(markdown.write(parse(text))).get_text()) == re.findall(r"W\w+", text)


def code_spans(page):
    return [" ".join(code.get_text().split()) for code in page.select("code") if code.parent.name != "pre"]


def test_every_code_span_is_kept(corpus):
    """A backtick that a straight quote closes, as in `split', is TeX's quotation mark, and opens no span."""
    compared = 0
    for text, page in corpus.items():
        source = "\n".join(line.strip() for line in re.sub(r"`(\w+)' ", r"\1 ", text).splitlines())
        expected = code_spans(github(source))
        assert [span for span in code_spans(page) if span in expected] == expected, text
        compared += len(expected)
    assert compared > 2000
