"""The four files that onnx and onnxruntime generate with scripts of their own."""

from collections.abc import Sequence

from msgspec import Struct

from opdocgen.base import OpdocgenError
from opdocgen.changes.wording import opset_range
from opdocgen.formats.templating import Templates
from opdocgen.model import Schema
from opdocgen.model.catalog import Operator, without_extensions
from opdocgen.model.kernels import Coverage, KernelSet
from opdocgen.pages import phrases
from opdocgen.pages.site import Site
from opdocgen.selection import no_kernels
from opdocgen.text import LINE_BREAK, Inline, emphasised, joined, markdown, phrase, strong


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
    domains: dict[str, list[KernelRow]] = {}
    for operator in operators:
        if rows := _rows(kernel_set, operator):
            domains.setdefault(operator.domain, []).extend(rows)
    limits = []
    for domain in domains:
        if newest := kernel_set.release.newest_loadable_opset(domain):
            limits.append(f"{newest} of {domain}")
    build = f"The build is {kernel_set.label}."
    if limits:
        build += f" An open range ends at the newest opset that it loads: {', '.join(limits)}."
    return KernelTable(kernel_set.provider, build, domains)


MARKUP = markdown


def _standard(site: Site) -> Site:
    """Leaves out onnxruntime's extensions, which onnx's own files must not show."""
    operators = [operator for operator in map(without_extensions, site.catalog.operators) if operator.versions]
    if not operators:
        raise OpdocgenError("only onnxruntime's extensions are selected; use --format onnxruntime-contrib")
    return site.narrowed(operators)


def contrib(site: Site, templates: Templates) -> str:
    return templates.render("upstream/contrib.md.jinja", site=site)


def kernels(site: Site, templates: Templates) -> str:
    if not site.catalog.providers:
        raise no_kernels()
    tables: dict[str, list[KernelTable]] = {}
    for kernel_set in site.kernel_sets:
        tables.setdefault(kernel_set.provider, []).append(kernel_table(kernel_set, site.catalog.operators))
    return templates.render("upstream/kernels.md.jinja", site=site, tables=tables)


def operators(site: Site, templates: Templates) -> str:
    changelog = "Changelog-ml.md" if list(site.domains) == ["ai.onnx.ml"] else "Changelog.md"
    return templates.render("upstream/operators.md.jinja", site=_standard(site), changelog=changelog)


def changelog(site: Site, templates: Templates) -> str:
    return templates.render("upstream/changelog.md.jinja", site=_standard(site))
