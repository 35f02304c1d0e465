"""Writes opdocgen/data/history from the real releases.

With versions as arguments it adds those releases, or reads them again. With none it reads every published release. A
release that has left its index stays in the history as it is.
"""

import argparse
import logging
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from typing import NamedTuple

from packaging.version import Version

from opdocgen import OpdocgenError
from opdocgen.history import ExecutionMode
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.providers import CPU, CPU_PACKAGE, PROVIDERS, KernelListing, Provider, full_provider
from opdocgen.model.release import Release
from tools.history import devices, findings
from tools.history.nodes import Patterns, known_patterns
from tools.history.probing import Results, probe
from tools.history.readers import READERS, published_versions
from tools.history.sessions import sessions_of
from tools.history.values import probe_values
from tools.history.writing import History, Wheel, stored, write

_AT_A_TIME = 2


class Wanted(NamedTuple):
    """One release of a provider's package."""

    provider: Provider
    version: str


def _cpu_beside(history: History, wanted: Wanted) -> Wheel:
    """Gives the last release of the CPU's package that is no newer, or for a plugin the newest."""
    versions = sorted(history[CPU_PACKAGE], key=Version)
    if not wanted.provider.is_plugin:
        versions = [each for each in versions if Version(each) <= Version(wanted.version)]
    return history[CPU_PACKAGE][versions[-1]]


def _read(history: History, wanted: Wanted) -> None:
    provider, version = wanted
    host = None if provider.has_schemas else _cpu_beside(history, wanted).release
    release = READERS[provider.listing](provider, version, host)
    print(f"{provider.package} {version}: {len(release.builds[0].kernels)} kernels", flush=True)
    history[provider.package][version] = Wheel(release)


def _results(release: Release, known: Patterns) -> Results:
    [kernel_set] = kernel_sets([release])
    with sessions_of(kernel_set) as sessions:
        results = probe(kernel_set, sessions, known)
    modes = Counter(
        each.mode for by_type in results.values() for by_opset in by_type.values() for each in by_opset.values()
    )
    print(
        f"{kernel_set.build.name}: {modes.total()} probes, {modes[ExecutionMode.UNKNOWN]} with no valid node",
        flush=True,
    )
    return results


def _probe_cpu(release: Release, followers: dict[Wanted, Release], known: Patterns) -> dict[Wanted, Wheel]:
    """Probes one release of the CPU's package, and works out from that the builds that cannot be run."""
    results = _results(release, known)
    cpu = findings.probed_wheel(release, release, results)
    [kernel_set] = kernel_sets([release])
    with sessions_of(kernel_set) as sessions:
        cpu.values = probe_values(kernel_set, sessions, known)
    predicted = {wanted: findings.predicted_wheel(each, cpu, results) for wanted, each in followers.items()}
    return {Wanted(PROVIDERS[CPU], release.version): cpu, **predicted}


def _probe_device(wanted: Wanted, release: Release, cpu: Release, known: Patterns) -> dict[Wanted, Wheel]:
    return {wanted: findings.probed_wheel(release, cpu, _results(release, known))}


def _probe_all(history: History, every: list[Wanted]) -> None:
    known = known_patterns()
    followers: dict[str, dict[Wanted, Release]] = {}
    with ProcessPoolExecutor(_AT_A_TIME) as pool:
        jobs = []
        for wanted in every:
            provider, cpu = wanted.provider, _cpu_beside(history, wanted).release
            release = history[provider.package][wanted.version].release
            if provider.name == CPU:
                followers.setdefault(cpu.version, {})
            elif provider.is_probed:
                jobs.append(pool.submit(_probe_device, wanted, release, cpu, known))
            elif provider.states_types:
                followers.setdefault(cpu.version, {})[wanted] = release
        for version, following in followers.items():
            jobs.append(pool.submit(_probe_cpu, history[CPU_PACKAGE][version].release, following, known))
        for job in jobs:
            for wanted, wheel in job.result().items():
                history[wanted.provider.package][wanted.version] = wheel
    for wanted in (each for each in every if not each.provider.states_types):
        wheels = history[wanted.provider.package]
        wheels[wanted.version] = findings.tabled_wheel(wheels[wanted.version].release, _cpu_beside(history, wanted))


def _choose(history: History, providers: list[Provider], versions: list[str], is_stored: bool) -> list[Wanted]:
    chosen = []
    for provider in providers:
        known = list(history[provider.package]) if is_stored else published_versions(provider)
        # A plugin is probed in the newest release of onnxruntime, which may be among those that are added.
        always = known[-1:] if provider.is_plugin else []
        chosen += [Wanted(provider, each) for each in known if not versions or each in (*versions, *always)]
    if missing := set(versions) - {each.version for each in chosen}:
        raise OpdocgenError(f"no package has the version {', '.join(sorted(missing))}; check the number")
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", type=Version)
    parser.add_argument("--providers", nargs="+", type=full_provider, choices=PROVIDERS, default=PROVIDERS)
    parser.add_argument("--probe-only", action="store_true", help="keep the schemas and kernels that are stored")
    arguments = parser.parse_args()
    logging.basicConfig()
    history, providers = stored(), [PROVIDERS[name] for name in arguments.providers]
    every = _choose(history, providers, list(map(str, arguments.versions)), arguments.probe_only)
    needs_windows = any(each.provider.listing is KernelListing.WINDOWS_WHEEL for each in every)
    with devices.direct3d() if needs_windows else nullcontext():
        if not arguments.probe_only:
            with ThreadPoolExecutor(_AT_A_TIME) as pool:
                list(pool.map(lambda each: _read(history, each), [each for each in every if each.provider.has_schemas]))
            for plugin in (each for each in every if not each.provider.has_schemas):
                _read(history, plugin)
        _probe_all(history, every)
    write(history)


if __name__ == "__main__":
    try:
        main()
    except OpdocgenError as error:
        sys.exit(str(error))
