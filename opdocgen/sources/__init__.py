"""Reads sources into one catalog."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from opdocgen.catalog.merged import Catalog
from opdocgen.catalog.merging import merge
from opdocgen.catalog.release import Release
from opdocgen.catalog.schema import PACKAGES
from opdocgen.sources import files, packages
from opdocgen.sources.specs import Kind, Spec, parse_spec

StrPath = str | os.PathLike[str]


class Loader:
    """Reads each source once, however many catalogs it is part of."""

    def __init__(self, root: Path | None = None) -> None:
        """`module:` sources are also looked for in `root`."""
        self._import_folders = [str(folder.resolve()) for folder in (root, Path.cwd()) if folder]
        self._read_before: dict[tuple[Spec, str | None], tuple[Release, ...]] = {}

    def load(self, sources: Sequence[str], python: str | None = None) -> Catalog:
        return merge(chain(*self._read_all(sources or PACKAGES, python)))

    def load_each(self, sources: Sequence[str], python: str | None = None) -> list[Catalog]:
        return [merge(releases) for releases in self._read_all(sources, python)]

    def _read_all(self, sources: Sequence[str], python: str | None) -> list[tuple[Release, ...]]:
        specs = [parse_spec(source) for source in sources]
        unread = [spec for spec in dict.fromkeys(specs) if (spec, python) not in self._read_before]
        with ThreadPoolExecutor(max_workers=4) as pool:
            for spec, releases in zip(unread, pool.map(lambda spec: self._read(spec, python), unread), strict=True):
                self._read_before[spec, python] = releases
        return [self._read_before[spec, python] for spec in specs]

    def _read(self, spec: Spec, python: str | None) -> tuple[Release, ...]:
        match spec.kind:
            case Kind.INSTALLED:
                return (packages.read_installed(spec.name, python),)
            case Kind.RELEASE:
                return (packages.read_release(spec.name, spec.version, python),)
            case Kind.DATA:
                return files.read_data(Path(spec.name))
            case Kind.SCRIPT:
                return (files.read_script(Path(spec.name), python),)
            case Kind.MODULE:
                return (files.read_module(spec.name, self._import_folders, python),)
            case Kind.MODEL:
                return (files.read_functions(Path(spec.name)),)


def load(sources: StrPath | Iterable[StrPath] = PACKAGES, *, python: StrPath | None = None) -> Catalog:
    """Reads and merges sources, each written as for `--source`. `python` names another interpreter."""
    specs = [sources] if isinstance(sources, str | os.PathLike) else sources
    return Loader().load([os.fspath(spec) for spec in specs], os.fspath(python) if python else None)
