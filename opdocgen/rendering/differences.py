"""Changes as flat records, for the JSON of `opdocgen diff` and for `opdocgen.diff`."""

from dataclasses import dataclass

from opdocgen.analysis.changes.diffing import opset_steps, release_steps
from opdocgen.analysis.changes.steps import Step
from opdocgen.analysis.selection import Selection
from opdocgen.base.errors import OpdocgenError
from opdocgen.catalog.catalog import Catalog
from opdocgen.catalog.merging import with_releases
from opdocgen.rendering.pages.wording import message, values
from opdocgen.sources import load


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
                kind=change.kind,
                level=change.level.value,
                subject=change.subject,
                old=old,
                new=new,
                message=message(change),
            )
            found.append(difference)
    return found


def diff(old: Catalog | int, new: Catalog | int, *, catalog: Catalog | None = None) -> list[Difference]:
    """Lists what changed between two catalogs, or between two opsets of `catalog`.

    Without a catalog, the opsets are those of the installed onnx and onnxruntime.
    """
    if isinstance(old, int) and isinstance(new, int):
        [step] = opset_steps(catalog or load(), Selection(), [old, new])
    elif isinstance(old, Catalog) and isinstance(new, Catalog) and catalog is None:
        [step] = release_steps([("old", with_releases(old)), ("new", with_releases(new))], Selection())
    else:
        raise OpdocgenError("diff takes two catalogs from `load`, or two opsets and a `catalog` that has them")
    return differences(step)
