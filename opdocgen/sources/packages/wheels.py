"""Installs a release of onnx or onnxruntime into a temporary folder."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from opdocgen.base.errors import OpdocgenError, log
from opdocgen.sources.packages.index_settings import prepare_uv
from opdocgen.sources.specs import is_plugin_package


def requirements_of(distribution: str, version: str) -> list[str]:
    requirements = [f"{distribution}=={version}"]
    if is_plugin_package(distribution):
        return ["--no-deps", *requirements]  # its host is the onnxruntime that is installed
    # onnxruntime was built for numpy 1 up to 1.18, and not all of those releases say so.
    if distribution.startswith("onnxruntime") and Version("1") <= Version(version) < Version("1.19"):
        requirements.append("numpy<2")
    return requirements


def _failure(requirement: str, said: str) -> OpdocgenError:
    if "no version of" in said or "was not found in the" in said:
        reason = "the package index has no such release; check the version number and your index settings"
    elif "wheel" in said and "No solution" in said:
        reason = "it has no wheel for this Python on this platform; name a Python that it supports with --python"
    else:
        reason = f"uv says: {said[:300]}; check the network and your index settings"
    return OpdocgenError(f"cannot install {requirement}: {reason}")


def _check_contents(distribution: str, version: str, folder: Path) -> None:
    """Refuses anything but the release that was named."""
    package = distribution.partition("-")[0]
    found = next(iter(metadata.distributions(name=distribution, path=[str(folder)])), None)
    if found is None or not SpecifierSet(f"=={version}").contains(found.version, prereleases=True):
        raise OpdocgenError(
            f"uv installed {found.version if found else 'nothing'} when asked for {distribution}=={version}; "
            "remove the override from its settings, or set UV_NO_CONFIG=1"
        )
    # onnxruntime-extensions and the like are no builds of onnxruntime, but may bring one along.
    is_a_build = any(file.parts == (package, "__init__.py") for file in found.files or ())
    if not (is_a_build or is_plugin_package(distribution)):
        raise OpdocgenError(
            f"{distribution} {version} is not a build of {package}, and has no schemas to read; "
            "if it holds a custom-op library, install it and name that file with --source"
        )


@contextmanager
def installed(distribution: str, version: str, interpreter: Path) -> Iterator[Path]:
    """Gives the folder that holds the release and what it needs."""
    log.info("Installing %s==%s", distribution, version)
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as name:
        folder = Path(name)
        command = [sys.executable, "-m", "uv", "pip", "install", "--python", str(interpreter), "--target", name]
        options = ["--only-binary", ":all:", "--color", "never", "--quiet"]
        done = subprocess.run(
            [*command, *options, *requirements_of(distribution, version)],
            cwd=folder,
            env=prepare_uv(folder),
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise _failure(f"{distribution}=={version}", said)
        _check_contents(distribution, version, folder)
        yield folder
