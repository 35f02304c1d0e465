"""Runs `diff` on every two releases of the history, and stores its lines for `upgrade.html`.

`make history` ends with this. Run it alone after a change to how `diff` compares or words anything.
"""

import gzip
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import groupby

import msgspec
from msgspec import structs

from opdocgen.base.ranges import consecutive
from opdocgen.changes import Change
from opdocgen.diffs import release_steps
from opdocgen.diffs.gate import load_points
from opdocgen.formats.upgrade import STORED, ReleaseChange, ReleaseChanges, Worded, worded
from opdocgen.history import published
from opdocgen.model.catalog import Catalog
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.providers import CPU, CPU_PACKAGE, PROVIDERS, short_provider
from opdocgen.selection import Selection
from opdocgen.sources import Loader

Line = tuple[str, str, int | None, str, Worded]


@cache
def _catalog(version: str) -> Catalog:
    return load_points([version, version], None, Loader())[0][1]


def _provider(change: Change) -> str:
    name = CPU if change.kind.startswith("value-") else change.subject
    return short_provider(name) if name in PROVIDERS else ""


def lines_between(old: str, new: str) -> Iterator[Line]:
    [step] = release_steps([(each, _catalog(each)) for each in (old, new)], Selection(), Catalog)
    for entry in step.entries:
        domain, name = entry.operator.key if entry.operator.versions else (entry.operator.domain, "")
        if not name and "IR" in entry.changes[0].role:
            domain = ""
        for provider in dict.fromkeys(map(_provider, entry.changes)):
            own = structs.replace(entry, changes=tuple(each for each in entry.changes if _provider(each) == provider))
            yield from ((domain, name, entry.new_version or entry.old_version, provider, each) for each in worded(own))


def _from(start: int) -> dict[Line, list[int]]:
    versions, ends = published.versions(CPU_PACKAGE), defaultdict(list)
    for end, version in enumerate(versions):
        for line in dict.fromkeys(lines_between(versions[start], version)) if end != start else ():
            ends[line].append(end)
    return ends


def _ranges(positions: list[int]) -> list[tuple[int, int]]:
    return [(run[0], run[-1]) for run in consecutive(positions)]


def _pairs(ends_by_start: dict[int, list[int]]) -> Iterator[tuple[int, int, int, int]]:
    for ends, starts in groupby(ends_by_start, ends_by_start.get):
        yield from ((*start, *end) for start in _ranges(list(starts)) for end in _ranges(ends))


def write() -> None:
    versions = published.versions(CPU_PACKAGE)
    found: dict[Line, dict[int, list[int]]] = defaultdict(dict)
    with ProcessPoolExecutor() as pool:
        for start, lines in enumerate(pool.map(_from, range(len(versions)))):
            for line, ends in lines.items():
                found[line][start] = ends
    builds = {short_provider(name): [None] * len(versions) for name in PROVIDERS}
    running = defaultdict(lambda: defaultdict(list))
    for position, catalog in enumerate(map(_catalog, versions)):
        for kernel_set in kernel_sets(published.kernel_releases(catalog, True)):
            builds[short_provider(kernel_set.provider)][position] = kernel_set.version
            for operator in Selection(provider=kernel_set.provider).matching(catalog):
                running[operator.qualified_name][short_provider(kernel_set.provider)].append(position)
    ranges = {name: {title: _ranges(each) for title, each in own.items()} for name, own in sorted(running.items())}
    order = sorted(found, key=lambda line: (line[0], line[1], line[2] or 0, *line[3:]))
    changes = [ReleaseChange(*line, list(_pairs(found[line]))) for line in order]
    content = msgspec.json.encode(ReleaseChanges(list(versions), builds, ranges, changes))
    STORED.write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    write()
