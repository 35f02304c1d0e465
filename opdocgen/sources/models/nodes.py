"""Reads the nodes of models, with their types."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from opdocgen.base import limits
from opdocgen.base.errors import OpdocgenError
from opdocgen.catalog import datatypes
from opdocgen.catalog.model import FixedBody, Flaw, Form, Import, Model, NodeAttribute, ValueTypes
from opdocgen.catalog.schema import AttributeType, domain_name
from opdocgen.sources.models.files import OUT_OF_MEMORY_ADVICE, check_model_file
from opdocgen.sources.walker import Record
from opdocgen.sources.walking.child import stopped, walk

# One process reads many small models, since starting it takes longer than they do.
_BATCH_MODELS, _BATCH_BYTES = 200, 256 * limits.MEBIBYTE
_ADVICE = "check it with onnx.checker"


def _types(listed: list[str | None]) -> ValueTypes:
    return tuple(type_ and datatypes.canonical(type_) for type_ in listed)


def to_model(path: Path, record: Record) -> Model:
    forms: list[Form] = []
    for each in record["forms"]:
        attributes = {}
        for attribute in each["attributes"]:
            value = tuple(attribute["value"]) if isinstance(attribute["value"], list) else attribute["value"]
            type_ = AttributeType.numbered(attribute["type"])
            attributes[attribute["name"]] = NodeAttribute(type_, value, attribute["length"])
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
    imports = tuple(Import(domain_name(domain), *rest) for domain, *rest in record["imports"])
    flaws = [Flaw(**each | {"nodes": tuple(each["nodes"])}) for each in record.get("flaws", ())]
    # A release may not know a type at all, even for an input that no node reads.
    flaws += (Flaw(f"type {type_}", name) for type_, name in record.get("input_types", {}).items())
    return Model(str(path), record["ir_version"], opsets, tuple(forms), imports, tuple(flaws))


def _batches(sizes: dict[Path, int]) -> Iterator[list[Path]]:
    batch: list[Path] = []
    batch_bytes = 0
    for path, size in sizes.items():
        if batch and (len(batch) == _BATCH_MODELS or batch_bytes + size > _BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(path)
        batch_bytes += size
    if batch:
        yield batch


def _walk(subject: str, job: str, *arguments: object) -> Record:
    command = [job, str(limits.SUBGRAPH_NESTING), *map(str, arguments)]
    return walk(subject, command, if_out_of_memory=OUT_OF_MEMORY_ADVICE, if_failed=_ADVICE)


def _read_batch(paths: Sequence[Path]) -> dict[Path, Model | OpdocgenError]:
    """Gives the first models up to one that ends the process, which is at least one."""
    try:
        records = _walk(str(paths[0]), "nodes", *paths)
    except OpdocgenError as error:
        if len(paths) == 1:
            return {paths[0]: error}
        return _read_batch(paths[: len(paths) // 2])
    found: dict[Path, Model | OpdocgenError] = {}
    for position, path in enumerate(paths):
        record, inferred = records.get(f"model {position}"), records.get(f"inference {position}")
        if f"error {position}" in records:
            found[path] = OpdocgenError(records[f"error {position}"])
            continue
        if record is None:
            found[path] = stopped(str(path), records["crash"], _ADVICE)
            break
        crash = {"key": "inference", "subject": "", "nodes": [], "detail": "it crashed"}
        record["flaws"] += inferred["flaws"] if inferred else [crash]
        found[path] = to_model(path, record)
        if inferred is None:
            break
    return found


def read_models(paths: Sequence[Path]) -> dict[Path, Model | OpdocgenError]:
    """Gives each model with its flaws and with onnx's function bodies, or why it cannot be read."""
    found: dict[Path, Model | OpdocgenError] = {}
    sizes = {}
    for path in paths:
        try:
            sizes[path] = check_model_file(path)
        except OpdocgenError as error:
            found[path] = error
    for batch in _batches(sizes):
        while waiting := [path for path in batch if path not in found]:
            found |= _read_batch(waiting)
    return {path: found[path] for path in paths}


def read_moves(path: Path, domains: Sequence[str], opsets: Sequence[int]) -> tuple[Model, dict[int, Model]]:
    """Gives the forms with their ranks, and with their bodies as they would be if the domains were at each opset."""
    check_model_file(path)
    records = _walk(str(path), "moves", path, ",".join(domains), *opsets)
    own, *moved = (to_model(path, each) for each in records["nodes"])
    return own, dict(zip(opsets, moved, strict=True))
