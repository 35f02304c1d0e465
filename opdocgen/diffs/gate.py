"""The points of a diff: sources, files as they were committed, and releases of the built-in history."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

from msgspec.structs import replace

from opdocgen.base import OpdocgenError, limits, log, one_of
from opdocgen.base.files import InputTracker, PathKind, Tree, Wanted, real
from opdocgen.base.ranges import version_order
from opdocgen.history import published
from opdocgen.model import OperatorKey
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import merge
from opdocgen.model.providers import CPU_PACKAGE
from opdocgen.model.release import Scope
from opdocgen.sources import Loader
from opdocgen.sources.git import Commit, NotCommittedError
from opdocgen.sources.own import is_data_file, read_committed_file
from opdocgen.sources.specs import SourceKind, Spec, parse_spec


def _is_past_of(old: Spec, new: Spec) -> bool:
    return old.kind is SourceKind.COMMITTED and real(old.name) == real(new.name)


def _at(revision: str, spec: Spec) -> str:
    return f"git:{revision}:{spec.name}" + (f":{spec.function}" if spec.function else "")


def _for_pre_commit(points: Sequence[str]) -> Sequence[str]:
    """Puts pre-commit's range of commits, as at a push, in the place of HEAD and the work tree."""
    first, last = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    specs = [parse_spec(each) for each in points if not is_version(each)]
    if not (first and last and len(points) == len(specs) == 2 and specs[0].version == "HEAD" and _is_past_of(*specs)):
        return points
    # Like pre-commit, start where the two part, so that what the other branch has gained since is not called lost.
    return [
        _at(f"{first}...{last}", specs[0]),
        points[1] if specs[1].kind is SourceKind.COMMITTED else _at(last, specs[1]),
    ]


def _names_in(catalog: Catalog) -> set[OperatorKey]:
    kernels = (kernel for release in catalog.releases for build in release.builds for kernel in build.kernels)
    return {each.key for each in catalog.operators} | {kernel.key for kernel in kernels}


def _gone_files(before: Commit, after: Tree, is_wanted: Wanted) -> list[Path]:
    return [path for path in before.files() if is_wanted(path) and after.kind(path) is PathKind.NOTHING]


def _earlier_scripts(path: Path, before: Commit, after: Tree) -> list[Path]:
    """Goes by the name or the text, since code that nobody named must not be run."""
    gone = _gone_files(before, after, lambda each: each.suffix.lower() == ".py")
    lines = after.read(path, limits.YAML_BYTES).splitlines()

    def likeness(other: Path) -> float:
        return SequenceMatcher(None, lines, before.read(other, limits.YAML_BYTES).splitlines()).ratio()

    return [each for each in gone if each.name == path.name] or [each for each in gone if likeness(each) >= 0.5]


def _earlier_files(names: set[OperatorKey], before: Commit, after: Tree) -> Iterator[Path]:
    """Finds the typed files that are gone, and that had some of these operators."""
    for path in _gone_files(before, after, is_data_file):
        with suppress(OpdocgenError):  # most are no typed files
            if names & _names_in(merge(read_committed_file(before, path).releases)):
                yield path


def _earlier_path(old: Spec, new: Spec, now: Catalog) -> Path | None:
    """Gives the path that a source had in the old revision, or None if it is new."""
    path = Path(old.name)
    before = Commit(old.version, path)
    with suppress(NotCommittedError):
        before.locate(path)
        return path
    after = Commit(new.version, path) if new.kind is SourceKind.COMMITTED else InputTracker()
    if path.suffix.lower() == ".py":
        found = _earlier_scripts(path, before, after)
    else:
        found = list(_earlier_files(_names_in(now), before, after))
        folder = Path(os.path.commonpath([each.parent for each in found])) if found else None
        was_a_folder = len(found) > 1 or after.kind(path) is PathKind.FOLDER
        if folder and was_a_folder and after.kind(folder) is PathKind.NOTHING:
            found = [folder]
    if len(found) > 1:
        raise OpdocgenError(
            f"{old.version} has no {path}, which may have been {one_of([os.path.relpath(each) for each in found])}; "
            "name the old path in the first point"
        )
    return Path(os.path.relpath(found[0])) if found else None


def is_version(point: str) -> bool:
    return bool(re.fullmatch(r"v?\d{1,4}(\.\d{1,4}){1,2}", point.strip(), re.ASCII))


def _from_history(point: str) -> Catalog:
    wheel = published.last_wheel(CPU_PACKAGE, point.strip())
    if wheel is None or version_order(wheel.version) != version_order(point.strip()):
        known = published.versions(CPU_PACKAGE)
        raise OpdocgenError(
            f"the built-in history has onnxruntime {known[0]} to {known[-1]}, and no {point.strip()}; "
            f"name {wheel.version if wheel else known[0]}, or onnxruntime=={point.strip()} to download it"
        )
    return merge(published.releases([wheel], Scope()))


def _load_each(points: Sequence[str], python: str | None, loader: Loader) -> list[Catalog]:
    read = iter(loader.load_each([each for each in points if not is_version(each)], python))
    return [_from_history(each) if is_version(each) else next(read) for each in points]


def load_points(points: Sequence[str], python: str | None, loader: Loader) -> list[tuple[str, Catalog]]:
    """Gives the name and the catalog of each point. Only the same path on both sides is sure to be no typo."""
    first, *others = _for_pre_commit(points)
    specs = [parse_spec(each) for each in (first, others[0]) if not is_version(each)]
    if len(specs) == 2 and _is_past_of(*specs):
        old, new = specs
        catalogs = _load_each(others, python, loader)
        path = _earlier_path(old, new, catalogs[0])
        if path is None:
            log.warning("%s has no %s, so everything is new", old.version, old.name)
            return [(first, Catalog()), *zip(others, catalogs, strict=True)]
        if path != Path(old.name):
            first = _at(old.version, replace(old, name=path.as_posix()))
    return list(zip([first, *others], _load_each([first, *others], python, loader), strict=True))
