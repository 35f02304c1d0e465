"""onnx, onnxruntime and plugin providers as sources: installed, or a release that uv fetches."""

import os
import platform
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct

from opdocgen.base import cache, log
from opdocgen.base.files import identity
from opdocgen.history.published import identified
from opdocgen.model.merging import with_ends
from opdocgen.model.providers import CPU, CUDA, PLUGINS
from opdocgen.model.release import Release, Scope
from opdocgen.sources.child import stopped, walk
from opdocgen.sources.records import to_release
from opdocgen.sources.specs import library_name
from opdocgen.walker import RECORDS_VERSION, Record, file_states


class _Installed(Struct, frozen=True):
    """The cached reading of an installed package."""

    release: Release
    folder: str
    """Where the package lies."""
    watched: dict[str, str]
    """The states of the files that must stay as they are for the reading to hold."""


class _Download(Struct, frozen=True):
    """A cached release. The walker's records outlive an upgrade of opdocgen, so that it needs no download."""

    records: bytes
    code: str
    """The digest of the code that made `release` from the records."""
    release: bytes
    crash: str
    had_compiler: bool
    """A wheel that crashed with no compiler at hand is read again once there is one."""


def _warn_of_crash(release: Release, crash: str) -> None:
    if crash:
        log.warning(
            "%s stopped with %s while listing its kernels, so those of %s are missing; to include them, add a "
            "snapshot from a machine that has their libraries with --source",
            release.label,
            crash,
            ", ".join(release.unlisted_providers) or "some providers",
        )


def _warn_of_plugins(release: Release) -> None:
    for provider in PLUGINS.keys() & release.unlisted_providers:
        log.warning(
            "%s has %s, but does not list its kernels, so they are missing; only its plugin %s lists them",
            release.builds[0].name if release.builds else release.label,
            provider,
            PLUGINS[provider],
        )


def _warn_of_local_package(package: str, folder_read: str) -> None:
    """Warns whoever comes from the upstream scripts, which read the package in the working folder."""
    if Path(package, "__init__.py").is_file() and identity(Path(package)) != identity(Path(folder_read)):
        log.warning(
            "the installed %s is read, and not the one in the working folder; to read that one, set PYTHONPATH=.",
            package,
        )


def _has_compiler() -> bool:
    # readelf comes with the linker that any C compiler needs.
    return sys.platform == "linux" and all(map(shutil.which, ("cc", "readelf")))


def _walk_package(subject: str, job: list[str], python: str | None, folder: Path | None = None) -> Record:
    """Walks a package. A build for CUDA that crashes without NVIDIA's libraries is tried again with stand-ins."""
    records = walk(subject, job, python, folder)
    if "crash" not in records or CUDA not in records.get("providers", ()):
        return records
    from opdocgen.sources.stand_ins import build_cuda_stand_ins  # slow to import

    log.info("Building stand-ins for CUDA's libraries")
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as name:
        if not (_has_compiler() and build_cuda_stand_ins(Path(records["folder"]), Path(name))):
            return records
        again = walk(subject, job, python, folder, library_path=Path(name))
    if "crash" in again:
        return records
    # TensorRT compiles whole subgraphs. That it has no kernel for an operator says nothing about what it runs.
    again["kernels"] = [kernel for kernel in again["kernels"] if kernel["provider"] in (CPU, CUDA)]
    again["kernel_providers"] = [name for name in again["kernel_providers"] if name in (CPU, CUDA)]
    return again


def interpreter_path(python: str | None) -> Path:
    return Path(shutil.which(python or sys.executable) or str(python)).absolute()


def read_installed(package: str, python: str | None, domains: tuple[str, ...] = ()) -> Release:
    """Reads the package, unless its files are as they were the last time.

    With `domains`, only those contrib domains of onnxruntime are read.
    """
    interpreter = interpreter_path(python)
    # A shim such as pyenv's picks its interpreter anew each time, so only our own is known to be the same.
    cacheable = interpreter == Path(sys.executable)
    search_path = [str(Path(each).absolute()) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    slot = ("installed", package, str(interpreter), search_path, domains)
    reading = cache.read(slot, _Installed) if cacheable else None
    if reading is None or file_states(reading.watched) != reading.watched:
        records = _walk_package(package, [package, *domains], python)
        release = replace(to_release(records, package), scope=Scope(domains=domains or None))
        [release] = with_ends([release])  # so that no later run has to
        reading = _Installed(identified(release), records["folder"], records["watched"])
        _warn_of_crash(reading.release, records.get("crash", ""))
        # After a crash the user may install the missing libraries, which no watched file would show.
        if cacheable and "crash" not in records:
            cache.write(slot, reading)
    _warn_of_plugins(reading.release)
    _warn_of_local_package(package, reading.folder)
    return reading.release


def fetch_records(distribution: str, version: str, python: str | None) -> Record:
    """Installs a release into a temporary folder, and walks it there."""
    from opdocgen.sources import wheels  # slow to import, and most runs download nothing

    with wheels.installed(distribution, version, interpreter_path(python)) as folder:
        log.info("Reading %s==%s", distribution, version)
        package = distribution.partition("-")[0]
        records = _walk_package(f"{distribution} {version}", [package], python, folder)
    del records["folder"], records["watched"]
    return records


def read_release(distribution: str, version: str, python: str | None) -> Release:
    """Reads a published release, which is downloaded only once."""
    slot = (distribution, version, sys.platform, platform.machine(), RECORDS_VERSION)
    download = cache.read(slot, _Download, lasting=True)
    if download and download.crash and not download.had_compiler and _has_compiler():
        download = None
    if download and download.code == cache.code_digest():
        release = msgspec.msgpack.decode(download.release, type=Release)
    else:
        encoded = download.records if download else msgspec.msgpack.encode(fetch_records(distribution, version, python))
        records = msgspec.msgpack.decode(encoded)
        release = identified(to_release(records, distribution.partition("-")[0]))
        download = _Download(
            encoded,
            cache.code_digest(),
            msgspec.msgpack.encode(release),
            records.get("crash", ""),
            _has_compiler(),
        )
        cache.write(slot, download, lasting=True)
    _warn_of_crash(release, download.crash)
    _warn_of_plugins(release)
    return release


_ADVICE = "check that onnxruntime can load it, and that this machine has a device for it"


def _release(records: Record, name: str) -> Release:
    """Gives the release of onnxruntime that was the host, with the plugin as its only build."""
    if "crash" in records:
        raise stopped(name, records["crash"], _ADVICE)
    release = to_release(records, "onnxruntime")
    return replace(release, builds=(replace(release.builds[0], name=name),))


def read_plugin_library(path: Path, provider: str, python: str | None) -> Release:
    """`provider` is the name of the one to read, or empty for all that the library holds."""
    records = walk(str(path), ["plugin", str(path), provider], python, if_failed=_ADVICE)
    return _release(records, f"{library_name(path)} {records.get('plugin_version', '')}".strip())


def read_plugin_package(distribution: str, version: str, python: str | None) -> Release:
    """What a plugin lists depends on the host and the device, so the reading is not cached."""
    from opdocgen.sources import wheels  # slow to import, and most runs download nothing

    name = f"{distribution} {version}"
    with wheels.installed(distribution, version, interpreter_path(python)) as folder:
        log.info("Reading %s==%s", distribution, version)
        return _release(walk(name, ["plugin-package", distribution, str(folder)], python, if_failed=_ADVICE), name)
