"""Ranges of opsets and other whole numbers, and the order of version numbers."""

import re
from collections.abc import Iterable
from functools import lru_cache

from packaging.version import InvalidVersion, Version

from opdocgen.base import OpdocgenError

_RANGE = re.compile(r"(\d{1,10})(?:-(\d{1,10}))?", re.ASCII)


def consecutive(numbers: Iterable[int]) -> list[list[int]]:
    """Groups the numbers that follow each other."""
    found: list[list[int]] = []
    for number in sorted(set(numbers)):
        if found and found[-1][-1] == number - 1:
            found[-1].append(number)
        else:
            found.append([number])
    return found


def write_ranges(numbers: Iterable[int]) -> str:
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in consecutive(numbers))


def read_ranges(text: str) -> list[range]:
    """Reads a text such as `0-4,7`. The ranges stay unexpanded, since a damaged file may name huge ones."""
    ranges = []
    for part in filter(None, text.split(",")):
        if not (match := _RANGE.fullmatch(part.strip())):
            raise OpdocgenError(f"{text[:80]!r} is no list of numbers; write it as in 0-4,7")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return ranges


def earliest_end(one: int | None, other: int | None) -> int | None:
    """Gives where the first of two ranges ends. None is a range with no end."""
    if one is None or other is None:
        return other if one is None else one
    return min(one, other)


def latest_end(*ends: int | None) -> int | None:
    """Gives where the last of some ranges ends. None is a range with no end."""
    known = [end for end in ends if end is not None]
    return max(known, default=None) if len(known) == len(ends) else None


def parse_version(text: str) -> Version | None:
    """Gives None for a text that is no version number, as a typed file may have."""
    try:
        return Version(text)
    except InvalidVersion:
        return None


@lru_cache(maxsize=1024)
def version_order(text: str) -> Version:
    """Sorts oldest first, with whatever is no version number at the start."""
    return parse_version(text) or Version("0")
