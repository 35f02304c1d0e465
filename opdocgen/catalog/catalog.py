"""The catalog: one list of operators, as a view over the releases that were read."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from opdocgen.catalog.release import Example, Kernel, Release
from opdocgen.catalog.schema import OperatorKey, Schema, qualified_name, short_name


@dataclass(frozen=True, slots=True)
class Operator:
    """All versions of one operator."""

    domain: str
    """The operator set that it belongs to."""
    name: str
    """The name that a node gives as its `op_type`."""
    versions: tuple[Schema, ...]
    """One schema for each version, oldest first, from the first source that has it."""
    examples: tuple[Example, ...] = ()
    """The examples of all sources, sorted by name."""
    kernels: tuple[Kernel, ...] = field(default=(), compare=False, repr=False)
    """The kernels of all builds that were read, as a view for programs. Only a release tells whose each one is."""

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.name

    @property
    def qualified_name(self) -> str:
        return qualified_name(self.domain, self.name)

    @property
    def short_name(self) -> str:
        return short_name(self.domain, self.name)

    @property
    def latest(self) -> Schema:
        return self.versions[-1]

    def at(self, opset: int | None) -> Schema | None:
        """Gives the version in effect at an opset, or the newest one if no opset is given."""
        if opset is None:
            return self.latest
        position = bisect_right(self.versions, opset, key=lambda schema: schema.version)
        return self.versions[position - 1] if position else None


def without_extensions(operator: Operator) -> Operator:
    """Keeps the standard's own versions. An operator that only onnxruntime has is left with none."""
    return replace(operator, versions=tuple(schema for schema in operator.versions if not schema.extension))


@dataclass(frozen=True, slots=True)
class Catalog:
    """The operators of one or more sources."""

    operators: tuple[Operator, ...] = ()
    """The operators, sorted by domain and name."""
    releases: tuple[Release, ...] = ()
    """What each source said, in the order of the sources."""

    @property
    def packages(self) -> tuple[Release, ...]:
        """The releases, by the name that the manual gives them."""
        return self.releases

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
        return tuple(sorted({provider for release in self.releases for provider in release.providers}))

    @property
    def opsets(self) -> dict[str, int]:
        """The newest opset of each domain that the sources know."""
        newest = {}
        for domain, operators in self.domains.items():
            versions = [operator.latest.version for operator in operators]
            newest[domain] = max(versions + [release.newest_saved_opset(domain) for release in self.releases])
        return newest
