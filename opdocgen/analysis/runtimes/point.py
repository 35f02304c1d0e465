"""One side of a comparison between releases."""

from collections.abc import Sequence
from functools import cached_property

from opdocgen.base.ranges import latest_end
from opdocgen.catalog.catalog import Operator
from opdocgen.catalog.coverage import KernelSet, kernel_sets
from opdocgen.catalog.merging import merged_versions
from opdocgen.catalog.release import Release, first_runtime
from opdocgen.catalog.schema import OperatorKey, Schema


class Side:
    """One release of each of some packages, with what was and what was not saved of them."""

    def __init__(self, releases: Sequence[Release]) -> None:
        """A later source that is another release of the same package is left out: it is no part of this point."""
        versions: dict[str, str] = {}
        self.releases: list[Release] = []
        for release in releases:
            first_version = versions.setdefault(release.package, release.version)
            if release.version == first_version:
                self.releases.append(release)
        self._packages = list(versions)

    def operator(self, key: OperatorKey, last_opset: int | None = None) -> Operator | None:
        """Gives the operator with its versions up to an opset, or None if that leaves none."""
        versions = merged_versions(self.releases, key)
        if last_opset is not None:
            versions = tuple(schema for schema in versions if schema.version <= last_opset)
        return Operator(*key, versions) if versions else None

    def knows(self, key: OperatorKey) -> bool:
        """Tells whether this side has the operator, or else is known not to have it."""
        if any(key in release.versions_by_operator for release in self.releases):
            return True
        covering = {release.package for release in self.releases if release.scope.covers(key)}
        return len(covering) == len(self._packages)

    def last_saved_opset(self, domain: str) -> int | None:
        """Gives the opset at which the domain was cut short, if it was."""
        ends = [each.scope.opsets.get(domain) for each in self.releases if each.scope.covers_domain(domain)]
        return latest_end(*ends)

    def has_opset(self, domain: str, opset: int) -> bool:
        """Tells whether a model can import this opset on this side."""
        for release in self.releases:
            if opset <= release.newest_saved_opset(domain):
                return True
            if any(schema.domain == domain and schema.version >= opset for schema in release.schemas):
                return True
        return False

    def state(self, key: OperatorKey, provider: str | None) -> object:
        """Gives a value that is the same for two sides with the same schemas or, given a provider, kernels."""
        state: list[object] = []
        if provider is None:
            for release in self.releases:
                if versions := release.versions_by_operator.get(key):
                    return versions, release.newest_loadable_opset(key[0])
            return state
        for each in self.kernel_sets[provider]:
            state += each.release.versions_by_operator.get(key), each.release.newest_loadable_opset(key[0])
            state.append(each.build.kernels_by_operator.get(key))
        return state

    def has_domain(self, domain: str) -> bool:
        return any(domain in release.opsets for release in self.releases)

    @cached_property
    def runtime(self) -> Release | None:
        return first_runtime(self.releases)

    @property
    def platform(self) -> str:
        """Where onnxruntime was read, if that is known."""
        return self.runtime.builds[0].platform if self.runtime and self.runtime.builds else ""

    def lacks_text(self, schema: Schema) -> bool:
        return any(not release.has_text and release.package == schema.source for release in self.releases)

    def is_borrowed(self, schema: Schema) -> bool:
        """Tells whether the schema is only a stand-in for the release's own copy, which was not saved."""
        if schema.defined_by != "onnx":
            return False
        return any(release.scope.borrowed and release.package == schema.source for release in self.releases)

    @cached_property
    def kernel_sets(self) -> dict[str, list[KernelSet]]:
        """The kernels of each provider."""
        by_provider: dict[str, list[KernelSet]] = {}
        for kernel_set in kernel_sets(self.releases):
            by_provider.setdefault(kernel_set.provider, []).append(kernel_set)
        return by_provider
