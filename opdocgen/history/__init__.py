"""How a type runs, at which opsets and in which releases. A type is always one of the operator's main variable."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base.ranges import earliest_end, runs


class ExecutionMode(StrEnum):
    """How a runtime runs a node. Where it does not, there is no way."""

    KERNEL = "kernel"
    FUNCTION = "function"
    CAST = "cast"
    NOTHING = "nothing"
    """The runtime deals with the node itself, as it does with a constant."""
    UNKNOWN = "unknown"


class Reach(Struct, frozen=True):
    """The opsets at which one build runs one type of one version, in one way."""

    type: str
    way: ExecutionMode
    first_opset: int
    last_opset: int | None
    """None if no end is known."""
    partial: bool = False
    """Whether some valid nodes of the type are known to be refused."""

    @property
    def runs(self) -> bool:
        return self.way is not ExecutionMode.UNKNOWN

    @property
    def terms(self) -> tuple[ExecutionMode, int, int | None, bool]:
        """All but the type, by which the types that fare alike are grouped."""
        return self.way, self.first_opset, self.last_opset, self.partial

    def includes(self, opset: int) -> bool:
        return self.first_opset <= opset and (self.last_opset is None or opset <= self.last_opset)


class Run(Struct, frozen=True):
    """Releases in a row that have one reach. The newest opset that each release loads applies on top of it."""

    reach: Reach
    first: str
    last: str | None = None
    """None if it goes on to the last release that is known."""


class Correction(Struct, frozen=True):
    """What a real session did with one type, where the rules predicted something else. None is a refusal."""

    type: str
    predicted: ExecutionMode | None
    real: ExecutionMode | None
    first_opset: int
    last_opset: int


def reaches_of(type_: str, ways: Mapping[int, ExecutionMode | None], partial_at: Collection[int] = ()) -> list[Reach]:
    """Joins the opsets that follow each other and have the same way."""
    found = []
    for way, partial in product(ExecutionMode, (False, True)):
        for opsets in runs(each for each in ways if ways[each] is way and (each in partial_at) == partial):
            found.append(Reach(type_, way, opsets[0], opsets[-1], partial))
    return sorted(found, key=lambda reach: reach.first_opset)


def up_to(reach: Reach, last_opset: int | None) -> Reach:
    end = earliest_end(reach.last_opset, last_opset)
    return reach if end == reach.last_opset else replace(reach, last_opset=end)


class Step(Struct, frozen=True):
    """One release, as the runs of one version of an operator see it."""

    release: str
    limit: int | None
    """The newest opset that it loads."""
    reaches: Sequence[Reach]


def extended(earlier: Iterable[Run], previous: Step | None, step: Step) -> list[Run]:
    """Adds a release to the runs that end with `previous`. A run goes on if it only gains the opsets that are new."""
    known_limit = previous.limit if previous else None
    # A reach that ends only where the release does is left open, so that a later opset rewrites nothing.
    reaches = [replace(each, last_opset=None) if each.last_opset == step.limit else each for each in step.reaches]
    unmatched = {up_to(reach, known_limit): reach for reach in reaches}
    found = []
    for run in earlier:
        if run.last is not None or previous is None:
            found.append(run)
        elif reach := unmatched.pop(up_to(run.reach, known_limit), None):
            found.append(Run(reach, run.first))
        else:
            found.append(Run(run.reach, run.first, previous.release))
    return found + [Run(reach, step.release) for reach in unmatched.values()]


def runs_over(steps: Iterable[Step]) -> list[Run]:
    """Turns what each release runs, oldest first, into runs of releases."""
    found: list[Run] = []
    previous = None
    for step in steps:
        found, previous = extended(found, previous, step), step
    return found
