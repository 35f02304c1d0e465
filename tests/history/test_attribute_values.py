"""The values of attributes on pages and in changelogs."""

import re
from pathlib import Path

import pytest

from opdocgen.history import published
from opdocgen.notes import built_in_facts, built_in_notes
from tests.compatibility.test_oracle import real_errors
from tests.compatibility.test_values import BITS, FUSED
from tests.helpers.oracle import error_of
from tests.helpers.support import github, html, is_in_history, old_wheels, read, run, save_model


def sentence(operator, value):
    page = github(run("show", operator).stdout).get_text()
    [found] = re.findall(rf"tried, the CPU runs [^\n]*{value}[^\n]*", page)
    return found


def test_candidates_are_for_attributes_that_exist(live_onnx, live_ort):
    attributes = {(e.domain or "ai.onnx", e.name, name) for e in (*live_onnx, *live_ort) for name in e.attributes}
    operators = {each[:2] for each in attributes}
    for key in built_in_notes().keys() & operators:
        for name, values in built_in_facts(key).candidates.items():
            assert (*key, name) in attributes
            assert len(set(values)) == len(values)


@is_in_history
def test_a_page_names_the_activations_that_a_real_session_takes():
    said = re.findall(r'"(\w+)"', sentence("com.microsoft.FusedConv", "Tanh"))
    taken, refused = sentence("com.microsoft.FusedConv", "Tanh").split("It refuses")
    assert {"Relu", "Gelu"} <= set(said)
    for name in said:
        graph = FUSED.format(name)
        counts = range(3)
        spellings = [graph.replace('">', f'", activation_params={[0.5] * n}>') if n else graph for n in counts]
        loads = any(error_of(Path(save_model(each))) == "" for each in spellings)
        assert f'"{name}"' in (taken if loads else refused)


def test_the_site_and_the_changelog_date_a_value():
    run("render", "--format", "html", "--ops", "MatMulNBits", "-o", "site")
    assert "4, and 8 since 1.22.0, and" in html(read("site/com.microsoft/MatMulNBits.html")).get_text()
    changelog = run("render", "--format", "changelog", "--ops", "MatMulNBits").stdout
    [section] = [each for each in changelog.split("\n### ") if "onnxruntime 1.22.0" in each.partition("\n")[0]]
    assert "now runs on the CPU with `bits` set to `8`" in section


@pytest.mark.parametrize("name", ["FusedMatMul", "TransposeMatMul", "FusedGemm", "QGemm", "MatMulBnb4"])
def test_a_flag_that_needs_other_shapes_is_not_called_refused(catalog, name):
    [schema] = [each.latest for each in catalog.operators if each.name == name]
    findings = published.values_in(schema, published.versions("onnxruntime")[-1])
    assert {findings[flag][value] for flag in findings if flag.startswith("trans") for value in (0, 1)} == {"runs"}


def test_no_history_no_claim():
    assert "on the CPU, onnxruntime" not in run("show", "MatMulNBits", "--no-history").stdout


@pytest.mark.slow
@pytest.mark.network
@old_wheels
def test_the_date_of_a_value_in_real_releases():
    Path("models").mkdir()
    save_model(BITS.format(8, 16), "models/bits.onnx")
    assert " 8 since 1.22.0," in sentence("MatMulNBits", "since 1.22.0")
    assert [any(real_errors("models", release).values()) for release in ("1.21.1", "1.22.0")] == [True, False]
