"""The points of a diff between sources, where one of them is a file as it was committed."""

import os
from collections.abc import Sequence
from pathlib import Path

from opdocgen.base.errors import log
from opdocgen.base.paths import real
from opdocgen.catalog.catalog import Catalog
from opdocgen.sources import Loader
from opdocgen.sources.own.git import Commit, NotCommittedError
from opdocgen.sources.specs import Kind, Spec, parse_spec


def _is_past_of(old: Spec, new: Spec) -> bool:
    return old.kind is Kind.COMMITTED and real(old.name) == real(new.name)


def _at(revision: str, spec: Spec) -> str:
    return f"git:{revision}:{spec.name}" + (f":{spec.function}" if spec.function else "")


def _for_pre_commit(points: Sequence[str]) -> Sequence[str]:
    """Puts pre-commit's range of commits, as at a push, in the place of HEAD and the work tree."""
    first, last = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    specs = list(map(parse_spec, points))
    if not (first and last and len(specs) == 2 and specs[0].version == "HEAD" and _is_past_of(*specs)):
        return points
    # Like pre-commit, start where the two part, so that what the other branch has gained since is not called lost.
    return [_at(f"{first}...{last}", specs[0]), points[1] if specs[1].kind is Kind.COMMITTED else _at(last, specs[1])]


def _is_new(old: Spec, new: Spec) -> bool:
    """Tells a file that git does not have yet. Only the same path on both sides is sure to be no slip."""
    if not _is_past_of(old, new):
        return False
    try:
        Commit(old.version, Path(old.name)).locate(Path(old.name))
    except NotCommittedError:
        log.warning("%s has no %s, so everything is new", old.version, old.name)
        return True
    return False


def load_points(points: Sequence[str], python: str | None, loader: Loader) -> list[tuple[str, Catalog]]:
    """Gives the name and the catalog of each point."""
    points = _for_pre_commit(points)
    if _is_new(parse_spec(points[0]), parse_spec(points[1])):
        catalogs = [Catalog(), *loader.load_each(points[1:], python)]
    else:
        catalogs = loader.load_each(points, python)
    return list(zip(points, catalogs, strict=True))
