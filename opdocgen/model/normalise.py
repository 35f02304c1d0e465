"""The one place where schemas get their canonical spelling and order, whatever their source."""

import re
from dataclasses import replace
from functools import lru_cache

import msgspec

from opdocgen.base import OpdocgenError, limits
from opdocgen.base.conversion import Unquoted
from opdocgen.model import (
    Attribute,
    AttributeType,
    Default,
    Parameter,
    ParameterOption,
    Scalar,
    Schema,
    TypeConstraint,
    Verbatim,
    datatypes,
    domain_name,
    literal,
    shortest_float32,
    sorted_attributes,
)
from opdocgen.model.providers import full_provider
from opdocgen.model.release import Example, Kernel

_OPSETS = re.compile(r"(\d{1,9}) ?(?:(?:-|\u2013|\.\.|to) ?(\d{1,9})|(\+|- ?\*?))?", re.ASCII)
_NOT_FINITE = re.compile(r"[-+]?(inf|infinity|nan)", re.IGNORECASE)
_INFERRED = {int: AttributeType.INT, float: AttributeType.FLOAT, str: AttributeType.STRING}


def _bounded(text: str, what: str, limit: int) -> str:
    if len(text) > limit:
        raise OpdocgenError(f"{what} of {len(text):,} characters is over the limit of {limit:,}; shorten it")
    # JSON can spell half of a surrogate pair, which no file can hold.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def normalise_name(name: str) -> str:
    return _bounded(name.strip(), "a name", limits.NAME_CHARACTERS)


def _text(text: str) -> str:
    return _bounded(text, "a text", limits.TEXT_CHARACTERS).replace("\r\n", "\n")


def _type(spelling: str) -> str:
    if spelling.count("(") > limits.TYPE_NESTING:
        raise OpdocgenError(f"a type is nested more than {limits.TYPE_NESTING} levels deep; flatten it")
    return datatypes.canonical(normalise_name(spelling))


def _split_types(text: str) -> list[str]:
    """Splits at the commas that stand in no parentheses."""
    parts = [""]
    for piece in _text(text).rstrip(", ").split(","):
        is_open = parts[-1].count("(") > parts[-1].count(")")
        if is_open:
            parts[-1] = normalise_name(f"{parts[-1]},{piece}")
        else:
            parts.append(normalise_name(piece))
    return parts[1:]


@lru_cache(maxsize=1024)
def _types(spellings: tuple[str, ...]) -> tuple[str, ...]:
    """Gives the types in order. `float, double` is two, even where YAML takes it for one text."""
    return datatypes.ordered(_type(part) for spelling in spellings for part in _split_types(spelling))


def _scalar(value: Scalar, type_: AttributeType) -> Scalar:
    """Converts one value to the type, or raises ValueError."""
    if isinstance(value, Verbatim):
        return Verbatim(_text(value.text))
    if type_ is AttributeType.FLOAT:
        return shortest_float32(float(value))
    if type_ is AttributeType.INT and isinstance(value, int) and -(2**63) <= value < 2**63:
        return value
    if type_ is not AttributeType.INT and isinstance(value, str):
        text = _bounded(str(value), "a default", limits.TEXT_CHARACTERS)
        return text if type_ is AttributeType.STRING else Verbatim(text)
    raise ValueError


def _infer_type(name: str, default: Default) -> AttributeType:
    """Gives the type that a default is of, or raises ValueError."""
    items = default if isinstance(default, tuple) else (default,)
    kinds = {float if isinstance(each, Unquoted) and _NOT_FINITE.fullmatch(each) else type(each) for each in items}
    if Unquoted in kinds:
        raise OpdocgenError(
            f"attribute {name!r}: the default {literal(default)[:80]} has no quotes, and is no plain number or list; "
            "give the attribute a `type`, write the default as in 1.5 or [1, 1], or put a string in quotes"
        )
    if kinds == {int, float}:
        kinds = {float}
    if len(kinds) != 1 or (item := _INFERRED.get(kinds.pop())) is None:
        raise ValueError
    return AttributeType(f"{item}s") if isinstance(default, tuple) else item


def normalise_attribute(attribute: Attribute) -> Attribute:
    """Converts the default to the attribute's type, or takes the type from the default."""
    type_, default = attribute.type, attribute.default
    if default is not None:
        try:
            type_ = _infer_type(attribute.name, default) if type_ is AttributeType.UNDEFINED else type_
            if type_.is_list:
                items = default if isinstance(default, tuple) else (default,)
                default = tuple(_scalar(item, type_.item) for item in items)
            elif isinstance(default, tuple):
                raise ValueError
            else:
                default = _scalar(default, type_)
        except (ValueError, OverflowError):
            raise OpdocgenError(
                f"attribute {attribute.name!r}: the default {literal(default)[:80]} does not fit the type "
                f"{type_}; correct one of them, and put a string in quotes"
            ) from None
    return Attribute(normalise_name(attribute.name), type_, attribute.required, default, _text(attribute.description))


def _parameter(parameter: Parameter, variables: set[str]) -> Parameter:
    variadic = parameter.option is ParameterOption.VARIADIC
    type_ = normalise_name(parameter.type)
    return Parameter(
        normalise_name(parameter.name),
        type_ if type_ in variables else _type(type_),
        parameter.option,
        parameter.homogeneous or not variadic,
        max(parameter.min_arity, 0) if variadic else 1,
        parameter.differentiable,
        _text(parameter.description),
        parameter.option_is_known,
    )


def normalise_schema(schema: Schema, source: str) -> Schema:
    """Gives the schema in canonical form. One with no source of its own gets `source`."""
    check_writable(schema.bodies)
    if not 0 <= schema.version < 2**31:
        raise OpdocgenError(f"the version {schema.version} is no opset; number versions from 1")
    if max(map(len, (schema.attributes, schema.inputs, schema.outputs, schema.type_constraints))) > limits.MEMBERS:
        raise OpdocgenError(f"one of its lists is over the limit of {limits.MEMBERS:,} entries; shorten it")
    constraints = tuple(
        TypeConstraint(normalise_name(each.name), _types(each.types), _text(each.description))
        for each in schema.type_constraints
    )
    variables = {constraint.name for constraint in constraints}
    return replace(
        schema,
        name=normalise_name(schema.name),
        domain=domain_name(normalise_name(schema.domain)),
        source=normalise_name(schema.source or source),
        doc=_text(schema.doc),
        attributes=sorted_attributes(map(normalise_attribute, schema.attributes)),
        inputs=tuple(_parameter(each, variables) for each in schema.inputs),
        outputs=tuple(_parameter(each, variables) for each in schema.outputs),
        type_constraints=constraints,
        bodies=tuple(sorted(schema.bodies, key=lambda body: (body.opset, body.depends_on_node))),
    )


def normalise_provider(name: str) -> str:
    return full_provider(normalise_name(name))


def _with_opsets(kernel: Kernel) -> Kernel:
    """Reads the kernel's `opsets` into `first` and `last`."""
    match = _OPSETS.fullmatch(" ".join(str(kernel.opsets).split()))
    if not match or not 0 < int(match[1]) <= int(match[2] or match[1]):
        raise OpdocgenError(
            f"the kernel has the opsets {str(kernel.opsets)[:80]!r}; write each range as in 6-21, 6+ or 13"
        )
    first = int(match[1])
    if match[3]:
        return replace(kernel, opsets=f"{first}+", first=first, last=None)
    last = int(match[2] or first)
    return replace(kernel, opsets=f"{first}-{last}", first=first, last=last)


def normalise_kernel(kernel: Kernel) -> Kernel:
    types = {normalise_name(key): _types(spellings) for key, spellings in sorted(kernel.types.items())}
    domain, note = domain_name(normalise_name(kernel.domain)), _text(kernel.note).strip()
    name, provider = normalise_name(kernel.operator), normalise_provider(kernel.provider)
    terms = kernel.opsets, kernel.partial, note, kernel.unstated
    kernel = Kernel(name, provider, domain, kernel.first, kernel.last, types, *terms)
    return kernel if kernel.opsets is None else _with_opsets(kernel)


def normalise_example(example: Example) -> Example:
    domain = domain_name(normalise_name(example.domain))
    return Example(
        normalise_name(example.operator),
        normalise_name(example.name),
        _text(example.code),
        domain,
        _text(example.setup),
    )


def check_writable(value: object) -> None:
    """Refuses half of a surrogate pair in the texts that `_bounded` does not mend."""
    try:
        msgspec.msgpack.encode(value)
    except UnicodeEncodeError:
        raise OpdocgenError("a text holds half of a surrogate pair, such as \\ud800; remove it") from None
