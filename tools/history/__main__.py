"""Writes opdocgen/data/history from the real releases.

With versions as arguments it adds those releases, or reads them again. With none it reads every published release. A
release that has left its index stays in the history as it is.
"""

import argparse
import logging
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from typing import NamedTuple

from packaging.version import Version

from opdocgen import OpdocgenError
from opdocgen.history import ExecutionMode
from opdocgen.history.files import VersionKey
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.providers import CPU, CPU_PACKAGE, PROVIDERS, KernelListing, Provider, full_provider
from opdocgen.model.release import Release
from opdocgen.model.variables import data_variables
from tools.history import devices, findings
from tools.history.nodes import known_patterns
from tools.history.probing import Parameters, Results, log, probe
from tools.history.readers import READERS, published_versions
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


def _parameters(history: History, names: list[str]) -> Parameters:
    found: dict[VersionKey, dict[str, None]] = {}
    for wheel in (wheel for wheels in history.values() for wheel in wheels.values()):
        for schema in (each for each in wheel.release.schemas if not names or each.name in names):
            own = found.setdefault((*schema.key, schema.version), {})
            own.update(dict.fromkeys(variable.parameter for variable in data_variables(schema)))
    return found


def _results(release: Release, cpu: Release, parameters: Parameters) -> Results:
    [kernel_set] = kernel_sets([release])
    results = probe(kernel_set, kernel_set if release is cpu else kernel_sets([cpu])[0], parameters)
    found = [
        each for version in results.values() for by_opset in version.by_type.values() for each in by_opset.values()
    ]
    unknown = sum(each.mode is ExecutionMode.UNKNOWN for each in found)
    print(f"{kernel_set.build.name}: {len(found)} cases, {unknown} with no valid node", flush=True)
    return results


def _probe_cpu(release: Release, followers: dict[Wanted, Release], parameters: Parameters) -> dict[Wanted, Wheel]:
    """Probes one release of the CPU's package, and works out from that the builds that cannot be run."""
    results = _results(release, release, parameters)
    cpu = findings.probed_wheel(release, release, results)
    predicted = {wanted: findings.predicted_wheel(each, cpu, results, parameters) for wanted, each in followers.items()}
    return {Wanted(PROVIDERS[CPU], release.version): cpu, **predicted}


def _probe_device(wanted: Wanted, release: Release, cpu: Release, parameters: Parameters) -> dict[Wanted, Wheel]:
    return {wanted: findings.probed_wheel(release, cpu, _results(release, cpu, parameters))}


def _probe_all(history: History, every: list[Wanted], parameters: Parameters) -> None:
    known_patterns()  # once, before the processes part
    followers: dict[str, dict[Wanted, Release]] = {}
    with ProcessPoolExecutor(_AT_A_TIME) as pool:
        jobs = []
        for wanted in every:
            provider, cpu = wanted.provider, _cpu_beside(history, wanted).release
            release = history[provider.package][wanted.version].release
            if provider.name == CPU:
                followers.setdefault(cpu.version, {})
            elif provider.is_probed:
                jobs.append(pool.submit(_probe_device, wanted, release, cpu, parameters))
            elif provider.states_types:
                followers.setdefault(cpu.version, {})[wanted] = release
            else:
                history[provider.package][wanted.version] = findings.tabled_wheel(release)
        for version, following in followers.items():
            jobs.append(pool.submit(_probe_cpu, history[CPU_PACKAGE][version].release, following, parameters))
        for job in jobs:
            for wanted, found in job.result().items():
                wheel = history[wanted.provider.package][wanted.version]
                wheel.supports |= found.supports
                wheel.corrections |= found.corrections
                wheel.values |= found.values


def _warn_of_new_variables(before: Parameters, after: Parameters) -> None:
    """The earlier releases were not asked about these, and would seem to run none of their types."""
    names = sorted({key[1] for key in before.keys() & after.keys() if set(after[key]) - set(before[key])})
    if names:
        print(f"These have a new data variable. Run: python -m tools.history --probe-only --ops {' '.join(names)}")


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
    parser.add_argument("--ops", nargs="+", default=[], help="probe only these operators; it needs --probe-only")
    parser.add_argument("--verbose", action="store_true", help="print the error behind each failure and condition")
    arguments = parser.parse_args()
    if arguments.ops and not arguments.probe_only:
        parser.error("--ops needs --probe-only")
    logging.basicConfig()
    log.setLevel(logging.DEBUG if arguments.verbose else logging.WARNING)
    history, providers = stored(), [PROVIDERS[name] for name in arguments.providers]
    every = _choose(history, providers, list(map(str, arguments.versions)), arguments.probe_only)
    known_before = _parameters(history, [])
    needs_windows = any(each.provider.listing is KernelListing.WINDOWS_WHEEL for each in every)
    with devices.direct3d() if needs_windows else nullcontext():
        if not arguments.probe_only:
            with ThreadPoolExecutor(_AT_A_TIME) as pool:
                list(pool.map(lambda each: _read(history, each), [each for each in every if each.provider.has_schemas]))
            for plugin in (each for each in every if not each.provider.has_schemas):
                _read(history, plugin)
        _probe_all(history, every, _parameters(history, arguments.ops))
    for wheel in (wheel for wheels in history.values() for wheel in wheels.values()):
        findings.add_read_conditions(wheel)
    write(history)
    subprocess.run(
        [sys.executable, "-m", "tools.history.release_changes"], check=True
    )  # with nothing old in its caches
    _warn_of_new_variables(known_before, _parameters(history, []))


if __name__ == "__main__":
    try:
        main()
    except OpdocgenError as error:
        sys.exit(str(error))
