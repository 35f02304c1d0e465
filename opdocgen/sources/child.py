"""Runs the walker in a child process, so that a native crash becomes a message."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from opdocgen import walker
from opdocgen.base import OpdocgenError, limits
from opdocgen.walker import Record

_SIGKILL = 9
_ANSWER = "of "
_FILES_PER_PROCESS = 100  # so that their paths fit a command line
# Imports the walker by its folder alone, and keeps the working folder from shadowing a package.
_BOOTSTRAP = """\
import sys
sys.path[:] = filter(None, sys.path)
package = sys.modules["opdocgen_walker"] = type(sys)("opdocgen_walker")
package.__path__ = [sys.argv.pop(1)]
with open(package.__path__[0] + "/__init__.py", "rb") as source:
    exec(source.read(), vars(package))
from opdocgen_walker.main import main
main()
"""


def _environment(extra_path: Path | None, library_path: Path | None) -> dict[str, str]:
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}
    # With this set to 0, onnxruntime loads opsets that it does not support, and so hides its limits.
    environment.pop("ALLOW_RELEASED_ONNX_OPSET_ONLY", None)
    if library_path:
        others = filter(None, [environment.get("LD_LIBRARY_PATH")])
        environment["LD_LIBRARY_PATH"] = os.pathsep.join([str(library_path), *others])
    if extra_path:
        environment["PYTHONPATH"] = str(extra_path)
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each run would compile a kept release's numpy again
    return environment


def _run(command: list[str], environment: dict[str, str], seconds: int) -> tuple[int | None, bytes, bytes]:
    """Gives the exit status, which is None once the time is up, and both outputs.

    These are collected in files. The end of a pipe would also wait for any process that the child left running.
    """
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=environment)
        # Waiting with a timeout would poll, and so see the end up to 50 ms late.
        waiting = threading.Thread(target=child.wait, daemon=True)
        waiting.start()
        try:
            waiting.join(seconds)
            status = child.returncode
        finally:
            child.kill()
            waiting.join()
        output.seek(0)
        errors.seek(0)
        return status, output.read(), errors.read()


def walker_arguments(folder: str, job: list[str]) -> list[str]:
    """Gives what makes an interpreter run a job. `folder` is that of the walker, as that interpreter spells it."""
    return ["-c", _BOOTSTRAP, folder, *job]


def read_records(output: bytes) -> Record:
    records: Record = {}
    # What follows the last line end was cut short, and anything else is the interpreter's own start-up noise.
    for line in output.split(b"\n")[:-1]:
        if line.startswith(b'{"'):
            records.update(json.loads(line))
    return records


def stopped(subject: str, ending: str, advice: str) -> OpdocgenError:
    return OpdocgenError(f"the process that reads {subject} stopped with {ending}; {advice}")


def walk(
    subject: str,
    job: list[str],
    python: str | None = None,
    extra_path: Path | None = None,
    library_path: Path | None = None,
    if_out_of_memory: str = "free some",
    if_failed: str = "",
    seconds: int | None = None,
) -> Record:
    """Runs a job, and gives its records, with `crash` set if the walker died after it had given something usable.

    `subject` is what messages call the thing that is read, and the two `if_` arguments are their advice.
    """
    seconds = seconds or limits.WALKER_SECONDS
    flags = ["-S"] if extra_path else []  # so that no installed package stands in for one in that folder
    command = [python or sys.executable, *flags, *walker_arguments(str(Path(walker.__file__).parent), job)]
    try:
        status, output, errors = _run(command, _environment(extra_path, library_path), seconds)
    except OSError as error:
        raise OpdocgenError(f"cannot run {command[0]}: {error.strerror}; give --python an interpreter") from None

    records = read_records(output)
    if any(key.startswith(_ANSWER) for key in records):
        return records  # `walk_each` starts again at the file that has no answer
    if status is None:
        advice = if_failed or "move slow work out of what runs on import"
        raise OpdocgenError(f"reading {subject} took over the limit of {seconds} seconds; {advice}")
    # The system kills a process that takes too much memory.
    if "out_of_memory" in records or (status == -_SIGKILL and "schemas" not in records):
        raise OpdocgenError(f"there is not enough memory to read {subject}; {if_out_of_memory}")
    if "error" in records:
        raise OpdocgenError(records["error"])
    ending = f"signal {-status}" if status < 0 else f"exit status {status}"
    if not records.keys() & {"schemas", "nodes", "is_plugin", "is_usable"}:
        last_words = errors.decode(errors="replace").strip().splitlines()[-1:]
        advice = if_failed or f"check that {command[0]} can load it"
        raise stopped(subject, ": ".join([ending, *last_words]), advice)
    return {**records, "crash": ending} if status else records


def walk_each(files: Sequence[str], run: Callable[[Sequence[str]], Record]) -> dict[str, Record | OpdocgenError]:
    """Gives the record of each file, from as few processes as can be. `run` walks some of the files in one.

    A file at which the process ends is tried again at the start of the next. Only there is the fault its own, and
    then its record has nothing but `crash`.
    """
    found: dict[str, Record | OpdocgenError] = {}
    while waiting := [each for each in dict.fromkeys(files) if each not in found][:_FILES_PER_PROCESS]:
        try:
            records = run(waiting)
        except OpdocgenError as error:
            found[waiting[0]] = error
            continue
        answers = {each: records[_ANSWER + each] for each in waiting if _ANSWER + each in records}
        found |= answers or {waiting[0]: {"crash": records.get("crash", "no message")}}
    return found
