"""Changes as flat records, for the JSON of `opdocgen diff` and for `opdocgen.diff`."""

from dataclasses import dataclass

from opdocgen.changes import Step
from opdocgen.changes.wording import message, values


@dataclass(frozen=True, slots=True)
class Difference:
    """One change of one operator."""

    domain: str
    operator: str
    """The operator's name."""
    old_version: int | None
    """The operator's version before the change, if it had one."""
    new_version: int | None
    """The operator's version after the change, if it has one."""
    kind: str
    """A stable id, such as `default-changed`."""
    level: str
    """`breaking`, `review` or `compatible`."""
    subject: str | None
    """The name of the attribute, parameter, constraint or provider that changed."""
    old: object
    """The value before the change."""
    new: object
    """The value after the change."""
    message: str
    """The change in words, which may differ between releases of opdocgen."""


def differences(step: Step) -> list[Difference]:
    """Gives a record of each change of a step, in order."""
    found = []
    for entry in step.entries:
        for change in entry.changes:
            old, new = values(change)
            difference = Difference(
                domain=entry.operator.domain,
                operator=entry.operator.name,
                old_version=entry.old_version,
                new_version=entry.new_version,
                kind=change.kind.value,
                level=change.level.value,
                subject=change.subject,
                old=old,
                new=new,
                message=message(change),
            )
            found.append(difference)
    return found
