"""The changes from one release to another, in schemas and in kernels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

from opdocgen.base import log
from opdocgen.base.documents import located
from opdocgen.base.ranges import earliest_end, latest_end
from opdocgen.changes import Change, Entry, KernelTypes
from opdocgen.changes.schemas import compare, entry_between, pairs
from opdocgen.model import PACKAGES, OperatorKey, Parameter, Schema
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import Combination, Coverage, KernelSet, kernel_sets, serves, subtract, unstated
from opdocgen.model.merging import merged_versions
from opdocgen.model.providers import short_provider
from opdocgen.model.release import LOCAL_BUILD, Build, Kernel, Release, first_runtime

_FEW_TYPES = 4


def first_of_each_package(releases: Iterable[Release]) -> list[Release]:
    """Leaves out a later source that is another release of the same package, and so no part of the same set."""
    versions: dict[str, str] = {}
    return [each for each in releases if versions.setdefault(each.package, each.version) == each.version]


class ReleaseSet:
    """A side of a diff, a step of a history, or an installation that a model is held against."""

    def __init__(self, releases: Iterable[Release], name: str = "") -> None:
        """Where the releases differ in a schema, the first counts. `name` is for a set with no version number."""
        self.releases = list(releases)
        self._name = name

    @classmethod
    def of(cls, kernel_set: KernelSet) -> "ReleaseSet":
        """Gives the release of one provider in one build, with no other kernels."""
        release_set = cls([kernel_set.release])
        release_set.kernel_sets = {kernel_set.provider: [kernel_set]}
        return release_set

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
        """Tells whether this set has the operator, or else is known not to have it."""
        if any(key in release.versions_by_operator for release in self.releases):
            return True
        covering = {release.package for release in self.releases if release.scope.covers(key)}
        return covering == {release.package for release in self.releases}

    def last_saved_opset(self, domain: str) -> int | None:
        """Gives the opset at which the domain was cut short, if it was."""
        ends = [each.scope.opsets.get(domain) for each in self.releases if each.scope.covers_domain(domain)]
        return latest_end(*ends)

    @cached_property
    def _newest_versions(self) -> dict[str, int]:
        schemas = sorted((schema for each in self.releases for schema in each.schemas), key=attrgetter("version"))
        return {schema.domain: schema.version for schema in schemas}

    def has_opset(self, domain: str, opset: int) -> bool:
        """Tells whether a model can import this opset with these releases."""
        return opset <= max(
            [self._newest_versions.get(domain, 0), *(each.newest_saved_opset(domain) for each in self.releases)]
        )

    def has_domain(self, domain: str) -> bool:
        return any(domain in release.opsets for release in self.releases)

    def lacks_text(self, schema: Schema) -> bool:
        return any(not release.has_text and release.package == schema.source for release in self.releases)

    def is_borrowed(self, schema: Schema) -> bool:
        """Tells whether the schema is only a stand-in for the release's own copy, which was not saved."""
        if schema.defined_by != "onnx":
            return False
        return any(release.scope.borrowed and release.package == schema.source for release in self.releases)


def _variable(schema: Schema, parameter: Parameter) -> str:
    return parameter.type if schema.constraint(parameter.type) else parameter.name


def _renamed_variables(before: Schema, after: Schema) -> dict[str, str]:
    """Maps old variables to new ones through their parameters, since releases rename them."""
    renamed: dict[str, str] = {}
    for pair in pairs(before, after):
        new_name = _variable(after, pair.new)
        if new_name not in renamed.values():
            renamed.setdefault(_variable(before, pair.old), new_name)
    return renamed


def _rows(coverage: Iterable[Coverage], names: dict[str, str]) -> list[Combination]:
    """Gives the combinations that have a kernel, with each variable under the name that `names` maps it to."""
    rows = (row for found in coverage for row in found.combinations)
    return [{name: row.get(variable, ()) for variable, name in names.items()} for row in rows]


def _open_types(rows: Iterable[Combination], schema: Schema, partly: bool) -> KernelTypes:
    """Keeps the variables that allow more than one type, since the others tell a reader nothing."""
    combinations = []
    for row in rows:
        combinations.append({name: types for name, types in row.items() if types and len(schema.resolve(name)) > 1})
    return kernel_types(combinations, schema, partly)


def kernel_types(
    rows: Sequence[Combination], schema: Schema, partly: bool, opsets: tuple[int, ...] = ()
) -> KernelTypes:
    lacking = []
    for row in rows:
        rest = {name: tuple(each for each in schema.resolve(name) if each not in types) for name, types in row.items()}
        lacking.append({name: rest[name] for name, types in row.items() if len(types) > len(rest[name]) + _FEW_TYPES})
    return KernelTypes(tuple(rows), partly, opsets, tuple(lacking) if any(lacking) else ())


def _state(kernel_sets: Iterable[KernelSet], schema: Schema) -> list[object]:
    """Gives a value that, for one schema, is the same whenever the types with a kernel are."""
    return [(each.kernels(schema.key), each.loads(schema.domain, schema.version)) for each in kernel_sets]


def _terms(kernel: Kernel, schema: Schema) -> str:
    """Words what a vendor states beside the types, as in "partial at opsets 11-21: 2-D only"."""
    words = "partial" if kernel.partial else "whole"
    # Only the part of the range in which this version is in effect counts.
    first, last = max(kernel.first, schema.version), earliest_end(kernel.last, schema.until)
    if kernel.opsets and (first, last) != (schema.version, schema.until):
        words += f" at opsets {first}-{last or ''}"
    if left_open := unstated(kernel, schema):
        words += f", {' and '.join(left_open)} not stated"
    if kernel.note:
        words += f": {kernel.note}"
    return words


def _stated_terms(kernel_sets: Iterable[KernelSet], schema: Schema) -> str:
    stated = set()
    for kernel_set in (each for each in kernel_sets if not each.known_provider):
        for kernel in kernel_set.kernels(schema.key):
            if serves(kernel, schema):
                stated.add(_terms(kernel, schema))
    return "; ".join(sorted(stated))


def _first_lost_opset(then: Sequence[Coverage], now: Sequence[Coverage]) -> int | None:
    def has(coverage: Sequence[Coverage], opset: int) -> bool:
        return any(each.first_opset <= opset <= (each.last_opset or opset) for each in coverage)

    stated = [each for each in then if "opsets" not in each.unstated]
    starts = [each.first_opset for each in stated] + [each.last_opset + 1 for each in now if each.last_opset]
    return min((opset for opset in starts if has(stated, opset) and not has(now, opset)), default=None)


def kernel_changes(
    old: Sequence[KernelSet], new: Sequence[KernelSet], before: Schema, after: Schema
) -> Iterator[Change]:
    """Compares the kernels of one provider for one version of an operator."""
    # The wheels of one release can differ in their schemas, and a kernel's variables are those of its own wheel.
    before, after = old[0].own_copy(before) or before, new[0].own_copy(after) or after
    if _state(old, before) == _state(new, after) and before == after:
        return
    provider = new[0].provider
    renamed = _renamed_variables(before, after)
    then = [found for each in old for found in each.coverage(before)]
    now = [found for each in new for found in each.coverage(after)]
    old_rows, new_rows = _rows(then, renamed), _rows(now, {name: name for name in renamed.values()})
    role = short_provider(provider)
    old_terms, new_terms = _stated_terms(old, before), _stated_terms(new, after)
    if old_terms and new_terms and old_terms != new_terms:
        yield Change("kernel-changed", provider, old_terms, new_terms, role)
    has_no_cpu = any(provider in each.build.runtimes for each in (*old, *new))
    if has_no_cpu and now and (opset := _first_lost_opset(then, now)):
        yield Change("running-lost", provider, old=tuple(old_rows), role=role, remark=f"at opset {opset}")
    if old_rows and new_rows and any("types" in each.unstated for each in (*then, *now)):
        return
    with located(after.short_name):
        lost, gained = subtract(old_rows, new_rows), subtract(new_rows, old_rows)
    for rows, partly in ((lost.exact, False), (lost.partly, True)):
        if rows:
            kind = "running-lost" if has_no_cpu else "kernel-lost"
            yield Change(kind, provider, old=rows, role=role, kernels=_open_types(rows, after, partly))
    for rows, partly in ((gained.exact, False), (gained.partly, True)):
        if rows:
            yield Change("kernel-gained", provider, new=rows, role=role, kernels=_open_types(rows, after, partly))


class Comparison:
    """Finds how the schemas of two sides differ, one operator at a time."""

    def __init__(self, old: ReleaseSet, new: ReleaseSet) -> None:
        self._old = old
        self._new = new

    def entries(self, key: OperatorKey, opset: int | None = None) -> list[Entry]:
        """Compares one operator, as far as both sides know it. With an opset, only the version in effect counts.

        A version that is the same on both sides has an entry with no changes.
        """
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
            return list(self._version_by_version(old, new))
        if old and new:
            return [self._between(new, old.latest, new.latest)]
        return [self._on_one_side(operator, is_new=old is None)] if (operator := old or new) else []

    def _on_one_side(self, operator: Operator, *, is_new: bool) -> Entry:
        schema = operator.latest
        if not self._is_up_to_the_platform(schema):
            return entry_between(operator, None, schema) if is_new else entry_between(operator, schema, None)
        platforms = self._old.platform or "unknown", self._new.platform or "unknown"
        if is_new:
            return Entry(operator, None, schema.version, (Change("platform-has", None, *platforms),))
        return Entry(operator, schema.version, None, (Change("platform-lacks", None, *platforms),))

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
        if before == after:
            return ()
        if before.version == after.version and (self._old.is_borrowed(before) or self._new.is_borrowed(after)):
            return ()
        stripped = self._old.lacks_text(before) or self._new.lacks_text(after)
        return tuple(compare(before, after, stripped=stripped))

    def _between(self, operator: Operator, before: Schema, after: Schema) -> Entry:
        return Entry(operator, before.version, after.version, self._differences(before, after))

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


def sides(old: Catalog, new: Catalog) -> tuple[ReleaseSet, ReleaseSet]:
    before, after = _side(old, new), _side(new, old)
    if before.platform and after.platform and before.platform != after.platform:
        log.warning(
            "onnxruntime was read on %s and on %s, whose builds differ in their kernels even within one release",
            before.platform,
            after.platform,
        )
    return before, after
