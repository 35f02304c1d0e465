"""Writes single lines and fields of the history, which opdocgen/history/files.py reads."""

import hashlib
from collections.abc import Iterable, Sequence

import msgspec

from opdocgen.base.ranges import consecutive
from opdocgen.history import ReleaseSupport, SupportStatement, extended
from opdocgen.history.files import AttributeFields, KernelLine, ParameterFields, SignatureLine
from opdocgen.model import Parameter, Schema, SupportLevel, datatypes, finite
from opdocgen.model.release import Kernel


def write_types(types: Iterable[str]) -> str:
    """Gives `float|double;seq(tensor(float))` for three types. A bare element type is a tensor."""
    groups = []
    for container, alternatives in datatypes.by_container(types).items():
        elements = alternatives.replace(" ", "")
        groups.append(elements if container == "tensor(*)" else datatypes.join(container, elements))
    return ";".join(groups)


def write_wheels(versions: Sequence[str], having: set[str]) -> str:
    """Writes some of the versions as ranges. `versions` are all those of one distribution, oldest first."""
    written = []
    for run in consecutive(position for position, version in enumerate(versions) if version in having):
        first, last = versions[run[0]], versions[run[-1]]
        written.append(f"{first}-" if last == versions[-1] else f"{first}-{last}")
    return " ".join(written)


def _parameter_lines(parameters: Iterable[Parameter]) -> list[ParameterFields]:
    return [ParameterFields(each.name, each.type, each.option, each.min_arity, each.homogeneous) for each in parameters]


def signature_line(schema: Schema) -> SignatureLine:
    """Keeps the signature alone, and leaves the id to be filled in."""
    marks = {
        "extension": schema.extension,
        "deprecated": schema.deprecated,
        "experimental": schema.support_level is SupportLevel.EXPERIMENTAL,
    }
    return SignatureLine(
        name=schema.name,
        version=schema.version,
        marks=[mark for mark, holds in marks.items() if holds],
        attributes=[
            AttributeFields(each.name, each.type, finite(each.default), each.required) for each in schema.attributes
        ],
        inputs=_parameter_lines(schema.inputs),
        outputs=_parameter_lines(schema.outputs),
        constraints=[(each.name, write_types(each.types)) for each in schema.type_constraints],
    )


def with_id(line: SignatureLine) -> SignatureLine:
    """Names a signature after its content, so that a new one changes no other line."""
    return msgspec.structs.replace(line, id=hashlib.sha256(msgspec.json.encode(line)).hexdigest()[:7])


def kernel_line(kernel: Kernel) -> KernelLine:
    types = {variable: write_types(listed) for variable, listed in kernel.types.items()}
    return KernelLine(
        kernel.operator,
        kernel.first,
        kernel.last,
        types,
        "",
        str(kernel.opsets) if kernel.opsets else None,
        kernel.note,
    )


def statements_over(steps: Iterable[ReleaseSupport]) -> list[SupportStatement]:
    """Turns what each release runs, oldest first, into statements."""
    found: list[SupportStatement] = []
    previous = None
    for step in steps:
        found, previous = extended(found, previous, step), step
    return found
