"""What ONNX says of each element type. A test holds these figures against onnx, NumPy and ml_dtypes."""

from msgspec import Struct

from opdocgen.catalog.schema import PACKAGES, Attribute, AttributeType, Schema


class FloatLayout(Struct, frozen=True):
    exponent_bits: int
    mantissa_bits: int
    largest: float
    smallest: float
    """The least value above 0."""
    has_nan: bool = True
    has_infinity: bool = True
    has_negative_zero: bool = True


class TypeFacts(Struct, frozen=True):
    number: int
    """In `TensorProto.DataType`."""
    opset: int = 1
    """The first at which an operator of ai.onnx takes or gives it."""
    ir_version: int | None = None
    """The one that added it, or None if ONNX 1.0 had it."""
    layout: FloatLayout | None = None


_FINITE = {"has_infinity": False}
_UNSIGNED_ZERO = {**_FINITE, "has_negative_zero": False}
_ONLY_NUMBERS = {**_FINITE, "has_nan": False}

TYPE_FACTS = {
    "float": TypeFacts(1, layout=FloatLayout(8, 23, (2 - 2**-23) * 2.0**127, 2**-149)),
    "uint8": TypeFacts(2),
    "int8": TypeFacts(3),
    "uint16": TypeFacts(4),
    "int16": TypeFacts(5),
    "int32": TypeFacts(6),
    "int64": TypeFacts(7),
    "string": TypeFacts(8),
    "bool": TypeFacts(9),
    "float16": TypeFacts(10, layout=FloatLayout(5, 10, 65504, 2**-24)),
    "double": TypeFacts(11, layout=FloatLayout(11, 52, (2 - 2**-52) * 2.0**1023, 2**-1074)),
    "uint32": TypeFacts(12),
    "uint64": TypeFacts(13),
    "complex64": TypeFacts(14),
    "complex128": TypeFacts(15),
    "bfloat16": TypeFacts(16, 13, 4, FloatLayout(8, 7, (2 - 2**-7) * 2.0**127, 2**-133)),
    "float8e4m3fn": TypeFacts(17, 19, 9, FloatLayout(4, 3, 448, 2**-9, **_FINITE)),
    "float8e4m3fnuz": TypeFacts(18, 19, 9, FloatLayout(4, 3, 240, 2**-10, **_UNSIGNED_ZERO)),
    "float8e5m2": TypeFacts(19, 19, 9, FloatLayout(5, 2, 57344, 2**-16)),
    "float8e5m2fnuz": TypeFacts(20, 19, 9, FloatLayout(5, 2, 57344, 2**-17, **_UNSIGNED_ZERO)),
    "uint4": TypeFacts(21, 21, 10),
    "int4": TypeFacts(22, 21, 10),
    "float4e2m1": TypeFacts(23, 23, 11, FloatLayout(2, 1, 6, 0.5, **_ONLY_NUMBERS)),
    "float8e8m0": TypeFacts(24, 24, 12, FloatLayout(8, 0, 2.0**127, 2**-127, **_UNSIGNED_ZERO)),
    "uint2": TypeFacts(25, 25, 13),
    "int2": TypeFacts(26, 25, 13),
    "float6e2m3": TypeFacts(27, 28, 14, FloatLayout(2, 3, 7.5, 0.125, **_ONLY_NUMBERS)),
    "float6e3m2": TypeFacts(28, 28, 14, FloatLayout(3, 2, 28, 0.0625, **_ONLY_NUMBERS)),
}
_TYPE_NUMBERS = {
    "to",
    "dtype",
    "output_dtype",
    "output_datatype",
    "output_type",
    "stash_type",
    "precision",
    "softmax_precision",
}


def holds_type_number(schema: Schema, attribute: Attribute) -> bool:
    """onnx and onnxruntime use these names for nothing else."""
    return schema.source in PACKAGES and attribute.type is AttributeType.INT and attribute.name in _TYPE_NUMBERS
