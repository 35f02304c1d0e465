"""One point in time: one release of each of some packages, with all its builds."""

from collections.abc import Iterable
from functools import cached_property

from opdocgen.base.ranges import latest_end
from opdocgen.model.catalog import Operator
from opdocgen.model.kernels import KernelSet, kernel_sets
from opdocgen.model.merging import merged_versions
from opdocgen.model.release import LOCAL_BUILD, Release, first_runtime
from opdocgen.model.schema import OperatorKey, Schema


def first_of_each_package(releases: Iterable[Release]) -> list[Release]:
    """Leaves out a later source that is another release of the same package, and so no part of the same point."""
    versions: dict[str, str] = {}
    return [each for each in releases if versions.setdefault(each.package, each.version) == each.version]


class ReleaseSet:
    """A side of a diff, a step of a history, or an installation that a model is held against."""

    def __init__(self, releases: Iterable[Release], name: str = "") -> None:
        """Where the releases differ in a schema, the first counts. `name` is for a point with no version number."""
        self.releases = list(releases)
        self._name = name

    @property
    def _suffix(self) -> str:
        return LOCAL_BUILD if self.releases[0].is_local_build else ""

    @property
    def name(self) -> str:
        """Such as `onnxruntime 1.20.0`."""
        return self._name or self.releases[0].label + self._suffix

    @property
    def version(self) -> str:
        """Such as `1.20.0` for onnxruntime, and the name for any other package."""
        return self.releases[0].version + self._suffix if self.runtime else self.name

    @cached_property
    def runtime(self) -> Release | None:
        return first_runtime(self.releases)

    @property
    def platform(self) -> str:
        """Where onnxruntime was read, if that is known."""
        return self.runtime.builds[0].platform if self.runtime and self.runtime.builds else ""

    @cached_property
    def kernel_sets(self) -> dict[str, list[KernelSet]]:
        """The kernels of each provider."""
        by_provider: dict[str, list[KernelSet]] = {}
        for kernel_set in kernel_sets(self.releases):
            by_provider.setdefault(kernel_set.provider, []).append(kernel_set)
        return by_provider

    def operator(self, key: OperatorKey, last_opset: int | None = None) -> Operator | None:
        """Gives the operator with its versions up to an opset, or None if that leaves none."""
        versions = merged_versions(self.releases, key)
        if last_opset is not None:
            versions = tuple(schema for schema in versions if schema.version <= last_opset)
        return Operator(*key, versions) if versions else None

    def knows(self, key: OperatorKey) -> bool:
        """Tells whether this point has the operator, or else is known not to have it."""
        if any(key in release.versions_by_operator for release in self.releases):
            return True
        covering = {release.package for release in self.releases if release.scope.covers(key)}
        return covering == {release.package for release in self.releases}

    def last_saved_opset(self, domain: str) -> int | None:
        """Gives the opset at which the domain was cut short, if it was."""
        ends = [each.scope.opsets.get(domain) for each in self.releases if each.scope.covers_domain(domain)]
        return latest_end(*ends)

    def has_opset(self, domain: str, opset: int) -> bool:
        """Tells whether a model can import this opset at this point."""
        for release in self.releases:
            if opset <= release.newest_saved_opset(domain):
                return True
            if any(schema.domain == domain and schema.version >= opset for schema in release.schemas):
                return True
        return False

    def has_domain(self, domain: str) -> bool:
        return any(domain in release.opsets for release in self.releases)

    def lacks_text(self, schema: Schema) -> bool:
        return any(not release.has_text and release.package == schema.source for release in self.releases)

    def is_borrowed(self, schema: Schema) -> bool:
        """Tells whether the schema is only a stand-in for the release's own copy, which was not saved."""
        if schema.defined_by != "onnx":
            return False
        return any(release.scope.borrowed and release.package == schema.source for release in self.releases)
