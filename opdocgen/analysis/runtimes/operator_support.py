"""At which opsets one provider supports an operator, and where it falls behind the standard."""

from enum import StrEnum

from msgspec import Struct

from opdocgen.base.ranges import earliest_end
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.coverage import Coverage, KernelSet
from opdocgen.catalog.schema import Schema
from opdocgen.sources.notes.reading import built_in_facts


class Status(StrEnum):
    """Whether a provider has a kernel for an operator, and whether that takes every valid node."""

    SUPPORTED = "supported"
    PARTIAL = "partial"
    UNSUPPORTED = "unsupported"


def _status(coverage: list[Coverage]) -> Status:
    if not coverage:
        return Status.UNSUPPORTED
    return Status.PARTIAL if all(found.partial for found in coverage) else Status.SUPPORTED


class OperatorSupport(Struct, frozen=True):
    """The opsets at which one provider supports one operator."""

    operator: Operator
    """Without those of onnxruntime's extensions that the provider has no kernel for."""
    coverage: list[Coverage]
    """The kernels of all versions, oldest first."""

    def is_expected_at(self, opset: int) -> bool:
        """Tells whether a model of this opset may use the operator."""
        schema = self.operator.at(opset)
        if schema is None or (schema.until is not None and schema.until < opset):
            return False
        return not schema.deprecated or self.status_at(opset) is not Status.UNSUPPORTED

    def status_at(self, opset: int) -> Status:
        return _status([found for found in self.coverage if found.includes(opset)])

    def supported_opsets(self, newest: int) -> list[int]:
        return [opset for opset in self._opsets(newest) if self.status_at(opset) is not Status.UNSUPPORTED]

    def gaps(self, newest: int) -> list[int]:
        """Gives the opsets after the first supported one at which a model may use it, and there is no kernel."""
        unsupported = [opset for opset in self._opsets(newest) if self.status_at(opset) is Status.UNSUPPORTED]
        return list(filter(self.is_expected_at, unsupported))

    def unserved_versions(self) -> list[Schema]:
        """Gives the versions after the first supported one that have no kernel at any opset."""
        served = {found.schema.version for found in self.coverage}
        later = [each for each in self.operator.versions if served and each.version > min(served)]
        return [each for each in later if each.version not in served and not each.deprecated]

    def _opsets(self, newest: int) -> range:
        return range(min((found.first_opset for found in self.coverage), default=newest + 1), newest + 1)


def runs_without_kernel(kernel_set: KernelSet, schema: Schema) -> bool:
    """Tells whether the build loads this version and deals with its nodes itself."""
    if kernel_set.release.package != "onnxruntime" or built_in_facts(schema.key).needs_kernel:
        return False
    return kernel_set.own_copy(schema) is not None and kernel_set.loads(schema.domain, schema.version)


def _without_kernel(kernel_set: KernelSet, schema: Schema) -> list[Coverage]:
    if not runs_without_kernel(kernel_set, schema):
        return []
    release = kernel_set.release
    last = earliest_end(schema.until, release.newest_loadable_opset(schema.domain))
    build = kernel_set.build.label
    return [Coverage(kernel_set.provider, build, schema, schema.version, last, (), {}, note="Needs no kernel")]


def operator_support(kernel_set: KernelSet, operator: Operator) -> OperatorSupport | None:
    """Collects the kernels of all versions. It gives None where the build cannot tell, or for another's extension."""
    versions, coverage = [], []
    for schema in operator.versions:
        found = kernel_set.coverage(schema) or _without_kernel(kernel_set, schema)
        if found or (kernel_set.knows(schema) and not schema.extension):
            versions.append(schema)
            coverage += found
    return OperatorSupport(Operator(*operator.key, tuple(versions)), coverage) if versions else None
