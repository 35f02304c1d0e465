"""Installs a release of onnx or onnxruntime into a folder of its own."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout
from packaging.version import Version

from opdocgen.base import OpdocgenError, cache, hosts_only, limits, log
from opdocgen.base.files import real
from opdocgen.sources.indexes import pip_settings_for_uv, run_uv
from opdocgen.sources.specs import is_plugin_package


def requirements_of(distribution: str, version: str) -> list[str]:
    """Gives the release and, for a build of onnxruntime, numpy. Only its Python tools need the other packages."""
    requirements = [f"{distribution}=={version}"]
    if distribution.startswith("onnxruntime") and not is_plugin_package(distribution):
        # It was built for numpy 1 up to 1.18, and not all of those releases say so.
        requirements.append("numpy<2" if Version("1") <= Version(version) < Version("1.19") else "numpy")
    return requirements


def _failure(requirement: str, said: str) -> OpdocgenError:
    if re.search(r"\b(401 Unauthorized|403 Forbidden)\b", said):
        reason = "the package index refused the login; check the credentials in your index settings"
    elif "no version of" in said or "was not found in the" in said:
        reason = "the package index has no such release; check the version number and your index settings"
    elif "wheel" in said and "No solution" in said:
        reason = "it has no wheel for this Python on this platform; name a Python that it supports with --python"
    else:
        reason = f"uv says: {hosts_only(said)[:300]}; check the network and your index settings"
    return OpdocgenError(f"cannot install {requirement}: {reason}")


def _sync(requirements: list[str], interpreter: Path, folder: Path) -> None:
    """Unlike `install`, this ignores the project's overrides and constraints, which could change the release."""
    flags, variables = pip_settings_for_uv(interpreter)
    options = ["--python", str(interpreter), "--target", str(folder), "--only-binary", ":all:", *flags]
    done = run_uv(["sync", *options], "\n".join(requirements), os.environ | variables)
    if done.returncode:
        raise _failure(requirements[0], " ".join(done.stderr.decode(errors="replace").split()))


def _checked_contents(distribution: str, version: str, folder: Path) -> metadata.Distribution:
    """Refuses a package that only has the name of a build."""
    package = distribution.partition("-")[0]
    [found] = metadata.distributions(name=distribution, path=[str(folder)])
    # onnxruntime-extensions and the like are no builds of onnxruntime.
    is_a_build = any(file.parts == (package, "__init__.py") for file in found.files or ())
    if not (is_a_build or is_plugin_package(distribution)):
        raise OpdocgenError(
            f"{distribution} {version} is not a build of {package}, and has no schemas to read; "
            "if it holds a custom-op library, install it and name that file with --source"
        )
    return found


def _install(distribution: str, version: str, interpreter: Path, folder: Path) -> None:
    log.info("Installing %s==%s", distribution, version)
    _sync(requirements_of(distribution, version), interpreter, folder)
    found = _checked_contents(distribution, version, folder)
    if distribution.partition("-")[0] == "onnx" and found.requires:
        _sync([f"{distribution}=={version}", *found.requires], interpreter, folder)


@contextmanager
def installed(distribution: str, version: str, interpreter: Path) -> Iterator[Path]:
    """Gives a temporary folder that holds the release and what it needs."""
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as name:
        _install(distribution, version, interpreter, Path(name))
        yield Path(name)


def _size(folder: Path) -> int:
    """Leaves out the bytecode, which comes with use."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")


def _prune(shelf: Path) -> None:
    """Removes the releases that were used longest ago, until the rest fit the limit. The newest always stays."""
    total = 0
    for mark in sorted(shelf.glob("*.size"), key=lambda mark: mark.stat().st_mtime_ns, reverse=True):
        is_newest = total == 0
        total += _size(mark.with_suffix(""))
        if total > limits.RELEASES_BYTES and not is_newest:
            with suppress(Timeout), FileLock(mark.with_suffix(".lock"), timeout=0):  # another run may be using it
                mark.unlink()
                shutil.rmtree(mark.with_suffix(""))


@contextmanager
def kept(distribution: str, version: str, interpreter: Path) -> Iterator[Path]:
    """Gives the release's folder in the cache, and installs it there if it is missing or damaged."""
    shelf = cache.folder().absolute() / "releases"
    name = f"{distribution}-{version}-{cache.digest(ascii(real(interpreter)), sys.version)[:8]}"
    folder, mark = shelf / name, shelf / f"{name}.size"
    with ExitStack() as stack:
        try:
            shelf.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(shelf / f"{name}.lock"))
        except OSError:  # a cache that cannot be written costs only time
            yield stack.enter_context(installed(distribution, version, interpreter))
            return
        if not mark.is_file() or mark.read_bytes() != b"%d" % _size(folder):
            shutil.rmtree(folder, ignore_errors=True)
            _install(distribution, version, interpreter, folder)
            mark.write_bytes(b"%d" % _size(folder))
            with suppress(OSError):
                _prune(shelf)
        mark.touch()
        yield folder
