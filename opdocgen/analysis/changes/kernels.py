"""Kernels gained and lost between two builds."""

from collections.abc import Iterable, Iterator, Sequence

from opdocgen.analysis.changes.change import Change, KernelTypes
from opdocgen.analysis.changes.kinds import Kind
from opdocgen.analysis.changes.pairing import pairs
from opdocgen.base.documents import located
from opdocgen.base.ranges import earliest_end
from opdocgen.model.kernels import Combination, KernelSet, serves, subtract
from opdocgen.model.providers import short_provider
from opdocgen.model.release import Kernel
from opdocgen.model.schema import Parameter, Schema


def _variable(schema: Schema, parameter: Parameter) -> str:
    return parameter.type if schema.constraint(parameter.type) else parameter.name


def _renamed_variables(before: Schema, after: Schema) -> dict[str, str]:
    """Maps old variables to new ones through their parameters, since releases rename them."""
    renamed: dict[str, str] = {}
    for pair in pairs(before, after):
        new_name = _variable(after, pair.new)
        if new_name not in renamed.values():
            renamed.setdefault(_variable(before, pair.old), new_name)
    return renamed


def _rows(kernel_sets: Iterable[KernelSet], schema: Schema, names: dict[str, str]) -> list[Combination]:
    """Gives the combinations that have a kernel, with each variable under the name that `names` maps it to."""
    rows = []
    for kernel_set in kernel_sets:
        for found in kernel_set.coverage(schema):
            for row in found.combinations:
                rows.append({name: row.get(variable, ()) for variable, name in names.items()})
    return rows


def _open_types(rows: Iterable[Combination], schema: Schema, partly: bool) -> KernelTypes:
    """Keeps the variables that allow more than one type, since the others tell a reader nothing."""
    combinations = []
    for row in rows:
        combinations.append({name: types for name, types in row.items() if types and len(schema.resolve(name)) > 1})
    return KernelTypes(tuple(combinations), partly)


def _state(kernel_sets: Iterable[KernelSet], schema: Schema) -> list[object]:
    """Gives a value that, for one schema, is the same whenever the types with a kernel are."""
    return [(each.kernels(schema.key), each.loads(schema.domain, schema.version)) for each in kernel_sets]


def _terms(kernel: Kernel, schema: Schema) -> str:
    """Words what a vendor states beside the types, as in "partial at opsets 11-21: 2-D only"."""
    words = "partial" if kernel.partial else "whole"
    # Only the part of the range in which this version is in effect counts.
    first, last = max(kernel.first, schema.version), earliest_end(kernel.last, schema.until)
    if kernel.opsets and (first, last) != (schema.version, schema.until):
        words += f" at opsets {first}-{last or ''}"
    if kernel.note:
        words += f": {kernel.note}"
    return words


def _stated_terms(kernel_sets: Iterable[KernelSet], schema: Schema) -> str:
    stated = set()
    for kernel_set in kernel_sets:
        for kernel in kernel_set.kernels(schema.key):
            if serves(kernel, schema):
                stated.add(_terms(kernel, schema))
    return "; ".join(sorted(stated))


def kernel_changes(
    old: Sequence[KernelSet], new: Sequence[KernelSet], before: Schema, after: Schema
) -> Iterator[Change]:
    """Compares the kernels of one provider for one version of an operator."""
    # The wheels of one release can differ in their schemas, and a kernel's variables are those of its own wheel.
    before, after = old[0].own_copy(before) or before, new[0].own_copy(after) or after
    if _state(old, before) == _state(new, after) and before == after:
        return
    provider = new[0].provider
    renamed = _renamed_variables(before, after)
    old_rows = _rows(old, before, renamed)
    new_rows = _rows(new, after, {name: name for name in renamed.values()})
    role = short_provider(provider)
    old_terms, new_terms = _stated_terms(old, before), _stated_terms(new, after)
    if old_terms and new_terms and old_terms != new_terms:
        yield Change(Kind.KERNEL_CHANGED, provider, old_terms, new_terms, role)
    with located(after.short_name):
        lost, gained = subtract(old_rows, new_rows), subtract(new_rows, old_rows)
    for rows, partly in ((lost.exact, False), (lost.partly, True)):
        if rows:
            yield Change(Kind.KERNEL_LOST, provider, old=rows, role=role, detail=_open_types(rows, after, partly))
    for rows, partly in ((gained.exact, False), (gained.partly, True)):
        if rows:
            yield Change(Kind.KERNEL_GAINED, provider, new=rows, role=role, detail=_open_types(rows, after, partly))
