"""Does to one form of node what a release of onnxruntime does, with graph optimization off."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.analysis.runtimes.answers import correction
from opdocgen.analysis.runtimes.node_kernels import NodeKernels
from opdocgen.analysis.runtimes.point import Point
from opdocgen.analysis.runtimes.signatures import Obstacle, short_type, signature_obstacles
from opdocgen.base.ranges import earliest_end
from opdocgen.base.versions import version_order
from opdocgen.base.words import have_one
from opdocgen.catalog.model import FixedBody, Form, variable_types
from opdocgen.catalog.providers import CPU, short_provider
from opdocgen.catalog.schema import OperatorKey, Schema, short_name
from opdocgen.catalog.support import Way, main_variable
from opdocgen.sources.history import published
from opdocgen.sources.notes.reading import built_in_facts

_UNTYPED = Obstacle("unknown-types", None, "has values whose types could not be inferred")
_UNSEEN_BODY = Obstacle("unknown-body", None, "has no kernel, and may run through a function body that cannot be seen")
_NOT_SAVED = Obstacle("not-saved", None, "is outside of what the snapshot saved")


class Outcome(Struct, frozen=True):
    """What one release does with one form of node."""

    problems: tuple[Obstacle, ...] = ()
    """Why it refuses the model."""
    fallbacks: tuple[Obstacle, ...] = ()
    """Why it leaves the node to the CPU."""
    unchecked: tuple[Obstacle, ...] = ()
    """Why it cannot be told."""
    way: Way | None = None
    """How the node runs, on the provider or else on the CPU."""


def likeness(form: Form) -> object:
    """Gives a value that is the same for forms which fare the same: those that differ only in attributes' values."""
    attributes = tuple((name, attribute.type) for name, attribute in form.attributes.items())
    types = form.inputs, form.outputs, form.declared_outputs
    return form.key, form.opset, attributes, types, form.is_local, form.has_body, form.body


def _deprecation(schema: Schema) -> Obstacle:
    successors = [name.rpartition(".")[2] for name in built_in_facts(schema.key).replaced_by]
    hint = f"use {', '.join(successors)}" if successors else ""
    return Obstacle("deprecated-operator", None, f"is deprecated from opset {schema.version}", hint)


def _in_body(inner: Form, obstacles: Iterable[Obstacle]) -> Iterator[Obstacle]:
    """Words the obstacles of a node in a function body as those of the node that has the body."""
    for obstacle in obstacles:
        yield replace(obstacle, cause=f"in its function body {short_name(*inner.key)} {obstacle.cause}", hint="")


def _may_have_unseen_body(form: Form, schema: Schema) -> bool:
    # The installed onnx may be older than the release, and not know this version.
    is_unknown_to_onnx = schema.defined_by == "onnx" and (form.has_body is None or form.version != schema.version)
    return form.has_body or is_unknown_to_onnx or built_in_facts(form.key).has_hidden_body


class Judge:
    """Tells what one release does with each form of node, and works each out once."""

    def __init__(self, point: Point, provider: str | None, *, by_rules_alone: bool = False) -> None:
        """`provider` is tried before the CPU. The history is made by comparing the rules alone with probes."""
        self.point = point
        self.release = point.releases[0]
        self._by_rules_alone = by_rules_alone
        self._provider = provider
        self._outcomes: dict[object, Outcome] = {}

    def outcome(self, form: Form) -> Outcome:
        key = likeness(form)
        if key not in self._outcomes:
            self._outcomes[key] = self._judge(form)
        return self._outcomes[key]

    def schema(self, key: OperatorKey, opset: int | None) -> Schema | None:
        """Gives the release's version in effect at an opset, or its newest one if none is given."""
        versions = self.release.versions_by_operator.get(key, {})
        numbers = [number for number in versions if opset is None or number <= opset]
        return versions[max(numbers)] if numbers else None

    def _judge(self, form: Form) -> Outcome:
        release = self.release
        if form.is_local:
            return Outcome()
        # Past the limit, which is a problem of its own, what would remain is judged at the last opset that loads.
        limit = release.newest_loadable_opset(form.domain)
        opset = earliest_end(form.opset or None, limit)
        is_saved = release.scope.covers(form.key) and release.scope.covers_version(form.domain, opset or 1)
        if not is_saved:
            return Outcome(unchecked=(_NOT_SAVED,))
        schema = self.schema(form.key, opset)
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

    def _unknown(self, form: Form) -> Obstacle:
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
            hints.append("no release has it, so it needs a custom-op library or another build")
        return Obstacle("unknown-operator", None, cause, ", and ".join(hints))

    def _no_kernel(self, kind: str, kernels: NodeKernels, provider: str) -> Obstacle:
        shortfall = kernels.shortfall()
        cause = f"has no {short_provider(provider)} kernel"
        if not shortfall.wanted:
            return Obstacle(kind, None, cause)
        hint = f"{self.point.version} has a kernel {shortfall.offered}"
        return Obstacle(kind, shortfall.wanted, f"{cause} for {shortfall.wanted}", hint)

    def running(self, form: Form, schema: Schema) -> Outcome:
        """Tells how a node with a valid signature runs. Where a real session has contradicted the rules, it wins."""
        outcome = self._kernels(form, schema)
        is_on_provider = self._provider and outcome.way in (Way.KERNEL, Way.FUNCTION) and not outcome.fallbacks
        if self._by_rules_alone or is_on_provider or CPU not in self.point.kernel_sets:
            return outcome
        types = variable_types(schema, form.inputs, form.outputs)
        main_type, opset = types.get(main_variable(schema), ""), form.opset or schema.version
        probed = correction(self.point.kernel_sets[CPU][0], schema, opset, main_type, outcome.way)
        if probed is None:
            return outcome
        if probed.real is None:
            cause = f"does not run on the CPU for {short_type(main_type)}"
            hint = f"a probe of {self.point.version} was refused at opset {opset}"
            return Outcome((Obstacle("no-kernel", short_type(main_type), cause, hint),))
        # The probe that loaded had one mix of types, which need not be this node's.
        is_like_probe = outcome.way is not None or set(types.values()) == {main_type}
        if not is_like_probe:
            return Outcome(unchecked=(_UNSEEN_BODY,), way=Way.UNKNOWN)
        return Outcome(fallbacks=outcome.fallbacks, way=probed.real)

    def _kernels(self, form: Form, schema: Schema) -> Outcome:
        """Tries what onnxruntime tries, in its order: the provider, the CPU, the function body, and casts to float."""
        if not built_in_facts(form.key).needs_kernel:
            return Outcome(way=Way.NOTHING)
        kernel_sets = self.point.kernel_sets
        unchecked = () if form.is_typed else (_UNTYPED,)
        fallbacks: tuple[Obstacle, ...] = ()
        if self._provider:
            preferred = NodeKernels(form, schema, kernel_sets[self._provider])
            if preferred.has_one():
                return Outcome(unchecked=unchecked, way=Way.KERNEL)
            fallbacks = (self._no_kernel("fallback", preferred, self._provider),)
        if CPU not in kernel_sets:
            return Outcome(unchecked=(_NOT_SAVED,), way=Way.UNKNOWN)
        on_cpu = NodeKernels(form, schema, kernel_sets[CPU])
        if on_cpu.has_one():
            return Outcome(fallbacks=fallbacks, unchecked=unchecked, way=Way.KERNEL)
        expanded = self._expanded(form, schema)
        if expanded and not expanded.problems:
            return expanded
        if on_cpu.has_one_after_casts():
            return Outcome(fallbacks=fallbacks, unchecked=unchecked, way=Way.CAST)
        obstacle = self._no_kernel("no-kernel", on_cpu, CPU)
        if fallbacks:
            obstacle = replace(obstacle, cause=f"{fallbacks[0].cause}, and {obstacle.cause}")
        if expanded:
            obstacle = replace(obstacle, cause=f"{obstacle.cause}, and {expanded.problems[0].cause}")
        for provider in sorted(kernel_sets.keys() - {CPU}):
            if NodeKernels(form, schema, kernel_sets[provider]).has_one():
                hints = filter(None, [obstacle.hint, f"{short_provider(provider)} can run it"])
                obstacle = replace(obstacle, hint=", and ".join(hints))
        return Outcome((obstacle,))

    def _takes(self, body: FixedBody, schema: Schema) -> bool:
        """Up to 1.16, onnxruntime chose the body by the operator's version. Now it is by the model's opset."""
        if version_order(self.release.version).release < (1, 17):
            return body.opset <= schema.version
        return not body.is_outdated

    def _expanded(self, form: Form, schema: Schema) -> Outcome | None:
        """Gives what becomes of the node's function body, or None if it has none."""
        if form.body is None:
            return Outcome(unchecked=(_UNSEEN_BODY,), way=Way.UNKNOWN) if _may_have_unseen_body(form, schema) else None
        if form.fixed_body and not self._takes(form.fixed_body, schema):
            return None
        problems: list[Obstacle] = []
        fallbacks: list[Obstacle] = []
        unchecked: list[Obstacle] = []
        for inner in form.body:
            outcome = self.outcome(inner)
            problems += _in_body(inner, outcome.problems)
            fallbacks += _in_body(inner, outcome.fallbacks)
            unchecked += _in_body(inner, outcome.unchecked)
        # A reader cannot mend the body, so one example of each is enough.
        way = Way.UNKNOWN if any(each.kind != _UNTYPED.kind for each in unchecked) else Way.FUNCTION
        return Outcome(tuple(problems[:1]), tuple(fallbacks[:1]), tuple(unchecked[:1]), way)
