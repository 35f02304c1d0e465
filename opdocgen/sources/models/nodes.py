"""Reads the nodes of models, with their types."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from opdocgen.base import limits
from opdocgen.catalog import datatypes
from opdocgen.catalog.model import FixedBody, Form, Model, NodeAttribute, ValueTypes
from opdocgen.catalog.schema import AttributeType, domain_name
from opdocgen.sources.models.files import OUT_OF_MEMORY_ADVICE, check_model_file
from opdocgen.sources.walker import Record
from opdocgen.sources.walking.child import walk

# One process reads many small models, since starting it takes longer than they do.
_BATCH_MODELS, _BATCH_BYTES = 200, 256 * limits.MEBIBYTE


def _types(listed: list[str | None]) -> ValueTypes:
    return tuple(type_ and datatypes.canonical(type_) for type_ in listed)


def to_model(path: Path, record: Record) -> Model:
    forms: list[Form] = []
    for each in record["forms"]:
        attributes = {}
        for attribute in each["attributes"]:
            attributes[attribute["name"]] = NodeAttribute(AttributeType.numbered(attribute["type"]), attribute["value"])
        form = Form(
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
    return Model(str(path), record["ir_version"], opsets, tuple(forms))


def _batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    batch: list[Path] = []
    batch_bytes = 0
    for path in paths:
        size = check_model_file(path)
        if batch and (len(batch) == _BATCH_MODELS or batch_bytes + size > _BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(path)
        batch_bytes += size
    yield batch


def _walk(subject: str, job: str, *arguments: object) -> list[Record]:
    command = [job, str(limits.SUBGRAPH_NESTING), *map(str, arguments)]
    records = walk(subject, command, if_out_of_memory=OUT_OF_MEMORY_ADVICE, if_failed="check it with onnx.checker")
    return list(records["nodes"])


def read_models(paths: Sequence[Path]) -> list[Model]:
    """Gives the forms with onnx's function bodies."""
    models: list[Model] = []
    for batch in _batches(paths):
        subject = str(batch[0]) + (f" and {len(batch) - 1} more" if len(batch) > 1 else "")
        models += map(to_model, batch, _walk(subject, "nodes", *batch))
    return models


def read_moves(path: Path, domains: Sequence[str], opsets: Sequence[int]) -> tuple[Model, dict[int, Model]]:
    """Gives the forms with their ranks, and with their bodies as they would be if the domains were at each opset."""
    check_model_file(path)
    own, *moved = (to_model(path, each) for each in _walk(str(path), "moves", path, ",".join(domains), *opsets))
    return own, dict(zip(opsets, moved, strict=True))
