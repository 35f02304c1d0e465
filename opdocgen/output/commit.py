"""Carries plans out, so that a full disk changes nothing and a kill leaves no file half written."""

import errno
import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from opdocgen.base import OpdocgenError, file_error
from opdocgen.base.cache import digest
from opdocgen.base.files import real
from opdocgen.output.plan import Plan

_LOCK_SECONDS = 600


def _remove_lock_file(path: Path) -> None:
    # This runs while the lock is held. filelock makes a waiting run start over if its file was removed.
    with suppress(OSError):
        path.unlink()


@contextmanager
def locked(outputs: Iterable[Path]) -> Iterator[None]:
    """Makes other runs on the same outputs wait. The lock files lie outside, where git never sees them."""
    from filelock import FileLock  # slow to import, and --check takes no lock

    names = {digest(os.fsencode(real(path)), os.fsencode(Path.home())) for path in outputs}
    with ExitStack() as stack:
        # All runs take their locks in one order, so that no two can wait for each other.
        for name in sorted(names):
            path = Path(tempfile.gettempdir(), f"opdocgen-{name[:24]}.lock")
            try:
                stack.enter_context(FileLock(path, timeout=_LOCK_SECONDS))
            except OSError as error:
                raise OpdocgenError(f"cannot lock {path}: {error}; remove it, or set TMPDIR") from None
            stack.callback(_remove_lock_file, path)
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
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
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
    """Writes every file under another name, and only then replaces the first."""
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
