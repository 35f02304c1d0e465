"""What a release makes of the flaws of a model's graphs, functions and shapes."""

from collections.abc import Sequence

from msgspec import Struct

from opdocgen.analysis.compat.results import Problem
from opdocgen.analysis.runtimes.signatures import short_type
from opdocgen.catalog.model import Flaw
from opdocgen.catalog.providers import CPU_PACKAGE
from opdocgen.sources.history import published
from opdocgen.sources.history.stored_values import refuses_flaw


class _Wording(Struct, frozen=True):
    """`{0}` stands for the flaw's subject."""

    kind: str
    cause: str
    remedy: str


_WORDINGS = {
    "empty": _Wording("graph", "The graph has no input, constant or node", "Export the model again."),
    "element-type": _Wording(
        "invalid-type", "{0} is declared as a tensor of no known element type", "Declare the element type of {0}."
    ),
    "written-twice": _Wording("graph", "The value {0} is written twice", "Give one of the two outputs another name."),
    "overwrites": _Wording(
        "graph",
        "A node writes {0}, which is the name of an input, an initializer or a value of the graph around it",
        "Give that output another name.",
    ),
    "returns-outer": _Wording(
        "graph",
        "A subgraph gives {0} as its output, and none of its own nodes writes that",
        "Pass {0} through an Identity node inside the subgraph.",
    ),
    "cycle": _Wording("graph", "Some nodes read each other's outputs in a cycle", "Break the cycle."),
    "unwritten-output": _Wording(
        "graph", "Nothing writes the output {0}", "Drop the output {0}, or have a node write it."
    ),
    "node-name-twice": _Wording("graph", "Several nodes have the name {0}", "Give each node a name of its own."),
    "input-twice": _Wording("graph", "The input {0} is listed twice", "Drop one of the two."),
    "attribute-twice": _Wording("graph", "A node sets the attribute {0} twice", "Delete one of the two."),
    "untyped-input": _Wording("graph", "The input {0} has no type", "Declare the type of {0}."),
    "initializer-type": _Wording(
        "graph", "The input {0} has an initializer of another type", "Declare {0} with the type of its initializer."
    ),
    "initializer-shape": _Wording(
        "graph", "The input {0} has an initializer of another shape", "Declare {0} with the shape of its initializer."
    ),
    "initializer-size": _Wording(
        "graph", "The constant {0} has more or fewer values than its shape says", "Correct its shape or its values."
    ),
    "external-missing": _Wording(
        "external-data",
        "The external data file {0} is missing, or too short",
        "Put the whole of {0} beside the model.",
    ),
    "external-length": _Wording(
        "external-data",
        "The external data of {0} has another length than its shape says",
        "Correct its shape or its length.",
    ),
    "external-shape": _Wording(
        "external-data",
        "The constant {0} is in an external file, and a shape depends on its values",
        "Keep {0} inside the model, as onnx.save does with a size_threshold of 1024.",
    ),
    "external-absolute": _Wording(
        "external-data",
        "The external data file {0} is named by an absolute path",
        "Put the file beside the model, and name it from there.",
    ),
    "external-outside": _Wording(
        "external-data",
        "The external data file {0} lies outside the model's folder",
        "Put the file beside the model, and name it from there.",
    ),
    # This is never probed, so it is never more than "cannot tell".
    "external-unseen": _Wording(
        "external-data", "The external data file {0} cannot be looked for, since the model has no folder", ""
    ),
    "function-twice": _Wording("graph", "The function {0} is defined twice", "Drop one of the two."),
    "function-arguments": _Wording(
        "graph",
        "A call of the function {0} has too many inputs, or another number of outputs",
        "Give the call the inputs and outputs that {0} has.",
    ),
    "function-order": _Wording(
        "graph",
        "In the function {0}, a node comes before one whose output it reads",
        "Sort the nodes of {0}.",
    ),
    "function-not-imported": _Wording(
        "import", "The model calls a function of the domain {0}, which it does not import", "Import opset 1 of {0}."
    ),
    "function-lacks-import": _Wording(
        "import",
        "The function {0} has nodes of a domain that it does not import",
        "Give {0} the model's import of that domain.",
    ),
    "opset-below-one": _Wording(
        "import",
        "The model imports an opset of {0} below 1",
        "Import the opset of {0} that the nodes were written for.",
    ),
}
_SHAPE = _Wording("shape", "{0} fails shape inference", "Correct the node's attributes, or the shapes of its inputs.")


def _wording(flaw: Flaw) -> _Wording:
    family, _, rest = flaw.key.partition(" ")
    if family == "type":
        cause = f"The input {{0}} is of the type {short_type(rest)}, which this release does not know"
        return _Wording("invalid-type", cause, "Give {0} another type, or drop it if no node reads it.")
    return _SHAPE if family == "inference" else _WORDINGS[flaw.key]


def _problem(flaw: Flaw, refuses: bool | None) -> Problem:
    wording = _wording(flaw)
    cause = wording.cause.format(flaw.subject) if flaw.subject or not flaw.detail else "onnx's shape inference fails"
    message = ": ".join(filter(None, [cause, flaw.detail.removesuffix(".")]))
    operator, subject = (flaw.subject, "") if wording is _SHAPE else ("", flaw.subject)
    remedy = wording.remedy.format(flaw.subject) if refuses else ""
    return Problem(wording.kind, None, operator or None, subject or None, flaw.nodes, message, remedy or None)


def refuses(key: str, version: str) -> bool | None:
    """A release that the history lacks is taken to mind what the last one before it did."""
    wheel = published.last_wheel(CPU_PACKAGE, version)
    return refuses_flaw(key, wheel.version) if wheel else None


def flaw_problems(
    flaws: Sequence[Flaw], version: str, others: Sequence[Problem]
) -> tuple[list[Problem], list[Problem]]:
    """Gives the flaws that a release refuses, and those of which that cannot be told.

    An unknown type or an error of inference mostly follows from one of the `others`, and is then left out.
    """
    troubled = {name for problem in others for name in problem.nodes}
    refused, unchecked = [], []
    for flaw in flaws:
        answer, family = refuses(flaw.key, version), flaw.key.partition(" ")[0]
        if family == "type" and (others or not answer):
            continue
        if family == "inference" and (troubled.intersection(flaw.nodes) or (others and not answer)):
            continue
        if answer:
            refused.append(_problem(flaw, answer))
        elif answer is None:
            unchecked.append(_problem(flaw, answer))
    return refused, unchecked
