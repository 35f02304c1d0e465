"""Reads one published release of a provider's package, in the way that its entry among the providers names."""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import replace
from itertools import chain
from pathlib import Path
from unittest.mock import patch

from packaging.version import Version

from opdocgen import walker
from opdocgen.base import OpdocgenError
from opdocgen.model.providers import CPU_PACKAGE, KernelListing, Provider
from opdocgen.model.release import Build, Kernel, Release, kernel_order
from opdocgen.sources.child import read_records, walk, walker_arguments
from opdocgen.sources.packages import read_release
from opdocgen.sources.records import to_release
from opdocgen.sources.wheels import installed
from tools.history import devices
from tools.wine import PYTHON_VERSION, windows_path

_ROW = re.compile(r"(?m)^\| (\w+) \| ([^|]*\(\d[^|]*) \|")
_NAMED_ROW = re.compile(r"(?m)^\|([\w.]+):(\w+)\|")
_FORMATS = {"mlprogram": "ML Program", "neuralnetwork": "NeuralNetwork"}
_DOMAIN = re.compile(r"([\w.]+)\(([^)]*)\)")
_RANGE = re.compile(r"(\d+)(?:-(\d+)|(\+))?")


def published_versions(provider: Provider) -> list[str]:
    """Asks the package's index for its final releases, from the one on with which the history starts."""
    if provider.listing is KernelListing.NPM_TABLE:
        command = ["npm", "view", "--json", provider.distribution, "versions"]
    else:
        command = [sys.executable, "-m", "pip", "index", "versions", "--only-binary", ":all:", provider.distribution]
    if provider.listing is KernelListing.WINDOWS_WHEEL:
        command += ["--platform", "win_amd64", "--python-version", PYTHON_VERSION]
    said = subprocess.run(command, capture_output=True, text=True)
    if said.returncode:
        raise OpdocgenError(
            f"cannot list the releases of {provider.distribution}; check the network and the index settings"
        )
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


def table_kernels(text: str, provider: Provider) -> list[Kernel]:
    """Reads rows such as `| Abs | ai.onnx(6-12,13+) | a comment |`.

    JSEP's ranges are those of registered kernels. A provider that compiles whole graphs has none, and means opsets.
    """
    kernels = set()
    for name, domains in _ROW.findall(text):
        for domain, ranges in _DOMAIN.findall(domains):
            for match in (_RANGE.fullmatch(each.strip()) for each in ranges.split(",")):
                first, last = int(match[1]), None if match[3] else int(match[2] or match[1])
                opsets = match[0] if provider.compiles_graphs else None
                kernels.add(Kernel(name, provider.name, domain, first, last, opsets=opsets))
    return sorted(kernels, key=kernel_order)


def npm_file(package: str, version: str, path: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", f"{package}@{version}"], cwd=folder, check=True, capture_output=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            return archive.extractfile(f"package/{path}").read().decode()


def _with_table(provider: Provider, version: str, host: Release, kernels: list[Kernel]) -> Release:
    """A table may spell an operator in another letter case, as in `Argmax`."""
    if not kernels:
        raise OpdocgenError(f"{provider.table} of {provider.distribution} {version} has another form; adapt its reader")
    names = {(domain, name.lower()): name for domain, name in host.versions_by_operator}
    own = {replace(each, operator=names.get((each.domain, each.operator.lower()), each.operator)) for each in kernels}
    in_order = tuple(sorted(own, key=kernel_order))
    return replace(
        host, builds=(Build(f"{provider.package} {version}", provider.platform, (provider.name,), in_order),)
    )


def read_npm_table(provider: Provider, version: str, host: Release) -> Release:
    text = npm_file(provider.distribution, version, provider.table)
    return _with_table(provider, version, host, table_kernels(text, provider))


def read_wheel_tables(provider: Provider, version: str, host: Release) -> Release:
    """Reads rows such as `|ai.onnx:Add|a comment|`. An operator that only one format has gets that as its note."""
    with installed(provider.distribution, version, Path(sys.executable)) as folder:
        paths = (folder / provider.distribution).glob(provider.table)
        tables = {path.stem.split("_")[-2]: _NAMED_ROW.findall(path.read_text(encoding="utf-8")) for path in paths}
    formats: dict[tuple[str, str], set[str]] = {}
    for name, rows in tables.items():
        for domain, operator in rows:
            formats.setdefault((domain, operator.lower()), set()).add(name)
    kernels = []
    for domain, operator in chain(*tables.values()):
        having = formats[domain, operator.lower()]
        note = "" if len(having) == len(tables) else _FORMATS[min(having)]
        kernels.append(Kernel(operator, provider.name, domain, opsets="1+", note=note))
    return _with_table(provider, version, host, kernels)


READERS = {
    KernelListing.WHEEL: read_wheel,
    KernelListing.WINDOWS_WHEEL: read_windows_wheel,
    KernelListing.PLUGIN: read_plugin,
    KernelListing.NPM_TABLE: read_npm_table,
    KernelListing.WHEEL_TABLE: read_wheel_tables,
}
"""A reader's `host` is the CPU's release whose schemas and limits go with a package that has none of its own."""
