"""The changes from one release to another."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from opdocgen.analysis.changes.change import Change
from opdocgen.analysis.changes.kernels import kernel_changes
from opdocgen.analysis.changes.kinds import Kind
from opdocgen.analysis.changes.schemas import compare
from opdocgen.analysis.changes.steps import Entry, entry_between
from opdocgen.analysis.runtimes.point import ReleaseSet, first_of_each_package
from opdocgen.base import log
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.merging import operator_keys
from opdocgen.model.release import Build, Release
from opdocgen.model.schema import PACKAGES, OperatorKey, Schema


class Comparison:
    """Finds what differs between two sides, one operator at a time."""

    def __init__(self, old: ReleaseSet, new: ReleaseSet) -> None:
        self._old = old
        self._new = new

    def entries(self, key: OperatorKey, opset: int | None = None, *, with_kernels: bool = True) -> list[Entry]:
        """Compares one operator, as far as both sides know it. With an opset, only the version in effect counts."""
        if not (self._old.knows(key) and self._new.knows(key)):
            return []
        old_end, new_end = self._old.last_saved_opset(key[0]), self._new.last_saved_opset(key[0])
        if opset is not None:
            old_end = new_end = opset
        # Two sides that were saved at different opsets are each taken at their own.
        in_effect_only = opset is not None or (old_end is not None and new_end is not None and old_end != new_end)
        old = self._old.operator(key, old_end or new_end)
        new = self._new.operator(key, new_end or old_end)
        providers = sorted(self._old.kernel_sets.keys() & self._new.kernel_sets.keys()) if with_kernels else []
        if old and new and not in_effect_only:
            found = list(self._version_by_version(old, new, providers))
        elif old and new:
            found = [self._between(new, old.latest, new.latest, providers)]
        elif operator := old or new:
            found = [self._on_one_side(operator, is_new=old is None)]
        else:
            found = []
        return [entry for entry in found if entry.changes]

    def kernel_entries(self, key: OperatorKey, provider: str) -> list[Entry]:
        """Compares only the kernels of one provider, for each version that both sides have."""
        old, new = self._old.operator(key), self._new.operator(key)
        if old is None or new is None:
            return []
        entries = []
        for after in new.versions:
            before = old.at(after.version)
            if before and before.version == after.version:
                entries.append(Entry(new, after.version, after.version, self._kernel_changes(before, after, provider)))
        return [entry for entry in entries if entry.changes]

    def _on_one_side(self, operator: Operator, *, is_new: bool) -> Entry:
        schema = operator.latest
        if not self._is_up_to_the_platform(schema):
            return entry_between(operator, None, schema) if is_new else entry_between(operator, schema, None)
        platforms = self._old.platform or "unknown", self._new.platform or "unknown"
        if is_new:
            return Entry(operator, None, schema.version, (Change(Kind.PLATFORM_HAS, None, *platforms),))
        return Entry(operator, schema.version, None, (Change(Kind.PLATFORM_LACKS, None, *platforms),))

    def _is_up_to_the_platform(self, schema: Schema) -> bool:
        """onnxruntime leaves operators out where the processor has no use for them, as it does nchwc's on ARM."""
        old, new = self._old, self._new
        if schema.source != "onnxruntime" or not (old.runtime and new.runtime) or old.platform == new.platform:
            return False
        is_same_release = old.runtime.version == new.runtime.version
        is_whole_domain = not (old.has_domain(schema.domain) and new.has_domain(schema.domain))
        if old.platform and new.platform:
            return is_same_release or is_whole_domain
        return is_same_release and is_whole_domain  # an old snapshot does not say where it was made

    def _version_by_version(self, old: Operator, new: Operator, providers: list[str]) -> Iterator[Entry]:
        before = {schema.version: schema for schema in old.versions}
        after = {schema.version: schema for schema in new.versions}
        for version in sorted(before.keys() | after.keys()):
            if version not in before:
                yield self._version_added(old, new, after[version])
            elif version not in after:
                yield self._version_removed(old, new, before[version])
            else:
                yield self._between(new, before[version], after[version], providers)

    def _differences(self, before: Schema, after: Schema) -> tuple[Change, ...]:
        if before is after:
            return ()
        if before.version == after.version and (self._old.is_borrowed(before) or self._new.is_borrowed(after)):
            return ()
        stripped = self._old.lacks_text(before) or self._new.lacks_text(after)
        return tuple(compare(before, after, stripped=stripped))

    def _between(self, operator: Operator, before: Schema, after: Schema, providers: list[str]) -> Entry:
        changes = self._differences(before, after)
        if before.version == after.version:
            for provider in providers:
                changes += self._kernel_changes(before, after, provider)
        return Entry(operator, before.version, after.version, changes)

    def _kernel_changes(self, before: Schema, after: Schema, provider: str) -> tuple[Change, ...]:
        return tuple(kernel_changes(self._old.kernel_sets[provider], self._new.kernel_sets[provider], before, after))

    def _version_added(self, old: Operator, new: Operator, schema: Schema) -> Entry:
        replaced = old.at(schema.version)
        differences: tuple[Change, ...] = ()
        if replaced and replaced.extension == schema.extension:
            differences = self._differences(replaced, schema)
        if self._old.has_opset(schema.domain, schema.version):
            # Models at that opset exist, and their nodes get the new version without asking for it.
            changes = (Change(Kind.VERSION_ADDED, new=schema.version), *differences)
        else:
            # A model meets the differences only once it moves to the new opset.
            changes = (Change(Kind.VERSION_ADDED, new=schema.version, nested=differences),)
        return Entry(new, None, schema.version, changes)

    def _version_removed(self, old: Operator, new: Operator, schema: Schema) -> Entry:
        changes = [Change(Kind.VERSION_REMOVED, old=schema.version)]
        # Where the opset still exists, its nodes fall back to an earlier version.
        fallback = new.at(schema.version)
        if fallback and fallback.extension == schema.extension and self._new.has_opset(schema.domain, schema.version):
            changes += self._differences(schema, fallback)
        return Entry(old, schema.version, None, tuple(changes))


def _with_empty_providers(releases: list[Release], other: Catalog) -> list[Release]:
    """A package may be unable to list a provider. A user's source that names none of its kernels has none."""
    theirs = {provider for each in other.releases if each.package not in PACKAGES for provider in each.providers}
    lacking = theirs.difference(*(each.providers for each in releases))
    own = next((each for each in releases if each.package not in PACKAGES), None)
    if not (own and lacking):
        return releases
    empty = Build(own.package, providers=tuple(filter(own.scope.covers_provider, sorted(lacking))))
    return [replace(each, builds=(*each.builds, empty)) if each is own else each for each in releases]


def _side(catalog: Catalog, other: Catalog) -> ReleaseSet:
    """Gives one side of a comparison. If it has onnx and onnxruntime, and the other side only one, that one is kept."""
    ours = {release.package for release in catalog.releases if release.package in PACKAGES}
    theirs = {release.package for release in other.releases if release.package in PACKAGES}
    ignored = ours - theirs if ours & theirs else set()
    releases = first_of_each_package(release for release in catalog.releases if release.package not in ignored)
    side = ReleaseSet(_with_empty_providers(releases, other))
    for release in side.releases:
        if release.scope.borrowed and ignored:
            log.warning(
                "the snapshot has format 1, which kept only the other package's copy of the standard operators, so "
                "only their presence and kernels are compared; to compare all, save it again or with --source %s",
                release.package,
            )
    return side


def between_releases(
    old: Catalog, new: Catalog, keys: Collection[OperatorKey], opsets: Mapping[str, int]
) -> list[Entry]:
    """Compares the operators with these keys. With an opset for its domain, an operator is compared there."""
    before, after = _side(old, new), _side(new, old)
    if before.platform and after.platform and before.platform != after.platform:
        log.warning(
            "onnxruntime was read on %s and on %s, whose builds differ in their kernels even within one release",
            before.platform,
            after.platform,
        )
    comparison = Comparison(before, after)
    entries = []
    for key in sorted(operator_keys([*before.releases, *after.releases])):
        if key in keys:
            entries += comparison.entries(key, opsets.get(key[0]))
    return entries
