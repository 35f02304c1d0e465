"""What each release has and runs. This module has the support statements."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base.ranges import consecutive, earliest_end
from opdocgen.model.conditions import Condition


class ExecutionMode(StrEnum):
    """How a runtime runs a node. One that it refuses has no mode."""

    KERNEL = "kernel"
    FUNCTION = "function"
    CAST = "cast"
    NOTHING = "nothing"
    """The runtime deals with the node itself, as it does with a constant."""
    UNKNOWN = "unknown"


class TypeSupport(Struct, frozen=True):
    """The opsets at which one build runs one type of one data variable of a version, in one mode."""

    type: str
    mode: ExecutionMode
    first_opset: int
    last_opset: int | None
    """None if no end is known."""
    conditions: tuple[Condition, ...] = ()
    """What keeps some valid nodes of the type from running."""
    parameter: str = ""
    """Which data variable has the type, as `DataVariable` names it."""
    unstated: tuple[str, ...] = ()
    """Which of "opsets" and "types" a table leaves open. Then all that is known is that it lists the operator."""

    @property
    def runs(self) -> bool:
        return self.mode is not ExecutionMode.UNKNOWN

    @property
    def terms(self) -> tuple[ExecutionMode, int, int | None, tuple[Condition, ...]]:
        """All but the type, by which the types that have the same support are grouped."""
        return self.mode, self.first_opset, self.last_opset, self.conditions

    def includes(self, opset: int) -> bool:
        return self.first_opset <= opset and (self.last_opset is None or opset <= self.last_opset)


class SupportStatement(Struct, frozen=True):
    """Releases in a row that have the same support for a type. The opset limit of each applies on top of it."""

    support: TypeSupport
    version_added: str
    version_last: str | None = None
    """None if it goes on to the last release that is known."""


class Correction(Struct, frozen=True):
    """What a real session did with one type, where the rules predicted something else. None is a refusal."""

    type: str
    predicted: ExecutionMode | None
    real: ExecutionMode | None
    first_opset: int
    last_opset: int
    fails_when_run: bool = False
    """Whether the session that refused it had loaded it."""
    parameter: str = ""


class ValueStatus(StrEnum):
    """What a release does on the CPU with one value of an attribute."""

    RUNS = "runs"
    IGNORED = "ignored"
    """It runs only in nodes that would take any value."""
    FAILS = "fails"
    """It loads, and fails when run."""
    REFUSED = "refused"


def joined_supports(
    type_: str,
    parameter: str,
    modes: Mapping[int, ExecutionMode | None],
    conditions: Mapping[int, tuple[Condition, ...]],
) -> list[TypeSupport]:
    """Joins the opsets that follow each other, and have the same mode and conditions."""
    found: list[TypeSupport] = []
    for (mode, own), alike in groupby(sorted(modes), lambda opset: (modes[opset], conditions.get(opset, ()))):
        if mode:
            found += (TypeSupport(type_, mode, run[0], run[-1], own, parameter) for run in consecutive(alike))
    return found


def up_to(support: TypeSupport, last_opset: int | None) -> TypeSupport:
    end = earliest_end(support.last_opset, last_opset)
    return support if end == support.last_opset else replace(support, last_opset=end)


class ReleaseSupport(Struct, frozen=True):
    """One release, as the statements of one version of an operator see it."""

    release: str
    limit: int | None
    """The newest opset that it loads."""
    supports: Sequence[TypeSupport]


def extended(
    earlier: Iterable[SupportStatement], previous: ReleaseSupport | None, step: ReleaseSupport
) -> list[SupportStatement]:
    """Adds a release to the statements that end with `previous`. One goes on if it only gains new opsets."""
    known_limit = previous.limit if previous else None
    # Support that ends only where the release does is left open, so a later opset rewrites nothing.
    supports = [replace(each, last_opset=None) if each.last_opset == step.limit else each for each in step.supports]
    unmatched = {up_to(support, known_limit): support for support in supports}
    found = []
    for statement in earlier:
        if statement.version_last is not None or previous is None:
            found.append(statement)
        elif support := unmatched.pop(up_to(statement.support, known_limit), None):
            found.append(SupportStatement(support, statement.version_added))
        else:
            found.append(SupportStatement(statement.support, statement.version_added, previous.release))
    return found + [SupportStatement(support, step.release) for support in unmatched.values()]
