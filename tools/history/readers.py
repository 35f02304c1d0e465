"""Reads one published release of a provider's package, in the way that its entry among the providers names."""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from packaging.version import Version

from opdocgen import walker
from opdocgen.base import OpdocgenError
from opdocgen.model.providers import CPU_PACKAGE, KernelListing, Provider
from opdocgen.model.release import Build, Kernel, Release, kernel_order
from opdocgen.sources.child import read_records, to_release, walk, walker_arguments
from opdocgen.sources.packages import read_release
from opdocgen.sources.wheels import installed
from tools.history import devices
from tools.wine import PYTHON_VERSION, windows_path

_TABLE = "package/docs/webgpu-operators.md"
_ROW = re.compile(r"(?m)^\| (\w+) \| ([^|]*\(\d[^|]*) \|")
_DOMAIN = re.compile(r"([\w.]+)\(([^)]*)\)")
_RANGE = re.compile(r"(\d+)(?:-(\d+)|(\+))?")


def published_versions(provider: Provider) -> list[str]:
    """Asks the package's index for its final releases, from the one on with which the history starts."""
    if provider.listing is KernelListing.NPM_TABLE:
        command = ["npm", "view", "--json", provider.package, "versions"]
    else:
        command = [sys.executable, "-m", "pip", "index", "versions", "--only-binary", ":all:", provider.package]
    if provider.listing is KernelListing.WINDOWS_WHEEL:
        command += ["--platform", "win_amd64", "--python-version", PYTHON_VERSION]
    said = subprocess.run(command, capture_output=True, text=True)
    if said.returncode:
        raise OpdocgenError(f"cannot list the releases of {provider.package}; check the network and the index settings")
    if provider.listing is KernelListing.NPM_TABLE:
        versions = [version for version in json.loads(said.stdout) if "-" not in version]
    else:
        versions = re.search(r"Available versions: (.*)", said.stdout)[1].split(", ")
    return sorted((each for each in versions if Version(each) >= Version(provider.first_release)), key=Version)


def _own_kernels(provider: Provider, version: str, release: Release) -> Release:
    """Keeps the kernels of the provider alone, under the name of its package."""
    if provider.name not in release.providers or release.builds[0].platform != provider.platform:
        raise OpdocgenError(f"{provider.package} {version} gave no kernels for {provider.platform}; run this there")
    kernels = tuple(kernel for kernel in release.builds[0].kernels if kernel.provider == provider.name)
    build = Build(f"{provider.package} {version}", provider.platform, (provider.name,), kernels)
    return replace(release, builds=(build,))


def read_wheel(provider: Provider, version: str, host: Release | None = None) -> Release:
    return _own_kernels(provider, version, read_release(provider.package, version, None))


def read_windows_wheel(provider: Provider, version: str, host: Release | None = None) -> Release:
    arguments = walker_arguments(windows_path(Path(walker.__file__).parent), ["onnxruntime"])
    with devices.windows_wheel(provider.package, version) as (python, environment):
        done = subprocess.run([*python, *arguments], env=environment, input=b"", capture_output=True)
    if done.returncode:
        raise OpdocgenError(f"{provider.package} {version} failed under Wine: {done.stderr.decode()[-500:]}")
    return _own_kernels(provider, version, to_release(read_records(done.stdout), "onnxruntime"))


def read_plugin(provider: Provider, version: str, host: Release) -> Release:
    python = Path(sys.executable)
    with (
        installed(CPU_PACKAGE, host.version, python) as host_folder,
        installed(provider.package, version, python) as folder,
        patch.dict(os.environ, devices.vulkan_variables()),
    ):
        records = walk(provider.package, ["plugin-package", provider.package, str(folder)], None, host_folder)
    return replace(host, builds=_own_kernels(provider, version, to_release(records, "onnxruntime")).builds)


def table_kernels(text: str, provider: str) -> list[Kernel]:
    """Reads rows such as `| Abs | ai.onnx(6-12,13+) | a comment |`. The ranges are those of registered kernels."""
    kernels = set()
    for name, domains in _ROW.findall(text):
        for domain, ranges in _DOMAIN.findall(domains):
            for first, last, is_open in (_RANGE.fullmatch(each.strip()).groups() for each in ranges.split(",")):
                kernels.add(Kernel(name, provider, domain, int(first), None if is_open else int(last or first)))
    return sorted(kernels, key=kernel_order)


def npm_table(package: str, version: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", f"{package}@{version}"], cwd=folder, check=True, capture_output=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            return archive.extractfile(_TABLE).read().decode()


def read_npm_table(provider: Provider, version: str, host: Release) -> Release:
    kernels = table_kernels(npm_table(provider.package, version), provider.name)
    if not kernels:
        raise OpdocgenError(f"{_TABLE} of {provider.package} {version} has another form; adapt `table_kernels`")
    build = Build(f"{provider.package} {version}", provider.platform, (provider.name,), tuple(kernels))
    return replace(host, builds=(build,))


READERS = {
    KernelListing.WHEEL: read_wheel,
    KernelListing.WINDOWS_WHEEL: read_windows_wheel,
    KernelListing.PLUGIN: read_plugin,
    KernelListing.NPM_TABLE: read_npm_table,
}
"""A reader's `host` is the CPU's release whose schemas and limits go with a package that has none of its own."""
