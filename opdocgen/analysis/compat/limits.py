"""The IR version and the imports of a model, against the newest that a release loads."""

from collections.abc import Iterator

from msgspec import Struct

from opdocgen.model.graph import Import, Model
from opdocgen.model.release import Release


class Excess(Struct, frozen=True):
    """A number in a model's header that is past a limit."""

    number: int
    limit: int
    imported: Import | None = None
    """It is None for the IR version."""

    @property
    def domain(self) -> str | None:
        return self.imported.domain if self.imported else None


def _newest_opset(release: Release, domain: str) -> int | None:
    """A runtime that names its limits takes any opset of another domain, even one past its newest schema."""
    if not release.limits.opsets:
        return release.newest_loadable_opset(domain)
    return release.limits.opsets.get(domain)


def exceeded_limits(model: Model, release: Release) -> Iterator[Excess]:
    """An import counts even if no node uses it, and even if a later one of the same domain takes its place."""
    newest = release.limits.ir_version
    if newest and model.ir_version > newest:
        yield Excess(model.ir_version, newest)
    reported = set()
    for each in model.imports:
        newest = _newest_opset(release, each.domain)
        if newest and each.opset > newest and (each.domain, each.opset) not in reported:
            reported.add((each.domain, each.opset))
            yield Excess(each.opset, newest, each)
