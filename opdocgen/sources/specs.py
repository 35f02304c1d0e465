"""What the text of a `--source` means."""

import os
import re
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from opdocgen.base import OpdocgenError, hosts_only, unknown
from opdocgen.base.files import expanded
from opdocgen.base.ranges import parse_version
from opdocgen.model import PACKAGES


class SourceKind(Enum):
    """The ways in which a source is read."""

    INSTALLED = auto()
    RELEASE = auto()
    DATA = auto()
    FOLDER = auto()
    COMMITTED = auto()
    SCRIPT = auto()
    MODULE = auto()
    MODEL = auto()
    LIBRARY = auto()
    PLUGIN = auto()


DATA_SUFFIXES = (".json", ".yaml", ".yml")
# The suffixes that onnx.save knows, and that of onnxruntime's own format, which gets a message of its own.
_TEXT_MODEL_SUFFIXES = (".onnxtxt", ".onnxtext", ".textproto", ".prototxt", ".pbtxt", ".txtpb", ".onnxjson")
_MODEL_SUFFIXES = (".onnx", ".pb", *_TEXT_MODEL_SUFFIXES, ".ort")
_FILE_KINDS = {
    ".py": SourceKind.SCRIPT,
    **dict.fromkeys(DATA_SUFFIXES, SourceKind.DATA),
    **dict.fromkeys(_MODEL_SUFFIXES, SourceKind.MODEL),
}
# Around the name stands what differs between machines: `lib`, the tag of a Python extension, a version and the suffix.
_LIBRARY = re.compile(
    r"(?:lib(?!rar))?(?P<name>.+?)(?:\.(?:cpython-|cp\d|abi3)[\w-]*)?(?:\.\d+)*\.(?:so(?:\.\d+)*|dylib|dll|pyd)",
    re.IGNORECASE,
)
_SCRIPT_WITH_FUNCTION = re.compile(r"(.*\.py) *: *(\w+)(?:\(\))?", re.IGNORECASE)
_RELEASE = re.compile(r"((?:onnx|onnxruntime)(?:[-_][a-z0-9]+)*)\s*==\s*(.*)")
FORMS = (
    "onnx, onnxruntime, onnxruntime==VERSION, module:NAME, git:REV:PATH, a folder, "
    "or a .json, .yaml, .py, .onnx or .so file"
)


class Spec(Struct, frozen=True):
    """One source, as it was named."""

    kind: SourceKind
    name: str
    """The package, module or path."""
    version: str = ""
    """The version of a package, or git's revision."""
    function: str = ""
    """What to call once a script or module is imported, or the provider to read from a plugin."""

    @property
    def is_file(self) -> bool:
        return self.kind in (
            SourceKind.DATA,
            SourceKind.SCRIPT,
            SourceKind.MODEL,
            SourceKind.LIBRARY,
            SourceKind.PLUGIN,
        )


INSTALLED = Spec(SourceKind.INSTALLED, "onnxruntime")


def is_model_path(text: str) -> bool:
    return Path(text).suffix.lower() in _MODEL_SUFFIXES


def is_plugin_package(distribution: str) -> bool:
    return distribution.startswith("onnxruntime-ep-")


def is_package(spec: Spec) -> bool:
    """Tells onnx and the builds of onnxruntime, installed or not."""
    return spec.kind in (SourceKind.INSTALLED, SourceKind.RELEASE) and not is_plugin_package(spec.name)


def library_name(path: Path) -> str:
    """Gives `ops` for `libops.so.1`, `libops.dylib`, `ops.dll` and `ops.cp311-win_amd64.pyd` alike."""
    match = _LIBRARY.fullmatch(path.name)
    return match["name"] if match and match["name"] not in PACKAGES else path.name


def _with_prefix(text: str) -> Spec | None:
    prefix, _, rest = text.partition(":")
    first, _, second = (part.strip() for part in rest.partition(":"))
    if rest and prefix.lower() == "module":
        return Spec(SourceKind.MODULE, first, function=second.removesuffix("()"))
    if rest and prefix.lower() == "plugin":
        if not (first and second):
            raise OpdocgenError(f"the plugin {rest!r} lacks a name or a path; write it as in Acme:libacme.so")
        return Spec(SourceKind.PLUGIN, expanded(second), function=first)
    if rest and prefix.lower() == "git":
        if not (first and second):
            raise OpdocgenError(f"{text!r} lacks a revision or a path; write it as in git:main:ops.yaml")
        if match := _SCRIPT_WITH_FUNCTION.fullmatch(second):
            return Spec(SourceKind.COMMITTED, expanded(match[1]), first, function=match[2])
        return Spec(SourceKind.COMMITTED, expanded(second), first)
    return None


def parse_spec(text: str, folder: Path = Path()) -> Spec:
    """Tells what kind of source a text names. A relative path is looked for in `folder`."""
    text = expanded(text.strip())
    if re.match(r"\w{2,}://", text):
        raise OpdocgenError(f"a source cannot be an address, as that at {hosts_only(text)} is; download the file")
    if spec := _with_prefix(text):
        return spec
    if text.lower() in PACKAGES:
        return Spec(SourceKind.INSTALLED, text.lower())
    # Unlike Path.is_dir, this takes a name that is too long for no folder.
    if text.endswith(("/", os.sep)) or (text and os.path.isdir(folder / text)):  # noqa: PTH112
        return Spec(SourceKind.FOLDER, text)
    if match := _SCRIPT_WITH_FUNCTION.fullmatch(text):
        return Spec(SourceKind.SCRIPT, match[1], function=match[2])
    if kind := _FILE_KINDS.get(Path(text).suffix.lower()):
        return Spec(kind, text)
    if _LIBRARY.fullmatch(Path(text).name):
        return Spec(SourceKind.LIBRARY, text)
    if match := _RELEASE.fullmatch(text.lower()):
        if parse_version(match[2]) is None:
            raise OpdocgenError(f"{text!r} names no release; write it as {match[1]}==1.22.1")
        return Spec(SourceKind.RELEASE, match[1].replace("_", "-"), match[2])
    raise unknown("source", text, PACKAGES, f"write {FORMS}")


def anchor_spec(text: str, folder: Path) -> str:
    """Gives the same source, with a relative path taken from `folder`."""
    spec = parse_spec(text, folder)
    path = folder / spec.name
    with_function = f"{path}:{spec.function}" if spec.function else str(path)
    if spec.kind is SourceKind.COMMITTED:
        return f"git:{spec.version}:{with_function}"
    if spec.kind is SourceKind.PLUGIN:
        return f"plugin:{spec.function}:{path}"
    if spec.kind is SourceKind.FOLDER:
        return f"{path}/"  # so that ./onnx is not taken for the package
    return with_function if spec.is_file else text
