"""What a page says about the kernels of one version."""

from collections.abc import Sequence

from opdocgen.changes.wording import opset_range
from opdocgen.history import ExecutionMode
from opdocgen.history.support import reaches
from opdocgen.model.catalog import Operator
from opdocgen.model.kernels import Coverage, KernelSet, last_opset
from opdocgen.model.providers import short_provider
from opdocgen.model.schema import PACKAGES, Schema
from opdocgen.rendering.pages import phrases
from opdocgen.text import Block, Inline, ItemList, Paragraph, joined, phrase, strong


def expected_kernel_sets(kernel_sets: Sequence[KernelSet], operators: Sequence[Operator]) -> Sequence[KernelSet]:
    """Gives the builds to speak of. For a user's own operators with no kernels there are none."""
    for operator in operators:
        if operator.latest.source in PACKAGES or any(each.rows(operator.key) for each in kernel_sets):
            return kernel_sets
    return []


def _claim(found: Coverage, states_types: bool) -> list[Block]:
    noun = "opset" if found.first_opset == found.last_opset else "opsets"
    words = f", {noun} {opset_range(found.first_opset, found.last_opset)}, in {found.build}"
    if found.partial:
        words += ", partial"
    if found.note:
        words += f" ({' '.join(found.note.split())})"
    if not states_types:
        return [Paragraph(phrase(strong(short_provider(found.provider)), f"{words}, whose table states no types."))]
    if len(found.combinations) > 1:
        words += ", in these combinations"
    items = tuple((Paragraph(phrases.combination(row, found.schema)),) for row in found.combinations)
    return [Paragraph(phrase(strong(short_provider(found.provider)), f"{words}:")), ItemList(items)]


def _missing_types(found: Coverage) -> Block:
    types = phrases.combination(found.missing, found.schema, ", or ")
    return Paragraph(phrase("Allowed, but with no kernel registered in this build: ", types, "."))


def _without_kernel(kernel_set: KernelSet, operator: Operator, schema: Schema) -> Inline:
    """Says why a build has nothing for this version, and up to which opset it does have a kernel."""
    provider, build = short_provider(kernel_set.provider), kernel_set.build.label
    loads = kernel_set.loads(schema.domain, schema.version)
    limit = f"loads opset {kernel_set.release.newest_loadable_opset(schema.domain)} at most"
    earlier = kernel_set.newest_coverage(operator, schema)
    if notes := kernel_set.refusal_notes(schema):
        return phrase(f"{provider}: not supported in {build} ({'; '.join(notes)}).")
    if not earlier:
        return phrase(f"{provider}: no kernel registered in {build}" + ("." if loads else f", which {limit}."))
    reach = f": has a kernel up to opset {last_opset(earlier)} (version {earlier[0].schema.version}), in {build}."
    return phrase(strong(provider), reach, " This version has none there." if loads else f" That release {limit}.")


def kernel_section(kernel_sets: Sequence[KernelSet], operator: Operator, schema: Schema) -> list[Block]:
    """Tells what each build has, and then which builds have nothing."""
    claims: list[Block] = []
    remarks: list[Inline] = []
    for kernel_set in expected_kernel_sets(kernel_sets, [operator]):
        if coverage := kernel_set.coverage(schema):
            for found in coverage:
                claims += _claim(found, kernel_set.states_types)
            if coverage[-1].missing:
                claims.append(_missing_types(coverage[-1]))
        elif any(reach.way is ExecutionMode.NOTHING for reach in reaches(kernel_set, schema)):
            remarks.append(
                phrase(f"{short_provider(kernel_set.provider)}: needs no kernel in {kernel_set.build.label}.")
            )
        elif kernel_set.knows(schema):
            remarks.append(_without_kernel(kernel_set, operator, schema))
    return [*claims, Paragraph(joined(remarks, " "))] if remarks else claims
