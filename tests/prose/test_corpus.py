"""Every text of both packages, and random ones, through independent renderers."""

import re

import pytest
from docutils import nodes
from docutils.core import publish_doctree
from docutils.parsers.rst import Directive, directives
from hypothesis import given, settings
from sphinx.util.docutils import docutils_namespace

from opdocgen.rendering.prose import markdown, rst
from opdocgen.rendering.prose.parser import parse
from tests import strategies
from tests.support import github, lost_from, texts_of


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
