"""Does to one form of node what a release of onnxruntime does, with graph optimization off."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.analysis.runtimes.node_kernels import NodeKernels
from opdocgen.analysis.runtimes.signatures import Diagnostic, short_type, signature_obstacles
from opdocgen.base.ranges import earliest_end, version_order
from opdocgen.base.words import have_one, one_of
from opdocgen.changes.releases import ReleaseSet
from opdocgen.history import Correction, ExecutionMode, published
from opdocgen.history.support import correction
from opdocgen.model.graph import FixedBody, NodeSignature, variable_types
from opdocgen.model.providers import CPU, short_provider
from opdocgen.model.release import Kernel
from opdocgen.model.schema import PACKAGES, OperatorKey, Schema, main_variable, short_name
from opdocgen.notes.reading import built_in_facts

_UNTYPED = Diagnostic("unknown-types", None, "has values whose types could not be inferred")
_UNSEEN_BODY = Diagnostic(
    "unknown-body", None, "has no kernel, and may run through a function body that cannot be seen"
)
_NOT_SAVED = Diagnostic("not-saved", None, "is outside of what the snapshot saved")


class Outcome(Struct, frozen=True):
    """What one release does with one form of node."""

    problems: tuple[Diagnostic, ...] = ()
    """Why it refuses the model."""
    fallbacks: tuple[Diagnostic, ...] = ()
    """Why it leaves the node to the CPU."""
    unchecked: tuple[Diagnostic, ...] = ()
    """Why it cannot be told."""
    way: ExecutionMode | None = None
    """How the node runs, on the provider or else on the CPU."""
    partial: tuple[Diagnostic, ...] = ()
    """What a vendor says of a kernel that takes the node's types, and refuses some valid nodes."""

    @property
    def stays(self) -> bool:
        """Whether the node runs, and wholly on the provider."""
        return self.way in (ExecutionMode.KERNEL, ExecutionMode.FUNCTION) and not self.fallbacks


def likeness(form: NodeSignature) -> object:
    """Gives a value that is the same for forms which fare the same: those that differ only in attributes' values."""
    attributes = tuple((name, attribute.type) for name, attribute in form.attributes.items())
    types = form.inputs, form.outputs, form.declared_outputs
    return form.key, form.opset, form.version, attributes, types, form.is_local, form.has_body, form.body


def successors(key: OperatorKey) -> list[str]:
    """Gives the bare names of the operators that replace a deprecated one."""
    return [name.rpartition(".")[2] for name in built_in_facts(key).replaced_by]


def _deprecation(schema: Schema) -> Diagnostic:
    names = successors(schema.key)
    hint = f"use {', '.join(names)}" if names else ""
    return Diagnostic("deprecated-operator", None, f"is deprecated from opset {schema.version}", hint)


def _in_body(inner: NodeSignature, obstacles: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Words the obstacles of a node in a function body as those of the node that has the body."""
    for obstacle in obstacles:
        hint = obstacle.hint if obstacle.kind == "partial-kernel" else ""  # any other is for a node that can be changed
        yield replace(obstacle, cause=f"in its function body {short_name(*inner.key)} {obstacle.cause}", hint=hint)


def _untyped(form: NodeSignature) -> tuple[Diagnostic, ...]:
    return () if form.is_typed else (_UNTYPED,)


def _is_like_probe(form: NodeSignature, schema: Schema, probed: Correction) -> bool:
    """The probe that loaded had one mix of types, which need not be this node's."""
    return set(variable_types(schema, form.inputs, form.outputs).values()) == {probed.type}


def _partial(fitting: list[Kernel]) -> tuple[Diagnostic, ...]:
    if not all(kernel.partial for kernel in fitting):
        return ()
    notes = dict.fromkeys(" ".join(kernel.note.split()) for kernel in fitting if kernel.note)
    cause = f"has a kernel on {short_provider(fitting[0].provider)} that refuses some valid nodes"
    return (Diagnostic("partial-kernel", None, cause, "; ".join(notes)),)


def _may_have_unseen_body(form: NodeSignature, schema: Schema) -> bool:
    # The installed onnx may be older than the release, and not know this version.
    is_unknown_to_onnx = schema.defined_by == "onnx" and (form.has_body is None or form.version != schema.version)
    return form.has_body or is_unknown_to_onnx or built_in_facts(form.key).has_hidden_body


class NodeChecker:
    """Tells what one release does with each form of node, and works each out once."""

    def __init__(self, point: ReleaseSet, provider: str | None, *, by_rules_alone: bool = False) -> None:
        """`provider` is tried before the CPU. The history is made by comparing the rules alone with probes."""
        self.point = point
        self.release = point.releases[0]
        self._by_rules_alone = by_rules_alone
        self.provider = provider
        self._outcomes: dict[object, Outcome] = {}

    def outcome(self, form: NodeSignature) -> Outcome:
        key = likeness(form)
        if key not in self._outcomes:
            self._outcomes[key] = self._judge(form)
        return self._outcomes[key]

    def schema(self, key: OperatorKey, opset: int | None) -> Schema | None:
        """Gives the version in effect at an opset, or the newest. The user's sources have what the release lacks."""
        for release in (self.release, *(each for each in self.point.releases if each.package not in PACKAGES)):
            versions = release.versions_by_operator.get(key, {})
            if numbers := [number for number in versions if opset is None or number <= opset]:
                return versions[max(numbers)]
        return None

    def _opset_of(self, form: NodeSignature) -> int | None:
        """Past the limit, which is a problem of its own, what would remain is judged at the last opset that loads."""
        return earliest_end(form.opset or None, self.release.newest_loadable_opset(form.domain))

    def schema_of(self, form: NodeSignature) -> Schema | None:
        return self.schema(form.key, self._opset_of(form))

    def _judge(self, form: NodeSignature) -> Outcome:
        release = self.release
        if form.is_local:
            return Outcome()
        limit, opset = release.newest_loadable_opset(form.domain), self._opset_of(form)
        is_saved = release.scope.covers(form.key) and release.scope.covers_version(form.domain, opset or 1)
        schema = self.schema(form.key, opset)
        if not is_saved and (schema is None or schema.source in PACKAGES):
            return Outcome(unchecked=(_NOT_SAVED,))
        if schema is None:
            return Outcome((self._unknown(form),))
        node_version = form.version or form.opset
        if form.opset and limit and node_version and node_version > limit:
            return Outcome()  # the opset is reported already, and an earlier version's rules are not this node's
        if schema.deprecated:
            return Outcome((_deprecation(schema),))
        outcome = self.running(form, schema)
        if not built_in_facts(form.key).needs_kernel:
            return outcome
        obstacles = signature_obstacles(form, schema)
        if any(each.kind in ("invalid-type", "mixed-types") for each in obstacles):
            return Outcome(tuple(obstacles))  # that no kernel takes such types goes without saying
        return replace(outcome, problems=(*obstacles, *outcome.problems))

    def _unknown(self, form: NodeSignature) -> Diagnostic:
        """Words the lack of the node's operator, with the opset or the domain in which there is one."""
        operators = self.release.versions_by_operator
        start = min(operators.get(form.key, ()), default=published.first_versions().get(form.key))
        cause, hints = "is not an operator", []
        if start and form.opset:
            cause += f" at opset {form.opset}"
            if start > form.opset:
                hints.append(f"{form.name} starts at opset {start}")
        other_domains = []
        for (domain, name), versions in operators.items():
            if name == form.name and domain != form.domain and not versions[max(versions)].deprecated:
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
        [first, *_] = self.point.kernel_sets[provider]
        owner = "it" if first.known_provider else first.build.name
        hint = "; ".join([*kernels.refusal_notes, f"{owner} has a kernel {shortfall.offered}"])
        return Diagnostic(kind, shortfall.wanted, f"{cause} for {shortfall.wanted}", hint)

    def running(self, form: NodeSignature, schema: Schema) -> Outcome:
        """Tells how a node with a valid signature runs. Where a real session has contradicted the rules, it wins."""
        outcome = self._kernels(form, schema)
        if self._by_rules_alone:
            return outcome
        if self.provider:
            outcome = self._as_probed_on_provider(self.provider, form, schema, outcome)
        if (self.provider and outcome.stays) or CPU not in self.point.kernel_sets:
            return outcome
        return self._as_probed_on_cpu(form, schema, outcome)

    def _correction(
        self, provider: str, form: NodeSignature, schema: Schema, predicted: ExecutionMode | None
    ) -> Correction | None:
        main_type = variable_types(schema, form.inputs, form.outputs).get(main_variable(schema), "")
        kernel_set = self.point.kernel_sets[provider][0]
        return correction(kernel_set, schema, form.opset or schema.version, main_type, predicted)

    def _as_probed_on_provider(self, provider: str, form: NodeSignature, schema: Schema, outcome: Outcome) -> Outcome:
        probed = self._correction(provider, form, schema, None if outcome.fallbacks else outcome.way)
        if probed is None:
            return outcome
        if probed.real is not None:
            return Outcome(way=probed.real) if _is_like_probe(form, schema, probed) else outcome
        cause = f"is not taken by {short_provider(provider)} for {short_type(probed.type)}"
        hint = f"a probe was left to the CPU at opset {form.opset or schema.version}"
        fallbacks = (Diagnostic("fallback", short_type(probed.type), cause, hint),)
        on_cpu = self._on_cpu(form, schema, fallbacks)
        return on_cpu if on_cpu.problems else replace(on_cpu, fallbacks=fallbacks)

    def _as_probed_on_cpu(self, form: NodeSignature, schema: Schema, outcome: Outcome) -> Outcome:
        probed = self._correction(CPU, form, schema, outcome.way)
        if probed is None:
            return outcome
        if probed.real is None:
            cause = f"does not run on the CPU for {short_type(probed.type)}"
            hint = f"a probe was refused at opset {form.opset or schema.version}"
            return Outcome((Diagnostic("no-kernel", short_type(probed.type), cause, hint),))
        if outcome.way is None and not _is_like_probe(form, schema, probed):
            return Outcome(unchecked=(_UNSEEN_BODY,), way=ExecutionMode.UNKNOWN)
        return Outcome(fallbacks=outcome.fallbacks, way=probed.real)

    def _kernels(self, form: NodeSignature, schema: Schema) -> Outcome:
        """Tries what onnxruntime tries, in its order: the provider, the CPU, the function body, and casts to float."""
        if not built_in_facts(form.key).needs_kernel:
            return Outcome(way=ExecutionMode.NOTHING)
        kernel_sets = self.point.kernel_sets
        has_rows = any(each.rows(form.key) for listed in kernel_sets.values() for each in listed)
        if not (has_rows or schema.source in PACKAGES):
            cause = f"is defined by {schema.source}, which lists no kernel for it"
            return Outcome(unchecked=(Diagnostic("unknown-kernels", None, cause),), way=ExecutionMode.UNKNOWN)
        if not self.provider:
            return self._on_cpu(form, schema, ())
        preferred = NodeKernels(form, schema, kernel_sets[self.provider])
        if fitting := preferred.fitting():
            return Outcome(unchecked=_untyped(form), way=ExecutionMode.KERNEL, partial=_partial(fitting))
        return self._on_cpu(form, schema, (self._no_kernel("fallback", preferred, self.provider),))

    def _on_cpu(self, form: NodeSignature, schema: Schema, fallbacks: tuple[Diagnostic, ...]) -> Outcome:
        kernel_sets, unchecked = self.point.kernel_sets, _untyped(form)
        if CPU not in kernel_sets:
            return Outcome(unchecked=(_NOT_SAVED,), way=ExecutionMode.UNKNOWN)
        on_cpu = NodeKernels(form, schema, kernel_sets[CPU])
        if fitting := on_cpu.fitting():
            return Outcome(
                fallbacks=fallbacks, unchecked=unchecked, way=ExecutionMode.KERNEL, partial=_partial(fitting)
            )
        expanded = self._expanded(form, schema)
        if expanded and not expanded.problems:
            return expanded
        if on_cpu.has_one_after_casts():
            return Outcome(fallbacks=fallbacks, unchecked=unchecked, way=ExecutionMode.CAST)
        obstacle = self._no_kernel("no-kernel", on_cpu, CPU)
        if fallbacks:
            obstacle = replace(obstacle, cause=f"{fallbacks[0].cause}, and {obstacle.cause}")
        if expanded:
            obstacle = replace(obstacle, cause=f"{obstacle.cause}, and {expanded.problems[0].cause}")
        if able := [short_provider(each) for each in kernel_sets if self._can_run(each, form, schema)]:
            obstacle = replace(
                obstacle, hint=", and ".join(filter(None, [obstacle.hint, f"{one_of(able)} can run it"]))
            )
        return Outcome((obstacle,))

    def _can_run(self, provider: str, form: NodeSignature, schema: Schema) -> bool:
        kernel_sets = self.point.kernel_sets[provider]
        if not (kernel_sets[0].states_types and NodeKernels(form, schema, kernel_sets).fitting()):
            return False
        return self._correction(provider, form, schema, ExecutionMode.KERNEL) is None

    def _takes(self, body: FixedBody, schema: Schema) -> bool:
        """Up to 1.16, onnxruntime chose the body by the operator's version. Now it is by the model's opset."""
        if version_order(self.release.version).release < (1, 17):
            return body.opset <= schema.version
        return not body.is_outdated

    def _expanded(self, form: NodeSignature, schema: Schema) -> Outcome | None:
        """Gives what becomes of the node's function body, or None if it has none."""
        if form.body is None:
            return (
                Outcome(unchecked=(_UNSEEN_BODY,), way=ExecutionMode.UNKNOWN)
                if _may_have_unseen_body(form, schema)
                else None
            )
        if form.fixed_body and not self._takes(form.fixed_body, schema):
            return None
        problems: list[Diagnostic] = []
        fallbacks: list[Diagnostic] = []
        unchecked: list[Diagnostic] = []
        partial: list[Diagnostic] = []
        for inner in form.body:
            outcome = self.outcome(inner)
            problems += _in_body(inner, outcome.problems)
            fallbacks += _in_body(inner, outcome.fallbacks)
            unchecked += _in_body(inner, outcome.unchecked)
            partial += _in_body(inner, outcome.partial)
        # A reader cannot mend the body, so one example of each is enough.
        way = ExecutionMode.UNKNOWN if any(each.kind != _UNTYPED.kind for each in unchecked) else ExecutionMode.FUNCTION
        return Outcome(
            tuple(problems[:1]), tuple(fallbacks[:1]), tuple(unchecked[:1]), way, tuple(dict.fromkeys(partial))
        )
