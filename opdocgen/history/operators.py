"""The past of each operator: what each release changed in it, and since when it has its members and runs."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from opdocgen.base import OpdocgenError
from opdocgen.base.ranges import earliest_end, parse_version, version_order
from opdocgen.changes import Change, Entry, KernelTypes, Level
from opdocgen.changes.releases import ReleaseSet
from opdocgen.changes.schemas import version_entry
from opdocgen.history import ExecutionMode, SupportStatement, TypeSupport
from opdocgen.history.published import Value
from opdocgen.history.revisions import Arrival, Origin, PublishedTimeline, Revision, Timeline, origins, version_in
from opdocgen.history.support import ProviderHistory, ValueRange, provider_histories, value_ranges
from opdocgen.model import PACKAGES, OperatorKey, Schema, datatypes, main_variable
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import CPU
from opdocgen.model.release import Release, Scope, first_runtime

_MOST_KEPT = 1024
"""Enough operators for both packages, whose pages and changelog ask for the same histories."""


class Event(Struct, frozen=True):
    """What one release did to some operators."""

    name: str
    """Such as `onnxruntime 1.20.0`."""
    version: str
    """Such as `1.20.0`, or the name where there is no version."""
    after_gap: str
    """If releases are missing, the version of the last one before them. The changes may have come with any since."""
    entries: list[Entry]


_LOSSES = ("kernel-lost", "running-lost")


def _opsets(history: ProviderHistory, schema: Schema, position: int) -> range:
    end = earliest_end(schema.until, history.entries[position].limits.get(schema.domain))
    return range(schema.version, (end or schema.version) + 1)


def _supports_in(history: ProviderHistory, statements: Sequence[SupportStatement], position: int) -> list[TypeSupport]:
    return [statement.support for statement in statements if position in history.span(statement)]


def _modes(supports: Iterable[TypeSupport], opset: int) -> dict[str, ExecutionMode]:
    return {support.type: support.mode for support in supports if support.includes(opset)}


def _kind(before: ExecutionMode | None, after: ExecutionMode | None) -> str | None:
    if (before is ExecutionMode.KERNEL) != (after is ExecutionMode.KERNEL):
        return "kernel-gained" if after is ExecutionMode.KERNEL else "kernel-lost"
    if (before is None) != (after is None) and ExecutionMode.UNKNOWN not in (before, after):
        return "running-gained" if after else "running-lost"
    return None


def _turns(
    history: ProviderHistory, schema: Schema, statements: Sequence[SupportStatement], position: int
) -> dict[tuple[str, str], list[int]]:
    """Gives the opsets at which each kind of change befalls each type in one release."""
    loaded_before = _opsets(history, schema, position - 1)
    supports_before, supports = (
        _supports_in(history, statements, position - 1),
        _supports_in(history, statements, position),
    )
    found: dict[tuple[str, str], list[int]] = {}
    for opset in _opsets(history, schema, position):
        # An opset that is new can lose nothing, and gains only what the one before it lacked.
        is_new = opset not in loaded_before
        before = _modes(supports_before, min(opset, loaded_before[-1])) if loaded_before else {}
        after = _modes(supports, opset)
        for type_ in datatypes.ordered([*before, *after]):
            kind = _kind(before.get(type_), after.get(type_))
            if kind and not (is_new and kind in _LOSSES):
                found.setdefault((kind, type_), []).append(opset)
    return found


def _changes(
    history: ProviderHistory, schema: Schema, statements: Sequence[SupportStatement], position: int
) -> Iterator[Change]:
    loaded, loaded_before = list(_opsets(history, schema, position)), list(_opsets(history, schema, position - 1))
    alike: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for (kind, type_), opsets in _turns(history, schema, statements, position).items():
        is_whole = opsets == loaded or (opsets == loaded_before and kind in _LOSSES)
        alike.setdefault((kind, () if is_whole else tuple(opsets)), []).append(type_)
    for (kind, only_at), types in alike.items():
        row = {main_variable(schema): tuple(datatypes.ordered(types))} if history.states_types else {}
        shown = (row if schema.constraint(main_variable(schema)) else {},)
        kernels = KernelTypes(shown if history.states_types else (), partly=False, opsets=only_at)
        old, new = ((row,), None) if kind in _LOSSES else (None, (row,))
        yield Change(kind, history.provider, old, new, history.title, kernels=kernels)


def _type_events(
    operator: Operator, providers: Sequence[ProviderHistory], followed: Collection[str]
) -> Iterator[Event]:
    """Gives an event for each version, provider and release at which the types that run, or have a kernel, differ.

    Of an operator that changes in place, its revisions tell that already for the `followed` providers.
    """
    for schema in operator.versions:
        for history in providers:
            is_told = schema.defined_by != "onnx" and history.provider in followed
            if is_told or not (history.has_history and history.has_data_for(schema)):
                continue
            statements = history.statements(schema)
            spans = set(map(history.span, statements))
            turns = {position for span in spans for position in (span.start, span.stop)}
            for position in sorted(turns - {0, len(history.entries)}):
                if changes := tuple(_changes(history, schema, statements, position)):
                    release = history.entries[position]
                    after_gap = history.entries[position - 1].version if release.follows_gap else ""
                    entry = Entry(operator, schema.version, schema.version, changes)
                    package = history.package if history.declared and history.declared.is_plugin else "onnxruntime"
                    yield Event(f"{package} {release.version}", release.version, after_gap, [entry])


class _Turn(Struct, frozen=True):
    """A release that loads some values of an attribute which the one before it refused, or the other way round."""

    release: str
    after_gap: str
    attribute: str
    loads: bool


def _value_events(operator: Operator, releases: Sequence[str]) -> Iterator[Event]:
    """`releases` are those that were probed, oldest first."""
    following = dict(pairwise(releases))
    for schema in operator.versions:
        turns: dict[_Turn, list[int | str]] = {}
        for attribute in schema.attributes:
            for value, ranges in value_ranges(schema, attribute.name, releases).items():
                if value is None:
                    continue
                for before, after in pairwise(ranges):
                    after_gap = "" if following[before.last] == after.first else before.last
                    turns.setdefault(_Turn(after.first, after_gap, attribute.name, after.loads), []).append(value)
        for turn, values in turns.items():
            if turn.loads:
                change = Change("value-gained", turn.attribute, new=values)
            else:
                change = Change("value-lost", turn.attribute, old=values)
            entry = Entry(operator, schema.version, schema.version, (change,))
            yield Event(f"onnxruntime {turn.release}", turn.release, turn.after_gap, [entry])


def _likeness(earlier: Release, current: Release) -> tuple[int, int]:
    """Counts the operators, and then the domains, that both have."""
    then, now = earlier.versions_by_operator.keys(), current.versions_by_operator.keys()
    return len(then & now), len({domain for domain, _ in then} & {domain for domain, _ in now})


def _successor(earlier: Release, current: Sequence[Release]) -> Release | None:
    """Finds the documented release that an earlier one is the past of.

    A file with no version has no package name but its own, which changes, so it is told by its operators.
    """
    for release in current:
        if release.package == earlier.package and (release.version or release.package in PACKAGES):
            return release
    if earlier.package in PACKAGES:
        return None
    candidates = [each for each in current if each.package not in PACKAGES and not (each.version and earlier.version)]
    best = max(candidates, key=lambda each: _likeness(earlier, each), default=None)
    if best and len(candidates) > 1 and not any(_likeness(earlier, best)):
        return None  # it has nothing in common with any of them
    return best


def _oldest_first(catalog: Catalog) -> list[Release]:
    """Sorts the releases of a catalog, which a snapshot holds in the order of its sources."""
    releases: list[Release] = []
    for release in catalog.releases:
        # Of a second release, format 1 saved nothing that could be told from the first.
        if not (release.scope.borrowed and any(each.package == release.package for each in releases)):
            releases.append(release)
    return sorted(releases, key=lambda release: version_order(release.version))


def _check_order(releases: Sequence[Release]) -> None:
    """Refuses a history that is not oldest first, in which "since" would name the wrong release."""
    for first, second in pairwise(release for release in releases if release.version):
        before, after = parse_version(first.version), parse_version(second.version)
        if before and after and after < before:
            raise OpdocgenError(
                f"{first.label} comes before {second.version}; give --history earlier releases, oldest first"
            )


def _timeline(earlier: Sequence[Release], current: Release, catalog: Catalog) -> Timeline:
    _check_order([*earlier, current])
    # Readings of one version, such as those of its CPU and GPU wheels, are one release.
    release_sets = [ReleaseSet(readings) for _, readings in groupby(earlier, key=lambda each: each.version or id(each))]
    if current.version:
        release_sets.append(ReleaseSet(each for each in catalog.releases if each.label == current.label))
    else:
        release_sets.append(ReleaseSet([current], "the current release"))
    return Timeline(release_sets)


def _given_timelines(earlier: Sequence[Catalog], current: Catalog) -> dict[str, Timeline]:
    pasts: dict[int, list[Release]] = {}
    for catalog in earlier:
        for release in _oldest_first(catalog):
            if successor := _successor(release, current.releases):
                pasts.setdefault(id(successor), []).append(release)
    timelines: dict[str, Timeline] = {}
    for release in current.releases:
        if id(release) in pasts:
            timelines.setdefault(release.package, _timeline(pasts[id(release)], release, current))
    return timelines


def _by_release(events: Iterable[Event]) -> list[Event]:
    """Joins the events of one release, and keeps the order in which the releases first occur."""
    joined: dict[tuple[str, str], Event] = {}
    for event in events:
        whole = joined.setdefault((event.name, event.after_gap), Event(event.name, event.version, event.after_gap, []))
        whole.entries.extend(event.entries)
    return list(joined.values())


def _runtime_order(event: Event) -> tuple[Version, bool]:
    number, _, remark = event.version.partition(" ")  # a local build follows the release of its number
    return version_order(number), bool(remark)


def _events(revisions: Iterable[Revision]) -> list[Event]:
    """Joins what one release did to an operator's schemas and to each provider's kernels."""
    found: dict[tuple[str, str], dict[object, Entry]] = {}
    for revision in revisions:
        arrival = revision.arrival
        for entry in revision.entries:
            by_versions = found.setdefault((arrival.release, arrival.before if arrival.is_across_gap else ""), {})
            versions = entry.old_version, entry.new_version
            earlier = by_versions[versions].changes if versions in by_versions else ()
            by_versions[versions] = replace(entry, changes=earlier + entry.changes)
    return [
        Event(name, version_in(name), version_in(gap), list(entries.values())) for (name, gap), entries in found.items()
    ]


class OperatorHistory:
    """All that the releases tell of one operator."""

    def __init__(self, operator: Operator, history: "History") -> None:
        self.operator = operator
        self._history = history
        # What onnx defines changes by opset, and not by release.
        packages = sorted({schema.source for schema in operator.versions if schema.defined_by != "onnx"})
        self._timelines = {each: history.timelines[each] for each in packages if each in history.timelines}

    @cached_property
    def _revisions(self) -> dict[str, list[Revision]]:
        return {package: timeline.revisions(self.operator.key) for package, timeline in self._timelines.items()}

    @cached_property
    def gains(self) -> list[Event]:
        """The releases at which other types, or other values of attributes, run."""
        followed = self._timelines["onnxruntime"].providers if "onnxruntime" in self._timelines else ()
        of_types = _type_events(self.operator, self._history.providers, followed)
        return [*of_types, *_value_events(self.operator, self._history.cpu_releases)]

    @cached_property
    def events(self) -> list[Event]:
        """The releases that changed it, newest first."""
        by_package = {package: _events(revisions) for package, revisions in self._revisions.items()}
        return self._history.in_order(by_package, self.gains)

    @cached_property
    def _origins(self) -> dict[str, dict[int, Origin]]:
        return {package: origins(revisions) for package, revisions in self._revisions.items()}

    def origin(self, schema: Schema) -> Origin | None:
        return self._origins.get(schema.source, {}).get(schema.version) if schema.defined_by != "onnx" else None

    @cached_property
    def entries(self) -> dict[int, Entry]:
        """How each version differs from the one before it."""
        return {schema.version: version_entry(self.operator, schema) for schema in self.operator.versions}

    def member_arrival(self, schema: Schema, side: str, position: int) -> Arrival | None:
        """The built-in history dates only what came after the operator, since the support table dates that."""
        origin = self.origin(schema)
        if origin is None:
            return None
        is_dated = not self._history.is_built_in and self._timelines[schema.source].has_past(schema.key)
        return origin.later_members.get(f"{side} {position}", origin.operator if is_dated else None)

    def last_break(self, schema: Schema) -> str:
        """Names the last release that changed this version so that a node of the one before it is not the same."""
        for revision in reversed(self._revisions.get(schema.source, [])):
            for entry in revision.entries:
                is_in_place = entry.old_version == entry.new_version == schema.version
                if is_in_place and any(change.level is Level.BREAKING for change in entry.changes):
                    return version_in(revision.arrival.release)
        return ""

    def values(self, schema: Schema, attribute: str) -> dict[Value, list[ValueRange]]:
        return value_ranges(schema, attribute, self._history.cpu_releases)


class History:
    """The releases of each documented package and provider."""

    def __init__(self, catalog: Catalog, earlier: Sequence[Catalog] | None, documented: Sequence[KernelSet]) -> None:
        """`earlier` is oldest first, or None for the built-in history."""
        self._catalog = catalog
        self._operators: dict[OperatorKey, OperatorHistory] = {}
        self.providers = provider_histories(catalog, documented, earlier)
        self.is_built_in = earlier is None
        self.is_on = earlier is None or any(each.operators for each in earlier)
        self.timelines = _given_timelines(earlier or (), catalog)
        self._published = None
        if self.is_built_in and (runtime := first_runtime(catalog.releases)):
            readings = [
                runtime,
                *(each for each in catalog.releases if each.label == runtime.label and each is not runtime),
            ]
            self.timelines["onnxruntime"] = self._published = PublishedTimeline(runtime.scope, readings)
        elif self.is_built_in and (onnx := next((each for each in catalog.releases if each.package == "onnx"), None)):
            self._published = PublishedTimeline(onnx.scope)
        self.cpu = next(
            (each for each in self.providers if self.is_built_in and each.provider == CPU and each.declared), None
        )
        """The CPU in the built-in history, up to the documented release."""
        self.cpu_releases = [entry.version for entry in self.cpu.entries] if self.cpu else []

    def runtime_releases(self, wanted: Scope) -> Sequence[ReleaseSet]:
        """Gives the releases of onnxruntime up to the documented one, or all of them for onnx alone."""
        if self._published:
            return self._published.within(wanted)
        return self.timelines["onnxruntime"].releases if "onnxruntime" in self.timelines else ()

    def of(self, operator: Operator) -> OperatorHistory:
        if operator.key not in self._operators:
            if len(self._operators) >= _MOST_KEPT:
                self._operators.clear()
            self._operators[operator.key] = OperatorHistory(operator, self)
        return self._operators[operator.key]

    @cached_property
    def keys(self) -> dict[str, list[OperatorKey]]:
        """The operators of each package's past, without those that have moved to another source."""
        sources = {operator.key: {each.source for each in operator.versions} for operator in self._catalog.operators}
        return {
            package: [key for key in timeline.keys if package in sources.get(key, {package})]
            for package, timeline in self.timelines.items()
        }

    def in_order(self, by_package: Mapping[str, list[Event]], gains: Iterable[Event]) -> list[Event]:
        """Joins the events of each release, with the newest first."""
        found = sorted(_by_release([*gains, *by_package.get("onnxruntime", ())]), key=_runtime_order, reverse=True)
        for package in (each for each in by_package if each != "onnxruntime"):
            positions = {release.name: at for at, release in enumerate(self.timelines[package].releases)}
            found += sorted(_by_release(by_package[package]), key=lambda event: positions[event.name], reverse=True)
        return found

    def domain_events(self, domain: str) -> list[Event]:
        """Gives the releases that changed any operator of the domain, also one that is gone."""
        by_package = {}
        for package, keys in self.keys.items():
            revisions = map(self.timelines[package].revisions, sorted(key for key in keys if key[0] == domain))
            by_package[package] = [event for each in revisions for event in _events(each)]
        operators = self._catalog.domains.get(domain, [])
        return self.in_order(by_package, (event for each in operators for event in self.of(each).gains))
