"""Results kept between runs. An entry that is missing, damaged or cannot be written costs only time."""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

T = TypeVar("T")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()


def _digest_folder(folder: Path, pattern: str) -> str:
    paths = sorted(path for path in folder.rglob(pattern) if path.is_file())
    return digest([(bytes(path.relative_to(folder)), path.read_bytes()) for path in paths])


def built_in_templates() -> Path:
    return Path(str(import_module("opdocgen.templates").__file__)).parent


def templates_digest(overrides: str | Path | None) -> str:
    own = overrides and (Path(overrides).is_dir(), _digest_folder(Path(overrides), "*"))
    return digest(_digest_folder(built_in_templates(), "*.jinja"), own)


@cache
def code_digest() -> str:
    """Differs between any two states of opdocgen's code, whatever their version numbers."""
    return _digest_folder(Path(__file__).parent.parent, "*.py")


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
