"""Does to one node what a release of onnxruntime does, with graph optimization off."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import all_of, have_one, one_of
from opdocgen.base.ranges import earliest_end, version_order
from opdocgen.changes.releases import ReleaseSet
from opdocgen.compatibility import FAILS
from opdocgen.history import Correction, ExecutionMode, published
from opdocgen.history.support import FLOAT, HALF, correction
from opdocgen.model import (
    PACKAGES,
    AttributeType,
    OperatorKey,
    ParameterOption,
    Schema,
    datatypes,
    parameter_at,
    short_name,
)
from opdocgen.model.graph import FixedBody, NodeSignature, ValueTypes, bound_values, variable_types
from opdocgen.model.kernels import KernelSet, kernel_types, serves, unstated
from opdocgen.model.providers import CPU, short_provider
from opdocgen.model.release import Kernel
from opdocgen.model.variables import data_variables
from opdocgen.notes import built_in_facts


class Diagnostic(Struct, frozen=True):
    """Something that stands in the way of a node or a model."""

    kind: str
    subject: str | None
    cause: str
    """What follows the operator's name, as in "has no attribute softcap"."""
    hint: str = ""
    """A remedy other than another release."""


def short_type(type_: str) -> str:
    """Gives `float` for `tensor(float)`, and any other type as it is."""
    container, element = datatypes.split(type_)
    return element if container == "tensor(*)" else type_


def _attributes(signature: NodeSignature, schema: Schema) -> Iterator[Diagnostic]:
    known = {attribute.name: attribute for attribute in schema.attributes}
    lists_none = not known and schema.source not in PACKAGES  # a user's entry may have no more than a name
    takes_any = schema.any_attribute or lists_none or built_in_facts(schema.key).takes_any_attribute
    for name, given in signature.attributes.items():
        if name in known and known[name].type not in (given.type, AttributeType.UNDEFINED):
            yield Diagnostic("attribute-type", name, f"takes {known[name].type} for {name}, and not {given.type}")
        elif not (name in known or takes_any or name.startswith("__")):  # onnx leaves such names to tools
            hint = f"{name} is an input at this opset" if any(each.name == name for each in schema.inputs) else ""
            yield Diagnostic("unknown-attribute", name, f"has no attribute {name}", hint)
    for name, attribute in known.items():
        if attribute.required and name not in signature.attributes:
            yield Diagnostic("missing-attribute", name, f"requires the attribute {name}")


def _counts(signature: NodeSignature, schema: Schema) -> Iterator[Diagnostic]:
    sides = (
        ("input", signature.inputs, schema.inputs, schema.min_inputs, schema.max_inputs),
        ("output", signature.outputs, schema.outputs, schema.min_outputs, schema.max_outputs),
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


def _declared_outputs(signature: NodeSignature, schema: Schema) -> Iterator[Diagnostic]:
    """Reports an output that the model declares with another type than the node gives it."""
    if schema.defined_by != "onnx":
        return  # onnxruntime infers its own operators' types by code that it does not expose
    for position, (inferred, declared) in enumerate(zip(signature.outputs, signature.declared_outputs, strict=True)):
        if inferred and declared and inferred != declared and schema.outputs:
            name = parameter_at(schema.outputs, position).name
            cause = f"gives {short_type(inferred)} for {name}, which the model declares as {short_type(declared)}"
            yield Diagnostic("output-type", name, cause, "correct the declared type")


def _types(signature: NodeSignature, schema: Schema) -> Iterator[Diagnostic]:
    """Reports the first input whose type the schema does not allow, or else any output of the wrong type."""
    first_of_variable: dict[str, tuple[str, str]] = {}
    for parameter, type_ in bound_values(schema.inputs, signature.inputs):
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
    yield from _declared_outputs(signature, schema)


def signature_obstacles(signature: NodeSignature, schema: Schema) -> list[Diagnostic]:
    if not schema.parameters:  # a user's entry may have no more than a name
        return list(_attributes(signature, schema))
    return [*_attributes(signature, schema), *_counts(signature, schema), *_types(signature, schema)]


def takes(listed: Mapping[str, Iterable[str]], types: Mapping[str, str]) -> bool:
    """Tells whether the listed types of each variable include the actual one. A type that is not known fits."""
    return all(variable not in types or types[variable] in taken for variable, taken in listed.items())


def _as_float(types: ValueTypes) -> ValueTypes:
    return tuple(FLOAT if type_ == HALF else type_ for type_ in types)


def _serves_node(kernel: Kernel, schema: Schema, opset: int) -> bool:
    """A vendor's range is one of a model's opsets, and may start or end inside a version."""
    if kernel.opsets:
        return kernel.first <= opset and (kernel.last is None or opset <= kernel.last)
    return serves(kernel, schema)


class Shortfall(Struct, frozen=True):
    """How a provider's kernels fall short of a node. Both texts are empty if it has none for the operator."""

    wanted: str = ""
    """What no kernel takes, such as "double" or "version 22"."""
    offered: str = ""
    """What comes closest, such as "for float" or "up to opset 21"."""


class NodeKernels:
    """The kernels of one provider that serve the version which a node is of."""

    def __init__(self, signature: NodeSignature, schema: Schema, kernel_sets: Iterable[KernelSet]) -> None:
        self._signature = signature
        self._schema = schema
        self._opset = signature.opset or schema.version
        self._of_any_version: list[Kernel] = []
        self._versions = {schema.version}
        self.refusal_notes: list[str] = []
        """A vendor's reasons for having none."""
        for kernel_set in kernel_sets:
            self._of_any_version += kernel_set.kernels(signature.key)
            self._versions.update(kernel_set.release.versions_by_operator.get(signature.key, ()))
            self.refusal_notes += kernel_set.refusal_notes(schema)
        serving = [kernel for kernel in self._of_any_version if _serves_node(kernel, schema, self._opset)]
        self._kernels = [dataclasses.replace(kernel, types=kernel_types(kernel, schema)) for kernel in serving]
        self._types = variable_types(schema, signature.inputs, signature.outputs)

    def fitting(self) -> list[Kernel]:
        return [kernel for kernel in self._kernels if takes(kernel.types, self._types)]

    def has_one_after_casts(self) -> bool:
        """On the CPU, onnxruntime casts the values of a node that reads float16 to float."""
        if HALF not in self._signature.inputs and "" not in self._signature.inputs:
            return False
        types = variable_types(self._schema, _as_float(self._signature.inputs), _as_float(self._signature.outputs))
        return any(takes(kernel.types, types) for kernel in self._kernels)

    def _misfits(self, kernel: Kernel) -> list[str]:
        return [variable for variable, taken in kernel.types.items() if not takes({variable: taken}, self._types)]

    def _nearest_opsets(self) -> str:
        vendor_ends = [each.last for each in self._of_any_version if each.opsets and each.last]
        if earlier := [end for end in vendor_ends if end < self._opset]:
            return f"up to opset {max(earlier)}"
        ends = [each.last or each.first for each in self._of_any_version if each.first < self._schema.version]
        if ends:
            # A kernel is used until the next version of the operator takes effect.
            following = [version for version in self._versions if version > max(ends)]
            return f"up to opset {min(following) - 1 if following else max(ends)}"
        return f"from opset {min(each.first for each in self._of_any_version)}"

    def _has_each_type_somewhere(self) -> bool:
        variables = {variable for kernel in self._kernels for variable in self._misfits(kernel)}
        return all(any(each not in self._misfits(kernel) for kernel in self._kernels) for each in variables)

    def _lack_of_combination(self, nearest: Kernel) -> Shortfall:
        known = [variable for variable in nearest.types if variable in self._types]
        misfits = self._misfits(nearest)
        wanted = [f"{variable} = {short_type(self._types[variable])}" for variable in known]
        offered = [f"{variable} = {one_of(list(map(short_type, nearest.types[variable])))}" for variable in misfits]
        return Shortfall(f"{all_of(wanted)} together", f"with {all_of(offered)} instead")

    def shortfall(self) -> Shortfall:
        if not self._of_any_version:
            return Shortfall()
        if not self._kernels:
            is_by_opset = any(each.opsets for each in self._of_any_version)
            wanted_version = f"opset {self._opset}" if is_by_opset else f"version {self._schema.version}"
            return Shortfall(wanted_version, self._nearest_opsets())
        misfits = self._misfits(min(self._kernels, key=lambda kernel: len(self._misfits(kernel))))
        nearest = [kernel for kernel in self._kernels if self._misfits(kernel) == misfits]
        has_one_variable = len({variable for kernel in self._kernels for variable in kernel.types}) == 1
        if self._has_each_type_somewhere():
            return self._lack_of_combination(nearest[0])
        wanted, offered = [], []
        for variable in misfits:
            label = "" if has_one_variable else f"{variable} = "
            taken = datatypes.ordered(type_ for kernel in nearest for type_ in kernel.types[variable])
            wanted.append(label + short_type(self._types[variable]))
            offered.append(label + ", ".join(map(short_type, taken)))
        return Shortfall(" and ".join(wanted), f"for {' and '.join(offered)}")


_UNTYPED = Diagnostic("unknown-types", None, "has values whose types could not be inferred")
_UNSEEN_BODY = Diagnostic(
    "unknown-body", None, "has no kernel, and may run through a function body that cannot be seen"
)
_NOT_SAVED = Diagnostic("not-saved", None, "is outside of what the snapshot saved")


class Outcome(Struct, frozen=True):
    """What one release does with one node signature."""

    problems: tuple[Diagnostic, ...] = ()
    """Why it refuses the model."""
    fallbacks: tuple[Diagnostic, ...] = ()
    """Why it leaves the node to the CPU."""
    unchecked: tuple[Diagnostic, ...] = ()
    """Why it cannot be told."""
    mode: ExecutionMode | None = None
    """How the node runs, on the provider or else on the CPU."""
    partial: tuple[Diagnostic, ...] = ()
    """The conditions of its support, where the model does not show whether it meets them."""

    @property
    def stays(self) -> bool:
        """Whether the node runs, and wholly on the provider."""
        return self.mode in (ExecutionMode.KERNEL, ExecutionMode.FUNCTION) and not self.fallbacks


def likeness(signature: NodeSignature) -> object:
    """Gives a value that is the same for forms which fare the same: those that differ only in attributes' values."""
    attributes = tuple((name, attribute.type) for name, attribute in signature.attributes.items())
    types = signature.inputs, signature.outputs, signature.declared_outputs
    return (
        signature.key,
        signature.opset,
        signature.version,
        attributes,
        types,
        signature.is_local,
        signature.has_body,
        signature.body,
    )


def successors(key: OperatorKey) -> list[str]:
    """Gives the bare names of the operators that replace a deprecated one."""
    return [name.rpartition(".")[2] for name in built_in_facts(key).replaced_by]


def _deprecation(schema: Schema) -> Diagnostic:
    names = successors(schema.key)
    hint = f"use {', '.join(names)}" if names else ""
    return Diagnostic("deprecated-operator", None, f"is deprecated from opset {schema.version}", hint)


def _in_body(inner: NodeSignature, diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Words the diagnostics of a node in a function body as those of the node that has the body."""
    for diagnostic in diagnostics:
        cause = f"has {short_name(*inner.key)} in its function body, which {diagnostic.cause}"
        # Any other hint is for a node that can be changed.
        yield replace(diagnostic, cause=cause, hint=diagnostic.hint if diagnostic.kind == "partial-kernel" else "")


def _untyped(signature: NodeSignature) -> tuple[Diagnostic, ...]:
    return () if signature.is_typed else (_UNTYPED,)


def data_types(signature: NodeSignature, schema: Schema) -> dict[str, str]:
    """Gives the known types of the node's data variables, each by its parameter."""
    types = variable_types(schema, signature.inputs, signature.outputs)
    return {each.parameter: types[each.name] for each in data_variables(schema) if each.name in types}


def place_of(provider: str) -> str:
    return "the CPU" if provider == CPU else short_provider(provider)


def _failure(provider: str, probed: Correction) -> tuple[Diagnostic]:
    type_ = short_type(probed.type)
    return (Diagnostic(FAILS, type_, f"fails when run on {place_of(provider)} for {type_}"),)


def _is_like_probe(signature: NodeSignature, schema: Schema, probed: Correction) -> bool:
    """The probe that loaded had one mix of types, which need not be this node's."""
    return set(variable_types(schema, signature.inputs, signature.outputs).values()) == {probed.type}


def _partial(fitting: list[Kernel]) -> tuple[Diagnostic, ...]:
    if not all(kernel.partial for kernel in fitting):
        return ()
    notes = dict.fromkeys(" ".join(kernel.note.split()) for kernel in fitting if kernel.note)
    cause = f"has a kernel on {short_provider(fitting[0].provider)} that refuses some valid nodes"
    return (Diagnostic("partial-kernel", None, cause, "; ".join(notes)),)


def _by_kernel(
    signature: NodeSignature, schema: Schema, fitting: list[Kernel], fallbacks: tuple[Diagnostic, ...] = ()
) -> Outcome:
    unchecked = _untyped(signature)
    if lacking := min((unstated(kernel, schema) for kernel in fitting), key=len):
        cause = f"is listed by {short_provider(fitting[0].provider)}, with no {one_of(lacking)} stated"
        unchecked = (Diagnostic("unknown-kernels", None, cause),)
    return Outcome(fallbacks=fallbacks, unchecked=unchecked, mode=ExecutionMode.KERNEL, partial=_partial(fitting))


def _may_have_unseen_body(signature: NodeSignature, schema: Schema) -> bool:
    # The installed onnx may be older than the release, and not know this version.
    is_unknown_to_onnx = schema.defined_by == "onnx" and (
        signature.has_body is None or signature.version != schema.version
    )
    return signature.has_body or is_unknown_to_onnx or built_in_facts(signature.key).has_hidden_body


class NodeChecker:
    """Tells what one release does with each node signature, and works each out once."""

    def __init__(self, release_set: ReleaseSet, provider: str | None, *, by_rules_alone: bool = False) -> None:
        """`provider` is tried before the CPU. The history is made by comparing the rules alone with probes."""
        self.release_set = release_set
        self.release = release_set.releases[0]
        self._by_rules_alone = by_rules_alone
        self.provider = provider
        self._outcomes: dict[object, Outcome] = {}

    def outcome(self, signature: NodeSignature) -> Outcome:
        key = likeness(signature)
        if key not in self._outcomes:
            self._outcomes[key] = self._checker(signature)
        return self._outcomes[key]

    def schema(self, key: OperatorKey, opset: int | None) -> Schema | None:
        """Gives the version in effect at an opset, or the newest. The user's sources have what the release lacks."""
        for release in (self.release, *(each for each in self.release_set.releases if each.package not in PACKAGES)):
            versions = release.versions_by_operator.get(key, {})
            if numbers := [number for number in versions if opset is None or number <= opset]:
                return versions[max(numbers)]
        return None

    def _opset_of(self, signature: NodeSignature) -> int | None:
        """Past the limit, which is a problem of its own, what would remain is checked at the last opset that loads."""
        return earliest_end(signature.opset or None, self.release.newest_loadable_opset(signature.domain))

    def schema_of(self, signature: NodeSignature) -> Schema | None:
        return self.schema(signature.key, self._opset_of(signature))

    def _checker(self, signature: NodeSignature) -> Outcome:
        release = self.release
        if signature.is_local:
            return Outcome()
        limit, opset = release.newest_loadable_opset(signature.domain), self._opset_of(signature)
        is_saved = release.scope.covers(signature.key) and release.scope.covers_version(signature.domain, opset or 1)
        schema = self.schema(signature.key, opset)
        if not is_saved and (schema is None or schema.source in PACKAGES):
            return Outcome(unchecked=(_NOT_SAVED,))
        if schema is None:
            return Outcome((self._unknown(signature),))
        node_version = signature.version or signature.opset
        if signature.opset and limit and node_version and node_version > limit:
            return Outcome()  # the opset is reported already, and an earlier version's rules are not this node's
        if schema.deprecated:
            return Outcome((_deprecation(schema),))
        outcome = self.running(signature, schema)
        if not built_in_facts(signature.key).needs_kernel:
            return outcome
        diagnostics = signature_obstacles(signature, schema)
        if any(each.kind in ("invalid-type", "mixed-types") for each in diagnostics):
            return Outcome(tuple(diagnostics))  # that no kernel takes such types goes without saying
        return replace(outcome, problems=(*diagnostics, *outcome.problems))

    def _unknown(self, signature: NodeSignature) -> Diagnostic:
        """Words the lack of the node's operator, with the opset or the domain in which there is one."""
        operators = self.release.versions_by_operator
        start = min(operators.get(signature.key, ()), default=published.first_versions().get(signature.key))
        cause, hints = "is not an operator", []
        if start and signature.opset:
            cause += f" at opset {signature.opset}"
            if start > signature.opset:
                hints.append(f"{signature.name} starts at opset {start}")
        other_domains = []
        for (domain, name), versions in operators.items():
            if name == signature.name and domain != signature.domain and not versions[max(versions)].deprecated:
                other_domains.append(domain)
        if other_domains:
            hints.append(have_one(other_domains))
        if not (hints or start):
            hints.append("no release has it, so it needs a custom-op library, which --source takes, or another build")
        return Diagnostic("unknown-operator", None, cause, ", and ".join(hints))

    def _no_kernel(self, kind: str, kernels: NodeKernels, provider: str) -> Diagnostic:
        shortfall = kernels.shortfall()
        cause = f"has no {short_provider(provider)} kernel"
        if not shortfall.wanted:
            return Diagnostic(kind, None, cause, "; ".join(kernels.refusal_notes))
        [first, *_] = self.release_set.kernel_sets[provider]
        owner = "it" if first.known_provider else first.build.name
        hint = "; ".join([*kernels.refusal_notes, f"{owner} has a kernel {shortfall.offered}"])
        return Diagnostic(kind, shortfall.wanted, f"{cause} for {shortfall.wanted}", hint)

    def running(self, signature: NodeSignature, schema: Schema) -> Outcome:
        """Tells how a node with a valid signature runs. Where a real session has contradicted the rules, it wins."""
        outcome = self._kernels(signature, schema)
        if self._by_rules_alone:
            return outcome
        if self.provider:
            outcome = self._as_probed_on_provider(self.provider, signature, schema, outcome)
        if (self.provider and outcome.stays) or CPU not in self.release_set.kernel_sets:
            return outcome
        return self._as_probed_on_cpu(signature, schema, outcome)

    def _correction(
        self, provider: str, signature: NodeSignature, schema: Schema, predicted: ExecutionMode | None
    ) -> Correction | None:
        kernel_set = self.release_set.kernel_sets[provider][0]
        return correction(
            kernel_set, schema, signature.opset or schema.version, data_types(signature, schema), predicted
        )

    def _as_probed_on_provider(
        self, provider: str, signature: NodeSignature, schema: Schema, outcome: Outcome
    ) -> Outcome:
        probed = self._correction(provider, signature, schema, None if outcome.fallbacks else outcome.mode)
        if probed is None:
            return outcome
        if probed.fails_when_run:
            return replace(outcome, problems=_failure(provider, probed))
        if probed.real is not None:
            return Outcome(mode=probed.real) if _is_like_probe(signature, schema, probed) else outcome
        cause = f"is not taken by {short_provider(provider)} for {short_type(probed.type)}"
        hint = f"a probe was left to the CPU at opset {signature.opset or schema.version}"
        return self._fallen_back(signature, schema, Diagnostic("fallback", short_type(probed.type), cause, hint))

    def _fallen_back(self, signature: NodeSignature, schema: Schema, why: Diagnostic) -> Outcome:
        on_cpu = self._on_cpu(signature, schema, (why,))
        return on_cpu if on_cpu.problems else replace(on_cpu, fallbacks=(why,))

    def left_to_cpu(self, signature: NodeSignature, schema: Schema, why: Diagnostic) -> Outcome:
        """Tells what becomes of a node that the provider does not take, though it has a kernel."""
        return self._as_probed_on_cpu(signature, schema, self._fallen_back(signature, schema, why))

    def _as_probed_on_cpu(self, signature: NodeSignature, schema: Schema, outcome: Outcome) -> Outcome:
        probed = self._correction(CPU, signature, schema, outcome.mode)
        if probed is None:
            return outcome
        if probed.fails_when_run:
            return replace(outcome, problems=_failure(CPU, probed))
        if probed.real is None:
            cause = f"does not run on the CPU for {short_type(probed.type)}"
            hint = f"a probe was refused at opset {signature.opset or schema.version}"
            return Outcome((Diagnostic("no-kernel", short_type(probed.type), cause, hint),))
        if outcome.mode is None and not _is_like_probe(signature, schema, probed):
            return Outcome(unchecked=(_UNSEEN_BODY,), mode=ExecutionMode.UNKNOWN)
        return Outcome(fallbacks=outcome.fallbacks, mode=probed.real)

    def _kernels(self, signature: NodeSignature, schema: Schema) -> Outcome:
        """Tries what onnxruntime tries, in its order: the provider, the CPU, the function body, and casts to float."""
        if not built_in_facts(signature.key).needs_kernel:
            return Outcome(mode=ExecutionMode.NOTHING)
        kernel_sets = self.release_set.kernel_sets
        has_rows = any(each.rows(signature.key) for listed in kernel_sets.values() for each in listed)
        if not (has_rows or schema.source in PACKAGES):
            cause = f"is defined by {schema.source}, which lists no kernel for it"
            return Outcome(unchecked=(Diagnostic("unknown-kernels", None, cause),), mode=ExecutionMode.UNKNOWN)
        if not self.provider:
            return self._on_cpu(signature, schema, ())
        preferred = NodeKernels(signature, schema, kernel_sets[self.provider])
        if fitting := preferred.fitting():
            outcome = _by_kernel(signature, schema, fitting)
            if kernel_sets[self.provider][0].states_types or not self._on_cpu(signature, schema, ()).problems:
                return outcome
            cause = f"is listed by {short_provider(self.provider)}, with no types stated"
            return replace(outcome, unchecked=(Diagnostic("unknown-kernels", None, cause, "the CPU would refuse it"),))
        return self._on_cpu(signature, schema, (self._no_kernel("fallback", preferred, self.provider),))

    def _on_cpu(self, signature: NodeSignature, schema: Schema, fallbacks: tuple[Diagnostic, ...]) -> Outcome:
        kernel_sets, unchecked = self.release_set.kernel_sets, _untyped(signature)
        if CPU not in kernel_sets:
            return Outcome(unchecked=(_NOT_SAVED,), mode=ExecutionMode.UNKNOWN)
        on_cpu = NodeKernels(signature, schema, kernel_sets[CPU])
        if fitting := on_cpu.fitting():
            return _by_kernel(signature, schema, fitting, fallbacks)
        expanded = self._expanded(signature, schema)
        if expanded and not expanded.problems:
            return expanded
        if on_cpu.has_one_after_casts():
            return Outcome(fallbacks=fallbacks, unchecked=unchecked, mode=ExecutionMode.CAST)
        diagnostic = self._no_kernel("no-kernel", on_cpu, CPU)
        if fallbacks:
            diagnostic = replace(diagnostic, cause=f"{fallbacks[0].cause}, and {diagnostic.cause}")
        if expanded:
            diagnostic = replace(diagnostic, cause=f"{diagnostic.cause}, and {expanded.problems[0].cause}")
        if able := [short_provider(each) for each in kernel_sets if self._can_run(each, signature, schema)]:
            diagnostic = replace(
                diagnostic, hint=", and ".join(filter(None, [diagnostic.hint, f"{one_of(able)} can run it"]))
            )
        return Outcome((diagnostic,))

    def _can_run(self, provider: str, signature: NodeSignature, schema: Schema) -> bool:
        kernel_sets = self.release_set.kernel_sets[provider]
        if not (kernel_sets[0].states_types and NodeKernels(signature, schema, kernel_sets).fitting()):
            return False
        return self._correction(provider, signature, schema, ExecutionMode.KERNEL) is None

    def _takes(self, body: FixedBody, schema: Schema) -> bool:
        """Up to 1.16, onnxruntime chose the body by the operator's version. Now it is by the model's opset."""
        if version_order(self.release.version).release < (1, 17):
            return body.opset <= schema.version
        return not body.is_outdated

    def _expanded(self, signature: NodeSignature, schema: Schema) -> Outcome | None:
        """Gives what becomes of the node's function body, or None if it has none."""
        if signature.body is None:
            return (
                Outcome(unchecked=(_UNSEEN_BODY,), mode=ExecutionMode.UNKNOWN)
                if _may_have_unseen_body(signature, schema)
                else None
            )
        if signature.fixed_body and not self._takes(signature.fixed_body, schema):
            return None
        problems: list[Diagnostic] = []
        fallbacks: list[Diagnostic] = []
        unchecked: list[Diagnostic] = []
        partial: list[Diagnostic] = []
        for inner in signature.body:
            outcome = self.outcome(inner)
            problems += _in_body(inner, outcome.problems)
            fallbacks += _in_body(inner, outcome.fallbacks)
            unchecked += _in_body(inner, outcome.unchecked)
            partial += _in_body(inner, outcome.partial)
        # A reader cannot mend the body, so one example of each is enough.
        mode = (
            ExecutionMode.UNKNOWN if any(each.kind != _UNTYPED.kind for each in unchecked) else ExecutionMode.FUNCTION
        )
        return Outcome(
            tuple(problems[:1]), tuple(fallbacks[:1]), tuple(unchecked[:1]), mode, tuple(dict.fromkeys(partial))
        )


class RuntimeChecker(NodeChecker):
    """Does the same for a runtime or converter of its own, which runs what its table lists and nothing else."""

    def running(self, signature: NodeSignature, schema: Schema) -> Outcome:
        assert self.provider
        kernels = NodeKernels(signature, schema, self.release_set.kernel_sets[self.provider])
        if fitting := kernels.fitting():
            return _by_kernel(signature, schema, fitting)
        lack = self._no_kernel("no-kernel", kernels, self.provider)
        if built_in_facts(signature.key).needs_kernel or kernels.refusal_notes:
            return Outcome((lack,))
        return Outcome(unchecked=(replace(lack, kind="unknown-kernels", hint="it may need none"),))

    def _unknown(self, signature: NodeSignature) -> Diagnostic:
        return Diagnostic("unknown-operator", None, f"is defined by no source at opset {signature.opset}")
