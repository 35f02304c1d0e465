"""What the built-in notes say of each contrib operator, held to onnxruntime's CPU kernels."""

import ast
import inspect
import re
from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import onnxruntime
import onnxruntime_extensions
import pytest
from packaging.version import Version

import opdocgen
from opdocgen.base.files import InputTracker
from opdocgen.history.published import first_versions
from opdocgen.notes import BuiltInFacts, built_in_facts, with_note
from opdocgen.notes.checks import NoteChecker
from opdocgen.notes.reading import read_note
from opdocgen.pages.phrases import node_call
from tests.helpers.kernel_cases import (
    EXTENSIONS,
    arguments,
    assert_agrees,
    cases_of,
    generators,
    node_of,
    run_kernel,
    session_of,
)
from tools.compile_notes import SOURCE

pytestmark = pytest.mark.skipif(Version(onnxruntime.__version__) < Version("1.32"), reason="written for a later one")
SEEDS = range(3)
TEXTS = {(path.parent.name, path.stem): path.read_text(encoding="utf-8") for path in sorted(SOURCE.glob("*/*.md"))}


def is_contrib(domain):
    return domain.startswith("com.microsoft") or domain in EXTENSIONS


def those_with(pattern):
    keys = [key for key, text in TEXTS.items() if re.search(pattern, text, re.MULTILINE)]
    return pytest.mark.parametrize("key", keys, ids=".".join)


@cache
def note_of(key):
    return read_note(SOURCE / key[0] / f"{key[1]}.md", InputTracker(), BuiltInFacts)


@cache
def catalog_of(is_extension):
    return opdocgen.load(onnxruntime_extensions.get_library_path() if is_extension else "onnxruntime")


@cache
def schema_of(key):
    catalog = catalog_of(key[0] in EXTENSIONS)
    checker = NoteChecker(catalog, first_versions())
    operator = checker.operator(note_of(key))
    if key[0] == "ai.onnx":  # the one that onnxruntime added
        operator = replace(operator, versions=operator.versions[:1])
    checked = checker.checked(note_of(key), operator)
    return with_note(operator.latest, checked) if key[0] in EXTENSIONS else operator.latest


def reference_of(key):
    exec(note_of(key).facts.reference, names := {})
    return names[key[1]]


def by_reference(key, case):
    schema = schema_of(key)
    given, kept = arguments(schema, case), arguments(schema, case)
    result = reference_of(key)(*given, **case.attributes)
    np.testing.assert_equal(given, kept, "the reference changes an input")
    if len(schema.outputs) == 1:
        return [result]
    assert isinstance(result, tuple) and len(result) == len(schema.outputs)
    return list(result)


def test_every_contrib_operator_is_explained():
    operators = [*catalog_of(False).operators, *catalog_of(True).operators]
    contrib = [each for each in operators if is_contrib(each.domain)]
    assert len(contrib) > 200
    missing = [each.qualified_name for each in contrib if not built_in_facts(each.key).summary]
    assert not missing, "write a note in notes/<domain>/<Name>.md for each of these, and run `make notes`"


def test_what_is_said_to_be_run_has_cases():
    said = {key for key, text in TEXTS.items() if re.search("^(reference|was_run):", text, re.MULTILINE)}
    assert said == {*generators(), ("com.microsoft", "SparseToDenseMatMul")}  # which has a test of its own


def test_each_summary_is_one_sentence():
    for key in (key for key, text in TEXTS.items() if re.search("^summary:", text, re.MULTILINE)):
        assert re.fullmatch(r"[A-Z][^\n]{15,158}\.", note_of(key).facts.summary), key
        assert not re.search(r"\. [A-Z]", note_of(key).facts.summary), key


@pytest.mark.parametrize("key", [key for key in TEXTS if is_contrib(key[0])], ids=".".join)
def test_the_form_of_a_note(key):
    note, schema = note_of(key), schema_of(key)
    assert note.text.strip() and not re.search("^#+ [A-Z]", re.sub("(?s)```.*?```", "", note.text), re.M), (
        "needs a text, with no headings"
    )
    for side in ("inputs", "outputs", "attributes"):
        explained = {each.name for each in getattr(note.facts, side) if each.description}
        assert {each.name for each in getattr(schema, side) if not each.description.strip()} <= explained
    if onnx.defs.has(key[1]):
        assert note.facts.differences, "a standard operator has the same name"


@those_with("^reference:")
def test_a_reference_takes_the_members_of_its_schema(key):
    source, schema = note_of(key).facts.reference, schema_of(key)
    imports = {
        ast.unparse(each) for each in ast.walk(ast.parse(source)) if isinstance(each, ast.Import | ast.ImportFrom)
    }
    assert imports <= {"import numpy as np", "import math", "import re"}
    assert len(source.splitlines()) <= 100 and max(map(len, source.splitlines())) <= 100
    parameters = inspect.signature(reference_of(key)).parameters.values()
    positional = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
    assert [each.name for each in positional] == [re.sub(r"\W", "_", each.name) for each in schema.inputs]
    for own, formal in zip(positional, schema.inputs, strict=True):
        assert formal.option != "optional" or own.default is None, own.name
    keywords = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords.keys() == {each.name for each in schema.attributes}
    for attribute in schema.attributes:
        if attribute.default not in (None, ()):
            assert keywords[attribute.name] == attribute.default, attribute.name
        assert (keywords[attribute.name] is inspect.Parameter.empty) == attribute.required, attribute.name


@those_with("^reference:")
def test_a_reference_gives_what_the_kernel_does(key):
    for seed in SEEDS:
        for number, case in enumerate(cases_of(key, seed)):
            if case.omits:
                with pytest.raises(NotImplementedError):
                    by_reference(key, case)
                continue
            ours = by_reference(key, case)
            for position, kernel in enumerate(run_kernel(schema_of(key), case)):
                if kernel is not None:
                    assert_agrees(ours[position], kernel, case, f"seed {seed}, case {number}, output {position}")


def matters(key, case, name):
    """Tells whether the result depends on an attribute or input, so that the case cannot pass without it."""
    inputs, attributes = ({n: v for n, v in each.items() if n != name} for each in (case.inputs, case.attributes))
    try:
        np.testing.assert_equal(
            by_reference(key, replace(case, inputs=inputs, attributes=attributes)), by_reference(key, case)
        )
    except Exception:
        return True
    return False


@those_with("^reference:")
@pytest.mark.filterwarnings("ignore")
def test_every_member_is_exercised_or_said_to_be_left_out(key):
    schema, omitted, cases = schema_of(key), set(note_of(key).facts.reference_omits), cases_of(key)
    outputs = {each.name for each in schema.outputs}
    assert omitted - outputs == {case.omits for case in cases if case.omits}
    assert {each.partition("=")[0] for each in omitted} <= {
        each.name for each in (*schema.parameters, *schema.attributes)
    }
    cases = [case for case in cases if not case.omits]
    for member in (*schema.attributes, *(each for each in schema.inputs if each.option == "optional")):
        name, having = member.name, [case for case in cases if member.name in case.inputs | case.attributes]
        assert name in omitted or any(name in case.idle or matters(key, case, name) for case in having), name
    asked = {name for case in cases for name in case.outputs}
    assert {each.name for each in schema.outputs if each.option == "optional"} <= asked | omitted
    defaults = {each.name: each.default for each in schema.attributes}
    for name, values in note_of(key).facts.candidates.items():
        tried = [case.attributes.get(name, defaults.get(name)) for case in cases]
        for value in values if name in defaults and name not in omitted else ():
            if not (value in tried or [value] in tried or f"{name}={value}" in omitted):
                with pytest.raises(Exception, match="ONNXRuntimeError"):  # the kernel refuses it
                    run_kernel(schema, replace(cases[0], attributes={**cases[0].attributes, name: value}))


@pytest.mark.parametrize("key", generators(), ids=".".join)
def test_the_node_to_copy_is_the_typical_one_and_runs(key):
    facts, schema, case = note_of(key).facts, schema_of(key), cases_of(key)[0]
    group = next((each.group for each in facts.inputs if each.group), ())
    exec(node_call(schema, lambda _: (), facts.node, group), names := {})
    shown, typical = names["node"], node_of(schema, case)
    for side in ("input", "output"):
        assert list(map(bool, getattr(shown, side))) == list(map(bool, getattr(typical, side))), side
    assert sorted(shown.attribute, key=str) == sorted(typical.attribute, key=str)
    run_kernel(schema, case, shown)


@those_with("^equivalent:")
def test_an_equivalent_gives_what_the_typical_node_does(key):
    facts, schema = note_of(key).facts, schema_of(key)
    model = onnx.parser.parse_model(facts.equivalent)
    onnx.checker.check_model(model, full_check=True)
    assert [each.domain for each in model.opset_import] == [""] and not model.functions
    assert 0 < len(model.graph.node) <= 24 and all(each.domain == "" for each in model.graph.node)
    assert not any(attribute.HasField("g") for node in model.graph.node for attribute in node.attribute)
    group = next((each.group for each in facts.inputs if each.group), ())
    exec(node_call(schema, lambda _: (), facts.node, group), names := {})
    shown, session = names["node"], session_of(model)
    for side in ("input", "output"):
        own = [re.sub(r"\W", "_", name) for name in getattr(shown, side) if name]
        assert [each.name for each in getattr(model.graph, side)] == own
    for seed in SEEDS:
        case = cases_of(key, seed)[0]
        values = [each for each in arguments(schema, case) if each is not None]
        ours = session.run(None, {each.name: value for each, value in zip(model.graph.input, values, strict=True)})
        kernels = [each for each in run_kernel(schema, case) if each is not None]
        for output, actual, kernel in zip(model.graph.output, ours, kernels, strict=True):
            assert_agrees(actual, kernel, case, f"seed {seed}, {output.name}")


NUMBER = r"-?\d+\.?\d*(?:e[-+]\d+)?"


@those_with("^summary:(?s:.*)^## Example")
def test_an_example_prints_what_it_shows_and_checks_the_reference(key, capsys):
    note = note_of(key)
    [example] = note.examples
    [code], [shown] = (re.findall(f"```{kind}\n(.*?)```", example.text, re.DOTALL) for kind in ("python", "text"))
    exec(f"{note.facts.reference}\n{code}", names := {})
    assert key in [(node.domain or "ai.onnx", node.op_type) for node in names["model"].graph.node]
    if not is_contrib(key[0]) and not note.facts.reference:
        onnx.checker.check_model(names["model"], full_check=True)
    assert names["inputs"].keys() == {each.name for each in names["model"].graph.input}
    printed = capsys.readouterr().out
    # Another processor may round the last digit the other way.
    assert re.sub(rf"{NUMBER}|\s", "", printed) == re.sub(rf"{NUMBER}|\s", "", shown), printed
    numbers = [list(map(float, re.findall(NUMBER, each))) for each in (printed, shown)]
    np.testing.assert_allclose(*numbers, atol=1.1e-3, err_msg=printed)
    if note.facts.reference:
        wrong = "[a + '!' if a.dtype == object else a.astype(float) + 3 for a in session.run(None, inputs)]"
        assert f"{key[1]}(*inputs.values()" in code or f" {key[1]}(" in code
        with pytest.raises(AssertionError):
            exec(f"{note.facts.reference}\n{code.replace('session.run(None, inputs)', wrong)}", {})


def test_onnxruntime_inverts_bernoulli_as_its_note_says():
    graph = "g (float[2] p) => (float[2] y) { y = Bernoulli(p) }"
    session = session_of(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}'))
    assert session.run(None, {"p": np.float32([0, 1])})[0].tolist() == [1, 0]
