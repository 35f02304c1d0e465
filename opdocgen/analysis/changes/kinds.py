"""Every kind of change, with its stable id, its level, its mirror image and its wording."""

from dataclasses import dataclass
from enum import StrEnum

from opdocgen.rendering.prose.tree import Inline


class Level(StrEnum):
    BREAKING = "breaking"
    REVIEW = "review"
    COMPATIBLE = "compatible"


@dataclass(frozen=True, slots=True)
class Kind:
    level: Level
    mirror: str
    """The kind that is reported when the two sides are swapped."""
    wording: str
    """`{subject}`, `{old}` and `{new}` are set as code, `{role}` as text, and `{detail}` as it is."""


_B, _R, _C = Level

KINDS = {
    "operator-added": Kind(_C, "operator-removed", "is added{detail}"),
    "operator-removed": Kind(_B, "operator-added", "is removed"),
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
    **{
        kind.format(side): Kind(level, mirror.format(side), wording)
        for side in ("input", "output")
        for kind, level, mirror, wording in [
            ("{}-added", _C, "{}-removed", "gains the optional {role} {subject} ({detail})"),
            ("{}-removed", _B, "{}-added", "loses the optional {role} {subject}"),
            ("required-{}-added", _B, "required-{}-removed", "gains the required {role} {subject} ({detail})"),
            ("required-{}-removed", _B, "required-{}-added", "loses the required {role} {subject}"),
            ("{}-renamed", _C, "{}-renamed", "{role} {old} is renamed {new}"),
            ("{}-moved", _B, "{}-moved", "{role} {subject} moves from position {old} to {new}"),
            ("{}-made-optional", _C, "{}-made-required", "{role} {subject} becomes optional"),
            ("{}-made-required", _B, "{}-made-optional", "{role} {subject} becomes required"),
            ("{}-made-variadic", _C, "{}-no-longer-variadic", "{role} {subject} becomes variadic"),
            ("{}-no-longer-variadic", _B, "{}-made-variadic", "{role} {subject} is no longer variadic"),
        ]
    },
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
    "body-added": Kind(_C, "body-removed", "gains a function body"),
    "body-removed": Kind(_R, "body-added", "loses its function body"),
    "body-changed": Kind(_R, "body-changed", "its function body changes"),
    "kernel-gained": Kind(_C, "kernel-lost", "gains a {role} kernel {detail}"),
    "kernel-lost": Kind(_R, "kernel-gained", "loses a {role} kernel {detail}"),
}


@dataclass(frozen=True, slots=True)
class Change:
    """One difference in one operator. `old` and `new` are plain JSON values."""

    kind: str
    subject: str | None = None
    old: object = None
    new: object = None
    role: str = ""
    """What the subject is, such as `input`."""
    detail: Inline = ()
    nested: tuple["Change", ...] = ()
    """How a version that is added differs from the one before it."""

    @property
    def level(self) -> Level:
        return KINDS[self.kind].level
