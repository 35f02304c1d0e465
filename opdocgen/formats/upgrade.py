"""The data of `upgrade.html`: what `diff` says of any two opsets, and of any two releases in the built-in history."""

import gzip
from collections.abc import Iterator
from itertools import permutations

import msgspec
from msgspec import Struct, structs

from opdocgen.base import DATA
from opdocgen.base.ranges import version_order
from opdocgen.changes import Change, Entry, Level
from opdocgen.changes.schemas import entry_between
from opdocgen.changes.wording import lines
from opdocgen.model import qualified_name
from opdocgen.model.catalog import Operator, without_extensions
from opdocgen.model.providers import PROVIDERS, provider_spellings, short_provider
from opdocgen.model.release import first_runtime
from opdocgen.pages.site import Site
from opdocgen.text import plain

STORED = DATA / "release-changes.json.gz"
"""`make history` compares every two releases, which takes minutes."""
_FURTHEST = 12  # versions apart. The page chains longer moves, which keeps the data linear in the versions

Worded = tuple[Level, str, tuple[str, ...]]
"""A level, a line with backticks around code, and the lines beneath it."""


class ReleaseChange(Struct, array_like=True):
    """One line of a diff, with the pairs of releases that have it."""

    domain: str
    name: str
    """It is empty for a limit."""
    version: int | None
    provider: str
    """It is empty for what holds on all."""
    worded: Worded
    pairs: list[tuple[int, int, int, int]]
    """The first and the last position of the release to start from, and then those of the one to end at."""


class ReleaseChanges(Struct):
    releases: list[str]
    builds: dict[str, list[str | None]]
    """The version of each provider that goes with each release."""
    running: dict[str, dict[str, list[tuple[int, int]]]]
    """By operator and provider, the ranges of the releases that run it."""
    changes: list[ReleaseChange]


def _without_texts(change: Change) -> Change:
    """The page does not show how a text changed, and working that out is slow."""
    return structs.replace(change, old="", new="") if change.kind.startswith("text-") else change


def worded(entry: Entry) -> list[Worded]:
    found = lines(map(_without_texts, entry.changes))
    return [(line.level, plain(line.words), tuple(map(plain, line.details))) for line in found]


def _moves(operator: Operator) -> Iterator[tuple[str, list[Worded]]]:
    """Gives each move as `11-13`. Version 0 stands for the opsets before the first."""
    absence = f"starts at opset {operator.versions[0].version}"
    for (start, old), (end, new) in permutations(enumerate([None, *operator.versions]), 2):
        if abs(start - end) <= _FURTHEST:
            name = f"{old.version if old else 0}-{new.version if new else 0}"
            yield name, worded(entry_between(operator, old, new, absence))


def _release_changes(site: Site) -> ReleaseChanges | None:
    """Keeps what is about the site's operators and providers, up to the release that it documents."""
    runtime = first_runtime(site.bare.releases)
    if runtime is None or not site.history.is_built_in:
        return None
    stored = msgspec.json.decode(gzip.decompress(STORED.read_bytes()), type=ReleaseChanges)
    releases = [each for each in stored.releases if version_order(each) <= version_order(runtime.version)]
    builds = {each.title: stored.builds[each.title] for each in site.history.providers if each.title in stored.builds}
    changes = []
    for change in stored.changes:
        is_limit = not change.name and (change.domain in site.domains or not change.domain)
        is_documented = (change.domain, change.name) in site.documented_keys
        is_in_scope = (change.version or 0) <= site.opsets.get(change.domain, change.version or 0)
        if (is_limit or (is_documented and is_in_scope)) and change.provider in ("", *builds):
            changes.append(change)
    names = {qualified_name(each.domain, each.name) for each in changes}
    running = {
        name: {title: own[title] for title in builds if title in own}
        for name, own in stored.running.items()
        if name in names
    }
    return ReleaseChanges(releases, builds, running, changes) if releases[1:] else None


def upgrade_data(site: Site) -> dict[str, object]:
    numbers: dict[Worded, int] = {}  # most lines stand in many moves
    operators = {}
    for operator in site.bare.operators:
        standard = without_extensions(operator)
        moves = _moves(standard) if standard.versions and site.bare.opsets[operator.domain] > 1 else ()
        operators[operator.qualified_name] = {
            "domain": operator.domain,
            "label": operator.short_name,
            "path": f"{site.path(operator)}.html",
            "versions": [each.version for each in standard.versions],
            "moves": {name: [numbers.setdefault(each, len(numbers)) for each in own] for name, own in moves},
        }
    return {
        "operators": operators,
        "lines": list(numbers),
        "opsets": {domain: newest for domain, newest in site.bare.opsets.items() if newest > 1},
        "history": msgspec.to_builtins(_release_changes(site)),
    }


def provider_names(site: Site) -> dict[str, str]:
    """Gives the title of each of the site's providers by all its spellings, in lower case."""
    known = (each.provider for each in site.history.providers if each.provider in PROVIDERS)
    return {spelling.lower(): short_provider(name) for name in known for spelling in provider_spellings(name)}
