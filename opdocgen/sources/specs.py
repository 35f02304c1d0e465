"""What the text of a `--source` means."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from opdocgen.base.errors import OpdocgenError, unknown
from opdocgen.base.paths import expanded
from opdocgen.base.versions import parse_version
from opdocgen.catalog.schema import PACKAGES


class Kind(Enum):
    INSTALLED = auto()
    RELEASE = auto()
    DATA = auto()
    SCRIPT = auto()
    MODULE = auto()
    MODEL = auto()


# The suffixes that onnx.save knows, and that of onnxruntime's own format, which gets a message of its own.
_MODEL_SUFFIXES = (
    ".onnx",
    ".pb",
    ".onnxtxt",
    ".onnxtext",
    ".textproto",
    ".prototxt",
    ".pbtxt",
    ".txtpb",
    ".onnxjson",
    ".ort",
)
_FILE_KINDS = {
    ".json": Kind.DATA,
    ".yaml": Kind.DATA,
    ".yml": Kind.DATA,
    ".py": Kind.SCRIPT,
    **dict.fromkeys(_MODEL_SUFFIXES, Kind.MODEL),
}
_RELEASE = re.compile(r"((?:onnx|onnxruntime)(?:[-_][a-z0-9]+)*)\s*==\s*(.*)")


@dataclass(frozen=True, slots=True)
class Spec:
    kind: Kind
    name: str
    """The package, module or path."""
    version: str = ""

    @property
    def is_own(self) -> bool:
        return self.kind not in (Kind.INSTALLED, Kind.RELEASE)

    @property
    def is_path(self) -> bool:
        return self.kind in _FILE_KINDS.values()


def parse_spec(text: str) -> Spec:
    text = expanded(text.strip())
    if text.lower().startswith("module:"):
        return Spec(Kind.MODULE, text.partition(":")[2].strip())
    if kind := _FILE_KINDS.get(Path(text).suffix.lower()):
        return Spec(kind, text)
    if text.lower() in PACKAGES:
        return Spec(Kind.INSTALLED, text.lower())
    if match := _RELEASE.fullmatch(text.lower()):
        if parse_version(match[2]) is None:
            raise OpdocgenError(f"{text!r} names no release; write it as {match[1]}==1.22.1")
        return Spec(Kind.RELEASE, match[1].replace("_", "-"), match[2])
    forms = "write onnx, onnxruntime, onnxruntime==VERSION, module:NAME, or a .json, .yaml, .py or .onnx file"
    raise unknown("source", text, PACKAGES, forms)


def anchor_spec(text: str, folder: Path) -> str:
    """Gives the same source, with a relative path taken from `folder`."""
    spec = parse_spec(text)
    return str(folder / spec.name) if spec.is_path else text
