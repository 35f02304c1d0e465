"""A source as it was committed: a typed file, a snapshot, a folder of them, or a Python file."""

import os
import tempfile
from pathlib import Path

from opdocgen.base import OpdocgenError, documents
from opdocgen.base.files import InputTracker, PathKind, real
from opdocgen.sources.own.files import code_reading
from opdocgen.sources.own.folders import is_data_file, read_folder
from opdocgen.sources.own.git import Commit
from opdocgen.sources.snapshots.typed import Reading, from_documents
from opdocgen.sources.walking.child import walk


def _read_script(commit: Commit, path: Path, function: str, python: str | None) -> Reading:
    """Runs the file in a checkout of its commit, which takes the place of the work tree for all that it imports."""
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as name:
        folder = real(name)
        commit.check_out(folder)
        copy = folder / commit.real(path).relative_to(commit.top)
        try:
            records = walk(str(copy), ["committed", str(copy), function, str(commit.top), str(folder)], python)
        except OpdocgenError as error:
            message = str(error).replace(str(copy), str(commit.label(path)))
            raise OpdocgenError(
                message.replace(f"{folder}{os.sep}", str(commit.label(Path())).removesuffix("."))
            ) from None
    return code_reading(records, path.name, InputTracker())


def read_committed(revision: str, path: Path, function: str, python: str | None) -> Reading:
    """Reads a source from git, and leaves the work tree alone."""
    commit = Commit(revision, path)
    path = commit.locate(path)
    if commit.kind(path) is PathKind.FOLDER:
        return read_folder(path, commit)
    if path.suffix.lower() == ".py":
        return _read_script(commit, path, function, python)
    return read_committed_file(commit, path)


def read_committed_file(commit: Commit, path: Path) -> Reading:
    place = commit.label(path)
    if not is_data_file(path):
        raise OpdocgenError(f"{place} is no .yaml, .json or .py file; commit a snapshot of it, and name that")
    return from_documents(documents.parse(commit.read(path, documents.size_limit(path)), place), path.name, str(place))
