"""Short texts about one schema: its signature, its opsets and its types."""

import json
import keyword
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from opdocgen.base import all_of
from opdocgen.base.files import fingerprint
from opdocgen.changes.wording import opset_range
from opdocgen.history import TypeSupport
from opdocgen.model import (
    DEFAULT_DOMAIN,
    MAKE_NODE_ARGUMENTS,
    Attribute,
    AttributeType,
    Default,
    Parameter,
    ParameterOption,
    Scalar,
    Schema,
    datatypes,
    is_known_optional,
    literal,
)
from opdocgen.model.conditions import Condition, condition_words
from opdocgen.notes import TypicalNode
from opdocgen.text import Inline, Span, code, joined, listing, one_line, phrase

_NOT_IN_ANCHORS = re.compile(r"[^A-Za-z0-9_.-]")
_WIDTH = 80
_SPELLED_OUT = 4
_OPTION_MARKS = {ParameterOption.SINGLE: "", ParameterOption.OPTIONAL: "?", ParameterOption.VARIADIC: "..."}


def _parameter(parameter: Parameter) -> str:
    name = parameter.name.removesuffix("...") + (_OPTION_MARKS[parameter.option] if parameter.option_is_known else "")
    return f"{name}: {parameter.type}" if parameter.type else name


def _attribute(attribute: Attribute) -> str:
    if attribute.default is not None:
        return f"{attribute.name}: {attribute.type} = {literal(attribute.default)}"
    return f"{attribute.name}{'' if attribute.required else '?'}: {attribute.type}"


def _wrapped(items: Iterable[str]) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) + 2 <= _WIDTH:
            lines[-1] += f" {item},"
        else:
            lines.append(f"    {item},")
    return lines


def signature(schema: Schema) -> str:
    """Writes the inputs, the attributes after `*`, and the outputs. `?` marks what is optional, `...` what repeats."""
    name = one_line(schema.name)
    inputs = [one_line(_parameter(each)) for each in schema.inputs]
    outputs = [one_line(_parameter(each)) for each in schema.outputs]
    attributes = [one_line(_attribute(each)) for each in schema.attributes]
    if attributes:
        attributes.insert(0, "*")
    returns = f") -> ({', '.join(outputs)})"
    on_one_line = f"{name}({', '.join(inputs + attributes)}{returns}"
    if len(on_one_line) <= _WIDTH:
        return on_one_line
    ending = [returns] if len(returns) <= _WIDTH else [") -> (", *_wrapped(outputs), ")"]
    return "\n".join([f"{name}(", *_wrapped(inputs), *_wrapped(attributes), *ending])


def signature_key(schema: Schema) -> Inline:
    """Explains those marks that the signature has."""
    options = {parameter.option for parameter in schema.parameters if parameter.option_is_known}
    has_bare_attribute = any(each.default is None and not each.required for each in schema.attributes)
    parts = []
    if ParameterOption.OPTIONAL in options or has_bare_attribute:
        parts.append(phrase(code("?"), " marks what may be left out."))
    if ParameterOption.VARIADIC in options:
        parts.append(phrase(code("..."), " marks what may be repeated."))
    if schema.attributes:
        parts.append(phrase("Attributes follow the ", code("*"), "."))
    return joined(parts, " ")


def sphinx_anchor(schema: Schema) -> str:
    name = f"{one_line(schema.domain)}.{one_line(schema.name)}-{schema.version}"
    return name if re.fullmatch(r"[\w.-]+", name, re.ASCII) else f"onnx-{fingerprint(name)}"


def sphinx_heading_anchor(*words: object) -> str:
    return re.sub(r"[^a-z0-9]+", "-", " ".join(map(str, words)).lower()).strip("-")


def onnx_page_name(domain: str, name: str) -> str:
    """Gives the file of an operator among onnx's own pages."""
    return f"onnx_{'' if domain == DEFAULT_DOMAIN else domain.replace('.', '')}_{name}.html"


def anchors_of(kind: str, names: Iterable[str]) -> list[str]:
    """Gives each member an anchor of its own, such as `input-X`."""
    anchors: dict[str, None] = {}
    for name in names:
        anchor = f"{kind}-{_NOT_IN_ANCHORS.sub('_', name)}"
        while anchor in anchors:
            anchor += "_"
        anchors[anchor] = None
    return list(anchors)


def member_anchors(schema: Schema) -> Iterator[tuple[str, str, str]]:
    """Gives the kind, the name and the anchor of each attribute, input and output."""
    for kind in ("attribute", "input", "output"):
        names = [each.name for each in getattr(schema, f"{kind}s")]
        yield from ((kind, *each) for each in zip(names, anchors_of(kind, names), strict=True))


def opsets_in_effect(schema: Schema) -> str:
    """Gives "opset 11", "opsets 11 to 12" or "opsets 13+"."""
    return f"{'opset' if schema.until == schema.version else 'opsets'} {opset_range(schema.version, schema.until)}"


@lru_cache(maxsize=1024)
def _type_list(types: tuple[str, ...]) -> Inline:
    """Lists a few types in full. Many are listed by container, with containers of the same elements together."""
    if len(types) <= _SPELLED_OUT:
        return listing(types)
    containers: dict[str, list[str]] = {}
    for container, alternatives in datatypes.by_container(types).items():
        containers.setdefault(alternatives, []).append(container)
    spans: list[Span] = []
    for alternatives, shared in containers.items():
        spans.append(Span("text", "; "))
        if len(shared) > 1 and alternatives.count("|") >= _SPELLED_OUT:
            spans += listing(datatypes.join(each, "E") for each in shared)
            spans += Span("text", " where E is "), Span("code", alternatives)
        else:
            spans += listing(datatypes.join(each, alternatives) for each in shared)
    return tuple(spans[1:])


def type_list(types: Iterable[str]) -> Inline:
    return _type_list(tuple(types))


def combination(
    types: Mapping[str, tuple[str, ...]], schema: Schema, separator: str | Inline = " and ", *, whole: bool = False
) -> Inline:
    """Lists the types of each variable. Parameters of a fixed type are named only if there is nothing else."""
    variables = {name: listed for name, listed in types.items() if schema.constraint(name)} or types
    parts = []
    for name, listed in variables.items():
        words = listing(listed) if whole else type_list(listed)
        parts.append(phrase(code(name), " = ", words) if listed else phrase(code(name), " left out"))
    return joined(parts, separator) or phrase("any")


_PLACEHOLDERS = {
    AttributeType.FLOAT: "1.0",
    AttributeType.STRING: '""',
    AttributeType.TENSOR: 'helper.make_tensor("value", 1, [1], [0.0])',
    AttributeType.GRAPH: 'helper.make_graph([], "graph", [], [])',
    AttributeType.SPARSE_TENSOR: "helper.SparseTensorProto()",
    AttributeType.TYPE_PROTO: "helper.make_tensor_type_proto(1, None)",
}
_MOST_REPEATS = 8


def python_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def value_names(
    parameters: Sequence[Parameter], taken: Sequence[str] = (), given: Collection[str] = (), group: Sequence[str] = ()
) -> list[str]:
    """Names the values that a node must give, and one at least. One that is skipped is the empty string.

    The node has the `given` optional ones too, and `group` names those of a variadic parameter.
    """
    needed = [at for at, each in enumerate(parameters) if not is_known_optional(each) or each.name in given] or [0]
    names: list[str] = []
    for position, parameter in enumerate(parameters[: needed[-1] + 1]):
        name = parameter.name.removesuffix("...") or "value"
        while name in names or name in taken:
            name += "_"
        if parameter.option is ParameterOption.VARIADIC:
            names += group or [f"{name}{number}" for number in range(min(max(parameter.fewest, 1), _MOST_REPEATS))]
        else:
            names.append(name if position in needed else "")
    return names


def _python_value(value: Default, type_: AttributeType) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(_python_value(each, type_) for each in value)}]"
    if isinstance(value, int | float):
        number = float(value) if type_.item is AttributeType.FLOAT else value
        return repr(number) if math.isfinite(number) else f'float("{number}")'
    text = value if isinstance(value, str) else value.text
    if type_.item is AttributeType.TENSOR:
        return f"parser.parse_node({python_string(f'y = Constant<value = {text}>()')}).attribute[0].t"
    if type_.item is not AttributeType.GRAPH:
        return python_string(text)
    lines = text.rstrip().split("\n")
    if lines[1:] and all(each.isprintable() and "\\" not in each and '"""' not in each for each in lines):
        return 'parser.parse_graph("""\n' + "".join(f"        {each}\n" for each in lines) + '    """)'
    return f"parser.parse_graph({python_string(text)})"


def _placeholder(attribute: Attribute, allowed: Sequence[Scalar]) -> str:
    value = _python_value(allowed[0], attribute.type) if allowed else _PLACEHOLDERS.get(attribute.type.item, "1")
    return f"[{value}]" if attribute.type.is_list else value


def node_call(
    schema: Schema, allowed: Callable[[str], Sequence[Scalar]], typical: TypicalNode, group: Sequence[str] = ()
) -> str:
    """Writes the call with all that a node must have. `allowed` gives the values that notes allow for an attribute."""
    inputs = value_names(schema.inputs, (), typical.inputs, group)
    arguments = [f"{python_string(schema.name)},"]
    for side, names in (("inputs", inputs), ("outputs", value_names(schema.outputs, inputs, typical.outputs))):
        arguments.append(f"{side}=[{', '.join(map(python_string, names))}],")
    if schema.domain != DEFAULT_DOMAIN:
        arguments.append(f"domain={python_string(schema.domain)},")
    afterwards, imports = [], "helper"
    for attribute in schema.attributes:
        name, remark = attribute.name, "  # required: set your own" if attribute.required else ""
        if name in typical.attributes:
            value = _python_value(typical.attributes[name], attribute.type)
            imports = "helper, parser" if value.lstrip("[").startswith("parser.") else imports
        elif attribute.required:
            value = _placeholder(attribute, allowed(name))
        else:
            continue
        if name.isidentifier() and name.isascii() and not keyword.iskeyword(name) and name not in MAKE_NODE_ARGUMENTS:
            arguments.append(f"{name}={value},{remark}")
        else:
            afterwards.append(f"node.attribute.append(helper.make_attribute({python_string(name)}, {value}))")
    call = ["node = helper.make_node(", *(f"    {argument}" for argument in arguments), ")"]
    return "\n".join([f"from onnx import {imports}", "", *call, *afterwards])


def partly(supports: Iterable[TypeSupport]) -> str:
    """Says what is missing of some types that run. What does not hold for all of them names its types."""
    alike: dict[tuple[Condition, ...], list[str]] = {}
    for support in supports:
        alike.setdefault(support.conditions, []).append(support.type)
    common = [each for each in next(iter(alike), ()) if all(each in conditions for conditions in alike)]
    parts = [condition_words(common)]
    for conditions, types in alike.items():
        if own := [each for each in conditions if each not in common]:
            elements = dict.fromkeys(map(datatypes.element_of, datatypes.ordered(types)))
            parts.append(f"for {all_of(list(elements))}, {condition_words(own)}")
    return "; ".join(filter(None, parts))
