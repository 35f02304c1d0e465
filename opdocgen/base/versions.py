"""Version numbers of packages."""

from functools import lru_cache

from packaging.version import InvalidVersion, Version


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
