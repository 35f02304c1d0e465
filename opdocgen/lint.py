"""Faults in the schemas themselves. A rule is a generator of (subject, message) pairs in the table RULES."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from opdocgen.base import OpdocgenError, unknown
from opdocgen.base.plain_yaml import cut_texts
from opdocgen.history.support import last_running_opset, operator_support
from opdocgen.model import (
    MAKE_NODE_ARGUMENTS,
    PACKAGES,
    Attribute,
    AttributeType,
    Member,
    OperatorKey,
    ParameterOption,
    Schema,
    datatypes,
    literal,
    members_of,
    shortest_float32,
    unused_constraints,
)
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.providers import short_provider
from opdocgen.notes import Note
from opdocgen.notes.checks import parse_python
from opdocgen.notes.markdown import python_in
from opdocgen.notes.reading import split_front_matter

Faults = Iterator[tuple[str | None, str]]

# A run of backticks is closed only by a run of the same length, and inside it a backslash escapes nothing.
_ESCAPE_OR_CODE = re.compile(r"\\.|(?<!`)(`++).*?(?<!`)\1(?!`)", re.DOTALL)
_STATED_DEFAULT = re.compile(
    r"\bdefaults?(?: value)?(?: is set to| is| to|:| =)? ?"
    r"(?:[`'\"]?(?P<number>-?\d{1,20}(?:\.\d{1,20})?(?:e-?\d{1,2})?)f?[`'\"]?(?=\.?(?:$|[,;)])|\. | \(| if | which)"
    r"|(?P<quote>['\"])(?P<word>\w{1,40})(?P=quote))",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault in one version of an operator."""

    rule: str
    domain: str
    operator: str
    version: int
    subject: str | None
    message: str


def _missing_description(schema: Schema) -> Faults:
    if not schema.doc.strip():
        yield None, "the operator has no description"


def _missing_member_description(schema: Schema) -> Faults:
    members: tuple[Member, ...] = (*schema.attributes, *schema.inputs, *schema.outputs)
    if names := [member.name for member in members if not member.description.strip()]:
        yield names[0] if len(names) == 1 else None, f"no description for {', '.join(names)}"


def _unused_constraint(schema: Schema) -> Faults:
    for constraint in unused_constraints(schema):
        yield constraint.name, f"no input or output uses the type constraint {constraint.name}"


def _undefined_constraint(schema: Schema) -> Faults:
    for parameter in schema.parameters:
        if parameter.type and not (datatypes.is_type(parameter.type) or schema.constraint(parameter.type)):
            yield (
                parameter.name,
                f"{parameter.name} has the type {parameter.type}, which no constraint defines",
            )


def _unknown_type(schema: Schema) -> Faults:
    named = [type_ for each in schema.type_constraints for type_ in each.types]
    named += [each.type for each in schema.parameters if datatypes.is_type(each.type)]
    for type_ in dict.fromkeys(named):
        if not (datatypes.is_known(type_) or type_.startswith("opaque")):
            near = [f"tensor({name})" if datatypes.is_type(type_) else name for name in datatypes.ELEMENT_TYPES]
            yield type_, str(unknown("type", type_, near, "write one type per entry, such as tensor(float)"))


def _repeated_name(schema: Schema) -> Faults:
    lists: dict[str, tuple[Member, ...]] = {
        "inputs": schema.inputs,
        "outputs": schema.outputs,
        "attributes": schema.attributes,
        "type constraints": schema.type_constraints,
    }
    for kind, members in lists.items():
        for name, count in Counter(member.name for member in members).items():
            if count > 1:
                yield name, f"{count} {kind} are called {name}"


def _variadic_not_last(schema: Schema) -> Faults:
    for parameter in (*schema.inputs[:-1], *schema.outputs[:-1]):
        if parameter.option is ParameterOption.VARIADIC:
            yield parameter.name, f"{parameter.name} is variadic but not last"


def _stated_defaults(attribute: Attribute) -> list[str]:
    """Finds the defaults that the description names, and writes them as the schema's own would be."""
    stated = []
    for match in _STATED_DEFAULT.finditer(attribute.description):
        number = float(match["number"] or "inf")
        if attribute.type is AttributeType.STRING and match["word"]:
            stated.append(literal(match["word"]))
        elif attribute.type is AttributeType.FLOAT and abs(number) < 1e38:
            stated.append(literal(shortest_float32(number)))
        elif attribute.type is AttributeType.INT and number.is_integer():
            stated.append(literal(int(number)))
    return stated


def _default_missing(schema: Schema) -> Faults:
    for attribute in schema.attributes:
        if attribute.default is None and (stated := _stated_defaults(attribute)):
            yield attribute.name, f"{attribute.name} is said to default to {stated[0]}, but has no default"


def _agrees(stated: str, actual: str) -> bool:
    """Tells whether two defaults are the same, as far as a description rounds a number or respells a word."""
    decimals = stated.partition(".")[2]
    if decimals.isdecimal() and len(decimals) > 2:
        return abs(float(stated) - float(actual)) < 10.0 ** -len(decimals)
    return stated.lower() == actual.lower()


def _default_contradicted(schema: Schema) -> Faults:
    for attribute in schema.attributes:
        if attribute.default is None or not (stated := _stated_defaults(attribute)):
            continue
        actual = literal(attribute.default)
        if not any(_agrees(each, actual) for each in stated):
            yield attribute.name, f"{attribute.name} is said to default to {stated[0]}, but defaults to {actual}"


def _has_unclosed_code_mark(text: str) -> bool:
    return "`" in _ESCAPE_OR_CODE.sub("", text)


def _unbalanced_code_mark(schema: Schema) -> Faults:
    if _has_unclosed_code_mark(schema.doc):
        yield None, "a backtick is never closed in the description"
    for member in members_of(schema):
        if _has_unclosed_code_mark(member.description):
            yield member.name, f"a backtick is never closed in the description of {member.name}"


RULES: dict[str, Callable[[Schema], Faults]] = {
    "missing-description": _missing_description,
    "missing-member-description": _missing_member_description,
    "unused-constraint": _unused_constraint,
    "undefined-constraint": _undefined_constraint,
    "unknown-type": _unknown_type,
    "repeated-name": _repeated_name,
    "variadic-not-last": _variadic_not_last,
    "default-missing": _default_missing,
    "default-contradicted": _default_contradicted,
    "unbalanced-code-mark": _unbalanced_code_mark,
}


KERNEL_GAP = "kernel-gap"
CUT_AT_COMMENT = "cut-at-comment"
EXAMPLE_CONTRADICTED = "example-contradicted"
RULE_NAMES = (*RULES, KERNEL_GAP, CUT_AT_COMMENT, EXAMPLE_CONTRADICTED)


def _given_attributes(source: str, name: str) -> Iterator[ast.keyword]:
    """Finds the keywords of each `make_node` of the operator, and of each call of a function with its name."""
    for call in (each for each in ast.walk(parse_python(source)) if isinstance(each, ast.Call)):
        called = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        types = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "op_type")]
        if called == "make_node" and any(getattr(each, "value", None) == name for each in types):
            yield from (each for each in call.keywords if each.arg and each.arg not in MAKE_NODE_ARGUMENTS)
        elif called == name:
            yield from (each for each in call.keywords if each.arg)


def _example_faults(source: str, operator: Operator, note: Note | None) -> Faults:
    """An example may be for any version, and a function takes its inputs by keyword too."""
    names = {each.name for schema in operator.versions for each in schema.attributes}
    inputs = {each.name for schema in operator.versions for each in schema.inputs}
    allowed = {each.name: each.allowed for each in (note.facts.attributes if note else ()) if each.allowed}
    try:
        given = list(_given_attributes(source, operator.name))
    except OpdocgenError as error:
        yield None, str(error)
        return
    for name, node in ((str(each.arg), each.value) for each in given):
        if name not in names | inputs and (names or not operator.latest.any_attribute):
            yield name, str(unknown("attribute", name, names))
        with suppress(ValueError, TypeError, OverflowError):  # the value is worked out, and nothing is run
            value = ast.literal_eval(node)
            for each in value if isinstance(value, list | tuple) else [value]:
                each = shortest_float32(each) if isinstance(each, float) else each
                each = each.decode(errors="replace") if isinstance(each, bytes) else each
                if each is not None and each not in allowed.get(name, [each]):
                    yield name, f"{name} cannot be {each!r}; choose from {', '.join(map(literal, allowed[name]))}"


def _contradicted_examples(catalog: Catalog, notes: Mapping[OperatorKey, Note]) -> Iterator[Finding]:
    typed = {each for release in catalog.releases if release.package not in PACKAGES for each in release.examples}
    for operator in catalog.operators:
        note, schema = notes.get(operator.key), operator.latest
        sources = [(each.name, each.code) for each in operator.examples if each in typed]
        sources += [(each.title, code) for each in (note.examples if note else ()) for code in python_in(each.text)]
        for title, source in sources:
            for subject, message in _example_faults(source, operator, note):
                words = f"in {title!r}: {message}"
                yield Finding(EXAMPLE_CONTRADICTED, schema.domain, schema.name, schema.version, subject, words)


def _kernel_gaps(catalog: Catalog) -> Iterator[Finding]:
    """Finds the versions that a user's own kernels stop short of. That onnxruntime lags is no fault of theirs."""
    for kernel_set in kernel_sets(release for release in catalog.releases if release.package not in PACKAGES):
        provider = short_provider(kernel_set.provider)
        for operator in catalog.operators:
            if not (support := operator_support(kernel_set, operator)):
                continue
            for schema in support.unserved_versions():
                last = last_running_opset(each for each in support.all_running if each.first_opset < schema.version)
                message = f"{provider} has a kernel up to opset {last}, and none for this version"
                yield Finding(KERNEL_GAP, schema.domain, schema.name, schema.version, provider, message)


def _cut_places(files: Iterable[Path]) -> dict[str, str]:
    """Gives the file and line of each text that YAML cut short, in typed files and in the front matter of notes."""
    places: dict[str, str] = {}
    for path in files:
        if path.suffix.lower() in (".yaml", ".yml", ".md", ".markdown") and path.is_file():
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            source = text if path.suffix.lower().startswith(".y") else split_front_matter(text, path)[0]
            places |= {cut: f"{path}:{line}" for cut, line in cut_texts(source).items()}
    return places


def _cut_at_comments(catalog: Catalog, notes: Mapping[OperatorKey, Note], files: Iterable[Path]) -> Iterator[Finding]:
    places = _cut_places(files)
    for operator in catalog.operators if places else ():
        texts: dict[str, tuple[Schema, str | None]] = {each.note: (operator.latest, None) for each in operator.kernels}
        if note := notes.get(operator.key):
            for noted in (note.facts.attributes, note.facts.inputs, note.facts.outputs):
                texts |= {each.description: (operator.latest, each.name) for each in noted}
        for schema in operator.versions:
            texts |= {
                schema.doc: (schema, None),
                **{each.description: (schema, each.name) for each in members_of(schema)},
            }
        for text, (schema, subject) in texts.items():
            if text in places:
                message = f"YAML takes the # at {places[text]} for a comment, so the text ends there; put it in quotes"
                yield Finding(CUT_AT_COMMENT, schema.domain, schema.name, schema.version, subject, message)


def lint(
    catalog: Catalog,
    notes: Mapping[OperatorKey, Note],
    files: Iterable[Path],
    ignore: Collection[str] = (),
    only: Collection[str] = (),
) -> list[Finding]:
    """Applies the rules in `only`, or else all, but none in `ignore`. `files` are those that the user typed."""
    for name in (*ignore, *only):
        if name not in RULE_NAMES:
            raise unknown("rule", name, RULE_NAMES)
    applied = set(only or RULE_NAMES) - set(ignore)
    findings = []
    rules = {name: rule for name, rule in RULES.items() if name in applied}
    for schema in catalog.schemas:
        for name, rule in rules.items():
            for subject, message in rule(schema):
                findings.append(Finding(name, schema.domain, schema.name, schema.version, subject, message))
    if KERNEL_GAP in applied:
        findings += _kernel_gaps(catalog)
    if CUT_AT_COMMENT in applied:
        findings += _cut_at_comments(catalog, notes, files)
    if EXAMPLE_CONTRADICTED in applied:
        findings += _contradicted_examples(catalog, notes)
    return findings
