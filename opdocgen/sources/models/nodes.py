"""Reads the nodes of models, with their types."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from opdocgen.base import OpdocgenError, limits
from opdocgen.model import datatypes
from opdocgen.model.graph import FixedBody, Import, Model, NodeAttribute, NodeSignature, ValueTypes
from opdocgen.model.schema import AttributeType, domain_name
from opdocgen.sources.models.files import OUT_OF_MEMORY_ADVICE, check_model_file
from opdocgen.sources.walking.child import stopped, walk, walk_each
from opdocgen.walker import Record

_ADVICE = "check it with onnx.checker"


def _types(listed: list[str | None]) -> ValueTypes:
    return tuple(type_ and datatypes.canonical(type_) for type_ in listed)


def to_model(path: Path, record: Record) -> Model:
    forms: list[NodeSignature] = []
    for each in record["forms"]:
        attributes = {}
        for attribute in each["attributes"]:
            value = tuple(attribute["value"]) if isinstance(attribute["value"], list) else attribute["value"]
            type_ = AttributeType.numbered(attribute["type"])
            attributes[attribute["name"]] = NodeAttribute(type_, value)
        form = NodeSignature(
            domain=domain_name(each["domain"]),
            name=each["name"],
            opset=each["opset"],
            attributes=attributes,
            inputs=_types(each["inputs"]),
            outputs=_types(each["outputs"]),
            declared_outputs=_types(each["declared_outputs"]),
            nodes=tuple(each["nodes"]),
            rank=each["rank"],
            version=each.get("version"),
            is_local=each.get("is_local", False),
            has_body=each.get("has_body"),
            # The forms of a body are always complete before that of its node.
            body=tuple(forms[position] for position in dict.fromkeys(each["body"])) if "body" in each else None,
            fixed_body=FixedBody(*each["fixed_body"]) if "fixed_body" in each else None,
        )
        forms.append(form)
    opsets = {domain_name(domain): opset for domain, opset in record["opsets"]}
    imports = tuple(Import(domain_name(domain), *rest) for domain, *rest in record["imports"])
    weights = record["external_values"], record["transforms_weights"]
    return Model(record.get("binary", str(path)), record["ir_version"], opsets, tuple(forms), imports, *weights)


def _walk(subject: str, job: str, *arguments: object) -> Record:
    command = [job, str(limits.SUBGRAPH_NESTING), *map(str, arguments)]
    return walk(subject, command, if_out_of_memory=OUT_OF_MEMORY_ADVICE, if_failed=_ADVICE)


def _model_or_error(path: Path, record: Record | OpdocgenError) -> Model | OpdocgenError:
    if isinstance(record, OpdocgenError):
        return record
    if "crash" in record:
        return stopped(str(path), record["crash"], _ADVICE)
    return OpdocgenError(record["error"]) if "error" in record else to_model(path, record)


def read_models(paths: Sequence[Path], scratch: Path) -> dict[Path, Model | OpdocgenError]:
    """Gives each model with onnx's function bodies, or why it cannot be read. `scratch` takes copies of text."""
    records: dict[str, Record | OpdocgenError] = {}
    for path in paths:
        try:
            check_model_file(path)
        except OpdocgenError as error:
            records[str(path)] = error
    readable = [str(path) for path in paths if str(path) not in records]
    records |= walk_each(readable, lambda some: _walk(some[0], "nodes", scratch, *some))
    return {path: _model_or_error(path, records[str(path)]) for path in paths}


def read_optimized(copies: Mapping[str, Path]) -> dict[str, Model]:
    """Reads the copy that a session saved of each model. One that cannot be read is left out."""

    def run(some: Sequence[str]) -> Record:
        return _walk(some[0], "optimized", *(path for each in some for path in (each, copies[each])))

    models = {path: _model_or_error(Path(path), record) for path, record in walk_each(list(copies), run).items()}
    return {path: model for path, model in models.items() if isinstance(model, Model)}


def read_moves(path: Path, domains: Sequence[str], opsets: Sequence[int]) -> tuple[Model, dict[int, Model]]:
    """Gives the forms with their ranks, and with their bodies as they would be if the domains were at each opset."""
    check_model_file(path)
    records = _walk(str(path), "moves", path, ",".join(domains), *opsets)
    own, *moved = (to_model(path, each) for each in records["nodes"])
    return own, dict(zip(opsets, moved, strict=True))
