"""A program that was written against any release keeps working."""

import subprocess
import sys
from dataclasses import replace

import pytest

import opdocgen
from opdocgen import Catalog, Operator
from tests.helpers.support import DATA, ROOT, SMALL, read, run, write

RELEASES = ("d7dee51", "923c345")


@pytest.fixture(scope="module")
def surface():
    done = subprocess.run([sys.executable, ROOT / "tools" / "surface.py"], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines())


@pytest.mark.parametrize("release", RELEASES)
def test_nothing_that_was_released_is_gone(surface, release):
    released = set(read(DATA / "surface" / f"{release}.txt").splitlines())
    kinds = {line.partition(" ")[0] for line in released}
    assert kinds >= {"name", "field", "argument", "command", "flag", "config", "block", "directive", "variable"}
    assert released - surface == set()


@pytest.mark.parametrize("release", RELEASES)
def test_no_new_argument_is_required(surface, release):
    released = set(read(DATA / "surface" / f"{release}.txt").splitlines())
    callables = {line.partition("(")[0] for line in released if line.startswith("argument ")}
    new = {line for line in surface - released if line.partition("(")[0] in callables}
    assert {line for line in new if line.replace("argument", "optional") not in surface} == set()


def test_kernels_and_packages_are_those_of_the_runtime(catalog):
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as native

    [add] = opdocgen.select(catalog, ops="ai.onnx.Add").operators
    live = [each for each in native.get_all_opkernel_def() if each.op_name == "Add" and not each.domain]
    expected = {(each.provider, each.version_range[0], *sorted(each.type_constraints["T"])) for each in live}
    assert {(each.provider, each.first, *sorted(each.types["T"])) for each in add.kernels} == expected
    runtime = catalog.packages[1]
    assert (runtime.name, runtime.version, runtime.has_text) == ("onnxruntime", onnxruntime.__version__, True)
    assert (runtime.providers, runtime.opsets["com.microsoft"]) == (("CPUExecutionProvider",), 1)


def test_a_catalog_is_built_as_either_release_did():
    catalog = opdocgen.load(SMALL)
    pages, operators = opdocgen.render(catalog), catalog.operators
    with_kernels_first = tuple(Operator(*op.key, op.versions, op.kernels, op.examples) for op in operators)
    without_kernels = tuple(Operator(*op.key, op.versions, op.examples) for op in operators)
    for built in (
        Catalog(with_kernels_first, catalog.packages),
        Catalog(operators=operators, packages=catalog.packages),
        Catalog(without_kernels, catalog.releases),
        replace(catalog, packages=catalog.packages),
    ):
        assert opdocgen.render(built) == pages
    bare = replace(catalog, operators=tuple(replace(op, kernels=()) for op in operators))
    assert "**CPU**, opset" in "".join(pages.values())
    assert "**CPU**, opset" not in "".join(opdocgen.render(bare).values())


def test_a_template_of_the_first_release():
    lines = [
        "{% set op = site.by_name['com.microsoft.GroupQueryAttention'] %}",
        "{{ site.providers_for([op]) | map('provider') | join }} {{ op.latest | opset_range }}",
        "{{ site.opsets(op.domain) }} {{ site.promotion().int8.uint8 }} {{ site.type_users()[0][0].name }}",
        "{{ site.since(op, op.latest)[('inputs', 0)] }}, {{ site.releases(op)[-1][0] }}",
        "{{ site.release_reports(op.domain)[-1].new }} {{ site.opset_report(op.domain, 1).new }}",
    ]
    write("t/markdown/changelog.md.jinja", "\n".join(lines))
    printed = run("render", "--ops", "GroupQueryAttention", "--format", "changelog", "--templates", "t").stdout
    assert printed == "CPU 1+\n[1] int16 bool\nonnxruntime 1.16.2, onnxruntime 1.16.2\nonnxruntime 1.16.2 1\n"
