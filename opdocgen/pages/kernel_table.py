"""The tables of onnxruntime's OperatorKernels.md: every kernel of every version, by provider."""

from collections.abc import Sequence

from msgspec import Struct

from opdocgen.changes.wording import opset_range
from opdocgen.model.catalog import Operator
from opdocgen.model.kernels import Coverage, KernelSet
from opdocgen.model.schema import Schema
from opdocgen.pages import phrases
from opdocgen.text import LINE_BREAK, Inline, emphasised, joined, phrase, strong


class KernelRow(Struct, frozen=True):
    """One mix of types. The name and the parameters are empty where they are those of the row above."""

    name: str
    parameters: Inline
    opsets: str
    types: Inline


class KernelTable(Struct, frozen=True):
    """The kernels of one provider in one build."""

    provider: str
    build: str
    """The sentence that names the build, and says where its open ranges end."""
    domains: dict[str, list[KernelRow]]


def _parameters(schema: Schema) -> Inline:
    lines = []
    for side, parameters in (("in", schema.inputs), ("out", schema.outputs)):
        for each in parameters:
            lines.append(phrase(emphasised(side), f" {each.name}:", strong(each.type or "any")))
    return joined(lines, LINE_BREAK)


def _opsets(found: Coverage, schema: Schema, kernel_set: KernelSet) -> str:
    """Writes a range as the original does, open for the newest version. The sentence above gives its end."""
    ends_at_the_limit = found.last_opset == kernel_set.release.newest_loadable_opset(schema.domain)
    is_open = schema.until is None and ends_at_the_limit
    if is_open or found.last_opset in (None, found.first_opset):
        return opset_range(found.first_opset, None if is_open else found.last_opset)
    return f"[{found.first_opset}, {found.last_opset}]"


def _rows(kernel_set: KernelSet, operator: Operator) -> list[KernelRow]:
    rows: list[KernelRow] = []
    parameters_above = None
    for schema in reversed(operator.versions):
        for found in kernel_set.coverage(schema):
            parameters, opsets = _parameters(found.schema), _opsets(found, schema, kernel_set)
            for combination in found.combinations:
                types = phrases.combination(combination, found.schema, LINE_BREAK, whole=True)
                if not kernel_set.states_types:
                    types = phrase("not stated")
                name = "" if rows else operator.name
                rows.append(KernelRow(name, () if parameters == parameters_above else parameters, opsets, types))
                parameters_above = parameters
    return rows


def kernel_table(kernel_set: KernelSet, operators: Sequence[Operator]) -> KernelTable:
    """Gives the rows of each domain, under a sentence that names the build."""
    domains: dict[str, list[KernelRow]] = {}
    for operator in operators:
        if rows := _rows(kernel_set, operator):
            domains.setdefault(operator.domain, []).extend(rows)
    limits = []
    for domain in domains:
        if newest := kernel_set.release.newest_loadable_opset(domain):
            limits.append(f"{newest} of {domain}")
    build = f"The build is {kernel_set.build.label}."
    if limits:
        build += f" An open range ends at the newest opset that it loads: {', '.join(limits)}."
    return KernelTable(kernel_set.provider, build, domains)
