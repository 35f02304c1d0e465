"""A plugin provider as a source: a published package, or a library. It is loaded into the installed onnxruntime."""

from dataclasses import replace
from pathlib import Path

from opdocgen.base import log
from opdocgen.model.release import Release
from opdocgen.sources.packages.reading import interpreter_path
from opdocgen.sources.specs import library_name
from opdocgen.sources.walking.child import stopped, walk
from opdocgen.sources.walking.records import to_release
from opdocgen.walker import Record

_ADVICE = "check that onnxruntime can load it, and that this machine has a device for it"


def _release(records: Record, name: str) -> Release:
    """Gives the release of onnxruntime that was the host, with the plugin as its only build."""
    if "crash" in records:
        raise stopped(name, records["crash"], _ADVICE)
    release = to_release(records, "onnxruntime")
    return replace(release, builds=(replace(release.builds[0], name=name),))


def read_plugin_library(path: Path, provider: str, python: str | None) -> Release:
    """`provider` is the name of the one to read, or empty for all that the library holds."""
    records = walk(str(path), ["plugin", str(path), provider], python, if_failed=_ADVICE)
    return _release(records, f"{library_name(path)} {records.get('plugin_version', '')}".strip())


def read_plugin_package(distribution: str, version: str, python: str | None) -> Release:
    """What a plugin lists depends on the host and the device, so the reading is not cached."""
    from opdocgen.sources.packages import wheels  # slow to import, and most runs download nothing

    name = f"{distribution} {version}"
    with wheels.installed(distribution, version, interpreter_path(python)) as folder:
        log.info("Reading %s==%s", distribution, version)
        return _release(walk(name, ["plugin-package", distribution, str(folder)], python, if_failed=_ADVICE), name)
