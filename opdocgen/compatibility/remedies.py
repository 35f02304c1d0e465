"""What to change in a model so that one release loads it. A change of a node is checked before it is offered."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import one_of
from opdocgen.compatibility import FAILS
from opdocgen.compatibility.nodes import (
    Diagnostic,
    NodeChecker,
    short_type,
    signature_obstacles,
    successors,
)
from opdocgen.compatibility.values import outcome_with_values
from opdocgen.history import ExecutionMode
from opdocgen.history.support import running, supported_types
from opdocgen.model import (
    DEFAULT_DOMAIN,
    AttributeType,
    OperatorKey,
    Parameter,
    Schema,
    parameter_at,
    qualified_name,
)
from opdocgen.model.datatypes import ELEMENT_TYPES
from opdocgen.model.graph import Import, Model, NodeAttribute, NodeSignature, ValueTypes, bound_values
from opdocgen.model.providers import CPU
from opdocgen.model.release import Release
from opdocgen.notes import built_in_facts, built_in_notes


class Excess(Struct, frozen=True):
    """A number in a model's header that is past a limit."""

    number: int
    limit: int
    imported: Import | None = None
    """It is None for the IR version."""

    @property
    def domain(self) -> str | None:
        return self.imported.domain if self.imported else None


def _newest_opset(release: Release, domain: str) -> int | None:
    """A runtime that names its limits takes any opset of another domain, even one past its newest schema."""
    if not release.limits.opsets:
        return release.newest_loadable_opset(domain)
    return release.limits.opsets.get(domain)


def exceeded_limits(model: Model, release: Release) -> Iterator[Excess]:
    """An import counts even if no node uses it, and even if a later one of the same domain takes its place."""
    newest = release.limits.ir_version
    if newest and model.ir_version > newest:
        yield Excess(model.ir_version, newest)
    reported = set()
    for each in model.imports:
        newest = _newest_opset(release, each.domain)
        if newest and each.opset > newest and (each.domain, each.opset) not in reported:
            reported.add((each.domain, each.opset))
            yield Excess(each.opset, newest, each)


CAST = "Cast"
"""The operator that a remedy adds to a model."""
_CAST_TARGETS = ("int32", "int64", "float", "double")
_TYPE_KINDS = ("invalid-type", "mixed-types", "no-kernel", FAILS)
# `{0}` stands for the subject. These are said where no change could be shown to help.
_PLAIN = {
    "unknown-attribute": "Make the model without the attribute {0}.",
    "missing-attribute": "Set the attribute {0}.",
    "attribute-type": "Give the attribute {0} the type that the operator takes.",
    "attribute-value": "Make the model with a value of {0} that this release loads.",
    "input-count": "Give the node the inputs that the operator has at this opset.",
    "output-count": "Give the node the outputs that the operator has at this opset.",
    "missing-input": "Give the node the input {0}.",
    "missing-output": "Give the node the output {0}.",
    "output-type": "Declare the output with the type that the node gives it.",
}


class _Cast(Struct, frozen=True):
    words: str
    is_lossy: bool


def keeps_all_values(source: str, target: str) -> bool:
    old, new = ELEMENT_TYPES[source], ELEMENT_TYPES[target]
    if old.exponent_bits and new.exponent_bits:
        return old.mantissa_bits <= new.mantissa_bits and old.largest <= new.largest
    if new.exponent_bits:
        return old.bits <= new.mantissa_bits + 1
    return not old.exponent_bits and new.group == "signed integer" and old.bits < new.bits


def _retyped(parameters: Sequence[Parameter], types: ValueTypes, variable: str, new: str) -> ValueTypes:
    """Gives the values of one type variable another type."""
    variables = [parameter_at(parameters, position).type for position in range(len(types)) if parameters]
    return tuple(new if type_ and own == variable else type_ for type_, own in zip(types, variables, strict=False))


def allowing_opset(signature: NodeSignature, diagnostic: Diagnostic, schemas: Sequence[Schema]) -> int | None:
    """Finds the first later opset whose signature has the attribute or the type, whether or not it runs there."""
    if diagnostic.kind not in ("unknown-attribute", "invalid-type") or not signature.opset:
        return None
    for schema in schemas:
        remaining = {(each.kind, each.subject) for each in signature_obstacles(signature, schema)}
        is_type_refused = diagnostic.kind == "invalid-type" and any(kind == diagnostic.kind for kind, _ in remaining)
        is_met = is_type_refused or (diagnostic.kind, diagnostic.subject) in remaining
        if schema.version > signature.opset and not (schema.deprecated or is_met):
            return schema.version
    return None


class Remedies:
    """The remedies for one model in one release."""

    def __init__(self, model: Model, signatures: Sequence[NodeSignature], checker: NodeChecker) -> None:
        """`signatures` has one of each group of nodes that a release treats alike."""
        self._model = model
        self._signatures = [signature for signature in signatures if not signature.is_local]
        self._checker = checker

    def _move(self, domain: str, opset: int) -> str:
        """An edit of the header is enough if each node keeps the version of its operator."""
        for signature in (each for each in self._signatures if each.domain == domain):
            moved = self._checker.schema(signature.key, opset)
            if moved is None or moved.version != signature.version:
                return f"move the model to opset {opset} of {domain}, for which `opdocgen diff {opset} --model` helps"
        return f"set the import of {domain} to opset {opset}"

    def for_limit(self, excess: Excess) -> str:
        imported = excess.imported
        if imported is None:
            return f"Set the model's IR version to {excess.limit}."
        domain, is_used = imported.domain, any(signature.domain == imported.domain for signature in self._signatures)
        own = self._model.opsets.get(domain)
        if imported.function:
            opset = min(own or excess.limit, excess.limit)
            return f"Set the import of {domain} to opset {opset} in the function {imported.function}."
        if own != imported.opset:
            return f"Drop the import of opset {imported.opset} of {domain}, since a later import takes its place."
        if not is_used and len(self._model.opsets) > 1:
            return f"Drop the import of {domain}, which no node uses."
        return _sentence([self._move(domain, excess.limit)])

    def _runs(self, signature: NodeSignature) -> bool:
        """Tells whether a changed node runs. Its body is not known, so the history's probes stand in for that."""
        outcome = outcome_with_values(self._checker, replace(signature, body=None, has_body=False, version=None))
        if outcome.problems or outcome.mode is not ExecutionMode.UNKNOWN:
            return not outcome.problems and outcome.mode in (ExecutionMode.KERNEL, ExecutionMode.CAST)
        schema, kernel_sets = self._checker.schema_of(signature), self._checker.release_set.kernel_sets.get(CPU)
        if not (schema and kernel_sets and signature.opset):
            return False
        probed = {
            each.type
            for each in running(supported_types(kernel_sets[0], schema))
            if each.includes(signature.opset) and not (each.parameter or each.conditions)
        }
        types = set(filter(None, signature.inputs))
        return len(types) == 1 and types <= probed

    def _deletion(self, signatures: Sequence[NodeSignature], name: str, schemas: Sequence[Schema]) -> Iterator[str]:
        defaults = [each.default for schema in schemas for each in schema.attributes if each.name == name]
        if defaults and all(signature.attributes[name].holds(each) for signature in signatures for each in defaults):
            yield f"delete the attribute {name}, which holds its default"

    def _other_opset(self, signature: NodeSignature) -> Iterator[str]:
        """Prefers the first later opset at which the node runs to the last earlier one."""
        newest = self._checker.release.newest_loadable_opset(signature.domain)
        if not (signature.opset and newest) or signature.opset > newest:
            return
        starts = sorted(self._checker.release.versions_by_operator.get(signature.key, ()))
        later = [start for start in starts if signature.opset < start <= newest]
        earlier = [start - 1 for start in reversed(starts[1:]) if start <= signature.opset]
        for opset in (*later, *earlier):
            if self._runs(replace(signature, opset=opset)):
                yield self._move(signature.domain, opset)
                return

    def _can_cast(self, source: str, target: str) -> bool:
        attributes = {"to": NodeAttribute(AttributeType.INT, None)}
        opset = self._model.opsets.get(DEFAULT_DOMAIN)
        cast = NodeSignature(DEFAULT_DOMAIN, CAST, opset, attributes, (source,), (target,), declared_outputs=("",))
        return source == target or self._runs(cast)

    def _casts(self, signature: NodeSignature, schema: Schema) -> Iterator[_Cast]:
        """Gives each cast of one variable's values after which the node runs."""
        for variable in dict.fromkeys(each.type for each in schema.inputs):
            bound = bound_values(schema.inputs, signature.inputs)
            present = list(dict.fromkeys(type_ for each, type_ in bound if type_ and each.type == variable))
            elements = list(map(short_type, present))
            if not all(each in ELEMENT_TYPES and each != "string" for each in elements):
                continue
            for target in dict.fromkeys((*elements, *_CAST_TARGETS) if present else ()):
                new = f"tensor({target})"
                outputs = _retyped(schema.outputs, signature.outputs, variable, new)
                inputs = _retyped(schema.inputs, signature.inputs, variable, new)
                changed = replace(signature, inputs=inputs, outputs=outputs, declared_outputs=("",) * len(outputs))
                if not (self._runs(changed) and all(self._can_cast(each, new) for each in present)):
                    continue
                sources = [each for each in elements if each != target]
                is_lossy = not all(keeps_all_values(each, target) for each in sources)
                groups = [ELEMENT_TYPES[each].group for each in (target, *sources)]
                is_truncating = groups[0] != "floating" and "floating" in groups
                if sources and not is_truncating:
                    words = f"cast the node's {one_of(sources)} inputs to {target}"
                    words += " and its outputs back" if outputs != signature.outputs else ""
                    yield _Cast(words + (", which may change values" if is_lossy else ""), is_lossy)

    def _other_operator(self, signature: NodeSignature, diagnostic: Diagnostic) -> Iterator[str]:
        if diagnostic.kind == "deprecated-operator":
            if names := successors(signature.key):
                yield f"replace the node with one of {one_of(names)}"
            return
        for domain, name in self._checker.release.versions_by_operator:
            is_namesake = name == signature.name and domain != signature.domain
            if is_namesake and self._runs(replace(signature, domain=domain, opset=self._model.opsets.get(domain))):
                explained = [key for key in ((domain, name), signature.key) if built_in_facts(key).differences]
                caveat = f", which differs as `opdocgen show {qualified_name(*explained[0])}` says" if explained else ""
                yield f"use {qualified_name(domain, name)} in its place{caveat}"

    def for_nodes(
        self, signatures: Sequence[NodeSignature], diagnostic: Diagnostic, schemas: Sequence[Schema]
    ) -> str | None:
        """`signatures` all have the diagnostic, and `schemas` include the operator's versions in the newest release."""
        signature = signatures[0]
        modes: list[str] = []
        if diagnostic.kind == "unknown-attribute" and diagnostic.subject:
            modes += self._deletion(signatures, diagnostic.subject, schemas)
        if diagnostic.kind in _TYPE_KINDS and (schema := self._checker.schema_of(signature)):
            casts = sorted(self._casts(signature, schema), key=lambda cast: cast.is_lossy)
            modes += [cast.words for cast in casts[:1]]
        if diagnostic.kind in ("unknown-operator", "deprecated-operator"):
            modes += self._other_operator(signature, diagnostic)
        modes += self._other_opset(signature)
        if diagnostic.kind in ("unknown-operator", "no-kernel"):
            modes += _by_equivalent(signature.key)
        if modes:
            return _sentence(modes)
        return _PLAIN[diagnostic.kind].format(diagnostic.subject) if diagnostic.kind in _PLAIN else None


def _by_equivalent(key: OperatorKey) -> list[str]:
    note = built_in_notes().get(key)
    if not (note and note.equivalent):
        return []
    where = f"`opdocgen show {qualified_name(*key)}` gives for opset {note.equivalent.opset}"
    return [f"replace the node with its equivalent in standard operators, which {where}"]


def for_fallback(key: OperatorKey) -> str | None:
    modes = _by_equivalent(key)
    return _sentence(modes) if modes else None


def _sentence(modes: Sequence[str]) -> str:
    text = "; or ".join(modes)
    return f"{text[0].upper()}{text[1:]}."
