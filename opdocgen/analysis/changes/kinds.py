"""Every kind of change, with its stable id, its level, its mirror image, its wording and its meaning."""

from enum import StrEnum

from msgspec import Struct


class Level(StrEnum):
    """How a change affects a node that was valid before it. The most serious level comes first."""

    BREAKING = "breaking"
    REVIEW = "review"
    COMPATIBLE = "compatible"


class Kind(Struct, frozen=True):
    """What all changes with one id have in common."""

    level: Level
    mirror: str
    """The kind that is reported when the two sides are swapped. A test holds the comparison to this."""
    wording: str
    """`{subject}`, `{old}` and `{new}` are set as code, `{detail}` in its own words, and the others as text."""
    meaning: str
    """The sentence that explains the kind in the manual."""


KINDS = {
    "operator-added": Kind(
        Level.COMPATIBLE,
        mirror="operator-removed",
        wording="is added{detail}",
        meaning="The operator is new.",
    ),
    "operator-removed": Kind(
        Level.BREAKING,
        mirror="operator-added",
        wording="{detail}",
        meaning="The operator is gone, or the opset is one before its first, so every node of it is refused.",
    ),
    "platform-lacks": Kind(
        Level.REVIEW,
        mirror="platform-has",
        wording="is in the build for {old}, and not in that for {new}",
        meaning="Only the old side has the operator, and the two sides were read on different platforms.",
    ),
    "platform-has": Kind(
        Level.REVIEW,
        mirror="platform-lacks",
        wording="is in the build for {new}, and not in that for {old}",
        meaning="Only the new side has the operator, and the two sides were read on different platforms.",
    ),
    "operator-deprecated": Kind(
        Level.BREAKING,
        mirror="operator-restored",
        wording="is deprecated",
        meaning="The new version withdraws the operator.",
    ),
    "operator-restored": Kind(
        Level.COMPATIBLE,
        mirror="operator-deprecated",
        wording="is no longer deprecated",
        meaning="An operator that was deprecated may be used again.",
    ),
    "version-added": Kind(
        Level.COMPATIBLE,
        mirror="version-removed",
        wording="gains version {new}",
        meaning="A release has a version of the operator that the one before it lacks.",
    ),
    "version-removed": Kind(
        Level.BREAKING,
        mirror="version-added",
        wording="loses version {old}",
        meaning="A release lacks a version of the operator that the one before it has.",
    ),
    "no-visible-change": Kind(
        Level.REVIEW,
        mirror="no-visible-change",
        wording="has another version, with no visible change",
        meaning="The version number differs, and nothing else in the schema does.",
    ),
    "support-raised": Kind(
        Level.COMPATIBLE,
        mirror="support-lowered",
        wording="is no longer experimental",
        meaning="An experimental operator becomes a common one.",
    ),
    "support-lowered": Kind(
        Level.REVIEW,
        mirror="support-raised",
        wording="becomes experimental",
        meaning="A common operator becomes an experimental one.",
    ),
    "determinism-changed": Kind(
        Level.REVIEW,
        mirror="determinism-changed",
        wording="determinism goes from {old} to {new}",
        meaning="The mark that says whether the same inputs give the same outputs is another.",
    ),
    "attribute-added": Kind(
        Level.REVIEW,
        mirror="attribute-removed",
        wording="gains the attribute {subject} ({detail})",
        meaning="There is a new optional attribute. Only its text tells whether leaving it out changes anything.",
    ),
    "attribute-removed": Kind(
        Level.BREAKING,
        mirror="attribute-added",
        wording="loses the attribute {subject}{remedy}",
        meaning="An optional attribute is gone, so a node that sets it is refused.",
    ),
    "required-attribute-added": Kind(
        Level.BREAKING,
        mirror="required-attribute-removed",
        wording="gains the required attribute {subject} ({detail})",
        meaning="There is a new attribute that every node must set.",
    ),
    "required-attribute-removed": Kind(
        Level.BREAKING,
        mirror="required-attribute-added",
        wording="loses the required attribute {subject}",
        meaning="An attribute that every node had to set is gone.",
    ),
    "attribute-retyped": Kind(
        Level.BREAKING,
        mirror="attribute-retyped",
        wording="the type of attribute {subject} goes from {old} to {new}",
        meaning="An attribute takes another type of value, such as a list of ints in place of one int.",
    ),
    "attribute-made-required": Kind(
        Level.BREAKING,
        mirror="attribute-made-optional",
        wording="attribute {subject} becomes required",
        meaning="A node must now set an attribute that it could leave out.",
    ),
    "attribute-made-optional": Kind(
        Level.COMPATIBLE,
        mirror="attribute-made-required",
        wording="attribute {subject} becomes optional",
        meaning="A node may now leave out an attribute that it had to set.",
    ),
    "attribute-to-input": Kind(
        Level.BREAKING,
        mirror="input-to-attribute",
        wording="attribute {subject} becomes an input ({detail})",
        meaning="What a node gave as an attribute must now come in as an input of the same name.",
    ),
    "input-to-attribute": Kind(
        Level.BREAKING,
        mirror="attribute-to-input",
        wording="input {subject} becomes an attribute ({detail})",
        meaning="What came in as an input must now be given as an attribute of the same name.",
    ),
    "default-changed": Kind(
        Level.BREAKING,
        mirror="default-changed",
        wording="the default of {subject} goes from {old} to {new}",
        meaning="A node that leaves an attribute out gets another value for it.",
    ),
    "default-added": Kind(
        Level.REVIEW,
        mirror="default-removed",
        wording="attribute {subject} gains the default {new}",
        meaning="An attribute that had no default has one now. It may or may not be what runtimes assumed before.",
    ),
    "default-removed": Kind(
        Level.REVIEW,
        mirror="default-added",
        wording="attribute {subject} loses its default {old}",
        meaning="An attribute no longer has a default, so only its text says what leaving it out means.",
    ),
    "input-added": Kind(
        Level.COMPATIBLE,
        mirror="input-removed",
        wording="gains the optional input {subject} ({detail})",
        meaning="There is a new optional input.",
    ),
    "input-removed": Kind(
        Level.BREAKING,
        mirror="input-added",
        wording="loses the optional input {subject}",
        meaning="An optional input is gone, so a node that has it is refused.",
    ),
    "required-input-added": Kind(
        Level.BREAKING,
        mirror="required-input-removed",
        wording="gains the required input {subject} ({detail})",
        meaning="There is a new input that every node must have.",
    ),
    "required-input-removed": Kind(
        Level.BREAKING,
        mirror="required-input-added",
        wording="loses the required input {subject}",
        meaning="An input that every node had to have is gone.",
    ),
    "input-renamed": Kind(
        Level.COMPATIBLE,
        mirror="input-renamed",
        wording="input {old} is renamed {new}",
        meaning="An input has a new name and the same position. Nodes never use that name.",
    ),
    "input-moved": Kind(
        Level.BREAKING,
        mirror="input-moved",
        wording="input {subject} moves from position {old} to {new}",
        meaning="An input has another position, so a node's value ends up in the wrong place.",
    ),
    "input-made-optional": Kind(
        Level.COMPATIBLE,
        mirror="input-made-required",
        wording="input {subject} becomes optional",
        meaning="A node may now leave out an input that it had to have.",
    ),
    "input-made-required": Kind(
        Level.BREAKING,
        mirror="input-made-optional",
        wording="input {subject} becomes required",
        meaning="A node must now have an input that it could leave out.",
    ),
    "input-made-variadic": Kind(
        Level.COMPATIBLE,
        mirror="input-no-longer-variadic",
        wording="input {subject} becomes variadic",
        meaning="An input that was one value may now be several.",
    ),
    "input-no-longer-variadic": Kind(
        Level.BREAKING,
        mirror="input-made-variadic",
        wording="input {subject} is no longer variadic",
        meaning="An input that could be several values is now one at most.",
    ),
    "output-added": Kind(
        Level.COMPATIBLE,
        mirror="output-removed",
        wording="gains the optional output {subject} ({detail})",
        meaning="There is a new optional output.",
    ),
    "output-removed": Kind(
        Level.BREAKING,
        mirror="output-added",
        wording="loses the optional output {subject}",
        meaning="An optional output is gone, so a node that has it is refused.",
    ),
    "required-output-added": Kind(
        Level.BREAKING,
        mirror="required-output-removed",
        wording="gains the required output {subject} ({detail})",
        meaning="There is a new output that every node must have.",
    ),
    "required-output-removed": Kind(
        Level.BREAKING,
        mirror="required-output-added",
        wording="loses the required output {subject}",
        meaning="An output that every node had to have is gone.",
    ),
    "output-renamed": Kind(
        Level.COMPATIBLE,
        mirror="output-renamed",
        wording="output {old} is renamed {new}",
        meaning="An output has a new name and the same position. Nodes never use that name.",
    ),
    "output-moved": Kind(
        Level.BREAKING,
        mirror="output-moved",
        wording="output {subject} moves from position {old} to {new}",
        meaning="An output has another position, so a node's value ends up in the wrong place.",
    ),
    "output-made-optional": Kind(
        Level.COMPATIBLE,
        mirror="output-made-required",
        wording="output {subject} becomes optional",
        meaning="A node may now leave out an output that it had to have.",
    ),
    "output-made-required": Kind(
        Level.BREAKING,
        mirror="output-made-optional",
        wording="output {subject} becomes required",
        meaning="A node must now have an output that it could leave out.",
    ),
    "output-made-variadic": Kind(
        Level.COMPATIBLE,
        mirror="output-no-longer-variadic",
        wording="output {subject} becomes variadic",
        meaning="An output that was one value may now be several.",
    ),
    "output-no-longer-variadic": Kind(
        Level.BREAKING,
        mirror="output-made-variadic",
        wording="output {subject} is no longer variadic",
        meaning="An output that could be several values is now one at most.",
    ),
    "arity-raised": Kind(
        Level.BREAKING,
        mirror="arity-lowered",
        wording="the fewest values of {role} {subject} go from {old} to {new}",
        meaning="A variadic input or output needs more values than before.",
    ),
    "arity-lowered": Kind(
        Level.COMPATIBLE,
        mirror="arity-raised",
        wording="the fewest values of {role} {subject} go from {old} to {new}",
        meaning="A variadic input or output needs fewer values than before.",
    ),
    "made-homogeneous": Kind(
        Level.BREAKING,
        mirror="made-heterogeneous",
        wording="the values of {role} {subject} must now have one type",
        meaning="All values of a variadic input or output must now have the same type.",
    ),
    "made-heterogeneous": Kind(
        Level.COMPATIBLE,
        mirror="made-homogeneous",
        wording="the values of {role} {subject} may now differ in type",
        meaning="The values of a variadic input or output may now have different types.",
    ),
    "differentiability-changed": Kind(
        Level.COMPATIBLE,
        mirror="differentiability-changed",
        wording="differentiability of {subject} goes from {old} to {new}",
        meaning="The mark that says whether an input or output has a gradient is another.",
    ),
    "types-gained": Kind(
        Level.COMPATIBLE,
        mirror="types-lost",
        wording="gains {new} for {subject}",
        meaning="An input or output allows more types.",
    ),
    "types-lost": Kind(
        Level.BREAKING,
        mirror="types-gained",
        wording="loses {old} for {subject}",
        meaning="An input or output no longer allows some types.",
    ),
    "types-tied": Kind(
        Level.BREAKING,
        mirror="types-untied",
        wording="{subject} must now have the same type as {new}",
        meaning="Two inputs or outputs that could differ in type must now have the same one.",
    ),
    "types-untied": Kind(
        Level.COMPATIBLE,
        mirror="types-tied",
        wording="{subject} may now differ in type from {old}",
        meaning="Two inputs or outputs that had to have the same type may now differ.",
    ),
    "type-variable-changed": Kind(
        Level.COMPATIBLE,
        mirror="type-variable-changed",
        wording="{old} is now written {new} for {subject}",
        meaning="An input or output names its type in another way, such as `T1` for `T`.",
    ),
    "unused-constraint-changed": Kind(
        Level.COMPATIBLE,
        mirror="unused-constraint-changed",
        wording="the unused type constraint {subject} goes from {old} to {new}",
        meaning="A type constraint that no input or output uses comes, goes or changes.",
    ),
    "text-changed": Kind(
        Level.REVIEW,
        mirror="text-changed",
        wording="the {role} changes",
        meaning="A description says something else, which may mean that the operator does something else.",
    ),
    "text-tidied": Kind(
        Level.COMPATIBLE,
        mirror="text-tidied",
        wording="the {role} is reworded",
        meaning="Only punctuation, articles, link targets or the description of a type constraint differ.",
    ),
    "meaning-changed": Kind(
        Level.BREAKING,
        mirror="meaning-changed",
        wording="{detail}",
        meaning="The same node is known to give another result or to be refused, though no signature shows it.",
    ),
    "meaning-may-change": Kind(
        Level.REVIEW,
        mirror="meaning-may-change",
        wording="{detail} The rank of the input is not known, so it cannot be told whether this matters",
        meaning="With `--model`: a change of meaning spares inputs of some rank, and the model does not give the rank.",
    ),
    "body-added": Kind(
        Level.COMPATIBLE,
        mirror="body-removed",
        wording="gains a function body",
        meaning="The operator gains a function body, which a runtime can use in place of a kernel.",
    ),
    "body-removed": Kind(
        Level.REVIEW,
        mirror="body-added",
        wording="loses its function body",
        meaning="The operator loses its function body, so a runtime now needs a kernel for it.",
    ),
    "body-changed": Kind(
        Level.REVIEW,
        mirror="body-changed",
        wording="its function body changes",
        meaning="The function body is another, which may give other results.",
    ),
    "kernel-missing": Kind(
        Level.BREAKING,
        mirror="kernel-missing",
        wording="has no {role} kernel at the new opset in {detail}",
        meaning="With `--model`: nodes that run at the old opset have no kernel or other way to run at the new one.",
    ),
    "limit-raised": Kind(
        Level.COMPATIBLE,
        mirror="limit-lowered",
        wording="the newest {role} that loads goes from {old} to {new}",
        meaning="With `--model`: the new release loads a later IR version or opset than the old one.",
    ),
    "limit-lowered": Kind(
        Level.BREAKING,
        mirror="limit-raised",
        wording="the newest {role} that loads goes from {old} to {new}",
        meaning="With `--model`: the new release no longer loads an IR version or opset that the old one does.",
    ),
    "limit-exceeded": Kind(
        Level.BREAKING,
        mirror="limit-exceeded",
        wording="{detail} loads no {role} past {old}",
        meaning="With `--model`: the release of onnxruntime that was read does not load the new opset.",
    ),
    "kernel-changed": Kind(
        Level.REVIEW,
        mirror="kernel-changed",
        wording="its {role} kernel goes from {old} to {new}",
        meaning="A kernel that you listed has other opsets or another note, or its `partial` mark comes or goes.",
    ),
    "value-gained": Kind(
        Level.COMPATIBLE,
        mirror="value-lost",
        wording="now loads on the CPU with {subject} set to {new}",
        meaning="In a history: a release loads a value of an attribute that the one before it refused.",
    ),
    "value-lost": Kind(
        Level.BREAKING,
        mirror="value-gained",
        wording="no longer loads on the CPU with {subject} set to {old}",
        meaning="In a history: a release refuses a value of an attribute that the one before it loaded.",
    ),
    "running-gained": Kind(
        Level.COMPATIBLE,
        mirror="running-lost",
        wording="now runs on {role} with no kernel of its own, {detail}",
        meaning="In a history: more types of a standard operator run through its body or casts, or need no kernel.",
    ),
    "running-lost": Kind(
        Level.BREAKING,
        mirror="running-gained",
        wording="no longer runs on {role} {detail}",
        meaning="In a history: types of a standard operator that ran with no kernel of their own no longer run.",
    ),
    "kernel-gained": Kind(
        Level.COMPATIBLE,
        mirror="kernel-lost",
        wording="gains a {role} kernel {detail}",
        meaning="A provider has a kernel for more types.",
    ),
    "kernel-lost": Kind(
        Level.REVIEW,
        mirror="kernel-gained",
        wording="loses a {role} kernel {detail}",
        meaning="A provider has a kernel for fewer types. A function body or casts may still let the node run.",
    ),
}
