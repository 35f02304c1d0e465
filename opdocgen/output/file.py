"""Plans a one-file format: the whole file, or the part of one between the markers."""

from collections.abc import Callable
from pathlib import Path

from opdocgen.base import OpdocgenError
from opdocgen.base.files import real
from opdocgen.output import markers
from opdocgen.output.plan import Edit, Plan, read, with_plain_line_ends


def _plan(path: Path, old: bytes | None, new: bytes) -> Plan:
    unchanged = old is not None and new in (old, with_plain_line_ends(old))
    # The user named this very path, so a link there is followed and kept.
    if path.is_symlink():
        path = real(path)
    return Plan(path.parent, f".{path.name[:100]}.opdocgen-", () if unchanged else (Edit(path, old, new),))


def plan_injection(path: Path, text: str) -> Plan:
    old = read(path)
    return _plan(path, old, markers.inject(path, old, text.encode()))


def plan_file(path: Path, text: str, may_replace: Callable[[str], bool] | None) -> Plan:
    """Plans the whole file. `may_replace` judges the text that it has now, and without that any file is replaced."""
    old, new = read(path), text.encode()
    plan = _plan(path, old, new)
    if not (plan.edits and old and may_replace):
        return plan
    if markers.find_markers(old) and not markers.find_markers(new):
        raise OpdocgenError(
            f"{path} has opdocgen's markers; pass --inject to fill them, or --force to overwrite it all"
        )
    old_text = with_plain_line_ends(old).decode("utf-8-sig", errors="replace")
    if old_text.strip() and not may_replace(old_text):
        raise OpdocgenError(
            f"{path} is not the output of this format; choose another --output, or pass --force to overwrite it"
        )
    return plan
