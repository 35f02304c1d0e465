"""Holds the changes of a step against a model's nodes, and adds what the runtime has to say."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from opdocgen.analysis.changes.touching import NodeStep
from opdocgen.base import log
from opdocgen.changes import Change, Entry, Kind, Step
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.graph import Model, NodeSignature
from opdocgen.model.release import Limits, Release, first_runtime
from opdocgen.model.schema import DEFAULT_DOMAIN, Attribute, OperatorKey, Schema


def _whole_model(domain: str) -> Operator:
    """Stands for the model in an entry about a limit."""
    return Operator(domain, "", ())


def _names(forms: Sequence[NodeSignature]) -> tuple[str, ...]:
    return tuple(name for form in forms for name in form.nodes)


def _version(operator: Operator | None, number: int | None) -> Schema | None:
    return operator.at(number) if operator and number else None


def _with_nodes(change: Change, steps: Sequence[NodeStep]) -> Iterator[Change]:
    """Sets apart the nodes that a change of meaning would spare, if their input had some rank."""
    touched = [step for step in steps if step.is_touched_by(change)]
    open_forms = [step.form for step in touched if step.hangs_on_rank(change)]
    forms = [step.form for step in touched if not step.hangs_on_rank(change)]
    remedy = ""
    if change.kind == Kind.ATTRIBUTE_REMOVED and isinstance(lost := change.detail, Attribute) and forms:
        is_default = all(form.attributes[lost.name].holds(lost.default) for form in forms)
        remedy = "delete the attribute, which holds its default" if is_default else ""
    if forms or not open_forms or change.kind != Kind.MEANING_CHANGED:
        yield replace(change, nodes=_names(forms), remedy=remedy)
    if open_forms and change.kind == Kind.MEANING_CHANGED:
        yield replace(change, kind=Kind.MEANING_MAY_CHANGE, nodes=_names(open_forms))


class ModelJudge:
    """Marks each change of a step with the nodes of one model that it touches."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._forms: dict[OperatorKey, list[NodeSignature]] = {}
        for form in model.forms:
            self._forms.setdefault(form.key, []).append(form)
        self._all_nodes = _names(model.forms)
        if untyped := _names([form for form in model.forms if not form.is_typed]):
            log.warning(
                "the types of %d of the nodes of %s are not known, so no change of types counts for them",
                len(untyped),
                model.path,
            )

    def _judged(self, entry: Entry, old: Schema | None, new: Schema | None) -> Entry:
        forms = self._forms.get(entry.operator.key, [])
        passed: tuple[Schema, ...] = ()
        if old and new and old.version != new.version:
            first, last = sorted([old.version, new.version])
            passed = tuple(each for each in entry.operator.versions if first <= each.version <= last)
        changes = []
        for change in entry.changes:
            if change.nodes:
                changes.append(change)
            elif old and new:
                changes += _with_nodes(change, [NodeStep(form, old, new, passed) for form in forms])
            else:
                changes.append(replace(change, nodes=_names(forms)))  # a version that comes or goes touches them all
        return replace(entry, changes=tuple(changes))

    def _exceeded_limit(self, runtime: Release, domain: str, opset: int) -> Iterator[Entry]:
        newest = runtime.newest_loadable_opset(domain)
        if newest and opset > newest:
            role = f"opset of {domain}"
            change = Change(
                Kind.LIMIT_EXCEEDED, role, newest, opset, role=role, detail=runtime.label, nodes=self._all_nodes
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
            entries.append(self._judged(entry, old, new))
        return replace(step, entries=tuple(entries))

    def _moved_limit(self, domain: str, role: str, needed: int, old: int | None, new: int | None) -> Iterator[Entry]:
        """A limit touches every node if it moves past what the model needs, and none otherwise."""
        if not (old and new) or old == new:
            return
        moves_past = min(old, new) < needed <= max(old, new)
        kind = Kind.LIMIT_RAISED if new > old else Kind.LIMIT_LOWERED
        change = Change(kind, role, old, new, role=role, nodes=self._all_nodes if moves_past else ())
        yield Entry(_whole_model(domain), None, None, (change,))

    def _moved_limits(self, old: Limits, new: Limits) -> Iterator[Entry]:
        model = self._model
        yield from self._moved_limit(DEFAULT_DOMAIN, "IR version", model.ir_version, old.ir_version, new.ir_version)
        for domain, opset in model.opsets.items():
            role = f"opset of {domain}"
            yield from self._moved_limit(domain, role, opset, old.opsets.get(domain), new.opsets.get(domain))

    def between_releases(self, step: Step, before: Catalog, after: Catalog) -> Step:
        """Also reports how the newest IR version and opsets that load have changed."""
        entries: list[Entry] = []
        old_runtime, new_runtime = first_runtime(before.releases), first_runtime(after.releases)
        if old_runtime and new_runtime:
            entries += self._moved_limits(old_runtime.limits, new_runtime.limits)
        old_operators = {operator.key: operator for operator in before.operators}
        new_operators = {operator.key: operator for operator in after.operators}
        for entry in step.entries:
            old = _version(old_operators.get(entry.operator.key), entry.old_version)
            new = _version(new_operators.get(entry.operator.key), entry.new_version)
            entries.append(self._judged(entry, old, new))
        return replace(step, entries=tuple(entries))
