"""Which releases of onnxruntime can load a model, and what stands in the way. This module has the answer's records."""

from dataclasses import dataclass

from msgspec import Struct

from opdocgen.base import OpdocgenError
from opdocgen.model import OperatorKey

FAILS = "fails-when-run"
"""The kind of problem that no session shows by loading the model."""


@dataclass(frozen=True, slots=True)
class Problem:
    """One diagnostic, and all the nodes that meet it."""

    kind: str
    """A stable id, such as `unknown-attribute`."""
    domain: str | None
    operator: str | None
    """It is None for what is about the whole model, such as a limit."""
    subject: str | None
    """The attribute, input, type or number that is in the way."""
    nodes: tuple[str, ...]
    message: str
    """The cause and the remedy, in words that may differ between releases of opdocgen."""
    remedy: str | None = None
    """A sentence on what to change in the model, if anything is known to help."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """What one release does with the model."""

    release: str
    """Its version."""
    loads: bool | None
    """It is None where it cannot be told, and False too where a node is known to fail at the first run."""
    problems: tuple[Problem, ...]
    fallbacks: tuple[Problem, ...] = ()
    """With a provider, the nodes that it has no kernel for, and that would run on the CPU."""
    unchecked: tuple[Problem, ...] = ()
    """The nodes of which it cannot be told. They never count against the model."""
    partial: tuple[Problem, ...] = ()
    """The nodes whose support has a condition that the model does not show. They count as running."""
    staying: int | None = None
    """With a provider, how many nodes it runs. Constants and calls of the model's own functions do not count."""
    falling_back: int | None = None
    """With a provider, how many nodes it leaves to the CPU, wholly or in part."""
    confirmed: bool = False
    """Whether `loads` is what a real session did. If not, it is a prediction."""
    overruled: tuple[Problem, ...] = ()
    """The problems that were predicted, where a real session loaded the model all the same."""


@dataclass(frozen=True, slots=True)
class Compatibility:
    """Which releases can load one model."""

    path: str
    oldest: str | None
    """The first of `releases` that loads the model, or is predicted to."""
    releases: tuple[Verdict, ...]
    """Oldest first."""


class BatchResult(Struct, frozen=True):
    """The answers for some models."""

    results: list[Compatibility]
    errors: dict[str, OpdocgenError]
    """Why each of the other files has no result."""
    provider: str | None
    """The full name of the one that is tried before the CPU."""
    count_bases: dict[str, str]
    """With a provider, what each model's counts of nodes rest on."""
    is_standalone: bool = False
    """Whether the provider is a runtime of its own, so that each result has its verdict alone."""


class ModelSummary(Struct, frozen=True):
    """What a model's own reference says of it."""

    name: str
    nodes: dict[OperatorKey, int]
    """The number of nodes of each operator."""
    result: Compatibility | None
    """It is None without the built-in history."""
