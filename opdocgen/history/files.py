"""The files of the built-in release history: what the published wheels of onnxruntime hold, without any text.

Each line is one JSON array, without its last fields if those have their default. `signatures/` has each signature
once, under an id, and `revisions/` what follows from comparing them. All else lies in the folder of one provider's
package. There, `upgrades` follow from comparing its releases, and any other line has the wheels that it holds for, as
in `1.16.0-1.19.2 1.21.0-`. An open range includes the newest wheel, so a new release changes only what differs.
"""

import gzip
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

import msgspec

from opdocgen.base import DATA
from opdocgen.history import ExecutionMode, ValueStatus
from opdocgen.model import (
    Attribute,
    AttributeType,
    Default,
    Parameter,
    ParameterOption,
    Schema,
    SupportLevel,
    TypeConstraint,
    datatypes,
    finite,
)
from opdocgen.model.conditions import Condition
from opdocgen.model.release import Kernel

T = TypeVar("T")

FOLDER = DATA / "history"
OPSETS = "onnx-opsets.jsonl"

VersionKey = tuple[str, str, int]
"""A domain, a name and a version."""


class WheelLine(msgspec.Struct, array_like=True):
    """One published release of a provider's package, with its limits."""

    distribution: str
    version: str
    ir_version: int | None
    loadable_opsets: dict[str, int]
    newest_schemas: dict[str, int]
    host: str = ""
    """For a package with no schemas of its own, the release of onnxruntime whose schemas and limits it has."""

    @property
    def runtime_version(self) -> str:
        return self.host or self.version


class OpsetLine(msgspec.Struct, array_like=True):
    """The first release of onnx that has an opset."""

    domain: str
    opset: int
    release: str
    ir_version: int


class AttributeFields(msgspec.Struct, array_like=True):
    """An attribute without its description."""

    name: str
    type: AttributeType
    default: Default | None = None
    required: bool = False


class ParameterFields(msgspec.Struct, array_like=True):
    """An input or output without its description."""

    name: str
    type: str
    option: ParameterOption
    min_arity: int = 1
    homogeneous: bool = True


class SignatureLine(msgspec.Struct, array_like=True):
    """One signature of one version of an operator."""

    name: str
    version: int
    marks: list[str]
    """Any of `extension`, `deprecated` and `experimental`."""
    attributes: list[AttributeFields]
    inputs: list[ParameterFields]
    outputs: list[ParameterFields]
    constraints: list[tuple[str, str]]
    id: str = ""


class SchemasLine(msgspec.Struct, array_like=True):
    """The signatures that exactly these wheels have. The wheels of one release do not always have the same."""

    ids: str
    wheels: str


class KernelLine(msgspec.Struct, array_like=True):
    """One kernel of the provider that its file is named after."""

    name: str
    first: int
    last: int | None
    types: dict[str, str]
    wheels: str
    opsets: str | None = None
    note: str = ""


class SupportLine(msgspec.Struct, array_like=True):
    """Some types of one version that run in one mode. Each range of its wheels is one support statement."""

    name: str
    version: int
    types: str
    mode: ExecutionMode
    first_opset: int
    last_opset: int | None
    wheels: str
    parameter: str = ""
    conditions: tuple[Condition, ...] = ()


class CorrectionLine(msgspec.Struct, array_like=True):
    """Some types of one version for which real sessions did not do what the rules predict. None is a refusal."""

    name: str
    version: int
    types: str
    predicted: ExecutionMode | None
    real: ExecutionMode | None
    first_opset: int
    last_opset: int
    wheels: str
    fails_when_run: bool = False
    parameter: str = ""


class ValuesLine(msgspec.Struct, array_like=True):
    """Some values of one attribute that fare alike. None is a made-up value."""

    name: str
    version: int
    attribute: str
    values: list[int | str | None]
    status: ValueStatus
    wheels: str


V = TypeVar("V", SupportLine, CorrectionLine, ValuesLine)
_FILE_KINDS: dict[type, str] = {
    ValuesLine: "values",
    SchemasLine: "schemas",
    KernelLine: "kernels",
    SupportLine: "support",
    CorrectionLine: "corrections",
}


def wheels_file(package: str) -> str:
    return f"{package}/wheels.jsonl"


def signatures_file(domain: str) -> str:
    return f"signatures/{domain}.jsonl"


def revisions_file(domain: str) -> str:
    return f"revisions/{domain}.jsonl"


def upgrades_file(package: str, domain: str) -> str:
    """These lines repeat much, and follow from the others, so they are compressed."""
    return f"{package}/{domain}.upgrades.jsonl.gz"


def package_file(package: str, domain: str, line_type: type) -> str:
    return f"{package}/{domain}.{_FILE_KINDS[line_type]}.jsonl"


@cache
def read_types(text: str) -> tuple[str, ...]:
    types = []
    for group in filter(None, text.split(";")):
        container, elements = datatypes.split(group) if "(" in group else ("tensor(*)", group)
        types += [datatypes.join(container, element) for element in elements.split("|")]
    return tuple(types)


@cache
def read_wheels(versions: tuple[str, ...], text: str) -> tuple[str, ...]:
    having: list[str] = []
    for run in text.split():
        first, _, last = run.partition("-")
        having += versions[versions.index(first) : versions.index(last or versions[-1]) + 1]
    return tuple(having)


def _parameters(lines: Iterable[ParameterFields]) -> tuple[Parameter, ...]:
    return tuple(Parameter(each.name, each.type, each.option, each.homogeneous, each.min_arity) for each in lines)


def _outline(schema: Schema) -> tuple[object, ...]:
    attributes = [(each.name, each.type, finite(each.default), each.required) for each in schema.attributes]
    parameters = [(each.name, each.type, each.option, each.min_arity, each.homogeneous) for each in schema.parameters]
    constraints = [(each.name, frozenset(each.types)) for each in schema.type_constraints]
    marks = schema.extension, schema.deprecated, schema.support_level
    return marks, attributes, len(schema.inputs), parameters, constraints


def has_same_signature(one: Schema, other: Schema) -> bool:
    """Compares all that a `SignatureLine` keeps."""
    return _outline(one) == _outline(other)


def to_schema(domain: str, line: SignatureLine) -> Schema:
    attributes = (Attribute(each.name, each.type, each.required, each.default) for each in line.attributes)
    return Schema(
        name=line.name,
        domain=domain,
        version=line.version,
        source="onnxruntime",
        extension="extension" in line.marks,
        support_level=SupportLevel.EXPERIMENTAL if "experimental" in line.marks else SupportLevel.COMMON,
        deprecated="deprecated" in line.marks,
        attributes=tuple(attributes),
        inputs=_parameters(line.inputs),
        outputs=_parameters(line.outputs),
        type_constraints=tuple(TypeConstraint(name, read_types(types)) for name, types in line.constraints),
    )


def to_kernel(domain: str, provider: str, line: KernelLine) -> Kernel:
    types = {variable: read_types(text) for variable, text in line.types.items()}
    return Kernel(line.name, provider, domain, line.first, line.last, types, line.opsets, note=line.note)


def read_package_lines(package: str, domain: str, type_: type[T]) -> list[T]:
    return read_lines(package_file(package, domain, type_), type_)


def lines_about(key: VersionKey, package: str, type_: type[V]) -> list[V]:
    """Gives the lines of one provider's package that are about one version of an operator."""
    domain, name, version = key
    lines = lines_by_name(package_file(package, domain, type_), type_).get(name, ())
    return [line for line in lines if line.version == version]


@cache
def lines_by_name(name: str, type_: type[Any]) -> dict[str, list[Any]]:
    """Gives the lines of a file by the name of their operator."""
    grouped: dict[str, list[Any]] = {}
    for line in read_lines(name, type_):
        grouped.setdefault(line.name, []).append(line)
    return grouped


def read_lines(name: str, type_: type[T]) -> list[T]:
    path = FOLDER / name
    content = path.read_bytes() if path.exists() else b""
    return msgspec.json.Decoder(type_).decode_lines(gzip.decompress(content) if path.suffix == ".gz" else content)
