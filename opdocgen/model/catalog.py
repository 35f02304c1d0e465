"""The catalog: one list of operators, as a view over the releases that were read, and how a name finds one."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from opdocgen.base import OpdocgenError, one_of, unknown
from opdocgen.model import DEFAULT_DOMAIN, OperatorKey, Schema, qualified_name, short_name
from opdocgen.model.release import Example, Kernel, Release


@dataclass(frozen=True, slots=True)
class Operator:
    """All versions of one operator."""

    domain: str
    """The operator set that it belongs to."""
    name: str
    """The name that a node gives as its `op_type`."""
    versions: tuple[Schema, ...]
    """One schema for each version, oldest first, from the first source that has it."""
    examples: tuple[Example, ...] = ()
    """The examples of all sources, sorted by name."""
    kernels: tuple[Kernel, ...] = field(default=(), compare=False, repr=False)
    """The kernels of all builds that were read, as a view for programs. Only a release tells whose each one is."""

    @property
    def key(self) -> OperatorKey:
        return self.domain, self.name

    @property
    def qualified_name(self) -> str:
        return qualified_name(self.domain, self.name)

    @property
    def short_name(self) -> str:
        return short_name(self.domain, self.name)

    @property
    def latest(self) -> Schema:
        return self.versions[-1]

    def at(self, opset: int | None) -> Schema | None:
        """Gives the version in effect at an opset, or the newest one if no opset is given."""
        if opset is None:
            return self.latest
        position = bisect_right(self.versions, opset, key=lambda schema: schema.version)
        return self.versions[position - 1] if position else None


def without_extensions(operator: Operator) -> Operator:
    """Keeps the standard's own versions. An operator that only onnxruntime has is left with none."""
    return replace(operator, versions=tuple(schema for schema in operator.versions if not schema.extension))


@dataclass(frozen=True)
class Catalog:
    """The operators of one or more sources."""

    operators: tuple[Operator, ...] = ()
    """The operators, sorted by domain and name."""
    releases: tuple[Release, ...] = ()
    """What each source said, in the order of the sources."""

    @property
    def packages(self) -> tuple[Release, ...]:
        """The releases, by the name that the manual gives them."""
        return self.releases

    @property
    def schemas(self) -> Iterator[Schema]:
        return (schema for operator in self.operators for schema in operator.versions)

    @property
    def domains(self) -> dict[str, list[Operator]]:
        grouped: dict[str, list[Operator]] = {}
        for operator in self.operators:
            grouped.setdefault(operator.domain, []).append(operator)
        return grouped

    @property
    def providers(self) -> tuple[str, ...]:
        return tuple(sorted({provider for release in self.releases for provider in release.providers}))

    @cached_property
    def opsets(self) -> dict[str, int]:
        """The newest opset of each domain that the sources know."""
        newest = {}
        for domain, operators in self.domains.items():
            versions = [operator.latest.version for operator in operators]
            newest[domain] = max(versions + [release.newest_saved_opset(domain) for release in self.releases])
        return newest


_MOST_SUGGESTIONS = 4
_WITH_VERSION = re.compile(r"(.+?) *(?:-(\d{1,9})|\((\d{1,9})\))")


def with_dots(name: str) -> str:
    """Gives `com.microsoft.Attention` for `com.microsoft:Attention`, as onnxruntime's errors write it."""
    dotted = re.sub(r"::?", ".", name, count=1)
    return DEFAULT_DOMAIN + dotted if name.startswith(":") else dotted


def unknown_operator(name: str, operators: Iterable[Operator]) -> OpdocgenError:
    """Gives the error with its suggestions. Names that contain the given one beat those that are spelled much alike."""
    known = list(dict.fromkeys(each.qualified_name if "." in name else each.name for each in operators))
    part = re.sub(r"[\s_-]", "", name).casefold()
    having = [each for each in known if len(part) > 2 and part in each.casefold().replace("_", "")]
    if not having:
        return unknown("operator", name, known, "`opdocgen search WORD` finds operators by their text")
    having.sort(key=lambda each: (not each.casefold().startswith(part), len(each)))
    suggestions = [repr(each) for each in having[:_MOST_SUGGESTIONS]]
    return OpdocgenError(f"unknown operator {name!r}; did you mean {one_of(suggestions)}?")


def _named(catalog: Catalog, name: str) -> list[Operator]:
    for spelling in (name, with_dots(name)):
        folded = spelling.casefold()
        found = [op for op in catalog.operators if folded in (op.name.casefold(), op.qualified_name.casefold())]
        if found:
            return sorted(found, key=lambda op: (op.qualified_name != spelling, op.name != spelling))
    return []


def find(catalog: Catalog, name: str) -> tuple[list[Operator], int | None]:
    """Gives the operators of that name in any letter case, best match first, and the opset of `Conv-11`, if any."""
    name = name.strip()
    if found := _named(catalog, name):
        return found, None
    match = _WITH_VERSION.fullmatch(name)
    if match and (found := _named(catalog, match[1])):
        return found, int(match[2] or match[3])
    raise unknown_operator(match[1] if match else name, catalog.operators)


def version_at(operator: Operator, opset: int | None) -> Schema:
    """Gives the version in effect, and refuses an opset before the operator's first."""
    schema = operator.at(opset)
    if schema is None:
        first = operator.versions[0].version
        raise OpdocgenError(f"{operator.short_name} does not exist at opset {opset}; its first version is {first}")
    return schema
