"""The package `onnx_ops`, with one typed function per operator, and the pages that autodoc makes of it."""

import keyword
import math
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from opdocgen.formats.templating import Templates
from opdocgen.model import (
    DEFAULT_DOMAIN,
    Attribute,
    AttributeType,
    Default,
    Parameter,
    ParameterOption,
    Schema,
    Verbatim,
    literal,
)
from opdocgen.notes.showing import Addresses
from opdocgen.pages.phrases import python_string, value_names
from opdocgen.pages.site import Site
from opdocgen.text import rst

# What the generated modules use themselves, so that no function may shadow it.
MODULE_NAMES = frozenset(
    {"Any", "Sequence", "Value", "Outputs", "NodeProto", "TYPE_CHECKING", "annotations", "float", "int", "str", "tuple"}
)
_ANNOTATIONS = {AttributeType.FLOAT: "float", AttributeType.INT: "int", AttributeType.STRING: "str"}


def identifiers(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Makes distinct Python names. Valid ones stay, and others are mended and get underscores until they are free."""
    names, used = list(names), set(taken)
    result = {}
    for i in sorted(range(len(names)), key=lambda i: not names[i].isidentifier()):
        name = re.sub(r"\W+", "_", names[i].removesuffix("..."), flags=re.ASCII)
        # Autodoc hides, and mypy treats specially, what starts with an underscore.
        name = name if name[:1].isalpha() else f"x{name}"
        while keyword.iskeyword(name) or name in used:
            name += "_"
        used.add(name)
        result[i] = name
    return [result[i] for i in range(len(names))]


class Declaration(Struct, frozen=True):
    """The parts of one `def`."""

    arguments: list[str]
    """The source of each argument, with its annotation and default."""
    node: list[str]
    """The source of each argument of the `_node` that it returns."""
    inputs: list[str]
    """The Python name of each input, in the schema's order."""
    attributes: list[str]
    """The Python name of each attribute, in the schema's order."""


def _value(default: Default) -> str | None:
    """Writes a default as Python source, or gives None for one that has no such form."""
    if isinstance(default, Verbatim):
        return None
    if isinstance(default, tuple):
        items = [_value(item) for item in default]
        if None in items:
            return None
        return f"({items[0]},)" if len(items) == 1 else f"({', '.join(map(str, items))})"
    if isinstance(default, float) and not math.isfinite(default):
        return f'float("{default}")'
    return python_string(default) if isinstance(default, str) else literal(default)


def _attribute(name: str, attribute: Attribute) -> str:
    item = _ANNOTATIONS.get(attribute.type.item, "Any")
    annotation = f"Sequence[{item}]" if attribute.type.is_list else item
    if attribute.required:
        return f"{name}: {annotation}"
    value = None if attribute.default is None else _value(attribute.default)
    return f"{name}: {annotation} = {value}" if value else f"{name}: {annotation} | None = None"


def _inputs(names: list[str], inputs: tuple[Parameter, ...]) -> list[str]:
    fixed = list(zip(names, inputs, strict=True))
    variadic_name = None
    if inputs and inputs[-1].option is ParameterOption.VARIADIC:
        variadic_name, _ = fixed.pop()
    last_required = max((position for position, each in enumerate(inputs) if each.fewest), default=-1)
    arguments = []
    for position, (name, parameter) in enumerate(fixed):
        if parameter.fewest:
            arguments.append(f"{name}: Value")
        elif position < last_required:
            # An optional input before a required one must be passed, as None if it is left out.
            arguments.append(f"{name}: Value | None")
        else:
            arguments.append(f"{name}: Value | None = None")
    if fixed:
        arguments.append("/")
    if variadic_name:
        arguments.append(f"*{variadic_name}: Value")
    return arguments


def _node_arguments(schema: Schema, inputs: list[str], attributes: list[str], wanted: str) -> list[str]:
    values = list(inputs)
    if values and schema.inputs[-1].option is ParameterOption.VARIADIC:
        values[-1] = f"*{values[-1]}"
    # By ONNX's convention, an attribute of this name tells how many outputs a node has.
    counts = [name for name, each in zip(attributes, schema.attributes, strict=True) if each.name == "num_outputs"]
    outputs = [each.name.removesuffix("...") for each in schema.outputs]
    count = " or ".join([wanted, *counts, str(len(value_names(schema.outputs)))])
    arguments = [python_string(schema.name), python_string("" if schema.domain == DEFAULT_DOMAIN else schema.domain)]
    arguments += f"[{', '.join(values)}]", f"[{', '.join(map(python_string, outputs))}]", count
    for name, attribute in zip(attributes, schema.attributes, strict=True):
        default = None if attribute.default is None or attribute.required else _value(attribute.default)
        # An argument may be called `float`, so a default that needs that name is always set on the node.
        known = default if default and "float(" not in default else "None"
        arguments.append(f'({python_string(attribute.name)}, "{attribute.type.upper()}", {name}, {known})')
    return arguments


def declare(schema: Schema) -> Declaration:
    """Gives the function of one version: its inputs by position, and its attributes by keyword."""
    # Attributes are passed by name, so they have the first claim on theirs.
    attributes = identifiers(each.name for each in schema.attributes)
    inputs = identifiers((each.name for each in schema.inputs), attributes)
    arguments = _inputs(inputs, schema.inputs)
    if not (arguments and arguments[-1].startswith("*")):
        arguments.append("*")
    [wanted] = identifiers(["outputs"], [*attributes, *inputs])
    arguments += *map(_attribute, attributes, schema.attributes), f"{wanted}: Outputs = None"
    return Declaration(arguments, _node_arguments(schema, inputs, attributes, wanted), inputs, attributes)


MARKUP = rst
ADDRESSES = Addresses(top="")


def _inside_docstring(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"""', r"\"\"\"")


def render(site: Site, templates: Templates) -> Iterator[tuple[str, str]]:
    # In lower case, so that no two modules are one file where case is ignored.
    folders = (site.folder(domain).lower() for domain in site.domains)
    modules = dict(zip(site.domains, identifiers(folders, {"index"}), strict=True))
    yield "index.rst", templates.render("autodoc/index.rst.jinja", site=site, modules=modules)
    yield "onnx_ops/__init__.py", templates.render("autodoc/package.py.jinja", site=site)
    yield "onnx_ops/py.typed", ""
    for domain, operators in site.domains.items():
        functions = []
        for name, operator in zip(identifiers((op.name for op in operators), MODULE_NAMES), operators, strict=True):
            declaration = declare(operator.latest)
            variables = {
                "site": site,
                "operator": operator,
                "schema": operator.latest,
                "declaration": declaration,
            }
            docstring = _inside_docstring(templates.render("autodoc/docstring.rst.jinja", **variables))
            functions.append(
                {"name": name, "summary": site.summary(operator), "declaration": declaration, "docstring": docstring}
            )
        variables = {"site": site, "domain": domain, "module": modules[domain], "functions": functions}
        yield f"onnx_ops/{modules[domain]}.py", templates.render("autodoc/module.py.jinja", **variables)
        yield f"{modules[domain]}.rst", templates.render("autodoc/domain.rst.jinja", **variables)
