"""Makes sure that a user's code is run as it stands on disk, and notes which files it reads."""

from __future__ import annotations

import os
import sys
import sysconfig
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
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


def _found_after(finder: object, name: str, path: Any, target: Any) -> ModuleSpec | None:
    later = sys.meta_path[sys.meta_path.index(finder) + 1 :]  # type: ignore[arg-type]
    return next(
        filter(None, (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))), None
    )


class _Finder:
    """Asks the other finders, and gives a module of the user's own our loader."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = _found_after(self, name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and not _is_installed(str(spec.origin)):
            spec.loader = SourceLoader(name, str(spec.origin))
        return spec


def import_from_source() -> None:
    sys.meta_path.insert(0, _Finder())


class _CheckoutFinder:
    """Finds in a commit's checkout whatever Python would find in the work tree, as through an editable install."""

    def __init__(self, work_tree: Path, checkout: Path) -> None:
        self._work_tree = work_tree
        self._checkout = checkout

    def moved(self, path: str) -> str:
        real = Path(path).resolve()
        is_own = real.is_relative_to(self._work_tree) and not real.is_relative_to(self._checkout)
        if not is_own or _is_installed(str(real)) or real.is_relative_to(Path(sys.base_prefix).resolve()):
            return path
        return str(self._checkout / real.relative_to(self._work_tree))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = _found_after(self, name, path, target)
        if spec is None or not (spec.has_location and spec.origin) or self.moved(spec.origin) == spec.origin:
            return spec
        if not Path(self.moved(spec.origin)).is_file():
            raise ModuleNotFoundError(f"the commit has no module {name!r}", name=name)
        return spec_from_file_location(name, self.moved(spec.origin))


def import_from_checkout(work_tree: Path, checkout: Path) -> None:
    """Lets committed code see its own commit, and nothing of the work tree."""
    finder = _CheckoutFinder(work_tree, checkout)
    sys.meta_path.insert(0, finder)
    sys.path[:] = map(finder.moved, sys.path)
    folder = Path(finder.moved(str(Path.cwd())))
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)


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
