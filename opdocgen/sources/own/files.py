"""A user's own sources: data files, Python code and custom-op libraries."""

from pathlib import Path

from opdocgen.base import documents, limits
from opdocgen.base.files import InputTracker
from opdocgen.sources.models.files import read_functions
from opdocgen.sources.packages.plugins import read_plugin_library
from opdocgen.sources.snapshots.typed import Reading, from_documents
from opdocgen.sources.specs import library_name
from opdocgen.sources.walking.child import walk
from opdocgen.sources.walking.docstrings import with_docstrings
from opdocgen.sources.walking.records import to_release
from opdocgen.walker import Record


def is_model(document: object) -> bool:
    """Tells a model that onnx.save wrote as JSON from a snapshot or a typed file."""
    return isinstance(document, dict) and bool(document.keys() & {"ir_version", "irVersion"})


def read_data(path: Path, inputs: InputTracker) -> Reading:
    """Reads a snapshot, a typed file, or the local functions of a model in JSON."""
    found = documents.parse(inputs.read(path, documents.size_limit(path)), path)
    if any(map(is_model, found)):
        return Reading((read_functions(path),))
    return from_documents(found, path.name, str(path))


def code_reading(records: Record, name: str, inputs: InputTracker) -> Reading:
    inputs.note(records["files"])
    with documents.located(name):
        return Reading((with_docstrings(to_release(records, name)),))


def read_script(path: Path, function: str, python: str | None, inputs: InputTracker) -> Reading:
    documents.read_start(path)
    return code_reading(walk(str(path), ["script", str(path), function], python), path.name, inputs)


def read_module(name: str, function: str, folders: list[str], python: str | None, inputs: InputTracker) -> Reading:
    return code_reading(walk(f"module:{name}", ["module", name, function, *folders], python), name, inputs)


def read_plugin(path: Path, provider: str, python: str | None) -> Reading:
    documents.read_start(path)
    return Reading((read_plugin_library(path, provider, python),))


def read_library(path: Path, python: str | None) -> Reading:
    """Runs a custom-op library's registration in the walker, and gives what it registers."""
    documents.read_start(path)
    advice = "check that onnxruntime can load it, or describe its operators in a typed file"
    records = walk(str(path), ["library", str(path), str(limits.MEMBERS)], python, if_failed=advice)
    if records.get("is_plugin"):
        return read_plugin(path, "", python)
    with documents.located(path.name):
        return Reading((to_release(records, library_name(path)),))
