"""The changes from one release to another."""

from collections.abc import Collection, Iterator, Mapping

from opdocgen.analysis.changes.kernels import kernel_changes
from opdocgen.analysis.changes.kinds import Change
from opdocgen.analysis.changes.schemas import compare
from opdocgen.analysis.changes.side import Side
from opdocgen.analysis.changes.steps import Entry, entry_between
from opdocgen.base.errors import log
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.merging import operator_keys
from opdocgen.catalog.schema import PACKAGES, OperatorKey, Schema


class Comparison:
    def __init__(self, old: Side, new: Side) -> None:
        self._old = old
        self._new = new

    def entries(self, key: OperatorKey, opset: int | None = None) -> list[Entry]:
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
        if old and new and not in_effect_only:
            found = list(self._version_by_version(old, new))
        elif old and new:
            found = [self._between(new, old.latest, new.latest)]
        elif operator := old or new:
            found = [entry_between(operator, old.latest if old else None, new.latest if new else None)]
        else:
            found = []
        return [entry for entry in found if entry.changes]

    def _version_by_version(self, old: Operator, new: Operator) -> Iterator[Entry]:
        before = {schema.version: schema for schema in old.versions}
        after = {schema.version: schema for schema in new.versions}
        for version in sorted(before.keys() | after.keys()):
            if version not in before:
                yield self._version_added(old, new, after[version])
            elif version not in after:
                yield self._version_removed(old, new, before[version])
            else:
                yield self._between(new, before[version], after[version])

    def _differences(self, before: Schema, after: Schema) -> tuple[Change, ...]:
        if before is after:
            return ()
        if before.version == after.version and (self._old.is_borrowed(before) or self._new.is_borrowed(after)):
            return ()
        stripped = self._old.lacks_text(before) or self._new.lacks_text(after)
        return tuple(compare(before, after, stripped=stripped))

    def _between(self, operator: Operator, before: Schema, after: Schema) -> Entry:
        changes = list(self._differences(before, after))
        if before.version == after.version:
            for provider, new_kernels in self._new.kernel_sets.items():
                if old_kernels := self._old.kernel_sets.get(provider):
                    changes += kernel_changes(old_kernels, new_kernels, before, after)
        return Entry(operator, before.version, after.version, tuple(changes))

    def _version_added(self, old: Operator, new: Operator, schema: Schema) -> Entry:
        replaced = old.at(schema.version)
        differences: tuple[Change, ...] = ()
        if replaced and replaced.extension == schema.extension:
            differences = self._differences(replaced, schema)
        if self._old.has_opset(schema.domain, schema.version):
            # Models at that opset exist, and their nodes get the new version without asking for it.
            changes = (Change("version-added", new=schema.version), *differences)
        else:
            # A model meets the differences only once it moves to the new opset.
            changes = (Change("version-added", new=schema.version, nested=differences),)
        return Entry(new, None, schema.version, changes)

    def _version_removed(self, old: Operator, new: Operator, schema: Schema) -> Entry:
        changes = [Change("version-removed", old=schema.version)]
        # Where the opset still exists, its nodes fall back to an earlier version.
        fallback = new.at(schema.version)
        if fallback and fallback.extension == schema.extension and self._new.has_opset(schema.domain, schema.version):
            changes += self._differences(schema, fallback)
        return Entry(old, schema.version, None, tuple(changes))


def _side(catalog: Catalog, other: Catalog) -> Side:
    """A snapshot of onnx and onnxruntime is compared with one of them on that one. The other has not gone away."""
    ours = {release.package for release in catalog.releases if release.package in PACKAGES}
    theirs = {release.package for release in other.releases if release.package in PACKAGES}
    ignored = ours - theirs if ours & theirs else set()
    side = Side([release for release in catalog.releases if release.package not in ignored])
    for release in side.releases:
        if release.scope.borrowed and ignored:
            log.warning(
                "the snapshot has format 1, which kept only the other package's copy of the standard operators, so "
                "only their presence and kernels are compared; to compare all, save it again or with --source %s",
                release.package,
            )
    return side


def between_releases(
    old: Catalog, new: Catalog, keys: Collection[OperatorKey] | None = None, opsets: Mapping[str, int] | None = None
) -> list[Entry]:
    """Compares the operators with these keys, or all. With an opset for its domain, an operator is compared there."""
    before, after = _side(old, new), _side(new, old)
    comparison = Comparison(before, after)
    entries = []
    for key in sorted(operator_keys([*before.releases, *after.releases])):
        if keys is None or key in keys:
            entries += comparison.entries(key, (opsets or {}).get(key[0]))
    return entries
