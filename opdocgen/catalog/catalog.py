"""The catalog: one list of operators, as a view over the releases that were read."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from opdocgen.catalog.release import Example, Kernel, Release
from opdocgen.catalog.schema import OperatorKey, Schema, qualified_name, short_name


class KernelsOfReleases(tuple[Kernel, ...]):
    """Marks kernels that were copied from the releases. A plain tuple means that a program has replaced them."""

    __slots__ = ()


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
    kernels: tuple[Kernel, ...] = field(default=KernelsOfReleases(), compare=False, repr=False)
    """The kernels of all builds that were read, as a view for programs. Only a release tells whose each one is."""

    def __post_init__(self) -> None:
        # A program may give the two by position, and their order has differed between releases.
        examples: tuple[object, ...] = self.examples
        kernels: tuple[object, ...] = self.kernels
        if (examples and isinstance(examples[0], Kernel)) or (kernels and isinstance(kernels[0], Example)):
            object.__setattr__(self, "examples", tuple(kernels))
            object.__setattr__(self, "kernels", examples)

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
class Package:
    """A short view of a release, for programs."""

    name: str
    version: str = ""
    providers: tuple[str, ...] = ()
    """The providers whose kernels it listed."""
    opsets: dict[str, int] = field(default_factory=dict, hash=False)
    has_text: bool = True
    _release: Release | None = field(default=None, compare=False, repr=False)

    def _as_release(self) -> Release:
        whole = self._release or Release(self.name)
        return replace(whole, package=self.name, version=self.version, opsets=self.opsets, has_text=self.has_text)


@dataclass(frozen=True, slots=True, init=False)
class Catalog:
    """The operators of one or more sources."""

    operators: tuple[Operator, ...] = ()
    """The operators, sorted by domain and name."""
    releases: tuple[Release, ...] = ()
    """What each source said, in the order of the sources."""

    def __init__(
        self,
        operators: tuple[Operator, ...] = (),
        releases: Iterable[Release | Package] = (),
        packages: Iterable[Package] | None = None,
    ) -> None:
        """The `packages` of another catalog can stand for its releases."""
        given = releases if packages is None else packages
        whole = tuple(each._as_release() if isinstance(each, Package) else each for each in given)
        object.__setattr__(self, "operators", operators)
        object.__setattr__(self, "releases", whole)

    @property
    def packages(self) -> tuple[Package, ...]:
        return tuple(
            Package(each.package, each.version, each.providers, each.opsets, each.has_text, each)
            for each in self.releases
        )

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
