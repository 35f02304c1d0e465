"""Reads sources into one catalog."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from opdocgen.base.paths import expanded, real
from opdocgen.catalog.merged import Catalog
from opdocgen.catalog.merging import merge
from opdocgen.catalog.release import Release
from opdocgen.catalog.schema import PACKAGES
from opdocgen.sources import files, folders, git, models, packages
from opdocgen.sources.references import check_references, warn_of_bare_entries
from opdocgen.sources.specs import Kind, Spec, parse_spec
from opdocgen.sources.typed import Reading, Reference

StrPath = str | os.PathLike[str]


class Loader:
    """Reads each source once, however many catalogs it is part of."""

    def __init__(self, root: Path | None = None) -> None:
        """`module:` sources are also looked for in `root`."""
        self._import_folders = [str(real(folder)) for folder in (root, Path.cwd()) if folder]
        self._readings: dict[tuple[Spec, str | None], Reading] = {}

    def load(self, sources: Sequence[str], python: str | None = None) -> Catalog:
        """Gives one catalog of all the sources, or of both packages if none is named."""
        return _merged(self._read_all(sources or PACKAGES, python), is_complete=True)

    def load_contrib(self, domains: tuple[str, ...], python: str | None) -> Catalog:
        """Reads only these domains of the installed onnxruntime, unless all of it has been read."""
        if (parse_spec("onnxruntime"), python) in self._readings:
            return self.load(["onnxruntime"], python)
        return merge([packages.read_installed("onnxruntime", python and expanded(python), domains)])

    def load_each(self, sources: Sequence[str], python: str | None = None) -> list[Catalog]:
        """Gives a catalog of each source, as the points of a diff or a history need."""
        return [_merged([reading], is_complete=False) for reading in self._read_all(sources, python)]

    def input_files(self, sources: Sequence[str], python: str | None = None) -> list[Path]:
        """Gives the user's files that the sources are read from."""
        specs = map(parse_spec, sources)
        named = [Path(spec.name) for spec in specs if spec.is_file]
        imported = [Path(name) for reading in self._read_all(sources, python) for name in reading.files]
        return named + imported

    def _read_all(self, sources: Sequence[str], python: str | None) -> list[Reading]:
        specs = [parse_spec(source) for source in sources]
        unread = [spec for spec in dict.fromkeys(specs) if (spec, python) not in self._readings]
        with ThreadPoolExecutor(max_workers=4) as pool:
            for spec, reading in zip(unread, pool.map(lambda spec: self._read(spec, python), unread), strict=True):
                self._readings[spec, python] = reading
        return [self._readings[spec, python] for spec in specs]

    def _read(self, spec: Spec, python: str | None) -> Reading:
        python = python and expanded(python)
        match spec.kind:
            case Kind.INSTALLED:
                return Reading((packages.read_installed(spec.name, python),))
            case Kind.RELEASE:
                return Reading((packages.read_release(spec.name, spec.version, python),))
            case Kind.DATA:
                return files.read_data(Path(spec.name))
            case Kind.SCRIPT:
                return files.read_script(Path(spec.name), spec.function, python)
            case Kind.MODULE:
                return files.read_module(spec.name, spec.function, self._import_folders, python)
            case Kind.FOLDER:
                return folders.read_folder(Path(spec.name))
            case Kind.COMMITTED:
                return git.read_committed(spec.version, Path(spec.name))
            case Kind.LIBRARY:
                return files.read_library(Path(spec.name), python)
            case Kind.MODEL:
                return Reading((models.read_functions(Path(spec.name)),))


def _merged(readings: Sequence[Reading], *, is_complete: bool) -> Catalog:
    releases: list[Release] = []
    references: list[Reference] = []
    for reading in readings:
        releases += reading.releases
        references += reading.references
    catalog = merge(releases)
    if references:
        check_references(references, catalog, is_complete=is_complete)
    warn_of_bare_entries(catalog.releases)
    return catalog


def load(sources: StrPath | Iterable[StrPath] = PACKAGES, *, python: StrPath | None = None) -> Catalog:
    """Reads and merges sources, each written as for `--source`. `python` names another interpreter."""
    specs = [sources] if isinstance(sources, str | os.PathLike) else sources
    return Loader().load([os.fspath(spec) for spec in specs], os.fspath(python) if python else None)
