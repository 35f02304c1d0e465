"""Reads what `make history` found to run: as runs of releases, and as corrections of the rules."""

from functools import cache

from opdocgen.catalog.support import Correction, Reach, Run
from opdocgen.model.schema import ANY_TYPE, Schema
from opdocgen.sources.history import files, published
from opdocgen.sources.history.files import CorrectionLine, SupportLine, WheelLine


@cache
def _positions(package: str) -> dict[str, int]:
    return {version: position for position, version in enumerate(published.versions(package))}


def stored_runs(wheel: WheelLine, schema: Schema) -> list[Run]:
    """Gives the runs of one version as they stood at one of the package's releases."""
    package, up_to = wheel.distribution, wheel.version
    position, limit = _positions(package), wheel.loadable_opsets.get(schema.domain)
    runs = []
    for line in files.lines_about(schema, package, SupportLine):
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
    for line in files.lines_about(schema, package, CorrectionLine):
        if version in files.read_wheels(published.versions(package), line.wheels):
            for type_ in files.read_types(line.types):
                found.append(Correction(type_, line.predicted, line.real, line.first_opset, line.last_opset))
    return found
