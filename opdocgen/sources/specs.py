"""What the text of a `--source` means."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from opdocgen.base.errors import OpdocgenError, unknown
from opdocgen.base.versions import parse_version
from opdocgen.catalog.schema import PACKAGES


class Kind(Enum):
    INSTALLED = auto()
    RELEASE = auto()
    DATA = auto()
    SCRIPT = auto()
    MODULE = auto()
    MODEL = auto()


_FILE_KINDS = {
    ".json": Kind.DATA,
    ".yaml": Kind.DATA,
    ".yml": Kind.DATA,
    ".py": Kind.SCRIPT,
    ".onnx": Kind.MODEL,
}
_PACKAGE = re.compile(r"(onnx|onnxruntime(?:-[a-z]+)?)(?:\s*==\s*(.*))?")


@dataclass(frozen=True, slots=True)
class Spec:
    kind: Kind
    name: str
    version: str = ""


def parse_spec(text: str) -> Spec:
    text = text.strip()
    if text.lower().startswith("module:"):
        return Spec(Kind.MODULE, text.partition(":")[2].strip())
    if kind := _FILE_KINDS.get(Path(text).suffix.lower()):
        return Spec(kind, text)
    if text.lower() in PACKAGES:
        return Spec(Kind.INSTALLED, text.lower())
    if (match := _PACKAGE.fullmatch(text.lower())) and match[2] is not None:
        if parse_version(match[2]) is None:
            raise OpdocgenError(f"{text!r} names no release; write it as {match[1]}==1.22.1")
        return Spec(Kind.RELEASE, match[1], match[2])
    forms = "write onnx, onnxruntime, onnxruntime==VERSION, module:NAME, or a .json, .yaml, .py or .onnx file"
    raise unknown("source", text, PACKAGES, forms)


def anchor_spec(text: str, folder: Path) -> str:
    """The same source, with a relative path taken from `folder`."""
    spec = parse_spec(text)
    return str(folder / spec.name) if spec.kind in _FILE_KINDS.values() else text
