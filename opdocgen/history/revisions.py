"""What each release of a package did to the operators that change in place, and since when each has its members."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from opdocgen.base.ranges import version_order
from opdocgen.changes import Change, Entry
from opdocgen.changes.releases import Comparison, ReleaseSet
from opdocgen.changes.schemas import match
from opdocgen.history import files, published
from opdocgen.history.files import WheelLine
from opdocgen.model import OperatorKey, Schema, operator_order
from opdocgen.model.catalog import Operator
from opdocgen.model.providers import BY_PACKAGE, CPU, CPU_PACKAGE, PROVIDERS, KernelListing
from opdocgen.model.release import Release, Scope

MemberPlace = str
"""`attributes`, `inputs` or `outputs`, and a position among them, as in `inputs 0`."""


def version_in(release: str) -> str:
    """Gives `1.20.0` for `onnxruntime 1.20.0`. A release of any other package goes by its whole name."""
    return release.removeprefix("onnxruntime ")


class Arrival(Struct, frozen=True):
    """When something came to be."""

    release: str
    """The name of the first release that is known to have it."""
    before: str = ""
    """That of the last release that is known to lack it. If there is none, it may be older than `release`."""
    is_across_gap: bool = False
    """Whether a release that was not read may lie between the two."""


class Origin(Struct, frozen=True):
    """Since when one version of an operator is there."""

    version: Arrival
    operator: Arrival
    later_members: dict[MemberPlace, Arrival]
    """Those that did not come with the operator. A renamed input is the same input."""


class Revision(Struct, frozen=True):
    """What one release did to an operator's schemas."""

    arrival: Arrival
    entries: list[Entry]
    operator: Operator | None = None
    """What it has been since, unless it is gone."""


class RevisionLine(Struct, array_like=True):
    """A revision as `make history` stores it. An operator is written as the ids of its versions' signatures."""

    name: str
    release: str
    before: str
    operator: str
    entries: list[tuple[str, int | None, int | None, tuple[Change, ...]]]


def _revision(domain: str, line: RevisionLine) -> Revision:
    def operator(ids: str) -> Operator:
        return Operator(domain, line.name, tuple(published.schema_with_id(domain, each) for each in ids.split()))

    arrival = Arrival(f"onnxruntime {line.release}", line.before and f"onnxruntime {line.before}")
    entries = [Entry(operator(ids), old, new, changes) for ids, old, new, changes in line.entries]
    return Revision(arrival, entries, operator(line.operator) if line.operator else None)


def _stored_lines(domain: str) -> dict[str, list[RevisionLine]]:
    return files.lines_by_name(files.revisions_file(domain), RevisionLine)


def _origin(schema: Schema, earlier: Schema | None, known: Mapping[int, Origin], arrival: Arrival) -> Origin:
    """`earlier` is what was in effect at the schema's version in the release before."""
    if earlier is None:
        return Origin(arrival, arrival, {})
    before = known[earlier.version]
    names = [attribute.name for attribute in earlier.attributes]
    counterparts = {
        "attributes": {at: names.index(each.name) for at, each in enumerate(schema.attributes) if each.name in names},
        "inputs": match(schema.inputs, earlier.inputs),
        "outputs": match(schema.outputs, earlier.outputs),
    }
    later = {}
    for side, positions in counterparts.items():
        for position in range(len(getattr(schema, side))):
            came = before.later_members.get(f"{side} {positions[position]}") if position in positions else arrival
            if came:
                later[f"{side} {position}"] = came
    return Origin(before.version if earlier.version == schema.version else arrival, before.operator, later)


def origins(revisions: Sequence[Revision]) -> dict[int, Origin]:
    """Follows each version of an operator, and each of its members, up to the last revision."""
    known: dict[int, Origin] = {}
    old = None
    for revision in revisions:
        known = {
            schema.version: _origin(schema, old.at(schema.version) if old else None, known, revision.arrival)
            for schema in (revision.operator.versions if revision.operator else ())
        }
        old = revision.operator
    return known


def _in_place(entries: Sequence[Entry]) -> list[Entry]:
    """Keeps what a release changed. What onnx defines changes by opset, and a platform by no release."""
    kept = []
    for entry in entries:
        schema = entry.operator.at(entry.new_version or entry.old_version)
        if (
            entry.changes
            and schema
            and schema.defined_by != "onnx"
            and not entry.changes[0].kind.startswith("platform-")
        ):
            kept.append(entry)
    return kept


def _arrival(before: ReleaseSet | None, after: ReleaseSet) -> Arrival:
    if before is None:
        return Arrival(after.name)
    # Only of onnxruntime is it known which releases there are.
    versions = before.releases[0].version, after.releases[0].version
    return Arrival(after.name, before.name, bool(after.runtime) and published.has_gap(*versions, CPU))


def _revision_by(release: ReleaseSet, before: ReleaseSet | None, key: OperatorKey) -> Iterator[Revision]:
    operator = release.operator(key)
    if operator != (before.operator(key) if before else None):
        entries = Comparison(before, release).entries(key) if before else []
        yield Revision(_arrival(before, release), _in_place(entries), operator)


class Timeline:
    """The releases of one package, oldest first, of which the last is the one that is being documented."""

    def __init__(self, releases: Sequence[ReleaseSet] = ()) -> None:
        self._releases = releases

    @property
    def releases(self) -> Sequence[ReleaseSet]:
        return self._releases

    @cached_property
    def keys(self) -> list[OperatorKey]:
        """Every operator that the package has ever defined, among those that are being documented."""
        readings = [reading for each in self.releases for reading in each.releases]
        own = {schema.key for reading in readings for schema in reading.schemas if schema.defined_by != "onnx"}
        return sorted(filter(self.releases[-1].knows, own), key=operator_order)

    def has_past(self, key: OperatorKey) -> bool:
        return any(release.knows(key) for release in self.releases[:-1])

    def revisions(self, key: OperatorKey) -> list[Revision]:
        return self._extending([], key, self.releases)

    def _extending(self, found: list[Revision], key: OperatorKey, added: Sequence[ReleaseSet]) -> list[Revision]:
        knowing = [release for release in self.releases if release.knows(key)]
        for before, release in zip([None, *knowing], knowing, strict=False):
            found += _revision_by(release, before, key) if release in added else ()
        return found


def _windows_package(release: Release) -> str | None:
    provider = BY_PACKAGE.get(release.builds[0].distribution) if release.builds else None
    return provider.package if provider and provider.listing is KernelListing.WINDOWS_WHEEL else None


class PublishedTimeline(Timeline):
    """The published releases of onnxruntime up to the documented one. `make history` has stored their revisions."""

    def __init__(self, scope: Scope, documented: Sequence[Release] = ()) -> None:
        """`documented` are the readings of that release. With none, the timeline has every release."""
        self._scope = scope
        self._documented = documented
        # The wheels for Windows differ by their platform, so they count only if one of them is being documented.
        own = self._windows = _windows_package(documented[0]) if documented else None
        self._wheels = []
        for wheel in published.wheels():
            is_for_linux = BY_PACKAGE[wheel.distribution].listing is KernelListing.WHEEL
            is_wanted = wheel.distribution == own or (
                is_for_linux and wheel.version in published.versions(own or wheel.distribution)
            )
            if is_wanted and self._is_past(wheel.version):
                self._wheels.append(wheel)

    def _is_past(self, version: str) -> bool:
        return not self._documented or version_order(version) <= version_order(self._documented[0].version)

    @cached_property
    def _matching(self) -> Release | None:
        if not self._documented:
            return None
        return published.matching_wheel(self._documented[0], published.same_version(self._documented[0], self._wheels))

    @cached_property
    def _unpublished(self) -> list[ReleaseSet]:
        """The documented release, if it is a local build or newer than the history."""
        return [ReleaseSet(self._documented)] if self._documented and not self._matching else []

    def within(self, scope: Scope) -> list[ReleaseSet]:
        """Gives the releases with only that part of their content."""
        # Where another wheel than the CPU's is the documented one, its schemas are those that the pages show.
        documented = [build.name for build in self._matching.builds] if self._matching else []

        def order(wheel: WheelLine) -> tuple[object, bool]:
            is_first = wheel.distribution == self._windows or f"{wheel.distribution} {wheel.version}" in documented
            return version_order(wheel.version), not is_first

        releases = published.releases(sorted(self._wheels, key=order), self._scope.within(scope))
        return [ReleaseSet(group) for _, group in groupby(releases, lambda each: each.version)] + self._unpublished

    @cached_property
    def releases(self) -> Sequence[ReleaseSet]:
        return self.within(Scope())

    @cached_property
    def _is_stored(self) -> bool:
        """Whether the documented release has the schemas of the CPU's wheel, which are those that were followed."""
        builds = self._matching.builds if self._matching else ()
        return not self._windows and all(build.distribution == CPU_PACKAGE for build in builds)

    def _lines(self, key: OperatorKey) -> list[RevisionLine]:
        lines = _stored_lines(key[0]).get(key[1], []) if self._scope.covers(key) else []
        return [each for each in lines if self._is_past(each.release)]

    @cached_property
    def keys(self) -> list[OperatorKey]:
        if self._unpublished or self._scope.opsets or not self._is_stored:
            return super().keys
        domains = {domain for wheel in self._wheels for domain in wheel.newest_schemas}
        keys = [
            (domain, name) for domain in filter(self._scope.covers_domain, domains) for name in _stored_lines(domain)
        ]
        return sorted(filter(self._lines, keys), key=operator_order)

    def revisions(self, key: OperatorKey) -> list[Revision]:
        found = [_revision(key[0], line) for line in self._lines(key)]
        newest = max((each.operator.latest.version for each in found if each.operator), default=0)
        if not (self._is_stored and self._scope.covers_version(key[0], newest)):
            return super().revisions(key)
        return self._extending(found, key, self._unpublished) if self._unpublished else found


def read_ahead(domains: Collection[str]) -> Iterator[None]:
    """Reads the history of these domains, or of all, in small steps, for a caller that has time to spare."""
    newest = [
        wheel
        for each in PROVIDERS.values()
        if (wheel := published.wheel_beside(each, published.versions(CPU_PACKAGE)[-1]))
    ]
    for domain in filter(Scope(domains=tuple(domains) or None).covers_domain, newest[0].newest_schemas):
        for wheel in newest:
            [release] = published.releases([wheel], Scope(domains=(domain,)))
            for schema in release.schemas:
                published.stored_statements(wheel, schema)
            yield
        _stored_lines(domain)
