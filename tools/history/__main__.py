"""Writes opdocgen/data/history from the real wheels.

With versions as arguments it adds those releases, or reads them again. With none it reads every release again.
"""

import argparse
import logging
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from opdocgen import OpdocgenError
from opdocgen.catalog.coverage import kernel_sets
from opdocgen.catalog.providers import BY_PACKAGE, CPU, PROVIDERS, Listing, Provider
from opdocgen.catalog.release import Release
from opdocgen.catalog.support import Way
from opdocgen.sources.packages.reading import read_release
from opdocgen.sources.packages.wheels import NoSuchReleaseError, installed
from tools.history import findings
from tools.history.nodes import Patterns, known_patterns
from tools.history.probing import probe, sessions_of
from tools.history.writing import History, Wheel, stored, write

_CPU_PACKAGE = PROVIDERS[CPU].package
_AT_A_TIME = 2


def _list_wheel(provider: Provider, version: str) -> Release:
    release = read_release(provider.package, version, None)
    if provider.name not in release.providers or release.builds[0].platform != provider.platform:
        raise OpdocgenError(f"{provider.package} {version} gave no kernels for {provider.platform}; run this there")
    [build] = release.builds
    kernels = tuple(kernel for kernel in build.kernels if kernel.provider == provider.name)
    return replace(release, builds=(replace(build, providers=(provider.name,), kernels=kernels),))


_READERS = {Listing.WHEEL: _list_wheel}


def _read(package: str, version: str) -> Release | None:
    """Gives None for a version that this package does not have."""
    try:
        release = _READERS[BY_PACKAGE[package].listing](BY_PACKAGE[package], version)
    except NoSuchReleaseError:
        print(f"{package} {version}: no such wheel", flush=True)
        return None
    print(f"{package} {version}: {len(release.schemas)} schemas, {len(release.builds[0].kernels)} kernels", flush=True)
    return release


def _probe(release: Release, others: dict[str, Release], known: Patterns) -> list[tuple[str, Wheel]]:
    """Probes one release of the CPU's package, and works out from that the wheels that cannot be run."""
    [kernel_set] = kernel_sets([release])
    with installed(_CPU_PACKAGE, release.version, Path(sys.executable)) as folder, sessions_of(folder) as sessions:
        results = probe(kernel_set, sessions, known, findings.later_opsets)
    ways = Counter(
        each.way for by_type in results.values() for by_opset in by_type.values() for each in by_opset.values()
    )
    print(f"{release.label}: {ways.total()} probes, {ways[Way.UNKNOWN]} with no valid node", flush=True)
    cpu = findings.probed_wheel(release, results)
    predicted = [
        (name.partition(" ")[0], findings.predicted_wheel(each, cpu, results)) for name, each in others.items()
    ]
    return [(_CPU_PACKAGE, cpu), *predicted]


def _probe_all(history: History, wanted: list[tuple[str, str]]) -> None:
    """Each wheel goes with the last release of the CPU's package that is no newer."""
    cpu_versions = sorted(history[_CPU_PACKAGE], key=Version)
    others: dict[str, dict[str, Release]] = {}
    for package, version in wanted:
        beside = others.setdefault([each for each in cpu_versions if Version(each) <= Version(version)][-1], {})
        if not BY_PACKAGE[package].is_probed:
            beside[f"{package} {version}"] = history[package][version].release
    known = known_patterns()
    with ProcessPoolExecutor(_AT_A_TIME) as pool:
        jobs = [pool.submit(_probe, history[_CPU_PACKAGE][each].release, others[each], known) for each in others]
        for job in jobs:
            for package, wheel in job.result():
                history[package][wheel.release.version] = wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", type=Version)
    parser.add_argument("--probe-only", action="store_true", help="keep the schemas and kernels that are stored")
    arguments = parser.parse_args()
    logging.basicConfig()
    history, versions = stored(), list(map(str, arguments.versions))
    wanted = [(package, version) for package, wheels in history.items() for version in versions or wheels]
    if not arguments.probe_only:
        with ThreadPoolExecutor(_AT_A_TIME) as pool:
            releases = list(pool.map(lambda wheel: _read(*wheel), wanted))
        # A wheel that has left the index stays in the history as it is.
        read = {wheel: release for wheel, release in zip(wanted, releases, strict=True) if release}
        for (package, version), release in read.items():
            history[package][version] = Wheel(release)
        wanted = list(read)
    if missing := set(versions) - {version for wheels in history.values() for version in wheels}:
        raise OpdocgenError(f"no wheel has the version {', '.join(sorted(missing))}; check the number")
    _probe_all(history, [(package, version) for package, version in wanted if version in history[package]])
    write(history)


if __name__ == "__main__":
    try:
        main()
    except OpdocgenError as error:
        sys.exit(str(error))
