"""Small pieces of English that messages and pages share."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """Gives "1 node" or "2 nodes"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def have_one(domains: Sequence[str]) -> str:
    """Points to the domains with an operator of the same name, as in "com.microsoft has one"."""
    verb = "has" if len(domains) == 1 else "have"
    return f"{all_of(domains)} {verb} one"


def _joined(parts: Sequence[str], conjunction: str) -> str:
    *others, last = parts
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def one_of(choices: Sequence[str]) -> str:
    """Gives "a, b or c"."""
    return _joined(choices, "or")


def all_of(parts: Sequence[str]) -> str:
    """Gives "a, b and c"."""
    return _joined(parts, "and")
