"""Writes opdocgen/data/history from the real wheels. `make history` runs it, and docs/releases.md explains it.

With versions as arguments it adds those releases, or reads them again. With none it reads every release again.
"""

import argparse
import logging
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import onnx.helper
from packaging.version import Version

from opdocgen import OpdocgenError
from opdocgen.catalog.release import Release, kernel_order
from opdocgen.catalog.schema import operator_order
from opdocgen.catalog.scope import Scope
from opdocgen.sources.history import files, published
from opdocgen.sources.packages.reading import read_release
from opdocgen.sources.packages.wheels import NoSuchReleaseError

Wheel = tuple[str, str]
"""A distribution and a version."""
# The columns of onnx's VERSION_TABLE, after the release and the IR version.
ONNX_DOMAINS = ("ai.onnx", "ai.onnx.ml", "ai.onnx.preview.training")


def read_wheel(wheel: Wheel) -> Release | None:
    """Gives None for a version that this distribution does not have."""
    distribution, version = wheel
    try:
        release = read_release(distribution, version, None)
    except NoSuchReleaseError:
        print(f"{distribution} {version}: no such wheel", flush=True)
        return None
    provider = files.PROVIDERS[distribution]
    if provider not in release.providers or release.builds[0].platform != files.PLATFORM:
        sys.exit(f"{distribution} {version} gave no kernels of {provider} for {files.PLATFORM}; run this there")
    [build] = release.builds
    kernels = tuple(kernel for kernel in build.kernels if kernel.provider == provider)
    print(f"{distribution} {version}: {len(release.schemas)} schemas, {len(kernels)} kernels", flush=True)
    return replace(release, builds=(replace(build, kernels=kernels),))


def versions_of(distribution: str, wheels: dict[Wheel, Release]) -> list[str]:
    return [version for name, version in wheels if name == distribution]


def schema_files(wheels: dict[Wheel, Release]) -> dict[str, list[files.SchemaLine]]:
    distinct = {}
    holders = defaultdict(set)
    for (distribution, version), release in wheels.items():
        for schema in release.schemas:
            content = schema.domain, msgspec.json.encode(files.schema_line(schema))
            distinct.setdefault(content, schema)
            holders[content, distribution].add(version)
    lines = defaultdict(list)
    for content, schema in sorted(distinct.items(), key=lambda item: (operator_order(item[1].key), item[1].version)):
        line = files.schema_line(schema)
        line.wheels = [
            files.write_wheels(versions_of(name, wheels), holders[content, name]) for name in files.PROVIDERS
        ]
        lines[files.schemas_file(schema.domain)].append(line)
    return lines


def kernel_files(distribution: str, wheels: dict[Wheel, Release]) -> dict[str, list[files.KernelLine]]:
    versions = versions_of(distribution, wheels)
    holders = defaultdict(set)
    for version in versions:
        for kernel in wheels[distribution, version].builds[0].kernels:
            holders[kernel].add(version)
    lines = defaultdict(list)
    for kernel in sorted(holders, key=kernel_order):
        line = files.kernel_line(kernel)
        line.wheels = files.write_wheels(versions, holders[kernel])
        lines[files.kernels_file(kernel.domain, distribution)].append(line)
    return lines


def opset_lines() -> list[files.OpsetLine]:
    lines = {}
    for release, ir_version, *newest in onnx.helper.VERSION_TABLE:
        for domain, newest_opset in zip(ONNX_DOMAINS, newest, strict=False):
            for opset in range(1, newest_opset + 1):
                lines.setdefault((domain, opset), files.OpsetLine(domain, opset, release, ir_version))
    lines |= published.onnx_opsets()  # an older onnx must not shorten the table
    return [lines[key] for key in sorted(lines)]


def write(wheels: dict[Wheel, Release]) -> None:
    wheels = {wheel: wheels[wheel] for wheel in sorted(wheels, key=lambda wheel: (Version(wheel[1]), wheel[0]))}
    contents = {files.OPSETS: opset_lines(), files.WHEELS: [], **schema_files(wheels)}
    for wheel, release in wheels.items():
        line = files.WheelLine(*wheel, release.limits.ir_version, release.limits.opsets, release.opsets)
        contents[files.WHEELS].append(line)
    for distribution in files.PROVIDERS:
        contents |= kernel_files(distribution, wheels)
    for path in files.FOLDER.glob("*.jsonl"):
        path.unlink()
    for name, lines in contents.items():
        (files.FOLDER / name).write_bytes(msgspec.json.Encoder().encode_lines(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", type=Version)
    versions = [str(version) for version in parser.parse_args().versions]
    logging.basicConfig()
    known = published.wheels()
    wheels = {
        (line.distribution, line.version): release
        for line, release in zip(known, published.releases(known, Scope()), strict=True)
    }
    wanted = [(distribution, version) for version in versions for distribution in files.PROVIDERS] or list(wheels)
    with ThreadPoolExecutor(max_workers=2) as pool:
        # A wheel that has left the index stays in the history.
        wheels |= {
            wheel: release for wheel, release in zip(wanted, pool.map(read_wheel, wanted), strict=True) if release
        }
    if missing := set(versions) - {version for _, version in wheels}:
        sys.exit(f"no wheel has the version {', '.join(sorted(missing))}; check the number")
    write(wheels)


if __name__ == "__main__":
    try:
        main()
    except OpdocgenError as error:
        sys.exit(str(error))
