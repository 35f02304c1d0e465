"""Checks typed kernels and examples against the operators of all sources.

A typo here would otherwise drop an entry, or make a kernel claim every type.
"""

from collections.abc import Sequence

from opdocgen.base import OpdocgenError, log, unknown
from opdocgen.model import datatypes
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import served_versions
from opdocgen.model.release import MAIN_VARIABLE, Example, Kernel, Release
from opdocgen.model.schema import PACKAGES, OperatorKey, Schema, main_variable
from opdocgen.sources.snapshots.typed import Reference


def _no_such_operator(entry: Kernel | Example, catalog: Catalog) -> OpdocgenError:
    for operator in catalog.operators:
        if operator.name == entry.operator:
            return OpdocgenError(f"{entry.operator} is not in {entry.domain}; set its domain to {operator.domain}")
    names = (operator.name for operator in catalog.operators)
    return unknown("operator", entry.operator, names, "add the source that defines it, such as --source onnx")


class _Kernels:
    """Checks the typed kernels of one operator."""

    def __init__(self, operator: Operator, kernels: Sequence[Kernel]) -> None:
        self._operator = operator
        self._variables: set[str] = set()
        self._types: set[str] = set()
        for schema in operator.versions:
            self._variables.update(each.name for each in schema.type_constraints)
            self._variables.update(each.name for each in schema.parameters)
            self._types |= schema.types
        self._served: dict[str, set[int]] = {}
        """The versions for which each provider has a kernel."""
        for kernel in kernels:
            versions = served_versions(kernel, operator.versions)
            self._served.setdefault(kernel.provider, set()).update(schema.version for schema in versions)

    def check(self, kernel: Kernel) -> None:
        for variable, types in kernel.types.items():
            if variable not in self._variables and variable != MAIN_VARIABLE:
                raise unknown("type constraint", variable, self._variables)
            for type_ in types:
                if type_ not in self._types and not datatypes.is_known(type_):
                    raise unknown("type", type_, datatypes.ELEMENT_TYPES)
        if kernel.last is not None and kernel.last < kernel.first:
            raise OpdocgenError(f"`last` is {kernel.last}, which comes before `first`; correct one of them")

    def warn(self, reference: Reference, kernel: Kernel) -> None:
        served = served_versions(kernel, self._operator.versions)
        self._warn_of_versions(reference, kernel, served)
        self._warn_of_types(reference, kernel, served)

    def _warn_of_versions(self, reference: Reference, kernel: Kernel, served: Sequence[Schema]) -> None:
        """Warns of a kernel that serves fewer versions than it seems to."""
        if served and not reference.names_no_version:
            return
        problem, versions = "serves none of the versions", [schema.version for schema in self._operator.versions]
        if served:
            problem = "has no `first`, so it serves version 1 alone, and not"
            versions = [version for version in versions if version not in self._served[kernel.provider]]
        if versions:
            numbers = ", ".join(map(str, versions))
            log.warning("%s: the kernel %s %s; give it `opsets`, as in 6-21", reference.place, problem, numbers)

    def _warn_of_types(self, reference: Reference, kernel: Kernel, served: Sequence[Schema]) -> None:
        """Warns of a variable for which the kernel lists only types that no node can have."""
        for variable, types in kernel.types.items():
            allowed: set[str] = set()
            for schema in served:
                name = main_variable(schema) if variable == MAIN_VARIABLE else variable
                allowed.update(schema.resolve(name) if schema.constraint(name) else ())
            if types and allowed and allowed.isdisjoint(types):
                log.warning(
                    "%s: %s allows none of the kernel's types for %s; choose from %s",
                    reference.place,
                    self._operator.name,
                    f"its {variable}" if variable == MAIN_VARIABLE else variable,
                    ", ".join(datatypes.compact(allowed)),
                )


def reference_faults(references: Sequence[Reference], catalog: Catalog, *, is_complete: bool) -> list[str]:
    """Words the fault of each entry that fits no operator.

    Unless the catalog `is_complete`, an entry may be about an operator of a source that was not read with it.
    """
    operators = {operator.key: operator for operator in catalog.operators}
    names = {operator.name for operator in catalog.operators}
    kernels: dict[OperatorKey, list[Kernel]] = {}
    for reference in references:
        if isinstance(reference.entry, Kernel) and reference.entry.key in operators:
            kernels.setdefault(reference.entry.key, []).append(reference.entry)
    checkers = {key: _Kernels(operators[key], listed) for key, listed in kernels.items()}
    faults = []
    for reference in references:
        entry = reference.entry
        try:
            if entry.key not in operators and (is_complete or entry.operator in names):
                raise _no_such_operator(entry, catalog)
            if entry.key in operators and isinstance(entry, Kernel):
                checkers[entry.key].check(entry)
                checkers[entry.key].warn(reference, entry)
        except OpdocgenError as error:
            faults.append(f"{reference.place}: {error}")
    return faults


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
