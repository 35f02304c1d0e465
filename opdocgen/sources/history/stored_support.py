"""Reads what `make history` found to run: as runs of releases, and as corrections of the rules."""

from collections.abc import Iterable
from functools import cache
from typing import TypeVar

from opdocgen.catalog.schema import Schema
from opdocgen.catalog.support import ANY_TYPE, Correction, Reach, Run
from opdocgen.sources.history import files, published
from opdocgen.sources.history.files import CorrectionLine, SupportLine, WheelLine

L = TypeVar("L", SupportLine, CorrectionLine)


def _by_version(lines: Iterable[L]) -> dict[tuple[str, int], list[L]]:
    grouped: dict[tuple[str, int], list[L]] = {}
    for line in lines:
        grouped.setdefault((line.name, line.version), []).append(line)
    return grouped


@cache
def _support_lines(package: str, domain: str) -> dict[tuple[str, int], list[SupportLine]]:
    return _by_version(files.read_package_lines(package, domain, SupportLine))


@cache
def _correction_lines(package: str, domain: str) -> dict[tuple[str, int], list[CorrectionLine]]:
    return _by_version(files.read_package_lines(package, domain, CorrectionLine))


@cache
def _positions(package: str) -> dict[str, int]:
    return {version: position for position, version in enumerate(published.versions(package))}


def stored_runs(wheel: WheelLine, schema: Schema) -> list[Run]:
    """Gives the runs of one version as they stood at one of the package's releases."""
    package, up_to = wheel.distribution, wheel.version
    position, limit = _positions(package), wheel.loadable_opsets.get(schema.domain)
    runs = []
    for line in _support_lines(package, schema.domain).get((schema.name, schema.version), ()):
        if limit and line.first_opset > limit:
            continue  # a plugin was probed in a release that loads more opsets than this host of it
        for wheels in line.wheels.split():
            first, _, last = wheels.partition("-")
            if position[first] > position[up_to]:
                continue
            has_ended = bool(last) and position[last] < position[up_to]
            for type_ in files.read_types(line.types) or (ANY_TYPE,):
                reach = Reach(type_, line.way, line.first_opset, line.last_opset, line.partial)
                runs.append(Run(reach, first, last if has_ended else None))
    return runs


def stored_corrections(package: str, schema: Schema, version: str) -> list[Correction]:
    found = []
    for line in _correction_lines(package, schema.domain).get((schema.name, schema.version), ()):
        if version in files.read_wheels(published.versions(package), line.wheels):
            for type_ in files.read_types(line.types):
                found.append(Correction(type_, line.predicted, line.real, line.first_opset, line.last_opset))
    return found
