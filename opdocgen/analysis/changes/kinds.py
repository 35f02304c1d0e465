"""Every kind of change, with its stable id, its level, its mirror image and its wording."""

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
    """The kind that is reported when the two sides are swapped."""
    wording: str
    """`{subject}`, `{old}` and `{new}` are set as code, `{role}` as text, and `{detail}` in its own words."""


_B, _R, _C = Level.BREAKING, Level.REVIEW, Level.COMPATIBLE

KINDS = {
    "operator-added": Kind(_C, "operator-removed", "is added{detail}"),
    "operator-removed": Kind(_B, "operator-added", "is removed"),
    "platform-lacks": Kind(_R, "platform-has", "is in the build for {old}, and not in that for {new}"),
    "platform-has": Kind(_R, "platform-lacks", "is in the build for {new}, and not in that for {old}"),
    "operator-deprecated": Kind(_B, "operator-restored", "is deprecated"),
    "operator-restored": Kind(_C, "operator-deprecated", "is no longer deprecated"),
    "version-added": Kind(_C, "version-removed", "gains version {new}"),
    "version-removed": Kind(_B, "version-added", "loses version {old}"),
    "no-visible-change": Kind(_R, "no-visible-change", "has another version, with no visible change"),
    "support-raised": Kind(_C, "support-lowered", "is no longer experimental"),
    "support-lowered": Kind(_R, "support-raised", "becomes experimental"),
    "determinism-changed": Kind(_R, "determinism-changed", "determinism goes from {old} to {new}"),
    "attribute-added": Kind(_R, "attribute-removed", "gains the attribute {subject} ({detail})"),
    "attribute-removed": Kind(_B, "attribute-added", "loses the attribute {subject}"),
    "required-attribute-added": Kind(
        _B, "required-attribute-removed", "gains the required attribute {subject} ({detail})"
    ),
    "required-attribute-removed": Kind(_B, "required-attribute-added", "loses the required attribute {subject}"),
    "attribute-retyped": Kind(_B, "attribute-retyped", "the type of attribute {subject} goes from {old} to {new}"),
    "attribute-made-required": Kind(_B, "attribute-made-optional", "attribute {subject} becomes required"),
    "attribute-made-optional": Kind(_C, "attribute-made-required", "attribute {subject} becomes optional"),
    "attribute-to-input": Kind(_B, "input-to-attribute", "attribute {subject} becomes an input ({detail})"),
    "input-to-attribute": Kind(_B, "attribute-to-input", "input {subject} becomes an attribute ({detail})"),
    "default-changed": Kind(_B, "default-changed", "the default of {subject} goes from {old} to {new}"),
    "default-added": Kind(_R, "default-removed", "attribute {subject} gains the default {new}"),
    "default-removed": Kind(_R, "default-added", "attribute {subject} loses its default {old}"),
    "input-added": Kind(_C, "input-removed", "gains the optional input {subject} ({detail})"),
    "input-removed": Kind(_B, "input-added", "loses the optional input {subject}"),
    "required-input-added": Kind(_B, "required-input-removed", "gains the required input {subject} ({detail})"),
    "required-input-removed": Kind(_B, "required-input-added", "loses the required input {subject}"),
    "input-renamed": Kind(_C, "input-renamed", "input {old} is renamed {new}"),
    "input-moved": Kind(_B, "input-moved", "input {subject} moves from position {old} to {new}"),
    "input-made-optional": Kind(_C, "input-made-required", "input {subject} becomes optional"),
    "input-made-required": Kind(_B, "input-made-optional", "input {subject} becomes required"),
    "input-made-variadic": Kind(_C, "input-no-longer-variadic", "input {subject} becomes variadic"),
    "input-no-longer-variadic": Kind(_B, "input-made-variadic", "input {subject} is no longer variadic"),
    "output-added": Kind(_C, "output-removed", "gains the optional output {subject} ({detail})"),
    "output-removed": Kind(_B, "output-added", "loses the optional output {subject}"),
    "required-output-added": Kind(_B, "required-output-removed", "gains the required output {subject} ({detail})"),
    "required-output-removed": Kind(_B, "required-output-added", "loses the required output {subject}"),
    "output-renamed": Kind(_C, "output-renamed", "output {old} is renamed {new}"),
    "output-moved": Kind(_B, "output-moved", "output {subject} moves from position {old} to {new}"),
    "output-made-optional": Kind(_C, "output-made-required", "output {subject} becomes optional"),
    "output-made-required": Kind(_B, "output-made-optional", "output {subject} becomes required"),
    "output-made-variadic": Kind(_C, "output-no-longer-variadic", "output {subject} becomes variadic"),
    "output-no-longer-variadic": Kind(_B, "output-made-variadic", "output {subject} is no longer variadic"),
    "arity-raised": Kind(_B, "arity-lowered", "the fewest values of {role} {subject} go from {old} to {new}"),
    "arity-lowered": Kind(_C, "arity-raised", "the fewest values of {role} {subject} go from {old} to {new}"),
    "made-homogeneous": Kind(_B, "made-heterogeneous", "the values of {role} {subject} must now have one type"),
    "made-heterogeneous": Kind(_C, "made-homogeneous", "the values of {role} {subject} may now differ in type"),
    "differentiability-changed": Kind(
        _C, "differentiability-changed", "differentiability of {subject} goes from {old} to {new}"
    ),
    "types-gained": Kind(_C, "types-lost", "gains {new} for {subject}"),
    "types-lost": Kind(_B, "types-gained", "loses {old} for {subject}"),
    "types-tied": Kind(_B, "types-untied", "{subject} must now have the same type as {new}"),
    "types-untied": Kind(_C, "types-tied", "{subject} may now differ in type from {old}"),
    "type-variable-changed": Kind(_C, "type-variable-changed", "{old} is now written {new} for {subject}"),
    "unused-constraint-changed": Kind(
        _C, "unused-constraint-changed", "the unused type constraint {subject} goes from {old} to {new}"
    ),
    "text-changed": Kind(_R, "text-changed", "the {role} changes"),
    "text-tidied": Kind(_C, "text-tidied", "the {role} is reworded"),
    "meaning-changed": Kind(_B, "meaning-changed", "{detail}"),
    "body-added": Kind(_C, "body-removed", "gains a function body"),
    "body-removed": Kind(_R, "body-added", "loses its function body"),
    "body-changed": Kind(_R, "body-changed", "its function body changes"),
    "kernel-missing": Kind(_B, "kernel-missing", "has no {role} kernel at the new opset in {detail}"),
    "limit-raised": Kind(_C, "limit-lowered", "the newest {role} that loads goes from {old} to {new}"),
    "limit-lowered": Kind(_B, "limit-raised", "the newest {role} that loads goes from {old} to {new}"),
    "limit-exceeded": Kind(_B, "limit-exceeded", "{detail} loads no {role} past {old}"),
    "kernel-changed": Kind(_R, "kernel-changed", "its {role} kernel goes from {old} to {new}"),
    "kernel-gained": Kind(_C, "kernel-lost", "gains a {role} kernel {detail}"),
    "kernel-lost": Kind(_R, "kernel-gained", "loses a {role} kernel {detail}"),
}
