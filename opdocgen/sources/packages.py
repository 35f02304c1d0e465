"""onnx and onnxruntime as sources: installed, or a release that uv fetches. Both are cached."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from opdocgen.base import cache
from opdocgen.base.errors import OpdocgenError, log
from opdocgen.catalog.release import Release
from opdocgen.sources.child import walk
from opdocgen.sources.records import to_release
from opdocgen.sources.walker import file_states


@dataclass(frozen=True, slots=True)
class _Reading:
    release: Release
    watched: dict[str, str]
    warning: str


def _read(package: str, python: str | None = None, folder: Path | None = None) -> _Reading:
    records = walk(package, [package], python, folder)
    release, warning = to_release(records, package), ""
    if "crash" in records:
        missing = [name for name in records.get("providers", []) if name not in release.providers]
        warning = (
            f"{package} {records['version']} stopped with {records['crash']} while listing its kernels, so "
            f"those of {', '.join(missing) or 'some providers'} are missing; to include them, add a "
            "snapshot from a machine that has their libraries with --source"
        )
    return _Reading(release, records["watched"], warning)


def _interpreter(python: str | None) -> Path:
    return Path(shutil.which(python or sys.executable) or str(python)).absolute()


def read_installed(package: str, python: str | None) -> Release:
    interpreter = _interpreter(python)
    # A shim such as pyenv's picks its interpreter anew each time, so only our own is known to be the same.
    cacheable = interpreter == Path(sys.executable)
    search_path = [str(Path(each).absolute()) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    slot = ("installed", package, str(interpreter), search_path)
    reading = cache.read(slot, _Reading) if cacheable else None
    if reading is None or file_states(reading.watched) != reading.watched:
        reading = _read(package, python)
        if reading.warning:
            log.warning(reading.warning)
        elif cacheable:
            cache.write(slot, reading)
    return reading.release


def _requirements(distribution: str, version: str) -> list[str]:
    # onnxruntime was built for numpy 1 up to 1.18, and not all of those releases say so.
    requirements = [f"{distribution}=={version}"]
    if distribution != "onnx" and Version(version) < Version("1.19"):
        requirements.append("numpy<2")
    return requirements


def _install(requirements: list[str], folder: Path, interpreter: Path) -> None:
    command = [sys.executable, "-m", "uv", "pip", "install", "--python", str(interpreter), "--target", str(folder)]
    # Run from the empty folder, so that the overrides of the user's project cannot change the release.
    done = subprocess.run(
        [*command, "--only-binary", ":all:", "--color", "never", "--quiet", *requirements],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode == 0:
        return
    said = " ".join(done.stderr.decode(errors="replace").split())
    if "no version of" in said:
        reason = "the package index has no such release; check the version number"
    elif "wheel" in said and "No solution" in said:
        reason = "it has no wheel for this Python on this platform; name a Python that it supports with --python"
    else:
        reason = f"uv says: {said[:300]}; check the network and uv's index settings"
    raise OpdocgenError(f"cannot install {requirements[0]}: {reason}")


def read_release(distribution: str, version: str, python: str | None) -> Release:
    requirement = f"{distribution}=={version}"
    slot = ("release", requirement, sys.platform)
    reading = cache.read(slot, _Reading)
    if reading is None:
        log.info("Installing %s", requirement)
        with tempfile.TemporaryDirectory(prefix="opdocgen-") as folder:
            _install(_requirements(distribution, version), Path(folder), _interpreter(python))
            log.info("Reading %s", requirement)
            reading = _read(distribution.partition("-")[0], python, Path(folder))
        cache.write(slot, reading)
    if reading.warning:
        log.warning(reading.warning)
    return reading.release
