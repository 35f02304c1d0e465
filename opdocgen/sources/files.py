"""A user's own sources: data files and Python code."""

from pathlib import Path

from opdocgen.base import documents
from opdocgen.base.errors import file_error
from opdocgen.sources.child import walk
from opdocgen.sources.models import read_functions
from opdocgen.sources.records import to_release
from opdocgen.sources.typed import Reading, from_documents
from opdocgen.sources.walker import Record


def is_model(document: object) -> bool:
    """onnx.save writes JSON too."""
    return isinstance(document, dict) and bool(document.keys() & {"ir_version", "irVersion"})


def read_data(path: Path) -> Reading:
    found = documents.read_all(path)
    if any(map(is_model, found)):
        return Reading((read_functions(path),))
    with documents.located(path):
        return from_documents(found, path.name, str(path))


def _reading(records: Record, name: str) -> Reading:
    with documents.located(name):
        return Reading((to_release(records, name),), files=tuple(records["files"]))


def read_script(path: Path, python: str | None) -> Reading:
    try:
        path.open("rb").close()
    except OSError as error:
        raise file_error("read", path, error) from None
    return _reading(walk(str(path), ["script", str(path)], python), path.name)


def read_module(name: str, folders: list[str], python: str | None) -> Reading:
    return _reading(walk(f"module:{name}", ["module", name, *folders], python), name)
