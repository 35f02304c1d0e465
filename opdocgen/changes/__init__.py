"""A change as data. Finding one and wording it are apart, and the table of kinds joins them."""

from enum import StrEnum
from typing import Literal

import msgspec
from msgspec import Struct

from opdocgen.base import read_table
from opdocgen.model import Attribute, Parameter
from opdocgen.model.catalog import Operator
from opdocgen.model.kernels import Combination
from opdocgen.notes import MeaningChange


class Level(StrEnum):
    """How a change affects a node that was valid before it. The most serious level comes first."""

    BREAKING = "breaking"
    REVIEW = "review"
    COMPATIBLE = "compatible"


class Kind(Struct, frozen=True):
    """What all changes with one id have in common."""

    level: Level
    touches: Literal["given", "left out", "ungraded", ""]
    """Whether it touches the nodes that give its subject or those that leave it out, or no signature tells which."""
    news: str
    """The heading under which a changelog sets it apart, if it does."""
    wording: str
    """`{subject}`, `{old}` and `{new}` are set as code, `{detail}` in its own words, and the others as text."""
    meaning: str
    """The sentence that explains the kind in the manual."""


KINDS = {row["kind"]: msgspec.convert(row, Kind) for row in read_table("kinds.tsv")}
"""Every kind of change, by its stable id."""


class PlacedParameter(Struct, frozen=True, array_like=True):
    """An input or output that only one of two versions has."""

    side: str
    """Either `input` or `output`."""
    position: int
    parameter: Parameter
    types: tuple[str, ...]
    """The types that it allows. It allows any if there are none."""


class KernelTypes(Struct, frozen=True, array_like=True):
    """The combinations of types that gain or lose a kernel, without the variables that allow only one type."""

    combinations: tuple[Combination, ...]
    partly: bool
    """Whether only some of the mixes in each combination are meant."""
    opsets: tuple[int, ...] = ()
    """The opsets that are meant, if not all those of the version."""
    lacking: tuple[Combination, ...] = ()
    """For each combination, the allowed types that a variable lacks, where those are the shorter list."""


class Change(Struct, frozen=True, array_like=True):
    """One difference in one operator."""

    kind: str
    """One of `KINDS`."""
    subject: str | None = None
    """The name of the attribute, parameter, constraint or provider that changed."""
    old: object = None
    """The value before the change, as plain JSON data."""
    new: object = None
    """The value after the change, as plain JSON data."""
    role: str = ""
    """The words for `{role}` in the wording: what the subject is, such as `input`, or a provider's short name."""
    attribute: Attribute | None = None
    """One that came or went. With `parameter` too, the one has turned into the other."""
    parameter: PlacedParameter | None = None
    kernels: KernelTypes | None = None
    meaning: MeaningChange | None = None
    remark: str = ""
    """The words for `{detail}`, where none of those four gives them."""
    link_base: str = ""
    """Where the relative links of a changed text lead."""
    nested: tuple["Change", ...] = ()
    """How a version that is added differs from the one before it."""
    nodes: tuple[str, ...] | None = None
    """The names of the nodes that it touches, once it is held against a model."""
    remedy: str = ""
    """What to do to those nodes, where they tell."""

    @property
    def level(self) -> Level:
        return KINDS[self.kind].level


class Entry(Struct, frozen=True):
    """The changes from one version of an operator to another, or to itself in another release."""

    operator: Operator
    old_version: int | None
    """None for a version that is added."""
    new_version: int | None
    """None for a version that is removed."""
    changes: tuple[Change, ...]


class Step(Struct, frozen=True):
    """All changes between two points, which are opsets or the names of releases."""

    old: int | str
    new: int | str
    entries: tuple[Entry, ...]
    remark: str = ""

    @property
    def changes(self) -> list[Change]:
        return [change for entry in self.entries for change in entry.changes]
