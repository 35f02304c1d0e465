"""Results kept between runs. An entry that is missing, damaged or cannot be written costs only time."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

T = TypeVar("T")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()


def digest_files(paths: Iterable[Path]) -> str:
    return digest([(path.name, path.read_bytes()) for path in sorted(paths) if path.is_file()])


@cache
def code_digest() -> str:
    """Differs between any two states of opdocgen's code, whatever their version numbers."""
    return digest_files(Path(__file__).parent.rglob("*.py"))


def _path(slot: object) -> Path:
    folder = os.environ.get("OPDOCGEN_CACHE_DIR") or platformdirs.user_cache_dir("opdocgen")
    return Path(folder, digest(slot)[:32])


def _checksum(payload: bytes) -> bytes:
    # With the code in it, an entry from another opdocgen is as invalid as a damaged one.
    return hashlib.sha256(code_digest().encode() + payload).digest()


def read(slot: object, type_: type[T]) -> T | None:
    try:
        entry = _path(slot).read_bytes()
    except OSError:
        return None
    checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return msgspec.msgpack.decode(payload, type=type_) if checksum == _checksum(payload) else None


def write(slot: object, value: object) -> None:
    path, payload = _path(slot), msgspec.msgpack.encode(value)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as staging:
            staged = Path(staging, "entry")
            staged.write_bytes(_checksum(payload) + payload)
            staged.replace(path)
