"""Runs the walker in a child process, so that a native crash becomes a message, and makes a release of its records."""

import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import msgspec

from opdocgen import walker
from opdocgen.base import OpdocgenError, limits
from opdocgen.model import (
    PACKAGES,
    AttributeType,
    Scalar,
    Verbatim,
    domain_name,
    is_standard,
)
from opdocgen.model.providers import PLUGINS
from opdocgen.model.release import LOCAL_BUILD, Limits, Release
from opdocgen.sources.snapshots import Package, SavedBuild, Snapshot, normalise, unpack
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


_NO_LIMIT = 2**31 - 1
_REPOSITORY_PATH = re.compile(r".*\b((onnx)/defs/.+|(onnxruntime)/core/.+)")


def _default(type_: AttributeType, serialized: bytes, texts: list[str]) -> object:
    if type_ in VALUE_FIELDS:
        values = _values_in(type_, serialized)
    elif has_value(serialized):
        values = [Verbatim(text) for text in texts or [f"AttributeProto {serialized.hex()}"]]
    else:
        values = []
    return values if type_.is_list else next(iter(values), None)


def _complete_schema(schema: Record, package: str) -> None:
    """Fills in, in place, what the walker leaves to us."""
    # onnxruntime compiles onnx's definitions in; only the file tells its own additions from them.
    path = _REPOSITORY_PATH.match(re.sub(r"[/\\]+", "/", schema.get("file", "")))
    is_own = package == "onnxruntime" and not (path and path[2])
    schema["extension"] = is_own and is_standard(domain_name(schema["domain"]))
    if path and package in PACKAGES:
        # Which release of onnx those are from is not known, so their lines would mean nothing.
        schema["location"] = {"file": path[1], "line": schema["line"] if package in path.groups() else None}
    for attribute in schema["attributes"]:
        attribute["type"] = AttributeType.numbered(attribute["type"])
        if serialized := bytes.fromhex(attribute.pop("default", "")):
            attribute["default"] = _default(attribute["type"], serialized, attribute.get("default_texts", []))


def _package(records: Record, name: str) -> Package:
    version = records.get("version", "")
    numbers = records.get("opsets", {}).items() or ((each["domain"], each["version"]) for each in records["schemas"])
    opsets = dict(sorted((domain_name(domain), number) for domain, number in numbers))
    loadable = {domain_name(domain): opset for domain, opset in records.get("loadable_opsets", {}).items()}
    builds = []
    providers = tuple(records.get("kernel_providers", ()))
    if providers and name != "onnxruntime":
        builds.append(SavedBuild(name, providers=providers))
    elif providers:
        distribution = records["distribution"]
        build = f"{distribution} {version}" if distribution else f"{name} {version}{LOCAL_BUILD}"
        builds.append(SavedBuild(build, records["platform"], providers))
    return Package(
        name,
        version,
        opsets=opsets,
        has_text=records.get("has_text", True),
        limits=Limits(records.get("ir_version"), dict(sorted(loadable.items()))),
        builds=tuple(builds),
    )


def to_release(records: Record, name: str) -> Release:
    """Completes the records in place, and reads them as a snapshot of one package."""
    for schema in records["schemas"]:
        _complete_schema(schema, name)
    kernels = records.get("kernels", [])
    for kernel in kernels:
        if kernel["last"] >= _NO_LIMIT:
            kernel["last"] = None
    data = {"operators": records["schemas"], "kernels": kernels, "examples": records.get("examples", [])}
    snapshot = replace(msgspec.convert(data, Snapshot), packages=(_package(records, name),))
    [release] = unpack(normalise(snapshot, name))
    unlisted = [provider for provider in records.get("providers", []) if provider not in release.providers]
    if release.builds and "crash" not in records:
        # Any other provider that the listing passes over has no kernels that could be missed.
        unlisted = [provider for provider in unlisted if provider in PLUGINS]
    return replace(release, unlisted_providers=tuple(unlisted))


VALUE_FIELDS = {"float": 2, "int": 3, "string": 4, "floats": 7, "ints": 8, "strings": 9}
_OTHER_FIELDS = {"name": 1, "doc_string": 13, "type": 20}
_VARINT, _FIXED_64, _DELIMITED, _FIXED_32 = 0, 1, 2, 5


def _varint(data: Iterator[int], byte: int) -> int:
    value, shift = byte & 0x7F, 7
    while byte & 0x80:
        byte = next(data)
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value


def _fields(serialized: bytes) -> Iterator[tuple[int, bytes]]:
    data = iter(serialized)
    for byte in data:
        number, wire_type = divmod(_varint(data, byte), 8)
        if wire_type == _VARINT:
            yield number, struct.pack("<Q", _varint(data, next(data)))
        else:
            size = _varint(data, next(data)) if wire_type == _DELIMITED else {_FIXED_64: 8, _FIXED_32: 4}[wire_type]
            yield number, bytes(islice(data, size))


def _scalar(type_: AttributeType, data: bytes) -> Scalar:
    if type_ is not AttributeType.STRING:
        number: float = struct.unpack("<f" if type_ is AttributeType.FLOAT else "<q", data)[0]
        return number
    try:
        return data.decode()
    except UnicodeDecodeError:
        return Verbatim(repr(data))


def has_value(serialized: bytes) -> bool:
    return any(number not in _OTHER_FIELDS.values() for number, _ in _fields(serialized))


def _values_in(type_: AttributeType, serialized: bytes) -> list[Scalar]:
    """Gives the one value or the items of the list, for a type that is in `VALUE_FIELDS`."""
    return [_scalar(type_.item, data) for number, data in _fields(serialized) if number == VALUE_FIELDS[type_]]
