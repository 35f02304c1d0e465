"""What onnxruntime checks of a node before it looks for a kernel."""

from collections.abc import Iterator

from msgspec import Struct

from opdocgen.model import datatypes
from opdocgen.model.graph import NodeSignature, bound_values
from opdocgen.model.schema import PACKAGES, AttributeType, ParameterOption, Schema, parameter_at
from opdocgen.notes.reading import built_in_facts


class Diagnostic(Struct, frozen=True):
    """Something that stands in the way of a node or a model."""

    kind: str
    subject: str | None
    cause: str
    """What follows the operator's name, as in "has no attribute softcap"."""
    hint: str = ""
    """A way out other than another release."""


def short_type(type_: str) -> str:
    """Gives `float` for `tensor(float)`, and any other type as it is."""
    container, element = datatypes.split(type_)
    return element if container == "tensor(*)" else type_


def _attributes(form: NodeSignature, schema: Schema) -> Iterator[Diagnostic]:
    known = {attribute.name: attribute for attribute in schema.attributes}
    lists_none = not known and schema.source not in PACKAGES  # a user's entry may have no more than a name
    takes_any = schema.any_attribute or lists_none or built_in_facts(schema.key).takes_any_attribute
    for name, given in form.attributes.items():
        if name in known and known[name].type not in (given.type, AttributeType.UNDEFINED):
            yield Diagnostic("attribute-type", name, f"takes {known[name].type} for {name}, and not {given.type}")
        elif not (name in known or takes_any or name.startswith("__")):  # onnx leaves such names to tools
            hint = f"{name} is an input at this opset" if any(each.name == name for each in schema.inputs) else ""
            yield Diagnostic("unknown-attribute", name, f"has no attribute {name}", hint)
    for name, attribute in known.items():
        if attribute.required and name not in form.attributes:
            yield Diagnostic("missing-attribute", name, f"requires the attribute {name}")


def _counts(form: NodeSignature, schema: Schema) -> Iterator[Diagnostic]:
    sides = (
        ("input", form.inputs, schema.inputs, schema.min_inputs, schema.max_inputs),
        ("output", form.outputs, schema.outputs, schema.min_outputs, schema.max_outputs),
    )
    for side, given, parameters, fewest, most in sides:
        if most is not None and len(given) > most:
            yield Diagnostic(f"{side}-count", str(len(given)), f"has {len(given)} {side}s, and may have {most} at most")
        elif len(given) < fewest:
            missing = parameter_at(parameters, len(given)).name
            yield Diagnostic(f"{side}-count", str(len(given)), f"lacks the {side} {missing}")
        for parameter, type_ in zip(parameters, given, strict=False):
            if type_ is None and parameter.option is ParameterOption.SINGLE:
                yield Diagnostic(f"missing-{side}", parameter.name, f"lacks the {side} {parameter.name}")


def _declared_outputs(form: NodeSignature, schema: Schema) -> Iterator[Diagnostic]:
    """Reports an output that the model declares with another type than the node gives it."""
    if schema.defined_by != "onnx":
        return  # onnxruntime infers its own operators' types by code that it does not expose
    for position, (inferred, declared) in enumerate(zip(form.outputs, form.declared_outputs, strict=True)):
        if inferred and declared and inferred != declared and schema.outputs:
            name = parameter_at(schema.outputs, position).name
            cause = f"gives {short_type(inferred)} for {name}, which the model declares as {short_type(declared)}"
            yield Diagnostic("output-type", name, cause, "correct the declared type")


def _types(form: NodeSignature, schema: Schema) -> Iterator[Diagnostic]:
    """Reports the first input whose type the schema does not allow, or else any output of the wrong type."""
    first_of_variable: dict[str, tuple[str, str]] = {}
    for parameter, type_ in bound_values(schema.inputs, form.inputs):
        allowed = schema.resolve(parameter.type)
        if not (type_ and allowed):
            continue
        if type_ not in allowed:
            cause = f"does not allow {short_type(type_)} for {parameter.name}"
            yield Diagnostic("invalid-type", parameter.name, cause, f"it allows {', '.join(map(short_type, allowed))}")
            return
        name, first = first_of_variable.setdefault(parameter.type, (parameter.name, type_))
        if first != type_ and parameter.homogeneous:
            cause = f"has {short_type(first)} for {name} and {short_type(type_)} for {parameter.name}"
            yield Diagnostic("mixed-types", parameter.name, cause, "cast them to one type")
            return
    yield from _declared_outputs(form, schema)


def signature_obstacles(form: NodeSignature, schema: Schema) -> list[Diagnostic]:
    if not schema.parameters:  # a user's entry may have no more than a name
        return list(_attributes(form, schema))
    return [*_attributes(form, schema), *_counts(form, schema), *_types(form, schema)]
