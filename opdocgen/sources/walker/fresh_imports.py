"""Makes sure that a user's code is run as it stands on disk, and notes which files it reads."""

from __future__ import annotations

import os
import sys
import sysconfig
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any


def _is_installed(file: str) -> bool:
    is_standard = file.startswith(sysconfig.get_path("stdlib"))
    return is_standard or bool({"site-packages", "dist-packages"}.intersection(Path(file).parts))


class SourceLoader(SourceFileLoader):
    """Ignores `.pyc` files, which Python trusts while the size and the second of the last change are the same."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder:
    """Asks the other finders, and gives a module of the user's own our loader."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if type(spec.loader) is SourceFileLoader and not _is_installed(str(spec.origin)):
                    spec.loader = SourceLoader(name, str(spec.origin))
                return spec
        return None


def import_from_source() -> None:
    sys.meta_path.insert(0, _Finder())


def opened_files() -> list[str]:
    """Gives a list that from now on gains each file of the user's which is opened for reading."""
    opened: list[str] = []
    sysconfig.get_path("stdlib")  # its first call opens files itself

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
            file = str(Path(os.fsdecode(arguments[0])).absolute())
            if not _is_installed(file):
                opened.append(file)

    sys.addaudithook(note)
    return opened
