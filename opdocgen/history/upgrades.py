"""What a provider does otherwise after an upgrade. `diff`, the changelog and the pages all have it from here."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise

from msgspec import Raw, Struct, json
from msgspec.structs import replace

from opdocgen.base.ranges import earliest_end
from opdocgen.changes import Change, Entry
from opdocgen.changes.releases import Comparison, ReleaseSet, kernel_changes, kernel_types
from opdocgen.history import ExecutionMode, TypeSupport, ValueStatus, files, published
from opdocgen.history.support import ProviderHistory, is_published, kernel_supports, stored_supports, supported_types
from opdocgen.model import OperatorKey, Schema, datatypes
from opdocgen.model.kernels import KernelSet, kernel_sets
from opdocgen.model.merging import operator_keys
from opdocgen.model.providers import CPU, CPU_PACKAGE, short_provider
from opdocgen.model.variables import data_variables

_Modes = dict[tuple[str, str], ExecutionMode]
"""By data variable and type."""
_LOSSES = ("running-lost", "falls-back", "table-lost")
_CHANGES = json.Decoder(tuple[Change, ...])
_RUNNING = (ValueStatus.RUNS, ValueStatus.IGNORED)


def _opsets(kernel_set: KernelSet, schema: Schema | None) -> range:
    if schema is None:
        return range(0)
    release = kernel_set.release
    ends = [version - 1 for version in release.versions_by_operator.get(schema.key, ()) if version > schema.version]
    end = earliest_end(min(ends, default=None), release.newest_loadable_opset(schema.domain))
    return range(schema.version, (end or schema.version) + 1)


def _modes(supports: Iterable[TypeSupport], opset: int) -> _Modes:
    return {(each.parameter, each.type): each.mode for each in supports if each.includes(opset)}


def _in_its_place(kernel_set: KernelSet, schema: Schema) -> list[TypeSupport]:
    """Gives what the CPU runs, if this provider can fall back to it."""
    wheel = published.last_wheel(CPU_PACKAGE, kernel_set.release.version)
    return stored_supports(wheel, schema) if wheel and kernel_set.provider != CPU else []


def _turns(
    old: KernelSet, new: KernelSet, before: Schema | None, after: Schema
) -> Iterator[tuple[tuple[str, str], int, ExecutionMode | None, ExecutionMode | None]]:
    """Gives each type and opset that begins or ceases to run, with its mode before and after."""
    loaded_before = _opsets(old, before)
    # Both are asked about the new schema's variables, since a release may split one.
    old_supports, new_supports = supported_types(old, after) if before else [], supported_types(new, after)
    if new.states_types and not loaded_before:  # then all its kernels are new, which is said already
        new_supports = [each for each in new_supports if each.mode is not ExecutionMode.KERNEL]
    for opset in _opsets(new, after):
        # An opset that is new can lose nothing, and gains only what the one before it lacked.
        then = _modes(old_supports, min(opset, loaded_before[-1])) if loaded_before else {}
        now = _modes(new_supports, opset)
        for case in now.keys() ^ then.keys() if opset in loaded_before else now.keys() - then.keys():
            if ExecutionMode.UNKNOWN not in (then.get(case), now.get(case)):
                yield case, opset, then.get(case), now.get(case)


def _running_changes(old: KernelSet, new: KernelSet, before: Schema | None, after: Schema) -> Iterator[Change]:
    """Leaves out what a change of the kernels says already."""
    variables = {each.parameter: each.name for each in data_variables(after)}

    @cache
    def with_kernel(kernel_set: KernelSet) -> set[tuple[str, str]]:
        return {(each.parameter, each.type) for each in kernel_supports(kernel_set, after)}

    @cache
    def on_cpu(opset: int) -> _Modes:
        return _modes(_in_its_place(new, after), opset)

    opsets: dict[tuple[str, tuple[str, str]], list[int]] = {}
    for case, opset, then, now in _turns(old, new, before, after):
        if not new.states_types:
            kind = "table-gained" if now else "table-lost"
        elif now:
            kind = "" if now is ExecutionMode.KERNEL and case not in with_kernel(old) else "running-gained"
        elif case in on_cpu(opset):
            kind = "" if then is ExecutionMode.KERNEL and case not in with_kernel(new) else "falls-back"
        else:
            kind = "running-lost"
        if kind and case[0] in variables:
            opsets.setdefault((kind, case), []).append(opset)

    alike: dict[tuple[str, str, tuple[int, ...]], list[str]] = {}
    # What befalls the main variable befalls the others too.
    told = {kind for kind, (parameter, _) in opsets if not parameter}
    for (kind, (parameter, type_)), own in opsets.items():
        is_whole = own == list(_opsets(new, after)) or (own == list(_opsets(old, before)) and kind in _LOSSES)
        if not (parameter and kind in told):
            alike.setdefault((kind, parameter, () if is_whole else tuple(own)), []).append(type_)
    for (kind, parameter, only_at), types in sorted(alike.items()):
        row = {variables[parameter]: datatypes.ordered(types)} if new.states_types else {}
        shown = (row if after.constraint(variables[parameter]) else {},) if new.states_types else ()
        lost, gained = ((row,), None) if kind in _LOSSES else (None, (row,))
        kernels = kernel_types(shown, after, False, only_at)
        yield Change(kind, new.provider, lost, gained, short_provider(new.provider), kernels=kernels)


def _value_changes(old: KernelSet, new: KernelSet, schema: Schema) -> Iterator[Change]:
    versions = [each.release.version for each in (old, new) if not each.release.is_local_build]
    if new.provider != CPU or len(versions) < 2:
        return
    then, now = (published.values_in(schema, version) for version in versions)
    for attribute in sorted(then.keys() & now.keys()):
        values = sorted((then[attribute].keys() & now[attribute].keys()) - {None}, key=str)
        ran, runs = ([each for each in values if found[attribute][each] in _RUNNING] for found in (then, now))
        if lost := [each for each in ran if each not in runs]:
            yield Change("value-lost", attribute, old=lost)
        if gained := [each for each in runs if each not in ran]:
            yield Change("value-gained", attribute, new=gained)


def provider_changes(
    old: Sequence[KernelSet], new: Sequence[KernelSet], before: Schema | None, after: Schema
) -> tuple[Change, ...]:
    """Compares one provider for one version, which with no `before` is new. Each side may have several builds."""
    if not new[0].states_types:
        # A table that goes by the operator says nothing new of a new version.
        is_listed_already = not _opsets(old[0], before) and old[0].kernels(after.key)
        return () if is_listed_already else tuple(_running_changes(old[0], new[0], before, after))
    changes = tuple(kernel_changes(old, new, before or after, after))
    if not (old[0].known_provider and new[0].known_provider):
        return changes
    changes += tuple(_value_changes(old[0], new[0], after))
    is_same_release = is_published(old[0]) and is_published(new[0]) and old[0].release.version == new[0].release.version
    # Two platforms differ in their kernels anyway, and no probe has shown what follows from that.
    if is_same_release or len({old[0].build.platform, new[0].build.platform} - {""}) > 1:
        return changes
    return (*_running_changes(old[0], new[0], before, after), *changes)


class UpgradeLine(Struct, array_like=True):
    """What one release of a provider's package changed for one version, as `make history` stores it."""

    name: str
    version: int
    release: str
    changes: Raw
    """These are decoded only for a page that shows them."""


def _stored_lines(package: str, key: OperatorKey) -> list[UpgradeLine]:
    return files.lines_by_name(files.upgrades_file(package, key[0]), UpgradeLine).get(key[1], [])


def _releases_between(old: KernelSet, new: KernelSet) -> set[str] | None:
    """Gives the releases whose stored changes lie between two published wheels, or None for any other builds."""
    is_same_release = old.release.version == new.release.version  # only an altered copy would be compared with it
    if is_same_release or not (is_published(old) and is_published(new)):
        return None
    versions = published.versions(new.build.distribution)
    first, last = sorted([versions.index(old.version), versions.index(new.version)])
    return set(versions[first + 1 : last + 1])


def _may_differ(kernel_set: KernelSet, schema: Schema, releases: set[str] | None) -> bool:
    """What no release on the way changed need not be compared, which is most."""
    if releases is None:
        return True
    lines = _stored_lines(kernel_set.build.distribution, schema.key)
    return any(line.version == schema.version and line.release in releases for line in lines)


def between_releases(
    before: ReleaseSet,
    after: ReleaseSet,
    keys: Collection[OperatorKey],
    opsets: Mapping[str, int],
    providers: Sequence[tuple[Sequence[KernelSet], Sequence[KernelSet]]],
) -> list[Entry]:
    """Compares the operators with these keys, and the old and new kernels of each of the `providers`.

    With an opset for its domain, an operator is compared there.
    """
    comparison, entries = Comparison(before, after), []
    ways = [_releases_between(old[0], new[0]) if len(old) == len(new) == 1 else None for old, new in providers]
    for key in sorted(filter(keys.__contains__, operator_keys([*before.releases, *after.releases]))):
        earlier = before.operator(key)
        for entry in comparison.entries(key, opsets.get(key[0])):
            schema, changes = entry.operator.at(entry.new_version) if entry.new_version else None, entry.changes
            if earlier and schema and entry.old_version in (None, entry.new_version):
                was = earlier.at(entry.old_version) if entry.old_version else None
                for (old, new), releases in zip(providers, ways, strict=True):
                    changes += provider_changes(old, new, was, schema) if _may_differ(new[0], schema, releases) else ()
            if changes:
                entries.append(replace(entry, changes=changes))
    return entries


def changes_by_version(
    old: ReleaseSet, new: ReleaseSet, key: OperatorKey, provider: str
) -> dict[int, tuple[Change, ...]]:
    """Compares one provider for each version of an operator that both releases have."""
    earlier, later = old.operator(key), new.operator(key)
    if earlier is None or later is None or len({old.platform, new.platform} - {""}) > 1:
        return {}
    before = {schema.version: schema for schema in earlier.versions}
    both = old.kernel_sets[provider], new.kernel_sets[provider]
    found = {each.version: provider_changes(*both, before.get(each.version), each) for each in later.versions}
    return {version: changes for version, changes in found.items() if changes}


@lru_cache(maxsize=64)
def _unstored(history: ProviderHistory) -> list[tuple[int, ReleaseSet]]:
    """Gives the builds that the history lacks, after the last one that it has, each with its position."""
    builds = list(history.builds)
    if builds and history.stored_up_to:
        builds[:0] = kernel_sets(published.releases([history.stored_up_to], builds[0].release.scope))
    return list(enumerate(map(ReleaseSet.of, builds), start=len(history.entries) - len(builds)))


def upgrades(history: ProviderHistory, key: OperatorKey) -> Iterator[tuple[int, int, int, tuple[Change, ...]]]:
    """Gives the positions of two releases in a row, a version, and what the later release changed for it."""
    if wheel := history.stored_up_to:
        versions = published.versions(wheel.distribution)
        for line in _stored_lines(wheel.distribution, key):
            if (position := versions.index(line.release)) <= versions.index(wheel.version):
                yield position - 1, position, line.version, _CHANGES.decode(line.changes)
    for (earlier, old), (later, new) in pairwise(each for each in _unstored(history) if each[1].knows(key)):
        for version, changes in changes_by_version(old, new, key, history.provider).items():
            yield earlier, later, version, changes
