"""What the changes of a step do to a model's nodes, and what the runtime has to say of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from opdocgen.base import log
from opdocgen.changes import KINDS, Change, Entry, Level, Step
from opdocgen.changes.releases import ReleaseSet
from opdocgen.changes.schemas import compare, pairs
from opdocgen.compatibility.nodes import NodeChecker, takes
from opdocgen.history.published import kernel_releases
from opdocgen.model import DEFAULT_DOMAIN, OperatorKey, Parameter, ParameterOption, Schema
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.conditions import Condition, Effect, Trait
from opdocgen.model.graph import Model, NodeSignature, ValueTypes, variable_types
from opdocgen.model.providers import CPU, short_provider
from opdocgen.model.release import Limits, Release, first_runtime
from opdocgen.notes import MeaningChange, built_in_facts

IR_VERSION = "IR version"
_LIKELY_RANKS = range(9)


def _values_at(parameters: tuple[Parameter, ...], position: int, types: ValueTypes) -> list[str]:
    """Gives the types of the values that a node has for one parameter, which are several for a variadic one."""
    end = None if parameters[position].option is ParameterOption.VARIADIC else position + 1
    return [type_ for type_ in types[position:end] if type_ is not None]


class NodeStep(Struct, frozen=True):
    """A node that is valid under `old`, on its way to `new`."""

    signature: NodeSignature
    old: Schema
    new: Schema
    passed: tuple[Schema, ...] = ()
    """Between opsets, these two versions and all that lie between them, oldest first."""

    def _old_position(self, side: str, name: str | None) -> int | None:
        """Finds a parameter by its new name or, if the new version lacks it, by its old one."""
        for pair in pairs(self.old, self.new):
            if pair.side == side and pair.new.name == name:
                return pair.old_position
        names = [each.name for each in (self.old.inputs if side == "input" else self.old.outputs)]
        return names.index(name) if name in names else None

    def _values(self, name: str | None, role: str = "") -> list[str]:
        """Gives the type of each value that the node has for a parameter. With no role, it may be on either side."""
        sides = (
            ("input", self.old.inputs, self.signature.inputs),
            ("output", self.old.outputs, self.signature.outputs),
        )
        for side, parameters, types in sides:
            if role in ("", side) and (position := self._old_position(side, name)) is not None:
                return _values_at(parameters, position, types)
        return []

    def _gives(self, name: str | None, role: str = "") -> bool:
        """Tells whether the node sets this attribute, or has a value for this parameter."""
        if role in ("", "attribute") and name in self.signature.attributes:
            return True
        return bool(self._values(name, role))

    def _is_last_axis(self, name: str, schema: Schema) -> bool:
        default = next((each.default for each in schema.attributes if each.name == name), None)
        axis = self.signature.attributes[name].value if name in self.signature.attributes else default
        return axis == -1 or (self.signature.rank is not None and axis == self.signature.rank - 1)

    def _meets(self, known: MeaningChange) -> bool:
        """Tells whether the node meets all the conditions of a change of meaning."""
        if known.lacks and self._gives(known.lacks):
            return False
        if known.gives and not self._gives(known.gives):
            return False
        if known.unless_rank is not None and known.unless_rank == self.signature.rank:
            return False
        if known.unless_last_axis and all(self._is_last_axis(known.unless_last_axis, s) for s in (self.old, self.new)):
            return False
        given = {name: attribute.value for name, attribute in self.signature.attributes.items()}
        if any(given.get(name) in values for name, values in known.unless_values.items()):
            return False
        return all(given.get(name) in values for name, values in known.values.items())

    def _feels_the_default(self, change: Change) -> bool:
        """Some defaults change along with a meaning, and then matter only to the nodes which that does."""
        if change.kind != "default-changed" or self.new.defined_by != "onnx":
            return True
        known_changes = built_in_facts(self.new.key).changes
        explanations = [known for known in known_changes if known.explains_default_of == change.subject]
        return not explanations or any(map(self._meets, explanations))

    def _needs_attribute(self, name: str | None) -> bool:
        return any(each.required and each.name == name for each in self.new.attributes)

    def _needs_input(self, name: str | None) -> bool:
        return any(each.fewest and each.name.lower() == str(name).lower() for each in self.new.inputs)

    def _known_types(self, names: Iterable[str | None], role: str = "") -> set[str]:
        types: set[str] = set()
        for name in names:
            types.update(self._values(name, role))
        return types - {""}

    def _loses_its_type(self, change: Change) -> bool:
        allowed: set[str] = set()
        for parameter in self.new.inputs if change.role == "input" else self.new.outputs:
            if parameter.name == change.subject:
                allowed.update(self.new.resolve(parameter.type))
        return not self._known_types([change.subject], change.role) <= allowed

    def _has_kernel_among(self, rows: object) -> bool:
        assert isinstance(rows, tuple)
        types = variable_types(self.new, self.signature.inputs, self.signature.outputs)
        return any(takes({name: listed for name, listed in row.items() if listed}, types) for row in rows)

    def _is_cleared(self) -> bool:
        """Tells whether the texts of every version on the way were read, and so no change of meaning is unknown."""
        if self.new.defined_by != "onnx" or not self.passed:
            return False
        cleared = built_in_facts(self.new.key).cleared
        for before, after in pairwise(self.passed):
            is_ungraded = any(KINDS[change.kind].touches == "ungraded" for change in compare(before, after))
            if is_ungraded and after.version not in cleared:
                return False
        return True

    def hangs_on_rank(self, change: Change) -> bool:
        """Tells whether the rank of the node's input is not known, and some rank would leave the node untouched."""
        if self.signature.rank is not None or change.kind not in ("meaning-changed", "default-changed"):
            return False
        ranked = (replace(self, signature=replace(self.signature, rank=rank)) for rank in _LIKELY_RANKS)
        return not all(step.is_touched_by(change) for step in ranked)

    def is_touched_by(self, change: Change) -> bool:
        """Tells whether the change can make the node invalid, or change what it does or where it runs."""
        subject, role, touches = change.subject, change.role, KINDS[change.kind].touches
        if change.meaning:
            return self._meets(change.meaning)
        if touches == "left out":
            return not self._gives(subject, role or "attribute") and self._feels_the_default(change)
        if touches == "given":
            return self._gives(subject, role or "attribute")
        if touches == "ungraded" and self._is_cleared():
            return False
        match change.kind:
            case "attribute-to-input":
                return self._gives(subject, "attribute") or self._needs_input(subject)
            case "input-to-attribute":
                return self._gives(subject, "input") or self._needs_attribute(subject)
            case "attribute-added":
                # A release adds an attribute for the nodes that set it, and a new version may mean more by it.
                return self.old.version != self.new.version
            case "text-changed":
                # The text of an attribute or input also says what leaving it out means.
                return role != "output" or self._gives(subject, role)
            case "types-lost":
                return self._loses_its_type(change)
            case "types-tied":
                assert isinstance(change.new, list)
                return len(self._known_types([subject, *change.new])) > 1
            case "made-homogeneous":
                return len(self._known_types([subject], role)) > 1
            case "input-no-longer-variadic" | "output-no-longer-variadic":
                return len(self._values(subject, role)) > 1
            case "arity-raised":
                assert isinstance(change.new, int)
                return len(self._values(subject, role)) < change.new
            case "kernel-lost" | "kernel-gained" | "running-lost" | "running-gained" | "falls-back":
                only_at = change.kernels.opsets if change.kernels else ()
                is_at_its_opset = not only_at or self.signature.opset in only_at
                return is_at_its_opset and self._has_kernel_among(change.old or change.new)
            case "value-lost" | "value-gained":
                values = change.old or change.new
                assert subject and isinstance(values, list)
                return bool(
                    Condition(Effect.REFUSED, Trait.VALUE, subject, tuple(values)).holds_for(self.signature, self.new)
                )
        return change.level is not Level.COMPATIBLE


def _whole_model(domain: str) -> Operator:
    """Stands for the model in an entry about a limit."""
    return Operator(domain, "", ())


def moved_limits(old: Limits, new: Limits, domains: Iterable[str]) -> Iterator[Entry]:
    """Tells how the newest IR version that loads has changed, and the newest opset of each of these domains."""
    limits = [(DEFAULT_DOMAIN, IR_VERSION, old.ir_version, new.ir_version)]
    limits += [(domain, f"opset of {domain}", old.opsets.get(domain), new.opsets.get(domain)) for domain in domains]
    for domain, role, before, after in limits:
        if before and after and before != after:
            change = Change("limit-raised" if after > before else "limit-lowered", role, before, after, role=role)
            yield Entry(_whole_model(domain), None, None, (change,))


def _names(signatures: Sequence[NodeSignature]) -> tuple[str, ...]:
    return tuple(name for signature in signatures for name in signature.nodes)


def _version(operator: Operator | None, number: int | None) -> Schema | None:
    return operator.at(number) if operator and number else None


def _with_nodes(change: Change, steps: Sequence[NodeStep]) -> Iterator[Change]:
    """Sets apart the nodes that a change of meaning would spare, if their input had some rank."""
    touched = [step for step in steps if step.is_touched_by(change)]
    open_signatures = [step.signature for step in touched if step.hangs_on_rank(change)]
    signatures = [step.signature for step in touched if not step.hangs_on_rank(change)]
    remedy = ""
    if change.kind == "attribute-removed" and (lost := change.attribute) and signatures:
        is_default = all(signature.attributes[lost.name].holds(lost.default) for signature in signatures)
        remedy = "delete the attribute, which holds its default" if is_default else ""
    if signatures or not open_signatures or change.kind != "meaning-changed":
        yield replace(change, nodes=_names(signatures), remedy=remedy)
    if open_signatures and change.kind == "meaning-changed":
        yield replace(change, kind="meaning-may-change", nodes=_names(open_signatures))


class ModelImpact:
    """Marks each change of a step with the nodes of one model that it touches."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._signatures: dict[OperatorKey, list[NodeSignature]] = {}
        for signature in model.signatures:
            self._signatures.setdefault(signature.key, []).append(signature)
        self._all_nodes = _names(model.signatures)
        if untyped := _names([signature for signature in model.signatures if not signature.is_typed]):
            log.warning(
                "the types of %d of the nodes of %s are not known, so no change of types counts for them",
                len(untyped),
                model.path,
            )

    def _marked(self, entry: Entry, old: Schema | None, new: Schema | None) -> Entry:
        signatures = self._signatures.get(entry.operator.key, [])
        passed: tuple[Schema, ...] = ()
        if old and new and old.version != new.version:
            first, last = sorted([old.version, new.version])
            passed = tuple(each for each in entry.operator.versions if first <= each.version <= last)
        changes = []
        for change in entry.changes:
            if change.nodes:
                changes.append(change)
            elif old and new:
                changes += _with_nodes(change, [NodeStep(signature, old, new, passed) for signature in signatures])
            else:  # a version that comes or goes touches them all
                changes.append(replace(change, nodes=_names(signatures)))
        return replace(entry, changes=tuple(changes))

    def _exceeded_limit(self, runtime: Release, domain: str, opset: int) -> Iterator[Entry]:
        newest = runtime.newest_loadable_opset(domain)
        if newest and opset > newest:
            role = f"opset of {domain}"
            change = Change(
                "limit-exceeded", role, newest, opset, role=role, remark=runtime.label, nodes=self._all_nodes
            )
            yield Entry(_whole_model(domain), None, None, (change,))

    def between_opsets(self, step: Step, catalog: Catalog) -> Step:
        """Also reports an opset that the runtime does not load."""
        assert isinstance(step.new, int)
        entries: list[Entry] = []
        if runtime := first_runtime(catalog.releases):
            domains = dict.fromkeys(entry.operator.domain for entry in step.entries)
            for domain in domains or [DEFAULT_DOMAIN]:
                entries += self._exceeded_limit(runtime, domain, step.new)
        for entry in step.entries:
            old, new = _version(entry.operator, entry.old_version), _version(entry.operator, entry.new_version)
            entries.append(self._marked(entry, old, new))
        return replace(step, entries=tuple(entries))

    def _marked_limit(self, entry: Entry) -> Entry:
        """A limit touches every node if it moves past what the model needs, and none otherwise."""
        [change] = entry.changes
        assert isinstance(change.old, int) and isinstance(change.new, int)
        needed = (
            self._model.ir_version if change.role == IR_VERSION else self._model.opsets.get(entry.operator.domain, 0)
        )
        moves_past = min(change.old, change.new) < needed <= max(change.old, change.new)
        return replace(entry, changes=(replace(change, nodes=self._all_nodes if moves_past else ()),))

    def between_releases(self, step: Step, before: Catalog, after: Catalog) -> Step:
        entries = [self._marked_limit(entry) for entry in step.entries if not entry.operator.versions]
        old_operators = {operator.key: operator for operator in before.operators}
        new_operators = {operator.key: operator for operator in after.operators}
        for entry in (each for each in step.entries if each.operator.versions):
            old = _version(old_operators.get(entry.operator.key), entry.old_version)
            new = _version(new_operators.get(entry.operator.key), entry.new_version)
            entries.append(self._marked(entry, old, new))
        return replace(step, entries=tuple(entries))


def _checker(catalog: Catalog, provider: str, history: bool) -> NodeChecker | None:
    """Gives the checker of the release of onnxruntime that is being documented, if that knows the provider."""
    releases = kernel_releases(catalog, history)
    runtime = first_runtime(releases)
    others = [each for each in releases[len(catalog.releases) :] if provider in each.providers]
    release_set = ReleaseSet([*(each for each in releases if runtime and each.label == runtime.label), *others])
    if provider not in release_set.kernel_sets:
        return None
    return NodeChecker(release_set, None if provider == CPU else provider)


class Losses:
    """Holds one model, as it would be at each of some opsets, against the documented runtime."""

    def __init__(self, moved: Mapping[int, Model], catalog: Catalog, provider: str | None, history: bool) -> None:
        self._moved = moved
        self._provider = provider or CPU
        self._checker = _checker(catalog, self._provider, history)

    def _runs(self, checker: NodeChecker, signature: NodeSignature) -> bool | None:
        """Gives None where that cannot be told, or where another change says already that the node is refused."""
        schema = checker.schema(signature.key, signature.opset)
        if schema is None or schema.deprecated or signature.is_local or not signature.opset:
            return None
        if signature.opset > (checker.release.newest_loadable_opset(signature.domain) or signature.opset):
            return None
        if not checker.release.scope.covers_version(signature.domain, signature.opset):
            return None
        # In another version the later inputs may take other places, so a kernel for the first one is enough.
        outcomes = [
            checker.running(each, schema) for each in (signature, replace(signature, inputs=signature.inputs[:1]))
        ]
        return any(not (outcome.problems or outcome.fallbacks) for outcome in outcomes)

    def _nodes(self, checker: NodeChecker, opset: int, *, that_run: bool) -> dict[tuple[OperatorKey, str], None]:
        signatures = [
            signature
            for signature in self._moved[opset].signatures
            if signature.nodes and self._runs(checker, signature) is that_run
        ]
        return {(signature.key, name): None for signature in signatures for name in signature.nodes}

    def added_to(self, step: Step, operators: Sequence[Operator]) -> Step:
        """Adds a change for each operator with such nodes. Its version may be the same, if a function body fails."""
        assert isinstance(step.old, int) and isinstance(step.new, int)
        if self._checker is None:
            return step
        ran = self._nodes(self._checker, step.old, that_run=True)
        lost: dict[OperatorKey, list[str]] = {}
        for key, name in self._nodes(self._checker, step.new, that_run=False):
            if (key, name) in ran:
                lost.setdefault(key, []).append(name)
        role, build = (
            short_provider(self._provider),
            self._checker.release_set.kernel_sets[self._provider][0].label,
        )
        known = {entry.operator.key: entry for entry in step.entries}
        entries = []
        for operator in operators:
            entry, schema = known.get(operator.key), operator.at(step.new)
            if operator.key in lost and schema:
                change = Change(
                    "kernel-missing", self._provider, role=role, remark=build, nodes=tuple(lost[operator.key])
                )
                entry = entry or Entry(operator, schema.version, schema.version, ())
                entry = replace(entry, changes=(change, *entry.changes))
            if entry:
                entries.append(entry)
        return replace(step, entries=tuple(entries))
