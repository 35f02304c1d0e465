"""Reads a default value from the bytes of an AttributeProto, which is all that onnxruntime gives.

A release of onnxruntime comes without onnx's message classes, and importing them takes longer than this does.
"""

import struct
from collections.abc import Iterator
from itertools import islice

from opdocgen.model.schema import AttributeType, Scalar, Verbatim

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
    """Gives the number and the bytes of each field of a protobuf message."""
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


def values(type_: AttributeType, serialized: bytes) -> list[Scalar]:
    """Gives the one value or the items of the list, for a type that is in `VALUE_FIELDS`."""
    return [_scalar(type_.item, data) for number, data in _fields(serialized) if number == VALUE_FIELDS[type_]]
