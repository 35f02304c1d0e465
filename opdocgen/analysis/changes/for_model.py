"""Holds the changes of a step against a model's nodes, and adds what the runtime has to say."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from opdocgen.analysis.changes.change import Change
from opdocgen.analysis.changes.steps import Entry, Step
from opdocgen.analysis.changes.touching import NodeStep
from opdocgen.analysis.compat.kernels import NodeKernels
from opdocgen.analysis.published_builds import kernel_releases
from opdocgen.base.errors import log
from opdocgen.catalog.coverage import KernelSet, kernel_sets, short_provider
from opdocgen.catalog.merged import Catalog, Operator
from opdocgen.catalog.model import Form, Model
from opdocgen.catalog.release import CPU, first_runtime
from opdocgen.catalog.schema import DEFAULT_DOMAIN, OperatorKey, Schema


def _whole_model(domain: str) -> Operator:
    """Stands for the model in an entry about a limit."""
    return Operator(domain, "", ())


def _names(forms: Sequence[Form]) -> tuple[str, ...]:
    return tuple(name for form in forms for name in form.nodes)


def _runs(form: Form, schema: Schema, kernel_set: KernelSet) -> bool:
    kernels = NodeKernels(form, kernel_set.own_copy(schema) or schema, [kernel_set], kernel_set.provider)
    return kernels.has_one() or (kernel_set.provider == CPU and kernels.has_one_after_casts())


class ModelJudge:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._forms: dict[OperatorKey, list[Form]] = {}
        for form in model.forms:
            self._forms.setdefault(form.key, []).append(form)
        self._all_nodes = _names(model.forms)
        if untyped := _names([form for form in model.forms if not form.is_typed]):
            log.warning(
                "the types of %d of the nodes of %s are not known, so no change of types counts for them",
                *(len(untyped), model.path),
            )

    def _judged(self, entry: Entry, old: Schema | None, new: Schema | None) -> Entry:
        forms = self._forms.get(entry.operator.key, [])
        changes = []
        for change in entry.changes:
            touched = [form for form in forms if not (old and new) or NodeStep(form, old, new).is_touched_by(change)]
            changes.append(replace(change, nodes=_names(touched)))
        return replace(entry, changes=tuple(changes))

    def _missing_kernels(self, old: Schema, new: Schema, opset: int, kernel_set: KernelSet) -> Iterator[Change]:
        """A function body may stand in for the kernel, so then nothing is claimed."""
        may_have_body = any(body.opset <= opset for body in new.bodies) or new.source != new.defined_by
        if may_have_body or new.deprecated or not (kernel_set.knows(new) and kernel_set.loads(new.domain, opset)):
            return
        forms = [form for form in self._forms.get(new.key, []) if _runs(form, old, kernel_set)]
        # The node's values may take other places in the new version. A kernel is told by the first, and the outputs.
        lost = [form for form in forms if not _runs(replace(form, inputs=form.inputs[:1]), new, kernel_set)]
        if lost:
            role, build = short_provider(kernel_set.provider), kernel_set.build.label
            yield Change("kernel-missing", kernel_set.provider, role=role, detail=build, nodes=_names(lost))

    def between_opsets(self, step: Step, catalog: Catalog, provider: str | None, history: bool) -> Step:
        assert isinstance(step.new, int)
        runtime = first_runtime(catalog.releases)
        releases = [each for each in kernel_releases(catalog, history) if runtime and each.label == runtime.label]
        kernel_set = next((each for each in kernel_sets(releases) if each.provider == (provider or CPU)), None)
        entries = []
        for entry in step.entries:
            old = entry.operator.at(entry.old_version) if entry.old_version else None
            new = entry.operator.at(entry.new_version) if entry.new_version else None
            entry = self._judged(entry, old, new)
            if kernel_set and old and new:
                missing = self._missing_kernels(old, new, step.new, kernel_set)
                entry = replace(entry, changes=(*missing, *entry.changes))
            entries.append(entry)
        for domain in dict.fromkeys(entry.operator.domain for entry in step.entries) or [DEFAULT_DOMAIN]:
            if runtime and (newest := runtime.newest_loadable_opset(domain)) and step.new > newest:
                role = f"opset of {domain}"
                change = Change("limit-exceeded", role, newest, step.new, role, runtime.label, nodes=self._all_nodes)
                entries.insert(0, Entry(_whole_model(domain), None, None, (change,)))
        return replace(step, entries=tuple(entries))

    def _limit(self, domain: str, role: str, own: int, old: int | None, new: int | None) -> Iterator[Entry]:
        if old and new and old != new:
            nodes = self._all_nodes if min(old, new) < own <= max(old, new) else ()
            change = Change("limit-raised" if new > old else "limit-lowered", role, old, new, role, nodes=nodes)
            yield Entry(_whole_model(domain), None, None, (change,))

    def between_releases(self, step: Step, before: Catalog, after: Catalog) -> Step:
        model, entries = self._model, list[Entry]()
        if (old := first_runtime(before.releases)) and (new := first_runtime(after.releases)):
            limits = old.limits.ir_version, new.limits.ir_version
            entries += self._limit(DEFAULT_DOMAIN, "IR version", model.ir_version, *limits)
            for domain, opset in model.opsets.items():
                limits = old.limits.opsets.get(domain), new.limits.opsets.get(domain)
                entries += self._limit(domain, f"opset of {domain}", opset, *limits)
        then, now = ({operator.key: operator for operator in catalog.operators} for catalog in (before, after))
        for entry in step.entries:
            key = entry.operator.key
            was = then[key].at(entry.old_version) if entry.old_version and key in then else None
            is_now = now[key].at(entry.new_version) if entry.new_version and key in now else None
            entries.append(self._judged(entry, was, is_now))
        return replace(step, entries=tuple(entries))
