"""What every other part needs: the exception for bad input, the logger, our data, and the words of messages."""

import csv
import difflib
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from opdocgen.base.limits import MEBIBYTE

DATA = Path(__file__).parents[1] / "data"
log = logging.getLogger("opdocgen")


class OpdocgenError(Exception):
    """The job cannot be done. Each argument is one line that names a cause and its fix, and mostly there is one."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


def unknown(what: str, name: str, known: Iterable[str], otherwise: str = "") -> OpdocgenError:
    """Gives the error for a name that is not among `known`, with the nearest name that is."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known, reverse=True)}
    cutoff = 0.6 if len(name) <= 3 else 0.7  # one letter is much of a short name such as T1
    near = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff)
    if near:
        return OpdocgenError(f"unknown {what} {name!r}; did you mean {by_folded[near[0]]!r}?")
    fix = otherwise or "choose from " + (", ".join(sorted(by_folded.values())) or "none")
    return OpdocgenError(f"unknown {what} {name!r}; {fix}")


def file_error(action: str, path: object, error: OSError) -> OpdocgenError:
    return OpdocgenError(f"cannot {action} {path}: {error.strerror}; check the path, its rights and the disk")


def too_large(place: object, limit: int, fix: str = "split it") -> OpdocgenError:
    """Gives the error for a file or folder of more than `limit` bytes."""
    return OpdocgenError(f"{place} is over the limit of {limit // MEBIBYTE} MiB; {fix}")


def hosts_only(text: str) -> str:
    """Cuts each address down to its host, since a secret may stand before that, in the path or in the query."""

    def host(address: re.Match[str]) -> str:
        login, _, rest = address[2].rpartition("@")
        is_ambiguous = re.search(r"[/?#]", login)  # it may be a password, or a path with an @
        return address[1] + ("..." if is_ambiguous else re.split(r"[^\w.-]", rest)[0])

    return re.sub(r"(\w+://)(\S*)", host, text)


def read_table(name: str) -> list[dict[str, str]]:
    """Gives the rows of one of the package's own .csv or .tsv files."""
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader(lines, dialect="excel-tab" if name.endswith(".tsv") else "excel"))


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
