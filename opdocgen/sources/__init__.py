"""Reads sources into one catalog."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from opdocgen.base import OpdocgenError, limits
from opdocgen.base.files import InputTracker, expanded, real
from opdocgen.history.published import first_versions
from opdocgen.model import PACKAGES, OperatorKey
from opdocgen.model.catalog import Catalog
from opdocgen.model.merging import merge
from opdocgen.model.release import Release
from opdocgen.notes import Note
from opdocgen.sources.models import read_functions, with_equivalents
from opdocgen.sources.own import (
    read_committed,
    read_data,
    read_folder,
    read_library,
    read_module,
    read_plugin,
    read_script,
    reference_faults,
    warn_of_bare_entries,
)
from opdocgen.sources.packages import read_installed, read_plugin_package, read_release
from opdocgen.sources.specs import SourceKind, Spec, is_plugin_package, parse_spec
from opdocgen.sources.typed import Fault, Reading, Reference

StrPath = str | os.PathLike[str]


class Loader:
    """Reads each source once, however many catalogs it is part of."""

    def __init__(self, root: Path | None = None) -> None:
        """`module:` sources are also looked for in `root`."""
        self._import_folders = [str(real(folder)) for folder in (root, Path.cwd()) if folder]
        self._readings: dict[tuple[Spec, str | None], Reading] = {}
        self.on_read: Callable[[Release], None] = lambda _: None
        """Is told of each release as soon as it is read, while others may still be walked."""
        self._inputs: dict[tuple[Spec, str | None], InputTracker] = {}

    def load(self, sources: Sequence[str], python: str | None = None) -> Catalog:
        return _merged(self._read_all(sources or PACKAGES, python), is_complete=True)

    def load_contrib(self, domains: tuple[str, ...], python: str | None) -> Catalog:
        """Reads only these domains of the installed onnxruntime, unless all of it has been read."""
        if (parse_spec("onnxruntime"), python) in self._readings:
            return self.load(["onnxruntime"], python)
        return merge([read_installed("onnxruntime", python and expanded(python), domains)])

    def load_each(self, sources: Sequence[str], python: str | None = None) -> list[Catalog]:
        """Gives a catalog of each source, as the points of a diff or a history need."""
        return [_merged([reading], is_complete=False) for reading in self._read_all(sources, python)]

    def releases_of(self, source: str, python: str | None) -> tuple[Release, ...]:
        """Gives the releases of one source as it has them, joined with no other."""
        [reading] = self._read_all([source], python)
        return reading.releases

    def inputs_of(self, sources: Iterable[str], python: str | None) -> InputTracker:
        inputs = InputTracker()
        for spec in map(parse_spec, sources):
            inputs.include(self._inputs.get((spec, python), InputTracker()))
        return inputs

    def forget(self, changed: Collection[Path]) -> None:
        """Makes the next load read again each source that these real paths are, or may be, a part of."""
        for key, inputs in self._inputs.items():
            if inputs.folders or any(real(path) in changed for path in inputs.states):
                self._readings.pop(key, None)

    def _read_all(self, sources: Sequence[str], python: str | None) -> list[Reading]:
        specs = [parse_spec(source) for source in sources]
        unread = [spec for spec in dict.fromkeys(specs) if (spec, python) not in self._readings]

        def read(spec: Spec) -> Reading:
            reading = self._read(spec, python)
            for release in reading.releases:
                self.on_read(release)
            return reading

        with ThreadPoolExecutor(max_workers=4) as pool:
            for spec, reading in zip(unread, pool.map(read, unread), strict=True):
                self._readings[spec, python] = reading
        return [self._readings[spec, python] for spec in specs]

    def _read(self, spec: Spec, python: str | None) -> Reading:
        inputs = self._inputs[spec, python] = InputTracker()
        if spec.is_file:
            inputs.note([spec.name])
        python = python and expanded(python)
        match spec.kind:
            case SourceKind.INSTALLED:
                return Reading((read_installed(spec.name, python),))
            case SourceKind.RELEASE if is_plugin_package(spec.name):
                return Reading((read_plugin_package(spec.name, spec.version, python),))
            case SourceKind.RELEASE:
                return Reading((read_release(spec.name, spec.version, python),))
            case SourceKind.DATA:
                return read_data(Path(spec.name), inputs)
            case SourceKind.SCRIPT:
                return read_script(Path(spec.name), spec.function, python, inputs)
            case SourceKind.MODULE:
                return read_module(spec.name, spec.function, self._import_folders, python, inputs)
            case SourceKind.FOLDER:
                return read_folder(Path(spec.name), inputs)
            case SourceKind.COMMITTED:
                return read_committed(spec.version, Path(spec.name), spec.function, python)
            case SourceKind.LIBRARY:
                return read_library(Path(spec.name), python)
            case SourceKind.PLUGIN:
                return read_plugin(Path(spec.name), spec.function, python)
            case SourceKind.MODEL:
                return Reading((read_functions(Path(spec.name)),))


def _file_and_line(message: str) -> tuple[str, int]:
    match = re.match(r"(.*?):(\d+): ", message)
    return (match[1], int(match[2])) if match else ("", 0)


def _merged(readings: Sequence[Reading], *, is_complete: bool) -> Catalog:
    releases: list[Release] = []
    references: list[Reference] = []
    faults: list[Fault] = []
    for reading in readings:
        releases += reading.releases
        references += reading.references
        faults += reading.faults
    catalog = merge(releases)
    # An operator with a fault was left out, so what refers to it cannot be checked.
    left_out = {fault.operator for fault in faults if fault.is_definition}
    checkable = [reference for reference in references if reference.entry.operator not in left_out]
    messages = [fault.message for fault in faults] + reference_faults(checkable, catalog, is_complete=is_complete)
    messages.sort(key=_file_and_line)
    if len(messages) > limits.FAULTS:
        messages[limits.FAULTS :] = [
            f"there are {len(messages) - limits.FAULTS:,} more faults; correct those above first"
        ]
    if messages:
        raise OpdocgenError(*messages)
    warn_of_bare_entries(catalog.releases)
    return catalog


def load(sources: StrPath | Iterable[StrPath] = PACKAGES, *, python: StrPath | None = None) -> Catalog:
    """Reads and merges sources, each written as for `--source`. `python` names another interpreter."""
    specs = [sources] if isinstance(sources, str | os.PathLike) else sources
    return Loader().load([os.fspath(spec) for spec in specs], os.fspath(python) if python else None)


def load_notes(folder: str | Path | None, catalog: Catalog, inputs: InputTracker) -> dict[OperatorKey, Note]:
    """Reads the notes, and checks them against the whole catalog, whatever is selected."""
    if not (folder or any(release.notes for release in catalog.releases)):
        return {}
    from opdocgen.notes.checks import notes_in  # most runs have no notes

    notes = notes_in(folder, catalog, first_versions(), inputs)
    return {note.key: note for note in with_equivalents(list(notes.values()))}
