"""Reads sources into one catalog."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from opdocgen.catalog.merged import Catalog
from opdocgen.catalog.schema import PACKAGES
from opdocgen.sources import files, packages
from opdocgen.sources.snapshot import Snapshot, merge
from opdocgen.sources.specs import Kind, Spec, parse_spec

StrPath = str | os.PathLike[str]


class Loader:
    """Reads each source once, however many catalogs it is part of."""

    def __init__(self, root: Path | None = None) -> None:
        """`module:` sources are also looked for in `root`."""
        self._import_folders = [str(folder.resolve()) for folder in (root, Path.cwd()) if folder]
        self._snapshots: dict[tuple[Spec, str | None], Snapshot] = {}

    def load(self, sources: Sequence[str], python: str | None = None) -> Catalog:
        return merge(self._read_all(sources or PACKAGES, python))

    def load_each(self, sources: Sequence[str], python: str | None = None) -> list[Catalog]:
        return [merge([snapshot]) for snapshot in self._read_all(sources, python)]

    def _read_all(self, sources: Sequence[str], python: str | None) -> list[Snapshot]:
        keys = [(parse_spec(source), python) for source in sources]
        missing = [key for key in dict.fromkeys(keys) if key not in self._snapshots]
        with ThreadPoolExecutor(max_workers=4) as pool:
            self._snapshots.update(zip(missing, pool.map(lambda key: self._read(*key), missing), strict=True))
        return [self._snapshots[key] for key in keys]

    def _read(self, spec: Spec, python: str | None) -> Snapshot:
        match spec.kind:
            case Kind.INSTALLED:
                return packages.read_installed(spec.name, python)
            case Kind.RELEASE:
                return packages.read_release(spec.name, spec.version, python)
            case Kind.DATA:
                return files.read_data(Path(spec.name))
            case Kind.SCRIPT:
                return files.read_script(Path(spec.name), python)
            case Kind.MODULE:
                return files.read_module(spec.name, self._import_folders, python)
            case Kind.MODEL:
                return files.read_functions(Path(spec.name))


def load(sources: StrPath | Iterable[StrPath] = PACKAGES, *, python: StrPath | None = None) -> Catalog:
    """Reads and merges sources, each written as for `--source`. `python` names another interpreter."""
    specs = [sources] if isinstance(sources, str | os.PathLike) else sources
    return Loader().load([os.fspath(spec) for spec in specs], os.fspath(python) if python else None)
