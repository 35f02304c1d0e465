"""Checks typed kernels and examples against the operators of all sources.

A slip here would otherwise drop an entry, or make a kernel claim every type.
"""

from collections.abc import Sequence

from opdocgen.base.documents import located
from opdocgen.base.errors import OpdocgenError, log, unknown
from opdocgen.catalog import datatypes
from opdocgen.catalog.coverage import serves
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.release import Example, Kernel, Release
from opdocgen.catalog.schema import PACKAGES, OperatorKey, Schema
from opdocgen.sources.typed import Reference


def _no_such_operator(entry: Kernel | Example, catalog: Catalog) -> OpdocgenError:
    for operator in catalog.operators:
        if operator.name == entry.operator:
            return OpdocgenError(f"{entry.operator} is not in {entry.domain}; set its domain to {operator.domain}")
    names = (operator.name for operator in catalog.operators)
    return unknown("operator", entry.operator, names, "add the source that defines it, such as --source onnx")


def _check_kernel(kernel: Kernel, operator: Operator) -> None:
    variables: set[str] = set()
    allowed: set[str] = set()
    for schema in operator.versions:
        variables.update(each.name for each in schema.type_constraints)
        variables.update(each.name for each in schema.parameters)
        allowed |= schema.types
    for variable, types in kernel.types.items():
        if variable not in variables:
            raise unknown("type constraint", variable, variables)
        for type_ in types:
            if type_ not in allowed and not datatypes.is_known(type_):
                raise unknown("type", type_, datatypes.ELEMENT_TYPES)
    if kernel.last is not None and kernel.last < kernel.first:
        raise OpdocgenError(f"`last` is {kernel.last}, which comes before `first`; correct one of them")


def _warn_of_versions(reference: Reference, kernel: Kernel, operator: Operator, kernels: Sequence[Kernel]) -> None:
    """Warns of a kernel that serves fewer versions than it seems to. `kernels` are all those typed for the operator."""
    siblings = [each for each in kernels if each.provider == kernel.provider]
    unserved = [schema for schema in operator.versions if not any(serves(each, schema) for each in siblings)]
    if not any(serves(kernel, schema) for schema in operator.versions):
        problem, versions = "serves none of the versions", operator.versions
    elif reference.names_no_version and unserved:
        problem, versions = "has no `first`, so it serves version 1 alone, and not", tuple(unserved)
    else:
        return
    numbers = ", ".join(str(schema.version) for schema in versions)
    log.warning(
        "%s: the kernel of %s %s %s; give it `opsets`, as in 6-21", reference.place, operator.name, problem, numbers
    )


def _warn_of_types(reference: Reference, kernel: Kernel, operator: Operator) -> None:
    """Warns of a variable for which the kernel lists only types that no node can have."""
    for variable, types in kernel.types.items():
        allowed: set[str] = set()
        for schema in operator.versions:
            if serves(kernel, schema) and schema.constraint(variable):
                allowed.update(schema.resolve(variable))
        if types and allowed and allowed.isdisjoint(types):
            log.warning(
                "%s: %s allows none of the kernel's types for %s; choose from %s",
                reference.place,
                operator.name,
                variable,
                ", ".join(datatypes.compact(allowed)),
            )


def check_references(references: Sequence[Reference], catalog: Catalog, *, is_complete: bool) -> None:
    """Refuses an entry that fits no operator.

    Unless the catalog `is_complete`, an entry may be about an operator of a source that was not read with it.
    """
    operators = {operator.key: operator for operator in catalog.operators}
    names = {operator.name for operator in catalog.operators}
    kernels: dict[OperatorKey, list[Kernel]] = {}
    for reference in references:
        if isinstance(reference.entry, Kernel):
            kernels.setdefault(reference.entry.key, []).append(reference.entry)
    for reference in references:
        entry, operator = reference.entry, operators.get(reference.entry.key)
        with located(reference.place):
            if operator is None and (is_complete or entry.operator in names):
                raise _no_such_operator(entry, catalog)
            if operator and isinstance(entry, Kernel):
                _check_kernel(entry, operator)
                _warn_of_versions(reference, entry, operator, kernels[entry.key])
                _warn_of_types(reference, entry, operator)


def _is_bare(schema: Schema) -> bool:
    return not (schema.inputs or schema.outputs)


def warn_of_bare_entries(releases: Sequence[Release]) -> None:
    """Warns of an entry with no signature for another source's operator, which was most likely meant as a note."""
    for position, release in enumerate(releases):
        if release.package in PACKAGES:
            continue
        for schema in filter(_is_bare, release.schemas):
            for other_position, other in enumerate(releases):
                twin = other.versions_by_operator.get(schema.key, {}).get(schema.version)
                if twin is None or _is_bare(twin):
                    continue
                effect = "hides" if position < other_position else "is hidden by"
                log.warning(
                    "%s-%d in %s has no inputs or outputs, and %s the schema of %s; to add text to an operator, "
                    "write it in DIR/%s/%s.md and pass --notes DIR",
                    *(schema.short_name, schema.version, release.package, effect, other.package, *schema.key),
                )
                break
