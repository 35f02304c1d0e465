"""A change as data. Finding one and wording it are apart, and the table of kinds joins them."""

from enum import StrEnum
from typing import Self

from msgspec import Struct

from opdocgen.model.catalog import Operator
from opdocgen.model.kernels import Combination
from opdocgen.model.schema import Attribute, Parameter, Schema
from opdocgen.notes import MeaningChange


class Level(StrEnum):
    """How a change affects a node that was valid before it. The most serious level comes first."""

    BREAKING = "breaking"
    REVIEW = "review"
    COMPATIBLE = "compatible"


class Kind(StrEnum):
    """What all changes with one id have in common."""

    level: Level
    wording: str
    """`{subject}`, `{old}` and `{new}` are set as code, `{detail}` in its own words, and the others as text."""
    meaning: str
    """The sentence that explains the kind in the manual."""

    def __new__(cls, stable_id: str, level: Level, wording: str, meaning: str) -> Self:
        kind = str.__new__(cls, stable_id)
        kind._value_ = stable_id
        kind.level, kind.wording, kind.meaning = level, wording, meaning
        return kind

    OPERATOR_ADDED = ("operator-added", Level.COMPATIBLE, "is added{detail}", "The operator is new.")
    OPERATOR_REMOVED = (
        "operator-removed",
        Level.BREAKING,
        "{detail}",
        "The operator is gone, or the opset is one before its first, so every node of it is refused.",
    )
    PLATFORM_LACKS = (
        "platform-lacks",
        Level.REVIEW,
        "is in the build for {old}, and not in that for {new}",
        "Only the old side has the operator, and the two sides were read on different platforms.",
    )
    PLATFORM_HAS = (
        "platform-has",
        Level.REVIEW,
        "is in the build for {new}, and not in that for {old}",
        "Only the new side has the operator, and the two sides were read on different platforms.",
    )
    OPERATOR_DEPRECATED = (
        "operator-deprecated",
        Level.BREAKING,
        "is deprecated",
        "The new version withdraws the operator.",
    )
    OPERATOR_RESTORED = (
        "operator-restored",
        Level.COMPATIBLE,
        "is no longer deprecated",
        "An operator that was deprecated may be used again.",
    )
    VERSION_ADDED = (
        "version-added",
        Level.COMPATIBLE,
        "gains version {new}",
        "A release has a version of the operator that the one before it lacks.",
    )
    VERSION_REMOVED = (
        "version-removed",
        Level.BREAKING,
        "loses version {old}",
        "A release lacks a version of the operator that the one before it has.",
    )
    NO_VISIBLE_CHANGE = (
        "no-visible-change",
        Level.REVIEW,
        "has another version, with no visible change",
        "The version number differs, and nothing else in the schema does.",
    )
    SUPPORT_RAISED = (
        "support-raised",
        Level.COMPATIBLE,
        "is no longer experimental",
        "An experimental operator becomes a common one.",
    )
    SUPPORT_LOWERED = (
        "support-lowered",
        Level.REVIEW,
        "becomes experimental",
        "A common operator becomes an experimental one.",
    )
    DETERMINISM_CHANGED = (
        "determinism-changed",
        Level.REVIEW,
        "determinism goes from {old} to {new}",
        "The mark that says whether the same inputs give the same outputs is another.",
    )
    ATTRIBUTE_ADDED = (
        "attribute-added",
        Level.REVIEW,
        "gains the attribute {subject} ({detail})",
        "There is a new optional attribute. Only its text tells whether leaving it out changes anything.",
    )
    ATTRIBUTE_REMOVED = (
        "attribute-removed",
        Level.BREAKING,
        "loses the attribute {subject}{remedy}",
        "An optional attribute is gone, so a node that sets it is refused.",
    )
    REQUIRED_ATTRIBUTE_ADDED = (
        "required-attribute-added",
        Level.BREAKING,
        "gains the required attribute {subject} ({detail})",
        "There is a new attribute that every node must set.",
    )
    REQUIRED_ATTRIBUTE_REMOVED = (
        "required-attribute-removed",
        Level.BREAKING,
        "loses the required attribute {subject}",
        "An attribute that every node had to set is gone.",
    )
    ATTRIBUTE_RETYPED = (
        "attribute-retyped",
        Level.BREAKING,
        "the type of attribute {subject} goes from {old} to {new}",
        "An attribute takes another type of value, such as a list of ints in place of one int.",
    )
    ATTRIBUTE_MADE_REQUIRED = (
        "attribute-made-required",
        Level.BREAKING,
        "attribute {subject} becomes required",
        "A node must now set an attribute that it could leave out.",
    )
    ATTRIBUTE_MADE_OPTIONAL = (
        "attribute-made-optional",
        Level.COMPATIBLE,
        "attribute {subject} becomes optional",
        "A node may now leave out an attribute that it had to set.",
    )
    ATTRIBUTE_TO_INPUT = (
        "attribute-to-input",
        Level.BREAKING,
        "attribute {subject} becomes an input ({detail})",
        "What a node gave as an attribute must now come in as an input of the same name.",
    )
    INPUT_TO_ATTRIBUTE = (
        "input-to-attribute",
        Level.BREAKING,
        "input {subject} becomes an attribute ({detail})",
        "What came in as an input must now be given as an attribute of the same name.",
    )
    DEFAULT_CHANGED = (
        "default-changed",
        Level.BREAKING,
        "the default of {subject} goes from {old} to {new}",
        "A node that leaves an attribute out gets another value for it.",
    )
    DEFAULT_ADDED = (
        "default-added",
        Level.REVIEW,
        "attribute {subject} gains the default {new}",
        "An attribute that had no default has one now. It may or may not be what runtimes assumed before.",
    )
    DEFAULT_REMOVED = (
        "default-removed",
        Level.REVIEW,
        "attribute {subject} loses its default {old}",
        "An attribute no longer has a default, so only its text says what leaving it out means.",
    )
    INPUT_ADDED = (
        "input-added",
        Level.COMPATIBLE,
        "gains the optional input {subject} ({detail})",
        "There is a new optional input.",
    )
    INPUT_REMOVED = (
        "input-removed",
        Level.BREAKING,
        "loses the optional input {subject}",
        "An optional input is gone, so a node that has it is refused.",
    )
    REQUIRED_INPUT_ADDED = (
        "required-input-added",
        Level.BREAKING,
        "gains the required input {subject} ({detail})",
        "There is a new input that every node must have.",
    )
    REQUIRED_INPUT_REMOVED = (
        "required-input-removed",
        Level.BREAKING,
        "loses the required input {subject}",
        "An input that every node had to have is gone.",
    )
    INPUT_RENAMED = (
        "input-renamed",
        Level.COMPATIBLE,
        "input {old} is renamed {new}",
        "An input has a new name and the same position. Nodes never use that name.",
    )
    INPUT_MOVED = (
        "input-moved",
        Level.BREAKING,
        "input {subject} moves from position {old} to {new}",
        "An input has another position, so a node's value ends up in the wrong place.",
    )
    INPUT_MADE_OPTIONAL = (
        "input-made-optional",
        Level.COMPATIBLE,
        "input {subject} becomes optional",
        "A node may now leave out an input that it had to have.",
    )
    INPUT_MADE_REQUIRED = (
        "input-made-required",
        Level.BREAKING,
        "input {subject} becomes required",
        "A node must now have an input that it could leave out.",
    )
    INPUT_MADE_VARIADIC = (
        "input-made-variadic",
        Level.COMPATIBLE,
        "input {subject} becomes variadic",
        "An input that was one value may now be several.",
    )
    INPUT_NO_LONGER_VARIADIC = (
        "input-no-longer-variadic",
        Level.BREAKING,
        "input {subject} is no longer variadic",
        "An input that could be several values is now one at most.",
    )
    OUTPUT_ADDED = (
        "output-added",
        Level.COMPATIBLE,
        "gains the optional output {subject} ({detail})",
        "There is a new optional output.",
    )
    OUTPUT_REMOVED = (
        "output-removed",
        Level.BREAKING,
        "loses the optional output {subject}",
        "An optional output is gone, so a node that has it is refused.",
    )
    REQUIRED_OUTPUT_ADDED = (
        "required-output-added",
        Level.BREAKING,
        "gains the required output {subject} ({detail})",
        "There is a new output that every node must have.",
    )
    REQUIRED_OUTPUT_REMOVED = (
        "required-output-removed",
        Level.BREAKING,
        "loses the required output {subject}",
        "An output that every node had to have is gone.",
    )
    OUTPUT_RENAMED = (
        "output-renamed",
        Level.COMPATIBLE,
        "output {old} is renamed {new}",
        "An output has a new name and the same position. Nodes never use that name.",
    )
    OUTPUT_MOVED = (
        "output-moved",
        Level.BREAKING,
        "output {subject} moves from position {old} to {new}",
        "An output has another position, so a node's value ends up in the wrong place.",
    )
    OUTPUT_MADE_OPTIONAL = (
        "output-made-optional",
        Level.COMPATIBLE,
        "output {subject} becomes optional",
        "A node may now leave out an output that it had to have.",
    )
    OUTPUT_MADE_REQUIRED = (
        "output-made-required",
        Level.BREAKING,
        "output {subject} becomes required",
        "A node must now have an output that it could leave out.",
    )
    OUTPUT_MADE_VARIADIC = (
        "output-made-variadic",
        Level.COMPATIBLE,
        "output {subject} becomes variadic",
        "An output that was one value may now be several.",
    )
    OUTPUT_NO_LONGER_VARIADIC = (
        "output-no-longer-variadic",
        Level.BREAKING,
        "output {subject} is no longer variadic",
        "An output that could be several values is now one at most.",
    )
    ARITY_RAISED = (
        "arity-raised",
        Level.BREAKING,
        "the fewest values of {role} {subject} go from {old} to {new}",
        "A variadic input or output needs more values than before.",
    )
    ARITY_LOWERED = (
        "arity-lowered",
        Level.COMPATIBLE,
        "the fewest values of {role} {subject} go from {old} to {new}",
        "A variadic input or output needs fewer values than before.",
    )
    MADE_HOMOGENEOUS = (
        "made-homogeneous",
        Level.BREAKING,
        "the values of {role} {subject} must now have one type",
        "All values of a variadic input or output must now have the same type.",
    )
    MADE_HETEROGENEOUS = (
        "made-heterogeneous",
        Level.COMPATIBLE,
        "the values of {role} {subject} may now differ in type",
        "The values of a variadic input or output may now have different types.",
    )
    DIFFERENTIABILITY_CHANGED = (
        "differentiability-changed",
        Level.COMPATIBLE,
        "differentiability of {subject} goes from {old} to {new}",
        "The mark that says whether an input or output has a gradient is another.",
    )
    TYPES_GAINED = (
        "types-gained",
        Level.COMPATIBLE,
        "gains {new} for {subject}",
        "An input or output allows more types.",
    )
    TYPES_LOST = (
        "types-lost",
        Level.BREAKING,
        "loses {old} for {subject}",
        "An input or output no longer allows some types.",
    )
    TYPES_TIED = (
        "types-tied",
        Level.BREAKING,
        "{subject} must now have the same type as {new}",
        "Two inputs or outputs that could differ in type must now have the same one.",
    )
    TYPES_UNTIED = (
        "types-untied",
        Level.COMPATIBLE,
        "{subject} may now differ in type from {old}",
        "Two inputs or outputs that had to have the same type may now differ.",
    )
    TYPE_VARIABLE_CHANGED = (
        "type-variable-changed",
        Level.COMPATIBLE,
        "{old} is now written {new} for {subject}",
        "An input or output names its type in another way, such as `T1` for `T`.",
    )
    UNUSED_CONSTRAINT_CHANGED = (
        "unused-constraint-changed",
        Level.COMPATIBLE,
        "the unused type constraint {subject} goes from {old} to {new}",
        "A type constraint that no input or output uses comes, goes or changes.",
    )
    TEXT_CHANGED = (
        "text-changed",
        Level.REVIEW,
        "the {role} changes",
        "A description says something else, which may mean that the operator does something else.",
    )
    TEXT_TIDIED = (
        "text-tidied",
        Level.COMPATIBLE,
        "the {role} is reworded",
        "Only punctuation, articles, link targets or the description of a type constraint differ.",
    )
    MEANING_CHANGED = (
        "meaning-changed",
        Level.BREAKING,
        "{detail}",
        "The same node is known to give another result or to be refused, though no signature shows it.",
    )
    MEANING_MAY_CHANGE = (
        "meaning-may-change",
        Level.REVIEW,
        "{detail} The rank of the input is not known, so it cannot be told whether this matters",
        "With `--model`: a change of meaning spares inputs of some rank, and the model does not give the rank.",
    )
    BODY_ADDED = (
        "body-added",
        Level.COMPATIBLE,
        "gains a function body",
        "The operator gains a function body, which a runtime can use in place of a kernel.",
    )
    BODY_REMOVED = (
        "body-removed",
        Level.REVIEW,
        "loses its function body",
        "The operator loses its function body, so a runtime now needs a kernel for it.",
    )
    BODY_CHANGED = (
        "body-changed",
        Level.REVIEW,
        "its function body changes",
        "The function body is another, which may give other results.",
    )
    KERNEL_MISSING = (
        "kernel-missing",
        Level.BREAKING,
        "has no {role} kernel at the new opset in {detail}",
        "With `--model`: nodes that run at the old opset have no kernel or other way to run at the new one.",
    )
    LIMIT_RAISED = (
        "limit-raised",
        Level.COMPATIBLE,
        "the newest {role} that loads goes from {old} to {new}",
        "With `--model`: the new release loads a later IR version or opset than the old one.",
    )
    LIMIT_LOWERED = (
        "limit-lowered",
        Level.BREAKING,
        "the newest {role} that loads goes from {old} to {new}",
        "With `--model`: the new release no longer loads an IR version or opset that the old one does.",
    )
    LIMIT_EXCEEDED = (
        "limit-exceeded",
        Level.BREAKING,
        "{detail} loads no {role} past {old}",
        "With `--model`: the release of onnxruntime that was read does not load the new opset.",
    )
    KERNEL_CHANGED = (
        "kernel-changed",
        Level.REVIEW,
        "its {role} kernel goes from {old} to {new}",
        "A kernel that you listed has other opsets or another note, or its `partial` mark comes or goes.",
    )
    VALUE_GAINED = (
        "value-gained",
        Level.COMPATIBLE,
        "now loads on the CPU with {subject} set to {new}",
        "In a history: a release loads a value of an attribute that the one before it refused.",
    )
    VALUE_LOST = (
        "value-lost",
        Level.BREAKING,
        "no longer loads on the CPU with {subject} set to {old}",
        "In a history: a release refuses a value of an attribute that the one before it loaded.",
    )
    RUNNING_GAINED = (
        "running-gained",
        Level.COMPATIBLE,
        "now runs on {role} with no kernel of its own, {detail}",
        "In a history: more types of a standard operator run through its body or casts, or need no kernel.",
    )
    RUNNING_LOST = (
        "running-lost",
        Level.BREAKING,
        "no longer runs on {role} {detail}",
        "In a history: types of a standard operator that ran with no kernel of their own no longer run.",
    )
    KERNEL_GAINED = (
        "kernel-gained",
        Level.COMPATIBLE,
        "gains a {role} kernel {detail}",
        "A provider has a kernel for more types.",
    )
    KERNEL_LOST = (
        "kernel-lost",
        Level.REVIEW,
        "loses a {role} kernel {detail}",
        "A provider has a kernel for fewer types. A function body or casts may still let the node run.",
    )


class PlacedParameter(Struct, frozen=True):
    """An input or output that only one of two versions has."""

    side: str
    """Either `input` or `output`."""
    position: int
    parameter: Parameter
    types: tuple[str, ...]
    """The types that it allows. It allows any if there are none."""


class TurnedMember(Struct, frozen=True):
    """What is an attribute in one version, and an input of the same name in the other."""

    attribute: Attribute
    input: PlacedParameter


class KernelTypes(Struct, frozen=True):
    """The combinations of types that gain or lose a kernel, without the variables that allow only one type."""

    combinations: tuple[Combination, ...]
    partly: bool
    """Whether only some of the mixes in each combination are meant."""
    opsets: tuple[int, ...] = ()
    """The opsets that are meant, if not all those of the version."""


Detail = Attribute | PlacedParameter | TurnedMember | KernelTypes | MeaningChange | Schema | str


class Change(Struct, frozen=True):
    """One difference in one operator."""

    kind: Kind
    subject: str | None = None
    """The name of the attribute, parameter, constraint or provider that changed."""
    old: object = None
    """The value before the change, as plain JSON data."""
    new: object = None
    """The value after the change, as plain JSON data."""
    role: str = ""
    """The words for `{role}` in the wording: what the subject is, such as `input`, or a provider's short name."""
    detail: Detail | None = None
    """The thing that came or went, where that is more than a value."""
    nested: tuple["Change", ...] = ()
    """How a version that is added differs from the one before it."""
    nodes: tuple[str, ...] | None = None
    """The names of the nodes that it touches, once it is held against a model."""
    remedy: str = ""
    """What to do to those nodes, where they tell."""

    @property
    def level(self) -> Level:
        return self.kind.level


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

    @property
    def changes(self) -> list[Change]:
        return [change for entry in self.entries for change in entry.changes]
