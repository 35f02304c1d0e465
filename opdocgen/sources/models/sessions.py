"""Puts model files to real releases of onnxruntime, each in a process of its own."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from opdocgen.base import limits
from opdocgen.sources.packages import wheels
from opdocgen.sources.packages.reading import interpreter_path
from opdocgen.sources.specs import Kind, Spec, is_text_model
from opdocgen.sources.walking.child import walk

_ADVICE = "load it in a session of your own, or leave out --confirm"


@contextmanager
def runtime_folder(spec: Spec, python: str | None) -> Iterator[Path | None]:
    """Installs a release for as long as it is needed. The one that is installed already has no folder."""
    if spec.kind is Kind.INSTALLED:
        yield None
        return
    with wheels.installed(spec.name, spec.version, interpreter_path(python)) as folder:
        yield folder


@contextmanager
def _as_binary(path: Path) -> Iterator[Path]:
    if not is_text_model(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as folder:
        binary = Path(folder, path.name).with_suffix(".onnx")
        walk(str(path), ["binary", str(path), str(binary)], if_failed=_ADVICE)
        yield binary


def real_refusal(path: Path, runtime: Path | None, python: str | None, libraries: Sequence[Path]) -> str:
    """Gives the runtime's own message on one line, or nothing if it loads the model."""
    with _as_binary(path) as binary:
        job = ["session", str(binary), *map(str, libraries)]
        subject = f"{path} in a real session"
        records = walk(subject, job, python, extra_path=runtime, if_failed=_ADVICE, seconds=limits.SESSION_SECONDS)
    if "refusal" not in records:
        return f"the process crashed with {records.get('crash', 'no message')}"
    return " ".join(records["refusal"].replace(str(binary), str(path)).split())
