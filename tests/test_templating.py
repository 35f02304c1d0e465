import pytest

from tests.support import EXAMPLE, SMALL, read, refusal, run, write

PAGE = "templates/markdown/operator.md.jinja"


def test_the_manuals_override_replaces_one_block():
    run("render", "--source", SMALL, "--templates", EXAMPLE / "templates")
    page = read("docs/operators/com.example/Blend.md")
    assert "### Attributes" in page
    assert page.endswith("Questions about `com.example.Blend`? Ask the kernel team.\n")


def test_an_edited_override_takes_effect_with_bom_and_crlf():
    for word in ("first", "second"):
        write(PAGE, f"\ufeff{{{{ operator.name }}}}\r\n{word}\r\n")
        run("render", "--source", SMALL, "--templates", "templates")
        assert read("docs/operators/com.example/Blend.md") == f"Blend\n{word}\n"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ operator.nmae }}", "nmae"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{% include 'nowhere' %}", "no template 'nowhere'"),
        ("{% extends 'markdown/operator.md.jinja' %}", "default/"),
    ],
)
def test_an_error_names_the_file_and_line(line, said):
    write(PAGE, f"\n{line}\n")
    message = refusal("render", "--source", SMALL, "--templates", "templates")
    assert "operator.md.jinja:2: " in message
    assert said in message


def test_a_misplaced_override_is_named():
    write("templates/operator.md.jinja", "x")
    assert "markdown/operator.md.jinja" in run("render", "--source", SMALL, "--templates", "templates").stderr
    assert "does not exist" in refusal("render", "--source", SMALL, "--templates", "nowhere")


def test_a_misspelled_block_is_named():
    write(PAGE, "{% extends 'default/markdown/operator.md.jinja' %}{% block foter %}x{% endblock %}")
    assert "did you mean 'footer'" in run("render", "--source", SMALL, "--templates", "templates").stderr
