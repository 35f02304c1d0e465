"""Carries plans out, so that a full disk changes nothing and a kill leaves no file half written."""

import glob
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from opdocgen.base.cache import digest
from opdocgen.base.errors import OpdocgenError, file_error
from opdocgen.output.plan import Plan


@contextmanager
def locked(outputs: Iterable[Path]) -> Iterator[None]:
    """Makes other runs on the same outputs wait. The lock files lie outside, where git never sees them."""
    with ExitStack() as stack:
        for name in sorted({digest(os.fsencode(path.resolve()), os.fsencode(Path.home())) for path in outputs}):
            path = Path(tempfile.gettempdir(), f"opdocgen-{name[:24]}.lock")
            try:
                # The standard library's one file lock that works on every system. It ends with its process.
                lock = stack.enter_context(closing(sqlite3.connect(path, timeout=600, isolation_level=None)))
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                raise OpdocgenError(f"cannot lock {path}: {error}; remove it, or set TMPDIR") from None
        yield


def _discard_staged(plan: Plan) -> None:
    for staged in plan.folder.glob(f"{glob.escape(plan.prefix)}[0-9]*.tmp"):
        staged.unlink()


def _staged(plan: Plan, position: int) -> Path:
    return plan.folder / f"{plan.prefix}{position}.tmp"


def _stage(plan: Plan) -> None:
    _discard_staged(plan)  # what a killed run left
    folders = {edit.path.parent for edit in plan.edits}
    for folder in sorted(folders):
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(13, os.strerror(13), str(folder))
    for position, edit in enumerate(plan.edits):
        if edit.new is not None:
            with _staged(plan, position).open("xb") as file:
                file.write(edit.new)
            if edit.old is not None and not edit.path.is_symlink():
                shutil.copymode(edit.path, _staged(plan, position))


def _apply(plan: Plan) -> None:
    for position, edit in enumerate(plan.edits):
        if edit.new is None:
            edit.path.unlink()
        else:
            _staged(plan, position).replace(edit.path)
    for folder in {edit.path.parent for edit in plan.edits if edit.new is None}:
        with suppress(OSError):
            folder.rmdir()  # only if it is now empty


def commit(plans: Sequence[Plan]) -> None:
    """Everything is written under another name before the first file is replaced."""
    try:
        for step in (_stage, _apply):
            for plan in plans:
                try:
                    step(plan)
                except OSError as error:
                    raise file_error("write to", plan.folder, error) from None
    finally:
        for plan in plans:
            with suppress(OSError):
                _discard_staged(plan)
