"""The nodes of a model that run at one opset and not at another. It asks what `compat` asks."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from opdocgen.changes import Change, Entry, Kind, Step
from opdocgen.changes.releases import ReleaseSet
from opdocgen.compatibility.nodes import NodeChecker
from opdocgen.history.published import kernel_releases
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.graph import Model, NodeSignature
from opdocgen.model.providers import CPU, short_provider
from opdocgen.model.release import first_runtime
from opdocgen.model.schema import OperatorKey


def _judge(catalog: Catalog, provider: str, history: bool) -> NodeChecker | None:
    """Gives the judge of the release of onnxruntime that is being documented, if that knows the provider."""
    releases = kernel_releases(catalog, history)
    runtime = first_runtime(releases)
    others = [each for each in releases[len(catalog.releases) :] if provider in each.providers]
    point = ReleaseSet([*(each for each in releases if runtime and each.label == runtime.label), *others])
    return NodeChecker(point, None if provider == CPU else provider) if provider in point.kernel_sets else None


class Losses:
    """Holds one model, as it would be at each of some opsets, against the documented runtime."""

    def __init__(self, moved: Mapping[int, Model], catalog: Catalog, provider: str | None, history: bool) -> None:
        self._moved = moved
        self._provider = provider or CPU
        self._judge = _judge(catalog, self._provider, history)

    def _runs(self, judge: NodeChecker, form: NodeSignature) -> bool | None:
        """Gives None where that cannot be told, or where another change says already that the node is refused."""
        schema, limit = judge.schema(form.key, form.opset), judge.release.newest_loadable_opset(form.domain)
        if schema is None or schema.deprecated or form.is_local or not form.opset or form.opset > (limit or form.opset):
            return None
        if not judge.release.scope.covers_version(form.domain, form.opset):
            return None
        # In another version the later inputs may take other places, so a kernel for the first one is enough.
        outcomes = [judge.running(each, schema) for each in (form, replace(form, inputs=form.inputs[:1]))]
        return any(not (outcome.problems or outcome.fallbacks) for outcome in outcomes)

    def _nodes(self, judge: NodeChecker, opset: int, *, that_run: bool) -> dict[tuple[OperatorKey, str], None]:
        forms = [form for form in self._moved[opset].forms if form.nodes and self._runs(judge, form) is that_run]
        return {(form.key, name): None for form in forms for name in form.nodes}

    def added_to(self, step: Step, operators: Sequence[Operator]) -> Step:
        """Adds a change for each operator with such nodes. Its version may be the same, if a function body fails."""
        assert isinstance(step.old, int) and isinstance(step.new, int)
        if self._judge is None:
            return step
        ran = self._nodes(self._judge, step.old, that_run=True)
        lost: dict[OperatorKey, list[str]] = {}
        for key, name in self._nodes(self._judge, step.new, that_run=False):
            if (key, name) in ran:
                lost.setdefault(key, []).append(name)
        role, build = short_provider(self._provider), self._judge.point.kernel_sets[self._provider][0].build.label
        known = {entry.operator.key: entry for entry in step.entries}
        entries = []
        for operator in operators:
            entry, schema = known.get(operator.key), operator.at(step.new)
            if operator.key in lost and schema:
                change = Change(
                    Kind.KERNEL_MISSING, self._provider, role=role, detail=build, nodes=tuple(lost[operator.key])
                )
                entry = entry or Entry(operator, schema.version, schema.version, ())
                entry = replace(entry, changes=(change, *entry.changes))
            if entry:
                entries.append(entry)
        return replace(step, entries=tuple(entries))
