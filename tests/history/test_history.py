"""Timelines of made-up releases."""

import pytest

import opdocgen
from tests.helpers.support import SMALL, github, html, read, run, sphinx_build, sphinx_project, write


def release(name, version, operators, domain="my.ops"):
    entries = ", ".join(f"{{domain: {domain}, name: {each}}}" for each in operators)
    text = f"{{packages: [{{name: {name}, version: '{version}'}}], operators: [{entries}]}}"
    return opdocgen.load(write(f"{name}-{version}.yaml", text))


def changelog(catalog, *history):
    return github(opdocgen.render(catalog, "changelog", history=history)["CHANGELOG.md"]).get_text()


def releases_part(catalog, *history):
    return " ".join(changelog(catalog, *history).partition("Releases\n")[2].partition("my.ops\n")[0].split())


@pytest.mark.parametrize("domain", ["ai.onnx", "my.ops"])
def test_an_operator_that_is_gone_is_removed(domain):
    write("old.yaml", f"[{{name: A, domain: {domain}}}, {{name: B, domain: {domain}}}, {{name: C, domain: gone}}]")
    write("new.yaml", f"[{{name: A, domain: {domain}}}]")
    text = github(run("render", "--format", "changelog", "--history", "old.yaml", "--source", "new.yaml").stdout)
    [item] = [item for item in text.select("li") if "is removed" in item.get_text()]
    assert item.find_previous("h4").get_text() == "Breaking (2 operators)"
    assert sorted(each.rpartition(".")[2] for each in item.get_text().partition(": ")[2].split(", ")) == ["B", "C"]


def test_an_operator_that_came_and_went_is_told_twice():
    said = releases_part(release("rt", 3, "A"), release("rt", 1, "A"), release("rt", 2, "AB"))
    assert said == "rt 3 Breaking (1 operator) my.ops.B: is removed rt 2 New (1 operator) my.ops.B: is added"


def test_another_package_makes_no_event():
    assert releases_part(release("rt", 2, "AB"), release("rt", 1, "AB"), release("other", 5, "C")) == ""


def test_a_release_says_nothing_outside_its_scope():
    first, second, third = release("rt", 1, "AB"), release("rt", 2, "AB"), release("rt", 3, "AB")
    assert releases_part(third, first, opdocgen.select(second, ops="A")) == ""
    assert releases_part(opdocgen.select(third, exclude="B"), first) == ""
    assert "B: is added" in releases_part(third, opdocgen.select(release("rt", 2, "AC"), exclude="C"))


def test_an_operator_that_moves_to_another_source_is_not_removed():
    write("a.yaml", "[A]"), write("b.yaml", "[B]"), write("old.yaml", "[A, B]")
    assert "removed" not in changelog(opdocgen.load(["a.yaml", "b.yaml"]), opdocgen.load("old.yaml"))


def test_one_snapshot_can_hold_the_whole_history():
    earlier = [release("rt", 1, "A"), release("rt", 2, "AB")]
    run("render", "--source", "rt-2.yaml", "--source", "rt-1.yaml", "--format", "json", "-o", "past.json")
    current = release("rt", 3, "ABC")
    assert changelog(current, opdocgen.load("past.json")) == changelog(current, *earlier)


def test_the_real_packages_are_no_history_of_each_other(catalog):
    contrib = opdocgen.select(catalog, domains="com.microsoft")
    for history in ([opdocgen.load("onnxruntime"), opdocgen.load("onnx")], [contrib]):
        assert opdocgen.render(catalog, "changelog", history=history) == opdocgen.render(
            catalog, "changelog", history=[]
        )


@pytest.mark.slow
def test_the_sphinx_changelog_has_the_releases_too():
    release("rt", 1, "AB"), release("rt", 2, "AC")
    run("render", "--source", "rt-2.yaml", "--history", "rt-1.yaml", "--format", "sphinx", "-o", "site")
    sphinx_project({})
    sphinx_build()
    section = html(read("site/_html/changelog.html")).find(id="rt-2-for-my-ops").find_parent("section").get_text()
    assert "my.ops.B: is removed" in section
    assert "my.ops.C: is added" in section


def test_the_public_function():
    catalog = opdocgen.load(SMALL)
    between_opsets = opdocgen.diff(1, 3, catalog=catalog)
    [change] = [each for each in between_opsets if each.kind == "default-changed"]
    assert (change.operator, change.level, change.subject, change.old, change.new) == (
        ("Blend", "breaking", "ratio", 0.5, 1e-12)
    )
    at_opsets = [opdocgen.select(catalog, opset={"com.example": opset}) for opset in (1, 3)]
    assert opdocgen.diff(*at_opsets) == between_opsets
    with pytest.raises(opdocgen.OpdocgenError, match="two catalogs"):
        opdocgen.diff(1, catalog)


@pytest.mark.parametrize(("name", "version"), [("DFT", 20), ("Pad", 18), ("Resize", 18), ("ArgMax", 13)])
def test_only_wording_is_said_only_where_nothing_else_changes(name, version):
    printed = run("diff", version - 1, version, "--ops", f"ai.onnx.{name}").stdout
    assert "only wording" not in printed
    assert "wording or differentiability marks change as well" in printed


def test_the_order_of_a_bodys_attributes_is_no_change():
    body = "{name: Op, inputs: X, bodies: [{opset: 1, text: 'Op <%s>(X) => (Y) { Y = Abs (X) }'}]}"
    assert "No changes" in run("diff", write("a.yaml", body % "b,a"), write("b.yaml", body % "a,b")).stdout
