"""At which opsets one build supports an operator, and where it falls behind the standard."""

from enum import StrEnum

from msgspec import Struct

from opdocgen.analysis.runtimes.answers import reaches, running
from opdocgen.catalog.support import Reach
from opdocgen.model.catalog import Operator
from opdocgen.model.kernels import KernelSet
from opdocgen.model.schema import Schema


class Status(StrEnum):
    """Whether some type of an operator runs, and whether every valid node of that type does."""

    SUPPORTED = "supported"
    PARTIAL = "partial"
    UNSUPPORTED = "unsupported"
    UNKNOWN = "cannot tell"


class OperatorSupport(Struct, frozen=True):
    """The opsets at which one build supports one operator."""

    operator: Operator
    """Without those of onnxruntime's extensions that the build does not run."""
    reaches: dict[int, list[Reach]]
    """Those of each version."""

    def is_counted_at(self, opset: int) -> bool:
        """Tells whether the domain's own definition has the operator at this opset, whatever the provider."""
        schema = self.operator.at(opset)
        if schema is None or (schema.until is not None and schema.until < opset):
            return False
        return not (schema.deprecated or schema.extension)

    def runs_at(self, opset: int) -> bool:
        return self.status_at(opset) in (Status.SUPPORTED, Status.PARTIAL)

    def status_at(self, opset: int) -> Status:
        schema = self.operator.at(opset)
        found = [reach for reach in self.reaches[schema.version] if reach.includes(opset)] if schema else []
        if not running(found):
            return Status.UNKNOWN if found else Status.UNSUPPORTED
        return Status.PARTIAL if all(reach.partial for reach in running(found)) else Status.SUPPORTED

    @property
    def all_running(self) -> list[Reach]:
        return running(reach for found in self.reaches.values() for reach in found)

    def supported_opsets(self, newest: int) -> list[int]:
        return list(filter(self.runs_at, self._opsets(newest)))

    def gaps(self, newest: int) -> list[int]:
        """Gives the opsets after the first supported one at which a model may use it, and it does not run."""
        unsupported = [opset for opset in self._opsets(newest) if self.status_at(opset) is Status.UNSUPPORTED]
        return list(filter(self.is_counted_at, unsupported))

    def unserved_versions(self) -> list[Schema]:
        """Gives the versions after the first supported one that run at no opset."""
        served = [version for version, found in self.reaches.items() if found]
        later = [each for each in self.operator.versions if served and each.version > served[0]]
        return [each for each in later if not (self.reaches[each.version] or each.deprecated)]

    def _opsets(self, newest: int) -> range:
        return range(min((reach.first_opset for reach in self.all_running), default=newest + 1), newest + 1)


def operator_support(kernel_set: KernelSet, operator: Operator) -> OperatorSupport | None:
    """Asks for all versions. It gives None where the build cannot tell, or for another's extension."""
    versions, by_version = [], {}
    for schema in operator.versions:
        found = reaches(kernel_set, schema)
        if found or (kernel_set.knows(schema) and not schema.extension):
            versions.append(schema)
            by_version[schema.version] = found
    return OperatorSupport(Operator(*operator.key, tuple(versions)), by_version) if versions else None
