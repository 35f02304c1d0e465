"""Looking operators up in the terminal."""

import json
import os
import pty
import subprocess

import pytest

import opdocgen
from opdocgen.history import published
from opdocgen.notes import Notes, built_in_topics
from opdocgen.search import search, searchable
from tests.helpers.support import COMMAND, DATA, read, refusal, run, texts_of, write


def test_search_finds_all_that_mention_a_word_with_names_first(live_onnx, live_ort):
    found = json.loads(run("search", "ROTARY", "--format", "json").stdout)
    newest = {(each.domain, each.name): each for each in sorted([*live_ort, *live_onnx], key=lambda s: s.since_version)}
    expected = set()
    for (domain, name), schema in newest.items():
        names = [name, *schema.attributes, *(each.name for each in (*schema.inputs, *schema.outputs))]
        if "rotary" in " ".join(names + texts_of(schema)).lower():
            expected.add(f"{domain or 'ai.onnx'}.{name}")
    assert {each["qualified_name"] for each in found} == expected
    assert found[0]["name"] == "RotaryEmbedding"
    in_name = ["Rotary" in each["name"] for each in found]
    assert in_name == sorted(in_name, reverse=True)


def best_three(candidates, query):
    return {candidates[position].name for position, _ in search(candidates, query)[:3]}


@pytest.fixture(scope="module")
def candidates():
    return [searchable(operator, Notes()) for operator in opdocgen.load().operators]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("sofmax", "Softmax"),
        ("Conv(11)", "Conv"),
        ("onnx::Conv", "Conv"),
        ("layer_norm", "LayerNormalization"),
        ("max_pool", "MaxPool"),
        ("conv2d", "Conv"),
        ("gqa", "GroupQueryAttention"),
        ("fully connected", "Gemm"),
        ("top_k", "TopK"),
        ("leaky_relu", "LeakyRelu"),
        ("nms", "NonMaxSuppression"),
        ("silu", "Swish"),
        ("int4 quantized matmul", "MatMulNBits"),
        ("Could not find an implementation for Relu(14) node with name '/block/Add'", "Relu"),
    ],
)
def test_what_people_type(candidates, query, name):
    assert name in best_three(candidates, query)


def test_queries_that_were_written_without_sight_of_the_aliases(candidates):
    """The queries and their answers are model-written."""
    queries = dict(line.split("\t") for line in read(DATA / "queries.tsv").splitlines())
    missed = [query for query, names in queries.items() if best_three(candidates, query).isdisjoint(names.split(","))]
    assert len(missed) <= 0.05 * len(queries), missed


def test_a_domain_narrows_the_search_and_a_hit_says_why():
    found = json.loads(run("search", "com.microsoft:Attention", "--format", "json").stdout)
    assert (found[0]["qualified_name"], found[0]["matched"]) == ("com.microsoft.Attention", "its name")
    assert {each["domain"] for each in found} == {"com.microsoft"}
    assert "also called gqa" in on_a_terminal("search", "gqa", lines=100)


def test_an_alias_of_ones_own():
    write("notes/ai.onnx/Abs.md", "---\naliases: magnitude, Betrag\n---\n")
    assert run("search", "betrag", "--notes", "notes").stdout.startswith("ai.onnx.Abs\t")


def test_every_operator_of_the_history_has_a_category(candidates):
    in_history = {name for _, name in published.first_versions()}
    assert {each.name for each in candidates} & in_history <= built_in_topics().keys()


def test_search_prints_as_list_does_and_takes_its_options():
    assert run("search", "--domains", "com.microsoft", "matmulnbits").stdout.startswith(
        run("list", "--ops", "MatMulNBits").stdout
    )
    write("notes/ai.onnx/Abs.md", "Has a zebra.")
    assert run("search", "zebra", "--notes", "notes").stdout.startswith("ai.onnx.Abs\t")
    assert "no operator mentions 'zebra'" in refusal("search", "zebra")


def test_a_part_of_a_name_is_suggested():
    assert "did you mean 'LayerNormalization', 'SkipLayerNormalization'" in refusal("show", "layernorm")
    assert "'BatchNormalization'" in refusal("show", "batch_norm")


def test_show_all():
    assert not {"## Examples", "## History"} & set(run("show", "Relu").stdout.splitlines())
    everything = run("show", "Relu", "--all").stdout
    assert {"## Examples", "## History"} <= set(everything.splitlines())
    assert "<details" not in everything


def on_a_terminal(*arguments, lines):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "PAGER": "tee paged", "LINES": str(lines), "COLUMNS": "100", "TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdin=theirs, stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:
            return output.decode()


def test_only_long_output_is_paged(tmp_path):
    assert "Relu" in on_a_terminal("list", "--ops", "Relu", lines=24)
    assert not (tmp_path / "paged").exists()
    on_a_terminal("show", "Conv", lines=24)
    assert "dilations" in read("paged")


def test_four_opsets_of_changes_fit_on_three_screens():
    assert on_a_terminal("diff", "17", "21", lines=1000).count("\n") <= 3 * 35
    assert "Was:" in on_a_terminal("diff", "17", "21", "--all", "--ops", "Cast", lines=1000)


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("show matmulnb", "MatMulNBits"),
        ("show com.microsoft.Fast", "com.microsoft.FastGelu"),
        ("show --source ops.yaml Mi", "Mine"),
        ("render --format sup", "support"),
        ("render --domains com.microsoft.n", "com.microsoft.nchwc"),
        ("list --type bf", "bfloat16"),
        ("list --provider CU", "CUDA"),
        ("lint --only kern", "kernel-gap"),
        ("compat m.onnx --against onnxruntime==1.20.", "onnxruntime==1.20.1"),
    ],
)
def test_completion(line, offered):
    write("ops.yaml", "[Mine]")
    words = {"COMP_WORDS": f"opdocgen {line}", "COMP_CWORD": str(len(line.split()))}
    assert f"plain,{offered}" in run(env={"_OPDOCGEN_COMPLETE": "bash_complete", **words}).stdout.splitlines()


def test_completion_runs_no_code(tmp_path):
    write("ops.py", "open('ran', 'w')")
    run(env={"_OPDOCGEN_COMPLETE": "bash_complete", "COMP_WORDS": "opdocgen show --source ops.py A", "COMP_CWORD": "4"})
    assert not (tmp_path / "ran").exists()
