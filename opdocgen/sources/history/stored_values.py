"""Reads which values of attributes each release was found to load on the CPU."""

from functools import cache

from opdocgen.model.providers import CPU_PACKAGE
from opdocgen.model.schema import Schema
from opdocgen.sources.history import files, published
from opdocgen.sources.history.files import ValuesLine

Value = int | str | None
"""None stands for a made-up value, which shows whether a release looks at the attribute when it loads a model."""
Findings = dict[str, dict[Value, bool]]
"""Whether each value loads, by the name of its attribute. What could not be probed is missing."""


@cache
def _wheels(ranges: str) -> frozenset[str]:
    return frozenset(files.read_wheels(published.versions(CPU_PACKAGE), ranges))


def loading_by_release(schema: Schema, attribute: str) -> dict[Value, dict[str, bool]]:
    """Tells of each value of one attribute whether each release that was probed loads it."""
    found: dict[Value, dict[str, bool]] = {}
    for line in files.lines_about(schema, CPU_PACKAGE, ValuesLine):
        if line.attribute == attribute:
            for value in line.values:
                found.setdefault(value, {}).update(dict.fromkeys(_wheels(line.wheels), line.loads))
    return found


def values_in(schema: Schema, version: str) -> Findings:
    """Gives what one release of onnxruntime did with the values of one version's attributes."""
    found: Findings = {}
    for line in files.lines_about(schema, CPU_PACKAGE, ValuesLine):
        if version in _wheels(line.wheels):
            found.setdefault(line.attribute, {}).update(dict.fromkeys(line.values, line.loads))
    return found
