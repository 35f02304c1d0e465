"""The catalog: the operators of all sources, merged into one list."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from opdocgen.catalog.release import Example, Kernel, Package
from opdocgen.catalog.schema import OperatorKey, Schema, short_name


@dataclass(frozen=True, slots=True)
class Operator:
    """All versions of one operator, oldest first."""

    domain: str
    name: str
    versions: tuple[Schema, ...]
    kernels: tuple[Kernel, ...] = ()
    examples: tuple[Example, ...] = ()

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.name

    @property
    def qualified_name(self) -> str:
        return f"{self.domain}.{self.name}"

    @property
    def short_name(self) -> str:
        return short_name(self.domain, self.name)

    @property
    def latest(self) -> Schema:
        return self.versions[-1]

    def at(self, opset: int | None) -> Schema | None:
        """The version in effect at an opset, or the newest one."""
        if opset is None:
            return self.latest
        return next((schema for schema in reversed(self.versions) if schema.version <= opset), None)


def without_extensions(operator: Operator) -> Operator:
    """May leave no version at all."""
    return replace(operator, versions=tuple(schema for schema in operator.versions if not schema.extension))


@dataclass(frozen=True, slots=True)
class Catalog:
    """Operators, sorted by domain and name, and the packages that they came from."""

    operators: tuple[Operator, ...] = ()
    packages: tuple[Package, ...] = ()

    @property
    def schemas(self) -> Iterator[Schema]:
        return (schema for operator in self.operators for schema in operator.versions)

    @property
    def domains(self) -> dict[str, list[Operator]]:
        grouped: dict[str, list[Operator]] = {}
        for operator in self.operators:
            grouped.setdefault(operator.domain, []).append(operator)
        return grouped

    @property
    def providers(self) -> tuple[str, ...]:
        return tuple(sorted({provider for package in self.packages for provider in package.providers}))

    @property
    def opsets(self) -> dict[str, int]:
        """The newest opset of each domain."""
        newest = {}
        for domain, operators in self.domains.items():
            versions = [operator.latest.version for operator in operators]
            newest[domain] = max(versions + [package.opsets.get(domain, 0) for package in self.packages])
        return newest
