"""The layout of a snapshot, which is also that of a typed file and of what the walker reads.

`operators`, `kernels` and `examples` are the merged view, for programs to read. Each entry of `packages` is one
release, and says which of those entries are its own. So no schema or kernel is written twice.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from opdocgen.base.ranges import write_ranges
from opdocgen.model.release import Example, Kernel, Limits
from opdocgen.model.schema import OperatorKey, Schema
from opdocgen.model.scope import Scope

FORMAT_VERSION = 2


@dataclass(frozen=True, slots=True)
class SavedBuild:
    """One build of a release."""

    name: str
    """The distribution and its version."""
    platform: str = ""
    """The system and processor, if they are known."""
    providers: tuple[str, ...] = ()
    """The providers whose kernels were listed."""
    kernels: str | None = None
    """Its positions in the snapshot's `kernels`, as in `0-4,7`. If left out, it has all those of its providers."""


@dataclass(frozen=True, slots=True)
class Package:
    """One release of a package. The fields that `Release` has too mean the same."""

    name: str
    version: str = ""
    providers: tuple[str, ...] = ()
    """The providers of all its builds. With no `builds`, they make up one that is named after the package."""
    opsets: dict[str, int] = field(default_factory=dict, hash=False)
    has_text: bool = True
    limits: Limits = field(default_factory=Limits)
    scope: Scope = field(default_factory=Scope)
    builds: tuple[SavedBuild, ...] = ()
    operators: dict[str, dict[str, str]] = field(default_factory=dict, hash=False)
    """By domain and name, the versions that it has in the snapshot's `operators`, as in `1,6,13`.

    An entry that no release lists belongs to the first one that its `source` names.
    """
    other_operators: str = ""
    """Its positions in the snapshot's `other_operators`."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Operator schemas, one entry per version, with their kernels and examples."""

    operators: tuple[Schema, ...]
    """One entry for each version of each operator, from the first source that has it."""
    format_version: int = FORMAT_VERSION
    packages: tuple[Package, ...] = ()
    """The releases, in the order of the sources."""
    kernels: tuple[Kernel, ...] = ()
    """The kernels of all builds."""
    examples: tuple[Example, ...] = ()
    other_operators: tuple[Schema, ...] = ()
    """The copies of later sources, where they differ from the entry in `operators`."""


def version_lists(schemas: Iterable[Schema]) -> dict[str, dict[str, str]]:
    """Gives the value of `Package.operators` for a release that has these entries."""
    versions: dict[OperatorKey, list[int]] = {}
    for schema in schemas:
        versions.setdefault(schema.key, []).append(schema.version)
    lists: dict[str, dict[str, str]] = {}
    for (domain, name), numbers in versions.items():
        lists.setdefault(domain, {})[name] = write_ranges(numbers)
    return lists


def json_schema() -> str:
    """Gives the text of docs/snapshot.schema.json."""
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Snapshot)}
    return json.dumps(schema, indent=2) + "\n"
