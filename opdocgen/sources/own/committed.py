"""A source as it was committed: a typed file, a snapshot, a folder of them, or a Python file."""

import tempfile
from pathlib import Path

from opdocgen.base import documents, limits
from opdocgen.base.errors import OpdocgenError
from opdocgen.base.inputs import Inputs
from opdocgen.base.trees import PathKind
from opdocgen.sources.own.files import read_script
from opdocgen.sources.own.folders import is_data_file, read_folder
from opdocgen.sources.own.git import Commit
from opdocgen.sources.snapshots.typed import Reading, from_documents


def _read_script(commit: Commit, path: Path, function: str, python: str | None) -> Reading:
    """Runs the file in a folder of its own, where it cannot import its neighbours as they are today."""
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(commit.read(path, limits.YAML_BYTES))
        try:
            return read_script(copy, function, python, Inputs())
        except OpdocgenError as error:
            message = str(error).replace(str(copy), str(commit.label(path)))
            if "ModuleNotFoundError" in message:
                message += "; a file that is read from git can import installed packages only"
            raise OpdocgenError(message) from None


def read_committed(revision: str, path: Path, function: str, python: str | None) -> Reading:
    """Reads a source from git, and leaves the work tree alone."""
    commit = Commit(revision, path)
    path = commit.locate(path)
    if commit.kind(path) is PathKind.FOLDER:
        return read_folder(path, commit)
    if path.suffix.lower() == ".py":
        return _read_script(commit, path, function, python)
    place = commit.label(path)
    if not is_data_file(path):
        raise OpdocgenError(f"{place} is no .yaml, .json or .py file; commit a snapshot of it, and name that")
    return from_documents(documents.parse(commit.read(path, documents.size_limit(path)), place), path.name, str(place))
