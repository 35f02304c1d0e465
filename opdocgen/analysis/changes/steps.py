"""The changes of whole catalogs: from one opset to another, or from one release to another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from opdocgen.analysis.changes.kernels import kernel_changes
from opdocgen.analysis.changes.kinds import Change
from opdocgen.analysis.changes.schemas import compare
from opdocgen.base.errors import log
from opdocgen.catalog.merged import Catalog, Operator, without_extensions
from opdocgen.catalog.release import Package
from opdocgen.catalog.schema import PACKAGES, Schema


@dataclass(frozen=True, slots=True)
class Entry:
    """The changes from one version of an operator to another, or to itself in another release."""

    operator: Operator
    old_version: int | None
    new_version: int | None
    changes: tuple[Change, ...]


@dataclass(frozen=True, slots=True)
class Step:
    old: int | str
    new: int | str
    entries: tuple[Entry, ...]


def _entry(operator: Operator, old: Schema | None, new: Schema | None, stripped: bool = False) -> Entry:
    if old and new:
        changes = compare(old, new, stripped=stripped)
    elif new:
        changes = [Change("operator-added", new=new.version, detail=new)]
    else:
        assert old
        changes = [Change("operator-removed", old=old.version)]
    return Entry(operator, old.version if old else None, new.version if new else None, tuple(changes))


def version_entry(operator: Operator, schema: Schema) -> Entry:
    """How a version differs from the one before. onnxruntime's extensions have a history of their own."""
    earlier = [s for s in operator.versions if s.version < schema.version and s.extension == schema.extension]
    return _entry(operator, earlier[-1] if earlier else None, schema)


def between_opsets(operators: Iterable[Operator], old: int, new: int) -> Step:
    """The net change, without onnxruntime's extensions: they are no part of the standard's history."""
    entries = []
    for operator in operators:
        standard = without_extensions(operator)
        if (before := standard.at(old)) is not (after := standard.at(new)):
            entries.append(_entry(operator, before, after))
    return Step(old, new, tuple(entries))


class _Releases:
    def __init__(self, old: Catalog, new: Catalog) -> None:
        self.opsets = old.opsets, new.opsets
        self.providers = sorted(set(old.providers) & set(new.providers))
        self.stripped = {p.name for catalog in (old, new) for p in catalog.packages if not p.has_text}

    def compare(self, operator: Operator, old: Schema, new: Schema) -> Entry:
        return _entry(operator, old, new, stripped=bool(self.stripped & {old.source, new.source}))

    def in_place(self, old: Operator, new: Operator, before: Schema, after: Schema) -> Entry:
        changes = () if before == after else self.compare(new, before, after).changes
        kernels = kernel_changes(old, new, before, after, self.providers)
        return Entry(new, before.version, after.version, (*changes, *kernels))

    def one_sided(self, schema: Schema, own: Operator, other: Operator, added: bool) -> Entry:
        """A version that one side lacks. Nodes feel it only if that side had another version at its opset."""
        previous = other.at(schema.version)
        differences: tuple[Change, ...] = ()
        if previous and previous.extension == schema.extension:
            differences = self.compare(own, *((previous, schema) if added else (schema, previous))).changes
        felt = differences if schema.version <= self.opsets[not added][schema.domain] else ()
        if added:
            nested = () if felt else differences
            return Entry(own, None, schema.version, (Change("version-added", new=schema.version, nested=nested), *felt))
        return Entry(own, schema.version, None, (Change("version-removed", old=schema.version), *felt))

    def entries(self, old: Operator, new: Operator) -> Iterator[Entry]:
        before, after = ({schema.version: schema for schema in each.versions} for each in (old, new))
        for version in sorted(before.keys() | after.keys()):
            if version in before and version in after:
                yield self.in_place(old, new, before[version], after[version])
            elif version in after:
                yield self.one_sided(after[version], new, old, added=True)
            else:
                yield self.one_sided(before[version], old, new, added=False)


def _as_seen_by(package: Package, both: Catalog, alone: Catalog) -> Catalog:
    """What `package` had of a catalog of both packages. The other package has not gone away."""
    counterparts = {(s.domain, s.name, s.version): s for s in alone.schemas}
    operators, unknown = [], 0
    for operator in both.operators:
        versions = []
        for schema in operator.versions:
            if schema.source == package.name or schema.source not in PACKAGES:
                versions.append(schema)
            elif not schema.extension and schema.version <= package.opsets.get(schema.domain, 0):
                # The package had this version too, but its own copy, which may differ, was not kept.
                versions.append(counterparts.get((*operator.key, schema.version), schema))
                unknown += 1
        if versions:
            operators.append(replace(operator, versions=tuple(versions)))
    if unknown:
        log.warning(
            "the snapshot has the other package's copy of %d versions, so only their presence and kernels are "
            "compared; to compare all, save it with --source %s",
            unknown,
            package.name,
        )
    return replace(both, operators=tuple(operators))


def _comparable(old: Catalog, new: Catalog) -> tuple[Catalog, Catalog]:
    first, second = ({p.name: p for p in reversed(each.packages) if p.name in PACKAGES} for each in (old, new))
    if len(first) == 2 and len(second) == 1:
        return _as_seen_by(first[min(second)], old, new), new
    if len(first) == 1 and len(second) == 2:
        return old, _as_seen_by(second[min(first)], new, old)
    return old, new


def between_releases(old: Catalog, new: Catalog, opsets: Mapping[str, int] | None = None) -> list[Entry]:
    """With an opset for its domain, only an operator's version in effect is compared."""
    old, new = _comparable(old, new)
    releases = _Releases(old, new)
    before, after = ({operator.key: operator for operator in each.operators} for each in (old, new))
    entries: list[Entry] = []
    for key, operator in sorted({**before, **after}.items()):
        first, second, opset = before.get(key), after.get(key), (opsets or {}).get(operator.domain)
        if first and second and opset is None:
            entries += releases.entries(first, second)
            continue
        was, now = (each.at(opset) if each else None for each in (first, second))
        if first and second and was and now:
            same = was.version == now.version
            entries.append(releases.in_place(first, second, was, now) if same else releases.compare(second, was, now))
        elif was or now:
            entries.append(_entry(operator, was, now))
    return [entry for entry in entries if entry.changes]
