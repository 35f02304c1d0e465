import os
import re
import sys
from pathlib import Path

import pytest

import opdocgen
from tests.helpers.support import EXAMPLE, ROOT, SMALL, read, refusal, run, sphinx_build, sphinx_project, write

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
    for _ in range(2):
        assert "did you mean 'footer'" in run("render", "--source", SMALL, "--templates", "templates").stderr


def documented_templates():
    """The name, the variables and the blocks of each row in the manual's table."""
    rows = re.findall(r"(?m)^\| `([\w/.]+\.jinja)` \|(.*)\|(.*)\|$", read(ROOT / "docs" / "templates.md"))
    return [(name, *(re.findall(r"`(\w+)`", cell) for cell in cells)) for name, *cells in rows]


def rendered_with_overrides(name):
    """All text of the format that uses the template."""
    if name.startswith("sphinx/"):
        index = "Ops\n===\n\n.. onnx:operator:: Blend\n\n.. onnx:operators::\n"
        sphinx_project({"index.rst": index}, f"opdocgen_sources = {str(SMALL)!r}\nopdocgen_templates = '../templates'")
        sphinx_build("-E", builder="text")
        return read("site/_text/index.txt")
    formats = {"markdown/changelog.md.jinja": "changelog", "markdown/summary.md.jinja": "summary"}
    files = opdocgen.render(opdocgen.load(SMALL), formats.get(name, name.split("/")[0]), templates="templates")
    return "".join(files.values())


@pytest.mark.parametrize(("name", "variables", "blocks"), documented_templates())
def test_each_documented_template_block_and_variable_can_be_overridden(name, variables, blocks):
    uses = "".join(f"{{% if {variable} is not defined %}}{{{{ 1 / 0 }}}}{{% endif %}}" for variable in variables)
    write(f"templates/{name}", f"{uses}whole{{{{ site.catalog.operators | length }}}}")
    assert "whole2" in rendered_with_overrides(name)

    overrides = (f"{{% block {block} %}}{{{{ super() }}}}\n\nown{block}\n\n{uses}{{% endblock %}}" for block in blocks)
    write(f"templates/{name}", f"{{% extends 'default/{name}' %}}{''.join(overrides)}")
    text = rendered_with_overrides(name)
    filled_by_every_page = {"content"} if name == "html/layout.html.jinja" else set()
    assert set(re.findall(r"\bown(\w+)", text)) == set(blocks) - filled_by_every_page
    assert "Blend" in text


@pytest.mark.parametrize("name", [name for name, variables, _ in documented_templates() if "h" in variables])
def test_a_section_needs_only_its_documented_variables(name):
    write(PAGE, f"{{% with schema = operator.latest, h = '#####' %}}{{% include '{name}' %}}{{% endwith %}}")
    assert "##### " in opdocgen.render(opdocgen.load(SMALL), templates="templates")["com.example/Blend.md"]


EXPRESSIONS = {
    "site.domains | list": "['com.example']",
    "site.path(operator)": "com.example/Blend",
    "site.changes(operator, schema)[1].kind": "default-changed",
    "site.changes(operator, schema)[1].level": "breaking",
    "site.changes(operator, schema)[1].words | inline": "the default of `ratio` goes from `0.5` to `1e-12`",
    "site.kernels(operator, schema) | map(attribute='provider') | join": "CPUExecutionProvider",
    "site.kernels(operator, schema)[0].combinations[0]['T'] | join(' ')": "tensor(float) tensor(double)",
    "site.kernels(operator, schema)[0].missing['T'][0]": "tensor(int8)",
    "'a*b' | text": r"a\*b",
    "schema.name | code": "`Blend`",
    "'*All* of `A`' | prose(schema)": "*All* of `A`",
    "schema | summary": "Mixes two or more tensors.",
    "(operator.versions[0] | signature)[:16]": "Blend(A: T, B: T",
    "schema.attributes[1].default | literal | code": "`1e-12`",
    "operator.versions[0].type_constraints[0].types | type_list | inline": "`tensor(int32)`, `tensor(float)`",
    "'a|b' | code | cell": r"`a\|b`",
}
IN_ONE_MARKUP = {
    "markdown": {"'a' | link('b.md')": "[a](b.md)", "'x' | code_block('python')": "```python\nx\n```"},
    "autodoc": {"'a' | link('b.md')": "`a <b.md>`__", "('x' | code_block('python'))[:22]": ".. code-block:: python"},
}


@pytest.mark.parametrize("format_", IN_ONE_MARKUP)
def test_each_documented_variable_and_filter(format_):
    expected = {**EXPRESSIONS, **IN_ONE_MARKUP[format_]}
    name = {"markdown": "markdown/version.md.jinja", "autodoc": "autodoc/docstring.rst.jinja"}[format_]
    lines = "".join(f"<<{{{{ {expression} }}}}>>\n" for expression in expected)
    write(f"templates/{name}", f"{{% if schema.version == 3 %}}{lines}{{% endif %}}")
    text = "".join(opdocgen.render(opdocgen.load(SMALL), format_, templates="templates").values())
    if format_ == "autodoc":  # reST doubles backticks, and the docstring doubles backslashes
        expected = {key: value.replace("`", "``") if key in EXPRESSIONS else value for key, value in expected.items()}
        text = text.replace("\\\\", "\\")
    assert re.findall(r"(?s)<<(.*?)>>", text) == list(expected.values())


def test_a_file_name_does_not_choose_the_markup():
    write(PAGE, "{% include 'part.html.jinja' %}")
    write("templates/part.html.jinja", "{{ operator.name | code }}")
    assert opdocgen.render(opdocgen.load(SMALL), templates="templates")["com.example/Blend.md"] == "`Blend`\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_the_check_sees_every_template_that_was_read_and_no_other_file():
    write("elsewhere/operator.md.jinja", "{% include 'parts/a.txt' %}{% include 'b.txt' ignore missing %}")
    write("templates/parts/a.txt", "first")
    Path("templates/markdown").symlink_to("../elsewhere")
    os.mkfifo("templates/never-read")
    arguments = ["render", "--source", SMALL, "--templates", "templates"]
    for name in ("templates/parts/a.txt", "templates/b.txt", "elsewhere/operator.md.jinja", "elsewhere/types.md.jinja"):
        run(*arguments)
        run(*arguments, "--check")
        write(name, f"edited {name}")
        run(*arguments, "--check", status=1)
