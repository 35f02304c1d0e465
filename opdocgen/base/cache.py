"""Results kept between runs. An entry that is missing, damaged or cannot be written costs only time."""

import hashlib
import os
import re
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from opdocgen.base import limits

T = TypeVar("T")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# The folder may be one that the user keeps other files in. Lasting entries have another name.
_PRUNABLE = re.compile(r"[0-9a-f]{32}")


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()


def digest_folder(root: Path) -> str:
    """Gives a digest that changes whenever a file in the folder is added, written or removed."""
    states = []
    for parent, subfolders, names in os.walk(root):
        subfolders[:] = set(subfolders) - {"__pycache__"}
        for name in names:
            path = Path(parent, name)
            state = path.stat()
            states.append((bytes(path), state.st_size, state.st_mtime_ns))
    return digest(sorted(states))


@cache
def code_digest() -> str:
    """Gives a digest that differs between any two states of opdocgen's code and data, whatever their versions."""
    return digest_folder(Path(__file__).parent.parent)


def folder() -> Path:
    return Path(os.environ.get("OPDOCGEN_CACHE_DIR") or platformdirs.user_cache_dir("opdocgen"))


def _path(slot: object, lasting: bool) -> Path:
    name = digest(ascii(slot))[:32]  # a slot may hold a path that is not UTF-8
    return folder() / (f"lasting-{name}" if lasting else name)


def _checksum(payload: bytes | memoryview, lasting: bool) -> bytes:
    # With the code in it, an entry from another opdocgen is as invalid as a damaged one.
    checksum = hashlib.sha256(b"" if lasting else code_digest().encode())
    checksum.update(payload)
    return checksum.digest()


def read(slot: object, type_: type[T], *, lasting: bool = False) -> T | None:
    """Gives what was written to the slot, or None.

    An entry that is `lasting` survives pruning and upgrades, so its slot must name the version of its layout.
    """
    path = _path(slot, lasting)
    try:
        entry = memoryview(path.read_bytes())  # an entry may hold a whole site, which a slice of bytes would copy
    except OSError:
        return None
    checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    if checksum != _checksum(payload, lasting):
        return None
    with suppress(OSError):
        os.utime(path)  # pruning goes by the last use
    return msgspec.msgpack.decode(payload, type=type_)


def write(slot: object, value: object, *, lasting: bool = False) -> None:
    """Replaces the slot's entry in one step, so that another run never reads half of one."""
    path, payload = _path(slot, lasting), msgspec.msgpack.encode(value)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as staging:
            staged = Path(staging, "entry")
            with staged.open("wb") as file:
                file.writelines([_checksum(payload, lasting), payload])
            staged.replace(path)


def prune() -> None:
    """Removes the entries that were used longest ago, until the rest fit the limit. The newest always stays."""
    with suppress(OSError):
        states = {path: path.stat() for path in folder().iterdir() if _PRUNABLE.fullmatch(path.name)}
        total = 0
        for path in sorted(states, key=lambda path: states[path].st_mtime_ns, reverse=True):
            is_newest = total == 0
            total += states[path].st_size
            if total > limits.CACHE_BYTES and not is_newest:
                path.unlink()
