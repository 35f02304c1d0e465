"""The releases of one package in order, and what each did to the operators that change in place."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from opdocgen.base import OpdocgenError
from opdocgen.base.ranges import earliest_end, parse_version, version_order
from opdocgen.changes import Change, Entry, KernelTypes, Level
from opdocgen.changes.releases import Comparison, ReleaseSet
from opdocgen.changes.schemas import match
from opdocgen.history import ExecutionMode, Reach, Run, published
from opdocgen.history.files import WheelLine
from opdocgen.history.providers import ProviderHistory
from opdocgen.history.published import has_gap
from opdocgen.history.support import value_runs
from opdocgen.model import datatypes
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.merging import merged_versions, operator_keys
from opdocgen.model.providers import BY_PACKAGE, CPU, KernelListing
from opdocgen.model.release import Kernel, Release, first_runtime
from opdocgen.model.schema import PACKAGES, OperatorKey, Schema, main_variable

MemberPlace = tuple[str, int]
"""`attributes`, `inputs` or `outputs`, and a position among them."""


class Arrival(Struct, frozen=True):
    """When something came to be."""

    point: ReleaseSet
    """The first release that is known to have it."""
    before: ReleaseSet | None
    """The last release that is known to lack it. If there is none, it may be older than `point`."""
    is_across_gap: bool = False
    """Whether a release that was not read may lie between the two."""


class Event(Struct, frozen=True):
    """What one release did to some operators."""

    name: str
    """Such as `onnxruntime 1.20.0`."""
    version: str
    """Such as `1.20.0`, or the name where there is no version."""
    after_gap: str
    """If releases are missing, the version of the last one before them. The changes may have come with any since."""
    entries: list[Entry]


class _State(Struct, frozen=True):
    """All that a release has of one operator. Where two releases have equal states, there is nothing to compare."""

    versions: dict[int, Schema] | None
    newest_opset: int | None
    kernels: list[Kernel] | None = None


def _states(point: ReleaseSet, key: OperatorKey, provider: str | None) -> list[_State]:
    """Gives the state of the schemas or, given a provider, that of each of its builds."""
    if provider is None:
        having = [each for each in point.releases if key in each.versions_by_operator]
        return [_State(each.versions_by_operator[key], each.newest_loadable_opset(key[0])) for each in having[:1]]
    states = []
    for each in point.kernel_sets[provider]:
        versions, newest = each.release.versions_by_operator.get(key), each.release.newest_loadable_opset(key[0])
        states.append(_State(versions, newest, each.build.kernels_by_operator.get(key)))
    return states


class _Track(Struct, frozen=True):
    """The releases that can tell of an operator's schemas, or of its kernels in one provider."""

    points: list[ReleaseSet]
    turns: list[Arrival]
    """The steps at which anything differs. Most releases leave most operators alone."""


def _counterparts(schema: Schema, earlier: Schema) -> dict[MemberPlace, MemberPlace]:
    """Finds the place that each member had in an earlier release. A renamed input is the same input."""
    places: dict[MemberPlace, MemberPlace] = {}
    earlier_attributes = {attribute.name: position for position, attribute in enumerate(earlier.attributes)}
    for position, attribute in enumerate(schema.attributes):
        if attribute.name in earlier_attributes:
            places["attributes", position] = ("attributes", earlier_attributes[attribute.name])
    for side, now, then in (("inputs", schema.inputs, earlier.inputs), ("outputs", schema.outputs, earlier.outputs)):
        for position, earlier_position in match(now, then).items():
            places[side, position] = (side, earlier_position)
    return places


def _is_in_place(entry: Entry) -> bool:
    """Tells whether a release made this change. What onnx defines changes by opset, and a platform by no release."""
    schema = entry.operator.at(entry.new_version or entry.old_version)
    is_up_to_platform = entry.changes[0].kind in ("platform-has", "platform-lacks")
    return schema is not None and schema.defined_by != "onnx" and not is_up_to_platform


def _has(point: ReleaseSet, schema: Schema) -> bool:
    return any(schema.version in each.versions_by_operator.get(schema.key, ()) for each in point.releases)


def _are_comparable(arrival: Arrival) -> bool:
    """Tells whether both releases were read on one platform, without which their kernels differ anyway."""
    assert arrival.before
    platforms = {arrival.before.platform, arrival.point.platform} - {""}
    return len(platforms) < 2


def _no_gap(before: ReleaseSet, after: ReleaseSet, provider: str | None) -> bool:
    return False


class Timeline:
    """Tells in which release of one package something came, changed or went."""

    def __init__(
        self, points: Sequence[ReleaseSet], has_gap: Callable[[ReleaseSet, ReleaseSet, str | None], bool] = _no_gap
    ) -> None:
        """The points are oldest first, and the last one is the release that is being documented.

        `has_gap` tells whether a release, with the provider if one is given, may lie between two points.
        """
        self.points = points
        self._has_gap = cache(has_gap)
        self._track = cache(self._find_track)
        self.events = cache(self._find_events)

    @cached_property
    def providers(self) -> list[str]:
        return sorted({provider for point in self.points for provider in point.kernel_sets})

    @cached_property
    def keys(self) -> list[OperatorKey]:
        """Every operator that the package has ever had, among those that are being documented."""
        releases = [release for point in self.points for release in point.releases]
        return [key for key in operator_keys(releases) if self.points[-1].knows(key)]

    def _find_track(self, key: OperatorKey, provider: str | None) -> _Track:
        if provider is None:
            points = [point for point in self.points if point.knows(key)]
        else:
            points = [point for point in self._track(key, None).points if provider in point.kernel_sets]
        states = [_states(point, key, provider) for point in points]
        turns = []
        for position in range(1, len(points)):
            if states[position] != states[position - 1]:
                before, point = points[position - 1], points[position]
                turns.append(Arrival(point, before, self._has_gap(before, point, provider)))
        return _Track(points, turns)

    def _schemas(self, key: OperatorKey) -> Iterator[Schema]:
        """Gives every schema that the operator has had."""
        track = self._track(key, None)
        for point in [*track.points[:1], *(turn.point for turn in track.turns)]:
            yield from merged_versions(point.releases, key)

    def _entries(self, key: OperatorKey, turn: Arrival, provider: str | None) -> Iterator[Entry]:
        """Gives the changes of the schemas or, given a provider, those of its kernels alone."""
        assert turn.before
        comparison = Comparison(turn.before, turn.point)
        if provider is None:
            entries = comparison.entries(key, with_kernels=False)
        else:
            entries = comparison.kernel_entries(key, provider) if _are_comparable(turn) else []
        return filter(_is_in_place, entries)

    def _find_events(self, key: OperatorKey) -> list[Event]:
        """Gives the releases that changed the operator, oldest first."""
        if all(schema.defined_by == "onnx" for schema in self._schemas(key)):
            return []
        # The schemas and each provider's kernels are followed apart, and what one release did to them is joined.
        found: dict[tuple[ReleaseSet, ReleaseSet | None], dict[object, Entry]] = {}
        for provider in (None, *self.providers):
            for turn in self._track(key, provider).turns:
                after_gap = turn.before if turn.is_across_gap else None
                for entry in self._entries(key, turn, provider):
                    by_version = found.setdefault((turn.point, after_gap), {})
                    versions = entry.old_version, entry.new_version
                    if versions in by_version:
                        entry = replace(entry, changes=by_version[versions].changes + entry.changes)
                    by_version[versions] = entry
        events = []
        for point, gap in sorted(found, key=lambda pair: self.points.index(pair[0])):
            events.append(
                Event(point.name, point.version, gap.version if gap else "", list(found[point, gap].values()))
            )
        return events

    def arrival(self, schema: Schema) -> Arrival | None:
        """Finds the release since which this version has been there."""
        track = self._track(schema.key, None)
        for turn in reversed(track.turns):
            assert turn.before
            if not _has(turn.before, schema):
                return turn
        return Arrival(track.points[0], None) if track.points else None

    def last_break(self, schema: Schema) -> Event | None:
        """Finds the last release that changed this version so that a node of the one before it is not the same."""
        for event in reversed(self.events(schema.key)):
            for entry in event.entries:
                is_in_place = entry.old_version == entry.new_version == schema.version
                if is_in_place and any(change.level is Level.BREAKING for change in entry.changes):
                    return event
        return None

    def member_arrivals(self, schema: Schema) -> dict[MemberPlace, Arrival]:
        """Follows each attribute, input and output back through the releases, up to one that lacks it."""
        track = self._track(schema.key, None)
        if len(track.points) < 2:
            return {}
        # For each member that has not been lost sight of, its place in the release that the walk has reached.
        followed = _counterparts(schema, schema)
        arrivals = {}
        for turn in reversed(track.turns):
            assert turn.before
            operator = turn.before.operator(schema.key)
            earlier = operator.at(schema.version) if operator else None
            counterparts = _counterparts(schema, earlier) if earlier else {}
            for member, place in list(followed.items()):
                if place in counterparts:
                    followed[member] = counterparts[place]
                else:
                    arrivals[member] = turn
                    del followed[member]
            schema = earlier or schema
        return arrivals | dict.fromkeys(followed, Arrival(track.points[0], None))


def has_gap_between(before: ReleaseSet, after: ReleaseSet, provider: str | None) -> bool:
    return has_gap(before.releases[0].version, after.releases[0].version, provider or CPU)


def _package(release: Release | None) -> str:
    return release.builds[0].distribution if release and release.builds else ""


def _windows_package(runtime: Release | None) -> str | None:
    provider = BY_PACKAGE.get(_package(runtime))
    return provider.package if provider and provider.listing is KernelListing.WINDOWS_WHEEL else None


def _wheels(runtime: Release | None) -> list[WheelLine]:
    """Leaves out the wheels for Windows, which differ by their platform, unless one of them is being documented."""
    own = _windows_package(runtime)
    wheels = []
    for wheel in published.wheels():
        is_for_linux = BY_PACKAGE[wheel.distribution].listing is KernelListing.WHEEL
        if wheel.distribution == own or (is_for_linux and (own is None or wheel.version in published.versions(own))):
            wheels.append(wheel)
    return wheels


def built_in_timeline(catalog: Catalog) -> Timeline | None:
    """Gives the published releases up to the documented one, or all of them for onnx alone.

    A user's own operators get none.
    """
    runtime = first_runtime(catalog.releases)
    reading = runtime or next((release for release in catalog.releases if release.package == "onnx"), None)
    if reading is None:
        return None
    wheels = _wheels(runtime)
    if runtime:
        wheels = [wheel for wheel in wheels if version_order(wheel.version) <= version_order(runtime.version)]
    releases = published.releases(wheels, reading.scope)
    documented = published.matching_wheel(runtime, releases) if runtime else None
    windows_package = _windows_package(runtime)

    def is_documented(release: Release) -> bool:
        return release is documented or _package(release) == windows_package

    points = []
    for _, group in groupby(releases, key=lambda release: release.version):
        # Where another wheel than the CPU's is the documented one, its schemas are those that the pages show.
        points.append(ReleaseSet(sorted(group, key=is_documented, reverse=True)))
    if runtime and documented is None:
        points.append(ReleaseSet(each for each in catalog.releases if each.label == runtime.label))
    return Timeline(points, has_gap_between)


_LOSSES = ("kernel-lost", "running-lost")


def _opsets(column: ProviderHistory, schema: Schema, position: int) -> range:
    """Gives the opsets of a version that one release loads."""
    end = earliest_end(schema.until, column.entries[position].limits.get(schema.domain))
    return range(schema.version, (end or schema.version) + 1)


def _reaches_in(column: ProviderHistory, runs: Sequence[Run], position: int) -> list[Reach]:
    return [run.reach for run in runs if position in column.span(run)]


def _ways(reaches: Iterable[Reach], opset: int) -> dict[str, ExecutionMode]:
    return {reach.type: reach.way for reach in reaches if reach.includes(opset)}


def _kind(before: ExecutionMode | None, after: ExecutionMode | None) -> str | None:
    if (before is ExecutionMode.KERNEL) != (after is ExecutionMode.KERNEL):
        return "kernel-gained" if after is ExecutionMode.KERNEL else "kernel-lost"
    if (before is None) != (after is None) and ExecutionMode.UNKNOWN not in (before, after):
        return "running-gained" if after else "running-lost"
    return None


def _turns(
    column: ProviderHistory, schema: Schema, runs: Sequence[Run], position: int
) -> dict[tuple[str, str], list[int]]:
    """Gives the opsets at which each kind of change befalls each type in one release."""
    loaded_before = _opsets(column, schema, position - 1)
    reaches_before, reaches = _reaches_in(column, runs, position - 1), _reaches_in(column, runs, position)
    found: dict[tuple[str, str], list[int]] = {}
    for opset in _opsets(column, schema, position):
        # An opset that is new can lose nothing, and gains only what the one before it lacked.
        is_new = opset not in loaded_before
        before = _ways(reaches_before, min(opset, loaded_before[-1])) if loaded_before else {}
        after = _ways(reaches, opset)
        for type_ in datatypes.ordered([*before, *after]):
            kind = _kind(before.get(type_), after.get(type_))
            if kind and not (is_new and kind in _LOSSES):
                found.setdefault((kind, type_), []).append(opset)
    return found


def _changes(column: ProviderHistory, schema: Schema, runs: Sequence[Run], position: int) -> Iterator[Change]:
    loaded, loaded_before = list(_opsets(column, schema, position)), list(_opsets(column, schema, position - 1))
    alike: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for (kind, type_), opsets in _turns(column, schema, runs, position).items():
        is_whole = opsets == loaded or (opsets == loaded_before and kind in _LOSSES)
        alike.setdefault((kind, () if is_whole else tuple(opsets)), []).append(type_)
    for (kind, only_at), types in alike.items():
        row = {main_variable(schema): tuple(datatypes.ordered(types))} if column.states_types else {}
        shown = (row if schema.constraint(main_variable(schema)) else {},)
        kernels = KernelTypes(shown if column.states_types else (), partly=False, opsets=only_at)
        old, new = ((row,), None) if kind in _LOSSES else (None, (row,))
        yield Change(kind, column.provider, old, new, column.title, kernels=kernels)


def gains(operator: Operator, columns: Sequence[ProviderHistory], followed: Collection[str]) -> Iterator[Event]:
    """Gives an event for each version, provider and release at which the types that run, or have a kernel, differ.

    Of an operator that changes in place, the timeline tells that already for the `followed` providers.
    """
    for schema in operator.versions:
        for column in columns:
            is_told = schema.defined_by != "onnx" and column.provider in followed
            if is_told or not (column.has_history and column.has_data_for(schema)):
                continue
            runs = column.runs(schema)
            spans = set(map(column.span, runs))
            turns = {position for span in spans for position in (span.start, span.stop)}
            for position in sorted(turns - {0, len(column.entries)}):
                if changes := tuple(_changes(column, schema, runs, position)):
                    release = column.entries[position]
                    after_gap = column.entries[position - 1].version if release.follows_gap else ""
                    entry = Entry(operator, schema.version, schema.version, changes)
                    package = column.package if column.declared and column.declared.is_plugin else "onnxruntime"
                    yield Event(f"{package} {release.version}", release.version, after_gap, [entry])


class _Turn(Struct, frozen=True):
    """A release that loads some values of an attribute which the one before it refused, or the other way round."""

    release: str
    after_gap: str
    attribute: str
    loads: bool


def value_events(operator: Operator, releases: Sequence[str]) -> Iterator[Event]:
    """`releases` are those that were probed, oldest first."""
    following = dict(pairwise(releases))
    for schema in operator.versions:
        turns: dict[_Turn, list[int | str]] = {}
        for attribute in schema.attributes:
            for value, runs in value_runs(schema, attribute.name, releases).items():
                if value is None:
                    continue
                for before, after in pairwise(runs):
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
    # Readings of one version, such as those of its CPU and GPU wheels, are one point.
    points = [ReleaseSet(readings) for _, readings in groupby(earlier, key=lambda each: each.version or id(each))]
    if current.version:
        points.append(ReleaseSet(each for each in catalog.releases if each.label == current.label))
    else:
        points.append(ReleaseSet([current], "the current release"))
    # Only of onnxruntime is it known which releases there are.
    return Timeline(points, has_gap_between) if current.package == "onnxruntime" else Timeline(points)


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


def _changing_in_place(operator: Operator) -> set[str]:
    """Gives the sources of those versions that a release may change. What onnx defines changes by opset."""
    return {schema.source for schema in operator.versions if schema.defined_by != "onnx"}


class History:
    """What earlier releases tell: how the operators that change in place did so, and what runs since when."""

    def __init__(self, catalog: Catalog, earlier: Sequence[Catalog] | None, columns: Sequence[ProviderHistory]) -> None:
        """`earlier` is oldest first, or None for the built-in history."""
        self._catalog = catalog
        self._gains: dict[OperatorKey, list[Event]] = {}
        self.columns = columns
        self.is_built_in = earlier is None
        self.is_on = earlier is None or any(each.operators for each in earlier)
        self._sources = {operator.key: {each.source for each in operator.versions} for operator in catalog.operators}
        self._given = _given_timelines(earlier or (), catalog)

    @cached_property
    def runtime(self) -> Timeline | None:
        """The releases of onnxruntime. Building them takes time, which a page of a standard operator does not need."""
        return built_in_timeline(self._catalog) if self.is_built_in else self._given.get("onnxruntime")

    @cached_property
    def timelines(self) -> dict[str, Timeline]:
        if self.runtime and first_runtime(self._catalog.releases):
            return {**self._given, "onnxruntime": self.runtime}
        return self._given

    @cached_property
    def cpu(self) -> ProviderHistory | None:
        """The CPU in the built-in history, up to the documented release."""
        return next(
            (each for each in self.columns if self.is_built_in and each.provider == CPU and each.declared), None
        )

    @cached_property
    def cpu_releases(self) -> list[str]:
        """The releases in which the values of attributes were probed."""
        return [entry.version for entry in self.cpu.entries] if self.cpu else []

    def _keys(self, package: str) -> list[OperatorKey]:
        """Gives the operators of a package's past, without those that have moved to another source."""
        return [key for key in self.timelines[package].keys if package in self._sources.get(key, {package})]

    def domains(self) -> list[str]:
        """Gives the domains that have a history, among them any that no longer has an operator."""
        return list(dict.fromkeys(domain for package in self.timelines for domain, _ in self._keys(package)))

    def _gains_of(self, operator: Operator) -> list[Event]:
        """Gives the releases at which other types or other values of attributes run. Many pages ask for the same."""
        if operator.key not in self._gains:
            is_followed = "onnxruntime" in _changing_in_place(operator) and "onnxruntime" in self.timelines
            followed = self.timelines["onnxruntime"].providers if is_followed else []
            of_types = gains(operator, self.columns, followed)
            self._gains[operator.key] = [*of_types, *value_events(operator, self.cpu_releases)]
        return self._gains[operator.key]

    def _events(self, keys: Mapping[str, Sequence[OperatorKey]], operators: Sequence[Operator]) -> list[Event]:
        """Gives the events of these keys of each package, and what the operators gained. The newest come first."""
        of_runtime = [event for operator in operators for event in self._gains_of(operator)]
        of_others: list[Event] = []
        for package, own in keys.items():
            timeline = self.timelines[package]
            events = [event for key in own for event in timeline.events(key)]
            if package == "onnxruntime":
                of_runtime += events
            else:
                positions = {point.name: position for position, point in enumerate(timeline.points)}
                of_others += sorted(_by_release(events), key=lambda event: positions[event.name], reverse=True)
        return sorted(_by_release(of_runtime), key=_runtime_order, reverse=True) + of_others

    def events(self, operator: Operator) -> list[Event]:
        """Gives the releases that changed the operator, newest first."""
        keys = {each: [operator.key] for each in sorted(_changing_in_place(operator)) if each in self.timelines}
        return self._events(keys, [operator])

    def domain_events(self, domain: str) -> list[Event]:
        """Gives the releases that changed any operator of the domain, newest first."""
        keys = {package: sorted(key for key in self._keys(package) if key[0] == domain) for package in self.timelines}
        return self._events(keys, self._catalog.domains.get(domain, []))

    def member_arrivals(self, schema: Schema) -> dict[MemberPlace, Arrival]:
        """Tells when each attribute, input and output came. Those of onnx's schemas come with an opset instead."""
        timeline = None if schema.defined_by == "onnx" else self.timelines.get(schema.source)
        return timeline.member_arrivals(schema) if timeline else {}
