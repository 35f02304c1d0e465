"""Kernels gained and lost between two builds."""

from collections.abc import Iterable, Iterator

from opdocgen.analysis.changes.kinds import Change, KernelTypes
from opdocgen.analysis.changes.pairing import pairs
from opdocgen.catalog.coverage import Combination, coverage, short_provider, subtract
from opdocgen.catalog.merged import Operator
from opdocgen.catalog.schema import Parameter, Schema


def _variable(schema: Schema, parameter: Parameter) -> str:
    return parameter.type if schema.constraint(parameter.type) else parameter.name


def _rows(operator: Operator, schema: Schema, provider: str, names: dict[str, str]) -> list[Combination]:
    found = (each.combinations for each in coverage(operator, schema) if each.provider == provider)
    return [{name: row.get(key, ()) for key, name in names.items()} for row in next(found, ())]


def _open_types(rows: Iterable[Combination], schema: Schema) -> KernelTypes:
    combinations = []
    for row in rows:
        combinations.append({name: types for name, types in row.items() if types and len(schema.resolve(name)) > 1})
    return KernelTypes(tuple(combinations))


def kernel_changes(
    old: Operator, new: Operator, before: Schema, after: Schema, providers: Iterable[str]
) -> Iterator[Change]:
    if before == after and old.kernels == new.kernels:
        return
    # Variables are matched through their parameters, since releases rename them.
    renamed: dict[str, str] = {}
    for pair in pairs(before, after):
        if (name := _variable(after, pair.new)) not in renamed.values():
            renamed.setdefault(_variable(before, pair.old), name)
    for provider in providers:
        old_rows = _rows(old, before, provider, renamed)
        new_rows = _rows(new, after, provider, {name: name for name in renamed.values()})
        role = short_provider(provider)
        if lost := subtract(old_rows, new_rows):
            yield Change("kernel-lost", provider, old=lost, role=role, detail=_open_types(lost, after))
        if gained := subtract(new_rows, old_rows):
            yield Change("kernel-gained", provider, new=gained, role=role, detail=_open_types(gained, after))
